"""A sweep's results as a CSV file."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from ..core.machine.progress import say
from ..core.store.files import write_bytes
from ..core.store.jobs import Stored
from ..spreadsheet import as_csv


def export(finished: Sequence[Stored], path: Path) -> None:
    """Write a CSV with a row for each run: its settings, its final metrics and its cost.

    If that would lose a line of the file that is there, the file is kept as NAME.1.csv, NAME.2.csv and so on.
    """
    rows = [result.row() for result in finished]
    table = as_csv(list(dict.fromkeys(name for row in rows for name in row)) or ["run"], rows)
    earlier = path.read_bytes() if path.is_file() else b""
    if set(earlier.splitlines()) - {b"run", *table.splitlines()}:
        numbered = (path.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
        copy = next(name for name in numbered if not name.exists())
        write_bytes(copy, earlier)
        say(f"{path} held other results. They are now in {copy}.")
    write_bytes(path, table)

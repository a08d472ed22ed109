"""A sweep's results as a CSV file."""

from collections.abc import Sequence
from pathlib import Path

from ..core.store.files import write_bytes
from ..core.store.jobs import Stored
from ..outputs import set_aside
from ..spreadsheet import as_csv


def export(finished: Sequence[Stored], path: Path) -> None:
    """Write a CSV with a row for each run: its settings, its final metrics and its cost.

    If that would lose a line of the file that is there, the file is kept as NAME.1.csv, NAME.2.csv and so on.
    """
    rows = [result.row() for result in finished]
    table = as_csv(list(dict.fromkeys(name for row in rows for name in row)) or ["run"], rows)
    earlier = path.read_bytes() if path.is_file() else b""
    if set(earlier.splitlines()) - {b"run", *table.splitlines()}:
        set_aside(path)
    write_bytes(path, table)

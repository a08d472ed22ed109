"""A sweep's results as a CSV file."""

import csv
import io
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.files import write_bytes
from ..core.jobs import Stored
from ..core.progress import say

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(finished: Sequence[Stored], path: Path) -> None:
    """Write a CSV with a row for each run: its settings, its final metrics and its cost.

    If that would lose a line of the file that is there, the file is kept as NAME.1.csv, NAME.2.csv and so on.
    """
    rows = [{_cell(name): _cell(value) for name, value in result.row().items()} for result in finished]
    columns = list(dict.fromkeys(name for row in rows for name in row)) or ["run"]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    table = text.getvalue().encode()
    earlier = path.read_bytes() if path.is_file() else b""
    if set(earlier.splitlines()) - {b"run", *table.splitlines()}:
        numbered = (path.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
        copy = next(name for name in numbered if not name.exists())
        write_bytes(copy, earlier)
        say(f"{path} held other results. They are now in {copy}.")
    write_bytes(path, table)


def _cell(value: Any) -> Any:
    """A spreadsheet would run some text as a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return json.dumps(value) if isinstance(value, list) else value

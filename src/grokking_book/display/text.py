"""Prose and tables built from measured values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.store.files import write_bytes
from ..spreadsheet import rows_as_csv


@dataclass(frozen=True, repr=False)
class Text:
    """Markdown that shows itself when it ends a notebook cell."""

    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return self.markdown


def escape(text: object) -> str:
    """Any value as literal text in Markdown: no markup, HTML or maths comes of it."""
    return re.sub(r"[\\`*_\[\]<>|$&{}~]", lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


@dataclass(frozen=True, repr=False)
class Table(Text):
    rows: Sequence[Sequence[str]]  # the header first
    formats = (".csv",)

    def save(self, path: str | Path) -> None:
        """Write it as CSV. A negative number stays a number, where other text with a minus is shielded."""
        rows = ([float(cell) if re.fullmatch(r"-\d+\.\d+", cell) else cell for cell in row] for row in self.rows)
        write_bytes(Path(path), rows_as_csv(rows))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Table:
    """A table whose cells are all literal text."""
    cells = [list(map(str, row)) for row in (header, *rows)]
    lines = [f"| {' | '.join(map(escape, row))} |" for row in (cells[0], ["---"] * len(header), *cells[1:])]
    return Table("\n".join(lines), cells)

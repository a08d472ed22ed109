"""The options that several commands take, and the way that they print."""

import json
import os
from typing import Annotated, Any

from typer import Option

from ..errors import InputError

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[str | None, Option(help="auto, float32, bfloat16 or float16.")]
Compile = Annotated[bool | None, Option("--compile/--no-compile", help="Use torch.compile. Default: no.")]
Fresh = Annotated[bool, Option("--fresh", help="Train again, ignoring finished runs.")]
Jobs = Annotated[
    int | None, Option(min=1, help="Most runs at once. Default: one a core, or one a GPU, which more can share.")
]


def compute_with(precision: str | None, compiled: bool | None) -> None:
    """Put these options in the environment, where training reads them, in this process and in any that it starts."""
    from ..core.machine.device import asked_precision

    if precision is not None:
        os.environ["GROKKING_BOOK_PRECISION"] = precision
    if compiled is not None:
        os.environ["GROKKING_BOOK_COMPILE"] = str(int(compiled))
    asked_precision()  # which refuses a bad one


def report(document: Any, as_json: bool, text: str) -> None:
    print(json.dumps(document, allow_nan=False) if as_json else text)


def table(rows: dict[str, Any]) -> str:
    width = max(map(len, rows))
    shown = {
        name: f"{value:.4g}" if isinstance(value, float) else "-" if value is None else value
        for name, value in rows.items()
    }
    return "\n".join(f"{name:{width}}  {value}" for name, value in shown.items())


def columns(rows: list[list[str]]) -> list[str]:
    """A line for each row, with the cells lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def named_once(pairs: list[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, text in pairs:
        if name in values:
            raise InputError(f"{name!r} is given twice. Keep one.")
        values[name] = text
    return values

"""The commands about the user's stored runs."""

import json
from typing import Annotated, Any

from typer import Argument

from .common import Json, columns, report


def _line(row: dict[str, Any]) -> list[str]:
    progress = f" at {row['step']}/{row['steps']}" if row["state"] != "finished" and row["steps"] else ""
    shown = {name: value if isinstance(value, str) else json.dumps(value) for name, value in row["changes"].items()}
    changes = [f"{name}={text if len(text) <= 40 else '...'}" for name, text in shown.items()]
    origin = [f"from {row['parent']}"] if row["parent"] else []
    about = row["problem"] or " ".join([row["recipe"], *changes, *origin])
    return [row["key"], row["state"] + progress, f"{row['bytes'] / 1e6:.2f} MB", about]


def runs(as_json: Json = False) -> None:
    """List your runs, with their state, their size and how each differs from its recipe."""
    from ..core.store import user_runs
    from ..inventory import entries

    rows = [entry.describe() for entry in entries()]
    total = f"{len(rows)} in {user_runs()}: {sum(row['bytes'] for row in rows) / 1e6:.1f} MB."
    report(rows, as_json, "\n".join([*columns([_line(row) for row in rows]), total]))


def rm(names: Annotated[list[str], Argument(metavar="RUN...", help="Keys, folders, recipes or FILE.py:NAME.")]) -> None:
    """Remove some of your runs, finished or not. A shipped run is never removed."""
    from ..inventory import remove

    for path in remove(names):
        print(f"Removed {path}")

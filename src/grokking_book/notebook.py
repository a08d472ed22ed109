"""What a chapter needs from the notebook that it runs in."""

import ast
from pathlib import Path
from typing import Any

from .errors import InputError, unknown
from .lookup import look_up

INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


def parameters(scope: dict[str, Any]) -> dict[str, Any]:
    """A chapter's parameters, from its `globals()`: the variables that its cell of parameters gives a type.

    papermill itself only warns of a misspelt name, and then runs the chapter with the default. This refuses it.
    """
    names = scope.setdefault("_parameters", list(scope["__annotations__"]))  # a later cell may give more types
    values = {name: scope[name] for name in names}
    for cell in scope.get("In", ()):
        for line in ast.parse(cell).body if cell.startswith(INJECTED) else ():
            name = ast.unparse(line.targets[0]) if isinstance(line, ast.Assign) else ""
            if name and name not in values and not name.startswith("PAPERMILL_"):
                raise unknown("parameter", name, values)
    if "run" in values:
        values |= _model_named(values.pop("run"))
    return values


def _model_named(name: object) -> dict[str, Any]:
    """What a study takes for the parameter `run`, which is anything that the commands take for RUN."""
    if not isinstance(name, str):
        raise InputError(f"run={name!r:.60} should be a recipe, a key, a folder or FILE.py:NAME.")
    found = look_up(name) if name else None
    return {"run": None, "checkpoint": str(found)} if isinstance(found, Path) else {"run": found}

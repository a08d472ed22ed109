"""What a chapter needs from the notebook that it runs in."""

import ast
import sys
from pathlib import Path
from typing import Any

from .errors import InputError, unknown
from .lookup import look_up

INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


def parameters(**values: Any) -> dict[str, Any]:
    """A chapter's parameters, once it is sure that papermill was given no other name.

    papermill itself only warns of a misspelt name, and then runs the chapter with the default.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    for cell in shell.user_ns.get("In", ()) if shell else ():
        for line in ast.parse(cell).body if cell.startswith(INJECTED) else ():
            if isinstance(line, ast.Assign) and (name := ast.unparse(line.targets[0])) not in values:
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

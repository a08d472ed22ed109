"""What a chapter needs from the notebook that it runs in."""

import ast
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from .core.machine.device import choose_device, machine
from .core.store.files import plain, typed_path, write_bytes, write_json
from .errors import InputError, unknown
from .lookup import find
from .outputs import check_writable, set_aside
from .yamlfile import NAMES

INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds
#: Whether the book is being built. Only then do the chapters check their prose and their solutions.
CHECKING = os.environ.get("GROKKING_BOOK_CHECKING") == "1"
_given: dict[str, Any] = {}  # the running chapter's parameters


def parameters(scope: dict[str, Any]) -> dict[str, Any]:
    """A chapter's parameters, from its `globals()`: the variables that its cell of parameters gives a type.

    papermill itself only warns of a misspelt name, and then runs the chapter with the default. This refuses it.
    """
    names = scope.setdefault("_parameters", list(scope["__annotations__"]))  # a later cell may give more types
    values = {name: None if str(scope[name]) in ("None", "null") else scope[name] for name in names}
    for cell in scope.get("In", ()):
        for line in ast.parse(cell).body if cell.startswith(INJECTED) else ():
            name = ast.unparse(line.targets[0]) if isinstance(line, ast.Assign) else ""
            if name and name not in values and not name.startswith("PAPERMILL_"):
                raise unknown("parameter", name, values)
    for name in NAMES & values.keys():
        if values[name] is None and name != "checkpoints":
            values[name] = ""
        if "In" in scope:  # which is so in a notebook
            _refuse_numbers(name, values[name])
    _given.clear()
    _given.update(values)
    if folder := values.pop("save_to", ""):
        if not isinstance(folder, str | Path):
            raise InputError(f"save_to={folder!r:.60} should be the name of a folder.")
        check_writable(typed_path(folder) / "parameters.json", "save_to")
    if "run" in values:
        values |= _model_named(values.pop("run"))
    return values


def show(name: str, result: Any, caption: str = "") -> None:
    """Show a figure, a table or verdicts under a name such as "Figure 3.1", and write it to the folder `save_to`."""
    from IPython.display import display

    from .display.sources import footer
    from .display.text import Text

    display(result)
    if caption:
        display(
            Text(f'<div class="caption">\n\n**{name}.** {caption}\n\n{footer(getattr(result, "runs", ()))}\n\n</div>')
        )
    if _given.get("save_to"):
        _save(re.sub(r"[^\w.]+", "-", name.lower()), result, typed_path(_given["save_to"]))


def _save(stem: str, result: Any, folder: Path) -> None:
    """Beside each result goes a file of what made it. Earlier files of the same names are set aside."""
    made = {"parameters": _given, "runs": getattr(result, "runs", ()), **machine(choose_device(_given["device"]))}
    with tempfile.TemporaryDirectory() as draft:
        for suffix in result.formats:
            result.save(Path(draft, f"{stem}{suffix}"))
        write_json(Path(draft, f"{stem}-settings.json"), plain(made))
        files = {folder / file.name: file.read_bytes() for file in Path(draft).iterdir()}
    set_aside(*files)
    for file, content in files.items():
        write_bytes(file, content)


def _refuse_numbers(name: str, value: object) -> None:
    """By the time that a notebook has them, papermill or Python has made 1.1 of 1.10, and 500 of 000500."""
    if any(type(item) in (int, float) for item in (value if isinstance(value, list | tuple) else [value])):
        raise InputError(
            f"{name}={value!r:.60}: a name has been read as a number, which may have changed it. "
            "Put it in quotes or, with papermill, give it with -r in place of -p."
        )


def _model_named(name: object) -> dict[str, Any]:
    """What a study takes for the parameter `run`, which is anything that the commands take for RUN."""
    if not isinstance(name, str):
        raise InputError(f"run={name!r:.60} should be a recipe, a key, a folder or FILE.py:NAME.")
    found = find(name, weights=True) if name else None
    return {"run": None, "checkpoint": str(found)} if isinstance(found, Path) else {"run": found}

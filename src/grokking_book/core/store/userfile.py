"""Import a Python file that the user has named. Nothing that a stored run says ever leads here."""

import hashlib
import importlib
import os
import sys
import traceback
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import ModuleType

from pydantic import ValidationError

from ... import papers
from ...errors import InputError, explain
from ..config import TaskConfig, is_own
from .files import read_text

FILES: dict[type[TaskConfig], Path] = {}  # the file that another process must import to know a task
_LAST: dict[Path, set[str]] = {}  # the last file's folder, and the modules that there were before it


def load(path: Path) -> ModuleType:
    """A file as a module, with its neighbours as they are now. Its kinds of task are then the declared ones."""
    papers.modules()
    text, path = read_text(path), path.resolve()
    module = ModuleType(f"own_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__, before = str(path), dict(TaskConfig.kinds)
    sys.modules[module.__name__] = module
    _neighbours_from(path.parent)
    try:
        with redirect_stdout(sys.stderr):  # which leaves stdout to --json
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        kinds = {kind: one for kind, one in TaskConfig.kinds.items() if is_own(one) and one is not before.get(kind)}
        for kind in kinds:
            if kind in before and not is_own(before[kind]):
                raise InputError(f"kind = {kind!r} is one of the book's own tasks. Choose another name.")
    except (Exception, SystemExit) as error:
        TaskConfig.kinds.clear()
        TaskConfig.kinds.update(before)
        raise InputError(_failure(path, error)) from None
    FILES.update(dict.fromkeys(kinds.values(), path))
    return module


def _neighbours_from(folder: Path) -> None:
    """Let a file import its neighbours afresh, and not the modules of the same name beside the last file."""
    for last, known in _LAST.items():
        for name in sys.modules.keys() - known:
            top = name.partition(".")[0]
            file = vars(sys.modules[name]).get("__file__") or last / top  # a folder with no __init__.py has none
            if last / f"{top}.py" == Path(file) or ((last / top).is_dir() and Path(file).is_relative_to(last / top)):
                del sys.modules[name]
        with suppress(ValueError):
            sys.path.remove(f"{last}{os.sep}")
    _LAST.clear()
    _LAST[folder] = set(sys.modules)
    sys.path.append(f"{folder}{os.sep}")  # spelt so that it is not taken for an entry of the user's
    importlib.invalidate_caches()


def _failure(path: Path, error: BaseException) -> str:
    """What went wrong, at the last line of the file that it passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}, line {error.lineno}: {error.msg}."
    error = explain(error) if isinstance(error, ValidationError) else error
    reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"{path}, line {lines[-1]}: {reason}" if lines else f"{path}: {reason}"

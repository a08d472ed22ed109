"""Import a Python file that the user has named. Nothing that a stored run says ever leads here."""

import hashlib
import re
import sys
import traceback
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType

from pydantic import ValidationError

from .. import papers
from ..errors import InputError, explain
from .config import TaskConfig
from .files import read_text
from .source import is_own

FILES: dict[type[TaskConfig], Path] = {}  # the file that another process must import to know a task


def load(path: Path) -> ModuleType:
    """A file as a module, executed once for each version of its text. Its kinds of task are then the declared ones."""
    module, kinds = _execute(path.resolve(), read_text(path))
    TaskConfig.kinds.update(kinds)  # another file may have used the same names since
    return module


@cache
def _execute(path: Path, text: str) -> tuple[ModuleType, dict[str, type[TaskConfig]]]:
    papers.modules()
    module = ModuleType(f"own_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__, before = str(path), dict(TaskConfig.kinds)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import its neighbours
    try:
        with redirect_stdout(sys.stderr):  # which leaves stdout to --json
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        kinds = {kind: one for kind, one in TaskConfig.kinds.items() if is_own(one) and one is not before.get(kind)}
        for kind in kinds:
            if kind in before and not is_own(before[kind]):
                raise InputError(f"kind = {kind!r} is one of the book's own tasks. Choose another name.")
            if not re.fullmatch(r"\w[\w-]*", str(kind)):
                raise InputError(f"kind = {kind!r} cannot name a folder. Use letters, digits, - and _.")
    except (Exception, SystemExit) as error:
        TaskConfig.kinds.clear()
        TaskConfig.kinds.update(before)
        raise InputError(_failure(path, error)) from None
    FILES.update(dict.fromkeys(kinds.values(), path))
    return module, kinds


def _failure(path: Path, error: BaseException) -> str:
    """What went wrong, at the last line of the file that it passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}, line {error.lineno}: {error.msg}."
    error = explain(error) if isinstance(error, ValidationError) else error
    reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"{path}, line {lines[-1]}: {reason}" if lines else f"{path}: {reason}"

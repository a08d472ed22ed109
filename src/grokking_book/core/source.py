"""Which code a user's own task came from, so that a stored run can say when that code has changed."""

import ast
import hashlib
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from weakref import WeakKeyDictionary

from .. import papers


class Source(NamedTuple):
    file: str
    digest: str


SOURCES: WeakKeyDictionary[type, Source] = WeakKeyDictionary()


def is_own(cls: type) -> bool:
    """Whether a class is a user's, and not the library's."""
    return not cls.__module__.startswith(f"{papers.__package__}.")


def note_source(cls: type) -> None:
    """Call this as a class is declared, since its file may be edited while it trains. A notebook has no file."""
    module = sys.modules.get(cls.__module__)
    if not (is_own(cls) and module and (file := _file(module))):
        return
    try:
        # Comments and layout do not survive parsing, so they do not count.
        texts = sorted(ast.unparse(ast.parse(path.read_bytes())) for path in _neighbours(module, file))
    except (OSError, SyntaxError):
        return
    SOURCES[cls] = Source(str(file), hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12])


def _file(module: ModuleType) -> Path | None:
    name = vars(module).get("__file__")
    return Path(name).absolute() if isinstance(name, str) and name.endswith(".py") else None


def _neighbours(module: ModuleType, file: Path) -> list[Path]:
    """A module's file, and those in the same folder whose modules, classes or functions it has imported."""
    modules, files = [module], [file]
    for one in modules:
        for value in list(vars(one).values()):
            defined = inspect.isclass(value) or inspect.isfunction(value)
            home = sys.modules.get(value.__module__) if defined else value
            if not isinstance(home, ModuleType) or not (path := _file(home)):
                continue
            if path.parent == file.parent and path not in files:
                modules.append(home)
                files.append(path)
    return files

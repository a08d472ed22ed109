"""Write a command's output without losing a file that is there."""

import itertools
import os
import re
from pathlib import Path

from .core.machine.progress import say
from .core.store.files import retrying
from .errors import InputError


def check_writable(file: Path, option: str) -> None:
    """Refuse, before any work, a file that could not be written. `option` is the one that chooses it."""
    folder = next(folder for folder in file.absolute().parents if folder.exists())
    if file.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {file}. Choose another place with {option}.")


def check_table(file: Path, first_column: str, option: str) -> None:
    """A table replaces only one of its own kind. Any other file may be an input, such as the user's tasks."""
    earlier = file.read_bytes() if file.is_file() else b""
    if earlier and not re.match(rb'\W*%b"?[,;\t\r\n]' % first_column.encode(), earlier):
        raise InputError(f"{file} is no table of this command's, so it stays. Choose another file with {option}.")


def set_aside(*files: Path) -> None:
    """Rename those of some files that exist to NAME.1.csv, NAME.2.csv and so on, all with the same number."""
    for number in itertools.count(1):
        names = {file: file.with_stem(f"{file.stem}.{number}") for file in files}
        if not any(name.exists() for name in names.values()):
            break
    for file, name in names.items():
        if file.exists():
            retrying(os.rename, file, name)
            say(f"The earlier {file} is now {name}.")

"""What a process holds while it makes or removes a result, so that no other does so too."""

import hashlib
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from ...errors import InputError
from ..machine.progress import say


@cache
def _has_locks(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as probe:
            try:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return False
    return True


def lock_of(path: Path) -> BaseFileLock:
    """Beside the result, unless its disk has no locks. A marker there would outlive a process on another machine."""
    local = Path(tempfile.gettempdir(), f"grokking-book-{hashlib.sha256(bytes(path.parent)).hexdigest()[:12]}")
    folder = next(filter(_has_locks, (path.parent / ".locks", local)), None)
    return FileLock(folder / path.name) if folder else SoftFileLock(local / path.name)


def is_held(path: Path) -> bool:
    """Whether some process is making the result at a path."""
    try:
        with lock_of(path).acquire(timeout=0):
            return False
    except OSError as error:  # or else the folder is read-only
        return isinstance(error, Timeout)


def lock(path: Path) -> BaseFileLock:
    """A result's lock, with a word to the user if they will have to wait for it."""
    try:
        with lock_of(path).acquire(timeout=0):
            pass
    except Timeout:
        say(f"Another process is making {path.stem}. Waiting for it.")
    except OSError as error:
        raise InputError(
            f"Cannot store runs in {path.parent} ({error.strerror}). Set GROKKING_BOOK_RUNS to a writable folder."
        ) from None
    return lock_of(path)

"""What a process holds while it makes or removes a result, so that no other does so too."""

import hashlib
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from ...errors import InputError
from ..machine.progress import say


@cache
def _folder(results: Path) -> Path:
    """Beside the results, unless their disk has no locks. A marker there would outlive a process that was killed."""
    folder = results / ".locks"
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as probe:
            try:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return Path(tempfile.gettempdir(), f"grokking-book-{hashlib.sha256(bytes(results)).hexdigest()[:12]}")
    return folder


def lock_of(path: Path) -> FileLock:
    return FileLock(_folder(path.parent) / path.name)


def is_held(path: Path) -> bool:
    """Whether some process is making the result at a path."""
    try:
        with lock_of(path).acquire(timeout=0):
            return False
    except OSError as error:  # or else the folder is read-only
        return isinstance(error, Timeout)


def lock(path: Path) -> FileLock:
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

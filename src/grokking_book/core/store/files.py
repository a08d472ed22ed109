"""Atomic writes, and reads that fail with a message."""

import codecs
import json
import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from pydantic import ValidationError
from torch import Tensor

from ...errors import DamagedError, InputError, explain

PAUSES = (0.05, 0.1, 0.25, 0.5, 1, 2, 4) if sys.platform == "win32" else ()  # seconds; see `retrying`


def typed_path(text: str | Path) -> Path:
    """A path as a person gives it, in which ~ is their home folder."""
    path = Path(text)
    first = "".join(path.parts[:1])
    # For an unknown user, POSIX leaves the name as it is, and Windows guesses a folder.
    if first.startswith("~") and first != "~" and not os.path.isdir(os.path.expanduser(first)):
        raise InputError(f"{text} starts with the home of an unknown user. For your own, start with ~/.")
    try:
        return path.expanduser()
    except RuntimeError:
        raise InputError(f"The home folder in {text} is not known. Give the whole path.") from None


def decode(content: bytes, source: object) -> str:
    """Text as editors and shells save it: UTF-8 or, after its byte-order mark, UTF-16."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{source} is not text. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def retrying(change: Callable[..., object], *paths: Path) -> None:
    """Rename or remove something. Windows refuses while a reader or a virus scanner has it open, so wait for them."""
    for pause in PAUSES:
        with suppress(PermissionError):
            change(*paths)
            return
        time.sleep(pause)
    change(*paths)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The error of a full disk does not say which file was being written."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_bytes(path: Path, content: bytes) -> None:
    """Write all of a file or none of it, even if the process is killed."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with naming(path), partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        retrying(os.replace, partial, path)
    finally:
        partial.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Remove a folder if it is there. Of a link, only the link goes."""
    if path.is_symlink():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def replace_folder(folder: Path, new: Path) -> None:
    """Move `new` to `folder`. Nothing of the old one is deleted until the new one is in its place."""
    old = folder.with_name(f"{folder.name}.replaced")
    if folder.exists():
        discard(old)
        retrying(os.rename, folder, old)
    retrying(os.rename, new, folder)
    discard(old)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_bytes(path, json.dumps(value, indent=indent, allow_nan=False).encode() + b"\n")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong in making sense of a stored file is reported as damage to it."""
    try:
        yield
    except DamagedError:
        raise
    except ValidationError as error:
        raise DamagedError(path, str(explain(error)).splitlines()[0].rstrip(".")) from None
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise DamagedError(path, error) from None


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes(), parse_constant=int)  # which refuses NaN, as `write_json` does


def _checksum(tensors: dict[str, Tensor]) -> str:
    return str(zlib.crc32(b"".join(tensors[name].numpy().tobytes() for name in sorted(tensors))))


def write_tensors(path: Path, tensors: dict[str, Tensor], notes: Any = None) -> None:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    about = {"crc32": _checksum(on_cpu)} | ({} if notes is None else {"notes": json.dumps(notes)})
    write_bytes(path, safetensors.torch.save(on_cpu, about))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    """The tensors and the notes of a file. If it has a checksum, they must fit that."""
    with reading(path), safetensors.safe_open(path, "pt") as file:
        tensors, about = {name: file.get_tensor(name).clone() for name in list(file.keys())}, file.metadata() or {}
        if "crc32" in about and about["crc32"] != _checksum(tensors):
            raise DamagedError(path, "its numbers do not fit their checksum")
        return tensors, json.loads(about.get("notes", "null"))


def read_notes(path: Path) -> Any:
    """The notes of a file of tensors, without reading the tensors."""
    with reading(path), safetensors.safe_open(path, "pt") as file:
        return json.loads((file.metadata() or {}).get("notes", "null"))


def check_tensors(path: Path) -> None:
    """Refuse a file that is not whole. Its header says how long it should be, so the rest is not read."""
    with reading(path), safetensors.safe_open(path, "pt"):
        pass


def plain(value: Any) -> Any:
    """JSON values from nested numbers and arrays, to six digits. NaN, 'nothing to measure', is null."""
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if np.isfinite(value) else None
    return value

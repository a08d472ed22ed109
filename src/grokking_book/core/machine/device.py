"""Where to compute, and how: the device, the precision, and whether to compile. None is part of a run's key."""

import ctypes
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...errors import InputError, notice, unknown
from ..model import PLAIN_LENGTHS, Transformer

# Below this width a processor spends too little of a step in matmuls to repay bfloat16's casts.
CPU_BFLOAT16_WIDTH = 64
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@cache
def cuda_fault(name: str) -> str | None:
    """Why PyTorch cannot compute on a GPU that it lists: the card may be too old for it, or the driver."""
    try:
        torch.ones(1, device=name).add(1).item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        return f"PyTorch {torch.__version__} cannot run on this GPU ({reason}). See pytorch.org for a build that can."
    return None


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where it works, else the CPU. MPS is used only when named."""
    if name == "auto":
        name = "cuda" if torch.cuda.device_count() else "cpu"
        if name == "cuda" and (fault := cuda_fault(name)):
            notice(f"Using the CPU. {fault}")
            name = "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "mps"])
    kind, _, index = name.partition(":")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count() or "no"
        raise InputError(f"device={name} is not available: PyTorch finds {found} CUDA GPU. Use auto or cpu.")
    if kind == "cuda" and (fault := cuda_fault(name)):
        raise InputError(f"device={name} is not available. {fault} Or use cpu.")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise InputError("device=mps is not available: PyTorch finds no Apple GPU. Use auto or cpu.")
    return torch.device(name)


def _cpu_info() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text(encoding="utf-8") if path.exists() else ""


def asked_precision() -> torch.dtype | None:
    """The precision that the user has chosen for training, if any."""
    name = os.environ.get("GROKKING_BOOK_PRECISION") or "auto"
    if name not in ("auto", *PRECISIONS):
        raise InputError(
            f"Unknown precision {name!r:.60}. Give --precision or GROKKING_BOOK_PRECISION one of: auto, "
            f"{', '.join(PRECISIONS)}."
        )
    return PRECISIONS.get(name)


def choose_precision(device: torch.device, width: int) -> torch.dtype:
    """The user's choice, else half precision where the hardware has it: emulated, it is far slower than float32."""
    if asked := asked_precision():
        return asked
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    native = device.type == "cpu" and width >= CPU_BFLOAT16_WIDTH and re.search("(amx|avx512)_bf16", _cpu_info())
    return torch.bfloat16 if native else torch.float32


@contextmanager
def _through_onednn() -> Iterator[None]:
    """PyTorch gives float32 products to oneDNN only along with leave to round them to bfloat16."""
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


@cache
def _onednn_is_quicker_and_exact() -> bool:
    if not re.search("AuthenticAMD.*avx512_bf16", _cpu_info(), re.DOTALL):
        return False
    fine = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32)  # which bfloat16 would round to 1
    with _through_onednn():
        return torch.equal(fine @ torch.eye(256, dtype=torch.float32), fine)


def quick_float32(model: Transformer) -> AbstractContextManager[None]:
    """On AMD processors with AVX-512, oneDNN's float32 products can be over twice as fast as PyTorch's usual ones.

    But oneDNN slows the fused attention of long contexts, so those do without.
    """
    backends: Any = torch.backends
    usual = {backends.cuda.matmul.fp32_precision, backends.mkldnn.matmul.fp32_precision} <= {"none", "ieee"}
    suits = model.device.type == "cpu" and model.shape.context < PLAIN_LENGTHS.stop
    return _through_onednn() if usual and suits and _onednn_is_quicker_and_exact() else nullcontext()


def should_compile() -> bool:
    """Whether the user has asked for `torch.compile`."""
    value = os.environ.get("GROKKING_BOOK_COMPILE") or "0"
    if value not in ("0", "1"):
        raise InputError(f"GROKKING_BOOK_COMPILE={value!r:.60} should be 1 or 0.")
    return value == "1"


def hardware_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    match = re.search(r"model name\s*: (.*)", _cpu_info())
    return match[1] if match else platform.processor() or platform.machine()


def keep_freed_memory() -> None:
    """Stop glibc handing each step's activations back to the kernel, only to fault them in again."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def machine(device: torch.device) -> dict[str, Any]:
    """The hardware and software that a result came from."""
    return {
        "hardware": hardware_name(device),
        "threads": torch.get_num_threads(),
        "commit": source_commit(),
        "versions": {"python": platform.python_version(), "torch": str(torch.__version__), "numpy": np.__version__},
    }


def source_commit() -> str | None:
    """The commit of the checkout that this code runs from; None for an installed copy."""
    root = Path(__file__).parents[4]
    if not (root / ".git").exists():
        return None
    try:
        return subprocess.run(
            ["git", "-C", root, "rev-parse", "HEAD"], capture_output=True, encoding="utf-8", check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def precision_name(precision: torch.dtype) -> str:
    return str(precision).removeprefix("torch.")

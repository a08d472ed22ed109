"""Where to compute and in what precision, chosen from the hardware."""

import ctypes
import importlib.util
import platform
import re
import shutil
import sys
from pathlib import Path

import torch

from ..errors import InputError, unknown

# Below this width a processor spends too little of a step in matmuls to repay bfloat16's casts.
CPU_BFLOAT16_WIDTH = 64
COMPILE_STEPS = 2000


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one, else the CPU. MPS is used only when named."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "mps"])
    kind, _, index = name.partition(":")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count() or "no"
        raise InputError(f"device={name} is not available: PyTorch finds {found} CUDA GPU. Use auto or cpu.")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise InputError("device=mps is not available: PyTorch finds no Apple GPU. Use auto or cpu.")
    return torch.device(name)


def _cpu_info() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def choose_precision(device: torch.device, width: int) -> torch.dtype:
    """bfloat16 only where the hardware does it natively: emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = (
            device.type == "cpu" and width >= CPU_BFLOAT16_WIDTH and bool(re.search("(amx|avx512)_bf16", _cpu_info()))
        )
    return torch.bfloat16 if native else torch.float32


def should_compile(device: torch.device, steps: int) -> bool:
    """Compile, into CUDA graphs, where launches bound the speed and the run repays the wait."""
    if device.type != "cuda" or steps < COMPILE_STEPS or torch.cuda.get_device_capability(device) < (7, 0):
        return False
    return importlib.util.find_spec("triton") is not None and any(map(shutil.which, ("gcc", "clang")))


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

"""How many runs this machine can make at once."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from ...errors import InputError, notice
from ..config import JobConfig
from ..store.jobs import Job
from .device import choose_device
from .threads import own_cores

JOBS = "GROKKING_BOOK_JOBS"  # the environment variable that stands for --jobs
# Allowances for a process that has only imported PyTorch: alone, with CUDA's libraries, and on the GPU itself.
PROCESS_BYTES, CUDA_PROCESS_BYTES, CONTEXT_BYTES = 0.5e9, 2e9, 0.6e9
CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def asked_jobs() -> int | None:
    """The most runs at once that the environment allows, if it says."""
    text = os.environ.get(JOBS, "").strip()
    if text and not (text.isdecimal() and int(text)):
        raise InputError(f"{JOBS}={text!r:.40} should be a whole number from 1 up: the most runs at once.")
    return int(text) if text else None


def cores() -> int:
    return len(own_cores())


def devices(device: str) -> list[str]:
    """Those that runs are spread over: every GPU, unless one is named."""
    chosen = choose_device(device)
    every_gpu = chosen.type == "cuda" and chosen.index is None
    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] if every_gpu else [str(chosen)]


def free_bytes() -> int:
    """The memory left for new processes. In a container, psutil reports the whole host's."""
    free = psutil.virtual_memory().available
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            free = min(free, int(path.read_bytes()) - psutil.Process().memory_info().rss)
    return free


def _room(configs: Sequence[JobConfig], places: list[str]) -> int:
    """How many of the largest of some jobs fit in memory together."""
    each = max(Job.of(config).memory() or 0 for config in configs)
    if not places[0].startswith("cuda"):
        return int(free_bytes() // (PROCESS_BYTES + each))
    sharing = torch.cuda.mem_get_info(places[0])[0] // (CONTEXT_BYTES + each)
    return int(min(free_bytes() // CUDA_PROCESS_BYTES, max(1, sharing) * len(places)))


def job_count(jobs: int | None, device: str, configs: Sequence[JobConfig] = ()) -> int:
    """One process for each core or for each GPU, or `jobs`, which may share a GPU; but only as many as fit."""
    jobs, places = jobs or asked_jobs(), devices(device)
    count = min(cores(), jobs or cores()) if places == ["cpu"] else jobs or min(cores(), len(places))
    count = min(count, len(configs) or count)
    if configs and count > 1 and (room := max(1, _room(configs, places))) < count:
        notice(f"There is memory for {room} of these runs at once, not {count}.")
        return room
    return count

"""Keep PyTorch to the cores that other programs leave free.

Its threads wait for one another after every operation. A small model's operations are so short that one thread
without a core holds up all the rest, and two threads are then several times slower than one.
"""

import os
import sys
import time
from collections.abc import Collection
from contextlib import closing

import psutil
import torch

WINDOW_SECONDS = 1.0  # long enough that a moment's work by another program changes nothing


def own_cores() -> Collection[int]:
    if sys.platform == "linux":
        return os.sched_getaffinity(0)
    return range(os.cpu_count() or 1)


def others_seconds() -> float:
    """The processor time that other programs have had on this one's cores, from some fixed moment."""
    ours = own_cores()
    times = [one for core, one in enumerate(psutil.cpu_times(percpu=True)) if core in ours]
    return sum(one.user + one.system + getattr(one, "nice", 0) for one in times) - time.process_time()


def user_has_chosen() -> bool:
    """Whether the thread count is the user's. PyTorch's own is one for each core."""
    named = any(os.environ.get(name) for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"))
    return named or torch.get_num_threads() not in (len(own_cores()), psutil.cpu_count(logical=False))


class Threads:
    """Follows the machine's load for as long as `adjust` is called, and puts the count back on `close`."""

    def __init__(self, device: torch.device) -> None:
        self.most = self.count = torch.get_num_threads()
        self.adapts = device.type == "cpu" and not user_has_chosen()
        self.since = time.monotonic(), others_seconds()

    def adjust(self) -> None:
        if not self.adapts or time.monotonic() - self.since[0] < WINDOW_SECONDS:
            return
        now = time.monotonic(), others_seconds()
        taken, self.since = (now[1] - self.since[1]) / (now[0] - self.since[0]), now
        self._use(min(self.most, max(1, round(len(own_cores()) - taken))))

    def close(self) -> None:
        self._use(self.most)

    def _use(self, count: int) -> None:
        if count != self.count:
            torch.set_num_threads(count)
            self.count = count


def free_threads() -> int:
    """The count that training on the CPU would settle on. Unless the user has chosen, this watches for a second."""
    with closing(Threads(torch.device("cpu"))) as threads:
        time.sleep(WINDOW_SECONDS * threads.adapts)
        threads.adjust()
        return threads.count

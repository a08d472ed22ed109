"""Progress on stderr: a bar for a person who is watching, and a few lines for a log."""

import sys
import time
from collections.abc import Callable
from typing import ClassVar

HEADLESS_LINES = 10


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def in_colab() -> bool:
    return "google.colab" in sys.modules


def in_live_notebook() -> bool:
    """Whether this is a notebook whose front end can take input, which papermill's and nbval's cannot."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return bool(getattr(getattr(shell, "kernel", None), "_allow_stdin", False))


class Progress:
    relay: ClassVar[Callable[[float], None] | None] = None  # in a worker, takes the share that is done to its launcher

    def __init__(self, name: str, done: int, total: int, unit: str = "step") -> None:
        from tqdm import tqdm

        self.name, self.first, self.done, self.total = name, done, done, total
        self.unit, self.start = unit, time.monotonic()
        watched = in_live_notebook() or sys.stderr.isatty()
        self.bar = tqdm(total=total, initial=done, unit=unit, mininterval=0.5) if watched else None

    def update(self, done: int, note: str) -> None:
        if Progress.relay:
            if done * 100 // self.total > self.done * 100 // self.total:
                Progress.relay(done / self.total)
        elif self.bar is not None:
            self.bar.set_postfix_str(note, refresh=False)
            self.bar.update(done - self.done)
        elif done * HEADLESS_LINES // self.total > self.done * HEADLESS_LINES // self.total:
            left = (time.monotonic() - self.start) / (done - self.first) * (self.total - done)
            reached = f"{done}%" if self.unit == "%" else f"{self.unit} {done}/{self.total}"
            say(f"{self.name}  {reached}  {note}  {duration(left)} left")
        self.done = done

    def say(self, message: str) -> None:
        """Print a line without breaking the bar."""
        if self.bar is not None:
            self.bar.write(message, file=sys.stderr)
        else:
            say(message)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()

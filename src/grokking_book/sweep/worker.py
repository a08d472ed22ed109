"""One run of a sweep, in a process of its own."""

import json
import os
import sys
import threading
from dataclasses import dataclass
from typing import Any

import torch

from ..core.jobs import Job, parse_config


@dataclass
class Worker:
    config: dict[str, Any]
    device: str
    fresh: bool
    threads: int = 1

    def __call__(self) -> None:
        torch.set_num_threads(self.threads)
        Job.of(parse_config(self.config)).get("weights", fresh=self.fresh, device=self.device)

    def checkpoint(self) -> Any:
        """submitit calls this at pre-emption or the time limit. The same job, queued again, resumes."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _exit_with_parent() -> None:
    """The sweep holds the other end of stdin, which closes however the sweep dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    Worker(*json.loads(sys.argv[1]))()

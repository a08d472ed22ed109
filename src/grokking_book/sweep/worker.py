"""One run of a sweep, in a process of its own."""

import json
import os
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..core import userfile
from ..core.jobs import Job, parse_config
from ..errors import InputError


@dataclass
class Worker:
    config: dict[str, Any]
    device: str
    fresh: bool
    threads: int = 1
    file: str | None = None  # the user's own, which declares the task

    def __call__(self) -> None:
        torch.set_num_threads(self.threads)
        if self.file:
            userfile.load(Path(self.file))
        config = parse_config(self.config)
        if self.file and config.to_dict()["task"].keys() != self.config["task"].keys():
            raise InputError(f"The settings in {self.file} have changed since the sweep began. Start it again.")
        Job.of(config).get("weights", fresh=self.fresh, device=self.device)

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

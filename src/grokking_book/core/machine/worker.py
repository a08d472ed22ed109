"""Make results in a process other than the one that wants them."""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
import torch

from ... import papers
from ...errors import InputError
from ..config import JobConfig, RunConfig
from ..store import userfile
from ..store.jobs import Job, parse_config
from .progress import Progress

MARK = "\x1e"  # in a worker's output, the rest of the line is JSON for the launcher


@dataclass
class Worker:
    """One job, in plain values that can be sent to another process."""

    config: dict[str, Any]
    device: str
    fresh: bool
    threads: int = 1
    file: str | None = None  # the user's own, which declares the task

    @classmethod
    def of(cls, config: JobConfig, device: str, fresh: bool, threads: int) -> Self:
        Job.of(config).hand_over()
        file = userfile.FILES.get(_declared(config))
        return cls(config.to_dict(), device, fresh, threads, str(file) if file else None)

    def job(self) -> Job[Any, Any]:
        if self.file:
            userfile.load(Path(self.file))
        config = parse_config(self.config)
        if self.file and config.to_dict()["task"].keys() != self.config["task"].keys():
            raise InputError(f"The settings in {self.file} have changed since the sweep began. Start it again.")
        return Job.of(config)

    def __call__(self) -> None:
        torch.set_num_threads(self.threads)
        self.job().get("weights", fresh=self.fresh, device=self.device)


def _declared(config: JobConfig) -> type[Any]:
    return type(config.task if isinstance(config, RunConfig) else config)


def can_import(config: JobConfig) -> bool:
    """Whether a worker can import a config's code: a paper's or a named file's, but not a notebook's."""
    packages = {module.__name__.partition(".")[0] for module in papers.modules()}
    return _declared(config) in userfile.FILES or _declared(config).__module__.partition(".")[0] in packages


def _send(**message: object) -> None:
    sys.stderr.write(f"{MARK}{json.dumps(message)}\n")


def _exit_with(launcher: int) -> None:
    """However the launcher dies, its workers follow.

    Waiting for stdin to close would be simpler, but on Windows a thread that waits there hangs the import of numpy
    or scipy in another. Nor is the launcher the parent there, since a virtual environment's python.exe comes between.
    """
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(launcher)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def serve(launcher: int) -> None:
    """Do the job on each line of stdin, and say how it ended. A failure may leave a mess, so it is the last."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the launcher, which stops its workers
    threading.Thread(target=_exit_with, args=[launcher], daemon=True).start()
    Progress.relay = lambda share: _send(share=share)
    with open(os.devnull, encoding="utf-8") as nothing:
        orders, sys.stdin = sys.stdin, nothing  # so that a task which asks for input fails, and does not wait
        for line in orders:
            try:
                Worker(**json.loads(line))()
            except Exception as error:
                return _send(error=f"{type(error).__name__}: {error}")
            _send(error=None)

"""Make results side by side on this machine, for a sweep or for a chapter."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, cast

import torch

from ...errors import InputError
from ..config import JobConfig
from ..store import user_runs
from ..store.jobs import Job
from .capacity import asked_jobs, cores, devices, job_count
from .device import choose_device
from .plans import total
from .progress import Progress, say
from .threads import free_threads
from .worker import MARK, Worker, can_import

Outcomes = Generator[tuple[JobConfig, str | None], None, None]  # each config as it ends, with its error or None
Listener = Callable[[JobConfig, dict[str, Any]], None]  # is given a worker's `said` lines, and its `share` of a job


class _Process:
    """A worker. It is given jobs on stdin, and writes to a file, which unlike a pipe can be read without waiting."""

    def __init__(self, log: Path, threads: int) -> None:
        code = f"from {__package__}.worker import serve; serve({os.getpid()})"
        environment = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)) | {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),  # in Colab only this process knows where the library is
            "PYTHONIOENCODING": "utf-8:backslashreplace",
        }
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", code],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=os.environ | environment,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        self.orders = cast(IO[bytes], self.process.stdin)
        self.log, self.unread, self.last = log.open("rb"), b"", ""

    def give(self, job: Worker) -> None:
        self.last = ""
        with suppress(OSError):  # it has died, which `messages` will say
            self.orders.write(json.dumps(asdict(job)).encode() + b"\n")
            self.orders.flush()

    def messages(self) -> Iterator[dict[str, Any]]:
        """What it has written since the last look. The message that ends a job has `error`."""
        status = self.process.poll()
        *lines, self.unread = (self.unread + self.log.read()).split(b"\n")
        for line in lines:
            said, marked, message = line.decode(errors="replace").partition(MARK)
            if said.strip():
                self.last = said.strip()
                yield {"said": said.rstrip()}
            if marked:
                yield json.loads(message)
        if status is not None:
            yield {"error": f"killed by signal {-status}" if status < 0 else f"exit status {status}. {self.last}"}

    def dismiss(self) -> None:
        """Let it end by itself, so that a user's task closes its own files."""
        with suppress(OSError):
            self.orders.close()

    def close(self) -> None:
        self.process.kill()  # safe at any moment: every write is atomic
        self.process.wait()
        self.log.close()
        self.dismiss()


def not_whole(config: JobConfig) -> str | None:
    """What is wrong with the user's result of a config, if anything. No job counts as done on its own word."""
    try:
        result = Job.of(config).stored_in(user_runs())
    except InputError as error:
        return str(error)
    return None if result and result.holds("weights") else f"it ended without a whole result in {user_runs()}"


def run_locally(
    configs: Sequence[JobConfig],
    jobs: int | None,
    device: str,
    fresh: bool,
    threads: int = 1,
    listen: Listener = lambda config, message: None,
) -> Outcomes:
    """Each worker makes one result after another. One that fails is replaced, and takes no other run with it."""
    places, waiting, slots = devices(device), list(configs), range(job_count(jobs, device, configs))
    workers: dict[int, _Process] = {}
    running: dict[int, JobConfig] = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as logs, ExitStack() as started:
        while waiting or running:
            for slot in slots:
                if waiting and slot not in running:
                    if slot not in workers:
                        log = Path(logs, f"{len(waiting)}.log")
                        workers[slot] = started.enter_context(closing(_Process(log, threads)))
                    running[slot] = waiting.pop(0)
                    workers[slot].give(Worker.of(running[slot], places[slot % len(places)], fresh, threads))
            time.sleep(0.1)
            for slot, config in list(running.items()):
                for message in workers[slot].messages():
                    if "error" not in message:
                        listen(config, message)
                        continue
                    del running[slot]
                    if message["error"]:
                        workers.pop(slot).close()
                    elif not waiting:
                        workers[slot].dismiss()
                    yield config, message["error"] or not_whole(config)
                    break
        for idle in workers.values():
            idle.dismiss()
            with suppress(subprocess.TimeoutExpired):
                idle.process.wait(60)


def make_all(jobs: Sequence[Job[Any, Any]], device: str, fresh: bool, results: dict[str, Any]) -> None:
    """Put each job's result in `results`, by key: side by side if there is more than one and room for them, else here.

    If one fails in a worker, it and the rest go on here. So its error is the usual one, with its traceback, and a run
    that only lacked memory has it all.
    """
    left = {job.config.key: job for job in jobs}
    if len(jobs) > 1:
        shared, count = _shared(jobs, device)
        say(f"{total(jobs, device)}{f' {count} will train at a time.' if count > 1 else ''}")
        if count > 1:
            with closing(_watched(shared, count, device, fresh)) as outcomes:
                for config, error in outcomes:
                    if error:
                        left = {config.key: left[config.key]} | left
                        break
                    results[config.key] = left.pop(config.key).stored_in(user_runs())
    for key, job in left.items():
        results[key] = job.get("last", fresh=fresh, device=device)


def _shared(jobs: Sequence[Job[Any, Any]], device: str) -> tuple[list[JobConfig], int]:
    """The configs that workers can make, and how many workers: one for each of PyTorch's threads, or each GPU."""
    asked, on_cpu = asked_jobs(), choose_device(device).type == "cpu"
    # A job of unknown size might fill the memory by itself, so only the user can say that several will fit.
    able = [job.config for job in jobs if can_import(job.config) and (asked or job.memory() is not None)]
    return able, job_count(asked or (torch.get_num_threads() if on_cpu else None), device, able) if able else 1


def _watched(configs: list[JobConfig], count: int, device: str, fresh: bool) -> Outcomes:
    """`run_locally`, longest first, with what the workers say and one progress bar for them all."""
    seconds, shares = {}, {}
    for config in configs:
        Job.of(config).check(choose_device(device))
        seconds[config.key], shares[config.key] = Job.of(config).seconds(choose_device(device)), 0.0
    configs = sorted(configs, key=lambda config: -seconds[config.key])
    threads = max(1, min(cores(), torch.get_num_threads()) // count)  # together, what this process would have used
    if threads > 1:
        threads = max(1, min(threads, free_threads() // count))

    def listen(config: JobConfig, message: dict[str, Any]) -> None:
        if "said" in message:
            return progress.say(message["said"])
        shares[config.key] = message["share"]
        done = sum(seconds[key] * share for key, share in shares.items()) / sum(seconds.values())
        progress.update(int(100 * done), f"{list(shares.values()).count(1)} finished")

    with (
        closing(Progress(f"{len(configs)} runs", 0, 100, unit="%")) as progress,
        closing(run_locally(configs, count, device, fresh, threads, listen)) as outcomes,
    ):
        for config, error in outcomes:
            failed = f"{config.key} failed beside the others, so it is tried alone. {error}"
            listen(config, {"said": failed} if error else {"share": 1})
            yield config, error

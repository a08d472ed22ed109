"""Train a list of runs side by side. Each launcher yields (config, error or None) as runs end."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from typing import IO

import torch

from ..core import userfile
from ..core.config import JobConfig, RunConfig
from ..core.device import choose_device
from ..core.progress import say
from ..core.store import user_runs
from ..errors import InputError
from .plan import Slurm

Outcomes = Generator[tuple[JobConfig, str | None], None, None]
ARRAY_SIZE = 1000  # Slurm's default MaxArraySize is 1001


def job_count(jobs: int | None, device: str) -> int:
    """One process for each core, or by default one for each GPU, and never more than `jobs`."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, jobs or (cores if choose_device(device).type == "cpu" else len(_devices(device))))


def _devices(device: str) -> list[str]:
    chosen = choose_device(device)
    every_gpu = chosen.type == "cuda" and chosen.index is None
    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] if every_gpu else [str(chosen)]


def _file(config: JobConfig) -> str | None:
    """The user's file that a worker must import, if any."""
    path = userfile.FILES.get(type(config.task)) if isinstance(config, RunConfig) else None
    return str(path) if path else None


def run_locally(configs: Sequence[JobConfig], jobs: int | None, device: str, fresh: bool) -> Outcomes:
    """A process for each run, so that one that crashes takes no other with it."""
    devices = _devices(device)
    jobs = job_count(jobs, device)
    waiting = list(configs)
    running: dict[int, tuple[JobConfig, subprocess.Popen[bytes], IO[bytes]]] = {}
    # In Colab the package is not installed, and only this process knows where it is.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    with ExitStack() as logs:
        try:
            while waiting or running:
                for slot in set(range(jobs)) - running.keys():
                    if waiting:
                        config = waiting.pop(0)
                        log: IO[bytes] = logs.enter_context(tempfile.TemporaryFile())
                        job = json.dumps([config.to_dict(), devices[slot % len(devices)], fresh, 1, _file(config)])
                        command = [sys.executable, "-m", "grokking_book.sweep.worker", job]
                        process = subprocess.Popen(
                            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment
                        )
                        running[slot] = config, process, log
                time.sleep(0.1)
                for slot, (config, process, log) in list(running.items()):
                    if process.poll() is not None:
                        del running[slot]
                        process.communicate()
                        with log:
                            yield config, _failure(process.returncode, log)
        finally:
            for _, process, _ in running.values():
                process.kill()  # safe at any moment: every write is atomic
                process.communicate()


def _failure(status: int, log: IO[bytes]) -> str | None:
    if status <= 0:
        return f"killed by signal {-status}" if status else None
    log.seek(0)
    return log.read().decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {status}"


def run_on_slurm(configs: Sequence[JobConfig], jobs: int | None, slurm: Slurm, fresh: bool) -> Outcomes:
    """Submit a job array and wait for it. Interrupting the wait cancels the jobs."""
    import submitit
    from submitit.core.utils import FailedJobError

    from .worker import Worker

    if not shutil.which("sbatch") or not shutil.which("srun"):
        raise InputError("--slurm needs Slurm's sbatch and srun on the PATH. Leave it out to run on this machine.")
    executor = submitit.SlurmExecutor(user_runs() / ".slurm", max_num_timeout=100)
    asked = {
        "partition": slurm.partition,
        "account": slurm.account,
        "gpus_per_node": slurm.gpus,
        "mem": slurm.memory_gb and f"{slurm.memory_gb}G",
    }
    executor.update_parameters(
        job_name="grokking-book",
        time=slurm.time,
        cpus_per_task=slurm.cpus,
        array_parallelism=jobs or ARRAY_SIZE,
        signal_delay_s=20,
        **{name: value for name, value in asked.items() if value},
    )
    for start in range(0, len(configs), ARRAY_SIZE):
        part = configs[start : start + ARRAY_SIZE]
        try:
            array = executor.submit_array(
                [Worker(c.to_dict(), "cuda" if slurm.gpus else "cpu", fresh, slurm.cpus, _file(c)) for c in part]
            )
        except FailedJobError as refusal:
            raise InputError(f"Slurm refused the jobs. Check the file's slurm section.\n{refusal}") from None
        say(f"Submitted job array {array[0].job_id.partition('_')[0]}. Logs are in {executor.folder}.")
        running = dict(zip(part, array, strict=True))
        try:
            while running:
                time.sleep(2)
                queued = _queued(array[0].job_id.partition("_")[0])
                for config, job in list(running.items()):
                    if queued is not None and job.job_id not in queued:
                        del running[config]
                        error = (
                            job.exception()
                            if job.paths.result_pickle.exists()
                            else f"no result; see {job.paths.stderr}"
                        )
                        yield config, None if error is None else str(error).strip()
        finally:
            for job in running.values():
                job.cancel(check=False)


def _queued(array: str) -> set[str] | None:
    """The array's jobs that are waiting or running; None if Slurm does not answer.

    submitit asks sacct, which many small clusters lack. Every cluster has squeue.
    """
    reply = subprocess.run(
        ["squeue", "--noheader", "--array", "--format=%i", "--jobs", array], capture_output=True, text=True
    )
    return set(reply.stdout.split()) if reply.returncode == 0 or "Invalid job id" in reply.stderr else None

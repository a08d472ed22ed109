"""Make a sweep's results on Slurm, as `core.machine.pool` does on this machine."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..core.config import JobConfig
from ..core.machine.pool import Outcomes, not_whole
from ..core.machine.progress import say
from ..core.store import user_runs
from ..errors import InputError
from .plan import Slurm
from .worker import OUT_OF_TIME, WARNING_SECONDS, Worker, relay

ARRAY_SIZE = 1000  # Slurm's default MaxArraySize is 1001
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 120.0  # seconds between calls of squeue, each of which loads a shared scheduler


def run_on_slurm(configs: Sequence[JobConfig], jobs: int | None, slurm: Slurm, fresh: bool) -> Outcomes:
    """Submit a job array and wait for it. Interrupting the wait cancels the jobs."""
    import submitit
    from submitit.core.utils import FailedJobError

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
        signal_delay_s=WARNING_SECONDS,
        **{name: value for name, value in asked.items() if value},
    )
    for start in range(0, len(configs), ARRAY_SIZE):
        part = configs[start : start + ARRAY_SIZE]
        workers = [Worker.of(config, "cuda" if slurm.gpus else "cpu", fresh, slurm.cpus) for config in part]
        try:
            submitted = executor.submit_array([replace(worker, minutes=slurm.time) for worker in workers])
        except FailedJobError as refusal:
            raise InputError(f"Slurm refused the jobs. Check the file's slurm section.\n{refusal}") from None
        array, running = submitted[0].job_id.partition("_")[0], dict(zip(part, submitted, strict=True))
        try:
            say(f"Submitted job array {array}. Logs are in {executor.folder}.")
            yield from _wait(array, running)
        finally:
            if running:
                subprocess.run(["scancel", array])


def _pauses() -> Iterator[float]:
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE)


def _wait(array: str, running: dict[JobConfig, Any]) -> Outcomes:
    """Take each job out of `running` as it ends. A shared disk can lag, so a failure gets a second look."""
    doubted, pauses = set[JobConfig](), _pauses()
    while running:
        time.sleep(next(pauses))
        queued = _queued(array)
        for config, job in list(running.items()):
            if queued is None or job.job_id in queued:
                doubted.discard(config)
            elif (error := _failure(job) or not_whole(config)) and config not in doubted:
                doubted.add(config)
            else:
                del running[config]
                if not error:  # a failure has its own report
                    relay(config, job.stderr() or "")
                yield config, error


def _failure(job: Any) -> str | None:
    if not job.paths.result_pickle.exists():
        return f"no result; see {job.paths.stderr}"
    error = str(job.exception() or "").strip()
    return OUT_OF_TIME if "checkpoint function returned None" in error else error or None


def _queued(array: str) -> set[str] | None:
    """The array's jobs that are waiting or running; None if Slurm does not answer.

    submitit asks sacct, which many small clusters lack. Every cluster has squeue.
    """
    command = ["squeue", "--noheader", "--array", "--format=%i", "--jobs", array]
    reply = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    return set(reply.stdout.split()) if reply.returncode == 0 or "Invalid job id" in reply.stderr else None

"""Carry out a sweep: see what is missing, have it trained, and collect the results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from ..core.config import JobConfig
from ..core.machine.capacity import job_count
from ..core.machine.device import choose_device
from ..core.machine.plans import cost, plan, total
from ..core.machine.pool import Outcomes, run_locally
from ..core.machine.progress import say
from ..core.store import user_runs
from ..core.store.jobs import Job, Stored
from ..errors import InputError, notice
from ..lookup import config_of
from ..outputs import check_table, check_writable
from .plan import Sweep
from .slurm import run_on_slurm
from .table import export
from .worker import relay


def _missing(configs: Sequence[JobConfig], fresh: bool) -> list[Job[Any, Any]]:
    return [job for job in map(Job.of, configs) if fresh or not job.find()]


def _check(jobs: Sequence[Job[Any, Any]], device: str) -> None:
    for job in jobs:
        job.check(choose_device(device))


def run_here(configs: Sequence[JobConfig], jobs: int | None, device: str, fresh: bool) -> Outcomes:
    """Make results on this machine, and pass on what their workers have to say."""
    return run_locally(configs, jobs, device, fresh, listen=lambda config, sent: relay(config, sent.get("said", "")))


def followed(
    outcomes: Outcomes, count: int, label: Callable[[JobConfig], str] = lambda config: ""
) -> Iterator[tuple[JobConfig, Stored | None]]:
    """Say how each of `count` jobs ends, and give its result; None if it failed."""
    with closing(outcomes):
        for number, (config, error) in enumerate(outcomes, 1):
            result = None if error else Job.of(config).stored_in(user_runs())
            missed = getattr(result, "missed_stage", None)
            ending = f"FAILED: {error}" if error else f"done. Warning: {missed}" if missed else "done"
            say("  ".join(filter(None, [f"[{number}/{count}] {config.key}", label(config), ending])))
            yield config, result


def describe(sweep: Sweep, jobs: int | None = None, device: str = "auto", fresh: bool = False) -> str:
    """A line for each run, and an estimate of the time that the missing ones take on this machine."""
    configs, threads = sweep.configs(), torch.get_num_threads()
    missing = _missing(configs, fresh)
    try:
        _check(missing, device)
    except InputError as error:  # the runs may be meant for another machine
        notice(str(error))
    to_train = {job.config.key for job in missing}
    finished = [f"{one.key}  {sweep.label(one)}  finished" for one in configs if one.key not in to_train]
    at_once = job_count(jobs, device, [job.config for job in missing])
    torch.set_num_threads(1)  # as in the workers
    try:
        summary = f"{len(configs)} runs, {len(missing)} to train: {cost(missing, device, at_once)}"
        return "\n".join([*finished, *plan(missing, device, [*sweep.grid, "seed"]), summary])
    finally:
        torch.set_num_threads(threads)


def run_sweep(
    sweep: Sweep,
    table: Path,
    *,
    jobs: int | None = None,
    slurm: bool = False,
    device: str = "auto",
    fresh: bool = False,
) -> list[JobConfig]:
    """Train what is missing, write the results to `table`, and return the configs that failed."""
    configs = sweep.configs()
    missing = _missing(configs, fresh)
    check_writable(table, "--csv")
    check_table(table, "run", "--csv")
    if not slurm:  # whose nodes are not this machine
        _check(missing, device)
    say(f"{len(configs)} runs, {len(missing)} to train.")
    new = [job.config for job in missing]
    outcomes = run_on_slurm(new, jobs, sweep.slurm, fresh) if slurm else run_here(new, jobs, device, fresh)
    # What was just made is the user's own copy, even where one ships.
    made = {config.key: result for config, result in followed(outcomes, len(new), sweep.label)}
    results = [made[config.key] if config.key in made else Job.of(config).find() for config in configs]
    export([result for result in results if result], table)
    failed = [config for config, result in zip(configs, results, strict=True) if not result]
    if failed:
        say(f"{len(failed)} of {len(configs)} runs failed.")
    return failed


def retrain(keys: Sequence[str], jobs: int | None = None, device: str = "auto") -> dict[str, Path | None]:
    """Make stored runs again from nothing, and return where each new one is; None if it failed."""
    wanted = list({job.config.key: job for job in (Job.of(config_of(key)) for key in keys)}.values())
    _check(wanted, device)
    say(total(wanted, device))
    outcomes = run_here([job.config for job in wanted], jobs, device, fresh=True)
    return {config.key: result.path if result else None for config, result in followed(outcomes, len(wanted))}

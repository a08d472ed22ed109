"""Make the package's runs exactly those that the papers declare."""

import shutil
from typing import Any

from .. import catalogue
from ..core import store
from ..core.machine.plans import plan, total
from ..core.store import Keep
from ..core.store.jobs import Job, Stored
from ..core.store.run import Run
from .manage import followed, run_here


def ship_declared(jobs: int | None = None, device: str = "auto", dry_run: bool = False) -> bool:
    """Make and ship what is missing, trim what holds too much, and remove the rest. Returns whether all went well."""
    declared = {Job.of(config): keep for config, keep in catalogue.shipped().items()}
    paths = {job.path(store.SHIPPED, job.config.key) for job in declared}
    folders = {path.parent for path in paths}
    unread = sorted({path for folder in folders for path in folder.glob("*")} - paths - folders)
    missing = {job.config: job for job, keep in declared.items() if not job.find(keep)}
    if dry_run:
        lines = plan(list(missing.values()), device, ["seed"])
        print(*(f"remove {path.stem}" for path in unread), *lines, total(list(missing.values()), device), sep="\n")
        return True
    for job, keep in declared.items():
        _ship(job, keep)
    outcomes, complete = run_here(list(missing), jobs, device, fresh=True), True
    for config, result in followed(outcomes, len(missing)):
        _ship(missing[config], declared[missing[config]])
        complete &= result is not None
    if complete:
        for path in unread:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    return complete


def _ship(job: Job[Any, Any], keep: Keep) -> None:
    """Ship a stored result, unless the package holds that much of it and no more."""
    result = job.find(keep)
    if result and (store.SHIPPED not in result.path.parents or _surplus(result, keep)):
        job.ship(result, keep)


def _surplus(result: Stored, keep: Keep) -> bool:
    allowed = {"metrics": 0, "measurements": 0, "last": 1}
    return isinstance(result, Run) and keep in allowed and len(result.snapshots) > allowed[keep]

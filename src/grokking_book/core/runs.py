"""From a config to a run: the shipped one, else the user's, else train it."""

import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import DamagedError, InputError
from .config import RunConfig
from .cost import duration, estimate_seconds
from .device import choose_device
from .files import read_tensors, write_json, write_tensors
from .progress import say
from .store import SHIPPED, Run, is_finished, snapshot_path, user_runs
from .train import Trainer


def find_run(config: RunConfig, weights: bool = False) -> Run | None:
    """The stored run of a config, if there is one. Never trains."""
    for folder in (SHIPPED / config.key, user_runs() / config.key):
        if is_finished(folder) and (not weights or snapshot_path(folder, config.train.steps).exists()):
            return Run.open(folder)
    return None


def get_run(config: RunConfig, *, weights: bool = False, fresh: bool = False, device: str = "auto") -> Run:
    """The run of a config, trained only if it must be.

    With `weights`, a stored run that has only metrics does not count. With `fresh`, no finished run
    counts, though an interrupted one is still resumed.
    """
    where = choose_device(device)
    if not fresh and (run := find_run(config, weights)):
        return run
    folder = user_runs() / config.key
    # Training happens beside the folder, so that a failed retraining leaves the earlier run whole.
    unfinished = folder.with_suffix(".partial")
    with lock(folder):
        if not fresh and (run := find_run(config, weights)):
            return run
        if not is_finished(unfinished):
            say(f"Training {config.key} on {where}: about {duration(estimate_seconds(config, where))}.")
            try:
                Trainer(config, unfinished, where).run()
            except DamagedError:
                if not fresh:
                    raise
                shutil.rmtree(unfinished)
                Trainer(config, unfinished, where).run()
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.rename(folder)
        run = Run.open(folder)
        if run.missed_stage:
            say(f"Warning: {run.missed_stage}")
        return run


def lock(folder: Path) -> FileLock:
    """What a process holds while it makes a run, so that no other makes it too."""
    held = FileLock(folder.parent / ".locks" / folder.name)
    try:
        (folder.parent / ".locks").mkdir(parents=True, exist_ok=True)
        with held.acquire(timeout=0):
            pass
    except Timeout:
        say(f"Another process is training {folder.name}. Waiting for it.")
    except OSError as error:
        raise InputError(
            f"Cannot store runs in {folder.parent} ({error.strerror}). Set GROKKING_BOOK_RUNS to a writable folder."
        ) from None
    return held


def ship(run: Run, weights: bool) -> None:
    """Copy a run into the package: its metrics and, if asked, half-precision snapshots and their measurements."""
    folder = SHIPPED / run.config.key
    if run.path != folder:
        shutil.copytree(run.path, folder, ignore=shutil.ignore_patterns("weights", "measurements"), dirs_exist_ok=True)
        for step in run.snapshots if weights else ():
            tensors, _ = read_tensors(snapshot_path(run.path, step))
            write_tensors(snapshot_path(folder, step), {name: tensor.half() for name, tensor in tensors.items()})
        shutil.rmtree(folder / "measurements", ignore_errors=True)
    shipped = Run.open(folder)
    for name in shipped.task.measurements() if shipped.snapshots else ():
        for step in {shipped.snapshots[0 if name in shipped.task.early_measurements else -1], shipped.snapshots[-1]}:
            write_json(shipped.measurement_path(name, step), shipped.measurement(name, step))

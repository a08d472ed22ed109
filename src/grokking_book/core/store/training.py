"""Training as a job: from a config to a run."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import torch

from ...errors import DamagedError, InputError, notice
from .. import store
from ..config import RunConfig
from ..machine.cost import check_memory, estimate_seconds, least_bytes, memory_errors, sizes
from ..machine.device import choose_precision, precision_name
from ..machine.progress import duration, in_colab, say
from ..task import build
from . import Keep, old_formats, user_runs
from .files import read_notes, read_tensors, replace_folder, write_json, write_tensors
from .jobs import Job
from .own import behaves_as_noted, identified
from .parents import KEPT, check_fit, find_start, waiting_room, write_start
from .recorder import Callback, Recorder
from .run import CHECKPOINT, LOG, Run, is_finished, snapshot_path, task_notes

# A run's own files, as opposed to any that the user keeps among them.
OURS = re.compile(
    r"(config|metrics|provenance|task)\.json|metrics\.jsonl|weights/\d+\.safetensors|measurements/.*\.json|start/.*"
)
LONG_SECONDS = 600  # a run that would be a pity to lose
HEADROOM = 4  # the memory to allow a run, as a multiple of the least that it could need


def find_run(config: RunConfig, weights: bool = False) -> Run | None:
    """The stored run of a config, if there is one. Never trains."""
    return Training(config).find("last" if weights else "metrics")


def get_run(
    config: RunConfig,
    *,
    weights: bool = False,
    fresh: bool = False,
    device: str = "auto",
    callback: Callback | None = None,
) -> Run:
    """The run of a config: the shipped one, else the user's, else it is trained.

    With `weights`, a stored run that lacks its last weights does not count. With `fresh`, training starts
    from nothing, and resumes only if that very call was interrupted.

    `callback` is given each new evaluation, as a dict of `step`, `loss` and the task's metrics. If it returns True,
    training stops there and the unfinished run is returned. Asking for the config again resumes it.
    """
    try:
        return Training(config, callback).get("last" if weights else "metrics", fresh=fresh, device=device)
    except _Stopped as stopped:
        return stopped.args[0]


class _Stopped(Exception):
    """A callback has stopped training. The argument is the unfinished run."""


class Training(Job[RunConfig, Run], config=RunConfig):
    def __init__(self, config: RunConfig, callback: Callback | None = None) -> None:
        super().__init__(identified(config))
        self.callback = callback
        if config.parent and config.parent.digest in KEPT:  # an earlier release may have stored one that does not fit
            check_fit(config)

    @staticmethod
    def path(root: Path, key: str) -> Path:
        return root / key

    @staticmethod
    def open(path: Path) -> Run:
        return Run.open(path)

    def stored_in(self, root: Path) -> Run | None:
        folder = self.path(root, self.config.key)
        if not is_finished(folder):
            return self._under_a_former_key(root, "")
        run = Run.open(folder)
        if run.key != self.config.key or not (run.has_task or run.config.to_dict() == self.config.to_dict()):
            raise DamagedError(run.path / "config.json", "it holds another run's settings")
        run.check_weights()
        return run

    @property
    def _draft(self) -> Path:
        return self.path(user_runs(), f"{self.config.key}.partial")

    def unfinished(self) -> Run | None:
        """The user's run, if it is in progress or was stopped."""
        if (self._draft / CHECKPOINT).exists():
            return Run.open(self._draft)
        return self._under_a_former_key(user_runs(), ".partial")

    def _under_a_former_key(self, root: Path, ending: str) -> Run | None:
        """A run of a user's own task whose key does not cover the code. It counts if that seems to be the same."""
        config = self.config
        for key in old_formats.former_keys(config):
            with suppress(InputError):
                run, notes = Run.open(root / f"{key}{ending}"), task_notes(root / f"{key}{ending}")
                if (
                    run.config.to_dict() == config.set().to_dict()
                    and run.config.task.model_fields_set >= config.task._own_settings().keys()
                    and (not (notes and notes.digest) or notes.digest == old_formats.source_digest(type(config.task)))
                    and self._evaluates_as(run)
                ):
                    return run
        return None

    def _evaluates_as(self, run: Run) -> bool:
        task, first = build(self.config.task), {name: column[0] for name, column in run.history.items()}
        if not old_formats.evaluates_as_stored(task, run.model(0), first, final=False):
            return False
        return not run.finished or old_formats.evaluates_as_stored(task, run.model(), run.metrics, final=True)

    def check(self, device: torch.device) -> None:
        config, model = self.config, self.config.model
        if reason := config.task.retired():
            raise InputError(f"{config.key} opens, but cannot be trained again. {reason}")
        if not re.fullmatch(r"\w[\w-]*", kind := str(config.task.kind)):
            raise InputError(f"kind = {kind!r} cannot name a folder. Use letters, digits, - and _.")
        for name in config.clashes():
            raise InputError(f"{name} is a setting of the book's and of your task's. Rename yours.")
        shape = sizes(config).shape
        if model.tied and not shape.vectors and shape.inputs != shape.outputs:
            raise InputError(f"The task has {shape.inputs} inputs and {shape.outputs} outputs. Set tied=false.")
        if model.reembed and model.loops > 1 and (shape.vectors or shape.inputs != shape.outputs):
            raise InputError("reembed=true needs a task whose outputs are its input tokens. Leave it out for this one.")
        if config.parent:
            check_fit(config)
            find_start(config, config.parent)
        check_memory(config, device)

    def hand_over(self) -> None:
        if self.config.parent:
            write_start(self.config, waiting_room(self.config.parent.digest))

    def seconds(self, device: torch.device) -> float:
        return estimate_seconds(self.config, device)

    def memory(self) -> int:
        return HEADROOM * sum(least_bytes(self.config).values())

    def saved_steps(self) -> int:
        with suppress(DamagedError):
            return self.config.train.steps if is_finished(self._draft) else read_notes(self._draft / CHECKPOINT)["step"]
        return 0

    def make(self, path: Path, device: torch.device, fresh: bool) -> None:
        if not behaves_as_noted(self.config):
            raise InputError(
                f"The task does not do what it did when {self.config.key} was named. Either its code has changed, or "
                "it draws at random with no seed. Draw a split with numpy.random.RandomState(0)."
            )
        if not fresh and not self._draft.exists() and (begun := self.unfinished()):
            begun.path.rename(self._draft)
        try:
            run = self._train(device, fresh)
        except DamagedError:
            if not fresh:
                raise
            shutil.rmtree(self._draft)
            run = self._train(device, fresh)
        if not run.finished:
            say(f"Stopped {run.key} at step {run.weights_step}.")
            raise _Stopped(run)
        _copy_users_files(path, self._draft)
        replace_folder(path, self._draft)
        if run.missed_stage:
            say(f"Warning: {run.missed_stage}")

    def _train(self, device: torch.device, fresh: bool) -> Run:
        config, draft, seconds = self.config, self._draft, self.seconds(device)
        if fresh and (draft / CHECKPOINT).exists():
            notes, precision = read_notes(draft / CHECKPOINT) or {}, choose_precision(device, config.model.width)
            if not notes.get("fresh") or set(notes["precisions"]) - {precision_name(precision)}:
                (draft / CHECKPOINT).unlink()  # another command began it
        if not is_finished(draft):
            say(f"Training {config.key} on {device}: about {duration(seconds)}.")
            if config.train.warmup > config.train.steps:
                notice(f"warmup={config.train.warmup} is longer than the run, so lr is never reached.")
            if in_colab() and seconds > LONG_SECONDS and not user_runs().is_relative_to("/content/drive"):
                notice("Colab's disk goes with its runtime. To keep this run, put GROKKING_BOOK_RUNS on Drive.")
            with memory_errors(config):
                Recorder(config, draft, device, fresh, self.callback).run()
        run = Run.open(draft)
        run.check_weights()
        return run

    def ship(self, result: Run, keep: Keep) -> None:
        """Weights ship in half precision, and measurements are taken from those, so that a reader can repeat them."""
        if not result.holds(keep):
            raise InputError(f"{result.path} holds too little to ship as {keep!r}. Train it again with --fresh.")
        folder = self.path(store.SHIPPED, self.config.key)
        draft = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        # A user's own measurements come from float32 weights.
        left_out = () if result.path == folder and keep != "metrics" else ("measurements",)
        shutil.copytree(result.path, draft, ignore=shutil.ignore_patterns("weights", LOG, *left_out))
        steps = [] if keep == "metrics" else result.snapshots
        for step in steps:
            tensors, _ = read_tensors(snapshot_path(result.path, step))
            write_tensors(snapshot_path(draft, step), {name: tensor.half() for name, tensor in tensors.items()})
        run = Run.open(draft)
        for name in run.task.measurements() if steps else ():
            for step in {steps[0 if name in run.task.early_measurements else -1], steps[-1]}:
                write_json(run.measurement_path(name, step), run.measurement(name, step))
        for step in {"weights": [], "last": steps[:-1]}.get(keep, steps):
            snapshot_path(draft, step).unlink()
        replace_folder(folder, draft)


def _copy_users_files(old: Path, new: Path) -> None:
    """Notes and figures that the user keeps in a run's folder outlive the run."""
    for file in old.rglob("*"):
        name = file.relative_to(old)
        if file.is_file() and not OURS.fullmatch(name.as_posix()) and name.name != CHECKPOINT:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, new / name)

"""A run on disk: its config, metrics, snapshots, measurements and provenance. No pickles."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter
from torch import Tensor

from ... import papers
from ...errors import DamagedError, InputError, too_new
from .. import store
from ..analysis import crossing
from ..config import RunConfig, TaskConfig, is_own
from ..machine.device import choose_device, quick_float32
from ..model import Transformer
from ..task import Task, build, choose_metric
from ..train import initial_model
from . import Keep
from .files import check_tensors, plain, read_json, read_notes, read_tensors, reading, typed_path, write_json
from .old_formats import shape_of, source_digest
from .own import TaskNotes, UnimportedConfig, behaves_as_noted

FORMAT_VERSION = 1
CHECKPOINT, LOG, NOTES = "checkpoint.safetensors", "metrics.jsonl", "task.json"
START, WEIGHTS, CURVES = "start", "weights.safetensors", "curves.json"  # a continued run's copy of its parent
_HISTORY = TypeAdapter(dict[str, list[Any]])


class _Provenance(BaseModel):
    """The part of provenance.json that is computed with."""

    seconds: float
    core_seconds: float
    flops: int
    stage_ends: list[int]
    curriculum_end: int


def snapshot_path(folder: Path, step: int) -> Path:
    return folder / "weights" / f"{step}.safetensors"


def write_config(folder: Path, config: RunConfig) -> None:
    write_json(folder / "config.json", {"format": FORMAT_VERSION, **config.to_dict()}, indent=1)


def is_finished(folder: Path) -> bool:
    """Provenance is written last, so its presence marks a whole run."""
    return (folder / "provenance.json").exists()


def columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """A column for each metric, from a row for each evaluation."""
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(name for row in rows for name in row)}


def task_notes(folder: Path) -> TaskNotes | None:
    """What a run has noted of its task, if that is a user's own."""
    with reading(folder / NOTES):
        return TaskNotes.model_validate(read_json(folder / NOTES)) if (folder / NOTES).exists() else None


def _parse_config(values: dict[str, Any], folder: Path) -> RunConfig:
    """A run's settings, with a stand-in for a task that is not declared here, or no longer as it was."""
    kind, notes = values["task"].get("kind") if isinstance(values["task"], dict) else None, task_notes(folder)
    if not isinstance(kind, str):
        return RunConfig.parse(values)
    if kind not in TaskConfig.kinds:
        papers.modules()
    if not notes and kind in TaskConfig.kinds:
        return RunConfig.parse(values)
    with suppress(InputError):
        if notes and (config := RunConfig.parse(values)).key == notes.key:
            return config
    return UnimportedConfig.of(values, notes or TaskNotes(key=folder.name.removesuffix(".partial")))


def _read_config(path: Path) -> RunConfig:
    values = read_json(path)
    version = values.pop("format", None) if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise too_new(path, version, FORMAT_VERSION)
    if version != FORMAT_VERSION or not values.keys() >= {"task", "model", "train", "seed"}:
        raise DamagedError(path, "it does not hold a run's settings")
    try:
        return _parse_config(values, path.parent)
    except DamagedError:
        raise
    except InputError as error:  # not always damage: a later release may have written it
        raise InputError(f"Cannot use {path}. {error}") from None


def _read_history(path: Path, steps: int) -> dict[str, list[Any]]:
    with reading(path):
        history = _HISTORY.validate_python(read_json(path))
    if history.get("step", [])[-1:] != [steps] or len(set(map(len, history.values()))) != 1:
        raise DamagedError(path, f"it does not hold the metrics of the {steps} steps in config.json")
    return history


def _read_provenance(path: Path) -> dict[str, Any]:
    with reading(path):
        _Provenance.model_validate(values := read_json(path), strict=True)
    return values


def _read_so_far(folder: Path) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """An unfinished run's history, and its provenance as of its checkpoint."""
    if not (folder / CHECKPOINT).exists():
        raise InputError(f"{folder} has not finished its first evaluation. Wait, or repeat the command that began it.")
    with reading(folder / CHECKPOINT):
        state = read_notes(folder / CHECKPOINT)
        rows, spent = state["history"], {name: state[name] for name in ("step", "seconds", "core_seconds", "flops")}
        spent |= {"stage_ends": state["stage_ends"], "curriculum_end": max(state["stage_ends"], default=0)}
    with reading(folder / LOG):
        lines = (folder / LOG).read_bytes().split(b"\n")[:-1] if (folder / LOG).exists() else []  # whole ones only
        return columns([*rows, *(dict(json.loads(line)) for line in lines[len(rows) :])]), spent


@dataclass(frozen=True)
class Run:
    """A run: finished, or as far as it had got when it was opened."""

    path: Path
    config: RunConfig
    history: dict[str, list[Any]]  # a column for each metric, and one for "step"
    provenance: dict[str, Any]

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        """Read a run's folder, whichever release wrote it. No code is imported, even for a user's own task."""
        path = typed_path(folder).absolute()
        if not (path / "config.json").is_file():
            raise InputError(f"{path} is not a run: it has no config.json.")
        config = _read_config(path / "config.json")
        if path.suffix == ".partial" and not is_finished(path):
            return cls(path, config, *_read_so_far(path))
        history = _read_history(path / "metrics.json", config.train.steps)
        return cls(path, config, history, _read_provenance(path / "provenance.json"))

    @property
    def key(self) -> str:
        return self.config.key

    @property
    def finished(self) -> bool:
        """False for a run that is in progress or was stopped."""
        return "step" not in self.provenance

    @property
    def weights_step(self) -> int:
        """The step of the latest weights: the last or, in an unfinished run, that of its checkpoint."""
        return int(self.provenance.get("step", self.config.train.steps))

    @property
    def has_task(self) -> bool:
        """False for a user's own task whose code has not been imported. Metrics and weights do not need it."""
        return not isinstance(self.config, UnimportedConfig)

    @property
    def main_metric(self) -> str:
        """The name of the metric that its task is mainly judged by."""
        declaring = task_notes(self.path) or (self.task if self.has_task else None)
        return choose_metric(declaring.main_metric if declaring else None, self.history)

    def lineage(self) -> list[tuple[str, dict[str, list[Any]]]]:
        """The key and history of each run that this one continues, oldest first, and then its own."""
        path = self.path / START / CURVES
        with reading(path):
            earlier = read_json(path) if self.config.parent else []
            return [
                *((one["key"], _HISTORY.validate_python(one["history"])) for one in earlier),
                (self.key, self.history),
            ]

    @cached_property
    def task(self) -> Task:
        noted = (notes := task_notes(self.path)) and self.has_task and notes.digest
        if (noted and noted != source_digest(type(self.config.task))) or not behaves_as_noted(self.config):
            raise InputError(f"The task's code has changed since {self.key} was trained. Restore it, or train anew.")
        return build(self.config.task)

    @property
    def metrics(self) -> dict[str, Any]:
        """The metrics at the last step."""
        return {name: column[-1] for name, column in self.history.items()}

    def curve(self, metric: str) -> np.ndarray:
        """A metric at each of `curve("step")`; NaN where there was nothing to measure."""
        return np.array(self.history[metric], dtype=float)

    def reaches(self, metric: str | np.ndarray, level: float) -> float:
        """The step at which a metric, or any curve, first rises to `level`, interpolated; infinity if it never does."""
        return crossing(self.curve("step"), self.curve(metric) if isinstance(metric, str) else metric, level)

    @property
    def curriculum_end(self) -> int:
        """The number of steps taken before training turned to the task's real distribution."""
        return int(self.provenance["curriculum_end"])

    @property
    def missed_stage(self) -> str | None:
        """Which stage of the curriculum did not pass, and what to try; None if all did."""
        if not (self.finished and self.has_task) or "missed_stage" in self.provenance:
            return self.provenance.get("missed_stage")
        return self.task.missed_stage([step / self.config.train.steps for step in self.provenance["stage_ends"]])

    @property
    def snapshots(self) -> list[int]:
        """The steps whose weights are stored; none for a run that ships as metrics only."""
        return [step for step in self.config.train.kept_steps if snapshot_path(self.path, step).exists()]

    def check_weights(self) -> None:
        """Refuse a run that has a snapshot which is not whole."""
        for step in self.snapshots:
            check_tensors(snapshot_path(self.path, step))

    def holds(self, needs: Keep) -> bool:
        """Whether at least so much of it was kept. Measurements that are not stored can be taken from weights."""
        train, stored = self.config.train, self.snapshots
        return {
            "metrics": True,
            "measurements": train.steps in stored or any(self.path.glob("measurements/*.json")),
            "last": train.steps in stored,
            "weights": stored == train.kept_steps,
        }[needs]

    def model(self, step: int | None = None, device: str = "cpu") -> Transformer:
        """The model after `step` (by default the last), in float32 and ready to evaluate."""
        path, weights = self._weights(self.weights_step if step is None else step)
        notes = task_notes(self.path)
        if notes and notes.shape:
            shape = notes.shape
        else:
            shape = self.task.shape if self.has_task else shape_of(self._weights(self.weights_step)[1])
        model = initial_model(self.config, shape)
        try:
            if step != 0 or self.config.parent:  # otherwise it is the untrained model, which the seed gives
                model.load_state_dict(weights)
        except RuntimeError:
            raise DamagedError(path, "its weights do not fit config.json") from None
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise DamagedError(path, "some of its weights are NaN or infinite")
        return model.to(choose_device(device)).eval()

    def _weights(self, step: int) -> tuple[Path, dict[str, Tensor]]:
        """The file that holds the weights after a step, and those weights."""
        if not self.finished and step == self.weights_step:
            tensors, state = read_tensors(path := self.path / CHECKPOINT)
            if state["step"] != step:
                raise InputError(f"{self.key} has trained on since it was opened. Open it again.")
            return path, {
                name.removeprefix("model."): one for name, one in tensors.items() if name.startswith("model.")
            }
        if step not in (0, *self.snapshots):
            last = step == self.config.train.steps or not self.snapshots
            remedy = "Get it with get_run(config, weights=True)." if last else f"Choose from {self.snapshots}."
            raise InputError(f"{self.path} holds no weights for step {step}. {remedy}")
        path = snapshot_path(self.path, step) if step else self.path / START / WEIGHTS
        return path, read_tensors(path)[0] if step or self.config.parent else {}

    def measurement_path(self, name: str, step: int | None = None) -> Path:
        step = self.weights_step if step is None else step
        last = step == self.config.train.steps
        name = re.sub(r'[<>:"\\|?*]', lambda match: f"%{ord(match[0]):02X}", name)  # which Windows has in no file name
        return self.path / "measurements" / (f"{name}.json" if last else f"{name}@{step}.json")

    def measurement(self, name: str, step: int | None = None, device: str = "cpu") -> Any:
        """One of the task's measurements of a snapshot (by default the last): stored, else taken now.

        Those of a user's own task are always taken now if there are weights, since their code may have changed.
        """
        path = self.measurement_path(name, step)
        edited = self.has_task and self.holds("last") and is_own(type(self.task))
        if not edited and path.exists() and (stored := read_json(path)) not in (None, {}, []):
            return stored
        model = self.model(step, device)
        with quick_float32(model):
            value = plain(self.task.measurements()[name](model))
        if self.finished and store.SHIPPED not in self.path.parents and os.access(self.path, os.W_OK):
            write_json(path, value)
        return value

    def row(self) -> dict[str, Any]:
        """Its settings, its final metrics and its cost, for a table."""
        config = self.config.to_dict()
        settings = {"seed": config["seed"], **config["task"], **config["model"], **config["train"]}
        made = {name: self.provenance.get(name) for name in ("seconds", "core_seconds", "curriculum_end", "precision")}
        made["missed_stage"] = self.missed_stage
        known = {"run": self.key} | ({"parent": self.config.parent.key} if self.config.parent else {}) | settings
        taken = known.keys() | made.keys()
        return known | {f"metric/{name}" if name in taken else name: one for name, one in self.metrics.items()} | made

    def summary(self) -> dict[str, Any]:
        """What `train --json` prints."""
        return {
            "key": self.key,
            "path": str(self.path),
            "finished": self.finished,
            "parent": self.config.parent.key if self.config.parent else None,
            "config": self.config.to_dict(),
            "metrics": self.metrics,
            "snapshots": self.snapshots,
            "missed_stage": self.missed_stage,
            **self.provenance,
        }

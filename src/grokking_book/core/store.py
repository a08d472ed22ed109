"""A run on disk: its config, metrics, snapshots, measurements and provenance. No pickles."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import platformdirs
from pydantic import BaseModel, TypeAdapter

from ..errors import DamagedError, InputError, too_new
from .analysis import crossing
from .config import RunConfig
from .device import choose_device
from .files import check_tensors, plain, read_json, read_tensors, reading, typed_path, write_json
from .model import Transformer
from .step import initial_model
from .task import Task

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "shipped"
# How much of a run is kept: its metrics, those and its measurements, its last weights too, or every snapshot too.
Keep = Literal["metrics", "measurements", "last", "weights"]
_HISTORY = TypeAdapter(dict[str, list[Any]])


class _Provenance(BaseModel):
    """The part of provenance.json that is computed with."""

    seconds: float
    core_seconds: float
    flops: int
    stage_ends: list[int]
    curriculum_end: int


def user_runs() -> Path:
    """The folder that holds the user's own runs."""
    chosen = os.environ.get("GROKKING_BOOK_RUNS")
    return typed_path(chosen).absolute() if chosen else platformdirs.user_cache_path("grokking-book") / "runs"


def snapshot_path(folder: Path, step: int) -> Path:
    return folder / "weights" / f"{step}.safetensors"


def write_config(folder: Path, config: RunConfig) -> None:
    write_json(folder / "config.json", {"format": FORMAT_VERSION, **config.to_dict()}, indent=1)


def is_finished(folder: Path) -> bool:
    """Provenance is written last, so its presence marks a whole run."""
    return (folder / "provenance.json").exists()


def _read_config(path: Path) -> RunConfig:
    values = read_json(path)
    version = values.pop("format", None) if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise too_new(path, version, FORMAT_VERSION)
    if version != FORMAT_VERSION or not values.keys() >= {"task", "model", "train", "seed"}:
        raise DamagedError(path, "it does not hold a run's settings")
    try:
        return RunConfig.parse(values)
    except InputError as error:  # not always damage: the task may be one that is not declared here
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


@dataclass(frozen=True)
class Run:
    """A finished run."""

    path: Path
    config: RunConfig
    history: dict[str, list[Any]]  # a column for each metric, and one for "step"
    provenance: dict[str, Any]

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        """Read a run's folder, whichever release wrote it."""
        path = typed_path(folder).absolute()
        if not (path / "config.json").is_file():
            raise InputError(f"{path} is not a run: it has no config.json.")
        config = _read_config(path / "config.json")
        if path.suffix == ".partial" and not is_finished(path):
            raise InputError(f"{path} has not finished training. Repeat the command that started it to resume.")
        history = _read_history(path / "metrics.json", config.train.steps)
        return cls(path, config, history, _read_provenance(path / "provenance.json"))

    @property
    def key(self) -> str:
        return self.config.key

    @cached_property
    def task(self) -> Task:
        return self.config.task.build()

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
        step = self.config.train.steps if step is None else step
        if step not in (0, *self.snapshots):
            last = step == self.config.train.steps or not self.snapshots
            remedy = "Get it with get_run(config, weights=True)." if last else f"Choose from {self.snapshots}."
            raise InputError(f"{self.path} holds no weights for step {step}. {remedy}")
        path, model = snapshot_path(self.path, step), initial_model(self.config)
        try:
            if step:  # step 0 is the untrained model, which the seed gives
                model.load_state_dict(read_tensors(path)[0])
        except RuntimeError:
            raise DamagedError(path, "its weights do not fit config.json") from None
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise DamagedError(path, "some of its weights are NaN or infinite")
        return model.to(choose_device(device)).eval().requires_grad_(False)

    def measurement_path(self, name: str, step: int | None = None) -> Path:
        last = step in (None, self.config.train.steps)
        return self.path / "measurements" / (f"{name}.json" if last else f"{name}@{step}.json")

    def measurement(self, name: str, step: int | None = None, device: str = "cpu") -> Any:
        """One of the task's measurements of a snapshot (by default the last): stored, else taken now."""
        path = self.measurement_path(name, step)
        if path.exists() and (stored := read_json(path)) not in (None, {}, []):
            return stored
        value = plain(self.task.measurements()[name](self.model(step, device)))
        if SHIPPED not in self.path.parents and os.access(self.path, os.W_OK):
            write_json(path, value)
        return value

    def row(self) -> dict[str, Any]:
        """Its settings, its final metrics and its cost, for a table."""
        config = self.config.to_dict()
        settings = {"seed": config["seed"], **config["task"], **config["model"], **config["train"]}
        spent = {name: self.provenance[name] for name in ("seconds", "core_seconds", "curriculum_end")}
        return {"run": self.key, **settings, **self.metrics, **spent}

    def summary(self) -> dict[str, Any]:
        """What `train --json` prints."""
        return {
            "path": str(self.path),
            "config": self.config.to_dict(),
            "metrics": self.metrics,
            "snapshots": self.snapshots,
            "missed_stage": self.missed_stage,
            **self.provenance,
        }

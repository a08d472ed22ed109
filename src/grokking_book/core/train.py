"""The one training loop."""

import json
import os
import platform
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import DivergedError, InputError
from .absent import TaskNotes
from .chart import LiveChart
from .config import TRAINING_VERSION, RunConfig, TrainConfig
from .cost import step_flops
from .device import hardware_name
from .files import patiently, plain, read_tensors, reading, write_json, write_tensors
from .parents import inherit
from .progress import Progress, in_live_notebook, say
from .source import SOURCES, is_own
from .step import Stepper
from .store import CHECKPOINT, LOG, NOTES, START, WEIGHTS, columns, snapshot_path, write_config
from .task import choose_metric
from .threads import Threads

CHECK_EVERY = 25  # steps between looks at the loss, each of which makes the host wait for the device
CHECKPOINT_SECONDS = 10.0  # the least time between checkpoints
CHECKPOINT_SHARE = 0.015  # of the time, at most, goes on writing them
LEAST_LOSS_SCALE = 2.0**-20  # gradients that overflow even at this scale have diverged
Callback = Callable[[dict[str, Any]], object]  # is given an evaluation, and returns True to stop the run


@dataclass
class State:
    """What a checkpoint holds besides tensors."""

    step: int = 0
    stage: int = 0
    stage_ends: list[int] = field(default_factory=list)
    seconds: float = 0.0
    core_seconds: float = 0.0
    flops: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    scaler: dict[str, Any] = field(default_factory=dict)  # empty unless in float16


def evaluation_steps(config: TrainConfig) -> set[int]:
    """Up to `config.evaluations` steps, the last among them."""
    count, steps = config.evaluations, config.steps
    if config.spacing == "log":
        return {round(step) for step in np.geomspace(steps, min(100, steps), count)}
    return {-(-steps * index // count) for index in range(1, count + 1)}


def checkpoint_seconds() -> float:
    """The least time between checkpoints. A user may want fewer, on a drive that uploads each one."""
    value = os.environ.get("GROKKING_BOOK_CHECKPOINT_SECONDS")
    if value and not value.isdecimal():
        raise InputError(f"GROKKING_BOOK_CHECKPOINT_SECONDS={value!r:.60} should be a whole number, such as 600.")
    return float(value or CHECKPOINT_SECONDS)


class Trainer:
    """Trains a config into a folder, from the folder's checkpoint if it has one."""

    def __init__(self, config: RunConfig, folder: Path, device: torch.device, callback: Callback | None = None) -> None:
        self.config, self.folder, self.callback = config, folder, callback
        self.chart = LiveChart(config.train.steps) if in_live_notebook() else None
        self.stepper = Stepper(config, device)
        self.state = State()
        self.evaluations = evaluation_steps(config.train)
        self.snapshots = set(config.train.kept_steps)
        self.reports: list[Tensor] = []  # [loss, score] of each step since the last review
        self.clock = time.perf_counter(), time.process_time()
        self.least_gap = checkpoint_seconds()
        self.checkpoint_due = time.monotonic() + self.least_gap

    def run(self) -> None:
        """Train to the last step, unless the callback stops the run before it."""
        self._describe()
        stop = False
        if (self.folder / CHECKPOINT).exists():
            self._resume()
        else:
            self._begin()
            stop = self._tell()
        state, steps = self.state, self.config.train.steps
        with (
            closing(Progress(self.config.key, state.step, steps)) as progress,
            closing(Threads(self.stepper.device)) as threads,
        ):
            while state.step < steps and not stop:
                threads.adjust()
                self._advance()
                if state.step % CHECK_EVERY == 0 or state.step == steps:
                    progress.update(state.step, self._review())
                stop = state.step in self.evaluations and self._tell()
                if stop or time.monotonic() >= self.checkpoint_due:
                    self._checkpoint()
        if state.step == steps:
            self._finish()

    def _describe(self) -> None:
        """Write what the run is: its settings, what it starts from, and what only a user's own task could say."""
        config, task = self.config, self.stepper.task
        write_config(self.folder, config)
        inherit(config, self.folder)
        if is_own(type(config.task)) and not ((self.folder / NOTES).exists() and (self.folder / CHECKPOINT).exists()):
            file, digest = SOURCES.get(type(config.task), (None, None))
            counted = config.task.model_dump(exclude_defaults=True) | config.task._own_settings()
            notes = TaskNotes(
                key=config.key,
                shape=task.shape,
                main_metric=task.main_metric,
                unchanged=tuple(name for name, _ in config.task if name not in counted),
                file=file,
                digest=digest,
            )
            write_json(self.folder / NOTES, notes.model_dump(mode="json"), indent=1)

    def _begin(self) -> None:
        if parent := self.config.parent:
            with reading(path := self.folder / START / WEIGHTS):
                self.stepper.model.load_state_dict(read_tensors(path)[0])
            self.state.stage = min(parent.stages, self.stepper.task.stages)
            self.state.stage_ends = [0] * self.state.stage
            skipped = f", past {self.state.stage} of {self.stepper.task.stages} curriculum stages"
            say(f"Starting from {parent.key}{skipped if self.state.stage else ''}.")
        self._log("w")
        self._record(None)
        self._checkpoint()

    @property
    def _main_metric(self) -> str:
        return choose_metric(self.stepper.task.main_metric, self.state.history[0])

    def _tell(self) -> bool:
        """Pass the latest evaluation to whoever is watching, and return whether to stop."""
        state = self.state
        answer = self.callback(dict(state.history[-1])) if self.callback else None
        stop = isinstance(answer, bool | np.bool_ | Tensor) and bool(answer)  # a logger may return anything
        if self.chart:
            metrics = list(dict.fromkeys(["loss", self._main_metric]))
            self.chart.update(columns(state.history), metrics, last=stop or state.step == self.config.train.steps)
        return stop

    def _log(self, mode: str, *rows: dict[str, Any]) -> None:
        with (self.folder / LOG).open(mode, encoding="utf-8", newline="\n") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)

    def _advance(self) -> None:
        """Take a step, and then any evaluation or snapshot that is due."""
        state = self.state
        self.reports.append(self.stepper(state.step, state.stage))
        state.step += 1
        state.flops += step_flops(self.config, state.stage)
        if state.step in self.evaluations:
            self._record(self._check()[0])
        if state.step in self.snapshots:
            self._check()
            write_tensors(snapshot_path(self.folder, state.step), self.stepper.model.state_dict())

    def _review(self) -> str:
        """Leave a curriculum stage if the recent steps pass it, and say how training stands."""
        state, task, (loss, score) = self.state, self.stepper.task, self._check()
        self.reports = []
        if state.stage < task.stages and task.passed(state.stage, score, state.step / self.config.train.steps):
            state.stage += 1
            state.stage_ends.append(state.step)
        notes, name = [f"loss {loss:.3f}"], self._main_metric
        if name != "loss" and isinstance(value := state.history[-1].get(name), int | float):
            notes.append(f"{name} {value:.3f}")
        if state.stage < task.stages:
            notes.append(f"stage {state.stage + 1}/{task.stages}")
        return "  ".join(notes)

    def _check(self) -> tuple[float, float]:
        """The mean loss and score of the recent steps. Nothing is saved that has not passed through here."""
        loss, score = torch.stack(self.reports).mean(0).tolist()
        # The last update comes after the last loss, so the weights need a look of their own.
        finite = torch.stack([weight.isfinite().all() for weight in self.stepper.optimizer.weights]).all()
        if not np.isfinite(loss) or not finite or self.stepper.scaler.get_scale() < LEAST_LOSS_SCALE:
            wider = ", or GROKKING_BOOK_PRECISION=float32" if self.stepper.scaler.is_enabled() else ""
            raise DivergedError(
                f"The loss turned NaN or infinite by step {self.state.step}. "
                f"Try a lower lr than {self.config.train.lr:g}{wider}. "
                f"The last good weights are kept in {self.folder / CHECKPOINT}."
            )
        return loss, score

    def _tick(self) -> None:
        now = time.perf_counter(), time.process_time()
        self.state.seconds += now[0] - self.clock[0]
        self.state.core_seconds += now[1] - self.clock[1]
        self.clock = now

    def _record(self, loss: float | None) -> None:
        model, state = self.stepper.model, self.state
        with torch.no_grad():
            metrics = self.stepper.task.evaluate(model.eval(), final=state.step == self.config.train.steps)
        model.train()
        state.history.append(
            plain({"step": state.step, "stage": state.stage, "flops": state.flops, "loss": loss, **metrics})
        )
        self._log("a", state.history[-1])

    def _checkpoint(self) -> None:
        if self.reports:
            self._check()
        self._tick()
        self.state.scaler, start = self.stepper.scaler.state_dict(), time.monotonic()
        weights = {f"model.{name}": value for name, value in self.stepper.model.state_dict().items()}
        reports = {"reports": torch.stack(self.reports)} if self.reports else {}
        write_tensors(self.folder / CHECKPOINT, weights | reports | self.stepper.optimizer.state(), asdict(self.state))
        now = time.monotonic()
        self.checkpoint_due = now + max(self.least_gap, (now - start) / CHECKPOINT_SHARE)

    def _resume(self) -> None:
        tensors, notes = read_tensors(self.folder / CHECKPOINT)
        model = self.stepper.model
        with reading(self.folder / CHECKPOINT):
            model.load_state_dict({name: tensors.pop(f"model.{name}") for name in model.state_dict()})
            self.reports = [report.to(self.stepper.device) for report in tensors.pop("reports", ())]
            self.stepper.optimizer.restore(tensors)
            self.state = State(**notes)
            if self.state.scaler:
                self.stepper.scaler.load_state_dict(self.state.scaler)
        for half_written in self.folder.glob(f".{CHECKPOINT}.*"):
            half_written.unlink()
        self._log("w", *self.state.history)  # without the evaluations after the checkpoint, which come again
        say(f"Resuming from step {self.state.step}.")

    def _finish(self) -> None:
        self._tick()
        state, stepper = self.state, self.stepper
        write_json(self.folder / "metrics.json", columns(state.history))
        provenance = {
            "seconds": round(state.seconds, 2),
            "core_seconds": round(state.core_seconds, 2),
            "flops": state.flops,
            "stage_ends": state.stage_ends,
            "curriculum_end": max(state.stage_ends, default=0) if state.stage == stepper.task.stages else state.step,
            "precision": str(stepper.precision).removeprefix("torch."),
            "compiled": stepper.compiled is not None,
            "replayed": stepper.graph is not None,
            "training_version": TRAINING_VERSION,
            **machine(stepper.device),
        }
        if is_own(type(self.config.task)):  # for whoever opens the run without the task's code
            provenance["missed_stage"] = stepper.task.missed_stage([step / state.step for step in state.stage_ends])
        write_json(self.folder / "provenance.json", provenance, indent=1)
        patiently(os.remove, self.folder / CHECKPOINT)


def machine(device: torch.device) -> dict[str, Any]:
    """The hardware and software that a result came from."""
    return {
        "hardware": hardware_name(device),
        "threads": torch.get_num_threads(),
        "commit": source_commit(),
        "versions": {"python": platform.python_version(), "torch": str(torch.__version__), "numpy": np.__version__},
    }


def source_commit() -> str | None:
    """The commit of the checkout that this code runs from; None for an installed copy."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return None
    try:
        return subprocess.run(
            ["git", "-C", root, "rev-parse", "HEAD"], capture_output=True, encoding="utf-8", check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None

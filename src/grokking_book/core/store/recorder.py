"""Follow the training loop into a run's folder: evaluate, log, draw, save, and resume."""

import inspect
import json
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...errors import DivergedError, InputError
from ..config import TRAINING_VERSION, RunConfig, TrainConfig, is_own
from ..machine.chart import LiveChart
from ..machine.cost import batch_flops
from ..machine.device import machine, precision_name, quick_float32
from ..machine.learner import Learner
from ..machine.progress import Progress, in_live_notebook, say
from ..machine.threads import Threads
from ..task import RECORDED, choose_metric, isolated
from ..train import State, Step
from .files import naming, plain, read_tensors, reading, retrying, write_json, write_tensors
from .own import TaskNotes
from .parents import write_start
from .run import CHECKPOINT, LOG, NOTES, START, WEIGHTS, columns, snapshot_path, write_config

CHECKPOINT_SECONDS = 10.0  # the least time between checkpoints
CHECKPOINT_SHARE = 0.015  # of the time, at most, goes on writing them
LEAST_LOSS_SCALE = 2.0**-20  # gradients that overflow even at this scale have diverged
Callback = Callable[[dict[str, Any]], object]  # is given an evaluation, and returns True to stop the run


@dataclass
class Ledger:
    """What a checkpoint holds besides tensors and the loop's `State`."""

    seconds: float = 0.0
    core_seconds: float = 0.0
    flops: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    scaler: dict[str, Any] = field(default_factory=dict)  # empty unless in float16
    precisions: list[str] = field(default_factory=list)  # each that some of the steps were taken in
    fresh: bool = False  # whether the run was begun in place of any stored one


def evaluation_steps(config: TrainConfig) -> set[int]:
    """Up to `config.evaluations` steps, the last among them."""
    count, steps = config.evaluations, config.steps
    if config.spacing == "log":
        return {round(step) for step in np.geomspace(steps, min(100, steps), count)}
    return {-(-steps * index // count) for index in range(1, count + 1)}


def checkpoint_seconds(saving: float = 0) -> float:
    """The time until the next checkpoint, given how long one takes to save. The user may set it outright."""
    value = os.environ.get("GROKKING_BOOK_CHECKPOINT_SECONDS")
    if value and not value.isdecimal():
        raise InputError(f"GROKKING_BOOK_CHECKPOINT_SECONDS={value!r:.60} should be a whole number, such as 600.")
    return float(value or max(CHECKPOINT_SECONDS, saving / CHECKPOINT_SHARE))


class Recorder:
    """Trains a config into a folder, from the folder's checkpoint if it has one."""

    def __init__(
        self, config: RunConfig, folder: Path, device: torch.device, fresh: bool, callback: Callback | None
    ) -> None:
        self.config, self.folder, self.callback = config, folder, callback
        self.chart = LiveChart(config.train.steps) if in_live_notebook() else None
        self.learner, self.ledger = Learner(config, device), Ledger(fresh=fresh)
        self.clock = time.perf_counter(), time.process_time()
        self.checkpoint_due = time.monotonic() + checkpoint_seconds()

    def run(self) -> None:
        """Train to the last step, unless the callback stops the run before it."""
        learner, settings = self.learner, self.config.train
        self._describe()
        if (self.folder / CHECKPOINT).exists():
            self._resume()
        elif self._begin():
            return
        state, evaluations, snapshots = learner.state, evaluation_steps(settings), set(settings.kept_steps)
        self.ledger.precisions = list(dict.fromkeys([*self.ledger.precisions, precision_name(learner.precision)]))
        with (
            closing(Progress(self.config.key, state.step, settings.steps)) as progress,
            closing(Threads(learner.device)) as threads,
            isolated((self.config.seed + state.step) % 2**32, learner.device),
            quick_float32(learner.model),
        ):
            for taken in learner:
                self.ledger.flops += batch_flops(self.config, learner.task, taken.batch)
                if state.step in evaluations:
                    self._evaluate(taken.stage, self._checked_loss(taken))
                if state.step in snapshots:
                    self._checked_loss(taken)
                    write_tensors(snapshot_path(self.folder, state.step), learner.model.state_dict())
                if not state.recent:  # the loop has just reviewed them
                    progress.update(state.step, self._standing(self._checked_loss(taken)))
                stop = state.step in evaluations and self._tell()
                if stop or time.monotonic() >= self.checkpoint_due:
                    self._checked_loss(taken)
                    self._checkpoint()
                if stop:
                    break
                threads.adjust()
        if state.step == settings.steps:
            self._finish()

    def _describe(self) -> None:
        """Write what the run is: its settings, what it starts from, and what only a user's own task could say."""
        config, task = self.config, self.learner.task
        write_config(self.folder, config)
        write_start(config, self.folder / START)
        if is_own(type(config.task)):
            counted, file = config.task.model_dump(exclude_defaults=True) | config.task._own_settings(), None
            with suppress(OSError, TypeError):  # a notebook has no file
                file = inspect.getfile(type(config.task))
            unchanged = tuple(name for name, _ in config.task if name not in counted)
            notes = TaskNotes(
                key=config.key, shape=task.shape, main_metric=task.main_metric, unchanged=unchanged, file=file
            )
            write_json(self.folder / NOTES, notes.model_dump(mode="json"), indent=1)

    def _begin(self) -> bool:
        """Evaluate and save the first weights, and return whether to stop there."""
        state, stages = self.learner.state, self.learner.task.stages
        if parent := self.config.parent:
            with reading(path := self.folder / START / WEIGHTS):
                self.learner.model.load_state_dict(read_tensors(path)[0])
            state.stage = min(parent.stages, stages)
            state.stage_ends = [0] * state.stage
            skipped = f", past {state.stage} of {stages} curriculum stages"
            say(f"Starting from {parent.key}{skipped if state.stage else ''}.")
        self._log("w")
        self._evaluate(state.stage, None)
        self._checkpoint()
        return self._tell()

    @property
    def _main_metric(self) -> str:
        return choose_metric(self.learner.task.main_metric, self.ledger.history[0])

    def _tell(self) -> bool:
        """Pass the latest evaluation to whoever is watching, and return whether to stop."""
        history = self.ledger.history
        answer = self.callback(dict(history[-1])) if self.callback else None
        stop = isinstance(answer, bool | np.bool_ | Tensor) and bool(answer)  # a logger may return anything
        if self.chart:
            last = stop or self.learner.state.step == self.config.train.steps
            self.chart.update(columns(history), list(dict.fromkeys(["loss", self._main_metric])), last)
        return stop

    def _log(self, mode: str, *rows: dict[str, Any]) -> None:
        with naming(self.folder / LOG), (self.folder / LOG).open(mode, encoding="utf-8", newline="\n") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)

    def _standing(self, loss: float) -> str:
        """How training stands, for the progress line."""
        notes, name = [f"loss {loss:.3f}"], self._main_metric
        if name != "loss" and isinstance(value := self.ledger.history[-1].get(name), int | float):
            notes.append(f"{name} {value:.3f}")
        if (stage := self.learner.state.stage) < self.learner.task.stages:
            notes.append(f"stage {stage + 1}/{self.learner.task.stages}")
        return "  ".join(notes)

    def _checked_loss(self, taken: Step) -> float:
        """The mean loss of the recent steps. Nothing is saved that has not passed through here."""
        learner, loss = self.learner, torch.stack(taken.recent).mean(0)[0].item()
        # The last update comes after the last loss, so the weights need a look of their own.
        finite = torch.stack([weight.isfinite().all() for weight in learner.optimizer.weights]).all()
        if not np.isfinite(loss) or not finite or learner.scaler.get_scale() < LEAST_LOSS_SCALE:
            wider = ", or GROKKING_BOOK_PRECISION=float32" if learner.scaler.is_enabled() else ""
            raise DivergedError(
                f"The loss turned NaN or infinite by step {learner.state.step}. "
                f"Try a lower lr than {self.config.train.lr:g}{wider}. "
                f"The last good weights are kept in {self.folder / CHECKPOINT}."
            )
        return loss

    def _tick(self) -> None:
        now = time.perf_counter(), time.process_time()
        self.ledger.seconds += now[0] - self.clock[0]
        self.ledger.core_seconds += now[1] - self.clock[1]
        self.clock = now

    def _evaluate(self, stage: int, loss: float | None) -> None:
        model, step = self.learner.model, self.learner.state.step
        with torch.no_grad(), isolated(0, self.learner.device):
            metrics = self.learner.task.evaluate(model.eval(), final=step == self.config.train.steps)
        model.train()
        for name in metrics.keys() & RECORDED:
            raise InputError(f"Training records a metric named {name!r} itself. Rename yours, as in 'test_{name}'.")
        self.ledger.history.append(
            plain({"step": step, "stage": stage, "flops": self.ledger.flops, "loss": loss, **metrics})
        )
        self._log("a", self.ledger.history[-1])

    def _checkpoint(self) -> None:
        self._tick()
        learner, state, start = self.learner, self.learner.state, time.monotonic()
        self.ledger.scaler = learner.scaler.state_dict()
        tensors = {f"model.{name}": value for name, value in learner.model.state_dict().items()}
        tensors |= learner.optimizer.state() | ({"reports": torch.stack(state.recent)} if state.recent else {})
        notes = {"step": state.step, "stage": state.stage, "stage_ends": state.stage_ends, **asdict(self.ledger)}
        write_tensors(self.folder / CHECKPOINT, tensors, notes)
        now = time.monotonic()
        self.checkpoint_due = now + checkpoint_seconds(now - start)

    def _resume(self) -> None:
        learner, (tensors, notes) = self.learner, read_tensors(self.folder / CHECKPOINT)
        with reading(self.folder / CHECKPOINT):
            learner.model.load_state_dict({name: tensors.pop(f"model.{name}") for name in learner.model.state_dict()})
            recent = [report.to(learner.device) for report in tensors.pop("reports", ())]
            learner.optimizer.restore(tensors)
            learner.state = State(notes.pop("step"), notes.pop("stage"), notes.pop("stage_ends"), recent)
            self.ledger = Ledger(**notes)
            if self.ledger.scaler:
                learner.scaler.load_state_dict(self.ledger.scaler)
        for half_written in self.folder.glob(f".{CHECKPOINT}.*"):
            half_written.unlink()
        self._log("w", *self.ledger.history)  # without the evaluations after the checkpoint, which come again
        say(f"Resuming from step {learner.state.step}.")

    def _finish(self) -> None:
        self._tick()
        learner, state, ledger = self.learner, self.learner.state, self.ledger
        write_json(self.folder / "metrics.json", columns(ledger.history))
        provenance = {
            "seconds": round(ledger.seconds, 2),
            "core_seconds": round(ledger.core_seconds, 2),
            "flops": ledger.flops,
            "stage_ends": state.stage_ends,
            "curriculum_end": max(state.stage_ends, default=0) if state.stage == learner.task.stages else state.step,
            "precision": "+".join(ledger.precisions),
            "compiled": learner.compiled,
            "training_version": TRAINING_VERSION,
            **machine(learner.device),
        }
        if is_own(type(self.config.task)):  # for whoever opens the run without the task's code
            provenance["missed_stage"] = learner.task.missed_stage([step / state.step for step in state.stage_ends])
        write_json(self.folder / "provenance.json", provenance, indent=1)
        retrying(os.remove, self.folder / CHECKPOINT)

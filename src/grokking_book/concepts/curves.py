"""Statistics of a regression run, such as when each basis separates: what chapter 8 shows and its claims judge."""

from typing import Any

import numpy as np

from ..core.analysis import correlation
from ..core.book.phrases import number, spread
from ..core.store.run import Run
from . import encoding, oracles
from .task import RegressionTask

SEPARATE = 0.6  # the decodability at which clusters count as apart
TELLING_SHOTS = slice(5, 11)  # enough to identify a basis, and too few to fit every coordinate


def task_of(run: Run) -> RegressionTask:
    assert isinstance(run.task, RegressionTask)
    return run.task


def by_basis(run: Run, metric: str) -> np.ndarray:
    """`late_error` or `decodability`, as [bases, evaluations]."""
    return np.stack([run.curve(f"{metric}/{name}") for name in task_of(run).names])


def layer_curves(run: Run) -> np.ndarray:
    """Decodability as [layers, evaluations]. Entry 0 is layer 1."""
    return np.stack([run.curve(f"decodability/{layer + 1}") for layer in range(run.config.model.layers)])


def best_layer(run: Run) -> int:
    """The layer, from 1, that ends most decodable among those that a later block reads."""
    return encoding.read_layer(layer_curves(run)[:, -1])


def patch_cost(run: Run, way: str, own: bool) -> float:
    """The mean change in error when a basis is patched with its own state, or else with another's."""
    changes = np.array(run.measurement("patching")["changes"][way])
    return float(changes[np.eye(len(changes), dtype=bool) == own].mean())


def ridge_error(run: Run) -> np.ndarray:
    """[bases, examples] on the run's test sequences: what can be had without the bases."""
    task = task_of(run)
    return encoding.squared_error(oracles.ridge(task.test, task.config), task.test).numpy()


def learned(run: Run) -> np.ndarray:
    """For each basis, the step at which its late error falls to ridge regression's."""
    marks = encoding.late(ridge_error(run))
    return np.array(
        [run.reaches(-curve, -mark) for curve, mark in zip(by_basis(run, "late_error"), marks, strict=True)]
    )


def separated(run: Run) -> np.ndarray:
    """For each basis, the step at which it first counts as apart."""
    return np.array([run.reaches(curve, SEPARATE) for curve in by_basis(run, "decodability")])


def lag(steps: np.ndarray) -> float:
    """How many times later the last basis comes than the first; NaN if none does."""
    return float(steps.max() / steps.min()) if np.isfinite(steps.min()) else np.nan


def in_stages(run: Run, steps: np.ndarray) -> bool:
    """Whether the last basis comes 1.5 times as late as the first. One that never comes counts as the run's end."""
    return lag(np.minimum(steps, run.config.train.steps)) >= 1.5


def when(steps: Any) -> str:
    """Steps for a sentence, such as 'at steps 2,370 to 3,250 (2 of the 6 never do)'."""
    every = np.ravel(steps)
    came = every[np.isfinite(every)]
    if not len(came):
        return "at no point in training"
    words = f"at step{'s' * (number(came.min()) != number(came.max()))} {spread(came, number)}"
    return words if len(came) == len(every) else f"{words} ({len(every) - len(came)} of the {len(every)} never do)"


def with_error(run: Run, metric: str = "decodability") -> float:
    """A metric's correlation with the late error, over the evaluations after the first."""
    return float(correlation(run.curve(metric)[1:], run.curve("late_error")[1:]))


def stands_alone(run: Run) -> bool:
    """Whether one basis is ever at a decodability of 0.8 while the others are not yet apart."""
    ranked = np.sort(by_basis(run, "decodability"), 0)
    return bool(((ranked[-1] >= 0.8) & (ranked[-2] < SEPARATE)).any())


def early_step(run: Run) -> int:
    """The first stored step, or else 0. Ask it of the first seed, since the others may keep only their last weights."""
    return run.snapshots[0] if len(run.snapshots) > 1 else 0


def telling(errors: Any) -> np.ndarray:
    """The mean of errors [..., examples] over the shots at which it pays most to know of the bases."""
    return np.array(errors)[..., TELLING_SHOTS].mean(-1)


def served(run: Run) -> int:
    """How many bases have a head whose loss costs them 0.1, and twice what it costs any other."""
    changes = np.reshape(run.measurement("pruning"), (-1, len(task_of(run).names)))
    second, most = np.sort(changes, 1)[:, -2:].T
    return len(set(changes.argmax(1)[(most >= 0.1) & (most >= 2 * second)]))


def shared_heads(run: Run) -> np.ndarray:
    """How alike each head's removal is for linear and sparse, linear and leaky, and sparse and leaky regression."""
    effects = np.reshape(run.measurement("pruning"), (-1, 4)).T
    return correlation(effects[[0, 0, 1]], effects[[1, 2, 2]])


def error_left(run: Run) -> np.ndarray:
    """For each basis or family, the share of its untrained late error that remains."""
    start, end = by_basis(run, "late_error")[:, [0, -1]].T
    return end / start

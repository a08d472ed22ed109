"""Statistics of a regression run, such as when each basis separates: what chapter 8 shows and its claims judge."""

from typing import Any

import numpy as np

from ..core.analysis import correlation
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


def ridge_error(run: Run) -> np.ndarray:
    """[bases, examples] on the run's test sequences: what can be had without the bases."""
    task = task_of(run)
    return encoding.squared_error(oracles.ridge(task.test, task.config), task.test).numpy()


def halved(run: Run) -> np.ndarray:
    """For each basis, the step at which its late error is half the plateau's, taken a tenth of the way through."""
    plateau = np.interp(run.config.train.steps / 10, run.curve("step"), run.curve("late_error"))
    return np.array([run.reaches(-curve, -plateau / 2) for curve in by_basis(run, "late_error")])


def before_parting(run: Run, metric: str) -> float:
    """A metric half way to the step at which the bases first count as apart."""
    return float(np.interp(run.reaches("decodability", SEPARATE) / 2, run.curve("step"), run.curve(metric)))


def separated(run: Run) -> np.ndarray:
    """For each basis, the step at which it first counts as apart."""
    return np.array([run.reaches(curve, SEPARATE) for curve in by_basis(run, "decodability")])


def with_error(run: Run, metric: str = "decodability") -> float:
    """A metric's correlation with the late error, over the evaluations after the first."""
    return float(correlation(run.curve(metric)[1:], run.curve("late_error")[1:]))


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

"""Reading a regression run's training curves: when each basis separates, and when it is learned."""

import numpy as np

from ..core.store import Run
from . import encoding, oracles
from .task import RegressionTask

SEPARATE = 0.6  # the decodability at which clusters count as apart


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

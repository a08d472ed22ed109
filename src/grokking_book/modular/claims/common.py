"""Reading measurements across seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.book.criteria import Criterion, Measure
from ...core.book.phrases import number
from ...core.store.run import Run
from ..phases import THRESHOLD
from ..subject import Subject

SMALL = "Our models are a small fraction of the paper's size, and are trained with Muon and an input curriculum."
TAUGHT = "Four blocks are led to regression by inputs on neighbouring lines, which the paper's model does without."


def across(subjects: Sequence[Subject], measurement: str, *keys: Any) -> np.ndarray:
    """One entry of a measurement, with the seeds along the first axis. Nothing to measure is NaN."""
    values = [subject.measure(measurement) for subject in subjects]
    for key in keys:
        values = [value[key] for value in values]
    return np.array(values, dtype=float)


def unseen(subjects: Sequence[Subject], metric: str) -> np.ndarray:
    """[seeds, shots] on unseen tasks with unseen inputs."""
    return across(subjects, "shots", "ood_test", metric)


def after(curves: np.ndarray, shots: int) -> np.ndarray:
    """[seeds]: curves by shots at so many, or at the last if they are shorter."""
    return curves[:, : shots + 1][:, -1]


def generalise(subjects: Sequence[Subject]) -> Criterion:
    """Without this there is no mechanism to find."""
    text = f"accuracy on the matchable queries of unseen tasks ({subjects[0].name})"
    return Measure(text, across(subjects, "shots", "ood_train", "matchable", -1)) >= THRESHOLD


def blocks(layers: np.ndarray) -> str:
    """Where something is, over the seeds: '2', or '3 or 4'."""
    return " or ".join(number(layer + 1) for layer in np.unique(layers))


def runs_of(*groups: Sequence[Subject]) -> list[Run]:
    return [subject.run for group in groups for subject in group if subject.run]

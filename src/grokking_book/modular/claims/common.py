"""Reading measurements across seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.store.run import Run
from ..subject import Subject

SMALL = "Our models are a small fraction of the paper's size, and are trained with Muon and an input curriculum."
TAUGHT = "The deep model has p = 11, and is taught the tasks' directions one by one, which the paper's is not."


def across(subjects: Sequence[Subject], measurement: str, *keys: Any) -> np.ndarray:
    """One entry of a measurement, with the seeds along the first axis. Nothing to measure is NaN."""
    values = [subject.measure(measurement) for subject in subjects]
    for key in keys:
        values = [value[key] for value in values]
    return np.array(values, dtype=float)


def unseen(subjects: Sequence[Subject], metric: str) -> np.ndarray:
    """[seeds, shots] on unseen tasks with unseen inputs."""
    return across(subjects, "shots", "ood_test", metric)


def generalise(subjects: Sequence[Subject]) -> bool:
    """Whether all solve 75% of matchable queries on unseen tasks. Without that there is no mechanism to find."""
    return bool((across(subjects, "shots", "ood_train", "matchable", -1) >= 0.75).all())


def runs_of(*groups: Sequence[Subject]) -> list[Run]:
    return [subject.run for group in groups for subject in group if subject.run]

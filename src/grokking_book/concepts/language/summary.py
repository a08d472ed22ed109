"""Statistics of records: what the figures draw and the claims judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.analysis import correlation
from .records import Record
from .tuning import third

RESAMPLES = 2000
FAMILY_NAMES = {"pos": "part of speech", "bitwise": "bitwise", "own": "your tasks"}


def short_name(record: Record) -> str:
    return record.settings["model"].rstrip("/").rpartition("/")[2]


def counterparts(record: Record, by_condition: Mapping[str, Mapping[str, Sequence[Record]]]) -> dict[str, Record]:
    """The records of the same model and family, in each condition that has one."""
    return {
        name: other
        for name, records in by_condition.items()
        for other in records[record.settings["family"]]
        if other.settings["model"] == record.settings["model"]
    }


def signed(changes: Any) -> str:
    """Changes in accuracy as percentage points."""
    return ", ".join(f"{round(100 * change):+d}" for change in np.ravel(changes))


def points(record: Record, bits: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Decodability and accuracy, each [numbers of shots, tasks], without Null."""
    return (
        np.array([record.decodability(shots)[:-1] for shots in record.shots]),
        np.array([record.accuracy(shots, bits=bits) for shots in record.shots]),
    )


@dataclass(frozen=True)
class Fit:
    r: float
    low: float  # the 95% interval of R²
    high: float

    def __str__(self) -> str:
        return f"{self.r**2:.2f} [{self.low:.2f}, {self.high:.2f}]{' (falling)' * (self.r < 0)}"


def fit(record: Record, bits: bool = True) -> Fit:
    """Accuracy against decodability. The interval resamples whole tasks, since a task's points go together."""
    x, y = (values.T for values in points(record, bits))
    chosen = np.random.RandomState(0).randint(len(x), size=(RESAMPLES, len(x)))
    resampled = correlation(x[chosen].reshape(RESAMPLES, -1), y[chosen].reshape(RESAMPLES, -1))
    low, high = np.percentile(np.sign(resampled) * resampled**2, [2.5, 97.5])
    # An interval of r that spans zero gives one of R² that starts there.
    bounds = sorted([0 if low * high < 0 else min(abs(low), abs(high)), max(abs(low), abs(high))])
    return Fit(float(correlation(x.ravel(), y.ravel())), *bounds)


def at_equal_shots(record: Record) -> float:
    """The correlation of decodability and accuracy over the tasks, averaged over the numbers of shots."""
    return float(np.mean(correlation(*points(record))))


def patch_gains(record: Record, way: str = "add") -> np.ndarray:
    """[own or Null, separable or overlapping]: the change in accuracy.

    The separable tasks are the half that the donors find more decodable, with the middle one if there is one.
    """
    order = np.argsort(-record.donors()[record.peak(), :-1], kind="stable")
    gains = [
        record.accuracy(patch=f"{way} {donor}", bits=True) - record.accuracy(bits=True) for donor in ("own", "Null")
    ]
    return np.stack([np.array(gains)[:, half].mean(1) for half in np.array_split(order, 2)], 1)


def lower_decodability(record: Record) -> float:
    """The best decodability below the last third of the blocks, where the paper reads a tuned model."""
    return record.best(up_to=third(record.layers, "late").start)


def contrast(records: Sequence[Record]) -> tuple[float, float]:
    """Over one family's models, the mean decodability of the paper's two separable tasks, and of its two others."""
    by_task = np.mean([record.decodability() for record in records], 0)
    separable = [0, 1] if records[0].settings["family"] == "pos" else [0, 2]  # noun and pronoun, or AND and OR
    return by_task[separable].mean(), by_task[[4, 5]].mean()


def fit_from_answers(record: Record) -> float:
    """R² of accuracy against the score of the classifier that sees only the answers."""
    alone = np.ravel([record.at(count)["answers_alone"][:-1] for count in record.shots])
    return float(correlation(alone, points(record)[1].ravel()) ** 2)


def steepest(accuracy: np.ndarray) -> np.ndarray:
    """The share of a curve's whole rise that its steepest interval holds, for curves [..., evaluations]."""
    return np.diff(accuracy).max(-1) / np.maximum(accuracy[..., -1] - accuracy[..., 0], 1e-9)

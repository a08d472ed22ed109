"""Reading a run's training curves: when things happen, and what the circuit looked like then."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.analysis import crossing
from ..core.store.run import Run
from .circuits import ITEMS, spans, stored_as, strengths
from .task import ReasoningTask
from .world import World

FITTED = 0.95  # the accuracy at which a split counts as learned
MATTERS = 0.5  # the strength at which a state counts as part of the circuit
WHOLLY = 0.9  # and that at which it has not yet begun to hand over
UNDER_WAY = 0.75  # composition usually passes this before the learning rate falls, which hastens every run alike
Trend = Mapping[float, Sequence[Run]]  # the seeds' runs at each value of a setting, in rising order


def world_of(run: Run) -> World:
    assert isinstance(run.task, ReasoningTask)
    return run.task.world


def analysis(run: Run, name: str) -> Any:
    """One of `circuits.measurements`, by the name that it has where answers are one token."""
    return run.measurement(stored_as(world_of(run).config, name))


def reaches(run: Run, split: str, level: float = FITTED) -> float:
    """The step at which accuracy first reaches `level`, interpolated; infinity if never."""
    return crossing(run.curve("step"), run.curve(split), level)


def half_way(run: Run, split: str) -> float:
    """The step at which accuracy first reaches half of its final value."""
    return reaches(run, split, run.curve(split)[-1] / 2)


def delay(run: Run, split: str = "id_test") -> float:
    """How many times later a test is learned than the training set; NaN unless both are."""
    fitted, learned = reaches(run, "train"), reaches(run, split)
    return learned / fitted if np.isfinite([fitted, learned]).all() else np.nan


def fit_index(run: Run) -> int:
    """The first evaluation at which the training inferences are learned, else the last. Grokking starts here."""
    return min(int(np.searchsorted(run.curve("step"), reaches(run, "train"))), len(run.curve("step")) - 1)


def by_layer(run: Run, metric: str) -> np.ndarray:
    """A metric such as `lens/bridge` or `strength/r1`, as [evaluations, layers + 1]."""
    metric = stored_as(world_of(run).config, metric)
    return np.stack([run.curve(f"{metric}/{layer}") for layer in range(run.config.model.layers + 1)], 1)


def traced(run: Run) -> list[str]:
    """The words that were traced, in the prompt's order."""
    return list(spans(world_of(run), world_of(run)["train"]))


def split_layer(run: Run, level: float = MATTERS) -> int:
    """The last layer at which the state at r1 (or e1) still decides a share `level` of the answers."""
    world, word = world_of(run), traced(run)[1]
    if stored_as(world.config, f"strength/{word}/0") in run.history:
        strength = by_layer(run, f"strength/{word}")[-1]
    else:  # its training traced only the first token of a name
        strength = strengths(run.model(), world, world.sample("train", ITEMS))[word].numpy()
    return int(np.flatnonzero(strength >= level).max(initial=0))


def at_split(run: Run, metric: str, level: float = MATTERS) -> np.ndarray:
    """A metric at the split layer, for each evaluation."""
    return by_layer(run, metric)[:, split_layer(run, level)]


def milestones(runs: Sequence[Run], metric: str, level: float = MATTERS) -> np.ndarray:
    """A metric at the split layer, as [3, runs]: untrained, when training is fitted, and at the end."""
    return np.array([at_split(run, metric, level)[[0, fit_index(run), -1]] for run in runs]).T


def leak(runs: Sequence[Run], words: Sequence[str], into: str, level: float = MATTERS) -> np.ndarray:
    """The most that replacing one of `words` matters, by way of the split layer's state at the word `into`."""
    found = []
    for run in runs:
        world, wiring = world_of(run), analysis(run, "wiring")
        position = world.positions(world["train"].format)[into][-1]
        found.append(max(wiring[word]["states"][split_layer(run, level)][position] for word in words))
    return np.array(found)


def measured(
    runs: Sequence[Run], measurement: str, outer: str, inner: str, below: int = 0, level: float = MATTERS
) -> np.ndarray:
    """An entry of a measurement at the split layer, or `below` it; NaN if the world has no such split."""
    rows = [
        (analysis(run, measurement).get(outer, {}).get(inner), max(0, split_layer(run, level) - below)) for run in runs
    ]
    return np.array([row and row[layer] for row, layer in rows], dtype=float)


def ood_peak(run: Run) -> float:
    """The highest accuracy on the OOD test from the moment that training is fitted."""
    return float(run.curve("ood_test")[fit_index(run) :].max())


def epochs(run: Run, steps: float | np.ndarray) -> float | np.ndarray:
    """How many passes over the training set some steps amount to."""
    world = world_of(run)
    return steps * run.config.train.batch / sum(len(world[split]) for split in world.trained)


def arrivals(trend: Trend, split: str, level: float, in_epochs: bool = False) -> dict[float, np.ndarray]:
    """At each value of a setting, when each seed reaches `level`: a step or an epoch, and infinity if never."""

    def time(run: Run) -> float:
        step = reaches(run, split, level)
        return float(epochs(run, step)) if in_epochs else step

    return {value: np.array([time(run) for run in runs]) for value, runs in trend.items()}


def baselines(run: Run, split: str) -> tuple[float, float]:
    """The accuracy of a blind guess, and of the best constant answer. In comparison that is a constant sign."""
    world = world_of(run)
    slots = world[split].slots
    answers, choices = (slots["label"] % 3, 3) if "label" in slots else (slots["t"], world.config.n_entities)
    return 1 / choices, float(np.bincount(answers).max() / len(answers)) if len(answers) else np.nan

"""One condition on one measure, such as `Measure("the accuracy", values) >= 0.75`, and whether it holds."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .phrases import percent, spread

SEEDS = 3  # the fewest that can judge a criterion
RELATIONS = {"at least": operator.ge, "over": operator.gt, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True, eq=False)
class Measure:
    """A number for each seed, which is NaN where there was nothing to measure. Compare it to get a `Criterion`."""

    text: str  # what it is, as the subject of a sentence
    values: Any
    form: Callable[[Any], str] = percent
    sampled: bool = False  # the values are one model's, on its prompts and then on resamples of them

    def __ge__(self, threshold: float) -> "Criterion":
        return Criterion(self, "at least", threshold)

    def __gt__(self, threshold: float) -> "Criterion":
        return Criterion(self, "over", threshold)

    def __le__(self, threshold: float) -> "Criterion":
        return Criterion(self, "at most", threshold)

    def __lt__(self, threshold: float) -> "Criterion":
        return Criterion(self, "under", threshold)


@dataclass(frozen=True)
class Check:
    """A criterion, judged."""

    text: str
    held: bool | None  # None if the experiment cannot tell
    value: float  # the median seed's, or the estimate from the prompts
    threshold: float
    seeds_held: int | None  # None where an interval takes the seeds' place
    seeds: int | None  # those that count, because they meet its preconditions
    measured: str  # the values, in words
    needs: str  # the threshold, in words
    doubt: str | None = None  # why the experiment cannot tell
    role: str = "point"  # or detail, or precondition

    @property
    def count(self) -> str:
        if self.seeds == 0:
            return "no seed counts"
        return "" if self.seeds is None else f"{self.seeds_held} of {self.seeds} seed{'s' * (self.seeds != 1)}"

    def __str__(self) -> str:
        met = f", met on {self.count}" if self.seeds else ""
        return f"{self.text} is {self.measured}, where it takes {self.needs}{met}"


@dataclass(frozen=True)
class Criterion:
    """It holds if it holds on most of at least three seeds, or over the whole of a 95% interval."""

    measure: Measure
    relation: str
    threshold: float
    preconditions: tuple["Criterion", ...] = ()

    def given(self, *preconditions: "Criterion") -> "Criterion":
        """The same criterion, on only the seeds that meet these others."""
        return replace(self, preconditions=(*self.preconditions, *preconditions))

    @property
    def values(self) -> np.ndarray:
        return np.asarray(self.measure.values, dtype=float).ravel()

    @property
    def holds(self) -> np.ndarray:
        """For each seed, whatever the preconditions."""
        return RELATIONS[self.relation](self.values, self.threshold)

    def check(self) -> Check:
        found = self._over_prompts() if self.measure.sampled else self._over_seeds()
        for before in (one.check() for one in self.preconditions):
            too_few = found.held is None and before.seeds_held != before.seeds
            if too_few or (before.seeds is None and not before.held):
                return replace(found, held=None, doubt=f"a precondition fails: {before}")
        return found

    def _check(self, held: bool | None, value: float, measured: str, doubt: str, counts: tuple[Any, Any]) -> Check:
        needs = f"{self.relation} {self.measure.form(self.threshold)}"
        reason = doubt if held is None else None
        return Check(self.measure.text, held, value, self.threshold, *counts, measured, needs, reason)

    def _over_seeds(self) -> Check:
        counted = ~np.isnan(self.values)
        for one in self.preconditions:
            counted &= one.holds[0] if one.measure.sampled else one.holds
        seeds, held = int(counted.sum()), int((self.holds & counted).sum())
        if seeds < SEEDS:
            doubt = f"a verdict takes {SEEDS} seeds, and {self.measure.text} was measured on {seeds}"
        else:
            doubt = f"the seeds split evenly over {self.measure.text}"
        verdict = None if seeds < SEEDS or 2 * held == seeds else 2 * held > seeds
        shown = self.values[counted] if seeds else self.values
        value = float(np.median(self.values[counted])) if seeds else np.nan
        return self._check(verdict, value, spread(shown, self.measure.form), doubt, (held, seeds))

    def _over_prompts(self) -> Check:
        value, form = float(self.values[0]), self.measure.form
        ends = np.percentile(self.values[1:], [2.5, 97.5])
        low, high = RELATIONS[self.relation](ends, self.threshold)
        interval = f" (95% interval {form(ends[0])} to {form(ends[1])})" if ends[0] < ends[1] else ""
        measured = form(value) + interval
        doubt = f"{self.measure.text} is {measured}, which does not settle whether it is {self.relation} "
        verdict = bool(low) if low == high and not np.isnan(ends).any() else None
        return self._check(verdict, value, measured, doubt + form(self.threshold), (None, None))

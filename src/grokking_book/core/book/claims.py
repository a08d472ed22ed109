"""A paper's claim, and the verdict that measurements give it. Verdicts are computed, never stored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ..store.run import Run

Verdict = Literal["reproduced", "partly", "not reproduced", "not run"]
Evidence = TypeVar("Evidence")


def final(runs: Iterable[Run], metric: str) -> np.ndarray:
    """A metric at each run's last step; NaN where there was nothing to measure."""
    return np.array([run.curve(metric)[-1] for run in runs])


def first_seeds(series: Mapping[Any, Sequence[Run]]) -> dict[Any, Run]:
    """The first seed's run at each point of a series."""
    return {point: runs[0] for point, runs in series.items()}


class NotRun(Exception):
    """The runs that a claim needs are not stored."""


@dataclass(frozen=True)
class Finding:
    """What was measured for a claim."""

    value: str  # the statistic, for every seed
    control: str  # the same where the effect should be absent
    held: Sequence[Any]  # for each of the claim's criteria, whether it is met; an array must hold throughout
    runs: Sequence[Run] = ()
    records: Mapping[str, int] = field(default_factory=dict)  # evidence that is no run: its key, and its seed
    controls: Sequence[Run] = ()  # the runs behind `control` alone, whose seeds are listed apart

    @property
    def met(self) -> list[bool]:
        return [bool(np.all(held)) for held in self.held]

    @property
    def verdict(self) -> Verdict:
        """`reproduced` if every criterion is met, and `partly` if at least the first is."""
        return "reproduced" if all(self.met) else "partly" if self.met[0] else "not reproduced"


@dataclass(frozen=True)
class Result:
    """A claim with its verdict, as the scorecard and `grokking-book claims` show it."""

    id: str
    statement: str
    paper: str
    criterion: str
    departures: str
    chapter: str
    verdict: Verdict
    value: str | None = None
    control: str | None = None
    checks: dict[str, bool] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    section: str = "Verdicts"
    ours: bool = False
    source: str = "Others"  # the paper's title
    control_seeds: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Claim(Generic[Evidence]):
    id: str
    statement: str
    paper: str  # the paper's own figure
    criteria: Sequence[str]  # the essential one first
    departures: str  # how our test differs from the paper's
    chapter: str
    measure: Callable[[Evidence], Finding]
    section: str = "Verdicts"  # the chapter's heading above the evidence
    ours: bool = False  # the book's own claim, whose `paper` is what we predicted

    def unjudged(self, reason: str) -> Result:
        return Result(
            self.id,
            self.statement,
            self.paper,
            "; ".join(self.criteria),
            self.departures,
            self.chapter,
            "not run",
            reason,
            section=self.section,
            ours=self.ours,
        )

    def judge(self, evidence: Evidence) -> Result:
        try:
            found = self.measure(evidence)
        except NotRun as reason:
            return self.unjudged(str(reason))
        return replace(
            self.unjudged(""),
            verdict=found.verdict,
            value=found.value,
            control=found.control,
            checks=dict(zip(self.criteria, found.met, strict=True)),
            seeds=sorted({*(run.config.seed for run in found.runs), *found.records.values()}),
            runs=[*dict.fromkeys(run.config.key for run in (*found.runs, *found.controls)), *found.records],
            control_seeds=sorted({run.config.seed for run in found.controls}),
        )


def claim(
    id: str,
    chapter: str,
    statement: str,
    *,
    paper: str,
    criteria: Sequence[str],
    departures: str,
    section: str = "Verdicts",
    ours: bool = False,
) -> Callable[[Callable[[Evidence], Finding]], Claim[Evidence]]:
    """Decorate the function that measures a claim, so that its words and its test stand together."""
    return lambda measure: Claim(id, statement, paper, criteria, departures, chapter, measure, section, ours)


def claims_of(chapter: str, **usual: Any) -> Callable[..., Callable[[Callable[[Any], Finding]], Claim[Any]]]:
    """`claim` for one chapter. `usual` gives the keywords that a claim leaves out, such as its departures."""
    return lambda id, statement, **own: claim(id, chapter, statement, **usual | own)


def gather(*modules: ModuleType) -> dict[str, Claim[Any]]:
    """The claims that some modules define, by id and in order."""
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Claim)]
    return {claim.id: claim for claim in sorted(found, key=lambda claim: int(claim.id[1:]))}

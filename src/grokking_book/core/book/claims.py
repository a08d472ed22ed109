"""A paper's claim, and the verdict that measurements give it. Verdicts are computed, never stored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from types import ModuleType
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ..store.files import plain
from ..store.run import Run
from .criteria import Check, Criterion

Verdict = Literal["reproduced", "partly", "inconclusive", "not reproduced", "not run"]
AS_PREDICTED = {"reproduced": "held", "partly": "partly held", "not reproduced": "refuted"}
IN_VIEW = "The criteria were reworded with some of these results in view."
Evidence = TypeVar("Evidence")


def final(runs: Iterable[Run], metric: str) -> np.ndarray:
    """A metric at each run's last step; NaN where there was nothing to measure."""
    return np.array([run.curve(metric)[-1] for run in runs])


def runs_in(*series: Mapping[Any, Sequence[Run]]) -> list[Run]:
    """Every seed's run at every point."""
    return [run for one in series for runs in one.values() for run in runs]


def until_the_end(steps: Any, runs: Sequence[Run]) -> np.ndarray:
    """A step for each run. What never came counts as coming at the run's end, which is the earliest that it could."""
    return np.minimum(steps, [run.config.train.steps for run in runs])


class NotRun(Exception):
    """The runs that a claim needs are not stored."""


@dataclass(frozen=True)
class Finding:
    """What was measured for a claim."""

    point: Sequence[Criterion]  # without which the claim is false
    details: Sequence[Criterion] = ()
    given: Sequence[Criterion] = ()  # without which there is nothing to test
    control: str = ""  # the same measures where the effect should be absent
    also: str = ""  # what is reported and not scored
    runs: Sequence[Run] = ()
    controls: Sequence[Run] = ()  # the runs behind `control` alone, whose seeds are listed apart
    records: Mapping[str, int] = field(default_factory=dict)  # evidence that is no run: its key, and its seed

    def checks(self) -> list[Check]:
        scored = [("point", one) for one in self.point] + [("detail", one) for one in self.details]
        needed = {one.measure.text: one for _, own in scored for one in (*self.given, *own.preconditions)}
        checks = [replace(one.given(*self.given).check(), role=role) for role, one in scored]
        return checks + [replace(one.check(), role="precondition") for one in needed.values()]


def verdict_of(checks: Sequence[Check]) -> tuple[Verdict, str]:
    """The verdict, and a sentence on why."""

    def first(role: str, held: bool | None) -> Check | None:
        return next((one for one in checks if one.role == role and one.held is held), None)

    if failed := first("point", False):
        return "not reproduced", f"The point fails: {failed}."
    if unsettled := first("point", None):
        return "inconclusive", f"We cannot tell, because {unsettled.doubt}."
    if failed := first("detail", False):
        return "partly", f"The point holds, and a detail fails: {failed}."
    if unsettled := first("detail", None):
        return "partly", f"The point holds, and a detail is open, because {unsettled.doubt}."
    return "reproduced", f"Every criterion holds, and {checks[0]}."


@dataclass(frozen=True, kw_only=True)
class Wording:
    """All that is said of a claim before it is measured."""

    id: str
    chapter: str
    statement: str
    topic: str  # a few words, for a list in a sentence
    paper: str  # the paper's own figure
    departures: str  # how our test differs from the paper's
    section: str = "Verdicts"  # the chapter's heading above the evidence
    afterwards: str = ""  # any criterion or setting that was chosen with the judging runs in view
    to_settle: str = ""  # what it would take, if the experiment cannot tell
    ours: bool = False  # the book's own claim, whose `paper` is what we predicted
    taught: bool = False  # it rests on a model that a curriculum led to regression


@dataclass(frozen=True, kw_only=True)
class Result(Wording):
    """A claim with its verdict, as the scorecard and `grokking-book claims` show it."""

    verdict: Verdict
    why: str
    criteria: list[Check] = field(default_factory=list)
    criterion: str = ""  # the criteria in words
    value: str = ""  # their measures in words
    control: str = ""
    also: str = ""
    seeds: list[int] = field(default_factory=list)
    control_seeds: list[int] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    source: str = "Others"  # the paper's title
    authors: str = ""
    setting: str = ""  # of all that paper's claims

    def document(self) -> dict[str, Any]:
        """As JSON values."""
        return plain(asdict(self))

    @property
    def label(self) -> str:
        """The verdict as it is shown."""
        word = AS_PREDICTED.get(self.verdict, self.verdict) if self.ours else self.verdict
        return f"{word}, with teaching" if self.taught and self.criteria else word


@dataclass(frozen=True, kw_only=True)
class Claim(Wording, Generic[Evidence]):
    measure: Callable[[Evidence], Finding]

    def unjudged(self, reason: str) -> Result:
        wording = {name: getattr(self, name) for name in Wording.__annotations__}
        return Result(**wording, verdict="not run", why=reason, value=reason)

    def judge(self, evidence: Evidence) -> Result:
        try:
            found = self.measure(evidence)
        except NotRun as reason:
            return self.unjudged(str(reason))
        checks = found.checks()
        verdict, why = verdict_of(checks)
        scored = [one for one in checks if one.role != "precondition"]
        return replace(
            self.unjudged(why),
            verdict=verdict,
            criteria=checks,
            criterion="; ".join(f"{one.text} is {one.needs}" for one in scored),
            value="; ".join(f"{one.text} is {one.measured}" for one in scored),
            control=found.control,
            also=found.also,
            to_settle=self.to_settle if any(one.held is None for one in scored) else "",
            seeds=sorted({*(run.config.seed for run in found.runs), *found.records.values()}),
            control_seeds=sorted({run.config.seed for run in found.controls}),
            runs=[*dict.fromkeys(run.config.key for run in (*found.runs, *found.controls)), *found.records],
        )


def claims_of(chapter: str, **usual: Any) -> Callable[..., Callable[[Callable[[Any], Finding]], Claim[Any]]]:
    """A decorator for the functions that measure a chapter's claims, so that words and test stand together.

    It takes an id, a statement and the rest of a `Wording`. `usual` gives what a claim leaves out.
    """

    def claim(id: str, statement: str, **own: Any) -> Callable[[Callable[[Any], Finding]], Claim[Any]]:
        wording: dict[str, Any] = {"id": id, "chapter": chapter, "statement": statement, **usual, **own}
        return lambda measure: Claim(**wording, measure=measure)

    return claim


def gather(*modules: ModuleType) -> dict[str, Claim[Any]]:
    """The claims that some modules define, by id and in order."""
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Claim)]
    return {claim.id: claim for claim in sorted(found, key=lambda claim: int(claim.id[1:]))}

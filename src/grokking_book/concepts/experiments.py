"""The runs behind chapters 8 and 9: each model at the book's scale, a quick one and the paper's, and its series."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from ..core.book import experiments, study
from ..core.book.experiments import Model, Series
from ..core.config import RunConfig
from ..errors import InputError
from .encoding import SHOTS
from .recipes import REGRESSION, REGRESSION_PAPER, UNAIDED


class Parameters(experiments.Parameters):
    n_bases: int | None = None
    depth: int | None = Field(None, ge=3)  # the clusters need two blocks, and a patch a third to read it

    @property
    def unjudged(self) -> str | None:
        return super().unjudged if self.n_bases in (None, 4) else "Its criteria are for the paper's four bases."


def _mixture_of_bases(config: RunConfig) -> None:
    bases = config.flat()["mixture"] in ("disjoint", "overlapping")
    if not bases or config.flat()["examples"] <= SHOTS or config.model.layers < 3:
        raise InputError(f"`run` needs a mixture of bases, over {SHOTS} examples and at least three blocks.")


_QUICK = REGRESSION.set(width=32, heads=2, depth=3, batch=32, steps=500, evaluations=5, eval_size=25)
_MAIN = Model(UNAIDED, _QUICK.set(snapshots=(100, 300)), REGRESSION_PAPER, seeds=3, ships="weights", others="last")
_HINTED = Model(REGRESSION, _MAIN.quick, REGRESSION_PAPER, seeds=3, ships="weights", others="metrics")
_OTHER = _HINTED.like(lambda base: base.set(snapshots=()), keeps=("n_bases",))
# For a variant whose timing is compared with nothing.
_SHORTER = Model(_OTHER.book.set(steps=3500), _OTHER.quick.set(steps=300), _OTHER.paper, keeps=("n_bases",))
# The main model's rate until that starts to fall, and then a far slower fall, for the longer plateau of six bases.
_SIX = Model(
    UNAIDED.set(n_bases=6, steps=60_000, cooldown=0.75, evaluations=60, snapshots=()),
    _QUICK.set(n_bases=6, snapshots=()),
    REGRESSION_PAPER.set(n_bases=6, steps=300_000, snapshots=()),
    seeds=0,
    keeps=("n_bases",),
)
# Two coordinates to a basis shorten the plateau enough to wait for AdamW, and for six bases. The rate is constant, as
# in the paper, so runs of different lengths share one schedule. The paper's scale needs no smaller task.
_SMALL = Model(
    UNAIDED.set(rank=2, schedule="constant", steps=8000, evaluations=32, snapshots=()),
    _QUICK.set(rank=2, schedule="constant", steps=300, snapshots=()),
    REGRESSION_PAPER,
    seeds=3,
)
# Twice the main model's steps, since this one must first learn which x goes with each y.
_PAPER_TOKENS = Model(
    UNAIDED.set(repeat_x=False, steps=44_000, snapshots=()),
    _QUICK.set(repeat_x=False, snapshots=()),
    REGRESSION_PAPER,
    seeds=3,
)


def _further(*offsets: int) -> Callable[[RunConfig, Parameters], dict[int, RunConfig]]:
    """Seeds that were not seen while the model's settings were chosen."""
    return lambda base, given: {offset: base.set(seed=base.seed + offset, snapshots=()) for offset in offsets}


EXPERIMENTS: dict[str, Model | Series] = {
    "regression": replace(_MAIN, accepts=_mixture_of_bases),
    "regression_further": Series("regression", _further(3, 4)),
    "dense": _MAIN.like(lambda base: base.set(mixture="dense", snapshots=()), ships="last"),
    "paper_tokens": _PAPER_TOKENS,
    "hinted": _HINTED,
    "unhinted": _OTHER.like(lambda base: base.set(hint=0), keeps=("hint",)),
    "six": _SIX,
    "six_bases": Series("six", _further(3)),
    "small": _SMALL,
    "small_adamw": replace(
        _SMALL,
        book=_SMALL.book.set(optimizer="adamw", lr=2e-3, steps=16_000, evaluations=64),
        quick=_SMALL.quick.set(optimizer="adamw", lr=2e-3),
    ),
    "small_six": replace(
        _SIX, book=_SMALL.book.set(n_bases=6, steps=22_000, evaluations=88), quick=_SMALL.quick.set(n_bases=6), seeds=3
    ),
    "six_hinted": _OTHER.like(lambda base: base.set(n_bases=6)),
    "overlapping": _MAIN.like(
        lambda base: base.set(mixture="overlapping", n_bases=8, snapshots=()), keeps=("n_bases",)
    ),
    "families": _SHORTER.like(lambda base: base.set(mixture="families"), ships="weights"),
}


class Study(study.Study):
    """The regression runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters = "Concept encoding", EXPERIMENTS, Parameters
    settings = ("n_bases", "noise", "hint", "depth", "width", "heads", "steps")

"""The runs behind chapters 8 and 9: each model at the book's scale, a quick one and the paper's, and its series."""

from dataclasses import replace

from pydantic import Field

from ..core.book import experiments, study
from ..core.book.experiments import Model, Series
from ..core.config import RunConfig
from ..errors import InputError
from .encoding import SHOTS
from .recipes import OPENERS, REGRESSION, REGRESSION_PAPER, UNAIDED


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
_MAIN = Model(UNAIDED, _QUICK.set(snapshots=(100, 300)), REGRESSION_PAPER, ships="weights")
_FAMILIES = Model(REGRESSION.set(steps=3500, snapshots=()), _QUICK.set(steps=300, snapshots=()), REGRESSION_PAPER)
# Two coordinates to a basis shorten the plateau enough to wait for AdamW, and for six bases. The rate is constant, as
# in the paper, so runs of different lengths share one schedule. The paper's scale needs no smaller task.
_SMALL = Model(
    UNAIDED.set(rank=2, schedule="constant", steps=8000, evaluations=32, snapshots=()),
    _QUICK.set(rank=2, schedule="constant", steps=300, snapshots=()),
    REGRESSION_PAPER,
    seeds=3,
)


EXPERIMENTS: dict[str, Model | Series] = {
    "regression": replace(_MAIN, seeds=5, others="measurements", accepts=_mixture_of_bases),
    "dense": _MAIN.like(lambda base: base.set(mixture="dense", snapshots=()), ships="last"),
    "hinted": Model(REGRESSION, _MAIN.quick, REGRESSION_PAPER, ships="last"),  # for the guide's examples
    "openers": Model(OPENERS, _MAIN.quick, REGRESSION_PAPER, seeds=3),  # for the guide's page on recipes
    "small": _SMALL,
    "small_adamw": replace(
        _SMALL,
        book=_SMALL.book.set(optimizer="adamw", lr=2e-3, steps=16_000, evaluations=64),
        quick=_SMALL.quick.set(optimizer="adamw", lr=2e-3),
        judges=3,
    ),
    "small_six": replace(
        _SMALL,
        book=_SMALL.book.set(n_bases=6, steps=22_000, evaluations=88),
        quick=_SMALL.quick.set(n_bases=6),
        paper=REGRESSION_PAPER.set(n_bases=6, steps=300_000, snapshots=()),
        keeps=("n_bases",),
    ),
    "overlapping": _MAIN.like(
        lambda base: base.set(mixture="overlapping", n_bases=8, snapshots=()), seeds=0, judges=3, keeps=("n_bases",)
    ),
    "families": _FAMILIES.like(lambda base: base.set(mixture="families"), keeps=("n_bases",), ships="measurements"),
}


class Study(study.Study):
    """The regression runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters = "Concept encoding", EXPERIMENTS, Parameters
    authors = "Han et al."
    setting = "regression models of five blocks and width 64, and on language models of up to 360 million parameters"
    settings = ("n_bases", "noise", "hint", "depth", "width", "heads", "steps")

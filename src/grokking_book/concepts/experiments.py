"""The runs behind chapters 8 and 9: each model at the book's scale, a quick one and the paper's, and its series."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

from pydantic import ConfigDict, Field, field_validator

from ..core import experiments
from ..core.config import RunConfig
from ..core.experiments import Model, Series, listed
from .language.experiment import Condition, Experiment, Family
from .recipes import BITWISE, REGRESSION, REGRESSION_PAPER, UNAIDED

SETTINGS = ("n_bases", "noise", "hint", "depth", "width", "heads", "steps")


class Parameters(experiments.RunParameters):
    n_bases: int | None = None
    noise: float | None = None
    hint: float | None = None
    depth: int | None = Field(None, ge=3)  # the clusters need two blocks, and a patch a third to read it
    width: int | None = None
    heads: int | None = None
    steps: int | None = None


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
    "regression": _MAIN,
    "regression_further": Series("regression", _further(3, 4)),
    "dense": _MAIN.like(lambda base: base.set(mixture="dense", snapshots=()), ships="last"),
    "paper_tokens": _PAPER_TOKENS,
    "hinted": _HINTED,
    "unhinted": _OTHER.like(lambda base: base.set(hint=0), keeps=("hint",)),
    "six": _SIX,
    "six_further": Series("six", _further(3)),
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

SMOL, INSTRUCT, GPT2 = "HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M-Instruct", "openai-community/gpt2"
FIRST_SEED = 3  # of the book's prompts. The criteria of C10 and C12 were settled with those of seed 0 in view.


class LanguageParameters(experiments.Parameters):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # papermill makes a number of a revision such as 1000

    model: str = ""
    revision: str = ""
    treebank: str = ""
    tasks: str = ""
    family: Literal["both", "pos", "bitwise"] = "both"
    shots: tuple[int, ...] | None = None
    n_prompts: int | None = None
    lora_steps: int | None = Field(None, ge=0)
    lora_lr: float | None = Field(None, gt=0)
    checkpoints: tuple[str, ...] | None = Field(None, min_length=2, max_length=100)
    steps: int | None = None

    _listed = field_validator("shots", "checkpoints", mode="before")(listed)

    @property
    def families(self) -> tuple[Family, ...]:
        if self.tasks:
            return ("own",)
        return ("pos", "bitwise") if self.family == "both" else (self.family,)

    def names(self, condition: Condition) -> tuple[str, ...]:
        """The models that a condition covers. The dearer the condition, the fewer and the smaller."""
        book = {"plain": (SMOL, INSTRUCT, GPT2), "named": (SMOL, GPT2)}.get(condition, (GPT2,))
        return (self.model,) if self.model else self.pick(book, (SMOL,), ("meta-llama/Llama-3.1-8B",))

    def experiment(self, base: Experiment, model: str, family: Family, condition: Condition) -> Experiment:
        """One measurement of the chapter's."""
        seed = self.seed + (0 if self.tasks else FIRST_SEED)
        return base.set(model=model, family=family, condition=condition, seed=seed)


def _models(condition: Condition, base: Experiment, given: LanguageParameters) -> dict[tuple[str, str], Experiment]:
    return {
        (family, name): given.experiment(base, name, family, condition)
        for family in given.families
        for name in given.names(condition)
    }


def _defaults(base: Experiment, given: LanguageParameters) -> dict[tuple[str, ...], Experiment]:
    """`Experiment`'s own defaults, with the simple vocabulary, so that a program that keeps them needs no download."""
    return {
        (family, model, condition): Experiment(model=model, family=family, condition=condition)
        for family in ("pos", "bitwise")
        for condition in get_args(Condition)
        for model in ((SMOL, GPT2) if condition in ("early", "late") else (SMOL, INSTRUCT, GPT2))
    }


LANGUAGE_EXPERIMENTS: dict[str, Model | Series] = {
    "bitwise": Model(BITWISE, BITWISE.set(width=32, depth=2, steps=300, evaluations=6, eval_size=30), BITWISE, seeds=3),
    "pretrained": Model(
        Experiment(vocabulary="ambiguous", steps=500, lr=3e-3),  # 3,000 prompts, at the best rate for either third
        Experiment(vocabulary="ambiguous", shots=(1, 2), n_prompts=8, steps=3),
        Experiment(vocabulary="ambiguous", n_prompts=100, steps=1700, lr=2e-4),  # 10,000 prompts of tuning
        seeds=0,
    ),
    **{condition: Series("pretrained", partial(_models, condition)) for condition in get_args(Condition)},
    "defaults": Series("pretrained", _defaults),
}

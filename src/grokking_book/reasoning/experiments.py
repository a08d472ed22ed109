"""The runs behind chapters 6 and 7: each model at the book's scale, a quick one and the paper's, and its series."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import Field, field_validator

from ..core.book import experiments, study
from ..core.book.experiments import FRESH, Model, Series, listed
from ..core.config import RunConfig
from ..errors import InputError
from .recipes import COMPARISON, COMPARISON_PAPER, COMPLEX, COMPLEX_PAPER, COMPOSITION, COMPOSITION_PAPER, DENSE, SHARED

Values = tuple[float, ...]


class Parameters(experiments.Parameters):
    phis: Values | None = Field(None, min_length=1, max_length=100)

    _listed = field_validator("phis", mode="before")(listed)


def _for_adamw(usual: RunConfig, changes: dict[str, Any]) -> dict[str, Any]:
    """AdamW needs more steps than Muon does. The paper's scale has AdamW throughout."""
    if "steps" not in changes or usual == COMPOSITION_PAPER:
        return changes
    return changes | {"steps": usual.set(steps=changes["steps"]).train.steps * 5 // 2}


def _with_adamw(base: RunConfig) -> RunConfig:
    return base.set(optimizer="adamw", **_for_adamw(base, {"steps": base.train.steps}))


def _one_token_names(config: RunConfig) -> None:
    if config.flat()["name_sharing"]:
        raise InputError("The chapter traces names of one token, so `run` needs name_sharing=0.")


def _along(setting: str, book: Values, quick: Values, paper: Values) -> Callable[[Any, Any], dict[float, RunConfig]]:
    """A model at its own value of a setting and at some others, in rising order."""

    def vary(base: RunConfig, given: Parameters) -> dict[float, RunConfig]:
        values = given.phis if setting == "phi" and given.phis else given.pick(book, quick, paper)
        return {value: base.set(**{setting: value}) for value in sorted({base.flat()[setting], *values})}

    return vary


def _larger_worlds(base: RunConfig, given: Parameters) -> dict[int, RunConfig]:
    """Each gets as many epochs."""
    own, factors = base.flat()["n_entities"], (1, *given.pick((1.5, 2), (1.5, 2), (2.5, 5)))
    return {round(k * own): base.set(n_entities=round(k * own), steps=round(k * base.train.steps)) for k in factors}


def _unshared(base: RunConfig) -> RunConfig:
    """As many layers, each with a block of its own."""
    return base.set(depth=base.model.layers, loops=1)


def _eight_blocks(model: Model) -> Model:
    """The paper's depth, on which its circuits are judged."""
    return model.like(lambda base: base.set(depth=8), seeds=0, judges=3, ships="measurements", keeps=("depth",))


_BRIEF = {"width": 32, "steps": 500, "batch": 128, "lr": 6e-3, "evaluations": 8}
_TINY = _BRIEF | {"n_entities": 16, "n_relations": 8, "out_degree": 8, "phi": 4, "test_share": 0.1}
_WORLD = ("phi", "n_entities")

_COMPOSITION = Model(
    COMPOSITION,
    COMPOSITION.set(**_TINY),
    COMPOSITION_PAPER,
    seeds=3,
    ships="last",
    others="metrics",
    judges=3,
    accepts=_one_token_names,
)
_COMPARISON = replace(
    _COMPOSITION,
    book=COMPARISON,
    quick=COMPARISON.set(**_BRIEF, n_entities=30, n_attributes=3, n_values=5),
    paper=COMPARISON_PAPER,
)
_SHARED = Model(
    DENSE,
    SHARED.set(**_TINY | {"phi": 5}, loops=4),
    COMPOSITION_PAPER.set(phi=12.6, depth=4, loops=2),
    seeds=3,
    keeps=(*_WORLD, "depth"),
)
_ONE_TOKEN = _COMPOSITION.like(lambda base: base, seeds=3, keeps=("phi",)).with_each("phi", 12.6, 5, 12.6)

EXPERIMENTS: dict[str, Model | Series] = {
    "composition": _COMPOSITION,
    "comparison": _COMPARISON,
    "eight_blocks": _eight_blocks(_COMPOSITION),
    "eight_block_comparison": _eight_blocks(replace(_COMPARISON, book=COMPARISON.set(steps=24000))),
    "complex": Model(
        COMPLEX,
        COMPLEX.set(**_BRIEF, n_entities=60, n_attributes=2, n_values=5, phi=2),
        COMPLEX_PAPER,
        seeds=3,
        keeps=_WORLD,
    ),
    "entity_first": _COMPARISON.like(lambda base: base.set(attribute_first=False)),
    "adamw": _COMPOSITION.like(_with_adamw, keeps=("optimizer",), adapt=_for_adamw),
    "one_token": _ONE_TOKEN,
    "names": Model(
        _ONE_TOKEN.book.set(name_sharing=4, steps=15000),
        _ONE_TOKEN.quick.set(name_sharing=2),
        _ONE_TOKEN.paper.set(name_sharing=10),
        seeds=3,
        ships="last",
        others="measurements",
        keeps=("phi",),
    ),
    "shared": _SHARED,
    "unshared": _SHARED.like(_unshared, seeds=3),
    "composition phi": Series("composition", _along("phi", (3.6, 12.6), (2, 5), (3.6, 5.4, 9.0, 12.6, 18.0)), 3, FRESH),
    "composition n_entities": Series("composition", _larger_worlds, 3, FRESH),
    "composition weight_decay": Series("composition", _along("weight_decay", (0.1, 0.6), (0.1, 0.6), (0.03, 0.3)), 3),
    "composition width": Series("composition", _along("width", (48, 96), (16, 48), (1152, 1536)), 3),
    "comparison phi": Series("comparison", _along("phi", (3.6, 12.6), (3.6, 9.0), (3.6, 9.0, 12.6)), 3, FRESH),
}


class Study(study.Study):
    """The reasoning runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters = "Implicit reasoning", EXPERIMENTS, Parameters
    authors = "Wang et al."
    setting = "models of four to eight layers and width at most 96, trained with Muon on worlds of at most 300 entities"
    settings = ("phi", "n_entities", "depth", "width", "weight_decay", "optimizer", "steps")

"""The terms in which a paper declares its experiments: a model at each scale, and the series that vary it.

Chapters and claims reach them through a `Study`, and `grokking-book ship` makes those that ship.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import yaml
from pydantic import Field, InstanceOf, field_validator

from ..config import MAX_SEED, JobConfig, RunConfig, Settings
from ..store import Keep
from ..store.run import Run

Value = TypeVar("Value")
FRESH = 10  # the first seed that no criterion was written in view of


class Parameters(Settings):
    """What a reader can set in every chapter, besides the settings of its runs. A paper may add more."""

    scale: Literal["book", "quick", "paper"] = "book"
    seed: int = Field(0, ge=0, le=MAX_SEED - 100)
    device: str = "auto"
    fresh: bool = False
    n_seeds: int | None = Field(None, ge=1, le=100)
    run: InstanceOf[Run] | InstanceOf[RunConfig] | None = None  # the reader's own, in place of the main model

    @property
    def alone(self) -> bool:
        """Whether a model of the reader's replaces all of the book's, so that there is nothing to compare it with."""
        return False

    @property
    def unjudged(self) -> str | None:
        """Why no claim can be judged with these parameters, if that is so."""
        return "Its criteria are for the book's models and their controls, not one run." if self.run else None

    def pick(self, book: Value, quick: Value, paper: Value) -> Value:
        """The value for the reader's scale."""
        return {"book": book, "quick": quick, "paper": paper}[self.scale]

    @field_validator("*", mode="before")
    @classmethod
    def _exponent(cls, value: Any, info: Any) -> Any:
        whole = cls.model_fields[info.field_name].annotation in (int, int | None)
        return number_of(value) if whole else value


def number_of(value: Any) -> Any:
    """papermill's YAML leaves 1e3 as text, which pydantic would not take for a whole number."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE]\+?\d+", value) else value


def listed(value: Any) -> Any:
    """A list parameter as given: plain papermill passes `[1,4]` as text, and one value needs no brackets.

    The items of such a list stay text, since 1.10 may be a folder's name.
    """
    if isinstance(value, str):
        items = value.strip("[] ")
        if not re.search("[,'\"]", items):
            return items.split()
        try:
            return yaml.load(f"[{items}]", yaml.BaseLoader)
        except yaml.YAMLError:
            raise ValueError("should be a list, such as [1, 4]") from None
    return value if value is None or isinstance(value, list | tuple) else [value]


@dataclass(frozen=True)
class Model:
    """The config that plays one role in the book, at each scale."""

    book: JobConfig
    quick: JobConfig
    paper: JobConfig
    seeds: int = 1  # how many ship, from seed 0 on
    ships: Keep = "metrics"  # what of the first seed's run
    others: Keep | None = None  # what of the other seeds', if less
    judges: int = 0  # how many seeds from `FRESH` judge its claims, if their criteria were written with others in view
    keeps: tuple[str, ...] = ()  # the settings that make the role what it is, whatever the reader changes
    label: str = ""  # in figures, if not the role's name
    adapt: Callable[[Any, dict[str, Any]], dict[str, Any]] | None = None  # from its config and the reader's changes
    accepts: Callable[[RunConfig], object] | None = None  # if a reader's `run` may stand for it: raises if this cannot

    def needs(self, first: bool) -> Keep:
        """What a chapter reads of the first seed's run, or of another's."""
        kept = self.ships if first else self.others or self.ships
        return "last" if kept == "weights" else kept

    def fresh_seeds(self) -> list[tuple[JobConfig, Keep]]:
        keep: Keep = "metrics" if self.ships == "metrics" else "measurements"
        return [(self.book.set(seed=FRESH + n), keep) for n in range(self.judges)]

    def like(self, change: Callable[[Any], JobConfig], **options: Any) -> "Model":
        """Another role, which differs from this one in the same way at every scale."""
        return replace(Model(change(self.book), change(self.quick), change(self.paper), keeps=self.keeps), **options)

    def with_each(self, setting: str, book: Any, quick: Any, paper: Any) -> "Model":
        """The same role, with a setting that has a value for each scale."""
        values = {"book": book, "quick": quick, "paper": paper}
        return replace(self, **{scale: getattr(self, scale).set(**{setting: one}) for scale, one in values.items()})


@dataclass(frozen=True)
class Series:
    """A model's neighbours: a line or a grid of runs, of which only the metrics ship."""

    of: str  # the model's role
    vary: Callable[[Any, Any], Mapping[Any, JobConfig]]  # from its config and the reader's parameters to each point's
    seeds: int | Mapping[Any, int] = 1  # at every point, or at those that have more than one
    first_seed: int = 0  # of the book's own runs

    def seeds_at(self, point: Any) -> int:
        return self.seeds if isinstance(self.seeds, int) else self.seeds.get(point, 1)

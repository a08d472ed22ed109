"""The terms in which a paper declares its experiments: a model at each scale, and the series that vary it.

Chapters and claims reach them through a `Study`, and `grokking-book ship` makes those that ship.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from pydantic import Field, InstanceOf, field_validator

from .config import MAX_SEED, JobConfig, RunConfig, Settings
from .store import Keep, Run

Value = TypeVar("Value")


class Parameters(Settings):
    """What a reader can set in every chapter. A paper adds its own, where None keeps the scale's value."""

    scale: Literal["book", "quick", "paper"] = "book"
    seed: int = Field(0, ge=0, le=MAX_SEED - 100)
    device: str = "auto"
    fresh: bool = False
    n_seeds: int | None = Field(None, ge=1, le=100)

    def pick(self, book: Value, quick: Value, paper: Value) -> Value:
        """The value for the reader's scale."""
        return {"book": book, "quick": quick, "paper": paper}[self.scale]

    @field_validator("*", mode="before")
    @classmethod
    def _exponent(cls, value: Any, info: Any) -> Any:
        """papermill's YAML leaves 1e3 as text, which pydantic would not take for a whole number."""
        whole = cls.model_fields[info.field_name].annotation in (int, int | None)
        return (
            float(value) if whole and isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE]\+?\d+", value) else value
        )


class RunParameters(Parameters):
    """Those of a chapter that can also take one of the reader's own runs in place of its main model."""

    run: InstanceOf[Run] | InstanceOf[RunConfig] | None = None


def listed(value: Any) -> Any:
    """A list parameter as given: plain papermill passes `[1,4]` as text, and one value needs no brackets."""
    if isinstance(value, str):
        return value.strip("[] ").replace(",", " ").split()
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
    keeps: tuple[str, ...] = ()  # the settings that make the role what it is, whatever the reader changes
    label: str = ""  # in figures, if not the role's name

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

    def seeds_at(self, point: Any) -> int:
        return self.seeds if isinstance(self.seeds, int) else self.seeds.get(point, 1)

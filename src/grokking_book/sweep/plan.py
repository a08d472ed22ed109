"""A sweep file, and the runs that it stands for."""

import itertools
import math
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ..concepts import Experiment
from ..core.config import JobConfig, Parent, RunConfig, Settings
from ..core.machine.plans import label
from ..core.model import Transformer
from ..core.store.own import each_identified
from ..core.store.parents import keep_parent, with_parent
from ..core.store.run import Run
from ..errors import InputError
from ..lookup import config_of, parent_of
from ..yamlfile import read_mapping, refuse_ambiguous

MAX_RUNS = 10_000
PRETRAINED = "pretrained"  # in place of a recipe's name


class Slurm(Settings):
    """What each job of the array asks for."""

    partition: str | None = Field(None, pattern=r"^[\w.,-]+$")
    account: str | None = Field(None, pattern=r"^[\w.-]+$")
    gpus: int = Field(0, ge=0, le=1)
    cpus: int = Field(1, ge=1)
    memory_gb: int | None = Field(None, ge=1)
    time: int = Field(60, ge=1, description="minutes")

    @field_validator("time", mode="before")
    @classmethod
    def _minutes(cls, value: Any) -> Any:
        """Slurm's own forms: minutes, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
        if not isinstance(value, str):
            return value
        match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", value)
        if not match:
            raise ValueError("should be minutes, or HH:MM:SS")
        parts = [int(part) for part in match[2].split(":")]
        units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
        return int(match[1] or 0) * 1440 + math.ceil(sum(n * unit for n, unit in zip(parts, units, strict=False)) / 60)


class Sweep(Settings):
    recipe: str
    set: dict[str, Any] = {}  # noqa: RUF012
    grid: dict[str, list[Any]] = {}  # noqa: RUF012
    seeds: list[Any] | None = Field(None, min_length=1)
    reseed_data: bool = False  # each seed draws its own data too
    slurm: Slurm = Slurm()
    parent: str | None = None  # the run that every run starts from, which a file calls `from`
    _folder: Path = Path()  # the sweep file's, where relative paths start

    @field_validator("set", "grid", "slurm", mode="before")
    @classmethod
    def _section(cls, value: Any, info: Any) -> Any:
        value = {} if value is None else value
        if info.field_name == "grid" and isinstance(value, dict):
            return {name: item if isinstance(item, list) else [item] for name, item in value.items()}
        return Slurm.parse(value) if info.field_name == "slurm" and isinstance(value, dict) else value

    @field_validator("seeds", mode="before")
    @classmethod
    def _one_seed(cls, value: Any) -> Any:
        return value if value is None or isinstance(value, list) else [value]

    def configs(self) -> list[JobConfig]:
        """Every distinct run, validated: the recipe with `set`, at each point of the grid, for each seed."""
        for name in (*self.set, *self.grid):
            if (name in self.set and name in self.grid) or (name == "seed" and self.seeds):
                raise InputError(f"{name!r} is given twice among set, grid and seeds. Keep one.")
        if self.reseed_data and "data_seed" in (*self.set, *self.grid):
            raise InputError("reseed_data sets data_seed, which is given too. Keep one.")
        axes = self.grid | ({"seed": self.seeds} if self.seeds else {})
        for name, values in axes.items():
            if not values:
                raise InputError(f"The grid has no values for {name!r}.")
        if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
            raise InputError(
                f"The grid has {count:,} runs, and the limit is {MAX_RUNS:,}. Split it into several files."
            )
        start, parent = self._beginning
        points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
        configs: Iterable[Any] = (start.set(**self.set, **point) for point in points)
        if self.reseed_data:
            configs = (config.set(data_seed=config.flat()["seed"]) for config in configs)
        if parent:
            configs = (with_parent(config, *parent) for config in configs)
        if isinstance(start, RunConfig):
            configs = each_identified(configs)
        return list({config.key: config for config in configs}.values())

    @cached_property
    def _beginning(self) -> tuple[Any, tuple[Parent, Run | Transformer] | None]:
        """The recipe's config and any parent, read once so that nothing can change them during the sweep."""
        parent = parent_of(self.parent, self._folder) if self.parent else None
        start = Experiment() if self.recipe == PRETRAINED else config_of(self.recipe, self._folder)
        if parent is not None and not isinstance(start, RunConfig):
            raise InputError(f"{self.recipe} measures a pretrained model, so it cannot start from a run.")
        return start, None if parent is None else (keep_parent(parent), parent)

    def label(self, config: JobConfig) -> str:
        """What tells a run from the others of this sweep."""
        return label(config, [*self.grid, "seed"])


def read_sweep(path: Path) -> Sweep:
    values = read_mapping(path)
    if "from" in values and "parent" not in values:
        values["parent"] = values.pop("from")
    sweep = Sweep.parse(values)
    sweep._folder = path.absolute().parent
    # One point of the grid is enough to tell whether a setting could take a list's other reading.
    point = {name: axis[:1] for name, axis in sweep.grid.items()}
    small = sweep.model_copy(update={"grid": point, "seeds": sweep.seeds and sweep.seeds[:1]})
    refuse_ambiguous(values.get("set") or {}, lambda one: small.model_copy(update={"set": sweep.set | one}).configs())
    refuse_ambiguous(values.get("grid") or {}, lambda one: small.model_copy(update={"grid": point | one}).configs())
    return sweep

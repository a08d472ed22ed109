"""The runs behind a chapter, at a scale and with a reader's changes."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, field_validator

from ..errors import unknown
from .claims import Claim, NotRun, Result
from .config import MAX_SEED, RunConfig, Settings
from .cost import duration, estimate_seconds
from .device import choose_device
from .progress import say
from .runs import find_run, get_run
from .store import Run

Key = TypeVar("Key")
SEEDS = 3  # that ship, for a chapter's main models


class Parameters(Settings):
    """What a reader can set in every chapter."""

    scale: Literal["book", "quick", "paper"] = "book"
    seed: int = Field(0, ge=0, le=MAX_SEED - 100)
    device: str = "auto"
    fresh: bool = False
    n_seeds: int | None = Field(None, ge=1, le=100)

    @field_validator("*", mode="before")
    @classmethod
    def _exponent(cls, value: Any, info: Any) -> Any:
        """papermill's YAML leaves 1e3 as text, which pydantic would not take for a whole number."""
        whole = cls.model_fields[info.field_name].annotation in (int, int | None)
        return (
            float(value) if whole and isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE]\+?\d+", value) else value
        )


def listed(value: Any) -> Any:
    """A list parameter as given: plain papermill passes `[1,4]` as text, and one value needs no brackets."""
    if isinstance(value, str):
        return value.strip("[] ").replace(",", " ").split()
    return value if value is None or isinstance(value, list | tuple) else [value]


class Study:
    """Runs by role, each found or trained when it is first asked for.

    `roles` are the models that a chapter will use; their configs are checked at once. With
    `train=False`, a run that is not stored raises `NotRun`.
    """

    settings: tuple[str, ...] = ()  # the parameters that are settings of a run
    defining: Mapping[str, set[str]] = {}  # by role: the settings that it keeps whatever the reader changes

    def __init__(self, given: Parameters, models: Mapping[str, RunConfig], roles: Iterable[str], train: bool) -> None:
        self.given, self.models, self.train = given, models, train
        self.device = choose_device(given.device)
        self._runs: dict[RunConfig, Run] = {}
        self.roles, self._announced = list(roles or models), given.scale != "paper"
        changed = [role for role in self.roles if self.config(role) != models[role].set(seed=given.seed)]
        # Three seeds where they cost nothing, starting from the reader's.
        if not changed and given.scale == "book" and given.seed < SEEDS and not (given.fresh or given.n_seeds):
            self.seeds = [(given.seed + offset) % SEEDS for offset in range(SEEDS)]
        else:
            self.seeds = list(range(given.seed, given.seed + (given.n_seeds or 1)))

    @cached_property
    def changes(self) -> dict[str, Any]:
        """The settings that the reader gave."""
        return {name: value for name in self.settings if (value := getattr(self.given, name)) is not None}

    def changes_for(self, role: str) -> dict[str, Any]:
        """The reader's changes that apply to a role."""
        return self.changes | {name: self.models[role].flat()[name] for name in self.defining.get(role, ())}

    def config(self, role: str) -> RunConfig:
        """A role's config for the reader's seed and changes."""
        if role not in self.models:
            raise unknown("role", role, self.models)
        return self.models[role].set(**self.changes_for(role), seed=self.given.seed)

    def runs(self, configs: Iterable[RunConfig], weights: bool = False) -> list[Run]:
        """The runs of some configs. If several must train, the whole cost is printed first."""
        configs = list(configs)
        for config in configs:
            if config not in self._runs or (weights and not self._runs[config].snapshots):
                self._runs.pop(config, None)
                if not self.given.fresh and (run := find_run(config, weights)):
                    self._runs[config] = run
        missing = [config for config in dict.fromkeys(configs) if config not in self._runs]
        if missing and not self.train:
            raise NotRun(f"{len(missing)} of the runs that it needs are not stored.")
        if missing:
            self._announce()
        if len(missing) > 1:
            seconds = sum(estimate_seconds(config, self.device) for config in missing)
            say(f"{len(missing)} runs to train: about {duration(seconds)}.")
        for config in missing:
            self._runs[config] = get_run(config, weights=True, fresh=self.given.fresh, device=self.given.device)
        return [self._runs[config] for config in configs]

    def _table(self, configs: Mapping[Key, list[RunConfig]]) -> dict[Key, list[Run]]:
        """The runs of several groups, with one estimate of the cost for all."""
        self.runs(config for seeds in configs.values() for config in seeds)
        return {key: self.runs(seeds) for key, seeds in configs.items()}

    def costs(self) -> dict[str, float]:
        """Rough seconds here for one run of each of the chapter's models."""
        return {role: estimate_seconds(self.config(role), self.device) for role in self.roles}

    def _announce(self) -> None:
        """The paper's scale can take days, so say so before the first step."""
        if self._announced:
            return
        costs = self.costs()
        each = ", ".join(f"{role} {duration(seconds)}" for role, seconds in costs.items())
        say(
            f"scale=paper costs at least {duration(sum(costs.values()))} on {self.device}. One run of "
            f"each model: {each}."
        )
        self._announced = True

    def seeded(self, role: str, weights: bool = False) -> list[Run]:
        """A role's run for each seed."""
        return self.runs((self.config(role).set(seed=seed) for seed in self.seeds), weights)

    def single(self, role: str, weights: bool = False) -> Run:
        """A role's run for the first seed."""
        return self.runs([self.config(role)], weights)[0]

    def judge(self, claims: Iterable[Claim[Self]]) -> list[Result]:
        return [claim.judge(self) for claim in claims]

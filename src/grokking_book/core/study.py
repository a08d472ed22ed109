"""The runs behind a chapter: a paper's experiments, at a scale and with a reader's changes."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

from ..errors import InputError, unknown
from .absent import AbsentConfig
from .claims import Claim, NotRun, Result
from .config import JobConfig, Recipe, RunConfig
from .cost import duration
from .device import choose_device
from .experiments import Model, Parameters, Series
from .jobs import Job
from .launch import make_all
from .progress import say
from .store import Keep, Run

SEEDS = 3  # that judge a claim


class Study:
    """Runs by role, each found or trained when it is first asked for. The keywords are a chapter's parameters.

    `roles` are the models that the chapter will use; their configs are checked at once. With `train=False`, a run
    that is not stored raises `NotRun`. A paper subclasses this to name its experiments.
    """

    title: ClassVar[str] = "Others"  #: the paper's, on the scorecard
    experiments: ClassVar[Mapping[str, Model | Series]] = {}
    parameters: ClassVar[type[Parameters]] = Parameters
    settings: ClassVar[tuple[str, ...]] = ()  #: the parameters that are settings of a run
    replaceable: ClassVar[tuple[str, ...]] = ()  #: the roles for which the reader's `run` can stand

    def __init__(self, *roles: str, train: bool = True, **parameters: Any) -> None:
        given = self.parameters.parse(parameters)
        self.given: Any = given
        self.train, self.device = train, choose_device(given.device)
        self._declared = {role: one for role, one in self.experiments.items() if isinstance(one, Model)}
        self.models: dict[str, Any] = {role: getattr(one, given.scale) for role, one in self._declared.items()}
        self.roles, self._announced = list(roles or self.models), given.scale != "paper"
        self._results: dict[str, Any] = {}
        self._planned: dict[str, Job[Any, Any]] | None = None
        self._own = getattr(given, "run", None)
        if self._own:
            self._check_own(self._own.config if isinstance(self._own, Run) else self._own)
        changed = [role for role in self.roles if self.config(role) != self.models[role].set(seed=given.seed)]
        stored = not changed and given.scale == "book" and given.seed < SEEDS and not given.fresh
        #: Whether every parameter but the device has its default, which is what the chapters' prose describes.
        self.as_shipped = given == self.parameters(device=given.device)
        if stored and not given.n_seeds:  # three seeds where they cost nothing, starting from the reader's
            self.seeds = [(given.seed + offset) % SEEDS for offset in range(SEEDS)]
        else:
            self.seeds = list(range(given.seed, given.seed + (given.n_seeds or 1)))

    def _check_own(self, config: RunConfig) -> None:
        """Refuse a run of the reader's that the chapter cannot show."""
        if isinstance(config, AbsentConfig):
            config.task.build()  # which says how to name the task's file
        if self.changes:
            raise InputError(f"`run` has its own settings, so {next(iter(self.changes))} cannot apply. Leave one out.")
        if not any(self._stands_for(role, config) for role in self.replaceable):
            kinds = " or ".join(dict.fromkeys(self.models[role].task.kind for role in self.replaceable))
            raise InputError(f"run={config.key} is a {config.task.kind} run, and this chapter needs a {kinds} one.")

    def _stands_for(self, role: str, config: RunConfig) -> bool:
        return role in self.replaceable and config.task.kind == self.models[role].task.kind

    def _replaced(self, role: str) -> bool:
        return bool(self._own and self._stands_for(role, getattr(self._own, "config", self._own)))

    @cached_property
    def own(self) -> Run | None:
        """The reader's `run`, with its weights, if one was given."""
        if isinstance(self._own, Run) and (self._own.snapshots or not self._own.finished) and not self.given.fresh:
            return self._results.setdefault(self._own.key, self._own)
        return self._own and self.runs([getattr(self._own, "config", self._own)], weights=True)[0]

    @cached_property
    def changes(self) -> dict[str, Any]:
        """The settings that the reader gave."""
        return {name: value for name in self.settings if (value := getattr(self.given, name)) is not None}

    def changes_for(self, role: str) -> dict[str, Any]:
        """The reader's changes that apply to a role."""
        return self.changes | {name: self.models[role].flat()[name] for name in self._declared[role].keeps}

    def config(self, role: str) -> Any:
        """A role's config for the reader's seed and changes."""
        if role not in self.models:
            raise unknown("role", role, self.models)
        return self.models[role].set(**self.changes_for(role), seed=self.given.seed)

    def configs(self, name: str) -> dict[Any, list[Any]]:
        """The seeds' configs at each point of a series."""
        series = self.experiments.get(name)
        if not isinstance(series, Series):
            raise unknown("series", name, [known for known in self.experiments if known not in self.models])
        found: dict[Any, list[JobConfig]] = {}
        for index, seed in enumerate(self.seeds):
            for point, config in series.vary(self.config(series.of).set(seed=seed), self.given).items():
                if self.given.n_seeds or index < series.seeds_at(point):
                    found.setdefault(point, []).append(config)
        return found

    def runs(self, configs: Iterable[JobConfig], weights: bool = False) -> list[Any]:
        """The results of some configs. Several that must be made share the cores, after one estimate for all."""
        needs: Keep = "last" if weights else "metrics"
        wanted = [(config.key, Job.of(config)) for config in configs]
        missing = {key: job for key, job in wanted if not self._find(key, job, needs)}
        if self._planned is not None:
            self._planned |= missing
            return [self._results[key] for key, _ in wanted]
        if missing and not self.train:
            raise NotRun(f"{len(missing)} of the runs that it needs are not stored.")
        if missing:
            self._announce()
            make_all(list(missing.values()), self.given.device, self.given.fresh, self._results)
        return [self._results[key] for key, _ in wanted]

    def ask(self, chapter: int) -> None:
        """Ask for every run that a chapter and its claims use. A paper overrides this, for `would_make`."""
        for role in self.roles:
            self.seeded(role)

    def would_make(self, chapter: int) -> list[Job[Any, Any]]:
        """The jobs that a chapter would do. Nothing is made: a copy of the study is given None for each."""
        rehearsal = copy(self)
        vars(rehearsal).update({name: dict(value) for name, value in vars(self).items() if isinstance(value, dict)})
        rehearsal._planned = {}
        rehearsal.own  # noqa: B018 (which asks for the reader's run)
        rehearsal.ask(chapter)
        return list(rehearsal._planned.values())

    def _find(self, key: str, job: Job[Any, Any], needs: Keep) -> bool:
        """Whether a result is at hand. With `fresh`, only what this study made counts."""
        if not (self._results.get(key) and self._results[key].holds(needs)):
            self._results[key] = None if self.given.fresh else job.find(needs)
        return bool(self._results[key])

    def seeded(self, role: str, weights: bool = False) -> list[Run]:
        """A role's run for each seed, or the reader's own alone."""
        if self._replaced(role):
            return [cast(Run, self.own)]
        return self.runs((self.config(role).set(seed=seed) for seed in self.seeds), weights)

    def every_seed(self, role: str) -> list[Run]:
        """A role's run for each seed, and with the shipped ones those of any further seeds that ship."""
        further = self.series(f"{role}_further") if self.as_shipped and f"{role}_further" in self.experiments else {}
        return self.seeded(role) + [runs[0] for runs in further.values()]

    def single(self, role: str, weights: bool = False) -> Run:
        """A role's run for the first seed, or the reader's own."""
        if self._replaced(role):
            return cast(Run, self.own)
        return self.runs([self.config(role)], weights)[0]

    def series(self, name: str) -> dict[Any, list[Run]]:
        """The seeds' runs at each point of a series, with one estimate of the cost for all."""
        configs = self.configs(name)
        self.runs(config for seeds in configs.values() for config in seeds)
        return {point: self.runs(seeds) for point, seeds in configs.items()}

    @property
    def used(self) -> list[Any]:
        """Every result that has been asked for so far."""
        return [result for result in self._results.values() if result]

    def costs(self) -> dict[str, float]:
        """Rough seconds here for one run of each of the chapter's models."""
        return {role: Job.of(self.config(role)).seconds(self.device) for role in self.roles}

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

    def judge(self, claims: Iterable[Claim[Self]]) -> list[Result]:
        """Each claim's verdict, on this study's runs."""
        reason = self._cannot_judge()
        return [replace(one.unjudged(reason) if reason else one.judge(self), source=self.title) for one in claims]

    def _cannot_judge(self) -> str | None:
        """Why no claim can be judged with the reader's parameters, if that is so."""
        return "Its criteria are for the book's models and their controls, not one run." if self._own else None

    @classmethod
    def shipped(cls) -> list[tuple[JobConfig, Keep]]:
        """The configs whose results ship, with how much of each."""
        study, found = cls(train=False, device="cpu"), list[tuple[JobConfig, Keep]]()
        for name, one in cls.experiments.items():
            if isinstance(one, Model):
                found += [(one.book.set(seed=n), (n and one.others) or one.ships) for n in range(one.seeds)]
            else:
                found += [(config, "metrics") for seeds in study.configs(name).values() for config in seeds]
        return found


@dataclass(frozen=True)
class Paper:
    """All that the book needs from a paper's folder."""

    recipes: Mapping[str, Recipe]
    claims: Mapping[type[Study], Mapping[str, Claim[Any]]]  # by the study that they are judged on

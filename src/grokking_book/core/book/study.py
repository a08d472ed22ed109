"""The runs behind a chapter: a paper's experiments, at a scale and with a reader's changes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

from ...errors import InputError, unknown
from ..config import JobConfig, Recipe, RunConfig, is_own
from ..machine.device import choose_device
from ..machine.pool import make_all
from ..machine.progress import duration, say
from ..store import Keep
from ..store.jobs import Job
from ..store.own import UnimportedConfig
from ..store.run import Run
from .claims import Claim, NotRun, Result
from .criteria import SEEDS
from .experiments import Model, Parameters, Series, number_of


class Study:
    """Runs by name, each found or trained when it is first asked for. The keywords are a chapter's parameters.

    `needs` are the models and series that the chapter uses, by default all. Their configs are checked at once. With
    `train=False`, a run that is not stored raises `NotRun`. A paper's subclass fills in the table below.
    """

    title: ClassVar[str] = "Others"  #: the paper's, on the scorecard
    authors: ClassVar[str] = ""  #: such as "He et al.", whose first word `grokking-book claims` takes
    setting: ClassVar[str] = "small models"  #: what its claims are judged with, to follow "on"
    experiments: ClassVar[Mapping[str, Model | Series]] = {}
    settings: ClassVar[tuple[str, ...]] = ()  #: those of the runs that a reader can change; None keeps the scale's
    parameters: ClassVar[type[Parameters]] = Parameters  #: all else that a reader can give

    def __init__(self, *needs: str, train: bool = True, **parameters: Any) -> None:
        others = self.parameters.model_fields
        for name in parameters.keys() - {*others, *self.settings}:
            raise unknown("parameter", name, [*others, *self.settings])
        settings = {name: number_of(parameters.get(name)) for name in self.settings}
        #: The settings that the reader gave.
        self.changes = {name: value for name, value in settings.items() if value is not None}
        self.given: Any = self.parameters.parse({name: parameters[name] for name in parameters if name in others})
        given, self.train, self.device = self.given, train, choose_device(self.given.device)
        self.models = {role: one for role, one in self.experiments.items() if isinstance(one, Model)}
        self.needs = list(needs or self.experiments)
        self.roles = list(dict.fromkeys(getattr(self.experiments.get(name), "of", name) for name in self.needs))
        self._results: dict[str, Any] = {}
        self._announced = given.scale != "paper"
        self._own_config: Any = given.run.config if isinstance(given.run, Run) else given.run
        self._replaced = self._stands_for(self._own_config) if self._own_config else []
        #: Whether every parameter but the device has its default, which is what the chapters' prose describes.
        self.as_shipped = not self.changes and given == self.parameters(device=given.device)
        changed = [role for role in self.roles if self.config(role) != self._usual(role)]
        stored = not changed and given.scale == "book" and not given.fresh
        self.seeds = list(range(given.seed, given.seed + (given.n_seeds or (SEEDS if stored else 1))))
        for name in needs:
            self._wanted(name)

    def _usual(self, role: str) -> Any:
        if role not in self.models:
            raise unknown("role", role, self.models)
        return getattr(self.models[role], self.given.scale)

    def _stands_for(self, config: RunConfig) -> list[str]:
        """The roles that the reader's run takes. One that the chapter cannot show is refused."""
        if isinstance(config, UnimportedConfig):
            config.task.build()  # which says how to name the task's file
        if self.changes:
            raise InputError(f"`run` has its own settings, so {next(iter(self.changes))} cannot apply. Leave one out.")
        kinds = {role: self._usual(role).task.kind for role, one in self.models.items() if one.accepts}
        kind = next(getattr(base, "kind", None) for base in type(config.task).__mro__ if not is_own(base))
        if not (roles := [role for role in kinds if kinds[role] == kind]):
            wanted = " or ".join(dict.fromkeys(kinds.values()))
            raise InputError(f"run={config.key} is a {config.task.kind} run, and this chapter needs a {wanted} one.")
        for role in roles:
            cast(Any, self.models[role].accepts)(config)
        return roles

    @cached_property
    def own(self) -> Run | None:
        """The reader's `run`, with its weights, if one was given."""
        if self._own_is_ready:
            return self._results.setdefault(self.given.run.key, self.given.run)
        return self.given.run and self.runs([self._own_config], weights=True)[0]

    @property
    def _own_is_ready(self) -> bool:
        run = self.given.run
        return isinstance(run, Run) and bool(run.snapshots or not run.finished) and not self.given.fresh

    def config(self, role: str) -> Any:
        """A role's config for the reader's seed and changes."""
        usual, model = self._usual(role), self.models[role]
        changes = model.adapt(usual, self.changes) if model.adapt else self.changes
        return usual.set(**changes | {name: usual.flat()[name] for name in model.keeps}, seed=self.given.seed)

    def _untouched(self, role: str) -> bool:
        """Whether the reader has left a role as the book has it, so that its shipped fresh seeds still serve."""
        others = self.given.scale != "book" or self.given.fresh or self.given.n_seeds or role in self._replaced
        return not others and self.config(role) == self._usual(role)

    def configs(self, name: str) -> dict[Any, list[Any]]:
        """The seeds' configs at each point of a series."""
        series = self.experiments.get(name)
        if not isinstance(series, Series):
            raise unknown("series", name, [known for known in self.experiments if known not in self.models])
        found: dict[Any, list[JobConfig]] = {}
        for index, seed in enumerate(seed + series.first_seed * self._untouched(series.of) for seed in self.seeds):
            for point, config in series.vary(self.config(series.of).set(seed=seed), self.given).items():
                if self.given.n_seeds or index < series.seeds_at(point):
                    found.setdefault(point, []).append(config)
        return found

    def runs(self, configs: Iterable[JobConfig], weights: bool = False) -> list[Any]:
        """The results of some configs. Several that must be made share the cores, after one estimate for all."""
        return self._get([(config, "last" if weights else "metrics") for config in configs])

    def _get(self, wanted: list[tuple[JobConfig, Keep]]) -> list[Any]:
        jobs = [(Job.of(config), needs) for config, needs in wanted]
        missing = self._missing(jobs)
        if missing and not self.train:
            raise NotRun(f"{len(missing)} of the runs that it needs are not stored.")
        if missing:
            self._announce()
            make_all(missing, self.given.device, self.given.fresh, self._results)
        return [self._results[job.config.key] for job, _ in jobs]

    def _missing(self, wanted: Iterable[tuple[Job[Any, Any], Keep]]) -> list[Job[Any, Any]]:
        """The jobs whose results are not at hand. With `fresh`, only what this study made counts."""
        missing = {}
        for job, needs in wanted:
            if not ((found := self._results.get(key := job.config.key)) and found.holds(needs)):
                if found := not self.given.fresh and job.find(needs):
                    self._results[key] = found
                else:
                    missing[key] = job
        return list(missing.values())

    def _wanted(self, name: str) -> list[tuple[JobConfig, Keep]]:
        """The configs that one of the chapter's needs stands for, and how much it reads of each."""
        if name not in self.models:
            return [(config, "metrics") for seeds in self.configs(name).values() for config in seeds]
        model = self.models[name]
        seeds = self.seeds if max(model.seeds, model.judges) > 1 else self.seeds[:1]
        if self.as_shipped and model.seeds > len(seeds):
            seeds = list(range(model.seeds))
        return [(self.config(name).set(seed=seed), model.needs(seed == seeds[0])) for seed in seeds]

    def _judging(self, role: str) -> list[tuple[JobConfig, Keep]]:
        return (self._untouched(role) and self.models[role].fresh_seeds()) or self._wanted(role)

    def would_make(self) -> list[Job[Any, Any]]:
        """The jobs that the chapter would do."""
        needs = [] if self.given.alone else [name for name in self.needs if name not in self._replaced]
        wanted: list[tuple[JobConfig, Keep]] = []
        for name in needs:
            model = self.models.get(name)
            if model and model.judges and not self.given.unjudged:
                wanted += self._judging(name)
            if not (model and model.judges) or model.seeds:  # otherwise it only judges
                wanted += self._wanted(name)
        if self.given.run and not self._own_is_ready:
            wanted.insert(0, (self._own_config, "last"))
        return self._missing((Job.of(config), keep) for config, keep in wanted)

    def seeded(self, role: str, weights: bool = False) -> list[Run]:
        """A role's run for each seed, or the reader's own alone."""
        if role in self._replaced:
            return [cast(Run, self.own)]
        return self.runs((self.config(role).set(seed=seed) for seed in self.seeds), weights)

    def judges(self, role: str) -> list[Run]:
        """The runs of a role that judge its claims: in the book its fresh seeds, if it has any, and else the usual."""
        return self._get(self._judging(role))

    def single(self, role: str, weights: bool = False) -> Run:
        """A role's run for the first seed, or the reader's own."""
        return cast(Run, self.own) if role in self._replaced else self.runs([self.config(role)], weights)[0]

    def series(self, name: str) -> dict[Any, list[Run]]:
        """The seeds' runs at each point of a series, with one estimate of the cost for all."""
        configs = self.configs(name)
        self.runs(config for seeds in configs.values() for config in seeds)
        return {point: self.runs(seeds) for point, seeds in configs.items()}

    @property
    def used(self) -> list[Any]:
        """Every result that has been asked for so far."""
        return list(self._results.values())

    def costs(self) -> dict[str, float]:
        """Rough seconds here for one run of each of the chapter's models."""
        return {role: Job.of(self.config(role)).seconds(self.device) for role in self.roles}

    def _announce(self) -> None:
        """The paper's scale can take days, so say so before the first step."""
        if not self._announced:
            costs = self.costs()
            each = ", ".join(f"{role} {duration(seconds)}" for role, seconds in costs.items())
            least = duration(sum(costs.values()))
            say(f"scale=paper costs at least {least} on {self.device}. One run of each model: {each}.")
        self._announced = True

    def judge(self, claims: Iterable[Claim[Self]]) -> list[Result]:
        """Each claim's verdict, on this study's runs."""
        reason = self.given.unjudged
        results = (one.unjudged(reason) if reason else one.judge(self) for one in claims)
        return [replace(one, source=self.title, authors=self.authors, setting=self.setting) for one in results]

    @classmethod
    def shipped(cls) -> list[tuple[JobConfig, Keep]]:
        """The configs whose results ship, with how much of each."""
        study, found = cls(train=False, device="cpu"), list[tuple[JobConfig, Keep]]()
        for name, one in cls.experiments.items():
            if isinstance(one, Model):
                found += [(one.book.set(seed=n), (n and one.others) or one.ships) for n in range(one.seeds)]
                found += one.fresh_seeds()
            else:
                found += study._wanted(name)
        return found


@dataclass(frozen=True)
class Paper:
    """All that the book needs from a paper's folder."""

    recipes: Mapping[str, Recipe]
    claims: Mapping[type[Study], Mapping[str, Claim[Any]]]  # by the study that they are judged on

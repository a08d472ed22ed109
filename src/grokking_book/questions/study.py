"""Which runs answer the open questions, at a scale and with a reader's changes."""

import itertools
from functools import cached_property
from typing import Any

from ..core import study
from ..core.store import Run
from ..modular.encoding import TASKS
from ..modular.plans import most_tasks
from ..modular.study import NAMES
from ..modular.subject import Subject
from .plans import PLANS

CURRICULA = {"guided": "with the curriculum", "unguided": "with no curriculum"}
DEVICES = {  # the paper's two ways to steady training
    "neither": {"task_rule": "random", "balanced": False},
    "rectangles": {"task_rule": "rectangle", "balanced": False},
    "balanced": {"task_rule": "random", "balanced": True},
    "both": {"task_rule": "rectangle", "balanced": True},
}
SHAPES = {"with_mlps": "with MLPs", "wide": "attention only, wide", "tall": "attention only, deep"}


class Parameters(study.Parameters):
    """What a reader can set. None keeps the scale's own value."""

    p: int | None = None
    steps: int | None = None


class Study(study.Study):
    """The runs behind the open questions. The keywords are the chapter's parameters."""

    given: Parameters
    settings = ("p", "steps")
    defining = {"memoriser": {"n_tasks"}, "unguided": {"p"}}  # noqa: RUF012

    def __init__(self, *roles: str, train: bool = True, **parameters: Any) -> None:
        given = Parameters.parse(parameters)
        self.plan = PLANS[given.scale]
        super().__init__(given, self.plan.models, roles, train)

    @cached_property
    def subjects(self) -> list[Subject]:
        """The two-block model of chapters 4 and 5, for each seed."""
        return [Subject(NAMES["analysed"], run, self.given.device) for run in self.seeded("analysed", weights=True)]

    @cached_property
    def memoriser(self) -> Subject:
        """The same model trained on a few tasks, for the first seed."""
        return Subject(NAMES["memoriser"], self.single("memoriser", weights=True), self.given.device)

    def cells(self, role: str) -> dict[str, list[Run]]:
        """The seeds' runs with neither, either and both of the paper's devices, for a role in `CURRICULA`."""
        # One draw of the tasks could flatter either rule, so each seed draws its own.
        drawn = [self.config(role).set(seed=seed, data_seed=seed) for seed in self.seeds]
        return self._table({name: [config.set(**settings) for config in drawn] for name, settings in DEVICES.items()})

    def shapes(self) -> dict[str, list[Run]]:
        """The seeds' runs with MLPs, and with as many weights in attention alone."""
        return {name: self.seeded(role) for role, name in SHAPES.items()}

    def longer(self, role: str) -> list[Run]:
        """A role's run for each seed, with three times the steps."""
        base = self.config(role)
        return self.runs(base.set(steps=3 * base.train.steps, seed=seed) for seed in self.seeds)

    def _counts(self, role: str) -> list[int]:
        """An encoder's task counts, cut so that a fifth of the tasks stay unseen."""
        return [min(n, most_tasks(self.config(role))) for n in self.plan.task_counts[role]]

    def line(self, role: str) -> dict[int, list[Run]]:
        """An encoder's runs across the phase transition, by task count."""
        base = self.config(role)
        return self._table({n: [base.set(n_tasks=n, seed=seed) for seed in self.seeds] for n in self._counts(role)})

    def sloped(self, role: str) -> list[Run]:
        """An encoder's runs with the most tasks, on the first draw of data in which no tested task has b = 0."""
        base = self.config(role).set(n_tasks=self._counts(role)[-1])
        draws = (base.set(data_seed=draw) for draw in itertools.count())
        drawn = next(
            config for config in draws if all(b for _, b in config.task.build().describe()["id_tasks"][:TASKS])
        )
        return self.runs(drawn.set(seed=seed) for seed in self.seeds)

    def lines(self) -> dict[int, dict[int, list[Run]]]:
        """Every encoder's line, by its depth."""
        return {self.config(role).model.depth: self.line(role) for role in self.plan.task_counts}

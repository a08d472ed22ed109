"""The modular experiments, in the shapes that the chapters and claims use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from ..core import study
from ..core.config import RunConfig
from ..core.store import Run
from ..errors import InputError
from .config import ModularConfig
from .experiments import EXPERIMENTS, SETTINGS, Parameters
from .subject import Subject

Line = dict[int, list[Run]]  # the seeds' runs at each task count


def _lines(table: Mapping[tuple[int, int], list[Run]]) -> dict[int, Line]:
    return {line: {n: runs for (own, n), runs in table.items() if own == line} for line, _ in table}


class Study(study.Study):
    """The modular runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters, settings = "Learning to grok", EXPERIMENTS, Parameters, SETTINGS
    replaceable = ("everyday", "analysed", "deep", "circles")
    given: Parameters

    def __init__(self, *roles: str, train: bool = True, **parameters: Any) -> None:
        super().__init__(*roles, train=train, **parameters)
        given = self.given
        self.checkpoint = Subject.of_checkpoint(given.checkpoint, given.device) if given.checkpoint else None
        if self.checkpoint and (self.changes or given.fresh):
            raise InputError(
                f"A checkpoint is already trained, so {next(iter(self.changes), 'fresh')} cannot apply. Leave one out."
            )
        if self.checkpoint and given.run:
            raise InputError("`checkpoint` and `run` each name the model to analyse. Leave one out.")
        #: Whether a model of the reader's replaces all of ours, so that there is nothing to compare it with.
        self.alone = bool(self.checkpoint or given.run)
        self._subjects: dict[str, list[Subject]] = {}
        self.alphas, self.depths = given.all_alphas, given.all_depths
        for name in ("cell_grid", "depths") if "cell" in roles else ():
            self.configs(name)  # so that a bad grid is refused at once

    def _stands_for(self, role: str, config: RunConfig) -> bool:
        return role in self.replaceable and isinstance(config.task, ModularConfig)  # whatever its rule

    @cached_property
    def _theirs(self) -> Subject | None:
        return Subject("your run", self.own, self.given.device) if self.own else self.checkpoint

    def subjects(self, role: str) -> list[Subject]:
        """A role's models, one for each seed; the controls have one seed. The reader's model replaces them all."""
        if self._theirs:
            return [self._theirs]
        if role not in self._subjects:
            config, model = self.config(role), self._declared[role]
            control = model.seeds == 1 and model.ships != "metrics"
            runs = self.runs([config], weights=True) if control else self.seeded(role, weights=True)
            self._subjects[role] = [Subject(model.label or role, run, self.given.device) for run in runs]
        return self._subjects[role]

    def compared(self, *roles: str) -> list[Subject]:
        """The first seed's model for each role, or the reader's model alone."""
        return [self._theirs] if self._theirs else [self.subjects(role)[0] for role in roles]

    def introduce(self, subjects: Sequence[Subject]) -> str:
        """A sentence on whose results follow, and on what data."""
        model = f"depth {subjects[0].model.config.layers}, $p = {subjects[0].p}$"
        if self.checkpoint:
            return f"This is your checkpoint ({model}) on random tasks and inputs, any of which it may have seen."
        if self.alone:
            return f"This is your run ({model}), on tasks and inputs that it never saw."
        return f"Each coloured line is one seed of our model ({model}), on tasks and inputs that it never saw."

    def caveat(self) -> str:
        """A sentence on what does not apply to the rule of the reader's run; nothing if that is the paper's."""
        if not self._theirs or self._theirs.data.is_linear:
            return ""
        return (
            "**Your rule is not $z = ax + by$.** Ratio matching and regression do not apply to it, so the "
            "Bayes-optimal solver is the only oracle, and accuracies on matchable queries are left out or mean nothing."
        )

    def grid(self, role: str = "cell") -> dict[tuple[int, float], list[Run]]:
        """A phase diagram's runs, by (task count, alpha)."""
        return self.series(f"{role}_grid")

    def line(self, role: str = "cell") -> Line:
        """The diagram's row at the largest alpha."""
        return {n: runs for (n, alpha), runs in self.grid(role).items() if alpha == self.alphas[-1]}

    def depth_lines(self) -> dict[int, Line]:
        """That row at each depth."""
        return _lines(self.series("depths"))

    def modulus_lines(self) -> dict[int, Line]:
        """The two-block diagram's top row near its boundary, at each modulus."""
        return _lines(self.series("moduli"))

    def plain_line(self) -> Line:
        """A row trained with no curriculum."""
        return self.series("plain_row")

    def transient(self) -> Run:
        """A deep model on few tasks, trained long past its best step."""
        return self.single("transient")

    def ask(self, chapter: int) -> None:
        if self.alone:
            return
        opened = {
            3: ("deep", "twin", "everyday"),
            4: ("analysed", "deep", "twin", "plain"),
            5: ("circles", "few_circles", "plain"),
        }
        for role in opened.get(chapter, ()):
            self.subjects(role)
        if chapter == 0:
            self.single("everyday", weights=True)
        if chapter == 1:
            self.single("live")
        if chapter == 2:
            for name in ("cell_grid", "shallow_cell_grid", "moduli", "plain_row", "depths", "deep_depths"):
                self.series(name)
            self.transient()
        if chapter == 3:
            self.every_seed("deep")
        if chapter == 3 and self.as_shipped:
            self.series("larger_further")
            self.single("largest")
        if chapter in (3, 4):
            self.seeded("undirected")
        if chapter == 5:
            self.series("decays")
            self.every_seed("circles")

    def _cannot_judge(self) -> str | None:
        reason = "A checkpoint does not record what it was trained on, so no claim is judged on it."
        return reason if self.checkpoint else super()._cannot_judge()

"""The modular experiments, and the models of theirs that the chapters open."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..core.book import study
from ..errors import InputError
from .experiments import EXPERIMENTS, SETTINGS, Parameters
from .subject import Subject


class Study(study.Study):
    """The modular runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters, settings = "Learning to grok", EXPERIMENTS, Parameters, SETTINGS
    authors = "He et al."
    setting = "models of one to six blocks and width at most 128, trained with Muon and an input curriculum at p ≤ 47"
    given: Parameters

    def __init__(self, *needs: str, train: bool = True, **parameters: Any) -> None:
        super().__init__(*needs, train=train, **parameters)
        given = self.given
        self.checkpoint = Subject.of_checkpoint(given.checkpoint, given.device) if given.checkpoint else None
        if self.checkpoint and (self.changes or given.fresh):
            raise InputError(
                f"A checkpoint is already trained, so {next(iter(self.changes), 'fresh')} cannot apply. Leave one out."
            )
        if self.checkpoint and given.run:
            raise InputError("`checkpoint` and `run` each name the model to analyse. Leave one out.")
        self.alone = given.alone
        self._subjects: dict[str, list[Subject]] = {}

    @cached_property
    def _theirs(self) -> Subject | None:
        return Subject("your run", self.own, self.given.device) if self.own else self.checkpoint

    def subjects(self, role: str) -> list[Subject]:
        """A role's models, one for each seed; the controls have one seed. The reader's model replaces them all."""
        if self._theirs:
            return [self._theirs]
        if role not in self._subjects:
            runs, model = self._get(self._wanted(role)), self.models[role]
            self._subjects[role] = [Subject(model.label or role, run, self.given.device) for run in runs]
        return self._subjects[role]

    def judged(self, role: str) -> list[Subject]:
        """The models of a role that judge its claims."""
        return [Subject(self.models[role].label or role, run, self.given.device) for run in self.judges(role)]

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
        return (
            f"Each coloured line is one training run at $p = {subjects[0].p}$, on tasks and inputs that it never saw."
        )

    def caveat(self) -> str:
        """A sentence on what does not apply to the rule of the reader's run; nothing if that is the paper's."""
        if not self._theirs or self._theirs.data.is_linear:
            return ""
        return (
            "**Your rule is not $z = ax + by$.** Ratio matching and regression do not apply to it, so the "
            "Bayes-optimal solver is the only oracle, and accuracies on matchable queries are left out or mean nothing."
        )

"""The concept experiments, in the shapes that the chapters and claims use."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from ..core import study
from ..core.claims import NotRun
from ..core.config import JobConfig, RunConfig
from ..core.store import Run
from ..errors import InputError
from .encoding import SHOTS
from .experiments import EXPERIMENTS, LANGUAGE_EXPERIMENTS, SETTINGS, LanguageParameters, Parameters
from .language.experiment import Condition, Experiment, Family
from .language.records import Record, estimate_seconds

TITLE = "Concept encoding"


class Study(study.Study):
    """The regression runs behind a chapter. The keywords are the chapter's parameters."""

    title, experiments, parameters, settings = TITLE, EXPERIMENTS, Parameters, SETTINGS
    replaceable = ("regression",)
    given: Parameters

    def _check_own(self, config: RunConfig) -> None:
        super()._check_own(config)
        bases = config.flat()["mixture"] in ("disjoint", "overlapping")
        if not bases or config.flat()["examples"] <= SHOTS or config.model.layers < 3:
            raise InputError(f"`run` needs a mixture of bases, over {SHOTS} examples and at least three blocks.")

    def runs(self, configs: Iterable[JobConfig], weights: bool = False) -> list[Any]:
        """With a GPU, this also stores the models' measurements, which a figure would take on the CPU."""
        runs = super().runs(configs, weights)
        for run in runs if self._planned is None and weights and self.device.type != "cpu" else ():
            for name in run.task.measurements():
                run.measurement(name, device=self.given.device)
        return runs

    def six_bases(self) -> list[Run]:
        """The runs with six bases of four coordinates: one, unless the reader asks for more seeds."""
        return self.series("six_further")[3]

    def ask(self, chapter: int) -> None:
        self.seeded("regression", weights=True)
        self.every_seed("regression")
        self.six_bases()
        for role in ("hinted", "paper_tokens", "small", "small_adamw", "small_six"):
            self.seeded(role)
        for role in ("dense", "families", "six_hinted", "overlapping"):
            self.single(role, weights=role in ("dense", "families"))

    def _cannot_judge(self) -> str | None:
        four = self.given.n_bases in (None, 4)
        return super()._cannot_judge() if four else "Its criteria are for the paper's four bases."


class LanguageStudy(study.Study):
    """The records behind a chapter, and the small model whose training it follows."""

    title, experiments, parameters, settings = TITLE, LANGUAGE_EXPERIMENTS, LanguageParameters, ("steps",)
    given: LanguageParameters

    def __init__(self, *, train: bool = True, **parameters: Any) -> None:
        super().__init__("bitwise", train=train, **parameters)
        given = self.given
        self.names, self.families = given.names("plain"), given.families
        if given.revision and len(self.names) > 1:
            raise InputError(f"revision={given.revision!r} needs the model that it belongs to. Set `model` too.")
        if given.tasks and given.family != "both":
            raise InputError(f"tasks={given.tasks!r} takes the place of family={given.family!r}. Set only one.")
        self.conditions = get_args(Condition)[: 2 if given.lora_steps == 0 else None]
        self.base: Experiment = given.experiment(self.config("pretrained"), self.names[0], "pos", "plain")

    def changes_for(self, role: str) -> dict[str, Any]:
        if role != "pretrained":
            return super().changes_for(role)
        own = {name: getattr(self.given, name) for name in ("shots", "n_prompts", "treebank", "tasks", "revision")}
        own |= {"steps": self.given.lora_steps or None, "lr": self.given.lora_lr}
        # So that a setting is called idle only if none of the study's experiments uses it.
        own |= {"condition": self.conditions[-1], "family": self.families[0]}
        return {name: value for name, value in own.items() if value not in (None, "")}

    def _cannot_judge(self) -> str | None:
        return "Not judged: it is about the paper's tasks, and these are your own." if self.given.tasks else None

    def costs(self) -> dict[str, float]:
        """Only the paper's scale asks, so the size is that of the paper's model."""
        each = sum(estimate_seconds(self.base.set(condition=name), self.device, 8e9) for name in self.conditions)
        return super().costs() | {"a language model of 8 billion parameters": len(self.families) * each}

    def record(self, experiment: Experiment) -> Record:
        """One experiment's record."""
        return self.runs([experiment])[0]

    def models_for(self, condition: Condition) -> list[str]:
        """The models that a condition covers."""
        if condition not in self.conditions:
            raise NotRun("lora_steps is 0.")
        return list(self.given.names(condition))

    def records(self, condition: Condition = "plain", like: Condition | None = None) -> dict[str, list[Record]]:
        """For each family, a record for each model that this condition covers, or that `like` does."""
        names = self.models_for(like or condition)
        return {
            family: self.runs(self.given.experiment(self.base, name, family, condition) for name in names)
            for family in self.families
        }

    def checkpoints(self) -> dict[str, list[Record]]:
        """For each family, a record for each of the reader's checkpoints."""
        return {
            family: [self.record(experiment) for experiment in self._checkpoints(family)]
            for family in (self.families if self.given.checkpoints else ())
        }

    def ask(self, chapter: int) -> None:
        for condition in self.conditions:
            self.records(condition)
        self.seeded("bitwise")
        self.checkpoints()

    def _checkpoints(self, family: Family) -> Iterable[Experiment]:
        """A checkpoint is a folder, here or inside the first model's, or else a revision of that model."""
        base, model = self.base.set(family=family, shots=[self.base.main_shots], revision=None), self.names[0]
        for name in self.given.checkpoints or ():
            places = (Path(name).expanduser(), Path(model).expanduser() / name)
            folders = sorted({str(place.resolve()) for place in places if place.is_dir()})
            if len(folders) > 1:
                raise InputError(f"The checkpoint {name!r} could be {' or '.join(folders)}. Give its whole path.")
            yield base.set(model=folders[0]) if folders else base.set(model=model, revision=name)

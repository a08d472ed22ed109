"""The records behind chapter 9, which are no table of runs: the reader's model and tasks decide what is measured."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ConfigDict, Field, field_validator

from ...core.book import experiments, study
from ...core.book.claims import NotRun
from ...core.book.experiments import FRESH, Model, Series, listed
from ...core.store.jobs import Job
from ...errors import InputError
from ..experiments import Study
from ..recipes import BITWISE
from .experiment import Condition, Experiment, Family
from .records import Record, estimate_seconds

SMOL, INSTRUCT, GPT2 = "HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M-Instruct", "openai-community/gpt2"


class LanguageParameters(experiments.Parameters):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # papermill makes a number of a revision such as 1000

    model: str = ""
    revision: str = ""
    treebank: str = ""
    tasks: str = ""
    family: Literal["both", "pos", "bitwise"] = "both"
    shots: tuple[int, ...] | None = None
    n_prompts: int | None = None
    lora_steps: int | None = Field(None, ge=0)
    lora_lr: float | None = Field(None, gt=0)
    checkpoints: tuple[str, ...] | None = Field(None, min_length=2, max_length=100)

    _listed = field_validator("shots", "checkpoints", mode="before")(listed)

    @property
    def unjudged(self) -> str | None:
        return "Not judged: it is about the paper's tasks, and these are your own." if self.tasks else None

    @property
    def families(self) -> tuple[Family, ...]:
        if self.tasks:
            return ("own",)
        return ("pos", "bitwise") if self.family == "both" else (self.family,)

    def names(self, condition: Condition) -> tuple[str, ...]:
        """The models that a condition covers. Tuning is dear, so the book tunes a smaller one."""
        book = (INSTRUCT if condition in ("plain", "named") else GPT2,)
        return (self.model,) if self.model else self.pick(book, (SMOL,), ("meta-llama/Llama-3.1-8B",))

    def experiment(self, base: Experiment, model: str, family: Family, condition: Condition) -> Experiment:
        """One measurement of the chapter's."""
        fresh = FRESH + 1 if model == GPT2 else FRESH  # the criteria for tuning were written in view of the first
        seed = self.seed + (0 if self.tasks else fresh)
        return base.set(model=model, family=family, condition=condition, seed=seed)


def _models(condition: Condition, base: Experiment, given: LanguageParameters) -> dict[tuple[str, ...], Experiment]:
    """Each is compared with the same model as it comes."""
    return {
        (family, name, how): given.experiment(base, name, family, how)
        for family in given.families
        for name in given.names(condition)
        for how in ("plain", condition)
    }


LANGUAGE_EXPERIMENTS: dict[str, Model | Series] = {
    "bitwise": Model(BITWISE, BITWISE.set(width=32, depth=2, steps=300, evaluations=6, eval_size=30), BITWISE, seeds=3),
    "pretrained": Model(
        # Two examples leave room below the ceiling. Tuning has 3,000 prompts, at the best rate for either third.
        Experiment(vocabulary="ambiguous", shots=(1, 2, 4), n_prompts=100, steps=500, lr=3e-3),
        Experiment(vocabulary="ambiguous", shots=(1, 2), n_prompts=8, steps=3),
        Experiment(vocabulary="ambiguous", n_prompts=100, steps=1700, lr=2e-4),  # 10,000 prompts of tuning
        seeds=0,
    ),
    **{condition: Series("pretrained", partial(_models, condition)) for condition in get_args(Condition)},
}


class LanguageStudy(study.Study):
    """The records behind a chapter, and the small model whose training it follows."""

    title, experiments, parameters, settings = Study.title, LANGUAGE_EXPERIMENTS, LanguageParameters, ("steps",)
    authors, setting = Study.authors, Study.setting
    given: LanguageParameters

    def __init__(self, *, train: bool = True, **parameters: Any) -> None:
        super().__init__("bitwise", train=train, **parameters)
        given = self.given
        self.names, self.families = given.names("plain"), given.families
        if given.revision and self.names != given.names("early"):
            raise InputError(f"revision={given.revision!r} needs the model that it belongs to. Set `model` too.")
        if given.tasks and given.family != "both":
            raise InputError(f"tasks={given.tasks!r} takes the place of family={given.family!r}. Set only one.")
        self.conditions = get_args(Condition)[: 2 if given.lora_steps == 0 else None]
        self.base: Experiment = given.experiment(
            self._usual("pretrained").set(**self._own_settings()), self.names[0], "pos", "plain"
        )

    def _own_settings(self) -> dict[str, Any]:
        """What the reader has changed in every experiment."""
        own = {name: getattr(self.given, name) for name in ("shots", "n_prompts", "treebank", "tasks", "revision")}
        own |= {"steps": self.given.lora_steps or None, "lr": self.given.lora_lr}
        # So that a setting is called idle only if none of the study's experiments uses it.
        own |= {"condition": self.conditions[-1], "family": self.families[0]}
        return {name: value for name, value in own.items() if value not in (None, "")}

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

    def would_make(self) -> list[Job[Any, Any]]:
        wanted = [one for condition in self.conditions for one in _models(condition, self.base, self.given).values()]
        wanted += [one for family in self.families for one in self._checkpoints(family)]
        return self._missing((Job.of(one), "metrics") for one in wanted) + super().would_make()

    def _checkpoints(self, family: Family) -> Iterable[Experiment]:
        """A checkpoint is a folder, here or inside the first model's, or else a revision of that model."""
        base, model = self.base.set(family=family, shots=[self.base.main_shots], revision=None), self.names[0]
        for name in self.given.checkpoints or ():
            places = (Path(name).expanduser(), Path(model).expanduser() / name)
            folders = sorted({str(place.resolve()) for place in places if place.is_dir()})
            if len(folders) > 1:
                raise InputError(f"The checkpoint {name!r} could be {' or '.join(folders)}. Give its whole path.")
            yield base.set(model=folders[0]) if folders else base.set(model=model, revision=name)

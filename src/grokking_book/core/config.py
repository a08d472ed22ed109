"""What a run is: a validated, frozen description of its task, model, training and seed."""

import hashlib
import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    SerializeAsAny,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from .. import papers
from ..errors import InputError, explain, notice, unknown

# Raise this when a change makes the same config train differently. It is part of every run's key.
TRAINING_VERSION = 1
MAX_SEED = 2**32 - 1


def stream(data_seed: int, *purpose: int) -> np.random.RandomState:
    """Randomness for data. This generator's stream never changes, so a stored model keeps its held-out data."""
    return np.random.RandomState([data_seed, *purpose])


def is_own(cls: type) -> bool:
    """Whether a class is a user's, and not the library's."""
    return not cls.__module__.startswith(f"{papers.__package__}.")


class Settings(BaseModel):
    """Frozen and validated. A field added later needs a default that keeps the earlier behaviour."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _switch_is_no_number(cls, value: Any, info: Any) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name].annotation in (
            int,
            float,
            int | None,
            float | None,
        ):
            raise ValueError("should be a number")
        return value

    @field_validator("*")
    @classmethod
    def _one_zero(cls, value: Any) -> Any:
        """-0.0 would have a key of its own."""
        return value + 0.0 if type(value) is float else value

    @classmethod
    def _typed(cls, name: str, value: Any) -> Any:
        """A value in its setting's type, so that "31" and 31.0 are 31. One that does not fit is left for `parse`."""
        try:
            return TypeAdapter(cls.model_fields[name].annotation or Any).validate_python(value)
        except (KeyError, ValidationError):
            return value

    def idle(self) -> dict[str, str]:
        """The settings that can have no effect beside the others, each with the reason."""
        return {}

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Validate `values`, turning any complaint into a short `InputError`."""
        if isinstance(values, dict):
            for name in values.keys() - cls.model_fields.keys():
                raise unknown("key", name, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise explain(error) from None


class JobConfig(Settings):
    """Everything that decides a stored result."""

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, which `parse` reads back."""
        return self.model_dump(mode="json")

    def flat(self) -> dict[str, Any]:
        """Every setting by the name that `set` takes."""
        return dict(self)

    def set(self, /, **changes: Any) -> Self:
        """A validated copy with some settings changed."""
        return self._changed(self.to_dict() | changes, changes)

    def _changed(self, values: dict[str, Any], names: Iterable[str]) -> Self:
        config, before = self.parse(values), self.flat()
        after = config.flat()
        config._notice_idle(name for name in names if after[name] != before[name])
        return config

    def _notice_idle(self, given: Iterable[str]) -> None:
        idle = self.idle()
        for name in given:
            if name in idle:
                notice(f"{name} has no effect, because {idle[name]}.")

    @property
    @abstractmethod
    def key(self) -> str:
        """The result's name, made by `key_of`."""


def key_of(kind: str, version: int, values: dict[str, Any]) -> str:
    """A name such as modular-0123456789ab, from the settings that count and the version of the code that uses them."""
    text = json.dumps([version, values], sort_keys=True)
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Shape:
    """The sizes that a task dictates to the model."""

    inputs: int  # the vocabulary, or the length of an input vector
    outputs: int
    context: int
    vectors: bool = False


class ModelConfig(Settings):
    """The decoder's architecture and initialisation."""

    width: int = Field(64, ge=4, le=4096, description="size of the residual stream")
    depth: int = Field(2, ge=1, le=64, description="number of distinct blocks")
    loops: int = Field(1, ge=1, le=32, description="passes through the same blocks")
    reembed: bool = Field(False, description="between passes, add the embedding of what the stream decodes to")
    heads: int = Field(4, ge=1, le=64, description="attention heads in a block")
    mlp: Literal["relu", "gelu", "swiglu", "none"] = Field("relu", description="relu, gelu, swiglu or none")
    mlp_ratio: int = Field(4, ge=1, le=16, description="neurons in a block, as a multiple of the width")
    positions: Literal["rotary", "learned"] = Field("rotary", description="rotary or learned")
    rotary_base: float = Field(10_000, gt=1, description="about the ratio of the fastest rotation to the slowest")
    rotary_speed: float = Field(1, gt=0, description="the fastest rotation, in radians a token")
    roles: int = Field(0, ge=0, le=64, description="add an embedding of the position modulo this; 0 for none")
    tied: bool = Field(True, description="read logits out with the token embedding")
    norm_bias: bool = Field(False, description="give LayerNorm a bias")
    dropout: float = Field(0, ge=0, lt=1, description="on embeddings, attention patterns and residual updates")
    init_std: float = Field(0.02, gt=0, description="initial size of the blocks' weights")
    embed_std: float = Field(0.02, gt=0, description="initial size of the embeddings")
    shrink_mlp_init: bool = Field(False, description="divide the MLP's initial output weights by sqrt(2 layers)")

    @property
    def layers(self) -> int:
        return self.depth * self.loops

    def idle(self) -> dict[str, str]:
        idle = {}
        if self.loops == 1:
            idle["reembed"] = "loops=1 makes only one pass"
        if self.mlp == "none":
            idle |= dict.fromkeys(("mlp_ratio", "shrink_mlp_init"), "mlp=none")
        if self.positions == "learned":
            idle |= dict.fromkeys(("rotary_base", "rotary_speed"), "positions=learned")
        elif self.width == 2 * self.heads:
            idle["rotary_base"] = "a head of size 2 has only one rotation"
        return idle

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        unit = self.heads * (2 if self.positions == "rotary" else 1)
        if self.width % unit:
            raise ValueError(f"width={self.width} does not suit heads={self.heads}. Use a multiple of {unit}.")
        return self


class TrainConfig(Settings):
    """The optimiser, its schedule, and what is recorded on the way."""

    steps: int = Field(1000, ge=1, le=100_000_000, description="optimiser steps")
    batch: int = Field(64, ge=1, le=65_536, description="sequences in a step")
    optimizer: Literal["adamw", "muon"] = Field("adamw", description="adamw, or muon on the blocks' matrices")
    lr: float = Field(1e-3, gt=0, description="peak learning rate")
    betas: tuple[float, float] = Field((0.9, 0.98), description="AdamW's two decay rates")
    weight_decay: float = Field(0, ge=0, description="on every matrix, once any curriculum has ended")
    curriculum_decay: float = Field(0, ge=0, description="weight decay while the curriculum lasts")
    clip: float = Field(1, ge=0, description="largest gradient norm; 0 for no clipping")
    schedule: Literal["constant", "linear", "cosine"] = Field("linear", description="constant, linear or cosine")
    warmup: int = Field(100, ge=0, description="steps to rise from 1% of lr")
    cooldown: float = Field(0.3, gt=0, le=1, description="last share of the steps over which a linear schedule falls")
    final_lr: float = Field(0.05, ge=0, le=1, description="last learning rate, as a share of lr")
    evaluations: int = Field(20, ge=1, le=10_000, description="evaluations, besides that at step 0")
    spacing: Literal["even", "log"] = Field("even", description="of the evaluations: even, or log from step 100 on")
    snapshots: tuple[PositiveInt, ...] = Field((), description="steps whose weights are kept, besides the last")

    @property
    def kept_steps(self) -> list[int]:
        """The steps whose weights a run keeps."""
        return sorted({step for step in self.snapshots if step < self.steps} | {self.steps})

    def idle(self) -> dict[str, str]:
        idle = {}
        if self.schedule != "linear":
            idle["cooldown"] = f"schedule={self.schedule}"
        if self.schedule == "constant":
            idle["final_lr"] = "schedule=constant"
        elif self.final_lr == 1:
            idle |= dict.fromkeys(("schedule", "cooldown"), "final_lr=1 keeps the rate constant")
        if self.evaluations == 1:
            idle["spacing"] = "evaluations=1"
        if self.snapshots and self.kept_steps == [self.steps]:
            idle["snapshots"] = "none of them comes before the last step"
        return idle

    @field_validator("betas")
    @classmethod
    def _betas_in_range(cls, betas: tuple[float, float]) -> tuple[float, float]:
        if not all(0 <= beta < 1 for beta in betas):
            raise ValueError("each should be at least 0 and below 1")
        return betas


class TaskConfig(Settings):
    """A task's settings. A subclass sets `kind`, by which stored runs find it again."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["TaskConfig"]]] = {}
    builder: ClassVar[Callable[[Any], Any]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            TaskConfig.kinds[cls.kind] = cls

    def build(self) -> Any:
        """The task: the one declared as `class MyTask(Task, config=MyConfig)`, unless this is overridden."""
        return type(self).builder(self)

    def implied(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Settings that should follow from `changes`, unless the user gave them too."""
        return {}

    def outline(self) -> tuple[Shape, int] | None:
        """For a task that is slow to build: about its shape, and how many answers a sequence has. For estimates."""
        return None

    def mean_length(self) -> float:
        """The mean length of a run's sequences, as a share of the longest. For estimates."""
        return 1

    def retired(self) -> str | None:
        """Why these settings can no longer be trained, if they ask for a method that has gone."""
        return None

    def evaluation_bytes(self) -> int:
        """The memory that the task's evaluation data needs, where settings can make that large."""
        return 0

    def _own_settings(self) -> dict[str, Any]:
        """The settings that a user's own class declares, as JSON values."""
        theirs = [base for base in type(self).__mro__ if is_own(base)]
        names = {name for base in theirs for name in inspect.get_annotations(base)} & type(self).model_fields.keys()
        typed = {name: self._typed(name, getattr(self, name)) for name in names}  # a default is not validated
        return self.model_copy(update=typed).model_dump(mode="json", include=names) if names else {}


class Parent(Settings):
    """The weights that a run starts from, as `start_from` describes them."""

    key: str
    digest: str = Field(pattern=r"^[0-9a-f]{12}$", description="of the weights, which retraining may change")
    steps: int = Field(ge=0, description="taken so far, with those of its own parents")
    stages: int = Field(0, ge=0, description="of the curriculum, which the new run leaves out")
    model: ModelConfig
    shape: Shape


class Behaviour(Settings):
    """What the code of a user's own task does, on a fixed sample. Other code makes another experiment."""

    exact: str  # a digest of its whole numbers
    rough: tuple[float, ...]  # sums of the rest, which processors round differently


class RunConfig(JobConfig):
    """Everything that decides what training produces."""

    task: SerializeAsAny[TaskConfig]
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    seed: int = Field(0, ge=0, le=MAX_SEED, description="for the initial weights and the batches")
    parent: Parent | None = Field(None, description="set by `start_from`")
    behaviour: Behaviour | None = Field(None, description="of a user's own task, set when its run is asked for")

    @field_validator("task", mode="before")
    @classmethod
    def _task_of_its_kind(cls, task: Any) -> Any:
        if not isinstance(task, dict):
            return task
        values = dict(task)
        kind = str(values.pop("kind", None))
        if kind not in TaskConfig.kinds:
            papers.modules()
        if kind not in TaskConfig.kinds:
            raise ValueError(str(unknown("kind of task", kind, TaskConfig.kinds)))
        return TaskConfig.kinds[kind].model_validate(values)

    @field_validator("task")
    @classmethod
    def _kind_is_its_own(cls, task: TaskConfig) -> TaskConfig:
        """A class that builds another task under its parent's kind would be given its parent's runs."""
        for base in type(task).__mro__:
            if "kind" in vars(base):
                return task
            if vars(base).keys() & {"build", "builder"}:
                break
        raise ValueError(f"a task of your own needs a name, so give {type(task).__name__} a line such as kind = 'mine'")

    @model_validator(mode="wrap")
    @classmethod
    def _notice_in_parts(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """As `set` does, for settings that are given as in `RunConfig(model=ModelConfig(reembed=True))`."""
        config = validate(values)
        for part in values.values() if isinstance(values, dict) else ():
            if isinstance(part, Settings):
                config._notice_idle(part.model_dump(exclude_defaults=True))
        return config

    def idle(self) -> dict[str, str]:
        return self.task.idle() | self.model.idle() | self.train.idle()

    def to_dict(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """Plain JSON values, which `RunConfig.parse` reads back."""
        left_out = {name for name in ("parent", "behaviour") if not getattr(self, name)}
        values = self.model_dump(mode="json", exclude_defaults=exclude_defaults, exclude=left_out)
        return {**values, "task": {"kind": self.task.kind, **values["task"]}}

    def flat(self) -> dict[str, Any]:
        """Every setting by the name that `set` takes."""
        return {"seed": self.seed, **dict(self.task), **dict(self.model), **dict(self.train)}

    def clashes(self) -> list[str]:
        """The task's settings that have the name of one of ours."""
        return [name for name, _ in self.task if name in ("seed", *ModelConfig.model_fields, *TrainConfig.model_fields)]

    def set(self, /, **changes: Any) -> Self:
        """A validated copy with some settings changed, such as `config.set(p=11, depth=4)`."""
        values = self.to_dict()
        values.pop("behaviour", None)
        homes = {name: values[part] for part in ("task", "model", "train") for name in dict(getattr(self, part))}
        homes["seed"] = values
        implied = self.task.implied({name: self.task._typed(name, value) for name, value in changes.items()})
        for name, value in (implied | changes).items():
            if name not in homes:
                raise unknown("setting", name, homes)
            if name in self.clashes():
                raise InputError(f"{name} is a setting of the book's and of your task's. Rename yours.")
            homes[name][name] = value
        config = self._changed(values, changes)
        if self.parent and config.flat().get("curriculum") != self.flat().get("curriculum"):
            return config.model_copy(update={"parent": self.parent.model_copy(update={"stages": 0})})
        return config

    @property
    def earlier_steps(self) -> int:
        """The steps that the weights had been trained for when the run began."""
        return self.parent.steps if self.parent else 0

    @property
    def key(self) -> str:
        """The run's folder name.

        The library's defaults are left out, so that a release can add a setting. Those of a user's own task count,
        because the user can edit them.
        """
        values = self.to_dict(exclude_defaults=True)
        values["task"] |= self.task._own_settings()
        if self.parent:
            values["parent"] = self.parent.model_dump(include={"key", "digest", "stages"})
        return key_of(self.task.kind, TRAINING_VERSION, values)


@dataclass(frozen=True)
class Recipe:
    """A config with a line on what it is for."""

    summary: str
    config: RunConfig

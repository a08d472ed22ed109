"""Stand-ins for a user's own task, so that its stored runs open where its code has not been imported."""

from typing import Any, NoReturn, Self

from pydantic import ConfigDict, create_model
from torch import Tensor

from ..errors import InputError
from .config import RunConfig, Settings, Shape, TaskConfig

LONGEST = 4096  # tokens, for a run that did not record how long its sequences were


class TaskNotes(Settings):
    """What a run of a user's own task keeps in task.json, because only the task's code could say it."""

    key: str
    shape: Shape | None = None
    main_metric: str | None = None
    unchanged: tuple[str, ...] = ()  # the settings that it has from one of the library's tasks, at their defaults
    file: str | None = None  # for messages only: it is never imported
    digest: str | None = None


class AbsentTask(TaskConfig):
    """The values of a task's settings, without its code."""

    model_config = ConfigDict(extra="allow")
    _notes: TaskNotes

    def build(self) -> NoReturn:
        file, key = self._notes.file or "FILE.py", self._notes.key
        raise InputError(
            f"This needs the code of the task {self.kind!r}, with the settings that it had when {key} was trained. "
            f"Import it first, or name the run as {file}:{key}."
        )


class AbsentConfig(RunConfig):
    """The settings of a run whose task is absent. They can be read, but not changed or trained."""

    task: AbsentTask

    @classmethod
    def of(cls, values: dict[str, Any], notes: TaskNotes) -> Self:
        settings = dict(values["task"])
        stand_in = create_model("AbsentTask", __base__=AbsentTask, __module__=__name__)
        stand_in.kind = settings.pop("kind")  # only now, so that it is not declared
        task = stand_in(**settings)
        task._notes = notes
        return cls.parse(values | {"task": task})

    def set(self, /, **changes: Any) -> Self:
        return self.task.build() if changes else self

    @property
    def key(self) -> str:
        return self.task._notes.key


def shape_of(weights: dict[str, Tensor]) -> Shape:
    """The shape that some weights imply, for a run from before task.json."""
    vectors, embed = "embed.bias" in weights, weights["embed.weight"]
    context = len(weights["positions.weight"]) if "positions.weight" in weights else LONGEST
    return Shape(embed.shape[1 if vectors else 0], len(weights.get("unembed.weight", embed)), context, vectors)

"""What to measure in a pretrained model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.book.experiments import listed
from ...core.config import MAX_SEED, JobConfig, key_of
from ..operators import NULL
from .own import read_tasks
from .prompts import TASKS, Prompt, draw, draw_own
from .treebank import read_treebank
from .words import Vocabulary

# Raise this when a change makes the same experiment measure something else. It is part of every key.
MEASURING_VERSION = 1
MAX_SHOTS = 16
Family = Literal["pos", "bitwise", "own"]
Condition = Literal["plain", "named", "early", "late"]


def middle(shots: Sequence[int]) -> int:
    """The number of shots that stands for the rest."""
    return shots[len(shots) // 2]


class Experiment(JobConfig):
    """One model on one family of tasks."""

    model: str = Field("HuggingFaceTB/SmolLM2-135M", min_length=1, description="a name on the hub, or a folder")
    revision: str | None = Field(None, min_length=1, description="a branch, tag or commit of it")
    family: Family = Field("pos", description="pos or bitwise; `tasks` makes it own")
    vocabulary: Vocabulary = Field("simple", description="the grammar's words: simple, or ambiguous as in the book")
    treebank: str | None = Field(None, min_length=1, description="a CoNLL-U file, in place of the grammar")
    tasks: str | None = Field(None, min_length=1, description="a CSV file of your own tasks, in place of a family")
    condition: Condition = Field("plain", description="plain, named, or LoRA on the early or the late third")
    shots: tuple[Annotated[int, Field(ge=1, le=MAX_SHOTS)], ...] = Field(
        (1, 4, 10),
        min_length=1,
        description="examples before the query, up to 16; patching, and all but `plain`, use the middle one",
    )
    n_prompts: int = Field(50, ge=6, le=500, description="prompts for each task, from 6 to 500")
    steps: int = Field(60, ge=1, le=100_000, description="LoRA steps, each on one prompt of every task")
    lr: float = Field(1e-3, gt=0, description="LoRA's peak learning rate")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="for the prompts and for LoRA")

    _listed = field_validator("shots", mode="before")(listed)

    @field_validator("shots")
    @classmethod
    def _in_order(cls, shots: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(shots)))

    @field_validator("model", "treebank", "tasks")
    @classmethod
    def _whole_path(cls, name: str | None) -> str | None:
        """So that a record means the same from any folder."""
        return str(path.resolve()) if name and (path := Path(name).expanduser()).exists() else name

    @model_validator(mode="before")
    @classmethod
    def _tasks_are_the_family(cls, values: Any) -> Any:
        """They take the place of the default family, so that nobody has to set both."""
        if isinstance(values, dict) and values.get("tasks") and values.get("family", "pos") == "pos":
            return values | {"family": "own"}
        return values

    @model_validator(mode="after")
    def _tasks_suffice(self) -> Self:
        if (self.family == "own") != bool(self.tasks):
            raise ValueError(f"family={self.family} does not go with tasks={self.tasks}. Give only a file, as `tasks`.")
        shots = max(self.measured_shots)
        for task, rows in read_tasks(self.tasks).items() if self.tasks else ():
            if len(rows.shown) <= shots:
                raise ValueError(
                    f"{self.tasks} has too few rows for {shots} shots. The task {task!r:.60} has {len(rows.shown)} "
                    f"once the test is held out, and needs {shots + 1}. Add rows, or use fewer shots."
                )
        return self

    @model_validator(mode="after")
    def _treebank_reads(self) -> Self:
        if self.treebank and self.family == "pos":
            read_treebank(self.treebank)
        return self

    @model_validator(mode="after")
    def _revision_is_on_the_hub(self) -> Self:
        if self.revision and Path(self.model).is_dir():
            raise ValueError(
                f"{self.model} is a folder, so it has no revision {self.revision!r}. Give that checkpoint's own folder."
            )
        return self

    @property
    def main_shots(self) -> int:
        return middle(self.shots)

    @property
    def measured_shots(self) -> tuple[int, ...]:
        return self.shots if self.condition == "plain" else (self.main_shots,)

    @property
    def tuned(self) -> bool:
        return self.condition in ("early", "late")

    @property
    def task_names(self) -> tuple[str, ...]:
        """In the order in which their prompts take turns. Null is last."""
        return (*read_tasks(self.tasks), NULL) if self.tasks else TASKS[self.family]

    def prompts(self, count: int, shots: int, purpose: str = "test") -> list[Prompt]:
        """`count` prompts for each task. `purpose` is test, donor or train."""
        if self.tasks:
            return draw_own(read_tasks(self.tasks), count, shots, self.seed, purpose)
        return draw(self.family, count, shots, self.seed, purpose, self.treebank, self.vocabulary)

    def idle(self) -> dict[str, str]:
        idle = {} if self.tuned else dict.fromkeys(("steps", "lr"), f"condition={self.condition} tunes nothing")
        if self.family != "pos":
            return idle | dict.fromkeys(("treebank", "vocabulary"), f"family={self.family} has no sentences")
        return idle | ({"vocabulary": "the sentences come from `treebank`"} if self.treebank else {})

    @property
    def key(self) -> str:
        """The record's name. Only settings that matter count, and a file counts by what it holds."""
        values = self.model_dump(mode="json", exclude_defaults=True, exclude={"shots", "treebank", *self.idle()})
        values["shots"] = self.shots if self.condition == "plain" else self.main_shots
        if self.treebank and self.family == "pos":
            values["treebank"] = read_treebank(self.treebank)
        if self.tasks:
            values["tasks"] = read_tasks(self.tasks)
        if (folder := Path(self.model)).is_dir():
            files = sorted(path for path in folder.iterdir() if path.is_file())
            values["model"] = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return key_of(self.family, MEASURING_VERSION, values)

"""A user's own task: telling it by what its code does, and opening its runs where that code is absent."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn, Self

import torch
from pydantic import ConfigDict, create_model

from ...errors import InputError
from ..config import Behaviour, RunConfig, Settings, Shape, TaskConfig, is_own
from ..task import Task, build, isolated
from ..train import initial_model

BATCHES, SEQUENCES = 8, 256  # in the sample of each curriculum stage


def _sample(config: RunConfig) -> Iterator[Any]:
    """What a task gives to training and takes from it: batches, losses, gates, test inputs and metrics."""
    task: Task = build(config.task)
    yield from (repr(task.shape), repr(task.answers), task.stages)
    generator, shares = torch.Generator().manual_seed(0), [n / 20 for n in range(21)]
    for stage in range(task.stages + 1):
        batches = [task.batch(SEQUENCES, stage, generator) for _ in range(BATCHES)]
        yield from (_joined(parts) for parts in zip(*batches, strict=True))
        size = batches[0].inputs[:, task.answers].shape[:2]
        outputs = torch.randn(*size, task.shape.outputs, generator=generator)
        yield from (task.loss(outputs, batches[0]), task.score(outputs, batches[0]))
    yield str([task.passed(*case) for case in itertools.product(range(task.stages), shares, shares)])
    model, shown = initial_model(config.model_copy(update={"seed": 0}), task.shape).eval(), list[Any]()
    model.register_forward_pre_hook(lambda _, given: shown.extend(given[:1]))
    for final in (False, True) if is_own(type(task)) else (False,):
        yield from itertools.chain(*task.evaluate(model, final=final).items())
    yield _joined(shown)


def _joined(parts: Iterable[torch.Tensor | None]) -> torch.Tensor:
    return torch.cat([torch.zeros(0, dtype=torch.long), *(part.flatten() for part in parts if part is not None)])


def behaviour_of(config: RunConfig) -> Behaviour:
    """This follows any edit that changes what a task does, in whichever file, cell or data."""
    digest, rough = hashlib.sha256(), []
    with isolated(0), torch.no_grad():
        for value in _sample(config):
            if value is None or isinstance(value, str):
                digest.update(str(value).encode())
            elif (numbers := torch.as_tensor(value).flatten()).is_floating_point():
                weights = 2 + torch.arange(len(numbers)).sin()  # so that their order and their signs count
                rough.append(float(f"{numbers.float().nan_to_num(0, 0, 0) @ weights:.4g}"))
            else:
                digest.update(numbers.long().numpy().tobytes())
    return Behaviour(exact=digest.hexdigest()[:12], rough=tuple(rough))


def identified(config: RunConfig) -> RunConfig:
    """A config whose key covers its task's code too, if that is a user's own."""
    if config.behaviour or not is_own(type(config.task)):
        return config
    return config.model_copy(update={"behaviour": behaviour_of(config)})


def each_identified(configs: Iterable[RunConfig]) -> Iterator[RunConfig]:
    """`identified` for many configs, of which those with one task and one model need only one sample."""
    known: dict[str, Behaviour | None] = {}
    for config in configs:
        name = repr((type(config.task), config.task, config.model))
        if name not in known:
            known[name] = identified(config).behaviour
        yield config.model_copy(update={"behaviour": known[name]})


def behaves_as_noted(config: RunConfig) -> bool:
    """Whether a task still does what it did when its config was identified, but for rounding."""
    if not (noted := config.behaviour):
        return True
    now = behaviour_of(config)
    close = (math.isclose(*pair, rel_tol=2e-3) for pair in zip(now.rough, noted.rough, strict=False))
    return now.exact == noted.exact and all(close)


class TaskNotes(Settings):
    """What a run of a user's own task keeps in task.json, because only the task's code could say it."""

    key: str
    shape: Shape | None = None
    main_metric: str | None = None
    unchanged: tuple[str, ...] = ()  # the settings that it has from one of the library's tasks, at their defaults
    file: str | None = None  # for messages only: it is never imported
    digest: str | None = None  # of the code, in a run from before `Behaviour`


class UnimportedTask(TaskConfig):
    """The values of a task's settings, without its code."""

    model_config = ConfigDict(extra="allow")
    _notes: TaskNotes

    def build(self) -> NoReturn:
        file, key = self._notes.file or "FILE.py", self._notes.key
        raise InputError(
            f"This needs the code of the task {self.kind!r}, with the settings that it had when {key} was trained. "
            f"Import it first, or name the run as {file}:{key}."
        )


class UnimportedConfig(RunConfig):
    """The settings of a run whose task has not been imported. They can be read, but not changed or trained."""

    task: UnimportedTask

    @classmethod
    def of(cls, values: dict[str, Any], notes: TaskNotes) -> Self:
        settings = dict(values["task"])
        stand_in = create_model("UnimportedTask", __base__=UnimportedTask, __module__=__name__)
        stand_in.kind = settings.pop("kind")  # only now, so that it is not declared
        task = stand_in(**settings)
        task._notes = notes
        return cls.parse(values | {"task": task})

    def set(self, /, **changes: Any) -> Self:
        return self.task.build() if changes else self

    @property
    def key(self) -> str:
        return self.task._notes.key

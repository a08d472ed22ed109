"""From a config to its stored result: the shipped one, else the user's, else make it.

Training a model is one kind of job, and measuring a pretrained one is another. A kind says where its results lie,
and how to open, cost, make and ship one. The rest is shared: `Job.of(config).get()`.
"""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import torch

from ... import papers
from .. import store
from ..config import JobConfig
from ..machine.device import choose_device
from . import Keep, user_runs
from .locks import lock
from .run import Run


class Stored(Protocol):
    """What a job leaves on disk: a `Run` or a `Record`."""

    @property
    def path(self) -> Path: ...

    @property
    def key(self) -> str: ...

    @property
    def config(self) -> JobConfig: ...

    def holds(self, needs: Keep) -> bool:
        """Whether at least so much of it was kept."""

    def row(self) -> dict[str, Any]:
        """Its settings, its final metrics and its cost."""


Config = TypeVar("Config", bound=JobConfig)
Result = TypeVar("Result", bound=Stored)


class Job(ABC, Generic[Config, Result]):
    """The work that a config stands for. Declare a kind as `class Training(Job, config=RunConfig)`."""

    kinds: ClassVar[dict[type[JobConfig], type["Job[Any, Any]"]]] = {}

    def __init_subclass__(cls, config: type[JobConfig], **options: Any) -> None:
        super().__init_subclass__(**options)
        Job.kinds[config] = cls

    def __init__(self, config: Config) -> None:
        self.config = config

    @staticmethod
    def of(config: JobConfig) -> "Job[Any, Any]":
        return next(kind for settings, kind in Job.kinds.items() if isinstance(config, settings))(config)

    @staticmethod
    @abstractmethod
    def path(root: Path, key: str) -> Path:
        """Where a result lies among the shipped ones, or among the user's."""

    @staticmethod
    @abstractmethod
    def open(path: Path) -> Result:
        """Read the result at `path`."""

    @abstractmethod
    def seconds(self, device: torch.device) -> float:
        """A rough time for making it here."""

    @abstractmethod
    def make(self, path: Path, device: torch.device, fresh: bool) -> None:
        """Do the work. What is at `path` stays there until its replacement is whole."""

    @abstractmethod
    def ship(self, result: Result, keep: Keep) -> None:
        """Make the package's copy hold exactly so much of a result."""

    def caveat(self) -> str:
        """What to add to an estimate of its time."""
        return ""

    def check(self, device: torch.device) -> None:
        """Refuse, before any work, what cannot be made here."""

    def memory(self) -> int | None:
        """About the most bytes that making it takes, if that can be told beforehand."""
        return None

    def saved_steps(self) -> int:
        """How much of an interrupted attempt the next one would keep."""
        return 0

    def hand_over(self) -> None:
        """Store whatever another process would need in order to do this job."""

    def stored_in(self, root: Path) -> Result | None:
        path = self.path(root, self.config.key)
        return self.open(path) if path.exists() else None

    def find(self, needs: Keep = "metrics") -> Result | None:
        """The stored result, if there is one that holds what is needed. Never makes it."""
        found = map(self.stored_in, (store.SHIPPED, user_runs()))
        return next((result for result in found if result and result.holds(needs)), None)

    def get(self, needs: Keep = "metrics", *, fresh: bool = False, device: str = "auto") -> Result:
        """The result, made only if it must be. With `fresh`, no stored one counts."""
        where, path = choose_device(device), self.path(user_runs(), self.config.key)
        if not fresh and (result := self.find(needs)):
            return result
        self.check(where)
        with lock(path):
            if not fresh and (result := self.find(needs)):  # made while this process waited
                return result
            with torch.inference_mode(False), torch.enable_grad():  # many notebooks turn gradients off
                self.make(path, where, fresh)
            return self.open(path)


def parse_config(values: dict[str, Any]) -> JobConfig:
    """The config, of whichever kind, that `to_dict` wrote."""
    papers.modules()
    return next(settings for settings in Job.kinds if values.keys() <= settings.model_fields.keys()).parse(values)


def with_key(key: str) -> Stored | None:
    """The result that has this key: the user's, else the shipped one, else the unfinished run, if there is one."""
    papers.modules()
    if not re.fullmatch(r"\w[\w.-]*", key):
        return None
    for root in (user_runs(), store.SHIPPED):
        for kind in Job.kinds.values():
            if (path := kind.path(root, key)).exists():
                return kind.open(path)
    unfinished = user_runs() / f"{key.removesuffix('.partial')}.partial"
    return Run.open(unfinished) if unfinished.exists() else None

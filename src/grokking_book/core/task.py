"""What a task gives the training loop: batches, a loss, a curriculum and evaluations."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import unknown
from .config import Shape, TaskConfig
from .model import EVERY_POSITION, Transformer

IGNORED = -100  # a target that the loss skips
RECORDED = ("step", "stage", "flops", "loss")  # the metrics that training records itself
CPU = torch.device("cpu")


class Batch(NamedTuple):
    """The sequences of one step."""

    inputs: Tensor  #: [B, T] tokens or [B, T, inputs] vectors
    targets: Tensor  #: [B, N], one for each position in `Task.answers`
    gated: Tensor | None = None  #: [B, N]: the answers on which a curriculum stage is judged; default all


def choose_metric(declared: str | None, names: Iterable[str]) -> str:
    """The metric to watch among a run's: the declared one, else the likeliest by its name."""
    own = [name for name in names if name not in RECORDED]
    if declared and declared not in (*own, "loss"):
        raise unknown("main_metric", declared, [*own, "loss"])
    return declared or max(own, key=lambda name: ("test" in name, "acc" in name), default="loss")


class Task(ABC):
    """Subclass this, set `shape`, and write `batch` and `evaluate`."""

    shape: Shape
    answers: slice = EVERY_POSITION  #: the positions whose outputs the loss reads
    stages: int = 0  #: curriculum stages; stage number `stages` is the task's real distribution
    early_measurements: tuple[str, ...] = ()  #: those that ship for the first snapshot too
    main_metric: str | None = None  #: the one to watch in training; by default the first test metric or accuracy

    def __init_subclass__(cls, config: type[TaskConfig] | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if config:
            config.builder = cls
        if "evaluate" in vars(cls) and "main_metric" not in vars(cls):
            cls.main_metric = None  # its metrics need not include its parent's

    @abstractmethod
    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        """A training batch, made on the task's device with no randomness but the generator's."""

    @abstractmethod
    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        """The metrics for one point of the training curve. The final point may take more care."""

    def loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        """Cross-entropy, unless a task says otherwise."""
        return F.cross_entropy(outputs.flatten(0, 1), batch.targets.flatten())

    def score(self, outputs: Tensor, batch: Batch) -> Tensor:
        """How well a batch went, from 0 to 1. `passed` is given its recent mean."""
        right = (outputs.argmax(-1) == batch.targets).float()
        return right.mean() if batch.gated is None else (right * batch.gated).sum() / batch.gated.sum().clamp(min=1)

    def passed(self, stage: int, score: float, progress: float) -> bool:
        """Whether to leave a curriculum stage, when `progress` (0 to 1) of the run is done."""
        return True

    def missed_stage(self, ends: Sequence[float]) -> str | None:
        """Which curriculum stage did not pass and what to try, given the shares of the run at which stages ended."""
        if len(ends) >= self.stages:
            return None
        return f"Training ended in curriculum stage {len(ends) + 1} of {self.stages}. Try more steps."

    def measurements(self) -> Mapping[str, Callable[[Transformer], Any]]:
        """Named analyses of a trained model, each giving JSON values. Claims are judged on these."""
        return {}

    def trained_and_tested(self) -> dict[str, tuple[Tensor, Tensor]]:
        """For each kind of data that it splits, a number for each item that it trains on, and each that it tests on."""
        return {}

    def describe(self) -> dict[str, Any]:
        """What `grokking-book show` adds for this task, such as its held-out data."""
        return {}

    def to(self, device: torch.device) -> "Task":
        """Move the tensors that batches are made from."""
        vars(self).update({name: value.to(device) for name, value in vars(self).items() if isinstance(value, Tensor)})
        return self


def build(config: TaskConfig) -> Task:
    """A config's task. It is the same every time, even if it splits its data with a global generator."""
    with isolated(0):
        return config.build()


def seed_globally(seed: int, device: torch.device) -> None:
    """Seed what PyTorch draws from when it is given no generator. `torch.manual_seed` would seed every GPU too."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index or torch.cuda.current_device()].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


@contextmanager
def isolated(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Inside the block the global generators are seeded, and floats have 32 bits. The caller's are then put back."""
    python, numpy, dtype = random.getstate(), np.random.get_state(), torch.get_default_dtype()
    gpus = [device] if device.type in ("cuda", "mps") else []
    with torch.random.fork_rng(gpus, device_type=device.type if gpus else "cpu"):
        seed_globally(seed, device)
        random.seed(seed)
        np.random.seed(seed)
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
            torch.set_default_dtype(dtype)

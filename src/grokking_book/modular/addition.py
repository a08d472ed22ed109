"""a + b mod p, the task on which Power et al. (2022) found grokking."""

from typing import Any, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from ..core.activations import outputs
from ..core.config import MAX_SEED, Shape, TaskConfig, stream
from ..core.model import Transformer
from ..core.task import Batch, Task
from .arithmetic import pairs
from .config import MAX_P


class AdditionConfig(TaskConfig):
    """Two numbers, and their sum modulo p."""

    kind = "addition"

    p: int = Field(23, ge=2, le=MAX_P, description="the modulus")
    alpha: float = Field(0.65, gt=0, lt=1, description="share of the sums that are trained on")
    data_seed: int = Field(0, ge=0, le=MAX_SEED, description="for the split")

    def idle(self) -> dict[str, str]:
        return {"curriculum_decay": "there is no curriculum"}

    @model_validator(mode="after")
    def _some_are_trained(self) -> Self:
        if self.alpha * self.p**2 < 1:
            raise ValueError(f"alpha={self.alpha} leaves none of the {self.p**2} sums to train on. Raise it.")
        return self


class AdditionTask(Task, config=AdditionConfig):
    answers = slice(-1, None)  # the sum is predicted at the second number
    main_metric = "test/accuracy"

    def __init__(self, config: AdditionConfig) -> None:
        self.p, self.shape = config.p, Shape(inputs=config.p, outputs=config.p, context=2)
        shuffled, cut = (
            pairs(config.p)[stream(config.data_seed, 0).permutation(config.p**2)],
            int(config.alpha * config.p**2),
        )
        self.train, self.test = shuffled[:cut], shuffled[cut:]

    def _with_sums(self, inputs: Tensor) -> Batch:
        return Batch(inputs, inputs.sum(1, keepdim=True) % self.p)

    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        """No sum comes twice, so a large batch is the whole training set."""
        order = torch.randperm(len(self.train), generator=generator, device=self.train.device)
        return self._with_sums(self.train[order[:size]])

    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        found = {}
        for name, inputs in (("train", self.train.cpu()), ("test", self.test.cpu())):
            logits, batch = outputs(model, inputs, self.answers), self._with_sums(inputs)
            found[f"{name}/loss"], found[f"{name}/accuracy"] = self.loss(logits, batch), self.score(logits, batch)
        return {name: value.item() for name, value in found.items()}

    def trained_and_tested(self) -> dict[str, tuple[Tensor, Tensor]]:
        digits = torch.tensor([self.p, 1])
        return {"sums": (self.train.cpu() @ digits, self.test.cpu() @ digits)}

    def describe(self) -> dict[str, Any]:
        return {"p": self.p, "train": self.train.tolist(), "test": self.test.tolist()}

"""The one training loop. It knows no file: `store` iterates over it, to evaluate and to save."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from .config import RunConfig, Shape
from .model import Transformer
from .optim import Optimizer, learning_rate
from .task import Batch, Task, build, isolated, seed_globally

REVIEW_EVERY = 25  # steps between looks at the scores, each of which makes the host wait for a GPU
Forward = Callable[[Tensor, slice], Tensor]  # a model: from inputs and positions to the outputs there


@dataclass
class State:
    """How far training has got. With the weights and the optimiser's memory, it is all that resuming needs."""

    step: int = 0
    stage: int = 0  # of the curriculum
    stage_ends: list[int] = field(default_factory=list)
    recent: list[Tensor] = field(default_factory=list)  # [loss, score] of each step since the last review

    def review(self, task: Task, steps: int) -> None:
        """Move on to the curriculum's next stage, if the recent steps pass this one."""
        score, self.recent = torch.stack(self.recent).mean(0)[1], []
        if self.stage < task.stages and task.passed(self.stage, score.item(), self.step / steps):
            self.stage += 1
            self.stage_ends.append(self.step)


class Step(NamedTuple):
    """A step that has been taken."""

    batch: Batch
    stage: int
    recent: list[Tensor]  # as in `State`, ending with its own


@torch.enable_grad()
def train(
    model: Forward, optimizer: Optimizer, task: Task, config: RunConfig, state: State, generator: Generator
) -> Iterator[Step]:
    """Train from `state` to the last step, and pause after each."""
    settings = config.train
    while state.step < settings.steps:
        reseed(generator, config, state.step)
        batch = task.batch(settings.batch, state.stage, generator)
        outputs = model(batch.inputs, task.answers)
        loss = task.loss(outputs, batch)
        loss.backward()
        in_curriculum = state.stage < task.stages
        decay = settings.curriculum_decay if in_curriculum else settings.weight_decay
        optimizer.step(learning_rate(settings, state.step), decay)

        state.step += 1
        score = task.score(outputs.detach(), batch)
        state.recent.append(torch.stack([loss.detach(), score]))
        taken = Step(batch, state.stage, state.recent)
        if state.step % REVIEW_EVERY == 0 or state.step == settings.steps:
            state.review(task, settings.steps)
        yield taken


def reseed(generator: Generator, config: RunConfig, step: int) -> None:
    """All of a step's randomness comes from its number, so resuming needs no saved random state."""
    # The CPU generator reads only 32 bits of its seed, so spread the two numbers over those.
    # A continued run counts on from its parent, whose batches it would otherwise see again.
    seed = (config.seed * 0x9E3779B1 + 2 * (config.earlier_steps + step)) % 2**32
    generator.manual_seed(seed)
    seed_globally(seed + 1, generator.device)  # for dropout


def initial_model(config: RunConfig, shape: Shape | None = None) -> Transformer:
    """The untrained model that a seed gives."""
    shape = shape or build(config.task).shape
    with isolated(config.seed):
        return Transformer(config.model, shape)

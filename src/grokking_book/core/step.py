"""One optimiser step: the part of training that the loop repeats and the benchmark times."""

from collections.abc import Callable
from functools import partial
from typing import cast

import torch
from torch import Tensor

from ..errors import notice
from .config import RunConfig, Shape
from .device import choose_precision, keep_freed_memory, should_compile, should_replay
from .graph import Graph
from .model import Transformer
from .optim import Optimizer, learning_rate
from .source import is_own
from .task import Batch, Task


def initial_model(config: RunConfig, shape: Shape | None = None) -> Transformer:
    """The untrained model that a seed gives. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        return Transformer(config.model, shape or config.task.build().shape)


class Compiled:
    """A model through `torch.compile`, which merges its small operations."""

    def __init__(self, model: Transformer) -> None:
        self.model, self.stage, self.shape = model, -1, torch.Size()

    def for_batch(self, batch: Batch, stage: int) -> Callable[..., Tensor]:
        if stage != self.stage and batch.inputs.shape != self.shape:
            # PyTorch compiles a function for eight shapes at most, so make it forget earlier stages and runs.
            torch.compiler.reset()
            self.forward = torch.compile(self.model, dynamic=False, fullgraph=True)
        self.stage, self.shape = stage, batch.inputs.shape
        return self.forward


class Stepper:
    """A model, its optimiser and its task, on one device."""

    def __init__(self, config: RunConfig, device: torch.device) -> None:
        keep_freed_memory()
        self.config, self.device = config, device
        self.task: Task = config.task.build().to(device)
        self.model = initial_model(config).to(device)
        self.precision = choose_precision(device, config.model.width)
        # float16 has too little range for small gradients. So the loss is scaled up, and Muon keeps to float32.
        scaled = self.precision == torch.float16
        self.scaler = torch.amp.GradScaler(device.type, enabled=scaled)
        self.optimizer = Optimizer(self.model, config.train, torch.float32 if scaled else self.precision)
        self.generator = torch.Generator("cpu" if device.type == "meta" else device)
        self.compiled = Compiled(self.model) if should_compile() else None
        # A replay runs no Python. float16 needs some to skip an overflow, and a user's own task may need it too.
        replays = should_replay() and device.type == "cuda" and not scaled and not is_own(type(config.task))
        self.graph = Graph(self.generator, device) if replays else None

    def seed(self, step: int) -> None:
        """All of a step's randomness comes from its number, so resuming needs no saved random state."""
        # The CPU generator reads only 32 bits of its seed, so spread the two numbers over those.
        # A continued run counts on from its parent, whose batches it would otherwise see again.
        seed = (self.config.seed * 0x9E3779B1 + 2 * (self.config.earlier_steps + step)) % 2**32
        if self.config.model.dropout:
            torch.manual_seed(seed + 1)
        self.generator.manual_seed(seed)

    def batch(self, step: int, stage: int) -> Batch:
        """The batch that a step trains on."""
        self.seed(step)
        return self.task.batch(self.config.train.batch, stage, self.generator)

    def autocast(self) -> torch.autocast:
        kind = "cpu" if self.device.type == "meta" else self.device.type
        return torch.autocast(kind, self.precision, enabled=self.precision != torch.float32)

    def gradients(self, stage: int) -> Tensor:
        """Take the gradients on a new batch, and return [loss, score]."""
        batch = self.task.batch(self.config.train.batch, stage, self.generator)
        forward = self.compiled.for_batch(batch, stage) if self.compiled else self.model
        with self.autocast():
            outputs = forward(batch.inputs, self.task.answers).float()
        loss = self.task.loss(outputs, batch)
        report = torch.stack([loss.detach(), self.task.score(outputs.detach(), batch)])
        self.scaler.scale(loss).backward()
        return report

    def update(self, step: int, stage: int, lr: float | Tensor) -> Tensor:
        """Take the gradients and apply them."""
        try:
            report = self.gradients(stage)
        except Exception as error:  # a compiler can raise anything; an error of the task's own comes again
            if not self.compiled:
                raise
            notice(f"Compiling failed, so training goes on without it ({' '.join(str(error).split()):.200}).")
            self.compiled = None
            self.model.zero_grad()
            self.seed(step)
            report = self.gradients(stage)
        train = self.config.train
        decay = train.curriculum_decay if stage < self.task.stages else train.weight_decay
        # In float16 this unscales the gradients. If any overflowed, it skips the update and halves the scale.
        self.scaler.step(cast(torch.optim.Optimizer, self.optimizer), lr, decay)
        self.scaler.update()
        if self.scaler.is_enabled():
            self.model.zero_grad()  # which a skipped update has not done
        return report

    @torch.enable_grad()
    def __call__(self, step: int, stage: int) -> Tensor:
        """Take a step and return [loss, score], still on the device so that the host need not wait."""
        self.seed(step)
        update, lr = partial(self.update, step), learning_rate(self.config.train, step)
        return self.graph(update, stage, lr) if self.graph else update(stage, lr)

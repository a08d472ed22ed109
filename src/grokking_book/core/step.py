"""One optimiser step: the part of training that the loop repeats and the benchmark times."""

import torch
from torch import Tensor

from .config import RunConfig, Shape
from .device import choose_precision, keep_freed_memory, should_compile
from .model import Transformer
from .optim import Optimizer, learning_rate
from .task import Batch, Task


def initial_model(config: RunConfig, shape: Shape | None = None) -> Transformer:
    """The untrained model that a seed gives. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        return Transformer(config.model, shape or config.task.build().shape)


class Stepper:
    """A model, its optimiser and its task, on one device."""

    def __init__(self, config: RunConfig, device: torch.device) -> None:
        keep_freed_memory()
        self.config, self.device = config, device
        self.task: Task = config.task.build().to(device)
        self.model = initial_model(config).to(device)
        self.precision = choose_precision(device, config.model.width)
        self.optimizer = Optimizer(self.model, config.train, self.precision)
        self.generator = torch.Generator("cpu" if device.type == "meta" else device)
        self.compiled = should_compile(device, config.train.steps)
        self.forward = torch.compile(self.model, mode="reduce-overhead", dynamic=False) if self.compiled else self.model

    def batch(self, step: int, stage: int) -> Batch:
        """A step's batch. It is seeded from the step's number, so resuming needs no saved random state."""
        # The CPU generator reads only 32 bits of its seed, so spread the two numbers over those.
        # A continued run counts on from its parent, whose batches it would otherwise see again.
        seed = (self.config.seed * 0x9E3779B1 + 2 * (self.config.earlier_steps + step)) % 2**32
        if self.config.model.dropout:
            torch.manual_seed(seed + 1)
        return self.task.batch(self.config.train.batch, stage, self.generator.manual_seed(seed))

    def autocast(self) -> torch.autocast:
        kind = "cuda" if self.device.type == "cuda" else "cpu"
        return torch.autocast(kind, torch.bfloat16, enabled=self.precision == torch.bfloat16)

    @torch.enable_grad()
    def __call__(self, step: int, stage: int) -> Tensor:
        """Take a step and return [loss, score], still on the device so that the host never waits."""
        train, batch = self.config.train, self.batch(step, stage)
        if self.compiled:
            torch.compiler.cudagraph_mark_step_begin()
        with self.autocast():
            outputs = self.forward(batch.inputs, self.task.answers).float()
        loss = self.task.loss(outputs, batch)
        report = torch.stack([loss.detach(), self.task.score(outputs.detach(), batch)])
        loss.backward()
        decay = train.curriculum_decay if stage < self.task.stages else train.weight_decay
        self.optimizer.step(learning_rate(train, step), decay)
        return report

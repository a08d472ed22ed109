"""The training loop at this machine's best: in half precision where that is faster, and compiled if asked."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ...errors import notice
from ..config import RunConfig, TrainConfig
from ..model import Transformer
from ..optim import Optimizer
from ..task import build
from ..train import Forward, State, Step, initial_model, train
from . import prefixes
from .device import choose_precision, keep_freed_memory, should_compile


class ScaledOptimizer(Optimizer):
    """float16 has too little range for small gradients. So they come scaled up, and Muon keeps to float32."""

    def __init__(self, model: Transformer, config: TrainConfig, scaler: torch.amp.GradScaler) -> None:
        super().__init__(model, config)
        self.scaler = scaler

    def step(self, lr: float, weight_decay: float) -> None:
        """Unscale the gradients. If any overflowed, skip the update and halve the scale."""
        unscaled: Any = SimpleNamespace(param_groups=[{"params": self.weights}], step=super().step)
        self.scaler.step(unscaled, lr, weight_decay)
        self.scaler.update()
        for weight in self.weights:  # which a skipped update has not cleared
            weight.grad = None


class Learner:
    """A model, its optimiser and its task on one device. Iterating over it trains."""

    def __init__(self, config: RunConfig, device: torch.device) -> None:
        keep_freed_memory()
        self.config, self.device, self.state = config, device, State()
        self.task = build(config.task).to(device)
        self.model = initial_model(config, self.task.shape).to(device)
        self.generator = torch.Generator("cpu" if device.type == "meta" else device)
        self.precision = choose_precision(device, config.model.width)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.precision == torch.float16)
        if self.scaler.is_enabled():
            self.optimizer: Optimizer = ScaledOptimizer(self.model, config.train, self.scaler)
        else:
            self.optimizer = Optimizer(self.model, config.train, self.precision)
        self._eager: Forward = partial(prefixes.forward, self.model) if prefixes.suits(self.model) else self.model
        self.compiled, self._compiled_for = should_compile(), (-1, torch.Size())

    def __iter__(self) -> Iterator[Step]:
        try:
            yield from train(self._outputs, self.optimizer, self.task, self.config, self.state, self.generator)
        except Exception as error:  # a compiler can raise anything; an error of the task's own comes again
            if not self.compiled:
                raise
            notice(f"Compiling failed, so training goes on without it ({' '.join(str(error).split()):.200}).")
            self.compiled = False
            self.model.zero_grad()
            yield from self

    def autocast(self) -> torch.autocast:
        kind = "cpu" if self.device.type == "meta" else self.device.type
        return torch.autocast(kind, self.precision, enabled=self.precision != torch.float32)

    def _outputs(self, inputs: Tensor, at: slice) -> Tensor:
        forward = self._compile(inputs.shape) if self.compiled else self._eager
        with self.autocast():
            outputs = forward(inputs, at).float()
        if self.scaler.is_enabled():
            outputs.register_hook(self.scaler.scale)
        return outputs

    def _compile(self, shape: torch.Size) -> Forward:
        if self.state.stage != self._compiled_for[0] and shape != self._compiled_for[1]:
            # PyTorch compiles a function for eight shapes at most, so make it forget earlier stages and runs.
            torch.compiler.reset()
            self._forward = torch.compile(self.model, dynamic=False, fullgraph=True)
        self._compiled_for = self.state.stage, shape
        return self._forward

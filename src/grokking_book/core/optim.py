"""AdamW, Muon (Jordan et al. 2024) and the learning-rate schedules."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from .config import TrainConfig
from .model import Transformer

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS = 5


def learning_rate(config: TrainConfig, step: int) -> float:
    """The rate for the update that follows `step` finished ones."""
    if config.schedule == "cosine":
        elapsed = max(0, step - config.warmup) / max(1, config.steps - config.warmup)
        height = (1 + math.cos(math.pi * elapsed)) / 2
    elif config.schedule == "linear":
        height = min(1, (config.steps - step) / (config.cooldown * config.steps))
    else:
        height = 1
    warm = 0.01 + 0.99 * step / config.warmup if step < config.warmup else 1
    return config.lr * warm * (config.final_lr + (1 - config.final_lr) * height)


def orthogonalise(x: Tensor) -> Tensor:
    """Push the singular values of each wide matrix in x [N, rows, columns] close to 1.

    Each round takes every singular value s to 3.4445 s − 4.775 s³ + 2.0315 s⁵. Jordan et al. chose these numbers to
    raise small values as fast as possible, while those near 1 stay near it.
    """
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Optimizer:
    """Fused AdamW on everything, or on everything but the blocks' matrices, which then get Muon.

    `torch.optim.Muon` takes one matrix at a time and always in bfloat16, which is many times
    slower on processors without it. Here matrices of one shape are orthogonalised as one batch.
    """

    def __init__(self, model: Transformer, config: TrainConfig, precision: torch.dtype = torch.float32) -> None:
        self.config, self.precision = config, precision
        self.weights = list(model.parameters())
        self.groups: dict[str, list[Tensor]] = defaultdict(list)  # Muon's matrices, wide side last
        decayed, plain = [], []
        for name, weight in model.named_parameters():
            if weight.ndim < 2:
                plain.append(weight)
            elif config.optimizer == "muon" and name.startswith("blocks"):
                self.groups[f"{min(weight.shape)}x{max(weight.shape)}"].append(weight)
            else:
                decayed.append(weight)
        self.momentum = {
            shape: torch.stack([wide(w) for w in group]).detach() * 0 for shape, group in self.groups.items()
        }
        groups: list[dict[str, Any]] = [{"params": decayed}, {"params": plain}]
        self.adamw = torch.optim.AdamW(groups, betas=config.betas, fused=model.device.type != "meta")

    @torch.no_grad()
    def step(self, lr: float, weight_decay: float) -> None:
        """Clip the gradients, apply them and clear them."""
        if self.config.clip:
            torch.nn.utils.clip_grad_norm_(self.weights, self.config.clip, foreach=self.weights[0].is_cuda or None)
        for settings, decay in zip(self.adamw.param_groups, (weight_decay, 0.0), strict=True):
            settings.update(lr=lr, weight_decay=decay)
        self.adamw.step()
        for shape, group in self.groups.items():
            gradient = torch.stack([wide(weight.grad) for weight in group if weight.grad is not None])
            momentum = self.momentum[shape].lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalise(gradient.lerp_(momentum, MOMENTUM).to(self.precision)).float()
            # This scale gives the update AdamW's usual size, so the two share lr and weight decay.
            scale, kept = 0.2 * math.sqrt(update.shape[-1]), 1 - lr * weight_decay
            for weight, change in zip(group, update, strict=True):
                wide(weight).mul_(kept).add_(change, alpha=-lr * scale)
        for weight in self.weights:
            weight.grad = None

    def state(self) -> dict[str, Tensor]:
        """All that a resumed run needs, as a flat mapping that safetensors can hold."""
        adamw = self.adamw.state_dict()["state"]
        return {f"muon.{shape}": value for shape, value in self.momentum.items()} | {
            f"adamw.{index}.{name}": value for index, slots in adamw.items() for name, value in slots.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        adamw: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            owner, index, *name = key.split(".")
            if owner == "muon":
                self.momentum[index].copy_(value)
            else:
                adamw[int(index)][name[0]] = value
        self.adamw.load_state_dict({**self.adamw.state_dict(), "state": dict(adamw)})


def wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix

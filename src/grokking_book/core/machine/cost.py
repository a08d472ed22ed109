"""What training costs, in floating-point operations, in time and in memory."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import psutil
import torch

from ...errors import InputError
from ..config import RunConfig, Shape, TaskConfig, is_own
from ..optim import NEWTON_SCHULZ_STEPS
from ..task import Batch, Task, build, isolated
from .device import choose_precision

# For estimates only: the share of the float32 matmul peak that a step reaches at BALANCED_WIDTH, where its products
# take as long as all else, and a floor for its overheads.
EFFICIENCY = {"cpu": 0.5, "cuda": 0.25, "mps": 0.25}
BALANCED_WIDTH = 90
OVERHEAD_SECONDS = 0.003
MLP_MATRICES = {"none": 0, "relu": 2, "gelu": 2, "swiglu": 3}


class Sizes(NamedTuple):
    """What a task adds to the cost of a step."""

    shape: Shape
    length: int  # tokens in a sequence
    answers: int  # positions that the loss reads
    sequences: int


def _sizes(task: Task, batch: Batch) -> Sizes:
    sequences, length = batch.inputs.shape[:2]
    return Sizes(task.shape, length, len(range(length)[task.answers]), sequences)


@lru_cache(maxsize=64)
def _built_sizes(config: TaskConfig, size: int) -> Sizes:
    task = build(config)
    with isolated(0):
        return _sizes(task, task.batch(size, task.stages, torch.Generator()))


def sizes(config: RunConfig) -> Sizes:
    """For estimates. A task that has an outline is not built, and only a user's own may ignore `batch`."""
    if outline := config.task.outline():
        shape, answers = outline
        return Sizes(shape, shape.context, answers, config.train.batch)
    if is_own(type(config.task)):
        return _built_sizes.__wrapped__(config.task, config.train.batch)  # its code may have been edited
    return _built_sizes(config.task, 1)._replace(sequences=config.train.batch)


def model_flops(config: RunConfig, shape: Shape, length: int, answers: int, sequences: int) -> int:
    """Matmul operations of a step's forward and backward pass, on sequences of `length` tokens.

    The last layer works on the `answers` positions alone, and causal attention needs half of its square. Each
    sequence counts in full, even if it begins like another.
    """
    model, width = config.model, config.model.width
    mlp = MLP_MATRICES[model.mlp] * model.mlp_ratio * width**2
    each_token, each_query = 2 * width**2, 2 * width**2 + mlp + length * width
    products = model.layers * length * each_token + ((model.layers - 1) * length + answers) * each_query
    products += answers * width * shape.outputs + shape.vectors * length * shape.inputs * width
    return 6 * sequences * products


def optimizer_flops(config: RunConfig) -> int:
    """Matmul operations of Muon's orthogonalisation; AdamW has none."""
    if config.train.optimizer != "muon":
        return 0
    model = config.model
    long_sides = [1] * 4 + [model.mlp_ratio] * MLP_MATRICES[model.mlp]
    return model.depth * NEWTON_SCHULZ_STEPS * sum(2 * (2 * side + 1) for side in long_sides) * model.width**3


def batch_flops(config: RunConfig, task: Task, batch: Batch) -> int:
    """Matmul operations of a whole step on a batch."""
    return model_flops(config, *_sizes(task, batch)) + optimizer_flops(config)


def wait_for(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def matmul_rate(device: torch.device, dtype: torch.dtype, size: int, repeats: int) -> float:
    """Operations a second in the fastest of some square matrix products."""
    a, out = (torch.ones(size, size, device=device, dtype=dtype), torch.empty(size, size, device=device, dtype=dtype))
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        torch.mm(a, a, out=out)
        wait_for(device)
        best = min(best, time.perf_counter() - start)
    return 2 * size**3 / best


@cache
def _rough_peak(device: torch.device, precision: torch.dtype, threads: int) -> float:
    return matmul_rate(device, precision, 512 if device.type == "cpu" else 4096, 5)


def rough_rate(device: torch.device, precision: torch.dtype = torch.float32) -> float:
    """Operations a second to expect here, from a moment's measurement of the device."""
    return EFFICIENCY[device.type] * _rough_peak(device, precision, torch.get_num_threads())


def estimate_seconds(config: RunConfig, device: torch.device) -> float:
    """Half precision speeds up only the products, and the wider the model, the more of a step they are."""
    flops = model_flops(config, *sizes(config)) * config.task.mean_length() + optimizer_flops(config)
    width = config.model.width
    products = flops / rough_rate(device, choose_precision(device, width))
    others = flops / rough_rate(device) * BALANCED_WIDTH / width
    return config.train.steps * ((products + others) / 2 + OVERHEAD_SECONDS)


def least_bytes(config: RunConfig) -> dict[str, int]:
    """The memory that training needs at the very least, by what would reduce it."""
    model, (shape, length, answers, sequences) = config.model, sizes(config)
    widths = 4 + MLP_MATRICES[model.mlp] * model.mlp_ratio  # of a block's matrices, and of what they produce
    weights = model.depth * widths * model.width**2 + shape.inputs * model.width
    activations = (model.layers - 1) * length * widths * model.width + length * 4 * model.width
    return {
        "width, depth or mlp_ratio": 12 * weights,  # each in float32, with its gradient and its momentum
        "batch or sequence": sequences * (2 * activations + 8 * answers * shape.outputs),
        "eval_size": config.task.evaluation_bytes(),
    }


def check_memory(config: RunConfig, device: torch.device) -> None:
    """Refuse settings that are each within their limit, but together cannot fit."""
    needs = least_bytes(config)
    if device.type == "cuda":
        del needs["eval_size"]  # evaluation data goes to the GPU a part at a time
        memory = torch.cuda.get_device_properties(device).total_memory
    else:
        memory = psutil.virtual_memory().total
    # The three peak at different moments, so only the largest is certain.
    remedy, most = max(needs.items(), key=lambda item: item[1])
    if most > memory:
        raise InputError(
            f"{config.key} needs at least {most / 1e9:,.1f} GB of memory, and {device} has {memory / 1e9:,.1f} GB. "
            f"Use a smaller {remedy}."
        )


@contextmanager
def memory_errors(config: RunConfig) -> Iterator[None]:
    """`check_memory` knows only a lower bound, and not every cap. PyTorch's own error on a CPU has no type."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
            raise InputError(f"{config.key} ran out of memory. Use a smaller batch, width or eval_size.") from None
        raise

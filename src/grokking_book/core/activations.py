"""Read and replace activations by name. Every analysis is built from these two tools."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from ..errors import unknown
from .model import EVERY_POSITION, Hook, Transformer

CHUNK_TOKENS = 4096  # in a forward pass, which bounds memory however much is evaluated


@contextmanager
def hooks(model: Transformer, by_name: Mapping[str, Hook]) -> Iterator[None]:
    """Inside the block, call each function on the activation it names.

    A function that returns a tensor replaces the activation. Blocks nest, and outer hooks run first.
    """
    known = model.activation_names()
    for name in by_name:
        if name not in known:
            raise unknown("activation", name, known)
    outer = model.active_hooks
    model.active_hooks = (*outer, *by_name.items())
    try:
        yield
    finally:
        model.active_hooks = outer


def patch(value: Tensor | float, index: tuple[int | slice, ...] = ()) -> Hook:
    """A hook that writes `value` at `index` of an activation, such as `numpy.s_[:, -1]`."""

    def replace(activation: Tensor) -> Tensor:
        patched = activation.clone()
        patched[index] = value
        return patched

    return replace


def in_chunks(function: Callable[..., Sequence[Tensor]], *columns: Tensor, tokens_each: int) -> list[Tensor]:
    """A function's tensors for all the rows of some columns, computed a few rows at a time and gathered on the CPU."""
    rows, found = max(1, CHUNK_TOKENS // tokens_each), list[Tensor]()
    for start in range(0, max(1, len(columns[0])), rows):
        parts = function(*(column[start : start + rows] for column in columns))
        # Filled in place: small results kept from each chunk would fragment the heap, and memory would grow.
        found = found or [torch.empty(len(columns[0]), *part.shape[1:], dtype=part.dtype) for part in parts]
        for whole, part in zip(found, parts, strict=True):
            whole[start : start + rows] = part
    return found


@torch.no_grad()
def outputs(model: Transformer, inputs: Tensor, at: slice = EVERY_POSITION) -> Tensor:
    """The model's outputs at positions `at`, on the CPU, for any number of inputs."""
    return in_chunks(lambda some: [model(some.to(model.device), at)], inputs, tokens_each=inputs.shape[1])[0]


@torch.no_grad()
def answers(model: Transformer, inputs: Tensor, by_name: Mapping[str, Hook] | None = None) -> Tensor:
    """The model's likeliest token after each prompt, under some hooks. They see all the prompts at once."""
    with hooks(model, by_name or {}):
        return model(inputs.to(model.device), slice(-1, None))[:, 0].argmax(-1).cpu()


@torch.no_grad()
def run_with_cache(
    model: Transformer, inputs: Tensor, names: str | Iterable[str] | None = None
) -> tuple[Tensor, dict[str, Tensor]]:
    """The model's output and copies of the named activations (all of them by default), on the CPU."""
    cache: dict[str, Tensor] = {}

    def keep(name: str) -> Hook:
        return lambda activation: cache.update({name: activation.to("cpu", copy=True)})

    names = [names] if isinstance(names, str) else names
    with hooks(model, {name: keep(name) for name in (model.activation_names() if names is None else names)}):
        return model(inputs.to(model.device)).cpu(), cache


def read(model: Transformer, inputs: Tensor, names: Sequence[str], at: int | slice = EVERY_POSITION) -> Tensor:
    """Some activations of one shape, for any number of inputs: [names, B, ...], cut to `at` on their second axis."""

    def some_of(some: Tensor) -> list[Tensor]:
        cache = run_with_cache(model, some, names)[1]
        return [cache[name][:, at] for name in names]

    return torch.stack(in_chunks(some_of, inputs, tokens_each=inputs.shape[1]))

"""Read and replace activations by name. Every analysis is built from these two tools."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from ..errors import unknown
from .model import Hook, Transformer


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


@torch.no_grad()
def run_with_cache(
    model: Transformer, inputs: Tensor, names: Iterable[str] | None = None
) -> tuple[Tensor, dict[str, Tensor]]:
    """The model's output and copies of the named activations (all of them by default), on the CPU."""
    cache: dict[str, Tensor] = {}

    def keep(name: str) -> Hook:
        return lambda activation: cache.update({name: activation.to("cpu", copy=True)})

    with hooks(model, {name: keep(name) for name in (model.activation_names() if names is None else names)}):
        return model(inputs.to(model.device)).cpu(), cache

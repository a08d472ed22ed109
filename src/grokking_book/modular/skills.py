"""What a model and its parts do: the query grid, attention, neurons, similarity, ablation and probes."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.activations import hooks
from ..core.analysis import collect, probe
from ..core.config import stream
from ..core.model import Hook, Transformer
from .arithmetic import examples, line_of, pairs, tokens
from .data import Data
from .scoring import Oracle, score

GRID_SHOTS = 2  # examples before the scanned one
KEY_HEADS = 3


def solved_queries(solver: Transformer | Oracle, grid: Tensor, p: int) -> Tensor:
    """[p²]: whether a model or an oracle is right on each query of a `query_grid`."""
    return score(solver, grid, p).right[:, -1] == 1  # an oracle's guess gets 1 / p


def attention_habits(model: Transformer, data: Data) -> dict[str, Tensor]:
    """For each head [layers, heads], over the later half of the hardest set's examples.

    `one_back` and `two_back` are the mean weights at those distances, for the role (x, y or z) where
    they are largest. The rest are read at y: the weight on `earlier` examples, the part of that which
    is on the query's `own_line` when there is such an example, and the `entropy` as a share of its limit.
    """
    triples = data.sets[data.hardest][:32]
    pattern = collect(model, tokens(triples), "pattern")  # [layers, B, H, T, T]
    length, start = pattern.shape[-1], 3 * (data.shots // 2)

    def back(distance: int) -> Tensor:
        weights = F.pad(pattern.mean(1).diagonal(-distance, -2, -1), (distance, 0))
        return torch.stack([weights[..., start + role :: 3].mean(-1) for role in range(3)]).amax(0)

    at_y, example = torch.arange(start + 1, length, 3), torch.arange(length) // 3
    rows, lines = pattern[..., at_y, :], line_of(triples[..., :2], data.p)[:, example]
    earlier = example[at_y, None] > example
    matches = (lines[:, at_y, None] == lines[:, None]) & earlier  # [B, queries, T]
    return {
        "one_back": back(1),
        "two_back": back(2),
        "earlier": (rows * earlier).sum(-1).mean((1, 3)),
        "own_line": (rows * matches[:, None]).sum((1, 3, 4)) / matches.any(-1).sum().clamp(min=1),
        "entropy": (torch.special.entr(rows).sum(-1) / (at_y + 1).log()).mean((1, 3)),
    }


def neuron_images(model: Transformer, data: Data) -> Tensor:
    """[layers, neurons, p²]: each neuron at the y token of every possible query."""
    return collect(model, tokens(data.grid(GRID_SHOTS)), "mlp_post", at=-1).mT


def explained(images: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """The share of each image's variance that its groups' means explain, and the means."""
    members = F.one_hot(groups).float()  # [queries, groups]
    sizes = members.sum(0)
    centred = images - images.mean(-1, keepdim=True)
    means = centred @ members / sizes.clamp(min=1)
    total = centred.square().sum(-1).clamp(min=1e-12)
    return means.square() @ sizes / total, means


def without_zeros(images: Tensor) -> Tensor:
    """Images [..., p²] less their row and column of zero, whose detectors would pass for any kind of neuron."""
    return images[..., pairs(math.isqrt(images.shape[-1])).all(1)]


def groupings(p: int) -> dict[str, Tensor]:
    """Three ways to sort the queries that have no zero into p - 1 groups."""
    inputs = pairs(p)
    groups = {"x": inputs[:, 0], "y": inputs[:, 1], "ratio": line_of(inputs, p)}
    return {name: without_zeros(group) - 1 for name, group in groups.items()}


def neuron_kinds(model: Transformer, data: Data) -> dict[str, Tensor]:
    """By layer, the share of neurons with over half of their variance explained by x, y or the ratio.

    `coverage` is the share of the p - 1 ratios at which some ratio neuron is within 80% of its peak.
    """
    if model.config.mlp == "none":
        return dict.fromkeys((*groupings(data.p), "coverage"), torch.zeros(model.config.layers))
    images = without_zeros(neuron_images(model, data))
    fits = {name: explained(images, groups) for name, groups in groupings(data.p).items()}
    share, means = fits["ratio"]
    strength = means.abs()
    fires = (strength >= 0.8 * strength.amax(-1, keepdim=True)) & (share[..., None] > 0.5)
    return {name: (fit[0] > 0.5).float().mean(1) for name, fit in fits.items()} | {
        "coverage": fires.any(1).float().mean(1)
    }


def unit_states(model: Transformer, grid: Tensor) -> Tensor:
    """[layers, p², D]: each block's output at the y token of every query of a grid, centred and of length 1."""
    states = collect(model, tokens(grid), "resid_post", at=-1)
    return F.normalize(states - states.mean(-1, keepdim=True), dim=-1)


def _cosines(model: Transformer, grid: Tensor, groups: Tensor) -> dict[str, Tensor]:
    """By layer, the mean cosine of queries in the `same` group and in `different` ones; no zeros take part."""
    kept = grid[:, -1, :2].all(1)
    states, members = unit_states(model, grid)[:, kept], F.one_hot(groups[kept]).float()
    count, within_pairs = len(members), members.sum(0).square().sum()
    within, total = (members.T @ states).square().sum((1, 2)), states.sum(1).square().sum(1)
    return {
        "same": (within - count) / (within_pairs - count),
        "different": (total - within) / (count**2 - within_pairs),
    }


def ratio_similarity(model: Transformer, data: Data) -> dict[str, Tensor]:
    """The cosines of queries on the `same` line, and on `different` ones."""
    return _cosines(model, data.grid(GRID_SHOTS), line_of(pairs(data.p), data.p))


def answer_similarity(model: Transformer, data: Data) -> list[Tensor]:
    """After 2, 5 and 16 examples: how much more alike the last block makes queries with one answer, over four tasks."""

    def gap(grid: Tensor) -> Tensor:
        found = _cosines(model, grid, grid[:, -1, 2])
        return (found["same"] - found["different"])[-1]

    grids = ([data.grid(min(shots, data.shots), task) for task in range(4)] for shots in (2, 5, 16))
    return [torch.stack([gap(grid) for grid in four]).mean() for four in grids]


def head_means(model: Transformer, triples: Tensor) -> Tensor:
    """[layers, tokens, heads, head size]: each head's mean output at each position."""
    return collect(model, tokens(triples), "z").mean(1).to(model.device)


def mean_hooks(means: Tensor, removed: Collection[tuple[int, int]]) -> dict[str, Hook]:
    """Hooks that make each (layer, head) in `removed` give its mean output."""

    def replace(layer: int, z: Tensor) -> Tensor:
        heads = [head for its_layer, head in removed if its_layer == layer]
        z = z.clone()  # [sequences, tokens, heads, head size]
        z[:, :, heads] = means[layer][:, heads]
        return z

    return {f"blocks.{layer}.z": partial(replace, layer) for layer, _ in removed}


def ablation(model: Transformer, data: Data, metric: str | None = None) -> dict[str, Any]:
    """Last-shot accuracy on the hardest set, by its own `metric` unless given one, with heads replaced by their means.

    `each` is [layers, heads]. `key_heads_only` keeps the last layer and the three heads below it whose
    loss hurts most. Means are taken at each position, over the familiar set.
    """
    triples, (layers, heads) = data.sets[data.hardest][:512], (model.config.layers, model.config.heads)
    means = head_means(model, data.sets[data.familiar][:256])

    def without(removed: list[tuple[int, int]]) -> float:
        with hooks(model, mean_hooks(means, removed)):
            return score(model, triples).summary()[metric or data.metric]

    each = {(layer, head): without([(layer, head)]) for layer in range(layers) for head in range(heads)}
    lower = sorted((head for head in each if head[0] < layers - 1), key=each.__getitem__)
    return {
        "intact": without([]),
        "each": torch.tensor(list(each.values())).view(layers, heads),
        "key_heads_only": without(lower[KEY_HEADS:]),
    }


def probes(model: Transformer, data: Data) -> dict[str, dict[str, list[float]]]:
    """By layer, the accuracy of linear probes at the query's y token, beside probes of shuffled labels.

    They are fitted on the familiar set and scored on the hardest. `a` and `b` are read at the last shot,
    `scale` is c in a one-shot prompt whose query is c times its example, and the query's own `x` shows
    that a probe can succeed.
    """
    read: list[dict[str, tuple[Tensor, Tensor]]] = []
    half = len(data.sets[data.hardest]) // 2
    parts = (slice(half), slice(half, None)) if data.familiar == data.hardest else (slice(None),) * 2
    for name, part in zip((data.familiar, data.hardest), parts, strict=True):
        triples, tasks = data.sets[name][part], data.tasks[name][part]
        last = collect(model, tokens(triples), "resid_post", at=-1)
        scale = 1 + torch.tensor(stream(0, len(read)).randint(data.p - 1, size=len(triples), dtype=np.int64))
        first = triples[:, 0, :2]
        one_shot = examples(tasks, torch.stack([first, scale[:, None] * first % data.p], 1), data.p, data.rule)
        scaled = collect(model, tokens(one_shot), "resid_post", at=-1)
        read.append(
            {
                "a": (last, tasks[:, 0]),
                "b": (last, tasks[:, 1]),
                "scale": (scaled, scale),
                "x": (last, triples[:, -1, 0]),
            }
        )

    def by_layer(target: str, shuffle: bool) -> list[float]:
        (fit, labels), (test, truth) = read[0][target], read[1][target]
        return [probe((a, labels), (b, truth), shuffle) for a, b in zip(fit, test, strict=True)]

    return {target: {"true": by_layer(target, False), "shuffled": by_layer(target, True)} for target in read[0]}

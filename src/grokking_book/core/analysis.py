"""Analyses that belong to no one paper: states in bulk, patching, the logit lens, PCA, probes and kNN."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from .activations import hooks, patch, read
from .model import EVERY_POSITION, Transformer

Array = Tensor | np.ndarray
Labels = TypeVar("Labels", Tensor, np.ndarray)


def _tensor(values: Array) -> Tensor:
    return values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def collect(model: Transformer, inputs: Array, point: str, at: int | slice = EVERY_POSITION) -> Tensor:
    """An activation, such as "resid_post", from every layer: [layers, B, ...], cut to `at` on its second axis."""
    return read(model, _tensor(inputs), [f"blocks.{layer}.{point}" for layer in range(model.config.layers)], at)


def _state_names(model: Transformer) -> list[str]:
    layers = model.config.layers
    return [*(f"blocks.{layer}.resid_pre" for layer in range(layers)), f"blocks.{layers - 1}.resid_post"]


def states(model: Transformer, inputs: Array) -> Tensor:
    """The residual stream [layers + 1, B, T, D]. Entry 0 is the embedding, and entry i follows block i."""
    return read(model, _tensor(inputs), _state_names(model))


def planted(model: Transformer, donors: Array, layer: int, at: slice) -> AbstractContextManager[None]:
    """Inside the block, entry `layer` of `states` is that of `donors` at the positions `at`."""
    name = _state_names(model)[layer]
    state = _tensor(donors[layer, :, at]).to(model.device)
    return hooks(model, {name: patch(state, np.s_[:, at])})


def lens_ranks(model: Transformer, stream: Array, tokens: Array) -> Tensor:
    """The logit lens: the rank, from 1, of `tokens` [B, K] in the states [..., B, D]."""
    logits = model.read_out(_tensor(stream).to(model.embed.weight)).cpu()  # [..., B, vocabulary]
    own = logits.gather(-1, _tensor(tokens).long().expand(*logits.shape[:-2], -1, -1))  # [..., B, K]
    return (logits[..., None, :] >= own[..., None]).sum(-1)  # how many score as high


def pca(points: Array, components: int) -> tuple[Tensor, Tensor]:
    """Points [N, D] on their first principal components, and the share of variance in each."""
    points = _tensor(points)
    centred = (points - points.mean(0)).double()
    variance, directions = torch.linalg.eigh(centred.T @ centred)
    top = directions.flip(1)[:, :components]
    top = top * top.gather(0, top.abs().argmax(0, keepdim=True)).sign()  # the same signs on any machine
    return (centred @ top).float(), (variance.flip(0)[:components] / variance.sum().clamp(min=1e-30)).float()


def neighbour_map(points: Array) -> Tensor:
    """Points [N, D] laid out in a plane by t-SNE, which keeps neighbours together. Far distances mean little."""
    from sklearn.manifold import TSNE

    if not (points := _tensor(points)).std(0).any():
        return torch.zeros(len(points), 2)
    layout = TSNE(perplexity=min(30, len(points) / 4), max_iter=500, random_state=0)
    return torch.from_numpy(layout.fit_transform(points.numpy()))


def probe(train: Sequence[Array], test: Sequence[Array], shuffle: bool = False) -> float:
    """Test accuracy of a linear discriminant, given (features, labels) twice. `shuffle` makes it a control."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    features, labels, queries, truth = map(np.asarray, (*train, *test))
    if len(np.unique(labels)) == 1:
        return float((truth == labels[0]).mean())
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a class with one member is no harm here
        classifier.fit(features.astype(float), shuffled(labels) if shuffle else labels)
    return float(classifier.score(queries, truth))


def decodability(points: Array, labels: Array, k: int = 10, groups: Array | None = None) -> Tensor:
    """For each point of [..., N, D], whether its k nearest other points vote for its own label.

    Distance is Euclidean. Of labels with equal votes, that of the nearest neighbour wins.
    A point's neighbours come from outside its own group, if `groups` [N] are given.
    """
    points, labels, k = _tensor(points).double(), _tensor(labels), min(k, len(labels) - 1)
    groups = torch.arange(len(labels)) if groups is None else _tensor(groups)
    distance = torch.cdist(points, points)  # [..., N, N]
    distance = distance.masked_fill(groups[:, None] == groups, torch.inf)
    nearest = distance.argsort(dim=-1, stable=True)[..., :k]  # [..., N, k], nearest first
    neighbours = labels[nearest]
    votes = (neighbours[..., None] == neighbours[..., None, :]).sum(-1)  # for each one's label
    winner = neighbours.gather(-1, votes.argmax(-1, keepdim=True))[..., 0]
    return winner == labels


def shuffled(labels: Labels) -> Labels:
    """The labels in a fixed random order, which makes a control of any test."""
    return labels[np.random.RandomState(0).permutation(len(labels))]


def by_label(values: Array, labels: Array) -> Tensor:
    """The mean of values [..., N] for each label, as [..., labels]."""
    values, labels = _tensor(values), _tensor(labels)
    return torch.stack([values[..., labels == label].float().mean(-1) for label in labels.unique()], -1)


def correlation(x: Array, y: Array) -> np.ndarray:
    """Pearson's r along the last axis; 0 where either is constant."""
    x, y = np.asarray(x), np.asarray(y)
    x, y = x - x.mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    return (x * y).sum(-1) / np.sqrt((x**2).sum(-1) * (y**2).sum(-1)).clip(1e-12)


def crossing(x: np.ndarray, y: np.ndarray, level: float) -> float:
    """Where y first rises to `level`, interpolated and at least 1; infinity if it never does."""
    if not (y >= level).any():
        return np.inf
    around = slice(max(0, (first := int((y >= level).argmax())) - 1), first + 1)
    return max(1.0, float(np.interp(level, y[around], x[around])))

"""Analyses that belong to no one paper: activations in bulk, PCA and linear probes."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .activations import run_with_cache
from .model import EVERY_POSITION, Transformer

CHUNK_TOKENS = 4096  # in a forward pass, which bounds memory however much is evaluated


def chunks(rows: Tensor, tokens_each: int) -> tuple[Tensor, ...]:
    return rows.split(max(1, CHUNK_TOKENS // tokens_each))


def collect(model: Transformer, inputs: Tensor, point: str, at: int | slice = EVERY_POSITION) -> Tensor:
    """An activation, such as "resid_post", from every layer: [layers, B, ...], cut to `at` on its second axis."""
    names = [f"blocks.{layer}.{point}" for layer in range(model.config.layers)]
    parts = []
    for chunk in chunks(inputs, inputs.shape[1]):
        cache = run_with_cache(model, chunk, names)[1]
        parts.append(torch.stack([cache[name][:, at] for name in names]))
    return torch.cat(parts, 1)


def pca(points: Tensor, components: int) -> tuple[Tensor, Tensor]:
    """Points [N, D] on their first principal components, and the share of variance in each."""
    centred = (points - points.mean(0)).double()
    variance, directions = torch.linalg.eigh(centred.T @ centred)
    top = directions.flip(1)[:, :components]
    top = top * top.gather(0, top.abs().argmax(0, keepdim=True)).sign()  # the same signs on any machine
    return (centred @ top).float(), (variance.flip(0)[:components] / variance.sum().clamp(min=1e-30)).float()


def probe(train: Sequence[Tensor], test: Sequence[Tensor], shuffle: bool = False) -> float:
    """Test accuracy of a linear discriminant, given (features, labels) twice. `shuffle` makes it a control."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    features, labels = (part.numpy() for part in train)
    if len(np.unique(labels)) == 1:
        return float((test[1] == labels[0]).float().mean())
    labels = np.random.RandomState(0).permutation(labels) if shuffle else labels
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a class with one member is no harm here
        classifier.fit(features.astype(float), labels)
    return float(classifier.score(test[0].numpy(), test[1].numpy()))

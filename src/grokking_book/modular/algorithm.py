"""The two-block model's algorithm, written out, and how far a model agrees with it."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..core.model import Transformer
from .arithmetic import by_logarithm, primitive_roots, tokens
from .circles import main_frequencies
from .data import Data
from .scoring import predict, score

SEQUENCES = 256


def written_algorithm(prompt: np.ndarray, p: int, frequencies: Sequence[int]) -> int:
    """The answer to a prompt x y z x y z ... x y."""
    # Embed: a hand on each clock, at the angle of the number's logarithm. Zero has none.
    g, log = primitive_roots(p)[0], np.arange(p - 1)
    clocks = np.zeros((p, len(frequencies)), dtype=complex)
    angles = 2 * np.pi * np.outer(log, frequencies) / (p - 1)
    clocks[[pow(g, int(k), p) for k in log]] = np.exp(1j * angles)
    x, y, z = prompt[0::3], prompt[1::3], prompt[2::3]
    # Block 1 divides, by turning back. On the line x = 0, y stands in for x.
    size = clocks[np.where(x > 0, x, y)]
    axes = np.c_[(x == 0) & (y > 0), (y == 0) & (x > 0)]  # two lines that no clock shows
    line = np.c_[clocks[y] * clocks[x].conj(), axes]  # y / x
    slope = clocks[z] * size[:-1].conj()  # z / x
    # Block 2 attends to the example on the nearest line, and turns its slope by x.
    nearest = (line[:-1] @ line[-1].conj()).real.round(9).argmax()
    answer = slope[nearest] * size[-1]
    # Read out the number whose hands agree best.
    return int((clocks @ answer.conj()).real.round(9).argmax())


def with_frequencies(model: Transformer, frequencies: Sequence[int]) -> Transformer:
    """A copy whose embeddings of non-zero numbers keep only their mean and these frequencies."""
    edited, order = copy.deepcopy(model), by_logarithm(model.shape.outputs)
    waves = torch.fft.rfft(model.embed.weight.detach().cpu()[order], dim=0)
    kept = torch.isin(torch.arange(len(waves)), torch.tensor([0, *frequencies]))
    filtered = torch.fft.irfft(waves * kept[:, None], n=len(order), dim=0)
    edited.embed.weight.data[order] = filtered.to(model.device)
    return edited


def agreement(model: Transformer, data: Data) -> dict[str, float]:
    """How often the written algorithm, on the model's frequencies, gives its answer to the hardest set's queries.

    Queries that repeat an input are left out. On `unmatchable` ones, both can only guess.
    """
    triples, frequencies = data.sets[data.hardest][:SEQUENCES], main_frequencies(model)
    written = [
        [written_algorithm(prompt[:end], data.p, frequencies) for end in range(5, len(prompt) + 1, 3)]
        for prompt in tokens(triples).numpy()
    ]
    same = (torch.tensor(written) == predict(model, triples).argmax(-1)[:, 1:]).float()
    scores = score(model, triples)
    fresh, matchable = scores.fresh[:, 1:], scores.matchable[:, 1:]
    return {"matchable": float(same[fresh & matchable].mean()), "unmatchable": float(same[fresh & ~matchable].mean())}


def frequency_ablation(model: Transformer, data: Data) -> dict[str, Any]:
    """Last-shot accuracy on the hardest set's matchable queries, with frequencies cut from the embeddings.

    The embeddings keep `only` their `main` frequencies, or go `without` those, or without each frequency in turn.
    """
    own, every = main_frequencies(model), range(1, data.p // 2 + 1)

    def keeping(frequencies: Sequence[int]) -> float:
        return score(with_frequencies(model, frequencies), data.sets[data.hardest][:SEQUENCES]).summary()["matchable"]

    return {
        "main": own,
        "intact": keeping(every),
        "only": keeping(own),
        "without": keeping([f for f in every if f not in own]),
        "without_each": [keeping([f for f in every if f != cut]) for cut in every],
    }

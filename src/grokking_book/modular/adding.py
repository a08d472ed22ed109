"""How the MLPs get from two fetched slopes to the answer, though they hold numbers only as logarithms.

They use w = w1 · f(w2 / w1): divide, look the ratio up in a table f that depends on the two multiples, and multiply.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.activations import answers, patch, read
from ..core.analysis import by_label
from ..core.config import stream
from ..core.model import Transformer
from .arithmetic import inverses, pairs, tokens
from .combining import DRAWS, Circuit, find_circuit, with_multiples
from .data import Data
from .oracles import regression
from .quantities import stream_points

CONTEXTS = 2  # draws of the query and of the examples' x


def every_two_slopes(wanted: Tensor, p: int, context: int) -> tuple[Tensor, dict[str, Tensor]]:
    """Triples [(p - 1)², 3, 3] that differ only in their two examples' slopes, and what might matter about those."""
    w1, w2 = pairs(p)[pairs(p).all(1)].T
    triples = with_multiples(pairs(p), wanted[None], p, stream(0, DRAWS, CONTEXTS, context)).repeat(len(w1), 1, 1)
    triples[:, :2, 2] = torch.stack([w1, w2], 1) * triples[:, :2, 0] % p
    triples[:, 2, 2] = regression(triples, p)[:, 2].argmax(-1)
    ratio, product = w2 * inverses(p)[w1] % p, w1 * w2 % p
    return triples, {"first": w1, "second": w2, "ratio": ratio, "product": product}


def part_of(states: Tensor, labels: Tensor) -> Tensor:
    """The part of some states [B, D] that their labels [B], from 1 up, explain: each label's mean, less that of all."""
    return by_label((states - states.mean(0)).T, labels).T[labels - 1]


def favourite_pairs(circuit: Circuit) -> Tensor:
    """[2, 2]: the multiples that the heads want most of those that the model can use, and then two quite others."""
    first, second = circuit.pair
    wanted = first[:, None] + second - 1000 * (circuit.known < 0.75)
    wanted[:2], wanted[:, :2], found = -torch.inf, -torch.inf, []
    for _ in range(2):
        c1, c2 = divmod(int(wanted.fill_diagonal_(-torch.inf).argmax()), len(wanted))
        wanted[[c1, c2]] -= 1000
        wanted[:, [c1, c2]] -= 1000
        found.append([c1, c2])
    return torch.tensor(found)


def _at_point(model: Transformer, point: str, both: Tensor, context: int) -> dict[str, float]:
    p = model.shape.outputs
    (triples, labels), (others, _) = (every_two_slopes(wanted, p, context) for wanted in both)
    states, theirs = (read(model, tokens(one), [point], at=-1)[0] for one in (triples, others))
    parts = {name: part_of(states, values) for name, values in labels.items()}

    def gives(answer: Tensor, new: Tensor) -> float:
        replace = {point: patch(new.to(model.device), np.s_[:, -1])}
        return float((answers(model, tokens(triples), replace) == answer[:, -1, 2]).float().mean())

    total = (states - states.mean(0)).square().sum().clamp(min=1e-20)
    swapped = states - parts["ratio"] + part_of(theirs, labels["ratio"])
    return {name: float(part.square().sum() / total) for name, part in parts.items()} | {
        "three parts alone": gives(triples, states.mean(0) + parts["first"] + parts["second"] + parts["ratio"]),
        "without the ratio": gives(triples, states - parts["ratio"]),
        "without the product": gives(triples, states - parts["product"]),
        "swapped, own answer": gives(triples, swapped),
        "swapped, their answer": gives(others, swapped),
    }


def adding(model: Transformer, data: Data) -> dict[str, Any]:
    """At the query, for each point of the stream from the fetch on: shares of its variance, and of the answers.

    `first`, `second`, `ratio` and the control `product` are the variance that each explains. The rest are accuracies
    with the state changed. `swapped` takes the ratio's part from prompts with the same slopes and other multiples.
    """
    circuit = find_circuit(model, data)
    both, points = favourite_pairs(circuit), stream_points(model)
    points = [point for point in points if int(point.split(".")[1]) >= circuit.layer]
    found = [[_at_point(model, point, both, context) for context in range(CONTEXTS)] for point in points]
    means = {name: [np.mean([one[name] for one in draws]) for draws in found] for name in found[0][0]}
    return {"points": points, "multiples": both, **means}

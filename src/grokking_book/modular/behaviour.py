"""What a model does, seen from outside: accuracy by shots, and with wrong labels."""

import numpy as np
import torch
from torch import Tensor

from ..core.model import Transformer
from .data import Data
from .scoring import score


def shot_curves(model: Transformer, data: Data) -> dict[str, dict[str, Tensor]]:
    return {name: data.score(model, triples).by_shot() for name, triples in data.sets.items()}


def new_queries(model: Transformer, data: Data) -> dict[str, dict[str, float]]:
    """After a few numbers of shots, the accuracies on unseen tasks and queries when the examples' inputs are seen."""
    triples = data.new_queries()
    return {str(shots): score(model, triples[:, -shots - 1 :]).summary() for shots in (5, 8, 23) if shots <= data.shots}


def corrupt(triples: Tensor, wrong: Tensor, p: int) -> Tensor:
    """A copy in which the z of each example marked in `wrong` [B, N] is any other number."""
    shown = triples.clone()
    drawn = np.random.RandomState(0).randint(1, p, size=triples.shape[:2], dtype=np.int64)
    offsets = torch.tensor(drawn)
    shown[..., 2] = (shown[..., 2] + wrong * offsets) % p
    return shown


def wrong_labels(model: Transformer, data: Data) -> Tensor:
    """Accuracy against the true label after the hardest set's longest context, with 0, 1, 2... of its labels wrong."""
    triples = data.sets[data.hardest][:512]
    rank = torch.tensor(np.random.RandomState(data.shots).rand(len(triples), data.shots).argsort(1))
    wrong = (torch.nn.functional.pad(rank < count, (0, 1)) for count in range(data.shots // 2 + 1))
    return torch.stack(
        [score(model, triples, shown=corrupt(triples, one, data.p)).right[:, -1].mean() for one in wrong]
    )

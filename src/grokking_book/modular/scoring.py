"""Score a model or an oracle, query by query."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.activations import in_chunks, outputs
from ..core.model import Transformer
from ..errors import InputError
from .arithmetic import tokens
from .oracles import matchable

ANSWERS = slice(1, None, 3)  # z is predicted at the y token
Oracle = Callable[[Tensor, int], Tensor]


def predict(model: Transformer, triples: Tensor) -> Tensor:
    """The model's log-probabilities [B, N, p] for each example's z, given all before it."""
    return outputs(model, tokens(triples), ANSWERS).log_softmax(-1)  # at each y token


class Scores(NamedTuple):
    """Each is [B, N], with shots along the second axis."""

    right: Tensor  # 0 or 1; for a tie, the chance that breaking it at random is right
    loss: Tensor
    matchable: Tensor
    fresh: Tensor  # the query repeats no earlier input, so copying cannot answer it

    def by_shot(self) -> dict[str, Tensor]:
        """Means [N] over the fresh queries, NaN where there are none."""

        def mean(values: Tensor, mask: Tensor) -> Tensor:
            return torch.where(mask, values, 0).sum(0) / mask.sum(0)

        return {
            "accuracy": mean(self.right, self.fresh),
            "loss": mean(self.loss, self.fresh),
            "matchable": mean(self.right, self.fresh & self.matchable),
            "unmatchable": mean(self.right, self.fresh & ~self.matchable),
        }

    def summary(self) -> dict[str, float]:
        """Loss and accuracy over all shots, then three accuracies at the last."""
        last = {name: float(values[-1]) for name, values in self.by_shot().items()}
        return {
            "loss": float(self.loss[self.fresh].mean()),
            "accuracy": float(self.right[self.fresh].mean()),
            "last_shot": last["accuracy"],
            "matchable": last["matchable"],
            "unmatchable": last["unmatchable"],
        }


class Unsplit(Scores):
    """Scores under a rule to which ratio matching does not apply, so that its two accuracies are NaN."""

    def by_shot(self) -> dict[str, Tensor]:
        nothing = torch.full(self.right.shape[1:], torch.nan)
        return super().by_shot() | {"matchable": nothing, "unmatchable": nothing}


def mark(log_p: Tensor, triples: Tensor, p: int) -> Scores:
    """Mark log-probabilities [B, N, p] against the answers in triples [B, N, 3]."""
    inputs, z = triples[..., :2], triples[..., 2:]
    best = log_p == log_p.amax(-1, keepdim=True)  # the top answer, or all that tie
    right = best.gather(-1, z)[..., 0] / best.sum(-1)
    loss = -log_p.gather(-1, z)[..., 0]
    same = (inputs[:, :, None] == inputs[:, None]).all(-1)  # [B, N, N]
    repeats = same.tril(-1).any(-1)
    return Scores(right, loss, matchable(triples, p), fresh=~repeats)


def score(solver: Transformer | Oracle, triples: Tensor, p: int | None = None, shown: Tensor | None = None) -> Scores:
    """Score each z of triples [B, N, 3]. An oracle needs `p`; a model knows it.

    The solver reads `shown`, such as a copy with wrong labels, in place of the triples if it is given.
    """
    p = solver.shape.outputs if isinstance(solver, Transformer) else p
    if p is None:
        raise InputError("Scoring an oracle needs p.")

    def marked(true: Tensor, read: Tensor) -> Scores:
        log_p = predict(solver, read) if isinstance(solver, Transformer) else solver(read, p).log()
        return mark(log_p, true, p)

    return Scores(*in_chunks(marked, triples, triples if shown is None else shown, tokens_each=3 * triples.shape[1]))

"""Three reference solvers. Each maps triples [B, N, 3] to a distribution over z, [B, N, p].

Entry k is the k-shot prediction: it reads the first k examples and the inputs of the next. Where a
solver's rule does not apply, it guesses uniformly.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import Rule, examples, inverses, linear, pairs


def _determinants(triples: Tensor, p: int) -> Tensor:
    """[B, N, N]: entry (i, j) is x_i y_j - y_i x_j, which is zero when inputs i and j share a line."""
    x, y = triples[..., 0], triples[..., 1]
    return (x[:, :, None] * y[:, None] - y[:, :, None] * x[:, None]) % p


def _matches(triples: Tensor, p: int) -> Tensor:
    """[B, N, N]: whether input i is a multiple of an earlier, non-zero input j."""
    return ((_determinants(triples, p) == 0) & triples[:, None, :, :2].any(-1)).tril(-1)


def matchable(triples: Tensor, p: int) -> Tensor:
    """[B, N]: whether ratio matching can solve each query. (0, 0) is zero times any example."""
    at_origin = ~triples[..., :2].any(-1)
    at_origin[:, 0] = False
    return _matches(triples, p).any(-1) | at_origin


def _answer_or_guess(answer: Tensor, solved: Tensor, p: int) -> Tensor:
    return torch.where(solved[..., None], F.one_hot(answer % p, p).float(), 1 / p)


def ratio_matching(triples: Tensor, p: int) -> Tensor:
    """Find an earlier input of which the query is c times, and answer c times its z."""
    x, y, z = triples.unbind(-1)
    radius = torch.where(x > 0, x, y)
    source = _matches(triples, p).int().argmax(-1)
    return _answer_or_guess(radius * (z * inverses(p)[radius]).gather(1, source), matchable(triples, p), p)


def regression(triples: Tensor, p: int) -> Tensor:
    """Write the query as c1, c2 times the first two independent inputs, and answer c1 z1 + c2 z2.

    Until two independent inputs have appeared, this is ratio matching.
    """
    rows, det, z = torch.arange(len(triples)), _determinants(triples, p), triples[..., 2]
    first = triples[..., :2].any(-1).int().argmax(-1)
    second = (det[rows, first] != 0).int().argmax(-1)
    pivot = det[rows, first, second][:, None]
    answer = (det[rows, :, second] * z[rows, first, None] + det[rows, first] * z[rows, second, None]) * inverses(p)[
        pivot
    ]
    solved = (pivot != 0) & (torch.arange(triples.shape[1]) > second[:, None])
    return torch.where(solved[..., None], F.one_hot(answer % p, p).float(), ratio_matching(triples, p))


def bayes(triples: Tensor, p: int, tasks: Tensor | None = None, rule: Rule = linear) -> Tensor:
    """The posterior vote of the tasks that fit every example so far, all equally likely at the start.

    By default the candidates are all p² tasks, which no solver can beat on an unseen one. Given only
    the training tasks this is the perfect memoriser, left to guess once none of them fits.
    """
    tasks = pairs(p) if tasks is None else tasks
    fits = torch.ones(len(triples), len(tasks), dtype=torch.bool)
    votes = torch.zeros(*triples.shape[:2], p)
    for shot, example in enumerate(triples.unbind(1)):
        answers = examples(tasks, example[:, :2], p, rule)[..., 2].T  # [B, tasks]
        votes[:, shot].scatter_add_(1, answers, fits.float())
        fits &= answers == example[:, 2:]
    return F.normalize(votes + (votes.sum(-1, keepdim=True) == 0), p=1, dim=-1)


ORACLES = {"ratio matching": ratio_matching, "regression": regression, "Bayes-optimal": bayes}

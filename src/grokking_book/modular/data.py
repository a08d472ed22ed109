"""The sequences on which a model is analysed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..core.config import stream
from ..core.model import Transformer
from ..errors import InputError, unknown
from .arithmetic import Rule, examples, linear, pairs, query_grid
from .oracles import ORACLES, bayes
from .scoring import Oracle, Scores, Unsplit, score
from .splits import EVALUATION


def draw_sequences(
    tasks: Tensor, pool: Tensor, p: int, size: tuple[int, int], random: np.random.RandomState, rule: Rule = linear
) -> Tensor:
    """Triples [*size, 3] that take the tasks in turn. The last query repeats none of its context."""
    query = random.randint(len(pool), size=(size[0], 1), dtype=np.int64)
    others = query + random.randint(1, len(pool), size=(size[0], size[1] - 1), dtype=np.int64)
    inputs = pool[torch.tensor(np.hstack([others % len(pool), query]))]
    return examples(tasks[torch.arange(size[0]) % len(tasks)], inputs, p, rule)


@dataclass(frozen=True)
class Data:
    """Evaluation sets with the task of each sequence, from the most familiar set to the least."""

    p: int
    sets: dict[str, Tensor]  # triples [B, N, 3]
    tasks: dict[str, Tensor]  # [B, 2]
    rule: Rule = linear

    @classmethod
    def unsplit(cls, p: int, count: int, length: int) -> "Data":
        """One set, of any tasks and inputs, for a model whose splits are unknown."""
        random = stream(0, EVALUATION)
        tasks = pairs(p)[random.randint(p * p, size=count, dtype=np.int64)]
        return cls(p, {"any": draw_sequences(tasks, pairs(p), p, (count, length), random)}, {"any": tasks})

    @property
    def familiar(self) -> str:
        return next(iter(self.sets))

    @property
    def hardest(self) -> str:
        return next(reversed(self.sets))

    @property
    def is_linear(self) -> bool:
        """Whether the rule is z = ax + by. With any other, no query counts as matchable."""
        return self.rule is linear

    @property
    def metric(self) -> str:
        """The accuracy at the last shot by which a set counts as solved."""
        return "matchable" if self.is_linear else "last_shot"

    def oracles(self) -> dict[str, Oracle]:
        """The oracles that apply to the rule. Ratio matching and regression assume z = ax + by."""
        return dict(ORACLES) if self.is_linear else {"Bayes-optimal": partial(bayes, rule=self.rule)}

    def oracle(self, name: str) -> Oracle:
        """One oracle, unless it does not apply to the rule."""
        if name not in ORACLES:
            raise unknown("oracle", name, ORACLES)
        if name not in self.oracles():
            raise InputError(f"The oracle {name!r} assumes z = ax + by. For this rule, use 'Bayes-optimal'.")
        return self.oracles()[name]

    def score(self, solver: Transformer | Oracle, triples: Tensor) -> Scores:
        """`modular.score`, which splits the queries by whether they are matchable only if the rule allows."""
        scores = score(solver, triples, self.p)
        return scores if self.is_linear else Unsplit(*scores)

    @property
    def shots(self) -> int:
        """The most examples that can come before a query."""
        return self.sets[self.hardest].shape[1] - 1

    def new_queries(self) -> Tensor:
        """The hardest set's tasks and last queries, after examples on the familiar set's inputs."""
        inputs = torch.cat([self.sets[self.familiar][:, :-1], self.sets[self.hardest][:, -1:]], 1)[..., :2]
        return examples(self.tasks[self.hardest], inputs, self.p, self.rule)

    def _without_zeros(self, index: int) -> int:
        return int(torch.argsort(~self.tasks[self.hardest].all(1), stable=True)[index])

    def grid_task(self, index: int = 0) -> Tensor:
        """The hardest set's `index`th task without a zero."""
        return self.tasks[self.hardest][self._without_zeros(index)]

    def grid(self, shots: int, index: int = 0) -> Tensor:
        """A query grid for `grid_task(index)`, after `shots` familiar inputs."""
        context = self.sets[self.familiar][self._without_zeros(index), :shots, :2]
        return query_grid(self.grid_task(index), context, self.p, self.rule)

"""The sequences on which a model is analysed."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.config import stream
from .arithmetic import examples, pairs, query_grid
from .splits import EVALUATION


def draw_sequences(tasks: Tensor, pool: Tensor, p: int, size: tuple[int, int], random: np.random.RandomState) -> Tensor:
    """Triples [*size, 3] that take the tasks in turn. The last query repeats none of its context."""
    query = random.randint(len(pool), size=(size[0], 1), dtype=np.int64)
    others = query + random.randint(1, len(pool), size=(size[0], size[1] - 1), dtype=np.int64)
    inputs = pool[torch.tensor(np.hstack([others % len(pool), query]))]
    return examples(tasks[torch.arange(size[0]) % len(tasks)], inputs, p)


@dataclass(frozen=True)
class Data:
    """Evaluation sets with the task of each sequence, from the most familiar set to the least."""

    p: int
    sets: dict[str, Tensor]  # triples [B, N, 3]
    tasks: dict[str, Tensor]  # [B, 2]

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
    def shots(self) -> int:
        """The most examples that can come before a query."""
        return self.sets[self.hardest].shape[1] - 1

    def new_queries(self) -> Tensor:
        """The hardest set's tasks and last queries, after examples on the familiar set's inputs."""
        inputs = torch.cat([self.sets[self.familiar][:, :-1], self.sets[self.hardest][:, -1:]], 1)[..., :2]
        return examples(self.tasks[self.hardest], inputs, self.p)

    def grid(self, shots: int, index: int = 0) -> Tensor:
        """A query grid after `shots` familiar inputs, for the hardest set's `index`th task without a zero."""
        tasks = self.tasks[self.hardest]
        index = int(torch.argsort(~tasks.all(1), stable=True)[index])
        return query_grid(tasks[index], self.sets[self.familiar][index, :shots, :2], self.p)

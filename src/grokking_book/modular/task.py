"""The modular task: training batches, with or without a curriculum, and the four evaluation sets."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core.config import Shape, stream
from ..core.model import Transformer
from ..core.task import Batch, Task
from ..errors import unknown
from .arithmetic import examples, inverses, line_of, tokens
from .circles import clock_progress
from .config import ModularConfig, Stage
from .data import Data, draw_sequences
from .encoding import task_encoding
from .measurements import MEASUREMENTS
from .scoring import ANSWERS, score
from .splits import EVALUATION, split_inputs, split_tasks

SETS = {
    "id_train": "seen tasks, seen inputs",
    "id_test": "seen tasks, unseen inputs",
    "ood_train": "unseen tasks, seen inputs",
    "ood_test": "unseen tasks, unseen inputs",
}
ANALYSED = 1024  # sequences of each set in a stored measurement
FINAL_EVALUATION = 8  # times eval_size


class ModularTask(Task):
    answers = ANSWERS

    def __init__(self, config: ModularConfig) -> None:
        self.config, self.p = config, config.p
        p = config.p
        self.shape = Shape(inputs=p, outputs=p, context=3 * config.examples - 1)
        self.stages = len(config.curriculum)
        self.id_tasks, self.ood_tasks = map(
            torch.tensor, split_tasks(p, config.n_tasks, config.task_rule, config.data_seed)
        )
        self.train_inputs, self.test_inputs = map(torch.tensor, split_inputs(p, config.alpha, config.data_seed))
        x, y = self.train_inputs.T
        self.inverses = inverses(p)
        self.lines = line_of(self.train_inputs, p).clamp(max=p)
        self.has_vertical = bool((self.lines == p).any())
        self.radius = torch.where(x > 0, x, torch.where(y > 0, y, p)).float()
        self.line_rank = torch.where(self.lines % p == 0, 1, self.lines + 1).float()

    def _draw(self, rows: int, stage: Stage, generator: torch.Generator) -> Tensor:
        """Indices [rows, examples] of training inputs, drawn with replacement."""
        length = min(stage.examples or self.config.examples, self.config.examples)
        device = self.lines.device

        def uniform(count: int) -> Tensor:
            return torch.randint(len(self.lines), (rows, count), generator=generator, device=device)

        def weighted(weights: Tensor, count: int) -> Tensor:
            # Inverse-CDF sampling, since torch.multinomial makes the host wait for its checks.
            cumulative = weights.expand(rows, -1).cumsum(1)
            levels = torch.rand(rows, count, generator=generator, device=device) * cumulative[:, -1:]
            return torch.searchsorted(cumulative, levels, right=True).clamp(max=len(self.lines) - 1)

        if not (stage.lines or stage.skew or stage.basis):
            return uniform(length)
        weights = self.radius**-stage.skew
        if stage.basis:
            first = weighted(weights * self.line_rank ** -stage.basis[0], 1)
            second = weighted(weights * self.line_rank ** -stage.basis[1] * (self.lines[first] != self.lines), 1)
            rest = weighted(self._simplicity(first, second) ** stage.sum_skew, length - 2)
            return torch.cat([first, second, rest], 1)
        if stage.lines:
            chosen = self.lines[uniform(stage.lines)]
            vertical = torch.rand(rows, generator=generator, device=device) < stage.vertical * self.has_vertical
            chosen[:, 0] = torch.where(vertical, self.p, chosen[:, 0])
            weights = weights * (chosen[..., None] == self.lines).any(1)
        return weighted(weights, length)

    def _simplicity(self, first: Tensor, second: Tensor) -> Tensor:
        """1 / (c1 c2) [rows, inputs], where each training input is c1 first + c2 second. A zero counts as p."""

        def det(u: Tensor, v: Tensor) -> Tensor:
            return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]

        u, v, inputs = self.train_inputs[first], self.train_inputs[second], self.train_inputs
        c = torch.stack([det(inputs, v), det(u, inputs)]) * self.inverses[det(u, v) % self.p]
        return 1 / ((c - 1) % self.p + 1).prod(0)

    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        """Every task appears equally often, as nearly as `size` allows."""
        n_tasks, device = len(self.id_tasks), self.id_tasks.device
        slot = torch.arange(size, device=device)
        tasks = self.id_tasks[torch.rand(n_tasks, generator=generator, device=device).argsort()[slot % n_tasks]]
        settings = self.config.curriculum[stage] if stage < self.stages else Stage()
        if self.config.balanced:
            drawn = self._draw(-(-size // n_tasks), settings, generator)[slot // n_tasks]
        else:
            drawn = self._draw(size, settings, generator)
        triples, lines = examples(tasks, self.train_inputs[drawn], self.p), self.lines[drawn]
        seen = (lines[:, :, None] == lines[:, None]).tril(-1).any(-1)
        determined = (~seen).cumsum(1) > 2
        return Batch(
            tokens(triples), triples[..., 2], seen if settings.judged_on == "matchable" else ~seen & determined
        )

    def passed(self, stage: int, score: float, progress: float) -> bool:
        return score >= self.config.curriculum[stage].gate or progress >= self.config.curriculum[stage].deadline

    def sequences(self, name: str, count: int | None = None) -> Tensor:
        """Triples [count, examples, 3] of an evaluation set, the same at every call.

        Context and query both come from the set's inputs, and the last query repeats none of its context.
        """
        if name not in SETS:
            raise unknown("evaluation set", name, SETS)
        pool = (self.train_inputs if name.endswith("train") else self.test_inputs).cpu()
        size = count or self.config.eval_size, self.config.examples
        return draw_sequences(
            self._tasks(name), pool, self.p, size, stream(self.config.data_seed, EVALUATION, list(SETS).index(name))
        )

    def _tasks(self, name: str) -> Tensor:
        return (self.id_tasks if name.startswith("id") else self.ood_tasks).cpu()

    def data(self, count: int = ANALYSED) -> Data:
        """The four sets, `count` sequences each."""
        tasks = {name: self._tasks(name)[torch.arange(count) % len(self._tasks(name))] for name in SETS}
        return Data(self.p, {name: self.sequences(name, count) for name in SETS}, tasks)

    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        count = self.config.eval_size * (FINAL_EVALUATION if final else 1)
        found = {name: score(model, self.sequences(name, count)).summary() for name in SETS}
        if self.config.watch != "nothing":
            found["clocks"] = clock_progress(model.embed.weight.detach().cpu())
        if self.config.watch == "tasks":
            for kind, name in (("id_tasks", "id_train"), ("ood_tasks", "ood_train")):
                by_point = task_encoding(model, self.data(), name)
                found[kind] = {metric: float(values.max()) for metric, values in by_point.items()}
        return {f"{name}/{metric}": value for name, metrics in found.items() for metric, value in metrics.items()}

    def measurements(self) -> Mapping[str, Callable[[Transformer], Any]]:
        return {name: partial(measure, data=self.data()) for name, measure in MEASUREMENTS.items()}

    def describe(self) -> dict[str, Any]:
        names = ("id_tasks", "ood_tasks", "train_inputs", "test_inputs")
        return {"p": self.p, **{name: getattr(self, name).tolist() for name in names}}

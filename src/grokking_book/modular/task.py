"""The modular task: training batches, with or without a curriculum, and the four evaluation sets."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core.config import Shape, stream
from ..core.model import Transformer
from ..core.task import IGNORED, Batch, Task
from ..errors import unknown
from .arithmetic import examples, linear, tokens
from .circles import CONTEXTS, clearest, clock_progress, head_circles, ring_size
from .config import FINAL_EVALUATION, ModularConfig, Stage
from .data import Data, draw_sequences
from .encoding import task_encoding
from .measurements import measurements_for
from .sampler import Sampler
from .scoring import ANSWERS
from .splits import EVALUATION, split_inputs, split_tasks

SETS = {
    "id_train": "seen tasks, seen inputs",
    "id_test": "seen tasks, unseen inputs",
    "ood_train": "unseen tasks, seen inputs",
    "ood_test": "unseen tasks, unseen inputs",
}
ANALYSED = 1024  # sequences of each set in a stored measurement


class ModularTask(Task, config=ModularConfig):
    answers = ANSWERS
    main_metric = "ood_test/last_shot"

    def __init__(self, config: ModularConfig) -> None:
        self.config, self.p = config, config.p
        p = config.p
        self.shape = Shape(inputs=p, outputs=p, context=3 * config.examples - 1)
        self.stages = len(config.curriculum)
        self.id_tasks, self.ood_tasks = map(
            torch.tensor, split_tasks(p, config.n_tasks, config.task_rule, config.data_seed)
        )
        self.train_inputs, self.test_inputs = map(torch.tensor, split_inputs(p, config.alpha, config.data_seed))
        self.sampler = Sampler(config.n_tasks, self.train_inputs, p)
        self.rule = linear if config.is_linear else config.rule

    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        settings = self.config.curriculum[stage] if stage < self.stages else Stage()
        chosen = self.sampler.tasks(size, generator)  # [B]
        drawn = self._draw_inputs(size, settings, generator)  # [B, N]
        tasks, inputs = self.id_tasks[chosen], self.train_inputs[drawn]
        triples = examples(tasks, inputs, self.p, self.rule)  # [B, N, 3]
        trained, gated = self._queries_that_count(drawn, settings)
        targets = torch.where(trained, triples[..., 2], IGNORED)
        return Batch(tokens(triples), targets, gated)

    def _draw_inputs(self, size: int, settings: Stage, generator: torch.Generator) -> Tensor:
        """Indices [size, examples] into the training inputs. A balanced batch gives every task the same ones."""
        length, n_tasks = min(settings.examples or self.config.examples, self.config.examples), len(self.id_tasks)
        if not self.config.balanced:
            return self.sampler.inputs(size, length, settings, generator)
        drawn = self.sampler.inputs(-(-size // n_tasks), length, settings, generator)
        return drawn[torch.arange(size, device=drawn.device) // n_tasks]

    def _queries_that_count(self, drawn: Tensor, settings: Stage) -> tuple[Tensor, Tensor]:
        """Which queries are in the loss, and on which the stage is judged."""
        lines = self.sampler.lines[drawn]
        seen = (lines[:, :, None] == lines[:, None]).tril(-1).any(-1)
        determined, every = (~seen).cumsum(1) > 2, torch.ones_like(seen)
        gated = {"matchable": seen, "unmatchable": ~seen & determined, "all": every}[settings.judged_on]
        # Only a model that knows the training tasks by heart can do better than chance on a guess.
        return every if settings.guesses else seen | determined, gated

    def passed(self, stage: int, score: float, progress: float) -> bool:
        gate = self.config.curriculum[stage].gate
        return (gate is not None and score >= gate) or progress >= self.config.curriculum[stage].deadline

    def missed_stage(self, ends: Sequence[float]) -> str | None:
        for index, stage in enumerate(self.config.curriculum):
            unfinished = index >= len(ends)
            if stage.gate is not None and (unfinished or ends[index] >= stage.deadline):
                when = "the last step" if unfinished else "its deadline"
                remedy = "more depth, more width" if stage.judged_on == "unmatchable" else "a lower lr, more width"
                return (
                    f"Curriculum stage {index + 1} of {self.stages} had not reached {stage.gate:.0%} on "
                    f"{stage.judged_on} queries by {when}, so the model may lack what that stage and the later ones "
                    f"teach. Try more steps, {remedy} or another seed."
                )
        return None

    def follows_the_rule(self) -> bool:
        """Whether training batches obey the config's rule, as the evaluation sets do. A subclass's may not."""
        batch = self.batch(16, self.stages, torch.Generator().manual_seed(0))
        inputs = torch.stack([batch.inputs[:, 0::3], batch.inputs[:, 1::3]], -1)
        answers = examples(self.id_tasks[:, None], inputs, self.p, self.rule)[..., 2]  # [tasks, sequences, examples]
        return bool((answers == batch.targets).all(2).any(0).all())

    def to(self, device: torch.device) -> Task:
        self.sampler = Sampler(self.config.n_tasks, self.train_inputs.cpu(), self.p, device)
        return super().to(device)

    def sequences(self, name: str, count: int | None = None) -> Tensor:
        """Triples [count, examples, 3] of an evaluation set, the same at every call.

        Context and query both come from the set's inputs, and the last query repeats none of its context.
        """
        if name not in SETS:
            raise unknown("evaluation set", name, SETS)
        pool = (self.train_inputs if name.endswith("train") else self.test_inputs).cpu()
        size = count or self.config.eval_size, self.config.examples
        random = stream(self.config.data_seed, EVALUATION, list(SETS).index(name))
        return draw_sequences(self._tasks(name), pool, self.p, size, random, self.rule)

    def _tasks(self, name: str) -> Tensor:
        return (self.id_tasks if name.startswith("id") else self.ood_tasks).cpu()

    def data(self, count: int = ANALYSED) -> Data:
        """The four sets, `count` sequences each."""
        tasks = {name: self._tasks(name)[torch.arange(count) % len(self._tasks(name))] for name in SETS}
        return Data(self.p, {name: self.sequences(name, count) for name in SETS}, tasks, self.rule)

    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        data = self.data(self.config.eval_size * (FINAL_EVALUATION if final else 1))
        found = {name: data.score(model, triples).summary() for name, triples in data.sets.items()}
        if self.config.watch != "nothing":
            found["clocks"] = clock_progress(model.embed.weight.detach().cpu())
        if self.config.watch == "tasks":
            for kind, name in (("id_tasks", "id_train"), ("ood_tasks", "ood_train")):
                by_point = task_encoding(model, self.data(), name)
                found[kind] = {metric: float(values.max()) for metric, values in by_point.items()}
        if self.config.watch == "rings":
            best = clearest(head_circles(model, self.data(CONTEXTS), contexts=1))
            found["rings"] = {"score": best["score"], "size": ring_size(best)}
        if self.config.watch == "queries":
            found["ood_query"] = data.score(model, data.new_queries()).summary()
        return {f"{name}/{metric}": value for name, metrics in found.items() for metric, value in metrics.items()}

    def measurements(self) -> Mapping[str, Callable[[Transformer], Any]]:
        data = self.data()
        return {name: partial(measure, data=data) for name, measure in measurements_for(data).items()}

    def trained_and_tested(self) -> dict[str, tuple[Tensor, Tensor]]:
        digits = torch.tensor([self.p, 1])
        return {
            "tasks": (self.id_tasks.cpu() @ digits, self.ood_tasks.cpu() @ digits),
            "inputs": (self.train_inputs.cpu() @ digits, self.test_inputs.cpu() @ digits),
        }

    def describe(self) -> dict[str, Any]:
        names = ("id_tasks", "ood_tasks", "train_inputs", "test_inputs")
        return {"p": self.p, **{name: getattr(self, name).tolist() for name in names}}

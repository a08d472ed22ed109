"""Training and evaluation on a world's facts."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.activations import outputs
from ..core.config import Shape
from ..core.model import Transformer
from ..core.task import IGNORED, Batch, Task
from . import circuits, comparison, composition
from .config import ComparisonConfig, CompositionConfig, WorldConfig
from .world import Facts, World

CURVE_ITEMS = 1000  # of a split, at each evaluation but the last


def build_world(config: WorldConfig) -> World:
    if isinstance(config, CompositionConfig):
        return composition.build(config)
    assert isinstance(config, ComparisonConfig)
    return comparison.build(config)


def correct(model: Transformer, world: World, facts: Facts) -> Tensor:
    """For each fact, whether greedy decoding gives exactly its answer."""
    prompts, answers = world.prompts(facts), world.answers(facts)
    # If every answer token is the top one given the true ones before it, then decoding yields them all.
    inputs, at = torch.cat([prompts, answers[:, :-1]], 1), slice(prompts.shape[1] - 1, None)
    return (outputs(model, inputs, at).argmax(-1) == answers).all(1)


class ReasoningTask(Task, config=WorldConfig):
    main_metric = "id_test"

    def __init__(self, config: WorldConfig) -> None:
        self.config, self.world = config, build_world(config)
        world = self.world
        parts = [(world.prompts(world[name]), world.answers(world[name])) for name in world.trained]
        length = max(prompts.shape[1] + answers.shape[1] for prompts, answers in parts) - 1
        inputs, targets = [], []
        for prompts, answers in parts:  # padded on the right, where a causal model cannot see it
            padding = length + 1 - prompts.shape[1] - answers.shape[1]
            inputs.append(F.pad(torch.cat([prompts, answers[:, :-1]], 1), (0, padding)))
            targets.append(F.pad(answers, (prompts.shape[1] - 1, padding), value=IGNORED))
        read = torch.cat(targets).ne(IGNORED).any(0).nonzero()[:, 0].tolist()
        self.answers = slice(read[0], None, math.gcd(*np.diff(read)) or 1)
        self.inputs, self.targets = torch.cat(inputs), torch.cat(targets)[:, self.answers]
        self.shape = Shape(len(world.vocabulary), len(world.vocabulary), length)

    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        """Uniform over the atomic and inferred facts together."""
        rows = torch.randint(len(self.inputs), (size,), generator=generator, device=self.inputs.device)
        return Batch(self.inputs[rows], self.targets[rows])

    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        """Each split's accuracy, and the lens and tracing of training queries as `lens/TARGET/LAYER` and so on."""
        world, count = self.world, self.config.eval_size if final else min(self.config.eval_size, CURVE_ITEMS)
        metrics = {
            split: correct(model, world, world.sample(split, count)).float().mean().item() if len(facts) else np.nan
            for split, facts in world.splits.items()
        }
        queries = world.sample("train", circuits.ITEMS)
        for kind, analysis in (
            ("lens", circuits.lens),
            (circuits.stored_as(self.config, "strength"), circuits.strengths),
        ):
            for name, values in analysis(model, world, queries).items():
                metrics |= {f"{kind}/{name}/{layer}": value for layer, value in enumerate(values.tolist())}
        return metrics

    def measurements(self) -> Mapping[str, Callable[[Transformer], Any]]:
        return circuits.measurements(self.world)

    def trained_and_tested(self) -> dict[str, tuple[Tensor, Tensor]]:
        """An OOD fact is held out of training's inferences, even where it is stated."""
        world, queries = self.world, "chains" if isinstance(self.config, CompositionConfig) else "comparisons"
        asked = {name: facts.numbers() for name, facts in world.splits.items() if facts.format == world["train"].format}
        trained = [asked.pop(name) for name in world.trained if name in asked]
        return {
            queries: (torch.cat(trained), torch.cat(list(asked.values()))),
            f"facts behind {queries}": (world["id_atomic"].numbers(), world["ood_atomic"].numbers()),
        }

    def describe(self) -> dict[str, Any]:
        return {"splits": {name: len(facts) for name, facts in self.world.splits.items()}}

"""Training and evaluation on a mixture of regressions."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.config import Shape
from ..core.model import Transformer
from ..core.task import Batch, Task
from . import encoding, mixture, oracles
from .config import RegressionConfig
from .mixture import Problems


@cache
def _oracle_errors(config: RegressionConfig) -> dict[str, Tensor]:
    """Each solver's error [bases, examples] on the test sequences. They are for bases, not families."""
    test, solvers = mixture.held_out(config), {} if config.mixture == "families" else oracles.ORACLES
    return {name: encoding.squared_error(solve(test, config), test) for name, solve in solvers.items()}


class RegressionTask(Task, config=RegressionConfig):
    answers = encoding.X_TOKENS
    early_measurements = ("errors",)
    main_metric = "late_error"

    def __init__(self, config: RegressionConfig) -> None:
        self.config, self.bases, self.names = config, mixture.bases(config), mixture.names(config)
        self.shape = Shape(config.dimensions + 2 * config.repeat_x, 1, 2 * config.examples, vectors=True)
        self.stages = int(config.taught)

    @cached_property
    def test(self) -> Problems:
        return mixture.held_out(self.config)

    @property
    def sample(self) -> Problems:
        """The paper's 100 sequences of each basis, on which states are compared."""
        return self.test.first(100 * self.config.n_bases)

    @cached_property
    def donors(self) -> Problems:
        """The sequences that follow the test set, from which task vectors are made."""
        more = self.config.model_copy(update={"eval_size": self.config.eval_size + encoding.DONORS})
        return mixture.held_out(more).after(len(self.test.basis))

    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        """Fresh problems, so nothing can be memorised."""
        config = self.config
        source: dict[str, Any] = {"generator": generator, "device": self.bases.device}
        basis = torch.randint(config.n_bases, (size,), **source)
        weights = torch.randn(size, config.dimensions, **source) * self.bases[basis].sqrt()
        teaching = stage < self.stages
        if teaching and config.hint:
            weights = torch.where(torch.rand(size, 1, **source) < config.hint, weights.abs(), weights)
        x = torch.randn(size, config.examples, config.dimensions, **source)
        if teaching and config.openers:  # the same inputs whatever the basis, so only their y can give it away
            opened = torch.rand(size, 1, 1, **source) < config.openers
            x[:, : config.n_bases] = torch.where(opened, self.bases.sign(), x[:, : config.n_bases])
        y = mixture.outputs(config, x, weights, basis) + config.noise * torch.randn(size, config.examples, **source)
        return Batch(mixture.tokens(x, y, config.repeat_x)[:, :-1], y)

    def loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        return F.mse_loss(outputs[..., 0], batch.targets)

    def score(self, outputs: Tensor, batch: Batch) -> Tensor:
        return outputs.new_zeros(())  # hints and openers end by the clock

    def passed(self, stage: int, score: float, progress: float) -> bool:
        return progress >= self.config.hint_until

    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        return encoding.metrics(model, self.test, self.sample, self.config)

    def measurements(self) -> Mapping[str, Callable[[Transformer], Any]]:
        analyses = {"separation": encoding.separation, "pruning": encoding.pruning}
        return {
            # The same for any model, but lasso is slow enough to be worth storing.
            "oracles": lambda model: _oracle_errors(self.config),
            "errors": partial(encoding.errors, problems=self.test),
            "steering": lambda model: encoding.steering(model, self.donors, self.test),
            "rerouting": lambda model: encoding.rerouting(
                model, self.donors, self.test, oracles.each_basis(self.test, self.config)[0]
            ),
            **{name: partial(analysis, problems=self.sample) for name, analysis in analyses.items()},
        }

    def describe(self) -> dict[str, Any]:
        return {
            "bases": {name: mask.nonzero()[:, 0].tolist() for name, mask in zip(self.names, self.bases, strict=True)}
        }

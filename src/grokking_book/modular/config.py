"""The settings of the modular task."""

from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import Field, field_validator, model_validator
from torch import Tensor

from ..core.config import MAX_SEED, Settings, TaskConfig, stream
from .arithmetic import is_prime, linear
from .overflow import NoOverflow
from .splits import split_tasks

MAX_P = 251
FINAL_EVALUATION = 8  # times eval_size
Skew = Annotated[float, Field(ge=0, le=8)]


class Stage(Settings):
    """A curriculum stage: an easier way to draw a sequence's task and inputs from the training split."""

    lines: int = Field(0, ge=0, le=MAX_P, description="lines through the origin in a sequence; 0 for all")
    skew: Skew = Field(0, description="an input's weight is x^-skew (y^-skew where x = 0)")
    vertical: float = Field(0, ge=0, le=1, description="chance of making one line x = 0, which needs its own rule")
    apart: bool = Field(False, description="put each input of a sequence on a line of its own")
    walk: bool = Field(False, description="put the inputs on neighbouring lines in order: y/x = s, gs, g²s and so on")
    window: int = Field(0, ge=0, le=MAX_P, description="put them on so many neighbouring lines, in any order")
    strays: float = Field(0, ge=0, le=1, description="share of the inputs of a walk or a window that are on any line")
    review: float = Field(0, ge=0, le=1, description="share of the sequences that ignore `apart`, `walk` and `window`")
    guesses: bool = Field(True, description="also train on the queries that the examples so far cannot settle")
    examples: int = Field(0, ge=0, description="a shorter sequence for this stage; 0 for the usual")
    gate: float | None = Field(
        0.8, ge=0, le=1, description="accuracy at which the stage ends; null to run until its deadline"
    )
    judged_on: Literal["matchable", "unmatchable", "all"] = Field(
        "matchable", description="the gate's queries: matchable, unmatchable or all"
    )
    deadline: float = Field(0.6, gt=0, le=1, description="share of the run after which it ends regardless")
    # These can no longer be trained. Stored runs hold them, and their keys depend on them.
    basis: tuple[Skew, Skew] | None = None
    sum_skew: Skew = 0
    directions: int = 0
    newest: float = 0.25


class ModularConfig(TaskConfig):
    """In-context learning of z = ax + by mod p. For another rule, subclass this with a `kind` and a `rule`."""

    kind: ClassVar[str] = "modular"

    p: int = Field(29, ge=3, le=MAX_P, description="the modulus, a prime")
    n_tasks: int = Field(512, ge=1, description="tasks (a, b) seen in training")
    alpha: float = Field(0.6, gt=0, lt=1, description="share of the inputs (x, y) seen in training")
    examples: int = Field(32, ge=3, le=512, description="examples in a sequence")
    task_rule: Literal["rectangle", "random"] = Field("rectangle", description="rectangle or random")
    balanced: bool = Field(True, description="give the tasks of a batch the same inputs")
    curriculum: tuple[Stage, ...] = Field((), description="stages before the uniform inputs; [] for none")
    eval_size: int = Field(256, ge=1, le=1_000_000, description="sequences in each evaluation set")
    data_seed: int = Field(0, ge=0, le=MAX_SEED, description="for the splits and the evaluation sets")
    watch: Literal["nothing", "clocks", "tasks", "rings", "queries"] = Field(
        "nothing",
        description="at each evaluation, also measure `clocks` in the embeddings, and with them the encoding of "
        "`tasks`, the best head's `rings` or unseen `queries`",
    )

    def rule(self, a: Tensor, b: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """z, before the modulus, from tensors of whole numbers that have one shape."""
        return linear(a, b, x, y)

    @property
    def is_linear(self) -> bool:
        """Whether the rule is the paper's, as ratio matching and regression need."""
        if type(self).rule is ModularConfig.rule:
            return True
        numbers = torch.tensor(stream(0).randint(self.p, size=(4, 4096))).long()
        numbers[:, 0] = self.p - 1
        with NoOverflow():
            z = self.rule(*numbers.clone())
        if not isinstance(z, Tensor) or z.shape != numbers[0].shape or z.dtype != torch.long:
            raise ValueError(f"The rule of {type(self).__name__} should give a whole number for each a, b, x and y.")
        return bool(((z - linear(*numbers)) % self.p == 0).all())

    @field_validator("p")
    @classmethod
    def _prime(cls, p: int) -> int:
        if not is_prime(p):
            below, above = (next(filter(is_prime, side)) for side in (range(p, 1, -1), range(p, 2 * p)))
            raise ValueError(f"must be a prime, so that division works; try {below} or {above}")
        return p

    @model_validator(mode="after")
    def _splits_exist(self) -> Self:
        total, train = self.p**2, int(self.alpha * self.p**2)
        if self.n_tasks >= total:
            raise ValueError(
                f"n_tasks={self.n_tasks} is too many: p={self.p} has {total} tasks, and one must be held out. "
                f"Use at most {total - 1}."
            )
        if min(train, total - train) < 2:
            raise ValueError(
                f"alpha={self.alpha} splits the {total} inputs {train} to {total - train}. "
                "Choose one that leaves at least 2 on each side."
            )
        if self.task_rule == "rectangle" and self.n_tasks % 4:
            raise ValueError(
                f"n_tasks={self.n_tasks} cannot form rectangles. Use a multiple of 4, or task_rule=random."
            )
        split_tasks(self.p, self.n_tasks, self.task_rule, self.data_seed)
        return self

    @model_validator(mode="after")
    def _rule_fits(self) -> Self:
        named = next(base for base in type(self).__mro__ if vars(base).keys() & {"kind", "rule"})
        if "kind" not in vars(named):  # it would be given the runs of the rule that it replaces
            raise ValueError(f"Another rule needs a name, so give {named.__name__} a line such as kind = 'mine'.")
        for number, stage in enumerate(() if self.is_linear else self.curriculum, 1):
            if (stage.gate is not None and stage.judged_on != "all") or not stage.guesses:
                raise ValueError(
                    f"Curriculum stage {number} is made for z = ax + by, and does not apply to the rule of "
                    f"{type(self).__name__}. Use curriculum=[], or stages with judged_on='all'."
                )
        return self

    def idle(self) -> dict[str, str]:
        return {} if self.curriculum else {"curriculum_decay": "there is no curriculum"}

    def mean_length(self) -> float:
        """Stages that end at a gate are taken to be brief."""
        done = examples = 0.0
        for stage in self.curriculum:
            if stage.gate is None and stage.deadline > done:
                examples += (stage.deadline - done) * min(stage.examples or self.examples, self.examples)
                done = stage.deadline
        return examples / self.examples + 1 - done

    def retired(self) -> str | None:
        if any(stage.basis or stage.directions for stage in self.curriculum):
            return "Its curriculum has `basis` or `directions`, which have been removed. Use `walk` and `window`."
        return None

    def evaluation_bytes(self) -> int:
        return FINAL_EVALUATION * self.eval_size * self.examples * 3 * 8  # triples of 64-bit numbers

    def implied(self, changes: dict[str, Any]) -> dict[str, Any]:
        """A new p keeps the share of all tasks that is trained on."""
        p = changes.get("p")
        if not isinstance(p, int) or p == self.p or not 3 <= p <= MAX_P:
            return {}
        return {"n_tasks": max(4, int(self.n_tasks * (p / self.p) ** 2) // 4 * 4)}

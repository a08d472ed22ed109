"""Which runs answer the paper's questions, at a scale and with a reader's changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from ..core.claims import Claim, NotRun, Result
from ..core.config import MAX_SEED, RunConfig, Settings
from ..core.cost import duration, estimate_seconds
from ..core.device import choose_device
from ..core.errors import InputError, unknown
from ..core.progress import say
from ..core.runs import find_run, get_run
from ..core.store import Run
from .config import ModularConfig
from .recipes import DEEP, MODULAR, P29, PAPER, PHASE, PLAIN, QUICK
from .subject import Subject

SEEDS = 3


@dataclass(frozen=True)
class Plan:
    """The configs and grids of one scale."""

    models: dict[str, RunConfig]  # by role
    task_counts: tuple[int, ...]
    alphas: tuple[float, ...]  # the last is the line along which depth and p vary
    depth_counts: tuple[int, ...]
    depths: tuple[int, ...]
    moduli: tuple[int, ...]
    repeated: tuple[tuple[int, float], ...] = ()  # (task count, alpha) of the cells that get three seeds


_BRIEF = QUICK.set(steps=400, examples=8, batch=32, evaluations=8, eval_size=64, snapshots=())
_PAPER_DEEP = PAPER.set(depth=4, n_tasks=384, alpha=0.8, batch=1536)
PLANS = {
    "book": Plan(
        {
            "everyday": MODULAR,
            "analysed": P29,
            "deep": DEEP,
            "memoriser": P29.set(n_tasks=4, examples=16, steps=2000, snapshots=()),
            "plain": PLAIN,
            "cell": PHASE,
            "transient": PHASE.set(depth=6, n_tasks=16, steps=6000, evaluations=40, seed=1),
        },
        task_counts=(4, 8, 12, 16, 24, 32, 128),
        alphas=(0.3, 0.5, 0.7, 0.9),
        depth_counts=(8, 16, 32, 128),
        depths=(1, 2, 4, 6),
        moduli=(7, 11),
    ),
    "quick": Plan(
        {
            "everyday": QUICK,
            "analysed": QUICK,
            "deep": QUICK.set(depth=4, snapshots=()),
            "memoriser": _BRIEF.set(n_tasks=4),
            "plain": _BRIEF.set(curriculum=()),
            "cell": _BRIEF,
            "transient": _BRIEF.set(depth=4, n_tasks=12, steps=600),
        },
        task_counts=(4, 36),
        alphas=(0.4, 0.85),
        depth_counts=(4, 36),
        depths=(1, 2),
        moduli=(5,),
    ),
    "paper": Plan(
        {
            "everyday": PAPER,
            "analysed": PAPER,
            "deep": _PAPER_DEEP,
            "memoriser": PAPER.set(n_tasks=8),
            "plain": PAPER,  # the paper has no curriculum to control for
            "cell": PAPER.set(depth=6, snapshots=()),
            "transient": PAPER.set(depth=6, n_tasks=256, snapshots=()),
        },
        task_counts=(8, 16, 32, 64, 128, 256, 512),
        alphas=(0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
        depth_counts=(8, 16, 32, 64, 128, 256, 512),
        depths=(1, 2, 4, 6),
        moduli=(37, 47),
    ),
}


class Parameters(Settings):
    """What a reader can set. Zero, or empty, keeps the scale's own value."""

    scale: Literal["book", "quick", "paper"] = "book"
    seed: int = Field(0, ge=0, le=MAX_SEED - 100)
    device: str = "auto"
    fresh: bool = False
    n_seeds: int = Field(0, ge=0, le=100)
    p: int = 0
    n_tasks: int = 0
    alpha: float = 0
    depth: int = 0
    steps: int = 0
    task_rule: Literal["", "random", "rectangle"] = ""
    task_counts: tuple[int, ...] = Field((), max_length=100)
    alphas: tuple[float, ...] = Field((), max_length=100)
    depths: tuple[int, ...] = Field((), max_length=100)
    checkpoint: str = ""

    @field_validator("task_counts", "alphas", "depths", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        """Plain papermill passes `[1,4]` as text, and one value needs no brackets."""
        if isinstance(value, str):
            return value.strip("[] ").replace(",", " ").split()
        return value if isinstance(value, list | tuple) else [value]


Line = dict[int, list[Run]]  # the seeds' runs at each task count


class Study:
    """The runs behind a chapter, found or trained when first asked for.

    Keywords are a chapter's parameters. Each run is validated here, before any trains.
    """

    def __init__(self, *, train: bool = True, **parameters: Any) -> None:
        self.given = given = Parameters.parse(parameters)
        self.train, self.plan = train, PLANS[given.scale]
        self._runs: dict[RunConfig, Run] = {}
        choose_device(given.device)
        self.changes = {
            name: value
            for name in ("p", "n_tasks", "alpha", "depth", "steps", "task_rule")
            if (value := getattr(given, name))
        }
        self.shipped = given.scale == "book" and not self.changes and not given.fresh and given.seed < SEEDS
        if given.n_seeds or not self.shipped:
            self.seeds = list(range(given.seed, given.seed + (given.n_seeds or 1)))
        else:
            self.seeds = [(given.seed + offset) % SEEDS for offset in range(SEEDS)]
        self.checkpoint = (
            Subject.of_checkpoint(Path(given.checkpoint), given.device) if given.checkpoint else None
        )
        if self.checkpoint and (self.changes or given.fresh):
            raise InputError(
                f"A checkpoint is trained already, so {next(iter(self.changes), 'fresh')} cannot apply. Leave one out."
            )

    def config(self, role: str) -> RunConfig:
        """A role's config, with the reader's changes to all but what defines that role."""
        if role not in self.plan.models:
            raise unknown("role", role, self.plan.models)
        base = self.plan.models[role]
        kept = {
            "deep": {"depth"},
            "memoriser": {"n_tasks"},
            "transient": {"depth"},
            "plain": set(self.changes) - {"steps"},
        }
        changes = {name: value for name, value in self.changes.items() if name not in kept.get(role, ())}
        if role == "memoriser":
            changes["n_tasks"] = base.flat()["n_tasks"]
        return base.set(**changes, seed=base.seed + self.given.seed)

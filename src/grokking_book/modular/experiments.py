"""The runs behind chapters 1 to 5: each model at the book's scale, a quick one and the paper's, and its series."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import Field, field_validator

from ..core.book import experiments
from ..core.book.experiments import FRESH, Model, Series, listed
from ..core.config import RunConfig
from .recipes import (
    ADDITION,
    CIRCLES,
    CURRICULUM,
    MODULAR,
    P29,
    PAPER,
    PHASE,
    PLAIN,
    QUICK,
    REGRESSION,
    REGRESSION_P29,
    regression_curriculum,
)

SETTINGS: tuple[str, ...] = ("p", "n_tasks", "alpha", "depth", "steps", "task_rule")
TASK_COUNTS = (4, 8, 12, 16, 32, 128), (4, 36), (8, 16, 32, 64, 128, 256, 512)  # book, quick and paper, as are these:
DEPTH_COUNTS = (8, 32, 128), (4, 36), (8, 16, 32, 64, 128, 256, 512)
ALPHAS = (0.3, 0.5, 0.7, 0.9), (0.4, 0.85), (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
DEPTHS = (2, 4), (2, 4), (2, 4, 6)
MODULI = (29, 37, 47), (5, 7, 11), (29, 37, 47)
BOUNDARY_COUNTS = (4, 6, 8, 12), (4, 16), (64, 128, 192, 256, 384, 512)  # about where unseen tasks begin to be solved


class Parameters(experiments.Parameters):
    task_counts: tuple[int, ...] | None = Field(None, min_length=1, max_length=100)
    alphas: tuple[float, ...] | None = Field(None, min_length=1, max_length=100)
    depths: tuple[int, ...] | None = Field(None, min_length=1, max_length=100)
    checkpoint: str = ""

    _listed = field_validator("task_counts", "alphas", "depths", mode="before")(listed)

    @property
    def alone(self) -> bool:
        return bool(self.checkpoint or self.run)

    @property
    def unjudged(self) -> str | None:
        reason = "A checkpoint does not record what it was trained on, so no claim is judged on it."
        return reason if self.checkpoint else super().unjudged

    @property
    def all_alphas(self) -> list[float]:
        """The last is the row along which depth and p vary."""
        return sorted(set(self.alphas or self.pick(*ALPHAS)))

    @property
    def all_depths(self) -> list[int]:
        return sorted(set(self.depths or self.pick(*DEPTHS)))


def most_tasks(config: RunConfig) -> int:
    """The largest task count that leaves a fifth of the tasks unseen."""
    return int(0.8 * config.flat()["p"] ** 2)


def _row(cell: RunConfig, counts: Sequence[int], chosen: Sequence[int] | None = None) -> dict[int, RunConfig]:
    """A cell at the reader's task counts, else at those of the usual ones that its p has room for."""
    return {n: cell.set(n_tasks=n) for n in sorted(set(chosen or [n for n in counts if n <= most_tasks(cell)] or [4]))}


def _grid(cell: RunConfig, given: Parameters) -> dict[tuple[int, float], RunConfig]:
    row = _row(cell, given.pick(*TASK_COUNTS), given.task_counts)
    return {(n, alpha): config.set(alpha=alpha) for n, config in row.items() for alpha in given.all_alphas}


def _depths(cell: RunConfig, given: Parameters) -> dict[tuple[int, int], RunConfig]:
    row = _row(cell.set(alpha=given.all_alphas[-1]), given.pick(*DEPTH_COUNTS), given.task_counts)
    return {(depth, n): config.set(depth=depth) for depth in given.all_depths for n, config in row.items()}


def _moduli(cell: RunConfig, given: Parameters) -> dict[tuple[int, int], RunConfig]:
    moduli, counts = sorted({cell.flat()["p"], *given.pick(*MODULI)}), given.pick(*BOUNDARY_COUNTS)
    rows = {p: _row(cell.set(p=p, alpha=given.all_alphas[-1]), counts) for p in moduli}
    return {(p, n): config for p, row in rows.items() for n, config in row.items()}


def _along(setting: str, *values: float) -> Callable[[RunConfig, Parameters], dict[float, RunConfig]]:
    return lambda base, given: {value: base.set(**{setting: value}) for value in values}


def _without_walks(base: RunConfig) -> RunConfig:
    """The best teaching that we know without neighbours: each input on a line of its own, so that matching is idle."""
    stages = [stage for stage in base.flat()["curriculum"] if not (stage.walk or stage.window)]
    apart = {"apart": True, "guesses": False, "review": 0.2, "lines": 3, "vertical": 0.2, "examples": 8}
    stages[-1:] = [last.model_copy(update=apart) for last in stages[-1:]]
    return base.set(curriculum=stages, snapshots=())


def _two_blocks(base: RunConfig) -> RunConfig:
    return base.set(depth=2)


def _departures(ours: RunConfig, given: Parameters) -> dict[str, RunConfig]:
    """For the guide's page on performance: `modular` with each departure undone, on a seed that did not choose it."""
    ours = ours.set(seed=3)
    sizes = {name: ours.flat()[name] for name in ("p", "n_tasks", "alpha", "examples", "width", "batch", "eval_size")}
    # The learning rate rises as the width falls, and the weight decay falls to match.
    schedule = {"steps": 4800, "warmup": 240, "lr": 8e-4, "weight_decay": 0.375, "evaluations": 24, "snapshots": ()}
    return {
        "ours": ours,
        "ReLU": ours.set(mlp="relu", mlp_ratio=3),
        "positions": ours.set(roles=0, rotary_speed=1),
        "AdamW": ours.set(optimizer="adamw", lr=3e-3),
        "no curriculum": ours.set(curriculum=()),
        "all": PAPER.set(**sizes, **schedule, mlp_ratio=3, seed=3),
    }


def _any_rule(config: RunConfig) -> None:
    """Every modular run can be shown."""


_BRIEF = QUICK.set(steps=400, examples=8, batch=32, evaluations=8, eval_size=64, snapshots=())
_PAPER_DEEP = PAPER.set(depth=4, n_tasks=384, alpha=0.8, batch=1536)
_DEEP = Model(
    REGRESSION_P29,
    REGRESSION.set(p=7, n_tasks=40, curriculum=regression_curriculum(7), width=64, batch=32, steps=1200).set(
        evaluations=8, eval_size=64, snapshots=()
    ),
    _PAPER_DEEP,
    seeds=3,
    ships="last",
    keeps=("depth",),
    label="four blocks",
    accepts=_any_rule,
)
_SMALL = replace(_DEEP, book=REGRESSION, ships="weights", others="last", accepts=None)
_CIRCLES = Model(
    CIRCLES,
    QUICK.set(watch="rings", weight_decay=1.0),
    PAPER.set(watch="rings"),
    seeds=3,
    ships="last",
    judges=3,
    label="two blocks",
    accepts=_any_rule,
)
_ADDITION = Model(
    ADDITION,
    ADDITION.set(steps=300),
    ADDITION,
    ships="last",
    adapt=lambda usual, changes: {name: value for name, value in changes.items() if name in usual.flat()},
)
_PAPER_CELL = PAPER.set(snapshots=())

EXPERIMENTS: dict[str, Model | Series] = {
    "addition": _ADDITION,
    "undecayed": _ADDITION.like(lambda base: base.set(weight_decay=0), adapt=_ADDITION.adapt),
    "live": Model(QUICK, QUICK, PAPER, seeds=0),
    "everyday": Model(MODULAR, QUICK, PAPER, seeds=2, ships="weights", others="last"),  # for the guide's examples
    "analysed": Model(
        P29, QUICK, PAPER, seeds=3, ships="last", others="measurements", judges=3, label="two blocks", accepts=_any_rule
    ),
    "circles": _CIRCLES,
    "few_circles": _CIRCLES.like(
        lambda base: base.set(n_tasks=4, snapshots=(), evaluations=4),
        seeds=0,
        ships="measurements",
        judges=3,
        keeps=("n_tasks",),
        label="few tasks",
    ),
    "deep": _DEEP,
    "twin": _DEEP.like(_two_blocks, seeds=3, ships="measurements", keeps=(), label="two blocks, taught alike"),
    "unwalked": _DEEP.like(_without_walks, seeds=3, ships="measurements", label="four blocks, no walks"),
    # Small enough for the playground.
    "small": _SMALL,
    "small_twin": _SMALL.like(_two_blocks, seeds=3, ships="weights", others="last", keeps=()),
    "small_unwalked": _SMALL.like(_without_walks, seeds=0, judges=5, ships="measurements", label="no walks"),
    "plain": Model(
        PLAIN,
        _BRIEF.set(curriculum=()),
        PAPER,  # the paper has no curriculum to control for
        keeps=("p", "n_tasks", "alpha", "depth", "task_rule"),
        label="no curriculum",
    ),
    "cell": Model(PHASE.set(depth=6), _BRIEF, _PAPER_CELL.set(depth=6)),
    "shallow_cell": Model(PHASE.set(p=29), _BRIEF, _PAPER_CELL, keeps=("depth",)),
    "transient": Model(
        PLAIN.set(depth=6, n_tasks=30, alpha=0.6, steps=6000, evaluations=30, curriculum=CURRICULUM[:2]),
        _BRIEF.set(depth=4, n_tasks=12, steps=600),
        _PAPER_CELL.set(depth=6, n_tasks=256),
        seeds=0,
        judges=3,
        keeps=("p", "depth", "n_tasks"),
    ),
    # Three seeds at the ends of the top row, and in a cell of each of the two rarer phases.
    "cell_grid": Series("cell", _grid, dict.fromkeys([(4, 0.9), (128, 0.9), (12, 0.9), (128, 0.3)], 3), FRESH),
    "depths": Series("cell", _depths, {(depth, n): 3 for depth in (2, 4) for n in (8, 128)}, FRESH),
    "moduli": Series("shallow_cell", _moduli, seeds=3, first_seed=FRESH),
    "deep_depths": Series("deep", _along("depth", 1, 2, 4), seeds=3),
    "plain_row": Series("plain", lambda cell, given: _row(cell, given.pick(*TASK_COUNTS))),
    "departures": Series("everyday", _departures),
}

"""The models and grids that stand for the paper's at each scale."""

from dataclasses import dataclass

from ..core.config import RunConfig
from .recipes import DEEP, MODULAR, P29, PAPER, PHASE, PLAIN, QUICK, SUMS


@dataclass(frozen=True)
class Plan:
    """The configs and grids of one scale."""

    models: dict[str, RunConfig]  # by role
    task_counts: tuple[int, ...]
    alphas: tuple[float, ...]  # the last is the line along which depth and p vary
    depth_counts: tuple[int, ...]
    depths: tuple[int, ...]
    moduli: tuple[int, ...]
    repeated: tuple[tuple[int, int, float], ...] = ()  # (depth, task count, alpha) of the cells that get three seeds


def most_tasks(config: RunConfig) -> int:
    """The largest task count that leaves a fifth of the tasks unseen."""
    return int(0.8 * config.flat()["p"] ** 2)


_BRIEF = QUICK.set(steps=400, examples=8, batch=32, evaluations=8, eval_size=64, snapshots=())
_PAPER_DEEP = PAPER.set(depth=4, n_tasks=384, alpha=0.8, batch=1536)
PLANS = {
    "book": Plan(
        {
            "live": QUICK,
            "everyday": MODULAR,
            "analysed": P29,
            "deep": DEEP,
            "twin": DEEP.set(depth=2, steps=2000),
            "sums": SUMS,
            "memoriser": P29.set(n_tasks=4, examples=16, snapshots=()),
            "plain": PLAIN,
            "cell": PHASE.set(depth=6),
            "shallow_cell": PHASE,
            "transient": PHASE.set(depth=6, n_tasks=16, steps=4500, evaluations=30),
        },
        task_counts=(4, 8, 12, 16, 32, 128),
        alphas=(0.3, 0.5, 0.7, 0.9),
        depth_counts=(8, 32, 128),
        depths=(1, 2, 4, 6),
        moduli=(7,),
        repeated=((2, 12, 0.9), (2, 16, 0.7), (2, 16, 0.9)),
    ),
    "quick": Plan(
        {
            "live": QUICK,
            "everyday": QUICK,
            "analysed": QUICK,
            "deep": QUICK.set(depth=4, snapshots=()),
            "twin": QUICK,
            "sums": QUICK.set(depth=4, snapshots=(), curriculum=SUMS.flat()["curriculum"]),
            "memoriser": _BRIEF.set(n_tasks=4),
            "plain": _BRIEF.set(curriculum=()),
            "cell": _BRIEF,
            "shallow_cell": _BRIEF,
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
            "live": PAPER,
            "everyday": PAPER,
            "analysed": PAPER,
            "deep": _PAPER_DEEP,
            "twin": _PAPER_DEEP.set(depth=2),
            "sums": _PAPER_DEEP.set(curriculum=SUMS.flat()["curriculum"]),
            "memoriser": PAPER.set(n_tasks=8),
            "plain": PAPER,  # the paper has no curriculum to control for
            "cell": PAPER.set(depth=6, snapshots=()),
            "shallow_cell": PAPER.set(snapshots=()),
            "transient": PAPER.set(depth=6, n_tasks=256, snapshots=()),
        },
        task_counts=(8, 16, 32, 64, 128, 256, 512),
        alphas=(0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
        depth_counts=(8, 16, 32, 64, 128, 256, 512),
        depths=(1, 2, 4, 6),
        moduli=(37, 47),
    ),
}

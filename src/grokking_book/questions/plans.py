"""The models that answer the open questions at each scale."""

from dataclasses import dataclass

from ..core.config import RunConfig
from ..modular import plans
from ..modular.recipes import CURRICULUM, PAPER, PHASE, PLAIN, QUICK


@dataclass(frozen=True)
class Plan:
    """The configs of one scale."""

    models: dict[str, RunConfig]  # by role
    task_counts: dict[str, tuple[int, ...]]  # for each encoder, from one that memorises to one that generalises


def _plan(scale: str, task_counts: tuple[tuple[int, ...], tuple[int, ...]], **models: RunConfig) -> Plan:
    borrowed = {role: plans.PLANS[scale].models[role] for role in ("analysed", "memoriser")}
    return Plan(borrowed | models, dict(zip(("encoder", "deep_encoder"), task_counts, strict=True)))


# Two sequences for each task in a batch, as in the paper.
_WATCHED = {"n_tasks": 32, "batch": 64, "watch": "clocks"}
# Attention has 4 width² weights and these MLPs 12, so twice the width or four times the depth makes up for them.
_WITH_MLPS = PHASE.set(heads=4, mlp_ratio=4, steps=5000, evaluations=25, watch="clocks")
_ENCODER = PHASE.set(watch="tasks", evaluations=4)

_BRIEF = QUICK.set(
    steps=300, examples=8, batch=32, mlp_ratio=4, evaluations=6, eval_size=64, snapshots=(), watch="clocks"
)
_BRIEF_ENCODER = _BRIEF.set(watch="tasks", evaluations=1)
_PAPER = PAPER.set(snapshots=(), watch="clocks")

PLANS = {
    "book": _plan(
        "book",
        ((4, 8, 16, 32, 128), (12, 32, 128)),
        guided=PHASE.set(**_WATCHED, evaluations=40),
        unguided=PLAIN.set(**_WATCHED, steps=5000, evaluations=50),
        with_mlps=_WITH_MLPS,
        wide=_WITH_MLPS.set(mlp="none", width=128),
        tall=_WITH_MLPS.set(mlp="none", depth=8),
        encoder=_ENCODER,
        deep_encoder=_ENCODER.set(depth=6),
    ),
    "quick": _plan(
        "quick",
        ((4, 36), (4, 36)),
        guided=_BRIEF.set(n_tasks=16),
        unguided=_BRIEF.set(n_tasks=16, curriculum=()),
        with_mlps=_BRIEF,
        wide=_BRIEF.set(mlp="none", width=128),
        tall=_BRIEF.set(mlp="none", depth=8),
        encoder=_BRIEF_ENCODER,
        deep_encoder=_BRIEF_ENCODER.set(depth=4),
    ),
    "paper": _plan(
        "paper",
        ((8, 32, 128, 512), (32, 128, 512)),
        guided=_PAPER.set(curriculum=CURRICULUM),
        unguided=_PAPER,
        with_mlps=_PAPER,
        wide=_PAPER.set(mlp="none", width=888),
        tall=_PAPER.set(mlp="none", depth=6),
        encoder=_PAPER.set(watch="tasks", evaluations=20),
        deep_encoder=_PAPER.set(watch="tasks", evaluations=20, depth=6),
    ),
}

"""The runs behind our own questions: each model at the book's scale, a quick one and the paper's, and its series."""

import itertools
from functools import partial

from .. import modular
from ..core.book.experiments import FRESH, Model, Series
from ..core.config import RunConfig
from ..modular.encoding import TASKS
from ..modular.experiments import EXPERIMENTS as MODULAR
from ..modular.experiments import Parameters, most_tasks
from ..modular.recipes import CURRICULUM, PAPER, PHASE, PLAIN, QUICK

CURRICULA = {"guided": "with the curriculum", "unguided": "with no curriculum"}
SHAPES = {"with_mlps": "with MLPs", "wide": "attention only, wide", "tall": "attention only, deep"}
DEVICES = {  # the paper's two ways to steady training
    "neither": {"task_rule": "random", "balanced": False},
    "rectangles": {"task_rule": "rectangle", "balanced": False},
    "balanced": {"task_rule": "random", "balanced": True},
    "both": {"task_rule": "rectangle", "balanced": True},
}
ENCODERS = {  # task counts at each scale, from one that memorises to one that generalises
    "encoder": ((4, 8, 16, 32, 128), (4, 36), (8, 32, 128, 512)),
    "deep_encoder": ((12, 32, 128), (4, 36), (32, 128, 512)),
}


def _cells(base: RunConfig, given: Parameters) -> dict[str, RunConfig]:
    """One draw of the tasks could flatter either rule, so each seed draws its own."""
    return {name: base.set(data_seed=base.seed, **settings) for name, settings in DEVICES.items()}


def _line(role: str, base: RunConfig, given: Parameters) -> dict[int, RunConfig]:
    """On the first draw of data in which no tested task has b = 0, since such a task's slope would give it away."""
    counts = [min(n, most_tasks(base)) for n in given.pick(*ENCODERS[role])]
    lines = ({n: base.set(n_tasks=n, data_seed=draw) for n in counts} for draw in itertools.count())
    return next(line for line in lines if all(one.task.build().id_tasks[:TASKS, 1].all() for one in line.values()))


_BRIEF = QUICK.set(
    steps=300, examples=8, batch=32, mlp_ratio=4, evaluations=6, eval_size=64, snapshots=(), watch="clocks"
)
_PAPER = PAPER.set(snapshots=(), watch="clocks")
# Two sequences for each task in a batch, as in the paper.
_WATCHED = {"n_tasks": 32, "batch": 64, "watch": "clocks"}
# Attention has 4 width² weights and these MLPs 12, so twice the width or four times the depth makes up for them.
_MLPS = PHASE.set(heads=4, mlp_ratio=4, steps=5000, evaluations=25, watch="clocks")
_ATTENTION = Model(_MLPS, _BRIEF, _PAPER).like(lambda base: base.set(mlp="none"), seeds=3)
_ENCODER = Model(
    PHASE.set(watch="tasks", evaluations=4),
    _BRIEF.set(watch="tasks", evaluations=1),
    _PAPER.set(watch="tasks", evaluations=20),
    seeds=0,
)

EXPERIMENTS: dict[str, Model | Series] = {
    "analysed": MODULAR["analysed"],
    "deep": MODULAR["deep"],
    "small_unwalked": MODULAR["small_unwalked"],
    "guided": Model(PHASE.set(**_WATCHED, evaluations=40), _BRIEF.set(n_tasks=16), _PAPER.set(curriculum=CURRICULUM)),
    "unguided": Model(
        PLAIN.set(**_WATCHED, steps=5000, evaluations=50), _BRIEF.set(n_tasks=16, curriculum=()), _PAPER, keeps=("p",)
    ),
    "with_mlps": Model(_MLPS, _BRIEF, _PAPER, seeds=3),
    "wide": _ATTENTION.with_each("width", 128, 128, 888),
    "tall": _ATTENTION.with_each("depth", 8, 8, 6),
    "encoder": _ENCODER,
    "deep_encoder": _ENCODER.with_each("depth", 6, 4, 6),
    **{f"{role} cells": Series(role, _cells, seeds=3) for role in CURRICULA},
    **{
        f"{role} line": Series(role, partial(_line, role), {min(counts): 3, max(counts): 3}, FRESH)
        for role, (counts, _, _) in ENCODERS.items()
    },
}


class Study(modular.Study):
    """The runs behind the open questions. The keywords are the chapter's parameters."""

    title, experiments = "Our own questions", EXPERIMENTS
    authors, setting = "", "the models of the modular task"

"""Figures of the task itself."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor

from ...display.axes import key
from ...display.figure import BLUE, GREEN, INK, ORANGE, SKY, VERMILION, canvas, picture
from ..splits import split_tasks
from ..task import ModularTask
from .common import PALE, square


def _counts(points: Tensor, p: int) -> Tensor:
    return torch.bincount(points[:, 0] * p + points[:, 1], minlength=p * p)


def _ruled(axes: Axes, p: int) -> None:
    """Number and outline every cell of a square, so that a worked example can be followed on it."""
    axes.set(xticks=range(p), yticks=range(p))
    axes.xaxis.labelpad = axes.yaxis.labelpad = 2
    edges = np.arange(p - 1) + 0.5
    for draw in (axes.hlines, axes.vlines):
        draw(edges, -0.5, p - 0.5, color="white", linewidth=0.6)


@picture("The grid of all tasks (a, b). Each example leaves fewer tasks that fit.")
def candidates(fitting: Mapping[str, Tensor], p: int) -> Figure:
    figure, panels = canvas(1, len(fitting), 2.9, squeeze=False)
    for axes, (title, tasks) in zip(panels[0], fitting.items(), strict=True):
        square(axes, _counts(tasks, p), [PALE, GREEN], "ab")
        _ruled(axes, p)
        axes.set_title(f"{title}\n{len(tasks)} left")
    return figure


@picture("The grid of all queries (x, y) after each further example, with those that an oracle can answer.")
def answerable(answered: Sequence[Tensor], context: Tensor, p: int) -> Figure:
    """Entry k has the queries [n, 2] that are answered after the first k + 1 inputs of the context."""
    figure, panels = canvas(1, len(answered), 3.1, squeeze=False)
    for shots, (axes, queries) in enumerate(zip(panels[0], answered, strict=True), 1):
        square(axes, torch.where(_counts(context[:shots], p) > 0, 2, _counts(queries, p)), [PALE, GREEN, INK])
        _ruled(axes, p)
        axes.set_title(f"{shots} example{'s' * (shots > 1)}: {len(queries)} of {p * p}")
    key(figure, {"an example": INK, "answered": GREEN, "a guess": PALE})
    return figure


@picture("Three grids: the training inputs, the training tasks, and a few tasks placed as corners of rectangles.")
def splits(task: ModularTask) -> Figure:
    p = task.p
    figure, (inputs, tasks, rule) = canvas(1, 3, 3.1)
    square(inputs, _counts(task.train_inputs, p), [ORANGE, BLUE])
    inputs.set_title(f"{len(task.train_inputs)} inputs for training")
    square(tasks, _counts(task.id_tasks, p) + 2 * _counts(task.ood_tasks, p), [PALE, BLUE, ORANGE], "ab")
    tasks.set_title(f"{len(task.id_tasks)} tasks for training")
    corners = torch.tensor(split_tasks(p, 12 if p > 5 else 4, "rectangle", task.config.data_seed)[0])
    square(rule, _counts(corners, p), [PALE, BLUE], "ab")
    for (a, b), (c, d) in zip(corners[::4].tolist(), corners[3::4].tolist(), strict=True):
        rule.add_patch(Rectangle((a, b), c - a, d - b, fill=False, edgecolor=INK, linewidth=1))
    rule.set_title(f"the rectangle rule: {len(corners)} tasks")
    key(figure, {"used in training": BLUE, "held out and tested": ORANGE})
    return figure


@picture("Sequences of a batch as rows of numbers, with the answers z highlighted.")
def batch(inputs: Tensor, rows: int = 4, length: int = 18) -> Figure:
    shown = inputs[:rows, :length]
    figure, axes = canvas(height=0.9 + 0.3 * len(shown))
    for (row, column), value in np.ndenumerate(shown.numpy()):
        colour = ORANGE if column % 3 == 2 else PALE
        axes.text(column, row, str(value), ha="center", va="center", bbox={"facecolor": colour, "edgecolor": "none"})
    axes.set(xlim=(-0.6, shown.shape[1] - 0.4), ylim=(len(shown) - 0.5, -0.6), ylabel="sequence", xlabel="token")
    axes.set_xticks(range(shown.shape[1]), ["xyz"[column % 3] for column in range(shown.shape[1])])
    axes.set_yticks(range(len(shown)), map(str, range(1, len(shown) + 1)))
    return figure


@picture("The inputs of one sequence from each of four points in the curriculum, on the grid of all inputs.")
def curriculum(task: ModularTask) -> Figure:
    stages = sorted({0, task.stages // 3, 2 * task.stages // 3, task.stages})
    figure, panels = canvas(1, len(stages), 2.6, squeeze=False)
    for axes, stage in zip(panels[0], stages, strict=True):
        drawn = task.batch(1, stage, torch.Generator().manual_seed(stage)).inputs[0]
        square(axes, _counts(torch.stack([drawn[::3], drawn[1::3]], 1), task.p).clamp(max=2), [PALE, SKY, VERMILION])
        lines = task.config.curriculum[stage].lines if stage < task.stages else 0
        axes.set_title(f"stage {stage + 1}: {lines} line{'s' * (lines > 1)}" if lines else "afterwards: uniform")
    key(figure, {"drawn once": SKY, "drawn again": VERMILION})
    return figure

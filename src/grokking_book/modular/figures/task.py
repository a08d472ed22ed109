"""Figures of the task itself."""

from collections.abc import Mapping

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from ...display.axes import key, titled
from ...display.figure import BLUE, GREEN, INK, ORANGE, canvas, picture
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


@picture("The grid of all queries (x, y), with those that each solver can answer after some examples.")
def answerable(answered: Mapping[str, Tensor], context: Tensor, p: int) -> Figure:
    """`answered` has each solver's queries [n, 2], and `context` the examples' inputs."""
    figure, panels = titled([(f"{name}: {len(one)} of {p * p}", one) for name, one in answered.items()], height=3.1)
    for axes, queries in panels:
        square(axes, torch.where(_counts(context, p) > 0, 2, _counts(queries, p)), [PALE, GREEN, INK])
        _ruled(axes, p)
    key(figure, {"an example": INK, "answered": GREEN, "a guess": PALE})
    return figure


@picture("Two grids: the inputs that are used in training and those held out, and the same for the tasks.")
def splits(task: ModularTask) -> Figure:
    p = task.p
    figure, (inputs, tasks) = canvas(1, 2, 3)
    square(inputs, _counts(task.train_inputs, p), [ORANGE, BLUE])
    inputs.set_title(f"{len(task.train_inputs)} inputs for training")
    square(tasks, _counts(task.id_tasks, p) + 2 * _counts(task.ood_tasks, p), [PALE, BLUE, ORANGE], "ab")
    tasks.set_title(f"{len(task.id_tasks)} tasks for training")
    key(figure, {"used in training": BLUE, "held out and tested": ORANGE})
    return figure

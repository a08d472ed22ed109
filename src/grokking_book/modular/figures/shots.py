"""Figures of accuracy against shots, against steps and against wrong labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, name_curves, titled, training_curves
from ...display.figure import BLUE, INK, PURPLE, RED, canvas, picture
from ..subject import Subject
from .common import ORACLE_LINES, modulus, set_curves, shots_axis

# Read off Figure 1c of He et al., for four blocks at p = 29. From 11 examples on, it stays between 91 and 96%.
PAPER = {0: 0.03, 1: 0.07, 2: 0.09, 3: 0.22, 5: 0.53, 8: 0.80, 10: 0.87, 11: 0.91}


@picture("Accuracy against the number of examples, beside chance and the reference solvers.")
def shots_beside_oracles(oracles: Mapping[str, Mapping[str, Any]], p: int, *groups: Sequence[Subject]) -> Figure:
    """Each group is one model's seeds, on their hardest set. At the paper's p, its points are drawn with them."""
    figure, axes = canvas(height=3.6)
    for name, curves in oracles.items():
        axes.plot(curves["accuracy"], color=INK, linewidth=1, linestyle=ORACLE_LINES.get(name, "-"), label=name)
    for subjects, colour in zip(groups, (RED, BLUE), strict=False):
        for one in subjects:
            axes.plot(
                np.array(one.measure("shots")[one.data.hardest]["accuracy"], dtype=float), color=colour, label=one.name
            )
    accuracy_axis(axes, p)
    shots_axis(axes)
    name_curves(axes)
    if groups and p == 29:
        axes.plot(list(PAPER), list(PAPER.values()), "o", color=INK, markerfacecolor="white", label="He et al.")
        axes.annotate("He et al.", (10, PAPER[10]), (12.5, 0.66), fontsize=9, arrowprops={"arrowstyle": "-"})
    return figure


@picture("Accuracy over training on the four evaluation sets, with the curriculum shaded.")
def training(run: Run) -> Figure:
    figure, axes = canvas()
    set_curves(axes, [run], "last_shot")
    accuracy_axis(axes, modulus([run]), "accuracy at the last shot")
    name_curves(axes)
    return figure


@picture("Accuracy on matchable and on unmatchable queries over training, with a panel for each kind of model.")
def teaching(groups: Mapping[str, Sequence[Run]]) -> Figure:
    figure, panels = titled(groups.items(), height=3)
    metrics = {"ood_test/matchable": ("matchable", BLUE), "ood_test/unmatchable": ("unmatchable", PURPLE)}
    for axes, runs in panels:
        training_curves(axes, runs, metrics, linewidth=1.1)
        accuracy_axis(axes, modulus(runs), "accuracy at the last shot")
        axes.locator_params("x", nbins=2)
    name_curves(panels[-1][0])
    return figure


@picture("Accuracy after the longest context, against the number of its labels that are wrong.")
def wrong_labels(*groups: Sequence[Subject]) -> Figure:
    figure, axes = canvas(height=3)
    for subjects, colour in zip(groups, (RED, BLUE), strict=False):
        for one in subjects:
            axes.plot(one.measure("wrong_labels"), color=colour, label=one.name)
    accuracy_axis(axes, groups[0][0].p)
    axes.set_xlabel(f"wrong labels among {groups[0][0].data.shots} examples")
    axes.locator_params("x", integer=True)
    name_curves(axes)
    return figure

"""Figures of what depth adds: regression, how it is taught, and how it is done."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, heat_map, key, legend, titled, training_curves
from ...display.figure import GREEN, INK, PURPLE, VERMILION, canvas, picture
from ..skills import solved_queries
from ..subject import Subject
from .common import COLOURS, PALE, modulus, square

RIVALS = {"vote": ("a vote of all the examples", "-."), "pair": ("solving from two", "--")}


@picture("Grids of every query (x, y), with a row for each kind of model and a column for each seed.")
def grids_by_seed(groups: Sequence[Sequence[Subject]], shots: int) -> Figure:
    """The models share their task and examples, so every grid has the same queries for the simplest oracle."""
    data = groups[0][0].data
    grid, (name, simplest) = data.grid(min(shots, data.shots)), next(iter(data.oracles().items()))
    easy = solved_queries(simplest, grid, data.p)
    figure, rows = canvas(len(groups), len(groups[0]), 0.4 + 2.5 * len(groups), squeeze=False)
    for row, subjects in zip(rows, groups, strict=True):
        for axes, subject in zip(row, subjects, strict=True):
            right = solved_queries(subject.model, grid, data.p)
            square(axes, right * (2 - easy.int()), [PALE, INK, GREEN])
            seed = f", seed {subject.run.config.seed}" if subject.run else ""
            axes.set_title(f"{subject.model.config.layers} blocks{seed}: {right.float().mean():.0%} right")
    key(figure, {"wrong": PALE, f"right, as is {name}": INK, f"right, beyond {name}": GREEN})
    return figure


@picture("Accuracy on matchable and on unmatchable queries over training, with a panel for each kind of model.")
def teaching(groups: Mapping[str, Sequence[Run]]) -> Figure:
    figure, panels = titled(groups.items(), height=3.3)
    metrics = {
        "ood_query/matchable": ("matchable queries", COLOURS["ood_test"]),
        "ood_query/unmatchable": ("unmatchable queries", PURPLE),
    }
    for axes, runs in panels:
        training_curves(axes, runs, metrics, linewidth=1.2)
        accuracy_axis(axes, modulus(runs), "unseen tasks and queries")
        axes.locator_params("x", nbins=4)
    legend(figure)
    return figure


@picture(
    "Left: accuracy against the number of wrong labels. Right: how many examples a right answer rests on. Both "
    "for the model, a vote of all the examples, and a solver that uses two."
)
def rivals(subjects: Sequence[Subject]) -> Figure:
    figure, (lies, rests) = canvas(1, 2, 3.4)
    measured = [subject.measure("rivals") for subject in subjects]
    for found in measured:
        lies.plot(np.array(found["accuracy"]["model"], dtype=float), "o-", color=VERMILION, label="the model", ms=3)
        rests.plot(np.array(found["relied_on"]["model"], dtype=float), "o-", color=VERMILION, ms=3)
    for name, (label, style) in RIVALS.items():
        for axes, metric in ((lies, "accuracy"), (rests, "relied_on")):
            axes.plot(np.array(measured[0][metric][name], dtype=float), style, color=INK, linewidth=1, label=label)
    accuracy_axis(lies, subjects[0].p, "unmatchable queries solved")
    accuracy_axis(rests, None, "share of the right answers")
    for axes, label in ((lies, "wrong labels"), (rests, "examples that the answer rests on")):
        axes.set_xlabel(label)
        axes.locator_params("x", integer=True)
    legend(figure, 4)
    return figure


@picture("For each block and kind of token, how often its states carry another task's answer into a prompt.")
def transplants(subjects: Sequence[Subject]) -> Figure:
    figure, axes = canvas(height=2.6)
    measured = [subject.measure("transplants") for subject in subjects]
    shares = np.array([list(found.values()) for found in measured], dtype=float).mean(0)
    heat_map(axes, shares.T, list(measured[0]), [f"after block {n + 1}" for n in range(shares.shape[1])])
    axes.set(xlabel="the tokens whose states are replaced", title="answers that become the donor task's")
    return figure

"""Figures of accuracy against shots and against steps."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, heat_map, legend, titled
from ...display.figure import GREY, INK, canvas, picture
from ..phases import metric_of
from ..subject import Subject
from .common import COLOURS, LABELS, ORACLE_LINES, QUERIES, set_curves, shots_axis

Curves = Mapping[str, Mapping[str, Any]]  # by solver or set, then by metric


def _oracles(axes: Axes, oracles: Curves, metric: str) -> None:
    for name, curves in oracles.items():
        axes.plot(curves[metric], color=INK, linewidth=1, linestyle=ORACLE_LINES.get(name, "-"), label=name)


def _panel(axes: Axes, subjects: Sequence[Subject], name: str, metric: str) -> None:
    for subject in subjects:
        axes.plot(
            np.array(subject.measure("shots")[name][metric], dtype=float),
            color=COLOURS[name],
            label=LABELS[name],
            linewidth=1.4,
        )
    shots_axis(axes)


@picture("Accuracy against the number of examples, beside chance and the oracles.")
def shots_beside_oracles(oracles: Curves, p: int, subjects: Sequence[Subject] = ()) -> Figure:
    figure, axes = canvas(height=3.5)
    if subjects:
        _panel(axes, subjects, subjects[0].data.hardest, "accuracy")
        axes.set_title(subjects[0].label)
    _oracles(axes, oracles, "accuracy")
    accuracy_axis(axes, p)
    shots_axis(axes)
    legend(figure, 3 if subjects else 4)
    return figure


@picture("Accuracy against the number of examples for each kind of model, beside chance and the oracles.")
def shots_by_depth(groups: Sequence[Sequence[Subject]], oracles: Curves) -> Figure:
    """The models share their data, on whose hardest set the oracles were scored."""
    figure, panels = titled([(subjects[0].label, subjects) for subjects in groups], height=3.6)
    for axes, subjects in panels:
        _panel(axes, subjects, subjects[0].data.hardest, "accuracy")
        _oracles(axes, oracles, "accuracy")
        accuracy_axis(axes, subjects[0].p)
    legend(figure)
    return figure


@picture("A panel for each evaluation set, with a line for each seed against the number of examples, and the oracles.")
def shot_curves(subjects: Sequence[Subject], oracles: Mapping[str, Curves], metric: str = "accuracy") -> Figure:
    side, p = (2 if len(oracles) > 1 else 1), subjects[0].p
    figure, panels = canvas(side, side, 1.4 + 1.8 * side, sharex=True, sharey=True, squeeze=False)
    for axes, (name, solvers) in zip(panels.flat, oracles.items(), strict=True):
        _panel(axes, subjects, name, metric)
        for line in axes.lines:
            line.set_label("_model")
        _oracles(axes, solvers, metric)
        if metric == "loss":
            axes.axhline(np.log(p), color=GREY, linewidth=0.8, label="chance")
            axes.set_ylabel("loss (nats)")
        else:
            accuracy_axis(axes, p)
        axes.set_title(LABELS[name])
        axes.label_outer()
    figure.suptitle(subjects[0].label, fontsize=10)
    legend(figure, 4)
    return figure


@picture(
    "Accuracy against the number of examples at one step of training, and where that step lies on the training curve."
)
def shots_at_step(run: Run, step: int, curves: Curves, oracles: Curves) -> Figure:
    figure, (shots, steps) = canvas(1, 2, 3.6, sharey=True)
    for name, curve in curves.items():
        shots.plot(curve["accuracy"], color=COLOURS[name], label=LABELS[name])
    _oracles(shots, oracles, "accuracy")
    shots_axis(shots)
    set_curves(steps, [run], metric_of([run]))
    steps.axvline(step, color=INK)
    for axes, title in ((shots, f"at step {step}"), (steps, f"{QUERIES[metric_of([run])]} at the last shot")):
        accuracy_axis(axes, run.task.shape.outputs)
        axes.set_title(title)
        axes.label_outer()
    legend(figure)
    return figure


@picture("Loss and accuracy over training on the four evaluation sets, with the curriculum shaded.")
def training(run: Run) -> Figure:
    p = run.task.shape.outputs
    figure, (loss, accuracy) = canvas(1, 2, 3.6)
    loss.plot(run.curve("step"), run.curve("loss"), color=INK, linewidth=1, label="training batches")
    set_curves(loss, [run], "loss")
    loss.axhline(np.log(p), color=GREY, linewidth=0.8)
    loss.set(ylabel="loss over all shots (nats)", ylim=(0, None))
    set_curves(accuracy, [run], "last_shot")
    accuracy_axis(accuracy, p, "accuracy at the last shot")
    legend(figure)
    return figure


@picture(
    "Left: accuracy by context length and number of wrong labels. Right: "
    "accuracy lost by the position of one wrong label."
)
def corruption(subject: Subject) -> Figure:
    measured = subject.measure("corruption")
    figure, (count, position) = canvas(1, 2, 3.2)
    heat_map(count, measured["by_count"], measured["lengths"], range(len(measured["by_count"])))
    count.set(xlabel="examples in the context", ylabel="wrong labels", title=f"accuracy (chance {1 / subject.p:.0%})")
    lost = 100 * (np.array(measured["clean"], dtype=float) - np.array(measured["by_position"], dtype=float))
    later = np.arange(lost.shape[1]) > np.arange(len(lost))[:, None]
    extent = (-0.5, lost.shape[1] - 0.5, 0.5, len(lost) + 0.5)
    image = position.imshow(
        np.where(later, lost, np.nan), origin="lower", cmap="Reds", vmin=0, aspect="auto", extent=extent
    )
    shots_axis(position)
    position.yaxis.get_major_locator().set_params(integer=True)
    position.set(ylabel="which example is wrong", title="one wrong label")
    figure.colorbar(image, label="points of accuracy lost")
    figure.suptitle(f"{subject.label}; {LABELS[subject.data.hardest]}", fontsize=10)
    return figure

"""The colours and axes that the modular figures share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from ...core.book.claims import final
from ...core.store.run import Run
from ...display.axes import training_curves
from ...display.figure import BLUE, GREEN, INK, ORANGE, RED, SKY
from ..task import SETS

COLOURS = {"id_train": BLUE, "id_test": SKY, "ood_train": ORANGE, "ood_test": RED, "any": GREEN}
LABELS = SETS | {"any": "any tasks and inputs"}
ORACLE_LINES = {"ratio matching": "--", "regression": "-.", "Bayes-optimal": (0, (1, 1))}
PALE = "#EEEEEE"


def modulus(runs: Sequence[Run]) -> int:
    return runs[0].task.shape.outputs


def shots_axis(axes: Axes) -> None:
    axes.set_xlabel("examples (shots)")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))


def square(axes: Axes, values: Any, colours: Sequence[str], names: Sequence[str] = "xy") -> None:
    """A p × p picture of category numbers, given in the order of `pairs`."""
    flat = np.asarray(values, dtype=int).ravel()
    p = round(len(flat) ** 0.5)
    axes.imshow(
        flat.reshape(p, p).T, origin="lower", cmap=ListedColormap(list(colours)), vmin=-0.5, vmax=len(colours) - 0.5
    )
    axes.set(xlabel=names[0], ylabel=names[1], xticks=[0, p - 1], yticks=[0, p - 1])
    axes.xaxis.labelpad = axes.yaxis.labelpad = -8


def set_curves(axes: Axes, runs: Sequence[Run], metric: str, names: Iterable[str] = SETS) -> None:
    """A metric over training on the evaluation sets, with the curriculum's steps shaded."""
    metrics = {f"{name}/{metric}": (LABELS[name], COLOURS[name]) for name in names}
    training_curves(axes, runs, metrics, linewidth=1.3)
    for run in runs:
        shade_curriculum(axes, run)


def shade_curriculum(axes: Axes, run: Run) -> None:
    if run.curriculum_end:
        axes.axvspan(0, run.curriculum_end, color=INK, alpha=0.07, linewidth=0, label="curriculum")
    axes.set_xlabel("training step")


def task_line(
    axes: Axes, line: Mapping[int, Sequence[Run]], metric: str, label: str, colour: str, style: str = "-"
) -> None:
    """A metric's last value against the task count: the mean over seeds and, on a solid line, a dot for each."""
    axes.plot(list(line), [final(runs, metric).mean() for runs in line.values()], style, color=colour, label=label)
    if style == "-":
        for n, runs in line.items():
            axes.plot([n] * len(runs), final(runs, metric), "o", color=colour, markersize=3)


def tasks_axis(axes: Axes, labels: Mapping[int, str]) -> None:
    axes.set(xscale="log", xlabel="training tasks")
    axes.set_xticks(list(labels), labels.values())
    axes.minorticks_off()

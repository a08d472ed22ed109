"""The colours and axes that the modular figures share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from ...core.store import Run
from ...display.figure import BLUE, GREEN, INK, ORANGE, SKY, VERMILION
from ..task import SETS

COLOURS = {"id_train": BLUE, "id_test": SKY, "ood_train": ORANGE, "ood_test": VERMILION, "any": GREEN}
LABELS = SETS | {"any": "any tasks and inputs"}
ORACLE_LINES = {"ratio matching": "--", "regression": "-.", "Bayes-optimal": (0, (1, 1))}
PALE = "#EEEEEE"


def shots_axis(axes: Axes) -> None:
    axes.set_xlabel("examples before the query (shots)")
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
    for run in runs:
        for name in names:
            axes.plot(
                run.curve("step"), run.curve(f"{name}/{metric}"), color=COLOURS[name], label=LABELS[name], linewidth=1.3
            )
        shade_curriculum(axes, run)


def shade_curriculum(axes: Axes, run: Run) -> None:
    if run.curriculum_end:
        axes.axvspan(0, run.curriculum_end, color=INK, alpha=0.07, linewidth=0, label="curriculum")
    axes.set_xlabel("training step")

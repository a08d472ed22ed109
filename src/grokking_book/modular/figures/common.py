"""The colours and axes that the modular figures share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...core.store import Run
from ...display.figure import BLUE, GREEN, GREY, INK, ORANGE, SKY, VERMILION
from ..task import SETS

COLOURS = {"id_train": BLUE, "id_test": SKY, "ood_train": ORANGE, "ood_test": VERMILION, "any": GREEN}
LABELS = SETS | {"any": "any tasks and inputs"}
ORACLE_LINES = {"ratio matching": "--", "regression": "-.", "Bayes-optimal": (0, (1, 1))}
PALE = "#EEEEEE"


def accuracy_axis(axes: Axes, p: int | None, label: str = "accuracy") -> None:
    """A percentage axis, with the chance level if `p` is given."""
    if p:
        axes.axhline(1 / p, color=GREY, linewidth=0.8, label="chance")
    axes.set(ylim=(-0.02, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def shots_axis(axes: Axes) -> None:
    axes.set_xlabel("examples before the query (shots)")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))


def legend(figure: Figure, columns: int = 3) -> None:
    """One legend under the figure, with each label once."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def key(figure: Figure, colours: dict[str, str], columns: int = 4) -> None:
    """A legend of filled squares."""
    patches = [Patch(facecolor=colour, edgecolor=GREY, linewidth=0.5, label=label) for label, colour in colours.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=columns)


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


def heat_map(axes: Axes, values: Any, columns: Sequence[object], rows: Sequence[object]) -> None:
    """Accuracies as coloured cells, each with its number. The first row is at the bottom."""
    values = np.array(values, dtype=float)
    axes.imshow(values, vmin=0, vmax=1, cmap="viridis", origin="lower", aspect="auto")
    axes.set_xticks(range(len(columns)), map(str, columns))
    axes.set_yticks(range(len(rows)), map(str, rows))
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            axes.text(
                column,
                row,
                f"{value:.0%}",
                ha="center",
                va="center",
                fontsize=9,
                color=INK if value > 0.55 else "white",
            )

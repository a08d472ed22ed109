"""Axes, legends and heat maps that every paper's figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from .figure import GREY, INK


def accuracy_axis(axes: Axes, choices: int | None, label: str = "accuracy") -> None:
    """A percentage axis, with the chance level among `choices` answers if that is given."""
    if choices:
        axes.axhline(1 / choices, color=GREY, linewidth=0.8, label="chance")
    axes.set(ylim=(-0.02, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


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

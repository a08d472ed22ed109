"""Panels, axes, curves, legends and heat maps that every paper's figures share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ..core.store.run import Run
from .figure import GREY, INK, canvas

Item = TypeVar("Item")


def titled(
    *rows: Collection[tuple[str, Item]], height: float, sharey: bool | str = True
) -> tuple[Figure, list[tuple[Axes, Item]]]:
    """A figure with a panel for each (title, item), and its panels as (axes, item). A shared y axis has one label."""
    figure, grid = canvas(len(rows), max(map(len, rows)), height, sharey=sharey, squeeze=False)
    panels = []
    for line, row in zip(grid, rows, strict=True):
        for axes, (title, item) in zip(line, row, strict=True):
            axes.set_title(title)
            axes.yaxis.label.set_visible(axes is line[0] or not sharey)
            panels.append((axes, item))
    return figure, panels


def training_curves(
    axes: Axes, runs: Iterable[Run], metrics: Mapping[str, tuple[str, str]], start: int = 0, **style: Any
) -> None:
    """Each run's metrics by step, from evaluation `start` on. `metrics` gives each its (label, colour)."""
    for run in runs:
        for metric, (label, colour) in metrics.items():
            axes.plot(run.curve("step")[start:], run.curve(metric)[start:], color=colour, label=label, **style)
    axes.set_xlabel("training step")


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


def name_curves(axes: Axes, gap: float = 0.075) -> None:
    """Write each label of a panel's curves beside their ends, at least `gap` of its height from the next."""
    axes.autoscale_view()
    to_height = axes.transScale + axes.transLimits
    ends, colours = defaultdict(list), {}
    for line in axes.lines:
        y = np.asarray(line.get_ydata(), dtype=float)
        if not (label := str(line.get_label())).startswith("_") and np.isfinite(y).any():
            ends[label].append(to_height.transform((1, y[np.isfinite(y)][-1]))[1])
            colours[label] = line.get_color()
    labels = sorted(ends, key=lambda label: float(np.mean(ends[label])))
    stack = gap * np.cumsum([0, *(1 + label.count("\n") for label in labels)])
    middles = (stack[:-1] + stack[1:]) / 2
    # Each is pushed up by those below it, and then down from the top.
    lifts = np.maximum.accumulate(np.array([np.mean(ends[label]) for label in labels]) - middles)
    for label, place in zip(labels, middles + lifts.clip(max=1.04 - stack[-1]), strict=True):
        axes.text(1.02, place, label, transform=axes.transAxes, color=colours[label], va="center", fontsize=9)


def key(figure: Figure, colours: dict[str, str], columns: int = 4) -> None:
    """A legend of filled squares."""
    patches = [Patch(facecolor=colour, edgecolor=GREY, linewidth=0.5, label=label) for label, colour in colours.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=columns)


def cells(axes: Axes, values: Any, columns: Sequence[object], rows: Sequence[object], **colours: Any) -> AxesImage:
    """A table of values as coloured cells. The keywords are those of `imshow`."""
    image = axes.imshow(values, aspect="auto", **colours)
    axes.set_xticks(range(len(columns)), map(str, columns))
    axes.set_yticks(range(len(rows)), map(str, rows))
    return image


def number_cells(axes: Axes, values: np.ndarray, form: str, dark: np.ndarray, size: int) -> None:
    """Write each cell's value in it, in white where the cell is `dark`."""
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            colour = "white" if dark[row, column] else INK
            axes.text(column, row, format(value, form), ha="center", va="center", fontsize=size, color=colour)


def heat_map(axes: Axes, values: Any, columns: Sequence[object], rows: Sequence[object], size: int = 9) -> None:
    """Accuracies as coloured cells, each with its number. The first row is at the bottom."""
    values = np.array(values, dtype=float)
    cells(axes, values, columns, rows, vmin=0, vmax=1, cmap="viridis", origin="lower")
    number_cells(axes, values, ".0%", values <= 0.55, size)

"""Pretrained models: most figures take records by family, with a record for each model."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...display.axes import accuracy_axis, legend, titled
from ...display.figure import BLUE, GREEN, INK, ORANGE, PURPLE, RED, SKY, canvas, picture
from ..language import summary
from ..language.records import Record
from ..language.summary import FAMILY_NAMES, short_name
from .common import MARKERS, colour, decodability_axis, scatter

Records = Mapping[str, Sequence[Record]]


def _panels(records: Records, height: float = 2.6) -> tuple[Figure, list[tuple[Axes, tuple[str, Record]]]]:
    """A row for each model and a column for each family, as (axes, (family, record))."""
    columns = [[(f"{short_name(one)}\n{FAMILY_NAMES[name]}", (name, one)) for one in records[name]] for name in records]
    figure, panels = titled(*zip(*columns, strict=True), height=0.7 + height * len(columns[0]))
    for axes, _ in panels:
        axes.title.set_parse_math(False)  # a model's name is the reader's
    return figure, panels


def _task_legend(axes: Axes, **place: Any) -> None:
    """A legend in which a task's name is only text. It may be the reader's, with a $ or a leading _."""
    entries = [*axes.collections, *(line for line in axes.lines if line.get_label() == "chance")]
    names = [textwrap.fill(str(entry.get_label()), 24) for entry in entries]
    for text in axes.legend(entries, names, **place).get_texts():
        text.set_parse_math(False)


@picture(
    "A map of one model's states for each family of tasks, with a point for each prompt and a colour for each task."
)
def clusters(records: Sequence[Record], shots: int) -> Figure:
    figure, grid = canvas(1, len(records), height=4.0, squeeze=False)
    for axes, record in zip(grid[0], records, strict=True):
        family = record.settings["family"]
        title = f"{FAMILY_NAMES[family]}: layer {record.peak(shots)}, decodability {record.best(shots):.2f}"
        scatter(axes, record.at(shots)["map"], record.tasks, title)
        spacing = {"ncols": 4, "columnspacing": 0.5, "handletextpad": 0, "markerscale": 1.6}
        _task_legend(axes, loc="upper center", bbox_to_anchor=(0.5, 0), **spacing)
    return figure


@picture("Decodability against layer for each model and family, with a line for each number of shots and two controls.")
def by_layer(records: Records) -> Figure:
    figure, panels = _panels(records)
    for axes, (_, record) in panels:
        for index, shots in enumerate(reversed(record.shots)):
            shade = (BLUE, SKY, GREEN, ORANGE, PURPLE, RED)[index % 6]
            axes.plot(record.by_layer(shots), color=shade, label=f"{shots} shot{'s' * (shots > 1)}")
            alone = np.mean(record.at(shots)["answers_alone"])
            axes.axhline(alone, color=shade, linestyle=":", linewidth=1.2)
        axes.plot([], [], color=INK, linestyle=":", label="from the answers alone")
        axes.plot(record.at()["shuffled"], color=INK, linewidth=0.8, label="shuffled labels")
        decodability_axis(axes, len(record.tasks))
        axes.set_xlabel("layer")
    legend(figure)
    return figure


@picture("Accuracy against decodability for each model and family, with a point for each task and number of shots.")
def against_accuracy(records: Records) -> Figure:
    figure, panels = _panels(records, 3.2)
    for axes, (family, record) in panels:
        x, y = summary.points(record)
        for index, task in enumerate(record.tasks[:-1]):
            axes.plot(x[:, index], y[:, index], color=colour(index), linewidth=0.6)
            sizes = np.linspace(10, 40, len(x))
            axes.scatter(x[:, index], y[:, index], sizes, color=colour(index), marker=MARKERS[index % 6], label=task)
        axes.text(0.03, 0.99, f"r = {summary.fit(record)[0]:.2f}", transform=axes.transAxes, va="top", fontsize=8)
        accuracy_axis(axes, None, "exact match")
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.12), xlabel="decodability")
        if record is records[family][-1]:
            _task_legend(axes, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, handletextpad=0)
    return figure


@picture("For each model and family, bars of the accuracy gained by planting a task's own vector or Null's.")
def planting(records: Records) -> Figure:
    figure, panels = _panels(records, 2.4)
    for axes, (_, record) in panels:
        for donor, offset, shade, label in (("own", -0.2, BLUE, "its own"), ("Null", 0.2, RED, "Null's")):
            gains = [100 * half.mean() for half in summary.patch_gains(record, f"replace {donor}")]
            drawn = axes.bar(np.arange(2) + offset, gains, 0.38, color=shade, label=f"{label} mean")
            axes.bar_label(drawn, fmt="{:+z.0f}", fontsize=8)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_xticks(range(2), ["separable", "overlapping"])
        axes.set(ylabel="points of exact match", ymargin=0.15)
    legend(figure)
    return figure

"""A world, and training curves on a log step axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from ...core.store.run import Run
from ...display.axes import accuracy_axis, key, legend, name_curves, titled, training_curves
from ...display.figure import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, canvas, picture
from ..curves import Trend, arrivals, baselines, epochs
from ..world import World

LABELS = {
    "train": "training set",
    "id_test": "ID test",
    "ood_test": "OOD test",
    "first_ood": "only the first fact OOD",
    "second_ood": "only the second fact OOD",
    "hard": "hard queries",
    "ood_atomic": "OOD atomic facts",
}
COLOURS = dict(zip(LABELS, (BLUE, SKY, RED, GREEN, ORANGE, RED, PURPLE), strict=True))
MAIN = ("train", "id_test", "ood_test")


@picture("A small graph of entities, with one panel of arrows for each relation. OOD facts are dashed and orange.")
def small_world(world: World) -> Figure:
    count = world.config.n_entities
    places = np.array([(np.sin(angle), np.cos(angle)) for angle in 2 * np.pi * np.arange(count) / count])
    relations = np.unique([*world["id_atomic"].slots["r1"], *world["ood_atomic"].slots["r1"]])
    figure, row = canvas(1, len(relations), height=3.0)
    for axes, relation in zip(row, relations, strict=True):
        for split, colour, style in (("id_atomic", BLUE, "-"), ("ood_atomic", ORANGE, "--")):
            facts = world[split][world[split].slots["r1"] == relation].slots
            for head, tail in zip(places[facts["h"]], places[facts["t"]], strict=True):
                look = {"color": colour, "linestyle": style, "linewidth": 1.6}
                if (head == tail).all():  # a loop, drawn outside the ring
                    turn = np.linspace(0, 2 * np.pi, 40)
                    axes.plot(*(1.24 * head[:, None] + 0.16 * np.array([np.cos(turn), np.sin(turn)])), **look)
                else:
                    arrow = {"arrowstyle": "-|>", "shrinkA": 13, "shrinkB": 13, "connectionstyle": "arc3,rad=0.12"}
                    axes.annotate("", tail, head, arrowprops=arrow | look)
        for entity, place in enumerate(places):
            axes.text(*place, f"e{entity}", ha="center", va="center", bbox={"boxstyle": "circle", "fc": "white"})
        axes.set(title=f"relation r{relation}", xlim=(-1.45, 1.45), ylim=(-1.45, 1.45), aspect="equal")
        axes.axis("off")
    key(figure, {"ID fact": BLUE, "OOD fact": ORANGE})
    return figure


def step_axis(axes: Axes, label: str = "training step") -> None:
    axes.set(xscale="log", xlabel=label)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def split_curves(axes: Axes, runs: Sequence[Run], splits: Sequence[str], **style: Any) -> None:
    """Accuracy on some splits. A log axis has no place for step 0."""
    training_curves(axes, runs, {split: (LABELS[split], COLOURS[split]) for split in splits}, start=1, **style)
    step_axis(axes)


@picture("Accuracy on each split against the training step, on a logarithmic axis, with a line for each seed.")
def curves(panels: Mapping[str, Sequence[Run]], splits: Sequence[str] = MAIN) -> Figure:
    """The baseline is that of the last of `splits`."""
    figure, row = titled(panels.items(), height=3.2)
    for axes, runs in row:
        split_curves(axes, runs, splits, linewidth=1.4)
        accuracy_axis(axes, None)
        axes.axhline(baselines(runs[0], splits[-1])[1], color=GREY, linewidth=1, linestyle=":", label="best constant")
    name_curves(row[-1][0])
    return figure


@picture("For each setting, the time at which the ID test is learned against the setting's value, with a dot a seed.")
def trends(panels: Mapping[str, tuple[Trend, float]], in_epochs: bool = False) -> Figure:
    """Each panel is a trend, and the accuracy that counts as learned."""
    figure, row = titled(panels.items(), height=3.3)
    for axes, (trend, level) in row:
        times = arrivals(trend, "id_test", level, in_epochs)
        axes.plot([*times], [np.median(seeds) for seeds in times.values()], color=SKY, label="median")
        for value, runs in trend.items():
            for run, time in zip(runs, times[value], strict=True):
                if np.isfinite(time):
                    axes.plot(value, time, "o", color=BLUE, markersize=4, label="one seed")
                else:
                    end = epochs(run, run.config.train.steps) if in_epochs else run.config.train.steps
                    axes.plot(value, end, "^", color=RED, fillstyle="none", label="not there by the run's end")
        axes.set(
            xlabel=axes.get_title(),
            title="",
            ylabel=f"{'epochs' if in_epochs else 'steps'} to {level:.0%} on the ID test",
        )
        axes.set_xticks([*trend], [f"{value:g}" for value in trend])
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.margins(x=0.1)
    row[0][0].set_ylim(bottom=0)
    legend(figure)
    return figure

"""What happens over training, in the open questions and on the closing page."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ...core.store.run import Run
from ...display.axes import accuracy_axis, legend, titled
from ...display.figure import BLUE, GREEN, GREY, INK, PURPLE, SKY, VERMILION, picture
from ...modular.figures.common import COLOURS, modulus, set_curves, shade_curriculum
from ..readings import FORMED, UNSEEN, clocks_form, rises
from .mechanism import MARKERS, MATCHABLE

Cells = Mapping[str, Mapping[str, Sequence[Run]]]  # by curriculum, then by the devices used


def _axes(axes: Axes, choices: int | None, label: str) -> None:
    """Accuracy against the step, in a narrow panel."""
    accuracy_axis(axes, choices, label)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.set_xlabel("training step")


@picture("For each seed, with and without the curriculum: the progress measure, its control, and accuracy, by step.")
def progress(runs: Mapping[str, Sequence[Run]]) -> Figure:
    rows = [[(f"seed {run.config.seed}", (name, run)) for run in seeds] for name, seeds in runs.items()]
    figure, panels = titled(*rows, height=4.8)
    for axes, (name, run) in panels:
        axes.plot(run.curve("step"), run.curve("clocks/ratio"), color=GREEN, label="explained by the ratio")
        axes.plot(run.curve("step"), run.curve("clocks/difference"), ":", color=INK, label="by the difference")
        axes.plot(run.curve("step"), run.curve(UNSEEN), color=COLOURS["ood_train"], label="accuracy, unseen tasks")
        shade_curriculum(axes, run)
        _axes(axes, modulus([run]), f"{name}\np = {modulus([run])}")
    legend(figure)
    return figure


@picture("A point for each run: the step at which its clocks form, against the step at which its accuracy stirs.")
def leads(cells: Cells) -> Figure:
    figure, panels = titled(cells.items(), height=3.5, sharey=False)
    for axes, one in panels:
        for (label, runs), marker, colour in zip(one.items(), MARKERS, (BLUE, SKY, PURPLE, GREEN), strict=True):
            axes.plot(clocks_form(runs), rises(runs, 0.25), marker, color=colour, label=label, fillstyle="none")
        reach = 1.1 * max(axes.get_xlim()[1], axes.get_ylim()[1], 1)
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, label="at the same step")
        axes.set(xlim=(0, reach), ylim=(0, reach), xlabel=f"the measure reaches {FORMED:.0%}, at step")
    figure.axes[0].set_ylabel("accuracy stirs, at step")
    legend(figure, 5)
    return figure


@picture("Accuracy on unseen tasks by step, for each seed, with neither, either and both of the paper's two devices.")
def devices(cells: Cells) -> Figure:
    rows = [[(title, (name, runs)) for title, runs in one.items()] for name, one in cells.items()]
    figure, panels = titled(*rows, height=4.4)
    for axes, (name, runs) in panels:
        set_curves(axes, runs, "matchable", ["ood_train"])
        _axes(axes, modulus(runs), f"{name}\np = {modulus(runs)}")
    legend(figure)
    return figure


@picture("Accuracy on unseen tasks by step, for each seed of a model with MLPs and of those without.")
def shapes(runs: Mapping[str, Sequence[Run]]) -> Figure:
    figure, panels = titled(runs.items(), height=3.3)
    for axes, seeds in panels:
        set_curves(axes, seeds, "matchable", ["ood_train", "ood_test"])
        _axes(axes, modulus(seeds), MATCHABLE)
        model = seeds[0].config.model
        axes.set_title(f"{axes.get_title()}\n{model.depth} blocks of width {model.width}")
    legend(figure, 2)
    return figure


Curve = tuple[str, Callable[[Run], np.ndarray]]  # a label, and how to read it off a run


@picture("For each paper and seed, a measure of the model's inner structure and of its test performance, by step.")
def side_by_side(panels: Mapping[str, tuple[Sequence[Run], Curve, Curve]]) -> Figure:
    figure, row = titled(panels.items(), height=3.6)
    for axes, (runs, *curves) in row:
        for (label, read), colour in zip(curves, (GREEN, VERMILION), strict=True):
            lines = [axes.plot(run.curve("step"), read(run), color=colour, linewidth=1.2)[0] for run in runs]
            lines[0].set_label(label)
        _axes(axes, None, "")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), handlelength=1)
    return figure

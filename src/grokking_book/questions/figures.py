"""The figures of our smaller questions, and of the closing page."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..core.store.run import Run
from ..display.axes import accuracy_axis, name_curves, titled, training_curves
from ..display.figure import GREEN, GREY, PURPLE, RED, picture
from ..modular.figures.common import COLOURS, modulus, task_line, tasks_axis
from .readings import HARDEST, UNSEEN


def _axes(axes: Axes, choices: int | None, label: str) -> None:
    """Accuracy against the step, in a narrow panel."""
    accuracy_axis(axes, choices, label)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.set_xlabel("training step")


@picture("For each seed: the progress measure, its control, and accuracy on unseen tasks, by step.")
def progress(runs: Sequence[Run]) -> Figure:
    figure, panels = titled([(f"seed {run.config.seed}", run) for run in runs], height=2.9)
    metrics = {
        "clocks/ratio": ("explained by\nthe ratio", GREEN),
        "clocks/difference": ("by the difference", GREY),
        UNSEEN: ("accuracy on\nunseen tasks", COLOURS["ood_train"]),
    }
    for axes, run in panels:
        training_curves(axes, [run], metrics)
        _axes(axes, None, "")
    name_curves(panels[-1][0])
    return figure


@picture("Accuracy on unseen tasks and inputs by step, for each seed of a model with MLPs and of those without.")
def shapes(runs: Mapping[str, Sequence[Run]]) -> Figure:
    figure, panels = titled(runs.items(), height=2.9)
    for axes, seeds in panels:
        training_curves(axes, seeds, {HARDEST: ("", COLOURS["ood_test"])})
        _axes(axes, modulus(seeds), "matchable queries solved")
    return figure


@picture("Decodability, the effect of a task vector, and accuracy on unseen tasks, against the training tasks' number.")
def encoding_lines(lines: Mapping[int, Mapping[int, Sequence[Run]]]) -> Figure:
    figure, panels = titled([(f"{depth} blocks", line) for depth, line in lines.items()], height=3.1)
    metrics = {
        "id_tasks/decodability": ("decodability", GREEN),
        "id_tasks/switched": ("answers switched", PURPLE),
        UNSEEN: ("accuracy on\nunseen tasks", COLOURS["ood_train"]),
    }
    for axes, line in panels:
        for metric, look in metrics.items():
            task_line(axes, line, metric, *look)
        accuracy_axis(axes, None, "share of prompts")
        tasks_axis(axes, {n: str(n) for n in line})
    name_curves(panels[-1][0])
    return figure


Curve = tuple[str, Callable[[Run], np.ndarray]]  # a label, and how to read it off a run


@picture("For each paper and seed, a measure of the model's inner structure and of its test performance, by step.")
def side_by_side(panels: Mapping[str, tuple[Sequence[Run], Curve, Curve]]) -> Figure:
    figure, row = titled(panels.items(), height=3.6)
    for axes, (runs, *curves) in row:
        for (label, read), colour in zip(curves, (GREEN, RED), strict=True):
            lines = [axes.plot(run.curve("step"), read(run), color=colour, linewidth=1.2)[0] for run in runs]
            lines[0].set_label(label)
        _axes(axes, None, "")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), handlelength=1)
    return figure

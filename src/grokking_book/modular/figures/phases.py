"""Figures of the phase diagram and the lines through it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, cells, name_curves, titled, training_curves
from ...display.figure import BLUE, INK, ORANGE, PURPLE, RED, SKY, canvas, picture
from ..phases import MIXED, PHASES, THRESHOLD, UNSOLVED, Line, metric_of, phase
from ..task import SETS
from .common import COLOURS, LABELS, PALE, modulus, shade_curriculum, task_line, tasks_axis

Grid = Mapping[tuple[int, float], Sequence[Run]]
# A phase has the colour of the hardest set that it solves.
PHASE_COLOURS = dict(zip((*PHASES, MIXED, UNSOLVED), (BLUE, SKY, ORANGE, RED, PURPLE, PALE), strict=True))
MATCHABLE = "accuracy on matchable queries"


def _threshold(axes: Axes, p: int, label: str = MATCHABLE) -> None:
    accuracy_axis(axes, p, label)
    axes.axhline(THRESHOLD, color=INK, linewidth=0.8, linestyle=":", label="75%: solved")


@picture("The phase of each combination of task count and input share.")
def phase_diagram(grid: Grid) -> Figure:
    figure, axes = canvas(height=3.4)
    counts, alphas = sorted({n for n, _ in grid}), sorted({alpha for _, alpha in grid})
    names = [[phase(grid[n, alpha]) for n in counts] for alpha in alphas]
    colours = [[to_rgb(PHASE_COLOURS[name]) for name in row] for row in names]
    cells(axes, colours, counts, alphas, origin="lower")
    for (row, column), name in np.ndenumerate(names):
        colour = "white" if PHASE_COLOURS[name] in (BLUE, RED) else INK
        axes.text(column, row, name.replace(" ", "\n"), ha="center", va="center", color=colour, fontsize=8)
    axes.set(xlabel="training tasks", ylabel="share of inputs seen, α")
    return figure


def _panels(lines: Mapping[str, Line], metric: str, names: Iterable[str]) -> Figure:
    figure, panels = titled(lines.items(), height=3.5)
    for axes, line in panels:
        for name in names:
            task_line(axes, line, f"{name}/{metric}", LABELS[name].replace(", ", ",\n"), COLOURS[name])
        tasks_axis(axes, {n: str(n) if n & (n - 1) == 0 or len(line) < 5 or len(lines) == 1 else "" for n in line})
        if metric == "matchable":
            _threshold(axes, modulus(line[min(line)]))
        else:
            accuracy_axis(axes, modulus(line[min(line)]), "accuracy on all queries")
    name_curves(panels[-1][0])
    return figure


@picture("Final accuracy on matchable queries against the number of training tasks, a panel for each setting.")
def task_lines(lines: Mapping[str, Line], names: Iterable[str] = SETS) -> Figure:
    first = next(iter(lines.values()))
    return _panels(lines, metric_of(first[min(first)]), names)


@picture("Accuracy on seen tasks and on unseen tasks against the number of training tasks, a panel for each depth.")
def trade_off(lines: Mapping[str, Line]) -> Figure:
    return _panels(lines, "last_shot", ("id_train", "ood_train"))


@picture("Accuracy over a long training run, on seen tasks and on unseen ones, with a panel for each seed.")
def transience(runs: Sequence[Run]) -> Figure:
    figure, panels = titled([(f"seed {run.config.seed}", run) for run in runs], height=2.9)
    metrics = {
        "id_train/last_shot": ("seen tasks,\nall queries", COLOURS["id_train"]),
        "ood_train/matchable": ("unseen tasks,\nmatchable queries", COLOURS["ood_train"]),
    }
    for axes, run in panels:
        training_curves(axes, [run], metrics)
        shade_curriculum(axes, run)
        accuracy_axis(axes, modulus([run]))
        axes.locator_params("x", nbins=3)
    name_curves(panels[-1][0])
    return figure

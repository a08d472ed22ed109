"""Figures of the phase diagram and the lines through it."""

from collections.abc import Iterable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, key, legend, titled
from ...display.figure import BLUE, INK, ORANGE, PURPLE, SKY, VERMILION, canvas, picture
from ..phases import MIXED, PHASES, THRESHOLD, UNSOLVED, Line, final, metric_of, phase
from ..task import SETS
from .common import COLOURS, LABELS, PALE, QUERIES, modulus, set_curves, task_line, tasks_axis

Grid = Mapping[tuple[int, float], Sequence[Run]]
# A phase has the colour of the hardest set that it solves.
PHASE_COLOURS = dict(zip((*PHASES, MIXED, UNSOLVED), (BLUE, SKY, ORANGE, VERMILION, PURPLE, PALE), strict=True))
MATCHABLE = "accuracy on matchable queries"


def _diagram(axes: Axes, grid: Grid) -> dict[tuple[int, float], tuple[int, int]]:
    """Draw the cells, and return where each one is."""
    counts, alphas = sorted({n for n, _ in grid}), sorted({alpha for _, alpha in grid})
    cells = [[list(PHASE_COLOURS).index(phase(grid[n, alpha])) for n in counts] for alpha in alphas]
    colours = ListedColormap(list(PHASE_COLOURS.values()))
    axes.pcolormesh(cells, cmap=colours, vmin=-0.5, vmax=len(PHASE_COLOURS) - 0.5, edgecolor="white", linewidth=1)
    axes.set_xticks([index + 0.5 for index in range(len(counts))], map(str, counts))
    axes.set_yticks([index + 0.5 for index in range(len(alphas))], map(str, alphas))
    axes.set(xlabel="training tasks", ylabel="share of inputs seen, α")
    return {(n, alpha): (counts.index(n), alphas.index(alpha)) for n, alpha in grid}


def _threshold(axes: Axes, p: int, label: str = MATCHABLE) -> None:
    accuracy_axis(axes, p, label)
    axes.axhline(THRESHOLD, color=INK, linewidth=0.8, linestyle=":", label="75%: solved")


@picture("The phase of each combination of task count and input share, with its four accuracies.")
def phase_diagram(grid: Grid) -> Figure:
    figure, axes = canvas(height=4.3)
    for cell, (column, row) in _diagram(axes, grid).items():
        scores = [f"{100 * final(grid[cell], f'{name}/{metric_of(grid[cell])}'):3.0f}" for name in SETS]
        colour = "white" if PHASE_COLOURS[phase(grid[cell])] in (BLUE, VERMILION) else INK
        text = "{} {}\n{} {}".format(*scores).replace("nan", "  -")
        axes.text(
            column + 0.47, row + 0.5, text, ha="center", va="center", color=colour, family="monospace", fontsize=9
        )
        if len(grid[cell]) > 1:
            axes.text(column + 0.95, row + 0.06, f"{len(grid[cell])} seeds", ha="right", color=colour, fontsize=7)
    found = {phase(runs) for runs in grid.values()}
    key(figure, {name: colour for name, colour in PHASE_COLOURS.items() if name in PHASES or name in found}, 3)
    return figure


@picture("One cell of the phase diagram, and its accuracy over training on the four evaluation sets.")
def cell_curves(grid: Grid, cell: tuple[int, float]) -> Figure:
    figure, (diagram, curves) = canvas(1, 2, 3.4, width_ratios=[2, 3])
    column, row = _diagram(diagram, grid)[cell]
    diagram.plot(column + 0.5, row + 0.5, "o", color="white", markeredgecolor=INK, markersize=11)
    set_curves(curves, grid[cell], metric_of(grid[cell]))
    _threshold(curves, modulus(grid[cell]), QUERIES[metric_of(grid[cell])])
    curves.set_title(phase(grid[cell]))
    legend(figure)
    return figure


def _panels(lines: Mapping[str, Line], metric: str, names: Iterable[str]) -> Figure:
    figure, panels = titled(lines.items(), height=3.5)
    for axes, line in panels:
        for name in names:
            task_line(axes, line, f"{name}/{metric}", LABELS[name], COLOURS[name])
        tasks_axis(axes, {n: str(n) if n & (n - 1) == 0 or len(line) < 5 or len(lines) == 1 else "" for n in line})
        if metric == "matchable":
            _threshold(axes, modulus(line[min(line)]))
        else:
            accuracy_axis(axes, modulus(line[min(line)]), "accuracy on all queries")
    legend(figure)
    return figure


@picture("Final accuracy on matchable queries against the number of training tasks, a panel for each setting.")
def task_lines(lines: Mapping[str, Line], names: Iterable[str] = SETS) -> Figure:
    first = next(iter(lines.values()))
    return _panels(lines, metric_of(first[min(first)]), names)


@picture("Accuracy on seen tasks and on unseen tasks against the number of training tasks, a panel for each depth.")
def trade_off(lines: Mapping[str, Line]) -> Figure:
    return _panels(lines, "last_shot", ("id_train", "ood_train"))


@picture("Accuracy over a long training run on seen and on unseen tasks, with the best step for unseen tasks marked.")
def transience(run: Run, best: int) -> Figure:
    figure, panels = titled([(f"{metric} queries", metric) for metric in ("matchable", "unmatchable")], height=3.5)
    for axes, metric in panels:
        set_curves(axes, [run], metric)
        axes.axvline(best, color=INK, linewidth=1, linestyle="--", label="where to stop early")
        accuracy_axis(axes, modulus([run]), "accuracy at the last shot")
    legend(figure)
    return figure

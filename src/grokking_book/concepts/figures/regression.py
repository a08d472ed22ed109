"""The regression model: its errors, its clusters, and what patching and pruning do to it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.analysis import neighbour_map
from ...core.store.run import Run
from ...display.axes import cells, legend, name_curves, number_cells, titled, training_curves
from ...display.figure import BLUE, INK, SKY, WIDTH, canvas, picture
from .. import curves, encoding
from .common import colour, decodability_axis, scatter

SOLVERS = {"ridge": "--", "lasso": "-.", "Bayes-optimal": "-", "told the basis": ":"}


def _map(axes: Axes, run: Run, step: int | None, layer: int, title: str) -> None:
    task = curves.task_of(run)
    states = encoding.last_states(run.model(step), task.sample)["y"][layer - 1]
    scatter(axes, neighbour_map(states), task.names, title)


@picture("Error and decodability over training and, below, maps of the model's states at up to three of those steps.")
def emergence(run: Run) -> Figure:
    stored = [0, *run.snapshots]
    rise = run.reaches("decodability", curves.SEPARATE)
    middle = min(stored[1:-1] or stored, key=lambda step: abs(step - min(rise, stored[-1])))
    steps = sorted({stored[max(0, stored.index(middle) - 1)], middle, stored[-1]})
    figure = Figure((WIDTH, 5.6), layout="constrained")
    rows = figure.add_gridspec(2, 1)
    upper, lower = (rows[row].subgridspec(1, n).subplots(squeeze=False)[0] for row, n in enumerate((2, len(steps))))
    for axes, metric in zip(upper, ("late_error", "decodability"), strict=True):
        axes.plot(run.curve("step"), run.curve(metric), color=INK)
        axes.plot(
            steps, np.interp(steps, run.curve("step"), run.curve(metric)), "o", color=INK, markerfacecolor="white"
        )
        axes.set(xlabel="training step", ylabel="error", ylim=(0, None))
        axes.xaxis.set_major_formatter("{x:,.0f}")
    decodability_axis(upper[1], len(curves.task_of(run).names))
    for axes, step in zip(lower, steps, strict=True):
        _map(axes, run, step, curves.best_layer(run), f"step {step:,}")
    legend(figure, 8)
    return figure


@picture("Squared error against the number of shots, on a logarithmic axis, for the model and four reference solvers.")
def shots(run: Run) -> Figure:
    """The model is drawn at its first snapshot too, if it has one."""
    figure, axes = canvas(height=3.5)
    for name, style in SOLVERS.items():
        axes.plot(np.mean(run.measurement("oracles")[name], 0), style, color=INK, linewidth=1, label=name)
    for step, shade in {run.snapshots[0]: SKY, run.snapshots[-1]: BLUE}.items():
        axes.plot(np.mean(run.measurement("errors", step), 0), color=shade, linewidth=2, label=f"step {step:,}")
    axes.set(xlabel="examples (shots)", ylabel="squared error", yscale="log")
    axes.locator_params("x", integer=True)
    name_curves(axes)
    return figure


@picture("A grid of correlations: a row for each direction that states are moved to, and a column for each basis.")
def rerouting(run: Run, alike: Mapping[str, Sequence[float]]) -> Figure:
    figure, axes = canvas(height=1 + 0.4 * len(alike))
    values, names = np.array([*alike.values()], dtype=float), curves.task_of(run).names
    cells(axes, values, names, list(alike), cmap="Blues", vmin=0, vmax=1)
    number_cells(axes, values, "z.2f", values > 0.6, 9)
    axes.set(xlabel="the answers' correlation with a regression on", ylabel=f"{names[0]}'s direction is moved to")
    return figure


@picture("The rise in each basis's error when one head is set to zero. Heads run across, block by block.")
def pruning(run: Run) -> Figure:
    figure, axes = canvas(height=2)
    changes = np.array(run.measurement("pruning"))
    depth, heads, _ = changes.shape
    image = cells(
        axes, changes.reshape(depth * heads, -1).T, [], curves.task_of(run).names, cmap="Reds", vmin=0, vmax=1
    )
    axes.set_xticks(heads * np.arange(depth) + (heads - 1) / 2, [f"block {n + 1}" for n in range(depth)])
    axes.vlines(heads * np.arange(1, depth) - 0.5, *axes.get_ylim(), color=INK, linewidth=0.8)
    axes.tick_params(length=0)
    figure.colorbar(image, label="added error", extend="max")
    return figure


@picture("Each basis's error over training, with a panel for each run.")
def training(runs: Sequence[Run]) -> Figure:
    figure, panels = titled([(f"seed {run.config.seed}", run) for run in runs], height=2.7)
    for axes, run in panels:
        names = curves.task_of(run).names
        training_curves(axes, [run], {f"late_error/{name}": (name, colour(n)) for n, name in enumerate(names)}, 1)
        axes.set(xlabel="step", ylabel="error at 10 to 19 shots")
        axes.locator_params("x", nbins=2)
    panels[0][0].set_ylim(bottom=0)
    name_curves(panels[-1][0])
    return figure

"""The regression model: its errors, its clusters, and what patching and pruning do to it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from ...core.analysis import neighbour_map
from ...core.store.run import Run
from ...display.axes import cells, legend, number_cells, titled
from ...display.figure import BLUE, GREY, INK, SKY, VERMILION, WIDTH, canvas, picture
from .. import curves, encoding
from .common import colour, decodability_axis, scatter

ORACLE_STYLES: dict[str, dict[str, Any]] = {
    "least squares": {"color": GREY, "linestyle": ":"},
    "ridge": {"color": GREY, "linestyle": "--"},
    "lasso": {"color": INK, "linestyle": "--"},
    "Bayes-optimal": {"color": INK, "linestyle": "-"},
    "told the basis": {"color": INK, "linestyle": ":"},
}


def _map(axes: Axes, run: Run, step: int | None, layer: int, title: str) -> None:
    task = curves.task_of(run)
    states = encoding.last_states(run.model(step), task.sample)["y"][layer - 1]
    scatter(axes, neighbour_map(states), task.names, title)


def _shots(axes: Axes, run: Run, errors: Mapping[str, Sequence[Any]], log: bool = False) -> None:
    for name, error in run.measurement("oracles").items():
        axes.plot(np.mean(error, 0), label=name, linewidth=1.2, **ORACLE_STYLES[name])
    for (name, seeds), shade in zip(errors.items(), (BLUE, VERMILION), strict=False):
        for error in seeds:
            axes.plot(np.mean(error, 0), color=shade, label=name)
    config = curves.task_of(run).config
    axes.set(xlabel="shots", ylabel="squared error", xticks=range(0, config.examples, 5))
    axes.set(
        **{"yscale": "log", "ylim": (config.noise**2 * 0.7, 8)}
        if log
        else {"ylim": (0, 1.2 * config.rank + config.noise**2)}
    )


@picture(
    "Two maps of the model's states, a point for each sequence and a colour for each basis: before and after training."
)
def before_and_after(run: Run) -> Figure:
    figure, row = canvas(1, 2, height=3.7)
    for axes, step, title in zip(row, (0, None), ("before training", "after training"), strict=True):
        _map(axes, run, step, curves.best_layer(run), title)
    legend(figure, 8)
    return figure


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


@picture(
    "Squared error against the number of shots, for the models and five reference solvers, on a plain and a log axis."
)
def shots(models: Mapping[str, Sequence[Run]]) -> Figure:
    figure, row = canvas(1, 2, height=3.8)
    errors = {name: [run.measurement("errors") for run in runs] for name, runs in models.items()}
    for axes, log in zip(row, (False, True), strict=True):
        _shots(axes, next(iter(models.values()))[0], errors, log)
    row[1].set_ylabel("squared error, log scale")
    legend(figure, 4)
    return figure


@picture("The model's states and its error against shots, at one step of training.")
def at_step(run: Run, step: int) -> Figure:
    figure, (left, right) = canvas(1, 2, height=3.8)
    layer = curves.best_layer(run)
    _map(left, run, step, layer, f"layer {layer} at step {step:,}")
    _shots(right, run, {"the model": [run.measurement("errors", step)]})
    legend(figure, 5)
    return figure


@picture("Each basis's error, above, and its decodability, below, over training. There is a column for each run.")
def training(panels: Mapping[str, Run]) -> Figure:
    figure, grid = canvas(2, len(panels), height=5.0, sharex="col", sharey="row", squeeze=False)
    for (top, bottom), (title, run) in zip(grid.T, panels.items(), strict=True):
        task, steps = curves.task_of(run), run.curve("step")
        for axes, metric in ((top, "late_error"), (bottom, "decodability")):
            for index, (name, curve) in enumerate(zip(task.names, curves.by_basis(run, metric), strict=True)):
                axes.plot(steps, curve, color=colour(index), label=name, linewidth=1.2)
            if run.curriculum_end:
                axes.axvspan(0, run.curriculum_end, color=GREY, alpha=0.12, linewidth=0, label="hints")
        if task.config.mixture != "families":
            top.axhline(
                encoding.late(curves.ridge_error(run)).mean(), label="ridge", linewidth=1.2, **ORACLE_STYLES["ridge"]
            )
        if task.config.mixture == "overlapping":
            bottom.plot(
                steps, run.curve("halves_decodability"), color=SKY, linewidth=2.5, linestyle=":", label="the group"
            )
        top.set(title=title, yscale="log", ylabel="late error")
        top.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        top.yaxis.set_major_formatter("{x:g}")
        top.yaxis.set_minor_formatter("")
        decodability_axis(bottom, len(task.names))
        bottom.set_xlabel("training step")
        bottom.xaxis.set_major_formatter("{x:,.0f}")
        bottom.locator_params(axis="x", nbins=10 // len(panels) + 1)
        top.label_outer()
        bottom.label_outer()
    legend(figure, 8)
    return figure


@picture(
    "Decodability in each layer at the last x token and the last y token, with a line for each seed and two controls."
)
def layers(runs: Sequence[Run], control: Run) -> Figure:
    figure, row = titled([(f"at the last {site} token", site) for site in encoding.SITES], height=3.3)
    for axes, site in row:
        lines = [(run, site, BLUE, "our models") for run in runs] + [(control, site, VERMILION, "the control")]
        for run, name, shade, label in lines + [(runs[0], "shuffled", INK, "shuffled labels")] * (site == "y"):
            values = np.mean(run.measurement("separation")[name], 1)
            axes.plot(range(1, len(values) + 1), values, "o-", color=shade, label=label, markersize=3, linewidth=1.3)
        decodability_axis(axes, len(curves.task_of(control).names))
        axes.set(xlabel="layer", xticks=range(1, len(values) + 1))
    legend(figure, 4)
    return figure


@picture("For each seed, a grid of the change in error: a row for each true basis, and a column for each donor.")
def patching(runs: Sequence[Run], way: str = "add", measurement: str = "patching") -> Figure:
    figure, grid = canvas(1, len(runs), height=2.9, squeeze=False)
    matrices = [np.array(run.measurement(measurement)["changes"][way]) for run in runs]
    limit = max(0.2, np.abs(matrices).max())
    for axes, run, matrix in zip(grid[0], runs, matrices, strict=True):
        names, layer = curves.task_of(run).names, run.measurement(measurement)["layer"]
        image = cells(axes, matrix, names, names, cmap="RdBu_r", vmin=-limit, vmax=limit)
        if len(names) * len(runs) <= 14:
            number_cells(axes, matrix, "+.2f", abs(matrix) > 0.6 * limit, 8)
        axes.set(title=f"seed {run.config.seed}, layer {layer}", xlabel="donor", ylabel="true basis")
        axes.label_outer()
    figure.colorbar(image, ax=grid, label="change in error")
    return figure


@picture("For each run, the rise in each basis's error when one head is silenced. Heads run across, layer by layer.")
def pruning(panels: Mapping[str, Run]) -> Figure:
    figure, grid = canvas(len(panels), 1, height=0.7 + 1.25 * len(panels), squeeze=False)
    for axes, (title, run) in zip(grid[:, 0], panels.items(), strict=True):
        changes = np.array(run.measurement("pruning"))
        depth, heads, _ = changes.shape
        by_head = changes.reshape(depth * heads, -1).T
        image = cells(axes, by_head, [], curves.task_of(run).names, cmap="RdBu_r", vmin=-1, vmax=1)
        axes.set_xticks(heads * np.arange(depth) + (heads - 1) / 2, [f"layer {n + 1}" for n in range(depth)])
        axes.vlines(heads * np.arange(1, depth) - 0.5, *axes.get_ylim(), color=INK, linewidth=0.8)
        axes.tick_params(length=0)
        axes.set_title(title)
    figure.colorbar(image, ax=grid, label="change in late error", extend="max")
    return figure

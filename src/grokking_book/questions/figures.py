"""The figures of the open questions, and of the closing page."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ..core.analysis import neighbour_map
from ..core.claims import final
from ..core.store import Run
from ..display.axes import accuracy_axis, heat_map, legend
from ..display.figure import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION, canvas, picture
from ..modular import encoding, quantities
from ..modular.figures.common import COLOURS, LABELS, set_curves, shade_curriculum
from ..modular.subject import Subject
from .readings import DECOY, FORMED, STEPS, UNSEEN, clocks_form, point_name, rises

Cells = Mapping[str, Mapping[str, Sequence[Run]]]  # by curriculum, then by the devices used
QUANTITIES = {"x": "x", "y": "y", "line": "line\ny/x", "slope": "slope\nz/x", "scale": "scale\nc", "answer": "answer"}
MARKERS = "os^D"
MATCHABLE = "matchable queries solved"


def _steps_axis(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.set_xlabel("training step")


def _p(run: Run) -> int:
    return run.task.shape.outputs


@picture("How far the model's answer moves round its clock, against how far the clock of x, or of y, was turned.")
def dials(subject: Subject) -> Figure:
    figure, row = canvas(1, 2, height=3.6, sharey=True)
    for axes, site in zip(row, (list(STEPS.values())[-1], DECOY), strict=True):
        shares = quantities.dial(subject.model, subject.data, *site)
        image = axes.imshow(shares.T, origin="lower", cmap="Blues", vmin=0, vmax=1)
        axes.set(title=f"Turning the query's {site[0]}", xlabel="steps that we turn its clock")
        axes.locator_params(integer=True)
    row[0].set_ylabel("steps that the answer moves")
    figure.colorbar(image, ax=row, label="share of prompts", format=PercentFormatter(1), shrink=0.85)
    return figure


@picture("For each frequency and seed, its share of the embeddings' variance, and the accuracy left without it.")
def frequency_cuts(models: Sequence[Subject]) -> Figure:
    figure, (left, right) = canvas(1, 2, height=3)
    for index, model in enumerate(models):
        shares, width = model.measure("embedding")["spectrum"], 0.8 / len(models)
        places = 1 + np.arange(len(shares)) + (index - (len(models) - 1) / 2) * width
        left.bar(places, shares, width, label=f"seed {model.run.config.seed}" if model.run else model.name)
        right.bar(places, np.array(model.measure("frequencies")["without_each"], dtype=float), width)
    accuracy_axis(left, None, "share of the variance")
    accuracy_axis(right, models[0].p, MATCHABLE)
    for axes, label in ((left, "frequency"), (right, "the frequency removed")):
        axes.set_xlabel(label)
        axes.xaxis.set_major_locator(MaxNLocator(14, integer=True))
    legend(figure, 4)
    return figure


@picture("Two grids of sites by quantities: where each quantity can be read, and where turning it steers the answer.")
def site_maps(models: Sequence[Subject]) -> Figure:
    tables = [model.measure("quantities") for model in models]
    # Past the last attention, no other token can reach the answer.
    last = f"blocks.{models[0].model.config.layers - 1}."
    shown = [i for i, row in enumerate(tables[0]) if row["token"] == "query's y" or not row["point"].startswith(last)]
    names = [f"{tables[0][i]['token']}, {point_name(tables[0][i]['point'])}" for i in reversed(shown)]
    figure, row = canvas(1, 2, height=3.7, sharey=True)
    titles = {"read": "A probe reads it", "turned": "Turning it steers the answer"}

    def mean(test: str) -> np.ndarray:
        values = [[[rows[i][test][name] for name in QUANTITIES] for i in reversed(shown)] for rows in tables]
        return np.array(values, dtype=float).mean(0)

    for axes, (test, title) in zip(row, titles.items(), strict=True):
        heat_map(axes, mean(test), list(QUANTITIES.values()), names)
        axes.set_title(title)
        axes.tick_params(labelsize=8)
        for text in axes.texts:
            text.set_fontsize(8)
    for site, column in np.argwhere(mean("changed") - mean("turned") > 0.5):
        box = Rectangle((column - 0.45, site - 0.45), 0.9, 0.9, fill=False, edgecolor=ORANGE, linewidth=1.5)
        row[1].add_patch(box).set_label("most answers change, but in another way")
    if row[1].patches:
        legend(figure)
    return figure


@picture("For each seed, with and without the curriculum: the progress measure, its control, and accuracy, by step.")
def progress(runs: Mapping[str, Sequence[Run]]) -> Figure:
    figure, grid = canvas(len(runs), max(map(len, runs.values())), height=4.8, sharey=True, squeeze=False)
    for row, (name, seeds) in zip(grid, runs.items(), strict=True):
        for axes, run in zip(row, seeds, strict=True):
            axes.plot(run.curve("step"), run.curve("clocks/ratio"), color=GREEN, label="explained by the ratio")
            axes.plot(run.curve("step"), run.curve("clocks/difference"), ":", color=INK, label="by the difference")
            axes.plot(run.curve("step"), run.curve(UNSEEN), color=COLOURS["ood_train"], label="accuracy, unseen tasks")
            shade_curriculum(axes, run)
            accuracy_axis(axes, _p(run), f"{name}\np = {_p(run)}" * (axes is row[0]))
            _steps_axis(axes)
            axes.set_title(f"seed {run.config.seed}")
    legend(figure)
    return figure


@picture("A point for each run: the step at which its clocks form, against the step at which its accuracy stirs.")
def leads(cells: Cells) -> Figure:
    figure, row = canvas(1, len(cells), height=3.5, squeeze=False)
    for axes, (name, one) in zip(row[0], cells.items(), strict=True):
        for (label, runs), marker, colour in zip(one.items(), MARKERS, (BLUE, SKY, PURPLE, GREEN), strict=True):
            axes.plot(clocks_form(runs), rises(runs, 0.25), marker, color=colour, label=label, fillstyle="none")
        reach = 1.1 * max(axes.get_xlim()[1], axes.get_ylim()[1], 1)
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, label="at the same step")
        axes.set(title=name, xlim=(0, reach), ylim=(0, reach), xlabel=f"the measure reaches {FORMED:.0%}, at step")
    row[0, 0].set_ylabel("accuracy stirs, at step")
    legend(figure, 5)
    return figure


@picture("Accuracy on unseen tasks by step, for each seed, with neither, either and both of the paper's two devices.")
def devices(cells: Cells) -> Figure:
    figure, grid = canvas(len(cells), 4, height=4.4, sharey=True, squeeze=False)
    for row, (name, one) in zip(grid, cells.items(), strict=True):
        for axes, (title, runs) in zip(row, one.items(), strict=True):
            set_curves(axes, runs, "matchable", ["ood_train"])
            accuracy_axis(axes, _p(runs[0]), f"{name}\np = {_p(runs[0])}" * (axes is row[0]))
            _steps_axis(axes)
            axes.set_title(title)
    legend(figure)
    return figure


@picture("Accuracy on unseen tasks by step, for each seed of a model with MLPs and of those without.")
def shapes(runs: Mapping[str, Sequence[Run]]) -> Figure:
    figure, row = canvas(1, len(runs), height=3.3, sharey=True)
    for axes, (name, seeds) in zip(row, runs.items(), strict=True):
        set_curves(axes, seeds, "matchable", ["ood_train", "ood_test"])
        accuracy_axis(axes, _p(seeds[0]), MATCHABLE * (axes is row[0]))
        _steps_axis(axes)
        axes.set_title(f"{name}\n{seeds[0].config.model.depth} blocks of width {seeds[0].config.model.width}")
    legend(figure, 2)
    return figure


@picture("Maps of two models' states, with a point for each prompt and a colour for each of four training tasks.")
def task_maps(models: Sequence[Subject]) -> Figure:
    figure, row = canvas(1, len(models), height=3.8)
    for axes, model in zip(row, models, strict=True):
        triples, tasks, labels = encoding.task_prompts(model.data, model.data.familiar)
        points = neighbour_map(encoding.query_states(model.model, triples)[-2])
        for index, ((a, b), colour) in enumerate(zip(tasks.tolist(), (BLUE, ORANGE, GREEN, PURPLE), strict=False)):
            own = points[labels == index]
            axes.scatter(own[:, 0], own[:, 1], 9, colour, marker=MARKERS[index], label=f"(a, b) = ({a}, {b})")
        trained = f"Trained on {model.run.config.flat()['n_tasks']} tasks" if model.run else model.name
        axes.set(title=trained, xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    legend(figure, 4)
    return figure


@picture("Decodability, the effect of a task vector, and two accuracies, against the number of training tasks.")
def encoding_lines(lines: Mapping[int, Mapping[int, Sequence[Run]]]) -> Figure:
    figure, grid = canvas(2, len(lines), height=5, sharex="col", sharey=True, squeeze=False)
    inside = {
        "id_tasks/decodability": ("decodability", GREEN, "-"),
        "id_tasks/shuffled_decodability": ("decodability, shuffled", GREEN, ":"),
        "id_tasks/switched": ("answers switched", PURPLE, "-"),
        "id_tasks/shuffled_switched": ("answers switched, shuffled", PURPLE, ":"),
    }
    outside = {
        "id_train/unmatchable": (f"{LABELS['id_train']}: unmatchable", COLOURS["id_train"], "-"),
        UNSEEN: (f"{LABELS['ood_train']}: matchable", COLOURS["ood_train"], "-"),
    }
    for (top, bottom), (depth, line) in zip(grid.T, lines.items(), strict=True):
        for axes, metrics in ((top, outside), (bottom, inside)):
            for metric, (label, colour, style) in metrics.items():
                values = np.array([final(runs, metric) for runs in line.values()])
                axes.plot(list(line), values.mean(1), style, color=colour, label=label)
                if style == "-":
                    axes.plot(list(line), values, "o", color=colour, markersize=3)
        accuracy_axis(top, _p(next(iter(line.values()))[0]), "queries solved" * (top is grid[0, 0]))
        accuracy_axis(bottom, None, "share of prompts" * (top is grid[0, 0]))
        top.set_title(f"{depth} blocks")
        bottom.set(xscale="log", xlabel="training tasks")
        bottom.set_xticks(list(line), map(str, line))
        bottom.minorticks_off()
    legend(figure, 2)
    return figure


Curve = tuple[str, Callable[[Run], np.ndarray]]  # a label, and how to read it off a run


@picture("For each paper and seed, a measure of the model's inner structure and of its test performance, by step.")
def side_by_side(panels: Mapping[str, tuple[Sequence[Run], Curve, Curve]]) -> Figure:
    figure, row = canvas(1, len(panels), height=3.6, sharey=True)
    for axes, (title, (runs, *curves)) in zip(row, panels.items(), strict=True):
        for (label, read), colour in zip(curves, (GREEN, VERMILION), strict=True):
            lines = [axes.plot(run.curve("step"), read(run), color=colour, linewidth=1.2)[0] for run in runs]
            lines[0].set_label(label)
        accuracy_axis(axes, None, "")
        _steps_axis(axes)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_title(title)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), handlelength=1)
    return figure

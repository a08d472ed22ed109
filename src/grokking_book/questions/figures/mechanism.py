"""What a trained model computes: its clocks, and whether it encodes its tasks."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...core.analysis import neighbour_map
from ...core.store.run import Run
from ...display.axes import accuracy_axis, heat_map, legend, titled
from ...display.figure import BLUE, GREEN, ORANGE, PURPLE, canvas, picture
from ...modular import encoding, quantities
from ...modular.figures.common import COLOURS, LABELS, modulus, task_line, tasks_axis
from ...modular.subject import Subject
from ..readings import DECOY, STEPS, UNSEEN, point_name

QUANTITIES = {"x": "x", "y": "y", "line": "line\ny/x", "slope": "slope\nz/x", "scale": "scale\nc", "answer": "answer"}
MARKERS = "os^D"
MATCHABLE = "matchable queries solved"


@picture("How far the model's answer moves round its clock, against how far the clock of x, or of y, was turned.")
def dials(subject: Subject) -> Figure:
    sites = list(STEPS.values())[-1], DECOY
    figure, panels = titled([(f"Turning the query's {site[0]}", site) for site in sites], height=3.6)
    for axes, site in panels:
        shares = quantities.dial(subject.model, subject.data, *site)
        image = axes.imshow(shares.T, origin="lower", cmap="Blues", vmin=0, vmax=1)
        axes.set(xlabel="steps that we turn its clock", ylabel="steps that the answer moves")
        axes.locator_params(integer=True)
    figure.colorbar(image, ax=figure.axes, label="share of prompts", format=PercentFormatter(1), shrink=0.85)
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
    figure, panels = titled([("A probe reads it", "read"), ("Turning it steers the answer", "turned")], height=3.7)

    def mean(test: str) -> np.ndarray:
        values = [[[rows[i][test][name] for name in QUANTITIES] for i in reversed(shown)] for rows in tables]
        return np.array(values, dtype=float).mean(0)

    for axes, test in panels:
        heat_map(axes, mean(test), list(QUANTITIES.values()), names, size=8)
        axes.tick_params(labelsize=8)
    turned = figure.axes[1]
    for site, column in np.argwhere(mean("changed") - mean("turned") > 0.5):
        box = Rectangle((column - 0.45, site - 0.45), 0.9, 0.9, fill=False, edgecolor=ORANGE, linewidth=1.5)
        turned.add_patch(box).set_label("most answers change, but in another way")
    if turned.patches:
        legend(figure)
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
            for metric, look in metrics.items():
                task_line(axes, line, metric, *look)
        accuracy_axis(top, modulus(line[min(line)]), "queries solved" * (top is grid[0, 0]))
        accuracy_axis(bottom, None, "share of prompts" * (top is grid[0, 0]))
        top.set_title(f"{depth} blocks")
        tasks_axis(bottom, {n: str(n) for n in line})
    legend(figure, 2)
    return figure

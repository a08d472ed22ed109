"""Figures of what a model's parts do."""

from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.figure import Figure

from ...core.analysis import collect
from ...core.book.phrases import percent
from ...display.axes import accuracy_axis, heat_map, key, legend
from ...display.figure import GREEN, INK, PURPLE, VERMILION, canvas, picture
from ..arithmetic import line_of, pairs, tokens
from ..skills import GRID_SHOTS, explained, groupings, neuron_images, solved_queries, unit_states, without_zeros
from ..subject import Subject
from .common import COLOURS, LABELS, PALE, QUERIES, shots_axis, square

MOST_QUERIES = 900  # in a similarity matrix


@picture("Grids of every query (x, y): where each model is right, where the simplest oracle is, and their difference.")
def query_grids(subjects: Sequence[Subject], shots: int) -> Figure:
    figure, rows = canvas(len(subjects), 3, 0.5 + 2.15 * len(subjects), squeeze=False)
    for (model, oracle, difference), subject in zip(rows, subjects, strict=True):
        grid = subject.data.grid(min(shots, subject.data.shots))
        name, simplest = next(iter(subject.data.oracles().items()))
        right, solvable = (solved_queries(solver, grid, subject.p) for solver in (subject.model, simplest))
        square(model, right, [PALE, INK])
        square(oracle, solvable, [PALE, INK])
        square(difference, (right & ~solvable) + 2 * (solvable & ~right), [PALE, GREEN, VERMILION])
        model.set_title(f"{subject.name}: {right.float().mean():.0%} right")
        oracle.set_title(f"{name}, {grid.shape[1] - 1}-shot: {solvable.float().mean():.0%}")
        difference.set_title("difference")
    key(figure, {"solved": INK, "only the model": GREEN, f"only {name}": VERMILION})
    return figure


@picture(
    "Accuracy against shots on the queries that ratio matching can solve, and on those that it cannot, for each model."
)
def skill_curves(groups: Sequence[Sequence[Subject]], name: str) -> Figure:
    figure, panels = canvas(1, len(groups), 3.3, sharey=True, squeeze=False)
    for axes, subjects in zip(panels[0], groups, strict=True):
        split = {"matchable": COLOURS[name], "unmatchable": PURPLE}
        lines = split if subjects[0].data.is_linear else {"accuracy": COLOURS[name]}
        for subject in subjects:
            for metric, colour in lines.items():
                axes.plot(
                    np.array(subject.measure("shots")[name][metric], dtype=float),
                    color=colour,
                    label=f"{metric} queries" if metric in split else "all queries",
                )
        accuracy_axis(axes, subjects[0].p, f"accuracy\n({LABELS[name]})")
        shots_axis(axes)
        axes.set(title=subjects[0].label.replace(": ", "\n"), xlabel="shots")
        axes.label_outer()
    legend(figure)
    return figure


@picture(
    "The attention weights of every head on one sequence. A row is a token, and dark cells are the tokens it reads."
)
def attention_maps(subject: Subject, length: int = 30) -> Figure:
    sequence = tokens(subject.data.sets[subject.data.hardest][:1])[:, :length]
    patterns = collect(subject.model, sequence, "pattern")[:, 0]
    figure, panels = canvas(
        len(patterns), patterns.shape[1], 0.7 + 1.75 * len(patterns), sharex=True, sharey=True, squeeze=False
    )
    for (layer, head), axes in np.ndenumerate(panels):
        image = axes.imshow(patterns[layer, head], cmap="Blues", vmin=0, vmax=1)
        axes.set(title=f"layer {layer + 1}, head {head + 1}", xlabel="token read", ylabel="token reading")
        axes.label_outer()
    figure.colorbar(image, ax=panels, label="weight", shrink=0.6)
    figure.suptitle(subject.label, fontsize=10)
    return figure


@picture(
    "For each layer, neurons drawn as images over all queries (x, y): the best explained by x, "
    "by y and by the ratio, and a typical one."
)
def neuron_gallery(subject: Subject) -> Figure:
    images, p = neuron_images(subject.model, subject.data), subject.p
    shares = {name: explained(without_zeros(images), groups)[0] for name, groups in groupings(p).items()}
    figure, rows = canvas(len(images), 5, 0.4 + 1.6 * len(images), squeeze=False)
    for layer, row in enumerate(rows):
        picks = [(name, int(shares[name][layer].argmax())) for name in ("x", "y")]
        by_ratio = shares["ratio"][layer].argsort(descending=True).tolist()
        picks += [("ratio", by_ratio[0]), ("ratio", by_ratio[1]), ("ratio", by_ratio[len(by_ratio) // 2])]
        for axes, (name, neuron) in zip(row, picks, strict=True):
            image = images[layer, neuron].view(p, p).T
            limit = image[1:, 1:].abs().max()
            axes.imshow(image, origin="lower", cmap="RdBu_r", vmin=-limit, vmax=limit)
            axes.set(
                title=f"{shares[name][layer, neuron]:.0%} by {name}",
                xticks=[],
                yticks=[],
                xlabel="x",
                ylabel=f"layer {layer + 1}\ny",
            )
            axes.label_outer()
    figure.suptitle(subject.label, fontsize=10)
    return figure


@picture("For each block, the cosine similarity of every pair of queries, sorted so that equal ratios are adjacent.")
def similarity(subject: Subject) -> Figure:
    inputs = pairs(subject.p)
    order = torch.argsort(line_of(inputs, subject.p), stable=True)
    states = unit_states(subject.model, subject.data.grid(GRID_SHOTS))[:, order[inputs[order].all(1)][:MOST_QUERIES]]
    figure, panels = canvas(1, len(states), 0.7 + min(2.8, 6.4 / len(states)), squeeze=False)
    for layer, axes in enumerate(panels[0]):
        image = axes.imshow(
            states[layer] @ states[layer].T, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="antialiased"
        )
        axes.set(title=f"block {layer + 1}", xticks=[], yticks=[], xlabel="query, by y/x", ylabel="query, by y/x")
        axes.label_outer()
    figure.colorbar(image, ax=panels, label="cosine", shrink=0.8)
    figure.suptitle(subject.label, fontsize=10)
    return figure


@picture("Accuracy when each head in turn is replaced by its mean, a panel for each seed.")
def ablation(subjects: Sequence[Subject]) -> Figure:
    config = subjects[0].model.config
    figure, panels = canvas(1, len(subjects), 1.3 + 0.45 * config.layers, sharey=True, squeeze=False)
    for axes, subject in zip(panels[0], subjects, strict=True):
        measured = subject.measure("ablation")
        heat_map(axes, measured["each"], range(1, config.heads + 1), range(1, config.layers + 1))
        seed = f"seed {subject.run.config.seed}, " if subject.run else ""
        axes.set(title=f"{seed}intact: {percent(measured['intact'])}", xlabel="head replaced", ylabel="layer")
        axes.label_outer()
    figure.suptitle(
        f"{subjects[0].label}; {QUERIES[subjects[0].data.metric]} (chance {1 / subjects[0].p:.0%})", fontsize=10
    )
    return figure

"""Figures of what a model's parts do."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ...core.book.phrases import percent
from ...display.axes import heat_map, key
from ...display.figure import GREEN, INK, RED, canvas, picture
from ..arithmetic import by_logarithm
from ..skills import explained, groupings, neuron_images, solved_queries, without_zeros
from ..subject import Subject
from .common import PALE, square


@picture("Grids of every query (x, y): where each model is right, where the simplest oracle is, and their difference.")
def query_grids(subjects: Sequence[Subject], shots: int) -> Figure:
    figure, rows = canvas(len(subjects), 3, 0.5 + 2.15 * len(subjects), squeeze=False)
    for (model, oracle, difference), subject in zip(rows, subjects, strict=True):
        grid = subject.data.grid(min(shots, subject.data.shots))
        name, simplest = next(iter(subject.data.oracles().items()))
        right, solvable = (solved_queries(solver, grid, subject.p) for solver in (subject.model, simplest))
        square(model, right, [PALE, INK])
        square(oracle, solvable, [PALE, INK])
        square(difference, (right & ~solvable) + 2 * (solvable & ~right), [PALE, GREEN, RED])
        model.set_title(f"{subject.name}: {right.float().mean():.0%} right")
        oracle.set_title(f"{name}, {grid.shape[1] - 1}-shot: {solvable.float().mean():.0%}")
        difference.set_title("difference")
    key(figure, {"solved": INK, "only the model": GREEN, f"only {name}": RED})
    return figure


@picture("For each layer, the neurons that x, y and the ratio y/x best explain, drawn as images over all queries.")
def neuron_gallery(subject: Subject, layers: int = 2) -> Figure:
    """The numbers are in the order of their logarithms, which makes each line a diagonal."""
    images, p, order = neuron_images(subject.model, subject.data)[:layers], subject.p, by_logarithm(subject.p)
    shares = {name: explained(without_zeros(images), groups)[0] for name, groups in groupings(p).items()}
    figure, rows = canvas(len(images), len(shares), 0.2 + 2.1 * len(images), squeeze=False)
    for layer, row in enumerate(rows):
        for axes, (name, share) in zip(row, shares.items(), strict=True):
            image = images[layer, share[layer].argmax()].view(p, p)[order][:, order].T
            axes.imshow(image, origin="lower", cmap="RdBu_r", vmin=-image.abs().max(), vmax=image.abs().max())
            title = f"MLP {layer + 1}: {share[layer].max():.0%} by {name.replace('ratio', 'y/x')}"
            axes.set(title=title, xticks=[], yticks=[], xlabel="log x", ylabel="log y")
    return figure


@picture("Accuracy when each head in turn is replaced by its mean, with a panel for each model.")
def ablation(subjects: Sequence[Subject]) -> Figure:
    figure, panels = canvas(1, len(subjects), 2.8, squeeze=False)
    for axes, subject in zip(panels[0], subjects, strict=True):
        measured = subject.measure("ablation")
        layers, heads = np.shape(measured["each"])
        heat_map(axes, measured["each"], range(1, heads + 1), range(1, layers + 1))
        axes.set(title=f"{subject.name}: {percent(measured['intact'])} intact", xlabel="head replaced", ylabel="block")
    return figure

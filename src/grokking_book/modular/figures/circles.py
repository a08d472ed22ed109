"""Figures of the rings and circles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from torch import Tensor

from ...core.analysis import pca
from ...core.store.run import Run
from ...display.axes import accuracy_axis, legend, training_curves
from ...display.figure import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, WIDTH, canvas, picture
from ..arithmetic import by_logarithm, logarithms
from ..circles import OVERLAP, base_for, clearest, fourier_plane, head_outputs, nested_rings, ring_size
from ..skills import GRID_SHOTS
from ..subject import Subject
from .common import QUERIES, set_curves

WHEEL = "twilight_shifted"  # cyclic, and readable without colour vision


def _colours(numbers: Tensor, p: int, base: int) -> Any:
    """A colour for each number by its logarithm, and green for zero."""
    log = logarithms(p, base)[numbers]
    wheel = colormaps[WHEEL](log.numpy() / (p - 1))[:, :3] * 0.85  # darkened, or its palest part would vanish
    return np.where(log[:, None].numpy() < 0, to_rgb(GREEN), wheel)


def _frame(axes: Axes, variance: Tensor | None, first: int = 1) -> None:
    (x, y), reach = axes.dataLim.get_points().mean(0), max(0.62 * max(axes.dataLim.size), 1e-12)
    axes.set(xticks=[], yticks=[], xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
    if variance is not None:
        axes.set(xlabel=f"PC {first} ({variance[0]:.0%})", ylabel=f"PC {first + 1} ({variance[1]:.0%})")


def _label(axes: Axes, points: Tensor, p: int, base: int, push: float = 0.14) -> None:
    """Write each number's logarithm just outside its point, or inside if that has more room.

    Numbers in one place share a label.
    """
    log, offsets = logarithms(p, base), points - points[1:].mean(0)
    reach = offsets[1:].norm(dim=1).mean()
    leader = (torch.cdist(offsets, offsets) < 0.1 * reach).int().argmax(1)
    for number in leader.unique().tolist():
        names = [str(k) if k >= 0 else "zero" for k in sorted(log[leader == number].tolist())]
        step = push * reach * offsets[number] / offsets[number].norm().clamp(min=1e-12)
        outside, inside = points[number] + step, points[number] - step
        room = [(points - place).norm(dim=1).nan_to_num(torch.inf).min() for place in (outside, inside)]
        place = inside if room[0] < 0.85 * room[1] else outside
        axes.text(
            float(place[0]),
            float(place[1]),
            ",".join(names[:2]) + "…" * (len(names) > 2),
            ha="center",
            va="center",
            fontsize=8,
        )


def _numbers(axes: Axes, points: Tensor, variance: Tensor | None, frequency: int, title: str) -> None:
    """A labelled point for each number, in the base that suits a ring of this frequency."""
    p = len(points)
    base = base_for(frequency, p)
    axes.scatter(points[:, 0], points[:, 1], c=_colours(torch.arange(p), p, base), s=25)
    _frame(axes, variance)
    _label(axes, points, p, base)
    axes.set_title(f"{title}\nlabels are logarithms to base {base}")


def _head(axes: Axes, outputs: Tensor, p: int, base: int | None = None, first: int = 0, size: float = 3) -> Tensor:
    """Scatter a head's outputs [p², D] on two principal components, coloured by log x."""
    points, variance = pca(outputs, first + 2)
    base = base or base_for(nested_rings(points[:, first:], p)[0].frequency, p)
    axes.scatter(
        points[:, first],
        points[:, first + 1],
        c=_colours(torch.arange(p).repeat_interleave(p), p, base),
        s=size,
        linewidths=0,
    )
    _frame(axes, variance[first:], first + 1)
    return points[:, first:].reshape(p, p, 2)


def _best(subject: Subject, shots: int = GRID_SHOTS, index: int = 0) -> tuple[dict[str, Any], Tensor]:
    best = clearest(subject.measure("circles"))
    return best, head_outputs(subject.model, subject.data.grid(shots, index))[best["layer"], best["head"]]


def _name(row: dict[str, Any]) -> str:
    return f"layer {row['layer'] + 1}, head {row['head'] + 1}"


@picture("The non-zero numbers on a clock face, each at the position of its logarithm.")
def clock(p: int, base: int) -> Figure:
    figure, axes = canvas(height=3.4)
    angle = 2 * torch.pi * logarithms(p, base)[1:] / (p - 1)
    points = torch.stack([angle.sin(), angle.cos()], 1)
    axes.scatter(*points.T, c=_colours(torch.arange(1, p), p, base), s=30)
    for number, (point, log) in enumerate(zip(points, logarithms(p, base)[1:].tolist(), strict=True), 1):
        axes.text(*(1.15 * point).tolist(), str(number), ha="center", va="center", fontsize=9, weight="bold")
        axes.text(*(0.86 * point).tolist(), str(log), ha="center", va="center", fontsize=8, color=GREY)
    axes.text(0, 0, f"outside: a number\ninside: its logarithm\nto base {base}", ha="center", va="center")
    axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    axes.axis("off")
    return figure


@picture("The number embeddings in plain PCA and on a Fourier plane, and their variance by frequency in two orders.")
def embedding_rings(subject: Subject) -> Figure:
    p, measured, embedding = subject.p, subject.measure("embedding"), subject.model.embed.weight.cpu()
    figure = Figure((WIDTH, 5.6), layout="constrained")
    panels = figure.subplot_mosaic("ab;cc", height_ratios=[2.2, 1])
    points, variance = pca(embedding, 2)
    first = measured["ring"]["frequency"]
    other = next(
        (int(k) + 1 for k in np.argsort(measured["spectrum"])[::-1] if k + 1 not in (first, (p - 1) / 2)), first
    )
    _numbers(panels["a"], points, variance, first, "plain PCA")
    plane = fourier_plane(embedding[by_logarithm(p)], other)
    _numbers(panels["b"], embedding @ plane, None, other, f"Fourier plane {other}")
    panels["b"].set(xlabel="cosine direction", ylabel="sine direction")
    for shift, name, colour, label in (
        (-0.2, "spectrum", BLUE, "in logarithm order"),
        (0.2, "counting_spectrum", ORANGE, "in counting order"),
    ):
        panels["c"].bar(np.arange(len(measured[name])) + 1 + shift, measured[name], 0.4, color=colour, label=label)
    panels["c"].set(xlabel="frequency", ylabel="share of variance")
    panels["c"].locator_params("x", integer=True)
    legend(figure)
    return figure


@picture(
    "A head's output for every query on two principal components, labelled by log x, "
    "and one of its clusters enlarged and labelled by log y."
)
def circle_of_circles(subject: Subject, best: dict[str, Any], first: int = 0) -> Figure:
    """`best` is a row of the measurement "circles", and `first` the first component, from 0."""
    p, outputs = subject.p, head_outputs(subject.model, subject.data.grid(GRID_SHOTS))[best["layer"], best["head"]]
    figure, (whole, zoom) = canvas(1, 2, 4.1)
    base = base_for(best["big"]["frequency"], p)
    points = _head(whole, outputs, p, base, first, size=4)
    _label(whole, points[:, 1:].mean(1), p, base, push=0.12 + min(ring_size(best), OVERLAP))
    whole.set_title(f"{_name(best)}: every query\nlabels are log x, to base {base}")
    cluster = points[1]
    offsets = (cluster - cluster[1:].mean(0)).norm(dim=1)
    shown = offsets <= 2 * offsets[1:].max()  # y = 0 can lie far from the rest
    zoom.scatter(*cluster[shown].T, c=_colours(torch.arange(p)[shown], p, base), s=25)
    _frame(zoom, None)
    _label(zoom, torch.where(shown[:, None], cluster, torch.nan), p, base)
    scale = np.ptp(points.flatten(0, 1).numpy(), axis=0).max() / max(
        np.ptp(cluster[shown].numpy(), axis=0).max(), 1e-12
    )
    zoom.set(
        title=f"the cluster log x = 0, enlarged {scale:.0f} times\nlabels are log y",
        xlabel=f"PC {first + 1}",
        ylabel=f"PC {first + 2}",
    )
    return figure


@picture("The head with the clearest circles in each of several models, on its first two principal components.")
def head_gallery(subjects: Sequence[Subject]) -> Figure:
    columns = min(3, len(subjects))
    rows = -(-len(subjects) // columns)
    figure, panels = canvas(rows, columns, 2.75 * rows, squeeze=False)
    for axes in panels.flat[len(subjects) :]:
        axes.axis("off")
    for axes, subject in zip(panels.flat, subjects, strict=False):
        best, outputs = _best(subject)
        _head(axes, outputs, subject.p, size=100 / subject.p)
        seed = f", seed {subject.run.config.seed}" if subject.run else ""
        axes.set_title(f"{subject.name}{seed}\n{_name(best)}: score {best['score']:.2f}")
    return figure


@picture("A head from each layer in three different contexts, on principal components that they share.")
def head_over_contexts(subject: Subject, heads: Sequence[dict[str, Any]]) -> Figure:
    p, data = subject.p, subject.data
    grids = [data.grid(min(shots, data.shots), index) for index, shots in enumerate((GRID_SHOTS, 4, 8))]
    outputs = torch.stack([head_outputs(subject.model, grid) for grid in grids])
    colours = _colours(torch.arange(p).repeat_interleave(p), p, base_for(heads[0]["big"]["frequency"], p))
    figure, rows = canvas(len(heads), 3, 2.6 * len(heads), sharex="row", sharey="row", squeeze=False)
    for row, head in zip(rows, heads, strict=True):
        points, variance = pca(outputs[:, head["layer"], head["head"]].flatten(0, 1), 2)
        for index, (axes, grid, part) in enumerate(zip(row, grids, points.chunk(3), strict=True)):
            axes.scatter(*part.T, c=colours, s=100 / p, linewidths=0)
            a, b = data.grid_task(index).tolist()
            axes.set(title=f"{_name(head)}\ntask ({a}, {b}), {grid.shape[1] - 1} shots", xticks=[], yticks=[])
            axes.set(xlabel=f"PC 1 ({variance[0]:.0%})", ylabel=f"PC 2 ({variance[1]:.0%})")
    return figure


@picture(
    "The number embeddings and the circle head at one step of training, and where that step lies on the accuracy curve."
)
def circles_forming(final: Subject, step: int) -> Figure:
    assert final.run
    now, best, p = final.at(step), clearest(final.measure("circles")), final.p
    figure, (embedding, head, curve) = canvas(1, 3, 3.2, width_ratios=[1, 1, 1.2])
    base = base_for(best["big"]["frequency"], p)
    points, variance = pca(now.model.embed.weight.cpu(), 2)
    embedding.scatter(*points.T, c=_colours(torch.arange(p), p, base), s=14)
    _frame(embedding, variance)
    embedding.set_title("number embeddings")
    _head(head, head_outputs(now.model, now.data.grid(GRID_SHOTS))[best["layer"], best["head"]], p, base)
    head.set_title(_name(best))
    set_curves(curve, [final.run], final.data.metric, ["ood_test"])
    accuracy_axis(curve, p, QUERIES[final.data.metric])
    curve.axvline(step, color=INK)
    legend(figure)
    return figure


@picture("Left: accuracy on unseen rules over training. Right: the embeddings of the numbers, in plain PCA.")
def overview(subjects: Sequence[Subject]) -> Figure:
    figure, (curve, ring) = canvas(1, 2, 3.9)
    set_curves(curve, [subject.run for subject in subjects if subject.run], "matchable", ["ood_test"])
    accuracy_axis(curve, subjects[0].p, "accuracy on rescalable questions")
    points, variance = pca(subjects[0].model.embed.weight.cpu(), 2)
    _numbers(ring, points, variance, subjects[0].measure("embedding")["ring"]["frequency"], "number embeddings")
    legend(figure)
    return figure


@picture(
    "The small rings' radius as a share of the big ring's. Left: at the end, against weight decay. Middle: "
    "over training. Right: the circle score over training."
)
def ring_growth(by_decay: Mapping[float, Sequence[Run]], runs: Sequence[Run]) -> Figure:
    """The head is the clearest at each step. Its size is drawn once its rings are round and apart."""
    figure, (decay, size, score) = canvas(1, 3, 3.1)

    def sizes(run: Run) -> np.ndarray:
        size = run.curve("rings/size")
        return np.where((run.curve("rings/score") >= 0.8) & (size < OVERLAP), size, np.nan)

    for value, seeds in by_decay.items():
        decay.plot([value] * len(seeds), [run.metrics["rings/size"] for run in seeds], "o", color=PURPLE, ms=4)
    decay.set(xlabel="weight decay", xticks=list(by_decay), ylabel="small rings' radius / big ring's")
    for run in runs:
        size.plot(run.curve("step"), sizes(run), ".-", color=PURPLE, linewidth=1.2, ms=3)
    training_curves(score, runs, {"rings/score": ("circle score", SKY)}, linewidth=1.2)
    size.set(xlabel="training step", xlim=score.get_xlim(), ylabel="the same, once they are round")
    score.set(ylim=(0, 1.03), ylabel="circle score")
    for axes in (decay, size):
        axes.axhline(0.05, color=INK, linewidth=0.8, linestyle=":", label="a twentieth: large enough to see")
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set_ylim(0, None)
    legend(figure)
    return figure

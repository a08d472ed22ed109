"""Figures of the rings and circles."""

from collections.abc import Sequence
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
from ...display.axes import accuracy_axis, titled
from ...display.figure import BLUE, GREEN, GREY, INK, RED, canvas, picture
from ...errors import InputError, unknown
from ..arithmetic import by_logarithm, is_prime, logarithms
from ..circles import OVERLAP, base_for, head_outputs, ring_size, spectrum
from ..quantities import dial, stream_points
from ..skills import GRID_SHOTS
from ..subject import Subject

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


def _label(axes: Axes, points: Tensor, labels: Tensor, push: float = 0.14) -> None:
    """Write each number's label just outside its point, or inside if that has more room.

    Numbers in one place share a label.
    """
    offsets = points - points[1:].mean(0)
    reach = offsets[1:].norm(dim=1).mean()
    leader = (torch.cdist(offsets, offsets) < 0.13 * reach).int().argmax(1)
    for number in leader.unique().tolist():
        names = [str(k) if k >= 0 else "zero" for k in sorted(labels[leader == number].tolist())]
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


def _name(row: dict[str, Any]) -> str:
    return f"block {row['layer'] + 1}, head {row['head'] + 1}"


@picture("A clock face of the non-zero numbers in the order of their logarithms, with a hand that has been turned.")
def clock(p: int, start: int, steps: int) -> Figure:
    """The hand goes from the number `start`, on by so many `steps`."""
    figure, axes = canvas(height=3)
    powers, log = by_logarithm(p), logarithms(p)
    angle = 2 * torch.pi * log / (p - 1)
    points = torch.stack([angle.sin(), angle.cos()], 1)
    for number in range(1, p):
        axes.text(*(1.15 * points[number]).tolist(), str(number), ha="center", va="center", weight="bold")
    axes.scatter(*points[1:].T, color=INK, s=12)
    factor = int(powers[steps % (p - 1)])
    for number, colour in ((start, GREY), (end := start * factor % p, RED)):
        axes.annotate("", points[number].tolist(), (0, 0), arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 2})
    sums = f"{start} × {factor} = {end} (mod {p})\n\nplaces: {log[start]} + {steps} = {log[end]} (mod {p - 1})"
    axes.text(1.6, 0, sums, va="center", fontsize=11)
    axes.set(xlim=(-1.3, 4.2), ylim=(-1.3, 1.3), aspect="equal")
    axes.axis("off")
    return figure


@picture("The number embeddings on their first two principal components, labelled by number and then by logarithm.")
def embedding_rings(subject: Subject) -> Figure:
    p, base = subject.p, base_for(subject.measure("embedding")["ring"]["frequency"], subject.p)
    points, variance = pca(subject.model.embed.weight.detach().cpu(), 2)
    labels = {"labelled by number": torch.arange(p), f"by logarithm, to base {base}": logarithms(p, base)}
    figure, panels = titled(labels.items(), height=3.9, sharey=False)
    for axes, names in panels:
        axes.scatter(points[:, 0], points[:, 1], c=_colours(torch.arange(p), p, base), s=25)
        _frame(axes, variance)
        _label(axes, points, names)
    return figure


@picture("The share of the embeddings' variance at each frequency, with the numbers taken in one order or in two.")
def fourier(source: Run | Subject, by: str | Sequence[str] = "value", step: int | None = None) -> Figure:
    """`by` is "value", "logarithm" or both. `step` names one of a run's snapshots, or 0."""
    model = source.model(step) if isinstance(source, Run) else source.model
    vectors, orders = model.embed.weight.detach().cpu(), [by] if isinstance(by, str) else by
    if model.shape.vectors:
        raise InputError("This model reads vectors, so it has no embedding of tokens.")
    for order in set(orders) - {"value", "logarithm"}:
        raise unknown("order", order, ["value", "logarithm"])
    if "logarithm" in orders and not is_prime(len(vectors)):
        raise InputError(f"Logarithms need a prime number of tokens, not {len(vectors)}. Use by='value'.")
    figure, panels = titled([(f"numbers in order of {order}", order) for order in orders], height=2.6)
    for axes, order in panels:
        shares = spectrum(vectors if order == "value" else vectors[by_logarithm(len(vectors))]).numpy()
        axes.bar(range(1, len(shares) + 1), shares, color=BLUE)
        accuracy_axis(axes, None, "share of the power")
        axes.set(xlabel="frequency", ylim=(0, max(0.6 if len(orders) > 1 else 0.3, 1.05 * shares.max())))
        axes.locator_params("x", integer=True)
    return figure


@picture("How far the model's answer moves round its clock, against how far the clock of x, or of y, was turned.")
def dials(subject: Subject) -> Figure:
    figure, panels = titled([(f"turning the query's {name}", name) for name in "xy"], height=3.4)
    for axes, name in panels:
        shares = dial(subject.model, subject.data, name, "query's y", stream_points(subject.model)[-2])
        image = axes.imshow(shares.T, origin="lower", cmap="Blues", vmin=0, vmax=1)
        axes.set(xlabel="steps that we turn its clock", ylabel="steps that the answer moves")
        axes.locator_params(integer=True)
    figure.colorbar(image, ax=figure.axes, label="share of prompts", format=PercentFormatter(1), shrink=0.85)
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
    points, variance = (part[..., first:] for part in pca(outputs, first + 2))
    whole.scatter(*points.T, c=_colours(torch.arange(p).repeat_interleave(p), p, base), s=4, linewidths=0)
    _frame(whole, variance, first + 1)
    points = points.reshape(p, p, 2)
    _label(whole, points[:, 1:].mean(1), logarithms(p, base), push=0.12 + min(ring_size(best), OVERLAP))
    whole.set_title(f"{_name(best)}: every query\nlabels are log x, to base {base}")
    cluster = points[1]
    offsets = (cluster - cluster[1:].mean(0)).norm(dim=1)
    shown = offsets <= 2 * offsets[1:].max()  # y = 0 can lie far from the rest
    zoom.scatter(*cluster[shown].T, c=_colours(torch.arange(p)[shown], p, base), s=25)
    _frame(zoom, None)
    _label(zoom, torch.where(shown[:, None], cluster, torch.nan), logarithms(p, base))
    scale = np.ptp(points.flatten(0, 1).numpy(), axis=0).max() / max(
        np.ptp(cluster[shown].numpy(), axis=0).max(), 1e-12
    )
    zoom.set(
        title=f"the cluster log x = 0, enlarged {scale:.0f} times\nlabels are log y",
        xlabel=f"PC {first + 1}",
        ylabel=f"PC {first + 2}",
    )
    return figure

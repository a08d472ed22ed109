"""Figures of how a deep model combines its examples."""

from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.figure import Figure

from ...display.axes import accuracy_axis, name_curves, titled
from ...display.figure import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, canvas, picture
from ..arithmetic import by_logarithm
from ..quantities import point_name
from ..subject import Subject
from .common import shots_axis


@picture("For each head of one layer, how much it wants an example at each multiple of the query's line.")
def tables(subject: Subject) -> Figure:
    found, half = subject.measure("combining")["circuit"], (subject.p - 1) // 2
    multiples = by_logarithm(subject.p).roll(half)  # with 1 in the middle
    scores = torch.tensor(found["tables"])[:, multiples]
    wanted = (scores - scores.amin(1, keepdim=True)).numpy()
    figure, rows = canvas(len(wanted), 1, 0.9 + 0.85 * len(wanted), sharex=True, sharey=True, squeeze=False)
    for head, (axes, shares) in enumerate(zip(rows[:, 0], wanted, strict=True)):
        axes.bar(range(len(shares)), shares, color=RED if head in found["heads"] else GREY)
        axes.set_xticks(range(len(shares)), map(str, multiples.tolist()), fontsize=8)
        axes.set(yticks=[], ylabel=f"head {head + 1}", ymargin=0.25)
        axes.text(
            1,
            1,
            f"the table explains {found['explained'][head]:.0%}",
            transform=axes.transAxes,
            ha="right",
            va="top",
            fontsize=9,
        )
        axes.axvline(half, color=INK, linewidth=0.8, linestyle=":")
    rows[0, 0].set_title(f"block {found['layer'] + 1}")
    rows[-1, 0].set_xlabel("the example's line, divided by the query's")
    return figure


@picture("Accuracy against the number of examples, beside what the lines in each prompt predict for it.")
def forecast(subjects: Sequence[Subject]) -> Figure:
    titles = [(f"seed {one.run.config.seed}" if one.run else one.name, one) for one in subjects]
    figure, panels = titled(titles, height=2.9)
    for axes, subject in panels:
        measured = subject.measure("shots")[subject.data.hardest]["accuracy"]
        predicted = subject.measure("combining")["forecast"]["curve"]
        axes.plot(np.array(measured, dtype=float), color=RED, label="measured")
        axes.plot(np.array(predicted, dtype=float), "--", color=INK, label="predicted")
        accuracy_axis(axes, subject.p)
        shots_axis(axes)
    name_curves(panels[-1][0])
    return figure


@picture("Through the later layers, the share of the query's variance that the two slopes and their ratio explain.")
def adding(subject: Subject) -> Figure:
    found = subject.measure("adding")
    figure, axes = canvas(height=3.1)
    parts = {"first": ("w₁", BLUE), "second": ("w₂", GREEN), "ratio": ("w₂ / w₁", PURPLE), "product": ("w₁ w₂", ORANGE)}
    for name, (label, colour) in parts.items():
        axes.plot(found[name], "o-", color=colour, label=label)
    axes.set_xticks(range(len(found["points"])), [point_name(one).replace(" ", "\n", 1) for one in found["points"]])
    accuracy_axis(axes, None, "share of the variance")
    name_curves(axes)
    return figure

"""Figures of the model itself: its parts, what its heads read, and its first grokking."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor

from ...core.analysis import collect
from ...core.store.run import Run
from ...display.axes import accuracy_axis, name_curves, titled, training_curves
from ...display.figure import BLUE, GREEN, GREY, INK, PALETTE, RED, canvas, picture
from ..arithmetic import tokens
from ..subject import Subject
from .common import PALE, modulus

STRONG = 0.25  # the least weight of attention that is drawn


@picture(
    "A diagram of one block: the residual stream runs from left to right, and attention and an MLP each add to it."
)
def architecture() -> Figure:
    figure, axes = canvas(height=2.3)
    arrow = {"arrowstyle": "->", "color": INK, "shrinkA": 0, "shrinkB": 0}

    def box(x: float, y: float, text: str, colour: str = INK, shape: str = "round,pad=0.45") -> None:
        look = {"boxstyle": shape, "facecolor": "white", "edgecolor": colour}
        axes.text(x, y, text, ha="center", va="center", bbox=look, color=colour)

    axes.annotate("", (10.2, 0), (0.7, 0), arrowprops=arrow | {"linewidth": 2.5})
    box(0.1, 0, "embed\neach token")
    box(10.9, 0, "read out\nlogits")
    parts = (("attention", "reads earlier tokens", "attn_out", BLUE), ("MLP", "works on one token", "mlp_out", GREEN))
    for start, (name, job, output, colour) in zip((1.9, 6.0), parts, strict=True):
        axes.plot([start, start, start + 3, start + 3], [0, 1, 1, 0.5], color=colour)
        axes.annotate("", (start + 3, 0.17), (start + 3, 0.5), arrowprops=arrow | {"color": colour})
        box(start + 1.5, 1, f"{name}\n{job}", colour)
        box(start + 3, 0, "+", colour, "circle,pad=0.15")
        axes.text(start + 2.9, 0.4, output, ha="right", family="monospace", fontsize=9, color=colour)
    for x, name in ((1.9, "resid_pre"), (5.8, "resid_mid"), (9.5, "resid_post")):
        axes.text(x, -0.35, name, ha="center", family="monospace", fontsize=9)
    axes.set(xlim=(-0.8, 11.7), ylim=(-0.5, 1.4))
    axes.axis("off")
    return figure


@picture("Accuracy by step on the sums that are trained on and on those held out, with a panel for each weight decay.")
def first_grokking(runs: Sequence[Run]) -> Figure:
    figure, panels = titled([(f"weight decay {run.config.train.weight_decay:g}", run) for run in runs], height=3)
    for axes, run in panels:
        training_curves(axes, [run], {"train/accuracy": ("trained on", BLUE), "test/accuracy": ("held out", RED)})
        accuracy_axis(axes, modulus([run]))
    name_curves(panels[-1][0])
    return figure


@picture("One prompt, once for each layer, with a line wherever a head carries much from one token to another.")
def circuit(subject: Subject, triples: Tensor, notes: Mapping[str, Sequence[object]] | None = None) -> Figure:
    """What the answers z and the query read in block 1, and the query in block 2. `notes` go under the examples."""
    prompt, notes = tokens(triples), notes or {}
    patterns = collect(subject.model, prompt[None], "pattern")[:2, 0]  # [layers, heads, reader, read]
    last, heads = len(prompt) - 1, patterns.shape[1]
    figure, axes = canvas(height=3.2 + 0.2 * len(notes))
    for (layer, head, reader, read), weight in np.ndenumerate(patterns.numpy()):
        if weight >= STRONG and reader != read and (reader == last or (layer == 0 and reader % 3 == 2)):
            shift, colour = 0.07 * (head - (heads - 1) / 2), PALETTE[-1 - head % len(PALETTE)]
            axes.plot([read + shift, reader + shift], [layer, layer + 1], color=colour, linewidth=2.5 * weight)
    for place, token in enumerate(prompt.tolist()):
        axes.text(place, -0.08, f"{'xyz'[place % 3]}\n{token}", ha="center", va="top", fontsize=9)
        axes.plot([place] * (len(patterns) + 1), range(len(patterns) + 1), "o-", color=GREY, ms=4, linewidth=0.4)
    for start in range(0, len(prompt), 3):
        axes.axvspan(start - 0.4, min(start + 2, last) + 0.4, color=PALE, zorder=0)
    for row, (name, values) in enumerate(notes.items()):
        axes.text(-0.7, -0.6 - 0.22 * row, name, ha="right", fontsize=9)
        for example, value in enumerate(values):
            axes.text(min(3 * example + 1, last - 0.5), -0.6 - 0.22 * row, str(value), ha="center", fontsize=9)
    axes.set_yticks(range(len(patterns) + 1), ["tokens", *(f"after block {n + 1}" for n in range(len(patterns)))])
    axes.set(xticks=[], xlim=(-0.6, last + 0.6), ylim=(-0.48 - 0.22 * len(notes), len(patterns) + 0.1), frame_on=False)
    return figure

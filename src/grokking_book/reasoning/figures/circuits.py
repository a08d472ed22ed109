"""The lens, the tracing maps and the circuit that they give."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, key, name_curves
from ...display.figure import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, canvas, picture
from ..circuits import TARGETS
from ..curves import analysis, at_split, by_layer, split_layer, world_of
from .grokking import COLOURS, LABELS, MAIN, split_curves

WORDS = (BLUE, ORANGE, GREEN)
VISIBLE = 0.2  # weaker states and links are left out of a circuit
DECODED = 0.5  # a state is labelled with a target that has this MRR
CLEAR = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}  # behind a label


def _targets(run: Run) -> list[str]:
    return [target for target in TARGETS if f"lens/{target}/0" in run.history]


def _layers(axes: Axes, run: Run) -> None:
    axes.set(xlabel="layer", xticks=range(run.config.model.layers + 1))
    axes.axvline(split_layer(run), color=INK, alpha=0.1, linewidth=10)


@picture("A circuit: states by layer and position, joined by the links along which each word reaches the answer.")
def circuit(run: Run, example: Sequence[str] = ()) -> Figure:
    """`example` has a word to write under each position."""
    world, wiring, split = world_of(run), analysis(run, "wiring"), split_layer(run)
    positions, layers = world.positions(world["train"].format), run.config.model.layers
    names = [word for word, at in positions.items() for _ in at]
    figure, axes = canvas(height=1.3 + 0.4 * layers)
    axes.axhspan(split - 0.22, split + 0.22, color=INK, alpha=0.08, linewidth=0)
    for shift, colour, found in zip((-0.035, 0, 0.035), WORDS, wiring.values(), strict=True):
        for (layer, source, target), strength in np.ndenumerate(np.array(found["links"])):
            if strength >= VISIBLE:
                ends = [source + shift, target + shift], [layer, layer + 1]
                axes.plot(*ends, color=colour, linewidth=4 * strength, solid_capstyle="butt")
    strongest = np.max([found["states"] for found in wiring.values()], 0)
    for (layer, position), strength in np.ndenumerate(strongest):
        size, edge = (11, INK) if strength >= VISIBLE else (4, GREY)
        axes.plot(position, layer, "o", markersize=size, markerfacecolor="white", markeredgecolor=edge)
    for target in _targets(run):
        position = positions[TARGETS[target]][-1]
        for layer, score in enumerate(by_layer(run, f"lens/{target}")[-1]):
            if score >= DECODED and 0 < layer <= split and strongest[layer, position] >= VISIBLE:
                style = {"va": "center", "textcoords": "offset points", "fontsize": 8, "bbox": CLEAR}
                axes.annotate(f"{target} {score:.2f}", (position, layer), (9, 0), **style)
    axes.annotate("answer", (len(names) - 1, layers), (14, 0), va="center", textcoords="offset points")
    axes.set_xticks(range(len(names)), map("\n".join, zip_longest(names, example, fillvalue="")))
    axes.set_yticks(range(layers + 1), [f"{'split layer ' * (layer == split)}{layer}" for layer in range(layers + 1)])
    axes.set(xlim=(-0.7, len(names) - 0.3), ylim=(-0.4, layers + 0.4), ylabel="layer")
    key(figure, {f"carries {word}": colour for word, colour in zip(wiring, WORDS, strict=True)})
    return figure


@picture("How well the logit lens reads the bridge at each layer, on ID and OOD test queries and before training.")
def lenses(run: Run) -> Figure:
    figure, axes = canvas(height=2.9)
    axes.plot(by_layer(run, "lens/bridge")[0], color=GREY, label="untrained")
    for split, found in run.measurement("lens").items():
        if split in MAIN:
            axes.plot(found["bridge"], ".-", color=COLOURS[split], label=LABELS[split])
    _layers(axes, run)
    axes.set(ylabel="MRR of the bridge at r1", ylim=(-0.02, 1.03))
    name_curves(axes)
    return figure


@picture("Over training: how well the bridge can be read at the split layer, how much it is used, and test accuracy.")
def formation(run: Run) -> Figure:
    figure, axes = canvas(height=3)
    split_curves(axes, [run], MAIN[:2], linewidth=1)
    for metric, label, colour in (
        ("lens/bridge", "MRR of the bridge", GREEN),
        ("strength/r1", "strength at r1", PURPLE),
    ):
        axes.plot(run.curve("step")[1:], at_split(run, metric)[1:], color=colour, linewidth=2, label=label)
    axes.set_ylim(-0.02, 1.03)
    name_curves(axes)
    return figure


@picture("How often a query gives the source's answer after one patched state, by layer and by the source's split.")
def swaps(run: Run) -> Figure:
    figure, axes = canvas(height=3)
    for split, shares in analysis(run, "swap")["r1"].items():
        axes.plot(np.array(shares, dtype=float), ".-", color=COLOURS[split], label=LABELS[split])
    _layers(axes, run)
    accuracy_axis(axes, None, "gives the source's answer")
    key(figure, {str(line.get_label()): str(line.get_color()) for line in axes.lines[:-1]})
    return figure

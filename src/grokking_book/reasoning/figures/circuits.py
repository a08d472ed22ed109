"""The lens, the tracing maps and the circuit that they give."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.store.run import Run
from ...display.axes import accuracy_axis, heat_map, key, legend, titled
from ...display.figure import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, canvas, picture
from ..circuits import TARGETS
from ..curves import analysis, at_split, baselines, by_layer, fit_index, reaches, split_layer, traced, world_of
from .grokking import COLOURS, LABELS, MAIN, split_curves, step_axis

WORDS = (BLUE, ORANGE, GREEN)
VISIBLE = 0.2  # weaker states and links are left out of a circuit
DECODED = 0.5  # a state is labelled with a target that has this MRR


def _targets(run: Run) -> list[str]:
    return [target for target in TARGETS if f"lens/{target}/0" in run.history]


def _strengths(run: Run, index: int) -> np.ndarray:
    return np.stack([by_layer(run, f"strength/{word}")[index] for word in traced(run)], 1)


def _map(axes: Axes, values: np.ndarray, columns: Sequence[str], title: str) -> None:
    heat_map(axes, values, columns, range(len(values)))
    axes.set(title=title, ylabel="layer")


def _layers(axes: Axes, run: Run) -> None:
    axes.set(xlabel="layer", xticks=range(run.config.model.layers + 1))
    axes.axvline(split_layer(run), color=INK, alpha=0.1, linewidth=10, label="split layer")


@picture("Causal strength by layer and position when the training data is first fitted, at the end, and the change.")
def maps(run: Run) -> Figure:
    figure, row = canvas(1, 3, height=2.9, sharey=True)
    fitted, steps = fit_index(run), run.history["step"]
    before, after = _strengths(run, fitted), _strengths(run, -1)
    titles = f"before grokking (step {steps[fitted]:,})", f"after (step {steps[-1]:,})", "change"
    for axes, values, title in zip(row, (before, after, (after - before).round(2) + 0), titles, strict=True):
        _map(axes, values, traced(run), title)
        axes.set_xlabel("position")
        axes.label_outer()
    return figure


@picture("Causal strength and logit-lens score by layer at one step, beside the training curves with that step marked.")
def maps_at(run: Run, index: int) -> Figure:
    figure, (left, middle, right) = canvas(1, 3, height=3.1)
    _map(left, _strengths(run, index), traced(run), "causal strength")
    scores = np.stack([by_layer(run, f"lens/{target}")[index] for target in _targets(run)], 1)
    _map(middle, scores, [f"{target}\nat {TARGETS[target]}" for target in _targets(run)], "logit lens")
    split_curves(right, [run], MAIN)
    right.axvline(run.history["step"][index], color=INK, linewidth=1)
    accuracy_axis(right, round(1 / baselines(run, "ood_test")[0]))
    legend(figure, 4)
    return figure


@picture("How well the logit lens reads each target at each layer, on ID and OOD test queries and before training.")
def lenses(runs: Sequence[Run]) -> Figure:
    scores = {target: "Recall@3" if target == "labels" else "MRR" for target in _targets(runs[0])}
    figure, row = titled([(f"{score} of {one} at {TARGETS[one]}", one) for one, score in scores.items()], height=3.1)
    for axes, target in row:
        for run in runs:
            axes.plot(by_layer(run, f"lens/{target}")[0], color=GREY, linewidth=1, label="untrained")
            for split, found in run.measurement("lens").items():
                if split in MAIN:
                    axes.plot(found[target], ".-", color=COLOURS[split], linewidth=1.2, label=LABELS[split])
        _layers(axes, runs[0])
        axes.set(ylabel="score", ylim=(-0.02, 1.03))
    legend(figure, 4)
    return figure


@picture("The split layer's causal strength and lens scores over training, beside ID test accuracy, for each seed.")
def formation(runs: Sequence[Run]) -> Figure:
    word = traced(runs[0])[1]
    read = [(f"MRR of {target}", f"lens/{target}") for target in _targets(runs[0])[:2]]
    figure, row = titled([(f"strength at {word}", f"strength/{word}"), *read], height=3.1)
    for axes, metric in row:
        for run in runs:
            steps, values = run.curve("step")[1:], at_split(run, metric)[1:]
            axes.plot(steps, run.curve("id_test")[1:], color=COLOURS["id_test"], linewidth=1, label=LABELS["id_test"])
            axes.plot(steps, values, color=PURPLE, linewidth=1.4, label="at the split layer")
            if np.isfinite(fitted := reaches(run, "train")):
                axes.axvline(fitted, color=GREY, linewidth=0.8, label="training fitted")
        axes.set(ylabel="score", ylim=(-0.02, 1.03))
        step_axis(axes)
    legend(figure)
    return figure


@picture("A circuit: states by layer and position, joined by the links along which each word reaches the answer.")
def circuit(run: Run) -> Figure:
    world, wiring, split = world_of(run), analysis(run, "wiring"), split_layer(run)
    positions, layers = world.positions(world["train"].format), run.config.model.layers
    names = [word for word, at in positions.items() for _ in at]
    figure, axes = canvas(height=1.2 + 0.65 * layers)
    axes.axhspan(split - 0.22, split + 0.22, color=INK, alpha=0.08, linewidth=0)
    for shift, colour, found in zip((-0.035, 0, 0.035), WORDS, wiring.values(), strict=True):
        for (layer, source, target), strength in np.ndenumerate(np.array(found["links"])):
            if strength >= VISIBLE:
                ends = [source + shift, target + shift], [layer, layer + 1]
                axes.plot(*ends, color=colour, linewidth=4 * strength, solid_capstyle="butt")
    strongest = np.max([found["states"] for found in wiring.values()], 0)
    for (layer, position), strength in np.ndenumerate(strongest):
        size, edge = (20, INK) if strength >= VISIBLE else (6, GREY)
        axes.plot(position, layer, "o", markersize=size, markerfacecolor="white", markeredgecolor=edge)
    for target in _targets(run):
        position = positions[TARGETS[target]][-1]
        for layer, score in enumerate(by_layer(run, f"lens/{target}")[-1]):
            if score >= DECODED and 0 < layer < layers and strongest[layer, position] >= VISIBLE:
                style = {"va": "center", "ha": "right", "textcoords": "offset points", "fontsize": 9}
                axes.annotate(f"{target} {score:.2f}", (position, layer), (-14, 0), **style)
    axes.annotate("answer", (len(names) - 1, layers), (14, 0), va="center", textcoords="offset points")
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(layers + 1), [f"{'split layer ' * (layer == split)}{layer}" for layer in range(layers + 1)])
    axes.set(xlim=(-0.7, len(names) - 0.3), ylim=(-0.4, layers + 0.4), xlabel="position", ylabel="layer")
    key(figure, {f"carries {word}": colour for word, colour in zip(wiring, WORDS, strict=True)})
    return figure


@picture("How often a query gives its donor's answer after one planted state, by layer and by the donor's split.")
def swaps(runs: Sequence[Run]) -> Figure:
    figure, row = titled([("planted at r1", "r1"), ("control: planted at h", "h")], height=3.4)
    for axes, word in row:
        for run in runs:
            for split, shares in analysis(run, "swap")[word].items():
                axes.plot(np.array(shares, dtype=float), ".-", color=COLOURS[split], linewidth=1.2, label=LABELS[split])
        _layers(axes, runs[0])
        accuracy_axis(axes, world_of(runs[0]).config.n_entities, "gives the donor's answer")
    legend(figure)
    return figure

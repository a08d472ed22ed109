"""Figures for the chapter on the model and its training."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from ...core.optim import learning_rate
from ...core.store.run import Run
from ...display.axes import accuracy_axis, cells, legend, titled
from ...display.figure import BLUE, GREY, VERMILION, canvas, picture


@picture("One prompt's way through the model: its vectors, what each head reads at the last token, and the answer.")
def forward_pass(run: Run, tokens: Tensor, cache: Mapping[str, Tensor], probabilities: Tensor, truth: int) -> Figure:
    figure, (vectors, heads, answer) = canvas(3, 1, 6.2, height_ratios=[2, 3, 2])
    model = run.config.model
    names = [f"{'xyz'[place % 3]}\n{token}" for place, token in enumerate(tokens.tolist())]
    stream = cache["blocks.0.resid_pre"][0].T
    vectors.imshow(stream, aspect="auto", cmap="RdBu_r", vmin=-stream.abs().max(), vmax=stream.abs().max())
    vectors.set_xticks(range(len(names)), names)
    vectors.set(title="1. Each token becomes a vector (red is positive, blue negative)", ylabel="coordinate")
    reading = torch.cat([cache[f"blocks.{layer}.pattern"][0, :, -1] for layer in range(model.layers)])
    rows = [f"block {layer}, head {head}" for layer in range(model.layers) for head in range(model.heads)]
    cells(heads, reading, names, rows, vmin=0, vmax=1, cmap="Blues")
    heads.set_title("2. The last token reads from the others (dark is more attention)")
    for axes in (vectors, heads):
        for edge in np.arange(2.5, len(names) - 1, 3):
            axes.axvline(edge, color=GREY, linewidth=1)
    choices = range(len(probabilities))
    answer.bar(choices, probabilities, color=[VERMILION if z == truth else BLUE for z in choices])
    accuracy_axis(answer, None, "probability")
    answer.set(title=f"3. Its vector becomes a guess at z (the truth is {truth})", xlabel="z", xticks=choices)
    return figure


@picture("Accuracy by step on the sums that are trained on and on those held out, with weight decay and without.")
def first_grokking(histories: Mapping[float, Sequence[Sequence[float]]], p: int) -> Figure:
    figure, panels = titled([(f"weight decay {decay:g}", rows) for decay, rows in histories.items()], height=3.1)
    for axes, rows in panels:
        steps, train, test = torch.tensor(rows).T
        axes.plot(steps, train, color=BLUE, label="sums trained on")
        axes.plot(steps, test, color=VERMILION, label="sums held out")
        accuracy_axis(axes, p)
        axes.set_xlabel("training step")
    legend(figure)
    return figure


@picture("A run's learning rate and its loss by step, with the curriculum shaded.")
def schedule(run: Run) -> Figure:
    figure, (rate, loss) = canvas(1, 2, 2.8)
    train = run.config.train
    steps = np.unique(np.linspace(0, train.steps - 1, 400).astype(int))
    rate.plot(steps, [learning_rate(train, step) for step in steps], color=GREY)
    rate.set(ylabel="learning rate", ylim=(0, None))
    loss.plot(run.curve("step"), run.curve("loss"), color=BLUE)
    loss.set(ylabel="training loss", ylim=(0, None))
    for axes in (rate, loss):
        axes.axvspan(0, run.provenance["curriculum_end"], color=GREY, alpha=0.15, linewidth=0, label="curriculum")
        axes.set_xlabel("training step")
    legend(figure)
    return figure

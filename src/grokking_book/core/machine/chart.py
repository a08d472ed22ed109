"""Training curves on a figure, and that figure kept up to date in a notebook while a run trains."""

import io
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

History = dict[str, list[Any]]
REDRAW_SECONDS = 3.0


def draw_curve(axes: "Axes", lineage: Sequence[History], metric: str, **style: Any) -> None:
    """A metric by step for a run, which comes last, after those that it continues. A dotted line marks each join."""
    start = 0
    for history in lineage:
        steps = start + np.array(history["step"])
        if start:
            axes.axvline(start, color="grey", linestyle=":", linewidth=0.8)
        if metric in history:
            values = np.array(history[metric], dtype=float)
            axes.plot(steps, values, marker=".", markersize=3, alpha=1 if history is lineage[-1] else 0.5, **style)
        start = steps[-1]
    axes.set_title(metric, parse_math=False)
    axes.set_xlabel("training step")


class LiveChart:
    """One output of a notebook's cell, redrawn as the evaluations come in."""

    def __init__(self, steps: int) -> None:
        self.steps, self.drawn = steps, -float("inf")
        self.output: Any = None

    def update(self, history: History, metrics: Sequence[str], last: bool) -> None:
        if not last and time.monotonic() - self.drawn < REDRAW_SECONDS:
            return
        from IPython.display import Image, display
        from matplotlib.figure import Figure

        figure, png = Figure((7.6, 2.2), layout="constrained"), io.BytesIO()
        for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
            draw_curve(axes, [history], metric)
            axes.set_xlim(0, self.steps)
        figure.savefig(png, format="png", dpi=90)
        # Colab's IPython has no `alt` argument.
        image = Image(png.getvalue(), metadata={"alt": "The curves of the run that is training."})
        if self.output:
            self.output.update(image)
        else:
            self.output = display(image, display_id=True)
        self.drawn = time.monotonic()

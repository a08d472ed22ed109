"""The one figure that suits every run, whatever its task and however far it has got."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..core.machine.chart import draw_curve
from ..core.store.run import Run
from ..errors import InputError, unknown
from .figure import PALETTE, canvas, picture

Runs = Run | Sequence[Run] | Mapping[str, Run]


def _labelled(runs: Runs) -> list[tuple[str, Run]]:
    """Unless they have labels, runs are called by the settings in which they differ, or else by their keys."""
    if isinstance(runs, Mapping):
        return [(str(label), run) for label, run in runs.items()]
    runs = [runs] if isinstance(runs, Run) else list(runs)
    flat = [run.config.flat() for run in runs]
    varied = [name for one in flat[:1] for name in one if any(other.get(name) != one[name] for other in flat)]
    labels = [", ".join(f"{name}={one.get(name)}" for name in varied) for one in flat]
    clear = len(set(labels)) == len(runs) and all(0 < len(label) <= 45 for label in labels)
    return [(label if clear else run.key, run) for label, run in zip(labels, runs, strict=True)]


@picture("Metrics by training step, with a panel for each metric and a line for each run.")
def learning_curves(runs: Runs, *metrics: str, parents: bool = True, log_steps: bool = False) -> Figure:
    """`runs` is a run, a list, or a dict by label. By default the metrics are the loss and the task's main one.

    A continued run is drawn after the runs that it continues, which are paler, unless `parents` is false.
    """
    labelled = _labelled(runs)
    if not labelled:
        raise InputError("There are no runs to draw.")
    known = dict.fromkeys(name for _, run in labelled for name in run.history)
    names = list(dict.fromkeys(metrics or ["loss", *(run.main_metric for _, run in labelled)]))
    for name in names:
        if name not in known:
            raise unknown("metric", name, known)
    rows, legend_rows = -(-len(names) // 3), -(-len(labelled) // 2)
    figure, grid = canvas(rows, min(3, len(names)), 2.6 * rows + 0.22 * legend_rows, squeeze=False)
    for axes in grid.flat[len(names) :]:
        axes.remove()
    styles: Iterator[tuple[Any, str]] = itertools.cycle(itertools.product(("-", "--", "-.", ":"), PALETTE))
    handles = []
    for (label, run), (dashes, colour) in zip(labelled, styles, strict=False):
        lineage = [history for _, history in run.lineage()] if parents else [run.history]
        for axes, name in zip(grid.flat, names, strict=False):
            draw_curve(axes, lineage, name, color=colour, linestyle=dashes, label=label)
        handles.append(Line2D([], [], color=colour, linestyle=dashes))
    for axes in figure.axes if log_steps else ():
        axes.set_xscale("log", nonpositive="mask")
    labels = [label if run.finished else f"{label} (unfinished)" for label, run in labelled]
    for text in figure.legend(handles, labels, loc="outside lower center", ncols=2).get_texts():
        text.set_parse_math(False)
    return figure

"""The rule that gives a run its phase."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from ..core.analysis import crossing
from ..core.book import claims
from ..core.store.run import Run
from .config import ModularConfig
from .task import SETS

Line = dict[int, list[Run]]  # the seeds' runs at each task count
THRESHOLD = 0.75
# Which of SETS each phase solves.
PHASES = {
    "i.d. memorisation": (True, False, False, False),
    "i.d. generalisation": (True, True, False, False),
    "o.o.d. memorisation": (True, False, True, False),
    "o.o.d. generalisation": (True, True, True, True),
}
UNSOLVED, MIXED = "nothing solved", "another pattern"


def final(runs: Sequence[Run], metric: str) -> float:
    """A metric at the last step, averaged over seeds."""
    return float(claims.final(runs, metric).mean())


def metric_of(runs: Sequence[Run]) -> str:
    """The accuracy that counts: on matchable queries or, under a rule that has none, on all."""
    return "matchable" if cast(ModularConfig, runs[0].config.task).is_linear else "last_shot"


def phase(runs: Sequence[Run]) -> str:
    """A set is solved if last-shot accuracy on its matchable queries reaches 75%.

    Several runs are the seeds of one setting, and their accuracies are averaged.
    """
    accuracies = [final(runs, f"{name}/{metric_of(runs)}") for name in SETS]
    solved = tuple(accuracy >= THRESHOLD for accuracy in accuracies)
    for name, pattern in PHASES.items():
        if solved == pattern:
            return name
    return MIXED if any(solved) else UNSOLVED


def least_tasks(line: Mapping[int, Sequence[Run]]) -> float:
    """The task count at which accuracy on unseen tasks first reaches 75%, interpolated; NaN if it never does."""
    counts = sorted(line)
    accuracy = [final(line[count], f"ood_train/{metric_of(line[count])}") for count in counts]
    least = crossing(np.array(counts), np.array(accuracy), THRESHOLD)
    return least if np.isfinite(least) else np.nan


def rows(table: Mapping[tuple[int, int], list[Run]]) -> dict[int, Line]:
    """The runs by (depth or modulus, task count), as a line for each depth or modulus."""
    return {row: {n: runs for (own, n), runs in table.items() if own == row} for row, _ in table}


def top_row(grid: Mapping[tuple[int, float], list[Run]]) -> Line:
    """Of a phase diagram's runs by (task count, alpha), those at the largest alpha."""
    top = max(alpha for _, alpha in grid)
    return {n: runs for (n, alpha), runs in grid.items() if alpha == top}

"""The numbers that the claims, figures and tables read off runs and measurements."""

from collections.abc import Sequence

import numpy as np

from ..core.store.run import Run
from ..modular.phases import THRESHOLD
from ..modular.subject import Subject
from .experiments import ENCODERS, SHAPES, Study

UNSEEN = "ood_train/matchable"  # unseen tasks; a small p leaves too few unseen inputs for a steady curve
HARDEST = "ood_test/matchable"
FORMED = 0.8  # the progress measure, once the clocks are there
# The steps of the written algorithm: (the quantity that it uses, the token, the point of the stream).
STEPS = {
    "the query's line, after block 1": ("line", "query's y", "blocks.0.resid_post"),
    "the example's slope, after block 1": ("slope", "example's z", "blocks.0.resid_post"),
    "the fetched slope, before the last MLP": ("slope", "query's y", "blocks.1.resid_mid"),
    "the query's x, before the last MLP": ("x", "query's y", "blocks.1.resid_mid"),
}
DECOY = ("y", "query's y", "blocks.1.resid_mid")  # as plain to read there as x, and unused by the written algorithm


def shapes(study: Study) -> dict[str, list[Run]]:
    """The seeds' runs with MLPs, and with as many weights in attention alone."""
    return {name: study.seeded(role) for role, name in SHAPES.items()}


def encoder_lines(study: Study) -> dict[int, dict[int, list[Run]]]:
    """Each encoder's runs across the phase transition, by its depth and then by task count."""
    return {study.config(role).model.depth: study.series(f"{role} line") for role in ENCODERS}


def at_site(models: Sequence[Subject], test: str, quantity: str, token: str, point: str) -> np.ndarray:
    """[seeds]: how often one clock is `read`, or gives the predicted answer when it is `turned`."""
    sites = [{(row["token"], row["point"]): row for row in model.measure("quantities")} for model in models]
    return np.array([rows[token, point][test][quantity] for rows in sites], dtype=float)


def best_site(
    models: Sequence[Subject], test: str, quantity: str, one_shot: bool = False, token: str | None = None
) -> np.ndarray:
    """[seeds]: the highest share `read` or `turned` at any site, or at any of one token's."""
    tables = [model.measure("one_shot_quantities" if one_shot else "quantities") for model in models]
    return np.array([max(row[test][quantity] for row in rows if token in (None, row["token"])) for rows in tables])


def clocks_form(runs: Sequence[Run]) -> np.ndarray:
    """The step at which each run's progress measure first reaches `FORMED`."""
    return np.array([run.reaches("clocks/ratio", FORMED) for run in runs])


def stays(run: Run, curve: np.ndarray, level: float) -> float:
    """The first evaluated step from which a curve never again falls below a level; infinity if it ends below."""
    floor = np.minimum.accumulate(curve[::-1])[::-1]
    return float(run.curve("step")[floor >= level].min(initial=np.inf))


def rises(runs: Sequence[Run], share: float) -> np.ndarray:
    """The step at which each run's accuracy on unseen tasks has first come a share of the way from chance to 100%."""
    return np.array([run.reaches(UNSEEN, share + (1 - share) / run.task.shape.outputs) for run in runs])


def solved_at(runs: Sequence[Run]) -> np.ndarray:
    """The step at which each run first solves 75% on unseen tasks."""
    return np.array([run.reaches(UNSEEN, THRESHOLD) for run in runs])


def setbacks(runs: Sequence[Run]) -> np.ndarray:
    """The mean rise of each run's loss on unseen tasks, where a fall counts as none."""
    return np.array([np.diff(run.curve("ood_train/loss")).clip(0).mean() for run in runs])

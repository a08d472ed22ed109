"""What the reasoning claims share."""

from collections.abc import Iterable

from ...core.book.claims import final
from ...core.book.criteria import Criterion, Measure
from ...core.store.run import Run
from ..curves import FITTED

SMALL = "Our worlds and models are a small fraction of the paper's, with more OOD facts, no dropout, and Muon."
ORDER = "An atomic fact names its attribute first, as a comparison does; the paper's names the entity first."
NEAR_ZERO = 0.05


def generalise(runs: Iterable[Run]) -> Criterion:
    """Without this there is no circuit to find."""
    return Measure("the last accuracy on the ID test", final(runs, "id_test")) >= FITTED

"""Reading metrics across runs."""

from collections.abc import Iterable

from ...core.book.claims import final
from ...core.store.run import Run
from ..curves import FITTED

SMALL = "Our worlds and models are a small fraction of the paper's, with more OOD facts, no dropout, and Muon."
ORDER = "An atomic fact names its attribute first, as a comparison does; the paper's names the entity first."
ONE_SEED = f"One seed. {SMALL}"


def generalise(runs: Iterable[Run]) -> bool:
    """Whether all have learned the ID test. Without that there is no circuit to find."""
    return bool((final(runs, "id_test") >= FITTED).all())

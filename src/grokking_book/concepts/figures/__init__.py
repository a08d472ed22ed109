"""The concept chapters' figures. Each draws numbers that an analysis has already measured."""

from .language import against_accuracy, by_layer, clusters, planting, pretraining
from .regression import emergence, pruning, rerouting, shots, training

__all__ = [
    "against_accuracy", "by_layer", "clusters", "emergence", "planting", "pretraining", "pruning", "rerouting", "shots",
    "training",
]  # fmt: skip

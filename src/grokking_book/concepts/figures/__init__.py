"""The concept chapters' figures. Each draws numbers that an analysis has already measured."""

from .language import against_accuracy, by_layer, clusters, planting
from .regression import emergence, pruning, rerouting, shots, training

__all__ = [
    "against_accuracy",
    "by_layer",
    "clusters",
    "emergence",
    "planting",
    "pruning",
    "rerouting",
    "shots",
    "training",
]

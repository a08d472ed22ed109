"""The reasoning chapters' figures. Each draws numbers that an analysis has already measured."""

from .circuits import circuit, formation, lenses, maps, maps_at, swaps
from .grokking import LABELS, curves, lines, small_world, trends

__all__ = [
    "LABELS",
    "circuit",
    "curves",
    "formation",
    "lenses",
    "lines",
    "maps",
    "maps_at",
    "small_world",
    "swaps",
    "trends",
]

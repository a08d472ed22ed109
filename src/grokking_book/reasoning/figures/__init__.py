"""The reasoning chapters' figures. Each draws numbers that an analysis has already measured."""

from .circuits import circuit, formation, lenses, swaps
from .grokking import LABELS, curves, small_world, trends

__all__ = ["LABELS", "circuit", "curves", "formation", "lenses", "small_world", "swaps", "trends"]

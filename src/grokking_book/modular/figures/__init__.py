"""The modular chapters' figures. Each draws numbers that an analysis has already measured."""

from .circles import circle_of_circles, clock, dials, embedding_rings, fourier
from .depth import adding, forecast, tables
from .model import architecture, circuit, first_grokking
from .phases import phase_diagram, task_lines, trade_off, transience
from .shots import shots_beside_oracles, teaching, training, wrong_labels
from .skills import ablation, neuron_gallery, query_grids
from .task import answerable, candidates, splits

__all__ = [
    "ablation", "adding", "answerable", "architecture", "candidates", "circle_of_circles", "circuit", "clock", "dials",
    "embedding_rings", "first_grokking", "forecast", "fourier", "neuron_gallery", "phase_diagram", "query_grids",
    "shots_beside_oracles", "splits", "tables", "task_lines", "teaching", "trade_off", "training", "transience",
    "wrong_labels",
]  # fmt: skip

"""The modular chapters' figures. Each draws numbers that an analysis has already measured."""

from .circles import (
    circle_of_circles,
    circles_forming,
    clock,
    embedding_rings,
    head_gallery,
    head_over_contexts,
    overview,
    ring_growth,
)
from .common import LABELS
from .depth import grids_by_seed, rivals, teaching, transplants
from .model import first_grokking, forward_pass, schedule
from .phases import cell_curves, phase_diagram, task_lines, trade_off, transience
from .shots import corruption, shot_curves, shots_at_step, shots_beside_oracles, shots_by_depth, training
from .skills import ablation, attention_maps, neuron_gallery, query_grids, similarity, skill_curves
from .task import answerable, batch, candidates, curriculum, splits

__all__ = [
    "LABELS",
    "ablation",
    "answerable",
    "attention_maps",
    "batch",
    "candidates",
    "cell_curves",
    "circle_of_circles",
    "circles_forming",
    "clock",
    "corruption",
    "curriculum",
    "embedding_rings",
    "first_grokking",
    "forward_pass",
    "grids_by_seed",
    "head_gallery",
    "head_over_contexts",
    "neuron_gallery",
    "overview",
    "phase_diagram",
    "query_grids",
    "ring_growth",
    "rivals",
    "schedule",
    "shot_curves",
    "shots_at_step",
    "shots_beside_oracles",
    "shots_by_depth",
    "similarity",
    "skill_curves",
    "splits",
    "task_lines",
    "teaching",
    "trade_off",
    "training",
    "transience",
    "transplants",
]  # fmt: skip

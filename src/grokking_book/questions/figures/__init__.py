"""The figures of the open questions, and of the closing page."""

from .mechanism import dials, encoding_lines, frequency_cuts, site_maps, task_maps
from .training import devices, leads, progress, shapes, side_by_side

__all__ = [
    "devices", "dials", "encoding_lines", "frequency_cuts", "leads", "progress", "shapes", "side_by_side", "site_maps",
    "task_maps",
]  # fmt: skip

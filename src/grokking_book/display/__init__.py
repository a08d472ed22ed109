"""How results look: the figure style, the explorer, and text built from measurements."""

from ..core.claims import number, percent
from .explorer import explorer
from .figure import Picture, canvas, picture
from .live import live
from .text import Text, scorecard, table, verdicts

__all__ = [
    "Picture",
    "Text",
    "canvas",
    "explorer",
    "live",
    "number",
    "percent",
    "picture",
    "scorecard",
    "table",
    "verdicts",
]

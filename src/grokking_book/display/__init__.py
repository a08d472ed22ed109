"""How results look: the figure style, the explorer, the playground, and text built from measurements."""

from ..core.claims import number, percent
from .curves import learning_curves
from .explorer import explorer
from .figure import Picture, canvas, picture
from .live import live
from .playground import playground
from .scores import scorecard, verdicts
from .sources import missed_stages
from .text import Text, table

__all__ = [
    "Picture",
    "Text",
    "canvas",
    "explorer",
    "learning_curves",
    "live",
    "missed_stages",
    "number",
    "percent",
    "picture",
    "playground",
    "scorecard",
    "table",
    "verdicts",
]

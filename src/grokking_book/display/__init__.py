"""How results look: the figure style, the explorer, the playground, and text built from measurements."""

from ..core.book.phrases import decimals, number, percent, spread
from .code import code_of
from .curves import learning_curves
from .exercises import exercise, expect
from .explorer import explorer
from .figure import Picture, canvas, picture
from .live import live
from .playground import playground
from .scores import scorecard, verdicts
from .sources import missed_stages, notice
from .text import Text, table

__all__ = [
    "Picture",
    "Text",
    "canvas",
    "code_of",
    "decimals",
    "exercise",
    "expect",
    "explorer",
    "learning_curves",
    "live",
    "missed_stages",
    "notice",
    "number",
    "percent",
    "picture",
    "playground",
    "scorecard",
    "spread",
    "table",
    "verdicts",
]

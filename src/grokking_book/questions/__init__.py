"""Questions that "Learning to grok" left open, and our own claims about them."""

from ..core.book.study import Paper
from .claims import CLAIMS
from .experiments import CURRICULA, ENCODERS, Study

PAPER = Paper({}, {Study: CLAIMS})

__all__ = ["CLAIMS", "CURRICULA", "ENCODERS", "Study"]

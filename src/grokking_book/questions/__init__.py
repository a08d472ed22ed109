"""Questions that "Learning to grok" left open, and our own claims about them."""

from .claims import CLAIMS
from .study import CURRICULA, Study

__all__ = ["CLAIMS", "CURRICULA", "Study"]

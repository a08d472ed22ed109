"""Questions that "Learning to grok" left open, and our own claims about them."""

from .claims import CLAIMS
from .study import Study

__all__ = ["CLAIMS", "Study"]

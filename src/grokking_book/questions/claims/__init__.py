"""Our own claims, X1 onwards."""

from ...core.book.claims import Claim, gather
from ..experiments import Study
from . import combining, mechanism, training

CLAIMS: dict[str, Claim[Study]] = gather(combining, mechanism, training)

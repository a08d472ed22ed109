"""Wang et al.'s claims, R1 to R15."""

from ...core.book.claims import Claim, gather
from ..experiments import Study
from . import circuits, grokking, trends, variants

CLAIMS: dict[str, Claim[Study]] = gather(circuits, grokking, trends, variants)

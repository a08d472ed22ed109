"""He et al.'s claims, G1 to G16."""

from ...core.book.claims import Claim, gather
from ..study import Study
from . import circles, phases, shots, skills

CLAIMS: dict[str, Claim[Study]] = gather(circles, phases, shots, skills)

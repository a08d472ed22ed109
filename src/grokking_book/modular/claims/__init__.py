"""He et al.'s claims, G1 to G16. A criterion must hold on every seed that judges it."""

from ...core.claims import Claim
from ..study import Study
from . import circles, phases, shots, skills

_FOUND = [
    value for module in (circles, phases, shots, skills) for value in vars(module).values() if isinstance(value, Claim)
]
CLAIMS: dict[str, Claim[Study]] = {claim.id: claim for claim in sorted(_FOUND, key=lambda claim: int(claim.id[1:]))}

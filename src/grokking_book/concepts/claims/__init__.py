"""Han et al.'s claims, C1 to C15. A criterion must hold on every seed that judges it, unless it says otherwise."""

from ...core.book.claims import Claim, gather
from ..experiments import Study
from ..language.study import LanguageStudy
from . import language, regression

CLAIMS: dict[str, Claim[Study]] = gather(regression)
LANGUAGE_CLAIMS: dict[str, Claim[LanguageStudy]] = gather(language)

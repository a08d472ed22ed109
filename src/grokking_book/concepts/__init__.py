"""Han et al., "Emergence and Effectiveness of Task Vectors in In-Context Learning": concept encoding."""

from ..core.book.study import Paper
from .bitwise import BitwiseTask
from .claims import CLAIMS, LANGUAGE_CLAIMS
from .config import BitwiseConfig, RegressionConfig
from .experiments import Study
from .language.experiment import Experiment
from .language.records import Record, get_record
from .language.study import LanguageStudy
from .mixture import Problems
from .recipes import RECIPES
from .task import RegressionTask

PAPER = Paper(RECIPES, {Study: CLAIMS, LanguageStudy: LANGUAGE_CLAIMS})

__all__ = [
    "CLAIMS",
    "LANGUAGE_CLAIMS",
    "RECIPES",
    "BitwiseConfig",
    "BitwiseTask",
    "Experiment",
    "LanguageStudy",
    "Problems",
    "Record",
    "RegressionConfig",
    "RegressionTask",
    "Study",
    "get_record",
]

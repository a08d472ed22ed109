"""Wang et al., "Grokked Transformers are Implicit Reasoners": composition and comparison."""

from ..core.study import Paper
from .claims import CLAIMS
from .config import ComparisonConfig, ComplexConfig, CompositionConfig
from .recipes import RECIPES
from .study import Study
from .task import ReasoningTask, correct
from .world import Facts, World

PAPER = Paper(RECIPES, {Study: CLAIMS})

__all__ = [
    "CLAIMS",
    "RECIPES",
    "ComparisonConfig",
    "ComplexConfig",
    "CompositionConfig",
    "Facts",
    "ReasoningTask",
    "Study",
    "World",
    "correct",
]

"""Wang et al., "Grokked Transformers are Implicit Reasoners": composition and comparison."""

from ..core.book.study import Paper
from .claims import CLAIMS
from .config import ComparisonConfig, ComplexConfig, CompositionConfig
from .experiments import Study
from .recipes import RECIPES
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

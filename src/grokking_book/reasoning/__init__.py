"""Wang et al., "Grokked Transformers are Implicit Reasoners": composition and comparison."""

from .claims import CLAIMS
from .config import ComparisonConfig, ComplexConfig, CompositionConfig
from .recipes import RECIPES
from .study import Study
from .task import ReasoningTask, correct
from .world import Facts, World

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

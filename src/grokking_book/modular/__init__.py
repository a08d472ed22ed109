"""He et al., "Learning to grok": in-context modular arithmetic."""

from ..core.book.study import Paper
from .addition import AdditionConfig
from .authors import load_checkpoint
from .claims import CLAIMS
from .config import ModularConfig, Stage
from .prompts import answer_prompts
from .recipes import RECIPES
from .scoring import mark, predict, score
from .study import Study
from .subject import Subject
from .task import SETS, ModularTask

PAPER = Paper(RECIPES, {Study: CLAIMS})

__all__ = [
    "CLAIMS",
    "RECIPES",
    "SETS",
    "AdditionConfig",
    "ModularConfig",
    "ModularTask",
    "Stage",
    "Study",
    "Subject",
    "answer_prompts",
    "load_checkpoint",
    "mark",
    "predict",
    "score",
]

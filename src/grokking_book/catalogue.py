"""Every recipe and claim of the book, gathered from the paper packages."""

from collections.abc import Mapping
from typing import Any

from . import concepts, modular, questions, reasoning
from .core.claims import Claim, Result
from .core.config import Recipe
from .core.study import Study
from .errors import unknown

RECIPES: dict[str, Recipe] = modular.RECIPES | reasoning.RECIPES | concepts.RECIPES


def recipe(name: object) -> Recipe:
    if not isinstance(name, str) or name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    return RECIPES[name]


def verdicts() -> list[Result]:
    """Every claim, judged on the stored runs at book scale. Trains nothing."""
    judged: list[tuple[Study, Mapping[str, Claim[Any]]]] = [
        *((paper.Study(train=False), paper.CLAIMS) for paper in (modular, reasoning, concepts)),
        (concepts.LanguageStudy(train=False), concepts.LANGUAGE_CLAIMS),
        (questions.Study(train=False), questions.CLAIMS),
    ]
    return [result for study, claims in judged for result in study.judge(claims.values())]

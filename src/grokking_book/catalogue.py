"""Every recipe, experiment and claim of the book, gathered from the papers."""

from typing import get_args

from . import papers
from .core.book.claims import Result
from .core.book.study import Paper
from .core.config import JobConfig, Recipe
from .core.store import Keep
from .errors import unknown

PAPERS: list[Paper] = [module.PAPER for module in papers.modules()]
RECIPES: dict[str, Recipe] = {name: one for paper in PAPERS for name, one in paper.recipes.items()}


def recipe(name: object) -> Recipe:
    """The named config that `grokking-book recipes` lists."""
    if not isinstance(name, str) or name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    return RECIPES[name]


def verdicts() -> list[Result]:
    """Every claim, judged on the stored runs at book scale. Trains nothing."""
    judged = [study(train=False).judge(claims.values()) for paper in PAPERS for study, claims in paper.claims.items()]
    return [result for results in judged for result in results]


def shipped() -> dict[JobConfig, Keep]:
    """The config of every result that ships with the book, with the most of it that any experiment needs."""
    own = PAPERS[: len(papers.BUILT_IN)]
    declared = [pair for paper in own for study in paper.claims for pair in study.shipped()]
    by_key = {config.key: (config, keep) for config, keep in sorted(declared, key=lambda p: get_args(Keep).index(p[1]))}
    return dict(by_key.values())

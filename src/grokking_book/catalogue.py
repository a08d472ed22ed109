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


def verdicts(*names: str) -> list[Result]:
    """Claims, judged on the stored runs at book scale: all, or those of some ids and papers. Trains nothing."""
    tables = {study: claims for paper in PAPERS for study, claims in paper.claims.items()}
    called = {study: study.authors.partition(" ")[0].lower() or "ours" for study in tables}
    known = [*dict.fromkeys(called.values()), *(id for claims in tables.values() for id in claims)]
    for name in names:
        if name.lower() not in map(str.lower, known):
            raise unknown("claim or paper", name, known)
    asked, results = {name.lower() for name in names or known}, []
    for study, claims in tables.items():
        if chosen := [claim for id, claim in claims.items() if asked & {id.lower(), called[study]}]:
            results += study(train=False).judge(chosen)
    return results


def shipped() -> dict[JobConfig, Keep]:
    """The config of every result that ships with the book, with the most of it that any experiment needs."""
    own = PAPERS[: len(papers.BUILT_IN)]
    declared = [pair for paper in own for study in paper.claims for pair in study.shipped()]
    by_key = {config.key: (config, keep) for config, keep in sorted(declared, key=lambda p: get_args(Keep).index(p[1]))}
    return dict(by_key.values())

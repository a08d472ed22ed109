"""Verdicts in words, for the terminal and the page alike."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from .claims import AS_PREDICTED, Result, Verdict
from .phrases import in_turn

OF_A_PAPER = {
    "reproduced": "we reproduced {}",
    "partly": "we found {}, but not every detail",
    "inconclusive": "our experiments cannot settle {}",
    "not reproduced": "we did not reproduce {}",
    "not run": "we have not run the test of {}",
}
OF_OUR_OWN = OF_A_PAPER | {"reproduced": "we confirmed {}", "not reproduced": "our experiments refuted {}"}
HELD = {True: "✓", False: "✗", None: "?"}


def by_paper(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {title: [one for one in results if one.source == title] for title in (one.source for one in results)}


def tally(results: Sequence[Result]) -> str:
    """Such as '9 reproduced, 5 partly', for one paper's claims."""
    counts, words = Counter(one.verdict for one in results), AS_PREDICTED if results[0].ours else {}
    return ", ".join(f"{counts[one]} {words.get(one, one)}" for one in get_args(Verdict) if counts[one])


def _marks(result: Result) -> str:
    return "*" * result.taught + "†" * bool(result.afterwards)


def paragraph(results: Sequence[Result]) -> str:
    """What became of one paper's claims, and in which setting."""
    first, sentences = results[0], []
    for verdict, sentence in (OF_OUR_OWN if first.ours else OF_A_PAPER).items():
        if own := [one for one in results if one.verdict == verdict]:
            told = sentence.format(in_turn(f"{one.topic} ({one.id}{_marks(one)})" for one in own))
            sentences.append(f"{told[0].upper()}{told[1:]}.")
    if any(one.taught for one in results):
        sentences.append("A star means with teaching: a curriculum led the four-block model to regression.")
    if any(one.afterwards for one in results):
        sentences.append("A dagger means that a criterion or a setting was chosen with some of the results in view.")
    whose = f"the claims of {first.authors}" if first.authors else "these claims"
    return " ".join([f"We tested {whose} on {first.setting}.", *sentences])


def rows(result: Result) -> list[list[str]]:
    """For each criterion: whether it holds, what it measures, the value, the threshold and the count of seeds."""
    return [
        [HELD[one.held], f"{one.role.capitalize()}: {one.text}", one.measured, one.needs, one.count]
        for one in result.criteria
    ]


def facts(result: Result) -> dict[str, str]:
    """All else that there is to say of a claim. What was expected, and what was found, come first."""
    seeds, controls = (", ".join(map(str, seeds)) for seeds in (result.seeds, result.control_seeds))
    found = {
        "Our prediction" if result.ours else "The paper": result.paper,
        "Found": result.why,
        "To settle it": result.to_settle,
        "Control": result.control,
        "Not scored": result.also,
        "Seed numbers": f"{seeds or 'none'} (the control's: {controls})" if controls else seeds,
        "Chosen afterwards": result.afterwards,
        "Departures": result.departures,
    }
    return {name: text for name, text in found.items() if text}

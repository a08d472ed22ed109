"""A claim about how the four-block model combines its examples."""

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.criteria import Criterion, Measure
from ...core.book.phrases import percent, points, spread
from ...modular.claims.common import SMALL, TAUGHT, across, runs_of, unseen
from ...modular.study import Study
from ...modular.subject import Subject

claim = claims_of("10_open_questions", ours=True, taught=True)


def tested(models: list[Subject], test: str) -> np.ndarray:
    """[seeds]: one of `combining.interventions`."""
    return across(models, "combining", "interventions", test)


def _follow_tables(models: list[Subject], which: str) -> list[Criterion]:
    circuits, intact = [model.measure("combining")["circuit"] for model in models], tested(models, "intact")
    explained = [min(one["explained"][head] for head in one["heads"]) for one in circuits]
    regresses = Measure(f"accuracy on unmatchable queries {which}", intact) >= 0.5
    return [
        (Measure(f"the share of two heads' scores that their tables explain {which}", explained) >= 0.9).given(
            regresses
        ),
        (
            Measure(f"the cost of attending by the tables alone {which}", intact - tested(models, "tables"), points)
            < 0.05
        ).given(regresses),
    ]


@claim(
    "X8",
    "Four blocks fetch two slopes z/x from lines that are fixed multiples of the query's, and extend them to its own.",
    topic="the four-block circuit",
    paper="A table of multiples tells where each head looks. A program with two such tables gives the model's answers, "
    "right or wrong. The MLPs divide the two slopes, turn the ratio into a factor, and multiply.",
    departures="The tables and the heads are found on training tasks, and tested on unseen ones, with eight examples "
    "on different lines. The MLPs are tested on two pairs of multiples. The models with no walks have p = 11. "
    f"{TAUGHT} {SMALL}",
    to_settle="More seeds with no walks, until three find regression.",
    section="A program in twenty lines",
)
def combining(study: Study) -> Finding:
    deep, unwalked = study.judged("deep"), study.judged("small_unwalked")
    solved, failed = (across(deep, "combining", "forecast", name) for name in ("solved", "failed"))
    gap = np.nanmax(abs(across(deep, "combining", "forecast", "curve") - unseen(deep, "accuracy")), 1)
    ratio, product = (across(deep, "adding", f"without the {name}", 1) for name in ("ratio", "product"))
    carried = across(deep, "adding", "swapped, their answer", -2)
    tests = {
        "no rule, program": "the share of answers that the program gives too, on prompts that no rule fits",
        "planted, as predicted": "the share that a wrong label on one fetched example moves as the program predicts",
        "all others wrong": "accuracy with wrong labels on every example but the fetched two",
    }

    def told(test: str, models: list[Subject] = deep) -> str:
        return spread(tested(models, test))

    return Finding(
        _follow_tables(deep, "at p = 29"),
        [
            *(Measure(text, tested(deep, test)) >= 0.5 for test, text in tests.items()),
            Measure("the lead in accuracy of queries whose lines say that they can be solved", solved - failed, points)
            >= 0.5,
            Measure("the worst error in the curve by shots that those lines predict", gap, points) <= 0.1,
            Measure(
                "the cost of removing the slopes' ratio after the next MLP, less that of their product",
                product - ratio,
                points,
            )
            >= 0.5,
            Measure("the share of another pair's answers that the ratio's part carries, before the last MLP", carried)
            >= 0.5,
            *_follow_tables(unwalked, "with no walks"),
        ],
        control=f"With each table moved to the next line, the program gives {told('no rule, other tables')} of the "
        f"answers, and the model solves {told('other tables')}. With one fetched label wrong it solves "
        f"{told('one fetched wrong')}. Chance: {percent(1 / deep[0].p)}.",
        also=f"{spread(across(deep, 'combining', 'rests_on', 2))} of the right answers rest on just two examples. With "
        f"random labels, the straight line through those two gives {told('no rule, its two')} of the model's answers, "
        f"and that through two others {told('no rule, another two')}. These measures were added afterwards. With no "
        f"walks, the program gives {told('no rule, program', unwalked)} of the answers.",
        runs=runs_of(deep, unwalked),
    )

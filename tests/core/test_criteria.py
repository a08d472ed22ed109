from dataclasses import replace

import numpy as np
import pytest

from grokking_book.core import Finding, Measure, claims_of
from grokking_book.core.book import phrases, summary

YES, NO, SPLIT = (Measure("it", values) >= 0.5 for values in ([1, 1, 0], [1, 0, 0], [1, 1, 0, 0]))


def judged(*point, details=(), given=(), **wording):
    words = {"topic": "copying", "paper": "So.", "departures": "None.", "to_settle": "More."} | wording
    return claims_of("chapter")("T1", "It copies.", **words)(lambda _: Finding(point, details, given)).judge(None)


@pytest.mark.parametrize(
    ("values", "held", "counts"),
    [
        ([0.5, 0.9, 0.1], True, (2, 3)),
        ([0.49, 0.9, 0.1], False, (1, 3)),
        ([1, 1], None, (2, 2)),
        ([0], None, (0, 1)),
        ([1, 1, 0, 0], None, (2, 4)),
        ([1, 1, np.nan], None, (2, 2)),
        ([np.inf, 1, 0], True, (2, 3)),
    ],
)
def test_a_criterion_takes_most_of_three_seeds(values, held, counts):
    check = (Measure("it", values) >= 0.5).check()
    assert (check.held, (check.seeds_held, check.seeds)) == (held, counts)
    assert (check.doubt is None) == (held is not None)


def test_each_relation_treats_its_threshold_as_it_says():
    it = Measure("it", [0.5] * 3)
    assert [one.check().held for one in (it >= 0.5, it > 0.5, it <= 0.5, it < 0.5)] == [True, False, True, False]


def test_only_the_seeds_that_meet_a_precondition_count():
    effect = Measure("it", [1, 1, 0, 0, 0]) >= 0.5
    assert effect.check().held is False
    assert effect.given(Measure("fit", [1, 1, 1, 0, 0]) >= 0.5).check().held is True
    too_few = effect.given(Measure("fit", [1, 1, 0, 0, 0]) >= 0.5).check()
    assert (too_few.held, too_few.doubt[:30]) == (None, "a precondition fails: fit is 0")


@pytest.mark.parametrize(("middle", "held"), [(0.7, True), (0.55, None), (0.45, None), (0.3, False)])
def test_an_interval_must_lie_wholly_on_one_side(middle, held):
    values = np.append(middle, np.linspace(middle - 0.1, middle + 0.1, 200))
    check = (Measure("it", values, sampled=True) >= 0.5).check()
    assert (check.held, check.value, check.seeds) == (held, middle, None)


@pytest.mark.parametrize(
    ("point", "details", "given", "verdict", "ours"),
    [
        ([YES], [YES], [], "reproduced", "held"),
        ([YES], [NO], [], "partly", "partly held"),
        ([YES], [SPLIT], [], "partly", "partly held"),
        ([YES, NO], [YES], [], "not reproduced", "refuted"),
        ([SPLIT], [NO], [], "inconclusive", "inconclusive"),
        ([NO], [YES], [NO], "inconclusive", "inconclusive"),
    ],
)
def test_a_verdict_follows_from_the_point_the_details_and_the_preconditions(point, details, given, verdict, ours):
    assert judged(*point, details=details, given=given).label == verdict
    assert judged(*point, details=details, given=given, ours=True).label == ours


def test_a_card_says_what_would_settle_it_only_if_something_is_open():
    assert [summary.facts(judged(point)).get("To settle it") for point in (YES, NO, SPLIT)] == [None, None, "More."]


def test_a_card_reads_well_when_only_its_control_was_measured():
    assert (phrases.points(np.nan), phrases.points(0.053)) == ("n/a", "5.3 points")
    assert summary.facts(replace(judged(YES), control_seeds=[0, 1]))["Seed numbers"] == "none (the control's: 0, 1)"


def test_a_summary_names_each_verdicts_topics_and_any_teaching():
    results = [judged(YES, taught=True), judged(SPLIT, topic="pasting", afterwards="Reworded.")]
    assert results[0].label == "reproduced, with teaching"
    assert summary.tally(results) == "1 reproduced, 1 inconclusive"
    assert "We reproduced copying (T1*). Our experiments cannot settle pasting (T1†)." in summary.paragraph(results)

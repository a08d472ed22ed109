"""Each figure among the README's headlines, held to the shipped runs."""

import numpy as np
import pytest

from grokking_book import concepts, modular, reasoning
from grokking_book.concepts.curves import with_error
from grokking_book.core import final
from grokking_book.modular import phases
from grokking_book.reasoning.curves import delay

STUDIES = {paper: paper.Study(train=False) for paper in (modular, reasoning, concepts)}


def runs(paper, role):
    return STUDIES[paper].judges(role)


def span(shares):
    return round(100 * min(shares)), round(100 * max(shares))


def after(role, shots):
    return span([run.measurement("shots")["ood_test"]["accuracy"][shots] for run in runs(modular, role)])


def combining():
    return [run.measurement("combining") for run in runs(modular, "deep")]


def peaks():
    records = concepts.LanguageStudy(train=False).records().values()
    return [record.peak() / record.layers for family in records for record in family]


HEADLINES = {
    "66 to 89% of new queries after 8": lambda: after("deep", 8) == (66, 89),
    "96 to 97% after 23": lambda: after("deep", 23) == (96, 97),
    "in about 20 minutes": lambda: all(17 < run.provenance["core_seconds"] / 60 < 23 for run in runs(modular, "deep")),
    "answer 26 to 27% after 8": lambda: after("twin", 8) == (26, 27),
    "Most answers rest on just two": lambda: all(one["rests_on"][2] > 0.75 for one in combining()),
    "predicts 83 to 90%": lambda: span([one["interventions"]["no rule, its two"] for one in combining()]) == (83, 90),
    "All four of the paper's phases": lambda: (
        set(map(phases.phase, STUDIES[modular].series("cell_grid").values())) >= {*phases.PHASES}
    ),
    "seven times later": lambda: round(np.mean([delay(run) for run in runs(reasoning, "composition")])) == 7,
    "below 5% on facts": lambda: final(runs(reasoning, "composition"), "ood_test").max() < 0.05,
    "passes 70% once": lambda: final(runs(reasoning, "shared"), "ood_test").min() > 0.7,
    "just as its error falls": lambda: max(map(with_error, runs(concepts, "regression"))) < -0.9,
    "can be steered": lambda: runs(concepts, "regression")[0].measurement("rerouting")["moved"] > 0.2,
    "two thirds to three quarters of the way up": lambda: all(0.65 < peak <= 0.75 for peak in peaks()),
}


@pytest.mark.parametrize("words", HEADLINES)
def test_a_headline_is_true_of_the_shipped_runs(words, root):
    assert words in " ".join((root / "README.md").read_text(encoding="utf-8").split())
    assert HEADLINES[words]()

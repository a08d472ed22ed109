"""Each figure among the README's headlines, held to the shipped runs."""

import numpy as np
import pytest

from grokking_book import concepts, modular, questions, reasoning
from grokking_book.concepts.curves import SEPARATE, by_basis, ridge_error
from grokking_book.core import final
from grokking_book.modular import circles, phases
from grokking_book.reasoning.curves import delay, fit_index

STUDIES = {paper: paper.Study(train=False) for paper in (modular, reasoning, concepts, questions)}


def runs(paper, role):
    return STUDIES[paper].every_seed(role)


def minutes(paper, role):
    return max(run.provenance["core_seconds"] for run in runs(paper, role)) / 60


def span(role):
    shares = final(runs(modular, role), "ood_query/unmatchable")
    return round(100 * shares.min()), round(100 * shares.max())


def visible(subject):
    head = circles.clearest(subject.measure("circles"))
    return head["score"] >= 0.8 and 0.05 <= circles.ring_size(head) < circles.OVERLAP


def peaks():
    records = concepts.LanguageStudy(train=False).records().values()
    return np.mean([record.peak() / record.layers for family in records for record in family])


HEADLINES = {
    "in three core-minutes": lambda: 2 < minutes(modular, "analysed") <= 3,
    "solves every query that rescaling": lambda: final(runs(modular, "analysed"), "ood_test/matchable").min() > 0.995,
    "on two of three seeds": lambda: sum(map(visible, STUDIES[modular].subjects("circles"))) == 2,
    "in 7 to 15 core-minutes": lambda: (
        [round(end(run.provenance["core_seconds"] for run in runs(modular, "deep")) / 60) for end in (min, max)]
        == [7, 15]
    ),
    "solves 82 to 97%": lambda: span("deep") == (82, 97),
    "solve 19 to 63%": lambda: span("twin") == (19, 63),
    "all four of the paper's phases": lambda: (
        set(map(phases.phase, STUDIES[modular].series("cell_grid").values())) >= {*phases.PHASES}
    ),
    "groks in five core-minutes": lambda: 4 < minutes(reasoning, "composition") <= 5,
    "seven times later": lambda: round(np.mean([delay(run) for run in runs(reasoning, "composition")])) == 7,
    "below 5% on facts": lambda: all(
        run.curve("ood_test")[fit_index(run) :].max() < 0.05 for run in runs(reasoning, "composition")
    ),
    "Comparison passes 99%": lambda: final(runs(reasoning, "comparison"), "ood_test").min() > 0.99,
    "passes 70% when blocks are shared": lambda: final(runs(reasoning, "shared"), "ood_test").min() > 0.7,
    "below a quarter of ridge": lambda: all(
        run.metrics["error_at_10"] < ridge_error(run)[:, 10].mean() / 4 for run in runs(concepts, "regression")
    ),
    "One seed of five leaves two kinds merged": lambda: (
        [(by_basis(run, "decodability")[:, -1] < SEPARATE).sum() for run in runs(concepts, "regression")]
        == [0, 2, 0, 0, 0]
    ),
    "steers one regression model of three": lambda: (
        [run.measurement("steering")["gap"]["add"][0] > 0.1 for run in STUDIES[concepts].seeded("regression")]
        == [0, 0, 1]
    ),
    "about two thirds of the way up": lambda: 0.6 < peaks() < 0.73,
    "Eight blocks of attention generalise": lambda: all(
        run.config.model.depth == 8 and run.metrics["ood_test/matchable"] > 0.75 for run in runs(questions, "tall")
    ),
}


@pytest.mark.parametrize("words", HEADLINES)
def test_a_headline_is_true_of_the_shipped_runs(words, root):
    assert words in " ".join((root / "README.md").read_text(encoding="utf-8").split())
    assert HEADLINES[words]()

from types import SimpleNamespace

import numpy as np
import pytest

from grokking_book import reasoning
from grokking_book.reasoning import curves
from grokking_book.reasoning.claims.trends import sooner


def test_the_delay_is_a_ratio_of_interpolated_steps():
    history = {"step": [0, 100, 1000], "train": [0, 1, 1], "id_test": [0, 0.5, 1], "ood_test": [0, 0, 0.9]}
    run = SimpleNamespace(curve=lambda name: np.array(history[name]))
    assert curves.delay(run) == pytest.approx(910 / 95)
    assert (curves.reaches(run, "ood_test"), curves.fit_index(run)) == (np.inf, 1)
    assert np.isnan(curves.delay(run, "ood_test"))


def test_a_changed_parameter_leaves_the_controls_whole():
    study = reasoning.Study(phi=4, depth=3, optimizer="muon")
    found = {role: study.config(role).flat() for role in ("composition", "comparison", "adamw", "shared", "unshared")}
    assert [(found[role]["phi"], found[role]["depth"]) for role in ("composition", "comparison")] == [(4, 3)] * 2
    assert found["adamw"]["optimizer"] == "adamw"
    assert {name for name, value in found["shared"].items() if value != found["unshared"][name]} == {"depth", "loops"}


def test_two_values_of_phi_are_not_judged_as_a_trend():
    [result] = reasoning.Study(phis=[12.6], train=False).judge([reasoning.CLAIMS["R3"]])
    assert (result.verdict, result.value) == ("not run", "A trend needs 3 values of phi.")


def arriving(step):
    history = {"step": [0, 1, step, 100], "train": [0, 1, 1, 1], "id_test": [0, 0, 0.75 * (step < 100), step < 100]}
    config = SimpleNamespace(train=SimpleNamespace(steps=100))
    return SimpleNamespace(curve=lambda name: np.array(history[name], float), config=config)


@pytest.mark.parametrize(
    ("steps", "held"),
    [
        ([[9, 10, 11], [7, 7, 7], [4, 5, 6]], [True, True]),
        ([[100, 100, 100], [9, 10, 11], [4, 5, 6]], [True, True]),  # never is later than the end
        ([[9, 10, 11], [3, 3, 3], [4, 5, 6]], [True, False]),
        ([[5, 5, 5], [5, 5, 5], [5, 5, 5]], [False, False]),
        ([[100] * 3] * 3, [None, None]),
    ],
)
def test_a_trend_is_judged_on_its_ends_and_then_on_its_order(steps, held):
    trend = {value: list(map(arriving, seeds)) for value, seeds in enumerate(steps)}
    assert [check.held for check in sooner(trend, "φ", 0.75).checks()[:2]] == held

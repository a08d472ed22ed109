from types import SimpleNamespace

import numpy as np
import pytest

from grokking_book import reasoning
from grokking_book.reasoning import curves
from grokking_book.reasoning.claims.trends import hastens, repeated


def test_an_untrained_model_earns_nothing():
    results = reasoning.Study(scale="quick", steps=1).judge(reasoning.CLAIMS.values())
    assert {result.verdict for result in results} == {"not reproduced"}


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


NEVER = np.inf


@pytest.mark.parametrize(
    ("times", "met"),
    [
        ([[9, 10, 11], [7], [4, 5, 6]], [True, True]),
        ([[NEVER] * 3, [9, 10, 11], [7], [4, 5, 6]], [True, True]),
        ([[NEVER] * 3, [9, 10, 11], [4, 5, 6]], [False, True]),  # only two times
        ([[NEVER] * 3, [10], [9.5], [9]], [False, True]),  # no gain is measured against a run that never gets there
        ([[9, 10, 11], [7], [4, 5, 9]], [False, True]),  # one seed is no sooner
        ([[9, 10, 11], [7], [6], [4, 5, NEVER]], [False, True]),
        ([[9, 10, 11], [3], [4, 5, 6]], [True, False]),
        ([[5, 5, 5], [5], [5, 5, 5]], [False, False]),
    ],
)
def test_a_trend_needs_three_times_and_every_seed(times, met):
    assert hastens({value: np.array(seeds) for value, seeds in enumerate(times)}) == met


def test_the_ends_of_a_trend_are_those_that_get_there():
    times = {1: np.array([NEVER]), 2: np.array([9, 10, 11]), 3: np.array([7]), 4: np.array([4, 5, 6])}
    assert (repeated(times), repeated(times | {5: np.array([3])}), repeated({1: times[1]})) == (True, False, False)


def test_two_values_of_phi_are_not_judged_as_a_trend():
    [result] = reasoning.Study(phis=[12.6], train=False).judge([reasoning.CLAIMS["R3"]])
    assert (result.verdict, result.value) == ("not run", "A trend needs 3 values of phi.")

from types import SimpleNamespace

import numpy as np
import pytest

from grokking_book import reasoning
from grokking_book.reasoning import curves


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

from types import SimpleNamespace

import numpy as np
import pytest

from grokking_book import modular
from grokking_book.modular.phases import least_tasks, phase


def scoring(*accuracies):
    curves = {f"{name}/matchable": [value] for name, value in zip(modular.SETS, accuracies, strict=True)}
    return SimpleNamespace(curve=curves.__getitem__, config=modular.RECIPES["modular"].config)


def test_a_claim_without_its_runs_is_not_run():
    assert {result.verdict for result in modular.Study(train=False, steps=7).judge(modular.CLAIMS.values())} == {
        "not run"
    }


@pytest.mark.parametrize(
    ("accuracies", "name"),
    [
        ((0.9, 0.2, 0.2, 0.2), "i.d. memorisation"),
        ((0.9, 0.75, 0.74, 0.2), "i.d. generalisation"),
        ((0.9, np.nan, 0.9, np.nan), "o.o.d. memorisation"),
        ((0.9, 0.9, 0.9, 0.9), "o.o.d. generalisation"),
        ((0.9, 0.9, 0.9, 0.2), "another pattern"),
        ((0.2, 0.2, 0.2, 0.2), "nothing solved"),
    ],
)
def test_phases(accuracies, name):
    assert phase([scoring(*accuracies)]) == name


def test_the_least_task_count_is_interpolated():
    line = {n: [scoring(1, 1, value, 0)] for n, value in ((4, 0.1), (8, 0.5), (16, 1.0))}
    assert least_tasks(line) == pytest.approx(12)
    assert np.isnan(least_tasks({4: line[4]}))


def test_a_changed_parameter_reaches_every_model_that_it_should():
    study = modular.Study(p=17, depth=3, seed=5)
    settings = {role: study.config(role).flat() for role in ("everyday", "deep", "few_circles", "plain")}
    assert [(found["p"], found["depth"]) for found in settings.values()] == [(17, 3), (17, 4), (17, 3), (7, 2)]
    assert settings["few_circles"]["n_tasks"] == 4
    assert study.seeds == [5]
    assert modular.Study(seed=1).seeds == [1]

import math

import numpy as np
import pytest
import torch

from grokking_book import core, modular
from grokking_book.modular import arithmetic, figures, phases


class Squares(modular.ModularConfig):
    kind = "test-squares"

    def rule(self, a, b, x, y):
        return a * x * x + b * y


SMALL = {"p": 7, "n_tasks": 36, "examples": 8, "task_rule": "random", "balanced": False, "eval_size": 16}


@pytest.fixture
def run(tiny):
    return core.get_run(core.RunConfig(task=Squares(**SMALL), model=tiny.model, train=tiny.train))


def obeys(triples, tasks):
    (x, y, z), (a, b) = triples.unbind(-1), tasks[..., None, :].unbind(-1)
    return bool(((a * x * x + b * y) % 7 == z).all())


def test_the_sets_the_grid_and_the_batches_follow_the_rule():
    task = Squares(**SMALL).build()
    data = task.data(40)
    assert all(obeys(data.sets[name], data.tasks[name]) for name in modular.SETS)
    assert obeys(data.grid(3), data.grid_task())
    assert obeys(data.new_queries(), data.tasks["ood_test"])
    batch = task.batch(8, 0, torch.Generator().manual_seed(0))
    rows = torch.cat([batch.inputs, batch.targets[:, -1:]], 1).unflatten(1, (-1, 3))
    assert all(any(obeys(row, one) for one in task.id_tasks) for row in rows)


def test_only_the_bayes_oracle_applies_and_it_is_exact():
    data = Squares(**SMALL).build().data(200)
    assert list(data.oracles()) == ["Bayes-optimal"]
    assert data.score(data.oracle("Bayes-optimal"), data.sets["ood_train"]).summary()["last_shot"] == 1
    with pytest.raises(core.InputError, match="assumes z = ax"):
        data.oracle("ratio matching")


def test_a_run_is_measured_and_drawn_on_its_own_rule(run):
    subject = modular.Subject("mine", run)
    assert run.metrics["ood_test/matchable"] is None
    expected = modular.score(subject.model, subject.data.sets["ood_test"]).by_shot()["accuracy"]
    assert subject.measure("shots")["ood_test"]["accuracy"] == pytest.approx(expected.tolist(), abs=1e-5)
    assert len(subject.measure("circles")) == 4
    assert phases.metric_of([run]) == "last_shot"
    assert figures.phase_diagram({(36, 0.6): [run]}).runs == figures.query_grids([subject], 3).runs == (run.key,)
    with pytest.raises(core.InputError, match="measurement for this rule 'agreement'"):
        subject.measure("agreement")


def test_a_curriculum_for_the_linear_rule_is_refused():
    with pytest.raises(core.InputError, match="stage 1 is made for z = ax"):
        Squares.parse(SMALL | {"curriculum": [{"lines": 1}]})
    assert Squares.parse(SMALL | {"curriculum": [{"skew": 2, "judged_on": "all"}]}).build().stages == 1


def test_a_rule_needs_a_name_and_whole_numbers():
    class Unnamed(modular.ModularConfig):
        def rule(self, a, b, x, y):
            return a * x

    class Halves(modular.ModularConfig):
        kind = "test-halves"

        def rule(self, a, b, x, y):
            return a * x / 2

    for config, message in ((Unnamed, "needs a name"), (Halves, "whole number")):
        with pytest.raises(core.InputError, match=message):
            config.parse(SMALL)


def test_a_task_that_trains_on_another_rule_than_it_tests_is_refused(tiny):
    class Shifted(modular.ModularTask):
        def batch(self, size, stage, generator):
            batch = super().batch(size, stage, generator)
            return batch._replace(targets=(batch.targets + 1) % self.p)

        def evaluate(self, model, final):
            return {"accuracy": 0.5}

    class Config(modular.ModularConfig):
        kind = "test-shifted"

        def build(self):
            return Shifted(self)

    run = core.get_run(core.RunConfig(task=Config(**SMALL), model=tiny.model).set(steps=1))
    assert run.main_metric == "accuracy"
    with pytest.raises(core.InputError, match="does not train on the rule"):
        modular.Subject("mine", run)


def test_the_default_rule_is_the_papers():
    triples = arithmetic.examples(torch.tensor([2, 5]), torch.tensor([[1, 2], [3, 1]]), 7)
    assert np.array_equal(triples, [[1, 2, 5], [3, 1, 4]])


@pytest.mark.parametrize("power", [lambda x, k: x**k, lambda x, k: x.pow(k) % 29, lambda x, k: math.prod([x] * k)])
def test_a_rule_that_overflows_is_refused_and_one_just_short_of_it_is_exact(power, monkeypatch):
    monkeypatch.setattr(core.TaskConfig, "kinds", dict(core.TaskConfig.kinds))

    class Powers(modular.ModularConfig):
        kind = "powers"
        k: int

        def rule(self, a, b, x, y):
            return power(x, self.k) + b

    with pytest.raises(core.InputError, match="overflows"):
        Powers.parse({"k": 14})
    data = Powers(k=13).build().data(8)
    for (_, b), triples in zip(data.tasks["id_train"].tolist(), data.sets["id_train"].tolist(), strict=True):
        assert [z for _, _, z in triples] == [(x**13 + b) % 29 for x, _, _ in triples]

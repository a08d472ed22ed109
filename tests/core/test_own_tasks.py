"""A task that a user declares in a notebook, with the liberties that notebooks take."""

import pytest
import torch

from grokking_book import core
from grokking_book.core import InputError, get_run

CELL = """
import numpy as np, random, torch
from grokking_book import core

class Sums(core.TaskConfig):
    kind = "sums"

class SumsTask(core.Task, config=Sums):
    answers = slice(-1, None)

    def __init__(self, config):
        self.shape = core.Shape(inputs=7, outputs=7, context=2)
        pairs = torch.cartesian_prod(torch.arange(7), torch.arange(7))[np.random.RandomState(0).permutation(49)]
        self.train, self.test = pairs[:30], pairs[30:]

    def batch(self, size, stage, generator):
        return core.Batch(self.train, (self.train.sum(1, keepdim=True) + SHIFT) % 7)

    def evaluate(self, model, final):
        return {"split": int((self.test[:, 0] * 7 + self.test[:, 1]).square().sum()), "test": model(self.test).std()}

    def measurements(self):
        return {"mark": lambda model: MARK}

SHIFT, MARK = 0, "first"
RUN = core.RunConfig(task=Sums()).set(steps=10, warmup=2, width=8, depth=1, evaluations=2)
"""
SPLIT = "np.random.RandomState(0).permutation(49)"


@pytest.fixture
def cell(monkeypatch):
    """Execute the cell with one change, and give its variables."""
    monkeypatch.setattr(core.TaskConfig, "kinds", dict(core.TaskConfig.kinds))

    def execute(old="", new=""):
        exec(CELL.replace(old, new), scope := {"__name__": "notebook"})
        return scope

    return execute


def test_a_variable_that_another_cell_changes_gives_another_run_or_measurement(cell):
    scope = cell()
    first = get_run(scope["RUN"])
    assert first.measurement("mark") == "first"
    scope["MARK"] = "second"
    assert get_run(scope["RUN"]).measurement("mark") == "second"
    scope["SHIFT"] = 1
    assert get_run(scope["RUN"]).key != first.key


@pytest.mark.parametrize("split", ["torch.randperm(49)", "np.random.permutation(49)", "random.sample(range(49), 49)"])
def test_a_split_from_a_global_generator_is_the_same_after_resuming(cell, split):
    stopped = get_run(cell(SPLIT, split)["RUN"], callback=lambda row: row["step"] == 5)
    run = get_run(cell(SPLIT, split)["RUN"])
    assert run.key == stopped.key
    assert run.history["split"] == [run.task.evaluate(run.model(), True)["split"]] * 3


def test_a_task_that_seeds_pytorch_leaves_each_seed_its_own_model(cell):
    config = cell(SPLIT, "torch.randperm(49, generator=torch.manual_seed(598))")["RUN"]
    first, second = (get_run(config.set(seed=seed)).history["test"][0] for seed in (1, 2))
    assert first != second


def test_training_leaves_the_users_generator_and_dtype_alone_and_ignores_them(tiny):
    config = tiny.set(steps=4, dropout=0.1)
    usual = get_run(config).history
    torch.manual_seed(7)
    before = torch.get_rng_state()
    torch.set_default_dtype(torch.float64)
    try:
        assert get_run(config, fresh=True).history == usual
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.equal(torch.get_rng_state(), before)


def test_operations_are_counted_from_the_batch_and_not_the_setting(cell):
    config = cell()["RUN"]
    assert get_run(config.set(batch=1)).provenance["flops"] == get_run(config.set(batch=30)).provenance["flops"]


def test_a_metric_with_a_settings_name_has_a_column_of_its_own(cell):
    row = get_run(cell('"split"', '"width"')["RUN"]).row()
    assert (row["width"], row["metric/width"] > 1000) == (8, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SPLIT, "np.random.default_rng().permutation(49)", "draws at random with no seed"),
        ('"test"', '"loss"', "metric named 'loss'"),
        ('kind = "sums"', 'kind = "sums"; heads: int = 3', "heads is a setting of the book's"),
        ('kind = "sums"', 'kind = "sums"; depth: int = 3', "depth is a setting of the book's"),
        ('"sums"', '"sums.v2"', "cannot name a folder"),
        ("inputs=7", "inputs=9", "tied=false"),
    ],
    ids=range(6),
)
def test_what_would_give_a_wrong_result_is_refused(cell, old, new, message):
    with pytest.raises(InputError, match=message):
        get_run(cell(old, new)["RUN"])

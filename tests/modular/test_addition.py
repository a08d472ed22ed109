import torch

from grokking_book import modular
from grokking_book.core import get_run, start_from

ADDITION = modular.RECIPES["addition"].config


def test_it_trains_on_true_sums_that_the_test_does_not_hold():
    task = ADDITION.task.build()
    inputs, sums, _ = task.batch(10_000, 0, torch.Generator().manual_seed(0))
    trained, tested = (set(map(tuple, pairs.tolist())) for pairs in (inputs, task.test))
    assert (len(inputs), len(trained), len(trained | tested)) == (343, 343, 23**2)
    assert not trained & tested
    assert torch.equal(sums[:, 0], inputs.sum(1) % 23)


def test_the_shipped_run_groks_and_can_be_continued():
    run = get_run(ADDITION, weights=True)
    assert 2 * run.reaches("train/accuracy", 0.99) < run.reaches("test/accuracy", 0.95) < ADDITION.train.steps
    assert get_run(start_from(run).set(steps=2, lr=1e-5, evaluations=1)).metrics["test/accuracy"] > 0.95

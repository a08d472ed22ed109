import inspect

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grokking_book import modular
from grokking_book.core import find_run
from grokking_book.core.train import initial_model
from grokking_book.modular import adding, combining
from grokking_book.modular.arithmetic import pairs, tokens


def prompts(p, shots, count, random):
    wanted = torch.tensor(2 + random.rand(count, p - 2).argsort(1)[:, :shots])
    return wanted, combining.with_multiples(pairs(p), wanted, p, random)


@given(st.sampled_from([5, 11, 29]), st.integers(0, 999))
def test_the_program_is_right_on_true_labels_whatever_its_tables(p, seed):
    wanted, triples = prompts(p, 3, 10, random := np.random.RandomState(seed))
    assert torch.equal(combining.multiples(triples, p), wanted)
    answers = [combining.written_regression(prompt, p, random.rand(2, p)) for prompt in tokens(triples).numpy()]
    assert answers == triples[:, -1, 2].tolist()


def test_the_program_reads_only_the_two_examples_that_its_tables_want_and_takes_twenty_lines():
    triples = combining.with_multiples(pairs(29), torch.tensor([[2, 3, 4, 5]]), 29, np.random.RandomState(0))
    right = []
    for place in range(4):
        (lied := triples.clone())[0, place, 2] += 1
        right.append(combining.written_regression(tokens(lied % 29)[0].numpy(), 29, np.eye(29)[[5, 3]]))
    assert [answer == triples[0, -1, 2] for answer in right] == [True, False, True, False]
    assert len(inspect.getsource(combining.written_regression).splitlines()) <= 20


def test_a_planted_table_is_found_and_noise_is_not_explained():
    wanted, _ = prompts(11, 5, 400, random := np.random.RandomState(0))
    table = torch.tensor(random.randn(11)).float()
    weights = torch.stack([table[wanted], torch.tensor(random.randn(400, 5)).float()]).softmax(-1)
    tables, explained = combining.fit_tables(weights, wanted, 11)
    torch.testing.assert_close(tables[0, 2:], table[2:] - table[2:].mean(), atol=1e-4, rtol=0)
    assert explained[1] < 0.03 < 0.999 < explained[0]


def test_the_part_of_a_label_is_all_that_depends_on_it():
    _, labels = adding.every_two_slopes(torch.tensor([2, 4]), 11, 0)
    states = torch.eye(11)[labels["ratio"]] + 3 * torch.eye(11)[labels["first"]]
    wanted = torch.eye(11)[labels["ratio"]]
    torch.testing.assert_close(adding.part_of(states, labels["ratio"]), wanted - wanted.mean(0))


def test_an_untrained_model_has_no_circuit():
    config = modular.RECIPES["modular-regression"].config.set(width=16)
    found = combining.combining(initial_model(config), config.task.build().data(16))
    assert found["circuit"]["explained"].max() < 0.1
    assert max(found["interventions"][name] for name in ("tables", "no rule, program", "all others wrong")) < 0.2


def test_the_deep_models_stored_interventions_come_from_its_weights():
    run = find_run(modular.RECIPES["modular-regression-p29"].config, weights=True)
    again = combining.combining(run.model(), run.task.data())["interventions"]
    assert again == pytest.approx(run.measurement("combining")["interventions"], abs=0.03)

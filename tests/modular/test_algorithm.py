import inspect

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grokking_book import modular
from grokking_book.core import get_run
from grokking_book.core.train import initial_model
from grokking_book.modular import algorithm, circles, encoding, oracles, quantities
from grokking_book.modular.arithmetic import examples, line_of, logarithms, pairs, tokens

P = 29


def hands(logs, frequencies, p=P):
    angle = 2 * torch.pi * logs[:, None] * torch.tensor(frequencies) / (p - 1)
    return torch.cat([angle.cos(), angle.sin()], 1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@given(st.sampled_from([(3, [1]), (7, [1, 2]), (13, [3, 4]), (29, [1, 5]), (29, [4, 7])]), st.integers(0, 999))
def test_the_written_algorithm_solves_every_matchable_query(setting, seed):
    (p, frequencies), random = setting, np.random.RandomState(seed)
    inputs = torch.tensor(random.randint(p, size=(30, 2)) * (random.rand(30, 2) > 0.2))  # zeros are the hard part
    triples = examples(torch.tensor(random.randint(p, size=2)), inputs, p)
    solvable = oracles.matchable(triples[None], p)[0].nonzero()[:, 0]
    answers = [algorithm.written_algorithm(tokens(triples[: k + 1]).numpy(), p, frequencies) for k in solvable]
    assert answers == triples[solvable, 2].tolist() != []


def test_it_takes_twenty_lines_at_most():
    assert len(inspect.getsource(algorithm.written_algorithm).splitlines()) <= 20


def test_planted_frequencies_are_found_and_can_be_cut():
    model, logs = initial_model(modular.RECIPES["modular-p29"].config), logarithms(P)
    weight = model.embed.weight.data
    weight[:, :4] += 3 * hands(logs, [3, 8])
    assert circles.main_frequencies(model) == [3, 8]
    edited = algorithm.with_frequencies(model, [8]).embed.weight.data
    assert circles.spectrum(edited[circles.by_logarithm(P)])[7] == pytest.approx(1, abs=1e-5)
    assert torch.equal(edited[0], weight[0])
    torch.testing.assert_close(algorithm.with_frequencies(model, range(1, 15)).embed.weight.data, weight)


def test_the_progress_measure_tells_clocks_for_multiplying_from_clocks_for_adding():
    multiplying = circles.clock_progress(hands(logarithms(P), [2, 5]) @ torch.linalg.qr(torch.randn(4, 4)).Q)
    adding = circles.clock_progress(hands(torch.arange(P), [2, 5], P + 1))
    assert multiplying["ratio"] == pytest.approx(1, abs=1e-4)
    assert adding["difference"] > 0.95
    assert max(multiplying["difference"], adding["ratio"], *circles.clock_progress(torch.randn(P, 64)).values()) < 0.2


@pytest.mark.parametrize("frequencies", [[1, 5], [3, 14]])
def test_turning_one_clock_moves_it_and_leaves_another(frequencies):
    first, second = pairs(P - 1).T
    mixing = torch.randn(8, 20)

    def states(shift):
        return torch.cat([hands(first + shift, frequencies), hands(second, frequencies)], 1) @ mixing + 7

    clock = quantities.Clock.fit(states(0), first, frequencies, P)
    assert torch.equal(clock.read(states(0)), first)
    for shift in (0, 1, -3):
        torch.testing.assert_close(clock.turn(states(0), shift), states(shift), atol=0.02, rtol=0)


@given(st.sampled_from([5, 13, 29]), st.integers(1, 4))
def test_a_probe_prompt_has_one_matching_example_and_true_labels(p, shots):
    prompts = quantities.draw_prompts(pairs(p), p, shots, 100, np.random.RandomState(0))
    value = {name: circles.by_logarithm(p)[logs] for name, logs in prompts.logs.items()}
    context, (x, y) = prompts.tokens[:, :-2].unflatten(1, (shots, 3)), prompts.tokens[:, -2:].T
    lines = line_of(context[..., :2], p)
    example = context[lines == value["line"][:, None]]
    assert torch.equal(prompts.tokens.gather(1, prompts.positions["example's z"][:, None])[:, 0], example[:, 2])
    assert torch.equal(example * value["scale"][:, None] % p, torch.stack([x, y, value["answer"]], 1))
    assert torch.equal(value["slope"] * x % p, value["answer"])
    if shots > 1:
        other = context[lines == (value["line"] * circles.by_logarithm(p)[1] % p)[:, None]]
        assert torch.equal(prompts.turned["line"] * other[:, 0] % p, other[:, 2] * x % p)


def test_planting_a_state_on_itself_changes_no_answer(tiny):
    model, prompts = initial_model(tiny), quantities.probe_prompts(tiny.task.build().data(32))[1]
    for token in prompts.positions:
        site = "blocks.0.resid_post", token
        same = quantities.answers_with(model, prompts, *site, quantities.states_at(model, prompts, *site))
        assert torch.equal(same, model(prompts.tokens)[:, -1].argmax(-1))


def test_task_encoding_finds_a_memorisers_tasks_and_no_others():
    run = get_run(modular.RECIPES["modular-phase"].config.set(n_tasks=4, steps=700, evaluations=1))
    seen, unseen = (encoding.task_encoding(run.model(), run.task.data(), name) for name in ("id_train", "ood_test"))
    assert seen["decodability"].max() > 0.9
    assert max(unseen["decodability"].max(), seen["shuffled_decodability"].max()) < 0.4
    assert seen["switched"].max() > 0.5 > 0.1 > seen["shuffled_switched"].max()

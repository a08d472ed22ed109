import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grokking_book.modular import oracles
from grokking_book.modular.arithmetic import examples

P = 5
pair = st.tuples(st.integers(0, P - 1), st.integers(0, P - 1))
sequences = st.builds(
    lambda task, inputs: examples(torch.tensor(task), torch.tensor(inputs), P)[None],
    pair,
    st.lists(pair, min_size=1, max_size=6),
)


def combinations(inputs, count):
    """Every sum of multiples of `count` of the inputs, by brute force."""
    return {
        tuple(sum(c * point[axis] for c, point in zip(scales, points, strict=True)) % P for axis in (0, 1))
        for points in itertools.product(inputs, repeat=count)
        for scales in itertools.product(range(P), repeat=count)
    }


@pytest.mark.parametrize(("oracle", "count"), [(oracles.ratio_matching, 1), (oracles.regression, 2)])
@given(triples=sequences)
def test_an_oracle_is_right_exactly_where_its_rule_applies(oracle, count, triples):
    for shot, (x, y, z) in enumerate(triples[0].tolist()):
        applies = (x, y) in combinations(triples[0, :shot, :2].tolist(), count)
        expected = torch.eye(P)[z] if applies else torch.full((P,), 1 / P)
        torch.testing.assert_close(oracle(triples, P)[0, shot], expected)
        assert count == 2 or oracles.matchable(triples, P)[0, shot] == applies


@given(sequences)
def test_regression_is_bayes_optimal_once_there_is_an_example(triples):
    torch.testing.assert_close(oracles.bayes(triples, P)[:, 1:], oracles.regression(triples, P)[:, 1:])


@pytest.mark.parametrize("oracle", oracles.ORACLES.values())
@given(triples=sequences)
def test_no_oracle_reads_the_answer(oracle, triples):
    hidden = triples.clone()
    hidden[0, -1, 2] = (hidden[0, -1, 2] + 1) % P
    torch.testing.assert_close(oracle(hidden, P), oracle(triples, P))


def test_a_memoriser_needs_no_example_for_its_one_task_and_guesses_on_another():
    triples = examples(torch.tensor([[1, 2], [2, 2]]), torch.tensor([[1, 1], [2, 1]]), P)
    votes = oracles.bayes(triples, P, torch.tensor([[1, 2]]))
    assert votes[0].argmax(-1).tolist() == [3, 4]
    torch.testing.assert_close(votes[1, 1], torch.full((P,), 1 / P))

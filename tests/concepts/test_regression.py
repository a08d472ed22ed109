from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, Ridge

from grokking_book import concepts
from grokking_book.concepts import RegressionConfig, encoding, mixture, oracles
from grokking_book.concepts.claims.regression import in_stages
from grokking_book.core import InputError, get_run
from grokking_book.core.activations import hooks
from grokking_book.core.optim import learning_rate
from grokking_book.core.train import initial_model

PAPER = RegressionConfig()
TEST = mixture.held_out(PAPER)
SMALL = concepts.RECIPES["regression"].config.set(width=16, heads=4, depth=2, eval_size=12, steps=50, evaluations=1)


def weights_of(x, y):
    return torch.linalg.lstsq(x, y[..., None]).solution[..., 0]


def test_the_test_set_is_the_papers_whatever_the_hints():
    assert TEST.x.shape == (1000, 20, 16)
    assert TEST.y.square().mean() == pytest.approx(4, rel=0.1)
    assert torch.equal(mixture.held_out(RegressionConfig(hint=1, repeat_x=True)).y, TEST.y)
    weights, inside = weights_of(TEST.x, TEST.y), mixture.bases(PAPER)[TEST.basis].bool()
    assert weights[~inside].abs().mean() < 0.06
    assert (weights[inside] > 0).float().mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("stage", "share"), [(0, 0.7 + 0.3 / 16), (1, 1 / 16)])
def test_hints_are_a_fixed_share_and_then_stop(stage, share):
    task = RegressionConfig(hint=0.7, noise=0.001).build()
    batch = task.batch(2000, stage, torch.Generator().manual_seed(0))
    positive = (weights_of(batch.inputs[:, ::2], batch.targets) > -0.005).all(1)
    assert positive.float().mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("stage", "share"), [(0, 0.8), (1, 0)])
def test_openers_are_the_same_for_every_basis_and_then_stop(stage, share):
    batch = RegressionConfig(openers=0.8, noise=0.001).build().batch(2000, stage, torch.Generator().manual_seed(0))
    x = batch.inputs[:, ::2]
    opened = (x[:, :4] == mixture.bases(PAPER)).flatten(1).all(1)
    assert opened.float().mean() == pytest.approx(share, abs=0.03)
    assert ((batch.targets[opened, :4].abs() > 0.01).sum(1) <= 1).all()
    weights = weights_of(x, batch.targets)
    assert (weights[weights.abs() > 0.05] > 0).float().mean() == pytest.approx(0.5, abs=0.03)


def test_openers_part_the_bases_sooner_than_any_unaided_run():
    study = concepts.Study(train=False)
    opened, unaided = (
        [run.reaches("decodability", 0.6) for run in study.judges(role)] for role in ("openers", "regression")
    )
    assert 2 * max(opened) < min(unaided)


def test_openers_need_other_examples():
    with pytest.raises(InputError, match="examples=4 leaves no others"):
        SMALL.set(openers=0.5, examples=4)


@given(st.integers(2, 8), st.integers(3, 6), st.integers(0, 99))
def test_overlapping_bases_are_distinct_and_keep_to_their_half(pairs, rank, seed):
    masks = mixture.bases(RegressionConfig(mixture="overlapping", n_bases=2 * pairs, rank=rank, data_seed=seed))
    assert len(masks.unique(dim=0)) == 2 * pairs
    assert (masks[:pairs, : 2 * rank].sum(1) == rank).all()
    assert (masks[pairs:, 2 * rank :].sum(1) == rank).all()
    assert masks.sum() == 2 * pairs * rank


def test_the_families_have_one_scale():
    test = mixture.held_out(RegressionConfig(mixture="families"))
    assert [test.y[test.basis == n].square().mean().item() for n in range(4)] == pytest.approx([4] * 4, rel=0.15)


def test_the_dense_controls_labels_say_nothing_and_its_y_is_as_large():
    config = RegressionConfig(mixture="dense")
    test = mixture.held_out(config)
    assert [test.y[test.basis == n].square().mean().item() for n in range(4)] == pytest.approx([4] * 4, rel=0.1)
    assert oracles.posterior(test, config).numpy() == pytest.approx(0.25)
    for name in ("Bayes-optimal", "told the basis"):
        torch.testing.assert_close(oracles.ORACLES[name](test, config), oracles.ridge(test, config))


def test_donors_are_new_sequences_of_the_same_bases():
    task = RegressionConfig(mixture="overlapping", n_bases=8, noise=0.001, eval_size=12).build()
    assert task.donors.basis.bincount().tolist() == [300] * 8
    assert not set(task.donors.x[:, 0, 0].tolist()) & set(task.test.x[:, 0, 0].tolist())
    outside = task.bases[task.donors.basis] == 0
    assert weights_of(task.donors.x, task.donors.y)[outside].abs().max() < 0.01


def test_a_mirror_image_has_the_opposite_weights():
    both = encoding.mirrored(TEST.first(4))
    first, second = weights_of(both.x, both.y).chunk(2)
    torch.testing.assert_close(first, -second)
    assert both.basis.tolist() == [0, 1, 2, 3] * 2


def test_steering_gives_the_mean_and_the_interval_of_the_changes_host_by_host():
    model, donors, hosts = initial_model(SMALL), TEST.after(920), TEST.first(40)
    found, layer = encoding.steering(model, donors, hosts), encoding._patched_layer(model, donors)
    means = encoding.task_vectors(model, encoding.mirrored(donors))[layer - 1]
    before, changes = (encoding.predict(model, hosts) - hosts.y)[:, 3:8].square().mean(1), torch.zeros(40)
    for basis, vector in enumerate(means - means.mean(0)):
        with hooks(model, {f"blocks.{layer - 1}.resid_post": lambda stream, v=vector: stream + v[:-1]}):
            after = (model(encoding.inputs_of(model, hosts)[:, :-1])[:, ::2, 0] - hosts.y)[:, 3:8].square().mean(1)
        changes = torch.where(hosts.basis == basis, after.detach() - before, changes)
    expected = [changes.mean().item(), 1.96 * changes.std().item() / 40**0.5]
    assert [value.item() for value in found["own"]["add"]] == pytest.approx(expected, abs=1e-5)


def test_a_basis_has_the_line_along_which_its_states_follow_y(monkeypatch):
    planted = torch.eye(8)[:4]
    states = 3 * torch.eye(8)[7] + TEST.y[..., None] * planted[TEST.basis, None]  # a common offset, and y on a line
    monkeypatch.setattr(encoding, "collect", lambda *_: states[None])
    torch.testing.assert_close(encoding.task_lines(initial_model(SMALL), TEST)[0], planted, atol=0.1, rtol=0)


def test_rerouting_moves_one_direction_to_another_at_the_y_tokens_alone():
    stream, (source, target, _) = torch.tensor([[[1.0, 2, 3], [4, 5, 6]]]), torch.eye(3)
    assert encoding.reroute(source, target)(stream).tolist() == [[[1, 2, 3], [0, 9, 6]]]
    assert encoding.reroute(source, source)(stream).tolist() == [[[1, 2, 3], [4, 5, 6]]]


def test_the_oracles_agree_with_scikit_learn():
    few, k = TEST.first(3), 9
    for ours, theirs in (
        (oracles.ridge, Ridge(0.04, fit_intercept=False)),
        (oracles.least_squares, Ridge(1e-9, fit_intercept=False)),
        (oracles.lasso, Lasso(0.1 / k, fit_intercept=False, tol=1e-10, max_iter=100_000)),
    ):
        pairs = zip(few.x.double().numpy(), few.y.double().numpy(), strict=True)
        expected = [theirs.fit(x[:k], y[:k]).predict(x[k : k + 1])[0] for x, y in pairs]
        assert ours(few, PAPER)[:, k].tolist() == pytest.approx(expected, abs=1e-3)


def test_knowing_the_bases_is_worth_what_theory_says():
    error = {
        name: (oracles.ORACLES[name](TEST, PAPER) - TEST.y).square().mean(0)
        for name in ("ridge", "Bayes-optimal", "told the basis")
    }
    assert error["ridge"][10] == pytest.approx(4 * 6 / 16, rel=0.15)
    assert error["told the basis"][10] == pytest.approx(0.01 * (1 + 4 / 5), rel=0.2)
    assert error["told the basis"].mean() < error["Bayes-optimal"].mean() < error["ridge"].mean()
    assert oracles.posterior(TEST, PAPER)[:, 0].unique().tolist() == [0.25]


@pytest.mark.parametrize("repeat_x", [False, True])
def test_nothing_sees_the_y_that_it_predicts(repeat_x):
    model, few = initial_model(SMALL.set(repeat_x=repeat_x)), TEST.first(4)
    changed = concepts.Problems(few.x, few.y + (torch.arange(20) >= 7), few.basis)
    for solve in (lambda problems, _: encoding.predict(model, problems), *oracles.ORACLES.values()):
        before, after = solve(few, PAPER), solve(changed, PAPER)
        torch.testing.assert_close(before[:, :8], after[:, :8])
        assert not torch.equal(before[:, 8:], after[:, 8:])


def test_a_head_that_writes_nothing_costs_nothing_to_prune():
    model = initial_model(SMALL).requires_grad_(False)
    model.blocks[1].attention.out.weight[:, 8:12] = 0
    assert (encoding.pruning(model, TEST.first(16)) == 0).all(-1).nonzero().tolist() == [[1, 2]]


def test_a_run_ends_its_hints_and_has_every_measurement():
    run = get_run(SMALL)
    assert run.curriculum_end == 25
    assert run.measurement("steering").keys() == {"own", "other"}
    assert abs(run.measurement("rerouting")["moved"]) <= 2
    assert np.mean(run.measurement("errors"), 0)[10] == pytest.approx(run.metrics["error_at_10"], rel=1e-3)


@pytest.mark.parametrize("changes", [{"mixture": "overlapping", "n_bases": 5}, {"mixture": "families", "n_bases": 6}])
def test_an_impossible_mixture_is_refused(changes):
    with pytest.raises(InputError, match="n_bases"):
        SMALL.set(**changes)


@pytest.mark.parametrize(
    ("steps", "staged"),
    [([20, 25, 30], True), ([20, 25, 29], False), ([20, np.inf], True), ([40, np.inf], False), ([np.inf] * 2, None)],
)
def test_a_basis_that_never_comes_is_late_only_if_the_run_waited_long_enough(steps, staged):
    assert in_stages([SimpleNamespace(config=SMALL)] * 3, np.array([steps] * 3), "come").check().held is staged


def test_the_small_tasks_runs_differ_only_in_what_their_claims_compare():
    study = concepts.Study(train=False)
    four, adamw, six = (study.config(role) for role in ("small", "small_adamw", "small_six"))
    assert adamw == four.set(optimizer="adamw", lr=0.002, steps=16_000, evaluations=64)
    assert six == four.set(n_bases=6, steps=22_000, evaluations=88)
    for longer in (adamw.set(lr=four.train.lr), six):
        assert all(learning_rate(longer.train, n) == learning_rate(four.train, n) for n in range(four.train.steps))

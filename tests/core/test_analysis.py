import pytest
import torch
from sklearn.decomposition import PCA

from grokking_book import core
from grokking_book.core import analysis, decodability, pca, probe


def test_pca_agrees_with_scikit_learn():
    torch.manual_seed(0)
    points = torch.randn(50, 6) * torch.arange(1, 7) + 3
    reference = PCA(3).fit(points.numpy())
    projected, variance = pca(points, 3)
    torch.testing.assert_close(
        projected.abs(), torch.tensor(reference.transform(points.numpy())).abs(), atol=1e-3, rtol=0
    )
    assert variance.tolist() == pytest.approx(reference.explained_variance_ratio_, abs=1e-5)


def test_a_probe_reads_a_planted_label_and_its_control_does_not():
    torch.manual_seed(0)
    labels = torch.arange(2000) % 10
    features = torch.randn(2000, 40) + 8 * torch.eye(40)[labels]
    halves = (features[:1000], labels[:1000]), (features[1000:], labels[1000:])
    assert probe(*halves) > 0.99
    assert probe(*halves, shuffle=True) < 0.3


def test_decodability_is_leave_one_out_knn():
    from sklearn.model_selection import LeaveOneOut, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier

    labels = torch.arange(40) % 2
    points = torch.randn(40, 3, generator=torch.Generator().manual_seed(0)) + labels[:, None]
    theirs = cross_val_score(KNeighborsClassifier(5), points.numpy(), labels.numpy(), cv=LeaveOneOut())
    assert decodability(points, labels, k=5).tolist() == theirs.tolist()


def test_a_tied_vote_goes_to_the_nearest_neighbour():
    points = torch.tensor([[0.0], [1.0], [2.5]])
    assert decodability(points, torch.tensor([1, 1, 0]), k=2).tolist() == [True, True, False]


def test_neighbours_can_be_kept_from_a_points_own_group():
    points, labels = torch.tensor([[0.0], [0.1], [1.0], [1.1]]), torch.tensor([0, 0, 1, 1])
    assert decodability(points, labels, k=1).all()
    assert not decodability(points, labels, k=1, groups=labels).any()


@pytest.fixture
def model():
    return core.Transformer(core.ModelConfig(width=8, heads=2), core.Shape(5, 5, 4)).eval().requires_grad_(False)


def test_numpy_arrays_give_what_tensors_do(model):
    torch.manual_seed(0)
    labels, tokens = torch.arange(24) % 3, torch.randint(5, (24, 4))
    points = torch.randn(24, 8).double() + labels[:, None]
    for function in (
        lambda x, y, _: pca(x, 2),
        lambda x, y, _: analysis.neighbour_map(x),
        lambda x, y, _: [probe((x[:12], y[:12]), (x[12:], y[12:]), shuffle) for shuffle in (False, True)],
        lambda x, y, _: probe((x, 0 * y), (x, y)),
        lambda x, y, _: decodability(x, core.shuffled(y), groups=y),
        lambda x, y, _: core.by_label(x.T, y),
        lambda x, y, _: core.lens_ranks(model, x, y[:, None]),
        lambda x, y, inputs: (core.states(model, inputs), core.collect(model, inputs, "z")),
    ):
        arrays = points.numpy(), labels.numpy(), tokens.numpy()
        torch.testing.assert_close(function(*arrays), function(points, labels, tokens))
    with core.planted(model, core.states(model, tokens).numpy(), 0, slice(None)):
        swapped = model(tokens.flip(0))
    torch.testing.assert_close(swapped, model(tokens))


def test_one_name_caches_one_activation(model):
    cache = core.run_with_cache(model, torch.tensor([[1, 2, 3]]), "blocks.1.pattern")[1]
    assert {name: one.shape for name, one in cache.items()} == {"blocks.1.pattern": (1, 2, 3, 3)}


def test_a_prompt_longer_than_the_context_is_refused_with_the_limit(model):
    assert core.states(model, torch.zeros(1, 4).long()).shape == (3, 1, 4, 8)
    with pytest.raises(core.InputError, match=r"5 tokens .* at most 4"):
        core.states(model, torch.zeros(1, 5).long())

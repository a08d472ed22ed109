import pytest
import torch
from sklearn.decomposition import PCA

from grokking_book.core import decodability, pca, probe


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

import pytest
import torch
from sklearn.decomposition import PCA

from grokking_book.core import pca, probe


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

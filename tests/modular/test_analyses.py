from types import SimpleNamespace

import pytest
import torch

from grokking_book import modular
from grokking_book.core import collect, get_run, hooks, pca
from grokking_book.core.train import initial_model
from grokking_book.modular import behaviour, circles, figures, skills
from grokking_book.modular.arithmetic import logarithms, pairs, primitive_roots, tokens

P = 29


def clock(base):
    angle = 2 * torch.pi * logarithms(P, base) / (P - 1)
    return torch.stack([angle.cos(), angle.sin()], 1)


@pytest.mark.parametrize("base", primitive_roots(P))
def test_a_planted_circle_of_circles_is_found_with_its_base(base):
    x, y = pairs(P).T
    big, small = circles.nested_rings(3 * clock(base)[x] + 0.5 * clock(base)[y], P)
    assert [big.score, small.score, big.radius, small.radius] == pytest.approx([1, 1, 3, 0.5], abs=1e-4)
    assert circles.base_for(big.frequency, P) in (base, pow(base, -1, P))  # the same clock, in a mirror


def test_lines_noise_and_counting_order_are_not_rings():
    order, angle = circles.by_logarithm(P), 2 * torch.pi * torch.arange(P) / P
    torch.manual_seed(0)
    for points in (clock(2) * torch.tensor([1, 0]), torch.randn(P, 2), torch.stack([angle.cos(), angle.sin()], 1)):
        assert circles.ring(points[order]).score <= 0.5001


def test_head_outputs_have_the_geometry_of_the_residual_stream(tiny):
    subject = modular.Subject("tiny", get_run(tiny))
    grid, size = subject.data.grid(2), tiny.model.width // tiny.model.heads
    z = collect(subject.model, tokens(grid), "z")[1, :, -2:, 1]
    written = (z @ subject.model.blocks[1].attention.out.weight[:, size : 2 * size].T).flatten(1)
    compact = circles.head_outputs(subject.model, grid)[1, 1]
    torch.testing.assert_close(pca(compact, 2)[0].abs(), pca(written, 2)[0].abs(), atol=1e-4, rtol=0)


def test_mean_hooks_replace_exactly_the_removed_heads(tiny):
    subject = modular.Subject("tiny", get_run(tiny))
    model, triples = subject.model, subject.data.grid(2)
    means, wanted = skills.head_means(model, triples), collect(model, tokens(triples), "z")
    wanted[1, :, :, 0] = wanted[1, :, :, 0].mean(0)
    with hooks(model, skills.mean_hooks(means, [(1, 0)])):
        torch.testing.assert_close(collect(model, tokens(triples), "z"), wanted)


def test_a_planted_neuron_is_explained_by_its_own_grouping():
    groups = skills.groupings(P)
    for name, planted in groups.items():
        shares = {other: float(skills.explained((planted % 3).float(), by)[0]) for other, by in groups.items()}
        assert shares.pop(name) == pytest.approx(1, abs=1e-4)
        assert max(shares.values()) < 0.1


def test_corruption_changes_exactly_the_marked_labels(tiny):
    triples = tiny.task.build().sequences("id_train", 100)
    wrong = torch.rand(triples.shape[:2], generator=torch.Generator().manual_seed(0)) < 0.5
    changed = behaviour.corrupt(triples, wrong, tiny.task.p) != triples
    assert torch.equal(changed[..., 2], wrong)
    assert not changed[..., :2].any()


@pytest.mark.parametrize("by", ["value", "logarithm"])
def test_the_fourier_figure_finds_a_circle_in_its_own_order_alone(by):
    model = initial_model(modular.RECIPES["modular-p29"].config)
    angle = 2 * torch.pi * 5 * (torch.arange(29) / 29 if by == "value" else logarithms(29) / 28)
    model.embed.weight.data[:, :2] += 5 * torch.stack([angle.cos(), angle.sin()], 1)
    drawn = figures.fourier(SimpleNamespace(model=model), ["value", "logarithm"]).figure
    heights = {axes.get_title().split()[-1]: [bar.get_height() for bar in axes.patches] for axes in drawn.axes}
    assert heights.pop(by)[4] > 0.9
    assert max(heights.popitem()[1]) < 0.3

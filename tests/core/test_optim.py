import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from grokking_book.core import TrainConfig
from grokking_book.core.machine.cost import batch_flops
from grokking_book.core.machine.learner import Learner
from grokking_book.core.optim import Optimizer, learning_rate, orthogonalise
from grokking_book.core.train import initial_model


def test_orthogonalising_keeps_directions_and_evens_their_sizes():
    torch.manual_seed(0)
    matrices = torch.randn(3, 8, 24)
    u, _, v = torch.linalg.svd(matrices, full_matrices=False)
    inner = u.mT @ orthogonalise(matrices) @ v.mT
    sizes = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, torch.diag_embed(sizes), atol=1e-4, rtol=0)
    assert ((sizes > 0.6) & (sizes < 1.25)).all()


def test_batched_muon_agrees_with_pytorchs(tiny):
    ours, theirs = initial_model(tiny), initial_model(tiny)
    matrices = [weight for weight in theirs.blocks.parameters() if weight.ndim == 2]
    reference = torch.optim.Muon(matrices, lr=0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw")
    optimizer = Optimizer(ours, tiny.set(clip=0).train)
    torch.manual_seed(0)
    for _ in range(3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        optimizer.step(0.01, 0.5)
        reference.step()
    for mine, other in zip([w for w in ours.blocks.parameters() if w.ndim == 2], matrices, strict=True):
        torch.testing.assert_close(mine, other, atol=1e-3, rtol=0)  # theirs works in bfloat16


@pytest.mark.parametrize(
    ("schedule", "half_way", "end"), [("constant", 1, 1), ("linear", 1, 0.1), ("cosine", 0.55, 0.1)]
)
def test_schedules(schedule, half_way, end):
    config = TrainConfig(steps=1100, warmup=100, lr=2, final_lr=0.1, schedule=schedule)
    assert [learning_rate(config, step) / 2 for step in (0, 100, 600, 1100)] == pytest.approx([0.01, 1, half_way, end])


@pytest.mark.parametrize(
    "changes", [{}, {"mlp": "relu", "depth": 3, "optimizer": "adamw"}, {"mlp": "none", "loops": 2}]
)
def test_the_operation_count_is_pytorchs_less_the_masked_half_of_attention(tiny, changes, take):
    config = tiny.set(**changes)
    learner = Learner(config, torch.device("cpu"))
    with FlopCounterMode(display=False) as counter:
        batch = take(learner, 0, learner.task.stages).batch
    length, model = learner.task.shape.context, config.model
    masked = 6 * config.train.batch * ((model.layers - 1) * length + config.task.examples) * length * model.width
    assert counter.get_total_flops() == batch_flops(config, learner.task, batch) + masked

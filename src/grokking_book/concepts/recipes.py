"""Named configs. The guide's page on recipes gives the reason for each departure from the paper."""

from ..core.config import ModelConfig, Recipe, RunConfig, TrainConfig
from .config import BitwiseConfig, RegressionConfig

REGRESSION = RunConfig(
    task=RegressionConfig(repeat_x=True, hint=0.7, hint_until=0.45),
    model=ModelConfig(width=64, depth=5, heads=8, mlp="swiglu", mlp_ratio=2, init_std=0.07, embed_std=0.04),
    train=TrainConfig(steps=6000, batch=48, optimizer="muon", lr=4e-3, evaluations=30, snapshots=(400, 1400, 2600)),
)
# The plateau ends between about 4,000 and 13,000 steps, by the seed. The snapshots span seed 0's.
UNAIDED = REGRESSION.set(hint=0, weight_decay=0.1, steps=22_000, evaluations=88, snapshots=(5000, 9000, 11_000, 14_000))
OPENERS = UNAIDED.set(
    openers=0.8, hint_until=0.35, curriculum_decay=0.1, steps=8000, evaluations=32, snapshots=(500, 1500, 3000)
)
REGRESSION_PAPER = RunConfig(
    task=RegressionConfig(),
    model=ModelConfig(width=256, depth=12, heads=8, mlp="gelu", positions="learned", norm_bias=True),
    train=TrainConfig(
        steps=80_000, batch=128, lr=1e-4, betas=(0.9, 0.9999), clip=0, schedule="constant", warmup=0, evaluations=80
    ),
).set(snapshots=(1000, 5000, 20_000))
BITWISE = RunConfig(
    task=BitwiseConfig(),
    model=ModelConfig(width=48, depth=3, heads=4, mlp="swiglu", mlp_ratio=2, roles=11, init_std=0.05, embed_std=0.1),
    train=TrainConfig(steps=1600, batch=32, optimizer="muon", lr=4e-3, evaluations=20),
)

RECIPES = {
    "regression": Recipe("A mixture of four sparse regressions, five blocks, with hints early on.", REGRESSION),
    "regression-unaided": Recipe("The same with no hints: the model finds the bases by itself.", UNAIDED),
    "regression-openers": Recipe("The same in a third of the steps, with four fixed inputs early on.", OPENERS),
    "regression-paper": Recipe("Han et al.'s regression task, model and optimiser. Needs a GPU.", REGRESSION_PAPER),
    "bitwise": Recipe("Six bitwise operators in context, three blocks.", BITWISE),
}

"""Named configs. The guide's page on recipes gives the reason for each departure from the paper."""

from ..core.config import ModelConfig, Recipe, RunConfig, TrainConfig
from .config import ModularConfig, Stage

# One line with mostly small x teaches multiplication; then more and more lines teach matching.
CURRICULUM = (
    Stage(lines=1, skew=2, examples=8),
    Stage(lines=1, skew=1, examples=8),
    Stage(lines=1, examples=8),
    Stage(lines=2, skew=3, examples=8),
    Stage(lines=3, skew=2, examples=12),
    Stage(lines=4, skew=1, examples=12),
    Stage(lines=5, skew=0.5),
    Stage(lines=8),
)

MODULAR = RunConfig(
    task=ModularConfig(
        p=13, n_tasks=128, alpha=0.85, examples=16, task_rule="random", balanced=False, curriculum=CURRICULUM
    ),
    model=ModelConfig(
        heads=2,
        mlp="swiglu",
        mlp_ratio=3,
        roles=3,
        rotary_base=100,
        rotary_speed=3,
        init_std=0.05,
        embed_std=0.1,
    ),
    train=TrainConfig(
        steps=3000,
        batch=48,
        optimizer="muon",
        lr=6e-3,
        weight_decay=0.5,
        curriculum_decay=0.2,
        cooldown=0.6,
        evaluations=30,
        snapshots=(200, 300, 400, 500, 700, 1200),
    ),
)

QUICK = MODULAR.set(
    p=7, n_tasks=36, examples=10, steps=1000, evaluations=20, snapshots=(100, 200, 300, 400, 600)
)

# One procedure for every cell of the phase diagram: shorter than MODULAR, since there are many.
PHASE = MODULAR.set(alpha=0.9, examples=12, steps=2000, evaluations=20, eval_size=128, snapshots=())

PLAIN = PHASE.set(p=7, n_tasks=32, curriculum=(), steps=4000)

P29 = MODULAR.set(
    p=29,
    n_tasks=512,
    alpha=0.8,
    examples=32,
    curriculum=(
        *CURRICULUM[:-2],
        Stage(lines=5, skew=0.5, examples=16),
        Stage(lines=8, examples=16),
        Stage(lines=14),
    ),
    width=96,
    heads=4,
    mlp_ratio=2,
    steps=4000,
    lr=5e-3,
    weight_decay=0.3,
    curriculum_decay=0.15,
    evaluations=20,
    eval_size=128,
    snapshots=(100, 200, 400, 800),
)

DEEP = MODULAR.set(depth=4, heads=4, steps=6000, snapshots=())

PAPER = RunConfig(
    task=ModularConfig(p=29, n_tasks=512, alpha=0.6, examples=32),
    model=ModelConfig(width=512, norm_bias=True, shrink_mlp_init=True),
    train=TrainConfig(
        steps=200_000,
        batch=1024,
        lr=1.5e-4,
        weight_decay=2.0,
        clip=0,
        schedule="cosine",
        warmup=10_000,
        final_lr=0.1,
        evaluations=200,
        snapshots=(5_000, 10_000, 20_000, 40_000, 80_000),
    ),
)

RECIPES = {
    "modular-quick": Recipe("p = 7, two blocks. Trains in under a minute.", QUICK),
    "modular": Recipe("p = 13, two blocks. The book's everyday model.", MODULAR),
    "modular-p29": Recipe("The paper's p = 29 and 32 examples, two blocks.", P29),
    "modular-deep": Recipe("Four blocks, aimed at the paper's shift to regression.", DEEP),
    "modular-phase": Recipe("A cell of the phase diagram.", PHASE),
    "modular-plain": Recipe("p = 7 with no curriculum: the control for what the curriculum teaches.", PLAIN),
    "modular-paper": Recipe("He et al.'s two-block model, data and optimiser. Needs a GPU.", PAPER),
}

"""Named configs. The guide's page on recipes gives the reason for each departure from the paper."""

from functools import partial

from ..core.config import ModelConfig, Recipe, RunConfig, TrainConfig
from .addition import AdditionConfig
from .config import ModularConfig, Stage

# One line with mostly small x teaches multiplication; then more and more lines teach matching.
# The line x = 0 comes early and often: it is too rare to be learned later, and it makes z tokens read y.
CURRICULUM = (
    Stage(lines=1, skew=2, examples=8),
    Stage(lines=1, skew=1, examples=8),
    Stage(lines=1, vertical=0.5, examples=8, gate=0.95),
    Stage(lines=4, skew=2, vertical=0.5, examples=12),
    Stage(lines=4, skew=1, vertical=1, examples=12, gate=0.9),
    Stage(lines=8, vertical=1, examples=16, gate=0.95),
)


def regression_curriculum(p: int) -> tuple[Stage, ...]:
    """Ratio matching on a few lines, then a walk along neighbouring lines, then ever wider windows of them.

    On a walk one formula answers every query, and each wider window needs a few more. Strays keep the model from
    finding the neighbours by their places in the prompt, and the review from forgetting ratio matching.
    """
    narrow, wide = max(5, p // 3 + 1), max(8, (p + 3) // 2)
    reviewing = partial(Stage, lines=3, vertical=0.2, judged_on="unmatchable")
    window = partial(reviewing, strays=0.15, review=0.2, examples=min(10, wide), gate=None)
    return (
        Stage(lines=1, skew=2, examples=8, deadline=0.1),
        Stage(lines=3, skew=1, vertical=0.2, examples=8, gate=0.85, deadline=0.15),
        Stage(lines=6, vertical=0.2, examples=12, gate=0.95, deadline=0.2),
        reviewing(walk=True, strays=0.2, skew=1, review=0.3, examples=8, gate=0.45, deadline=0.3),
        window(window=narrow, deadline=0.35),
        window(window=wide, deadline=0.6),
        Stage(examples=12, gate=None, deadline=0.91),  # the paper's inputs, in sequences that are cheaper
    )


MODULAR = RunConfig(
    task=ModularConfig(
        p=23,
        n_tasks=320,
        alpha=0.8,
        examples=16,
        task_rule="random",
        balanced=False,
        curriculum=CURRICULUM,
        eval_size=128,
    ),
    model=ModelConfig(width=96, mlp="swiglu", mlp_ratio=2, roles=3, rotary_speed=3, init_std=0.05, embed_std=0.1),
    train=TrainConfig(
        steps=2400,
        batch=48,
        optimizer="muon",
        lr=5e-3,
        weight_decay=0.4,
        curriculum_decay=0.3,
        cooldown=0.5,
        evaluations=24,
        snapshots=(600, 900, 1200),
    ),
)

P29 = MODULAR.set(
    p=29, n_tasks=512, examples=32, steps=2000, weight_decay=0.2, evaluations=10, snapshots=(100, 200, 400, 700)
)

_NARROW = MODULAR.set(width=64, mlp_ratio=3, examples=12, alpha=0.85, evaluations=20, snapshots=())


REGRESSION_P29 = P29.set(
    curriculum=regression_curriculum(29),
    eval_size=64,
    depth=4,
    width=128,
    steps=18_000,
    batch=64,
    lr=1.5e-3,
    weight_decay=0.3,
    cooldown=0.75,
    final_lr=0.03,
    evaluations=36,
    snapshots=(),
)

_SMALL = REGRESSION_P29.set(alpha=0.85, examples=10, eval_size=256, width=96, steps=7500, evaluations=25)

REGRESSION = _SMALL.set(p=11, n_tasks=104, curriculum=regression_curriculum(11), snapshots=(600, 2400))

REGRESSION_P13 = _SMALL.set(p=13, n_tasks=146, curriculum=regression_curriculum(13))

# The paper's weight decay keeps the circle head from attending to x alone. What it reads of y is the small rings.
CIRCLES = MODULAR.set(
    p=29, n_tasks=512, steps=1500, weight_decay=2.0, watch="rings", evaluations=15, snapshots=(200, 700, 1000)
)

# One procedure for every cell of the phase diagram.
PHASE = _NARROW.set(p=13, n_tasks=128, alpha=0.9, heads=2, steps=2000, weight_decay=0.5)

PLAIN = PHASE.set(p=7, n_tasks=32, curriculum=(), steps=4000)

QUICK = _NARROW.set(p=7, n_tasks=36, heads=2, examples=10, steps=1000, snapshots=(100, 200, 300, 400, 600))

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

ADDITION = RunConfig(
    task=AdditionConfig(),
    model=ModelConfig(width=32, depth=1, positions="learned", tied=False, init_std=0.1, embed_std=0.1),
    train=TrainConfig(
        steps=1500, batch=512, lr=5e-3, betas=(0.9, 0.9), weight_decay=1.0, warmup=0, cooldown=0.2, evaluations=75
    ),
)

RECIPES = {
    "addition": Recipe("a + b mod 23, one block. Groks in seconds.", ADDITION),
    "modular-quick": Recipe("p = 7, two blocks. Trains in under a minute.", QUICK),
    "modular": Recipe("p = 23, two blocks. The book's everyday model.", MODULAR),
    "modular-p29": Recipe("The paper's p = 29 and 32 examples, two blocks.", P29),
    "modular-regression-p29": Recipe(
        "p = 29, four blocks. The book's deep model, which combines examples.", REGRESSION_P29
    ),
    "modular-regression": Recipe("The same teaching at p = 11, for the playground.", REGRESSION),
    "modular-regression-p13": Recipe("The same teaching at p = 13.", REGRESSION_P13),
    "modular-circles": Recipe("p = 29 with the paper's weight decay, for a visible circle of circles.", CIRCLES),
    "modular-phase": Recipe("A cell of the phase diagram.", PHASE),
    "modular-plain": Recipe("p = 7 with no curriculum: the control for what the curriculum teaches.", PLAIN),
    "modular-paper": Recipe("He et al.'s two-block model, data and optimiser. Needs a GPU.", PAPER),
}

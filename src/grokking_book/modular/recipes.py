"""Named configs. The guide's page on recipes gives the reason for each departure from the paper."""

from functools import partial

from ..core.config import ModelConfig, Recipe, RunConfig, TrainConfig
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


def regression_curriculum(p: int, newest: float = 0.25, span: float = 0.3) -> tuple[Stage, ...]:
    """Ratio matching, then the tasks' p + 1 directions one by one, then all of them.

    After the first part, most sequences have no two inputs on one line, so that only regression pays. The rest
    review ratio matching on three lines, with any task. `newest` is the share kept for the latest direction, and
    the directions' deadlines are spread over `span` of the run.
    """
    matching = (stage.model_copy(update={"deadline": 0.15}) for stage in CURRICULUM)
    beyond = partial(Stage, lines=3, apart=True, guesses=False, examples=8, judged_on="unmatchable")
    deadlines = {count: round(0.2 + span * max(count - 3, 0) / (p - 2), 3) for count in range(2, p + 2)}
    directions = (
        beyond(directions=count, newest=newest, review=0.3, gate=0.65, deadline=deadline)
        for count, deadline in deadlines.items()
    )
    return (*matching, *directions, beyond(review=0.2, gate=None, deadline=0.92))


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


REGRESSION = MODULAR.set(
    p=11,
    n_tasks=104,
    alpha=0.85,
    examples=10,
    curriculum=regression_curriculum(11),
    eval_size=256,
    watch="queries",
    depth=4,
    steps=7500,
    batch=64,
    lr=3e-3,
    weight_decay=0.3,
    cooldown=0.4,
    final_lr=0.03,
    evaluations=25,
    snapshots=(600, 2400, 4500),
)

REGRESSION_P13 = REGRESSION.set(p=13, n_tasks=146, curriculum=regression_curriculum(13), steps=13_000, snapshots=())

# With this many directions, favouring the newest lets a model pass each gate by forgetting the others.
REGRESSION_P17 = REGRESSION.set(
    p=17,
    n_tasks=248,
    curriculum=regression_curriculum(17, newest=0, span=0.45),
    width=128,
    steps=14_000,
    weight_decay=0.2,
    curriculum_decay=0.2,
    evaluations=28,
    snapshots=(),
)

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

RECIPES = {
    "modular-quick": Recipe("p = 7, two blocks. Trains in under a minute.", QUICK),
    "modular": Recipe("p = 23, two blocks. The book's everyday model.", MODULAR),
    "modular-p29": Recipe("The paper's p = 29 and 32 examples, two blocks.", P29),
    "modular-regression": Recipe("p = 11, four blocks. The book's deep model, which combines examples.", REGRESSION),
    "modular-regression-p13": Recipe("Four blocks that are taught regression at p = 13.", REGRESSION_P13),
    "modular-circles": Recipe("p = 29 with the paper's weight decay, for a visible circle of circles.", CIRCLES),
    "modular-phase": Recipe("A cell of the phase diagram.", PHASE),
    "modular-plain": Recipe("p = 7 with no curriculum: the control for what the curriculum teaches.", PLAIN),
    "modular-paper": Recipe("He et al.'s two-block model, data and optimiser. Needs a GPU.", PAPER),
}

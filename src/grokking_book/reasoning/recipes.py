"""Named configs. The guide's page on recipes gives the reason for each departure from the paper."""

from ..core.config import ModelConfig, Recipe, RunConfig, TrainConfig
from .config import ComparisonConfig, ComplexConfig, CompositionConfig

_MODEL = ModelConfig(width=64, depth=4, heads=2, mlp="gelu", positions="learned")
_TRAIN = TrainConfig(
    steps=9000, batch=512, optimizer="muon", lr=2e-3, weight_decay=0.3, cooldown=0.2, evaluations=32, spacing="log"
)

COMPOSITION = RunConfig(
    task=CompositionConfig(
        n_entities=80, n_relations=16, out_degree=16, ood_share=0.13, test_share=0.03, end_token=False
    ),
    model=_MODEL,
    train=_TRAIN,
)
# OOD composition comes only under long, strong pressure to store each fact once.
SHARED = COMPOSITION.set(
    depth=2, loops=2, n_entities=48, n_relations=20, out_degree=20, phi=15, weight_decay=0.8, cooldown=0.9, steps=12_000
)
# With many facts about each entity, a second copy of them costs far more than making a bridge look like its entity.
DENSE = SHARED.set(n_entities=12, n_relations=48, out_degree=48, ood_share=0.11, phi=12.6, loops=4).set(
    batch=256, lr=4e-3, weight_decay=0.6, steps=16_000
)
COMPARISON = RunConfig(
    task=ComparisonConfig(n_entities=100, n_attributes=10, n_values=10, attribute_first=True, end_token=False),
    model=_MODEL,
    train=_TRAIN,
).set(batch=256, lr=3e-3, cooldown=0.4)
COMPLEX = RunConfig(
    task=ComplexConfig(n_entities=300, n_attributes=4, n_values=8, ood_share=0.2, mixed_share=0.04, phi=4),
    model=_MODEL,
    train=COMPARISON.train,
).set(attribute_first=True, end_token=False, steps=6000)

_GPT2 = ModelConfig(width=768, depth=8, heads=12, mlp="gelu", positions="learned", norm_bias=True, dropout=0.1)
_PAPER_TRAIN = TrainConfig(
    steps=1_500_000,
    batch=512,
    lr=1e-4,
    betas=(0.9, 0.999),
    weight_decay=0.1,
    schedule="constant",
    warmup=2000,
    evaluations=60,
    spacing="log",
)
COMPOSITION_PAPER, COMPARISON_PAPER, COMPLEX_PAPER = (
    RunConfig(task=task, model=_GPT2, train=_PAPER_TRAIN)
    for task in (CompositionConfig(), ComparisonConfig(), ComplexConfig(phi=24.3))  # 3% of the ID-ID pool
)

RECIPES = {
    "composition": Recipe("Two-hop queries on a small graph, four blocks.", COMPOSITION),
    "composition-shared": Recipe("Composition at a higher phi, with two blocks used twice.", SHARED),
    "composition-dense": Recipe("Few entities with many relations, and two blocks used four times.", DENSE),
    "comparison": Recipe("Which of two entities has the larger value, four blocks.", COMPARISON),
    "complex": Recipe("Comparisons of entities whose values are never stated.", COMPLEX),
    "composition-paper": Recipe("Wang et al.'s composition task, model and optimiser. Needs a GPU.", COMPOSITION_PAPER),
    "comparison-paper": Recipe("Their comparison task. Needs a GPU.", COMPARISON_PAPER),
    "complex-paper": Recipe("Their complex reasoning task. Needs a GPU.", COMPLEX_PAPER),
}

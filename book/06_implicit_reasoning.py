# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 6. Reasoning without writing anything down
#
# You know who wrote *Emma*, and you know where Jane Austen was born. So you can say where the author of *Emma* was born, without naming her. Can a transformer learn to do that, from facts that are stored in its weights?
#
# [Wang et al. (2024)](bibliography.md#wang-et-al-2024) ask this in a made-up world, for two kinds of reasoning: **composition**, as above, and **comparison** (who is older?). Here is our rerun of their first figure.

# %% tags=["setup", "remove-cell"]
# Find the library: installed, in a checkout above this folder or, in Colab, in a new clone.
from __future__ import (
    annotations,  # so that the next cell leaves the names of its parameters
)

REPOSITORY = ""  # written by `grokking-book stamp`
import importlib.util
import subprocess
import sys
from pathlib import Path

if not getattr(importlib.util.find_spec("grokking_book"), "origin", None):
    clone = Path("grokking-book").absolute()
    places = (clone, *clone.parents)
    found = next((one for one in places if (one / "src/grokking_book").is_dir()), None)
    if not found and not (REPOSITORY and "google.colab" in sys.modules):
        raise SystemExit(
            "This needs the book's library. Install it, or run inside its checkout. "
            "In Colab, set REPOSITORY in this cell to the address of its repository."
        )
    if not found:
        command = ["git", "clone", "--quiet", "--depth=1", "--", REPOSITORY, clone]
        if error := subprocess.run(command, capture_output=True, text=True).returncode:
            raise SystemExit(f"Cannot clone {REPOSITORY} (status {error}). Is it public?")
    sys.path.append(str((found or clone) / "src"))

# %% tags=["parameters", "hide-cell"]
scale: str = "book"  # book (the stored runs), quick (trains small ones) or paper (a GPU)
seed: int = 0  # for the initial weights and the batches
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # train again, ignoring stored runs
n_seeds: int = None  # seeds to use; None gives three for the stored runs, else one
phi: float = None  # inferred training facts for each atomic one
n_entities: int = None  # entities in each world
depth: int = None  # transformer blocks
width: int = None  # size of the residual stream
weight_decay: float = None  # on every matrix
optimizer: str = None  # muon or adamw
steps: int = None  # training steps
phis: list = None  # other values of phi to compare, such as [3.6, 9]
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import reasoning
from grokking_book.notebook import CHECKING, parameters, show

study = reasoning.Study(
    "composition", "comparison", "adamw", "entity_first", "names", "one_token", "complex",
    "composition phi", "composition n_entities", "composition weight_decay",
    "composition width", "comparison phi",
    **parameters(globals()),
)  # fmt: skip

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
from grokking_book import core
from grokking_book.core import final
from grokking_book.display import (
    code_of,
    exercise,
    expect,
    notice,
    percent,
    spread,
    table,
    verdicts,
)
from grokking_book.reasoning import curves, figures

run = study.single("composition", weights=True)
composing, comparing = study.seeded("composition"), study.seeded("comparison")
model, world = run.model(device=device), curves.world_of(run)

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 6.1",
    figures.curves({"composition": composing, "comparison": comparing}),
    "A line for each seed. The ID test has new questions about facts that the model has reasoned with in training. The OOD test has questions about facts that it has only memorised.",
)

# %% [markdown]
# **It can, but only long after it has fitted its training data. It then compares any facts that it knows, but reliably composes only those that it has composed before.**
#
# **Before you start.** This chapter begins the second paper, and needs only [chapter 0](00_the_model.ipynb). There are no examples in the prompt now: all that the model knows is in its weights. Allow 50 minutes, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (
        min(*final(composing + comparing, "id_test"), *final(comparing, "ood_test")) > 0.98
    )
    assert final(composing, "ood_test").max() < 0.05
    assert all(curves.delay(one) > 4 for one in composing + comparing)

# %% [markdown]
# ## A world that fits on a page
#
# With real facts we could never be sure whether a model had reasoned, or had read the answer somewhere. So we invent the facts, and decide which of their consequences the model gets to see.
#
# A world has *entities*, such as people and books, and *relations*, such as "was written by". An [atomic fact](glossary.md#atomic-fact) says where one relation leads from one entity: `e4 r1 → e5`. The ends are drawn at random, so the model can only memorise them.

# %%
tiny = reasoning.CompositionConfig(
    n_entities=6, n_relations=3, out_degree=3,
    phi=1.5, ood_share=0.3, test_share=0.2, end_token=False,
)  # fmt: skip
_, tails, ood = tiny.graph()  # each [entities, relations]
print("e4 leads to", *tails[4])

# %% tags=["remove-input"]
show(
    "Figure 6.2",
    figures.small_world(tiny.build().world),
    "A world of six entities and three relations.",
)

# %% [markdown]
# Now follow two arrows in a row. From `e4`, the relation `r1` leads to `e5`. From there, `r0` leads to `e3`. That gives an **inferred fact**, `e4 r1 r0 → e3`. With $T(h, r)$ for where a relation leads, a query $h\ r_1\ r_2$ has the answer $t$:
#
# $$b = T(h, r_1), \qquad t = T(b, r_2).$$
#
# The entity $b$ in the middle is the [bridge](glossary.md#bridge). It is written neither in the question nor in the answer. If the model uses it, it must do so silently, which is what makes the reasoning *implicit*.
#
# The model trains on **every** atomic fact, and on a sample of the inferred ones. But some facts, the dashed ones above, are kept out of that sample. The paper calls them [out of distribution](glossary.md#id-and-ood-facts), or OOD, and the rest ID. Take care with that name: an OOD fact *is* trained on, but only by itself.

# %% [markdown]
# **Exercise 1: follow a chain** (10 minutes). Return the answer to the query `h r1 r2`, and then whether each of its two facts is OOD, as a tuple of three. `tails[h, r]` is where the relation `r` leads from `h`, and `ood[h, r]` is true if that fact is OOD.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_follow(answer):
    kinds = []
    for h, r1, r2 in np.ndindex(6, 3, 3):
        wanted = tails[tails[h, r1], r2], ood[h, r1], ood[tails[h, r1], r2]
        expect(answer(tails, ood, h, r1, r2), wanted, f"the result for e{h} r{r1} r{r2}")
        kinds.append(sum(wanted[1:]))
    return f"Of the small world's 54 chains, {kinds.count(0)} have two ID facts, and {kinds.count(2)} have two OOD ones."


# %% tags=["exercise"]
def follow(tails, ood, h, r1, r2):
    return ...


check_follow(follow)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Find the bridge first. The second fact starts from there.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_follow.solution
def solution(tails, ood, h, r1, r2):
    bridge = tails[h, r1]
    return tails[bridge, r2], ood[h, r1], ood[bridge, r2]


# %% [markdown]
# Only chains of two ID facts are trained on. One number, [φ](glossary.md#phi-φ), says how many there are for each ID fact. The other such chains make the **ID test**, which asks whether the model has learned the rule. Chains of two OOD facts make the **OOD test**, which asks whether it can apply the rule to anything that it knows.

# %% tags=["remove-input"]
code_of("reasoning.composition.split_chains")

# %% [markdown]
# ## How long is the wait?
#
# Our model has four blocks, and its world has 80 entities, 16 relations and $\varphi = 7.2$. Look again at the left of Figure 6.1, whose step axis is logarithmic. The training set is fitted by about step 1,000, and you might well stop there. Yet the model then fails most new questions.

# %%
fitted, learned = (run.reaches(split, 0.95) for split in ("train", "id_test"))
print(f"95% at step {fitted:,.0f} on the training set, and {learned:,.0f} on the ID test")

# %% [markdown]
# **Learning the rule takes about seven times as long as fitting the data.** That is [grokking](glossary.md#grokking). The paper's model, which is far larger, waits 20 times as long or more.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (world.config.n_entities, world.config.n_relations, world.config.phi) == (
        80,
        16,
        7.2,
    )
    for one in composing:
        assert 900 < one.reaches("train", 0.95) < 1100
        assert one.curve("id_test")[curves.fit_index(one)] < 0.25
        assert 6.5 < curves.delay(one) < 7.5

# %% [markdown]
# ## Where it breaks: facts that were never used
#
# A model that knows two facts, and knows how to compose facts, ought to be able to compose those two. It cannot. Perhaps it never learned the OOD facts? Or is one of the two hops at fault? Chains with only one OOD fact can tell us.

# %% [markdown]
# **Exercise 2: score the model** (10 minutes). Return the share of `prompts`, of shape `[queries, tokens]`, for which the model's likeliest next token is the one in `answers`. The check tries it on each kind of chain. Which hop do you expect to fail?


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_accuracy(answer):
    found = {}
    for split in ("first_ood", "second_ood"):
        facts = world.sample(split, 300)
        prompts, answers = (
            world.prompts(facts).to(model.device),
            world.answers(facts)[:, 0].to(model.device),
        )
        found[split] = (core.answers(model, prompts) == answers.cpu()).float().mean()
        expect(
            answer(model, prompts, answers), found[split], f"the accuracy on {split}", 0.004
        )
    return "With an OOD first fact the model answers {}, and with an OOD second fact {}.".format(
        *map(percent, found.values())
    )


# %% tags=["exercise"]
def accuracy(model, prompts, answers):
    return ...


check_accuracy(accuracy)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `model(prompts)` is `[queries, tokens, vocabulary]`. The answer is read at the last token.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_accuracy.solution
def solution(model, prompts, answers):
    return (model(prompts)[:, -1].argmax(-1) == answers).float().mean()


# %% tags=["remove-input"]
mixed = ["ood_atomic", "first_ood", "second_ood", "ood_test"]
rows = [
    [
        figures.LABELS[split],
        *(spread(final(runs, split)) for runs in (composing, comparing)),
    ]
    for split in mixed
]
show(
    "Table 6.1",
    table(["Last accuracy", "Composition", "Comparison"], rows),
    "The range over the seeds.",
)

# %% [markdown]
# The model does know the OOD facts: asked for one outright, it is right. As a *first* hop, such a fact works about half of the time. As a *second* hop, it is no use at all. **So the model can know a fact in one place and not in another.** [Chapter 7](07_reasoning_circuits.ipynb) finds those places.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert final(composing, "ood_atomic").min() > 0.995
    assert abs(final(composing, "first_ood") - 0.5).max() < 0.1
    assert final(composing, "second_ood").max() < 0.04
    assert min(final(comparing, split).min() for split in mixed) > 0.98

# %% [markdown]
# ## Comparison reaches every fact
#
# In a comparison world, each entity has a value for each attribute, such as its age. The atomic facts state the values, and an inferred fact says which of two is larger.

# %%
ages = curves.world_of(comparing[0])
question, atomic = ages["train"][:1], ages["id_atomic"]
same_attribute = atomic.slots["a"] == question.slots["a"]
for entity in (question.slots["e1"], question.slots["e2"]):
    print(*ages.read(atomic[same_attribute & (atomic.slots["e1"] == entity)]))
print(*ages.read(question))

# %% [markdown]
# The third line follows from the first two, and `<q>` and `<mask>` are fixed separators. Like the bridge, the two values are never written in the inference. But **comparison has no weak spot**: the table's last column is at the top throughout.
#
# One departure matters here. Our atomic facts name the attribute first, as the comparisons do. In the paper's order, with the entity first, our small model does not finish learning the ID test.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert final(study.judges("entity_first"), "id_test").max() < 0.95

# %% [markdown]
# ## What shortens the wait?
#
# Once a model fits its training data, why should it change at all? The paper's explanation is one of cost. There are two ways to fit $N$ atomic facts and their inferences. One stores each inference as a fact of its own. The other stores the facts twice, once for each hop:
#
# $$C_\text{memorise} = N + \varphi N, \qquad C_\text{compose} = N + N.$$
#
# The first is quicker to find. But [weight decay](glossary.md#weight-decay) charges for large weights at every step, and slowly trades the dear solution for the cheap one.

# %% [markdown]
# **Exercise 3: what does the theory predict?** (5 minutes). Return how many times dearer it is to memorise than to compose. Then predict what happens to the wait if you double $\varphi$, and if you double the world.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_dearer(answer):
    for facts, phi in [(1000, 7.2), (2000, 7.2), (1000, 3.6), (50, 1)]:
        expect(
            answer(facts, phi), (1 + phi) / 2, f"the ratio for {facts} facts and φ = {phi}"
        )
    return "The number of facts cancels. So φ should matter, and the size of the world should not."


# %% tags=["exercise"]
def dearer(facts, phi):
    return ...


check_dearer(dearer)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Divide the two costs.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_dearer.solution
def solution(facts, phi):
    return (facts + phi * facts) / (2 * facts)


# %% [markdown]
# A larger training set takes more steps just to read, so we count *epochs*, or passes over it.

# %% tags=["remove-input"]
varied = {"φ": "phi", "entities": "n_entities", "weight decay": "weight_decay"}
trends = {
    name: (study.series(f"composition {setting}"), 0.75) for name, setting in varied.items()
}
show(
    "Figure 6.3",
    figures.trends(trends, in_epochs=True),
    "The wait for composition, with one setting changed in each panel.",
)

# %% [markdown]
# **The mix of the data matters far more than its amount, and more weight decay brings the rule sooner.** Both are as the theory says. At the lowest $\varphi$, the rule has not come when the run ends. None of these settings does anything for the OOD test.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    mixes, sizes, decays = (
        [
            np.median(one)
            for one in curves.arrivals(*pair[:1], "id_test", 0.75, True).values()
        ]
        for pair in trends.values()
    )
    assert np.isinf(mixes[0])
    assert mixes[1] > 4 * mixes[2]
    assert max(sizes) < 1.5 * min(sizes)
    assert decays[0] > decays[1] > decays[2]
    assert (
        max(
            final(runs, "ood_test").max()
            for trend, _ in trends.values()
            for runs in trend.values()
        )
        < 0.05
    )

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. R12 to R15 test four more of the paper's results. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show(
    "Verdicts 6",
    verdicts(
        study.judge(
            one for one in reasoning.CLAIMS.values() if one.chapter.startswith("06")
        )
    ),
)

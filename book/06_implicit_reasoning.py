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
# [Wang et al. (2024)](bibliography.md) ask this in a made-up world, for two kinds of reasoning: **composition**, as above, and **comparison** (who is older?). Here is our rerun of their first figure, with a line for each seed. Dark blue is the questions that the model trains on. Light blue is new questions about the same facts. Red is questions about facts that it has memorised, but has never reasoned with.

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
scale: str = "book"  # book (the shipped runs), quick (trains small ones) or paper (a GPU)
seed: int = 0  # for the initial weights and the batches
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # train again, ignoring stored runs
n_seeds: int = None  # seeds to use; None gives three for the shipped runs, else one
phi: float = None  # inferred training facts for each atomic one; None keeps the scale's own
n_entities: int = None  # entities in the composition and comparison worlds
depth: int = None  # transformer blocks
width: int = None  # size of the residual stream
weight_decay: float = None  # on every matrix
optimizer: str = None  # muon or adamw
steps: int = None  # training steps
phis: list = None  # other values of phi to compare, such as [3.6, 9]

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import reasoning
from grokking_book.notebook import parameters

study = reasoning.Study(*reasoning.Study.experiments, **parameters(globals()))

# %% Imports, the trained runs and two tables tags=["hide-cell"]
from itertools import pairwise

import numpy as np
import torch
from grokking_book import core
from grokking_book.core import final, first_seeds
from grokking_book.display import (
    Text,
    code_of,
    exercise,
    expect,
    notice,
    number,
    percent,
    spread,
    table,
    verdicts,
)
from grokking_book.reasoning import curves, figures

first = study.single("composition", weights=True)
composing, comparing = study.seeded("composition"), study.seeded("comparison")
model, world = first.model(device=device), curves.world_of(first)


def ends(runs, split):
    return spread(final(runs, split))


def step(run, split, level=0.95):
    return number(curves.reaches(run, split, level), otherwise="not reached")


def when(time):
    return f"at step {number(time)}" if np.isfinite(time) else "at no point in training"


def delay(run, split="id_test"):
    return number(curves.delay(run, split), 1, otherwise="undefined")


def by_seed(title, runs, rows):
    """A column for each run. A row is a label, and a function that reads one run."""
    header = [title, *(f"Seed {run.config.seed}" for run in runs)]
    return table(header, [[label, *map(read, runs)] for label, read in rows.items()])


def timeline(trends, level=0.75):
    """A row for each value of each setting: when its seeds learn, and where they end."""
    rows = []
    for name, trend in trends.items():
        fitted = curves.arrivals(trend, "train", 0.95)
        learned = curves.arrivals(trend, "id_test", level)
        for value, runs in trend.items():
            times = [over(fitted[value]), over(learned[value])]
            waits = over([*map(curves.delay, runs)], digits=1, otherwise="undefined")
            finals = [ends(runs, "id_test"), ends(runs, "ood_test")]
            rows.append([f"{name}: {value:g}", len(runs), *times, waits, *finals])
    steps = ["Training 95% at step", f"ID {level:.0%} at step"]
    return table(["Setting", "Seeds", *steps, "Delay", "Final ID", "Final OOD"], rows)


def over(values, digits=0, otherwise="not reached"):
    """The range of some seeds' values."""
    if not np.isfinite(values).any():
        return otherwise
    return spread(values, lambda value: number(value, digits))


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.curves({"composition": composing, "comparison": comparing})

# %% [markdown]
# **It can, but only long after it has fitted its training data. It then compares any facts that it knows, but composes only those that it has practised on.**

# %% tags=["remove-input"]
Text(
    f"On new questions about practised facts, composition ends at {ends(composing, 'id_test')} and comparison at "
    f"{ends(comparing, 'id_test')}. On the other facts, comparison ends at {ends(comparing, 'ood_test')} and "
    f"composition at {ends(composing, 'ood_test')}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert final(composing + comparing, "id_test").min() > 0.98
    assert final(composing, "ood_test").max() < 0.05
    assert final(comparing, "ood_test").min() > 0.98
    assert all(curves.delay(run) > 4 for run in composing + comparing)

# %% [markdown]
# **Before you start.** This chapter begins the second paper, and needs nothing from chapters 1 to 5. There are no examples in the prompt now: all that the model knows is in its weights. [Chapter 0](00_the_model.ipynb) explains the model and its training, and you should be at ease with indexing NumPy arrays. Allow about 30 minutes to read it, and 30 for the exercises. A first reading can skip the three sections from "Does sharing blocks help?" on.
#
# ## A world that fits on a page
#
# With real facts we could never be sure whether a model had reasoned or had simply read the answer somewhere. So we invent the facts, and decide exactly which of their consequences the model gets to see.
#
# ### Facts to memorise
#
# A world has *entities*, such as people and books, and *relations*, such as "was written by". An [atomic fact](glossary.md#atomic-fact) says where one relation leads from one entity: `e4 r1 → e5`. We call `e4` its *head* and `e5` its *tail*. The tails are drawn at random, so there is no pattern to find. The model can only memorise them.

# %% tags=["remove-input"]
code_of(reasoning.CompositionConfig.graph)

# %% [markdown]
# `stream` is a seeded random generator, and `out_degree` is how many relations each entity has. `tails` is the whole world, with a row for each entity and a column for each of its relations. The line after it marks a few facts at random as `ood`; we shall need those in a moment. Here is a world with six entities and three relations.

# %%
tiny = reasoning.CompositionConfig(
    n_entities=6, n_relations=3, out_degree=3,
    phi=1.5, ood_share=0.3, test_share=0.2, end_token=False,
)  # fmt: skip
relations, tails, ood = tiny.graph()
small = tiny.build().world
print(tails)
figures.small_world(small)

# %% [markdown]
# Each column of the array is one panel. The row for `e4` reads 1, 5, 2, and its three arrows go to `e1`, `e5` and `e2`.
#
# ### Facts to infer
#
# Now follow two arrows in a row. From `e4`, relation `r1` leads to `e5`. From there, `r0` leads to `e3`. That gives an **inferred fact**, `e4 r1 r0 → e3`. In general we write the head as $h$, and the first and second relations as $r_1$ and $r_2$, whatever their tokens are: here $r_2$ is `r0`. With $T(h, r)$ for the tail of a fact,
#
# $$b = T(h, r_1), \qquad t = T(b, r_2).$$
#
# The entity $b$ in the middle is the [bridge](glossary.md#bridge). It is written neither in the question nor in the answer. If the model uses it at all, it must do so silently, within one forward pass. That is what makes the reasoning *implicit*.

# %%
h, r1, r2 = 4, 1, 0
bridge = tails[h, r1]
print(f"e{h} r{r1} r{r2} → e{tails[bridge, r2]}, by way of e{bridge}")

# %% tags=["remove-cell"]
assert tails[4].tolist() == [1, 5, 2]
assert tails[5, 0] == 3

# %% [markdown]
# The library does the same two look-ups for every chain at once. Find `bridge = tails[head, first]`, and then `tails[bridge, second]`.

# %% tags=["remove-input"]
code_of("reasoning.composition.every_chain")

# %% [markdown]
# ### What to train on, and what to hold back
#
# The model trains on **every** atomic fact, and on a sample of the inferred ones. The orange facts are [out of distribution](glossary.md#id-and-ood) (OOD). Take care with that name. Unlike the unseen tasks of the earlier chapters, these facts *are* trained on. The model memorises them like any other, but never sees one used in an inference. The blue facts are *in distribution* (ID).
#
# One number, [φ](glossary.md#phi-φ), sets the size of the sample:
#
# $$\varphi = \frac{\text{training inferences}}{\text{ID atomic facts}}.$$
#
# The small world has 13 ID facts and $\varphi = 1.5$, so it trains on 20 chains, after rounding. A chain uses two facts, and each is ID or OOD, which makes four kinds of chain. Only the kind with two ID facts, `known`, is ever trained on.

# %% tags=["remove-input"]
code_of("reasoning.composition.split_chains")

# %% tags=["remove-input"]
table(
    ["Split", "One from the small world", "How many in our model's world"],
    [
        [label, *small.read(small[split][:1]), f"{len(world[split]):,}"]
        for split, label in ({"id_atomic": "ID atomic facts"} | figures.LABELS).items()
        if split in small.splits
    ],
)

# %% tags=["remove-input"]
Text(
    f"Our model has {first.config.model.layers} blocks of width {first.config.model.width}, and its world has "
    f"{world.config.n_entities} entities, {world.config.n_relations} relations and $\\varphi = {world.config.phi:g}$. "
    "The paper's has 8 blocks of width 768, and 2,000 entities."
)

# %% tags=["remove-cell"]
assert (len(small["id_atomic"]), len(small["train"])) == (13, 20)

# %% [markdown]
# The two main tests ask different things. The **ID test** holds new chains of practised facts, so it asks whether the model has learned the rule. In the **OOD test** both facts are OOD, so it asks whether the model can apply the rule to *anything that it knows*. The paper calls that systematic generalisation.
#
# Training itself is ordinary. The atomic facts and the training inferences go into one pool, each batch is drawn from it, and the loss is on the answer alone.
#
# ### A second world, for comparing
#
# In a comparison world, each entity $e$ has a value $V(a, e)$ for each attribute $a$. Think of age or height. The atomic facts state the values, and an inferred fact says which of two is larger:
#
# $$\operatorname{sign}\big(V(a, e_1) - V(a, e_2)\big).$$

# %% tags=["remove-input"]
code_of("reasoning.comparison.compare")

# %%
ages = curves.world_of(comparing[0])
question, atomic = ages["train"][:1], ages["id_atomic"]
same_attribute = atomic.slots["a"] == question.slots["a"]
for entity in (question.slots["e1"], question.slots["e2"]):
    print(*ages.read(atomic[same_attribute & (atomic.slots["e1"] == entity)]))
print(*ages.read(question))

# %% [markdown]
# The third line follows from the first two. `<q>` and `<mask>` are fixed separators, and each attribute has its own three answer tokens: less, equal and more. Like the bridge, the two values are never written in the inference. The facts are split into ID and OOD as before.
#
# ## How long is the wait?
#
# Look again at the left of the opening figure, and remember that the step axis is logarithmic. The dark line reaches the top at about step 1,000. By then the model gets nearly all of its training data right, and you might well stop training. Yet it fails most new questions, and the light line needs some 6,000 steps more. Generalising that late is called [grokking](glossary.md#grokking).
#
# We measure the wait as a ratio, the [delay](glossary.md#delay), so that runs of different lengths can be compared. If $s$ is the step at which the accuracy on a set first reaches 95%, then
#
# $$\text{delay} = s_\text{test} \,/\, s_\text{train}.$$

# %% tags=["remove-input"]
code_of(curves.reaches, curves.delay)


# %% tags=["remove-input"]
def when_fitted(run):
    return run.curve("id_test")[curves.fit_index(run)]


by_seed(
    "Composition",
    composing,
    {
        "Training reaches 95% at step": lambda run: step(run, "train"),
        "The ID test is then at": lambda run: percent(when_fitted(run)),
        "It reaches 75% at step": lambda run: step(run, "id_test", 0.75),
        "It reaches 95% at step": lambda run: step(run, "id_test"),
        "Delay": delay,
    },
)

# %% [markdown]
# On every seed, learning the rule takes about seven times as long as fitting the data. The paper's wait is longer still: about 20 times, or 50 if one waits for near-perfect accuracy. We train with [Muon](glossary.md#muon) and the paper with AdamW, so could the optimiser be the reason? Here is AdamW, at our learning rate and weight decay.

# %%
adamw = study.single("adamw")
figures.curves({"our recipe": composing, "with AdamW": [adamw]})

# %% tags=["remove-input"]
Text(
    f"With AdamW, on one seed, training is fitted {when(curves.reaches(adamw, 'train'))}. The delay is "
    f"{delay(adamw)}, and the ID test ends at {ends([adamw], 'id_test')}."
)

# %% [markdown]
# AdamW is slower at everything, but its delay is shorter than Muon's, if anything. So the optimiser does not seem to explain the paper's longer wait.
#
# One caution holds for every curve here. Our learning rate falls over the last part of a run, which can cut the wait short and shows as a jump at the right-hand edge. So when we compare composition runs, we use the step at which the ID test passes 75%, which usually comes before that fall.

# %% tags=["remove-cell"]
if study.as_shipped:
    for one in composing:
        fitted, learned = curves.reaches(one, "train"), curves.reaches(one, "id_test")
        assert 900 < fitted < 1100
        assert 5500 < learned - fitted < 6500
        assert when_fitted(one) < 0.25
        assert 6.5 < curves.delay(one) < 7.5
        assert curves.reaches(adamw, "train") > fitted
        assert curves.reaches(adamw, "id_test") > learned
        assert curves.delay(adamw) < curves.delay(one)

# %% [markdown]
# ## Where it breaks: facts that were never used
#
# A model that knows two facts, and knows how to compose facts, ought to be able to compose those two. The red line of the opening figure says that it cannot. Perhaps it never learned the OOD facts? Or is one of the two hops at fault? We can test both ideas, using the chains with only one OOD fact, which the paper discards.

# %%
mixed = ["ood_atomic", "first_ood", "second_ood", "ood_test"]
figures.curves({"composition": composing, "comparison": comparing}, mixed)

# %% tags=["remove-input"]
by_seed(
    "Composition, at the end",
    composing,
    {figures.LABELS[s]: lambda run, s=s: ends([run], s) for s in mixed}
    | {"OOD test, at its peak after fitting": lambda run: spread(curves.ood_peak(run))},
)

# %% [markdown]
# Look at the left panel. The model does know the facts: asked for one outright (pink), it is always right. As a *first* hop (green), an OOD fact works about half of the time, and is still improving when training ends. As a *second* hop (orange), it does no better than giving the same answer to every question.
#
# So the model can know a fact in one place and not in another. The paper's reason is that the second hop is taken by the upper [blocks](glossary.md#block), which have had no cause to store the OOD facts. [The next chapter](07_reasoning_circuits.ipynb) opens the model to check.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert final(composing, "ood_atomic").min() > 0.995
    assert abs(final(composing, "first_ood") - 0.5).max() < 0.1
    for one in composing:
        assert one.curve("first_ood")[-1] > one.curve("first_ood")[-2]
        assert one.metrics["second_ood"] <= curves.baselines(one, "second_ood")[1] + 0.005

# %% [markdown]
# ## Comparison reaches every fact
#
# Comparison has no such weak spot: in the right panel above, all four lines reach the top. Its ID test (below, left) starts high, because a rough ranking of the entities gets most pairs right, and its wait is for the last few per cent. Then the OOD test follows the ID test all the way up.
#
# That result comes with a condition. We write an atomic fact as *attribute, entity*, which is the order that a comparison uses, so one look-up can serve both. The paper writes *entity, attribute*. The right panel is our run in that order.

# %%
theirs = study.single("entity_first")
own = "attribute" if ages.config.attribute_first else "entity"
figures.curves({f"{own} first": comparing, "entity first, as in the paper": [theirs]})

# %% tags=["remove-input"]
by_seed(
    f"Comparison, {own} first",
    comparing,
    {
        "Training reaches 95% at step": lambda run: step(run, "train"),
        "Delay of the ID test": delay,
        "Delay of the OOD test": lambda run: delay(run, "ood_test"),
        "Final ID": lambda run: ends([run], "id_test"),
        "Final OOD": lambda run: ends([run], "ood_test"),
    },
)

# %% tags=["remove-input"]
Text(
    f"In the paper's order, on one seed, the ID test ends at {ends([theirs], 'id_test')} and the OOD test at "
    f"{ends([theirs], 'ood_test')}."
)

# %% [markdown]
# In that order our model stalls. It has to discover that two differently worded questions ask for the same fact. The paper's model does, after 350,000 steps, and its ID test waits near 90% until then. So our plateau may only mean that we stop too soon.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert min(final(comparing, split).min() for split in mixed) > 0.98
    assert all(curves.delay(run, "ood_test") > curves.delay(run) for run in comparing)
    assert theirs.metrics["ood_test"] < theirs.metrics["id_test"] < 0.9

# %% [markdown]
# ## More data, or better data?
#
# How would you shorten the wait? The usual answer is more data, but there are two ways to add some. Raising $\varphi$ adds inferences about the same facts. Enlarging the world adds facts and inferences in proportion.
#
# A larger set takes more steps just to read, so we count *epochs*, or passes over the training set. Our 9,301 facts, in batches of 512, take about 18 steps to a pass:
#
# $$\text{epochs} = \frac{\text{steps} \times \text{batch}}{\text{facts trained on}}.$$

# %% tags=["remove-input"]
code_of(curves.epochs)

# %%
varied = {"φ": "phi", "entities": "n_entities"}
figures.lines(
    {
        name: first_seeds(study.series(f"composition {setting}"))
        for name, setting in varied.items()
    },
    in_epochs=True,
)

# %% [markdown]
# Each colour is one run, on the first seed. On the left the solid lines fan out. At the highest $\varphi$ there is hardly a wait, and at the lowest the rule is still not learned when the run ends. On the right they stay close.
#
# One seed could be luck. So we reduce each run to one number, the epoch at which its solid line passes 75%, and run three seeds at each end of the range that gets there.

# %%
by_phi, by_size = (study.series(f"composition {setting}") for setting in varied.values())
figures.trends({"φ": (by_phi, 0.75), "entities": (by_size, 0.75)}, in_epochs=True)

# %% tags=["remove-input"]
timeline({"φ": by_phi, "entities": by_size})

# %% [markdown]
# **The mix of the data matters far more than its amount**, as the paper says. In epochs (the table gives steps), raising $\varphi$ from 7.2 to 12.6 takes us from about 220 to 30, and doubling the world from 220 to 280. The seeds agree so well that their dots overlap.
#
# The measured delay does fall with size, from 7 to about 2, which costs claim R4 its last criterion. But look at the dashed lines: they pass 75% together, and then the largest world's lingers just under our threshold of 95%. The gap between the curves hardly changes.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert sum(len(world[split]) for split in world.trained) == 9301
    assert first.config.train.batch == 512
    assert (list(by_phi), list(by_size)) == ([3.6, 7.2, 9, 12.6], [80, 120, 160])
    assert final(by_phi[3.6], "id_test").max() < 0.3
    assert max(map(curves.delay, by_phi[12.6])) < 2.2
    mixes, sizes = (
        curves.arrivals(one, "id_test", 0.75, True) for one in (by_phi, by_size)
    )
    quoted = mixes[7.2].mean(), mixes[12.6].mean(), sizes[160].mean()
    assert np.round(quoted, -1).tolist() == [220, 30, 280]
    assert [round(np.mean([*map(curves.delay, by_size[n])])) for n in (80, 160)] == [7, 2]
    fits = curves.arrivals(by_size, "train", 0.95, in_epochs=True)
    assert fits[160].min() > 3 * fits[80].max()
    rises = np.concatenate([*curves.arrivals(by_size, "train", 0.75, True).values()])
    assert rises.max() < 1.3 * rises.min()

# %% [markdown]
# ## Why does the wait end?
#
# Once a model fits its training data, why should it change at all? The paper's explanation is one of cost. There are two ways to fit our world's 1,280 atomic facts and 8,021 inferences:
#
# - **Memorise.** Store each inference as a fact of its own. That makes 9,301 things to store.
# - **Compose.** Store the atomic facts, and a second copy of the 1,114 ID ones in the upper blocks, for the second hop. That makes 2,394.
#
# With $N$ atomic facts, of which $N_\text{ID}$ are ID, the two costs are
#
# $$\begin{aligned} C_\text{memorise} &= N + \varphi \, N_\text{ID}, \\ C_\text{compose} &= N + N_\text{ID}. \end{aligned}$$
#
# The first solution is quicker to find. But [weight decay](glossary.md#weight-decay) charges for large weights at every step, and slowly trades the dear solution for the cheap one. Raising $\varphi$ widens the gap between them, while enlarging the world scales both alike.
#
# If that is right, more weight decay should shorten the wait, and $\varphi$ should matter for comparison too. The paper also reports that larger models need fewer steps, which is the middle panel. Comparison passes 75% almost at once, so there we wait for 95%.

# %%
by_decay = study.series("composition weight_decay")
by_width = study.series("composition width")
compared = study.series("comparison phi")
figures.trends(
    {
        "weight decay": (by_decay, 0.75),
        "width": (by_width, 0.75),
        "φ, in comparison": (compared, 0.95),
    }
)

# %% tags=["remove-input"]
timeline({"weight decay": by_decay, "width": by_width})

# %% [markdown]
# **More weight decay brings the rule sooner, and so does a wider model**, with every seed at one value ahead of every seed at the value before. They act differently. Weight decay makes fitting *slower*, as a charge on memorising should, so the delay shrinks. Width speeds up both. Neither does anything for the OOD test.

# %% tags=["remove-input"]
timeline({"φ, in comparison": compared}, level=0.95)

# %% [markdown]
# **In comparison, φ helps only up to a point.** At the lowest value the model never gets there. But from 7.2 to 12.6 the median falls by only about a fifth, and the seeds overlap. The delay does shrink, because a larger training set takes longer to fit.

# %% tags=["remove-cell"]
if study.as_shipped:
    counts = [len(world[split]) for split in ("id_atomic", "ood_atomic", "train")]
    assert counts == [1114, 1280 - 1114, 8021]
    for trend, slower_to_fit in ((by_decay, True), (by_width, False)):
        for before, after in pairwise(curves.arrivals(trend, "id_test", 0.75).values()):
            assert after.max() < before.min()
        for before, after in pairwise(curves.arrivals(trend, "train", 0.95).values()):
            assert (after.mean() > before.mean()) == slower_to_fit
        assert max(final(runs, "ood_test").max() for runs in trend.values()) < 0.05
    times = curves.arrivals(compared, "id_test", 0.95)
    assert np.isinf(times[3.6]).all()
    assert 0.75 < np.median(times[12.6]) / np.median(times[7.2]) < 0.85
    assert times[7.2].min() < times[12.6].max() < times[7.2].max()
    assert (
        max(map(curves.delay, compared[12.6])) < min(map(curves.delay, compared[7.2])) / 2
    )

# %% [markdown]
# ## Does sharing blocks help?
#
# The cheap solution keeps a second copy of only those facts that it needs. Can we do away with the copy? Run the *same* blocks again, and whatever the lower layers store, the upper ones have too. Here two blocks are used four times. Beside that we put a [control](glossary.md#control) with as many layers and no sharing.
#
# Sharing makes one copy possible, but does not force it. A first hop starts from an entity's token, and a second from a bridge that the model has worked out. One look-up serves both only if the two *look alike*, and otherwise the same block can store a fact twice. Making them alike is one job for each entity, while a second copy is one job for each fact. So we use a *dense* world, with few entities and many facts about each.

# %%
shared, unshared = study.seeded("shared"), study.seeded("unshared")
figures.curves(
    {"unshared (control)": unshared, "shared": shared},
    ["train", "id_test", "ood_atomic", "ood_test"],
)

# %% tags=["remove-input"]
half_way = {
    split: [curves.half_way(run, split) for run in shared]
    for split in ("id_test", "ood_test")
}
dense = shared[0].config
Text(
    f"The OOD test ends at {ends(shared, 'ood_test')} with sharing, and at {ends(unshared, 'ood_test')} without. "
    f"With sharing, it is half-way to its final accuracy at step {over(half_way['ood_test'])}, and the ID test at "
    f"step {over(half_way['id_test'])}. This world has {dense.task.n_entities} entities, {dense.task.n_relations} "
    f"relations and $\\varphi = {dense.task.phi:g}$, and the weight decay is {dense.train.weight_decay:g}."
)

# %% [markdown]
# **With shared blocks, the model composes facts that it never practised on.** The red line climbs long after the ID test is solved, while the control's stays near the best constant answer. Part of that wait is for the facts themselves (pink): an OOD fact appears only as itself, never inside a chain, and strong weight decay probably erodes it between appearances. Both lines make their last climb as the learning rate falls. But the control ends up knowing those facts just as well, and still cannot use them.
#
# How much does the setting matter? Below, on one seed, is a sparser world with a recipe of its own, in which the blocks are used only twice. Its third panel adds two levers that **the paper does not test**, both of which make a bridge look like its entity. Between the two passes, we guess which token each state stands for, and add that token's embedding to it (an option in the authors' code). And we also train on `e → e` for every entity, the *identity bridge* of [Lin et al. (2025)](bibliography.md).

# %%
sparse = {
    "unshared (control)": study.single("sparse_unshared"),
    "shared": study.single("sparse_shared"),
    "shared, with our levers": study.single("helped"),
}
figures.curves({name: [run] for name, run in sparse.items()})

# %% tags=["remove-input"]
roomy = sparse["shared"].config.task
Text(
    f"With {roomy.n_entities} entities and {roomy.n_relations} relations, the OOD test ends at "
    + "{} unshared, {} shared, and {} with our levers too.".format(
        *(ends([run], "ood_test") for run in sparse.values())
    )
)

# %% [markdown]
# Here sharing alone gets only part of the way before the run ends, and the levers do most of the rest. That fits the idea that what is slow to learn is the likeness between a bridge and its entity.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert final(shared, "ood_test").min() > 0.7
    constant = curves.baselines(unshared[0], "ood_test")[1]
    assert final(unshared, "ood_test").max() < constant + 0.05
    assert final(shared + unshared, "ood_atomic").min() > 0.95
    assert min(half_way["ood_test"]) > 3 * max(curves.reaches(r, "id_test") for r in shared)
    apart, together, helped = final(sparse.values(), "ood_test")
    assert apart < 0.05 < 0.2 < together < 0.5 < 0.8 < helped

# %% [markdown]
# ## A problem that needs a search
#
# How far can silent reasoning go? The paper ends with a harder task. It starts from comparison, but the values of the OOD entities are **never stated**. The model sees only a few comparisons between them and ID entities. To compare two OOD entities, Ann and Dan, it needs a proof like this one:
#
# > Ann is older than Bob. Bob is 40 and Cat is 35. Cat is older than Dan. So Ann is older than Dan.
#
# A **hard query** is one that such a proof can settle, and that no chain of training comparisons settles without the values. We test equally many with each of the three answers, so chance is a third.

# %%
search = study.single("complex")
figures.curves({"complex reasoning": [search]}, ["train", "id_test", "ood_atomic", "hard"])

# %% tags=["remove-input"]
Text(
    f"On one seed, the model answers {ends([search], 'hard')} of {len(curves.world_of(search)['hard'])} hard queries. "
    f"Asked outright for a value that it was never told, it is right {ends([search], 'ood_atomic')} of the time, "
    f"where a guess scores {percent(1 / search.config.task.n_values)}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert min(search.metrics["hard"], search.metrics["ood_atomic"]) > 0.95

# %% [markdown]
# The pink line is the surprise. The model has worked out the missing values, and can state them, although nothing ever asked it to. (The grey lines are for the comparisons alone.)
#
# The paper also puts one attribute's facts into the prompt of a large language model: all of them, or with *retrieval* only those near the two entities. **These are the paper's figures for hard queries, on its larger world; we have not rerun them.**
#
# | Prompt | Gemini-1.5-Pro | GPT-4-Turbo |
# |---|---|---|
# | Direct | 28.7% | not run |
# | Step by step | 11.3% | not run |
# | Direct, with retrieval | 37.3% | 33.3% |
# | Step by step, with retrieval | 12.0% | 31.3% |
#
# They are near chance or below it. But this is not a contest between equals. The prompted model must search when it is asked, while the trained one has had all of training in which to work the values out.
#
# ## Names of two tokens
#
# Real names are not single tokens. In this last variant each entity has a first and a last name, and shares each with several others. The model must then carry a bridge that no one token stands for.

# %%
names, plain = study.single("names", weights=True), study.single("one_token")
spelled = curves.world_of(names)
print(*spelled.read(spelled["train"][:1]))
figures.curves({"one-token names": [plain], "two-token names": [names]})

# %% tags=["remove-input"]
read = {
    labels: percent(by_layer[curves.split_layer(names)])
    for labels, by_layer in names.measurement("name_probe").items()
}
Text(
    f"At $\\varphi = {names.config.task.phi:g}$, on one seed, the ID test reaches 75% "
    f"{when(curves.reaches(plain, 'id_test', 0.75))} with one token, and "
    f"{when(curves.reaches(names, 'id_test', 0.75))} with two, where it ends at {ends([names], 'id_test')}. "
    f"A [probe](glossary.md#probe) of the state at $r_1$ reads the bridge's last name {read['true']} of the time, "
    f"against {read['shuffled']} with shuffled labels."
)

# %% [markdown]
# **Two tokens delay the rule, and do not prevent it.** It takes about six times as many steps, and then the ID test is solved. The probe suggests how: the state at $r_1$ already holds the bridge's last name, although an atomic question needs only the first name there. OOD composition fails as before.

# %% tags=["remove-cell"]
if study.as_shipped:
    late, early = (curves.reaches(run, "id_test", 0.75) for run in (names, plain))
    assert round(late / early) == 6
    assert names.metrics["ood_test"] < 0.05 < 0.99 < names.metrics["id_test"]
    assert names.measurement("name_probe")["true"][curves.split_layer(names)] > 0.95

# %% [markdown]
# ## What we found
#
# - A transformer can learn to reason silently over facts in its weights, but unless there are many inferences for each fact, the rule comes long after the training data is fitted.
# - Composition fails whenever its second fact was never practised. Sharing blocks repairs most of that in a dense world with four passes, and about a quarter in a sparser one with two.
# - Comparison reaches every fact. In runs as short as ours, that needs facts and questions in the same word order.
# - More inferences for each fact shorten composition's wait sharply, where a larger world does not. More weight decay and a wider model shorten it too.
#
# Why should two such similar tasks end so differently? [Chapter 7](07_reasoning_circuits.ipynb) follows the information through the model.
#
# ## Exercises
#
# Replace each `...` and run the cell. The check tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_ceiling(ceiling):
    slots = ages["id_test"].slots
    for v1, v2 in ([[3, 1, 4, 4, 0], [2, 5, 4, 1, 7]], [slots["v1"], slots["v2"]]):
        v1, v2 = np.array(v1), np.array(v2)
        expect(ceiling(v1, v2), np.mean(v1 != v2), "the best accuracy")
    return (
        f"On the ID test, a model that never says 'equal' can score {percent(np.mean(v1 != v2))}. "
        "A high accuracy can hide a missing skill."
    )


@exercise
def check_count_chains(count_chains):
    for config in (tiny, world.config):
        _, tails, ood = config.graph()
        wanted = (~ood[:, :, None] & ~ood[tails]).sum()  # [head, first, second]
        expect(count_chains(tails, ood), wanted, f"the count for {len(tails)} entities")
    facts, chains = config.supply()
    return (
        f"Our model's world has {wanted:,} such chains and {facts:,} ID facts. With the ID test set aside, "
        f"φ can be at most about {chains / facts:.1f}."
    )


@exercise
def check_lazy_answer(lazy_answer):
    for seen in (small["train"].slots, world["train"].slots):
        said = {}
        for r in np.unique(seen["r2"]):
            counts = np.bincount(seen["t"][seen["r2"] == r])
            found, said[r] = lazy_answer(seen["r2"], seen["t"], r), counts.argmax()
            best = np.flatnonzero(counts == counts.max()).tolist()  # any will do
            expect(
                found,
                found if found in best else best[0],
                f"the commonest tail of relation {r}",
            )
    asked = world["id_test"].slots
    score = np.mean([said.get(r) for r in asked["r2"]] == asked["t"])
    return f"That shortcut solves {spread(score)} of the ID test. The model solves {ends([first], 'id_test')}."


@exercise
def check_think_aloud(think_aloud):
    for split in ("train", "ood_test"):
        if len(chains := world.sample(split, 3000)):
            prompts = world.prompts(chains)
            bridges = core.answers(model, prompts[:, :2])
            wanted = core.answers(model, torch.stack([bridges, prompts[:, 2]], 1))
            expect(think_aloud(model, prompts), wanted, "the final tokens")
            score = (wanted == world.spell(chains, "t")[:, 0]).float().mean()
            remark = (
                f"On the {figures.LABELS[split]}, the model scores {percent(score)} aloud"
            )
            remark += f" and {ends([first], split)} in silence."
    return (
        f"{remark} A written bridge turns the second hop into an ordinary atomic question."
    )


# %% [markdown]
# ### 1. A high score without the rule (3 minutes)
#
# Comparison is far above chance long before it groks. Suppose that a model ranks the entities perfectly, but never says "equal". Given the arrays of true values `v1` and `v2` for some queries, what share does it get right?


# %% tags=["exercise"]
def ceiling(v1, v2):
    return ...


check_ceiling(ceiling)

# %% [markdown]
# <details><summary>Hint</summary>
#
# It is wrong on exactly the ties. The mean of an array of booleans is the share that is true.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def ceiling(v1, v2):
    return np.mean(v1 != v2)


check_ceiling(ceiling)

# %% [markdown]
# ### 2. How large can φ be? (10 minutes)
#
# Training can use only chains of two ID facts. Count them, given the arrays `tails` and `ood` that `graph` returns. Both have a row for each entity and a column for each of its facts.


# %% tags=["exercise"]
def count_chains(tails, ood):
    return ...


check_count_chains(count_chains)

# %% [markdown]
# <details><summary>Hint</summary>
#
# An ID fact can be followed by any ID fact of its tail. Count each entity's ID facts first, and then look that count up at the tail of every ID fact.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def count_chains(tails, ood):
    onward = (~ood).sum(1)  # the ID facts of each entity
    return onward[tails[~ood]].sum()


check_count_chains(count_chains)

# %% [markdown]
# ### 3. Rule out a shortcut (7 minutes)
#
# A lazy model could ignore $h$ and $r_1$, and give the commonest answer for $r_2$. Given the arrays `r2` and `t` of the training inferences, return that answer for one `relation`. How much of the ID test do you expect it to solve?


# %% tags=["exercise"]
def lazy_answer(r2, t, relation):
    return ...


check_lazy_answer(lazy_answer)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Keep the tails where `r2 == relation`, and count them with `np.bincount`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def lazy_answer(r2, t, relation):
    return np.bincount(t[r2 == relation]).argmax()


check_lazy_answer(lazy_answer)

# %% [markdown]
# ### 4. Let it write the bridge down (10 minutes)
#
# The trained model fails the OOD test in one pass. Give it two: ask it for the bridge, and then ask about the bridge that it names. `prompts` is a tensor with a row of tokens $h, r_1, r_2$ for each query, and `core.answers(model, rows)` gives the model's answer token for each row. Return the final answers.


# %% tags=["exercise"]
def think_aloud(model, prompts):
    return ...


check_think_aloud(think_aloud)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The first question is `prompts[:, :2]`. Build the second with `torch.stack`, from the model's answers and the last column of `prompts`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def think_aloud(model, prompts):
    bridges = core.answers(model, prompts[:, :2])
    return core.answers(model, torch.stack([bridges, prompts[:, 2]], 1))


check_think_aloud(think_aloud)

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(c for c in reasoning.CLAIMS.values() if c.chapter.startswith("06")))

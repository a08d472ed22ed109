# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 7. The circuits behind the reasoning
#
# [Chapter 6](06_implicit_reasoning.ipynb) left a puzzle. A model can know two facts, know how to compose facts, and still fail to compose those two. Why?
#
# To find out, we follow the information through that model, with the tools of [Wang et al. (2024)](bibliography.md#wang-et-al-2024). Here is its route for a query $h\ r_1\ r_2$, from the words at the bottom to the answer at the top. Nobody drew it: every line is a measurement, and this chapter shows how to take them.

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
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import reasoning
from grokking_book.notebook import CHECKING, parameters, show

study = reasoning.Study(
    "composition",
    "eight_blocks",
    "comparison",
    "eight_block_comparison",
    "shared",
    "unshared",
    **parameters(globals()),
)

# %% Imports and the trained runs tags=["hide-cell"]
import torch
from grokking_book import core
from grokking_book.core import final, planted, states
from grokking_book.display import (
    code_of,
    decimals,
    exercise,
    expect,
    notice,
    percent,
    table,
    verdicts,
)
from grokking_book.reasoning import circuits, curves, figures

run, comparing = (
    study.single(role, weights=True) for role in ("composition", "comparison")
)
model, world = run.model(device=device).requires_grad_(False), curves.world_of(run)
layers, split = run.config.model.layers, curves.split_layer(run)
tests = world.sample("id_test", 300)

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 7.1",
    figures.circuit(run, ["(Emma)", "(author)", "(birthplace)"]),
    "Each circle is a *state*: one word's [residual stream](glossary.md#residual-stream) after one block. Layer 0 is the embedding, and layer $i$ follows block $i$. A line means that a word reaches the answer that way. A label says what the state holds, with a score from 0 to 1.",
)

# %% [markdown]
# **The model takes the two hops one after the other. So the second falls to its upper blocks, and those can look up only the facts that they have needed in training.**
#
# First $h$ moves to the position of $r_1$, where the lower blocks look up the [bridge](glossary.md#bridge). Then the bridge moves to $r_2$, where the upper blocks look up the answer. The grey band is the [split layer](glossary.md#split-layer), the last at which the state at $r_1$ still decides the answer. So the picture says two kinds of thing: what a state *holds*, and whether it is *used*. Each needs its own tool.
#
# **Before you start.** Read chapter 6, and [chapter 0](00_the_model.ipynb) for hooks. Allow an hour, exercises included. We follow one run, and the verdicts check three more, which have the paper's eight blocks.
#
# ## What does a state hold? The logit lens
#
# A state is only a list of numbers. But the model has a way to read one: it turns its last state into an answer. Every block adds to the same stream, so we can try that reader on an earlier state, as if the model had stopped there. That is the [logit lens](glossary.md#logit-lens).

# %%
query = world.sample("train", 1)
stream = states(model, world.prompts(query))  # [layers + 1, queries, words, width]
seen = model.read_out(stream[:, 0, 1].to(model.device)).argmax(-1)  # at r1

print(*world.read(query), f"by way of the bridge e{query.slots['bridge'][0]}")
print("at r1, from layer 0 up:", *(world.vocabulary[token] for token in seen))

# %% [markdown]
# The bridge appears part of the way up, although nobody wrote it. In the top layer that would prove little, since `h r1` is an atomic fact and the model is trained to answer it there. Lower down, there are still blocks left to use it.
#
# The top token is a harsh test, because a bridge in second place counts for nothing. So we take its *rank* among all tokens. Ranks of 1, 2 and 4 on three queries score $(1 + 1/2 + 1/4) / 3 = 0.58$. This is the [mean reciprocal rank](glossary.md#mrr):
#
# $$\text{MRR} = \frac{1}{n} \sum_{q=1}^{n} \frac{1}{\text{rank}_q}.$$

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (seen.cpu() == world.spell(query, "bridge")[0])[split:].all()

# %% [markdown]
# **Exercise 1: write the logit lens** (10 minutes). Given states of shape `[queries, width]` and one target token for each, return the targets' MRR under `model.read_out`.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_lens(answer):
    at_r1, targets = (
        states(model, world.prompts(tests))[:, :, 1],
        world.spell(tests, "bridge")[:, 0],
    )
    found = [
        float(answer(model, one.to(model.device), targets.to(model.device)))
        for one in at_r1
    ]
    expect(
        found,
        circuits.mean_reciprocal_rank(model, at_r1, targets),
        "the bridge's MRR by layer",
        0.01,
    )
    return f"From layer 0 up, you get {decimals(found)}. That is the ID curve below."


# %% tags=["exercise"]
def lens(model, states, targets):
    return ...


check_lens(lens)

# %% [markdown]
# <details><summary>Hint</summary>
#
# There is no need to sort. Pick out each target's own logit, and count the logits in its row that are at least as large.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_lens.solution
def solution(model, states, targets):
    logits = model.read_out(states)
    own = logits[torch.arange(len(targets)), targets]
    return (1 / (logits >= own[:, None]).sum(1)).mean()


# %% tags=["remove-input"]
show(
    "Figure 7.2",
    figures.lenses(run),
    "The bridge under the logit lens, on 300 test queries. The grey band is the split layer.",
)

# %% [markdown]
# **By the split layer the bridge is there, even on OOD queries**, if a little less clearly. So the first hop is not the main trouble.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    known, unused = (
        run.measurement("lens")[name]["bridge"][split] for name in ("id_test", "ood_test")
    )
    assert known > 0.95 > unused > 0.75

# %% [markdown]
# ## Is the state used? Causal tracing
#
# A state can hold the bridge and be ignored. Looking cannot tell us, so we interfere. [Causal tracing](glossary.md#causal-tracing) has three steps:
#
# 1. Change one word of the query, so that its answer is another, and keep that run's states.
# 2. Run the original query, with **one** state taken from the changed run. This is [patching](glossary.md#patching).
# 3. See whether the answer changes.
#
# The share of answers that change is the state's [causal strength](glossary.md#causal-strength).

# %% [markdown]
# **Exercise 2: write the patch** (15 minutes). Return the model's answers to `prompts` when the state at $r_1$, on entering one block, comes from the prompts `others`. That activation is `f"blocks.{layer}.resid_pre"`, of shape `[queries, words, width]`.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_patched(answer):
    prompts, others = (
        world.prompts(one).to(model.device)
        for one in (tests, circuits.perturbed(world, tests, "r1"))
    )
    strengths = []
    for layer in range(layers):
        with planted(model, states(model, others), layer, slice(1, 2)):
            wanted = core.answers(model, prompts)
        expect(
            answer(model, prompts, others, layer), wanted, f"the answers with layer={layer}"
        )
        strengths.append((wanted != core.answers(model, prompts)).float().mean())
    return f"From layer 0 up, your patch changes {percent(strengths)} of the answers. The split layer is the last at which most answers change."


# %% tags=["exercise"]
def patched(model, prompts, others, layer):
    return ...


check_patched(patched)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Get the other states with `core.run_with_cache`. Write a hook that copies position 1 from them, and give `{name: hook}` to `core.answers(model, prompts, ...)`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_patched.solution
def solution(model, prompts, others, layer):
    name = f"blocks.{layer}.resid_pre"
    _, cache = core.run_with_cache(model, others, [name])

    def hook(stream):
        stream = stream.clone()
        stream[:, 1] = cache[name][:, 1]
        return stream

    return core.answers(model, prompts, {name: hook})


# %% [markdown]
# The library does that for every layer. A line in Figure 7.1 takes one more pass, which patches a state and then follows its effect on one state above.

# %% tags=["remove-input"]
code_of(circuits.trace)

# %% [markdown]
# ## What does grokking build?
#
# With both tools we can watch the split layer through training.

# %% tags=["remove-input"]
show(
    "Figure 7.3",
    figures.formation(run),
    "The state at $r_1$ in the split layer, beside accuracy.",
)

# %% [markdown]
# **The bridge can be read long before it is used.** When the training set has just been fitted, the lens finds it, and yet most answers do not depend on it: the model has memorised them. What grows during the long wait is its use.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    (_, read, _), (_, used, at_last) = (
        curves.milestones([run], name)[:, 0] for name in ("lens/bridge", "strength/r1")
    )
    assert read > 0.6 > 0.4 > used
    assert at_last > used + 0.3

# %% [markdown]
# ## Why composition fails out of distribution
#
# That a changed state changes the answer is weak evidence, since noise would do the same. But our circuit makes a sharper prediction. Take two queries with the same $r_2$, a *source* and a *target*, and patch the source's state at $r_1$ into the target. If that state is the bridge, the target should now give **the source's answer**.
#
# We can choose the source: with an OOD first fact, an OOD second fact, or both.

# %% tags=["remove-input"]
show(
    "Figure 7.4",
    figures.swaps(run),
    "The sources are test queries, so the model cannot have memorised their answers.",
)

# %% [markdown]
# With ID facts, the patch at the split layer works six times in ten. Lower down it nearly always does, since there the state still carries $h$ and $r_1$. The telling curve is the one where only the second fact is OOD. Its bridge comes from an ordinary fact, and is as clear as ever. **The upper blocks are handed the right question, and cannot answer it.**
#
# Why should they? An atomic query is looked up at $r_1$. A fact must be looked up at $r_2$, high in the model, only when it is the second hop of a training chain, and an OOD fact never is. So the model stores its knowledge twice, and the second copy has holes.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    swap = run.measurement("swap")["r1"]
    assert max(swap["id_test"]) > 0.9 > 0.1 > max(swap["second_ood"])
    assert run.measurement("lens")["second_ood"]["bridge"][split] > 0.9

# %% [markdown]
# **Exercise 3: find the second copy** (10 minutes). If the second hop has its own store of facts, we should be able to break it and leave the atomic facts alone. Return the model's answers with one block's MLP, `f"blocks.{block}.mlp_out"`, set to zero.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_without_mlp(answer):
    rows = [["Atomic facts"], ["ID test"]]
    for row, facts in zip(rows, (world.sample("id_atomic", 300), tests), strict=True):
        prompts = world.prompts(facts).to(model.device)
        for block in range(layers):
            wanted = core.answers(
                model, prompts, {f"blocks.{block}.mlp_out": torch.zeros_like}
            )
            expect(answer(model, prompts, block), wanted, f"the answers with block={block}")
            row.append(percent((wanted == world.spell(facts, "t")[:, 0]).float().mean()))
    return f"Which blocks matter to chains alone?\n\n{table(['Without the MLP of block', *range(1, layers + 1)], rows)}"


# %% tags=["exercise"]
def without_mlp(model, prompts, block):
    return ...


check_without_mlp(without_mlp)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `torch.zeros_like` is already a hook.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_without_mlp.solution
def solution(model, prompts, block):
    return core.answers(model, prompts, {f"blocks.{block}.mlp_out": torch.zeros_like})


# %% [markdown]
# ## Comparison needs no second copy
#
# A comparison also needs two facts, and it does reach OOD ones. What is different? Neither fact depends on the other, so the lower blocks can look both up at once.

# %% tags=["remove-input"]
show(
    "Figure 7.5",
    figures.circuit(comparing),
    "The same measurements on a comparison, `a <q> e1 <mask> e2`. The two entities' values are `v1` and `v2`.",
)

# %% [markdown]
# Two columns rise side by side, and meet only above the split. The blocks after that need to know how to compare two *values*, and nothing about entities. So it makes no difference to them whether a fact was OOD.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert curves.leak([comparing], ["e1"], "e2").max() < 0.25
    assert comparing.metrics["ood_test"] > 0.95

# %% [markdown]
# ## The cure: share the blocks
#
# If the trouble is a second copy, do away with it. Run the *same* blocks again, and whatever the lower layers store, the upper ones have too. Here two blocks are used four times, beside a [control](glossary.md#control) with as many layers and no sharing.
#
# Sharing allows one copy, but does not force it. So we use a world with few entities and many facts about each, where a second copy costs most.

# %% tags=["remove-input"]
shared, unshared = study.seeded("shared"), study.seeded("unshared")
show(
    "Figure 7.6",
    figures.curves({"unshared": unshared, "shared": shared}),
    "A line for each seed.",
)

# %% [markdown]
# **With shared blocks, the model composes facts that it has never composed**, though long after it has solved the ID test. [Chapter 8](08_concept_encoding.ipynb) returns to learning from the prompt.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert final(shared, "ood_test").min() > 0.7 > 0.25 > final(unshared, "ood_test").max()
    assert all(
        curves.half_way(one, "ood_test") > 2 * curves.half_way(one, "id_test")
        for one in shared
    )

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show(
    "Verdicts 7",
    verdicts(
        study.judge(
            one for one in reasoning.CLAIMS.values() if one.chapter.startswith("07")
        )
    ),
)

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
# To find out, we follow the information through the model. Here is its route for a query $h\ r_1\ r_2 \to t$, from the words at the bottom to the answer at the top. Nobody drew it: every line is a measurement, and this chapter shows how to take them.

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
n_entities: int = None  # entities in each world
depth: int = None  # transformer blocks
width: int = None  # size of the residual stream
weight_decay: float = None  # on every matrix
optimizer: str = None  # muon or adamw
steps: int = None  # training steps
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import reasoning
from grokking_book.notebook import parameters

study = reasoning.Study("composition", "comparison", **parameters(globals()))

# %% Imports, the trained runs and a table tags=["hide-cell"]
import numpy as np
import torch
from grokking_book import core
from grokking_book.core import final, hooks, lens_ranks, patch, planted, states
from grokking_book.display import (
    Text,
    code_of,
    decimals,
    exercise,
    expect,
    explorer,
    notice,
    number,
    percent,
    spread,
    table,
    verdicts,
)
from grokking_book.reasoning import circuits, curves, figures

composition = study.seeded("composition", weights=True)
comparison = study.seeded("comparison", weights=True)
run = composition[0]
model, world = run.model(device=device), curves.world_of(run)
layers, split = run.config.model.layers, curves.split_layer(run)


def by_seed(title, runs, rows):
    """A column for each run. A row is a label, a way to write a value, and the runs' values."""
    header = [title, *(f"Seed {run.config.seed}" for run in runs)]
    return table(header, [[label, *map(form, values)] for label, form, values in rows])


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.circuit(run)

# %% [markdown]
# **The model takes the two hops one after the other, so the second falls to its upper blocks, and those can look up only the facts that they have practised on.**
#
# **Before you start.** Read [chapter 6](06_implicit_reasoning.ipynb) first, for the [bridge](glossary.md#bridge) and for [ID and OOD](glossary.md#id-and-ood) facts. [Chapter 0](00_the_model.ipynb) explains the residual stream and hooks. You will learn two tools that work on any transformer, the logit lens and causal tracing, as [Wang et al. (2024)](bibliography.md) use them. Allow about 35 minutes to read it, and 30 for the exercises.
#
# ## How to read a circuit
#
# Each word of the prompt carries a vector up through the model, its [residual stream](glossary.md#residual-stream). Each circle in the picture is a **state** $S[i, w]$: that vector after [block](glossary.md#block) $i$, at the word $w$. Layer 0 is the embedding. A line means that one word affects the answer by way of that link, and its thickness says how often. A label says what the state holds, with a score from 0 to 1.
#
# Follow the blue line. First $h$ moves to the position of $r_1$, where the lower blocks look up the bridge. Then the bridge moves to $r_2$, where the upper blocks look up the answer. The grey band is the [split layer](glossary.md#split-layer), the last at which the state at $r_1$ still decides most answers.

# %% tags=["remove-input"]
Text(
    f"This model has {layers} blocks, and answers {percent(run.metrics['id_test'])} of the ID test at "
    f"$\\varphi = {world.config.phi:g}$. Its split layer is {split}."
)

# %% [markdown]
# So the picture makes two kinds of statement: what a state *holds*, and whether it is *used*. Each needs its own tool.
#
# ## What does a state hold? The logit lens
#
# A state is only a list of numbers. But the model has a way to read one: it turns its last state into an answer, with a LayerNorm and the embedding matrix. Every block adds to the same stream, so we can try that reader on an earlier state, as if the model had stopped there. That is the [logit lens](glossary.md#logit-lens). Here `states` collects every state of one query, and we print the top token of each.

# %%
query = world.sample("train", 1)
prompt = world.prompts(query)
stream = states(model, prompt)  # [layers + 1, queries, positions, width]
seen = model.read_out(stream[:, 0].to(model.device)).argmax(-1)

print(*world.read(query), f"by way of the bridge e{query.slots['bridge'][0]}")
table(
    ["Layer", "At h", "At r1", "At r2"],
    [[i, *(world.vocabulary[t] for t in seen[i])] for i in range(layers, -1, -1)],
)

# %% [markdown]
# The bottom row is the prompt, and the top right is the answer. Now read up the column for $r_1$. The bridge appears at layer 3, although nobody wrote it. At layer 4 it would prove little, since `h r1` is an atomic fact and the model is trained to answer it there. At layer 3 there is still a block left that can use it.
#
# The top token is a harsh test, because a bridge in second place counts for nothing. So we take its *rank* among all tokens. Ranks of 1, 2 and 4 on three queries score $(1 + 1/2 + 1/4) / 3 = 0.58$. This is the [mean reciprocal rank](glossary.md#mrr). With $E$ for the embedding matrix, and $n$ queries,
#
# $$\begin{aligned} \text{logits} &= E \; \text{LayerNorm}(S[i, w]), \\ \text{MRR} &= \frac{1}{n} \sum_{q=1}^{n} \frac{1}{\text{rank}_q}. \end{aligned}$$

# %% tags=["remove-cell"]
if study.as_shipped:
    found = seen[:, 1].cpu() == world.spell(query, "bridge")[0]
    assert found.tolist() == [False, False, False, True, True]
    assert torch.equal(seen[0].cpu(), prompt[0])
    assert seen[-1, -1].item() == world.spell(query, "t").item()

# %% tags=["remove-input"]
code_of(type(model).read_out, lens_ranks, circuits.mean_reciprocal_rank)

# %% [markdown]
# Nothing is trained here: `read_out` is the model's own last step. `lens_ranks` picks out the target's logit, and counts the tokens that score at least as high. Let us look for the bridge at $r_1$, on up to 300 queries of the ID test.

# %%
tests = world.sample("id_test", 300)
at_r1 = states(model, world.prompts(tests))[:, :, 1]
scores = circuits.mean_reciprocal_rank(model, at_r1, world.spell(tests, "bridge")[:, 0])
print("MRR of the bridge, from layer 0 up:", decimals(scores))

# %% [markdown]
# That is one light blue line on the left below. The figure adds the other seeds, the OOD test, and the untrained models as a [control](glossary.md#control).

# %% tags=["remove-input"]
figures.lenses(composition)

# %% [markdown]
# The bridge emerges block by block, and on the ID test it is nearly always the top token by the split layer. On OOD queries it is slower to come. The right panel shows that the last position still holds $r_2$, ready for the second hop. Do not make much of that: a stream starts as its own word's embedding, so an untrained model scores well there too.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert np.allclose(scores, run.measurement("lens")["id_test"]["bridge"], atol=0.01)
    for one in composition:
        lens = one.measurement("lens")
        assert (np.diff(lens["id_test"]["bridge"][:4]) > 0.05).all()
        assert lens["id_test"]["bridge"][3] > 0.95 > lens["ood_test"]["bridge"][3] > 0.7
    assert curves.milestones(composition, "lens/r2")[[0, 2]].min() > 0.5

# %% [markdown]
# ## Is the state used? Causal tracing
#
# A state can hold the bridge and be ignored. Looking cannot tell us, so we interfere. [Causal tracing](glossary.md#causal-tracing) has three steps:
#
# 1. Change one word of the query, so that its answer is no longer the same, and keep that run's states.
# 2. Run the original query, with **one** state taken from the changed run.
# 3. See whether the answer changes.
#
# Step 2 is called [patching](glossary.md#patching), or planting. It is a [hook](glossary.md#hook) that overwrites one state as the model runs, and is removed when the `with` block ends.

# %% tags=["remove-input"]
code_of(planted)

# %%
other = circuits.perturbed(world, query, "r1")
donors = states(model, world.prompts(other))
print(*world.read(query), f"with r{other.slots['r1'][0]} in place of the first relation")

answers = []
for layer in range(layers + 1):
    with planted(model, donors, layer, slice(1, 2)):  # S[layer, r1] is the other run's
        answers.append(world.vocabulary[core.answers(model, prompt).item()])
    print(f"planted at layer {layer}, the model says {answers[-1]}")

# %% [markdown]
# Up to layer 3, this one state is enough to change the answer. At the top the original returns, as it must, since no block is left to read the planted state.
#
# Repeat that over 300 training queries, and the share of answers that change is the state's [causal strength](glossary.md#causal-strength). If $f(q)$ is the model's answer to a query, and $S'$ comes from the changed run,
#
# $$\text{strength} = \Pr_q \big[\, f(q \mid S \leftarrow S') \ne f(q) \,\big].$$

# %% tags=["remove-input"]
code_of(circuits.decode, circuits.trace, circuits.strengths)

# %% [markdown]
# `trace` is the loop that you have just seen, on a whole batch. `strengths` runs it for each word in turn, which gives the three columns of a map: in the column for $h$, the word that we changed is $h$, and so on. Read the middle panel first: it is the finished model.

# %% tags=["remove-input"]
figures.maps(run)

# %% [markdown]
# The state at $h$ stops mattering after one block, because its contents have moved on. The state at $r_1$ matters up to layer 3. The last column always matters, since the answer is read there.
#
# The *links* of the opening picture take one more pass. We plant a state, note what that does to a state one block up, and then plant only that second state. Links weaker than 0.2 are not drawn. Here is what the two tools find at the split layer.

# %% tags=["remove-input"]
bridge, second, strength = (
    curves.milestones(composition, name)
    for name in ("lens/bridge", "lens/r2", "strength/r1")
)
leaked = curves.leak(composition, ("h", "r1"), "r2")
by_seed(
    "On training queries",
    composition,
    [
        (f"Split layer, of {layers}", number, map(curves.split_layer, composition)),
        ("MRR of the bridge at r1", decimals, bridge[-1]),
        ("MRR of r2 at r2", decimals, second[-1]),
        ("Answers that h or r1 changes by way of the state at r2", percent, leaked),
    ],
)

# %% [markdown]
# This is the paper's circuit, with one difference. In its eight blocks, the state at $r_2$ knows nothing of the first hop until after the split. In our four, the last row shows that it has already heard some of it. The hand-over takes two blocks, which is why the opening picture has two diagonals from $r_1$ to $r_2$.

# %% tags=["remove-cell"]
if study.as_shipped:
    truth = world.vocabulary[world.spell(query, "t").item()]
    assert [answer == truth for answer in answers] == [False] * 4 + [True]
    for one in composition:
        assert curves.split_layer(one) == 3
        assert curves.by_layer(one, "strength/h")[-1, 1:].max() < 0.05
        assert curves.by_layer(one, "strength/r2")[-1].min() > 0.95
    assert 0.25 < leaked.min() <= leaked.max() < 0.5
    links = np.array(run.measurement("wiring")["r1"]["links"])
    assert (links[:, 1, 2] >= 0.2).tolist() == [False, False, True, True]

# %% [markdown]
# ## What does grokking build?
#
# Go back to the left panel of the map. That model has just fitted its training data, largely by memorising, and it can mix the three words anywhere. A model that composes must leave the bridge at $r_1$ until it is ready. The right panel shows exactly that change: $h$ fades, and the upper states at $r_1$ grow. (A fall is coloured like no change, so read its number.)
#
# Drag the slider to watch both tools through [grokking](glossary.md#grokking).


# %% tags=["remove-input"]
def through_training(run):
    steps = run.history["step"]
    stops = np.unique(np.linspace(1, len(steps) - 1, 9).round().astype(int))
    return explorer("Training step", {steps[i]: figures.maps_at(run, i) for i in stops})


through_training(run)

# %% [markdown]
# The paper's account is that the bridge is there all along, and that grokking is the upper blocks learning to use it. Here is the split layer alone, for every seed. The upright grey lines mark when training is fitted. Watch what the pink lines do after that.

# %% tags=["remove-input"]
figures.formation(composition)

# %% tags=["remove-input"]
by_seed(
    "At the split layer",
    composition,
    [
        (f"{name}, {moment}", decimals, values[index])
        for name, values in (
            ("Strength at r1", strength),
            ("MRR of the bridge", bridge),
            ("MRR of r2", second),
        )
        for index, moment in ((1, "when fitted"), (2, "at the end"))
    ],
)

# %% [markdown]
# The bridge does come first. It is mostly readable when training is fitted, yet it then decides only about a third of the answers, or fewer. During the long wait its strength doubles or more, and $r_2$, which the memorising model had overwritten, becomes readable again. Claim R6 still fails, narrowly: it asks for an MRR of 0.8 at the moment of fitting, and one seed is just short.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert (strength[1] < 0.36).all()
    assert (strength[2] > 1.95 * strength[1]).all()
    assert bridge[1].min() > 0.78
    assert (bridge[1] < 0.8).sum() == 1
    assert second[1].max() < 0.1 < 0.5 < second[2].min()
    assert curves.by_layer(run, "strength/h")[curves.fit_index(run), 1] > 0.3

# %% [markdown]
# ## A test that the paper does not make
#
# That a changed state changes the answer is weak evidence, since noise would do the same. But our circuit makes a much sharper prediction. Take two queries with the same $r_2$, a [donor and a host](glossary.md#donor-and-host), and plant the donor's state at $r_1$ in the host. If that state *is* the bridge, the host should now give **the donor's answer**.

# %%
donor = world.sample("id_test", 1)
hosts = world["id_test"]
fits = (hosts.slots["r2"] == donor.slots["r2"]) & (hosts.slots["t"] != donor.slots["t"])
host = hosts[[fits.argmax()]]
print("host: ", *world.read(host))
print("donor:", *world.read(donor))

said = []
for layer in range(layers):
    with planted(model, states(model, world.prompts(donor)), layer, slice(1, 2)):
        said.append(world.vocabulary[core.answers(model, world.prompts(host)).item()])
    print(f"planted at layer {layer}, the host says {said[-1]}")

# %% [markdown]
# At layers 1 and 2 it does. Layer 0 is too early, since that state is only the donor's $r_1$, without its $h$. Layer 3 is too late for this pair: the position of $r_2$ has already heard some of the host's own bridge.
#
# In the notation of chapter 6, with $T$ for the tail of a fact, the prediction is
#
# $$f(\text{host} \mid S \leftarrow S_\text{donor}) = T(b_\text{donor},\, r_2).$$
#
# The code differs from `trace` in one comparison. It counts one particular answer, where `trace` counts any change.

# %% tags=["remove-input"]
code_of(circuits.transplant)

# %% [markdown]
# The donors are test queries, so the model cannot have memorised their answers. And we can choose them: with an OOD first fact, an OOD second fact, or both.

# %% tags=["remove-input"]
figures.swaps(composition)

# %% [markdown]
# With ID facts, the transplant works almost every time at layers 1 and 2, and more often than not at layer 3. The same planting at $h$, on the right, does next to nothing. Success in an early layer may only mean that the state still carries the donor's $h$ and $r_1$; exercise 3 asks whether anything but the bridge matters at the split.

# %% tags=["remove-cell"]
if study.as_shipped:
    truth = world.vocabulary[world.spell(donor, "t").item()]
    assert [answer == truth for answer in said] == [False, True, True, False]
    for one in composition:
        swap = one.measurement("swap")
        assert min(swap["r1"]["id_test"][1:3]) > 0.97
        assert swap["r1"]["id_test"][3] > 0.5
        assert np.max(list(swap["h"].values())) < 0.1

# %% [markdown]
# ## Why composition fails out of distribution
#
# We now have what we need to solve the puzzle. For each kind of query we ask two things. Is the bridge there? And does planting it give the answer? Since the hand-over takes two blocks, we try two layers: the split, and the one before. The last column is the model's ordinary accuracy on such queries.

# %% tags=["remove-input"]
kinds = {
    name: [
        curves.measured(composition, "lens", name, "bridge"),
        curves.measured(composition, "lens", name, "r2"),
        curves.measured(composition, "swap", "r1", name),
        curves.measured(composition, "swap", "r1", name, below=1),
        final(composition, name),
    ]
    for name in run.measurement("lens")
}
forms = decimals, decimals, percent, percent, percent
header = [
    "MRR of bridge",
    "MRR of r2",
    "Planted at the split",
    "A layer earlier",
    "No planting",
]
table(
    ["Queries", *header],
    [[figures.LABELS[name], *map(spread, row, forms)] for name, row in kinds.items()],
)

# %% The same table, seed by seed tags=["hide-cell"]
by_seed(
    "Queries and measure",
    composition,
    [
        (f"{figures.LABELS[name]}: {label}", form, values)
        for name, row in kinds.items()
        for label, form, values in zip(header, forms, row, strict=True)
    ],
)

# %% [markdown]
# The telling row is the one where only the second fact is OOD. Its bridge comes from an ordinary ID fact, and the lens reads it as clearly as ever. Still the answer does not come. The upper blocks are handed the right question, and cannot answer it.
#
# Why would they? An atomic query is looked up at $r_1$, mostly by the lower blocks. A fact must be looked up *above* the split only when it is the second hop of a training inference, and an OOD fact never is. On this account the model stores its knowledge twice, and the second copy has holes.
#
# The paper adds that the first hop works just as well on OOD facts. In our small model it does not: an OOD bridge is fainter, and gives the answer about half of the time at best. In training, such a fact is only asked outright, so its look-up can run on into the last block. Nothing forces it to be ready by the split. Claim R7 asks for both halves of the account, and fails on this one.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert kinds["second_ood"][0].min() > 0.95
    assert np.max(kinds["second_ood"][2:]) < 0.05
    assert kinds["first_ood"][0].max() < 0.85
    assert 0.45 < np.max(kinds["first_ood"][2:]) < 0.55

# %% [markdown]
# ## Comparison needs no second copy
#
# A comparison `a <q> e1 <mask> e2` also needs two facts, and it does reach OOD ones. What is different? Neither fact depends on the other, so nothing stops the lower blocks from looking both up at once. We use the same two tools. `v1` and `v2` are the two entities' values.

# %% tags=["remove-input"]
figures.circuit(comparison[0])

# %% [markdown]
# The attribute goes to both entities. Two columns then rise side by side, and meet only above the split. The blocks after that need to know how to compare two *values*, and nothing about entities. So it should make no difference to them whether a fact was OOD, and the lens can check.

# %% tags=["remove-input"]
figures.lenses(comparison)

# %% [markdown]
# In the first two panels the red lines lie close to the blue: an OOD value is looked up like any other. (The grey band is the first seed's split layer.) The third panel looks for something that the paper finds and we do not, the attribute's three answer tokens waiting at `a`. Its score, [Recall@3](glossary.md#recall3), is the share of those three that are among the state's top three.
#
# Tracing shows that grokking built this route. (As in the paper, the column for `a` includes the `<q>` after it, and that for `e1` includes `<mask>`.)

# %% tags=["remove-input"]
figures.maps(comparison[0])

# %% tags=["remove-input"]
v1, v2, at_e1 = (
    curves.milestones(comparison, name) for name in ("lens/v1", "lens/v2", "strength/e1")
)
crossed = curves.leak(comparison, ["e1"], "e2")
recall = final(comparison, f"lens/labels/{comparison[0].config.model.layers - 1}")
by_seed(
    "On training queries",
    comparison,
    [
        ("Split layer", number, map(curves.split_layer, comparison)),
        ("Strength at e1 there, when fitted", decimals, at_e1[1]),
        ("Strength at e1, at the end", decimals, at_e1[2]),
        ("MRR of v1, when fitted", decimals, v1[1]),
        ("MRR of v1, at the end", decimals, v1[2]),
        ("MRR of v2, at the end", decimals, v2[2]),
        ("Answers that e1 changes by way of the state at e2", percent, crossed),
        ("Recall@3 at a, before the last block", decimals, recall),
    ],
)

# %% [markdown]
# When training is fitted, the split layer's state at `e1` hardly matters and hardly shows its value. By the end it does both, and the two look-ups stay almost wholly apart.
#
# Claim R11 fails all the same: the answer tokens are missing, and on one seed the lens reads the second value at less than 0.8. Bear in mind that a low lens score is weak evidence. The lens reads only what is written in the output's own code, and a model is free to keep a value in another. Tracing does not have that blind spot.

# %% tags=["remove-cell"]
if study.as_shipped:
    for value in ("v1", "v2"):
        known, unused = (
            curves.measured(comparison, "lens", name, value)
            for name in ("id_test", "ood_test")
        )
        assert abs(known - unused).max() < 0.1
    assert max(*at_e1[1], *v1[1], *crossed) < 0.2
    assert min(*at_e1[2], *v1[2]) > 0.75
    assert (v2[2] < 0.8).sum() == 1
    assert recall.max() < 0.3

# %% [markdown]
# ## What we found
#
# - The logit lens says what a state holds, and tracing says whether it is used. A transplant tests both at once.
# - Composition runs in sequence. The bridge is readable early in training, and grokking is mostly the model coming to use it.
# - The second hop lacks the facts that it never practised on. In our small model the first hop is weaker on them too.
# - In comparison neither look-up waits for the other, so both can use the lower blocks, which have every fact.
#
# The outline is the paper's, but our four blocks are less tidy than its eight, and none of the four claims below meets all of its criteria. [Chapter 8](08_concept_encoding.ipynb) returns to learning from the prompt.
#
# ## Exercises
#
# Replace each `...` and run the cell. The check tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_mrr(mrr):
    logits = torch.tensor([[4.0, 1, 2, 3], [0, 5, 7, 1], [3, 2, -1, 6]])
    expect(mrr(logits, torch.tensor([0, 1, 2])), 7 / 12, "the MRR for ranks 1, 2 and 4")
    targets = world.spell(tests, "bridge")[:, 0]
    for layer, wanted in enumerate(scores):
        logits = model.read_out(at_r1[layer].to(model.device)).detach().cpu()
        expect(mrr(logits, targets), wanted, f"the MRR at layer {layer}", 0.01)
    return "On the model's own states, your function draws the bridge's curve."


@exercise
def check_without_mlp(without_mlp):
    rows = [[f"blocks.{block}"] for block in range(layers)]
    for facts in (world.sample(name, 300) for name in ("id_atomic", "id_test")):
        prompts, right = world.prompts(facts), world.spell(facts, "t")[:, 0]
        for block, row in enumerate(rows):
            with hooks(model, {f"blocks.{block}.mlp_out": patch(0.0)}):
                wanted = core.answers(model, prompts)
            expect(
                without_mlp(model, prompts, block), wanted, f"the tokens with block={block}"
            )
            row.append(percent((wanted == right).float().mean()))
    shown = table(["Without the MLP of", "Atomic facts", "ID test"], rows)
    return f"Here is the accuracy that is left.\n\n{shown}"


@exercise
def check_with_state_of(with_state_of):
    facts = world["id_atomic"].slots
    leads = facts["t"] == tests.slots["bridge"][:, None]
    leads &= facts["h"] != tests.slots["h"][:, None]
    queries, found = tests[leads.any(1)], leads[leads.any(1)].argmax(1)
    twins = queries.replace(h=facts["h"][found], r1=facts["r1"][found])
    prompts, right, kept = world.prompts(queries), world.spell(queries, "t")[:, 0], []
    for others in map(world.prompts, (twins, circuits.perturbed(world, queries, "h"))):
        for layer in (0, layers, split):
            with planted(model, states(model, others), layer, slice(1, 2)):
                wanted = core.answers(model, prompts)
            said = with_state_of(model, prompts, others, layer)
            expect(said, wanted, f"the tokens with layer={layer}")
        kept.append(percent((wanted == right).float().mean()))
    return (
        f"With the split-layer state of another fact that has the same tail, {kept[0]} of the answers stay right. "
        f"With that of a fact that leads elsewhere, {kept[1]} do."
    )


# %% [markdown]
# ### 1. Score the lens yourself (8 minutes)
#
# Given `logits` of shape [queries, tokens] and one target token for each query, return the mean reciprocal rank. The top token has rank 1.


# %% tags=["exercise"]
def mrr(logits, targets):
    return ...


check_mrr(mrr)

# %% [markdown]
# <details><summary>Hint</summary>
#
# There is no need to sort. Pick out each target's own logit, and count the logits in its row that are at least as large.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def mrr(logits, targets):
    own = logits[torch.arange(len(targets)), targets]
    ranks = (logits >= own[:, None]).sum(1)
    return (1 / ranks).mean()


check_mrr(mrr)

# %% [markdown]
# ### 2. Find the second copy (10 minutes)
#
# If the second hop has its own store of facts, we should be able to break it and leave the atomic facts alone. Try an [ablation](glossary.md#ablation): return the model's answer tokens, as `circuits.top` gives them, with one block's MLP silenced at every position. That activation is named `blocks.0.mlp_out` in the first block. Which block do you expect to matter to chains alone?


# %% tags=["exercise"]
def without_mlp(model, prompts, block):  # block counts from 0
    return ...


check_without_mlp(without_mlp)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `patch(0.0)` is a hook that writes zeros, and `with hooks(model, {name: hook}):` attaches it. Call `core.answers(model, prompts)` inside.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def without_mlp(model, prompts, block):  # block counts from 0
    with hooks(model, {f"blocks.{block}.mlp_out": patch(0.0)}):
        return core.answers(model, prompts)


# Without the last MLP the atomic facts survive, and most chains do not.
check_without_mlp(without_mlp)

# %% tags=["remove-cell"]
if study.as_shipped:
    for name, low, high in (("id_atomic", 0.9, 1), ("id_test", 0, 0.3)):
        facts = world.sample(name, 300)
        left = without_mlp(model, world.prompts(facts), layers - 1)
        assert low < (left == world.spell(facts, "t")[:, 0]).float().mean() <= high

# %% [markdown]
# ### 3. The bridge, and nothing else (12 minutes)
#
# If the state at $r_1$ matters only as the bridge, then two facts with the same tail should be interchangeable. Return the model's answer tokens for `prompts`, when their state at $r_1$ in one `layer` comes from the prompts `others`. The check gives you such twins, and then a control.


# %% tags=["exercise"]
def with_state_of(model, prompts, others, layer):
    return ...


check_with_state_of(with_state_of)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Take the `states` of `others` first. Then run `prompts` inside `planted`. The word $r_1$ is at position 1, which is `slice(1, 2)`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def with_state_of(model, prompts, others, layer):
    with planted(model, states(model, others), layer, slice(1, 2)):
        return core.answers(model, prompts)


check_with_state_of(with_state_of)

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(c for c in reasoning.CLAIMS.values() if c.chapter.startswith("07")))

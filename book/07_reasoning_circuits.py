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
# The answer is in the route that information takes. Here is that route for composition, $h\ r_1\ r_2 \to t$. Nobody drew it: every line is a measurement, and this chapter shows how to take them.

# %% tags=["setup", "remove-cell"]
# Find the library: installed, in a checkout above this folder or, in Colab, in a new clone.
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

# %% tags=["check", "hide-cell"]
from grokking_book import reasoning
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, phi=phi,
    n_entities=n_entities, depth=depth, width=width, weight_decay=weight_decay,
    optimizer=optimizer, steps=steps, run=run,
)  # fmt: skip
study = reasoning.Study("composition", "comparison", **given)

# %% tags=["hide-cell"]
import numpy as np
from grokking_book.core import hooks, patch, planted, states
from grokking_book.display import Text, explorer, number, percent, table, verdicts
from grokking_book.reasoning import circuits, curves, figures

composition = study.seeded("composition", weights=True)
comparison = study.seeded("comparison", weights=True)
run = composition[0]
model, world = run.model(device=device), curves.world_of(run)
layers, split = run.config.model.layers, curves.split_layer(run)

# %% tags=["remove-input"]
figures.circuit(run)

# %% [markdown]
# Read it from the bottom up. Each circle is a **state** $S[i, w]$, the residual stream after block $i$ at the word $w$; layer 0 is the embedding. A line means that the answer depends on one word by way of that link, and its thickness says how often. A label says what the state holds, with a score from 0 to 1.
#
# The paper's circuit has two legs. First $h$ moves to $r_1$, where the lower blocks look up the bridge. Then the bridge moves to $r_2$, where the upper blocks look up the answer.

# %% tags=["remove-input"]
Text(
    f"The model has {layers} blocks, and answers {percent(run.metrics['id_test'])} of the ID test at "
    f"$\\varphi = {world.config.phi:g}$. Its **split layer** is {split}: the last at which the state at $r_1$ "
    "still decides most answers."
)

# %% [markdown]
# Two tools made the picture, and [Wang et al.](https://arxiv.org/abs/2405.15071) use both.
#
# ## What does a state hold? The logit lens
#
# The model turns its last state into an answer with a LayerNorm and the embedding matrix. The **logit lens** does the same to an earlier state, as if the model had stopped there. Here is one query, and the top token of each of its states.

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
# Look for the bridge in the middle column. At the top it proves little, since `h r1` is an atomic fact and the model is trained to answer it there. What matters is whether it comes early enough to be used.
#
# Over many queries we record the target's rank among all tokens, and average 1/rank. This **mean reciprocal rank** (MRR) is 1 if the target is always first, and 0.5 if it is always second.

# %% tags=["remove-input"]
figures.lenses(composition)

# %% [markdown]
# Each line is one seed, over 300 queries. The right-hand panel starts high for a dull reason: layer 0 is little more than the embedding of $r_2$.
#
# ## Is the state used? Causal tracing
#
# A state can hold the bridge and be ignored. To find out, we interfere:
#
# 1. Change one word of the query, so that the answer is another, and keep that run's states.
# 2. Run the original query, with **one** state taken from the changed run.
# 3. See whether the answer changes.

# %%
other = circuits.perturbed(world, query, "r1")
donors = states(model, world.prompts(other))

answers = {}
for layer in range(layers + 1):
    with planted(model, donors, layer, slice(1, 2)):  # S[layer, r1] is the other run's
        answers[f"layer {layer}"] = world.vocabulary[circuits.top(model, prompt).item()]

print(*world.read(query), f"with r{other.slots['r1'][0]} in place of the first relation")
answers

# %% [markdown]
# The original answer must return at the top layer, since no block is left to read the planted state. If it returns sooner, the information had already moved on. A state's **causal strength** is the share of 300 training queries whose answer it changes. Here is every state, before and after grokking.

# %% tags=["remove-input"]
figures.maps(run)

# %% [markdown]
# The right-hand panel is what grokking built. A model that has only memorised can mix the three words anywhere. One that composes must leave the bridge at $r_1$ until it is ready, so look for growth high in the middle column. (A fall is coloured like no change; read its number.)
#
# Drag the slider to watch both tools through training.


# %% tags=["remove-input"]
def through_training(run):
    steps = run.history["step"]
    stops = np.unique(np.linspace(1, len(steps) - 1, 9).round().astype(int))
    return explorer("Training step", {steps[i]: figures.maps_at(run, i) for i in stops})


through_training(run)

# %% [markdown]
# And here is the split layer alone, for every seed. The paper's account is that the bridge is already there when training is fitted, and that grokking is the upper layers learning to use it. Compare what the purple lines do after the grey one.

# %% tags=["remove-input"]
figures.formation(composition)

# %% [markdown]
# The links of the opening picture take one more pass. We plant a state, note what that does to a state one block up, and then plant only that second state. Links weaker than 0.2 are not drawn.
#
# ## A test that the paper does not make
#
# That a changed state changes the answer is weak evidence: noise would do the same. But the circuit makes a sharp prediction. Take two queries with the same $r_2$, and plant the donor's state at $r_1$ in the host. If that state *is* the bridge, the host should now give **the donor's answer**.

# %%
donor = world.sample("id_test", 1)
hosts = world["id_test"]
fits = (hosts.slots["r2"] == donor.slots["r2"]) & (hosts.slots["t"] != donor.slots["t"])
host = hosts[[fits.argmax()]]

said = {"host": world.read(host)[0], "donor": world.read(donor)[0]}
for layer in range(layers):
    with planted(model, states(model, world.prompts(donor)), layer, slice(1, 2)):
        answer = circuits.top(model, world.prompts(host)).item()
    said[f"planted at layer {layer}, the host says"] = world.vocabulary[answer]
said

# %% [markdown]
# Success in an early layer may only mean that the state still carries the donor's $h$ and $r_1$; exercise 2 tests for the bridge alone. Failure in a late one means that $r_2$ has already read the host's own bridge.
#
# The donors are test queries, so the model cannot have memorised their answers. And we can choose them: with an OOD first fact, an OOD second fact, or both.

# %% tags=["remove-input"]
figures.swaps(composition)

# %% [markdown]
# A small model may hand the bridge over in two blocks, which shows as two diagonal lines in the opening picture. Then a state planted at the split layer comes partly too late: the position of $r_2$ has already heard some of the host's own bridge. So the table below also plants one layer earlier.
#
# ## Why composition fails out of distribution
#
# We now have what we need. For each kind of query, is the bridge there, and does planting it give the answer?


# %% tags=["remove-input"]
def row(name):
    found = []
    for run in composition:
        at = curves.split_layer(run)
        lens, swap = run.measurement("lens")[name], run.measurement("swap")["r1"][name]
        found.append([lens["bridge"][at], swap[at], swap[max(0, at - 1)]])
    bridge, there, earlier = zip(*found, strict=True)
    return [figures.LABELS[name], number(bridge, 2), percent(there), percent(earlier)]


table(
    ["For each seed", "MRR of the bridge", "Planted at the split", "One layer earlier"],
    map(row, run.measurement("lens")),
)

# %% tags=["remove-input"]
Text(
    f"With no planting, the model answers {percent([r.metrics['first_ood'] for r in composition])} of the chains whose first "
    f"fact is OOD, and {percent([r.metrics['second_ood'] for r in composition])} of those whose second is."
)

# %% [markdown]
# The telling row is the one where only the second fact is OOD. Its bridge comes from an ordinary ID fact, so nothing is wrong with the first hop. If the answer still does not come, then the upper layers do not have the second fact.
#
# Why would they? An atomic query is answered by the lower layers, at $r_1$. A fact is needed *above* the split only when it is the second hop of a training inference, and an OOD fact never is. On this account the model stores its knowledge twice, and the second copy has holes.
#
# The paper adds that the first hop works just as well on OOD facts. Check that in the row where only the first fact is OOD. Such a fact is only ever needed at the very top, as an answer, so nothing forces a small model to have it ready in time to be a bridge. Claim R7 asks for both halves of the account.
#
# ## Comparison needs no second copy
#
# A comparison `a <q> e1 <mask> e2` also needs two facts. But neither depends on the other, so nothing stops the lower layers from looking both up at once.

# %% tags=["remove-input"]
figures.circuit(comparison[0])

# %% [markdown]
# Look for two columns that rise side by side, one from each entity, and meet only above the split. The layers after that need to know how to compare two *values*, and nothing about entities. So it should make no difference to them whether a fact was OOD.
#
# The lens can check. `v1` and `v2` are the two values, and if OOD facts are looked up like any other, the red lines will lie on the blue. The paper also finds the attribute's three answer tokens (less, equal, more) waiting at `a`. **Recall@3** is the share of them that are among that state's top three.

# %% tags=["remove-input"]
figures.lenses(comparison)

# %% tags=["remove-input"]
figures.maps(comparison[0])

# %% [markdown]
# As in the paper, the column for `a` includes the `<q>` after it, and that for `e1` includes `<mask>`.
#
# Bear in mind that a low lens score is weak evidence. The lens reads only what is written in the output's own code, and a model is free to keep a value in another. Tracing does not have that blind spot.
#
# ## What we found
#
# With the default settings, composition runs in sequence, and its second hop lacks the facts that it never practised on. In comparison neither look-up waits for the other, so both can use the lower blocks, which have every fact. On one seed the lens reads the second value too weakly for claim R11. [Chapter 8](08_concept_encoding.ipynb) returns to learning from the prompt.
#
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(c for c in reasoning.CLAIMS.values() if c.chapter.startswith("07")))

# %% [markdown]
# ## Exercises
#
# **1.** Which blocks can composition not do without? Silence each MLP in turn, at every position, and score the atomic facts and the ID test.

# %% tags=["hide-cell"]
rows = []
for layer in range(layers):
    with hooks(model, {f"blocks.{layer}.mlp_out": patch(0.0)}):
        right = [
            reasoning.correct(model, world, world.sample(name, 300)).float().mean()
            for name in ("id_atomic", "id_test")
        ]
    rows.append([layer + 1, *map(percent, right)])
table(["Without the MLP of block", "Atomic facts", "ID test"], rows)

# %% [markdown]
# **2.** If the state at $r_1$ is the bridge and nothing else, two facts with the same tail should be interchangeable. Give each test query the split-layer state of *another* ID fact that leads to its bridge.

# %% tags=["hide-cell"]
queries, facts = world.sample("id_test", 300), world["id_atomic"].slots
leads = facts["t"] == queries.slots["bridge"][:, None]
leads &= facts["h"] != queries.slots["h"][:, None]
queries, found = queries[leads.any(1)], leads[leads.any(1)].argmax(1)
twins = queries.replace(h=facts["h"][found], r1=facts["r1"][found])

with planted(model, states(model, world.prompts(twins)), split, slice(1, 2)):
    kept = circuits.top(model, world.prompts(queries)) == world.spell(queries, "t")[:, 0]
percent(kept.float().mean())

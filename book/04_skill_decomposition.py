# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. Taking the algorithm apart
#
# Ratio matching sounds like one step, but a transformer has to build it from attention and MLPs. [He et al.](https://arxiv.org/abs/2406.02550) describe in-context modular arithmetic as three skills:
#
# 1. **Map** each number to its logarithm, which turns multiplication and division into addition and subtraction.
# 2. **Rescale** an example: find $c$ such that the query is $c$ times its input, and multiply its $z$ by $c$.
# 3. **Combine** several rescaled examples by adding them.
#
# The first two make ratio matching. All three make regression. Which does a model have, and where are they kept?
#
# To see, fix an unseen task and some examples, and ask *every* possible query. The slider adds examples. The rows are the two-block and four-block twins of [chapter 3](03_shot_scaling.ipynb).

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
p: int = None  # the modulus, a prime; None keeps the scale's own
n_tasks: int = None  # tasks seen in training
alpha: float = None  # share of the inputs seen in training
depth: int = None  # blocks in the shallow model
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME

# %% tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, p=p,
    n_tasks=n_tasks, alpha=alpha, depth=depth, steps=steps, checkpoint=checkpoint, run=run,
)  # fmt: skip
study = modular.Study("analysed", "deep", "twin", "undirected", "plain", **given)

# %% tags=["hide-cell"]
import inspect

import numpy as np
import torch
from grokking_book import questions
from grokking_book.core import hooks, patch, run_with_cache
from grokking_book.display import Text, explorer, missed_stages, percent, table, verdicts
from grokking_book.modular import arithmetic, figures, oracles, voting

shallow = study.subjects("analysed")
first, both = shallow[0], study.compared("analysed", "deep")

# %% tags=["remove-input"]
deep = study.subjects("deep")
twins = [deep] if study.alone else [study.subjects("twin"), deep]
stops = sorted({min(shots, deep[0].data.shots) for shots in (1, 2, 3, 5, 7, 9)})
explorer(
    "Examples",
    {shots: figures.grids_by_seed(twins, shots) for shots in stops},
    start=len(stops) // 2,
)

# %% [markdown]
# Each example lights up one line through the origin, which wraps round the grid and so looks like a scatter. Those are the black squares. Sparse green is luck, at a rate of $1/p$. Green that fills the gaps is regression.
#
# With the default settings, **four blocks fill the square, and two mostly light a few lines**. The exception is the two-block model of seed 0, which has picked up part of the skill.
#
# At the paper's own modulus the lines are easier to see. Here is a two-block model there, beside ratio matching.

# %% tags=["remove-input"]
stops = sorted({min(shots, first.data.shots) for shots in (1, 2, 4, 8, 13, 31)})
explorer(
    "Examples",
    {shots: figures.query_grids([first], shots) for shots in stops},
    start=len(stops) // 2,
)

# %% tags=["remove-input"]
Text(f"This is the model that we call {first.label}. {study.caveat()}")

# %% [markdown]
# ## The three skills, by hand
#
# Modulo 7 the powers of 3 are $1, 3, 2, 6, 4, 5$: every number but zero. So each of those has a *logarithm*, the power that gives it. [Chapter 5](05_circle_of_circles.ipynb) has more on this.

# %%
log = {pow(3, k, 7): k for k in range(6)}  # skill 1: map


def rescale(example, x):  # skill 2: z * x / (the example's x), by adding logarithms
    return pow(3, log[example[2]] + log[x] - log[example[0]], 7)


one, two = (1, 2, 5), (3, 1, 4)  # two examples of z = 2x + 5y
{
    "(2, 4) is 2 * one": rescale(one, 2),
    "(5, 5) is 2 * one + two": (rescale(one, 2) + rescale(two, 3)) % 7,  # skill 3: combine
}

# %% [markdown]
# The third skill is the awkward one. Logarithms make products easy, but say nothing simple about sums, so a model needs a second way to represent numbers.
#
# ## Which skills does each model have?
#
# Averaging over many tasks, we split the queries in two. The matchable ones need skills 1 and 2. The rest need skill 3.

# %% tags=["remove-input"]
groups = (
    [shallow]
    if study.alone
    else [study.subjects(role) for role in ("analysed", "deep", "twin", "plain")]
)
tested = first.data.hardest if study.checkpoint else "ood_train"
figures.skill_curves(groups, tested)

# %% [markdown]
# The last panel is a two-block control, trained with no curriculum. Look for a purple line that leaves chance. But it can rise above chance without any adding. Divide each example by its $x$: $z/x = a + b \cdot y/x$. Unless $b = 0$, different lines give different values of $z/x$, so a model can *rule out* the values that it has seen on other lines. At small $p$ that alone is worth a good deal, and it is the baseline to beat.


# %%
def by_elimination(triples, p):
    """Accuracy on unmatchable last queries of guessing among the values of z/x not yet seen."""
    scores = []
    for *context, (x, _, z) in triples[~oracles.matchable(triples, p)[:, -1]].tolist():
        seen = {w * pow(u, -1, p) % p for u, _, w in context if u}
        options = (
            seen if len(seen) == 1 else set(range(p)) - seen
        )  # one value on every line means b = 0
        scores.append(
            (z * pow(x, -1, p) % p in options) / len(options) if x and options else 1 / p
        )
    return np.mean(scores)


table(
    ["Unmatchable queries, last shot", "Each seed", "Elimination", "Chance"],
    [
        [
            group[0].label,
            percent(
                [subject.measure("shots")[tested]["unmatchable"][-1] for subject in group]
            ),
            percent(by_elimination(group[0].data.sets[tested], group[0].p)),
            percent(1 / group[0].p),
        ]
        for group in groups
    ],
) if first.data.is_linear else None

# %% [markdown]
# ## How does it combine them?
#
# The paper names the behaviour and leaves the circuit open, so this section is our own, and so is its claim, X7.
#
# The textbook way is to **solve from two**: pick two examples on different lines, and solve for $a$ and $b$. But our curriculum suggests another, which needs no adding of answers at all. Keep a *channel* for each direction $r$, and let every example tell that channel what the scale would be:
#
# $$s = \frac{z}{x + ry}.$$
#
# In the true direction's channel the examples all agree, and in the others they scatter. So **take a vote**. Modulo 7, the examples $(1, 2, 5)$ and $(3, 1, 4)$ tell channel $r = 1$ that $s$ is 4 and 1. They tell channel $r = 6$ that it is 2 and 2, and indeed the rule is $2x + 5y = 2\,(x + 6y)$.
#
# Here is that vote, on the clocks of [chapter 5](05_circle_of_circles.ipynb), where dividing is turning back and agreement is a long sum of hands.

# %% tags=["remove-input"]
Text(f"```python\n{inspect.getsource(voting.written_vote)}```")

# %% [markdown]
# With true labels, both ways are always right, so agreeing with either proves nothing. Wrong labels part them. A vote shrugs off a lie anywhere. A solver that uses two examples is ruined by a lie in either of them, whichever two it picks, and ignores the rest.

# %% tags=["remove-input"]
linear = first.data.is_linear
figures.rivals(deep) if linear else Text("These tests do not apply to your rule.")

# %% tags=["remove-input"]
rivals = [subject.measure("rivals") for subject in deep if linear]
rests = np.array([found["relied_on"]["model"] for found in rivals], dtype=float)
Text(
    f"Of the model's right answers, {percent(rests[:, 0])} survive a lie at any one example, and "
    f"{percent(rests[:, 2:3])} rest on exactly two. With two lies it solves "
    f"{percent([found['accuracy']['model'][2] for found in rivals])}, where solving from two gives "
    f"{percent(rivals[0]['accuracy']['pair'][2])} and the vote {percent(rivals[0]['accuracy']['vote'][2])}."
) if linear else None

# %% [markdown]
# With the default settings the model is neither. It has no chosen pair: a quarter to a half of its right answers survive a lie anywhere, and it gets better with every example after the second. But it is far more fragile than the vote, and with several lies it does little better than solving from two. It pools its examples, and pools them noisily.

# %% tags=["remove-cell"]
if study.as_shipped and not study.alone:  # what the prose says of the shipped runs
    lied = np.array([found["accuracy"]["model"][2] for found in rivals])
    assert ((rests[:, 0] > 0.2) & (rests[:, 0] < 0.55)).all()
    assert (lied < 0.85).all()

# %% [markdown]
# Next we look inside. Take two prompts with the same inputs and different tasks, and copy some states from one into the other. If the answer becomes the donor's, those states carried the task.

# %% tags=["remove-input"]
figures.transplants(deep) if linear else None

# %% [markdown]
# With the default settings, the task sits in the examples' $z$ tokens after block 1, and reaches the query's $y$ bit by bit over the other three. So if there are channels, they are at one of those tokens. At each we fit a linear *clock* for the channel of the task's own direction. Then we turn it one step, which should multiply the answer by the logarithm's base. The slope $z/x$, which ratio matching uses, shows what the same method finds when something is there.

# %% tags=["remove-input"]
sites = [subject.measure("channels") for subject in deep if linear]
table(
    [
        "At its best block, for each seed",
        "A probe reads it",
        "Turning it steers the answer",
    ],
    [
        [
            f"the {clock}, at {token}",
            *(
                percent(
                    [
                        max(
                            row[test] or 0
                            for row in rows
                            if (row["clock"], row["token"]) == (clock, token)
                        )
                        for rows in sites
                    ]
                )
                for test in ("read", "turned")
            ),
        ]
        for token in ("every z", "the query's y")
        for clock in ("channel", "slope")
    ],
) if linear else None

# %% [markdown]
# With the default settings, **we do not find the channels** as clocks at the $z$ tokens. Each example's slope can be read at its $z$ token, as in a two-block model, and turning it steers from a third to nearly all of the answers. A channel is read poorly and steers almost nothing. At the query's $y$ even the slope steers nothing, so the test is silent there. So the model starts from ratio matching's lines and slopes, and combines them in a code that we have not cracked. That is a good problem to take home.

# %% tags=["remove-cell"]
if study.as_shipped and not study.alone:  # what the prose says of the shipped runs
    for rows in sites:
        assert max(row["turned"] for row in rows if row["clock"] == "channel") < 0.15
        assert max(row["read"] for row in rows if row["clock"] == "slope") > 0.8

# %% [markdown]
# ## Where the heads look
#
# To rescale, a model must first gather each example's $x$, $y$ and $z$ in one place, and then find the example on the query's line. Both are jobs for attention.

# %% tags=["remove-input"]
explorer(
    "Model", {subject.label: figures.attention_maps(subject) for subject in both}, start=0
)

# %% [markdown]
# A stripe beside the diagonal is a head that reads a fixed distance back. Scattered dots are a head that chooses by content. The table averages over sequences. Its first two columns are for whichever of $x$, $y$ and $z$ looks back most, so they can add to over 100%. Its last column is the weight that a query puts on examples from its own line, when there is one.

# %% tags=["remove-input"]
habits = {name: np.array(values) for name, values in first.measure("attention").items()}
table(
    [first.label, "One back", "Two back", "Own line"],
    [
        [
            f"layer {layer + 1}, head {head + 1}",
            *(
                percent(habits[name][layer, head])
                for name in ("one_back", "two_back", "own_line")
            ),
        ]
        for layer, head in np.ndindex(habits["own_line"].shape)
    ],
)

# %% [markdown]
# ## What the neurons compute
#
# To match lines, something must compute the ratio $y/x$. We draw a neuron as a $p \times p$ image of its activation for every query. Vertical stripes depend on $x$ alone and horizontal ones on $y$. A neuron of the ratio is constant along lines through the origin, which wrap into a lattice of dots.

# %% tags=["remove-input"]
explorer(
    "Model", {subject.label: figures.neuron_gallery(subject) for subject in both}, start=0
)

# %% [markdown]
# The titles give the share of a neuron's variance that $x$, $y$ or the ratio explains, leaving out the row and column of zero. The first four columns are the best cases in their layer, so the fifth shows the median neuron, to keep us honest.
#
# If the ratio is written into the *residual stream*, the vector that each token carries from block to block, two queries on one line should have similar states. Sorting the queries by ratio would then put red squares on the diagonal. A panel that is red nearly everywhere barely tells the ratios apart.

# %% tags=["remove-input"]
explorer("Model", {subject.label: figures.similarity(subject) for subject in both}, start=0)

# %% tags=["remove-input"]
table(
    ["Mean cosine", "Block", "Same ratio", "Different ratios"],
    [
        [subject.label, block + 1, f"{same:.2f}", f"{different:.2f}"]
        for subject in both
        for block, (same, different) in enumerate(
            zip(*subject.measure("similarity").values(), strict=True)
        )
    ],
)

# %% [markdown]
# ## Which heads matter?
#
# Pictures show what a part does, not whether the model needs it. So we remove a head: we replace its output by its mean over many sequences, which keeps its typical size and erases its information. (By convention the heads' output is called `z`, which has nothing to do with our $z$.)

# %%
triples = first.data.sets[first.data.hardest][:128]
_, cache = run_with_cache(
    first.model,
    arithmetic.tokens(first.data.sets[first.data.familiar][:128]),
    ["blocks.0.z"],
)
mean = cache["blocks.0.z"].mean(0).to(first.model.device)  # [tokens, heads, head size]

with hooks(first.model, {"blocks.0.z": patch(mean[:, 0], np.s_[:, :, 0])}):
    print(
        "Without layer 1, head 1:",
        percent(modular.score(first.model, triples).summary()[first.data.metric]),
    )

# %% [markdown]
# The same for every head, on more sequences. Dark cells are heads that the model cannot do without.

# %% tags=["remove-input"]
explorer(
    "Model", {group[0].label: figures.ablation(group) for group in groups[:2]}, start=0
)

# %% [markdown]
# ## Does it ever find the rule?
#
# A ratio matcher has no need to find $a$ and $b$. We fit a *probe*, a linear classifier, to each block's output at the query, and test it on other sequences. Two controls bracket the result: shuffled labels, which must fail, and the query's own $x$, which should succeed.

# %% tags=["remove-input"]
names = {
    "a": "a",
    "b": "b",
    "scale": "the scale factor c, at one shot",
    "x": "the query's x",
}
table(
    [
        f"Probe for (chance {percent(1 / first.p)})",
        "After each block",
        "With shuffled labels",
    ],
    [
        [names[target], percent(found["true"]), percent(found["shuffled"])]
        for target, found in first.measure("probes").items()
    ],
)

# %% [markdown]
# A failed probe shows only that something is not *linearly* readable at that place. In particular $c$ need not be stored at all: a model can compute $z/x$ for the example and multiply by the query's $x$.
#
# ## What we found
#
# With the default settings, the shallow model gathers each example and computes its ratio in its first block, and fetches the example with the query's ratio in its second. No linear probe at its query finds $a$ or $b$. The deep model also combines examples, though not by the channels that we expected. [Chapter 5](05_circle_of_circles.ipynb) shows how a model divides, and finds the *circle head* that claim G13 removes.

# %% tags=["remove-input"]
missed_stages(study.used, "p", "depth")

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given. With the default settings, G6 fails although the deep model regresses on every seed. It asks for a lead of 30 points over the two-block twin, and seed 0's twin is too good for that. It also asks for chance at two shots, as in the paper, and our model is ahead of the paper's there.

# %% tags=["remove-input"]
claims = [modular.CLAIMS[name] for name in ("G6", "G10", "G11", "G12", "G13", "G14")]
verdicts(study.judge([*claims, questions.CLAIMS["X7"]]))

# %% [markdown]
# ## Exercises
#
# **1.** Heads can cover for each other, so removing one at a time understates them. Remove *all* the heads of the last layer.

# %% tags=["hide-cell"]
name = f"blocks.{first.model.config.layers - 1}.z"
_, cache = run_with_cache(first.model, arithmetic.tokens(triples), [name])
with hooks(first.model, {name: patch(cache[name].mean(0).to(first.model.device))}):
    print(percent(modular.score(first.model, triples).summary()[first.data.metric]))

# %% [markdown]
# **2.** Ratio matching does not need the examples to share a task. Give every example a random $z$, and see how often the model still agrees with the oracle on queries that have exactly one example on their line.

# %% tags=["hide-cell"]
scrambled = triples.clone()
scrambled[..., 2] = torch.tensor(
    np.random.RandomState(0).randint(first.p, size=triples.shape[:2])
)
lines = arithmetic.line_of(triples[..., :2], first.p)
single = (lines[:, :-1] == lines[:, -1:]).sum(1) == 1
agree = modular.predict(first.model, scrambled).argmax(-1) == oracles.ratio_matching(
    scrambled, first.p
).argmax(-1)
percent(agree[single, -1].float().mean())

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 8. First work out what kind of problem it is
#
# Hand a student a page of worked examples, and they have two jobs: to see what kind of problem this is, and then to solve that kind. Does a transformer that learns [in context](glossary.md#in-context-learning) do the same? And if it does, can we see it make up its mind?
#
# We train a small model on regression problems of four kinds, and never tell it which is which. Top left is its error as it trains, and top right is how well the kind can be read from its inner states, which we shall call *decodability*. The kinds are named B1 to B4. In the maps below, each dot is its state after reading one problem, at the three steps that are ringed above. States that are close in the model are drawn close on the page (a [t-SNE](glossary.md#t-sne) map), and we coloured them by kind afterwards.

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
n_bases: int = None  # kinds of problem, each with four coordinates; None keeps four
noise: float = None  # standard deviation of the noise on y
hint: float = None  # share of early sequences with only positive weights, a short cut
depth: int = None  # transformer blocks
width: int = None  # size of the residual stream
heads: int = None  # attention heads in a block
steps: int = None  # training steps
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import concepts
from grokking_book.notebook import parameters

study = concepts.Study(
    "regression",
    "regression_further",
    "dense",
    "paper_tokens",
    "hinted",
    "small",
    "small_adamw",
    "small_six",
    "six_bases",
    "six_hinted",
    "overlapping",
    "families",
    **parameters(globals()),
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
import torch
from grokking_book.concepts import Problems, curves, encoding, figures, oracles
from grokking_book.core import by_label, correlation, decodability, hooks, probe, shuffled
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

runs = study.seeded("regression", weights=True)
control = study.single("dense", weights=True)
run = runs[0]
model, task, layer = run.model(device=device), curves.task_of(run), curves.best_layer(run)
seeds = {f"seed {one.config.seed}": one for one in runs}
models = seeds | {"the control": control}
every = {f"seed {one.config.seed}": one for one in study.every_seed("regression")}

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.emergence(run)

# %% [markdown]
# **Yes. After a long plateau, the model's states suddenly sort themselves by the kind of problem, and its error drops at the same moment.** Notice that each kind ends as two arms, on opposite sides of the centre. That shape will matter. This is seed 0, the first of five runs from different random starts, and we shall see that they get there by different roads.
#
# [Han et al. (2025)](bibliography.md) call the first job **concept encoding** and the second **concept decoding**, and they claim that the two are learned together. This chapter builds their tools one by one: a way to measure the sorting, a way to plant a false belief, and a way to find which heads do the work.
#
# **Before you start.** You need least squares and Bayes' rule, and [chapter 0](00_the_model.ipynb) for the transformer and its hooks. Nothing from the first two papers is required, though [chapter 3](03_shot_scaling.ipynb) introduces the idea of comparing a model with hand-written solvers. Allow about 40 minutes to read, and 40 for the exercises. A first reading can skip "Where in the model?" and "Where it breaks".
#
# ## The task
#
# Start with a small case. I choose secret weights $w = (2, -1, 0, 0)$. You show me $x = (1, 3, 5, 2)$, and I answer $2 \cdot 1 - 1 \cdot 3 = -1$. The last two coordinates made no difference. If you knew that in advance, you would have two unknowns to find and not four.
#
# The real task is the same, but larger. An input has 16 coordinates, in four groups of four. Each group is called a [basis](glossary.md#basis): B1 is coordinates 1 to 4, B2 is 5 to 8, and so on. For each sequence we pick one basis $b$, draw fresh weights on it, and leave the rest at zero:
#
# $$y = w \cdot x + \varepsilon, \qquad w_i = 0 \text{ outside } b.$$
#
# The inputs and the four live weights are standard normal, and the noise $\varepsilon$ has a standard deviation of $\sigma = 0.1$. The basis is the hidden *concept*. This is the sampler that makes our test sequences:

# %% tags=["remove-input"]
code_of("concepts.mixture.held_out", "concepts.mixture.outputs")

# %% [markdown]
# The line that matters is the one that makes `weights`: `bases(config)` has a row of zeros and ones for each basis, and multiplying by it switches twelve weights off. Training draws new sequences at every step, so there is nothing to memorise.
#
# The model reads 20 examples as $x_1, y_1, x_2, y_2, \dots$, one vector to a token, and at each $x$ it predicts the $y$ that follows. The examples that it has seen by then are its [shots](glossary.md#shot). Ours has five [blocks](glossary.md#block), where the paper's has twelve, and to spare it some work each $y$ token repeats its $x$. [Later](#is-it-the-tokens) we take that help away.
#
# ## How would you solve it?
#
# Ignore the bases, and you have 16 unknowns and need 16 examples. If you are told the basis, four will do. What if you have to work it out? Take one real sequence, fit each basis to its first few examples, and see how far each fit misses.

# %%
problems = task.sample  # 100 sequences of each basis, as .x, .y and .basis
x, y = problems.x[0].double(), problems.y[0].double()  # this one is from B1


def miss(basis, shots):
    seen = x[:shots, basis.bool()]  # only this basis's coordinates
    weights = torch.linalg.pinv(seen) @ y[:shots]  # least squares
    return (seen @ weights - y[:shots]).norm().item()


misses = {shots: [miss(basis, shots) for basis in task.bases] for shots in (4, 5, 6)}
table(["Shots", *task.names], [[k, *map(decimals, row)] for k, row in misses.items()])

# %% tags=["remove-cell"]
if study.as_shipped:
    assert max(misses[4]) < 1e-6
    assert np.argmin(misses[5]) == np.argmin(misses[6]) == 0

# %% [markdown]
# With four examples every basis fits perfectly, since any four equations in four unknowns have a solution. From the fifth on, the true basis fits best. So working out the concept costs only one or two examples more than being told it.
#
# We turn these ideas into [oracles](glossary.md#oracle), hand-written solvers to hold the model against. The first is **[ridge](glossary.md#ridge) regression**. With the inputs so far as the rows of $X$, it estimates
#
# $$\hat w = (X^\top X + \lambda I)^{-1} X^\top y$$
#
# and predicts $\hat w \cdot x$. If each weight has a variance of $v$, the best penalty is $\lambda = \sigma^2 / v$. A solver that ignores the bases sees weights that are live a quarter of the time, so $v = 1/4$ on every coordinate. One that is **told the basis** has $v = 1$ on four coordinates, and drops the others. One function serves both:

# %% tags=["remove-input"]
code_of(oracles.regress, oracles.ridge, oracles.told_the_basis)

# %% [markdown]
# `regress` gets all 20 predictions at once, by a short cut. The $y$ of a sequence are jointly Gaussian, and the Cholesky factor of their `covariance` splits each into the part that the earlier ones predict and a `surprise`. In exercise 1 you will check that this is the formula above.
#
# The **[Bayes-optimal](glossary.md#bayes-optimal)** solver is not told the basis, so it runs one regression for each. That for basis $b$ predicts $\hat y_b$, and gave each earlier answer $y_j$ a probability density $p_b$. The solver trusts each by how well it has predicted so far:
#
# $$P(b \mid \text{shots}) \propto \prod_j p_b(y_j \mid \text{earlier}),$$
#
# $$\hat y = \sum_b P(b \mid \text{shots}) \, \hat y_b.$$

# %% tags=["remove-input"]
code_of(oracles.each_basis, oracles.bayes)

# %% [markdown]
# The product becomes a `cumsum` of logarithms, and the `softmax` makes the four probabilities add up to one. Here are the paper's two jobs in their purest form: `belief` is concept encoding, and the four regressions are concept decoding. How quickly does the belief settle?

# %%
_, belief = oracles.each_basis(problems, task.config)  # [sequences, shots, bases]
in_the_truth = belief[torch.arange(len(belief)), :, problems.basis].mean(0)
table(["Shots", *range(8)], [["Belief in the truth", *map(percent, in_the_truth[:8])]])

# %% tags=["remove-cell"]
if study.as_shipped:
    assert in_the_truth[4] < 0.9 < in_the_truth[5]

# %% [markdown]
# It is all but sure after five shots. It even leans the right way sooner, because a wrong basis tends to need implausibly large weights.
#
# ## The plateau
#
# Look again at the opening curve. The model quickly learns a rough regression on all 16 coordinates, and then creeps for thousands of steps. Why should the bases be so hard to find? A weight is as often negative as positive, so over many sequences no coordinate is correlated with $y$. The basis shows only in the *size* of a sequence's own weights, so the model has to estimate those before it gains anything by sorting them. Had we stopped early, we would have said that a model this small cannot do it.
#
# Any run that trains for so long changes in many ways, so we want a [control](glossary.md#control): the same model, trained as long, on problems with **one dense basis**. All 16 weights are live, and scaled so that $y$ is as large as before. Its sequences are labelled B1 to B4 too, but the labels mean nothing. Whatever we find in our models and not in the control is owed to the bases.
#
# ## Which solver is the model like?
#
# We score a prediction by its squared error. Always answering zero costs about 4, one for each live weight. Error against shots is a fingerprint: each method leaves its own curve. Two more solvers complete the line-up. **Least squares** is ridge with no penalty, and goes wild near 16 shots, where it fits the noise exactly. **[Lasso](glossary.md#lasso)** expects few non-zero weights, but does not know which go together.

# %% tags=["remove-input"]
figures.shots({"our models": runs})

# %% [markdown]
# **The models have learned to use the bases.** Averaged over 5 to 10 shots, every seed is far better than ridge, and beats lasso too, which takes knowing which coordinates go together. The log scale shows what is missing: they stay above the Bayes-optimal solver, and with enough shots lasso overtakes them. The table adds our models early in training, when they were worse than lasso and about as good as ridge at best.

# %% tags=["remove-input"]
early = curves.early_step(run)
solvers = run.measurement("oracles")
errors = (
    {
        f"{name}, step {early:,}": one.measurement("errors", early)
        for name, one in seeds.items()
    }
    | {f"{name}, trained": one.measurement("errors") for name, one in seeds.items()}
    | solvers
)
table(
    ["Squared error", "Over 5 to 10 shots", "At the last shot"],
    [
        [name, decimals(curves.telling(error).mean()), decimals(np.mean(error, 0)[-1])]
        for name, error in errors.items()
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    middling = {name: curves.telling(error).mean() for name, error in errors.items()}
    for name in seeds:
        ours = middling[f"{name}, trained"]
        assert middling["Bayes-optimal"] < ours < 0.7 * middling["lasso"]
        assert (ours < (middling["lasso"] + middling["told the basis"]) / 2) == (
            name != "seed 1"
        )
        assert np.mean(errors[f"{name}, trained"], 0)[-1] > np.mean(solvers["lasso"], 0)[-1]
        assert (
            middling[f"{name}, step {early:,}"]
            > 0.9 * middling["ridge"]
            > middling["lasso"]
        )

# %% [markdown]
# The paper's larger model ends up like the solver that is told the basis. Over 5 to 10 shots, seeds 0 and 2 are nearer to that solver than to lasso. Seed 1, the highest blue curve, has twice their error, and a look inside will show why.
#
# ## Can the basis be read off?
#
# Now we look inside. The opening map showed clusters, but a map can flatter, so we want a number. The idea is to judge a state by the company that it keeps. Take the [residual stream](glossary.md#residual-stream) at the last token of a sequence, and find the ten other sequences whose states are nearest. We call the stream after block 1 *layer* 1, and so on. Below, `model` is the first seed's, and `layer` is where its bases are clearest, of the layers that a later block reads: layer 4.

# %%
states = encoding.last_states(model, problems)["y"][layer - 1]  # [sequences, width]
distance = (states - states[0]).norm(dim=1)
nearest = distance.argsort()[1:11]  # the very nearest is the sequence itself
print("This sequence:", task.names[problems.basis[0]])
print("Its neighbours:", *(task.names[basis] for basis in problems.basis[nearest]))

# %% [markdown]
# The neighbours vote, and the sequence counts as decoded if its own basis wins. Do that for all $N$ sequences, and the share that is decoded is the [decodability](glossary.md#decodability):
#
# $$D = \frac{1}{N} \sum_{i=1}^{N} \mathbf{1}\big[\operatorname{vote}(i) = b_i\big].$$
#
# With four bases, chance is 0.25.

# %% tags=["remove-input"]
code_of(encoding.last_states, decodability)

# %% [markdown]
# `masked_fill` puts each point infinitely far from itself, so that it cannot vote in its own election. `votes` counts, for each neighbour, how many of the ten agree with it. Since `argmax` takes the first of equals, a tie goes to the nearest.
#
# Any measure should be tried where there is nothing to find, so we also shuffle the labels.

# %%
for name, labels in {"true": problems.basis, "shuffled": shuffled(problems.basis)}.items():
    print(f"With {name} labels: {decodability(states, labels).float().mean():.2f}")

# %% tags=["remove-cell"]
if study.as_shipped:
    assert layer == 4
    assert 0.87 < decodability(states, problems.basis).float().mean() < 0.93
    assert decodability(states, shuffled(problems.basis)).float().mean() < 0.3

# %% [markdown]
# The clusters are real: about nine states in ten lie among their own kind.
#
# ## Do knowing and solving arrive together?
#
# This is the paper's central claim. We follow each basis through training, with its decodability below and its [late error](glossary.md#late-error) above. That is the mean error over 10 to 19 shots, by when the examples have long settled the basis.

# %% tags=["remove-input"]
figures.training(models)

# %% [markdown]
# **They do. The error falls as the decodability climbs**, on every seed. Seed 2 leaves the plateau in less than half the time that seeds 0 and 1 take. Look closely at seeds 1 and 2: where two colours pull ahead in the lower panel, the same two pull ahead in the upper one. In the control, decodability stays at chance and the error never drops below ridge's line.
#
# The recipe was chosen with earlier trials of seeds 0 and 1 in view, so the table adds two more, seeds 3 and 4. Both leave the plateau in the same way, though seed 4 ends less decodable. We keep only their curves, so the tests that need a model's weights use the first three.


# %% tags=["remove-input"]
def for_each(named, rows):
    """A table with a column for each run, and a row for each function of a run."""
    return table(
        ["", *named], [[name, *map(read, named.values())] for name, read in rows.items()]
    )


for_each(
    every | {"the control": control},
    {
        "Decodability at the start": lambda one: decimals(one.curve("decodability")[0]),
        "It passes 0.6 at step": lambda one: number(
            one.reaches("decodability", curves.SEPARATE)
        ),
        "Decodability at the end": lambda one: decimals(one.metrics["decodability"]),
        "Its correlation with the error": lambda one: decimals(curves.with_error(one)),
        "Error at 10 shots": lambda one: decimals(one.metrics["error_at_10"]),
        "Ridge's error there": lambda one: decimals(curves.ridge_error(one)[:, 10].mean()),
    },
)


# %% tags=["remove-cell"]
def known_and_missed(one, step):
    """Each basis's decodability and late error at one step."""
    then = one.curve("step") == step
    return [
        curves.by_basis(one, metric)[:, then].flatten()
        for metric in ("decodability", "late_error")
    ]


if study.as_shipped:
    assert all(curves.with_error(one) < -0.9 for one in every.values())
    assert all(np.isfinite(curves.learned(one)).all() for one in every.values())
    assert 0.75 < every["seed 4"].metrics["decodability"] < 0.85
    stirs = [one.reaches("decodability", 0.4) for one in runs]
    assert 2 * stirs[2] < min(stirs[:2])
    for one, step in ((runs[1], 22_000), (runs[2], 8000)):
        known, missed = np.argsort(known_and_missed(one, step))
        assert {*known[2:]} == {*missed[:2]}
    assert control.curve("decodability").max() < 0.35
    assert not np.isfinite(curves.learned(control)).any()

# %% [markdown]
# Drag the slider to watch both happen in seed 0: the colours draw apart on the left while the blue curve sinks on the right.

# %% tags=["remove-input"]
explorer(
    "Training step", {step: figures.at_step(run, step) for step in (0, *run.snapshots)}
)

# %% [markdown]
# ## One basis at a time?
#
# The four bases are equally hard. Yet in two of the paper's three runs, one is learned long before the others. To look for that, we note the steps at which a run's first and last bases separate (a decodability of 0.6), and at which they beat ridge.

# %% tags=["remove-input"]
table(
    ["", "First basis, at step", "Last basis", "Ratio"],
    [
        [
            f"{name} {what}",
            number(steps.min()),
            number(steps.max()),
            number(curves.lag(steps), 1, "–"),
        ]
        for what, when in (("separates", curves.separated), ("beats ridge", curves.learned))
        for name, steps in zip(every, map(when, every.values()), strict=True)
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert (
        max(curves.lag(when(runs[0])) for when in (curves.learned, curves.separated)) < 1.1
    )
    for name, one in every.items():
        assert (curves.lag(curves.learned(one)) > 1.5) == (name == "seed 2")
    for name in ("seed 3", "seed 4"):
        assert 3000 < np.ptp(curves.separated(every[name])) < 4100
    assert (
        np.sort(curves.separated(runs[2]))[1]
        < 5500
        < 11_000
        < curves.separated(runs[2]).max()
    )
    assert [name for name in every if curves.stands_alone(every[name])] == ["seed 4"]
    assert np.diff(np.sort(curves.separated(every["seed 4"])))[0] < 1000
    assert (curves.by_basis(runs[1], "decodability")[:, -1] > curves.SEPARATE).sum() == 2

# %% [markdown]
# **It depends on the seed, as in the paper.** Seed 0 learns all four together. Seed 2 learns B1 and B2 first, and has all four only some 6,000 steps later. Seeds 3 and 4 lie between, with gaps of 3,000 to 4,000 steps. Seed 1 beats ridge on all four, but ends with only two of them separate. To see what it confuses, we go back to the vote, and count whose neighbours are whose.


# %%
def neighbours(model, layer):
    """A row for each basis: the share of its states' ten neighbours from each basis."""
    states = encoding.last_states(model, problems)["y"][layer - 1]
    nearest = torch.cdist(states, states).argsort(1)[:, 1:11]
    votes = torch.eye(len(task.names))[problems.basis[nearest]].mean(1)
    return by_label(votes.T, problems.basis).T  # the mean for each basis


weakest = min(runs, key=lambda one: one.metrics["decodability"])
company = neighbours(weakest.model(device=device), curves.best_layer(weakest))
table(
    [f"Seed {weakest.config.seed}", *(f"Neighbours from {name}" for name in task.names)],
    [[name, *map(percent, row)] for name, row in zip(task.names, company, strict=True)],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert weakest is runs[1]
    assert company[[0, 2], [0, 2]].min() > 0.55
    assert 0.3 < company[1::2, 1::2].min() <= company[1::2, 1::2].max() < 0.5

# %% [markdown]
# **Seed 1 has three concepts, not four.** B1 and B3 mostly keep to themselves, but a state from B2 is as likely to have a neighbour from B4 as from its own basis. A model that cannot tell those two apart must regress on all eight of their coordinates, which needs more examples. That would explain why their errors stay higher.
#
# So bases do separate at different times. The [verdict](#verdicts) on this claim, C1, asks for more: that on most seeds the last basis also takes 1.5 times as many steps as the first to beat ridge. Only seed 2 does that.
#
# ### Is it the optimiser?
#
# None of these runs has what the paper shows: *one* basis far ahead of the other three. Only seed 4 has a basis clearly apart on its own, and the next follows within 1,000 steps. One suspect is our optimiser. The paper trains with Adam. We use [Muon](glossary.md#muon), which takes as large a step where the gradient is faint as where it is strong, and so may help the laggards to keep up.
#
# AdamW, which is Adam with weight decay, is slow on the full task: in our one trial it was still on the plateau after 22,000 steps. So we compare the two on a **small task**, in which a basis has two coordinates and not four. Our main runs lower their learning rate towards the end, which lowers the error too, so here we keep it constant. Runs with the same seed start from the same weights and see the same batches. The first figure shows AdamW, and the second Muon, which gets half the steps.

# %% tags=["remove-input"]
small, adamw = study.seeded("small"), study.seeded("small_adamw")
names = {"adamw": "AdamW", "muon": "Muon"}
titles = {
    one.key: f"{names[one.config.train.optimizer]}, seed {one.config.seed}"
    for one in adamw + small
}
figures.training({titles[one.key]: one for one in adamw})

# %% tags=["remove-input"]
figures.training({titles[one.key]: one for one in small})

# %% tags=["remove-cell"]
if study.as_shipped:
    assert [*map(curves.stands_alone, adamw)] == [True, True, False]
    assert not any(map(curves.stands_alone, small))
    for one, step in ((adamw[0], 6000), (adamw[1], 16_000)):
        known, missed = known_and_missed(one, step)
        assert known.argmax() == missed.argmin() == 2
        assert missed[2] < 0.7 * np.delete(missed, 2).min()
    assert [np.isfinite(curves.separated(one)).sum() for one in adamw] == [4, 1, 0]
    assert adamw[2].metrics["late_error"] < 0.3
    assert 2000 < np.diff(np.sort(curves.separated(adamw[0])))[0] < 2500
    assert not any(np.isfinite(curves.learned(one)).any() for one in adamw + small)
    assert encoding.late(curves.ridge_error(adamw[0])).mean() < 0.04
    assert np.argsort(curves.separated(adamw[0]))[1] == 0
    assert curves.by_basis(adamw[0], "decodability")[1::2].max() < 0.7
    assert (curves.by_basis(small[1], "decodability")[:, -1] > 0.75).sum() == 2
    for one in small:
        assert one.reaches(-one.curve("late_error"), -0.3) < curves.separated(one).min()

# %% [markdown]
# **With AdamW, one basis goes first on two seeds of three, as in the paper.** On seeds 0 and 1, B3 separates and its error drops, while the other three wait. On seed 0, B1 follows some 2,000 steps later, and B2 and B4 only ever touch 0.6. On seed 1, the three are still waiting when the run ends, and on seed 2 no basis has separated by then. With Muon, no basis leads alone like that, though on seed 1 a pair does.
#
# The small task has a limit. With only eight coordinates in all, ten shots are enough without knowing the basis. So the error can fall before anything separates, as it does with Muon, and on AdamW's seed 2. And ridge (the dashed line) is so good that none of these models beats it. The verdict on C1 is measured against ridge, and so stays with the full task.
#
# ### Is it the tokens?
#
# The other suspect is the help that we gave: each of our $y$ tokens repeats its $x$. The paper does not give its format, but the work that it builds on puts $y$ in a token alone. The model must then learn to fetch the $x$ from the token before, or a $y$ tells it nothing about the weights. We go back to the full task and Muon, take the help away, and allow twice the steps.

# %% tags=["remove-input"]
bare = study.seeded("paper_tokens")
figures.training({f"y alone, seed {one.config.seed}": one for one in bare})

# %% tags=["remove-cell"]
if study.as_shipped:
    assert all(one.config.train.steps == 2 * run.config.train.steps for one in bare)
    assert all(5500 < one.reaches(-one.curve("late_error"), -3.8) < 11_000 for one in bare)
    assert all(one.reaches(-one.curve("late_error"), -3.8) < 250 for one in every.values())
    assert [*map(curves.stands_alone, bare)] == [True, False, False]
    solved = [np.isfinite(curves.learned(one)).tolist() for one in bare]
    assert solved == [[False, True, False, False], [False, True, True, True], [True] * 4]
    assert 7000 < bare[0].reaches(-bare[0].curve("late_error"), -3.8) < 8000
    known, missed = known_and_missed(bare[0], bare[0].config.train.steps)
    assert known[1] > 0.9 > 0.7 > np.delete(known, 1).max()
    assert missed[1] < 0.1 < 1 < missed[[0, 2]].min() <= missed[[0, 2]].max() < 3
    assert missed[3] > 4
    assert all(curves.lag(curves.separated(one)) < 1.2 for one in bare[1:])
    assert np.ptp(curves.learned(bare[1])[1:]) < 500
    assert curves.learned(bare[2]).argmin() == 2
    assert curves.by_basis(bare[1], "decodability")[:, -1].argmin() == 0

# %% [markdown]
# **Without the help, a basis can go far ahead even with Muon, but only one seed shows it.** First comes an extra wait, which our main model is spared. For about 6,000 to 11,000 steps, by the seed, the error stays at 4, which is what answering zero costs. Then the seeds go three ways:
#
# - On seed 0, B2 separates and beats ridge (the dashed line), much as the paper's first basis leads. But in the paper the other three follow, and here none of them has beaten ridge by the end.
# - On seed 1, all four pass a decodability of 0.6 together, and three beat ridge. B1, which ends the least decodable, is left behind.
# - On seed 2, B3 has a short lead, and all four beat ridge.
#
# So the bases can be found without the help, but only seed 2 ends with a low error on all four. That is why our main model keeps it.
#
# These runs are too few to convict or clear either suspect. But a basis led alone for long only when we changed one of them, so read our negative verdict on C1 as one about our model, and not about the paper's.
#
# ## Where in the model?
#
# We can take the same vote after every block. The paper defines decodability at the token *before* an answer, and draws its clusters at the answer itself, so here are both. Everywhere else in this chapter, we vote at the $y$ token.

# %% tags=["remove-input"]
figures.layers(runs, control)

# %% tags=["remove-input"]
profiles = {name: curves.layer_curves(one)[:, -1] for name, one in models.items()}
table(
    ["Layer, at the y token", *range(1, run.config.model.layers + 1)],
    [[name, *map(decimals, profile)] for name, profile in profiles.items()],
)

# %% [markdown]
# **The bases draw apart layer by layer.** In seeds 0 and 2 they are clear from layer 4 of 5, and in seed 1, the lowest blue line, they never are. The paper finds its clusters from layer 5 of 12, which is earlier, so the verdict on this claim is negative. In the lower layers, the $x$ token lags behind the $y$ token.
#
# One caution about the measure. Nothing in it is trained, so it sees the basis only if that is among the *largest* things in a state. Could seed 0, on its plateau, already hold the basis, in some faint direction? A linear [probe](glossary.md#probe) would find that. We fit one on half of the test sequences, and score it on the rest.


# %%
def probed(model):
    by_layer = encoding.last_states(model, task.test)["y"]
    labels, half = task.test.basis, len(task.test.basis) // 2
    return [probe((s[:half], labels[:half]), (s[half:], labels[half:])) for s in by_layer]


early = curves.early_step(run)  # a step on the plateau
at_first, at_last = max(probed(run.model(early))), max(probed(model))
print(f"In the best layer: {at_first:.0%} at step {early:,}, and {at_last:.0%} at the end")

# %% tags=["remove-cell"]
if study.as_shipped:
    for name, one in seeds.items():
        assert (profiles[name] > 0.8).tolist() == [False] * 3 + [name != "seed 1"] * 2
        at_x = np.mean(one.measurement("separation")["x"], 1)
        assert (at_x < profiles[name])[1:3].all()
    assert at_first < 0.33 < 0.9 < at_last

# %% [markdown]
# On the plateau the probe is near chance too, so we find no sign of the clusters growing in secret.
#
# ## Are the clusters used?
#
# That *we* can read the basis does not show that the model does. The clusters could be a by-product. To find out, we lie to the model: while it reads a problem from B1, we push its states towards B2's cluster. If it acts on the lie, it will regress on the wrong coordinates and its error will jump. This is called [patching](glossary.md#patching).
#
# Which way is "towards B2"? Average the states $h$ of many B2 sequences, so that their own weights and inputs cancel, and take away what all the bases have in common. What remains is B2's [task vector](glossary.md#task-vector), and we plant it by adding it:
#
# $$v_b = \bar h_b - \bar h, \qquad h \leftarrow h + v_b.$$

# %% tags=["remove-input"]
code_of(encoding.task_vectors, encoding.steer)

# %% [markdown]
# `steer` makes a [hook](glossary.md#hook), a function that the model calls on an activation in the middle of its forward pass. Every later block then sees the moved state. The vectors come from one set of sequences, the [donors](glossary.md#donor-and-host), and are planted in another, the *hosts*.
#
# A mean of a few donors holds more of their accidents than of their basis. So we take 300 of each basis, and each once more with the sign of $y$ flipped, which is its *mirror image*. We read the error at 3 to 7 shots, while the examples are still settling the basis and a lie has most to say. First we try B1's own vector, which should help, and then B2's, which should hurt.

# %%
donors, tests = task.donors.cut(8), task.test.cut(8)  # eight examples give seven shots
b1 = tests.basis == 0
hosts = Problems(tests.x[b1], tests.y[b1], tests.basis[b1])
means = encoding.task_vectors(model, encoding.mirrored(donors))  # [layers, bases, ...]
before = encoding.unsure_errors(model, hosts).mean()


def cost_to_b1(block, donor):
    vector = means[block, donor] - means[block].mean(0)
    hook = encoding.steer(vector, at=slice(None))  # at every token
    with hooks(model, {f"blocks.{block}.resid_post": hook}):
        return (encoding.unsure_errors(model, hosts).mean() - before).item()


costs = {
    block + 1: [cost_to_b1(block, donor) for donor in (0, 1)]
    for block in range(len(means) - 1)  # no block reads the last layer
}
table(
    ["Layer patched", "Error added by B1's vector", "By B2's"],
    [[place, *(f"{cost:+z.2f}" for cost in row)] for place, row in costs.items()],
)

# %% [markdown]
# In seed 0, next to nothing happens, in any layer. For scale, a model that regressed on the wrong basis would do no better than answering zero, whose error is about 4.
#
# The grids below try every pair of bases on every seed, in the clearest layer that a later block reads. A model that acted on the lie would show a blue diagonal in a red square. The paper is unclear on whether its mean is added to the state or replaces it, so the slider has both, at either kind of token. Its last two stops are controls: a random vector of the same length, and a *sham*, made from donors whose labels have been shuffled. Each stop has its own colour scale.

# %% tags=["remove-input"]
found = [one.measurement("steering") for one in runs]
ways = list(found[0]["changes"])
explorer(
    "The patch", {way: figures.patching(runs, way, "steering") for way in ways}, start=0
)

# %% [markdown]
# The table gives the mean change in error, with its 95% interval over the hosts. If the lie worked, another basis's state would cost much more than the host's own.

# %% tags=["remove-input"]
table(
    ["Error added", "Donor", *seeds],
    [
        [way, donor, *("{:+z.2f} ± {:.2f}".format(*one[key][way]) for one in found)]
        for way in ("add", "replace at x", "replace at y")
        for donor, key in (("own basis", "own"), ("another", "other"))
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert np.abs([*costs.values()]).max() < 0.1
    for one in found:
        assert one["own"]["replace at x"][0] > 2
    for one in found[:2]:
        assert max(abs(one[key]["add"][0]) for key in ("own", "other")) < 0.1
        assert one["own"]["replace at y"][0] > 3 * abs(one["gap"]["replace at y"][0])
    own, other = found[2]["own"], found[2]["other"]
    assert own["add"][0] < -0.2 < 0.2 < other["add"][0] < 0.4
    assert other["add"][0] > 2 * other["random"][0]
    assert other["replace at y"][0] > 3 * own["replace at y"][0]

# %% [markdown]
# **The lie works on one seed of the three.** Seed 2 does as the paper says: its own basis's vector helps, and another's hurts, by twice as much as a random vector does. The effect is small beside an error of 4, but far outside its interval. To seeds 0 and 1, adding a vector does next to nothing. Replacing their state does harm, but much the same whoever the donor is, because it erases the examples or the question.
#
# ### A better lie
#
# Are seed 0's clusters idle, then? Go back to the opening map. A basis is not a blob there, but two arms on opposite sides of the centre, and **the mean of two opposite arms is the centre**. We may have averaged away the very thing that we wanted to plant, and the mirror images make sure of it. If so, the bases' means should account for next to none of the spread of that seed's states.


# %%
def share_in_the_means(one):
    states = encoding.last_states(one.model(device=device), problems)["y"]
    states = states[one.measurement("steering")["layer"] - 1]  # the layer that we patched
    means = by_label(states.T, problems.basis).T  # [bases, width]
    return (means.var(0, correction=0).sum() / states.var(0).sum()).item()


in_the_means = [share_in_the_means(one) for one in runs]
table(["", *seeds], [["Variance between the means", *map(percent, in_the_means)]])

# %% tags=["remove-cell"]
if study.as_shipped:
    assert max(in_the_means[:2]) < 0.03 < 0.1 < in_the_means[2]

# %% [markdown]
# So it is. Only seed 2 has moved its clusters' centres apart, and only there did planting a centre work. Three runs of one recipe have found two ways to hold the same concept.
#
# How else can we lie to the others? Ask what decides the arm. A first guess is the sign of the latest $y$. To test it, take seed 0's states of one basis, find the direction in which they spread most, and see which side of the centre each lies on.

# %%
arms = (states - states.mean(0))[problems.basis == 0]
side = (arms @ torch.linalg.svd(arms).Vh[0]).sign()
agree = (side == problems.y[problems.basis == 0, -1].sign()).float().mean().item()
agree = max(agree, 1 - agree)  # either arm may be the positive one
print(f"In B1, the sign of y gives the arm of {agree:.0%} of the states")

# %% tags=["remove-cell"]
if study.as_shipped:
    assert agree > 0.9

# %% [markdown]
# The guess is good. So multiply each state by its $y$ before averaging, and the arms will add up. That gives a direction $u_b$ for each basis, which we scale to length 1 and call its *line*. To lie to the model, take what a state holds along B1's line, and move it to B2's:
#
# $$u_b \propto \overline{y\,h}_{\,b}, \qquad h \leftarrow h + (h \cdot u_1)\,(u_2 - u_1).$$

# %% tags=["remove-input"]
code_of(encoding.task_lines, encoding.reroute)

# %% [markdown]
# If the model believes us, its answers to B1's problems should turn into those of a regression on *B2's* coordinates. That is a sharp prediction, since mere damage would make them like no regression at all. So we correlate its answers with each basis's regression, and as a control we also move the state to a random direction.

# %%
regressions, _ = oracles.each_basis(hosts, task.config)  # [hosts, shots, bases]
block, shots = run.config.model.layers // 2, encoding.UNSURE_SHOTS  # the middle block


def likeness(model, source, target):
    """How like each basis's regression the rerouted model's answers are."""
    with hooks(model, {f"blocks.{block}.resid_post": encoding.reroute(source, target)}):
        answers = encoding.predict(model, hosts)[:, shots].flatten()
    return [correlation(answers, one[:, shots].flatten()) for one in regressions.unbind(-1)]


alike = {}
for name, one in seeds.items():
    theirs = one.model(device=device)
    lines = encoding.task_lines(theirs, donors)[block]
    anywhere = torch.randn(lines.shape[1], generator=torch.Generator().manual_seed(0))
    targets = {"nowhere": lines[0], "B2's": lines[1], "random": anywhere / anywhere.norm()}
    alike |= {(name, to): likeness(theirs, lines[0], u) for to, u in targets.items()}
table(
    ["Model", "B1's line moved to", *(f"Like {name}" for name in task.names)],
    [[*case, *map(decimals, row)] for case, row in alike.items()],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    for name in seeds:
        assert np.argmax(alike[name, "nowhere"]) == np.argmax(alike[name, "random"]) == 0
        assert alike[name, "B2's"][1] > max(alike[name, "B2's"][0::2]) + 0.15
        _, like_b2, _, like_b4 = alike[name, "B2's"]
        assert (abs(like_b2 - like_b4) < 0.05) == (name == "seed 1")

# %% [markdown]
# **This lie works on every seed.** Moved to B2's line, a model's answers are more like a regression on B2 than on the true basis. Moved to a random direction, they stay most like B1's. Seed 1 even makes the mistake that we should expect of it: its answers become as much like B4's as B2's, the pair that it cannot tell apart. The switch is only partial, but it shows that the models use the basis, and that in layer 3 they hold it as *which line carries $y$*.
#
# We thought of this test, and chose its layer, after seeing seed 0. The other seeds are its check. It is not the paper's test, so the verdict below rests on the means alone.
#
# ## A head for each basis?
#
# There is a blunter way to ask what the model uses: break a part, and see what fails. Decoding means running a different computation for each concept. If those live in different attention heads, then silencing one head should hurt one basis and spare the rest. This [ablation](glossary.md#ablation) sets a head's output to zero, and records for each basis
#
# $$\Delta_b = E_b^{\text{silenced}} - E_b^{\text{whole}},$$
#
# where $E_b$ is its late error.

# %% tags=["remove-input"]
code_of(encoding.pruning, encoding.error_with)

# %% [markdown]
# Each column below is one head, and red means that a basis suffers without it. The last panel is another model, trained on four *families* of functions in place of four bases: linear in all 16 coordinates, sparse (linear in four), linear followed by a leaky ReLU, and quadratic. It had the help of [hints](glossary.md#hint), which the next section explains.

# %% tags=["remove-input"]
families = study.single("families", weights=True)
figures.pruning(seeds | {"four families": families})

# %% [markdown]
# **In seeds 0 and 2, every basis has heads of its own**: the columns with a single red cell. Seed 1's strongest heads serve pairs, B1 with B3 and B2 with B4, and only the first pair also has faint heads that tell them apart. The strongest heads sit in layer 4, so they may be what reads the lines that we moved in layer 3. The arrangement resembles the Bayes-optimal solver, which works on every basis at once and lets the evidence choose.
#
# In the paper, the first three families share their heads, and the quadratic one is not learned. In ours, linear and leaky-ReLU regression do share, but sparse regression goes its own way, and is the only family that is learned well.

# %% tags=["remove-input"]
served, shared, left = (
    [*map(curves.served, runs)],
    curves.shared_heads(families),
    curves.error_left(families),
)
remains = ", ".join(
    f"{name} {percent(share)}"
    for name, share in zip(curves.task_of(families).names, left, strict=True)
)
Text(
    f"In numbers, {spread(served, number)} bases have a head whose loss costs them at least 0.1, and twice what it "
    f"costs any other. The heads' effects on linear and leaky-ReLU regression correlate at {shared[1]:.2f}, and those "
    f"on sparse regression with either at {spread(shared[[0, 2]], decimals)}. Of each family's untrained error, this "
    f"much is left: {remains}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert served == [4, 2, 4]
    assert correlation(*np.reshape(runs[1].measurement("pruning"), (-1, 4)).T[1::2]) > 0.95
    for one in runs:
        assert np.max(one.measurement("pruning"), (1, 2)).argmax() + 1 == 4
    assert shared[[0, 2]].max() < 0.3 < 0.8 < shared[1]
    assert left[1] < 0.1 < 0.4 < left[[0, 2, 3]].min()

# %% [markdown]
# ## Where it breaks: more bases, and bases that overlap
#
# Two changes make the concepts harder to tell apart. The paper finds that six bases take far longer than four and separate one by one, and that bases which overlap share a cluster. With six bases there are 24 coordinates, more than a sequence has examples. With overlap, eight bases are drawn from two groups of coordinates, so that those of one group have much in common. We start with one seed of each.
#
# The overlapping bases train on the same schedule as our main model, which is the first column. Six bases get nearly three times the steps: their learning rate is the same for the first 15,000, and then falls more slowly.

# %% tags=["remove-input"]
unaided, overlapping = study.series("six_bases")[3][0], study.single("overlapping")
figures.training({"four bases": run, "six": unaided, "eight that overlap": overlapping})

# %% [markdown]
# **Overlapping bases merge**, as in the paper. The two groups part early (the dotted line, bottom right), just as the error drops, and the model's states hardly show the basis within a group. Yet the error ends below ridge's: a low error need not mean that the basis can be read out. **Six bases never leave the plateau** in 60,000 steps, where four need 5,000 to 20,000 to separate. That is the paper's direction, but a wait that has not ended cannot show that six bases separate at all.

# %% tags=["remove-input"]
Text(
    f"The two groups end at a decodability of {overlapping.metrics['halves_decodability']:.2f}, with a correlation of "
    f"{curves.with_error(overlapping, 'halves_decodability'):.2f} with the error. Their eight bases end at "
    f"{overlapping.metrics['decodability']:.2f}, where knowing only the group would give 0.25. The six bases end at "
    f"{unaided.metrics['decodability']:.2f}, where chance is 0.17."
)

# %% [markdown]
# To see the wait end, we go back to the [small task](#is-it-the-optimiser), with two coordinates to a basis. Four bases and six both train with Muon at the same constant rate, so their steps can be compared. Mind the axes: the runs with six go on for longer.

# %% tags=["remove-input"]
sixes = study.seeded("small_six")
figures.training(
    {f"four, seed {small[0].config.seed}": small[0]}
    | {f"six, seed {one.config.seed}": one for one in sixes}
)

# %% tags=["remove-input"]
table(
    ["Mean decodability passes 0.6 at step", *(f"seed {one.config.seed}" for one in sixes)],
    [
        [name, *(number(one.reaches("decodability", curves.SEPARATE)) for one in group)]
        for name, group in {"Four bases": small, "Six bases": sixes}.items()
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    slowest = max(one.reaches("decodability", curves.SEPARATE) for one in small)
    for one in sixes[1:]:
        assert 2 * slowest < one.reaches("decodability", curves.SEPARATE) < np.inf
        assert curves.lag(curves.separated(one)) < 1.2
    assert sixes[0].curve("decodability").max() < curves.SEPARATE
    assert (curves.by_basis(sixes[0], "decodability")[:, -1] > curves.SEPARATE).sum() == 2

# %% [markdown]
# **Six bases take over twice as long as four.** On seeds 1 and 2 they then separate all at once, where the paper's come one by one. Seed 0 leaves the plateau too, but ends with only two bases apart, so the mean of the six never reaches 0.6. That is the paper's direction on all three, but the [verdict on C6](#verdicts) needs every seed to get there, and so is negative.
#
# The full task agrees, if we shorten its plateau with [hints](glossary.md#hint). Early in training, some sequences then have only positive weights. The coordinates of the basis tend to share the sign of $y$, which is easy to notice. Hints never name the basis, and no test sequence has them. With the same hints and the same schedule, six bases again take over twice as long as four. The four of them that separate are also the four that beat ridge.

# %% tags=["remove-input"]
six, hinted = study.single("six_hinted"), study.seeded("hinted")
apart, usual = (
    six.reaches("decodability", curves.SEPARATE),
    [one.reaches("decodability", curves.SEPARATE) for one in hinted],
)
Text(
    f"With hints, the mean decodability of six bases passes 0.6 {curves.when(apart)}, and ends at {six.metrics['decodability']:.2f}. The "
    f"runs with four bases pass it {curves.when(usual)}. Taken singly, the six separate "
    f"{curves.when(curves.separated(six))}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert overlapping.metrics["decodability"] < 0.35
    assert overlapping.metrics["halves_decodability"] > 0.9
    assert overlapping.reaches("halves_decodability", 0.9) < 4000
    assert np.isfinite(curves.learned(overlapping)).all()
    assert unaided.config.train.steps == 60_000
    assert unaided.curve("decodability").max() < 0.21
    for one in every.values():
        assert 5000 < one.reaches("decodability", curves.SEPARATE) < 20_000
    assert 2 * max(usual) < apart < np.inf
    assert np.isfinite(curves.separated(six)).sum() == 4
    assert (np.isfinite(curves.separated(six)) == np.isfinite(curves.learned(six))).all()

# %% [markdown]
# ## What we found
#
# - Though it is never told the bases, a model finds them. After a long plateau its states sort themselves, most clearly in the upper layers, and its error falls as they do.
# - It then beats both ridge and lasso where knowing the bases pays most, though not the best solver.
# - The bases may arrive together or in stages, and one seed leaves two of them merged. On the full task, those that separate first are solved first.
# - One basis leads alone for thousands of steps in some variants: two runs of three with AdamW on a smaller task, and one of three whose $y$ tokens do not repeat their $x$.
# - On the smaller task, six bases take over twice as long as four.
# - A basis is a line in the model's states and, on two seeds, has heads of its own. Moving a state to another line turns the model towards the wrong basis. The paper's way, planting a mean state, works on only one seed of three.
#
# So far we made both the model and its concepts. [The next chapter](09_concepts_in_language_models.ipynb) takes the same tools to language models that were trained on ordinary text.
#
# ## Exercises
#
# Replace each `...` and run the cell. Its last line checks your answer.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_ridge_prediction(answer):
    for row, shots, penalty in ((0, 3, 0.04), (1, 8, 2.0), (2, 10, 0.5)):
        x, y = problems.x[row].double(), problems.y[row].double()
        wanted = oracles.regress(problems.first(3), torch.ones(x.shape[1]), penalty**0.5)[0]
        found = answer(x[:shots], y[:shots], x[shots], penalty)
        what = f"the prediction after {shots} shots with a penalty of {penalty}"
        expect(found, wanted[row, shots], what, tolerance=1e-3)
    return "The textbook formula and the library's short cut agree."


@exercise
def check_silence(answer):
    z = 1 + torch.arange(2 * 5 * 4 * 3.0).reshape(2, 5, 4, 3)
    for silenced in ([1], [0, 2], []):
        kept = torch.tensor([head not in silenced for head in range(4)])
        expect(
            answer(z.clone(), silenced), z * kept[:, None], f"z without heads {silenced}"
        )
    harm = torch.tensor(run.measurement("pruning"))[..., 0]  # to B1, [layers, heads]
    block, unseen = int(harm.amax(1).argmax()), encoding.donors_and_hosts(task.test)[1]
    worst = harm[block].argsort(descending=True)[:2].tolist()
    after = encoding.error_with(
        model, unseen, f"blocks.{block}.z", lambda z: answer(z, worst)
    )
    return (
        f"In layer {block + 1}, your hook silenced B1's two most useful heads. On new sequences, "
        f"B1's late error is now {after[0]:.1f}, and the others' is {spread(after[1:], lambda error: number(error, 1))}. "
        "Compare that with the figure: the effects of two heads need not add up, and can even cancel."
    )


@exercise
def check_decodability_after(answer):
    said = []
    for shots in (1, 5, 10):
        short = Problems(problems.x[:, :shots], problems.y[:, :shots], problems.basis)
        states = encoding.last_states(model, short)["y"][layer - 1]
        wanted = decodability(states, problems.basis).float().mean()
        expect(answer(shots), wanted, f"decodability_after({shots})", tolerance=0.006)
        best = (belief[:, shots].argmax(1) == problems.basis).float().mean()
        said.append(f"{wanted:.0%} against {best:.0%} after shot {shots}")
    return f"Here is the model against the Bayes-optimal solver's best guess: {', '.join(said)}."


# %% [markdown]
# ### 1. Ridge from its formula (10 minutes)
#
# Write ridge regression as the equation has it. `seen` is $X$, with a row for each shot, and `answers` is $y$. Return the prediction for `query`, as one number. The tensors are in double precision.


# %% tags=["exercise"]
def ridge_prediction(seen, answers, query, penalty):
    return ...


check_ridge_prediction(ridge_prediction)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `torch.linalg.solve(A, b)` gives $A^{-1} b$. The identity matrix has a row for each coordinate, not for each shot.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def ridge_prediction(seen, answers, query, penalty):
    identity = torch.eye(seen.shape[1])
    weights = torch.linalg.solve(seen.T @ seen + penalty * identity, seen.T @ answers)
    return weights @ query


check_ridge_prediction(ridge_prediction)

# %% [markdown]
# ### 2. Make the model forget one basis (10 minutes)
#
# The figure silenced one head at a time. Write the body of a hook that silences a list of them. `z` holds the heads' outputs, as `[sequences, tokens, heads, head width]`. The check will aim your hook at B1's heads in the trained model. What do you expect of the other bases?


# %% tags=["exercise"]
def silence(z, heads):
    return ...


check_silence(silence)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Clone `z`, index its third axis with the list, and return the whole tensor.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def silence(z, heads):
    quiet = z.clone()
    quiet[:, :, heads] = 0
    return quiet


check_silence(silence)

# %% [markdown]
# ### 3. How soon does the model know? (20 minutes)
#
# The Bayes-optimal solver is all but sure of the basis after five shots. Is the model? Return the decodability of `problems` when `model` has read only their first `shots` examples, at the last $y$ token, in layer number `layer`.


# %% tags=["exercise"]
def decodability_after(shots):
    return ...


check_decodability_after(decodability_after)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Build shorter sequences with `Problems(x, y, basis)`, and follow the cells of "Can the basis be read off?". Layer 1 is entry 0, and `decodability` gives a truth value for each sequence.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def decodability_after(shots):
    short = Problems(problems.x[:, :shots], problems.y[:, :shots], problems.basis)
    states = encoding.last_states(model, short)["y"][layer - 1]
    return decodability(states, short.basis).float().mean()


check_decodability_after(decodability_after)

# %% [markdown]
# ## Verdicts
#
# These are harsher than the story above, because most criteria must hold on every seed, and seed 1, with its merged pair, fails several. Open a line for its criteria and measurements. [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(concepts.CLAIMS.values()))

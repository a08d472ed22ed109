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
# Hand a student a page of worked examples, and they have two jobs: to see what kind of problem this is, and then to solve that kind. Does a transformer that learns [in context](glossary.md#in-context-learning) do the same? And can we see it make up its mind?
#
# We train a small model on regression problems of four kinds, B1 to B4, and never tell it which is which.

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
n_bases: int = None  # kinds of problem, each with four coordinates; None keeps four
noise: float = None  # standard deviation of the noise on y
hint: float = None  # share of early sequences with only positive weights, a short cut
depth: int = None  # transformer blocks
width: int = None  # size of the residual stream
heads: int = None  # attention heads in a block
steps: int = None  # training steps
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import concepts
from grokking_book.notebook import CHECKING, parameters, show

study = concepts.Study(
    "regression",
    "dense",
    "small",
    "small_adamw",
    "small_six",
    "overlapping",
    "families",
    **parameters(globals()),
)

# %% Imports and the trained run tags=["hide-cell"]
import numpy as np
import torch
from grokking_book.concepts import curves, encoding, figures, oracles
from grokking_book.core import correlation, decodability, hooks, shuffled
from grokking_book.display import (
    code_of,
    decimals,
    exercise,
    expect,
    notice,
    table,
    verdicts,
)

run = study.single("regression", weights=True)
model, task = run.model(device=device), curves.task_of(run)
problems = task.sample  # 100 sequences of each basis, as .x, .y and .basis

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 8.1",
    figures.emergence(run),
    "Above: the error, and how well the kind of problem can be read from the model's activations. Below: those activations at the three ringed steps, with a dot for each problem. Near dots are near in the model (a [t-SNE](glossary.md#t-sne) map).",
)

# %% [markdown]
# **Yes. After a long plateau, the activations suddenly sort themselves by the kind of problem, and the error drops at the same moment.** Notice that each kind ends as two arms, on opposite sides of the centre. That shape will matter.
#
# [Han et al. (2025)](bibliography.md#han-et-al-2025) call the first job *concept encoding* and the second *concept decoding*, and say that the two are learned together. We follow one run, and the verdicts check five.
#
# **Before you start.** You need least squares, and [chapter 0](00_the_model.ipynb) for the transformer and its hooks. Allow an hour, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert curves.with_error(run) < -0.9
    assert run.reaches("decodability", 0.8) < 1.3 * run.reaches("decodability", 0.45)

# %% [markdown]
# ## The task
#
# I choose secret weights $w = (2, -1, 0, 0)$. You show me $x = (1, 3, 5, 2)$, and I answer $2 \cdot 1 - 1 \cdot 3 = -1$. The last two coordinates made no difference. If you knew that in advance, you would have two unknowns to find, and not four.
#
# The real task is larger. An input has 16 coordinates, in four groups of four, and each group is called a [basis](glossary.md#basis). For each sequence we pick one basis, draw fresh weights on it, and leave the rest at zero:
#
# $$y = w \cdot x + \text{a little noise}.$$
#
# The model has five blocks. It reads 20 examples, one vector to a token, and at each $x$ it predicts the $y$ that follows. To spare it some work, each $y$ token repeats its $x$.
#
# Ignore the bases, and you have 16 unknowns and need 16 examples. If you are told the basis, four will do. What if you have to work it out?

# %% [markdown]
# **Exercise 1: find the basis** (10 minutes). Given some examples' inputs `x`, of shape `[shots, 16]`, and their `y`, return the index of the basis that fits best. Each row of `bases` is true on one basis's coordinates.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_best_basis(answer):
    right = {}
    for shots in (8, 5):
        pairs = zip(
            problems.x[:100, :shots].double(),
            problems.y[:100, :shots].double(),
            strict=True,
        )
        found = torch.tensor([int(answer(x, y, task.bases.bool())) for x, y in pairs])
        right[shots] = int((found == problems.basis[:100]).sum())
    assert right[8] >= 95, (
        f"With 8 examples you find {right[8]} bases of 100, and nearly all can be found."
    )
    return (
        f"You find {right[5]} bases of 100 from five examples, and {right[8]} from eight."
    )


# %% tags=["exercise"]
def best_basis(x, y, bases):
    return ...


check_best_basis(best_basis)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Fit each basis's columns by least squares, with `torch.linalg.pinv(columns) @ y`, and see how far each fit misses.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_best_basis.solution
def solution(x, y, bases):
    fits = [x[:, basis] @ torch.linalg.pinv(x[:, basis]) @ y for basis in bases]
    return torch.stack([(fit - y).norm() for fit in fits]).argmin()


# %% [markdown]
# Any four equations in four unknowns have a solution, so with four examples every basis fits. From the fifth on, the true one fits best. Working out the concept costs only an example or two.
#
# ## Which solver is the model like?
#
# We hold the model against four solvers. [Ridge](glossary.md#ridge) regression ignores the bases. [Lasso](glossary.md#lasso) expects few non-zero weights, but does not know which go together. One solver is told the basis. And the [Bayes-optimal](glossary.md#bayes-optimal) one runs a regression for each basis, and trusts each by how well it has predicted so far.

# %% tags=["remove-input"]
code_of(oracles.bayes)

# %% [markdown]
# There are the paper's two jobs in their purest form: `belief` is concept encoding, and `predictions` is concept decoding.

# %% tags=["remove-input"]
show(
    "Figure 8.2",
    figures.shots(run),
    "The model on the plateau, and at the end. Always answering zero would cost about 4. Ridge is dashed, lasso dash-dotted, Bayes-optimal solid, and the solver that is told the basis dotted.",
)

# %% [markdown]
# On the plateau, the model is a rough regression on all 16 coordinates. **At the end it beats lasso over 5 to 10 shots, which takes knowing which coordinates go together.** It stays above the best possible, and with enough examples lasso overtakes it.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    solvers, errors = run.measurement("oracles"), run.measurement("errors")
    middling = {name: curves.telling(error).mean() for name, error in solvers.items()}
    assert (
        middling["Bayes-optimal"] < curves.telling(errors).mean() < 0.7 * middling["lasso"]
    )
    assert np.mean(errors, 0)[-1] > np.mean(solvers["lasso"], 0)[-1]
    assert (
        curves.telling(run.measurement("errors", run.snapshots[0])).mean()
        > 0.9 * middling["ridge"]
    )

# %% [markdown]
# ## Measuring a cluster
#
# A map can flatter, so we want a number. Take the [residual stream](glossary.md#residual-stream) at the last token of a sequence, and find the ten other sequences whose vectors are nearest. Let them vote on the basis. The share of sequences whose own basis wins is the [decodability](glossary.md#decodability), or k-nearest-neighbour accuracy. With four bases, chance is 0.25.

# %% [markdown]
# **Exercise 2: hold the vote** (15 minutes). Given `states` of shape `[sequences, width]` and their `labels`, return the share whose ten nearest others vote for their own label.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_vote(answer):
    states = encoding.last_states(model, problems)["y"][curves.best_layer(run) - 1]
    found = {}
    for name, labels in (("true", problems.basis), ("shuffled", shuffled(problems.basis))):
        found[name] = answer(states.clone(), labels)
        expect(
            found[name],
            decodability(states, labels).float().mean(),
            f"the share with {name} labels",
            0.04,
        )
    return f"In the clearest layer you get {decimals(found['true'])}, and {decimals(found['shuffled'])} with shuffled labels."


# %% tags=["exercise"]
def vote(states, labels):
    return ...


check_vote(vote)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `torch.cdist(states, states)` gives every distance. The very nearest to a sequence is itself, which must not vote. `mode` finds a winner.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_vote.solution
def solution(states, labels):
    nearest = torch.cdist(states, states).argsort(1)[:, 1:11]
    return (labels[nearest].mode(1).values == labels).float().mean()


# %% [markdown]
# Any measure should be tried where there is nothing to find. Our [control](glossary.md#control) is the same model, trained as long on problems in which all 16 weights are live. Its sequences are labelled B1 to B4 too, but the labels mean nothing.

# %% tags=["remove-input"]
by_layer = {
    name: curves.layer_curves(one)[:, -1]
    for name, one in {"The model": run, "The control": study.single("dense")}.items()
}
rows = [[name, *map(decimals, values)] for name, values in by_layer.items()]
show(
    "Table 8.1",
    table(["After block", *range(1, max(map(len, rows)))], rows),
    "Decodability at the end of training.",
)

# %% [markdown]
# **The clusters are real, and they sharpen from block to block.**

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (
        max(by_layer["The model"][0], *by_layer["The control"])
        < 0.4
        < 0.85
        < by_layer["The model"].max()
    )

# %% [markdown]
# ## The plateau, and the drop
#
# Why are the bases so hard to find? A weight is as often negative as positive, so over many sequences no coordinate is correlated with $y$. The basis shows only in the *size* of a sequence's own weights. The model has to estimate those before it gains anything by sorting them.
#
# In Figure 8.1 all four bases arrive together. In two of the paper's three runs, one comes long before the rest, though they are equally hard. The paper trains with Adam, where we use [Muon](glossary.md#muon). Here is AdamW, on a smaller task, whose plateau it can leave.

# %% tags=["remove-input"]
adamw = study.seeded("small_adamw")
show(
    "Figure 8.3",
    figures.training(adamw),
    "Each basis's error with AdamW, where a basis has two coordinates.",
)

# %% [markdown]
# **On two seeds of three, one basis drops well before the others**, as in the paper. So the stagger is real, though it depends on the seed and on how the model is trained.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    drops = np.array([curves.halved(one) for one in adamw])
    assert (drops.max(1) > 1.5 * drops.min(1)).sum() == 2

# %% [markdown]
# ## Are the clusters used?
#
# That *we* can read the basis does not show that the model does. To find out, we push a B1 problem's activations towards B2. If the model acts on that, it will regress on the wrong coordinates. This is [patching](glossary.md#patching).
#
# The paper pushes along the difference between the bases' mean activations, their [task vectors](glossary.md#task-vector).

# %%
for source, effect in run.measurement("steering").items():
    if source in ("own", "other"):
        print(f"error added by the {source} basis's mean: {effect['add'][0]:+z.2f}")

# %% [markdown]
# Next to nothing happens, where regressing on the wrong basis would cost about 4. Are the clusters idle? Look again at Figure 8.1. A basis is two opposite arms, and **the mean of two opposite arms is the centre**. We have averaged away the very thing that we wanted.
#
# The sign of $y$ decides the arm. So multiply each activation $h$ by its $y$ before averaging, and the arms add up to a direction $u$ for each basis. To mislead the model, take what $h$ holds along B1's direction, and move it to B2's:
#
# $$h \leftarrow h + (h \cdot u_1)\,(u_2 - u_1).$$

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (
        max(abs(run.measurement("steering")[name]["add"][0]) for name in ("own", "other"))
        < 0.1
    )
    arms = encoding.last_states(model, problems)["y"][curves.best_layer(run) - 1]
    arms = (arms - arms.mean(0))[problems.basis == 0]
    agree = (
        (
            (arms @ torch.linalg.svd(arms).Vh[0]).sign()
            == problems.y[problems.basis == 0, -1].sign()
        )
        .float()
        .mean()
    )
    assert abs(agree - 0.5) > 0.4

# %% [markdown]
# **Exercise 3: move a direction** (10 minutes). Given activations `h` of shape `[..., width]` and two directions of length 1, apply the equation.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_move(answer):
    h = torch.randn(3, 2, 8, generator=torch.Generator().manual_seed(0))
    source, target = torch.nn.functional.normalize(h[0] + 1, dim=1)
    expect(
        answer(h[:, 1:].clone(), source, target),
        encoding.reroute(source, target)(h)[:, 1:],
        "the moved activations",
    )
    return "The next cell does that at every $y$ token, after the middle block."


# %% tags=["exercise"]
def move(h, source, target):
    return ...


check_move(move)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `h @ source` has one axis fewer than `h`. Put it back with `[..., None]`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_move.solution
def solution(h, source, target):
    return h + (h @ source)[..., None] * (target - source)


# %% [markdown]
# If the model believes us, its answers should become those of a regression on *B2's* coordinates. That is a sharp prediction, since mere damage would make them like no regression at all.

# %%
b1, shots = task.test.where(task.test.basis == 0).cut(8), encoding.UNSURE_SHOTS
regressions, _ = oracles.each_basis(b1, task.config)  # [problems, shots, bases]
block = model.config.layers // 2
directions = encoding.task_lines(model, task.donors.cut(8))[block]  # from other problems


def likeness(target):
    moved = {f"blocks.{block}.resid_post": encoding.reroute(directions[0], target)}
    with hooks(model, moved):
        answers = encoding.predict(model, b1)[:, shots].flatten()
    return [correlation(answers, one[:, shots].flatten()) for one in regressions.unbind(-1)]


# %% tags=["remove-input"]
anywhere = torch.randn(directions.shape[1], generator=torch.Generator().manual_seed(0))
targets = {f"{name}'s": one for name, one in zip(task.names, directions, strict=True)} | {
    "a random one": anywhere / anywhere.norm()
}
alike = {name: likeness(target) for name, target in targets.items()}
show(
    "Figure 8.4",
    figures.rerouting(run, alike),
    "B1's problems, at 3 to 7 shots. The top row is the model as it was.",
)

# %% [markdown]
# **The model regresses on whichever basis we send it to.** So it does use the clusters, and holds the basis as *which direction carries $y$*.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert [np.argmax(row) for row in alike.values()] == [0, 1, 2, 3, 0]

# %% [markdown]
# ## A head for each basis?
#
# What reads those directions? If each basis has its own computation, then silencing one head should hurt one basis and spare the rest. This is an [ablation](glossary.md#ablation).

# %% tags=["remove-input"]
show(
    "Figure 8.5",
    figures.pruning(run),
    "Each column is one head, and red means that a basis suffers without it.",
)

# %% [markdown]
# **Every basis has heads of its own**, and the strongest come just after the block whose output we moved. That resembles the Bayes-optimal solver, which works on every basis at once and lets the evidence choose.
#
# [Chapter 9](09_concepts_in_language_models.ipynb) takes these tools to real language models.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert curves.served(run) == 4
    assert np.max(run.measurement("pruning"), (1, 2)).argmax() == block + 1

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. C6 and C7 test the paper's results on more bases, and on bases that overlap. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show("Verdicts 8", verdicts(study.judge(concepts.CLAIMS.values())))

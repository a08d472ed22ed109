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
# A model that learns in context has two jobs: to work out what kind of problem it faces, and to solve that kind. [Han, Song, Gore and Agrawal (2025)](https://arxiv.org/abs/2412.12276) call the first **concept encoding** and the second **concept decoding**. They claim that you can see the first in the model's states, and that the two are learned together.
#
# Each dot below is one state of a model that has just read 20 examples of a regression problem. There are four kinds of problem, and the model is never told which it has.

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
n_bases: int = None  # kinds of problem, each with four coordinates; None keeps four
noise: float = None  # standard deviation of the noise on y
hint: float = None  # share of early training sequences whose weights are all positive
depth: int = None  # transformer blocks
width: int = None  # size of the residual stream
heads: int = None  # attention heads in a block
steps: int = None  # training steps
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME

# %% tags=["check", "hide-cell"]
from grokking_book import concepts
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, n_bases=n_bases,
    noise=noise, hint=hint, depth=depth, width=width, heads=heads, steps=steps, run=run,
)  # fmt: skip
study = concepts.Study(**given)

# %% tags=["hide-cell"]
import numpy as np
import torch
from grokking_book.concepts import curves, encoding, figures, oracles
from grokking_book.core import decodability, final, hooks, probe
from grokking_book.display import Text, explorer, number, percent, table, verdicts

runs = study.seeded("regression", weights=True)
unhinted = study.single("unhinted", weights=True)
run = runs[0]
model, task, layer = run.model(device=device), curves.task_of(run), curves.best_layer(run)

# %% tags=["remove-input"]
figures.before_and_after(run)

# %% [markdown]
# The picture is a t-SNE map: states that are close in the model are drawn close on the page. The colours were added afterwards. A kind need not be one blob, since a state holds other things too, such as the last $y$.
#
# ## The task
#
# A sequence is 20 pairs $(x, y)$, with $y = w \cdot x$ plus a little noise. The input $x$ has 16 coordinates, and the weights $w$ are new for every sequence. The model must predict each $y$ from its $x$ and the pairs before it.
#
# The catch is that $w$ is zero outside one group of four coordinates, which the paper calls a **basis**. These are the bases:

# %% tags=["remove-input"]
table(
    ["Basis", *task.names],
    [
        [
            "Coordinates",
            *(f"{own[0] + 1}–{own[-1] + 1}" for own in task.describe()["bases"].values()),
        ]
    ],
)

# %% [markdown]
# A solver that ignores this has 16 unknowns, and needs 16 examples. One that is *told* the basis needs four. And one that must work it out needs about five, because any basis can fit four examples, but only the right one will also fit the fifth.
#
# That last solver is the **Bayes-optimal** one. Here is how sure it is of the true basis, on average, after each of the first shots.

# %%
problems = task.sample  # 100 sequences of each basis: .x, .y and .basis
belief = oracles.posterior(problems, task.config)  # [sequences, shots, bases]
in_the_truth = belief[torch.arange(len(belief)), :, problems.basis].mean(0)
{shots: percent(in_the_truth[shots]) for shots in range(8)}

# %% [markdown]
# So, as in [chapter 3](03_shot_scaling.ipynb), error against shots is a fingerprint. Three more solvers mark out the ground. **Least squares** and **ridge** regression use all 16 coordinates; ridge is the best that a linear method can do without the bases. **Lasso** expects few non-zero weights, but does not know which go together.

# %% tags=["remove-input"]
figures.shots({"with hints": runs, "no hints": [unhinted]})

# %% tags=["remove-input"]
reference = {
    name: np.mean(error, 0)[10] for name, error in run.measurement("oracles").items()
}
Text(
    f"After 10 shots our models' error is {number(final(runs, 'error_at_10'), 2)}. Ridge has {reference['ridge']:.2f}, "
    f"lasso {reference['lasso']:.2f} and the Bayes-optimal solver {reference['Bayes-optimal']:.2f}. "
    f"The model trained with no hints has {unhinted.metrics['error_at_10']:.2f}."
)

# %% [markdown]
# A curve below ridge's can only come from using the structure of $w$.
#
# ## The hints
#
# The paper's model has twelve blocks, and trains for hours on an A100. Small ones tend to settle for regression on all 16 coordinates, and stay there. The likely reason is that a weight is as often negative as positive, so no single example says anything, on average, about the basis.
#
# We help them out of that rut. Early in training, a fixed share of the sequences has only positive weights. In those, a coordinate of the basis tends to have the same sign as $y$, which is easy to notice. The hints never name the basis, and every test in this chapter uses the paper's own distribution, with no hints.

# %% tags=["remove-input"]
Text(
    f"Here {percent(task.config.hint)} of the sequences are hinted, until step {run.curriculum_end:,} of "
    f"{run.config.train.steps:,}. The share does not change before then, so whatever happens before that step "
    "is the model's timing and not ours."
    if task.config.hint
    else "This run has no hints, so it is its own control: ignore the label “with hints”."
)

# %% [markdown]
# ## Can the basis be read off?
#
# A map can flatter, so we want a number. Take each sequence's state at its last token, and find the ten nearest states of other sequences. If most of them share its basis, it counts as decoded. The share that is decoded is the **decodability**, and chance is one in four.

# %%
state = encoding.last_states(model, problems)["y"][layer - 1]  # [sequences, width]
nearest = torch.cdist(state, state).fill_diagonal_(torch.inf).argsort(1)[:, :10]
votes = problems.basis[nearest].mode(1).values
percent((votes == problems.basis).float().mean())

# %% [markdown]
# The library's `decodability` does the same, and breaks ties by the nearest neighbour. Nothing is trained, so it finds the basis only if that is one of the *largest* things in the state.
#
# Now the paper's central claim. Below is each basis's decodability over training, under its **late error**: the mean over 10 to 19 shots.

# %% tags=["remove-input"]
figures.training({f"seed {r.config.seed}": r for r in runs} | {"no hints": unhinted})

# %% [markdown]
# Ask two things of it. Does the error fall through ridge's line as decodability rises? And do the four colours part company? In the paper, one basis separates long before the others, on two runs out of three.

# %% tags=["remove-input"]
table(
    ["Training step at which", *task.names],
    [
        [f"seed {r.config.seed} {what}", *map(number, when(r))]
        for r in runs
        for what, when in (
            ("reaches a decodability of 0.6", curves.separated),
            ("beats ridge", curves.learned),
        )
    ],
)

# %% [markdown]
# Drag the slider to watch the clusters and the error curve change together.

# %% tags=["remove-input"]
explorer(
    "Training step", {step: figures.at_step(run, step) for step in (0, *run.snapshots)}
)

# %% [markdown]
# ## Where in the model?
#
# The paper defines decodability at the token *before* the answer, and draws its clusters at the answer itself. Here are both, layer by layer. We use the $y$ token elsewhere in this chapter.

# %% tags=["remove-input"]
figures.layers(runs, unhinted)

# %% tags=["remove-input"]
Text(
    f"In the best layer, decodability is {number(final(runs, 'decodability'), 2)} at the $y$ token and "
    f"{number(final(runs, 'x_decodability'), 2)} at the $x$ token. Without hints it is "
    f"{unhinted.metrics['decodability']:.2f} and {unhinted.metrics['x_decodability']:.2f}."
)

# %% [markdown]
# ## Are the clusters used?
#
# They could be a by-product. To find out, we lie to the model about the basis. The mean state of a basis, less the mean of all, is its **task vector**. Add that of the second basis while the model reads problems of the first:

# %%
means = encoding.task_vectors(model, problems)  # [layers, bases, tokens, width]
vectors = (means - means.mean(1, keepdim=True)).to(model.device)


def error_on_the_first_basis(block, vector):
    with hooks(model, {f"blocks.{block}.resid_post": lambda state: state + vector}):
        return number(encoding.late(encoding.errors(model, problems))[0], 2)


table(
    ["Added in layer", "Nothing", "Its own vector", "The second's"],
    [
        [block + 1, *(error_on_the_first_basis(block, one) for one in (0, *own[:2]))]
        for block, own in enumerate(vectors[:-1])
    ],
)

# %% [markdown]
# Here is every pair, in the most decodable layer, with the vectors taken from other sequences than those that they are planted in. If the clusters are used, the diagonal is pale and the rest is red.
#
# The paper does not say whether its mean is added to the state or replaces it, so the slider has both, at either kind of token. Replacing also erases the example that the token held, which hurts whoever the donor is. The last stop is the control: random vectors of the same length.

# %% tags=["remove-input"]
ways = list(run.measurement("patching")["changes"])
explorer("The patch", {way: figures.patching(runs, way) for way in ways}, start=0)


# %% tags=["remove-input"]
def mean_change(way, own):
    return number([curves.patch_cost(r, way, own) for r in runs], 2)


table(
    ["Change in error, for each seed", "Its own basis", "Another basis"],
    [[way, mean_change(way, True), mean_change(way, False)] for way in ways],
)

# %% [markdown]
# ## A head for each basis?
#
# Decoding means running a different algorithm for each concept. If that happens in different heads, then silencing one head should hurt one basis and spare the rest: look for columns with a single red cell.
#
# The last panel is a model trained on four *families* of functions, in place of four bases. The paper finds that the three nearly linear ones share their heads, which would show as whole columns.

# %% tags=["remove-input"]
families = study.single("families", weights=True)
figures.pruning({f"seed {r.config.seed}": r for r in runs} | {"four families": families})

# %% [markdown]
# ## Where it breaks: more bases, and bases that overlap
#
# With six bases there are 24 coordinates, more than the sequence has examples. With overlap, eight bases are drawn from two halves of the coordinates, so that those of one half have much in common. The paper finds that six take far longer, and that overlapping bases merge into one cluster for each half.

# %% tags=["remove-input"]
six, overlapping = study.single("six"), study.single("overlapping")
figures.training({"six bases": six, "eight overlapping bases": overlapping})

# %% tags=["remove-input"]
Text(
    f"Six bases end at a decodability of {six.metrics['decodability']:.2f}. The overlapping ones end at "
    f"{overlapping.metrics['decodability']:.2f}, and their two groups at {overlapping.metrics['halves_decodability']:.2f}."
)

# %% [markdown]
# ## What we found
#
# With the default settings, the bases become decodable as the error falls, from the middle layers up, and each gets heads of its own. That takes hints: without them our small model finds no basis, so we cannot say that this *emerges* unaided, as it does in the paper. Four bases arrive together, and only with six do we see the paper's split, where those that separate are learned and the rest are not.
#
# The patches do not bear out the paper's story of encoding first and decoding after. A wrong task vector hurts no more than the right one, and the heads that serve one basis sit *below* the layers where the bases are clearest. In our models the clusters look more like a trace of the work than its cause.
#
# So far the model and its concepts were both made by us. [The next chapter](09_concepts_in_language_models.ipynb) asks the same of language models that were trained on ordinary text.
#
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(concepts.CLAIMS.values()))

# %% [markdown]
# ## Exercises
#
# **1.** Decodability can miss what is there. Does the model with no hints hold the basis in some small direction? Train a linear probe on half of the test sequences, and score it on the rest.


# %% tags=["hide-cell"]
def probed(run):
    states, labels = encoding.last_states(run.model(), task.test)["y"], task.test.basis
    half = len(labels) // 2
    return [
        percent(probe((s[:half], labels[:half]), (s[half:], labels[half:]))) for s in states
    ]


{"with hints, by layer": probed(run), "no hints": probed(unhinted)}

# %% [markdown]
# **2.** How many examples does the model need before the basis can be read? Compare it with the Bayes-optimal solver's best guess.

# %% tags=["hide-cell"]
rows = []
for shots in (1, 3, 5, 10, task.config.examples - 1):
    short = concepts.Problems(problems.x[:, :shots], problems.y[:, :shots], problems.basis)
    decoded = decodability(
        encoding.last_states(model, short)["y"][layer - 1], problems.basis
    )
    best = belief[:, shots].argmax(1) == problems.basis
    rows.append([shots, percent(decoded.float().mean()), percent(best.float().mean())])
table(["Shots", "Decodability", "Bayes-optimal"], rows)

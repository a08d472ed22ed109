# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. How many examples does it need?
#
# Two examples are enough to fix the rule, as [chapter 1](01_task_construction.ipynb) showed. How many does a transformer need?
#
# Each method turns examples into accuracy at its own rate, so one curve can tell us which method a model uses, before we open it up. Here are two models at the paper's own modulus, 29. We shall follow them for the next three chapters.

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
p: int = None  # the modulus, a prime; None keeps the scale's own
n_tasks: int = None  # tasks seen in training
alpha: float = None  # share of the inputs seen in training
depth: int = None  # blocks in the shallower model
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study(
    "deep", "analysed", "twin", "unwalked", "deep_depths", **parameters(globals())
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
import torch
from grokking_book.display import (
    code_of,
    exercise,
    expect,
    explorer,
    missed_stages,
    notice,
    percent,
    spread,
    table,
    verdicts,
)
from grokking_book.modular import figures, oracles

deep, shallow = study.subjects("deep"), study.subjects("analysed")
groups = [deep] if study.alone else [deep, shallow]
model, data = deep[0].model, deep[0].data
triples = data.sets[data.hardest]  # [sequences, examples, (x, y, z)]
solvers = {
    name: data.score(solve, triples).by_shot()
    for name, solve in [*data.oracles().items()][:2]
}


def curves(subjects, kind="accuracy"):
    """[seeds, shots], on unseen tasks and inputs."""
    return np.array([one.measure("shots")[data.hardest][kind] for one in subjects], float)


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 3.1",
    figures.shots_beside_oracles(solvers, data.p, *groups),
    f"{study.introduce(deep)} {study.caveat()}",
)

# %% [markdown]
# **Two blocks creep along with ratio matching. Four blocks climb most of the way to regression within a dozen examples.** That is the result that [He et al. (2024)](bibliography.md#he-et-al-2024) are known for, and the circles are their own four-block model. Theirs took hours of a large GPU. Ours takes about twenty minutes on one processor core, with some teaching.
#
# **Before you start.** Read chapter 1, for [ratio matching](glossary.md#ratio-matching) and [regression](glossary.md#regression). Allow 50 minutes, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert abs(curves(shallow) - solvers["ratio matching"]["accuracy"].numpy()).max() < 0.06
    assert curves(deep)[:, 13].min() > 0.85
    assert all(17 < one.run.provenance["core_seconds"] / 60 < 23 for one in deep)

# %% [markdown]
# ## Measuring it
#
# A transformer cannot look ahead, so its prediction at the fourth $y$ is just what it would say if the prompt ended there. One pass over a sequence therefore tests every number of [shots](glossary.md#shot) at once.

# %%
answers = modular.predict(model, triples[:256]).argmax(-1)  # [sequences, examples]
right = answers == triples[:256, :, 2]
print(percent(right.float().mean(0)[:9]))

# %% [markdown]
# Figure 3.1 does that on 1,024 sequences, and leaves out any query that repeats an example. Still, two methods could share an average. The sharper test is to split the queries in two. Ratio matching can answer only the [matchable](glossary.md#matchable) ones, so whatever a model gets of the rest, beyond chance, it gets by combining examples.

# %% [markdown]
# **Exercise 1: split the queries** (10 minutes). Given a list of earlier inputs $(x, y)$ and a query, return whether the query is a multiple of one of them. The check then splits the model's answers with your function.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_is_matchable(answer):
    sample = triples[:256, :9]
    found = []
    for row, wanted in zip(
        sample[..., :2].tolist(), oracles.matchable(sample, data.p)[:, -1], strict=True
    ):
        *inputs, query = map(tuple, row)
        found.append(bool(answer(inputs, query, data.p)))
        assert found[-1] == wanted, (
            f"For {query} after {inputs}, modulo {data.p}, you give {found[-1]}."
        )
    found, last = torch.tensor(found), right[:, sample.shape[1] - 1].float()
    return f"After {sample.shape[1] - 1} examples, the model answers {percent(last[found].mean())} of your matchable queries, and {percent(last[~found].mean())} of the rest."


# %% tags=["exercise"]
def is_matchable(inputs, query, p):
    return ...


check_is_matchable(is_matchable)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Try every multiple `c` of every input, and do not forget `c = 0`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_is_matchable.solution
def solution(inputs, query, p):
    return any((c * x % p, c * y % p) == query for x, y in inputs for c in range(p))


# %% [markdown]
# ## Four blocks combine their examples

# %% tags=["remove-input"]
columns = [
    (kind, min(shots, data.shots))
    for kind, shots in [
        ("accuracy", 5),
        ("accuracy", 8),
        ("matchable", 23),
        ("unmatchable", 23),
    ]
]
rows = [
    [group[0].label, *(spread(curves(group, kind)[:, shots]) for kind, shots in columns)]
    for group in groups
]
header = [
    f"{kind.replace('accuracy', 'all').capitalize()}, after {shots}"
    for kind, shots in columns
]
show(
    "Table 3.1",
    table(["Queries", *header], rows),
    f"The range over the seeds. Chance is {percent(1 / data.p)}.",
)

# %% [markdown]
# Both models answer nearly every matchable query. **Only four blocks answer the others.** They need more examples than the reference solver, which has the rule as soon as two lie on different lines. [Chapter 10](10_open_questions.ipynb) explains why.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert min(curves(group, "matchable")[:, 23].min() for group in groups) > 0.98
    assert (
        curves(shallow, "unmatchable")[:, 23].max()
        < 0.1
        < 0.9
        < curves(deep, "unmatchable")[:, 23].min()
    )

# %% [markdown]
# ## Every query at once
#
# An average hides *which* queries fail. So we fix one unseen task and a few examples, and ask every possible query. Drag the slider to add examples.

# %% tags=["remove-input"]
stops = sorted({min(shots, data.shots) for shots in (1, 2, 4, 8, 13, 31)})
frames = {
    shots: figures.query_grids([group[0] for group in groups], shots) for shots in stops
}
show(
    "Figure 3.2",
    explorer("Examples", frames, start=len(stops) // 2),
    "The [query grids](glossary.md#query-grid) of the paper's Figure 5. Each square is a query $(x, y)$.",
)

# %% [markdown]
# Two blocks light the examples' lines, and beyond them only a sprinkling of lucky guesses. By 13 examples, four blocks fill most of the square. They miss the row $y = 0$ and the column $x = 0$, unless an example lies there. The paper's model fails on one row too.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    solved = [
        modular.score(group[0].model, data.grid(13)).right[:, -1].view(29, 29)
        for group in groups
    ]
    assert solved[0][1:, 1:].mean() > 0.9 > 0.5 > solved[1].mean()
    early = modular.score(model, data.grid(8)).right[:, -1].view(29, 29)
    assert max(early[0].mean(), early[:, 0].mean()) < 0.2

# %% [markdown]
# ## We had to teach it
#
# The paper's model finds regression by itself, in 200,000 large steps. On our budget it does not, so we look for inputs on which regression is easy to begin.
#
# Divide the rule by $x$. Call an example's ratio $y/x$ its line $s$, and write $w$ for $z/x$:
#
# $$w = a + b\,s.$$
#
# Now take three examples on the lines $s$, $2s$ and $4s$. For the task $(3, 5)$ and $s = 1$, their $w$ are 8, 13 and 23. The second gap is twice the first, and that holds for every task and every $s$. So along such a *walk*, one formula gives each $w$ from the two before it.

# %% [markdown]
# **Exercise 2: one formula for every task** (5 minutes). Given $w$ on the lines $s$ and $2s$, return $w$ on the line $4s$, modulo $p$.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_next_w(answer):
    for a, b, s, p in [(3, 5, 1, 29), (20, 11, 7, 29), (4, 0, 3, 7), (1, 10, 6, 11)]:
        w1, w2, w3 = ((a + b * k * s) % p for k in (1, 2, 4))
        expect(answer(w1, w2, p), w3, f"w after {w1} and {w2}, modulo {p}")
    return "You needed neither $a$, $b$ nor $s$. A model that learns this one formula has begun to combine examples."


# %% tags=["exercise"]
def next_w(w1, w2, p):
    return ...


check_next_w(next_w)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The first gap, `w2 - w1`, is $bs$.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_next_w.solution
def solution(w1, w2, p):
    return (w2 + 2 * (w2 - w1)) % p


# %% [markdown]
# Call two lines *neighbours* if one's ratio is twice the other's. That 2 is the "base" in the code below. Our [curriculum](glossary.md#curriculum) has two ideas. First teach ratio matching, on a few lines. Then draw the inputs along a walk, and then from ever wider windows of neighbouring lines in any order, until they are the paper's uniform ones. It changes only which inputs are drawn: the loss is always on the true answers of the training tasks.

# %% tags=["remove-input"]
code_of("modular.sampler.Sampler.neighbours")

# %% [markdown]
# A few *stray* examples, on any line, keep the model from finding the neighbours by their places in the prompt.
#
# ## How deep must it be?
#
# Is it the depth that matters, or the teaching? We give the same steps to three [controls](glossary.md#control).

# %% tags=["remove-input"]
if study.alone:
    print("One model has no controls.")
else:
    depths = study.series("deep_depths")
    trained = {
        "one block": depths[1],
        "two blocks": depths[2],
        "four blocks": depths[4],
        "four, no walks": study.seeded("unwalked"),
    }
    show(
        "Figure 3.3",
        figures.teaching(trained),
        "Unseen tasks and inputs, with a line for each seed. The first three panels have the same curriculum, and the late jump comes when the sequences grow to full length.",
    )

# %% [markdown]
# **It takes both.** One block learns nothing. Two blocks learn ratio matching, but the walks do not get them further. And with no walks, four blocks answer only about one unmatchable query in seven.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert max(run.metrics["ood_test/matchable"] for run in depths[1]) < 0.15
    twin, unwalked = (
        curves(study.subjects(role), "unmatchable")[:, 23] for role in ("twin", "unwalked")
    )
    assert twin.max() < 0.1 < unwalked.min() <= unwalked.max() < 0.18

# %% [markdown]
# ## Where it breaks: wrong labels
#
# Now we spoil some examples, by adding a random offset to their $z$, and still score the last answer against the true rule. A ratio matcher is hurt only if a wrong label is on the query's own line. A model that pools all its examples could outvote a few.

# %% [markdown]
# **Exercise 3: spoil the labels** (10 minutes). Return a copy of `triples`, of shape `[sequences, examples, 3]`, in which the $z$ of the first `count` examples is one too large, modulo $p$.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_spoil(answer):
    sample, left = triples[:256], {}
    for count in (0, 1, data.shots // 3):
        given, wanted = sample.clone(), sample.clone()
        wanted[:, :count, 2] = (wanted[:, :count, 2] + 1) % data.p
        expect(answer(given, count, data.p), wanted, f"the triples with count={count}")
        assert torch.equal(given, sample), "You changed the original. Work on a copy."
        left[count] = modular.score(model, sample, shown=wanted).right[:, -1].mean()
    return (
        "The model answers "
        + ", ".join(f"{percent(value)} with {count} wrong" for count, value in left.items())
        + "."
    )


# %% tags=["exercise"]
def spoil(triples, count, p):
    return ...


check_spoil(spoil)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Start from `triples.clone()`. The labels are `[..., 2]`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_spoil.solution
def solution(triples, count, p):
    spoiled = triples.clone()
    spoiled[:, :count, 2] = (spoiled[:, :count, 2] + 1) % p
    return spoiled


# %% tags=["remove-input"]
show(
    "Figure 3.4",
    figures.wrong_labels(*groups),
    "Accuracy on the last query, with wrong labels at random places.",
)

# %% [markdown]
# **Four blocks outvote nothing: every wrong label costs them.** Here our model parts from the paper's, which shrugs off 40% of wrong labels. Ours behaves as if it trusted just two of its examples, and [chapter 10](10_open_questions.ipynb) shows that it does.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    for left in (np.array(one.measure("wrong_labels")) for one in deep):
        both_right = (1 - np.arange(len(left)) / data.shots) ** 2
        assert (np.diff(left) < 0).all()
        assert abs(left - both_right).max() < 0.14

# %% [markdown]
# So far we have watched from outside. [Chapter 4](04_skill_decomposition.ipynb) opens the two-block model up.
#
# ## Verdicts
#
# Open a line for its criteria and measurements. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show(
    "Verdicts 3",
    verdicts(study.judge(modular.CLAIMS[name] for name in ("G2", "G3", "G6", "G15"))),
)

# %% tags=["remove-input"]
None if study.as_shipped else missed_stages(study.used, "depth")

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What the three papers share
#
# One paper is about arithmetic in the prompt, one about facts in the weights, and one about recognising a task. Are they telling the same story? We ran all three on small transformers of [one design](00_the_model.ipynb), so we can lay them side by side. In each panel below, green measures a structure inside the model, and orange is the model's score on a test, with a line for each seed.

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

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
from grokking_book import concepts, modular, questions, reasoning
from grokking_book.core import final, first_seeds
from grokking_book.display import Text, decimals, number, percent, spread, table
from grokking_book.questions import figures, readings
from grokking_book.reasoning import curves

ours, theirs = questions.Study(), reasoning.Study()
arithmetic = ours.series("unguided cells")["neither"]
chains = theirs.seeded("composition")
regressions = concepts.Study().seeded("regression")


def error_removed(run):
    return 1 - run.curve("late_error") / run.curve("late_error")[0]


panels = {
    "Arithmetic mod 7,\nno curriculum": (
        arithmetic,
        ("clocks (progress measure)", lambda run: run.curve("clocks/ratio")),
        ("unseen tasks solved", lambda run: run.curve(readings.UNSEEN)),
    ),
    "Two-hop reasoning": (
        chains,
        ("the bridge (MRR)", lambda run: curves.at_split(run, "lens/bridge")),
        ("ID test solved", lambda run: run.curve("id_test")),
    ),
    "Sparse regression": (
        regressions,
        ("the basis (decodability)", lambda run: run.curve("decodability")),
        ("share of the error removed", error_removed),
    ),
}

# %% tags=["remove-input"]
figures.side_by_side(panels)

# %% [markdown]
# **Each model builds a simple structure that we can read, and in two of the three it is there before the test score shows it.**
#
# Everything on this page is measured on the shipped runs, and a range is over their seeds. It describes three small experiments, and carries no verdict.
#
# ## Where they agree
#
# **There is something simple inside.** It is the [clocks](glossary.md#clock) that hold numbers, the [bridge](glossary.md#bridge) entity between two hops, or a cluster for the [basis](glossary.md#basis) of inputs that matter. Their measures are a [progress measure](glossary.md#progress-measure), the [MRR](glossary.md#mrr) and [decodability](glossary.md#decodability), and each is 100% at best. To compare their timing, we note the step from which each curve stays past half way between its first value and its last.


# %% tags=["remove-input"]
def half_way(run, read):
    return readings.stays(run, read(run), read(run)[[0, -1]].mean())


steps = {
    name: np.array([half_way(run, read) for run in runs])
    for runs, *measures in panels.values()
    for name, read in measures
}
table(
    ["Half way at step", *(f"seed {run.config.seed}" for run in chains)],
    [
        [f"{title}: {name}", *map(number, steps[name])]
        for title, (_, *measures) in panels.items()
        for name, _ in measures
    ],
)

# %% tags=["remove-cell"]
clocks, solved, bridge, composed, basis, removed = steps.values()
assert (2 * clocks < solved).all()
assert (2 * bridge < composed).all()
assert (basis > removed).all()

# %% [markdown]
# The clocks, and most of the bridge, are in place well before they pay. The basis is not early: it sharpens while the error falls, and half of that fall needs no basis at all, only ordinary regression.
#
# **The data decides whether the general method is found in the time that we allow.** The model and the optimiser can stay as they are.

# %% tags=["remove-input"]
line, phis = ours.series("encoder line"), first_seeds(theirs.series("composition phi"))
few, many = line[min(line)], line[max(line)]
scarce, plenty = (phis[phi].metrics["id_test"] for phi in (min(phis), max(phis)))
unhinted, hinted = concepts.Study().single("unhinted"), concepts.Study().seeded("hinted")
Text(
    f"- With {min(line)} training tasks mod 13, a model solves {spread(final(few, readings.UNSEEN))} of the "
    f"[matchable](glossary.md#matchable) queries of unseen ones. With {max(line)} it solves {spread(final(many, readings.UNSEEN))}.\n"
    f"- With {min(phis)} two-hop training questions for each fact, the [ID test](glossary.md#id-and-ood) ends at {percent(scarce)}. "
    f"With {max(phis)} it ends at {percent(plenty)}.\n"
    f"- After {unhinted.config.train.steps:,} steps of regression, the bases' decodability is "
    f"{decimals(unhinted.metrics['decodability'])}. With [some easy sequences](glossary.md#hint) early on, it is "
    f"{spread(final(hinted, 'decodability'), decimals)}."
)

# %% tags=["remove-cell"]
assert final(few, readings.UNSEEN).max() < 0.3 < 0.9 < final(many, readings.UNSEEN).min()
assert scarce < 0.3 < 0.9 < plenty
assert unhinted.metrics["decodability"] < 0.35 < 0.8 < final(hinted, "decodability").min()

# %% [markdown]
# **What can be read is not always used.** In each part of the book, we could read something from a model's states on which the answer depended far less than we would have guessed.


# %% tags=["remove-input"]
def when_fitted(metric):
    return np.array([curves.at_split(run, metric)[curves.fit_index(run)] for run in chains])


def named(score):
    return np.subtract([*map(score, after)], [*map(score, before)])


language = concepts.LanguageStudy(family="bitwise")
before, after = (
    language.records(kind, like="named")["bitwise"] for kind in ("plain", "named")
)
clearer = named(concepts.Record.best)
better = named(lambda record: record.accuracy(bits=True).mean())
read, turned = (
    readings.at_site(ours.subjects("analysed"), test, *readings.DECOY)
    for test in ("read", "turned")
)
Text(
    f"- In arithmetic, a [probe](glossary.md#probe) reads the query's $y$ on {spread(read)} of the prompts, just before "
    f"the last MLP. But when we turn its clock there, {spread(turned)} of the answers turn with it "
    "([chapter 10](10_open_questions.ipynb#where-are-the-coefficients)).\n"
    "- When the training set has just been fitted, the bridge already has an MRR of "
    f"{spread(when_fitted('lens/bridge'), decimals)}. "
    f"Replacing the state that holds it changes only {spread(when_fitted('strength/r1'))} of the answers "
    "([chapter 7](07_reasoning_circuits.ipynb)).\n"
    "- Naming a bitwise task in the prompt raises its decodability in two pretrained models by "
    f"{spread(clearer, decimals)}. Their share of right bits falls, by {spread(-100 * better, number)} points "
    "([chapter 9](09_concepts_in_language_models.ipynb#making-the-picture-clearer))."
)

# %% tags=["remove-cell"]
assert turned.max() < 0.1 < 0.9 < read.min()
assert when_fitted("strength/r1").max() < 0.5 < 0.7 < when_fitted("lens/bridge").min()
assert better.max() < 0 < clearer.min()

# %% [markdown]
# The reverse mistake is as easy to make. Adding another basis's task vector did next to nothing to two of the three regression models, and yet their clusters are not idle: [a patch of the right shape](08_concept_encoding.ipynb#a-better-lie) makes them regress on the wrong basis.
#
# ## Where they part
#
# **Knowing the task is success in one paper, and memorising in another.**

# %% tags=["remove-input"]
memoriser, generaliser = (final(runs, "id_tasks/decodability") for runs in (few, many))
Text(
    "The regression model gets better as its basis becomes decodable. In modular arithmetic it is the model that "
    f"memorises {min(line)} tasks whose task is decodable, at {spread(memoriser, decimals)}. The one that generalises has "
    f"{spread(generaliser, decimals)}, where chance is 0.25."
)

# %% tags=["remove-cell"]
assert generaliser.max() < 0.5 < 0.9 < memoriser.min()

# %% [markdown]
# Our reading is that the two "tasks" are different things. A basis is one of four, all seen in training, and the weights within it are new in every prompt. An arithmetic task, the pair $(a, b)$ in $z = ax + by$, is the whole rule, and the test brings new ones. Recognising a familiar case helps only when the test is made of familiar cases.
#
# **Only two-hop reasoning has a long wait after the training data is fitted, and more training does not always help.**

# %% tags=["remove-input"]
delays = [curves.delay(run) for run in chains]
lags = [
    run.reaches(readings.UNSEEN, 0.95) / run.reaches("id_train/matchable", 0.95)
    for run in arithmetic
]
transient = modular.Study().single("transient").curve(readings.UNSEEN)
delay, lag = (spread(ratios, lambda ratio: number(ratio, 1)) for ratios in (delays, lags))
Text(
    f"It takes {delay} times as long to reach 95% on its test as on its training set, which is "
    f"[grokking](glossary.md#grokking). For the arithmetic models in the figure, the same ratio is {lag}: they wait "
    "too, but for seen and unseen tasks alike. And a deep model with few tasks finds the general method and then "
    f"gives it up, falling from {percent(transient.max())} to {percent(transient[-1])} on unseen tasks."
)

# %% tags=["remove-cell"]
assert max(lags) < 1.5 < 5 < min(delays)
assert transient[-1] < transient.max() / 2

# %% [markdown]
# **Each generalises only so far, and in the first two the circuit says how far.**

# %% tags=["remove-input"]
unmatchable = final(
    [model.run for model in ours.subjects("analysed")], "ood_test/unmatchable"
)
unpractised, compared = (
    final(runs, "ood_test") for runs in (chains, theirs.seeded("comparison"))
)
Text(
    "- The two-block arithmetic model looks up one slope. It carries that to any new task, but solves only "
    f"{spread(unmatchable)} of the queries that need two examples, where chance is {percent(1 / ours.subjects('analysed')[0].p)}.\n"
    f"- The two-hop model takes its second hop in the upper blocks, and solves {spread(unpractised)} of the chains "
    "of facts that it never practised on. A model that compares two facts looks both up in the lower blocks, and solves "
    f"{spread(compared)}.\n"
    "- The regression model is never asked about a basis that it has not seen, so its test is the gentlest of the three."
)

# %% tags=["remove-cell"]
assert max(*unmatchable, *unpractised) < 0.15 < 0.9 < compared.min()

# %% [markdown]
# ## What to take away
#
# When a model "generalises", ask to what. A test score cannot say, and nor can a probe. We learned most where we could name the steps of an algorithm, and then change them one at a time. At this size that takes minutes, so [try it on a task of your own](your_own_task.ipynb). The [scorecard](scorecard.ipynb) has every verdict, with the ways in which our settings differ from the papers'.

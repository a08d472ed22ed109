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
# One paper is about arithmetic in the prompt, one about facts in the weights, and one about recognising a task. We ran all three on the same small transformer, so we can lay them side by side. Everything here is measured on the shipped runs, with a figure for each seed. It describes three small experiments, and carries no verdict. The [glossary](glossary.md) recalls each paper's terms.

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

# %% tags=["hide-cell"]
import numpy as np
from grokking_book import concepts, modular, questions, reasoning
from grokking_book.concepts.curves import patch_cost
from grokking_book.concepts.language.summary import signed
from grokking_book.core import final
from grokking_book.display import Text, number, percent, table
from grokking_book.questions import figures, readings
from grokking_book.reasoning import curves

ours, theirs = questions.Study(), reasoning.Study()
arithmetic = ours.cells("unguided")["neither"]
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
# ## Where they agree
#
# **Each model builds a simple structure that we can read.** It is the *clocks* that hold numbers, the *bridge* entity between two hops, or a cluster for the *basis* of inputs that matter. In the figure, green measures that structure, and orange is the model's score on a test. The table says from when each stays past half way, between its first value and its last.


# %% tags=["remove-input"]
def half_way(runs, read):
    return number(
        [readings.stays(run, read(run), read(run)[[0, -1]].mean()) for run in runs]
    )


table(
    ["", "Inside", "Half way at step", "The test, at step"],
    [
        [title, inside[0], half_way(runs, inside[1]), half_way(runs, test[1])]
        for title, (runs, inside, test) in panels.items()
    ],
)

# %% [markdown]
# The clocks, and most of the bridge, are in place well before they pay. The basis is not early: it sharpens while the error falls, and half of that fall needs no basis at all, only ordinary regression.
#
# **The data decides whether the general method is found.** The model and the optimiser can stay as they are.

# %% tags=["remove-input"]
line, phis = ours.line("encoder"), theirs.line("composition", "phi")
few, many = line[min(line)], line[max(line)]
unhinted = concepts.Study().single("unhinted")
Text(
    f"- With {min(line)} training tasks mod 13, a model solves {percent(final(few, readings.UNSEEN))} of the matchable queries of "
    f"unseen ones. With {max(line)} it solves {percent(final(many, readings.UNSEEN))}.\n"
    f"- With {min(phis)} inferences for each fact, the ID test ends at {percent(phis[min(phis)].metrics['id_test'])}. "
    f"With {max(phis)} it ends at {percent(phis[max(phis)].metrics['id_test'])}.\n"
    f"- With no easy sequences early on, the bases' decodability ends at {percent(unhinted.metrics['decodability'])}. "
    f"With them it ends at {percent(final(regressions, 'decodability'))}."
)

# %% [markdown]
# **What can be read is not always used.** In each part of the book, a probe found something on which the answer depended far less than we would have guessed.


# %% tags=["remove-input"]
def when_fitted(metric):
    return [curves.at_split(run, metric)[curves.fit_index(run)] for run in chains]


def named(score):
    return signed(np.subtract([*map(score, after)], [*map(score, before)]))


language = concepts.LanguageStudy(family="bitwise")
before, after = (language.records(kind)["bitwise"] for kind in ("plain", "named"))
read, turned = (
    percent(readings.at_site(ours.subjects, test, *readings.DECOY))
    for test in ("read", "turned")
)
Text(
    f"- The query's $y$ is read on {read} of the prompts, just before the last MLP. "
    f"Turning it there multiplies {turned} of the answers "
    "([chapter 10](10_open_questions.ipynb#where-are-the-coefficients)).\n"
    f"- When the training set has just been fitted, the bridge already has an MRR of {number(when_fitted('lens/bridge'), 2)}. "
    f"Replacing the state that holds it changes only {percent(when_fitted('strength/r1'))} of the answers "
    "([chapter 7](07_reasoning_circuits.ipynb)).\n"
    f"- The bases form clear clusters. Yet adding another basis's mean state raises the error by "
    f"{number([patch_cost(run, 'add', False) for run in regressions], 2)}, and adding the right one's by "
    f"{number([patch_cost(run, 'add', True) for run in regressions], 2)} ([chapter 8](08_concept_encoding.ipynb#are-the-clusters-used)).\n"
    f"- Naming a bitwise task in the prompt changes its decodability in the three pretrained models by "
    f"{named(lambda record: record.by_layer().max())} points, and their share of right bits by "
    f"{named(lambda record: record.accuracy(bits=True).mean())} "
    "([chapter 9](09_concepts_in_language_models.ipynb#making-the-picture-clearer))."
)

# %% [markdown]
# ## Where they part
#
# **Knowing the task is success in one paper, and memorising in another.**

# %% tags=["remove-input"]
Text(
    f"The regression model gets better as its basis becomes decodable. In modular arithmetic it is the memoriser whose "
    f"task is decodable ({percent(final(few, 'id_tasks/decodability'))}), while the model that generalises has "
    f"{percent(final(many, 'id_tasks/decodability'))}, where chance is 25%."
)

# %% [markdown]
# Our reading is that the two "tasks" are different things. A basis is one of four, all seen in training, and the weights within it are new in every prompt. A pair $(a, b)$ is the whole rule, and the test brings new ones. Recognising a familiar case helps only when the test is made of familiar cases.
#
# **Only one has a long wait after the training data is fitted, and more training does not always help.**

# %% tags=["remove-input"]
lags = [
    run.reaches(readings.UNSEEN, 0.95) / run.reaches("id_train/matchable", 0.95)
    for run in arithmetic
]
transient = modular.Study().single("transient").curve(readings.UNSEEN)
Text(
    f"Composition reaches 95% on its test {number([curves.delay(run) for run in chains], 1)} times later than on its "
    f"training set. For the arithmetic models in the figure, the same ratio is {number(lags, 1, 'n/a')}: they wait too, but for "
    f"seen and unseen tasks alike. And a deep model with few tasks finds the general method and then gives it up, "
    f"falling from {percent(transient.max())} to {percent(transient[-1])} on unseen tasks."
)

# %% [markdown]
# **Each stops in a different place, and its circuit says where.**

# %% tags=["remove-input"]
analysed = [model.run for model in ours.subjects]
Text(
    f"- The two-block arithmetic model looks up one slope. It carries that to any new task, but solves only "
    f"{percent(final(analysed, 'ood_test/unmatchable'))} of the queries that need two examples, "
    f"where chance is {percent(1 / ours.subjects[0].p)}.\n"
    f"- Composition takes its second hop in the upper blocks, and solves {percent(final(chains, 'ood_test'))} of the chains "
    f"of facts that it never practised on. Comparison looks both its facts up in the lower blocks, and solves "
    f"{percent(final(theirs.seeded('comparison'), 'ood_test'))}.\n"
    "- The regression model is never asked about a basis that it has not seen, so its test is the gentlest of the three."
)

# %% [markdown]
# ## What to take away
#
# When a model "generalises", ask to what. A test score cannot say, and nor can a probe. We learned most where we could name the steps of an algorithm, and then change them one at a time. At this size that takes minutes, so [try it on a task of your own](your_own_task.ipynb). The [scorecard](scorecard.ipynb) has every verdict, with the ways in which our settings differ from the papers'.

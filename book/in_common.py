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
# One paper is about arithmetic in the prompt, one about facts in the weights, and one about recognising a task. Are they telling the same story? We ran all three on small transformers of [one design](00_the_model.ipynb), so we can lay them side by side.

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

# %% The runs, and what to read off them tags=["hide-cell"]
from grokking_book import concepts, questions, reasoning
from grokking_book.notebook import CHECKING, show
from grokking_book.questions import figures, readings
from grokking_book.reasoning import curves

ours, theirs = questions.Study(), reasoning.Study()
chains = theirs.seeded("composition")
panels = {
    "Arithmetic,\nno curriculum": (
        ours.series("unguided cells")["neither"],
        ("clocks", lambda run: run.curve("clocks/ratio")),
        ("unseen tasks solved", lambda run: run.curve(readings.UNSEEN)),
    ),
    "Two-hop reasoning": (
        chains,
        ("the bridge", lambda run: curves.at_split(run, "lens/bridge")),
        ("ID test solved", lambda run: run.curve("id_test")),
    ),
    "Sparse regression": (
        concepts.Study().judges("regression"),
        ("the basis", lambda run: run.curve("decodability")),
        (
            "error removed",
            lambda run: 1 - run.curve("late_error") / run.curve("late_error")[0],
        ),
    ),
}

# %% tags=["remove-input"]
show(
    "Inside and outside",
    figures.side_by_side(panels),
    "Green is how well a structure can be read inside the model, and red is the model's score on a test. There is a line for each seed.",
)

# %% [markdown]
# ## There is something simple inside
#
# It is the [clocks](glossary.md#clock) that hold numbers, the [bridge](glossary.md#bridge) between two hops, or a cluster for the [basis](glossary.md#basis) of inputs that matter. The first two are in place well before they pay, so a flat test score does not mean that nothing is happening. The basis is not early: it sharpens while the error falls.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:

    def half_way(run, read):
        return readings.stays(run, read(run), read(run)[[0, -1]].mean())

    for index, (runs, (_, inside), (_, outside)) in enumerate(panels.values()):
        assert all(
            (2 * half_way(run, inside) < half_way(run, outside)) == (index < 2)
            for run in runs
        )

# %% [markdown]
# ## The data decides whether the rule is found
#
# With the same model and the same optimiser, few tasks are memorised and many give a method ([chapter 2](02_phase_transitions.ipynb)). Few chains for each fact are memorised, and many give a rule ([chapter 6](06_implicit_reasoning.ipynb)). In both, the general solution wins once memorising costs more.
#
# ## What can be read is not always used
#
# The query's $y$ can be read just before the last MLP, and turning it does nothing ([chapter 5](05_circle_of_circles.ipynb)). The bridge can be read long before most answers depend on it ([chapter 7](07_reasoning_circuits.ipynb)). The reverse mistake is as easy: a patch of the wrong shape made the regression model's clusters look idle ([chapter 8](08_concept_encoding.ipynb)).
#
# ## Where they part
#
# **Knowing the task is success in one paper, and memorising in another.** The regression model gets better as its basis becomes [decodable](glossary.md#decodability). In arithmetic, it is only [the memoriser](small_questions.ipynb#is-concept-encoding-at-work-here-too) whose task is decodable. But the two "tasks" are different things. A basis is one of four, all seen in training, while the arithmetic test brings new rules. Recognising a familiar case helps only when the test is made of familiar cases.
#
# **Each model generalises only so far, and its circuit says how far.** Two blocks fetch one example, so they answer only its multiples. Four fetch two, and wait for lines that they have a formula for. The two-hop model takes its second hop in the upper blocks, so it fails on facts that those never stored.
#
# So when a model "generalises", ask to what. A test score cannot say, and nor can a [probe](glossary.md#probe). We learned most where we could name the steps of an algorithm, and then change them one at a time. At this size that takes minutes, so [try it on a task of your own](your_own_task.ipynb).

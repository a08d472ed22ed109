# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The Grokking Book
#
# When does a neural network stop memorising and find the rule? This book answers with models small enough to train on a laptop, and to take apart.
#
# Two of them, both transformers, are running below, in your browser. Each sees three examples of a secret rule that it was never trained on, and must work out z for every other x and y. They were trained alike, but one is two [blocks](glossary.md#block) deep and the other four. **Four blocks fill most of the grid. Two do not.**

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

# %% tags=["remove-input"]
# The playground has the first seed's last weights in it. The rest are files of the built site.
from grokking_book import modular
from grokking_book.core import final
from grokking_book.display import Text, percent, playground, spread, table
from grokking_book.modular import figures

study = modular.Study("twin", "deep", "analysed")
twin, deep = (study.seeded(role, weights=True) for role in ("twin", "deep"))
playground({"Two blocks": twin, "Four blocks": deep}, files="../_static/weights")

# %% [markdown]
# ## Four things to try
#
# 1. **Slide the examples down to one.** Both models are sure of only a few squares: the multiples of that example. Double x and y, and z doubles too, wrapping round at 11 as a clock does at 12. This trick is called *rescaling*, or [ratio matching](glossary.md#ratio-matching).
# 2. **Go back to three, and set the left grid to "Oracle: rescale".** An [oracle](glossary.md#oracle) is a solver written by hand, and this one knows only that trick. Four blocks answer more than twice as many, so they must be *combining* examples.
# 3. **Bring back the two blocks, and drag the training slider to the left.** At step 600, four blocks do no better than two. Rescaling comes first, and combining comes thousands of steps later.
# 4. **Press an example to make it a lie.** What happens to its multiples, and to the rest of the grid? Which model does a lie hurt more?
#
# In a notebook, the earlier steps and the other seeds are not available. They are files of the book's website.
#
# ## Is it luck?
#
# One grid is one anecdote. So we trained each model three times, from different random seeds, and the playground has all three. It opens on seed 0, where the gap is smallest. Its rule is the first unseen one whose two numbers differ and are not 0, and its examples are the first on different lines whose z is not 0.
#
# Here is the average over unseen rules, on the questions that rescaling cannot answer.

# %% tags=["remove-input"]
BEYOND = "ood_query/unmatchable"
two, four = final(twin, BEYOND), final(deep, BEYOND)
settings = deep[0].config.flat()
table(
    [
        f"Right after {settings['examples'] - 1} examples",
        *(f"Seed {run.config.seed}" for run in deep),
    ],
    [["Two blocks", *map(percent, two)], ["Four blocks", *map(percent, four)]],
)

# %% tags=["remove-input"]
Text(
    f"Four blocks answer {spread(four)} of them, and beat two blocks on every seed. "
    f"Two blocks answer {spread(two[1:])} on seeds 1 and 2, where guessing gets {percent(1 / settings['p'])}. "
    f"But on seed 0 they have learned part of the method, and reach {percent(two[0])}: give them more examples above, "
    "and they close much of the gap. So depth is not strictly needed, but it makes the method reliable. "
    "Both models also had a [curriculum](glossary.md#curriculum) that began with easy cases, which the far larger model of "
    "[He et al.](https://arxiv.org/abs/2406.02550) does without. "
    "[Chapter 3](03_shot_scaling.ipynb) has the whole story."
)

# %% tags=["remove-cell"]
# What the prose says of the shipped runs. The site's tests check what it says of the grids.
assert four.min() > 0.8 > two.max()
assert two[0] > 0.5
assert (four - two).argmin() == 0
assert two[1:].max() < 0.25
for run in (twin[0], deep[0]):
    early = run.history["step"].index(600)
    assert run.history["ood_query/matchable"][early] > 0.5
    assert run.history[BEYOND][early] < 0.2
assert deep[0].reaches(BEYOND, 0.5) > 2000

# %% [markdown]
# ## What is inside?
#
# How does a network rescale an example, when nobody has shown it how to multiply? Open one up, and you find that it has reinvented the slide rule.

# %% tags=["remove-input"]
models = study.subjects("analysed")
figures.overview(models)

# %% tags=["remove-input"]
solved = [model.measure("shots")["ood_test"]["matchable"][-1] for model in models]
minutes = max(model.run.provenance["core_seconds"] for model in models) / 60
Text(
    f"These are two-block models with a larger modulus, {models[0].p}. Each trained in at most {minutes:.1f} minutes on one "
    f"processor core. On rules and inputs that they never saw, the three seeds solve {spread(solved)} of the questions that "
    "rescaling can answer. On the right is how the first one stores the numbers: round a circle, in the order of their "
    "logarithms, so that to multiply is to turn. We started it on easy cases, but never told it about logarithms. "
    "By [chapter 5](05_circle_of_circles.ipynb) you will be able to find that circle yourself."
)

# %% [markdown]
# ## What is in the book
#
# It reruns three papers on how transformers come to generalise. They cost GPU-days, and our versions fit a laptop. Every result comes from a model that you can retrain, and each of the papers' main claims gets a verdict computed by code, including those that we could not reproduce.
#
# *Grokking* is when a model fits its training data, and only much later finds the rule behind it. Chapters 6 and 7 show that wait. The others ask what makes a model generalise at all, and shorten the wait on purpose. You need Python and a little PyTorch. The rest is explained on the way, and again in the [glossary](glossary.md).
#
# **Start with [chapter 0](00_the_model.ipynb)** if you have never written a transformer: it walks through ours, and makes one grok in a few seconds. After that, the three parts can be read in any order. Every chapter has exercises that check your answers.
#
# **[Learning to grok](https://arxiv.org/abs/2406.02550)**, by He, Doshi, Das and Gromov: learning a rule from examples in the prompt.
#
# | Chapter | The question |
# |---|---|
# | [1. A rule that is never shown](01_task_construction.ipynb) | What is the task, and how would you solve it? Ends by training a model live. |
# | [2. When does it learn the rule?](02_phase_transitions.ipynb) | How many tasks does it take before the rule beats memorising? |
# | [3. How many examples does it need?](03_shot_scaling.ipynb) | Which algorithm is it running, and what does depth add? |
# | [4. Taking the algorithm apart](04_skill_decomposition.ipynb) | Which heads and neurons do which step? |
# | [5. The circle of circles](05_circle_of_circles.ipynb) | How does it represent numbers? |
#
# **[Grokked Transformers are Implicit Reasoners](https://arxiv.org/abs/2405.15071)**, by Wang, Yue, Su and Sun: reasoning with memorised facts.
#
# | Chapter | The question |
# |---|---|
# | [6. Reasoning without writing anything down](06_implicit_reasoning.ipynb) | Can it combine facts that it has memorised, and how long does that take to learn? |
# | [7. The circuits behind the reasoning](07_reasoning_circuits.ipynb) | Why does one kind of reasoning reach new facts, and another not? |
#
# **[Concept encoding and decoding](https://arxiv.org/abs/2412.12276)**, by Han, Song, Gore and Agrawal: recognising what kind of problem a prompt poses.
#
# | Chapter | The question |
# |---|---|
# | [8. First work out what kind of problem it is](08_concept_encoding.ipynb) | Does a model form a picture of its task, and does it use it? |
# | [9. Concepts in real language models](09_concepts_in_language_models.ipynb) | Do pretrained models do the same? |
#
# **Beyond the papers**: questions of our own, which cheap runs can answer.
#
# | Chapter | The question |
# |---|---|
# | [10. Questions that the paper left open](10_open_questions.ipynb) | What exactly is the arithmetic model's algorithm, and what does it need in order to find it? |
# | [What the three papers share](in_common.ipynb) | Where do they agree in our measurements, and where do they part? |
#
# In a hurry? The [scorecard](scorecard.ipynb) has every verdict on one page. To change a parameter and run a chapter yourself, see [Rerunning](guide/rerun.md), and to go further, [bring your own task](your_own_task.ipynb). Teaching? There is [a 90-minute lab, and a longer route](teachers.md).

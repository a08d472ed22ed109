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
# Show a small transformer a few examples of a rule that it has never met, and it can answer new questions about that rule. Try it: the model below is really running, in your browser.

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

# %% tags=["remove-input"]
from grokking_book import modular
from grokking_book.display import Text, percent, playground
from grokking_book.modular import figures

study = modular.Study("analysed")
models, [memoriser] = study.subjects("analysed"), study.subjects("memoriser")
playground(
    {
        f"{name}: trained on {subject.run.config.task.n_tasks} rules": subject.run
        for name, subject in (("Generaliser", models[0]), ("Memoriser", memoriser))
    }
)

# %% [markdown]
# Three things to try:
#
# 1. **Clear the examples, and add one.** A whole line of answers lights up, wrapped round the grid. The model has learned to rescale an example, and the oracle beside it does only that.
# 2. **Add five more, and corrupt one.** The model repeats the lie along that line. Switch the oracle to see what a solver that finds the rule would do.
# 3. **Switch to the memoriser.** Give it a trained rule, and then a new one.
#
# We start the model on easy cases, but never tell it how to solve them. Open it up, and you find that it has reinvented the slide rule.

# %% tags=["remove-input"]
figures.overview(models)

# %% tags=["remove-input"]
solved = [model.measure("shots")["ood_test"]["matchable"][-1] for model in models]
minutes = max(model.run.provenance["core_seconds"] for model in models) / 60
Text(
    f"These models learned $z = ax + by \\bmod {models[0].p}$ in at most {minutes:.1f} minutes each, on one processor core. "
    f"On rules and inputs that they never saw, each of the three solves {percent(min(solved))}{' or more' * (min(solved) < 0.995)} of the questions that can be "
    "answered by rescaling an example. On the right is how the first one stores the numbers: round a circle, in the "
    "order of their logarithms, so that to multiply is to turn."
)

# %% [markdown]
# ## What is in the book
#
# It reruns three papers on how transformers come to generalise. They cost GPU-days, and our versions fit a laptop. Every result comes from a model that you can retrain, and each of the papers' main claims gets a verdict computed by code, including those that we could not reproduce.
#
# *Grokking* is when a model fits its training data, and only much later finds the rule behind it. Chapters 6 and 7 show that wait. The others ask what makes a model generalise at all, and shorten the wait on purpose. You need to know a little PyTorch and what attention is. The rest is explained on the way, and again in the [glossary](glossary.md). The three parts can be read in any order.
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
# In a hurry? The [scorecard](scorecard.ipynb) has every verdict on one page. To change a parameter and run a chapter yourself, see [Rerunning](guide/rerun.md), and to go further, [bring your own task](your_own_task.ipynb).

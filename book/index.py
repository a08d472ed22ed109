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
# Two of them, both transformers, are running below, in your browser. Each sees a few examples of a secret rule that it was never trained on, and must work out z for every other x and y. They were trained alike, but one is two [blocks](glossary.md#block) deep and the other four. **Four blocks fill most of the grid. Two do not.**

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
from grokking_book.display import playground
from grokking_book.modular import figures
from grokking_book.notebook import CHECKING, show

study = modular.Study("small_twin", "small", "deep", "analysed")
two, four = (study.seeded(role, weights=True) for role in ("small_twin", "small"))
playground({"Two blocks": two, "Four blocks": four}, files="../_static/weights")

# %% [markdown]
# ## Four things to try
#
# 1. **Slide the examples down to one.** Both models are sure of only a few squares: the multiples of that example. Double x and y, and z doubles too, wrapping round at 11 as a clock does at 12. This trick is called [ratio matching](glossary.md#ratio-matching).
# 2. **Go back to four, and set the left grid to "Ratio matching".** That solver knows only the trick. Four blocks answer far more, so they must be *combining* examples.
# 3. **Bring back the two blocks, and drag the training slider to the left.** At step 600, four blocks do no better than two. Ratio matching comes first, and combining comes later.
# 4. **Press an example to make its z wrong.** What happens to its multiples, and to the rest of the grid?
#
# ## The real thing
#
# The playground counts modulo 11, to be quick. The book's main models count modulo 29, as do those of [He et al.](bibliography.md#he-et-al-2024), whose paper this experiment comes from.

# %% tags=["remove-input"]
deep, shallow = study.subjects("deep"), study.subjects("analysed")
triples = deep[0].data.sets["ood_test"]
solvers = {
    "ratio matching": modular.score(modular.oracles.ratio_matching, triples, 29).by_shot()
}
show(
    "Three runs of each model",
    figures.shots_beside_oracles(solvers, 29, deep, shallow),
    "The rules and the inputs are all new to them. The circles are the paper's four-block model.",
)

# %% [markdown]
# The paper's model took hours of a large GPU. Ours takes about twenty minutes on one processor core, because we start it on easy cases. Open it up, and you find that it has reinvented the slide rule: it keeps numbers round a circle by their logarithms, so that to multiply is to turn. By [chapter 10](10_open_questions.ipynb) you will have found how it combines its examples, which the paper left as an open problem.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert all(17 < one.run.provenance["core_seconds"] / 60 < 23 for one in deep)

# %% [markdown]
# ## What is in the book
#
# It reruns three papers on how transformers come to generalise. Every result comes from a model that you can retrain, and code gives each of the papers' claims a verdict on the [scorecard](scorecard.ipynb). The chapters go beyond the classic [grokking](glossary.md#grokking) of sums, to learning from a prompt and to reasoning with memorised facts.
#
# You need Python and a little PyTorch. **Start with [chapter 0](00_the_model.ipynb)**, which takes a transformer apart and makes one grok in seconds. After that, the three parts can be read in any order. In each chapter you write the tools yourself, in exercises that check your answers.
#
# **Learning to grok**, by [He, Doshi, Das and Gromov](bibliography.md#he-et-al-2024): learning a rule from examples in the prompt.
#
# | Chapter | The question |
# |---|---|
# | [1. A rule that is never shown](01_task_construction.ipynb) | What is the task, and how would you solve it? |
# | [2. When does it learn the rule?](02_phase_transitions.ipynb) | How many tasks does it take before the rule beats memorising? |
# | [3. How many examples does it need?](03_shot_scaling.ipynb) | Which algorithm is it running, and what does depth add? |
# | [4. Taking the algorithm apart](04_skill_decomposition.ipynb) | Which heads and neurons do which step? |
# | [5. The circle of circles](05_circle_of_circles.ipynb) | How does it multiply? |
#
# **Grokked Transformers are Implicit Reasoners**, by [Wang, Yue, Su and Sun](bibliography.md#wang-et-al-2024): reasoning with memorised facts.
#
# | Chapter | The question |
# |---|---|
# | [6. Reasoning without writing anything down](06_implicit_reasoning.ipynb) | Can it chain facts that it has memorised? |
# | [7. The circuits behind the reasoning](07_reasoning_circuits.ipynb) | Why does one kind of reasoning reach every fact, and another not? |
#
# **Concept encoding and decoding**, by [Han, Song, Gore and Agrawal](bibliography.md#han-et-al-2025): recognising what kind of problem a prompt poses.
#
# | Chapter | The question |
# |---|---|
# | [8. First work out what kind of problem it is](08_concept_encoding.ipynb) | Does a model identify its task, and does it use that? |
# | [9. Concepts in real language models](09_concepts_in_language_models.ipynb) | Do pretrained models do the same? |
#
# **Beyond the papers**: questions of our own.
#
# | Chapter | The question |
# |---|---|
# | [10. How four blocks combine examples](10_open_questions.ipynb) | What is the deeper model's algorithm? |
# | [Four smaller questions](small_questions.ipynb) | What does the arithmetic model need, and what comes first? |
# | [What the three papers share](in_common.ipynb) | Where do they agree, and where do they part? |
#
# To run a chapter with your own parameters, see [Rerunning](guide/rerun.md), and to go further, [bring your own task](your_own_task.ipynb). Teaching? There is [a 90-minute lab, and a longer route](teachers.md).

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
# Show a small transformer a few examples of a rule that it has never met, and it can answer a new question about that rule. We start it on easy cases, but never tell it how. Open it up, and you find that it has reinvented the slide rule.

# %% tags=["remove-input"]
from grokking_book import modular
from grokking_book.display import Text, percent
from grokking_book.modular import figures

models = modular.Study("analysed").subjects("analysed")
figures.overview(models)

# %% tags=["remove-input"]
solved = [model.measure("shots")["ood_test"]["matchable"][-1] for model in models]
minutes = max(model.run.provenance["core_seconds"] for model in models) / 60
Text(
    f"These models learned $z = ax + by \\bmod {models[0].p}$ in at most {minutes:.1f} minutes each, on one processor core. "
    f"On rules and inputs that they never saw, the three of them solve {percent(solved)} of the questions that can be "
    "answered by rescaling an example. On the right is how the first one stores the numbers: round a circle, in the "
    "order of their logarithms, so that to multiply is to turn."
)

# %% [markdown]
# This book reruns two papers from NeurIPS 2024 at a size that fits a laptop: [*Learning to grok*](https://arxiv.org/abs/2406.02550) (He, Doshi, Das and Gromov) in chapters 1 to 5, and [*Grokked Transformers are Implicit Reasoners*](https://arxiv.org/abs/2405.15071) (Wang, Yue, Su and Sun) in chapters 6 and 7. Every result of ours comes from a model that you can retrain, and each of the papers' main claims gets a verdict computed by code, including those that we could not reproduce.
#
# *Grokking* is when a model fits its training data, and only much later finds the rule behind it. You need to know a little PyTorch and what attention is. The number theory is explained on the way.
#
# | Chapter | The question |
# |---|---|
# | [1. A rule that is never shown](01_task_construction.ipynb) | What is the task, and how would you solve it? Ends by training a model live. |
# | [2. When does it learn the rule?](02_phase_transitions.ipynb) | How many tasks does it take before the rule beats memorising? |
# | [3. How many examples does it need?](03_shot_scaling.ipynb) | Which algorithm is it running, judged from outside? |
# | [4. Taking the algorithm apart](04_skill_decomposition.ipynb) | Which heads and neurons do which step? |
# | [5. The circle of circles](05_circle_of_circles.ipynb) | How does it represent numbers? |
# | [6. Reasoning without writing anything down](06_implicit_reasoning.ipynb) | Can it combine facts that it has memorised, and how long does that take to learn? |
# | [7. The circuits behind the reasoning](07_reasoning_circuits.ipynb) | Why does one kind of reasoning reach new facts, and another not? |
#
# In a hurry? The [scorecard](scorecard.ipynb) has every verdict on one page. To change a parameter and run a chapter yourself, see [Rerunning](guide/rerun.md).

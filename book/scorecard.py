# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Scorecard
#
# Every claim that the book tests, with a verdict computed from the stored runs. `grokking-book claims` prints the same.
#
# Each claim has a list of criteria, and a criterion must hold on every seed. The verdict is **reproduced** if all hold, **partly** if at least the first does, and **not reproduced** otherwise. It is **not run** if the runs that it needs are not stored.
#
# A verdict is about our small models. A claim that fails here may still be true at the paper's scale. The claims are in our words. We know some of He et al.'s only from their figures, code and replies to reviewers, and their threshold for a phase only from memory.

# %% tags=["remove-input"]
from grokking_book import catalogue
from grokking_book.display import scorecard, verdicts

results = catalogue.verdicts()
scorecard(results)

# %% [markdown]
# ## In full

# %% tags=["remove-input"]
verdicts(results)

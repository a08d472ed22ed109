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
# Which of the papers' findings hold at our size? Here is every claim that the book tests. Code computes each verdict from the stored runs, and `grokking-book claims` prints the same. Pick a claim to see its card, which links to the evidence in a chapter.
#
# A claim has a list of criteria. The first is its point, and the others are details. Each must hold on every seed, unless it says otherwise.
#
# - **✓ reproduced:** all of them hold.
# - **◐ partly:** the point holds, and a detail does not.
# - **✗ not reproduced:** the point does not hold.
# - **○ not run:** the runs that it needs are not stored.
#
# Claims G, R and C are the [three papers'](bibliography.md). Those marked X are our own, and for them *reproduced* means that our prediction held.
#
# A verdict is about our small models. A claim that fails here may still be true at the paper's scale. The claims are in our words. We know some of He et al.'s only from their figures, code and replies to reviewers, and their threshold for a phase only from memory.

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
from grokking_book import catalogue
from grokking_book.display import scorecard

scorecard(catalogue.verdicts())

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
# Which of the papers' findings hold at our size? Code computes each verdict below from the stored runs, and `grokking-book claims` prints the same. Pick a claim to see its card.
#
# <details><summary>How a verdict is given</summary>
#
# A claim has a *point* and some *details*. Each is one measure against one threshold, and holds if it holds on most of at least three [seeds](glossary.md#seed). For a pretrained model, it must hold over the whole of a 95% interval. A *precondition* says on which seeds there is anything to test.
#
# - **✓ reproduced:** the point and the details hold.
# - **◐ partly:** the point holds, and a detail fails or cannot be tested.
# - **? inconclusive:** our experiment cannot tell, and the card says why.
# - **✗ not reproduced:** the test is fair, and the point fails.
#
# Claims G, R and C are those of [He et al.](bibliography.md#he-et-al-2024), [Wang et al.](bibliography.md#wang-et-al-2024) and [Han et al.](bibliography.md#han-et-al-2025), in our words. Those marked X are our own predictions, which are *held* or *refuted*. A verdict is about our small models: a claim that fails here may be true at the paper's scale.
#
# </details>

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

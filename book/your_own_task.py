# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Bring your own task
#
# This page is a small piece of research, from a question to a saved figure. It takes about a minute on a laptop.
#
# **The question.** In chapters 1 to 5, two blocks solve $z = ax + by$ by taking a multiple of an example. A like trick works for $z = ax^k + by^k$: multiply the inputs by $c$, and $z$ is multiplied by $c^k$. Is a higher power harder to learn?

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

# %% tags=["remove-cell"]
import os
import tempfile

folder = tempfile.TemporaryDirectory()  # for the files that this page writes
os.chdir(folder.name)

# %% [markdown]
# ## Write the file
#
# A rule is one method. The settings that we do not mention come from the recipe `modular-quick`, where $p = 7$. Its curriculum is made for $z = ax + by$, so we write a simpler one, which moves on at fixed shares of the steps.

# %%
from pathlib import Path

_ = Path("powers.py").write_text("""
from grokking_book import core, modular

class Powers(modular.ModularConfig):
    kind = "powers"  # how a stored run finds this class again
    k: int = 2

    def rule(self, a, b, x, y):
        return a * x**self.k + b * y**self.k

quick = modular.RECIPES["modular-quick"].config.set(steps=500, evaluations=10, snapshots=[])
stages = [dict(lines=n, skew=1, gate=None, deadline=d) for n, d in ((1, 0.4), (3, 0.7))]
task = Powers(**dict(quick.task) | {"curriculum": stages})
POWERS = core.RunConfig(task=task, model=quick.model, train=quick.train)
""")

# %% [markdown]
# ## Watch it train
#
# `powers.py:POWERS` now works wherever a recipe does, as in `grokking-book train powers.py:POWERS`. In Python, a callback is given each evaluation, and could stop the run by returning `True`. In Jupyter the curves also draw themselves as it goes.

# %% tags=["nbval-ignore-output"]
from grokking_book import core, display, lookup, modular, sweep
from grokking_book.modular import figures

metric, seen = "ood_train/last_shot", []  # accuracy on unseen tasks
config = lookup.config_of("powers.py:POWERS")
first = core.get_run(config, fresh=True, callback=lambda row: seen.append(row[metric]))
display.percent(seen)

# %% [markdown]
# ## Sweep the power
#
# This is what `grokking-book sweep powers.yml` does. It trains the runs that are missing, one to a core, and writes their results to a table.

# %% tags=["nbval-ignore-output"]
Path("powers.yml").write_text("recipe: powers.py:POWERS\ngrid: {k: [1, 2, 3]}")
sweep.run_sweep(sweep.read_sweep(Path("powers.yml")), Path("powers.csv"))
runs = {f"k = {k}": core.get_run(config.set(k=k)) for k in (1, 2, 3)}
display.learning_curves(runs, metric)

# %% tags=["remove-input"]
ends = [run.metrics[metric] for run in runs.values()]
display.Text(
    f"On unseen tasks, the cube ends **{'above' if ends[2] > ends[0] else 'no higher than'}** the linear rule."
)

# %% [markdown]
# If the cube is the easiest, there is a plain reason. Modulo 7 a cube takes only three values, so many inputs are the same input in disguise. To ask about the power alone, you would choose one that loses nothing, such as $k = 5$, and run several seeds.
#
# ## Continue the best run
#
# Would it go on improving? On the command line this is `grokking-book train --from powers.py:KEY --set steps=300`.

# %% tags=["nbval-ignore-output"]
best = max(runs.values(), key=lambda run: run.metrics[metric])
longer = core.get_run(core.start_from(best).set(steps=300, lr=2e-3))
display.learning_curves(longer, metric, "ood_test/last_shot")

# %% [markdown]
# ## Open it up, and save a figure
#
# The figures of chapters 2 to 5 take your runs, and follow your rule. Here is the query grid. Our solver for ratio matching knows only $k = 1$, so the oracle beside it is the Bayes-optimal one.

# %% tags=["nbval-ignore-output"]
grid = figures.query_grids([modular.Subject("my rule", longer)], shots=5)
grid.save("grid.pdf")  # or .svg, .png, or .csv for its numbers
grid

# %% [markdown]
# To take the run through a whole chapter, use `grokking-book run 5 -p run powers.py:KEY`, with the key that `grokking-book runs` lists.
#
# ## Where to go from here
#
# - **Map its phases.** Sweep `n_tasks` and `alpha`, and give `modular.figures.phase_diagram` a list of runs for each pair.
# - **Change a setting.** `config.set(p=11, depth=4)` is another run, with its own key, and so is an edit to your rule.
# - **Leave arithmetic behind.** [The library](guide/library.md#a-task-from-nothing) shows a task with its own batches, and [Export](guide/export.md) takes a model to TransformerLens.

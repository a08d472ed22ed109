# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2. When does it learn the rule?
#
# A model trained on a few tasks can memorise them. A model trained on many had better learn a general method. Where is the line?
#
# We train one model for each cell below, all in the same way, and test each on the four sets of [chapter 1](01_task_construction.ipynb). A cell shows those four accuracies, in per cent, **on matchable queries only**. Its colour is its *phase*, explained below.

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

# %% tags=["parameters", "hide-cell"]
scale: str = "book"  # book (the shipped runs), quick (trains small ones) or paper (a GPU)
seed: int = 0  # for the initial weights and the batches
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # train again, ignoring stored runs
n_seeds: int = None  # seeds to use; None gives three for the shipped runs, else one
p: int = None  # the modulus, a prime; None keeps the scale's own
depth: int = None  # blocks in each cell of the diagram
steps: int = None  # training steps of every run
task_counts: list = None  # the diagram's columns, such as [8, 32, 128]
alphas: list = None  # its rows: shares of the inputs seen in training
depths: list = None  # depths to compare along its top row

# %% tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, p=p,
    depth=depth, steps=steps, task_counts=task_counts, alphas=alphas, depths=depths,
)  # fmt: skip
study = modular.Study("cell", "shallow_cell", "transient", "plain", "deep", **given)

# %% tags=["hide-cell"]
import numpy as np
from grokking_book.core import final
from grokking_book.display import Text, explorer, missed_stages, percent, table, verdicts
from grokking_book.modular import figures, phases

grid = study.grid()
cell = study.config("cell")

# %% tags=["remove-input"]
figures.phase_diagram(grid)

# %% tags=["remove-input"]
found = [phases.phase(runs) for runs in grid.values()]
Text(
    f"Each model has {cell.model.depth} blocks and trains for {cell.train.steps:,} steps at $p = {cell.task.p}$, where there are "
    f"{cell.task.p**2} tasks. Cells in each phase: {', '.join(f'{found.count(name)} {name}' for name in phases.PHASES)}."
)

# %% [markdown]
# In a cell, the top pair of numbers is on seen tasks and the bottom pair on unseen tasks; the left pair is on seen inputs and the right pair on unseen inputs.
#
# ## The four phases
#
# [He et al.](https://arxiv.org/abs/2406.02550) name a model by the sets that it solves.
#
# | Phase | New inputs? | New tasks? | In other words |
# |---|---|---|---|
# | i.d. memorisation | no | no | It has stored a table for each training task. |
# | i.d. generalisation | yes | no | It can compute its training tasks, and recognises which one it is in. |
# | o.o.d. memorisation | no | yes | It learns in context, but only on inputs that it knows. |
# | o.o.d. generalisation | yes | yes | It has a method that works for any task. For our models that is mostly ratio matching, which never finds $a$ and $b$. |
#
# We count a set as solved at 75%, but **on matchable queries only**. A perfect ratio matcher cannot reach 75% of all queries from a short context, so a threshold on all of them would call every such model a failure. This is the whole rule:


# %%
def phase_of(runs):
    accuracy = [
        np.mean([run.curve(f"{name}/matchable")[-1] for run in runs])
        for name in modular.SETS
    ]
    solved = tuple(bool(value >= 0.75) for value in accuracy)
    return next(
        (name for name, pattern in phases.PHASES.items() if pattern == solved), "no phase"
    )


corners = [min(grid), max(grid)]
{f"{n} tasks, alpha {alpha}": phase_of(grid[n, alpha]) for n, alpha in corners}

# %% [markdown]
# A label hides how a model got there. Slide through the cells to see their training curves, and watch for an orange line that rises and then falls.

# %% tags=["remove-input"]
order = sorted(grid, key=lambda cell: (-cell[1], cell[0]))
explorer(
    "Cell",
    {
        f"{n} tasks, α = {alpha}": figures.cell_curves(grid, (n, alpha))
        for n, alpha in order
    },
    start=len(study.line()) // 2,
)

# %% [markdown]
# ## The same diagram with two blocks
#
# The paper draws its diagram for six blocks, as we do by default. The light blue phase is the one to watch at a smaller depth: to be in it, a model must work out which task it is in, and then have blocks left to compute that task.

# %% tags=["remove-input"]
shallow = study.grid("shallow_cell")
figures.phase_diagram(shallow)

# %% tags=["remove-input"]
found = [phases.phase(runs) for runs in shallow.values()]
Text(
    f"With two blocks, {found.count('i.d. generalisation')} of the cells are in that phase."
)

# %% [markdown]
# ## More tasks, and what the curriculum changes
#
# Follow the two-block diagram's top row from left to right. Memorising gets dearer with every task, while a general method costs the same however many there are. The paper finds that a larger modulus needs more tasks, so we look closely at the boundary for three of them.
#
# Our curriculum teaches ratio matching, so it may move the point at which that method wins. At $p = 7$ a model can learn without it, given twice the steps, and that is the control in the last panel.

# %% tags=["remove-input"]
by_modulus, plain = study.modulus_lines(), study.plain_line()
small = study.config("plain").task.p
lines = {
    f"p = {modulus}": by_modulus[modulus] for modulus in sorted(by_modulus, reverse=True)
} | {f"p = {small}, no curriculum": plain}
figures.task_lines(lines, ["id_train", "ood_train"])

# %% tags=["remove-input"]
table(
    ["Setting", "Tasks needed for 75% on unseen tasks", "Share of all tasks"],
    [
        [
            name,
            "never reached" if np.isnan(needed) else f"{needed:.0f}",
            percent(needed / line[min(line)][0].config.task.p ** 2),
        ]
        for name, line in lines.items()
        for needed in [phases.least_tasks(line)]
    ],
)

# %% [markdown]
# The counts are interpolated between the points. The paper's models need between 15% and 30% of all tasks at $p = 29$, but for a harder test: theirs is on all queries.
#
# ## How deep must it be?
#
# Ratio matching has two steps that must come in order: gather each example's three numbers into one place, and then look up the example on the query's line. That suggests that one block cannot do it.

# %% tags=["remove-input"]
by_depth = {f"depth {depth}": line for depth, line in study.depth_lines().items()}
figures.task_lines(by_depth)

# %% tags=["remove-input"]
best = {
    name: percent(max(phases.final(runs, "ood_train/matchable") for runs in line.values()))
    for name, line in by_depth.items()
}
Text(
    "On unseen tasks with seen inputs, the best accuracy on matchable queries is "
    + ", ".join(f"{value} at {name}" for name, value in best.items())
    + "."
)

# %% [markdown]
# These models are taught only ratio matching, so blocks beyond the second have nothing to add. The deep model of [chapter 3](03_shot_scaling.ipynb) is taught more. Here is its recipe at three depths, on unseen tasks and inputs.

# %% tags=["remove-input"]
table(
    ["At the last shot, for each seed", "Matchable", "Not matchable", "All queries"],
    [
        [
            f"depth {blocks}",
            *(
                percent(final(runs, f"ood_test/{metric}"))
                for metric in ("matchable", "unmatchable", "last_shot")
            ),
        ]
        for blocks, runs in study.series("deep_depths").items()
    ],
)

# %% [markdown]
# ## Generalising has a price
#
# A model that has memorised its tasks can answer *any* query about them. A ratio matcher can answer only the matchable ones. So on all queries, the model that generalises may do worse on its own training data.

# %% tags=["remove-input"]
figures.trade_off(by_depth)

# %% tags=["remove-input"]
table(
    ["Tasks", *(f"{name}: seen, unseen" for name in by_depth)],
    [
        [
            n,
            *(
                percent(
                    [
                        phases.final(line[n], f"{name}/last_shot")
                        for name in ("id_train", "ood_train")
                    ]
                )
                for line in by_depth.values()
            ),
        ]
        for n in next(iter(by_depth.values()))
    ],
)

# %% [markdown]
# ## Where it breaks: learning the rule and losing it
#
# That price has a consequence. If memorising gives a lower training loss, and the model is large enough to memorise, then training will get there in the end. Here is a deep model on few tasks, trained for longer.

# %% tags=["remove-input"]
run = study.transient()
steps, unseen = run.curve("step"), np.nan_to_num(run.curve("ood_train/matchable"))
figures.transience(run, steps[unseen.argmax()])

# %% tags=["remove-input"]
Text(
    f"With {run.config.model.depth} blocks and {run.config.task.n_tasks} tasks, accuracy on unseen tasks is best at step "
    f"{steps[unseen.argmax()]:,.0f}, where it is {percent(unseen.max())}. At the end it is {percent(unseen[-1])}, while "
    f"unmatchable queries on the training tasks have reached {percent(run.metrics['id_train/unmatchable'])}."
)

# %% [markdown]
# The right-hand panel shows the memorising as it happens: only a model that knows its tasks by heart can answer unmatchable queries on seen tasks and not on unseen ones. If the light blue line rises with the dark one, it has memorised the *tasks* and not the inputs, which is i.d. generalisation. Note that the best step is chosen by looking at the test curve, so its height is a little optimistic.
#
# It follows that a phase diagram is a snapshot. Ours is taken at the last step, and stopping early would move its boundary to the left.
#
# ## What we found
#
# With the default settings, a model memorises few tasks and finds a general method for many. One block is too few for that method, and a deep model can find it and then lose it. [Chapter 3](03_shot_scaling.ipynb) checks what the method is.

# %% tags=["remove-input"]
missed_stages(study.used, "p", "depth", "n_tasks")

# %% [markdown]
# ## Verdicts
#
# We number the papers' claims G1, R1, C1 and so on, and give each a list of criteria. A claim is **reproduced** if all of them hold, **partly** if at least the first does, and **not reproduced** otherwise. A criterion must hold on every seed, and a list of values has one for each seed.

# %% tags=["remove-input"]
verdicts(study.judge(modular.CLAIMS[name] for name in ("G1", "G3", "G4", "G5", "G16")))

# %% [markdown]
# ## Exercises
#
# **1.** How much does the diagram owe to the threshold? Count the cells that solve all four sets at 60%, 75% and 90%.

# %% tags=["hide-cell"]
worst = [
    np.min([phases.final(runs, f"{name}/matchable") for name in modular.SETS])
    for runs in grid.values()
]
{
    percent(threshold): int(sum(value >= threshold for value in worst))
    for threshold in (0.6, 0.75, 0.9)
}

# %% [markdown]
# **2.** Which cells of the top row would gain most from stopping early?

# %% tags=["hide-cell"]
table(
    ["Tasks", "Unseen tasks at the best step", "At the last step"],
    [
        [n, percent(np.nanmax(curve)), percent(curve[-1])]
        for n, runs in study.line().items()
        for curve in [runs[0].curve("ood_train/matchable")]
    ],
)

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
# A student who is set four questions can learn the answers by heart. A student who is set hundreds had better learn the method. Is a transformer the same, and where is the line?
#
# We train one model again and again, on more and more tasks. Then we test it on the tasks that it has seen, and on new ones.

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

# %% tags=["parameters", "hide-cell"]
scale: str = "book"  # book (the stored runs), quick (trains small ones) or paper (a GPU)
seed: int = 0  # for the initial weights and the batches
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # train again, ignoring stored runs
n_seeds: int = None  # seeds to use; None gives three for the stored runs, else one
p: int = None  # the modulus, a prime; None keeps the scale's own
depth: int = None  # blocks in each cell of the diagram
steps: int = None  # training steps
task_counts: list = None  # the diagram's columns, such as [8, 32, 128]
alphas: list = None  # its rows: shares of the inputs seen in training
depths: list = None  # depths to compare along its top row
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study(
    "cell_grid", "depths", "moduli", "plain_row", "transient", **parameters(globals())
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
from grokking_book.core import final
from grokking_book.display import (
    code_of,
    exercise,
    expect,
    missed_stages,
    notice,
    percent,
    table,
    verdicts,
)
from grokking_book.modular import figures, oracles, phases

grid, cell = study.series("cell_grid"), study.config("cell")
top_row = phases.top_row(grid)

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 2.1",
    figures.task_lines({f"p = {cell.task.p}": top_row}, ["id_train", "ood_train"]),
    f"Each model has {cell.model.depth} blocks and trains for {cell.train.steps:,} steps. A dot is one run, and the line is their mean.",
)

# %% [markdown]
# **Given few tasks, the model memorises them. Given enough, it switches to a method that works on any task.** The switch takes about one doubling of the tasks, and on the [matchable](glossary.md#matchable) queries, which we count here, the training tasks give no sign of it. [He et al. (2024)](bibliography.md#he-et-al-2024) call it a *phase transition*, like water freezing.
#
# **Before you start.** Read [chapter 1](01_task_construction.ipynb), for the four test sets and for [ratio matching](glossary.md#ratio-matching). Allow 45 minutes, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    on_unseen = {
        n: phases.final(runs, "ood_train/matchable") for n, runs in top_row.items()
    }
    assert on_unseen[12] < 0.25 < 0.9 < on_unseen[32]
    assert all(final(runs, "id_train/matchable").min() > 0.99 for runs in top_row.values())

# %% [markdown]
# ## Four phases
#
# A model can be tested on new tasks, on new inputs, or on both. The tests that it passes give its [phase](glossary.md#phase). In the paper's names, [i.d. and o.o.d.](glossary.md#id-and-ood-tasks) say whether it solves unseen *tasks*. "Memorisation" and "generalisation" say whether it solves unseen *inputs*.
#
# | Phase | New inputs? | New tasks? | What the model has |
# |---|---|---|---|
# | i.d. memorisation | no | no | A table for each training task |
# | i.d. generalisation | yes | no | A formula for each training task |
# | o.o.d. memorisation | no | yes | A method for any task, on inputs that it knows |
# | o.o.d. generalisation | yes | yes | A method for any task and input |
#
# A test is passed at 75% accuracy. The general method that these small models find is ratio matching, so we count only the [matchable](glossary.md#matchable) queries. The paper counts them all.

# %% [markdown]
# **Exercise 1: name the phase** (5 minutes). You get a model's accuracies on `id_train`, `id_test`, `ood_train` and `ood_test`, in that order. Return its phase from the table, or `None` if it is in none. Every phase passes `id_train`. New inputs means `id_test`, and new tasks `ood_train`. The last phase must pass `ood_test` too, and no other may.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_phase(answer):
    cases = {
        (0.9, 0.2, 0.2, 0.2): "i.d. memorisation",
        (1, 0.75, 0.7, 0.1): "i.d. generalisation",
        (1, 0.3, 0.9, 0.3): "o.o.d. memorisation",
        (1, 0.9, 0.8, 0.8): "o.o.d. generalisation",
        (0.2, 0.2, 0.2, 0.2): None,
        (1, 1, 1, 0.5): None,
    }
    for accuracies, wanted in cases.items():
        found = answer(accuracies)
        assert found == wanted, f"For {accuracies} you give {found!r}, and not {wanted!r}."
    named = [
        answer([phases.final(runs, f"{name}/matchable") for name in modular.SETS])
        for runs in grid.values()
    ]
    return f"Your rule finds {len(set(named) - {None})} phases among the {len(named)} models of the diagram below."


# %% tags=["exercise"]
def phase_of(accuracies):
    return ...


check_phase(phase_of)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Turn the four accuracies into four truth values, and look those up in a dictionary.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_phase.solution
def solution(accuracies):
    names = {
        (True, False, False, False): "i.d. memorisation",
        (True, True, False, False): "i.d. generalisation",
        (True, False, True, False): "o.o.d. memorisation",
        (True, True, True, True): "o.o.d. generalisation",
    }
    return names.get(tuple(accuracy >= 0.75 for accuracy in accuracies))


# %% [markdown]
# ## The phase diagram
#
# Now we vary two things: the number of training tasks, and the share [$\alpha$](glossary.md#alpha-α) of the inputs that training uses.

# %% tags=["remove-input"]
show(
    "Figure 2.2",
    figures.phase_diagram(grid),
    "The phase of each setting, from the mean accuracies of its runs.",
)

# %% [markdown]
# **All four phases appear, laid out as in the paper.** Moving right, the model starts to solve new tasks. Moving up, it starts to solve new inputs.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    found = {setting: phases.phase(runs) for setting, runs in grid.items()}
    assert set(found.values()) == set(phases.PHASES)
    assert all(name.startswith("o.o.d.") == (n >= 32) for (n, _), name in found.items())
    for n in top_row:
        column = [
            found[n, alpha].endswith("generalisation") for alpha in study.given.all_alphas
        ]
        assert column == sorted(column)

# %% [markdown]
# ## Why memorising pays
#
# A memoriser's work grows with every task that it must store, while a general method costs the same however many there are. So with enough tasks, the method is the easier thing to learn.
#
# But then why memorise at all? Because it scores better. A model that knows its tasks by heart can answer any query about them. A ratio matcher must guess whenever the query is not matchable. If half of the queries are matchable at $p = 13$, it gets that half right, and one in 13 of the others: 54% in all. With a matchable share $m$,
#
# $$\text{accuracy} = m + \frac{1 - m}{p}.$$

# %% [markdown]
# **Exercise 2: predict the price** (10 minutes). An example lies on the query's line about one time in $p + 1$. Return a ratio matcher's accuracy on all queries after so many examples. The next figure has 11, at $p = 13$.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_matching_accuracy(answer):
    for p, shots in [(7, 0), (7, 1), (13, 11), (29, 31)]:
        expect(
            answer(p, shots),
            1 - (1 - 1 / p) * (p / (p + 1)) ** shots,
            f"{shots}-shot accuracy at p = {p}",
        )
    return f"You predict {percent(answer(13, 11))}. See where the two curves below meet."


# %% tags=["exercise"]
def matching_accuracy(p, shots):
    return ...


check_matching_accuracy(matching_accuracy)

# %% [markdown]
# <details><summary>Hint</summary>
#
# It is easier to find the chance of a wrong answer: every example must miss the line, and then the guess must fail too.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_matching_accuracy.solution
def solution(p, shots):
    unmatched = (1 - 1 / (p + 1)) ** shots
    return 1 - unmatched * (1 - 1 / p)


# %% [markdown]
# We can also measure both strategies, on training data. The perfect memoriser keeps every training task that fits the examples so far, and lets them vote.

# %% tags=["remove-input"]
code_of(oracles.bayes)

# %%
task = top_row[min(top_row)][0].task
triples = task.sequences("id_train", 1024)


def memoriser(triples, p):
    return oracles.bayes(triples, p, task.id_tasks)


scores = {
    solve.__name__: modular.score(solve, triples, task.p).summary()["last_shot"]
    for solve in (memoriser, oracles.ratio_matching)
}
print(", ".join(f"{name}: {value:.0%}" for name, value in scores.items()))

# %% [markdown]
# The memoriser wins by a wide margin. So when a model gives up memorising, its accuracy on its *own training data* should fall. Figure 2.1 hid this, by counting only matchable queries.

# %% tags=["remove-input"]
by_depth = {
    f"{depth} block{'s' * (depth > 1)}": line
    for depth, line in phases.rows(study.series("depths")).items()
}
show(
    "Figure 2.3", figures.trade_off(by_depth), "Accuracy on all queries, at the last shot."
)

# %% [markdown]
# **Accuracy on seen tasks falls as accuracy on unseen ones rises.** They meet near the ratio matcher's score, where the model treats a training task like any other.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert scores["memoriser"] > scores["ratio_matching"] + 0.3
    for line in by_depth.values():
        assert phases.final(line[8], "id_train/last_shot") > 0.95
        assert phases.final(line[8], "ood_train/last_shot") < 0.2
        for where in ("id_train", "ood_train"):
            assert (
                abs(
                    phases.final(line[128], f"{where}/last_shot") - scores["ratio_matching"]
                )
                < 0.1
            )

# %% [markdown]
# ## Learning the rule, and losing it
#
# If the general method comes sooner, and memorising pays better, then a model with room to memorise may drift from the one to the other.

# %% tags=["remove-input"]
transient = study.judges("transient")
show(
    "Figure 2.4",
    figures.transience(transient),
    f"{transient[0].config.model.depth} blocks on {transient[0].config.task.n_tasks} tasks, at $p = {transient[0].config.task.p}$.",
)

# %% [markdown]
# **On two seeds of three, the model learns the general method and then loses it**, while it gets better at its training tasks. The paper sees the same fall, and stops training early.
#
# Has it merely forgotten a lesson? No: this curriculum teaches only multiplication, and ends long before the rise. The model found the method by itself.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    for run in transient:
        unseen, known = map(run.curve, ("ood_train/matchable", "id_train/last_shot"))
        peak = np.nanargmax(unseen)
        assert unseen[peak] > 0.7
        assert known[-1] > known[peak]
        assert unseen[run.curve("step") < 4 * run.curriculum_end].max() < 0.2
    assert (final(transient, "ood_train/matchable") < 0.2).sum() == 2

# %% [markdown]
# **Exercise 3: stop early** (5 minutes). Return the step at which a run does best on unseen tasks. `run.curve("ood_train/matchable")` has that accuracy at each of `run.curve("step")`.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_best_step(answer):
    for run in transient:
        steps, curve = run.curve("step"), np.nan_to_num(run.curve("ood_train/matchable"))
        found = answer(run)
        assert found in steps, f"{found} is not a step at which the run was evaluated."
        expect(curve[steps == found][0], curve.max(), f"the accuracy at step {found}")
    return "You chose that step by looking at the test set. For a fair figure, you would score it on fresh sequences."


# %% tags=["exercise"]
def best_step(run):
    return ...


check_best_step(best_step)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `np.nanargmax` gives a place in the curve. That is not yet a step.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_best_step.solution
def solution(run):
    return run.curve("step")[np.nanargmax(run.curve("ood_train/matchable"))]


# %% [markdown]
# ## What else moves the boundary?
#
# The paper finds that a larger modulus needs more tasks. Here is the number of tasks at which two blocks reach 75% on unseen ones.

# %% tags=["remove-input"]
lines = {f"p = {p}": line for p, line in phases.rows(study.series("moduli")).items()}
needed = {name: phases.least_tasks(line) for name, line in lines.items()}
rows = [
    [name, "more than we tried" if np.isnan(count) else f"{count:.0f}"]
    for name, count in needed.items()
]
show(
    "Table 2.1",
    table(["Modulus", "Training tasks needed"], rows),
    "Interpolated between the task counts that we trained.",
)

# %% [markdown]
# **We see no such trend, but this is not the paper's boundary.** At the two larger moduli our small models do not manage to memorise even four tasks, so the general method has no rival to beat.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert needed["p = 47"] < needed["p = 29"] < 1.5 * min(needed.values())
    for name in ("p = 37", "p = 47"):
        assert final(lines[name][4], "id_train/last_shot").max() < 0.75

# %% [markdown]
# So far the general method has been ratio matching. [Chapter 3](03_shot_scaling.ipynb) finds a better one, in a deeper model.
#
# ## Verdicts
#
# From here on, each chapter closes by setting its results against the paper's claims. Open a line for its criteria and measurements. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show(
    "Verdicts 2",
    verdicts(study.judge(modular.CLAIMS[name] for name in ("G1", "G4", "G5", "G16"))),
)

# %% tags=["remove-input"]
None if study.as_shipped else missed_stages(study.used, "p", "depth", "n_tasks")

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
# We train the same model again and again, on more and more tasks. Then we test it on the tasks that it has seen, and on new ones. We count only the [matchable](glossary.md#matchable) queries, which the shortcut of [chapter 1](01_task_construction.ipynb) can answer.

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

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

study = modular.Study(
    "cell_grid",
    "shallow_cell_grid",
    "depths",
    "deep_depths",
    "moduli",
    "plain_row",
    "transient",
    **parameters(globals()),
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
from grokking_book.core import final
from grokking_book.display import (
    Text,
    code_of,
    exercise,
    expect,
    explorer,
    missed_stages,
    notice,
    percent,
    spread,
    table,
    verdicts,
)
from grokking_book.modular import figures, oracles, phases

grid, top_row = study.series("cell_grid"), phases.top_row(study.series("cell_grid"))
cell = study.config("cell")

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.task_lines({f"p = {cell.task.p}": top_row}, ["id_train", "ood_train"])

# %% tags=["remove-input"]
on_unseen = {n: phases.final(runs, "ood_train/matchable") for n, runs in top_row.items()}
fewest, most = min(top_row), max(top_row)
Text(
    "**Given few tasks, the model memorises them. Given enough, it switches to a method that works on any task.** "
    f"Each model has {cell.model.depth} blocks and trains for {cell.train.steps:,} steps at $p = {cell.task.p}$, where there are "
    f"{cell.task.p**2} tasks. Its accuracy on unseen tasks is {percent(on_unseen[fewest])} after training on {fewest}, "
    f"and {percent(on_unseen[most])} after training on {most}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert all(value < 0.15 if n <= 16 else value > 0.95 for n, value in on_unseen.items())
    assert all(final(runs, "id_train/matchable").min() > 0.99 for runs in top_row.values())

# %% [markdown]
# The whole switch happens in one doubling of the tasks, and the blue line, on training data, gives no sign of it. [He et al. (2024)](bibliography.md) call it a *phase transition*, like water freezing. This chapter maps the phases, meets a model that finds the method and then forgets it, and asks what moves the boundary.
#
# **Before you start.** Read chapter 1, for the four evaluation sets and for [ratio matching](glossary.md#ratio-matching). [Chapter 0](00_the_model.ipynb) explains blocks and attention. Reading takes about 25 minutes, and the exercises 25 more. A first reading can skip "How deep must it be?" and the two sections on what moves the boundary.
#
# ## From four accuracies to a phase
#
# A model can be tested on new tasks, on new inputs, or on both. The tests that it passes give its [phase](glossary.md#phase). Recall that [i.d. and o.o.d.](glossary.md#id-and-ood) mean seen and unseen *tasks*. "Memorisation" and "generalisation" then refer to the *inputs*. So a model that knows its tasks by heart can be in either of the first two phases.
#
# | Phase | New inputs? | New tasks? | In other words |
# |---|---|---|---|
# | i.d. memorisation | no | no | It has stored a table for each training task. |
# | i.d. generalisation | yes | no | It can compute its training tasks, and recognises which one it is in. |
# | o.o.d. memorisation | no | yes | It learns in context, but only on inputs that it knows. |
# | o.o.d. generalisation | yes | yes | It has a method that works for any task. |
#
# Take one of the models above.

# %% tags=["remove-input"]
middle = sorted(top_row)[len(top_row) // 2]
its_accuracy = {
    label: phases.final(top_row[middle], f"{name}/matchable")
    for name, label in modular.SETS.items()
}
table(
    [f"Trained on {middle} tasks", "Accuracy", "At least 75%?"],
    [
        [label, percent(value), "yes" if value >= 0.75 else "no"]
        for label, value in its_accuracy.items()
    ],
)

# %% tags=["remove-input"]
Text(f"That pattern of yes and no gives its phase: **{phases.phase(top_row[middle])}**.")

# %% [markdown]
# The accuracy is taken at the last [shot](glossary.md#shot), and **on matchable queries only**. A set is solved if
#
# $$P(\text{right} \mid \text{matchable}) \ge 0.75.$$
#
# Leaving out the other queries is our departure from the paper. The general method that these small models find is mostly ratio matching, and even a perfect ratio matcher cannot reach 75% of all queries from so short a context. A threshold on all of them would call every such model a failure. Here is the whole rule.

# %% tags=["remove-input"]
code_of(phases.phase)

# %% [markdown]
# `final` reads an accuracy at the last training step, and `metric_of` gives `"matchable"` here. `PHASES` is the table above, with a pattern of four truth values for each name. Nothing forces a model into one of those four, so the last line has names for the rest.
#
# ## The phase diagram
#
# Now we vary two things: the number of training tasks, and the share [$\alpha$](glossary.md#alpha-α) of inputs seen in training. Each cell is a trained model, coloured by `phase`. Of its four accuracies, the top pair is on seen tasks and the bottom pair on unseen tasks. The left pair is on seen inputs and the right pair on unseen inputs. In the code, `grid[n_tasks, alpha]` holds a cell's runs, one for each seed.

# %%
phase_of = {setting: phases.phase(runs) for setting, runs in grid.items()}
figures.phase_diagram(grid)


# %% tags=["remove-input"]
def tasks_text(count):
    return "more than we tried" if np.isnan(count) else f"about {count:.0f}"


found = list(phase_of.values())
Text(
    f"Of the {len(found)} cells, {', '.join(f'{found.count(name)} are {name}' for name in list(phases.PHASES)[:-1])} "
    f"and {found.count('o.o.d. generalisation')} are o.o.d. generalisation. Interpolating along the top row, the number of "
    f"tasks that it takes to solve unseen ones is {tasks_text(phases.least_tasks(top_row))}."
)

# %% [markdown]
# All four phases appear, laid out as in the paper. Moving right, more tasks turn blue into orange or red: the model starts to solve new *tasks*. Moving up, more inputs turn dark blue into light blue, and orange into red: it starts to solve new *inputs*.
#
# (The top right cells do a little worse on unseen inputs than those below them. We suspect the input $(0, 0)$, as in chapter 1. It is held out, and in the top row it makes up over a tenth of the matchable queries on unseen inputs.)
#
# A label hides how a model got there. Slide through the cells to see their training curves. The slider starts on a surprise, to which we will return: an orange line that rises and then falls.

# %% tags=["remove-input"]
order = sorted(grid, key=lambda cell: (-cell[1], cell[0]))
explorer(
    "Cell",
    {
        f"{n} tasks, α = {alpha}": figures.cell_curves(grid, (n, alpha))
        for n, alpha in order
    },
    start=len(top_row) // 2,
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert set(found) == set(phases.PHASES)
    assert all(name.startswith("o.o.d.") == (n >= 32) for (n, _), name in phase_of.items())
    for n in top_row:
        column = [
            phase_of[n, alpha].endswith("generalisation")
            for alpha in study.given.all_alphas
        ]
        assert column == sorted(column)
    for n in (32, 128):
        high, low = (final(grid[n, alpha], "ood_test/matchable") for alpha in (0.9, 0.7))
        assert high < low
    sample = cell.task.build().sequences("ood_test", 1024)
    queries = sample[oracles.matchable(sample, cell.task.p)[:, -1], -1, :2]
    assert (~queries.any(-1)).float().mean() > 0.1
    assert top_row[middle][0].curve("ood_train/matchable").max() > 0.9 > on_unseen[middle]

# %% [markdown]
# ## Generalising has a price
#
# Why should the number of tasks matter? Here is one way to see it. A memoriser's work grows with every task that it must store, while a general method costs the same however many there are. So with enough tasks, the method is the easier thing to learn.
#
# But then why memorise at all? Because it scores better. A model that knows its tasks by heart can answer *any* query about them. A ratio matcher must guess whenever the query is not matchable. If half of the queries are matchable at $p = 13$, it gets that half right and one in 13 of the others, or 54% in all. With a matchable share $m$,
#
# $$\text{accuracy} = m + \frac{1 - m}{p}.$$
#
# We can measure both strategies with [oracles](glossary.md#oracle), on training data. The perfect memoriser is chapter 1's [Bayes-optimal](glossary.md#bayes-optimal) solver, with only the training tasks as candidates.

# %%
task = top_row[middle][0].task
triples = task.sequences("id_train", 1024)


def memoriser(triples, p):
    return oracles.bayes(triples, p, task.id_tasks)


by_heart = modular.score(memoriser, triples, task.p).summary()
by_ratio = modular.score(oracles.ratio_matching, triples, task.p).summary()

# %% tags=["remove-input"]
table(
    [f"On {middle} training tasks", "Accuracy at the last shot", "Loss over all shots"],
    [
        [name, percent(scores["last_shot"]), f"{scores['loss']:.2f}"]
        for name, scores in (("memoriser", by_heart), ("ratio matcher", by_ratio))
    ],
)

# %% [markdown]
# The memoriser wins by a wide margin. So when a model gives up memorising, its accuracy on its *own training data* should fall. Our first figure hid this, by counting only matchable queries. Here are all queries, for models of several *depths*, or numbers of [blocks](glossary.md#block).

# %%
by_depth = {
    f"depth {depth}": line for depth, line in phases.rows(study.series("depths")).items()
}
figures.trade_off(by_depth)

# %% tags=["remove-input"]
counts = sorted(next(iter(by_depth.values())))
table(
    ["All queries", *(f"{n} tasks" for n in counts)],
    [
        [
            f"{name}, {kind} tasks",
            *(percent(phases.final(line[n], f"{where}/last_shot")) for n in counts),
        ]
        for name, line in by_depth.items()
        for kind, where in (("seen", "id_train"), ("unseen", "ood_train"))
    ],
)

# %% [markdown]
# From two blocks up, the blue line falls as the orange one rises, and they meet a little above the score that we just measured for the ratio matcher. Where they meet, the model treats a training task like any other.
#
# ## How deep must it be?
#
# The last figure's first panel is the odd one out: one block learns almost nothing. Ratio matching suggests why. It has two steps that must come in order: gather each example's three numbers into one place, and then look up the example on the query's line. Each step takes a round of attention, and a block has only one. Here are the same models on matchable queries.

# %%
figures.task_lines(by_depth)

# %% tags=["remove-input"]
best = {
    name: max(phases.final(runs, "ood_train/matchable") for runs in line.values())
    for name, line in by_depth.items()
}
Text(
    "On unseen tasks with seen inputs, the best of the task counts gives "
    + ", ".join(f"{percent(value)} at {name}" for name, value in best.items())
    + "."
)

# %% [markdown]
# One block fails, two are enough, and more add nothing on unseen tasks. But these models are taught only ratio matching. The deep model of [chapter 3](03_shot_scaling.ipynb) is also taught to combine examples, so here is its [recipe](glossary.md#recipe) at three depths, on unseen tasks and inputs.

# %% tags=["remove-input"]
taught = study.series("deep_depths")
table(
    ["Depth", "Seed", "Matchable, best step", "Matchable", "Not matchable", "All queries"],
    [
        [
            blocks,
            run.config.seed,
            percent(np.nan_to_num(run.curve("ood_test/matchable")).max()),
            *(
                percent(run.metrics[f"ood_test/{metric}"])
                for metric in ("matchable", "unmatchable", "last_shot")
            ),
        ]
        for blocks, runs in taught.items()
        for run in runs
    ],
)

# %% tags=["remove-input"]
overall = {blocks: final(runs, "ood_test/last_shot") for blocks, runs in taught.items()}
Text(
    f"These models have $p = {taught[1][0].config.task.p}$. On all queries, one block ends at {spread(overall[1])}, two at {spread(overall[2])} and four at "
    f"{spread(overall[4])}."
)

# %% [markdown]
# Now depth pays. Four blocks beat two mainly in the "not matchable" column, where ratio matching cannot help. The two-block models did not master that part of their [curriculum](glossary.md#curriculum) in the time allowed.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert by_heart["last_shot"] > by_ratio["last_shot"] + 0.3
    assert by_heart["loss"] < by_ratio["loss"] / 2
    for name, line in list(by_depth.items())[1:]:
        assert best[name] > 0.99
        assert phases.final(line[8], "id_train/last_shot") > 0.95
        assert phases.final(line[8], "ood_train/last_shot") < 0.2
        for where in ("id_train", "ood_train"):
            reached = phases.final(line[128], f"{where}/last_shot")
            assert 0 < reached - by_ratio["last_shot"] < 0.1
    assert best["depth 1"] < 0.15
    hard = [final(taught[blocks], "ood_test/unmatchable") for blocks in (2, 4)]
    assert hard[1].min() > hard[0].max() + 0.3

# %% [markdown]
# ## Where it breaks: learning the rule and losing it
#
# Now we can explain the orange line that rose and fell. Ratio matching is quick to learn, at least with our curriculum, but memorising has the lower loss. So a model with room to memorise may drift from the one to the other. Here is a deep model on few tasks, trained for longer.

# %%
run = study.single("transient")
steps, unseen = run.curve("step"), np.nan_to_num(run.curve("ood_train/matchable"))
peak = unseen.argmax()
figures.transience(run, steps[peak])

# %% tags=["remove-input"]
seen = run.curve("id_train/last_shot")
Text(
    f"With {run.config.model.depth} blocks and {run.config.task.n_tasks} tasks, accuracy on the matchable queries of unseen "
    f"tasks is best at step {steps[peak]:,.0f}, where it is {percent(unseen[peak])}. By step {steps[-1]:,.0f} it is "
    f"{percent(unseen[-1])}. Over the same steps, accuracy on all queries of the training data goes from "
    f"{percent(seen[peak])} to {percent(seen[-1])}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert unseen[peak] > 0.9 > 0.15 > unseen[-1]
    for name in modular.SETS:
        assert (run.metrics[f"{name}/unmatchable"] > 0.9) == name.startswith("id")
    assert top_row[12][0].curve("ood_train/matchable").max() > 0.75

# %% [markdown]
# **The model had the general method, and trained it away.** The right-hand panel shows what took its place. The blue lines rise on unmatchable queries while the orange and red ones do not, which only knowing the tasks by heart can do. Light blue rises with dark blue, so it has memorised the *tasks* and not the inputs: this is i.d. generalisation.
#
# It follows that a phase diagram is a snapshot. Ours is taken at the last step, and stopping early would move its boundary to the left. Bear in mind that we chose the best step by looking at the test curve, so its height is a little optimistic.
#
# ## The same diagram with two blocks
#
# If memorising needs room, a smaller model should give it up sooner. The paper draws its diagram for six blocks, as we did above. Here it is for two, with three seeds in the cells that lie near the threshold.

# %%
shallow = study.series("shallow_cell_grid")
figures.phase_diagram(shallow)

# %% tags=["remove-input"]
small_phases = [phases.phase(runs) for runs in shallow.values()]
needed_by_two = phases.least_tasks(phases.top_row(shallow))
Text(
    f"Along the top row, the number of tasks that it takes to solve unseen ones is now {tasks_text(needed_by_two)}. "
    f"The light blue phase has {small_phases.count('i.d. generalisation') or 'none'} of the {len(shallow)} cells."
)

# %% [markdown]
# So the boundary has moved left, and i.d. generalisation has gone. One reading is that this phase needs depth: a model must first work out which task it is in, and then have blocks left to compute that task.
#
# ## What else moves the boundary?
#
# The paper finds that a larger modulus needs more tasks, so we look closely at the two-block boundary for three moduli. And our curriculum teaches ratio matching, which may help that method to win. At $p = 7$ a model can learn without it, given twice the steps, and that is the [control](glossary.md#control) in the last panel.

# %% tags=["remove-input"]
by_modulus, plain = phases.rows(study.series("moduli")), study.series("plain_row")
small = study.config("plain").task.p
lines = {
    f"p = {modulus}": by_modulus[modulus] for modulus in sorted(by_modulus, reverse=True)
} | {f"p = {small}, no curriculum": plain}
figures.task_lines(lines, ["id_train", "ood_train"])

# %% tags=["remove-input"]
needed = {name: phases.least_tasks(line) for name, line in lines.items()}
table(
    ["Setting", "Tasks needed for 75% on unseen tasks", "Share of all tasks"],
    [
        [
            name,
            tasks_text(needed[name]),
            percent(needed[name] / line[min(line)][0].config.task.p ** 2),
        ]
        for name, line in lines.items()
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert "i.d. generalisation" not in small_phases
    assert needed_by_two < phases.least_tasks(top_row)
    assert needed["p = 11"] < needed["p = 13"] < needed["p = 7"] < 1.5 * needed["p = 11"]
    assert 1.5 < needed["p = 7, no curriculum"] / needed["p = 7"] < 2

# %% [markdown]
# Each dot is a seed, and the counts are interpolated between the points. **We do not find the paper's trend**: our three moduli need much the same number of tasks, and the smallest needs the most. These moduli are all far below the paper's, which start at 29. There its models need between 15% and 30% of all tasks, but for a harder test, on all queries.
#
# The curriculum does matter. Without it the switch still comes, but it takes nearly twice as many tasks. That figure is rough, since the control has one seed and a wide gap between its last two points.
#
# ## What we found
#
# - A model memorises few tasks, and finds a general method for many. All four of the paper's phases appear.
# - That method does worse on the training data than memorising does, so a deep model can find it and then lose it.
# - One block is too few for the method, and two are enough.
# - At our sizes, a larger modulus does not need more tasks.
#
# [Chapter 3](03_shot_scaling.ipynb) checks what the method is, and finds a better one in a deeper model.
#
# Some runs did not master a stage of their curriculum before its deadline: all the one-block models, and the two-block models of chapter 3's recipe. They are in the figures and tables all the same.

# %% tags=["remove-input"]
Text(
    "<details><summary>Which runs missed a stage of their curriculum</summary>\n\n"
    f"{missed_stages(study.used, 'p', 'depth', 'n_tasks')}\n\n</details>"
)

# %% tags=["remove-cell"]
if study.as_shipped:
    stalled = [*taught[1], *taught[2], *(runs[0] for runs in by_depth["depth 1"].values())]
    assert {one.key for one in study.used if one.missed_stage} == {s.key for s in stalled}

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. Its last line tells you whether you are right. Recall that `grid` is a dictionary from `(n_tasks, alpha)` to a list of runs, one for each seed. `run.curve("ood_train/matchable")` is an array with that accuracy at each of `run.curve("step")`, and the other three sets are named as in chapter 1.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_general_cells(general_cells):
    def wanted(cells, threshold):
        return sum(
            all(
                phases.final(runs, f"{name}/matchable") >= threshold
                for name in modular.SETS
            )
            for runs in cells.values()
        )

    for name, cells in (("grid", grid), ("shallow", shallow)):
        for threshold in (0.75, 0.6, 0.9, 0.15):
            what = f"the count for {name} at {threshold:.0%}"
            expect(general_cells(cells, threshold), wanted(cells, threshold), what)
    return (
        f"In the main diagram, the count is {wanted(grid, 0.6)} at a threshold of 60%, "
        f"{wanted(grid, 0.75)} at 75% and {wanted(grid, 0.9)} at 90%."
    )


@exercise
def check_best_step(best_step):
    gains = {}
    for n, (run, *_) in top_row.items():
        steps, curve = run.curve("step"), np.nan_to_num(run.curve("ood_train/matchable"))
        found = best_step(run)
        assert found is not ..., "There is no answer yet."
        assert found in steps, f"{found} is not a step at which the run was evaluated."
        expect(
            curve[steps == found][0], curve.max(), f"your step's accuracy with {n} tasks"
        )
        gains[n] = curve.max(), curve[-1]
    n = max(gains, key=lambda n: gains[n][0] - gains[n][1])
    return (
        f"In the top row, the model with {n} tasks gains most: it has {percent(gains[n][0])} at its best step, and "
        f"{percent(gains[n][1])} at its last. For a fair figure, you would score that step on fresh sequences."
    )


@exercise
def check_boundary(boundary):
    for counts, accuracies, wanted in [
        ([4, 8, 16], [0.1, 0.5, 1.0], 12),
        ([4, 8, 16, 32], [0.15, 0.95, 0.55, 1.0], 7),
        ([4, 8], [0.8, 0.9], 4),
    ]:
        expect(boundary(counts, accuracies), wanted, f"the boundary for {accuracies}")
    assert boundary([4, 8], [0.1, 0.7]) is None, "Give None if 75% is never reached."
    for name, line in lines.items():
        accuracies = [phases.final(runs, "ood_train/matchable") for runs in line.values()]
        if np.isfinite(needed[name]):
            expect(
                boundary(list(line), accuracies), needed[name], f"the boundary at {name}"
            )
    return "You get the counts in this chapter's last table. Each is only as sharp as the gap between two points."


# %% [markdown]
# ### 1. How much does the threshold matter? (10 minutes)
#
# Count the cells of a diagram that solve all four sets, at a threshold of your choice. Use the last step's accuracy on matchable queries, averaged over the seeds.


# %% tags=["exercise"]
def general_cells(grid, threshold):
    return ...


check_general_cells(general_cells)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `modular.SETS` has the four sets' names, and `phases.final(runs, f"{name}/matchable")` does the averaging. A cell counts only if `all` four pass.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def general_cells(grid, threshold):
    count = 0
    for runs in grid.values():
        accuracies = [phases.final(runs, f"{name}/matchable") for name in modular.SETS]
        count += all(accuracy >= threshold for accuracy in accuracies)
    return count


check_general_cells(general_cells)

# %% [markdown]
# ### 2. Stop early (5 minutes)
#
# Find the training step at which a run does best on the matchable queries of unseen tasks with seen inputs. Which model of the top row would gain most from stopping there?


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


# %% Solution tags=["solution", "hide-cell"]
def best_step(run):
    return run.curve("step")[np.nanargmax(run.curve("ood_train/matchable"))]


check_best_step(best_step)

# %% [markdown]
# ### 3. Locate the boundary (10 minutes)
#
# Given rising task counts and the accuracy at each, join the points with straight lines (on an ordinary axis, not the figures' logarithmic one), and find the count at which accuracy first reaches 75%. Give the first count if it starts there, and `None` if it never gets there.


# %% tags=["exercise"]
def boundary(counts, accuracies):
    return ...


check_boundary(boundary)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Find the first point at or above 0.75. What fraction of the rise from the point before it is needed to reach 0.75? Go that fraction of the way between their counts.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def boundary(counts, accuracies):
    for i, accuracy in enumerate(accuracies):
        if accuracy >= 0.75:
            if i == 0:
                return counts[0]
            fraction = (0.75 - accuracies[i - 1]) / (accuracy - accuracies[i - 1])
            return counts[i - 1] + fraction * (counts[i] - counts[i - 1])
    return None


check_boundary(boundary)

# %% [markdown]
# ## Verdicts
#
# From here on, each chapter closes by setting its results against the paper's claims. We number those G1, R1, C1 and so on, with a letter for each paper, and give each a list of criteria that code checks against the runs.
#
# - A claim is **reproduced** if all its criteria hold.
# - It is **partly** reproduced if at least the first does. The first is always the claim's main point.
# - Otherwise it is **not reproduced**. That is a result about our small setting, and does not show that the paper is wrong.
#
# A criterion must hold on every seed, except that a cell of a phase diagram, or a point on a line through one, is the mean of its seeds. A range runs from the lowest value to the highest. Open a line to see the criteria, what we measured, its control, and how our setting departs from the paper's.

# %% tags=["remove-input"]
verdicts(study.judge(modular.CLAIMS[name] for name in ("G1", "G3", "G4", "G5", "G16")))

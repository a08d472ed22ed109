# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 1. A rule that is never shown
#
# Here are three examples of a secret rule, and a question. All the arithmetic is modulo 7: keep only the remainder after dividing by 7.
#
# | $x$ | $y$ | $z$ |
# |---|---|---|
# | 1 | 2 | 5 |
# | 3 | 1 | 4 |
# | 2 | 4 | 3 |
# | 4 | 5 | ? |
#
# The rule is $z = ax + by$, for some $a$ and $b$. There are only 49 such pairs, so we can cross out those that do not fit.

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
scale: str = "book"  # book, quick or paper; the first two both train modular-quick here
seed: int = 0  # for the initial weights and the batches
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = True  # train even if this run is stored
p: int = None  # the modulus, a prime; None keeps the scale's own
n_tasks: int = None  # tasks seen in training
alpha: float = None  # share of the inputs seen in training
task_rule: str = None  # random or rectangle
depth: int = None  # transformer blocks
steps: int = None  # training steps
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study("live", **parameters(globals()))

# %% Imports tags=["hide-cell"]
import torch
from grokking_book.display import (
    Text,
    exercise,
    expect,
    missed_stages,
    notice,
    percent,
    table,
)
from grokking_book.modular import arithmetic, figures, oracles

task = study.config("live").task.build()
# This chapter's run is trained on the spot, so it is the recipe that the prose describes.
study.as_shipped = study.config("live") == modular.RECIPES["modular-quick"].config

# %% tags=["remove-input"]
notice(study)

# %%
tasks = arithmetic.pairs(7)  # every (a, b)
fitting = {"before any example": tasks}
for x, y, z in [(1, 2, 5), (3, 1, 4)]:
    a, b = tasks.T
    tasks = tasks[(a * x + b * y) % 7 == z]
    fitting[f"after ({x}, {y}) → {z}"] = tasks

# %% tags=["remove-input"]
show("Figure 1.1", figures.candidates(fitting, 7), "The rules that still fit, in green.")

# %% [markdown]
# **Two examples are enough.** Only $(a, b) = (2, 5)$ is left, so the missing number is $2 \cdot 4 + 5 \cdot 5 = 33$, which is 5.
#
# [He et al. (2024)](bibliography.md#he-et-al-2024) trained transformers on rows like these, and found that they learn to answer for rules that they never met in training. No weight changes when a new rule arrives: the model picks it up from the prompt. That is [in-context learning](glossary.md#in-context-learning), in a setting small enough to take apart. We first solve the task by hand, in two ways, and then train a transformer on it.
#
# **Before you start.** [Chapter 0](00_the_model.ipynb) explains the transformer, and we explain the arithmetic as we go. Allow an hour, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert tasks.tolist() == [[2, 5]]

# %% [markdown]
# ## The task
#
# Fix a prime $p$. A **task** is a pair $(a, b)$, and an **input** is a pair $(x, y)$, all whole numbers from 0 to $p - 1$. The answer is
#
# $$z = ax + by \bmod p.$$
#
# The examples so far are the **context**, and the input to be answered is the [**query**](glossary.md#context-and-query). A prediction made after $k$ examples is called [$k$-shot](glossary.md#shot).
#
# Why a prime? Solving equations means dividing. From here on, $=$ means "leaves the same remainder". Modulo 7, $2 \cdot 4 = 8 = 1$, so to divide by 2 you multiply by 4. Modulo a prime, every number but zero has such an *inverse*, and Python's `pow(n, -1, p)` finds it.
#
# ## Ratio matching
#
# The table's third input, $(2, 4)$, is twice the first. So its answer had to be twice the first answer: $2 \cdot 5 = 10 = 3$. That is a way to answer without ever finding $a$ and $b$:
#
# $$\text{if}\quad (x, y) = c\,(x_1, y_1), \quad\text{then}\quad z = c\,z_1.$$
#
# The multiples of an input make a [**line**](glossary.md#line), on which all points have the same ratio $y/x$. So the method is called [ratio matching](glossary.md#ratio-matching). A query that is a multiple of some example is [**matchable**](glossary.md#matchable).


# %%
def ratio_matching(examples, query, p):
    for x, y, z in examples:
        for c in range(p):
            if (c * x % p, c * y % p) == query:
                return c * z % p
    return None


examples = [(1, 2, 5), (3, 1, 4)]
print([ratio_matching(examples, query, 7) for query in [(2, 4), (4, 1), (4, 5)]])

# %% [markdown]
# It answers $(4, 1)$ too, which is four times $(1, 2)$ because $8 = 1$. But it cannot answer our question, $(4, 5)$.
#
# ## Solving the linear system
#
# Two examples are two equations in the unknowns $a$ and $b$. Multiply the first by $y_2$ and the second by $y_1$, and subtract, so that $b$ drops out. Then do the same for $a$:
#
# $$a = \frac{z_1 y_2 - z_2 y_1}{x_1 y_2 - y_1 x_2}, \qquad b = \frac{x_1 z_2 - x_2 z_1}{x_1 y_2 - y_1 x_2}.$$
#
# For our table the denominator is $1 - 6 = 2$, whose inverse is 4. So $a = (5 - 8) \cdot 4 = 2$ and $b = (4 - 15) \cdot 4 = 5$. The denominator is zero exactly when the two inputs share a line. The paper calls any method that combines examples in this way [regression](glossary.md#regression).

# %% [markdown]
# **Exercise 1: solve for the task** (10 minutes). Given two examples $(x, y, z)$, return $(a, b)$, or `None` if their inputs share a line.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_find_task(answer):
    for p in (7, 5, 29):
        for a, b in [(2, 3), (4, 0), (1, 4)]:
            for inputs in [[(1, 2), (4, 1)], [(0, 3), (2, 2)], [(1, 2), (2, 4)]]:
                (x1, y1), (x2, y2) = inputs
                u, v = ((x, y, (a * x + b * y) % p) for x, y in inputs)
                if (x1 * y2 - y1 * x2) % p:
                    expect(answer(u, v, p), (a, b), f"the task of {u}, {v} modulo {p}")
                else:
                    assert answer(u, v, p) is None, (
                        f"Modulo {p}, {u} and {v} share a line: give None."
                    )
    return "With $a$ and $b$ you can answer every query, as in the right-hand grid below."


# %% tags=["exercise"]
def find_task(first, second, p):
    return ...


check_find_task(find_task)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Take the denominator modulo `p` before you test it for zero, and take both results modulo `p` too.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_find_task.solution
def solution(first, second, p):
    (x1, y1, z1), (x2, y2, z2) = first, second
    below = (x1 * y2 - y1 * x2) % p
    if below == 0:
        return None
    inverse = pow(below, -1, p)
    return (z1 * y2 - z2 * y1) * inverse % p, (x1 * z2 - x2 * z1) * inverse % p


# %% [markdown]
# The library has both methods as reference solvers, or [oracles](glossary.md#oracle), which take many sequences at once. Here they are on all 49 queries.

# %% tags=["remove-input"]
context = torch.tensor(examples)[:, :2]
prompts = arithmetic.query_grid(tasks[0], context, 7)
solvers = {name: oracles.ORACLES[name] for name in ("ratio matching", "regression")}
answered = {
    name: prompts[solve(prompts, 7)[:, -1].amax(-1) == 1, -1, :2]
    for name, solve in solvers.items()
}
show(
    "Figure 1.2",
    figures.answerable(answered, context, 7),
    "What each method can answer after two examples. A line wraps round the edges of the grid, so it looks like a scatter.",
)

# %% [markdown]
# There are $p + 1$ lines, one for each ratio and one for $x = 0$. Ratio matching must wait for an example on every one, while regression needs only two. So each method leaves its own curve of accuracy against shots.

# %%
sequences = task.sequences("ood_train", 2000)  # [sequences, examples, (x, y, z)]
curves = {
    name: modular.score(solve, sequences, task.p).by_shot()
    for name, solve in solvers.items()
}

# %% tags=["remove-input"]
show(
    "Figure 1.3",
    figures.shots_beside_oracles(curves, task.p),
    f"The two methods on random sequences, at $p = {task.p}$. Each guesses when it cannot answer.",
)

# %% [markdown]
# **Regression jumps, and ratio matching creeps.** The gap will let us tell from outside which method a model has learned.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert [len(queries) for queries in answered.values()] == [13, 49]
    assert curves["regression"]["accuracy"][2] > curves["ratio matching"]["accuracy"][-1]

# %% [markdown]
# ## What is held out
#
# A model has a third option, which is to memorise. To catch that, we hold out both tasks and inputs. The model trains on `n_tasks` of the $p^2$ tasks, and on a share [$\alpha$](glossary.md#alpha-α) of the inputs.

# %% tags=["remove-input"]
show("Figure 1.4", figures.splits(task), "The two splits.")

# %% [markdown]
# That gives four test sets. The paper calls seen tasks *in distribution* and unseen ones *out of distribution*, or [i.d. and o.o.d.](glossary.md#id-and-ood-tasks) In the library's names, the first half is about the tasks and the second about the inputs.
#
# | | Seen inputs | Unseen inputs |
# |---|---|---|
# | **Seen tasks** | `id_train` | `id_test` |
# | **Unseen tasks** | `ood_train` | `ood_test` |
#
# In a set with unseen inputs, the examples are unseen as well as the query. A query that repeats an earlier input is never scored, or copying would pass for generalising.

# %% [markdown]
# **Exercise 2: write a memoriser** (10 minutes). A memoriser knows a list of tasks $(a, b)$ by heart. It takes one that fits all the examples, and returns that task's answer to the query, or `None` if none fits. On which of the four sets will it do well?


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_recall(answer):
    late = [(1, 1, 3), (2, 2, 6), (3, 3, 2), (4, 4, 5), (5, 5, 1), (1, 0, 2)]
    expect(
        answer([(1, 2), (2, 1)], late, (1, 3), 7),
        5,
        f"(1, 3) after {late}, knowing (1, 2) and (2, 1)",
    )
    assert answer([(1, 2)], late, (1, 3), 7) is None, (
        f"(1, 2) does not fit all of {late}: give None."
    )
    right = {}
    for name in ("id_train", "ood_train"):
        rows = task.sequences(name, 100).tolist()
        known = task.id_tasks.tolist()
        right[name] = sum(
            answer(known, row[:-1], tuple(row[-1][:2]), task.p) == row[-1][2]
            for row in rows
        )
    assert right["id_train"] > 90, (
        f"On seen tasks it answers only {right['id_train']} of 100."
    )
    return "Of 100 queries, your memoriser answers {} on seen tasks and {} on unseen ones.".format(
        *right.values()
    )


# %% tags=["exercise"]
def recall(known, examples, query, p):
    return ...


check_recall(recall)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Loop over `known`, and test each task on the examples with `all(...)`. Do not forget `% p`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_recall.solution
def solution(known, examples, query, p):
    for a, b in known:
        if all((a * x + b * y) % p == z for x, y, z in examples):
            return (a * query[0] + b * query[1]) % p
    return None


# %% [markdown]
# ## Training one, now
#
# To a transformer, our opening table is eleven tokens with no separators: `1 2 5 3 1 4 2 4 3 4 5`. At each $y$ it must predict the $z$ that follows. So one sequence trains the 0-shot answer, the 1-shot answer and so on, all at once. Every step draws new sequences, each with a task of its own, and the model is never told which.
#
# The paper's models trained for hours on a large GPU. For long their loss barely moved, because a model has to get several steps right at once before any of them pays. We shorten that wait with a [curriculum](glossary.md#curriculum). At first all the inputs of a sequence lie on one line, with small $x$, so that there is only multiplying to learn. Then there are more lines, so that the model must find the right example. In the end the inputs are uniform, as in the paper.
#
# The next cell trains a transformer of two blocks from nothing, in under a minute.

# %% tags=["nbval-ignore-output"]
[run] = study.runs([study.config("live")])
model = run.model()

# %% tags=["remove-input", "nbval-ignore-output"]
show(
    "Figure 1.5",
    figures.training(run),
    "The four test sets over training. The grey band is the curriculum. So few inputs are held out that on those, a fixed guess can beat chance.",
)

# %% [markdown]
# **All four curves end far above chance, and two of them are on tasks that the model never saw.** It has learned to learn in context. But by which method?

# %% [markdown]
# **Exercise 3: ask the model** (10 minutes). Return the model's probability for each of the $p$ answers to a query. `model(tokens)` takes whole numbers of shape `[batch, length]`, and gives logits of shape `[batch, length, p]`. Then try a matchable query, and one that is not.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_probabilities(answer):
    for shots in (0, 2, 5):
        triples = sequences[shots : shots + 1, : shots + 1]
        *examples, (x, y, _) = triples[0].tolist()
        wanted = modular.predict(model, triples)[0, -1].exp()
        expect(
            answer(model, examples, (x, y)), wanted, f"the {shots}-shot probabilities", 1e-3
        )
    return "The table below does this for a thousand sequences."


# %% tags=["exercise"]
def probabilities(model, examples, query):
    return ...


check_probabilities(probabilities)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Lay all the numbers end to end, with the query last, and make a batch of one. A softmax turns the last token's logits into probabilities.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_probabilities.solution
def solution(model, examples, query):
    tokens = [number for example in [*examples, query] for number in example]
    return model(torch.tensor([tokens]))[0, -1].softmax(-1)


# %% tags=["remove-input", "nbval-ignore-output"]
kinds = ("matchable", "unmatchable")
rows = [
    [label, *(percent(run.metrics[f"{name}/{kind}"]) for kind in kinds)]
    for name, label in modular.SETS.items()
]
show(
    "Table 1.1",
    table(["Test set", "Matchable", "Unmatchable"], rows),
    f"Accuracy at the last shot. Chance is {percent(1 / task.p)}.",
)

# %% tags=["remove-input"]
easy, hard = (run.curve(f"ood_train/{kind}")[-1] for kind in kinds)
Text(
    f"On unseen tasks with seen inputs, it solves **{'over' if easy > 0.9 else 'at most'} 90%** of the matchable "
    f"queries, and **{'more than' if hard > 0.5 else 'at most'} half** of the rest."
)

# %% [markdown]
# So this model is a ratio matcher. It has also memorised a little, for it answers more unmatchable queries on its own training data. Why did it learn a method at all, when memorising would have served? That is the question of [the next chapter](02_phase_transitions.ipynb).

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert all(run.metrics[f"{name}/last_shot"] > 2 / task.p for name in modular.SETS)
    assert hard < run.metrics["id_train/unmatchable"]

# %% tags=["remove-input", "nbval-ignore-output"]
missed_stages([run]) if run.missed_stage else None

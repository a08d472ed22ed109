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
# | 4 | 5 | **?** |
#
# The rule is $z = ax + by$, and you are not told $a$ or $b$. How many examples does it take to find them? There are only 49 possible rules, so we can try them all and keep those that fit.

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

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

study = modular.Study("live", **parameters(globals()))

# %% Imports tags=["hide-cell"]
import torch
from grokking_book.display import (
    Text,
    code_of,
    exercise,
    expect,
    live,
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
figures.candidates(fitting, 7)

# %% tags=["remove-input"]
[(a, b)] = tasks.tolist()
Text(
    f"**Two examples are enough.** Only $(a, b) = ({a}, {b})$ is left, so the missing number is "
    f"${a} \\cdot 4 + {b} \\cdot 5 = {a * 4 + b * 5}$, which is {(a * 4 + b * 5) % 7} modulo 7."
)

# %% [markdown]
# [He et al. (2024)](bibliography.md) trained transformers on rows like these, and found that they learn to answer for rules that they never met in training. No weight changes when a new rule arrives: the model picks it up from the prompt. That is [in-context learning](glossary.md#in-context-learning), in a setting small enough to take apart. In this chapter we solve the task by hand in two ways, build its training data, and then train a transformer on it.
#
# **Before you start.** You need Python, a little PyTorch, and a rough idea of what a transformer is, which [chapter 0](00_the_model.ipynb) gives. We explain the modular arithmetic as we go. Reading takes about 30 minutes, and the exercises 35 more. A first reading can skip the printed library code.
#
# ## The task
#
# Fix a prime $p$. A **task** is a pair $(a, b)$ and an **input** is a pair $(x, y)$, all whole numbers from 0 to $p - 1$. The answer is
#
# $$z = ax + by \bmod p.$$
#
# An input with its answer is an **example**. The examples so far are the **context**, and the input to be answered is the [**query**](glossary.md#context-and-query) (no relation of attention's queries). A prediction made after $k$ examples is called [$k$-shot](glossary.md#shot).
#
# Each example is one linear equation in two unknowns. The first leaves a line of $p$ tasks, which wraps round the edges of the grid, as in the middle panel above. A second example leaves another line, which usually crosses the first at one point.
#
# Why a prime? Solving equations means dividing. From here on, $=$ means "leaves the same remainder". Modulo 7, $2 \cdot 4 = 8 = 1$, so to divide by 2 you multiply by 4. We call 4 the *inverse* of 2. Modulo a prime, every number but zero has an inverse.
#
# ## A shortcut: ratio matching
#
# Look again at the table's third row. Its input $(2, 4)$ is twice the first input $(1, 2)$, so its answer had to be twice the first answer: $2 \cdot 5 = 10 = 3$. That row told us nothing new, but it shows a way to answer without ever finding $a$ and $b$.
#
# It works when the numbers wrap round, too. The query $(4, 1)$ is four times $(1, 2)$, because $8 = 1$. So its answer is $4 \cdot 5 = 20 = 6$. In general,
#
# $$\begin{aligned} \text{if}\quad (x, y) &= c\,(x_1, y_1), \\ \text{then}\quad z &= c\,z_1. \end{aligned}$$
#
# The multiples of an input make a [**line**](glossary.md#line) through the origin, this time in the grid of inputs, on which all points have the same ratio $y/x$. So the method is called [ratio matching](glossary.md#ratio-matching), and a query that lies on an example's line is [matchable](glossary.md#matchable). Two inputs $u$ and $v$ share a line exactly when their *determinant* is zero modulo $p$:
#
# $$\det(u, v) = x_u\,y_v - y_u\,x_v.$$
#
# A solver written by hand, to compare models with, is an [oracle](glossary.md#oracle). Here is the book's ratio matching oracle. Its argument `triples` holds `B` sequences of `N` examples $(x, y, z)$, and it treats each example in turn as the query.

# %% tags=["remove-input"]
code_of("modular.oracles._det", "modular.oracles._matches", oracles.ratio_matching)

# %% [markdown]
# `_matches` compares every input with every other, and `tril(-1)` stops a query from looking ahead. `ratio_matching` takes the first example that matches, divides to get $c = x / x_1$ (or $y / y_1$, if $x_1$ is zero), and answers $c\,z_1$. Like a model, it gives a probability for each possible answer: all on one if it is sure (`_certain`), and $1/p$ on each if it must guess.
#
# Let us give it the table's rows, one at a time, and ask it all 49 queries.

# %%
secret, context = torch.tensor([2, 5]), torch.tensor([[1, 2], [3, 1], [2, 4]])


def answered(oracle, shots):
    prompts = arithmetic.query_grid(secret, context[:shots], 7)  # one for each query
    sure = oracle(prompts, 7)[:, -1].amax(-1) == 1
    return prompts[sure, -1, :2]


matched = [answered(oracles.ratio_matching, shots) for shots in (1, 2, 3)]
figures.answerable(matched, context, 7)

# %% [markdown]
# Each example lights up its own line and nothing else. The third lies on a line that is already lit, so it adds nothing, and our query $(4, 5)$ is still a guess. There are $p + 1$ lines, one for each ratio and one for $x = 0$, and ratio matching must wait for an example on every one.
#
# ## The full solution: regression
#
# The query $(4, 5)$ is not a multiple of either example, but it is a *sum* of their multiples:
#
# $$5\,(1, 2) + 2\,(3, 1) = (11, 12) = (4, 5).$$
#
# The rule is linear, so the answers add up in the same way: $5 \cdot 5 + 2 \cdot 4 = 33 = 5$. The paper calls this [regression](glossary.md#regression). For a query $q$ and inputs $u$ and $v$ on different lines, with answers $z_1$ and $z_2$, Cramer's rule gives the two multipliers:
#
# $$c_1 = \frac{\det(q, v)}{\det(u, v)}, \quad c_2 = \frac{\det(u, q)}{\det(u, v)},$$
#
# $$z = c_1 z_1 + c_2 z_2.$$
#
# Here $u = (1, 2)$ and $v = (3, 1)$, so $\det(u, v) = 1 - 6 = 2$ modulo 7, whose inverse is 4. The numerators are 3 and 4, so $c_1 = 12 = 5$ and $c_2 = 16 = 2$.

# %% tags=["remove-input"]
code_of(oracles.regression)

# %% [markdown]
# The first half chooses $u$ and $v$, and the second is the equation above. `solved` keeps the oracle honest: it may use $v$ only for queries that come after it.

# %%
solved = [answered(oracles.regression, shots) for shots in (1, 2, 3)]
figures.answerable(solved, context, 7)

# %% tags=["remove-cell"]
assert [len(queries) for queries in matched + solved] == [7, 13, 13, 7, 49, 49]
assert [4, 5] not in matched[-1].tolist()

# %% [markdown]
# With one example, regression is no better than ratio matching. With two, it answers every query.
#
# ## Each method has a fingerprint
#
# Now we score the oracles on thousands of random sequences. A third joins them: the [Bayes-optimal](glossary.md#bayes-optimal) solver keeps every task that fits, as our first figure did, and lets them vote. Nothing can beat it on a task drawn at random.

# %%
sequences = task.sequences("ood_train", 2000)  # [2000, N, 3]; the name is explained below
curves = {
    name: modular.score(oracle, sequences, task.p).by_shot()
    for name, oracle in oracles.ORACLES.items()
}
figures.shots_beside_oracles(curves, task.p)

# %% tags=["remove-input"]
matching, solving = (curves[name]["accuracy"] for name in ("ratio matching", "regression"))
Text(
    f"Regression jumps, and ratio matching creeps. At $p = {task.p}$, two shots give them {percent(solving[2])} and "
    f"{percent(matching[2])}, and after {len(matching) - 1} shots ratio matching has reached {percent(matching[-1])}. "
    "(Regression is not perfect at two shots, because the two examples sometimes share a line.)"
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert torch.allclose(curves["Bayes-optimal"]["accuracy"], solving, atol=0.01)
    assert 1 > solving[2] > matching[-1]

# %% [markdown]
# The Bayes-optimal curve lies on top of regression's, so there is nothing cleverer to do. The wide gap below them is useful: it will let us tell from outside which method a model has learned.
#
# ## What is held out
#
# A model has a third option, which is to memorise. To catch that, we hold out both tasks and inputs.
#
# - The model trains on `n_tasks` of the $p^2$ tasks. These are *in distribution*, and the rest (or 256 of them, if there are more) are *out of distribution*: [i.d. and o.o.d.](glossary.md#id-and-ood) for short.
# - It sees only a share [$\alpha$](glossary.md#alpha-α) of the $p^2$ inputs, the same ones for every task.
#
# The inputs are shuffled once and cut in two, and the tasks likewise.

# %% tags=["remove-input"]
code_of("modular.splits.split_inputs")

# %% tags=["remove-input"]
figures.splits(task)

# %% [markdown]
# The model never trains on an orange input (left) or an orange task (middle). The right-hand grid shows the authors' way to choose tasks: to steady their training, they draw four at a time, at the corners of a [rectangle](glossary.md#rectangle-rule). We draw ours at random, and the parameter `task_rule` tries theirs.
#
# Two splits give four evaluation sets, which keep their colours throughout the book. The first half of a name is about the tasks and the second about the inputs, so `ood_train` is never trained on.
#
# | | Seen inputs | Unseen inputs |
# |---|---|---|
# | **Seen tasks** | `id_train`, dark blue | `id_test`, light blue |
# | **Unseen tasks** | `ood_train`, orange | `ood_test`, red |
#
# In a set with unseen inputs, the examples are unseen as well as the query. One precaution is ours: **a query that repeats an earlier input is never scored**. At small $p$ there are so few held-out inputs that copying would pass for generalising.
#
# ## What the model sees
#
# To a transformer, our opening table is eleven tokens, one for each number, with no separators: `1 2 5 3 1 4 2 4 3 4 5`. It reads from left to right, and at each $y$ it must predict the $z$ that follows. The inputs are random, so the loss ignores them. For a sequence of $N$ examples,
#
# $$L = -\frac{1}{N} \sum_{k=1}^{N} \ln P(z_k \mid \text{all before}).$$
#
# So one sequence trains the 0-shot answer, the 1-shot answer and so on, all at once. A model that only guesses has a loss of $\ln p$.
#
# There is no stored data set. Every training step draws a new batch, like this:

# %% tags=["remove-input"]
code_of(modular.ModularTask.batch)

# %% [markdown]
# The sampler chooses a training task for each of `B` sequences, and `N` training inputs to go with it. `examples` applies the rule, and `tokens` lays the triples end to end. Notice what the model is *not* given: `tasks` never leaves this function. The rest (`settings`, `trained` and `gated`) serves the curriculum, which comes next.

# %%
generator = torch.Generator().manual_seed(0)
batch = task.batch(4, task.stages, generator)  # after the curriculum's last stage
figures.batch(batch.inputs)

# %% [markdown]
# These are the first tokens of four sequences. Each row has a task of its own, and the highlighted tokens are the answers. (The paper gives every task of a batch the same inputs. Our small models do without such [balanced batches](glossary.md#balanced-batch).)
#
# ## Starting easy
#
# The paper's models trained for hours on a large GPU. For a long time their loss barely moved, because no single token says anything about the answer: a model has to get several steps right at once before any of them pays. We shorten that wait with a [curriculum](glossary.md#curriculum).
#
# At first, all the inputs of a sequence lie on one line, and $x$ is usually small. On the line through $(1, 2)$, that point comes four times as often as $(2, 4)$, and nine times as often as $(3, 6)$. So the first thing to learn is only to copy or double an earlier answer. An input's weight is
#
# $$w(x, y) = \begin{cases} x^{-s} & \text{on a chosen line,} \\ 0 & \text{elsewhere,} \end{cases}$$
#
# where the *skew* $s$ starts at 2.

# %% tags=["remove-input"]
code_of("modular.sampler.Sampler._on_lines")

# %% [markdown]
# `weights` starts as $x^{-s}$, and is then set to zero off the chosen lines. In between, the line $x = 0$ gets extra turns, since it needs a rule of its own.

# %% tags=["remove-input"]
figures.curriculum(task) if task.stages else Text("This model has no curriculum.")

# %% [markdown]
# Each panel has the inputs of one sequence, and they spread out as the stages pass. One line teaches multiplication. Several lines teach the model to find the right example first. A stage ends when the model has mastered it, or at a deadline, and after the last one the inputs are uniform, as in the paper.
#
# The curriculum uses only training tasks and training inputs. It does steer the model towards ratio matching, so later chapters show a model trained without it as a [control](glossary.md#control).
#
# ## Training one, now
#
# The next cell trains a transformer of two [blocks](glossary.md#block) from nothing, which takes under a minute on a laptop. Its optimiser is [Muon](glossary.md#muon), which needs fewer steps here than the paper's AdamW.

# %% tags=["nbval-ignore-output"]
[run] = study.runs([study.config("live")])
model = run.model()

# %% tags=["nbval-ignore-output", "remove-input"]
figures.training(run)

# %% [markdown]
# On the right, all four curves end far above chance, and the orange and red ones are on tasks that the model was never trained on. **It has learned to learn in context.**
#
# On the left, the black line is the loss on the training batches, which jumps when the curriculum gets harder. The coloured losses are on uniform inputs, and at first they rise: a model that has met only one line in each sequence is confidently wrong about the others. Confident mistakes are also why a loss can end near chance, despite a good accuracy.
#
# Which method has it found? Split the queries in two. Regression would be right on both kinds, and ratio matching only on the matchable ones.

# %% tags=["nbval-ignore-output", "remove-input"]
table(
    ["At the last shot", "All queries", "Matchable", "Not matchable"],
    [
        [
            label,
            *(
                percent(run.metrics[f"{name}/{metric}"])
                for metric in ("last_shot", "matchable", "unmatchable")
            ),
        ]
        for name, label in modular.SETS.items()
    ],
)

# %% tags=["remove-input"]
chance = 1 / task.p
accuracy, easy, hard = (
    run.curve(f"ood_train/{metric}")[-1]
    for metric in ("last_shot", "matchable", "unmatchable")
)
Text(
    f"Chance is {percent(chance)}. On unseen tasks with seen inputs, this model's accuracy is "
    f"{'above' if accuracy > 3 * chance else 'not above'} three times that. It solves "
    f"**{'over' if easy > 0.9 else 'at most'} 90%** of the matchable queries there, and "
    f"**{'more than' if hard > 0.5 else 'at most'} half** of the rest."
)

# %% tags=["remove-cell"]
if study.as_shipped:  # with room to spare, since training differs between processors
    assert all(run.metrics[f"{name}/last_shot"] > 2 * chance for name in modular.SETS)
    assert hard < run.metrics["id_train/unmatchable"]

# %% [markdown]
# So this model is a ratio matcher. It has also memorised a little, for it answers more of the unmatchable queries on its own training data. And it stumbles on unseen inputs, for a reason that is easy to overlook.

# %% tags=["nbval-ignore-output", "remove-input"]
unseen = task.sequences("ood_test", 512)
marks, origin = modular.score(model, unseen), ~unseen[:, -1, :2].any(-1)
missed = marks.matchable[:, -1] & (marks.right[:, -1] < 1)
Text(
    f"The query $(0, 0)$ is a special case: it lies on every line, and its answer is always 0. This split "
    f"{'holds it out' if [0, 0] in task.test_inputs.tolist() else 'trains on it'}. In a sample with unseen tasks and "
    f"inputs, it accounts for {int((missed & origin).sum())} of the {int(missed.sum())} matchable queries that the model misses."
)

# %% [markdown]
# Here is the model at work on one sequence. Any repeated inputs are shown, though they are not scored.


# %% tags=["nbval-ignore-output", "remove-input"]
def ask(a, b):
    inputs = sequences[0, :, :2]
    triples = arithmetic.examples(torch.tensor([a, b]), inputs, task.p)[None]
    answers, easy = (
        modular.predict(model, triples)[0].argmax(-1),
        oracles.matchable(triples, task.p)[0],
    )
    rows = zip(triples[0].tolist(), answers.tolist(), easy.tolist(), strict=True)
    return table(
        ["x", "y", f"{a}x + {b}y", "The model", "Matchable"],
        [
            [x, y, z, f"{answer} {'✓' * (answer == z)}", "yes" * easy]
            for (x, y, z), answer, easy in rows
        ],
    )


live(ask, a=(0, task.p - 1), b=(0, task.p - 1))

# %% tags=["nbval-ignore-output", "remove-input"]
missed_stages([run]) if run.missed_stage else None

# %% [markdown]
# ## What we found
#
# - Two examples on different lines fix the rule, and regression needs no more.
# - Ratio matching is a shortcut that never finds the rule. It answers only the queries on an example's line.
# - A small transformer learns that shortcut in under a minute, and it works on tasks that the model never trained on.
#
# Why did it learn a method at all, when it could have memorised its tasks? That is the question of [the next chapter](02_phase_transitions.ipynb).
#
# ## Exercises
#
# Replace each `...` and run the cell. Its last line tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_find_task(find_task):
    for p in (7, 5, 29):
        for a, b in [(2, 3), (4, 0), (1, 4)]:
            for inputs in [[(1, 2), (4, 1)], [(0, 3), (2, 2)], [(1, 0), (0, 1)]]:
                (x1, y1), (x2, y2) = inputs
                if (x1 * y2 - y1 * x2) % p:
                    u, v = ((x, y, (a * x + b * y) % p) for x, y in inputs)
                    expect(find_task(u, v, p), (a, b), f"the task of {u}, {v} modulo {p}")
    for u, v in [((1, 2, 5), (2, 4, 3)), ((1, 2, 5), (4, 1, 6))]:
        assert find_task(u, v, 7) is None, f"Modulo 7, {u} and {v} share a line: give None."
    fit = [(a, b) for a in range(6) for b in range(6) if (2 * a % 6, 3 * b % 6) == (4, 3)]
    return (
        "This needs a prime. Modulo 6, the examples (2, 0) → 4 and (0, 3) → 3 are not multiples of "
        f"each other, yet {len(fit)} tasks fit them, because 2 and 3 have no inverses."
    )


@exercise
def check_shots_needed(shots_needed):
    for p, share in [(29, 0.9), (7, 0.5), (11, 0.99), (23, 0.01)]:
        wanted = next(k for k in range(1000) if (1 - (p - 1) / p**2) ** k <= 1 - share)
        expect(shots_needed(p, share), wanted, f"the shots for {share:.0%} at p = {p}")
    return (
        f"At the paper's $p = 29$, it takes {shots_needed(29, 0.9):.0f} examples to match 90% of the queries. "
        "Its models are given at most 31, so one that scores 90% must be doing something better."
    )


@exercise
def check_recall(recall):
    def memoriser(triples, p):
        return oracles.bayes(triples, p, task.id_tasks)

    known, scores = task.id_tasks.tolist(), []
    for name in ("id_train", "ood_train"):
        triples = task.sequences(name)
        scores.append(modular.score(memoriser, triples, task.p).summary()["last_shot"])
        for *examples, (x, y, _) in triples[:20].tolist():
            allowed = {
                (a * x + b * y) % task.p
                for a, b in known
                if all((a * u + b * v) % task.p == z for u, v, z in examples)
            } or {None}
            found = recall(known, examples, (x, y), task.p)
            assert found is not ..., "There is no answer yet."
            assert any(found == one for one in allowed), (
                f"For {(x, y)} after {examples} you give {found}, and not {min(allowed)}."
            )
    return (
        f"If it guesses when nothing fits, this memoriser scores {percent(scores[0])} on seen tasks and "
        f"{percent(scores[1])} on unseen ones. On its training data it beats ratio matching."
    )


@exercise
def check_probabilities(probabilities):
    for shots in (0, 2, 5):
        triples = sequences[shots : shots + 1, : shots + 1]
        *examples, (x, y, _) = triples[0].tolist()
        found, wanted = (
            probabilities(model, examples, (x, y)),
            modular.predict(model, triples),
        )
        expect(found, wanted[0, -1].exp(), f"the {shots}-shot probabilities", 1e-3)
    return "Now try a matchable query and an unmatchable one, and see how sure the model is of each."


# %% [markdown]
# ### 1. Find the task (10 minutes)
#
# Neither oracle ever works out $a$ and $b$. Write a function that does, from two examples $(x, y, z)$. Give `None` if their inputs share a line.


# %% tags=["exercise"]
def find_task(first, second, p):
    return ...


check_find_task(find_task)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Multiply the first equation by $y_2$ and the second by $y_1$, and subtract, so that $b$ drops out. In Python, the inverse of `n` modulo `p` is `pow(n, -1, p)`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def find_task(first, second, p):
    (x1, y1, z1), (x2, y2, z2) = first, second
    det = (x1 * y2 - y1 * x2) % p
    if det == 0:
        return None
    inverse = pow(det, -1, p)
    return (z1 * y2 - z2 * y1) * inverse % p, (x1 * z2 - x2 * z1) * inverse % p


check_find_task(find_task)

# %% [markdown]
# ### 2. How slow is the shortcut? (5 minutes)
#
# A random example matches a given query, other than $(0, 0)$, with probability $(p - 1)/p^2$. Find the fewest examples after which the query is matchable with a probability of at least `share`.


# %% tags=["exercise"]
def shots_needed(p, share):
    return ...


check_shots_needed(shots_needed)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The query stays unmatchable only if every example misses its line. What is the chance of $k$ misses in a row?
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def shots_needed(p, share):
    miss, shots = 1 - (p - 1) / p**2, 0
    while 1 - miss**shots < share:
        shots += 1
    return shots


check_shots_needed(shots_needed)

# %% [markdown]
# ### 3. Write a memoriser (10 minutes)
#
# A memoriser knows a list of tasks $(a, b)$ by heart. Given a list of examples $(x, y, z)$, it takes any of those tasks that fits them all, and returns that task's answer to the query $(x, y)$. It gives `None` if none fits.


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


# %% Solution tags=["solution", "hide-cell"]
def recall(known, examples, query, p):
    for a, b in known:
        if all((a * x + b * y) % p == z for x, y, z in examples):
            return (a * query[0] + b * query[1]) % p
    return None


check_recall(recall)

# %% [markdown]
# ### 4. Ask the model yourself (10 minutes)
#
# Give the trained model a list of examples and a query, and return its probability for each of the $p$ answers. `model(tokens)` takes whole numbers of shape `[batch, length]`, and gives logits of shape `[batch, length, p]`.


# %% tags=["exercise"]
def probabilities(model, examples, query):
    return ...


check_probabilities(probabilities)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Lay all the numbers end to end, with the query last, and make a batch of one. The answer is predicted at the query's $y$. A softmax turns logits into probabilities.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def probabilities(model, examples, query):
    tokens = [number for example in [*examples, query] for number in example]
    logits = model(torch.tensor([tokens], device=model.device))
    return logits[0, -1].softmax(-1)


check_probabilities(probabilities)

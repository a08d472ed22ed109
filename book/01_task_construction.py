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
# Here are three examples of a secret rule, and a question. All the arithmetic is modulo 7.
#
# | $x$ | $y$ | $z$ |
# |---|---|---|
# | 1 | 2 | 5 |
# | 3 | 1 | 4 |
# | 2 | 4 | 3 |
# | 4 | 5 | **?** |
#
# The rule has the form $z = ax + by \bmod p$, and you are not told $a$ or $b$.
#
# [He, Doshi, Das and Gromov (2024)](https://arxiv.org/abs/2406.02550) trained transformers on rows like these, and found that they learn to answer for rules that they never met in training. That is *in-context learning*, in a setting small enough to take apart.
#
# This chapter builds the task, solves it by hand in two ways, and then trains a transformer on it while you watch.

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

# %% tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, p=p, n_tasks=n_tasks,
    alpha=alpha, task_rule=task_rule, depth=depth, steps=steps,
)  # fmt: skip
study = modular.Study("live", **given)

# %% tags=["hide-cell"]
import torch
from grokking_book.display import Text, live, missed_stages, percent, table
from grokking_book.modular import arithmetic, figures, oracles

# %% [markdown]
# ## Two examples are enough
#
# A pair $(a, b)$ is a **task**, and a pair $(x, y)$ is an **input**. Modulo 7 there are only 49 tasks, so we can try them all and keep those that fit.

# %%
tasks = arithmetic.pairs(7)
fitting = {"before any example": tasks}
for x, y, z in [(1, 2, 5), (3, 1, 4)]:
    a, b = tasks.T
    tasks = tasks[(a * x + b * y) % 7 == z]
    fitting[f"after ({x}, {y}) → {z}"] = tasks
figures.candidates(fitting, 7)

# %% tags=["remove-input"]
[(a, b)] = tasks.tolist()
Text(
    f"Only $(a, b) = ({a}, {b})$ is left, so the answer is ${a} \\cdot 4 + {b} \\cdot 5 \\bmod 7 = {(a * 4 + b * 5) % 7}$."
)

# %% [markdown]
# Each example is one linear equation in two unknowns. The first leaves a line of $p$ tasks, which wraps round the edges of the grid. The second leaves one.
#
# That needs two things. The modulus must be prime, so that we can divide by anything but zero. And the second input must not be a multiple of the first: $(2, 4)$ is twice $(1, 2)$, so the table's third row told us nothing new.
#
# ## Three ways to answer
#
# That useless third row is a clue to a shortcut. If a query is $c$ times an earlier input, its answer is $c$ times the earlier answer: $2 \cdot 5 \bmod 7 = 3$. You never need to find $a$ and $b$.
#
# We will compare every model with three *oracles*:
#
# - **Ratio matching** uses that shortcut. It works when the query lies on the same *line through the origin* as an example, that is, has the same ratio $y/x$. We call such a query **matchable**. Otherwise it guesses.
# - **Regression** writes the query as $c_1$ times one input plus $c_2$ times another, and answers $c_1 z_1 + c_2 z_2$.
# - The **Bayes-optimal** solver keeps every task that fits, as we did above, and lets them vote. Nothing can beat it on a task drawn at random.
#
# Here is ratio matching in full.


# %%
def ratio_match(context, query, p):
    for x, y, z in context:
        for c in range(p):
            if (c * x % p, c * y % p) == query:
                return c * z % p
    return None


context = [(1, 2, 5), (3, 1, 4)]
{query: ratio_match(context, query, 7) for query in [(2, 4), (6, 2), (4, 1), (4, 5)]}

# %% [markdown]
# How far does each oracle get? A prediction made after $k$ examples is called **$k$-shot**.

# %% tags=["remove-input"]
task = study.config("live").task.build()
sequences = task.sequences("ood_train", 2000)
curves = {
    name: modular.score(oracle, sequences, task.p).by_shot()
    for name, oracle in oracles.ORACLES.items()
}
figures.shots_beside_oracles(curves, task.p)

# %% tags=["remove-input"]
matching, solving = (curves[name]["accuracy"] for name in ("ratio matching", "regression"))
Text(
    f"At $p = {task.p}$, two shots give regression {percent(solving[2])} and ratio matching {percent(matching[2])}. "
    f"Ratio matching must wait for an example on each of the {task.p + 1} lines, "
    f"and after {len(matching) - 1} shots it has reached {percent(matching[-1])}."
)

# %% [markdown]
# The regression and Bayes-optimal curves lie on top of each other: there is nothing cleverer to do. The gap between them and ratio matching is what will let us tell, from outside, which algorithm a model has learned.
#
# ## What is held out
#
# A model could also memorise. To catch it, we hold out both tasks and inputs.
#
# - The model trains on `n_tasks` of the $p^2$ tasks. These are *in distribution* (i.d.). Up to 256 of the rest are *out of distribution* (o.o.d.).
# - It sees only a share $\alpha$ of the $p^2$ inputs, the same ones for every task.

# %% tags=["remove-input"]
figures.splits(task)

# %% [markdown]
# We draw the tasks at random. To steady their training, the authors draw them four at a time, at the corners of a rectangle, as in the right-hand grid; `task_rule` tries that.
#
# The two splits give four evaluation sets, which keep their colours throughout the book.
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
# A sequence is one task's examples in a row, one token for each number, with no separators. The model reads from left to right, and the loss counts only its prediction of each $z$. So one sequence trains the 0-shot answer, the 1-shot answer and so on, all at once.

# %% tags=["remove-input"]
batch = task.batch(4, task.stages, torch.Generator().manual_seed(0))
figures.batch(batch.inputs)

# %% [markdown]
# Each row has its own task, and the highlighted tokens are the answers. (The paper gives every row of a batch the same inputs. Our small recipes do not.)
#
# ## Training one, now
#
# The paper's models trained for hours on an A100, because for a long time the loss barely moves: no single token says anything about the answer. We shorten that wait with a **curriculum** on the inputs.
#
# At first, all the inputs of a sequence lie on one line, and $x$ is usually small. That teaches multiplication. Then come more lines, which teaches the model to find the right one. Each stage ends when the model has mastered it, and afterwards the inputs are uniform, as in the paper.

# %% tags=["remove-input"]
figures.curriculum(task)

# %% [markdown]
# The curriculum uses only training tasks and training inputs. It does steer the model towards ratio matching, so later chapters show a model trained without it as a control.
#
# The next cell trains a transformer from nothing. Its optimiser is Muon, which evens out the sizes of each weight matrix's update across directions, and needs fewer steps here than the paper's AdamW. With the default parameters it takes under a minute on a laptop.

# %% tags=["nbval-ignore-output"]
[run] = study.runs([study.config("live")])

# %% tags=["nbval-ignore-output", "remove-input"]
figures.training(run)

# %% [markdown]
# The orange and red curves are on tasks that the model has never been trained on. The black line is the loss on the training batches, which jumps each time the curriculum gets harder. A test loss above chance, beside a good accuracy, means that the wrong answers are confident ones.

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
accuracy, chance = run.metrics["ood_train/last_shot"], 1 / task.p
Text(
    f"Chance is {percent(chance)}. On unseen tasks with seen inputs, this model's accuracy is "
    f"**{'above' if accuracy > 3 * chance else 'not above'} three times** that. It solves **{'over' if (run.metrics['ood_train/matchable'] or 0) > 0.9 else 'at most'} "
    "90%** of the matchable queries there."
)

# %% tags=["nbval-ignore-output", "remove-input"]
missed_stages([run])

# %% [markdown]
# Compare the last two columns of the table. A ratio matcher is nearly perfect in one and near chance in the other; a model that does regression is high in both.
#
# Here is what the model makes of a few examples of one rule. In Jupyter you can choose the rule yourself.

# %% tags=["nbval-ignore-output", "remove-input"]
model = run.model()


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

# %% [markdown]
# ## Exercises
#
# **1.** Why must $p$ be prime? Modulo 6, count the tasks that fit the examples $(2, 0) \to 4$ and $(0, 3) \to 3$.

# %% tags=["hide-cell"]
# Neither input is a multiple of the other, yet several tasks fit: 2 and 3 have no inverses modulo 6.
[(a, b) for a in range(6) for b in range(6) if 2 * a % 6 == 4 and 3 * b % 6 == 3]

# %% [markdown]
# **2.** A random example lies on the query's line with probability about $(p - 1)/p^2$. At the paper's $p = 29$, how many examples does ratio matching need to solve 90% of the queries?

# %% tags=["hide-cell"]
# Far more than the 31 that the paper's models are given.
next(k for k in range(1000) if 1 - (1 - 28 / 29**2) ** k >= 0.9)

# %% [markdown]
# **3.** A perfect memoriser is the Bayes-optimal solver with only the *training* tasks as candidates. How does it do at the last shot, on seen and on unseen tasks?


# %% tags=["hide-cell"]
def memoriser(triples, p):
    return oracles.bayes(triples, p, task.id_tasks)


{
    name: percent(
        modular.score(memoriser, task.sequences(name), task.p).summary()["last_shot"]
    )
    for name in ("id_train", "ood_train")
}

# %% [markdown]
# The memoriser is perfect on its training data, and the ratio matcher is not. So why would training ever choose the rule? That is the subject of [the next chapter](02_phase_transitions.ipynb).

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. How many examples does it need?
#
# Two examples are enough to fix the rule, as [chapter 1](01_task_construction.ipynb) showed. How many does a transformer need?
#
# The answer is a fingerprint. Each algorithm turns examples into accuracy at its own rate, so this one curve says which algorithm a model runs, before we open it up. Here are two models that were trained alike, and differ only in depth.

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
n_tasks: int = None  # tasks seen in training
alpha: float = None  # share of the inputs seen in training
depth: int = None  # blocks in the shallow model
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME

# %% tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, p=p,
    n_tasks=n_tasks, alpha=alpha, depth=depth, steps=steps, checkpoint=checkpoint, run=run,
)  # fmt: skip
study = modular.Study("everyday", "deep", "twin", "undirected", **given)

# %% tags=["hide-cell"]
import numpy as np
from grokking_book.core import final
from grokking_book.display import Text, explorer, missed_stages, percent, table, verdicts
from grokking_book.modular import figures, oracles


def oracle_curves(subject):
    """Each oracle's scores on the very sequences that the model is scored on."""
    return {
        name: {
            label: modular.score(oracle, triples, subject.p).by_shot()
            for label, oracle in subject.data.oracles().items()
        }
        for name, triples in subject.data.sets.items()
    }


deep, twin = study.subjects("deep"), study.subjects("twin")
hardest, deep_references = deep[0].data.hardest, oracle_curves(deep[0])

# %% tags=["remove-input"]
figures.shots_by_depth([deep] if study.alone else [twin, deep], deep_references[hardest])

# %% tags=["remove-input"]
at = min(8, deep[0].data.shots)
deep_scores, twin_scores = (
    np.array([subject.measure("shots")[hardest]["accuracy"][at] for subject in group])
    for group in (deep, twin)
)
by_oracle = {
    name: found["accuracy"][at] for name, found in deep_references[hardest].items()
}
Text(
    f"{study.introduce(deep)} After {at} examples it answers {percent(deep_scores)} of the queries"
    + ("" if study.alone else f", and its shallow twin {percent(twin_scores)}")
    + f". The oracles answer: {', '.join(f'{name} {percent(value)}' for name, value in by_oracle.items())}. "
    f"Chance is {percent(1 / deep[0].p)}. {study.caveat()}"
)

# %% [markdown]
# Look at which black line the coloured ones follow. A model on the dashed line is waiting for an example on the query's own line. One that climbs above it is getting something from the other examples too.
#
# With the default settings, **four blocks climb most of the way to regression, and two stay near ratio matching**, though one seed of the three gets a little way above it. That is the result that the paper is known for. We look at the simpler model first, and then at what it took to get the other.
#
# ## Two blocks
#
# At a small modulus, matches and lucky guesses are common, which flatters a ratio matcher. So here is the book's everyday two-block model, whose modulus is larger.

# %% tags=["remove-input"]
shallow = study.subjects("everyday")
first, references = shallow[0], oracle_curves(shallow[0])
figures.shots_beside_oracles(references[hardest], first.p, shallow)

# %% tags=["remove-input"]
last = first.data.shots
reached = [subject.measure("shots")[hardest]["accuracy"][last] for subject in shallow]
simplest, curves = next(iter(references[hardest].items()))
Text(
    f"After {last} examples it answers {percent(reached)} of the queries, and {simplest} "
    f"{percent(curves['accuracy'][last])}."
)

# %% [markdown]
# ## Measuring it
#
# One pass over a sequence gives a prediction at every $y$ token, so it scores every shot count at once. This is the whole method.

# %%
triples = first.data.sets[hardest][:128]  # [sequences, examples, (x, y, z)]
answers = modular.predict(first.model, triples).argmax(-1)  # [sequences, examples]
right = answers == triples[..., 2]
easy = oracles.matchable(triples, first.p)

{
    "matchable": percent(right[easy].float().mean()),
    "not matchable": percent(right[~easy].float().mean()),
}

# %% [markdown]
# That split is sharper than any average. The library's `score` does the same, and also drops the queries that repeat an earlier input.
#
# ## Every evaluation set
#
# A model that has memorised something does better where it has been trained. One that has learned a rule draws the same curve in every panel.

# %% tags=["remove-input"]
figures.shot_curves(shallow, references)

# %% tags=["remove-input"]
table(
    [f"After {last} examples, for each seed", "All queries", "Matchable", "Not matchable"],
    [
        [
            figures.LABELS[name],
            *(
                percent([s.measure("shots")[name][metric][last] for s in shallow])
                for metric in ("accuracy", "matchable", "unmatchable")
            ),
        ]
        for name in first.data.sets
    ],
)

# %% [markdown]
# Accuracy only asks whether the top guess is right. The loss also asks whether the model knows when it is guessing: an oracle that cannot answer spreads its bet evenly and pays $\ln p$, while a confident wrong answer costs far more.

# %% tags=["remove-input"]
figures.shot_curves(shallow, references, "loss")

# %% [markdown]
# ## Watching the curve form
#
# Drag the slider through training. The right-hand panel shows where you are, and its grey band is the curriculum.

# %% tags=["remove-input"]
frames = {
    step: figures.shots_at_step(
        first.run,
        step,
        {
            name: modular.score(then.model, triples[:256]).by_shot()
            for name, triples in first.data.sets.items()
        },
        references[hardest],
    )
    for step, then in first.over_training().items()
}
explorer("Training step", frames) if frames else Text(
    "A checkpoint has no training history to show."
)

# %% [markdown]
# ## With four blocks
#
# The paper's headline curve is from a deep model. It reaches about 80% by eight shots, where ratio matching has about 25%, so it must be combining examples. Here is ours on every evaluation set.

# %% tags=["remove-input"]
figures.shot_curves(deep, deep_references)

# %% [markdown]
# ### We had to teach it
#
# **The paper's model needs no teaching.** It finds regression by itself, in 200,000 steps at five times our width. Ours has minutes, so after it has learned ratio matching we lead it through the tasks.
#
# Any task with $a \ne 0$ can be written as $s \cdot (1, r)$, so that $z = s\,(x + ry)$. We call $s$ its *scale* and $r$ its **direction**. The tasks with $a = 0$ make one more direction, so there are $p + 1$. If you knew the direction, a single example would give you the scale. So the curriculum starts with the tasks of two directions, and adds another each time the model has got the hang of the last.
#
# Meanwhile, most sequences have every input on a line of its own, where ratio matching earns nothing. The rest review ratio matching, or the model would trade it for a memory of its tasks. All of this uses only training tasks and training inputs.
#
# Two controls have the same number of steps: the two-block twin, and four blocks with the same inputs but all the directions from the start. The test is on unseen tasks and unseen queries, after examples on seen inputs.

# %% tags=["remove-input"]
trained = (
    {}
    if study.alone
    else {
        "four blocks": study.every_seed("deep"),
        "the shallow twin": study.seeded("twin"),
        "four blocks, no directions": study.seeded("undirected"),
    }
)
figures.teaching(trained) if trained else Text("One model has no controls.")

# %% tags=["remove-input"]
columns = ["ood_query/matchable", "ood_query/unmatchable", "ood_test/unmatchable"]
table(
    [
        "At the last shot",
        "Seed",
        "Matchable",
        "Not matchable",
        "Not matchable, unseen examples too",
    ],
    [
        [name, run.config.seed, *(percent(run.metrics[column]) for column in columns)]
        for name, runs in trained.items()
        for run in runs
    ],
) if trained else None

# %% [markdown]
# With the default settings, only the model that has both the depth and the directions solves most unmatchable queries on **every** seed. Neither is strictly needed, though. Two blocks stay near 20% on two seeds, and learn well over half on the third. Four blocks without the directions stay below 20% on two seeds, and on the third find regression by themselves, as soon and as well as any. So depth and directions make regression reliable at our budget. Given the paper's budget, the others might get there too.
#
# The last column is the hardest test, where the examples' inputs are new as well. [Chapter 4](04_skill_decomposition.ipynb) asks how the model does it.

# %% tags=["remove-cell"]
if study.as_shipped and trained:  # what the prose says of the shipped runs
    beyond = [final(runs, "ood_query/unmatchable") for runs in trained.values()]
    assert beyond[0].min() > 0.8
    assert sorted(beyond[1] > 0.55) == sorted(beyond[1] > 0.25) == [False, False, True]
    assert sorted(beyond[2] > 0.9) == sorted(beyond[2] > 0.2) == [False, False, True]
    matching = float(by_oracle["ratio matching"])
    assert (abs(twin_scores - matching) < 0.15).all()
    assert (deep_scores > (1 + matching) / 2).all()

# %% [markdown]
# ## Where it breaks: wrong labels
#
# Now we lie to the model. We replace the $z$ of some examples with another number, and still score the last answer against the true rule.
#
# A ratio matcher is hurt only when the lie is on the query's own line. A solver that uses every example is exposed to every lie, but has the evidence to outvote it. Here is the first seed of each twin. With the default settings that shallow one has learned some regression too, and neither outvotes the lies.

# %% tags=["remove-input"]
compared = study.compared("twin", "deep")
explorer(
    "Model", {subject.label: figures.corruption(subject) for subject in compared}, start=0
)

# %% tags=["remove-input"]
table(
    ["Wrong labels in the longest context", 0, 1, 2, 3, 4],
    [
        [
            subject.label,
            *(percent(row[-1]) for row in subject.measure("corruption")["by_count"]),
        ]
        for subject in compared
    ],
)

# %% [markdown]
# In the left-hand panel, read up a column to see the price of each further lie. In the right-hand one, a dark row would mean that the model leans on one particular example, and an even speckle that it does not.
#
# ## What we found
#
# With the default settings, two blocks do ratio matching and, as a rule, little else. Four blocks go on to regression, as the paper's do, though we have to teach them to make that reliable. [Chapter 4](04_skill_decomposition.ipynb) opens both up.

# %% tags=["remove-input"]
missed_stages(study.used, "depth")

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(modular.CLAIMS[name] for name in ("G2", "G15")))

# %% [markdown]
# ## Exercises
#
# **1.** If each example has a $1/(p+1)$ chance of lying on the query's line, ratio matching should score about $1 - (1 - 1/p)\,(1 - 1/(p+1))^k$ after $k$ shots. Check this against the oracle.

# %% tags=["hide-cell"]
# The formula runs a little high: an example that equals the query would match it, and those cases are not scored.
familiar = first.data.sets[first.data.familiar]
measured = modular.score(oracles.ratio_matching, familiar, first.p).by_shot()["accuracy"]
table(
    ["Shots", "Formula", "Oracle"],
    [
        [
            k,
            percent(1 - (1 - 1 / first.p) * (1 - 1 / (first.p + 1)) ** k),
            percent(measured[k]),
        ]
        for k in (1, last // 2, last)
    ],
)

# %% [markdown]
# **2.** Does the model know when it knows? Compare the probability of its top answer on matchable queries and on the rest.

# %% tags=["hide-cell"]
confidence = modular.predict(first.model, triples).amax(-1).exp()
{
    "matchable": percent(confidence[easy].mean()),
    "not matchable": percent(confidence[~easy].mean()),
}

# %% [markdown]
# **3.** None of the oracles cares about the order of the examples. Does the model? Reverse each context, keep the last query, and count the matchable queries whose answer changes.

# %% tags=["hide-cell"]
backwards = triples[:, [*np.arange(last)[::-1], last]]
changed = modular.predict(first.model, backwards)[:, -1].argmax(-1) != answers[:, -1]
f"{int(changed[easy[:, -1]].sum())} of {int(easy[:, -1].sum())}"

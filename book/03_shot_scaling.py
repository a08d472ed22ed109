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
# The answer is a fingerprint. Each method turns examples into accuracy at its own rate, so one curve can tell us which method a model uses, before we open it up. Here are two *twins*, models that were trained alike and have two [blocks](glossary.md#block) or four, beside the [oracles](glossary.md#oracle) in black.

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
n_tasks: int = None  # tasks seen in training
alpha: float = None  # share of the inputs seen in training
depth: int = None  # blocks in the shallow model
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

study = modular.Study(
    "everyday", "deep", "twin", "undirected", "deep_further", **parameters(globals())
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
import torch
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
from grokking_book.modular import figures


def oracle_curves(subject):
    """Each oracle's scores on the very sequences that the model is scored on."""
    return {
        name: {
            label: modular.score(oracle, triples, subject.p).by_shot()
            for label, oracle in subject.data.oracles().items()
        }
        for name, triples in subject.data.sets.items()
    }


def curves_of(subjects, name, metric="accuracy"):
    """[seeds, shots] on one evaluation set."""
    return np.array([one.measure("shots")[name][metric] for one in subjects], dtype=float)


def seed_of(subject):
    return subject.run.config.seed if subject.run else "unknown"


deep, twin, shallow = (study.subjects(role) for role in ("deep", "twin", "everyday"))
twins = [deep] if study.alone else [twin, deep]
first, hardest = shallow[0], deep[0].data.hardest
references, deep_references = oracle_curves(first), oracle_curves(deep[0])

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.shots_by_depth(twins, deep_references[hardest])

# %% tags=["remove-input"]
at = min(8, deep[0].data.shots)
deep_scores, twin_scores = (curves_of(group, hardest)[:, at] for group in (deep, twin))
by_oracle = {
    name: found["accuracy"][at] for name, found in deep_references[hardest].items()
}
Text(
    f"{study.introduce(deep)} After {at} examples it answers {spread(deep_scores)} of the queries"
    + ("" if study.alone else f", and its shallow twin {spread(twin_scores)}")
    + f". Among the oracles, {' and '.join(f'{name} answers {percent(value)}' for name, value in list(by_oracle.items())[:2])}. "
    f"Chance is {percent(1 / deep[0].p)}. {study.caveat()}"
)

# %% tags=["remove-cell"]
if study.as_shipped:
    matching = float(by_oracle["ratio matching"])
    assert (abs(twin_scores - matching) < 0.15).all()
    assert (twin_scores > matching + 0.05).sum() == 1
    assert (deep_scores > (1 + matching) / 2).all()

# %% [markdown]
# **Four blocks climb most of the way to regression within a handful of examples, while two blocks creep along with ratio matching**, though one seed of the three gets a little way above it. That is the result that [He et al. (2024)](bibliography.md) are known for. We will see how such a curve is measured, look at the simpler model, and then at what it took to get the other.
#
# **Before you start.** Read chapter 1, for [ratio matching](glossary.md#ratio-matching), [regression](glossary.md#regression) and the four evaluation sets. [Chapter 0](00_the_model.ipynb) explains blocks and the loss. [Chapter 2](02_phase_transitions.ipynb) helps, but is not needed. Reading takes about 25 minutes, and the exercises 30 more.
#
# ## Measuring it
#
# You might expect to run the model once for each number of examples, or [shots](glossary.md#shot). But a transformer cannot look ahead, so its prediction at the fourth $y$ is just what it would say if the prompt ended there. One pass over a sequence tests every shot count at once. Here is the start of one from the *hardest* set, whose tasks and inputs are both unseen. It is read by a third model, with two blocks and a larger modulus than the twins'.

# %%
triples = first.data.sets[hardest][:128]  # [sequences, examples, (x, y, z)]
log_p = modular.predict(first.model, triples)  # [sequences, examples, p]
marks = modular.mark(log_p, triples, first.p)

# %% tags=["remove-input"]
shown = int((marks.matchable & marks.fresh)[:, :6].sum(1).argmax())  # one with some matches
table(
    ["Shots", "Query", "Truth", "Matchable?", "Probability on the truth"],
    [
        [k, (x, y), z, "yes" if marks.matchable[shown, k] else "no", percent(chance)]
        for k, (x, y, z) in enumerate(triples[shown, :6].tolist())
        for chance in [log_p[shown, k, z].exp()]
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    on_truth, known = (-marks.loss[shown, :6]).exp(), marks.matchable[shown, :6]
    assert on_truth[known].min() > 0.8 > 0.2 > on_truth[~known].max()

# %% [markdown]
# The model is nearly sure of the truth where the query is [matchable](glossary.md#matchable), and guesses elsewhere. To get a curve, we mark each prediction and average over many sequences. Let $m_{ik}$ be 1 if sequence $i$ is answered rightly after $k$ shots, and 0 if not. Then
#
# $$\text{accuracy}(k) = \frac{1}{|F_k|} \sum_{i \in F_k} m_{ik},$$
#
# where $F_k$ holds the sequences whose query is *fresh*: it repeats no earlier input, so copying cannot answer it.

# %% tags=["remove-input"]
code_of(modular.mark, "modular.scoring.Scores.by_shot")

# %% [markdown]
# `mark` treats models and oracles alike. A tie shares the mark, so an oracle that spreads its bet over all $p$ answers earns exactly $1/p$. `by_shot` is the equation, with `mask` as $F_k$. It also averages the matchable queries and the rest apart, which will be our sharpest tool.
#
# `modular.score(model, triples).by_shot()` does all of this in one call, and every curve against shots on this page comes from it.
#
# ## Two blocks match ratios
#
# At a small modulus, matches and lucky guesses are common, which flatters a ratio matcher. So we stay with the third model, and its larger modulus.

# %%
figures.shots_beside_oracles(references[hardest], first.p, shallow)

# %% tags=["remove-input"]
last = first.data.shots
simplest, curves = next(iter(references[hardest].items()))
Text(
    f"After {last} examples the model answers {spread(curves_of(shallow, hardest)[:, last])} of the queries, and "
    f"{simplest} {percent(curves['accuracy'][last])}."
)

# %% [markdown]
# All three seeds lie on the dashed line, and even follow its wiggles, which come from the luck of these particular sequences. Still, two methods could share an average. Splitting the queries settles it.

# %% tags=["remove-input"]
table(
    [f"After {last} examples", *(f"Seed {seed_of(one)}" for one in shallow)],
    [
        [label, *map(percent, curves_of(shallow, hardest, metric)[:, last])]
        for metric, label in (("matchable", "matchable"), ("unmatchable", "not matchable"))
    ],
)

# %% [markdown]
# **The model is right where ratio matching applies, and near chance everywhere else.**
#
# ### The same on every set
#
# A model that had memorised something would do better on the data that it was trained on. This one draws the same curve on all four evaluation sets, so it has learned a method.

# %% tags=["remove-input"]
figures.shot_curves(shallow, references)

# %% [markdown]
# ### It knows when it is guessing
#
# Accuracy only asks whether the top answer is right. The loss, $-\ln P(z)$, also asks how sure the model was. At $p = 23$, an even bet costs $\ln 23 \approx 3.1$, while a confident mistake that leaves 0.1% for the truth costs 6.9.

# %% tags=["remove-input"]
figures.shot_curves(shallow, references, "loss")

# %% tags=["remove-cell"]
if study.as_shipped:
    for name, found in references.items():
        for metric, gap in (("accuracy", 0.05), ("loss", 0.2)):
            oracle = found["ratio matching"][metric].numpy()
            assert abs(curves_of(shallow, name, metric) - oracle).max() < gap
        assert curves_of(shallow, name, "matchable")[:, last].min() > 0.99
        assert curves_of(shallow, name, "unmatchable")[:, last].max() < 2 / first.p
    for one in shallow:
        steps, accuracy = one.run.curve("step"), one.run.curve("ood_test/matchable")
        assert accuracy[steps <= 600].max() < 0.2 < 0.85 < accuracy[steps >= 1300].min()

# %% [markdown]
# The model's loss lies on the oracle's too. So when it cannot match a query, it spreads its bet, just as the oracle does.
#
# ### Watching the curve form
#
# Drag the slider through training. The right-hand panel shows where you are, and its grey band is the [curriculum](glossary.md#curriculum).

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
# For hundreds of steps, while the curriculum keeps to easy sequences, little shows on these ordinary ones. Then all four sets rise together, up to the dashed line and no further.
#
# ## Four blocks combine their examples
#
# The paper's headline curve is from a deep model. It reaches about 80% by eight shots, where ratio matching has about 25%, so it must be combining examples. Here is our deep model on every evaluation set.

# %%
figures.shot_curves(deep, deep_references)

# %% [markdown]
# It leaves ratio matching behind at the second example, the first moment at which there is anything to combine. It is best on its training data, where it is nearly perfect, and loses some accuracy on new tasks or new inputs. It also needs more examples than the regression oracle, which has the rule as soon as two lie on different [lines](glossary.md#line). Here are the numbers on the hardest set, beside the two-block model's.

# %% tags=["remove-input"]
table(
    ["Model", "Seed", "1 shot", f"{min(at, last)} shots", "Last shot"],
    [
        [
            one.label,
            seed_of(one),
            percent(curve[1]),
            percent(curve[min(at, last)]),
            f"{percent(curve[-1])} at {one.data.shots}",
        ]
        for group in ([deep] if study.alone else [deep, shallow])
        for one, curve in zip(group, curves_of(group, hardest), strict=True)
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    for name, found in deep_references.items():
        lead = curves_of(deep, name) - found["ratio matching"]["accuracy"].numpy()
        assert lead[:, 1].max() < 0.05 < 0.1 < lead[:, 2:].min()
        assert (curves_of(deep, name)[:, -1] <= curves_of(deep, "id_train")[:, -1]).all()
        assert curves_of(deep, name)[:, 2].max() < found["regression"]["accuracy"][2]
    assert curves_of(deep, "id_train")[:, -1].min() > 0.98

# %% [markdown]
# ## We had to teach it
#
# **The paper's model needs no teaching.** It finds regression by itself, in 200,000 steps at five times our width. Ours has minutes, so after it has learned ratio matching we lead it on in small steps.
#
# The idea is to make the task nearly known. Modulo 11, the task $(3, 6)$ is $3 \cdot (1, 2)$, so $z = 3\,(x + 2y)$. Suppose that you knew the part in brackets, and saw the example $(2, 1) \to 1$. There $x + 2y = 4$, so the number in front must be $1/4$. That is 3, since $3 \cdot 4 = 12 = 1$. One example, anywhere that the bracket is not zero, would be enough.
#
# Any task with $a \ne 0$ splits in this way:
#
# $$z = s\,(x + ry), \qquad s = a, \quad r = b/a.$$
#
# We call $s$ its *multiplier* and $r$ its [direction](glossary.md#direction). The tasks with $a = 0$ make one more direction, so there are $p + 1$. The curriculum starts with the two simplest, $z = ax$ and $z = by$. It opens another each time the model has got the hang of the last, or a deadline passes, so there is only ever one new thing to learn.

# %% tags=["remove-input"]
code_of("modular.sampler.Sampler.task_weights")

# %% [markdown]
# `self.directions` numbers each training task's direction from 0 to $p$, and `opened` says how many were open before this stage. A share `stage.newest` of the draws, a quarter, is kept for the new direction, so that it is not drowned by the old ones. Here are the tasks that get any weight, at four stages of the deep model's [recipe](glossary.md#recipe).

# %%
task = modular.RECIPES["modular-regression"].config.task.build()
stages = {
    count: task.sampler.task_weights(modular.Stage(directions=count), opened)
    for opened, count in [(0, 2), (2, 3), (5, 6), (11, 12)]
}
figures.directions(task, stages)

# %% [markdown]
# A direction is a line through the origin, this time in the grid of *tasks*. First come the two axes, then the diagonal $z = s\,(x + y)$, and so on until every training task is in play.
#
# The inputs change too. Most sequences now have every input on a line of its own, so that ratio matching earns nothing. The rest review ratio matching on any training task, or the model would trade it for a memory of its tasks. Queries that the examples cannot yet settle are left out of the loss. All of this uses only training tasks and training inputs, and training ends on the paper's uniform inputs.
#
# ### Was it the depth, or the teaching?
#
# Two [controls](glossary.md#control) have the same number of steps: the two-block twin, and four blocks with the same inputs but all the directions from the start. The test is on unseen tasks, with seen inputs in the examples and an unseen one as the query. Watch the pink lines, since only a model that combines examples can lift them far above chance.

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
# Only the model that has both the depth and the directions solves most unmatchable queries on **every** seed. The last column is the hardest test, where the examples' inputs are new as well.
#
# Neither is strictly needed, though. Two blocks stay near 20% on two seeds, and learn well over half on the third. Four blocks without the directions stay below 20% on two seeds, and on the third find regression by themselves, about as soon and as well as any. So depth and directions make regression *reliable* at our budget. Given the paper's budget, the others might get there too.

# %% tags=["remove-cell"]
if study.as_shipped:
    beyond = [final(runs, "ood_query/unmatchable") for runs in trained.values()]
    assert beyond[0].min() > 0.8
    assert sorted(beyond[1] > 0.55) == sorted(beyond[1] > 0.25) == [False, False, True]
    assert sorted(beyond[2] > 0.9) == sorted(beyond[2] > 0.2) == [False, False, True]

# %% [markdown]
# ### Toward the paper's modulus
#
# Our deep model works modulo 11, and the paper's modulo 29. A larger modulus has more directions to learn, and more numbers in each. Here is the same teaching at $p = 13$ and 17, on the same test. These runs are shown only with the default parameters.

# %% tags=["remove-input"]
by_modulus = {}
if study.as_shipped:
    larger = [runs[0] for runs in study.series("larger_further").values()]
    for runs in (study.every_seed("deep"), larger, [study.single("largest")]):
        by_modulus[runs[0].config.task.p] = runs
table(
    ["p", "Width", "Steps", "Trillion operations", "Seed", "Unmatchable solved"],
    [
        [
            modulus,
            run.config.model.width,
            f"{run.config.train.steps:,}",
            f"{run.provenance['flops'] / 1e12:.0f}",
            run.config.seed,
            percent(run.metrics["ood_query/unmatchable"]),
        ]
        for modulus, runs in by_modulus.items()
        for run in runs
    ],
) if by_modulus else None

# %% [markdown]
# **The teaching carries to $p = 13$, on every seed, and not yet to 17.** There our one run learns ratio matching late, misses a deadline of its curriculum, and never goes on to regression. The same settings did work on the seed that we tuned them on, so they are fragile and not hopeless. The seeds at $p = 13$ start from 3 because we had used the first three to find that a shorter schedule is not enough.
#
# The budgets that we needed grow roughly as $p^3$. That is plausible, with $p + 1$ directions to learn and $p^2$ inputs in each, but three points do not make a law. At that rate $p = 29$ would cost about twenty times as much as $p = 11$, or a few hours on one core.

# %% tags=["remove-cell"]
if study.as_shipped:
    solved = {p: final(runs, "ood_query/unmatchable") for p, runs in by_modulus.items()}
    assert solved[17].max() < 0.2 < 0.75 < solved[13].min()
    cost = [np.log(runs[0].provenance["flops"]) for runs in by_modulus.values()]
    assert 2.7 < np.polyfit(np.log([*by_modulus]), cost, 1)[0] < 3.3

# %% [markdown]
# ## Where it breaks: wrong labels
#
# Now we lie to the model. Chapter 1's example $(1, 2) \to 5$ might become $(1, 2) \to 0$. We add a random offset to some answers in the context,
#
# $$\tilde z = z + \delta \bmod p, \qquad 1 \le \delta < p,$$
#
# and still score the last prediction against the true rule.

# %% tags=["remove-input"]
code_of("modular.behaviour.corrupt")

# %% [markdown]
# What should we expect? A ratio matcher is hurt only when the lie is on the query's own line. A solver that uses every example is exposed to every lie, but has the evidence to outvote it. Here is seed 0 of each twin, with a slider to change between them. Bear in mind that this is the shallow seed that has learned some regression.

# %% tags=["remove-input"]
compared = study.compared("twin", "deep")
explorer("Model", {subject.label: figures.corruption(subject) for subject in compared})

# %% [markdown]
# In the left-hand panel, read up a column: every further lie costs accuracy. The right-hand panel has a single lie, in each place in turn. No row stands out, so the model does not lean on one particular example. For the deep model the damage fades to the right, as honest examples dilute the lie.
#
# Is the deep model the more robust of the two? It starts higher, so the fair measure is the share of its accuracy that each keeps.

# %% tags=["remove-input"]
lied_to = [
    np.array([one.measure("corruption")["by_count"] for one in group], dtype=float)[..., -1]
    for group in twins
]  # each is [seeds, wrong labels], in the longest context
kept = [scores[:, 2] / scores[:, 0].clip(min=1e-9) for scores in lied_to]
table(
    ["Model", "Seed", "No lie", "1 lie", "2", "3", "4", "Share kept with 2"],
    [
        [one.label, seed_of(one), *map(percent, row), percent(share)]
        for group, scores, shares in zip(twins, lied_to, kept, strict=True)
        for one, row, share in zip(group, scores, shares, strict=True)
    ],
)

# %% tags=["remove-input"]
Text(
    f"With two lies among {deep[0].data.shots} examples, "
    + (
        f"the model keeps {spread(kept[0])} of its accuracy."
        if study.alone
        else f"the deep model keeps {spread(kept[1])} of its accuracy, and its shallow twin {spread(kept[0])}."
    )
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert all((np.diff(scores) < 0).all() for scores in lied_to)
    assert kept[1].mean() < kept[0].mean() + 0.02
    for one in deep:
        measured = one.measure("corruption")
        lost = np.array(measured["clean"]) - np.array(measured["by_position"], dtype=float)
        assert np.ptp(lost[:, -1]) < 0.12
        assert lost[:, -1].max() < lost[:2, 2].min()

# %% [markdown]
# **Neither shrugs off the lies, and the deep model is no more robust than its twin.** We recall the opposite from an appendix of the paper, which we could not check. The paper's contexts are three times as long as ours, so they hold many more honest examples.
#
# ## What we found
#
# - Accuracy against shots is a fingerprint of a model's method, and splitting the queries by whether they are matchable sharpens it.
# - Two blocks do ratio matching and, as a rule, little else.
# - Four blocks go on to regression, as the paper's do, though we have to teach them to make that reliable.
# - Wrong labels hurt both about equally.
#
# So far we have watched from outside. [Chapter 4](04_skill_decomposition.ipynb) opens both models up.
#
# The shallow twins do not master every direction before its deadline. Training moves on regardless, and they are in every figure.

# %% tags=["remove-input"]
Text(
    "<details><summary>Which runs missed a stage of their curriculum</summary>\n\n"
    f"{missed_stages(study.used, 'depth')}\n\n</details>"
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert all(one.run.missed_stage for one in twin)

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. Its last line tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_matching_accuracy(matching_accuracy):
    for p, shots in [(7, 0), (7, 1), (23, 15), (29, 31)]:
        wanted = 1 - (1 - 1 / p) * (p / (p + 1)) ** shots
        expect(matching_accuracy(p, shots), wanted, f"{shots}-shot accuracy at p = {p}")
    if first.data.is_linear:
        measured = references[first.data.familiar]["ratio matching"]["accuracy"][last]
        return (
            f"At $p = {first.p}$ and {last} shots you predict {percent(matching_accuracy(first.p, last))}, and the oracle "
            f"scores {percent(measured)}. The formula runs a little high, since it counts examples that equal the query."
        )


@exercise
def check_from_one_example(from_one_example):
    for p, s, r, example, query in [
        (11, 3, 2, (2, 1), (5, 7)),
        (11, 7, 0, (4, 9), (3, 3)),
        (29, 20, 13, (6, 6), (0, 17)),
    ]:
        z, wanted = (s * (x + r * y) % p for x, y in (example, query))
        what = f"the query {query} after {example} → {z} (r = {r}, p = {p})"
        expect(from_one_example(r, (*example, z), query, p), wanted, what)
    assert from_one_example(2, (9, 1, 0), (5, 7), 11) is None, (
        "With r = 2 and p = 11, the example (9, 1) → 0 fits every s: give None."
    )
    assert from_one_example(2, (2, 1, 0), (5, 7), 11) == 0, (
        "With r = 2 and p = 11, the example (2, 1) → 0 does settle s, and the answer is 0."
    )
    return "This is ratio matching again, on the single number $x + ry$. That is why it makes a small next step."


@exercise
def check_confidence(confidence):
    wanted = log_p.amax(-1).exp()
    expect(confidence(first.model, triples), wanted, "the confidence", 1e-3)
    expect(
        confidence(first.model, triples[:3, :2]),
        wanted[:3, :2],
        "the confidence on a short prompt",
        1e-3,
    )
    return (
        f"The model gives its top answer {percent(wanted[marks.matchable].mean())} on average where the query is "
        f"matchable, and {percent(wanted[~marks.matchable].mean())} where it is not."
    )


@exercise
def check_reverse_context(reverse_context):
    backwards = triples[:, [*range(last - 1, -1, -1), last]]
    expect(reverse_context(triples.clone()), backwards, "the reversed triples")
    expect(
        reverse_context(triples[:2, :3].clone()), triples[:2, [1, 0, 2]], "a short prompt"
    )
    changed = modular.predict(first.model, backwards)[:, -1].argmax(-1) != log_p[
        :, -1
    ].argmax(-1)
    easy = marks.matchable[:, -1]
    return f"Reversing the context changes {int(changed[easy].sum())} of the model's {int(easy.sum())} answers to matchable queries."


# %% [markdown]
# ### 1. Predict the dashed line (10 minutes)
#
# Suppose that each example lies on the query's line with probability $1/(p + 1)$. Write a formula for the accuracy of ratio matching, lucky guesses included.


# %% tags=["exercise"]
def matching_accuracy(p, shots):
    return ...


check_matching_accuracy(matching_accuracy)

# %% [markdown]
# <details><summary>Hint</summary>
#
# It is easier to find the chance of a *wrong* answer: every example must miss the line, and then the guess must fail too.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def matching_accuracy(p, shots):
    unmatched = (1 - 1 / (p + 1)) ** shots
    return 1 - unmatched * (1 - 1 / p)


check_matching_accuracy(matching_accuracy)

# %% [markdown]
# ### 2. Be the curriculum's pupil (10 minutes)
#
# You are told that $z = s\,(x + ry)$, and given $r$ but not $s$. Answer a query $(x, y)$ from a single example $(x, y, z)$, or give `None` if that example says nothing about $s$.


# %% tags=["exercise"]
def from_one_example(r, example, query, p):
    return ...


check_from_one_example(from_one_example)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Divide the example's $z$ by its $x + ry$, with `pow(n, -1, p)` for the inverse. When is there no inverse?
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def from_one_example(r, example, query, p):
    x, y, z = example
    if (x + r * y) % p == 0:
        return None
    s = z * pow(x + r * y, -1, p)
    return s * (query[0] + r * query[1]) % p


check_from_one_example(from_one_example)

# %% [markdown]
# ### 3. How sure is it? (5 minutes)
#
# Return the probability that the model gives to its own top answer, for every query, as a tensor `[sequences, examples]`. This needs no knowledge of the truth, so it would tell a user when to trust the model.


# %% tags=["exercise"]
def confidence(model, triples):
    return ...


check_confidence(confidence)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `modular.predict(model, triples)` gives *log*-probabilities, with the answers along the last axis.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def confidence(model, triples):
    return modular.predict(model, triples).amax(-1).exp()


check_confidence(confidence)

# %% [markdown]
# ### 4. Does the order matter? (5 minutes)
#
# No oracle cares about the order of honest examples. A transformer knows each token's position, so it might. Reverse the context of each sequence in `triples`, leaving the last query in its place, and the check will try it on the model.


# %% tags=["exercise"]
def reverse_context(triples):
    return ...


check_reverse_context(reverse_context)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The examples lie along axis 1. Use `flip` on all but the last, and `torch.cat` to put the last one back.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def reverse_context(triples):
    return torch.cat([triples[:, :-1].flip(1), triples[:, -1:]], 1)


check_reverse_context(reverse_context)

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(modular.CLAIMS[name] for name in ("G2", "G15")))

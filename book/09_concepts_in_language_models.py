# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 9. Concepts in real language models
#
# Show a language model a few lines like these, and it will often complete the last one, though nobody has said what the rule is. Does it form a picture of *which task* it is doing, as the small model of [chapter 8](08_concept_encoding.ipynb) did? And does a clearer picture mean better answers?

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
scale: str = "book"  # book (shipped measurements), quick (a few prompts) or paper (a GPU)
seed: int = 0  # for the prompts, LoRA and the small model
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # measure and train again, ignoring what is stored
n_seeds: int = None  # seeds of the small model; None gives three if shipped, else one
model: str = ""  # a Hugging Face name or a folder, in place of the scale's own models
revision: str = ""  # a branch, tag or commit of that model
family: str = "both"  # pos, bitwise or both
treebank: str = ""  # a CoNLL-U file, whose sentences replace the grammar's
tasks: str = ""  # a CSV file of your own tasks, with the columns task, input and output
shots: list = None  # numbers of examples; patching and tuning use the middle one
n_prompts: int = None  # prompts for each task
lora_steps: int = None  # steps of tuning; 0 skips it
lora_lr: float = None  # its learning rate
checkpoints: list = None  # folders, or revisions of the model, to compare in that order
steps: int = None  # training steps of the small model

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import concepts
from grokking_book.notebook import parameters

study = concepts.LanguageStudy(**parameters(globals()))

# %% Imports and the stored measurements tags=["hide-cell"]
import numpy as np
import torch
from grokking_book.concepts import figures, operators
from grokking_book.concepts.language import prompts, summary
from grokking_book.concepts.language.own import read_tasks
from grokking_book.core import correlation
from grokking_book.display import (
    Text,
    code_of,
    decimals,
    exercise,
    expect,
    explorer,
    notice,
    percent,
    table,
    verdicts,
)
from IPython.display import display

records = study.records()  # for each family of tasks, a record for each model
everything = [record for own in records.values() for record in own]
first, usual = everything[0], study.base.main_shots
words, bits = records.get("pos", []), records.get("bitwise", [])


def label(record):
    return (
        f"{summary.short_name(record)}, {summary.FAMILY_NAMES[record.settings['family']]}"
    )


def literal(text):
    """A page would typeset whatever lies between two dollar signs in a reader's task names."""
    shielded = f'<div class="tex2jax_ignore mathjax_ignore">\n\n{text}\n\n</div>'
    return Text(shielded if study.base.tasks else str(text))


def for_each(corner, columns, shown=everything):
    """A table with a row for each record, and a column for each function of a record."""
    rows = [[label(one), *(read(one) for read in columns.values())] for one in shown]
    return table([corner, *columns], rows)


def score(record):
    return record.accuracy(bits=True).mean()


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
if study.base.tasks:
    print(study.base.prompts(1, usual)[0].text(usual))
else:
    print(study.base.set(family=study.families[0]).prompts(1, 3)[3].text(3))

# %% tags=["remove-input"]
if study.base.tasks:
    held_out = table(
        ["Your task", "Rows held out as queries", "Rows for examples and tuning"],
        [[name, *map(len, rows)] for name, rows in read_tasks(study.base.tasks).items()],
    )
    display(
        literal(
            "**The language models below are measured on your tasks**, and on a Null task "
            "that answers their inputs at random. The prose describes the paper's tasks, "
            f"and its claims are not judged.\n\n{held_out}"
        )
    )

# %% [markdown]
# Each dot below is a model's state at the end of one such prompt, on a [t-SNE](glossary.md#t-sne) map, and its colour is the hidden task. Drag the slider to change the number of examples.

# %% tags=["remove-input"]
explorer(
    f"Shots given to {summary.short_name(first)}",
    {
        count: figures.clusters([own[0] for own in records.values()], count)
        for count in first.shots
    },
)

# %% [markdown]
# **Yes: even a small language model sorts its prompts by task.** For tasks about words the picture is sharp. For tasks about bits it is blurred, and there the clearer tasks are the better answered.
#
# [Han et al. (2025)](bibliography.md) found this in Llama and Gemma, with billions of parameters. We try three models that fit a laptop: two sizes of SmolLM2, and GPT-2. Along the way you will see how a convincing cluster can mean less than it seems to, and how to check.
#
# **Before you start.** Read chapter 8 first, for [decodability](glossary.md#decodability) and [task vectors](glossary.md#task-vector). [Chapter 0](00_the_model.ipynb) explains blocks and hooks. Allow about 35 minutes to read, and 45 for the exercises. A first reading can skip "Making the picture clearer". The measurements ship with the book, so nothing is downloaded. Change a parameter, such as `model`, and the chapter [fetches the weights and measures again](guide/pretrained.md).
#
# ## Two families of tasks
#
# In the prompt above, the rule is "give the first adverb". Our tasks come in two families:
#
# - **Part of speech:** answer with the sentence's first noun, pronoun, verb, adverb, adjective or preposition. Every sentence has all six. They come from a grammar, so they are well formed but seldom make sense. Many of its words are **ambiguous**: *guards* is a noun in "the guards sleep" and a verb in "she guards it". We know which, because the grammar chose the place before the word.
# - **Bitwise:** answer with the AND, NAND, OR, NOR, XOR or XNOR of two five-bit numbers. NAND, NOR and XNOR are AND, OR and XOR with every bit flipped.
#
# Within a family, all the tasks get the same kind of question, so only the examples' answers can tell them apart. Each family also has a seventh task, [Null](glossary.md#null), whose answers are random: any word of the sentence, or any five bits. It shows what "no concept" looks like.
#
# Here is a bitwise prompt with three [shots](glossary.md#shot). Can you tell the operator?

# %%
prompt = prompts.draw("bitwise", count=2, shots=3)[9]
print(prompt.text(shots=3))

# %% tags=["remove-cell"]
assert (prompt.task, prompt.examples[3].answer) == ("OR", "10111")

# %% [markdown]
# It is OR: an answer has a 1 wherever either number does, so the last is `10111`. Two short functions made that text.

# %% tags=["remove-input"]
code_of(prompts.draw, prompts.Prompt.text)

# %% [markdown]
# `draw` picks questions from a pool, and answers each by the task's rule. `text` writes them one to a line, and stops at the last arrow. The `purpose` keeps us honest: a fifth of the questions are for the test, and whatever we later fit or tune sees only the rest. To put [tasks of your own](guide/pretrained.md#your-own-tasks) through this chapter, set `tasks` to a CSV file.
#
# The model continues the text, always with its likeliest token, to the end of the line. An **exact match** needs the whole answer. On five bits a small model rarely manages that, so we also count the **right bits**: `10110` for `10010` is no match, but has four bits of five. Chance there is a half. (A *revision* identifies the exact weights that we measured.)

# %% tags=["remove-input"]
for_each(
    f"At {usual} shots",
    {
        "Revision": lambda one: (one.values["commit"] or "a folder")[:8],
        "Blocks": lambda one: one.layers,
        "Exact match": lambda one: percent(one.accuracy().mean()),
        "Right bits": lambda one: percent(score(one)) if one in bits else "",
    },
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert all(0.18 < one.accuracy().mean() < 0.42 for one in words)
    assert all(one.accuracy().mean() < 0.2 and 0.6 < score(one) < 0.7 for one in bits)

# %% [markdown]
# These models are no experts. They find the right word one or two times in five, and are only a little better than chance on bits. That suits us, since we want to know what separates their successes from their failures.
#
# ## Where the state is read
#
# Where should we look for the task? The natural place is the last token before the answer, since that is where the answer's first token is predicted. That token is the arrow, or the space after it if the tokenizer keeps that apart. We keep the [residual stream](glossary.md#residual-stream) there, after every block. For SmolLM2-135M that makes 31 vectors of 576 numbers for each prompt: one for the embedding, which is layer 0, and one for each of 30 blocks.

# %% tags=["remove-input"]
code_of("concepts.language.reader.Reader.shown", "concepts.language.reader.watcher")

# %% [markdown]
# While Hugging Face's `generate` writes an answer, PyTorch's forward hooks call `watch` after each layer, and `stream[:, -1]` is the state that we want. It acts only on the first pass, before any of the answer has been written. Its second half plants a vector, and we shall come back to that.
#
# ## Decodability, by layer and by shots
#
# Now we hold chapter 8's vote. There are 50 prompts for each task, and each prompt's ten nearest neighbours vote on its task. With seven tasks, chance is 0.14.
#
# Which layer's score should we quote? The best of 30 noisy scores is too high, since it is partly the luckiest. So we hold the same vote among separate **donor** prompts, 25 for each task, and let them choose the layer. The test prompts only score it. A *record* keeps both votes, for one model on one family. Here `first` is SmolLM2-135M's record on words, and `usual` is four shots:

# %%
donors = first.donors(usual)  # [layers + 1, tasks]
test = np.array(first.at(usual)["decodability"])
peak = 1 + donors[1:].mean(1).argmax()  # layer 0 has seen no example
print(f"Layer {peak} of {first.layers} has a decodability of {test[peak].mean():.2f}")

# %% tags=["remove-input"]
figures.by_layer(records)

# %% [markdown]
# **Four shots make the task clearer than one does, in every model, and it is clearest about two thirds of the way up.** The paper reads such a hump as two stages: the lower layers assemble the task, and the upper ones turn it into an answer. Our humps are lopsided, and on bits they hardly fall at all: with ten shots, the donors even choose the smaller SmolLM2's last layer. On words, the larger SmolLM2 has a second hump, low down. Going on to ten shots helps with words, and does little for bits. The thin black line repeats the vote with the tasks' labels shuffled, and stays at chance.

# %% tags=["remove-input"]
for_each(
    "Decodability in the chosen layer",
    {
        **{
            f"{count} shot{'s' * (count > 1)}": lambda one, count=count: decimals(
                one.best(count)
            )
            for count in first.shots
        },
        f"Depth of the peak at {usual}": lambda one: percent(one.peak() / one.layers),
    },
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert peak == first.peak()
    assert all(one.best(1) + 0.1 < one.best(4) for one in everything)
    assert all(0.6 < one.peak() / one.layers < 0.75 for one in everything)
    assert all(one.best(10) > one.best(4) + 0.04 for one in words)
    assert all(abs(one.best(10) - one.best(4)) < 0.04 for one in bits)
    assert bits[0].peak(10) == bits[0].layers
    assert words[1].by_layer()[:10].max() > words[1].by_layer()[10:20].min() + 0.25

# %% [markdown]
# Now for the dotted lines, a [control](glossary.md#control) that the paper does not have. Suppose that I hide the questions, and show you only the answers *she*, *it*, *them* and *we*. You know that the task is "pronoun", with no idea of the rule. A model's states could cluster for just that reason. So we ask how well a plain classifier does from **the answers alone**:

# %% tags=["remove-input"]
code_of("concepts.language.measuring.from_answers_alone")

# %% [markdown]
# Each bag holds the tokens of one prompt's example answers. The classifier sees only how often each occurs, and is scored on prompts that it was not fitted to. Read each model below against the row beneath it. GPT-2 cuts the answers into different tokens, so its control differs.


# %% tags=["remove-input"]
def against_answers(own):
    rows = [
        row
        for record in own
        for row in (
            [summary.short_name(record), *record.decodability()],
            ["Answers alone", *record.at()["answers_alone"]],
        )
    ]
    return table(
        [f"At {usual} shots", *own[0].tasks],
        [[name, *map(decimals, values)] for name, *values in rows],
    ).markdown


contrasts = [
    f"Over the models, {easy} average {found[0]:.2f}, against {found[1]:.2f} for {hard}."
    for own, easy, hard in (
        (words, "noun and pronoun", "adjective and preposition"),
        (bits, "AND and OR", "XOR and XNOR"),
    )
    if own
    for found in [summary.contrast(own)]
]
literal("\n\n".join([*map(against_answers, records.values()), " ".join(contrasts)]))


# %% tags=["remove-cell"]
def beyond_answers(record):
    return record.best() - np.mean(record.at()["answers_alone"])


if study.as_shipped:
    assert all(0.05 < beyond_answers(one) < 0.15 for one in words)
    assert all(one.best(10) < np.mean(one.at(10)["answers_alone"]) + 0.01 for one in words)
    assert all(one.decodability()[[0, 2]].min() > 0.9 for one in words)
    assert all(max(one.at()["answers_alone"][0:3:2]) < 0.8 for one in words)
    assert all(one.decodability()[:-1].min() > 0.9 for one in words)
    assert all(one.decodability()[-1] < 0.5 for one in words)
    assert all(beyond_answers(one) > 0.1 for one in bits[:2])
    assert 0 < beyond_answers(bits[2]) < 0.1
    assert np.subtract(*summary.contrast(bits)) > 0.4

# %% [markdown]
# **For parts of speech, the answers alone explain most of the clusters at four shots, and all of them at ten.** They settle "pronoun" and "preposition", which have few words. With four shots they often confuse nouns with verbs, and the models hardly ever do. That is why our words are ambiguous: if each had one part of speech, any answer would name its task. (The control is a weak one, though. It has seen only these prompts, while a language model knows how each word is usually used.)
#
# Even so, four shots put all six tasks near the ceiling, and only Null is hard to place. The paper's newspaper sentences leave adjectives and prepositions mixed with Null, and ours do not.
#
# The bitwise tasks are more telling. As in the paper, AND and OR separate while XOR and XNOR are lost. Part of that needs no rule either: AND gives a quarter ones and OR three quarters, while XOR, XNOR and Null all give a half. The answers' ones cannot tell AND from NOR, and both SmolLM2 models are well above the control, so their states hold something of the questions too. That need not be the rule. Counting the questions' ones as well would help, and [an untrained model](#over-training) does nearly as well as these.
#
# ## Does it predict accuracy?
#
# If knowing the task is the first job, a task that is clearer should be better answered. Here is one model's evidence:

# %%
record = records[study.families[-1]][0]  # by default, SmolLM2-135M on bits
clear, right = summary.points(record)  # each [numbers of shots, tasks], without Null
for task, x, y in zip(record.tasks, clear[-1], right[-1], strict=False):
    print(f"{task:>5} at the most shots: decodability {x:.2f}, accuracy {y:.0%}")
print(f"R² over all numbers of shots: {correlation(clear.ravel(), right.ravel()) ** 2:.2f}")

# %% [markdown]
# The paper sums up such points by the squared correlation of decodability $D$ and accuracy $A$, which is the share of the variation in $A$ that a straight line explains:
#
# $$R^2 = \frac{\operatorname{cov}(D, A)^2}{\operatorname{var}(D) \, \operatorname{var}(A)}.$$
#
# Each point below is one task at one number of shots, and larger points have more shots.

# %% tags=["remove-input"]
figures.against_accuracy(records)

# %% tags=["remove-input"]
for_each(
    "R², with a 95% interval",
    {
        "As drawn": summary.fit,
        "With exact match": lambda one: summary.fit(one, bits=False),
        "From the answers alone": lambda one: decimals(summary.fit_from_answers(one)),
        "Correlation at equal shots": lambda one: decimals(summary.at_equal_shots(one)),
    },
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert all(summary.fit(one).r > 0 for one in everything)
    assert all(0.5 < summary.fit(one).r ** 2 < 0.75 for one in bits)
    assert all(0.28 < summary.fit(one).r ** 2 < 0.55 for one in words)
    ahead = [summary.fit(one).r ** 2 - summary.fit_from_answers(one) for one in everything]
    assert min(ahead[3:5]) > 0.4 > 0.2 > max(ahead[:3] + ahead[5:])
    assert ahead[2] < 0
    assert max(map(summary.at_equal_shots, words)) < 0
    assert min(map(summary.at_equal_shots, bits)) > 0.6

# %% [markdown]
# **Decodability explains a half to three quarters of the variation in accuracy on bits, and a third to a half on words.** But more shots raise both, so pooling them makes a slope by itself. The last column takes the correlation over the six tasks at each number of shots, and averages it. On bits it stays high. **On words it vanishes: given as many shots, a clearer task is no better answered.** Most of those points crowd against the right-hand edge, and a measure at its ceiling has nothing left to predict with.
#
# The intervals come from resampling just six tasks, so they are wide. And only for the two SmolLM2 models on bits do the states predict much better than the answers alone. For GPT-2 on words they predict worse. Exercise 2 gives one more reason for care: many right bits can be had without reading a question.
#
# ## Is the picture used?
#
# A correlation does not show that the model *uses* its picture. So, as in chapter 8, we [patch](glossary.md#patching) it. Imagine states with only two numbers. Verb prompts average $(3, 1)$, and all prompts average $(1, 1)$, so the direction of "verb" is $(2, 0)$. Given a hesitant state at $(1.5, 4)$, we can do two things:
#
# - **add** the direction, to get $(3.5, 4)$, which keeps whatever the 4 said about this sentence;
# - **replace** the state by the mean, $(3, 1)$, which throws that away.
#
# With $\bar h_t$ for the mean state of task $t$, and $\bar h$ for that of all tasks, those are
#
# $$h \leftarrow h + \bar h_t - \bar h \quad \text{and} \quad h \leftarrow \bar h_t.$$

# %% tags=["remove-input"]
code_of("concepts.language.measuring.task_vectors")

# %% [markdown]
# The states are the donors', and `by_label` takes each task's mean in the layer that they chose. Each `Patch` then goes to `watch`, above, which adds or replaces at the last token of a test prompt.
#
# A task's own vector should help, and Null's should hurt. The paper adds that both matter more for the **separable** tasks, which we take to be the three that the donors find more decodable, than for the **overlapping** ones. For parts of speech that split means little, since all six are near the ceiling. Gains are in percentage points of accuracy.

# %% tags=["remove-input"]
explorer(
    "The vector is",
    {
        "put in the state's place": figures.planting(records, "replace"),
        "added": figures.planting(records, "add"),
    },
    start=0,
)


# %% tags=["remove-input"]
def gain(way, donor):
    return lambda one: summary.signed(summary.patch_gains(one, way)[donor, 0])


for_each(
    "Points gained on separable tasks",
    {
        "Layer": lambda one: one.values["patch_layer"],
        "Replace by own": gain("replace", 0),
        "Replace by Null's": gain("replace", 1),
        "Add own": gain("add", 0),
        "Add Null's": gain("add", 1),
    },
)

# %% tags=["remove-cell"]
if study.as_shipped:
    added, replaced = (
        np.array([summary.patch_gains(one, way) for one in everything])
        for way in ("add", "replace")
    )
    assert (replaced[:3, 0, 0] > 0.085).all()
    assert (replaced[:3, 1, 0] < -0.125).all()
    assert (replaced[:3, 0, 1] < 0).sum() == 2
    assert (replaced[:3, 1, 0] < added[:3, 1, 0]).all()
    assert (added[:3, 0, 0] > 0).all()
    assert abs(added[3:]).max() < 0.025
    own, null = replaced[3:, :, 0].mean(0)
    assert null < 0 < own < null + 0.05
    assert round(100 * (own - null)) == 4

# %% [markdown]
# **For parts of speech, the state at the arrow matters.** On the separable tasks, replacing it with the task's own mean gains every model 9 points or more, and replacing it with Null's costs 13 or more. So that one vector carries much of what the model needs to know about the task. It is no free gift, though: on the other three tasks, both SmolLM2 models do a little worse with their own mean. Adding is the gentler patch, and Null's does less harm that way.
#
# On the bitwise tasks neither way does much. Replacing has the paper's signs, but the two vectors end only 4 points apart on average. One likely reason is that a patch acts most on the answer's first token, which may be a whole word but is only one bit of five.
#
# The paper's text can be read either way, but on balance it replaces, so that is what [claim C12](#verdicts) scores. It asks for 5 points in both families, and fails on bits.
#
# ## Making the picture clearer
#
# If the lower layers encode the task and the upper ones carry it out, then a model that is unsure of the task needs help *low down*. That is a bold prediction, since the habit is to fine-tune the top of a network. To test it, we tune only the first third of the blocks, or only the last.
#
# We tune with [LoRA](glossary.md#lora), from [Hu et al. (2021)](bibliography.md). One of SmolLM2-135M's attention matrices has $576 \times 576 = 331{,}776$ weights. LoRA freezes them, and learns a correction that is the product of two thin matrices, $576 \times 16$ and $16 \times 576$. Those have 18,432 weights, about one eighteenth as many. For a frozen matrix $W$, the layer now computes
#
# $$W x + \frac{\alpha}{r} B A x,$$
#
# where $r$ is the thin side, or rank, and $\alpha$ sets the scale. $B$ starts at zero, so tuning starts from the very model that we had.

# %% tags=["remove-input"]
code_of("concepts.language.tuning.third", "concepts.language.tuning.adapters")

# %% [markdown]
# `third` picks the blocks, and the `peft` library wraps every matrix in them, with $r = \alpha = 16$. AdamW then trains only the $A$ and $B$, on the answers of 3,000 prompts. Each third got a [trial of three learning rates](guide/pretrained.md#method) on another seed, and both chose the same. Tuning is dear, so we tune only GPT-2, the smallest model. Another is tuned if you name it as `model`.
#
# We also try the cheapest help of all, which is to name the task in a first line such as *Find the first verb.*

# %% tags=["remove-input"]
names = study.conditions
conditions = {name: study.records(name) for name in names}
figures.conditions(conditions)

# %% [markdown]
# Tuning the last third cannot change a layer below it, so its curve lies on the grey one until then. For that reason the paper compares decodability below the last third, and so does this table.


# %% tags=["remove-input"]
same = {one.key: summary.counterparts(one, conditions) for one in everything}


def having(name):
    return [one for one in everything if name in same[one.key]]


def under(name, read):
    """A column that reads the same model's record in another condition."""
    return lambda record: read(same[record.key][name])


def lower(record):
    return decimals(summary.lower_decodability(record))


def accuracy(record):
    return percent(score(record))


for_each(
    "Tuning",
    {
        "Decodability, untuned": lower,
        "Decodability, first third tuned": under("early", lower),
        "Accuracy, untuned": accuracy,
        "Accuracy, first third tuned": under("early", accuracy),
        "Accuracy, last third tuned": under("late", accuracy),
    },
    having("early"),
) if having("early") else Text("Nothing was tuned, since `lora_steps` is 0.")

# %% [markdown]
# Accuracy here is exact match for words, and right bits for bits. **Tuning the bottom makes the task clearer, and beats tuning the top, in both families.** That is the paper's direction, but its lead is 4 or 5 points of accuracy where the paper's is 24 to 36, and we have one model and one seed. Claim C14 asks that decodability rise by 0.05 in both families. On words it starts near its ceiling, and rises by just under that, so the verdict is a narrow *not reproduced*.

# %% tags=["remove-input"]
named = {one.key: same[one.key]["named"] for one in having("named")}
for_each(
    "Naming the task",
    {
        "Decodability, unnamed": lambda one: decimals(one.best()),
        "Named": lambda one: decimals(named[one.key].best()),
        "Its layer, unnamed and named": lambda one: (
            f"{one.peak()}, {named[one.key].peak()}"
        ),
        "Named, after one block": lambda one: decimals(named[one.key].by_layer()[1]),
        "Points of accuracy gained": lambda one: summary.signed(
            score(named[one.key]) - score(one)
        ),
    },
    having("named"),
)

# %% tags=["remove-cell"]
if study.as_shipped:
    rises = []
    for tuned in (same[one.key] for one in having("early")):
        assert round(100 * (score(tuned["early"]) - score(tuned["late"]))) in (4, 5)
        after, before = (summary.lower_decodability(tuned[c]) for c in ("early", "plain"))
        rises.append(after - before)
    assert 0.04 < rises[0] < 0.05 < rises[1]
    smol = named[bits[0].key]
    assert smol.best() > bits[0].best() + 0.25
    assert smol.by_layer()[1] > bits[0].best()
    assert named[bits[2].key].by_layer()[0] > 0.3
    assert all(score(named[one.key]) < score(one) for one in bits[::2])
    assert all(0 < score(named[one.key]) - score(one) < 0.1 for one in words[::2])

# %% [markdown]
# Naming helps a little with words. With bits it holds a warning about the measure itself. **It makes the bitwise tasks far more decodable in SmolLM2-135M, and no more accurate.** Much of the rise is there after a single block. The prompts now differ in their text, which any layer can see, and a state can record the word "XOR" without any idea of what to do about it. GPT-2 is above chance even in layer 0, because its embedding includes the position, and the names differ in length.
#
# ## Over training
#
# The paper also follows a model of 7 billion parameters through its pretraining, and finds that decodability and accuracy rise together, gradually. We do it with a three-block model of our own, trained from nothing on the bitwise tasks. It gets the same kind of prompt, but reads each pair of bits as one token.

# %% tags=["remove-input"]
small = study.seeded("bitwise")
figures.pretraining(small)

# %% tags=["remove-input"]
decodable, solved = (
    np.array([run.curve(name) for run in small]) for name in ("decodability", "accuracy")
)
steepest = summary.steepest(solved).clip(max=1)
table(
    ["", *(f"seed {run.config.seed}" for run in small)],
    [
        ["Decodability at the start", *map(decimals, decodable[:, 0])],
        ["Decodability at the end", *map(decimals, decodable[:, -1])],
        ["Exact match at the end", *map(percent, solved[:, -1])],
        ["Their correlation", *map(decimals, correlation(decodable, solved))],
        [
            f"Share of accuracy's rise in the steepest of {solved.shape[1] - 1} intervals",
            *map(percent, steepest),
        ],
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert (correlation(decodable, solved) > 0.9).all()
    assert (steepest > 0.3).all()
    assert (decodable[:, 0] > 0.5).all()
    assert all(abs(one.best() - decodable[:, 0].mean()) < 0.09 for one in bits)

# %% [markdown]
# **They rise together here too, but in steps.** And look at where decodability starts: above a half, in a model that has learned nothing. That is within 0.1 of what the pretrained models reach on bits with four shots. The likely reason is that even random attention averages over the prompt, and so counts the ones in its questions and answers. The fair baseline for a measure is often an untrained model, and not chance.

# %% tags=["remove-input"]
series = study.checkpoints()
table(
    ["Your checkpoint", "Family", "Decodability", "Exact match"],
    [
        [name, kind, decimals(record.best()), percent(record.accuracy().mean())]
        for kind, own in series.items()
        for name, record in zip(study.given.checkpoints, own, strict=True)
    ],
) if series else Text(
    "To follow a real model, set `checkpoints` to a list of its revisions on the hub, or of folders."
)

# %% [markdown]
# ## What we found
#
# - All three models form a picture of the task, about two thirds of the way up, and it sharpens with more shots.
# - For parts of speech the picture is sharp and the model uses it, though the answers alone give much of it away. For bits it is partial, and the clearer tasks are the better answered.
# - Decodable is not the same as understood. The answers alone, a name in the prompt, and even an untrained model can all give clusters.
# - In GPT-2, tuning the bottom beat tuning the top, by far less than in the paper.
#
# That ends the three papers. [Chapter 10](10_open_questions.ipynb) goes past the first of them, and tries this one's tools on it.
#
# ## Exercises
#
# Replace each `...` and run the cell. Its last line checks your answer. The first three use the bitwise prompts of SmolLM2-135M and its stored answers, at four shots, whatever parameters you have set. An example is a pair of strings, such as `("01000 01101", "01101")`.

# %% The exercises' checks tags=["hide-cell"]
stored = concepts.LanguageStudy(family="bitwise").records()["bitwise"][0]
cases = [
    (prompt.task, list(prompt.examples[:4]), prompt.examples[4], said)
    for prompt, said in zip(stored.config.prompts(50, 4), stored.at(4)["said"], strict=True)
    if prompt.task != "Null"
]
assert [query.answer for _, _, query, _ in cases[:6]] == stored.at(4)["true"][:6]
assert round(100 * score(stored)) == 61


@exercise
def check_fitting(answer):
    alone = {1: [], 4: []}
    for task, examples, _, _ in cases:
        for shots in alone:
            numbers = [
                [int(part, 2) for part in " ".join(one).split()] for one in examples[:shots]
            ]
            wanted = {
                name
                for name in operators.TRUTH_TABLES
                if all(operators.apply(name, a, b) == c for a, b, c in numbers)
            }
            found = answer([tuple(one) for one in examples[:shots]])
            assert found is not ..., "There is no answer yet."
            assert set(found) == wanted, (
                f"For {[tuple(one) for one in examples[:shots]]} you gave {sorted(found)}, and {sorted(wanted)} fit."
            )
            alone[shots].append(wanted == {task})
    return (
        f"One example settles the operator in {percent(np.mean(alone[1]))} of the prompts, and four do in "
        f"{percent(np.mean(alone[4]))}. So the model's blurred picture is not for want of evidence."
    )


@exercise
def check_lazy_answer(answer):
    right = []
    for _, examples, query, _ in cases:
        shown = [one.answer for one in examples]
        wanted = "11111" if "".join(shown).count("1") > 10 else "00000"
        found = answer(shown)
        assert found is not ..., "There is no answer yet."
        assert found == wanted, (
            f"After {shown} you gave {found!r}, and it should be {wanted!r}."
        )
        right.append(query.answer.count(wanted[0]) / 5)
    return (
        f"Without reading a question, your solver gets {percent(np.mean(right))} of the bits. "
        f"The model gets {percent(score(stored))}. Right bits can flatter too."
    )


@exercise
def check_source_of(answer):
    sources = []
    for _, examples, query, said in cases:
        if said != query.answer:
            shown = [one.answer for one in examples]
            wanted = (
                "question"
                if said in query.question.split()
                else "example"
                if said in shown
                else "new"
            )
            found = answer(said, query.question, shown)
            assert found is not ..., "There is no answer yet."
            assert found == wanted, (
                f"For {said!r}, asked {query.question!r} after {shown}, you gave {found!r}. It should be {wanted!r}."
            )
            sources.append(wanted)
    question, example = (
        percent(sources.count(name) / len(sources)) for name in ("question", "example")
    )
    return (
        f"Of the model's {len(sources)} wrong answers, {question} copy one of the question's numbers, and "
        f"{example} copy an earlier answer. Five random bits would score roughly 6% and 12%."
    )


@exercise
def check_lora(answer):
    random = torch.Generator().manual_seed(0)
    for inputs, outputs, rank, alpha in ((6, 6, 2, 2), (6, 6, 2, 8), (5, 7, 3, 1)):
        shapes = ((4, inputs), (outputs, inputs), (rank, inputs), (outputs, rank))
        x, w, a, b = (
            torch.randint(-3, 4, shape, generator=random).float() for shape in shapes
        )
        merged = torch.nn.functional.linear(x, w + alpha / rank * b @ a)
        expect(
            answer(x, w, a, b, alpha),
            merged,
            f"the output at rank {rank} and alpha {alpha}",
        )
    return "That equals one layer with the matrix W + (α / r) BA, so a tuned model need be no slower."


# %% [markdown]
# ### 1. The ideal reader (15 minutes)
#
# Is the bitwise picture blurred because four examples are too few? Return a list of the names of all the operators that agree with every example. `operators.TRUTH_TABLES` has the six names as its keys, and `operators.apply(name, a, b)` applies one to two integers.


# %% tags=["exercise"]
def fitting(examples):
    return ...


check_fitting(fitting)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `question.split()` gives the two numbers, and `int("01101", 2)` reads one. A single example that disagrees rules an operator out.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def fitting(examples):
    def agrees(name, question, answer):
        a, b = (int(number, 2) for number in question.split())
        return operators.apply(name, a, b) == int(answer, 2)

    names = operators.TRUTH_TABLES
    return [name for name in names if all(agrees(name, *one) for one in examples)]


check_fitting(fitting)

# %% [markdown]
# ### 2. The lazy reader (10 minutes)
#
# How good is a score of 61% of the bits? Write a solver that never looks at a question. Given the examples' answers, it returns `"11111"` if they hold more ones than zeros, and otherwise `"00000"`. Guess its score before you run it.


# %% tags=["exercise"]
def lazy_answer(answers):
    return ...


check_lazy_answer(lazy_answer)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Join the answers into one string, and use `count`. A tie goes to the zeros.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def lazy_answer(answers):
    shown = "".join(answers)
    return "11111" if shown.count("1") > shown.count("0") else "00000"


check_lazy_answer(lazy_answer)

# %% [markdown]
# ### 3. What does the model do instead? (10 minutes)
#
# Mistakes often say more about a method than successes do. Sort what the model `said`: return `"question"` if it is one of the question's two numbers, or else `"example"` if it is one of the earlier `answers`, or else `"new"`. The check runs this over the model's real mistakes.


# %% tags=["exercise"]
def source_of(said, question, answers):
    return ...


check_source_of(source_of)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Split the question, and test that first: some answers are both.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def source_of(said, question, answers):
    if said in question.split():
        return "question"
    return "example" if said in answers else "new"


check_source_of(source_of)

# %% [markdown]
# ### 4. A LoRA layer (10 minutes)
#
# Write what `peft` does for us. `x` is `[batch, inputs]`, the frozen `w` is `[outputs, inputs]`, `a` is `[rank, inputs]` and `b` is `[outputs, rank]`. Try to do it without ever forming the large matrix $BA$.


# %% tags=["exercise"]
def lora(x, w, a, b, alpha):
    return ...


check_lora(lora)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The inputs are rows, so $Wx$ is `x @ w.T`. Go down to the rank with `a`, and back up with `b`. The rank is `len(a)`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def lora(x, w, a, b, alpha):
    return x @ w.T + alpha / len(a) * (x @ a.T) @ b.T


check_lora(lora)

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. A range there is over the language models, or over the small model's seeds. [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(concepts.LANGUAGE_CLAIMS.values()))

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
# Show a language model a few solved lines, and it will often complete the next, though nobody has said what the rule is. Does it form a representation of *which task* it is doing, as the small model of [chapter 8](08_concept_encoding.ipynb) did?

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
scale: str = "book"  # book (stored measurements), quick (a few prompts) or paper (a GPU)
seed: int = 0  # for the prompts, LoRA and the small model
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # measure and train again, ignoring what is stored
n_seeds: int = None  # seeds of the small model; None gives three if stored, else one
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
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import concepts
from grokking_book.notebook import CHECKING, parameters, show

study = concepts.LanguageStudy(**parameters(globals()))

# %% Imports and the stored measurements tags=["hide-cell"]
import numpy as np
import torch
from grokking_book.concepts import figures
from grokking_book.concepts.language import prompts, summary
from grokking_book.concepts.language.own import read_tasks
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
words, bits = (records.get(family, [None])[0] for family in ("pos", "bitwise"))
stored = (
    concepts.LanguageStudy().records()
)  # the exercises use these, whatever the parameters


def label(record):
    return (
        f"{summary.short_name(record)}, {summary.FAMILY_NAMES[record.settings['family']]}"
    )


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
if study.base.tasks:
    rows = [[name, *map(len, rows)] for name, rows in read_tasks(study.base.tasks).items()]
    held_out = table(
        ["Your task", "Rows held out as queries", "Rows for examples and tuning"], rows
    )
    # A page would typeset whatever lies between two dollar signs in a reader's task names.
    display(
        Text(
            "**The language models below are measured on your tasks**, and on a Null task "
            "that answers their inputs at random. The prose describes the paper's tasks, "
            "and its claims are not judged.\n\n"
            f'<div class="tex2jax_ignore mathjax_ignore">\n\n{held_out}\n\n</div>'
        )
    )
    print(study.base.prompts(1, usual)[0].text(usual))
else:
    print(study.base.set(family=study.families[0]).prompts(1, 3)[3].text(3))

# %% tags=["remove-input"]
maps = {
    count: figures.clusters([own[0] for own in records.values()], count)
    for count in first.shots
}
show(
    "Figure 9.1",
    explorer("Examples in the prompt", maps),
    "Each dot is the model's activation at the end of one prompt, on a [t-SNE](glossary.md#t-sne) map. Its colour is the hidden task.",
)

# %% [markdown]
# **Yes: even a small language model sorts its prompts by task, and for tasks about words it acts on the result.** [Han et al. (2025)](bibliography.md#han-et-al-2025) found this in models with billions of parameters. We follow one that fits a laptop, SmolLM2-360M-Instruct.
#
# It can test only half of the paper. **It cannot do the bitwise tasks**, where it is no better than a solver that ignores the question, and nor can its sibling of 1.7 billion parameters. So whatever the paper says of accuracy on bits is *inconclusive* here.
#
# **Before you start.** Read chapter 8, for [decodability](glossary.md#decodability) and [task vectors](glossary.md#task-vector). Allow an hour, exercises included. The measurements come with the book. Change a parameter, such as `model`, and the chapter [downloads the weights and measures again](guide/pretrained.md).
#
# ## Two families of tasks
#
# In the prompt above, the rule is "give the first adverb".
#
# - **Part of speech:** answer with the sentence's first noun, pronoun, verb, adverb, adjective or preposition. The sentences come from a grammar, and many of its words are ambiguous: *guards* is a noun in "the guards sleep" and a verb in "she guards it".
# - **Bitwise:** answer with the AND, NAND, OR, NOR, XOR or XNOR of two five-bit numbers.
#
# Within a family, only the examples' answers tell the tasks apart. Each family has a seventh task, [Null](glossary.md#null), whose answers are random. Can you tell this prompt's operator?

# %%
prompt = prompts.draw("bitwise", count=2, shots=3)[9]
print(prompt.text(shots=3))

# %% [markdown]
# It is OR, so the last answer is `10111`. We count only an **exact match** of the whole answer. But what would be a poor score? Chance is one in 32, and a lazy solver can do much better.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (prompt.task, prompt.examples[3].answer) == ("OR", "10111")

# %% [markdown]
# **Exercise 1: the lazy solver** (5 minutes). Never look at a question. Given the examples' answers, return `"11111"` if they hold more ones than zeros, and otherwise `"00000"`.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_lazy_answer(answer):
    record, right = stored["bitwise"][0], []
    for one in record.config.prompts(50, 4):
        shown = [example.answer for example in one.examples[:4]]
        wanted, found = (
            "11111" if "".join(shown).count("1") > 10 else "00000",
            answer(shown),
        )
        assert found == wanted, f"After {shown} you give {found!r}, and not {wanted!r}."
        if one.task != "Null":
            right.append(found == one.examples[4].answer)
    return (
        f"Without reading a question, you match {percent(np.mean(right))} of the answers."
    )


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


# %% tags=["solution", "hide-cell"]
@check_lazy_answer.solution
def solution(answers):
    shown = "".join(answers)
    return "11111" if shown.count("1") > shown.count("0") else "00000"


# %% tags=["remove-input"]
rows = [
    [label(one), percent(one.accuracy().mean()), percent(summary.lazy(one).mean())]
    for one in everything
]
show(
    "Table 9.1",
    table(["Model and family", "Exact match", "The lazy solver"], rows),
    f"With {usual} examples. For words, the lazy solver repeats an earlier answer if the query has one, and else takes the word in the answers' usual place.",
)

# %% [markdown]
# On words, the model is a few points ahead of the lazy solver. **On bits, it is not ahead at all.** Keep that in mind whenever a bitwise figure looks promising.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert 0.03 < words.accuracy().mean() - summary.lazy(words).mean() < 0.08
    assert bits.accuracy().mean() < summary.lazy(bits).mean()

# %% [markdown]
# ## Decodability, by layer and by shots
#
# We read the [residual stream](glossary.md#residual-stream) at the last token before the answer, after every block. Then we hold chapter 8's vote: each prompt's ten nearest neighbours vote on its task. With seven tasks, chance is 0.14.
#
# Which layer's score should we quote? The best of 32 noisy scores is too high, since it is partly the luckiest. So separate *validation* prompts choose the layer, and the test prompts only score it.

# %% [markdown]
# **Exercise 2: choose a layer fairly** (5 minutes). `validation` and `test` each hold a decodability for every layer and task, with shape `[layers + 1, tasks]`. Return the test's mean in the layer that is best on the validation prompts. Leave out row 0, the embedding, which has seen no example. Both are NumPy arrays. Round the validation means to four places, and take the lowest of equal layers.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_fair_score(answer):
    luck = []
    for record in (*stored["pos"], *stored["bitwise"]):
        for count in record.shots:
            test = np.array(record.at(count)["decodability"])
            expect(
                answer(record.donors(count).round(4), test),
                record.best(count),
                f"the score of {label(record)} with {count} examples",
                1e-3,
            )
            luck.append(test.mean(1).max() - record.best(count))
    return f"Choosing on the test prompts would have added up to {decimals(max(luck))}."


# %% tags=["exercise"]
def fair_score(validation, test):
    return ...


check_fair_score(fair_score)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Average over the tasks first. If you slice off row 0 before `argmax`, add 1 afterwards. Of equals, `argmax` takes the first.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_fair_score.solution
def solution(validation, test):
    layer = 1 + validation[1:].mean(1).round(4).argmax()
    return test[layer].mean()


# %% tags=["remove-input"]
show(
    "Figure 9.2",
    figures.by_layer(records),
    "Decodability in each layer, with two controls.",
)

# %% [markdown]
# **Four examples make the task clearer than one, and it is clearest two thirds to three quarters of the way up.** The paper reads such a hump as two stages: the lower layers work out the task, and the upper ones turn it into an answer.
#
# Now for the dotted lines, a [control](glossary.md#control) that the paper does not have. Suppose that I hide the questions, and show you only the answers *she*, *it*, *them* and *we*. You know that the task is "pronoun", with no idea of the rule. So we fit a plain classifier to a count of the answers' tokens.

# %% tags=["remove-input"]
code_of("concepts.language.measuring.from_answers_alone")

# %% [markdown]
# **For parts of speech, the answers alone give the task away about as well as the model's activations do.** On bits, AND and OR separate while XOR and XNOR are lost, as in the paper. But much of that needs no rule either: AND gives a quarter ones and OR three quarters, while XOR, XNOR and Null all give a half. A task can be decodable without being understood.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert all(one.best(1) + 0.1 < one.best(4) for one in everything)
    assert words.layers == 32
    for count in words.shots:
        assert all(0.65 < one.peak(count) / one.layers <= 0.75 for one in everything)
        assert abs(words.best(count) - np.mean(words.at(count)["answers_alone"])) < 0.05
    assert bits.decodability()[[0, 2]].mean() > bits.decodability()[4:6].mean() + 0.3

# %% [markdown]
# ## Does it predict accuracy?
#
# If knowing the task is the first job, a task that is clearer should be better answered.

# %% tags=["remove-input"]
show(
    "Figure 9.3",
    figures.against_accuracy(records),
    "A point is one task at one number of examples, and larger points have more. $r$ is their correlation.",
)

# %% [markdown]
# **The two rise together, as in the paper.** But more examples raise both, so pooling them makes a slope by itself. Given as many examples, a clearer word task is no better answered. On bits the slope survives, but the tasks that are easy to decode are also those that the lazy solver gets right.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert all(0.5 < summary.fit(one)[0] < 0.92 for one in everything)
    assert summary.at_equal_shots(words) < 0 < 0.6 < summary.at_equal_shots(bits)
    assert summary.lazy(bits)[:, :4].mean() > 0.15 > 0.06 > summary.lazy(bits)[:, 4:].mean()

# %% [markdown]
# ## Is the representation used?
#
# A correlation does not show that the model *uses* its clusters. So we [patch](glossary.md#patching). Say that activations have only two numbers, and that those of verb prompts average $(3, 1)$. We replace a hesitant activation at $(1.5, 4)$ by $(3, 1)$, and let the model go on. With $\bar h_t$ for the mean activation of task $t$,
#
# $$h \leftarrow \bar h_t.$$

# %% [markdown]
# **Exercise 3: plant a task** (10 minutes). `states` has shape `[prompts, width]`, and `labels` gives each prompt's task, from 0 up. Return what to plant for each of the tasks in `wanted`, with shape `[len(wanted), width]`.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_planted(answer):
    states = torch.randn(21, 5, generator=torch.Generator().manual_seed(0))
    labels, wanted = torch.arange(21) % 7, torch.tensor([6, 0, 3, 6])
    expect(
        answer(states.clone(), labels, wanted),
        states.view(3, 7, 5).mean(0)[wanted],
        "the planted activations",
    )
    return "We take those means from the validation prompts, in the layer that they chose."


# %% tags=["exercise"]
def planted(states, labels, wanted):
    return ...


check_planted(planted)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `states[labels == task].mean(0)` is one task's mean.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_planted.solution
def solution(states, labels, wanted):
    return torch.stack([states[labels == task].mean(0) for task in wanted])


# %% [markdown]
# A task's own mean should help, and Null's should hurt. The paper adds that both matter more for the *separable* tasks, the more decodable half, than for the *overlapping* ones.

# %% tags=["remove-input"]
show(
    "Figure 9.4",
    figures.planting(records),
    "The change in accuracy when one activation is replaced by a mean.",
)

# %% [markdown]
# **For parts of speech, that one vector carries much of the task.** On the separable tasks, the model gains 10 points from the task's own mean, and loses 20 with Null's. On bits the effects are a few points at most.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    own, null = (
        np.array(
            [summary.patch_gains(one, f"replace {name}")[0].mean() for one in everything]
        )
        for name in ("own", "Null")
    )
    assert (round(100 * own[0]), round(100 * null[0])) == (10, -20)
    assert max(abs(own[1]), abs(null[1])) < 0.06

# %% [markdown]
# ## Can we make it clearer?
#
# If the lower layers encode the task, then a model that is unsure of it needs help *low down*. That is a bold prediction, since the habit is to fine-tune the top of a network. So we tune only the first third of a model's blocks, or only the last, on 3,000 prompts. Tuning is dear, so here the model is the smaller GPT-2.
#
# We tune with [LoRA](glossary.md#lora), from [Hu et al. (2021)](bibliography.md#hu-et-al-2021). It freezes each matrix $W$, and learns a correction that is the product of two thin matrices, $BA$.

# %% tags=["remove-input"]
names = {
    "plain": "As it comes",
    "named": "Task named",
    "early": "First third tuned",
    "late": "Last third tuned",
}


def compared(conditions, clarity):
    columns = [study.records(name, like=conditions[-1]) for name in conditions]
    rows = [
        [f"{label(same[0])}: {measure}", *map(read, same)]
        for kind in records
        for same in zip(*(own[kind] for own in columns), strict=True)
        for measure, read in {
            "decodability": lambda one: decimals(clarity(one).mean()),
            "exact match": lambda one: percent(one.accuracy().mean()),
        }.items()
    ]
    return table(["Model, family and measure", *map(names.get, conditions)], rows)


if "early" in study.conditions:
    show(
        "Table 9.2",
        compared(["plain", "early", "late"], summary.lower_decodability),
        "Decodability is read below the last third, as in the paper, so tuning that third cannot change it.",
    )

# %% [markdown]
# **On words, tuning the bottom makes the task clearer, and beats tuning the top.** That is the paper's direction, but the lead is 6 points where the paper's is 36. On bits it is the other way round: only tuning the top gets past the lazy solver.
#
# The cheapest help of all is to name the task, in a first line such as *Find the first verb.*

# %% tags=["remove-input"]
show(
    "Table 9.3",
    compared(["plain", "named"], lambda one: one.decodability()),
    "Decodability is read in the best layer.",
)

# %% [markdown]
# **Naming the task helps with words.** On bits it makes decodability perfect, since the prompts now differ in their text, and yet the model only draws level with the lazy solver. To know the task is not to be able to do it.
#
# That ends the three papers. [Chapter 10](10_open_questions.ipynb) goes past the first of them.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    plain, early, late, named = (
        study.records(name, like=like)
        for name, like in [
            ("plain", "late"),
            ("early", None),
            ("late", None),
            ("named", None),
        ]
    )
    clarity = [summary.lower_decodability(own["pos"][0]).mean() for own in (plain, early)]
    assert clarity[1] > clarity[0] + 0.05
    assert round(100 * (early["pos"][0].accuracy() - late["pos"][0].accuracy()).mean()) == 6
    lazy = summary.lazy(late["bitwise"][0]).mean()
    assert early["bitwise"][0].accuracy().mean() < lazy
    assert late["bitwise"][0].accuracy().mean() > lazy + 0.04
    assert named["pos"][0].accuracy().mean() > words.accuracy().mean() + 0.03
    assert named["bitwise"][0].best() > 0.995
    assert abs(named["bitwise"][0].accuracy().mean() - summary.lazy(bits).mean()) < 0.01

# %% tags=["remove-input"]
if series := study.checkpoints():
    rows = [
        [name, kind, decimals(record.best()), percent(record.accuracy().mean())]
        for kind, own in series.items()
        for name, record in zip(study.given.checkpoints, own, strict=True)
    ]
    show(
        "Table 9.4",
        table(["Your checkpoint", "Family", "Decodability", "Exact match"], rows),
        "In the order given.",
    )

# %% [markdown]
# ## Verdicts
#
# Open a line for its criteria and measurements. Intervals over the prompts take the place of seeds. C13 follows a model through its pretraining, for which you can give `checkpoints` of your own. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show("Verdicts 9", verdicts(study.judge(concepts.LANGUAGE_CLAIMS.values())))

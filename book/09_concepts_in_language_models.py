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
# Show a language model a few lines like these, and it will often complete the last one. Does it form a picture of *which task* it is doing, as the small model of [chapter 8](08_concept_encoding.ipynb) did? And does a clearer picture mean better answers?
#
# [Han et al.](https://arxiv.org/abs/2412.12276) ask this of Llama and Gemma. We ask it of models that fit a laptop.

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

# %% tags=["check", "hide-cell"]
from grokking_book import concepts
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, model=model,
    revision=revision, family=family, treebank=treebank, tasks=tasks, shots=shots,
    n_prompts=n_prompts, lora_steps=lora_steps, lora_lr=lora_lr, checkpoints=checkpoints,
    steps=steps,
)  # fmt: skip
study = concepts.LanguageStudy(**given)

# %% tags=["hide-cell"]
import numpy as np
from grokking_book.concepts import figures
from grokking_book.concepts.language import prompts, summary
from grokking_book.concepts.language.own import read_tasks
from grokking_book.display import Text, explorer, number, percent, table, verdicts
from IPython.display import display

records = study.records()  # for each family of tasks, a record for each model
everything = [record for own in records.values() for record in own]
first, usual = everything[0], study.base.main_shots


def label(record):
    return (
        f"{summary.short_name(record)}, {summary.FAMILY_NAMES[record.settings['family']]}"
    )


def literal(text):
    """A page would typeset whatever lies between two dollar signs in a reader's task names."""
    shielded = f'<div class="tex2jax_ignore mathjax_ignore">\n\n{text}\n\n</div>'
    return Text(shielded if study.base.tasks else str(text))


# %% tags=["remove-input"]
if study.base.tasks:
    print(study.base.prompts(1, usual)[0].text(usual))
else:
    print(prompts.draw(study.families[0], 1, 3, treebank=study.base.treebank)[2].text(3))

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
# Each dot below is a model's state at the end of one such prompt, and its colour is the hidden task. Drag the slider to give the model more examples.

# %% tags=["remove-input"]
explorer(
    f"Shots given to {summary.short_name(first)}",
    {
        count: figures.clusters([own[0] for own in records.values()], count)
        for count in first.shots
    },
)

# %% [markdown]
# ## Two families of tasks
#
# - **Part of speech:** answer with the sentence's first noun, pronoun, verb, adverb, adjective or preposition. Every sentence has all six. By default they come from a grammar of some 300 words, so the tags are true by construction.
# - **Bitwise:** answer with the AND, NAND, OR, NOR, XOR or XNOR of two five-bit numbers.
#
# Each family has a seventh task, **Null**, whose answers are random: any word of the sentence, or any five bits. It shows what "no concept" looks like.
#
# To take [tasks of your own](guide/pretrained.md#your-own-tasks) through this chapter, set `tasks` to a CSV file.

# %% tags=["remove-input"]
print(prompts.draw("bitwise", 1, 3)[2].text(3))

# %% [markdown]
# The model answers greedily to the end of the line, and is right only if the whole answer matches. On five bits a small model rarely manages that, so we also count the **right bits**, where chance is a half.

# %% tags=["remove-input"]
table(
    [
        f"At {usual} shots",
        "Revision",
        "Blocks",
        "Exact match",
        "Right bits",
        "Decodability",
    ],
    [
        [
            label(record),
            (record.values["commit"] or "a folder")[:8],
            record.layers,
            percent(record.accuracy().mean()),
            percent(record.accuracy(bits=True).mean())
            * (record.settings["family"] == "bitwise"),
            number(record.by_layer().max(), 2),
        ]
        for record in everything
    ],
)

# %% [markdown]
# With the default parameters these are measurements that ship with the book, so nothing is downloaded. Change one, such as `model`, and the chapter fetches the weights and measures again.
#
# ## Decodability, by layer and by shots
#
# The measure is that of chapter 8: take the state at the last token before the answer, and let its ten nearest neighbours vote on the task. That token is the arrow, or the space after it if the tokenizer keeps that apart. With seven tasks, chance is 0.14.

# %% tags=["remove-input"]
figures.by_layer(records)

# %% [markdown]
# The paper finds a hump: the task is assembled in the lower layers, and then gives way to the answer. Look for where each curve peaks, and for how it rises with more shots.
#
# Now look at the dotted lines, which are a control that the paper does not have. They are a plain classifier that sees **only the tokens of the examples' answers**, and nothing of the questions. It has no idea what the rule is. Yet four answers that are all pronouns give the task away, and so do answers that are mostly zeros.


# %% tags=["remove-input"]
def by_task(own):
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
        [[name, *(number(value, 2) for value in values)] for name, *values in rows],
    ).markdown


literal("\n\n".join(map(by_task, records.values())))

# %% [markdown]
# The paper reports that AND and OR separate, while XOR and XNOR are lost in Null. Part of that needs no rule: AND gives a quarter ones and OR three quarters, while XOR, XNOR and Null all give a half. But counting ones cannot tell AND from NOR. So read each model against the row below it. Where it is higher, it has noticed something about the questions. Where it is level, the answers alone are enough to explain its decodability.
#
# ## Does it predict accuracy?
#
# Each point is one task at one number of shots, and larger points have more shots.

# %% tags=["remove-input"]
figures.against_accuracy(records)

# %% tags=["remove-input"]
table(
    ["R², with a 95% interval", "As drawn", "With exact match"],
    [[label(one), summary.fit(one), summary.fit(one, bits=False)] for one in everything],
)

# %% [markdown]
# The intervals come from resampling the six tasks, so they are wide. Where the points crowd against the right-hand edge, decodability has hit its ceiling and has nothing left to predict with.
#
# ## Is the picture used?
#
# As before, we plant a task vector, here at that same token, in the most decodable layer. A task's own vector should help, and Null's should hurt. The paper adds that both matter more for the **separable** tasks, which we take to be the more decodable three, than for the **overlapping** ones.
#
# The vectors come from other prompts, with other questions. A patch acts most on the answer's first token, which may be a whole word but only one bit of five. The slider has both readings of the paper's method.

# %% tags=["remove-input"]
explorer(
    "The vector is",
    {
        "added": figures.planting(records, "add"),
        "put in the state's place": figures.planting(records, "replace"),
    },
    start=0,
)

# %% tags=["remove-input"]
table(
    [
        "Points gained on separable tasks",
        "Layer",
        "Add own",
        "Add Null's",
        "Replace by own",
        "Replace by Null's",
    ],
    [
        [
            label(record),
            record.values["patch_layer"],
            *(
                summary.signed(gain)
                for way in ("add", "replace")
                for gain in summary.patch_gains(record, way)[:, 0]
            ),
        ]
        for record in everything
    ],
)

# %% [markdown]
# ## Making the picture clearer
#
# If the lower layers encode the task and the upper ones carry it out, then a model that is unsure of the task needs help *low down*. That runs against the habit of fine-tuning the top of a network.
#
# So we tune the models on the tasks with [LoRA](https://arxiv.org/abs/2106.09685), which trains a small correction to each matrix, on only the first third of its blocks or only the last. The tuning never sees a test question, and the largest of our three is tuned only if you name it as `model`. We also try the cheapest help of all: a first line such as *Find the first verb.*

# %% tags=["remove-input"]
names = study.conditions
conditions = {name: study.records(name) for name in names}
figures.conditions(conditions)


# %% tags=["remove-input"]
def scores(record):
    if not record:
        return "not run"
    bits = f" ({percent(record.accuracy(bits=True).mean())})"
    return percent(record.accuracy().mean()) + bits * (
        record.settings["family"] == "bitwise"
    )


table(
    ["Exact match (right bits)", *(figures.CONDITIONS[name][0] for name in names)],
    [
        [
            label(record),
            *map(scores, map(summary.counterparts(record, conditions).get, names)),
        ]
        for record in everything
    ],
)

# %% [markdown]
# Tuning the last third cannot change a layer below it, so its curve lies on the grey one until then. And be wary of the named curve where it rises in the first few layers. The prompts now differ in their text, which any layer can see.
#
# ## Over training
#
# The paper also follows a 7-billion-parameter model through pretraining, and finds that decodability and accuracy rise together. We do it with a three-block model of our own, trained from nothing on the bitwise tasks and tested on the same kind of prompt. Its decodability starts above chance, because even random attention counts ones.

# %% tags=["remove-input"]
figures.pretraining(study.seeded("bitwise"))

# %% tags=["remove-input"]
series = study.checkpoints()
table(
    ["Your checkpoint", "Family", "Decodability", "Exact match"],
    [
        [name, kind, number(record.by_layer().max(), 2), percent(record.accuracy().mean())]
        for kind, own in series.items()
        for name, record in zip(study.given.checkpoints, own, strict=True)
    ],
) if series else Text(
    "To follow a real model, set `checkpoints` to a list of its revisions on the hub, or of folders."
)

# %% [markdown]
# ## What we found
#
# With the default settings, all three models form a clear picture of the task, about two thirds of the way up, and it sharpens with more shots. For parts of speech that picture is too easy to get: all six are at the ceiling, and the examples' answers alone would give it away. So there is little room to improve it, and tuning the top helps about as much as tuning the bottom. On the bitwise tasks the picture is partial, and the clearer tasks are the better answered. Naming those makes them far more decodable in the two SmolLM2 models, and no more accurate, which is a warning about the measure itself.
#
# That ends the three papers. [Chapter 10](10_open_questions.ipynb) goes past the first of them, and tries this one's tools on it.
#
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given. Here a list of values has one for each model.

# %% tags=["remove-input"]
verdicts(study.judge(concepts.LANGUAGE_CLAIMS.values()))

# %% [markdown]
# ## Exercises
#
# **1.** A model could know the task and still get the answer wrong. Look at its mistakes. Which wrong answers does it give most often?

# %% tags=["hide-cell"]
from collections import Counter
from itertools import cycle

measured = first.at()  # its prompts take the tasks in turn
mistakes = Counter(
    (task, said)
    for task, said, true in zip(cycle(first.tasks), measured["said"], measured["true"])
    if said != true and task != "Null"
)
commonest = [[*pair, n] for pair, n in mistakes.most_common(6)]
literal(table(["Task", "It said", "Times"], commonest))

# %% [markdown]
# **2.** Right bits can flatter too. What does a solver score if it ignores the question, and answers all zeros or all ones, whichever the examples had more of? Compare its mean with the first table.

# %% tags=["hide-cell"]
by_operator = {}
for prompt in prompts.draw("bitwise", 100, usual):
    *shown, (_, true) = prompt.examples
    guess = Counter("".join(answer for _, answer in shown)).most_common(1)[0][0]
    by_operator.setdefault(prompt.task, []).append(true.count(guess) / 5)
{task: percent(np.mean(values)) for task, values in by_operator.items()}

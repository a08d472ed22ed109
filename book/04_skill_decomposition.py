# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. Taking the algorithm apart
#
# The two-block model of [chapter 3](03_shot_scaling.ipynb) answers questions about a rule that it has never seen. What steps does it take, and which of its parts takes each?
#
# Here is one prompt on its way through the model, from the bottom up. The query $(2, 6)$ is twice the second example's input, $(1, 3)$. Each coloured line is one head's attention, carrying something from one token to another.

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
n_tasks: int = None  # tasks seen in training
alpha: float = None  # share of the inputs seen in training
depth: int = None  # blocks in the shallower model
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study("analysed", "deep", **parameters(globals()))

# %% Imports, the trained models and a prompt tags=["hide-cell"]
import numpy as np
import torch
from grokking_book import core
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
from grokking_book.modular import arithmetic, figures, oracles, skills

both = study.compared("analysed", "deep")
first = both[0]
model, data, p = first.model, first.data, first.p
inputs = torch.tensor([[2, 1], [1, 3], [5, 4], [3, 5], [2, 6]]) % p
prompt = arithmetic.examples(data.grid_task(), inputs[-data.shots - 1 :], p, data.rule)

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
lines = arithmetic.line_of(prompt[:, :2], p).tolist()
show(
    "Figure 4.1",
    figures.circuit(first, prompt, {"y/x": lines}),
    f"What each $z$ and the query read, with a colour for each head. The model has {first.label.partition(': ')[2]}. {study.caveat()}",
)

# %% [markdown]
# **Block 1 gathers each example's numbers at one token, and works out its ratio $y/x$. Block 2 fetches the example whose ratio is the query's.** A picture of one prompt is only a guess, though. In this chapter you build the tools that test it. We follow one run, and the verdicts at the end check three more.
#
# **Before you start.** You need [ratio matching](glossary.md#ratio-matching) from [chapter 1](01_task_construction.ipynb), and the heads, neurons and hooks of [chapter 0](00_the_model.ipynb). Allow an hour, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    patterns = core.collect(model, arithmetic.tokens(prompt)[None], "pattern")[:, 0]
    assert patterns[1, :, -1, 5].max() > 0.8
    assert modular.predict(model, prompt[None])[0, -1].argmax() == prompt[-1, 2]

# %% [markdown]
# ## Three skills
#
# "Twice the input, so twice the answer" sounds like one step, but a transformer has to build it from attention and MLPs. [He et al. (2024)](bibliography.md#he-et-al-2024) break the work into three skills. Take the examples $(1, 2, 5)$ and $(3, 1, 4)$, modulo 7.
#
# 1. **Represent** numbers in a way that makes them easy to multiply. [Chapter 5](05_circle_of_circles.ipynb) is about that.
# 2. **Scale** an example. The query $(2, 4)$ is twice the first input, so $z = 2 \cdot 5 = 3$.
# 3. **Combine** scaled examples. The query $(1, 6)$ is twice the first input plus twice the second, so $z = 2 \cdot 5 + 2 \cdot 4 = 4$.
#
# The first two make ratio matching, which is all that two blocks do. The third is the subject of [chapter 10](10_open_questions.ipynb).
#
# ## Where the heads look
#
# Think what ratio matching needs. The prompt is a flat list, $x\;y\;z\;x\;y\;z \ldots$, so the model must first bring each example's numbers together. Then it must find the example on the query's [line](glossary.md#line). Both are jobs for attention, and they should look different: one reads by *position*, and the other by *content*.
#
# The second job must wait for the first, and each takes a round of attention. That is why one block was not enough in chapter 3.

# %% tags=["remove-input"]
habits = first.measure("attention")
names = {
    "one_back": "One token back",
    "two_back": "Two back",
    "own_line": "On the query's line",
}
rows = [
    [f"Block {layer + 1}", *(percent(max(habits[name][layer])) for name in names)]
    for layer in range(model.config.layers)
]
show(
    "Table 4.1",
    table(["Share of attention", *names.values()], rows),
    "The best head of each block for each habit, averaged over many prompts. The last column is for queries that some example matches.",
)

# %% [markdown]
# The model has both kinds of head, in that order.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (
        min(
            max(habits["one_back"][0]),
            max(habits["two_back"][0]),
            max(habits["own_line"][1]),
        )
        > 0.9
    )
    assert max(habits["own_line"][0]) < 0.2

# %% [markdown]
# ## What the neurons compute
#
# To find its line, the model must work out $y/x$. Is there anything in it that depends on that ratio, and on nothing else?
#
# Suppose that a neuron gives 1 and 3 on two queries of one line, and 5 and 7 on two of another. Those four values have variance 5. Replace each by the mean of its line, and you get 2, 2, 6 and 6, with variance 4. So the line *explains* four fifths of the neuron. For an activation $h$, that share is
#
# $$\frac{\operatorname{Var}(\text{mean of } h \text{ in its group})}{\operatorname{Var}(h)}.$$

# %% [markdown]
# **Exercise 1: explain a neuron** (10 minutes). Given a neuron's `values` on some queries, and each query's group as a whole number, return the share of the variance that the groups explain.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_share_explained(answer):
    expect(
        answer(torch.tensor([1.0, 3, 5, 7]), torch.tensor([0, 0, 1, 1])),
        0.8,
        "the share for 1, 3, 5 and 7",
    )
    images = skills.without_zeros(skills.neuron_images(model, data))[0]
    for name, groups in skills.groupings(p).items():
        wanted = skills.explained(images, groups)[0]
        expect(
            answer(images[wanted.argmax()], groups),
            wanted.max(),
            f"the share of a real neuron, by {name}",
            1e-3,
        )
    return "The figure below applies this to every neuron, and shows the best."


# %% tags=["exercise"]
def share_explained(values, groups):
    return ...


check_share_explained(share_explained)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Make a copy of `values` in which each is replaced by its group's mean, and divide the two variances.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_share_explained.solution
def solution(values, groups):
    means = torch.stack([values[groups == group].mean() for group in groups])
    return means.var() / values.var()


# %% tags=["remove-input"]
show(
    "Figure 4.2",
    figures.neuron_gallery(first),
    "Each image is one neuron on every query: the one that $x$, $y$ or $y/x$ explains best. The numbers are ordered as in chapter 5, which makes each line a diagonal.",
)

# %% [markdown]
# The second MLP has clean neurons for the ratio, but it comes after the search. In the first, no single neuron holds it cleanly. A code can be spread over many neurons, though. So we look at the whole [residual stream](glossary.md#residual-stream), and ask whether two queries on one line have similar vectors there. The cosine of their angle is 1 if they point the same way, and 0 at right angles.

# %%
cosines = first.measure("similarity")
for name, by_block in cosines.items():
    print(f"mean cosine after block 1, {name} line: {by_block[0]:.2f}")

# %% [markdown]
# **After block 1, queries on one line look alike**, just in time for block 2 to search by that.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    images = skills.without_zeros(skills.neuron_images(model, data))[0]
    best = {
        name: skills.explained(images, groups)[0].max()
        for name, groups in skills.groupings(p).items()
    }
    assert best["ratio"] < 0.6 < 0.95 < best["x"]
    assert cosines["same"][0] > cosines["different"][0] + 0.3

# %% [markdown]
# ## Which heads matter?
#
# Pictures show what a part does. They do not show that the model needs it. For that we remove the part and see what breaks, which is an [ablation](glossary.md#ablation).
#
# How should we remove a head? Say that one of its outputs is 0.9, 1.0 and 1.1 on three prompts. Setting it to zero would give the next layer a value that it has never met, and might break it for that reason alone. Setting it to 1.0 keeps its usual size, and erases only what it says about the prompt. So at each position we replace the head's output by its mean over the prompts.

# %% [markdown]
# **Exercise 2: write the ablation** (10 minutes). The activation `blocks.0.z` holds the heads' outputs, as `[prompts, tokens, heads, E]`. Return it with one head's replaced by its mean over the prompts. The check then uses your function as a [hook](glossary.md#hook).


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_without_head(answer):
    sample, left = data.sets[data.hardest][:64], []
    z = core.collect(model, arithmetic.tokens(sample), "z")[0]
    for head in range(model.config.heads):
        wanted = skills.mean_hooks(z.mean(0)[None], [(0, head)])["blocks.0.z"](z)
        expect(answer(z.clone(), head), wanted, f"z without head {head}")
        with core.hooks(model, {"blocks.0.z": lambda z, head=head: answer(z, head)}):
            left.append(modular.score(model, sample).summary()[data.metric])
    return f"Without each head of block 1 in turn, the model solves {percent(left)}. That is the bottom row below."


# %% tags=["exercise"]
def without_head(z, head):
    return ...


check_without_head(without_head)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Work on `z.clone()`. Average over the first axis only, so that each position keeps a mean of its own.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_without_head.solution
def solution(z, head):
    z = z.clone()
    z[:, :, head] = z[:, :, head].mean(0)
    return z


# %% tags=["remove-input"]
show(
    "Figure 4.3",
    figures.ablation(both),
    "Accuracy with one head replaced by its mean, on the matchable queries of the hardest test set. Dark cells are heads that the model needs.",
)

# %% [markdown]
# **Two blocks cannot do without the two heads that gather each example.** In block 2, two searching heads partly cover for each other, which is why one ablation at a time can understate a part. Some heads are not needed at all.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    each = np.array(first.measure("ablation")["each"])
    assert (each[0] < 0.1).sum() == 2
    assert ((each[0] < 0.1) == (np.array(habits["one_back"][0]) > 0.9)).all()
    searching = each[1][np.array(habits["own_line"][1]) > 0.9]
    assert len(searching) == 2
    assert 0.5 < searching.min() < searching.max() < 0.9 < 0.99 < each.max()

# %% [markdown]
# ## Does it ever find the rule?
#
# We solved $(2, 4)$ without finding $a$ or $b$. Does the model skip them too? To ask, we fit a [probe](glossary.md#probe): a linear classifier that tries to read a number from the stream at the query, and is then tested on other prompts.

# %% tags=["remove-input"]
code_of(core.probe)

# %% [markdown]
# A probe needs two [controls](glossary.md#control). It must fail when the labels are shuffled, and it should succeed on something that we know is there, such as the query's own $x$.

# %% tags=["remove-input"]
targets = {
    "a": ("a", "true"),
    "b": ("b", "true"),
    "a, shuffled": ("a", "shuffled"),
    "The query's x": ("x", "true"),
}
read = {
    one.name: [
        max(one.measure("probes")[target][labels]) for target, labels in targets.values()
    ]
    for one in both
}
show(
    "Table 4.2",
    table(
        ["A probe reads", *targets],
        [[name, *map(percent, row)] for name, row in read.items()],
    ),
    f"At the best block. Chance is {percent(1 / p)}.",
)

# %% [markdown]
# **The probes read $x$, and neither $a$ nor $b$.** A failed probe shows only that something is not *linearly* readable at that place. But we can ask the model directly.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    for a, b, _, x in read.values():
        assert max(a, b) < 0.1 < 0.9 < x

# %% [markdown]
# **Exercise 3: take the rule away** (10 minutes). If the model never finds the rule, it should not notice when there is none. Return a copy of `triples`, of shape `[prompts, examples, 3]`, in which every $z$ is drawn at random. What do you expect the model to answer?


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_scramble(answer):
    triples = data.sets[data.hardest][:128]
    found = answer(given := triples.clone(), p)
    assert torch.equal(given, triples), "You changed the original. Work on a copy."
    expect(found[..., :2], triples[..., :2], "the inputs")
    z = found[..., 2].long()
    assert set(z.flatten().tolist()) == set(range(p)), "Draw z from all of 0 to p - 1."
    for name, other in (("the true ones", triples[..., 2]), ("each other", z.roll(1, 1))):
        commonest = ((z - other) % p).flatten().bincount().max() / z.numel()
        assert commonest < 1 / p + 0.2, f"The labels should be independent of {name}."
    lines = arithmetic.line_of(triples[..., :2], p)
    single = found.long()[(lines[:, :-1] == lines[:, -1:]).sum(1) == 1]
    said, matched = (
        one[:, -1].argmax(-1)
        for one in (modular.predict(model, single), oracles.ratio_matching(single, p))
    )
    return f"Where one example is on the query's line, the model agrees with ratio matching {percent((said == matched).float().mean())} of the time, though no rule fits the prompt."


# %% tags=["exercise"]
def scramble(triples, p):
    return ...


check_scramble(scramble)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Start from `triples.clone()`. The labels are `[..., 2]`, and `torch.randint` draws whole numbers.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_scramble.solution
def solution(triples, p):
    scrambled = triples.clone()
    scrambled[..., 2] = torch.randint(p, triples.shape[:2])
    return scrambled


# %% [markdown]
# We now know where each step happens, but not how a network divides one number by another. That is [chapter 5](05_circle_of_circles.ipynb).
#
# ## Verdicts
#
# Open a line for its criteria and measurements. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show("Verdicts 4", verdicts(study.judge(modular.CLAIMS[f"G{n}"] for n in range(10, 15))))

# %% tags=["remove-input"]
None if study.as_shipped else missed_stages(study.used, "depth")

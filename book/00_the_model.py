# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 0. A transformer that groks
#
# Show a small network most of the sums of two numbers, and it learns them by heart. Keep training, with no new data, and something odd happens.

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
steps: int = None  # training steps
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study("addition", "undecayed", **parameters(globals()))

# %% Imports and the trained model tags=["hide-cell"]
import torch
from grokking_book import core
from grokking_book.display import code_of, exercise, expect, notice, percent, table
from grokking_book.modular import circles, figures

run, undecayed = study.single("addition", weights=True), study.single("undecayed")
model, task = run.model().requires_grad_(False), run.task

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 0.1",
    figures.first_grokking([run, undecayed]),
    "Accuracy on sums modulo 23, with weight decay and without.",
)

# %% [markdown]
# **On the left, hundreds of steps after it has fitted its training sums, the model gets the others right too.** [Power et al. (2022)](bibliography.md#power-et-al-2022) named this [grokking](glossary.md#grokking). In this chapter you train that model, rebuild its answer by hand, and find what it has learned.
#
# **Before you start.** You need Python, a little PyTorch and matrix multiplication. Allow an hour, exercises included. Replace each `...` and run the cell, and its last line tells you whether you are right.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    for one in (run, undecayed):
        fitted = one.curve("train/accuracy") >= 0.95
        assert one.curve("test/accuracy")[fitted][0] < 0.2
    assert run.reaches("test/accuracy", 0.9) > run.reaches("train/accuracy", 0.95) + 300
    assert run.metrics["test/accuracy"] > 0.95 > 0.3 > undecayed.metrics["test/accuracy"]

# %% [markdown]
# ## Training
#
# The task is to add modulo 23: keep only the remainder after dividing by 23, so that $20 + 5$ is 2. There are $23^2 = 529$ such sums. We train on 65% of them, and hold out the rest.
#
# The model gives each possible answer a probability. The *loss* is its surprise at the truth, $-\ln P(\text{truth})$: 3.1 for a blind guess, and 0.1 if it is 90% sure. Each step moves every weight $w$ a little way downhill on the loss, and also shrinks it:
#
# $$w \leftarrow w - \eta\,u - \eta\,\lambda\,w.$$
#
# The optimiser makes $u$ from the recent gradients, and the *learning rate* $\eta$ sets the size of the step. The shrinking is [weight decay](glossary.md#weight-decay), of strength $\lambda$. This loop trains every model in the book.

# %% tags=["remove-input"]
code_of("core.train.train")

# %% [markdown]
# Its first half is one step: draw a batch, run the model, take the gradient of the loss, and move. Its second half keeps the score, by which later chapters move through a [curriculum](glossary.md#curriculum).
#
# Now run it yourself. The cell below finds the stored run at once. Change the weight decay to 0.3, and it trains a new one in seconds.

# %%
mine = core.get_run(run.config.set(weight_decay=1.0))
for name in ("train/accuracy", "test/accuracy"):
    print(f"{name} ends at {mine.metrics[name]:.0%}")

# %% [markdown]
# Why should a model go on changing, when it already has every training sum right? The usual account is that weight decay keeps asking for smaller weights. A table of memorised sums needs large ones, and a method for adding needs less, so the method slowly wins.
#
# ## From tokens to vectors
#
# Each number in the prompt is a *token*, and the model turns each token into a vector. That vector is the [residual stream](glossary.md#residual-stream). Think of it as a notepad, which each part of the model reads and adds to.

# %% tags=["remove-input"]
show(
    "Figure 0.2",
    figures.architecture(),
    "A transformer with one [block](glossary.md#block). Deeper ones repeat the attention and the MLP. The names in typewriter type are places where you can look inside.",
)

# %% [markdown]
# We will follow the sum $20 + 5$ from left to right. The stream $h$ starts as a learned vector for the token, its *embedding*, plus a second for its position.

# %%
tokens = torch.tensor([20, 5])
h = model.embed.weight[tokens] + model.positions.weight
h.shape  # [tokens, width]

# %% [markdown]
# ## Attention
#
# Attention moves information between tokens. Each token makes three short vectors from its stream: a *query* $q$ (what am I looking for?), a *key* $k$ (what do I have?) and a *value* $v$ (what will I hand over?). A block has several *heads*, each with its own three. Before that, LayerNorm rescales the stream to a standard size.

# %%
block, heads = model.blocks[0], model.config.heads
normed = block.attention_norm(h)
q, k, v = (
    layer(normed).view(len(tokens), heads, -1).transpose(0, 1)  # [heads, tokens, E]
    for layer in (block.attention.q, block.attention.k, block.attention.v)
)

# %% [markdown]
# A token scores itself and each earlier one by the dot product of its query with their key. Suppose that two tokens score 0 and 2. A *softmax* raises $e$ to each, which gives 1 and 7.4, and divides by their sum. So the token takes 12% of the first value and 88% of the second. Those shares are the attention *pattern*. With vectors of size $E$,
#
# $$\text{pattern}_{ts} = \operatorname*{softmax}_{s \le t} \frac{q_t \cdot k_s}{\sqrt{E}}.$$

# %% [markdown]
# **Exercise 1: attention by hand** (10 minutes). Given one head's queries and keys, each of shape `[T, E]`, return its pattern, `[T, T]`.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_pattern(answer):
    for length in (2, 5):
        q, k = torch.randn(2, length, 8, generator=torch.Generator().manual_seed(0))
        wanted = torch.nn.functional.scaled_dot_product_attention(
            q, k, torch.eye(length), is_causal=True
        )
        expect(answer(q, k), wanted, f"the pattern of {length} tokens")
    return "The next cell takes the same numbers from the model."


# %% tags=["exercise"]
def attention_pattern(q, k):
    return ...


check_pattern(attention_pattern)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `q @ k.T` holds every dot product. Divide by $\sqrt{E}$, set the entries above the diagonal to $-\infty$ (`triu(1)` keeps just those), and take a softmax along each row.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_pattern.solution
def solution(q, k):
    scores = q @ k.T / q.shape[-1] ** 0.5
    future = torch.full_like(scores, -torch.inf).triu(1)
    return (scores + future).softmax(-1)


# %% [markdown]
# `run_with_cache` runs the model and keeps every intermediate tensor, or *activation*, by name. The names are those of the TransformerLens library. We take the pattern from there, mix the values, and add the result to the stream.

# %%
logits, cache = core.run_with_cache(model, tokens[None])
pattern = cache["blocks.0.pattern"][0]  # [heads, tokens, tokens]
print("each head's attention from the 5 to the 20:", percent(pattern[:, 1, 0]))

mixed = (pattern @ v).transpose(0, 1).flatten(1)  # the heads side by side
h = h + block.attention.out(mixed)

# %% [markdown]
# ## The MLP, and the answer
#
# The second token's stream now holds something of both numbers. But attention only averages. The arithmetic is done by the MLP, a layer of *neurons* between two matrices, which works on each token alone:
#
# $$h \leftarrow h + W_\text{down} \max(0,\, W_\text{up}\, \text{norm}(h)).$$
#
# A last matrix turns the stream into a score, or *logit*, for each answer.

# %%
neurons = block.mlp.up(block.mlp_norm(h)).relu()
h = h + block.mlp.down(neurons)
by_hand = model.unembed(model.final_norm(h))

print("the answer:", int(by_hand[-1].argmax()))
print("the same as the model's logits:", torch.allclose(by_hand, logits[0], atol=1e-4))

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert by_hand[-1].argmax() == 2
    assert torch.allclose(by_hand, logits[0], atol=1e-4)

# %% [markdown]
# That is the whole transformer.
#
# <details><summary>How the later models differ</summary>
#
# They have more blocks. Most replace the table of positions by rotating each query and key through an angle that grows with its position ([Su et al., 2021](bibliography.md#su-et-al-2021)). Most have neurons that multiply two readings of the stream ([Shazeer, 2020](bibliography.md#shazeer-2020)). And they train with [Muon](glossary.md#muon), which needs fewer steps than this chapter's AdamW.
#
# </details>
#
# ## Hooks: looking inside, and interfering
#
# Looking shows what a part holds, but not whether the answer depends on it. For that we interfere. A [hook](glossary.md#hook) is a function that is handed an activation, and may return another to take its place. Removing a part in this way is an [ablation](glossary.md#ablation).


# %%
def accuracy_with(hooks):
    answers = core.answers(model, task.test, hooks)
    return (answers == task.test.sum(1) % task.p).float().mean().item()


without_mlp = accuracy_with({"blocks.0.mlp_out": torch.zeros_like})
print(f"held-out sums, without the MLP: {without_mlp:.0%}")

# %% [markdown]
# **Exercise 2: silence one head** (5 minutes). The activation `blocks.0.z` holds each head's mix of values, as `[sums, tokens, heads, E]`. Return it with one head's mix set to zero. The check then tries your hook on every head.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_silence(answer):
    z = cache["blocks.0.z"]
    for head in range(heads):
        expect(
            answer(z.clone(), head),
            z * (torch.arange(heads) != head)[:, None],
            f"z without head {head}",
        )
    left = [
        accuracy_with({"blocks.0.z": lambda z, head=head: answer(z, head)})
        for head in range(heads)
    ]
    return f"Without each head in turn, accuracy on the held-out sums is {percent(left)}."


# %% tags=["exercise"]
def silence(z, head):
    return ...


check_silence(silence)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Work on `z.clone()`, and index its third axis.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_silence.solution
def solution(z, head):
    z = z.clone()
    z[:, :, head] = 0
    return z


# %% tags=["remove-input"]
parts = {"nothing": {}} | {
    name: {f"blocks.0.{name}": torch.zeros_like} for name in ("attn_out", "mlp_out")
}
left = {name: accuracy_with(hooks) for name, hooks in parts.items()}
show(
    "Table 0.1",
    table(
        ["Set to zero", "Accuracy"],
        [[name, percent(value)] for name, value in left.items()],
    ),
    "The held-out sums, where a guess is right 4% of the time.",
)

# %% [markdown]
# **The answer needs both parts.** Every analysis in the book is a finer version of these two moves: reading an activation, and replacing one.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert max(left["attn_out"], left["mlp_out"]) < 0.15

# %% [markdown]
# ## What did it learn?
#
# Adding modulo 23 is like moving round a clock with 23 hours. If the model has found that, its embeddings should rise and fall in waves as the number goes from 0 to 22. The Fourier transform tests this. It writes the 23 embeddings as a sum of waves, and tells us how strong each frequency is.

# %% [markdown]
# **Exercise 3: the Fourier test** (10 minutes). Given `vectors` of shape `[23, width]`, return the share of their power at each frequency from 1 to 11. `torch.fft.rfft` gives each column a complex number for each frequency, its *coefficient*. A frequency's *power* is the sum of their squared sizes.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_shares(answer):
    for vectors in (model.embed.weight, run.model(0).embed.weight.detach()):
        expect(answer(vectors.clone()), circles.spectrum(vectors), "the shares")
    return "On the trained embeddings, your function gives the bars below."


# %% tags=["exercise"]
def shares_by_frequency(vectors):
    return ...


check_shares(shares_by_frequency)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Row $f$ of `torch.fft.rfft(vectors, dim=0)` has the coefficients of frequency $f$. Leave out row 0, which holds the mean.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_shares.solution
def solution(vectors):
    power = torch.fft.rfft(vectors, dim=0)[1:].abs().square().sum(1)
    return power / power.sum()


# %% tags=["remove-input"]
show(
    "Figure 0.3",
    figures.fourier(run),
    "The trained embeddings' power at each frequency. Random embeddings would have about 9% at each.",
)

# %% [markdown]
# **The model has kept some frequencies and thrown the others away.** [Nanda et al. (2023)](bibliography.md#nanda-et-al-2023) show how such a model uses them: each wave is a clock, and it adds two numbers by adding their angles.
#
# This model learned one rule, and keeps it in its weights. [Chapter 1](01_task_construction.ipynb) asks for more: a model that learns a new rule from its prompt.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    shares = circles.spectrum(model.embed.weight)
    assert (shares < 0.03).sum() >= 4
    assert circles.spectrum(run.model(0).embed.weight.detach()).min() > 0.05

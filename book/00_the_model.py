# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 0. The model and its training
#
# What happens inside a transformer between a prompt and its answer? And how does a heap of random numbers come to do it?
#
# Here is a model from this book at work. It has been shown four examples $(x, y, z)$ of a rule that it has never met, and then one more $x$ and $y$, the *question*. It has to supply the last $z$.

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
scale: str = "book"  # book (the shipped run), quick (trains a small one) or paper (a GPU)
seed: int = 0  # for the initial weights and the batches
device: str = "auto"  # auto, cpu, cuda or mps
fresh: bool = False  # train again, ignoring stored runs
steps: int = None  # training steps of the model that is opened up

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular
from grokking_book.notebook import parameters

study = modular.Study("everyday", **parameters(globals()))

# %% Imports, the trained model and a prompt tags=["hide-cell"]
import torch
import torch.nn.functional as F
from grokking_book.core import ModelConfig, Shape, Transformer, hooks, run_with_cache
from grokking_book.display import Text, code_of, exercise, expect, notice, percent, table
from grokking_book.modular import arithmetic, figures, oracles

run = study.single("everyday", weights=True)
model, task = run.model(), run.config.task.build()
p, config = task.p, model.config
# The smallest rule that training never used, with two different numbers above 1.
unseen = sorted(task.ood_tasks.tolist(), key=sum)
rule = torch.tensor(next(ab for ab in unseen if 1 < min(ab) < max(ab)))
inputs = torch.tensor([[2, 1], [1, 3], [5, 4], [1, 6], [2, 6]])
triples = arithmetic.examples(rule, inputs, p)
tokens, truth = arithmetic.tokens(triples[None]), int(triples[-1, 2])
logits, cache = run_with_cache(model, tokens)
probabilities = logits[0, -1].softmax(-1)

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.forward_pass(run, tokens[0], cache, probabilities, truth)

# %% [markdown]
# **Each token becomes a vector, attention lets the last vector gather what it needs from the others, and the result is read out as a guess.** Training is a loop of a few lines that nudges every weight toward better guesses.
#
# **Before you start.** You need Python, a little PyTorch, and matrix multiplication. Reading takes about 25 minutes, and the exercises 20. The code on this page is no toy: it is the transformer behind every model that the book trains. So it has options and shortcuts for speed, and we say which lines to ignore. If you have written a transformer before, skip to [hooks](#hooks-looking-inside-and-interfering).
#
# ## From tokens to vectors
#
# The prompt is a row of whole numbers, and each number is one *token*.

# %%
tokens  # x y z, x y z, x y z, x y z, x y

# %% tags=["remove-input"]
a, b = rule.tolist()
Text(
    f"The hidden rule is $z = {a}x + {b}y$, modulo {p}: that is, keep only the remainder "
    f"after dividing by {p}. The question is $x = 2$, $y = 6$, so the truth is "
    f"the remainder of ${a} \\cdot 2 + {b} \\cdot 6$, which is {truth}. "
    f"The model gives that a probability of {percent(probabilities[truth])}. "
    f"Each of the {p} possible tokens has a row of {config.width} learned numbers in a "
    "table, the *embedding* $W_E$."
)

# %% [markdown]
# The token `2` is an $x$ in one place and a $y$ in another, so we add a vector for its role, from a second table $W_R$ with three rows: $x$, $y$ and $z$. For the token at position $t$,
#
# $$h_t = W_E[\text{token}_t] + W_R[t \bmod 3].$$
#
# These vectors are the top panel of the figure. From here on, $h$ is called the [residual stream](glossary.md#residual-stream). Think of it as a notepad, one for each token. Every [block](glossary.md#block) reads the notepads and adds something to them. At the end, each is compared with every token's embedding, which gives a score, or *logit*, for each possible next token:
#
# $$\text{logits}_t = W_E \,\text{norm}(h_t).$$
#
# Here $\text{norm}$ is LayerNorm: it shifts a vector to mean 0, scales it to variance 1, and multiplies each coordinate by a learned gain. A softmax turns the logits into the probabilities of the bottom panel.
#
# So the model embeds, runs its blocks in turn, and reads out. Look for those three steps in its code, which calls the stream `x`. In the comments, B counts the sequences in a batch, T the tokens in each, and D the numbers in a vector (the *width*).

# %% tags=["remove-input"]
code_of(Transformer.forward, Transformer.read_out)

# %% [markdown]
# The rest can wait. `positions`, `dropout`, `reembed` and `unembed` are options that this model does not use. `at` names the positions whose outputs we want, so that the last block can skip the others. `turn` is for attention and `_tap` for hooks, and we come to both below.
#
# ## A block
#
# A block does two things in turn. Attention moves information *between* tokens. A small network, the MLP (multilayer perceptron), then works on each token *alone*.
#
# $$h \leftarrow h + \text{attention}(\text{norm}(h))$$
#
# $$h \leftarrow h + \text{MLP}(\text{norm}(h))$$

# %% tags=["remove-input"]
code_of("core.model.Block.forward")

# %% [markdown]
# Read `tap(name, x)`, `lowered(x)`, `dropout(x)` and `x[:, at]` as plain `x`, and the two equations are all that is left. Notice that nothing is ever overwritten. The final stream is the embedding plus what each part added, which is why later chapters can ask who wrote what.
#
# ### Attention
#
# Each token makes three short vectors from its notepad: a *query* $q$ (what am I looking for?), a *key* $k$ (what do I have?) and a *value* $v$ (what will I hand over?). A token scores itself and each earlier one by the dot product of its query with their key.
#
# Suppose that three tokens score 0, 2 and 1. The softmax raises $e$ to each, which gives 1, 7.4 and 2.7, and divides by their sum, 11.1. So the token takes 9% of the first value, 67% of the second and 24% of the third. Those shares are the attention *pattern*. With vectors of size $E$,
#
# $$\text{pattern}_{ts} = \operatorname*{softmax}_{s \le t} \frac{q_t \cdot k_s}{\sqrt{E}}$$
#
# $$\text{mix}_t = \sum_{s \le t} \text{pattern}_{ts} \, v_s.$$
#
# A block has H *heads*, which each do this with their own $q$, $k$ and $v$. Their mixes are joined, and one more matrix writes them to the stream. The code follows custom and calls the mix `z`, which has nothing to do with the $z$ of our rule.

# %% tags=["remove-input"]
code_of("core.model.Attention.forward")

# %% [markdown]
# Each `if` with an `else` chooses between two routes to the same numbers, for speed, so read the `else`. `future` holds $-\infty$ wherever $s > t$, and the softmax turns that into a share of 0: no token can see ahead. `baddbmm` adds it to the scaled dot products.
#
# Dot products alone know nothing of order. So `rotate` takes the coordinates of each query and key in pairs, and turns each pair by an angle that grows with the token's position. Turn two arrows by $\theta t$ and $\theta s$, and their dot product depends on the positions only through $t - s$. That lets a head learn "look one token back". These are the *rotary positions* of [Su et al. (2021)](bibliography.md).

# %% tags=["remove-input"]
code_of("core.model.rotate")

# %% [markdown]
# The middle panel of the opening figure is the last row of each head's pattern. **In block 0, one head looks one token back, and brings the question's $x$ to its $y$. In block 1, the heads read the examples' $z$, and between them they favour the second example's.** That is a good choice. Its input is $(1, 3)$ and the question is $(2, 6)$, so the answer is just twice its $z$. We chose the prompt so: this model relies on finding such an example. Chapters [1](01_task_construction.ipynb) to [5](05_circle_of_circles.ipynb) are about how a model comes to do this.

# %% tags=["remove-cell"]
if study.as_shipped:  # what the prose says of the shipped run
    early, late = (cache[f"blocks.{layer}.pattern"][0, :, -1] for layer in (0, 1))
    assert probabilities[truth] > 0.9
    assert (early[:, -2] > 0.9).sum() == 1
    assert late[:, 2::3].sum(1).min() > 0.7
    assert late.mean(0).argmax() == 5

# %% [markdown]
# ### The MLP
#
# Attention only takes weighted averages. Most of the arithmetic happens in the MLP, a layer of *neurons* between two matrices. The classic neuron is $\max(0, w \cdot h)$. Ours multiplies two readings of the stream, one of them passed through a smooth version of that kink, $\text{silu}(u) = u / (1 + e^{-u})$. So readings of 2 and 3 give $\text{silu}(2) \cdot 3 = 5.3$, and $-2$ and 3 give $-0.7$: the first opens or shuts a gate on the second.
#
# $$\text{MLP}(h) = W_\text{down}\,\big(\text{silu}(W_\text{gate}\, h) \odot W_\text{up}\, h\big)$$
#
# The sign $\odot$ multiplies coordinate by coordinate. This is the SwiGLU of [Shazeer (2020)](bibliography.md).

# %% tags=["remove-input"]
code_of("core.model.MLP.forward")

# %% [markdown]
# ## Hooks: looking inside, and interfering
#
# Every `tap` above has a name. `run_with_cache` runs the model and keeps a copy of the *activation*, the tensor that passes each one. Here is the first block, with the real shapes for our one prompt of 14 tokens.

# %%
logits, cache = run_with_cache(model, tokens)
shapes = {name: list(value.shape) for name, value in cache.items() if ".0." in name}

# %% tags=["remove-input"]
meanings = {
    "resid_pre": ("B, T, D", "the stream on entering the block"),
    "q": ("B, T, H, E", "queries"),
    "k": ("B, T, H, E", "keys"),
    "v": ("B, T, H, E", "values"),
    "pattern": ("B, H, T, T", "how much each token reads of each other"),
    "z": ("B, T, H, E", "each head's mix of values"),
    "attn_out": ("B, T, D", "what attention adds"),
    "resid_mid": ("B, T, D", "the stream after that"),
    "mlp_post": ("B, T, neurons", "the neurons"),
    "mlp_out": ("B, T, D", "what the MLP adds"),
    "resid_post": ("B, T, D", "the stream on leaving"),
}
table(
    ["Name", "Shape", "Axes", "What it is"],
    [[name, shape, *meanings[name.split(".")[-1]]] for name, shape in shapes.items()],
)

# %% [markdown]
# The names are those of the TransformerLens library, so what you learn here carries over.
#
# Looking shows what a part holds, but not whether the answer depends on it. For that we interfere. A [hook](glossary.md#hook) is a function that is handed an activation, and may return another to take its place. The simplest replaces a part's output with zeros, which is called an [ablation](glossary.md#ablation).


# %%
def chance_of_truth(by_name):
    with torch.no_grad(), hooks(model, by_name):
        return model(tokens)[0, -1].softmax(-1)[truth].item()


parts = [name for name in cache if name.endswith("_out")]
without = {name: chance_of_truth({name: torch.zeros_like}) for name in parts}

# %% tags=["remove-input"]
table(
    ["Zeroed", "Probability of the truth"],
    [
        ["nothing", percent(chance_of_truth({}))],
        *([name, percent(value)] for name, value in without.items()),
    ],
)

# %% [markdown]
# **The answer needs all four parts**: without any one of them, the model is more likely wrong than right. Every analysis in the book is a finer version of these two moves, reading an activation and replacing one.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert max(without.values()) < 0.5

# %% [markdown]
# ## Training, in twenty lines
#
# Now we start from random weights. The task is the one on which [Power et al. (2022)](bibliography.md) discovered [grokking](glossary.md#grokking): given two numbers, say their sum modulo 23. So $20 + 5$ is 2. There are only $23^2 = 529$ such sums. We train on 65% of them, and hold out the rest as a test.
#
# The *loss* is the model's surprise at the truth. If it gives the truth a probability of $1/23$, as a blind guess does, the loss is $\ln 23 = 3.1$. At 90% it is 0.1.
#
# $$\text{loss} = -\frac{1}{n} \sum_{i=1}^{n} \ln P(\text{truth}_i)$$
#
# Each step moves every weight $w$ a little way downhill on the loss, and also shrinks it slightly:
#
# $$w \leftarrow w - \eta\,u - \eta\,\lambda\,w.$$
#
# The *learning rate* $\eta$ sets the size of a step. The optimiser, here AdamW, makes $u$ from the recent gradients. The shrinking is [weight decay](glossary.md#weight-decay), of strength $\lambda$. To see what it does, we train a one-block model twice, with it and without. The cell takes about fifteen seconds on a laptop.

# %%
pairs = torch.cartesian_prod(torch.arange(23), torch.arange(23))  # [529, 2]
sums = pairs.sum(1) % 23
small = ModelConfig(
    width=32, depth=1, positions="learned", tied=False, init_std=0.1, embed_std=0.1
)


def learn_to_add(decay):
    torch.manual_seed(seed)
    train, test = torch.randperm(529).split([344, 185])
    adder = Transformer(small, Shape(inputs=23, outputs=23, context=2))
    optimiser = torch.optim.AdamW(adder.parameters(), 5e-3, (0.9, 0.9), weight_decay=decay)
    for step in range(1200):
        scores = adder(pairs)[:, -1]  # [529, 23], read at the second number
        loss = F.cross_entropy(scores[train], sums[train])  # the test has no say
        optimiser.zero_grad()  # forget the last step's gradients,
        loss.backward()  # work out this step's,
        optimiser.step()  # and move the weights
        right = (scores.argmax(-1) == sums).float()
        yield step, right[train].mean(), right[test].mean()


histories = {decay: list(learn_to_add(decay)) for decay in (1.0, 0.0)}

# %% tags=["remove-input"]
figures.first_grokking(histories, 23)

# %% [markdown]
# **The model learns its training sums by heart almost at once, while it is still near chance on the others. With weight decay, hundreds of steps later and with no new data, it gets those right too.** That is grokking. Without weight decay it fits the training sums just as well, and stays poor on the rest. (The sharp dips are AdamW overshooting, as it does now and then once the loss is tiny.)
#
# Why should a model go on changing, when it already has every training sum right? The usual account is that weight decay keeps asking for smaller weights. A table of memorised sums needs large ones and a method for adding needs less, so the method slowly wins.

# %% tags=["remove-cell"]
if study.as_shipped:  # loosely, since processors round differently
    for history in histories.values():
        assert next(test for _, train, test in history if train > 0.95) < 0.2
    with_decay, without_decay = (
        torch.tensor(rows)[-200:, 2] for rows in histories.values()
    )
    assert with_decay.max() > 0.9
    assert without_decay.max() < 0.5

# %% [markdown]
# ## The book's own loop
#
# The library's loop is the one that you have just run, with a new batch drawn each time. It trains every model in the book.

# %% tags=["remove-input"]
code_of("core.train.train")

# %% [markdown]
# `reseed` makes each batch depend on the step's number alone, so a run that is stopped can go on exactly. The second half keeps the score, by which `review` moves through a curriculum. `yield` pauses after each step, so that whoever runs the loop can evaluate or save. Three more things, which a first reading can skip, bring the papers' GPU-days down to minutes.
#
# - **A schedule.** The learning rate warms up, holds, and falls at the end, so that the weights can settle.
# - **A [curriculum](glossary.md#curriculum).** The first batches are easy ones. [Chapter 1](01_task_construction.ipynb) shows them.
# - **[Muon](glossary.md#muon)**, an optimiser for the blocks' matrices. A gradient matrix is usually dominated by a few directions, whose strengths are its *singular values*. Muon evens those out, so that the faint directions get as large a step as the loud ones. It does so by applying one polynomial a few times:

# %% tags=["remove-input"]
code_of("core.optim.orthogonalise")

# %% [markdown]
# Here is the run that made the model at the top of this page.

# %% tags=["remove-input"]
figures.schedule(run)

# %% tags=["remove-input"]
sample = task.sequences("id_train", 512)
perfect, shortcut = (
    modular.score(oracle, sample, p).summary()["loss"]
    for oracle in (oracles.regression, oracles.ratio_matching)
)
Text(
    f"The loss ends at {run.curve('loss')[-1]:.1f}. A solver that works out the rule "
    f"would have {perfect:.1f}, since it must guess at the start of each sequence. One that "
    f"can only multiply an earlier example's answer would have {shortcut:.1f}."
)

# %% [markdown]
# **So our model has found a shortcut, and not the rule.** The next chapter explains both methods. The loss is lower during parts of the curriculum only because those batches are easier.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert run.curve("loss")[-1] > max(2 * perfect, run.curve("loss")[1:].min())
    assert abs(run.curve("loss")[-1] - shortcut) < 0.2

# %% [markdown]
# ## What we found
#
# - A transformer keeps one vector for each token, and each block adds to it: attention from other tokens, the MLP from the token itself.
# - Hooks read or replace any of those values by name.
# - A model can fit its training data long before it finds the rule. The rest of the book asks when it does find one, and what it finds.
#
# This chapter tests no claim of the papers, so it has no verdicts. For more on grokking sums, see PAIR's explorable, [Nanda et al. (2023)](bibliography.md), who took such a model apart, and ARENA's exercises on their work. All are in the [bibliography](bibliography.md).
#
# ## Exercises
#
# Fill in each `...` and run the cell. The last line tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_pattern(pattern):
    for layer in (0, config.layers - 1):
        q, k = (cache[f"blocks.{layer}.{name}"][0, :, 0] for name in "qk")
        wanted = cache[f"blocks.{layer}.pattern"][0, 0]
        expect(pattern(q, k), wanted, f"the pattern of head 0 in block {layer}")
    return "That is the real model's attention."


@exercise
def check_stream(final_stream):
    wanted = cache[f"blocks.{config.layers - 1}.resid_post"]
    pieces = {name: cache[name].clone() for name in ("blocks.0.resid_pre", *parts)}
    expect(final_stream(pieces), wanted, "the final stream", 1e-3)
    return "The stream is a plain sum, so each part's share of it can be read off."


@exercise
def check_silence(silence):
    for head in range(config.heads):
        wanted = cache["blocks.0.z"].clone()
        wanted[:, :, head] = 0
        expect(silence(cache["blocks.0.z"].clone(), head), wanted, f"z without head {head}")
    left = [
        chance_of_truth({"blocks.0.z": lambda z, head=head: silence(z, head)})
        for head in range(config.heads)
    ]
    each = ", ".join(f"{percent(chance)} without head {n}" for n, chance in enumerate(left))
    return (
        f"The probability of the truth is now {each}. A head can matter though it looks idle in "
        "the figure, which shows only the last token. Your hook silences it at the examples too."
    )


# %% [markdown]
# **1. Attention by hand** (10 minutes). Given one head's queries and keys, each of shape `[T, E]` and already rotated, return its pattern, `[T, T]`. The check compares it with the trained model's.


# %% tags=["exercise"]
def pattern(q, k):
    return ...


check_pattern(pattern)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `q @ k.T` holds every dot product. Divide by $\sqrt{E}$, set the entries above the diagonal to $-\infty$ (`triu(1)` keeps just those), and take a softmax along each row.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def pattern(q, k):
    scores = q @ k.T / q.shape[-1] ** 0.5
    future = torch.full_like(scores, -torch.inf).triu(1)
    return (scores + future).softmax(-1)


check_pattern(pattern)

# %% [markdown]
# **2. Rebuild the stream** (5 minutes). `pieces` is a dictionary with the first block's `resid_pre`, and every block's `attn_out` and `mlp_out`. Return the stream as it leaves the last block, without running the model.


# %% tags=["exercise"]
def final_stream(pieces):
    return ...


check_stream(final_stream)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Look at the block's two equations. Does either do anything to $h$ but add to it?
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def final_stream(pieces):
    return sum(pieces.values())


check_stream(final_stream)

# %% [markdown]
# **3. Silence one head** (5 minutes). Write the body of a hook for `blocks.0.z`: return the activation with one head's mix set to zero. The check then tries it on each head. Which do you expect to matter, from the opening figure? You may be surprised.


# %% tags=["exercise"]
def silence(z, head):
    return ...


check_silence(silence)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The table of shapes says which axis of `z` counts the heads. It is not the same axis as in `pattern`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def silence(z, head):
    z = z.clone()
    z[:, :, head] = 0
    return z


check_silence(silence)

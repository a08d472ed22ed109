# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. The circle of circles
#
# Nobody told the model that its tokens are numbers, let alone how to multiply them. Yet it multiplies and divides. What did it invent?
#
# Below is the output of one attention head for every possible query $(x, y)$, flattened to two dimensions. There is a cluster for each $x$, and each cluster has a point for each $y$.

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
depth: int = None  # transformer blocks
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular, questions
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study("analysed", "circles", "few_circles", **parameters(globals()))

# %% Imports and the trained models tags=["hide-cell"]
import torch
from grokking_book.display import (
    code_of,
    exercise,
    expect,
    explorer,
    missed_stages,
    notice,
    percent,
    verdicts,
)
from grokking_book.modular import algorithm, arithmetic, circles, figures, quantities

first = study.subjects("analysed")[0]
model, p = first.model, first.p
heads = [
    (one, circles.clearest(one.measure("circles"))) for one in study.subjects("circles")
]
roundest, head = max(heads, key=lambda pair: pair[1]["score"])

# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 5.1",
    figures.circle_of_circles(roundest, head),
    f"The roundest of our runs with the paper's weight decay ({roundest.label.partition(': ')[2]}). Points with a zero are green. {study.caveat()}",
)

# %% [markdown]
# **It invented logarithms, and drew them as a circle of circles: $\log x$ picks a place on the big ring, and $\log y$ a place on the small ring there.** This is the best-known picture of [He et al. (2024)](bibliography.md#he-et-al-2024). By the end of the chapter you will have used it to write the model's whole algorithm in twenty lines.
#
# **Before you start.** [Chapter 4](04_skill_decomposition.ipynb) shows why the model needs to divide. You should know that the complex number $e^{i\theta}$ is a point on a circle. Allow an hour and a quarter, exercises included.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert head["score"] > 0.95
    assert circles.ring_size(head) > 0.05

# %% [markdown]
# ## Logarithms, from nothing
#
# Start at 1 and keep doubling, modulo 13: $1, 2, 4, 8, 3, 6, 12, 11, 9, 5, 10, 7$, and then 1 again. The list visits every number but zero. So each number has an address, the number of doublings that reach it. That is its [discrete logarithm](glossary.md#discrete-logarithm): $\log 3 = 4$. Every prime has a base that works in this way.
#
# As with ordinary logarithms, multiplying becomes adding:
#
# $$\log(mn) = \log m + \log n \pmod{p - 1}.$$
#
# The list repeats, so it is really the face of a [clock](glossary.md#clock). **Multiplying is turning**, and dividing is turning back. Turn the hand yourself.

# %% tags=["remove-input"]
show(
    "Figure 5.2",
    explorer(
        "Steps turned", {steps: figures.clock(13, 3, steps) for steps in range(12)}, start=2
    ),
    "Multiplying 3 by each number, modulo 13.",
)

# %% [markdown]
# **Exercise 1: divide by turning back** (5 minutes). `powers` lists the clock's numbers in order, from 1. Return $m / n$, with no multiplying or dividing.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_divide(answer):
    for prime in (7, 13, 29):
        powers = arithmetic.by_logarithm(prime).tolist()
        for m, n in [(1, 2), (6, 3), (2, 5), (4, 4)]:
            expect(
                answer(m, n, powers),
                m * pow(n, -1, prime) % prime,
                f"{m} / {n} modulo {prime}",
            )
    return "A network has no ready way to divide modulo $p$, but a turn is only a few products and sums."


# %% tags=["exercise"]
def divide(m, n, powers):
    return ...


check_divide(divide)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `powers.index(m)` is $\log m$. The clock has $p - 1$ places, not $p$.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_divide.solution
def solution(m, n, powers):
    return powers[(powers.index(m) - powers.index(n)) % len(powers)]


# %% [markdown]
# ## The embeddings
#
# A model that multiplies by turning should put each number at its place on a clock from the start, in its embedding. We go back to the two-block model of chapter 4. Its embeddings have many coordinates, so we use [PCA](glossary.md#pca), which finds the plane in which they vary most and knows nothing of logarithms.

# %% tags=["remove-input"]
show(
    "Figure 5.3",
    figures.embedding_rings(first),
    "The same points twice. The numbers look shuffled, and their logarithms count round in order. Any base that visits every number will do, so the rings use the one that counts round them. Elsewhere we double.",
)

# %% [markdown]
# The eye finds circles too easily, so we want a test. There is more than one clock: one of **frequency** $f$ goes round $f$ times as the logarithm goes round once. It puts the number $n$ at the point
#
# $$u_f(n) = \exp\left(2\pi i\,\frac{f \log n}{p - 1}\right).$$
#
# To look for it, *unwind* the embeddings: turn each back by that angle, and add them up. If the clock is there, they all point one way and the sum is long. Otherwise they cancel. That sum is a Fourier coefficient, and its squared length is the *power* at that frequency.

# %% [markdown]
# **Exercise 2: unwind the embeddings** (10 minutes). `vectors` is `[N, width]`, with row $k$ for the number whose logarithm is $k$. Return the power at the frequency `f`, summed over the coordinates.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_power(answer):
    vectors = model.embed.weight.detach().cpu()[arithmetic.by_logarithm(p)]
    wanted = torch.fft.fft(vectors, dim=0).abs().square().sum(1)[1 : p // 2 + 1]
    found = torch.tensor([float(answer(vectors, f)) for f in range(1, p // 2 + 1)])
    expect(
        found, wanted, "the power at frequencies 1, 2 and so on", 1e-3 * wanted.max().item()
    )
    return f"By your test, this model's strongest frequency is {found.argmax() + 1}."


# %% tags=["exercise"]
def power(vectors, f):
    return ...


check_power(power)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `torch.exp(-2j * torch.pi * f * k / N)` turns row `k` back. Multiply, sum over the rows, and only then take `abs()`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_power.solution
def solution(vectors, f):
    k = torch.arange(len(vectors))[:, None]
    unwound = vectors * torch.exp(-2j * torch.pi * f * k / len(vectors))
    return unwound.sum(0).abs().square().sum()


# %% tags=["remove-input"]
show(
    "Figure 5.4",
    figures.fourier(first, ["value", "logarithm"]),
    "The embeddings' power at each frequency.",
)

# %% [markdown]
# In counting order, no frequency stands out. **In the order of the logarithms, two hold nearly everything.** Why two? On one clock, a small error lands on a neighbour. A second clock gives each number different neighbours.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    embedding = first.measure("embedding")
    assert sum(sorted(embedding["spectrum"])[-2:]) > 0.95
    assert max(embedding["counting_spectrum"]) < 0.2
    assert embedding["ring"]["score"] > 0.8

# %% [markdown]
# ## Rings of rings
#
# Each clock makes one ring. Where do the small ones come from? A head takes a weighted mean of what it reads. Say that a head at the $y$ token gives nine tenths of its attention to the $x$ before it, and a tenth to $y$ itself. Its output is
#
# $$0.9\,u(x) + 0.1\,u(y).$$
#
# Hold $x$ still and let $y$ vary. The first term is a fixed point on a big ring, and the second draws a small ring round it. The [ring score](glossary.md#ring-score) is the share of the power that one frequency holds, and we take it for both.

# %%
angles = 2 * torch.pi * arithmetic.logarithms(p) / (p - 1)
u = torch.stack([angles.cos(), angles.sin()], 1)
x, y = arithmetic.pairs(p).T  # every query
toy = circles.nested_rings(0.9 * u[x] + 0.1 * u[y], p)

for name, (big, small) in {
    "toy head": toy,
    "Figure 5.1": [circles.Ring(**head[part]) for part in ("big", "small")],
}.items():
    print(f"{name}: scores {big.score:.2f} and {small.score:.2f},", end=" ")
    print(f"small radius {small.radius / big.radius:.0%} of the big")

# %% [markdown]
# So a circle of circles is a lot of $x$'s clock plus a little of $y$'s. It is one of chapter 4's gathering heads, which fetches $x$ and cannot quite ignore $y$. To ignore it more would take larger weights, which is why Figure 5.1 uses the paper's strong [weight decay](glossary.md#weight-decay).
#
# ## The whole algorithm
#
# Take the example $(2, 3, 10)$ and the query $(6, 9)$. As the paper tells it, the query is 3 times the example, so the answer is $3 \cdot 10$. But there is another way. The example's $z$ is 5 times its $x$, so the answer is $6 \cdot 5$:
#
# $$z = \Big(\frac{x}{x_i}\Big)\, z_i = x\, \Big(\frac{z_i}{x_i}\Big).$$
#
# The second way suits a transformer better, because each example can work out its own $y/x$ and $z/x$ before any query arrives. Multiplying two points on a clock adds their angles, and `conj()` turns one back. That is enough to write the model in NumPy. The code calls $z/x$ the [slope](glossary.md#scale-factor-and-slope).

# %% tags=["remove-input"]
code_of(algorithm.written_algorithm)

# %% [markdown]
# Skip the handling of zeros, and four lines remain: two divisions, a dot product that finds the nearest line, and one multiplication.
#
# ## Turning a clock
#
# This program gives the model's answers, but so would any correct one. The real evidence comes from interfering. If the model's last act is to multiply something by $x$, then turning the clock of $x$ just before the last MLP should turn the answer by as much.
#
# We fit two linear maps on training tasks. One reads the clock from the [residual stream](glossary.md#residual-stream), and the other writes to it. `turn` reads the clock, works out how far some steps would move it, and adds that change. It is never told the true $x$, so it cannot smuggle the answer in.

# %% tags=["remove-input"]
code_of(quantities.Clock.turn)

# %%
fitted, tested = quantities.probe_prompts(first.data)  # training tasks, and unseen ones
site = quantities.stream_points(model)[-2], "query's y"  # just before the last MLP
known, states = (quantities.states_at(model, one, *site) for one in (fitted, tested))
frequencies = circles.main_frequencies(model)
x_clock, slope_clock = (
    quantities.Clock.fit(known, fitted.logs[name], frequencies, p)
    for name in ("x", "slope")
)


def answers(states):
    return quantities.answers_with(model, tested, *site, states)


print("before:        ", *answers(states)[:8].tolist())
print("one step on x: ", *answers(x_clock.turn(states))[:8].tolist())

# %% [markdown]
# One step doubles $x$, and every answer has doubled, modulo 29. Here is every size of turn, beside a [control](glossary.md#control) that turns $y$.

# %% tags=["remove-input"]
show(
    "Figure 5.5",
    figures.dials(first),
    "On other prompts than the maps were fitted to. The program has finished with $y$ by this point, though it can still be read there.",
)

# %% [markdown]
# **The answer follows $x$ step for step, and ignores $y$.** The other steps of the program pass the same test, as claim X1 shows below.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert torch.equal(answers(x_clock.turn(states))[:8], 2 * answers(states)[:8] % p)
    assert quantities.dial(model, first.data, "x", *site[::-1]).diag().min() > 0.95
    assert quantities.dial(model, first.data, "y", *site[::-1])[:, 0].min() > 0.9
    y_clock = quantities.Clock.fit(known, fitted.logs["y"], frequencies, p)
    assert (y_clock.read(states) == tested.logs["y"]).float().mean() > 0.9

# %% [markdown]
# **Exercise 3: two turns that cancel** (10 minutes). If the last MLP multiplies $x$ by $z/x$, you can change both and leave the answer alone. Return `states` in which $x$ has moved `k` steps on, but which should give the same answers.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_cancel(answer):
    for k in (1, 3):
        found = answer(states.clone(), x_clock, slope_clock, k)
        ways = [
            slope_clock.turn(x_clock.turn(states, k), -k),
            x_clock.turn(slope_clock.turn(states, -k), k),
            x_clock.turn(states, k) + slope_clock.turn(states, -k) - states,
        ]
        assert any(torch.allclose(found, way, atol=1e-3) for way in ways), (
            f"With k = {k}, x should move {k} on, and z/x {k} back."
        )
    alone, both = (
        (answers(one) == answers(states)).float().mean()
        for one in (x_clock.turn(states, k), found)
    )
    return f"Turning $x$ alone leaves {percent(alone)} of the answers as they were. With your second turn, {percent(both)} are unchanged."


# %% tags=["exercise"]
def cancel(states, x_clock, slope_clock, k):
    return ...


check_cancel(cancel)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `turn(states, steps)` returns new states, and its steps may be negative.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_cancel.solution
def solution(states, x_clock, slope_clock, k):
    return slope_clock.turn(x_clock.turn(states, k), -k)


# %% [markdown]
# That accounts for two blocks. [Chapter 10](10_open_questions.ipynb) does the same for four, and can be read next.
#
# ## Verdicts
#
# Open a line for its criteria and measurements. Those marked X are our own predictions. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
claims = [modular.CLAIMS[name] for name in ("G7", "G8", "G9")] + [
    questions.CLAIMS[name] for name in ("X1", "X2")
]
show("Verdicts 5", verdicts(study.judge(claims)))

# %% tags=["remove-input"]
None if study.as_shipped else missed_stages(study.used)

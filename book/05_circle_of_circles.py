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
# Below is the output of one attention head for every possible query $(x, y)$, flattened to two dimensions. There is a cluster for each $x$, and each cluster has a point for each $y$. The left-hand picture is at true scale, and the right-hand one enlarges one cluster. The slider opens on the roundest of our models, and has the others too.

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
    "circles", "few_circles", "plain", "decays", "circles_further", **parameters(globals())
)

# %% Imports and the trained runs tags=["hide-cell"]
import math

import numpy as np
import torch
from grokking_book.core import pca
from grokking_book.display import (
    Text,
    code_of,
    decimals,
    exercise,
    expect,
    explorer,
    missed_stages,
    notice,
    number,
    percent,
    table,
    verdicts,
)
from grokking_book.modular import algorithm, arithmetic, circles, figures

models = study.subjects("circles")
first, p = models[0], models[0].p
names = [model.run.config.seed if model.run else model.name for model in models]
heads = [circles.clearest(model.measure("circles")) for model in models]
best = heads[0]  # the first model's clearest head


def by_seed(title, rows):
    """A table with a column for each seed. A row is its name, its values and their format."""
    columns = [f"Seed {one.run.config.seed}" if one.run else one.name for one in models]
    return table(
        [title, *columns], [[name, *map(form, values)] for name, values, form in rows]
    )


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
explorer(
    "Seed",
    dict(zip(names, map(figures.circle_of_circles, models, heads), strict=True)),
    start=max(range(len(heads)), key=lambda index: heads[index]["score"]),
)

# %% [markdown]
# **It invented logarithms, and drew them as a circle of circles: $\log x$ picks a place on the big ring, and $\log y$ a place on the small ring there.**
#
# The labels are those logarithms, of a kind that we explain below. Labelled by $x$ and $y$ themselves, the points would look like a jumble. Zero has no logarithm, and its points are green. This is the best-known picture of [He et al. (2024)](bibliography.md), and by the end of the chapter you will be able to find it, score it and draw it yourself. It is not equally good on every seed: seed 0's is lumpier, and seed 2's small rings are too small to see. Our models are like chapter 4's shallow one, but have the paper's much stronger [weight decay](glossary.md#weight-decay), for a reason that we shall come to.
#
# **Before you start.** [Chapter 4](04_skill_decomposition.ipynb) shows why the model needs to divide, and [chapter 0](00_the_model.ipynb) explains embeddings and attention heads. You should know that the complex number $e^{i\theta}$ is a point on a circle. We explain the rest, the Fourier transform included. Allow about 30 minutes to read, and 35 for the exercises.

# %% tags=["remove-input"]
Text(
    f"The models here have depth {first.model.config.layers} and $p = {p}$. Where we open up just one, it is "
    f"{f'seed {names[0]}' if first.run else 'your checkpoint'}. {study.caveat()}"
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert heads[1]["score"] > 0.95 > heads[0]["score"] > 0.8
    assert [circles.ring_size(head) > 0.05 for head in heads] == [True, True, False]

# %% [markdown]
# ## Logarithms, from nothing
#
# Start at 1 and keep multiplying by 3, modulo 7:
#
# | Steps $k$ | 0 | 1 | 2 | 3 | 4 | 5 | 6 |
# |---|---|---|---|---|---|---|---|
# | $3^k$ | 1 | 3 | 2 | 6 | 4 | 5 | 1 |
#
# The walk visits every number but zero before it comes home. So each number has an address, the number of steps that reach it. That is its [discrete logarithm](glossary.md#discrete-logarithm): $\log 6 = 3$ and $\log 4 = 4$.
#
# Now multiply 6 by 4. Three steps and then four make seven, which is once round and one more. One step reaches 3, and indeed $24$ is $3$ modulo 7. We multiplied by adding:
#
# $$\log(mn) = \log m + \log n,$$
#
# where the sum is taken modulo $p - 1$.
#
# Not every base works: modulo 7, the powers of 2 are only 1, 2 and 4. A base $g$ that visits everything is a *primitive root*, and every prime has one. To get the logarithms, we list its powers and note each number's place in the list, in the line `table[powers] = ...`.

# %% tags=["remove-input"]
code_of(arithmetic.primitive_roots, arithmetic.logarithms)

# %%
base = arithmetic.primitive_roots(p)[0]
log = arithmetic.logarithms(p, base)
order = log.argsort()[1:]  # the non-zero numbers, by their logarithms
print(f"The powers of {base}, modulo {p}:")
print(*order.tolist())

# %% [markdown]
# The list repeats after $p - 1$ steps, so it is really the face of a [clock](glossary.md#clock).

# %% tags=["remove-input"]
figures.clock(p, base)

# %% tags=["remove-input"]
j, k = (p // 4 + 2) % (p - 1), 2 % (p - 1)
m, n = int(order[j]), int(order[k])
Text(
    f"On this clock, **multiplying is turning**, and dividing is turning back. Find {m}, at place {j}, and {n}, at "
    f"place {k}. Turn on from the first by {k} places and you land on {int(order[(j + k) % (p - 1)])}, and "
    f"${m} \\cdot {n} \\bmod {p} = {m * n % p}$. Zero is no power of {base}, and has no place on the face."
)

# %% [markdown]
# That suits a network well. It has no ready way to multiply modulo $p$, but a turn is only a few products and sums of coordinates.
#
# There is more than one such clock. Modulo 7, a step could move the hand five sixths of a turn in place of one sixth, and multiplying would still be turning. A clock of **frequency** $f$ goes round $f$ times as the logarithm goes round once. It puts the number $n$ at
#
# $$c_f(n) = \exp\left(2\pi i\,\frac{f \log n}{p - 1}\right).$$
#
# If $f$ shares a factor with $p - 1$, several numbers land on one point, and the ring becomes a polygon. Otherwise it is just the clock of another base. A model is free to choose any frequency, so we shall have to search for its choice.
#
# ## Scoring a ring
#
# With enough heads and frequencies to try, the eye will find circles anywhere. We want a number that says how well some points go round a clock.
#
# Take four points, in the order of their logarithms, and write them as complex numbers: $1, i, -1, -i$. Each is a quarter turn on from the last. To test that, *unwind* them: turn point $k$ back by $k$ quarter turns. They all land on 1, and their sum is 4, as long as it could be. Unwind at any other rate, and they cancel to 0.
#
# Unwinding $N$ points $w_k$ at every rate $f$ is the Fourier transform. The squared length of each sum is the *power* at that frequency:
#
# $$P_f = \left| \sum_k w_k \, e^{-2\pi i f k / N} \right|^2.$$
#
# The [**ring score**](glossary.md#ring-score) is the share of the power that the best frequency holds. We leave out $f = 0$, which only says where the centre is.
#
# $$\text{ring score} = \frac{\max_{f \ne 0} P_f}{\sum_{f \ne 0} P_f}.$$

# %% tags=["remove-input"]
code_of(circles.ring)

# %% [markdown]
# `torch.fft.fft` does all the unwinding at once. The function takes one circle or a stack of them, and adds up their power. Frequencies `best` and `count - best` are the same clock in a mirror, so it reports the smaller.
#
# Before trusting a score, try it on cases where you know the answer.


# %%
def clock(turns):  # a point on the unit circle for each fraction of a turn
    angle = 2 * torch.pi * turns
    return torch.stack([angle.cos(), angle.sin()], -1)


k = torch.arange(p - 1)  # the logarithms, in order
cases = {
    "a clock of the logarithms": clock(k / (p - 1)),
    "the same, squashed to a line": clock(k / (p - 1)) * torch.tensor([1, 0]),
    "a circle in counting order": clock(order / p),
}
for name, points in cases.items():
    print(f"{circles.ring(points).score:.2f}  {name}")

# %% [markdown]
# A true clock scores 1. Points on a line score at most a half, since they fit a clock and its mirror image equally well. And a perfect circle in the wrong order scores almost nothing. The score asks for the order as well as the shape.

# %% tags=["remove-cell"]
if study.as_shipped:
    scores = [circles.ring(points).score for points in cases.values()]
    assert np.allclose(scores[:2], [1, 0.5], atol=1e-4)
    assert scores[2] < 0.1

# %% [markdown]
# ## The embeddings
#
# A model that multiplies by turning should put each number at its place on a clock from the very start, in its embedding. An embedding has many coordinates, so we use principal component analysis ([PCA](glossary.md#pca)), which finds the plane in which some points vary most. It knows nothing about logarithms, and so cannot plant a ring that is not there.

# %%
embedding = first.model.embed.weight.detach().cpu()  # [p, width]
points, _ = pca(embedding, 2)  # [p, 2]
found = circles.ring(points[order])
print(f"ring score {found.score:.2f}, at frequency {found.frequency}")

# %% tags=["remove-input"]
figures.embedding_rings(first)

# %% [markdown]
# The left-hand picture is those points. They make a ring, with zero in the middle, and the logarithms count round it in order. We label it in the base that suits its frequency.
#
# The right-hand picture shows a second clock, but it is **not** plain PCA. We chose that plane because it turns at the next strongest frequency, and even random vectors look somewhat round when viewed that way. The bars are the fair test. They give each frequency's share of the power, over all the coordinates, and random embeddings would make them all about the same height. In counting order they are. In logarithm order, two frequencies hold nearly everything.

# %% tags=["remove-input"]
embeddings = [model.measure("embedding") for model in models]
rings = [one["ring"]["score"] for one in embeddings]
parity = [one["spectrum"][-1] for one in embeddings]
two, counting = (
    [sum(sorted(one[name])[-2:]) for one in embeddings]
    for name in ("spectrum", "counting_spectrum")
)
by_seed(
    "The embeddings",
    [
        ("ring score in plain PCA", rings, decimals),
        ("best two frequencies, in logarithm order", two, percent),
        ("best two frequencies, in counting order", counting, percent),
        ("parity: even logarithms against odd", parity, percent),
    ],
)

# %% [markdown]
# Every seed does the same. The last row is where we differ from the paper, whose numbers make two rings, one of even logarithms and one of odd. That split flips at every step, so it would show at the highest frequency, and our models put nothing there.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert min(*rings, *two) > 0.97
    assert max(counting) < 0.2
    assert max(parity) < 0.01
    assert points[0].norm() < 0.2 * found.radius

# %% [markdown]
# ## From one circle to a circle of circles
#
# The embeddings make one ring. Where do rings of rings come from? An attention head takes a weighted mean of what it reads. Say that a head at the $y$ token gives nine tenths of its weight to the $x$ before it, and one tenth to $y$ itself. If both sit on a clock $c$, its output is
#
# $$0.9\,c(x) + 0.1\,c(y).$$
#
# Hold $x$ still and let $y$ vary. The first term is a fixed point on a ring of radius 0.9, and the second draws a ring of radius 0.1 round it. That is all there is to it: a circle of circles is a lot of one clock plus a little of another.
#
# To score one, we use `ring` twice: on the clusters' centres, and on the clusters themselves. The **circle score** is the worse of the two, and is cut further if the "small" rings are really the larger.

# %% tags=["remove-input"]
code_of(circles.nested_rings, circles.circle_score)

# %%
x, y = arithmetic.pairs(p).T  # every query
toy = 0.9 * clock(log[x] / (p - 1)) + 0.1 * clock(log[y] / (p - 1))
big, small = circles.nested_rings(toy, p)
print(f"score {circles.circle_score(big, small):.2f}")
print(f"radii {big.radius:.2f} and {small.radius:.2f}")

# %% [markdown]
# The score is perfect, and the radii are the weights that we put in.
#
# ## Finding the head by a score
#
# Now for the real model. We ask every query, as in chapter 4's grid. As the paper does, we join what a head writes at the $x$ and $y$ tokens into one vector. Then we keep two principal components, and score them. Here is the head that the opening figure shows for seed 0.

# %%
outputs = circles.head_outputs(first.model, first.data.grid(shots=2))
plane, _ = pca(outputs[best["layer"], best["head"]], 2)  # a point for each query
big, small = circles.nested_rings(plane, p)
print(f"big ring {big.score:.2f}, small rings {small.score:.2f}")
print(f"the small rings have {small.radius / big.radius:.0%} of the big one's radius")

# %% [markdown]
# How did we choose it? We did the same for every head.

# %% tags=["remove-input"]
rows = first.measure("circles")  # a row for each head, the best first
table(
    ["Head", "Circle score", "Big ring", "Small rings", "Small / big radius"],
    [
        [
            f"layer {row['layer'] + 1}, head {row['head'] + 1}",
            *(decimals(part["score"]) for part in (row, row["big"], row["small"])),
            percent(circles.ring_size(row)),
        ]
        for row in rows
    ],
)

# %% [markdown]
# Two heads of layer 1 stand out, and the last column tells them apart. With 28 small rings round the big one, neighbours touch at about 11%. By 30% they have merged, and however well they score, the picture is a cloud. That is the case for the top head. So we draw the *clearest* head: the best of those under 30%. The paper's is at about 10%, by eye.
#
# A head above 100% reads mostly $y$, and draws its picture inside out. One near 0% reads almost nothing but $x$, as seed 2's clearest does.

# %% tags=["remove-input"]
tops = [model.measure("circles")[0] for model in models]
by_seed(
    "Heads",
    [
        row
        for name, found in (("best", tops), ("clearest", heads))
        for row in (
            (f"the {name}: circle score", [head["score"] for head in found], decimals),
            (f"the {name}: small / big radius", map(circles.ring_size, found), percent),
        )
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert abs(circles.circle_score(big, small) - best["score"]) < 0.01
    assert [row["layer"] for row in rows if row["score"] > 0.6] == [0, 0]
    assert circles.ring_size(rows[0]) > 0.3
    assert circles.ring_size(heads[2]) < 0.01

# %% [markdown]
# Is this picture the mark of a model that generalises, or would any model show it? Here is the clearest head of every seed, and then three [controls](glossary.md#control): the same model before training, one trained on only a few tasks, and one trained with no [curriculum](glossary.md#curriculum).

# %% tags=["remove-input"]
controls = [] if study.alone else [first.at(0), *study.compared("few_circles", "plain")]
figures.head_gallery(models + controls)


# %% tags=["remove-input"]
def clearest_score(subject):
    return circles.clearest(subject.measure("circles"))["score"]


def solved(subject):
    return subject.measure("shots")["ood_train"]["matchable"][-1]


trained = models + controls[1:]
table(
    ["Model", "Untrained", "Clearest head", "Best head", "Matchable queries solved"],
    [
        [
            f"{one.name}, p = {one.p}, seed {one.run.config.seed}",
            decimals(clearest_score(one.at(0))),
            decimals(clearest_score(one)),
            decimals(one.measure("circles")[0]["score"]),
            percent(solved(one)),
        ]
        for one in trained
    ],
) if controls else Text("One model has no controls.")

# %% [markdown]
# The table gives circle scores, before and after training, and then accuracy on the [matchable](glossary.md#matchable) queries of unseen tasks. The untrained head is a shapeless cloud, so the circles are learned. The model with few tasks fails on unseen ones, and has no clear circle of circles. But its *best* head, whose rings overlap, scores about as well as any. So **clocks alone are no mark of generalising**, which counts against claim G7 in the verdicts.
#
# The model with no curriculum makes a ring too, though a ring of six points is easier to fit, as its score before training shows. Its small rings cannot be seen. The score ignores how small they are, and any noise that averages out round a ring, so always check the picture too.

# %% tags=["remove-cell"]
if study.as_shipped:
    untrained, few, plain = controls
    assert clearest_score(untrained) < 0.25
    assert solved(few) < 0.1
    assert clearest_score(few) < 0.6 < 0.9 < few.measure("circles")[0]["score"]
    assert 0.5 < clearest_score(plain.at(0)) < 0.7 < 0.85 < clearest_score(plain)
    assert circles.ring_size(circles.clearest(plain.measure("circles"))) < 0.05

# %% [markdown]
# ## Does the picture depend on the task?
#
# Taking logarithms is the same job whatever the rule. Fetching the right example is not. So the circle head should draw one picture in every context, and a head of the next layer a different one each time. Each column below has another task and other examples.

# %% tags=["remove-input"]
changeable = [
    min(model.measure("circles"), key=lambda row: (-row["layer"], row["stability"]))
    for model in models
]
figures.head_over_contexts(first, [best, changeable[0]])

# %% [markdown]
# The top row does not move, and the bottom row does. To put a number on that, we average a head's output over six contexts, and ask how much of its variance is left. That is the part that stays put.

# %% tags=["remove-input"]
stable, unstable = ([head["stability"] for head in found] for found in (heads, changeable))
later = [head["later"] for head in heads]
by_seed(
    "Heads",
    [
        ("circle head: variance that stays put", stable, percent),
        ("least stable later head: the same", unstable, percent),
        ("components 3 and 4: ring score", [ring["score"] for ring in later], decimals),
        ("components 3 and 4: frequency", [ring["frequency"] for ring in later], number),
    ],
)

# %% [markdown]
# The last two rows look past the first two principal components of the circle head. Here are the next two.

# %% tags=["remove-input"]
figures.circle_of_circles(first, best, first=2)

# %% [markdown]
# This is a second circle of circles, on the embeddings' second clock. The labels keep the base of the first, so they look out of order. Why keep two clocks? On one, neighbouring numbers are close and easily confused. A second, at another frequency, has different neighbours. The two are about equally strong, so PCA can mix them, and that is what makes seed 0's pictures lumpy.
#
# In the paper's model, components 3 and 4 pair up the clusters that are half a turn apart. That takes an even frequency, and ours is odd on every seed.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert min(stable) > 0.99
    assert max(unstable) < 0.6
    assert all(ring["score"] > 0.8 and ring["frequency"] % 2 for ring in later)
    clocks = set((np.argsort(embeddings[0]["spectrum"])[-2:] + 1).tolist())
    assert clocks == {best["big"]["frequency"], later[0]["frequency"]}
    mixed = circles.spectrum(plane.view(p, p, 2)[order][:, order].mean(1))
    assert all(mixed[f - 1] > 0.05 for f in clocks)
    assert abs(sum(best["variance"][:2]) - sum(best["variance"][2:])) < 0.1

# %% [markdown]
# ## Watching the circles form
#
# When does all this appear? Drag the slider through training. The black line on the right marks where you are.

# %% tags=["remove-input"]
history = first.over_training()
frames = {step: figures.circles_forming(first, step) for step in history}
explorer("Training step", frames) if frames else Text(
    "A checkpoint has no training history to show."
)

# %% tags=["remove-input"]
formed = {
    step: (
        sum(sorted(then.measure("embedding")["spectrum"])[-2:]),
        then.measure("embedding")["ring"]["score"],
        next(
            row["score"]
            for row in then.measure("circles")
            if (row["layer"], row["head"]) == (best["layer"], best["head"])
        ),
    )
    for step, then in history.items()
}
table(
    ["Step", "Embeddings: best two frequencies", "Their ring score", "The head's score"],
    [
        [number(step), percent(share), decimals(ring), decimals(head)]
        for step, (share, ring, head) in formed.items()
    ],
) if formed else None

# %% [markdown]
# The clocks come with the skill. At step 200 the embeddings have only begun to line up, and accuracy is near chance. By step 700 they are a ring, and the model solves most matchable queries. The head's circles sharpen after that. At step 1,000 the embeddings' ring seems to fall apart, but the table shows that the two clocks are as strong as before: plain PCA has just mixed them.
#
# Bear in mind that the first stages of our curriculum are pure multiplication, which invites the clocks to come early. The control with no curriculum, above, is the evidence that they also come unprompted.

# %% tags=["remove-cell"]
if study.as_shipped:
    accuracy = dict(zip(*map(first.run.curve, ("step", "ood_test/matchable")), strict=True))
    assert accuracy[200] < 0.1 < 0.7 < accuracy[700]
    assert formed[0][1] < formed[200][1] < 0.6 < 0.9 < formed[700][1]
    assert formed[700][2] < min(formed[1000][2], formed[1500][2])
    assert formed[1000][0] > formed[700][0] - 0.01
    assert formed[1000][1] < 0.8

# %% [markdown]
# ## What makes the small rings grow?
#
# The paper does not ask, but our toy head suggests an answer. The real head's job at a $y$ token is to fetch the $x$ before it, and the small rings are what it reads of $y$ on the way. Suppose that its attention score for $x$ beats that for $y$ by $d$. The softmax then gives them weights in the ratio
#
# $$\frac{\text{weight on } y}{\text{weight on } x} = e^{-d}.$$
#
# A lead of 2.3 gives a tenth, and it takes twice that lead to get down to a hundredth. A larger lead needs larger weights, and weight decay pulls the weights down. So more decay should keep the head from shutting $y$ out, and the small rings should grow.
#
# We train the same model at three weight decays, the last of which is the paper's. These scores were taken during training, after other examples, so they differ a little from those above.

# %% tags=["remove-input"]
by_decay = {} if study.alone else study.series("decays")
runs = [] if study.alone else study.every_seed("circles")
figures.ring_growth(by_decay, runs) if runs else Text("One model has no neighbours.")

# %% [markdown]
# On the left, **the small rings grow with weight decay on most seeds**. The other panels follow the runs at the paper's decay through training, with two further seeds. The rings become round about halfway through, and end under a tenth of the big one.

# %% tags=["remove-input"]
every = [run for seeds in by_decay.values() for run in seeds] + runs[len(models) :]
table(
    ["Weight decay", "Seed", "Small / big radius", "Circle score", "Matchable solved"],
    [
        [
            run.config.train.weight_decay,
            run.config.seed,
            f"{run.metrics['rings/size']:.1%}",
            decimals(run.metrics["rings/score"]),
            percent(run.metrics["ood_test/matchable"]),
        ]
        for run in every
    ],
) if runs else None

# %% [markdown]
# Seed 2 is the exception. At the paper's decay it has a second head that draws the same picture with $x$ and $y$ exchanged. The two seem to split the work, so that neither needs the other's number.

# %% tags=["remove-cell"]
if study.as_shipped:
    sizes = np.array([[run.metrics["rings/size"] for run in by_decay[d]] for d in by_decay])
    assert (np.diff(sizes, axis=0) > 0).all(0).tolist() == [True, True, False]
    for run in runs:
        assert run.metrics["rings/size"] < 0.1
        if run.config.seed != 2:
            assert run.metrics["rings/size"] > 0.06
            assert 600 <= run.curve("step")[run.curve("rings/score") >= 0.8][0] <= 900
    assert any(
        row["layer"] == 0 and row["small"]["score"] > 0.9 and circles.ring_size(row) > 100
        for row in models[2].measure("circles")
    )

# %% [markdown]
# ## What we found
#
# - The model puts its numbers on two clocks of their logarithms, where multiplying is turning.
# - On most seeds one head adds a lot of $x$'s clock to a little of $y$'s, and so draws a circle of circles. The picture is the same for every task.
# - On most seeds, weight decay makes the small rings large enough to see.
# - A model can have clocks and still fail on unseen tasks.
#
# That ends the first paper. [Chapter 6](06_implicit_reasoning.ipynb) turns from rules in the prompt to facts in the weights.

# %% tags=["remove-input"]
Text(
    "<details><summary>Which runs missed a stage of their curriculum</summary>\n\n"
    f"{missed_stages(study.used, 'n_tasks', 'weight_decay')}\n\n</details>"
)

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. Its last line tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_divide(answer):
    for p, base in ((7, 3), (11, 2), (13, 7)):
        powers = [pow(base, k, p) for k in range(p - 1)]
        for m in range(1, p):
            for n in range(1, p):
                what = f"{m} / {n} modulo {p}"
                expect(answer(m, n, powers), m * pow(n, -1, p) % p, what)
    return "That is how a model can get a line's ratio $y/x$ from one subtraction."


@exercise
def check_full_clocks(answer):
    for prime in (7, 11, 13, 29):
        found = answer(prime)
        assert found is not ..., "There is no answer yet."
        wanted = {f for f in range(1, prime // 2 + 1) if math.gcd(f, prime - 1) == 1}
        for f in sorted(set(found) ^ wanted):
            fault = "is missing" if f in wanted else "does not belong"
            raise AssertionError(f"For p = {prime}, frequency {f} {fault}.")
    bases = ", ".join(f"{f} in base {circles.base_for(f, 29)}" for f in sorted(wanted))
    return f"Each of them counts round in order in some base. Modulo 29: frequency {bases}."


@exercise
def check_draw(answer):
    for prime, f, size in ((11, 1, 0.1), (13, 5, 0.25), (29, 3, 0.05)):
        found = answer(prime, f, size)
        assert found is not ..., "There is no answer yet."
        found = torch.as_tensor(found).float()
        assert found.shape == (prime**2, 2), "Return one point for each query: [p * p, 2]."
        big, small = circles.nested_rings(found, prime)
        for name, ring, radius in (("big ring", big, 1), ("small rings", small, size)):
            case = f"the {name} at p = {prime}"
            expect(ring.score, 1, f"the score of {case}", tolerance=1e-3)
            expect(ring.frequency, f, f"the frequency of {case}")
            expect(ring.radius, radius, f"the radius of {case}", tolerance=1e-3)
    return "Scatter your points, and find the size at which the small rings start to touch."


@exercise
def check_keep(answer):
    vectors = first.model.embed.weight.detach().cpu()[circles.by_logarithm(first.p)]
    strongest = (circles.spectrum(vectors).argsort(descending=True) + 1).tolist()
    triples, scores = first.data.sets[first.data.hardest][:128], []
    for count in (1, 2, 3):
        found = answer(vectors.clone(), strongest[:count])
        edited = algorithm.with_frequencies(first.model, strongest[:count])
        wanted = edited.embed.weight.cpu()[circles.by_logarithm(first.p)]
        expect(found, wanted, "the filtered embeddings")
        scores.append(percent(modular.score(edited, triples).summary()[first.data.metric]))
    return (
        "With only its strongest frequency the model solves {}. With two it solves {}, and with three {}."
    ).format(*scores)


# %% [markdown]
# ### 1. Divide by turning back (5 minutes)
#
# `powers` lists $g^0, g^1, \ldots, g^{p-2}$ for a primitive root $g$. Use it to return $m / n$ modulo $p$, for non-zero $m$ and $n$, with no multiplying or dividing.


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


# %% Solution tags=["solution", "hide-cell"]
def divide(m, n, powers):
    return powers[(powers.index(m) - powers.index(n)) % len(powers)]


check_divide(divide)

# %% [markdown]
# ### 2. Which clocks tell every number apart? (5 minutes)
#
# Return the frequencies, from 1 to $(p - 1)/2$, whose clock gives every non-zero number a place of its own.


# %% tags=["exercise"]
def full_clocks(p):
    return ...


check_full_clocks(full_clocks)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The number with logarithm $k$ sits at place $fk \bmod (p - 1)$. Count the different places.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def full_clocks(p):
    def places(f):
        return {f * k % (p - 1) for k in range(p - 1)}

    return [f for f in range(1, p // 2 + 1) if len(places(f)) == p - 1]


check_full_clocks(full_clocks)

# %% [markdown]
# ### 3. Draw your own circle of circles (10 minutes)
#
# Return a point for each query of `arithmetic.pairs(p)`, as a tensor [$p^2$, 2]. The big ring has radius 1 and the small rings have radius `size`. Both turn at frequency `f`, in the logarithms of `arithmetic.logarithms(p)`. Queries with a zero may go anywhere.


# %% tags=["exercise"]
def draw(p, f, size):
    return ...


check_draw(draw)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Start from the toy head above, and the formula for $c_f(n)$. The function `clock` takes fractions of a turn.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def draw(p, f, size):
    hands = clock(f * arithmetic.logarithms(p) / (p - 1))
    x, y = arithmetic.pairs(p).T
    return hands[x] + size * hands[y]


check_draw(draw)

# %% [markdown]
# ### 4. How many clocks does the model need? (15 minutes)
#
# `vectors` holds the embeddings of the non-zero numbers in logarithm order, as [$p - 1$, width]. Return them with only their mean and the listed `frequencies` kept. The check then scores the trained model with embeddings filtered in this way. Will one clock be enough? [Chapter 10](10_open_questions.ipynb) takes this further.


# %% tags=["exercise"]
def keep(vectors, frequencies):
    return ...


check_keep(keep)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Row $f$ of `torch.fft.rfft(vectors, dim=0)` is frequency $f$, and row 0 holds the mean. Set the other rows to zero, and come back with `torch.fft.irfft`.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def keep(vectors, frequencies):
    waves = torch.fft.rfft(vectors, dim=0)
    kept, rows = torch.zeros_like(waves), [0, *frequencies]
    kept[rows] = waves[rows]
    return torch.fft.irfft(kept, n=len(vectors), dim=0)


check_keep(keep)

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(modular.CLAIMS[name] for name in ("G7", "G8", "G9")))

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
# The model has seen many products, but was never told that its tokens are numbers, let alone how to multiply them. What did it invent?
#
# Below is the output of one attention head, for every possible query, flattened to two dimensions. There is a cluster for each $x$, and each cluster has a point for each $y$. The left-hand picture is at true scale, and the right-hand one enlarges one of its clusters. The slider opens on the roundest of our models, and has the others too.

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
study = modular.Study("circles", "few_circles", "plain", **given)

# %% tags=["hide-cell"]
import torch
from grokking_book.core import final, pca
from grokking_book.display import (
    Text,
    explorer,
    missed_stages,
    number,
    percent,
    table,
    verdicts,
)
from grokking_book.modular import arithmetic, circles, figures

models = study.subjects("circles")
first = models[0]
p, rows = first.p, first.measure("circles")  # a row for each head, the best first
best = circles.clearest(rows)

# %% tags=["remove-input"]
heads = [circles.clearest(model.measure("circles")) for model in models]
names = [model.run.config.seed if model.run else model.name for model in models]
explorer(
    "Seed",
    dict(zip(names, map(figures.circle_of_circles, models, heads), strict=True)),
    start=max(range(len(heads)), key=lambda index: heads[index]["score"]),
)

# %% tags=["remove-input"]
Text(
    f"Each picture is its model's clearest head ({first.label}). For each seed in turn, one circle explains "
    f"{percent([head['big']['score'] for head in heads])} of the spread of the clusters, and "
    f"{percent([head['small']['score'] for head in heads])} of the spread within them. The small rings have "
    f"{percent([circles.ring_size(head) for head in heads])} "
    f"of the big ring's radius. {study.caveat()}"
)

# %% [markdown]
# The labels are not $x$ and $y$, which would look like a jumble. They are *discrete logarithms*. Zero has none, and its points are green.
#
# With the default settings it is **a circle of circles**: $\log x$ picks a place on the big ring, and $\log y$ a place on the small ring there. Seed 0's is lumpier, because its two components mix two clocks, and seed 2's small rings are too small to see. The rest of the chapter opens up the first seed.
#
# ## Logarithms, from nothing
#
# Pick a number $g$ and keep multiplying by it, modulo $p$. For some choices, called *primitive roots*, the powers visit every non-zero number before they return to 1.

# %%
base = arithmetic.primitive_roots(p)[0]
powers = [pow(base, k, p) for k in range(p - 1)]
print(f"powers of {base} modulo {p}:", *powers)

# %% [markdown]
# The logarithm of $n$ is its place in that list: the $k$ for which $g^k = n$. The list repeats after $p - 1$ steps, so it is really a clock face.

# %% tags=["remove-input"]
figures.clock(p, base)

# %% [markdown]
# On this clock, **multiplying is turning**, because $g^j \cdot g^k = g^{j+k}$. Dividing is turning back. Zero is no power of $g$, and has no place on the face.

# %% tags=["remove-input"]
m, n = powers[-1], powers[1]
j, k = powers.index(m), powers.index(n)
Text(
    f"For example, $\\log {m} = {j}$ and $\\log {n} = {k}$. Turning {j} + {k} places lands on {powers[(j + k) % (p - 1)]}, and ${m} \\cdot {n} \\bmod {p} = {m * n % p}$."
)

# %% [markdown]
# Every primitive root gives a clock that works equally well, with the numbers in another order. Seen from the first clock, another goes round $f$ times as the logarithm goes round once. We call $f$ its **frequency**. A model is free to choose any, so we must search for its base.
#
# ## The embeddings
#
# A model that wants to multiply should put each number at its place on such a clock. Principal component analysis (PCA) finds the plane in which the embeddings vary most, knowing nothing about logarithms.

# %% tags=["remove-input"]
figures.embedding_rings(first)

# %% tags=["remove-input"]
spectrum = torch.tensor(first.measure("embedding")["spectrum"])
top = spectrum.topk(min(2, len(spectrum)))
Text(
    f"In logarithm order, frequencies {' and '.join(str(k + 1) for k in top.indices.tolist())} hold {percent(top.values.sum())} of the variance. "
    f"In counting order, the best two hold {percent(sum(sorted(first.measure('embedding')['counting_spectrum'])[-2:]))}. "
    f"Frequency {top.indices[0] + 1} in base {base} is labelled in base {circles.base_for(int(top.indices[0]) + 1, p)} above. "
    f"The highest frequency, which tells even logarithms from odd, holds {percent(spectrum[-1])}."
)

# %% [markdown]
# The left-hand picture is plain PCA. The right-hand one is **not**: we chose that plane because it turns at the next strongest frequency, and even random vectors look somewhat round when viewed that way. The bars are the fair test. Random embeddings would make them all the same height.
#
# Where a frequency shares a factor with $p - 1$, several numbers land on one point, and the ring becomes a polygon.
#
# ## Finding the head by a score
#
# With enough heads and bases, the eye will find circles anywhere. So we let a number choose. For each head:
#
# 1. Ask every query, and join the head's outputs at the $x$ and $y$ tokens into one vector.
# 2. Keep two principal components, and read them as one complex number.
# 3. Order $x$ and $y$ by logarithm. A steady circle then has all its variance at one frequency of the Fourier transform.

# %%
outputs = circles.head_outputs(first.model, first.data.grid(shots=2))[
    best["layer"], best["head"]
]
plane = torch.view_as_complex(pca(outputs, 2)[0]).view(p, p)[powers][:, powers]
power = (
    torch.fft.fft(plane.mean(1)).abs().square()[1:]
)  # of the clusters' centres, along log x
percent(power.max() / power.sum())

# %% [markdown]
# That is the big ring's score, for the first seed's head in the opening picture. The small rings' score is the same along $\log y$. A head's **circle score** is the least of three numbers: those two scores, and the big ring's radius divided by the small rings'. Points on a line score at most 0.5.

# %% tags=["remove-input"]
table(
    [
        "Head",
        "Circle score",
        "Big ring",
        "Small rings",
        "Small / big radius",
        "Variance shown",
    ],
    [
        [
            f"layer {row['layer'] + 1}, head {row['head'] + 1}",
            *(
                f"{value:.2f}"
                for value in (
                    row["score"],
                    row["big"]["score"],
                    row["small"]["score"],
                    circles.ring_size(row),
                )
            ),
            percent(sum(row["variance"][:2])),
        ]
        for row in rows
    ],
)

# %% [markdown]
# A head that reads mostly $x$ and a little $y$ draws a big ring of small rings. One that reads mostly $y$ draws the same thing inside out, and has a radius ratio above 1. If the ratio is tiny, the head attends almost wholly to $x$, and its small rings show only under the magnifying glass. From about 0.3 they overlap, and however well they score, the picture is a cloud. So we draw the *clearest* head: the best whose rings stay apart. The paper's ratio is about 0.1, by eye.
#
# Is this the mark of a model that generalises, or would any model show it? Here is the clearest head of every seed, then three controls: the same model before training, one trained on only a few tasks, and one trained with no curriculum.

# %% tags=["remove-input"]
controls = [] if study.alone else [first.at(0), *study.compared("few_circles", "plain")]
figures.head_gallery(models + controls)

# %% tags=["remove-input"]
table(
    ["Model", "Circle score", "Matchable queries solved", "On"],
    [
        [
            subject.label + (f", seed {subject.run.config.seed}" if subject.run else ""),
            f"{circles.clearest(subject.measure('circles'))['score']:.2f}",
            percent(subject.measure("shots")[name]["matchable"][-1]),
            figures.LABELS[name],
        ]
        for subject in models + controls[1:]
        for name in ["ood_train" if subject.run else subject.data.hardest]
    ],
)

# %% tags=["remove-input"]
Text(
    "A ring of few points is easier to fit, so each control needs its own baseline. Training takes "
    + " and ".join(
        f"the model with {subject.name} from {circles.clearest(subject.at(0).measure('circles'))['score']:.2f} "
        f"to {circles.clearest(subject.measure('circles'))['score']:.2f}"
        for subject in controls[1:]
    )
    + ". The score ignores noise that averages out round a ring, and how small the inner rings are, so check the picture too."
    if controls
    else "One model has no controls."
)

# %% [markdown]
# With the default settings, the model with few tasks has no clear circle of circles. But another of its heads, whose rings overlap, scores as well as any, as the verdict shows. So clocks alone are no mark of generalising, and claim G7's control fails.
#
# ## Does the picture depend on the task?
#
# Taking logarithms is the same job whatever the rule. Fetching the right example is not. So a first-layer head should draw one picture in every context, and a later head a different one each time.

# %% tags=["remove-input"]
changeable = min(rows, key=lambda row: (-row["layer"], row["stability"]))
figures.head_over_contexts(first, [best, changeable])

# %% tags=["remove-input"]
Text(
    f"Across six contexts, {percent(best['stability'])} of the circle head's variance stays put, and {percent(changeable['stability'])} of the later head's."
)

# %% [markdown]
# ## Components 3 and 4
#
# The first two components are not the whole story. In the paper's model the next two pair up the clusters that are half a turn apart, which is what a clock of even frequency does. The labels keep the base of the head's first two components, so on another clock they look out of order.

# %% tags=["remove-input"]
figures.circle_of_circles(first, best, first=2)

# %% tags=["remove-input"]
later = best["later"]
Text(
    f"They hold {percent(sum(best['variance'][2:]))} of the variance, and score {later['score']:.2f} as a second clock, "
    f"of frequency {later['frequency']} in base {base}. Only an even frequency pairs opposite clusters, and this one "
    f"{'does not' if later['frequency'] % 2 else 'does'}."
)

# %% [markdown]
# Why keep two clocks? On one, neighbouring numbers are close and easily confused. A second, at another frequency, has different neighbours.
#
# ## Watching the circles form
#
# Drag the slider, and compare when the rings appear with when the accuracy rises.

# %% tags=["remove-input"]
frames = {step: figures.circles_forming(first, step) for step in first.over_training()}
explorer("Training step", frames) if frames else Text(
    "A checkpoint has no training history to show."
)

# %% [markdown]
# Bear in mind that the first stages of our curriculum are pure multiplication, which invites the clocks to come early. The control with no curriculum, above, is the evidence on whether they come unprompted.
#
# ## What makes the small rings grow?
#
# The paper does not ask. The head's job at a $y$ token is to fetch the $x$ before it, and the small rings are what it reads of $y$ on the way. Sharper attention needs larger weights, so weight decay should keep it from shutting $y$ out. We train the same model at three weight decays, the last of which is the paper's. These scores were taken during training, after other examples, so they differ a little from those above.

# %% tags=["remove-input"]
by_decay = {} if study.alone else study.series("decays")
runs = [] if study.alone else study.every_seed("circles")
figures.ring_growth(by_decay, runs) if runs else Text("One model has no neighbours.")

# %% tags=["remove-input"]
table(
    [
        "Weight decay",
        "Seeds",
        "Small rings' radius",
        "Circle score",
        "Matchable queries solved",
    ],
    [
        [
            seeds[0].config.train.weight_decay,
            ", ".join(str(run.config.seed) for run in seeds),
            ", ".join(f"{size:.1%}" for size in final(seeds, "rings/size")),
            number(final(seeds, "rings/score"), 2),
            percent(final(seeds, "ood_test/matchable")),
        ]
        for seeds in (*by_decay.values(), runs[len(models) :])
        if seeds
    ],
) if runs else None

# %% [markdown]
# With the default settings, **the small rings grow with weight decay on most seeds**: from 2 to 4% of the big ring at the lowest decay, to 7 to 9% at the paper's. Seed 2 is the exception. There a second head draws the same picture with $x$ and $y$ exchanged, and the two seem to split the work, so that neither needs the other's number.

# %% tags=["remove-cell"]
if study.as_shipped and runs:  # what the prose says of the shipped runs
    sizes = {run.config.seed: round(100 * run.metrics["rings/size"]) for run in runs}
    assert sizes.pop(2) < 2
    assert (min(sizes.values()), max(sizes.values())) == (7, 9)
    assert set((100 * final(by_decay[0.4], "rings/size")).round()) == {2, 3, 4}

# %% [markdown]
# ## What we found
#
# With the default settings, the numbers sit on clocks of their logarithms, and on most seeds one head draws a circle of circles from them. That ends the first paper: [chapter 6](06_implicit_reasoning.ipynb) turns from rules in the prompt to facts in the weights.

# %% tags=["remove-input"]
missed_stages(study.used, "n_tasks", "weight_decay")

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.

# %% tags=["remove-input"]
verdicts(study.judge(modular.CLAIMS[name] for name in ("G7", "G8", "G9")))

# %% [markdown]
# ## Exercises
#
# **1.** A clock of frequency $f$ gives every number its own place only if $f$ shares no factor with $p - 1$. Which frequencies are those, and which base counts round each in order?

# %% tags=["hide-cell"]
import math

{f: circles.base_for(f, p) for f in range(1, p // 2 + 1) if math.gcd(f, p - 1) == 1}

# %% [markdown]
# **2.** Are the strongest frequencies all that the model uses? Keep only the top one, two or three in the embeddings of the non-zero numbers, and score the model again. [Chapter 10](10_open_questions.ipynb) takes this further.

# %% tags=["hide-cell"]
from grokking_book.modular.algorithm import with_frequencies

for count in (1, 2, 3):
    strongest = spectrum.argsort(descending=True)[:count] + 1
    edited = with_frequencies(first.model, strongest.tolist())
    print(
        count,
        "kept:",
        percent(
            modular.score(edited, first.data.sets[first.data.hardest][:128]).summary()[
                first.data.metric
            ]
        ),
    )

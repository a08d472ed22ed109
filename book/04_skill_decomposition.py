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
# A model answers questions about a rule that it has never seen. What steps does it take, and which of its parts takes each?
#
# Start from the outside. We fix one unseen rule $z = ax + by$, show a few examples, and then ask *every* possible query $(x, y)$. Each square below is one query. It is pale if the model is wrong, black if the model and ratio matching are both right, and green if only the model is. The top row has two blocks and the bottom row four: they are the twins of [chapter 3](03_shot_scaling.ipynb), trained alike. Drag the slider to add examples.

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
    "analysed", "deep", "twin", "undirected", "plain", **parameters(globals())
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
import torch
from grokking_book import questions
from grokking_book.core import final, hooks, patch, run_with_cache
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
    spread,
    table,
    verdicts,
)
from grokking_book.modular import arithmetic, figures, oracles, quantities, skills, voting

shallow, deep, twin = (study.subjects(role) for role in ("analysed", "deep", "twin"))
first, both = shallow[0], study.compared("analysed", "deep")
linear = first.data.is_linear


def across(subjects, measurement, *keys):
    """One entry of a stored measurement, with the seeds along the first axis."""
    values = [subject.measure(measurement) for subject in subjects]
    for key in keys:
        values = [value[key] for value in values]
    return np.array(values, dtype=float)


def by_seed(title, rows):
    """A table with a column for each seed. A row is its name, its values and their format."""
    names = [f"Seed {one.run.config.seed}" if one.run else one.name for one in shallow]
    return table(
        [title, *names], [[name, *map(form, values)] for name, values, form in rows]
    )


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
stops = sorted({min(shots, deep[0].data.shots) for shots in (1, 2, 3, 5, 7, 9)})
twins = [deep] if study.alone else [twin, deep]
explorer(
    "Examples",
    {shots: figures.grids_by_seed(twins, shots) for shots in stops},
    start=len(stops) // 2,
)

# %% [markdown]
# **Two blocks rescale one example at a time, and light a few lines. Four blocks also combine examples, and fill the square.**
#
# In this chapter we trace the first of those algorithms to a handful of attention heads. Then we test a guess about the second, and watch it fail.
#
# **Before you start.** You need the task and its two [oracles](glossary.md#oracle), [ratio matching](glossary.md#ratio-matching) and [regression](glossary.md#regression), from [chapter 1](01_task_construction.ipynb). [Chapter 0](00_the_model.ipynb) explains heads, neurons and hooks, and it helps to have read [chapter 3](03_shot_scaling.ipynb). Allow about 50 minutes to read, and 40 for the exercises. A first reading can save 15 by skipping "How does it combine them?", which is easier after chapter 5.
#
# ## The query grid
#
# Why lines? Work modulo 7, and suppose that the only example is $(x, y, z) = (1, 2, 5)$. The query $(2, 4)$ is twice its input, so the answer is twice its $z$: $10$, which is $3$. We never needed $a$ or $b$. The same goes for any multiple $c$ of an example $(x_1, y_1, z_1)$:
#
# $$(x, y) = c\,(x_1, y_1) \;\Rightarrow\; z = c\,z_1.$$
#
# The multiples of an input make a [line](glossary.md#line) through the origin, and a query on an example's line is [matchable](glossary.md#matchable). To draw the [query grid](glossary.md#query-grid), we make $p^2$ prompts that share their examples and differ in their query. Then we keep the last answer to each.

# %% tags=["remove-input"]
code_of(arithmetic.query_grid, skills.solved_queries)

# %% [markdown]
# Here is the grid of ratio matching after that one example, with $x$ across and $y$ up.

# %%
task, context = torch.tensor([2, 5]), torch.tensor([[1, 2]])
grid = arithmetic.query_grid(task, context, p=7)
lit = skills.solved_queries(oracles.ratio_matching, grid, p=7).view(7, 7)
for y in reversed(range(7)):
    print(y, *("#" if lit[x, y] else "." for x in range(7)))

# %% [markdown]
# The line climbs two squares for each step to the right, leaves by the top and comes back in at the bottom. That wrapping is why a line looks like a scatter.
#
# Now look again at the opening figure. Black squares lie on the examples' lines. A little green is luck, since a guess is right one time in $p$. Green that fills the gaps is regression. At five examples, two details stand out. The two-block model of seed 0 has more green than its neighbours: as we shall see, it has picked up part of that skill. And four blocks still miss most of the column $x = 0$. By nine examples they have that too.

# %% tags=["remove-cell"]
if study.as_shipped:
    few, many, full = (
        np.array([skills.solved_queries(one.model, grid, 11).numpy() for one in group])
        for group, shots in ((twin, 5), (deep, 5), (deep, 9))
        for grid in [deep[0].data.grid(shots)]
    )
    assert few.mean(1).max() < 0.55 < 0.85 < many.mean(1).min()
    assert few.mean(1).argmax() == 0
    assert many[:, :11].mean(1).max() < 0.5
    assert full.mean(1).min() > 0.98

# %% [markdown]
# The twins work modulo 11, where a few lines already cover much of the square. A larger modulus leaves more room. Here is a two-block model at the paper's own, beside ratio matching.

# %% tags=["remove-input"]
stops = sorted({min(shots, first.data.shots) for shots in (1, 2, 4, 8, 13, 31)})
explorer(
    "Examples", {shots: figures.query_grids([first], shots) for shots in stops}, start=0
)

# %% tags=["remove-input"]
Text(
    f"We call this model *{first.name}* (depth {first.model.config.layers}, $p = {first.p}$), "
    f"and it is the one that we open up below. {study.caveat()}"
)

# %% [markdown]
# The model lights the oracle's lines, and beyond them only a sprinkling of lucky guesses.

# %% tags=["remove-cell"]
if study.as_shipped:
    model, oracle = (
        skills.solved_queries(solver, first.data.grid(8), first.p)
        for solver in (first.model, oracles.ratio_matching)
    )
    assert model[oracle].float().mean() > 0.98
    assert model[~oracle].float().mean() < 0.07

# %% [markdown]
# ## The three skills, by hand
#
# "Multiply $z$ by $c$" sounds like one step, but a transformer has to build it from attention and MLPs. [He et al. (2024)](bibliography.md) break the work into three skills.
#
# 1. **Map** each number to its [discrete logarithm](glossary.md#discrete-logarithm). Modulo 7 the powers of 3 are $1, 3, 2, 6, 4, 5$: every number but zero. So $\log 2 = 2$ and $\log 5 = 5$. As with ordinary logarithms, multiplying becomes adding.
# 2. **Rescale** an example. Twice $(1, 2, 5)$ has $\log z = \log 5 + \log 2 = 7$. The powers repeat after six steps, so that is $1$, and $z = 3$.
# 3. **Combine** rescaled examples. Add a second example, $(3, 1, 4)$. The query $(1, 6)$ is on neither line, but it is twice the first input plus twice the second. So its answer is $2 \cdot 5 + 2 \cdot 4$, which is $4$.
#
# In general, with one example, and then for a query that is $c_1$ times one input plus $c_2$ times another:
#
# $$\log z = \log z_1 + \log x - \log x_1,$$
#
# $$z = c_1 z_1 + c_2 z_2.$$

# %%
log = {pow(3, k, 7): k for k in range(6)}  # skill 1: map


def rescale(z, c):  # skill 2: multiply, by adding logarithms
    return pow(3, log[z] + log[c], 7)


print("(2, 4) gives", rescale(5, 2))
print("(1, 6) gives", (rescale(5, 2) + rescale(4, 2)) % 7)  # skill 3: combine

# %% [markdown]
# The first two skills make ratio matching. All three make regression. The third is the awkward one: logarithms make products easy but say nothing simple about sums, so a model that adds needs a second way to represent numbers.
#
# ## Which skills does each model have?
#
# A grid shows one task. To be sure, we average over many unseen tasks, and split the queries in two. The matchable ones need skills 1 and 2. The unmatchable ones need skill 3. The third panel is the deep model's two-block twin. The last is a [control](glossary.md#control), trained with no [curriculum](glossary.md#curriculum).

# %% tags=["remove-input"]
groups = [shallow] if study.alone else [shallow, deep, twin, study.subjects("plain")]
tested = first.data.hardest if study.checkpoint else "ood_train"
figures.skill_curves(groups, tested)

# %% [markdown]
# Every model solves the matchable queries, so all can rescale. ([Chapter 5](05_circle_of_circles.ipynb) checks that they use logarithms to do it.) Only with four blocks does the pink line climb on every seed.
#
# The table gives each seed, at the last [shot](glossary.md#shot) unless it says otherwise. The shallow model's rows are for the hardest test, where the inputs are new too. The last row is a control from chapter 3: without the curriculum's lessons on [directions](glossary.md#direction), four blocks find the third skill on only one seed of the three.

# %% tags=["remove-input"]
solved, rest = (
    across(shallow, "shots", first.data.hardest, kind)[:, -1]
    for kind in ("matchable", "unmatchable")
)
beyond, behind = (across(group, "shots", tested, "unmatchable") for group in (deep, twin))
rows = [(f"{first.name}, matchable", solved), (f"{first.name}, unmatchable", rest)]
if not study.alone:
    undirected = final(study.seeded("undirected"), "ood_train/unmatchable")
    rows += [
        ("deep, unmatchable, at 2 shots", beyond[:, 2]),
        ("deep, unmatchable", beyond[:, :10][:, -1]),
        ("its two-block twin, unmatchable", behind[:, :10][:, -1]),
        ("deep without directions, unmatchable", undirected),
    ]
by_seed("Queries solved", [(*row, percent) for row in rows]) if linear else None

# %% [markdown]
# ### A baseline: ruling out
#
# Some pink lines creep above chance. Is that a little of the third skill? Not necessarily. Divide each example by its $x$, to get its [slope](glossary.md#scale-factor-and-slope). Modulo 7 our two examples have slopes $5/1 = 5$ and $4/3 = 6$. The slope depends only on the line:
#
# $$\frac{z}{x} = a + b\,\frac{y}{x}.$$
#
# Unless $b = 0$, different lines have different slopes. So a query on a third line has a slope that is neither 5 nor 6, and a guess is now right one time in five, with no adding at all. *Ruling out* is the baseline to beat.


# %%
def by_elimination(triples, p):
    """Accuracy on unmatchable last queries, by guessing a slope not yet seen."""
    scores = []
    unmatchable = ~oracles.matchable(triples, p)[:, -1]
    for *context, (x, _, z) in triples[unmatchable].tolist():
        seen = {w * pow(u, -1, p) % p for u, _, w in context if u}
        options = seen if len(seen) == 1 else set(range(p)) - seen  # one slope: b = 0
        if x and options:
            scores.append((z * pow(x, -1, p) % p in options) / len(options))
        else:
            scores.append(1 / p)
    return np.mean(scores)


# %% tags=["remove-input"]
reached = [across(group, "shots", tested, "unmatchable")[:, -1] for group in groups]
baselines = [by_elimination(one.data.sets[tested], one.p) for one, *_ in groups if linear]
table(
    ["Unmatchable queries, as in the figure", "The model", "Ruling out", "Chance"],
    [
        [one.label, spread(values), percent(baseline), percent(1 / one.p)]
        for (one, *_), values, baseline in zip(groups, reached, baselines, strict=True)
    ],
) if linear else None

# %% [markdown]
# Four blocks beat the baseline easily. Of all the two-block models, only the twin of seed 0 does.

# %% tags=["remove-cell"]
if study.as_shipped:
    for group in groups:
        assert across(group, "shots", tested, "matchable")[:, -1].min() > 0.95
    above = [(own > line).tolist() for own, line in zip(reached, baselines, strict=True)]
    assert above == [[False] * 3, [True] * 3, [True, False, False], [False]]
    assert reached[1].min() > 0.75
    assert sorted(undirected)[1] < 0.2 < 0.9 < undirected.max()

# %% [markdown]
# ## Where the heads look
#
# Now we go inside. Think what ratio matching needs. The prompt is a flat list, $x\;y\;z\;x\;y\;z \ldots$, so the model must first gather each example's three numbers at one token. Then it must find the example on the query's line. Both are jobs for attention, and they should look different: one reads by *position*, the other by *content*.
#
# Each panel below is one head, on one prompt, and "layer 1" is the attention of block 1. A row is a token, and its dark cells are the tokens that it reads. Here and in the next three figures, the slider changes between the shallow model and the deep one.

# %% tags=["remove-input"]
explorer("Model", {one.label: figures.attention_maps(one) for one in both}, start=0)

# %% [markdown]
# The shallow model has both kinds. Two heads of layer 1 draw stripes beside the diagonal: they read the tokens just before. Two heads of layer 2 draw scattered dots. Look at rows 10 and 25, the $y$ tokens of this prompt's only matchable queries. They read tokens 5 and 17, the $z$ of the example on the same line. The other rows have no such example to find.
#
# One prompt could mislead, so the table averages over many. It gives the best head for each habit. "One back" and "two back" are for whichever of $x$, $y$ and $z$ looks back most. "A few earlier examples" is the weight outside a token's own example, in heads that do not spread it thinly. "Own line" is the weight on the examples that match, for the queries that have any.

# %% tags=["remove-input"]
habits = {
    name: across(shallow, "attention", name)
    for name in ("one_back", "two_back", "earlier", "own_line", "entropy")
}
sparse = np.where(habits["entropy"] < 0.5, habits["earlier"], 0)
weights = {
    "first layer: one back": habits["one_back"][:, 0].max(1),
    "first layer: two back": habits["two_back"][:, 0].max(1),
    "last layer: a few earlier examples": sparse[:, -1].max(1),
    "last layer: the query's own line": habits["own_line"][:, -1].max(1),
}
by_seed("Weight of attention", [(*row, percent) for row in weights.items()])

# %% tags=["remove-input"]
back = np.maximum(*(across(deep, "attention", name) for name in ("one_back", "two_back")))
local = back.max(2).argmax(1) + 1
diffuse = across(deep, "attention", "entropy").mean(2).argmax(1) + 1
None if study.alone else Text(
    f"The deep model's most local head, the best at one or two back, is in layer {spread(local, number)}, and its attention is most "
    f"spread out in layer {' or '.join(map(number, np.unique(diffuse)))}. In the paper those are layers 2 and 4."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert min(values.min() for values in weights.values()) > 0.9
    assert (habits["one_back"][0, 0] > 0.9).sum() == 2
    assert (habits["own_line"][0, 1] > 0.9).sum() == 2
    prompt = first.data.sets[first.data.hardest][:1, :10]
    lines = arithmetic.line_of(prompt[0, :, :2], first.p)
    assert lines[[3, 8]].tolist() == lines[[1, 5]].tolist()
    assert len(lines.unique()) == 8
    _, cache = run_with_cache(first.model, arithmetic.tokens(prompt), ["blocks.1.pattern"])
    looks = cache["blocks.1.pattern"][0].argmax(-1)
    assert looks[[0, 3]][:, [10, 25]].tolist() == [[5, 17]] * 2

# %% [markdown]
# ## What the neurons compute
#
# To tell which examples share its line, the model must work out the ratio $y/x$, which names a line. Is there a neuron, in some block's MLP, that depends on the ratio and nothing else?
#
# Suppose that a neuron gives 1 and 3 on two queries of one line, and 5 and 7 on two of another. Those four values have variance 5. Replace each by the mean of its line, and you get 2, 2, 6 and 6, with variance 4. So the line *explains* four fifths of the neuron. For an activation $h$, that share is
#
# $$\frac{\operatorname{Var}(\text{mean of } h \text{ in its group})}{\operatorname{Var}(h)}.$$
#
# We record each neuron over a whole query grid, which gives a $p \times p$ image. Then we group the queries by $x$, by $y$ or by the ratio, leaving out the row and column of zero.

# %% tags=["remove-input"]
code_of(skills.explained)

# %% tags=["remove-input"]
explorer("Model", {one.label: figures.neuron_gallery(one) for one in both})

# %% [markdown]
# Vertical stripes depend on $x$ alone, and horizontal ones on $y$. A neuron of the ratio is constant along each line, and the deep model has some that pick out a single one: a wrapped line like the one that we printed above. The first four columns are the best cases in their layer, so the fifth shows the median neuron, to keep us honest.
#
# Both models have neurons that the ratio explains almost wholly. But the shallow model's are in layer 2, after its last attention, and so come too late to guide the search.

# %% tags=["remove-input"]
of_ratio = across(deep, "neurons", "ratio")
coverage, of_x = across(deep, "neurons", "coverage").max(1), across(deep, "neurons", "x")
Text(
    f"Say that a neuron belongs to whatever explains over half of it. In the first layer of "
    f"{'your' if study.alone else 'the deep'} model, {spread(of_x[:, 0])} of the neurons belong to $x$. Neurons of the ratio are commonest in layer "
    f"{spread(of_ratio.argmax(1) + 1, number)}, where the paper has them in layer 3. In the layer that covers most, "
    f"{spread(coverage)} of the lines have a neuron that responds strongly to them."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    for one in both:
        images = skills.without_zeros(skills.neuron_images(one.model, one.data))
        assert skills.explained(images, skills.groupings(one.p)["ratio"])[0].max() > 0.95
    images = skills.without_zeros(skills.neuron_images(first.model, first.data))
    assert skills.explained(images, skills.groupings(first.p)["ratio"])[0][0].max() < 0.6

# %% [markdown]
# ## Queries on one line look alike
#
# Single neurons can hide a code that is spread over many. So look at the whole [residual stream](glossary.md#residual-stream), the vector that a token carries from block to block. If it holds the ratio, two queries on one line should have similar states. We take the cosine between every pair of queries' states, and sort the queries by ratio. A line then shows as a red square on the diagonal.

# %% tags=["remove-input"]
explorer("Model", {one.label: figures.similarity(one) for one in both}, start=0)

# %% [markdown]
# The shallow model's squares are there after block 1, just in time for block 2 to search by them. Its second panel is red nearly everywhere, and so barely tells the ratios apart. The pale cross is the lines of the prompt's two examples, the only queries that it can answer. The deep model's squares are clearest after block 2, one block sooner than in the paper. The table measures the *gap*: the mean cosine within a line, less that between lines.

# %% tags=["remove-input"]
gaps = {
    group[0].name: across(group, "similarity", "same")
    - across(group, "similarity", "different")
    for group in groups[:2]
}
by_seed(
    "Gap in the cosine",
    [
        (f"{name}, block {block}", values, decimals)
        for name, gap in gaps.items()
        for block, values in enumerate(gap.T.round(2) + 0, 1)
    ],
)

# %% tags=["remove-cell"]
if study.as_shipped:
    assert (gaps["shallow"].argmax(1) == 0).all()
    assert (gaps["deep"].argmax(1) == 1).all()
    assert across([first], "similarity", "different")[0, 1] > 0.7
    queries = arithmetic.pairs(first.p)
    states = skills.unit_states(first.model, first.data)[1, queries.all(1)]
    apart = queries[queries.all(1)][states @ states.mean(0) < 0.4]
    shown = first.data.grid(2)[0, :-1, :2]
    assert torch.equal(
        *(arithmetic.line_of(one, first.p).unique() for one in (apart, shown))
    )

# %% [markdown]
# ## Which heads matter?
#
# Pictures show what a part does. They do not show that the model needs it. For that we remove the part and see what breaks, which is called [ablation](glossary.md#ablation).
#
# How should we remove a head? Say that one of its outputs is 0.9, 1.0 and 1.1 on three prompts. Setting it to zero would give the next layer a value that it has never met, and might break it for that reason alone. Setting it to 1.0 every time keeps its usual size, and erases only what it says about the prompt. So at each position $t$ we replace the head's output $o$ by its mean over $N$ prompts:
#
# $$o_t \leftarrow \frac{1}{N} \sum_{n=1}^{N} o_t^{(n)}.$$
#
# A [hook](glossary.md#hook) does it: a function that the model calls on an activation, and whose result takes the activation's place. (By convention the heads' output is named `z`, which has nothing to do with our $z$.)

# %% tags=["remove-input"]
code_of(skills.head_means, skills.mean_hooks)

# %% [markdown]
# Let us remove the very first head, which the code, counting from 0, calls `(0, 0)`. The means come from prompts like those of training. The test, all through this section, is on the matchable queries of unseen tasks and inputs.

# %%
model, data = first.model, first.data
means = skills.head_means(model, data.sets[data.familiar][:256])

with hooks(model, skills.mean_hooks(means, removed=[(0, 0)])):
    scores = modular.score(model, data.sets[data.hardest][:512]).summary()
print(f"Without layer 1, head 1: {scores[data.metric]:.0%}")

# %% [markdown]
# That is one cell of the figure below, which does the same for every head and seed. Dark cells are heads that the model cannot do without.

# %% tags=["remove-input"]
explorer(
    "Model", {group[0].label: figures.ablation(group) for group in groups[:2]}, start=0
)

# %% [markdown]
# Every shallow model has two heads in layer 1 that it cannot lose: without either, it is close to chance. On seed 0 they are the two that drew stripes. One of the two is the *circle head*: the head that scores best on [chapter 5](05_circle_of_circles.ipynb)'s test for circles. In layer 2, seed 0's two searching heads partly cover for each other, while the other seeds depend on a single head. And some heads are not needed at all, unlike in the paper, whose two-block model suffers from losing any.
#
# The deep model has more to spare. We keep only its last layer and the three heads below it that matter most, and it still solves most matchable queries. The paper's loses under five points that way, and ours does too on two seeds of the three.

# %% tags=["remove-input"]
each, intact = (across(shallow, "ablation", key) for key in ("each", "intact"))
place = [across(shallow, "circles", 0, key).astype(int) for key in ("layer", "head")]
circle = each[np.arange(len(each)), place[0], place[1]]
whole, kept = (across(deep, "ablation", key) for key in ("intact", "key_heads_only"))
rows = [
    (f"{first.name}, intact", intact),
    (f"{first.name}, without its circle head", circle),
    (f"{first.name}, without its least useful head", each.max((1, 2))),
    *([] if study.alone else [("deep, intact", whole), ("deep, key heads only", kept)]),
]
by_seed("Accuracy", [(*row, percent) for row in rows])

# %% tags=["remove-cell"]
if study.as_shipped:
    assert abs(scores["matchable"] - each[0, 0, 0]) < 0.005
    assert ((each[:, 0] < 0.1).sum(1) == 2).all()
    assert ((each[0, 0] < 0.1) == (habits["one_back"][0, 0] > 0.9)).all()
    assert (circle < 0.1).all()
    assert (place[0] == 0).all()
    searching = each[0, 1][habits["own_line"][0, 1] > 0.9]
    assert 0.5 < searching.min() < searching.max() < 0.9
    assert ((each[1:, 1] < 0.2).sum(1) == 1).all()
    assert each.max((1, 2)).min() > 0.99
    assert kept.min() > 0.7
    assert (whole - kept < 0.05).sum() == 2

# %% [markdown]
# ## Does it ever find the rule?
#
# We solved $(2, 4)$ without finding $a$ or $b$. Does the model skip them too? To ask, we fit a [probe](glossary.md#probe): a linear classifier that tries to read a number from the state at the query, and is then tested on other prompts. We try one after each block, and report the best.
#
# A probe needs two controls. It must fail when the labels are shuffled, and it should succeed on something that we know is there, such as the query's own $x$.

# %% tags=["remove-input"]
targets = {
    "a": ("a", "true"),
    "b": ("b", "true"),
    "the scale factor c, at one shot": ("scale", "true"),
    "control: c, shuffled": ("scale", "shuffled"),
    "control: the query's x": ("x", "true"),
}
read = {name: across(shallow, "probes", *keys).max(1) for name, keys in targets.items()}
by_seed(
    f"A probe reads (chance {percent(1 / first.p)})",
    [(*row, percent) for row in read.items()],
)

# %% [markdown]
# The probes read $x$ perfectly, and $a$ and $b$ hardly better than a guess. Even the scale factor $c$ is barely there. A failed probe shows only that something is not *linearly* readable at that place. But $c$ need not be stored at all: a model can work out the example's slope $z/x$, and multiply it by the query's $x$. [Chapter 10](10_open_questions.ipynb) tests that idea.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert max(*read["a"], *read["b"]) < 0.06
    assert read["the scale factor c, at one shot"].max() < 0.25
    assert read["control: the query's x"].min() > 0.99

# %% [markdown]
# ## How does it combine them?
#
# That accounts for two blocks. What do four blocks do with their examples? The paper names the behaviour and leaves the circuit open, so this section is our own. Its guess is claim X7 in the verdicts.
#
# The textbook way is to **solve from two**: pick two examples on different lines, and solve for $a$ and $b$. Call that the *rival*. Our curriculum teaches the tasks one direction at a time, and that suggests another way, with no adding of answers.
#
# Modulo 7, the rule $2x + 5y$ is also $2\,(x + 6y)$. It has a direction $r = 6$ and a multiplier $s = 2$. Suppose that you guess the direction. Then a single example gives you the multiplier:
#
# $$s = \frac{z}{x + ry}.$$
#
# Guess $r = 1$, and our examples $(1, 2, 5)$ and $(3, 1, 4)$ give $s = 4$ and $s = 1$. They disagree, so the guess was wrong. Guess $r = 6$, and both give $s = 2$. So keep a *channel* for every direction, and **take a vote**: the channel whose examples agree is the true one.
#
# Here is that vote, in a form that a network could hold. Each number is a hand on a [clock](glossary.md#clock), a complex number at the angle of its logarithm. Modulo 7, $\log 2 = 2$ of six steps, so the hand for 2 stands a third of the way round. `frequencies` lists the speeds of several such clocks: think of it as `[1]` until chapter 5.

# %% tags=["remove-input"]
code_of(voting.written_vote)

# %% [markdown]
# Multiplying by `.conj()` turns a hand back, which divides. Then `.sum(1)` adds up the examples' hands in each channel. Hands that agree make a long arrow, and hands that scatter cancel. The longest arrow gives both the direction and $s$. We put this idea to three tests.
#
# **First test: tell it lies.** With true labels both ways are always right, so agreeing with either proves nothing. Wrong labels part them. Among nine examples, a vote outnumbers one lie by eight to one, wherever it is. The rival is ruined by a lie in either of its two examples, and ignores the other seven.
#
# So we lie at each example in turn, and count the places where that spoils the answer. The answer *rests on* that many examples: none for a vote, and exactly two for the rival, whichever two it picks.

# %% tags=["remove-input"]
code_of(voting.rests_on)

# %% tags=["remove-input"]
figures.rivals(deep) if linear else Text("These tests do not apply to your rule.")

# %% [markdown]
# The model is neither. On the left, lies hurt it about as much as they hurt the rival, and far more than the vote. Yet on the right it has no peak at two, so it has no chosen pair. It also goes on improving after the second example, which the rival has no need to do. It pools its examples, and pools them noisily. (The lies are told on their own sample of prompts, so the accuracy with none differs a little from the one above.)

# %% tags=["remove-input"]
if linear:
    accuracy, voted, pair = (
        across(deep, "rivals", "accuracy", name) for name in ("model", "vote", "pair")
    )
    rests = across(deep, "rivals", "relied_on", "model")
    rows = [
        ("solved at 2 shots", beyond[:, 2]),
        ("solved after all the examples", accuracy[:, 0]),
        ("solved with two lies", accuracy[:, 2]),
        ("the same, by solving from two", pair[:, 2]),
        ("the same, by the vote", voted[:, 2]),
        ("right answers that rest on no one example", rests[:, 0]),
        ("right answers that rest on exactly two", rests[:, 2]),
        ("answers that the vote gives too", across(deep, "rivals", "agreement", "all")),
        ("errors that the vote makes too", across(deep, "rivals", "agreement", "errors")),
    ]
by_seed("Unmatchable queries", [(*row, percent) for row in rows]) if linear else None

# %% tags=["remove-cell"]
if study.as_shipped:
    assert abs(accuracy - pair)[:, 2:].max() < 0.1
    assert (voted - accuracy)[:, 2].min() > 0.3
    assert (rests.argmax(1) < 2).all()
    assert (accuracy[:, 0] - beyond[:, 2]).min() > 0.3

# %% [markdown]
# **Second test: transplant the task.** If there are channels, where should we look for them? Take two prompts with the same inputs and different tasks:
#
# | Prompt | Examples | Query | Answer |
# |---|---|---|---|
# | Ours, $2x + 5y$ | 1 2 **5**, 3 1 **4** | 1 6 | 4 |
# | A donor, $x + 5y$ | 1 2 **4**, 3 1 **1** | 1 6 | 3 |
#
# Run ours, but after block $\ell$ give some tokens $t$ the states that they have in the donor's prompt. This is [patching](glossary.md#patching):
#
# $$h_t^{\ell} \leftarrow h_t^{\ell}(\text{donor}).$$
#
# If the answer changes from 4 to 3, those states carried the task. The first function below does the patching, and the second tries each block and each kind of token.

# %% tags=["remove-input"]
code_of(voting.answers_with, voting.transplants)

# %% tags=["remove-input"]
figures.transplants(deep) if linear else None

# %% [markdown]
# The figure is the mean over the seeds, and reads from the bottom up. After block 1 the task sits in the examples' $z$ tokens. Over the other three blocks it moves, bit by bit, to the query's $y$. So those are the two places to look for channels.

# %% tags=["remove-cell"]
if study.as_shipped:
    moved = across(deep, "transplants", "the query's y")
    assert across(deep, "transplants", "every z")[:, 0].min() > 0.95
    assert (np.diff(moved) > 0.05).all()
    assert moved[:, 0].max() < 0.05 < 0.95 < moved[:, -1].min()

# %% [markdown]
# **Third test: turn the channel.** At each of those places we fit a probe that reads the true direction's channel as a clock. Reading it would be a hint. The proof would be to *change* it, and see the answer follow.
#
# In our example the channel holds $s = 2$, and the answer is 4. One step round the clock multiplies by the logarithm's base $g$, here 3. So $s$ becomes 6, and the answer should become $3 \cdot 4$, which is 5:
#
# $$s \to g\,s \;\Rightarrow\; z \to g\,z.$$
#
# `turn` reads the hands from a state (`_shown`), works out how far one step would move them, and writes that change back (`writer`). We hand the turned states to `answers_with`, and `steered` counts the answers that moved as predicted.

# %% tags=["remove-input"]
code_of(quantities.Clock.turn, voting.steered)

# %% [markdown]
# A test that finds nothing may simply be a bad test. So we also try it on the slope $z/x$, which ratio matching uses, and which should be there. Each number is for the best block.

# %% tags=["remove-input"]
sites = {
    (clock, token, test): np.array(
        [
            max(
                row[test] or 0
                for row in one.measure("channels")
                if (row["clock"], row["token"]) == (clock, token)
            )
            for one in deep
        ]
    )
    for token in ("every z", "the query's y")
    for clock in ("channel", "slope")
    for test in ("read", "turned")
    if linear
}
by_seed(
    "Share of the prompts",
    [
        (f"{clock} at {token}: {'read' if test == 'read' else 'steered'}", values, percent)
        for (clock, token, test), values in sites.items()
    ],
) if linear else None

# %% [markdown]
# **We do not find the channels.** At the $z$ tokens the test works: each example's slope can be read there, and turning it steers from a third to nearly all of the answers. But a channel is read on about half of the prompts at best, and steers almost nothing. At the query's $y$ even the slope steers nothing, so the test is silent there.
#
# So the deep model starts from ratio matching's lines and slopes, and combines them in a code that we have not cracked. That is a good problem to take home.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert sites["slope", "every z", "read"].min() > 0.8
    assert 0.3 < sites["slope", "every z", "turned"].min() < 0.4
    assert sites["slope", "every z", "turned"].max() > 0.9
    assert sites["channel", "every z", "read"].max() < 0.6
    assert sites["channel", "every z", "turned"].max() < 0.15
    assert (
        max(sites[one, "the query's y", "turned"].max() for one in ("slope", "channel"))
        < 0.05
    )

# %% [markdown]
# ## What we found
#
# - Two blocks do ratio matching. Block 1 gathers each example and works out its ratio. Block 2 fetches the example with the query's ratio.
# - A few heads carry that algorithm, and no linear probe at the query finds $a$ or $b$.
# - Four blocks also combine examples. They use no fixed pair, and we could not find the vote that we expected.
#
# We have not yet seen how a model divides. That is [chapter 5](05_circle_of_circles.ipynb).

# %% tags=["remove-input"]
Text(
    "<details><summary>Which runs missed a stage of their curriculum</summary>\n\n"
    f"{missed_stages(study.used, 'p', 'depth')}\n\n</details>"
)

# %% [markdown]
# ## Exercises
#
# Replace each `...` and run the cell. Its last line tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_lit_queries(answer):
    for p, inputs in (
        (7, [(1, 2)]),
        (7, [(3, 1), (6, 2)]),
        (11, [(0, 3), (4, 0), (2, 7)]),
        (5, [(0, 0), (4, 3)]),
    ):
        found = answer(inputs, p)
        assert found is not ..., "There is no answer yet."
        grid = arithmetic.query_grid(torch.tensor([1, 1]), torch.tensor(inputs), p)
        lit = skills.solved_queries(oracles.ratio_matching, grid, p)
        wanted = {tuple(query) for query in arithmetic.pairs(p)[lit].tolist()}
        found = {(int(x), int(y)) for x, y in found}
        case = f"After the inputs {inputs}, modulo {p},"
        assert not found - wanted, f"{case} {min(found - wanted)} should not be lit."
        assert not wanted - found, f"{case} {min(wanted - found)} should be lit too."
    return (
        "Each new line adds $p - 1$ queries, so it takes $p + 1$ lines to fill the square."
    )


@exercise
def check_without_layer(answer):
    model, triples = first.model, first.data.sets[first.data.hardest][:24]
    means = skills.head_means(model, triples)
    for layer in (0, model.config.layers - 1):
        found = answer(model, triples, layer)
        removed = [(layer, head) for head in range(model.config.heads)]
        with hooks(model, skills.mean_hooks(means, removed)):
            wanted = modular.predict(model, triples)
        expect(found, wanted, f"the prediction without layer {layer}", tolerance=0.01)
    right = (wanted.argmax(-1) == triples[..., 2]).float().mean()
    return (
        f"Without the heads of its last layer, the model answers {percent(right)} of these queries, "
        f"where chance is {percent(1 / first.p)}."
    )


@exercise
def check_vote(answer):
    random = np.random.RandomState(0)
    for lies in (0, 1, 2):
        for p, a, b in ((11, 2, 5), (11, 0, 7), (13, 9, 0), (13, 4, 4), (11, 10, 3)):
            xs, ratios = random.randint(1, p, 10).tolist(), random.permutation(p).tolist()
            inputs = [(x, x * ratio % p) for x, ratio in zip(xs, ratios, strict=False)]
            *examples, (x, y, z) = [(x, y, (a * x + b * y) % p) for x, y in inputs]
            for place in random.permutation(9)[:lies]:
                u, v, w = examples[place]
                examples[place] = (u, v, (w + 1) % p)
            what = f"{a}x + {b}y mod {p} at ({x}, {y}) with {lies} of 9 labels wrong"
            expect(answer(examples, (x, y), p), z, what)
    return "Your vote shrugs off two lies in nine. Compare that with the model, in the first test."


@exercise
def check_scramble(answer):
    p, triples = first.p, first.data.sets[first.data.hardest][:128]
    given = triples.clone()
    found = answer(given, p)
    assert isinstance(found, torch.Tensor), "Return a tensor of triples."
    assert torch.equal(given, triples), "You changed the original. Work on a copy."
    expect(found[..., :2], triples[..., :2], "the inputs")
    z = found[..., 2]
    assert set(z.flatten().tolist()) == set(range(p)), "Draw z from all of 0 to p - 1."
    for name, other in (("the true ones", triples[..., 2]), ("each other", z.roll(1, 1))):
        commonest = ((z - other) % p).flatten().long().bincount().max() / z.numel()
        assert commonest < 1 / p + 0.2, f"The labels should be independent of {name}."
    lines = arithmetic.line_of(triples[..., :2], p)
    single = (lines[:, :-1] == lines[:, -1:]).sum(1) == 1
    model = modular.predict(first.model, found.long())[single, -1].argmax(-1)
    oracle = oracles.ratio_matching(found.long(), p)[single, -1].argmax(-1)
    return (
        "On the queries with exactly one example on their line, the model agrees with ratio matching "
        f"{percent((model == oracle).float().mean())} of the time, though no rule fits the prompt."
    )


# %% [markdown]
# ### 1. Light the lines (5 minutes)
#
# Given the examples' inputs, as a list of pairs $(x, y)$, return the set of queries that ratio matching can answer.


# %% tags=["exercise"]
def lit_queries(inputs, p):
    return ...


check_lit_queries(lit_queries)

# %% [markdown]
# <details><summary>Hint</summary>
#
# You need no division. Multiply each input by every $c$, and do not forget $c = 0$.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def lit_queries(inputs, p):
    return {(c * x % p, c * y % p) for x, y in inputs for c in range(p)}


check_lit_queries(lit_queries)

# %% [markdown]
# ### 2. Remove a whole layer (15 minutes)
#
# Heads can cover for each other, so removing one at a time understates them. Write your own hook, which replaces *all* the heads of a layer (counted from 0) by their means over these prompts. Return `modular.predict(model, triples)` with that hook in place.


# %% tags=["exercise"]
def without_layer(model, triples, layer):
    return ...


check_without_layer(without_layer)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The activation is named `f"blocks.{layer}.z"`. `run_with_cache(model, arithmetic.tokens(triples), [name])` returns the output and a dictionary of activations. Average over the first axis only. `patch(value)` makes a hook that writes `value`, and `with hooks(model, {name: hook}):` installs it.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def without_layer(model, triples, layer):
    name = f"blocks.{layer}.z"
    _, cache = run_with_cache(model, arithmetic.tokens(triples), [name])
    mean = cache[name].mean(0).to(model.device)
    with hooks(model, {name: patch(mean)}):
        return modular.predict(model, triples)


check_without_layer(without_layer)

# %% [markdown]
# ### 3. Outvote a liar (10 minutes)
#
# You get a list of nine examples $(x, y, z)$, of which up to two are lies, and a query $(x, y)$. Return the true answer. You need no clocks: plain counting will do.


# %% tags=["exercise"]
def vote(examples, query, p):
    return ...


check_vote(vote)

# %% [markdown]
# <details><summary>Hint</summary>
#
# There are only $p^2$ tasks $(a, b)$. Let each example vote for every task that it fits.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def vote(examples, query, p):
    def votes(task):
        return sum((task[0] * x + task[1] * y) % p == z for x, y, z in examples)

    a, b = max(((a, b) for a in range(p) for b in range(p)), key=votes)
    return (a * query[0] + b * query[1]) % p


check_vote(vote)

# %% [markdown]
# ### 4. Take the rule away (10 minutes)
#
# If the shallow model never finds the rule, it should not notice when there is none. Return a copy of `triples`, of shape [prompts, examples, 3], in which every $z$ is drawn at random. The check then asks the model. What do you expect it to answer?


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


# %% Solution tags=["solution", "hide-cell"]
def scramble(triples, p):
    scrambled, random = triples.clone(), torch.Generator().manual_seed(0)
    scrambled[..., 2] = torch.randint(p, triples.shape[:2], generator=random)
    return scrambled


check_scramble(scramble)

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given. G6 fails although the deep model regresses on every seed. It asks for a lead of 30 points over the two-block twin, and seed 0's twin is too good for that. It also asks for chance at two shots, as in the paper, and our model is ahead of the paper's there.

# %% tags=["remove-input"]
claims = [modular.CLAIMS[name] for name in ("G6", "G10", "G11", "G12", "G13", "G14")]
verdicts(study.judge([*claims, questions.CLAIMS["X7"]]))

# %% tags=["remove-cell"]
if study.as_shipped:
    assert ((beyond - behind)[:, -1] < 0.3).tolist() == [True, False, False]
    assert beyond[:, 2].min() > 1 / 11 + 0.1

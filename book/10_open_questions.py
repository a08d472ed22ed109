# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 10. Questions that the paper left open
#
# The reviewers of [He et al. (2024)](bibliography.md) asked for more than its authors could afford at hours of GPU a run. Ours take minutes, so we can try. The biggest question is the simplest: what, exactly, is the model's algorithm?
#
# We reach into the two-block model of [chapter 4](04_skill_decomposition.ipynb) just before its last MLP, find the [clock](glossary.md#clock) that holds the query's $x$, and turn it. If the model's last act is to multiply something by $x$, its answer should turn by the same amount. Then we do the same to $y$.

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
p: int = None  # the modulus, a prime; None keeps each experiment's own
steps: int = None  # training steps

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import questions
from grokking_book.notebook import parameters

study = questions.Study(
    "analysed",
    "memoriser",
    "with_mlps",
    "wide",
    "tall",
    "wide longer",
    "guided cells",
    "unguided cells",
    "encoder line",
    "deep_encoder line",
    "encoder sloped",
    "deep_encoder sloped",
    **parameters(globals()),
)

# %% Imports, the trained runs and a table tags=["hide-cell"]
from dataclasses import replace

import numpy as np
import torch
from grokking_book.core import final
from grokking_book.display import (
    Text,
    code_of,
    exercise,
    expect,
    missed_stages,
    notice,
    number,
    percent,
    spread,
    table,
    verdicts,
)
from grokking_book.modular import algorithm, arithmetic, circles, encoding, quantities
from grokking_book.questions import figures, readings

models = study.subjects("analysed")
first = models[0]
p, base = first.p, arithmetic.primitive_roots(first.p)[0]
frequencies = circles.main_frequencies(first.model)


def measured(name, key):
    return np.array([model.measure(name)[key] for model in models], dtype=float)


def step(value):
    return number(value, otherwise="not reached")


def by_seed(header, rows):
    """A column for each seed. A row is its labels, a way to write a value, and the values."""
    return table(
        [*header, *(f"Seed {seed}" for seed in study.seeds)],
        [[*labels, *map(form, values)] for *labels, form, values in rows],
    )


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
figures.dials(first)

# %% [markdown]
# **The answer follows $x$ step for step and ignores $y$: the model takes the slope $z / x$ of a matching example, and multiplies it by the query's $x$.**

# %% tags=["remove-input"]
Text(
    f"This is the model with $p = {p}$, on tasks that it never saw. One step on a clock multiplies by {base}."
)

# %% [markdown]
# **Before you start.** You need [ratio matching](glossary.md#ratio-matching) from [chapter 1](01_task_construction.ipynb), the clocks of [chapter 5](05_circle_of_circles.ipynb), the hooks of [chapter 0](00_the_model.ipynb), and the fact that multiplying complex numbers adds their angles. The last question also uses [chapter 8](08_concept_encoding.ipynb). The first two questions are the main line, and take about 30 minutes. The other four stand alone, at 5 to 10 minutes each. Allow 30 for the exercises.
#
# ## The algorithm in twenty lines
#
# Take the example $(x, y, z) = (2, 3, 10)$ and the query $(6, 9)$. Ratio matching, as the paper tells it, sees that the query is 3 times the example, and answers $3 \cdot 10 = 30$. That 3 is the [scale factor](glossary.md#scale-factor-and-slope), $c$.
#
# There is another way. The example's $z$ is 5 times its $x$, so answer $6 \cdot 5 = 30$. We call that 5 the **slope**. For an example $(x_i, y_i, z_i)$, the two are one product, bracketed differently:
#
# $$z = \underbrace{\Big(\frac{x}{x_i}\Big)}_{\text{scale}} z_i = x \underbrace{\Big(\frac{z_i}{x_i}\Big)}_{\text{slope}}.$$
#
# Either way, the example must have the same $y / x$ as the query. We say that such inputs lie on one [line](glossary.md#line), and that the query is [matchable](glossary.md#matchable).
#
# From outside you cannot tell the two methods apart. But the second suits a transformer better, because each example can work out its own line and slope before any query arrives. All that is left for the query is to fetch one slope, and multiply.
#
# How does a model multiply and divide modulo $p$? Chapter 5 found each number $n$ on a few clocks, at an angle set by its [discrete logarithm](glossary.md#discrete-logarithm). Write its *hand* on the clock of frequency $f$ as a complex number (chapter 5's $c_f$, renamed because $c$ is taken):
#
# $$u_f(n) = \exp\Big(\frac{2 \pi \mathrm{i} f \log n}{p - 1}\Big).$$
#
# Logarithms add, so multiplying two hands gives the hand of the product. Multiplying by a conjugate turns backwards, which divides. That is enough to write the whole algorithm in NumPy.

# %% tags=["remove-input"]
code_of(algorithm.written_algorithm)

# %% [markdown]
# Skip the handling of zeros at first, and four lines remain. `line` and `slope` are two divisions, which we assign to the first block. `nearest` is a dot product between the query's line and each example's, just as attention would take it. `answer` is one multiplication, for the last MLP.
#
# The program takes nothing from a model but its list of frequencies. We count as *main* those with at least a tenth of the strongest one's variance in the embeddings. Here is our example again, after one on another line. The answer is 30 modulo $p$, which is 1 when $p = 29$.

# %%
prompt = np.array([1, 1, 4,   2, 3, 10,   6, 9]) % p  # fmt: skip
logits = first.model(torch.tensor(prompt)[None].to(study.device))

print("frequencies:", frequencies)
print("written:", algorithm.written_algorithm(prompt, p, frequencies))
print("model:  ", int(logits[0, -1].argmax()))

# %% tags=["remove-input"]
by_seed(
    [f"The two agree, where chance is {percent(1 / p)}"],
    [
        (f"on {kind} queries", percent, measured("agreement", kind))
        for kind in ("matchable", "unmatchable")
    ],
)

# %% [markdown]
# On unseen tasks and inputs, program and model agree wherever an example matches. Be careful with that agreement. Any correct program agrees with a model that is always right, whatever its frequencies or brackets. And where no example matches, our program says nothing about how the model guesses. The real evidence comes from interfering.
#
# ### Are those frequencies all that it uses?
#
# We put the embeddings in the order of their logarithms, take their Fourier transform, erase some frequencies, and transform back. The model reads its answers out with the same embeddings, so both ends change.

# %% tags=["remove-input"]
code_of(algorithm.with_frequencies)

# %% tags=["remove-input"]
figures.frequency_cuts(models)

# %% tags=["remove-input"]
main = [model.measure("frequencies")["main"] for model in models]
Text(
    f"With **only** its {spread([len(one) for one in main], number)} main frequencies, the model solves "
    f"{spread(measured('frequencies', 'only'))} of the matchable queries, against "
    f"{spread(measured('frequencies', 'intact'))} with all. **Without** them it solves "
    f"{spread(measured('frequencies', 'without'))}."
)

# %% [markdown]
# Two clocks hold nearly all of the variance. Removing either one breaks the model, and removing any other does nothing.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert (
        algorithm.written_algorithm(prompt, p, frequencies) == logits[0, -1].argmax() == 1
    )
    assert min(measured("agreement", "matchable")) > 0.99
    for model, own in zip(models, main, strict=True):
        cuts = np.array(model.measure("frequencies")["without_each"])
        at = np.array(own) - 1
        assert len(own) == 2
        assert np.array(model.measure("embedding")["spectrum"])[at].sum() > 0.95
        assert cuts[at].max() < 0.35 < 0.99 < np.delete(cuts, at).min()

# %% [markdown]
# ### Turning a clock
#
# To test one step of the algorithm, we must change one quantity in the middle of the computation and leave the others alone. Turning $x$ in the embeddings would not do: that is just another query, on another line. We have to find its clock later on, in the [residual stream](glossary.md#residual-stream), where it shares one vector with everything else.
#
# Suppose that $p = 29$, where one step doubles a number, and that a state holds $x = 3$. We read the hands that it shows, $u(3)$. We work out where they would be one step on, $u(6)$. Then we add the difference to the state. If the model was about to answer 13, it should now answer 26.
#
# That takes two linear maps, which we fit on training tasks. A *reader* $R$ goes from a state $s$ to the hands, and a *writer* $W$ goes back. To turn by $k$ steps,
#
# $$\begin{aligned} u &= (s - \bar{s}) \, R, \\ s' &= s + \operatorname{Re}\big[\, u \, (\omega^k - 1) \, W \,\big], \end{aligned}$$
#
# where $\bar{s}$ is the mean state, and $\omega = e^{2 \pi \mathrm{i} f / (p - 1)}$ is one step on each clock.

# %% tags=["remove-input"]
code_of(quantities.Clock)

# %% [markdown]
# You can skim `fit`: it finds $R$ and $W$ by linear regression. `_shown` is the first line of the equation, and `turn` is the second. Notice what `turn` is *not* given: the true value of the quantity. It moves whatever the state shows, so it cannot smuggle the right answer in. Let us try it on unseen tasks.

# %%
fitted, tested = quantities.probe_prompts(first.data)  # training tasks, and unseen ones
site = "blocks.1.resid_mid", "query's y"  # just before the last MLP
known = quantities.states_at(first.model, fitted, *site)
states = quantities.states_at(first.model, tested, *site)

clock = quantities.Clock.fit(known, fitted.logs["x"], frequencies, p)
before = quantities.answers_with(first.model, tested, *site, states)
after = quantities.answers_with(first.model, tested, *site, clock.turn(states))
table(
    ["Prompt", *range(1, len(before[:8]) + 1)],
    [
        ["The model's answer", *before[:8].tolist()],
        [f"That times {base}, modulo {p}", *(base * before[:8] % p).tolist()],
        ["Its answer after the turn", *after[:8].tolist()],
    ],
)

# %% [markdown]
# The last two rows match. The opening figure does this for every size of turn, and counts how far the answers move.

# %% tags=["remove-input"]
code_of(quantities.dial)

# %% [markdown]
# ### Does it take each step?
#
# The written algorithm predicts what every such turn should do. Turning the query's *line* is the sharpest test. Each prompt holds a second example, whose $y / x$ is one step further round the clock than the query's. After the turn, the model should fetch that example's slope, and give an answer that is wrong in a precise way.

# %% tags=["remove-input"]
steps_turned = readings.STEPS | {
    "control: the query's y, before the last MLP": readings.DECOY
}
turned = {
    name: readings.at_site(models, "turned", *at) for name, at in steps_turned.items()
}
by_seed(
    ["We turn", "We count answers that"],
    [
        (
            name,
            "use the other example" if at[0] == "line" else f"are multiplied by {base}",
            percent,
            turned[name],
        )
        for name, at in steps_turned.items()
    ],
)

# %% [markdown]
# All four steps behave as written, on every seed. The [control](glossary.md#control) shows that not just any turn will do: $y$ is there to be read, but the model has finished with it. These prompts have no zeros, so the rule for the line $x = 0$, where $y$ must stand in for $x$, is untested.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert torch.equal(after[:8], base * before[:8] % p)
    *real, decoy = turned.values()
    assert np.min(real) > 0.99 > 0.01 > decoy.max()
    assert readings.at_site(models, "read", *readings.DECOY).min() > 0.9
    assert readings.at_site(models, "changed", *readings.DECOY).max() < 0.02
    dial = quantities.dial(first.model, first.data, "x", *site[::-1])
    assert dial.diag().min() > 0.95

# %% [markdown]
# ## Where are the coefficients?
#
# The authors [probed](glossary.md#probe) for the scale factor $c$, and read it on only 15 to 20% of their prompts. Our probes of [chapter 4](04_skill_decomposition.ipynb) do no better. We can now guess why: the model never computes it. But perhaps $c$ is there, on a clock, at some other token?
#
# So we search. We fit a clock for six quantities, at each *site* that could reach the answer: one token, after one attention layer or MLP. The prompts have four examples, of which one matches, and "example's z" is that one's last token. On the left is how often `read` is right. On the right is how often `turn` has the effect that it should if the model computes with that quantity. Both are means over the seeds.

# %% tags=["remove-input"]
figures.site_maps(models)

# %% [markdown]
# Read the left grid downwards, and you can watch the algorithm run. Block 1 leaves a slope at the example and a line at the query. Block 2's attention fetches the slope, and its MLP makes the answer. The *scale* column stays dark in both grids.
#
# Now compare the grids. A cell that is bright on the left and dark on the right holds a quantity that is there but unused, where a probe alone would have misled us. The outlined cells are different: they matter, but a turn there upsets the matching. Before the first MLP, for instance, turning $x$ also moves the query to another line.
#
# The authors' prompts had one example. That is a special case, since $x_i$ is then simply the previous $x$, and $c$ needs no search. The table has both cases, at each seed's best site.

# %% tags=["remove-input"]
tests = {"read": "is read", "turned": "steers the answer"}
best = {
    (quantity, one_shot, test): readings.best_site(models, test, quantity, one_shot, token)
    for quantity, token in (("slope", "query's y"), ("scale", None))
    for one_shot in (False, True)
    for test in ("read", "turned")
}
by_seed(
    ["Quantity", "Examples", "Test"],
    [
        (quantity, "one" if one_shot else "several", tests[test], percent, values)
        for (quantity, one_shot, test), values in best.items()
    ],
)

# %% [markdown]
# With one example, a trace of $c$ does show, and a clock reads it more often than the authors' probes did. Turning it does not steer the answer. At the query's own tokens, it does not change the answer at all.
#
# That is weak evidence, though. We looked for $c$ only linearly, and only at the embeddings' frequencies, and a clock that we can barely read is also one that we can barely turn. So here is a test that needs no probe.
#
# Slide the matching example along its line: $(2, 3, 10)$, then $(4, 6, 20)$, and so on. The slope and the query stay put, while $c$ takes every value. Now average the state that enters the last MLP over those prompts:
#
# $$\tilde{s} = \frac{1}{p - 1} \sum_{m=1}^{p-1} s(m x_i,\, m y_i,\, m z_i).$$
#
# However $c$ was stored, it is gone from $\tilde{s}$. The control multiplies $z_i$ alone, which averages the slope away and keeps $c$.

# %% tags=["remove-input"]
code_of(quantities.accuracy_without)

# %%
left = {
    quantity: [quantities.accuracy_without(one.model, one.data, quantity) for one in models]
    for quantity in ("scale", "slope")
}
by_seed(["Accuracy, with"], [(f"the {q} averaged away", percent, left[q]) for q in left])

# %% [markdown]
# The model does not miss the scale factor at all. Without the slope it is at chance.
#
# The slope also says where the task's $a$ and $b$ went: $z_i / x_i = a + b \, (y_i / x_i)$. The model knows that one combination of them for each line that it has seen, and nothing that would carry over to another line.

# %% tags=["remove-cell"]
if study.as_shipped:
    assert min(left["scale"]) > 0.99 > 0.05 > max(left["slope"])
    assert best["scale", False, "read"].max() < 0.1
    assert best["scale", True, "read"].min() > 0.2
    for token in ("query's x", "query's y"):
        assert readings.best_site(models, "changed", "scale", True, token).max() < 0.01
    assert max(best["scale", one, "turned"].max() for one in (False, True)) < 0.01
    assert (
        min(readings.at_site(models, "read", *at).min() for at in readings.STEPS.values())
        > 0.95
    )

# %% [markdown]
# ## Do the circles come before the jump?
#
# Accuracy on unseen tasks can sit at chance for a long time and then jump. Is anything happening during the wait? A [progress measure](glossary.md#progress-measure) is a number that moves while accuracy does not. Ours reads the embeddings and nothing else: no prompts, and no labels.
#
# On any clock, 2 and 6 are as far apart as 5 and 15, because both pairs have the ratio 3. So if the embeddings $e$ are clocks, the cosine of two of them depends only on their ratio. We ask how much of its variance the ratio explains:
#
# $$\frac{\operatorname{Var}\, \mathbb{E}\big[\cos(e_m, e_n) \mid m / n\big]}{\operatorname{Var}\, \cos(e_m, e_n)}.$$
#
# The control asks the same of the *difference* $m - n$, which is what a clock for adding would show.

# %% tags=["remove-input"]
code_of(circles.clock_progress)

# %%
for name, model in (("untrained", first.at(0).model), ("trained", first.model)):
    shares = circles.clock_progress(model.embed.weight.cpu())
    print(f"{name}: ratio {shares['ratio']:.0%}, difference {shares['difference']:.0%}")

# %% [markdown]
# Now follow it through training. Our [curriculum](glossary.md#curriculum) teaches multiplication first, so with it the clocks are bound to come early. The fair test is the bottom row, which has none. That needs a smaller modulus, whose few pairs of numbers make the measure noisier at the start.

# %% tags=["remove-input"]
cells = {name: study.series(f"{role} cells") for role, name in questions.CURRICULA.items()}
figures.progress({name: one["neither"] for name, one in cells.items()})

# %% [markdown]
# In every panel the green line rises before the orange. To put numbers on that, we say that the clocks have *formed* when the measure reaches 80%, and that accuracy *stirs* when it has come a quarter of the way from chance to 100%.

# %% tags=["remove-input"]
by_seed(
    ["Training", "Step at which"],
    [
        (name, event, step, times)
        for name, one in cells.items()
        for event, times in (
            ("the clocks form", readings.clocks_form(one["neither"])),
            ("accuracy stirs", readings.rises(one["neither"], 0.25)),
        )
    ],
)

# %% [markdown]
# The next section trains three more variants of each run, so we can check the order on all of them. A point above the line had its clocks first.

# %% tags=["remove-input"]
figures.leads(cells)


# %% tags=["remove-input"]
def order(name, one):
    runs = [run for seeds in one.values() for run in seeds]
    formed, stirs = readings.clocks_form(runs), readings.rises(runs, 0.25)
    both = np.isfinite(formed) & np.isfinite(stirs)
    if not both.any():
        return f"{name.capitalize()}, no run gets far enough to show an order."
    return (
        f"{name.capitalize()}, both happen in {both.sum()} of {len(runs)} runs. The clocks are first in "
        f"{(both & (formed < stirs)).sum()}, with a lead of {spread(stirs[both] - formed[both], number)} steps. "
        f"Counting from when the measure stays up for good, they are first in "
        f"{(both & (readings.clocks_settle(runs) < stirs)).sum()}."
    )


Text("\n\n".join(order(name, one) for name, one in cells.items()))

# %% [markdown]
# A measure can come first and still be a poor forecast. If it told us *when* the jump will come, the points of the right-hand panel would lie along a line, and they do not. Nor does it promise a jump: one run forms its clocks and never stirs, so it has no point. Even a model that only memorises its tasks can have clocks, since it must multiply too.

# %% tags=["remove-input"]
lines = readings.encoder_lines(study)
deepest = lines[max(lines)]
few = deepest[min(deepest)]
Text(
    f"For instance, with {max(lines)} blocks and {min(deepest)} training tasks the measure ends at "
    f"{spread(final(few, 'clocks/ratio'))}, and accuracy on unseen tasks at {spread(final(few, readings.UNSEEN))}."
)

# %% tags=["remove-cell"]
if study.as_shipped:
    for one in cells.values():
        runs = [run for seeds in one.values() for run in seeds]
        formed, stirs = readings.clocks_form(runs), readings.rises(runs, 0.25)
        assert (formed < stirs).all()
    stirred = np.isfinite(stirs)  # with no curriculum
    assert (~stirred).sum() == 1
    assert abs(np.corrcoef(formed[stirred], stirs[stirred])[0, 1]) < 0.5
    assert (
        final(few, "clocks/ratio").min() > 0.95 > 0.15 > final(few, readings.UNSEEN).max()
    )

# %% [markdown]
# ## Do rectangles and balanced batches matter?
#
# The paper builds its data with two devices. Under the [rectangle rule](glossary.md#rectangle-rule) of [chapter 1](01_task_construction.ipynb), training tasks come in fours that share their values of $a$ and $b$. In a [balanced batch](glossary.md#balanced-batch), every task gets the same inputs. The authors expected both to affect only the stability of training, but did not test that. The book's recipes use neither.
#
# We train all four combinations. Each seed draws its own tasks, so that one lucky draw cannot decide the matter.

# %% tags=["remove-input"]
figures.devices(cells)

# %% [markdown]
# For speed, we take the step at which accuracy is *half way* from chance to 100%. For stability, we count only the steps backwards. If the loss on unseen tasks goes 2.0, 1.5, 1.8, 1.0, its three changes count as 0, 0.3 and 0. Their mean, 0.1, is the run's **setback**. For losses $L_0$ to $L_n$,
#
# $$\text{setback} = \frac{1}{n} \sum_{t=1}^{n} \max(0,\, L_t - L_{t-1}).$$

# %% tags=["remove-input"]
code_of(readings.setbacks)

# %% tags=["remove-input"]
outcomes = {
    (name, devices): (
        final(runs, readings.UNSEEN),
        readings.rises(runs, 0.5),
        readings.setbacks(runs),
    )
    for name, one in cells.items()
    for devices, runs in one.items()
}
table(
    ["Training", "Devices", "Mean accuracy", "Median step half way", "Mean setback"],
    [
        [*labels, percent(ends.mean()), step(np.median(jumps)), number(back.mean(), 3)]
        for labels, (ends, jumps, back) in outcomes.items()
    ],
)

# %% The same table, seed by seed tags=["hide-cell"]
forms = {"accuracy": percent, "step half way": step, "setback": lambda v: number(v, 3)}
by_seed(
    ["Training", "Devices", "Measure"],
    [
        (*labels, measure, forms[measure], values)
        for labels, found in outcomes.items()
        for measure, values in zip(forms, found, strict=True)
    ],
)

# %% [markdown]
# Rectangles change little. Balanced batches double the time that the curriculum takes, and without it they leave one seed stuck. The two together do not steady training at our size. Compare rows only within one kind of training, since the curriculum's changes of stage are setbacks too. And see how far apart the seeds of one panel can be: three seeds show only large effects.
#
# Why might balancing do harm? A balanced batch of ours holds just two different sequences of inputs, as the paper's does. Each step then says much about how tasks differ, and little about how inputs do. A model that must learn to divide inputs needs the second.

# %% tags=["remove-cell"]
if study.as_shipped:
    guided, unguided = cells
    half = {key: np.median(jumps) for key, (_, jumps, _) in outcomes.items()}
    assert 1.9 < half[guided, "balanced"] / half[guided, "neither"] < 2.4
    assert np.isinf(outcomes[unguided, "balanced"][1]).sum() == 1
    for name in cells:
        assert 0.8 < half[name, "rectangles"] / half[name, "neither"] < 1.25
        assert outcomes[name, "both"][2].mean() > outcomes[name, "neither"][2].mean()

# %% [markdown]
# ## Are MLPs needed?
#
# In the written algorithm, the MLPs do all the multiplying. Can attention stand in? It has a product of its own between queries and keys, and another between weights and values.
#
# Removing the MLPs removes three quarters of our model's weights. To be fair to attention we give them back, once as width and once as depth. All else stays the same, with the smaller modulus of chapter 2. The last panel gives the wide model more time, to tell *slow* from *unable*. It was chosen with the other results in hand, so it is no part of the verdict.

# %%
shapes = readings.shapes(study) | {
    "wide, for 3 × the steps": study.series("wide longer")["longer"]
}
figures.shapes(shapes)

# %% tags=["remove-input"]
by_seed(
    ["Model", "Measure"],
    [
        (f"{name} ({readings.weights(runs[0]):,} weights)" if index == 0 else "", *row)
        for name, runs in shapes.items()
        for index, row in enumerate(
            [
                ("unseen tasks", percent, final(runs, readings.UNSEEN)),
                ("75% of those at step", step, readings.solved_at(runs)),
                ("unseen tasks and inputs", percent, final(runs, readings.HARDEST)),
                ("progress measure", percent, final(runs, "clocks/ratio")),
            ]
        )
    ],
)

# %% [markdown]
# Say that a model generalises if it solves 75% with unseen tasks and inputs. Eight blocks of attention do so on every seed, though more slowly than two with MLPs. Two blocks of attention manage it on one seed in three, or on two with three times the steps. All of them still put their numbers on clocks.
#
# If you try this yourself, watch for two traps:
#
# - **A longer run also has a longer curriculum.** A stage ends when the model passes it, or else at 60% of the run, and the wide model stalls in the last stages until then. Do not expect earlier deadlines or more heads to cure that; the [guide](guide/recipes.md) has more.
# - **The input $(0, 0)$ needs a rule of its own.** Here it is among the unseen inputs, which is why even the model with MLPs stops short of 100% on those.

# %% tags=["remove-cell"]
if study.as_shipped:
    solved = [(final(runs, readings.HARDEST) >= 0.75).sum() for runs in shapes.values()]
    assert solved == [3, 1, 3, 2]
    usual, wide, tall, _ = shapes.values()
    assert readings.solved_at(tall).min() > readings.solved_at(usual).max()
    assert min(final(runs, "clocks/ratio").min() for runs in shapes.values()) > 0.8
    assert all(run.missed_stage for run in wide)

# %% [markdown]
# ## Is concept encoding at work here too?
#
# [Han et al. (2025)](bibliography.md) say that a model learns in context by first working out which task it faces, and then solving that task. Their evidence is that its states cluster by task. Here the task is $(a, b)$, and our algorithm never works it out. So we expect clusters only in a model that has memorised its tasks.
#
# Below are [t-SNE](glossary.md#t-sne) maps of two models' states, just before the last MLP. Both were trained on these four tasks. One had no others, and the other had hundreds.

# %% tags=["remove-input"]
figures.task_maps([study.subjects("memoriser")[0], first])

# %% [markdown]
# The memoriser has a cluster for each task, and the model that generalises mixes them up. A picture like this can mislead, so we borrow both of chapter 8's tests.
#
# - [Decodability](glossary.md#decodability): do a state's ten nearest neighbours vote for its own task? Chance is 25%. We allow only neighbours whose query is on another line, since on the same line the slope alone would give the task away.
# - [Task vectors](glossary.md#task-vector): add the mean state of another task, less that of the prompt's own. Does the model *switch* to the other task's answer?
#
# For the second, if $\mu$ is a task's mean state, the last token's state becomes
#
# $$s' = s + \mu_\text{other} - \mu_\text{own}.$$

# %% tags=["remove-input"]
code_of(encoding.steered)

# %%
points = map(readings.point_name, quantities.stream_points(first.model))
rows, encodings = [], []
for name, one in (("memoriser", study.subjects("memoriser")[0]), ("generaliser", first)):
    encodings.append(found := encoding.task_encoding(one.model, one.data, "id_train"))
    for test in ("decodability", "switched"):
        rows.append([f"{name}: {test}", *map(percent, found[test])])
table(["Model and test", *points], rows)

# %% [markdown]
# The memoriser passes both tests, just after its second attention. The generaliser passes neither, anywhere.
#
# What lies between them? We follow the two numbers across the phase transition of [chapter 2](02_phase_transitions.ipynb), with its smaller modulus, always on the same four training tasks and at the best layer. The top row shows what each model can do. Blue is queries that no example matches, which need a memory of the task. Orange is unseen tasks, which need the general algorithm. In the bottom row, the dotted controls have the tasks' labels shuffled.

# %% tags=["remove-input"]
figures.encoding_lines(lines)

# %% [markdown]
# The encoding fades as tasks are added. In the middle a model can do both things: it solves unseen tasks, and still remembers its own. Its tasks are then only partly decodable, and task vectors move few of its answers. So the two tests follow memory only loosely.
#
# ### A trap: tasks that their slope gives away
#
# Even with the most tasks, the models stay above their controls, for a reason that has nothing to do with memory. The task $z = 3x + 0y$ has the slope 3 on every line. When $b = 0$, the slope *is* the task. So we can make even our generaliser pass both tests, by asking it only about such tasks.

# %%
flat = torch.tensor([[a, 0] for a in range(1, 5)])
data = replace(first.data, tasks={"flat": flat})
fooled = encoding.task_encoding(first.model, data, "flat")
for test in ("decodability", "switched"):
    print(f"{test}: {fooled[test].max():.0%}")

# %% tags=["remove-input"]
tasks = next(iter(lines[2].values()))[0].task.id_tasks[:4].tolist()
Text(
    f"The four tasks behind the curves are {', '.join(str(tuple(task)) for task in tasks)}, and $b = 0$ in "
    f"{sum(b == 0 for _, b in tasks)} of them. So the table also has the models with the most tasks on the first "
    "draw of data with no such task among its four. That check was chosen with the results in hand, so it is no part of the verdict."
)

# %% tags=["remove-input"]
sloped = {
    depth: study.series(f"{role} sloped")["sloped"]
    for depth, role in zip(lines, questions.ENCODERS, strict=True)
}
by_seed(
    ["Blocks", "Training tasks", "Test"],
    [
        (depth, name, test.replace("_", ", "), percent, final(runs, f"id_tasks/{test}"))
        for depth, line in lines.items()
        for name, runs, extra in (
            (min(line), line[min(line)], ()),
            (max(line), line[max(line)], ()),
            (f"{max(line)}, none tested with b = 0", sloped[depth], ("shuffled_switched",)),
        )
        for test in ("decodability", "switched", *extra)
    ],
)

# %% [markdown]
# Without such a task, the models that generalise fall to about chance. The lesson holds for any probe: before you say that a model encodes something, ask whether a simpler quantity gives it away.
#
# Our prediction, X6, asked for a cleaner split, and fails on both sides. With the $b = 0$ task, the models that generalise encode more than it allows. And one six-block memoriser is just under its 90% for decodability, and far under its 50% for task vectors.

# %% tags=["remove-cell"]
if study.as_shipped:
    for test in ("decodability", "switched"):
        assert min(encodings[0][test][2], fooled[test].max()) > 0.85
        for line in lines.values():
            most, fewest = (
                final(line[n], f"id_tasks/{test}") for n in (max(line), min(line))
            )
            assert final(line[max(line)], f"id_tasks/shuffled_{test}").mean() < most.mean()
            assert most.max() < fewest.min()
    assert encodings[1]["decodability"].max() < 0.3
    assert encodings[1]["switched"].max() < 0.05
    for runs in sloped.values():
        assert final(runs, "id_tasks/decodability").max() < 0.31
        assert final(runs, "id_tasks/switched").max() < 0.06
    assert final(deepest[32], readings.UNSEEN).min() > 0.9
    assert final(deepest[32], "id_train/unmatchable").min() > 0.85
    assert 0.88 < final(few, "id_tasks/decodability")[0] < 0.9
    assert final(few, "id_tasks/switched")[0] < 0.4

# %% [markdown]
# ## What we found
#
# - **The algorithm** is slope times $x$, on two clocks. Each of its four steps can be turned by hand.
# - **The coefficient is the slope.** The scale factor is hard to find because the model does not need it.
# - **The clocks come first**, with or without a curriculum. Without one, they do not say when the jump will come, or even that it will.
# - **Rectangles** change little, and **balanced batches** can slow our small models down.
# - **MLPs are not needed**, given depth, but they make learning much quicker.
# - **Memorisers encode their tasks**, and the encoding fades as tasks are added.
#
# The [last page](in_common.ipynb) puts the three papers side by side.
#
# ## Exercises
#
# Replace each `...` and run the cell. The check tells you whether you are right.


# %% The exercises' checks tags=["hide-cell"]
@exercise
def check_by_slope(by_slope):
    for modulus, (a, b) in ((29, (2, 2)), (29, (7, 11)), (13, (5, 9))):
        shown = [(x, y, (a * x + b * y) % modulus) for x, y in ((2, 3), (2, 5), (7, 1))]
        for times in (3, 11):
            for x, y, z in shown:
                query = times * x % modulus, times * y % modulus
                what = f"z for the query {query} after {shown}, modulo {modulus}"
                expect(by_slope(shown, query, modulus), times * z % modulus, what)
    return (
        "You have solved these tasks without ever finding their a or b, as the model does."
    )


@exercise
def check_is_enough(is_enough):
    for modulus in (7, 13, 29):
        copies = [np.array([1, 1, z, 1, 1]) for z in range(1, modulus)]
        for f in range(1, modulus // 2 + 1):
            said = [algorithm.written_algorithm(one, modulus, [f]) for one in copies]
            wanted = said == list(range(1, modulus))
            expect(is_enough(f, modulus), wanted, f"is_enough({f}, {modulus})")
    return (
        "So one clock would do for exact arithmetic. A model's products are only approximate, and on one clock "
        "a small error lands on a neighbour. A second clock gives each number different neighbours."
    )


@exercise
def check_cancel(cancel):
    slope = quantities.Clock.fit(known, fitted.logs["slope"], frequencies, p)
    for k in (1, 3):
        found = cancel(states.clone(), clock, slope, k)
        ways = [
            slope.turn(clock.turn(states, k), -k),
            clock.turn(slope.turn(states, -k), k),
            clock.turn(states, k) + slope.turn(states, -k) - states,
        ]
        assert torch.is_tensor(found), "Return the new states, as a tensor."
        right = any(torch.allclose(found, way, atol=1e-3) for way in ways)
        assert right, f"With k = {k}, x should move {k} on, and the slope {k} back."
    alone, both = (
        (quantities.answers_with(first.model, tested, *site, one) == before).float().mean()
        for one in (clock.turn(states, k), ways[0])
    )
    return (
        f"Turning x alone by {k} steps leaves {percent(alone)} of the model's answers as they were. "
        f"With your second turn, {percent(both)} are unchanged."
    )


# %% [markdown]
# ### 1. The algorithm in whole numbers (10 minutes)
#
# Write the slope method with no clocks. `examples` is a list of triples $(x, y, z)$, and exactly one is on the line of `query`, a pair $(x, y)$. No $x$ or $y$ is zero. Return the answer modulo `p`.


# %% tags=["exercise"]
def by_slope(examples, query, p):
    return ...


check_by_slope(by_slope)

# %% [markdown]
# <details><summary>Hint</summary>
#
# To divide by `x` modulo `p`, multiply by `pow(x, -1, p)`. Make a dictionary from each example's line to its slope, and look the query's line up in it.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def by_slope(examples, query, p):
    slopes = {y * pow(x, -1, p) % p: z * pow(x, -1, p) for x, y, z in examples}  # block 1
    x, y = query
    return slopes[y * pow(x, -1, p) % p] * x % p  # block 2


check_by_slope(by_slope)

# %% [markdown]
# ### 2. When is one clock enough? (10 minutes)
#
# The written algorithm is exact on some single frequencies, and fails on others. Return whether the frequency `f` is enough by itself, modulo `p`. You can experiment with `algorithm.written_algorithm(prompt, p, [f])`, but the rule fits on one line.


# %% tags=["exercise"]
def is_enough(f, p):
    return ...


check_is_enough(is_enough)

# %% [markdown]
# <details><summary>Hint</summary>
#
# The logarithm $k$ sits at place $f k$ modulo $p - 1$. When do two different logarithms share a place? Try $f = 2$ and $p = 7$.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def is_enough(f, p):
    return np.gcd(f, p - 1) == 1  # a shared factor puts several numbers in one place


check_is_enough(is_enough)

# %% [markdown]
# ### 3. Two turns that cancel (10 minutes)
#
# If the last MLP really multiplies $x$ by the slope, you can change both and leave the answer alone. You are given the trained model's `states` just before that MLP, and a fitted `Clock` for each quantity. Return states in which $x$ has moved `k` steps on, but which should give the same answers.


# %% tags=["exercise"]
def cancel(states, x_clock, slope_clock, k):
    return ...


check_cancel(cancel)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Steps add when numbers are multiplied. `turn(states, steps)` returns new states, and its steps may be negative.
#
# </details>


# %% Solution tags=["solution", "hide-cell"]
def cancel(states, x_clock, slope_clock, k):
    return slope_clock.turn(x_clock.turn(states, k), -k)


check_cancel(cancel)

# %% [markdown]
# ## Verdicts
#
# These six claims are **ours**, and not the paper's, so *reproduced* means that our prediction held. They are informed predictions: each was fixed with the help of a tuning seed, before the seeds here were measured, and for X1 and X2 the models' embeddings were already known. [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given.
#
# A run that misses a stage of its curriculum may lack what that stage teaches, so the fold lists any that did. With `scale="quick"`, only the first two questions get a model that is trained for long enough to answer them.

# %% Runs that missed a stage of their curriculum tags=["hide-cell"]
missed_stages(study.used, "p", "depth", "mlp")

# %% tags=["remove-input"]
verdicts(study.judge(questions.CLAIMS[f"X{n}"] for n in range(1, 7)))

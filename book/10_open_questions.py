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
# The reviewers of *Learning to grok* asked for more than its authors could afford at hours of GPU a run. Ours take minutes, so we can try. First: what, exactly, is the algorithm?
#
# Here is the heart of our answer. We reach into the two-block model of [chapter 4](04_skill_decomposition.ipynb) just before its last MLP, find the clock that holds the query's $x$, and turn it. If the model's last act is to multiply something by $x$, its answer should turn by the same amount.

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
p: int = None  # the modulus, a prime; None keeps each experiment's own
steps: int = None  # training steps

# %% tags=["check", "hide-cell"]
from grokking_book import questions
from grokking_book.notebook import parameters

given = parameters(
    scale=scale, seed=seed, device=device, fresh=fresh, n_seeds=n_seeds, p=p, steps=steps
)
study = questions.Study(**given)

# %% tags=["hide-cell"]
import inspect
from dataclasses import replace

import numpy as np
import torch
from grokking_book.core import final
from grokking_book.display import Text, missed_stages, number, percent, table, verdicts
from grokking_book.modular import algorithm, arithmetic, circles, encoding, quantities
from grokking_book.questions import figures, readings

models = study.subjects
first = models[0]
p, base = first.p, arithmetic.primitive_roots(first.p)[0]
frequencies = circles.main_frequencies(first.model)
by_seed = f"Seed{'s' * (len(models) > 1)} {number(study.seeds)}"


def measured(name, key):
    return percent([model.measure(name)[key] for model in models])


# %% tags=["remove-input"]
figures.dials(first)

# %% tags=["remove-input"]
Text(
    f"This is the model with $p = {p}$, on tasks that it never saw. One step on a clock multiplies by {base}. A diagonal "
    "means that the answer follows our hand exactly. A flat line at zero means that the model ignores that clock."
)

# %% [markdown]
# The six claims of this chapter, X1 to X6, are **ours**, and not the paper's. For each we fixed a prediction and its criteria after trial runs on another seed, and before measuring the seeds shown here. X1 and X2 reuse the two-block models of chapter 4, whose embeddings we had already seen. So the predictions are informed ones, and the verdicts test whether they hold up. The chapter builds on chapters 1 to 5, and its last question on [chapter 8](08_concept_encoding.ipynb). With `scale="quick"`, only the first two questions get a model that is trained for long enough to answer them.
#
# ## The algorithm in twenty lines
#
# Ratio matching, as the paper tells it, finds an example $(x_i, y_i, z_i)$ of which the query is $c$ times, and answers $c \, z_i$. The **scale factor** is $c = x / x_i$. But the same product can be bracketed in two ways:
#
# $$z = \Big(\frac{x}{x_i}\Big) \, z_i = x \, \Big(\frac{z_i}{x_i}\Big)$$
#
# Inputs with the same $y / x$ lie on one *line*, and a query is *matchable* if an example shares its line. We call $z_i / x_i$ the **slope** of that line. Take the example $(2, 3, 10)$ and the query $(6, 9)$. One way finds $c = 3$ and answers $3 \cdot 10$. The other finds the slope 5 and answers $6 \cdot 5$. From outside you cannot tell them apart. The second suits a transformer better, because each example can work out its slope before any query arrives.
#
# Here is that second way, written with the clocks of chapter 5. A hand is a complex number, so multiplying turns it forwards and `conj` turns it back.

# %% tags=["remove-input"]
Text(f"```python\n{inspect.getsource(algorithm.written_algorithm)}```")

# %% [markdown]
# All that it takes from a model is the list of frequencies. We count as *main* those with at least a tenth of the strongest one's variance in the embeddings.

# %%
prompt = np.array([1, 1, 4,   2, 3, 10,   6, 9]) % p  # fmt: skip
print("frequencies:", frequencies)
print("written:", algorithm.written_algorithm(prompt, p, frequencies))
print(
    "model:", int(first.model(torch.tensor(prompt)[None].to(study.device))[0, -1].argmax())
)

# %% tags=["remove-input"]
Text(
    f"{by_seed}: on unseen tasks and inputs, the two agree on {measured('agreement', 'matchable')} of the matchable "
    f"queries. On the rest they agree on {measured('agreement', 'unmatchable')}, where chance is {percent(1 / p)}."
)

# %% [markdown]
# Be careful with that agreement. Any correct program agrees with a model that is always right, whatever its frequencies or brackets. And where no example matches, our program says nothing about how the model guesses. The real evidence comes from interfering.
#
# ### Are those frequencies all that it uses?
#
# We take the Fourier transform of the embeddings, in the order of their logarithms, erase some frequencies, and transform back. The model reads its answers out with the same embeddings, so both ends change.

# %% tags=["remove-input"]
figures.frequency_cuts(models)

# %% tags=["remove-input"]
Text(
    f"{by_seed}: with **only** its main frequencies the model solves {measured('frequencies', 'only')} of the matchable "
    f"queries, against {measured('frequencies', 'intact')} with all. **Without** them it solves "
    f"{measured('frequencies', 'without')}."
)

# %% [markdown]
# ### Does it take each step?
#
# To test a step, we need to change one quantity in the middle of the computation and leave the others alone. Turning $x$ in the embeddings would not do: that is just another query, on another line. So we find the quantity's clock later on, in the residual stream.
#
# 1. On training tasks, fit a linear map from the state to the quantity's hands, and another from the hands back to the state.
# 2. On unseen tasks, read the hands, turn them, and write the change back.
#
# The turn is a fixed linear map of the state. It is never told the quantity's true value.

# %%
fitted, tested = quantities.probe_prompts(first.data)
site = "blocks.1.resid_mid", "query's y"  # just before the last MLP
known, states = (quantities.states_at(first.model, one, *site) for one in (fitted, tested))

clock = quantities.Clock.fit(known, fitted.logs["x"], frequencies, p)
before = quantities.answers_with(first.model, tested, *site, states)
after = quantities.answers_with(first.model, tested, *site, clock.turn(states))
print("before:", *before[:10].tolist())
print(f"× {base}:   ", *(base * before[:10] % p).tolist())
print("after: ", *after[:10].tolist())

# %% [markdown]
# The written algorithm predicts what every such turn should do. Turning the query's *line* is the sharpest test. Each prompt holds a second example one step round from the right one, and the model should now fetch that example's slope, and give an answer that is wrong in a precise way.

# %% tags=["remove-input"]
effects = {"line": "uses the other example", "y": f"times {base}, which we do not expect"}
table(
    ["We turn", "The answer that we count", by_seed],
    [
        [
            name,
            effects.get(step[0], f"times {base}"),
            percent(readings.at_site(models, "turned", *step)),
        ]
        for name, step in (
            readings.STEPS | {"control: the query's y, before the last MLP": readings.DECOY}
        ).items()
    ],
)

# %% [markdown]
# ## Where are the coefficients?
#
# The authors probed for the scale factor $c$, and read it on only 15 to 20% of their prompts. Our probes of [chapter 4](04_skill_decomposition.ipynb) do no better. Perhaps $c$ is there, but on a clock, and at another token?
#
# We fit a clock for six quantities at each site that could reach the answer. The prompts have four examples, of which one matches, and "example's z" is that one's last token. On the left is how often the probe is right. On the right is how often a turn of one step has the effect that it should if the model computes with that quantity. Both are means over the seeds.

# %% tags=["remove-input"]
figures.site_maps(models)

# %% [markdown]
# Read the left grid downwards, and you can watch the algorithm run. Block 1 leaves a slope at the example and a line at the query. Block 2's attention fetches the slope, and its MLP makes the answer. The *scale* column stays dark in both grids.
#
# A cell that is bright on the left and dark on the right holds a quantity that is there but unused, where a probe alone would have misled us. The outlined cells are different: they matter, but a turn there upsets the matching. Before the first MLP, for instance, turning $x$ also moves the query to another line. The prompts have no zero, so they leave out the line $x = 0$, on which $y$ must stand in for $x$.
#
# The authors' prompts had one example, and that is a special case: $x_i$ is then simply the previous $x$, so $c$ needs no search.

# %% tags=["remove-input"]
table(
    ["Quantity", "Examples", "Token", "Read", "Steered", "Changed at all"],
    [
        [
            name,
            1 if one_shot else "several",
            token,
            *(
                percent(readings.best_site(models, test, quantity, one_shot, token))
                for test in ("read", "turned", "changed")
            ),
        ]
        for quantity, name, token in (
            ("scale", "scale factor", "query's y"),
            ("scale", "scale factor", "query's x"),
            ("slope", "slope", "query's y"),
        )
        for one_shot in (True, False)
    ],
)

# %% [markdown]
# Each figure is one seed's best layer. With one example, a trace of $c$ does show, and at its best site a clock reads it more often than the authors' probes did. Turning it does not move the answer.
#
# That is weak evidence, though. We looked for $c$ only linearly, and only at the embeddings' frequencies, and a clock that a probe can barely read is also one that we can barely turn. So here is a test that needs no probe. Slide the matching example along its line: $c$ takes every value, while the slope and the query stay put. Average the state that enters the last MLP over those prompts, and $c$ is gone from it, however it was stored. The control averages the slope away, and keeps $c$.

# %%
for quantity in ("scale", "slope"):
    left = [quantities.accuracy_without(one.model, one.data, quantity) for one in models]
    print(f"accuracy with the {quantity} averaged away:", percent(left))

# %% [markdown]
# The slope also says where $a$ and $b$ went: $z_i / x_i = a + b \, (y_i / x_i)$. The model knows that one combination of them for each line that it has seen, and nothing that would carry over to another line.
#
# ## Do the circles come before the jump?
#
# Accuracy on unseen tasks can sit at chance for a long time and then jump. A *progress measure* is a number that moves during the wait. Ours reads the embeddings and nothing else: no prompts, and no labels.
#
# On a clock, the angle between two numbers depends only on their ratio, whatever the frequency. So we take the cosine of every two embeddings, and ask how much of its variance the ratio explains. The control asks the same of their *difference*, which is what a clock for adding would show.

# %%
for name, model in (("untrained", first.at(0).model), ("trained", first.model)):
    shares = circles.clock_progress(model.embed.weight.cpu())
    print(name, {key: percent(share) for key, share in shares.items()})

# %% [markdown]
# Our curriculum teaches multiplication first, so with it the clocks are bound to come early. The fair test is the bottom row, which has none. That needs a smaller modulus, whose few pairs of numbers make the measure noisier at the start.

# %% tags=["remove-input"]
cells = {name: study.cells(role) for role, name in questions.CURRICULA.items()}
figures.progress({name: one["neither"] for name, one in cells.items()})

# %% [markdown]
# We say that the clocks have *formed* when the measure reaches 80%, and that accuracy *stirs* when it has come a quarter of the way from chance to 100%. The next section trains three more variants of each run, so we can check the order on all of them. A point above the line had its clocks first.

# %% tags=["remove-input"]
figures.leads(cells)


# %% tags=["remove-input"]
def order(name, one):
    runs = [run for seeds in one.values() for run in seeds]
    formed, stirs = readings.clocks_form(runs), readings.rises(runs, 0.25)
    both = np.isfinite(formed) & np.isfinite(stirs)
    if not both.any():
        return f"{name.capitalize()}, no run gets far enough to show an order."
    waits = stirs[both] - formed[both]
    return (
        f"{name.capitalize()}, both happen in {both.sum()} of {len(runs)} runs, and the clocks are first in "
        f"{(both & (formed < stirs)).sum()}. Their lead is from {number(waits.min())} to "
        f"{number(waits.max())} steps. Counting from when the measure stays up for good, they are "
        f"first in {(both & (readings.clocks_settle(runs) < stirs)).sum()}."
    )


Text("\n\n".join(order(name, one) for name, one in cells.items()))

# %% [markdown]
# A measure can come first and still be a poor forecast. If it told us *when* the jump will come, the points would lie along a line. A run whose accuracy never stirs has no point at all.
#
# ## Do rectangles and balanced batches matter?
#
# The paper builds its data with two devices. Under the **rectangle rule** of [chapter 1](01_task_construction.ipynb), training tasks come in fours that share their values of $a$ and $b$. In a **balanced batch**, every task gets the same inputs. The authors expected both to affect only the stability of training, but did not test that. The book's recipes use neither.
#
# We train all four combinations. Each seed draws its own tasks, so that one lucky draw cannot decide the matter.

# %% tags=["remove-input"]
figures.devices(cells)

# %% [markdown]
# To put a number on stability, we take how much the loss on unseen tasks goes *up* from each evaluation to the next, counting a fall as zero. The mean of that is a run's **setback**.

# %% tags=["remove-input"]
table(
    ["Training", "Devices", "Final accuracy", "Half way at step", "Setback"],
    [
        [
            name,
            devices,
            percent(final(runs, readings.UNSEEN)),
            number(readings.rises(runs, 0.5)),
            number(readings.setbacks(runs), 3),
        ]
        for name, one in cells.items()
        for devices, runs in one.items()
    ],
)

# %% [markdown]
# Compare rows only within one kind of training, since the curriculum's changes of stage are setbacks too. And compare any gap between rows with the gaps between the seeds of one row.
#
# Why might balancing do harm? A balanced batch of ours holds just two different sequences of inputs, as the paper's does. Each step then says much about how tasks differ, and little about how inputs do. A model that must learn to divide inputs needs the second.
#
# ## Are MLPs needed?
#
# In the written algorithm, the MLPs do all the multiplying. Can attention stand in? It has a product of its own, between queries and keys, and another between weights and values.
#
# Removing the MLPs removes three quarters of our model's weights, so we give them back in two ways: as width, and as depth. All else stays the same, with the smaller modulus of chapter 2. The last panel gives the wide model more time, to tell *slow* from *unable*. We added it after seeing the others, so the verdict leaves it out.

# %% tags=["remove-input"]
shapes = study.shapes() | {"wide, for 3 × the steps": study.longer("wide")}
figures.shapes(shapes)

# %% tags=["remove-input"]
table(
    [
        "Model",
        "Weights",
        "Unseen tasks",
        "Unseen tasks and inputs",
        "75% at step",
        "Clocks",
    ],
    [
        [
            name,
            number(readings.weights(runs[0])),
            percent(final(runs, readings.UNSEEN)),
            percent(final(runs, readings.HARDEST)),
            number(readings.solved_at(runs)),
            percent(final(runs, "clocks/ratio")),
        ]
        for name, runs in shapes.items()
    ],
)

# %% [markdown]
# Read the steps with care. A stage of the curriculum ends when the model passes it, or else at 60% of the run. By default the wide model stalls in the fifth of six stages until about then, so a longer run also keeps it there longer. Ending the stages sooner, or adding heads, [did not help in a trial](guide/recipes.md).
#
# The last column is the progress measure from above: it says whether a model without MLPs still puts its numbers on clocks. By default the input $(0, 0)$ is among the unseen ones. It needs a rule of its own, which is why even the model with MLPs stops short of 100% on those.
#
# ## Is concept encoding at work here too?
#
# Han et al. say that a model learns in context by first working out which task it faces, and then solving that task. Their evidence is that its states cluster by task. Here the task is $(a, b)$.
#
# Below are the states of two models just before the last MLP. Both were trained on these four tasks. One had no others, and the other had hundreds.

# %% tags=["remove-input"]
figures.task_maps([study.memoriser, first])

# %% [markdown]
# We borrow both of chapter 8's tests.
#
# - **Decodability**: do a state's ten nearest neighbours vote for its own task? We allow only neighbours whose query is on another line. On the same line, the slope alone would give the task away.
# - **Task vectors**: add the mean state of another task, less that of the prompt's own. Does the model *switch* to the other task's answer?

# %%
for model in (study.memoriser, first):
    found = encoding.task_encoding(model.model, model.data, "id_train")
    print(f"{model.label}, after each attention and each MLP")
    print("  decodability:", percent(found["decodability"]))
    print("  switched:    ", percent(found["switched"]))

# %% [markdown]
# Now follow those two numbers across the phase transition of [chapter 2](02_phase_transitions.ipynb), with its smaller modulus, always on the same four training tasks and at the best layer. The top row shows what each model can do. An *unmatchable* query of a training task can be answered by remembering the task, and a *matchable* query of an unseen task needs the general algorithm.

# %% tags=["remove-input"]
lines = study.lines()
figures.encoding_lines(lines)

# %% [markdown]
# In the middle, a model can do both: it solves unseen tasks, and still remembers its own. Its tasks are then partly decodable, and task vectors move few of its answers. So the two tests follow memory only loosely.
#
# Even with the most tasks, the models may stay above their controls, and one reason has nothing to do with memory. A task with $b = 0$ has the same slope, $a$, on every line. For such a task, the slope *is* the task. So we can make even the two-block model of chapter 4 pass both tests, by asking it only about those.

# %%
flat = torch.tensor([[a, 0] for a in range(1, 5)])
found = encoding.task_encoding(
    first.model, replace(first.data, tasks={"flat": flat}), "flat"
)
print({test: percent(found[test].max()) for test in ("decodability", "switched")})

# %% tags=["remove-input"]
tasks = next(iter(lines[2].values()))[0].task.id_tasks[:4].tolist()
Text(
    f"The four tasks behind those curves are {', '.join(str(tuple(task)) for task in tasks)}, and $b = 0$ in "
    f"{sum(b == 0 for _, b in tasks)} of them. We noticed such a task in the default runs only after fixing the "
    "criteria, so the verdict stands on those runs. To check the explanation, we train the models with the most "
    "tasks again, on the first draw of data that has no such task among its four."
)

# %% tags=["remove-input"]
table(
    [
        "Blocks",
        "Tasks tested",
        "Decodability (chance 25%)",
        "Switched",
        "Switched, shuffled",
    ],
    [
        [
            depth,
            name,
            *(
                percent(final(runs, f"id_tasks/{test}"))
                for test in ("decodability", "switched", "shuffled_switched")
            ),
        ]
        for (depth, line), role in zip(lines.items(), questions.ENCODERS, strict=True)
        for name, runs in (
            ("as in the curves", line[max(line)]),
            ("none with b = 0", study.sloped(role)),
        )
    ],
)

# %% [markdown]
# ## What we found
#
# With the default settings:
#
# - **The algorithm** is slope times $x$, on two clocks. The four steps that we turned pass on every seed. We did not turn its rule for zeros.
# - **The coefficient is the slope.** The scale factor is hard to find because the model does not need it: averaging it away leaves the answers alone.
# - **The clocks come first**, with or without a curriculum. Without one, they do not say when the jump will come, or even that it will.
# - **Rectangles** change little. **Balanced batches** double the time that the curriculum takes, and without it they leave one seed stuck. Neither steadies training at our size, although three seeds can show only large effects.
# - **MLPs are not needed**, given depth: eight blocks of attention generalise, more slowly. Two blocks do so on one seed in three, or on two with three times the steps.
# - **Memorisers encode their tasks, and the encoding fades as tasks are added.** X6 asked for a cleaner split, and fails on both sides. One six-block memoriser falls short: just, on decodability, and by far on task vectors. And the models with the most tasks keep a trace, because one tested task has $b = 0$. Without such a task they are at their controls.
#
# The [last page](in_common.ipynb) puts the three papers side by side.

# %% tags=["remove-input"]
missed_stages(study.used, "p", "depth", "mlp")

# %% [markdown]
# ## Verdicts
#
# [Chapter 2](02_phase_transitions.ipynb#verdicts) explains how a verdict is given. For these claims, *reproduced* means that our prediction held.

# %% tags=["remove-input"]
verdicts(study.judge(questions.CLAIMS[f"X{n}"] for n in range(1, 7)))

# %% [markdown]
# ## Exercises
#
# **1.** Run the written algorithm on one clock at a time. Which frequencies are enough by themselves, and why do the others fail? The model keeps more than one all the same. What does it have to cope with that the program does not?

# %% tags=["hide-cell"]
# A frequency that shares a factor with p - 1 puts several numbers in one place. Any other is enough for exact
# arithmetic, but the model's products are approximate, and on one clock a small error lands on a neighbour.
prompts = tested.tokens[:100].numpy()
right = circles.by_logarithm(p)[tested.logs["answer"][:100]].numpy()
{
    f: percent(
        np.mean([algorithm.written_algorithm(one, p, [f]) for one in prompts] == right)
    )
    for f in range(1, p // 2 + 1)
}

# %% [markdown]
# **2.** Turn $x$ three steps on and the slope three steps back, both before the last MLP. What should happen to the answers?

# %% tags=["hide-cell"]
# The two turns cancel in the product.
slope = quantities.Clock.fit(known, fitted.logs["slope"], frequencies, p)
both = slope.turn(clock.turn(states, 3), -3)
unchanged = quantities.answers_with(first.model, tested, *site, both) == before
print("unchanged:", percent(unchanged.float().mean()))

# %% [markdown]
# **3.** Are clocks enough for a model to generalise? Take the progress measure of the models on both sides of the phase transition.

# %% tags=["hide-cell"]
# Look for a high measure beside a low accuracy: a memoriser must multiply too.
for depth, line in lines.items():
    for n, runs in line.items():
        print(
            f"{depth} blocks, {n} tasks: measure {percent(final(runs, 'clocks/ratio'))};",
            f"unseen tasks {percent(final(runs, readings.UNSEEN))}",
        )

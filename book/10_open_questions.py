# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 10. How four blocks combine examples
#
# The four-block model of [chapter 3](03_shot_scaling.ipynb) answers queries that no example matches. [He et al. (2024)](bibliography.md#he-et-al-2024) leave open how. It is probably not the textbook way, since the probes of [chapter 4](04_skill_decomposition.ipynb) could not read $a$ or $b$.
#
# Here is the clue. We divide each example's ratio $y/x$ by the query's, and ask how much attention the example gets for each value of that *multiple*.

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
steps: int = None  # training steps
checkpoint: str = ""  # a file in the format of He et al., analysed in place of our models
run: str = ""  # a run of your own to show: a key, a folder or FILE.py:NAME
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import modular, questions
from grokking_book.core import InputError
from grokking_book.notebook import CHECKING, parameters, show

study = modular.Study("deep", "small_unwalked", **parameters(globals()))
own = getattr(study.given.run, "config", study.given.run)
if own and not own.task.is_linear:
    raise InputError(
        "This chapter explains z = ax + by, and `run` has another rule. Try chapters 3 to 5."
    )

# %% Imports and the trained models tags=["hide-cell"]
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
from grokking_book.modular import adding, arithmetic, combining, figures

deep = study.subjects("deep")
first = max(
    deep, key=lambda one: one.measure("combining")["interventions"]["no rule, program"]
)
model, data, p = first.model, first.data, first.p
found = first.measure("combining")
tables = np.array(found["circuit"]["tables"])[found["circuit"]["heads"]]
triples = combining.unmatchable_prompts(data, tested=True)


def tested(models, name):
    return np.array([one.measure("combining")["interventions"][name] for one in models])


# %% tags=["remove-input"]
notice(study)

# %% tags=["remove-input"]
show(
    "Figure 10.1",
    figures.tables(first),
    f"Each head's table: its attention score for each multiple, in the order of their logarithms. The tallest bar that is present wins. The model has {first.label.partition(': ')[2]}. The two heads in red are those of the program below.",
)

# %% [markdown]
# **Heads choose examples by their multiples, and the answer rests on just two. The MLPs draw a straight line through those two, and read the answer off it.** This account is the book's own, so we test each part of it.
#
# **Before you start.** Read chapters 3 to [5](05_circle_of_circles.ipynb), for [lines](glossary.md#line), [clocks](glossary.md#clock) and the two-block program. Allow an hour, exercises included. We follow the clearest of our three runs, seed 2, and the tables show where the others differ.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (
        first.run.config.seed,
        found["circuit"]["layer"],
        found["circuit"]["heads"],
    ) == (2, 1, [0, 1])
    assert (
        min(found["circuit"]["explained"][head] for head in found["circuit"]["heads"])
        > 0.95
    )

# %% [markdown]
# ## Two points fix a straight line
#
# Write $s$ for an example's line $y/x$, and $w$ for its $z/x$. The two-block model fetches $w$ from an example on the query's own line. What if there is none? Dividing the rule by $x$ gives
#
# $$w = a + b\,s.$$
#
# So the points $(s, w)$ lie on a straight line, and any two of them fix the rest. Say that the examples' lines are $c_1$ and $c_2$ times the query's. Then the query's own $w$ is
#
# $$w = w_1 + \lambda\,(w_2 - w_1), \qquad \lambda = \frac{1 - c_1}{c_2 - c_1}.$$
#
# Look at what $\lambda$ depends on: the two multiples, and neither the task nor the query's line. With multiples 2 and 4, it is always $-1/2$. For the task $(3, 5)$ and a query with $s = 1$, the examples have $w_1 = 13$ and $w_2 = 23$, which gives $13 - 10/2 = 8$. And indeed $3 + 5 = 8$.
#
# So a model that always fetches the same few multiples needs only a few fixed formulas, and they serve every task.

# %% [markdown]
# **Exercise 1: extend the line** (5 minutes). Return the query's $w$ modulo $p$, from two examples' multiples and their $w$.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_extend(answer):
    for a, b, s, c1, c2, prime in [
        (3, 5, 1, 2, 4, 29),
        (7, 20, 11, 15, 8, 29),
        (4, 0, 3, 2, 5, 7),
        (1, 10, 6, 9, 3, 11),
    ]:
        w, w1, w2 = ((a + b * c * s) % prime for c in (1, c1, c2))
        expect(
            answer(c1, w1, c2, w2, prime),
            w,
            f"w from {w1} at {c1} and {w2} at {c2}, modulo {prime}",
        )
    return "Multiply that by the query's $x$, and you have the answer."


# %% tags=["exercise"]
def extend(c1, w1, c2, w2, p):
    return ...


check_extend(extend)

# %% [markdown]
# <details><summary>Hint</summary>
#
# To divide by `n` modulo `p`, multiply by `pow(n, -1, p)`.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_extend.solution
def solution(c1, w1, c2, w2, p):
    share = (1 - c1) * pow(c2 - c1, -1, p)
    return (w1 + share * (w2 - w1)) % p


# %% [markdown]
# ## Where the heads look
#
# Why would a head care about multiples? On chapter 5's clocks, multiplying is turning. A head that turns its query by a fixed angle before it compares looks for a fixed multiple of the query's line. Ratio matching is the special case of no turn at all.

# %% tags=["remove-input"]
prompt = triples[0, -7:]
notes = {
    "y/x": arithmetic.line_of(prompt[:, :2], p).tolist(),
    "multiple": combining.multiples(prompt[None], p)[0].tolist(),
}
show(
    "Figure 10.2",
    figures.circuit(first, prompt, notes),
    "The first two blocks, on a prompt whose query no example matches. Compare the multiples that are fetched with Figure 10.1.",
)

# %% [markdown]
# Block 1 gathers each example, just as in the two-block model. In block 2, heads 1 (pink) and 2 (green) each take the example that their table likes best. We found those tables by regressing the heads' attention scores on the multiples, on training tasks.

# %% [markdown]
# **Exercise 2: predict a head** (10 minutes). Given a head's `table`, with a score for each multiple from 0 to $p - 1$, the examples' `lines` and the query's `line`, return the index of the example that the head should fetch.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_fetched(answer):
    lines = arithmetic.line_of(triples[..., :2], p).tolist()
    wanted = tables[0][combining.multiples(triples, p)].argmax(1)
    expect(
        [answer(tables[0], row[:-1], row[-1], p) for row in lines],
        wanted,
        "the examples fetched",
    )
    weights = core.collect(model, arithmetic.tokens(triples), "pattern")[
        found["circuit"]["layer"]
    ]
    looks = weights[:, found["circuit"]["heads"][0], -1, 2::3].argmax(1).numpy()
    return f"On unseen tasks, the real head looks most at your choice in {percent((looks == wanted).mean())} of the prompts."


# %% tags=["exercise"]
def fetched(table, lines, line, p):
    return ...


check_fetched(fetched)

# %% [markdown]
# <details><summary>Hint</summary>
#
# Divide each example's line by the query's, and look that up. `np.argmax` gives the index.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_fetched.solution
def solution(table, lines, line, p):
    return np.argmax([table[own * pow(line, -1, p) % p] for own in lines])


# %% [markdown]
# ## A program in twenty lines
#
# Put the two steps together. The program takes nothing from the model but two tables.

# %% tags=["remove-input"]
code_of(combining.written_regression)

# %% [markdown]
# On true labels any correct program agrees with the model, so that proves nothing. We need prompts on which methods differ. If every $z$ is drawn at random, no rule fits, and each pair of examples points to another answer. Does the model give the one that the program picks?


# %% tags=["remove-input"]
def test_table(tests):
    """A column for each run, with each test's control in brackets."""
    rows = [
        [
            text,
            *(
                f"{percent(a)} ({percent(b)})"
                for a, b in zip(*(tested(deep, name) for name in names), strict=True)
            ),
        ]
        for text, names in tests.items()
    ]
    return table(
        [
            "The model",
            *(f"Seed {one.run.config.seed}" if one.run else one.name for one in deep),
        ],
        rows,
    )


tests = {
    "Attending by the tables alone, it is right": ("tables", "other tables"),
    "With random labels, it gives the program's answer": (
        "no rule, program",
        "no rule, other tables",
    ),
    "With all but the fetched labels wrong, it is right": (
        "all others wrong",
        "one fetched wrong",
    ),
    "With one fetched label wrong, it gives the program's answer": (
        "planted, as predicted",
        "one fetched wrong",
    ),
}
show(
    "Table 10.1",
    test_table(tests),
    f"Unmatchable test queries after eight examples, of which the intact models solve {percent(tested(deep, 'intact'))}. Controls are in brackets: in the first two, each table is shifted one place in Figure 10.1, and the last two are accuracy with one fetched label wrong. Chance is {percent(1 / p)}.",
)

# %% [markdown]
# **On seed 2, the program gives four fifths of the model's answers, wrong ones included.** Six of the eight labels can be wrong with little harm, while one wrong label in the right place moves the answer by just the predicted amount.
#
# In the other two runs the heads follow their tables too, but the program does far worse. Is its formula wrong there, or only its choice of examples? We can let the model choose. Spoil each label in turn, and see which ones a right answer cannot do without.

# %% tags=["remove-input"]
on_two = [one.measure("combining")["rests_on"][2] for one in deep]
tests = {
    "With random labels, it follows the straight line through those two": (
        "no rule, its two",
        "no rule, another two",
    )
}
show(
    "Table 10.2",
    test_table(tests),
    f"The right answers that need exactly two labels, which are {percent(on_two)} of them. The control is the straight line through two other examples.",
)

# %% [markdown]
# **Every run trusts two examples, and draws the same straight line through them.** The runs differ in how they choose the two.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert all(
        0.8 < found["interventions"][name] < 0.85
        for name in ("no rule, program", "all others wrong", "planted, as predicted")
    )
    assert np.sort(tested(deep, "no rule, program"))[1] < 0.5
    assert (tested(deep, "tables") > tested(deep, "intact") - 0.05).all()
    assert min(*on_two, *tested(deep, "no rule, its two")) > 0.75
    assert tested(deep, "no rule, another two").max() < 0.06

# %% [markdown]
# ## Which queries does it miss?
#
# The model has learned the formula for some pairs of multiples and not for others. We find out which, by giving it two examples of a training task. Then we can forecast any query from the lines in its prompt alone: it is solved if an example matches, or if the two heads' best choices make a pair that the model knows.

# %% tags=["remove-input"]
show(
    "Figure 10.3",
    figures.forecast(deep),
    "The forecast uses no label, and never runs the model on these prompts.",
)

# %% [markdown]
# **That is why the model needs eight examples where two would do.** It is waiting for lines that it has a formula for. The forecast is good on two runs, and far too low on the one whose choice of examples we understand least. A query on an axis has no multiples, which explains the empty edges of Figure 3.2.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    gaps = [
        np.subtract(
            one.measure("combining")["forecast"]["curve"],
            one.measure("shots")["ood_test"]["accuracy"],
        )
        for one in deep
    ]
    assert np.min(gaps[0]) < -0.2
    assert np.abs(gaps[1:]).max() < 0.09
    assert found["forecast"]["solved"] > 0.9 > 0.2 > found["forecast"]["failed"]

# %% [markdown]
# ## How does it add?
#
# The formula has a sum in it, and the model holds numbers only as logarithms, which are no good for sums. But there is a way round:
#
# $$w = w_1 \cdot f\Big(\frac{w_2}{w_1}\Big), \qquad f(r) = 1 + \lambda\,(r - 1).$$
#
# Divide, look the ratio up in a table $f$ of 28 entries, and multiply. To test that, we fix a prompt's inputs, give its two examples every pair of values $w_1$ and $w_2$, and ask what the query's [residual stream](glossary.md#residual-stream) depends on.

# %% [markdown]
# **Exercise 3: the part that a group explains** (10 minutes). Given `states` of shape `[prompts, width]` and a group for each, such as its $w_2/w_1$, return for each prompt the mean state of its group, less the mean of all.


# %% tags=["answer-check", "remove-cell"]
@exercise
def check_part(answer):
    prompts, labels = adding.every_two_slopes(
        torch.tensor(first.measure("adding")["multiples"][0]), p, 0
    )
    states = core.collect(model, arithmetic.tokens(prompts), "resid_post", at=-1)[
        found["circuit"]["layer"]
    ]
    shares = {}
    for name in ("ratio", "product"):
        expect(
            part := answer(states, labels[name]),
            adding.part_of(states, labels[name]),
            f"the {name}'s part",
            0.01,
        )
        shares[name] = (
            torch.as_tensor(part).square().sum() / (states - states.mean(0)).square().sum()
        )
    return f"One MLP after the fetch, the ratio's part is {percent(shares['ratio'])} of the variance, and the product's {percent(shares['product'])}."


# %% tags=["exercise"]
def part(states, groups):
    return ...


check_part(part)

# %% [markdown]
# <details><summary>Hint</summary>
#
# `states[groups == group].mean(0)` is one group's mean.
#
# </details>


# %% tags=["solution", "hide-cell"]
@check_part.solution
def solution(states, groups):
    means = torch.stack([states[groups == group].mean(0) for group in groups])
    return means - states.mean(0)


# %% tags=["remove-input"]
show(
    "Figure 10.4",
    figures.adding(first),
    "What the query's state depends on, from the fetch onwards. The product is a control.",
)


# %% tags=["remove-input"]
def at(name, point):
    return np.array([one.measure("adding")[name][: point + 1 or None][-1] for one in deep])


changes = {
    "After the next MLP, the ratio's part removed: right": at("without the ratio", 1),
    "The same with the product's part: right": at("without the product", 1),
    "Before the last MLP, the ratio's part taken from other multiples: their answer": at(
        "swapped, their answer", -2
    ),
}
show(
    "Table 10.3",
    table(
        ["We change the query's state", "Share of prompts, by seed"],
        [[text, percent(values)] for text, values in changes.items()],
    ),
    "The ratio is $w_2/w_1$. In the last row, the other prompt has the same $w_1$ and $w_2$, but needs another $\\lambda$.",
)

# %% [markdown]
# Attention brings $w_1$ and $w_2$. **The next MLP divides them**, and without that ratio the model is at chance. In two runs of three, the ratio's part has become the factor $f$ before the last MLP: take it from a prompt with other multiples, and that prompt's answer comes with it. What is left is to multiply. Every run spends at least two MLPs on all this, and two blocks have only one after the fetch.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    without_ratio, without_product, carried = changes.values()
    assert without_ratio.max() < 0.1 < 0.9 < without_product.min()
    assert (carried > 0.9).sum() == 2

# %% [markdown]
# ## Did we plant it?
#
# Our [curriculum](glossary.md#curriculum) walks along neighbouring lines, so it is no surprise that these heads prefer neighbours. But is the circuit itself our doing? At $p = 11$, a run sometimes finds regression with no walks at all.

# %% tags=["remove-input"]
if study.alone:
    print("One model has no controls.")
else:
    unwalked = study.judged("small_unwalked")
    rows = [
        [
            one.run.config.seed,
            percent(tested([one], "intact")),
            percent(min(circuit["explained"][head] for head in circuit["heads"])),
            *(percent(tested([one], name)) for name in ("tables", "no rule, program")),
            percent(one.measure("combining")["rests_on"][2]),
        ]
        for one in unwalked
        for circuit in [one.measure("combining")["circuit"]]
    ]
    show(
        "Table 10.4",
        table(
            [
                "Seed",
                "Solves",
                "Tables explain",
                "Solves by the tables",
                "Program's answer",
                "Rests on two",
            ],
            rows,
        ),
        f"Four blocks that never saw a walk, on the tests of Tables 10.1 and 10.2. Chance is {percent(1 / unwalked[0].p)}.",
    )

# %% [markdown]
# One run of five finds it. **Its heads follow tables of multiples too, so we did not plant those.** But few of its answers rest on two examples, and the program does not fit it. Trusting just two may well come from our teaching, which would explain why the paper's model survives wrong labels and ours does not.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    [theirs] = [
        one.measure("combining") for one in unwalked if tested([one], "intact") > 0.5
    ]
    assert (
        min(theirs["circuit"]["explained"][head] for head in theirs["circuit"]["heads"])
        > 0.95
    )
    assert max(theirs["rests_on"][2], theirs["interventions"]["no rule, program"]) < 0.3

# %% [markdown]
# ## What stays open
#
# - We know what each MLP computes, but not how its neurons hold the table $f$, nor how they learn which pair of multiples was fetched.
# - On two runs of three, two tables do not tell us which examples the model will use.
# - We have not seen the authors' own model. Give one of their checkpoints as the parameter `checkpoint`, and this chapter runs on it.
#
# [Four smaller questions](small_questions.ipynb) has more that cheap runs can answer.
#
# ## Verdicts
#
# This claim is our own. Its criteria were fixed on other runs, before these were trained. Table 10.2 came afterwards, so it is not scored.

# %% tags=["remove-input"]
show("Verdicts 10", verdicts(study.judge([questions.CLAIMS["X8"]])))

# %% tags=["remove-input"]
None if study.as_shipped else missed_stages(study.used)

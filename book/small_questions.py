# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Four smaller questions
#
# The reviewers of [He et al. (2024)](bibliography.md#he-et-al-2024) asked for more than its authors could afford, at hours of GPU a run. Ours take minutes, so we can try. Each section stands alone, and needs only chapters [1](01_task_construction.ipynb) and [5](05_circle_of_circles.ipynb).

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
save_to: str = ""  # a folder for the figures, tables and verdicts

# %% Check the parameters tags=["check", "hide-cell"]
from grokking_book import questions
from grokking_book.notebook import CHECKING, parameters, show

study = questions.Study(
    "with_mlps",
    "wide",
    "tall",
    "guided cells",
    "unguided cells",
    "encoder line",
    "deep_encoder line",
    **parameters(globals()),
)

# %% Imports and the trained runs tags=["hide-cell"]
import numpy as np
from grokking_book.core import final
from grokking_book.display import (
    code_of,
    missed_stages,
    notice,
    number,
    percent,
    table,
    verdicts,
)
from grokking_book.modular import circles, encoding
from grokking_book.questions import figures, readings

cells = {name: study.series(f"{role} cells") for role, name in questions.CURRICULA.items()}
guided, unguided = cells.values()

# %% tags=["remove-input"]
notice(study)

# %% [markdown]
# ## Do the clocks come before the jump?
#
# Accuracy on unseen tasks can sit at chance for a long time, and then jump. Is anything happening during the wait? A [progress measure](glossary.md#progress-measure) is a number that moves while accuracy does not.
#
# On any [clock](glossary.md#clock), 2 and 6 are as far apart as 5 and 15, because both pairs have the ratio 3. So if the embeddings are clocks, the cosine of two of them depends only on their ratio. We ask how much of its variance the ratio explains. The control asks the same of their difference.

# %% tags=["remove-input"]
code_of(circles.clock_progress)

# %% tags=["remove-input"]
show(
    "Figure Q.1",
    figures.progress(unguided["neither"]),
    f"Two blocks with no curriculum, at $p = {unguided['neither'][0].config.task.p}$.",
)

# %% [markdown]
# **The clocks come first.** But they do not say when the jump will come, and a model that only memorises its tasks can have them too, since it must also multiply.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    assert (
        readings.clocks_form(unguided["neither"])
        < readings.rises(unguided["neither"], 0.25)
    ).all()
    few = readings.encoder_lines(study)[6][12]
    assert final(few, "clocks/ratio").min() > 0.9 > 0.3 > final(few, readings.UNSEEN).max()

# %% [markdown]
# ## Do rectangles and balanced batches matter?
#
# The paper has two rules for drawing its data, and its training failed without them. Under the [rectangle rule](glossary.md#rectangle-rule), training tasks come in fours that share their values of $a$ and $b$. In a [balanced batch](glossary.md#balanced-batch), every task gets the same inputs. The book's recipes use neither. We expected that they would only make training steadier.

# %% tags=["remove-input"]
half = {
    (name, rules): np.median(readings.rises(runs, 0.5))
    for name, own in cells.items()
    for rules, runs in own.items()
}
rows = [
    [
        name,
        rules,
        percent(final(runs, readings.UNSEEN).mean()),
        number(half[name, rules]),
        number(readings.setbacks(runs).mean(), 3),
    ]
    for name, own in cells.items()
    for rules, runs in own.items()
]
show(
    "Table Q.1",
    table(
        [
            "Training",
            "Rules",
            "Last accuracy",
            "Step at half accuracy",
            "Mean rise in loss",
        ],
        rows,
    ),
    "Unseen tasks. The last column counts a fall in the loss as zero, so it measures unsteadiness.",
)

# %% [markdown]
# **We were wrong, at our size.** Rectangles change little. Balanced batches double the time that the curriculum takes, and the two together steady nothing. A balanced batch of ours holds just two sequences of inputs, so each step says little about how inputs differ, and that is what a model needs in order to learn to divide.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    name = next(iter(cells))
    assert 1.9 < half[name, "balanced"] / half[name, "neither"] < 2.4
    for name, own in cells.items():
        assert 0.8 < half[name, "rectangles"] / half[name, "neither"] < 1.25
        assert (
            readings.setbacks(own["both"]).mean() > readings.setbacks(own["neither"]).mean()
        )

# %% [markdown]
# ## Are MLPs needed?
#
# In chapter 5's program, the MLPs do all the multiplying. Can attention stand in? It has a product of its own between queries and keys, and another between weights and values. Removing the MLPs removes three quarters of the weights, so we give those back, once as width and once as depth.

# %% tags=["remove-input"]
shapes = readings.shapes(study)
show(
    "Figure Q.2",
    figures.shapes(shapes),
    "Unseen tasks and inputs, with a line for each seed. The deep model has eight blocks, and the others two.",
)

# %% [markdown]
# **Given depth, attention alone generalises**, though more slowly. With two blocks it is slow and unreliable.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    usual, wide, tall = shapes.values()
    assert [(final(runs, readings.HARDEST) >= 0.75).sum() for runs in shapes.values()] == [
        3,
        1,
        3,
    ]
    assert readings.solved_at(tall).min() > readings.solved_at(usual).max()

# %% [markdown]
# ## Is concept encoding at work here too?
#
# [Han et al. (2025)](bibliography.md#han-et-al-2025) say that a model learns in context by first working out which task it faces. But ratio matching never works out $(a, b)$. So we expect the task to be encoded only in a model that has memorised its tasks.
#
# We borrow two tests from [chapter 8](08_concept_encoding.ipynb), always on the same four training tasks. [Decodability](glossary.md#decodability) asks whether a state's nearest neighbours have its task, where chance is 25%. The other adds the difference between two tasks' mean states, and counts the answers that *switch* to the other task's.

# %% tags=["remove-input"]
code_of(encoding.steered)

# %% tags=["remove-input"]
lines = readings.encoder_lines(study)
show(
    "Figure Q.3",
    figures.encoding_lines(lines),
    "Across the phase transition of [chapter 2](02_phase_transitions.ipynb). Each test is at its best layer.",
)

# %% [markdown]
# **Memorisers encode their tasks, and the encoding fades as the general method takes over.** We had predicted a decodability of 90% in memorisers, though, and two runs of three fall short of that, so our claim counts as refuted. One trap is worth knowing. A task with $b = 0$ has the same $z/x$ on every line, so even a ratio matcher would seem to encode it. None of our four is such a task.

# %% tags=["prose-check", "remove-cell"]
if CHECKING:
    for line in lines.values():
        fewest, most = (
            final(line[pick(line)], "id_tasks/decodability") for pick in (min, max)
        )
        assert most.max() < 0.4 < 0.7 < fewest.min()
    assert (final(lines[2][4], "id_tasks/decodability") < 0.9).sum() == 2

# %% [markdown]
# ## Verdicts
#
# These are our own predictions. The [scorecard](scorecard.ipynb) says how a verdict is given.

# %% tags=["remove-input"]
show("Verdicts Q", verdicts(study.judge(questions.CLAIMS[f"X{n}"] for n in range(3, 7))))

# %% tags=["remove-input"]
None if study.as_shipped else missed_stages(study.used, "p", "depth", "mlp")

"""Claims about what training needs, and what comes first in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.book.claims import Finding, final
from ...core.book.phrases import in_turn, number, spread, when
from ...core.store.run import Run
from ...modular.claims.common import SMALL
from ...modular.phases import THRESHOLD
from ..experiments import CURRICULA, Study
from ..readings import FORMED, HARDEST, UNSEEN, clocks_form, rises, setbacks, shapes, solved_at, weights
from .mechanism import claim

TWO_SETTINGS = (
    "p = 13 with the curriculum and p = 7 without, where larger moduli do not train. Accuracy is on unseen tasks "
    "with seen inputs, and each seed draws its own tasks and inputs."
)


def _all(*groups: Mapping[Any, list[Run]]) -> list[Run]:
    return [run for group in groups for runs in group.values() for run in runs]


@claim(
    "X3",
    "The clocks form before accuracy on unseen tasks begins to rise.",
    paper="The share of the embeddings' cosines that the ratio of two numbers explains gets high while accuracy is "
    "still near chance, even when no curriculum teaches multiplication first.",
    criteria=[
        "with no curriculum, the measure reaches 0.8 before accuracy has come a quarter of the way from chance to "
        "100%, and accuracy ends above 75%",
        "the same holds with the curriculum",
        "the same measure for the difference of two numbers never reaches 0.8",
    ],
    departures=f"{TWO_SETTINGS} The models are small, and are trained with Muon.",
    section="Do the circles come before the jump?",
)
def progress(study: Study) -> Finding:
    runs = {role: study.series(f"{role} cells")["neither"] for role in ("unguided", "guided")}
    control = max(run.curve("clocks/difference").max() for run in _all(runs))
    return Finding(
        " ".join(
            f"{CURRICULA[role].capitalize()}, the clocks form {when(clocks_form(seeds))}, and accuracy "
            f"stirs {when(rises(seeds, 0.25))}."
            for role, seeds in runs.items()
        ),
        f"The difference explains at most {control:.2f}, in any run at any step.",
        [
            *(
                ((clocks_form(seeds) < rises(seeds, 0.25)) & (final(seeds, UNSEEN) > THRESHOLD)).all()
                for seeds in runs.values()
            ),
            control < FORMED,
        ],
        _all(runs),
    )


@claim(
    "X4",
    "The rectangle rule and balanced batches affect only how steady training is.",
    paper="As the authors expected: with or without them a model generalises as well and about as soon, and with "
    "them it has smaller setbacks.",
    criteria=[
        "in each setting, the four combinations' mean final accuracies are above 75% and within 10 points, "
        "while the loss on unseen tasks has smaller setbacks with both than with neither",
        "in each setting, their median steps to come half way from chance to 100% are within a factor of 1.5",
    ],
    departures=f"{TWO_SETTINGS} A batch holds two sequences for each of 32 tasks, where the paper's holds two for "
    "each of 512. The models are small, and are trained with Muon.",
    section="Do rectangles and balanced batches matter?",
)
def devices(study: Study) -> Finding:
    cells = {name: study.series(f"{role} cells") for role, name in CURRICULA.items()}
    ends = {name: np.array([final(runs, UNSEEN).mean() for runs in one.values()]) for name, one in cells.items()}
    jumps = {name: np.array([np.median(rises(runs, 0.5)) for runs in one.values()]) for name, one in cells.items()}
    return Finding(
        " ".join(
            f"{name.capitalize()}, the four combinations' mean accuracies are {spread(ends[name])}, and their median "
            f"runs are half way {when(jumps[name])}. The mean setback is {number(setbacks(one['neither']).mean(), 3)} "
            f"with neither device, and {number(setbacks(one['both']).mean(), 3)} with both."
            for name, one in cells.items()
        ),
        "With neither, the seeds are half way "
        + in_turn(f"{when(rises(one['neither'], 0.5))} {name}" for name, one in cells.items())
        + ".",
        [
            all(values.min() > THRESHOLD and np.ptp(values) <= 0.1 for values in ends.values())
            and all((setbacks(one["both"]) < setbacks(one["neither"])).all() for one in cells.values()),
            all(np.isfinite(steps).all() and steps.max() <= 1.5 * steps.min() for steps in jumps.values()),
        ],
        _all(*cells.values()),
    )


@claim(
    "X5",
    "MLPs speed learning, but attention alone can generalise.",
    paper="With as many weights in attention alone, a model solves unseen tasks too, even with two blocks. It takes "
    "longer.",
    criteria=[
        "an attention-only shape solves 75% of the matchable queries of unseen tasks and inputs, "
        "and the model with MLPs reaches 75% on unseen tasks in under half the steps of either shape",
        "the attention-only shape with two blocks solves them",
    ],
    departures="Every shape has the recipe that was tuned for the model with MLPs, at p = 13. LayerNorm and softmax "
    f"remain, and neither is linear. {SMALL}",
    section="Are MLPs needed?",
)
def attention_only(study: Study) -> Finding:
    control, wide, tall = shapes(study).values()
    solves = [(final(runs, HARDEST) >= THRESHOLD).all() for runs in (wide, tall)]

    def told(runs: list[Run]) -> str:
        return (
            f"({weights(runs[0]):,} weights) solves {spread(final(runs, HARDEST))} on unseen tasks and inputs, and "
            f"reaches 75% on unseen tasks {when(solved_at(runs))}."
        )

    return Finding(
        f"The wide model {told(wide)} The deep one {told(tall)}",
        f"The model with MLPs {told(control)}",
        [any(solves) and 2 * solved_at(control) < np.minimum(solved_at(wide), solved_at(tall)), solves[0]],
        wide + tall,
        controls=control,
    )

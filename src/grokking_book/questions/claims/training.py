"""Claims about what training needs, and what comes first in it."""

import numpy as np

from ...core.book.claims import Finding, claims_of, final, runs_in, until_the_end
from ...core.book.criteria import Measure
from ...core.book.phrases import decimals, in_turn, number, points, spread, when
from ...modular.claims.common import SMALL
from ...modular.phases import THRESHOLD
from ..experiments import CURRICULA, Study
from ..readings import HARDEST, UNSEEN, clocks_form, rises, setbacks, shapes, solved_at

claim = claims_of("small_questions", ours=True)
TWO_SETTINGS = (
    "p = 13 with the curriculum and p = 7 without, where larger moduli do not train. Accuracy is on unseen tasks "
    "with seen inputs, and each seed draws its own tasks and inputs. The models are small, and are trained with Muon."
)


@claim(
    "X3",
    "The clocks form before accuracy on unseen tasks begins to rise.",
    topic="clocks before accuracy",
    paper="The share of the embeddings' cosines that the ratio of two numbers explains reaches 80% before accuracy has "
    "come a quarter of the way from chance, even when no curriculum teaches multiplication first.",
    departures=TWO_SETTINGS,
    section="Do the clocks come before the jump?",
)
def progress(study: Study) -> Finding:
    groups = {CURRICULA[role]: study.series(f"{role} cells")["neither"] for role in ("unguided", "guided")}
    unguided, guided = (
        (
            Measure(
                f"the clocks' lead in steps {name}",
                until_the_end(rises(runs, 0.25), runs) - until_the_end(clocks_form(runs), runs),
                number,
            )
            > 0
        ).given(Measure(f"the last accuracy {name}", final(runs, UNSEEN)) > THRESHOLD)
        for name, runs in groups.items()
    )
    control = max(run.curve("clocks/difference").max() for run in runs_in(groups))
    return Finding(
        [unguided],
        [guided],
        control=f"The difference of two numbers explains at most {control:.0%}, in any run at any step.",
        runs=runs_in(groups),
    )


@claim(
    "X4",
    "The rectangle rule and balanced batches affect only how steady training is.",
    topic="the two sampling rules as aids to stability alone",
    paper="With or without them a model generalises as well and about as soon. With them, its loss rises less often.",
    departures=f"{TWO_SETTINGS} A batch holds two sequences for each of 32 tasks, where the paper's holds two for "
    "each of 512.",
    section="Do rectangles and balanced batches matter?",
)
def devices(study: Study) -> Finding:
    point, details, grids = [], [], {name: study.series(f"{role} cells") for role, name in CURRICULA.items()}
    for name, cells in grids.items():
        ends = np.ptp([final(runs, UNSEEN) for runs in cells.values()], axis=0)
        jumps = np.array([until_the_end(rises(runs, 0.5), runs) for runs in cells.values()])
        steadier = setbacks(cells["both"]) / setbacks(cells["neither"]).clip(1e-9)
        point += [
            Measure(f"the mean rise in loss with both rules over that with neither, {name}", steadier, decimals) < 1,
            Measure(f"the range of the four combinations' accuracies {name}", ends, points) <= 0.1,
        ]
        details += [
            Measure(f"the slowest one's time over the quickest's {name}", jumps.max(0) / jumps.min(0), decimals) <= 1.5
        ]
    neither = in_turn(f"{when(rises(cells['neither'], 0.5))} {name}" for name, cells in grids.items())
    return Finding(
        point, details, control=f"With neither rule, accuracy is half way {neither}.", runs=runs_in(*grids.values())
    )


@claim(
    "X5",
    "MLPs speed learning, but attention alone can generalise.",
    topic="generalisation without MLPs",
    paper="With as many weights in attention alone, a model solves unseen tasks too, even with two blocks. It takes "
    "longer.",
    departures="Every shape has the recipe that was tuned for the model with MLPs, at p = 13. LayerNorm and softmax "
    f"remain, and neither is linear. {SMALL}",
    section="Are MLPs needed?",
)
def attention_only(study: Study) -> Finding:
    usual, wide, tall = shapes(study).values()
    with_mlps, *without = (until_the_end(solved_at(runs), runs) for runs in (usual, wide, tall))
    return Finding(
        [
            Measure(
                "eight attention blocks' accuracy on matchable queries of unseen tasks and inputs", final(tall, HARDEST)
            )
            >= THRESHOLD,
            Measure(
                "the quicker attention-only shape's time to 75%, over that with MLPs",
                np.min(without, 0) / with_mlps,
                decimals,
            )
            > 2,
        ],
        [Measure("the accuracy of two wide attention blocks", final(wide, HARDEST)) >= THRESHOLD],
        [Measure("the accuracy of two blocks with MLPs", final(usual, HARDEST)) >= THRESHOLD],
        f"With MLPs, 75% on unseen tasks comes {when(with_mlps)}. It ends at {spread(final(usual, UNSEEN))}.",
        runs=wide + tall,
        controls=usual,
    )

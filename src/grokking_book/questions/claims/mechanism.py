"""Claims about what a trained model computes."""

import numpy as np

from ...core.book.claims import Finding, claims_of, final
from ...core.book.criteria import Measure
from ...core.book.phrases import number, percent, spread
from ...core.store.run import Run
from ...modular.claims.common import SMALL, across, generalise, runs_of
from ...modular.phases import THRESHOLD
from ..experiments import Study
from ..readings import DECOY, STEPS, UNSEEN, at_site, best_site, encoder_lines

claim = claims_of("05_circle_of_circles", ours=True, section="Turning a clock")


@claim(
    "X1",
    "The two-block model answers with an example's slope z/x times the query's x, on a few clocks.",
    topic="the two-block program",
    paper="A written algorithm gives the model's answers, and turning any clock that it uses changes the model's "
    "answer as it changes the algorithm's.",
    departures=f"Clocks are turned on prompts of four examples with no zero. {SMALL}",
)
def algorithm(study: Study) -> Finding:
    models = study.judged("analysed")
    main = [len(model.measure("frequencies")["main"]) for model in models]
    return Finding(
        [
            Measure("the algorithm's agreement on matchable queries", across(models, "agreement", "matchable")) >= 0.95,
            *(
                Measure(f"the share of answers that follow a turn of {name}", at_site(models, "turned", *step)) >= 0.9
                for name, step in STEPS.items()
            ),
        ],
        [
            Measure("the number of main frequencies", main, number) <= 4,
            Measure("accuracy with only those", across(models, "frequencies", "only")) >= 0.95,
            Measure("accuracy without them", across(models, "frequencies", "without")) < 0.1,
        ],
        [generalise(models)],
        f"A turn of y, which the algorithm has done with by then, moves {spread(at_site(models, 'turned', *DECOY))}.",
        runs=runs_of(models),
    )


@claim(
    "X2",
    "The coefficient that the model computes with is the slope, and not the scale factor.",
    topic="its use of the slope",
    paper="The slope's clock can be read and turned. The scale factor's cannot be turned at any site, even where "
    "it can be read.",
    departures=f"The probes are linear, onto the embeddings' own clocks, at three tokens of the stream. {SMALL}",
)
def coefficients(study: Study) -> Finding:
    models = study.judged("analysed")
    read, works = (best_site(models, test, "slope", token="query's y") for test in ("read", "turned"))
    scale_works = np.maximum(*(best_site(models, "turned", "scale", one_shot) for one_shot in (False, True)))
    return Finding(
        [
            Measure("the probe of the slope at the query", read) >= 0.9,
            Measure("the share of answers that follow a turn of it", works) >= 0.9,
            Measure("the share that follow a turn of the scale factor, at its best site", scale_works) < 0.1,
        ],
        [Measure("the best probe of the scale factor, with four examples", best_site(models, "read", "scale")) < 0.5],
        [generalise(models)],
        f"Chance: {percent(1 / models[0].p)}.",
        f"With one example, that probe reads {spread(best_site(models, 'read', 'scale', True))}.",
        runs_of(models),
    )


@claim(
    "X6",
    "A model that memorises its tasks encodes them, and one that generalises does not.",
    topic="task encoding in memorisers alone",
    paper="Han et al.'s decodability and task vectors find (a, b) before the phase transition. After it they find "
    "nothing, even for the same training tasks.",
    departures="p = 13, with two blocks and with six; each figure is for the worse of the two depths, at its best "
    "layer. Four tasks are told apart, none with b = 0, and neighbours come from queries on other lines. "
    f"A task vector is added as a difference of two means. {SMALL}",
    chapter="small_questions",
    section="Is concept encoding at work here too?",
)
def concept_encoding(study: Study) -> Finding:
    lines = encoder_lines(study).values()
    few, many = ([line[pick(line)] for line in lines] for pick in (min, max))

    def each(groups: list[list[Run]], metric: str) -> np.ndarray:
        return np.array([final(runs, metric) for runs in groups])  # [depths, seeds]

    shuffled = [each(few + many, f"id_tasks/shuffled_{test}").max() for test in ("decodability", "switched")]
    return Finding(
        [
            Measure("decodability with the fewest tasks", each(few, "id_tasks/decodability").min(0)) >= 0.9,
            Measure("that with the most", each(many, "id_tasks/decodability").max(0)) < 0.4,
        ],
        [
            Measure(
                "the share of answers that a task vector switches, with the fewest",
                each(few, "id_tasks/switched").min(0),
            )
            >= 0.5,
            Measure("that share with the most", each(many, "id_tasks/switched").max(0)) < 0.15,
        ],
        [
            Measure("accuracy on unseen tasks, with the fewest", each(few, UNSEEN).max(0)) < THRESHOLD,
            Measure("that accuracy with the most", each(many, UNSEEN).min(0)) >= THRESHOLD,
        ],
        f"With shuffled labels, decodability is at most {percent(shuffled[0])}, and {percent(shuffled[1])} switch.",
        runs=[run for runs in few + many for run in runs],
    )

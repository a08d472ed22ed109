"""Claims about what a trained model computes."""

import numpy as np

from ...core.book.claims import Finding, claims_of, final
from ...core.book.phrases import number, percent, spread
from ...modular.claims.common import SMALL, across, generalise, runs_of
from ...modular.phases import THRESHOLD
from ..experiments import Study
from ..readings import DECOY, STEPS, UNSEEN, at_site, best_site, encoder_lines

claim = claims_of("10_open_questions", ours=True)


@claim(
    "X1",
    "The two-block model answers with an example's slope z/x times the query's x, on a few clocks.",
    paper="A written algorithm gives the model's answers, and turning any clock that it uses changes the model's "
    "answer as it changes the algorithm's.",
    criteria=[
        "the model generalises, and the written algorithm gives its answer on 95% of the matchable queries; "
        "turning x's clock one step before the last MLP multiplies 90% of the answers by the base, and turning "
        "y's under 10%; turning the query's line, the example's slope or the fetched slope gives the predicted "
        "answer on 90%",
        "with only its main frequencies, at most four, the model keeps 95% accuracy; without them it has under 10%",
    ],
    departures=f"Clocks are turned on prompts of four examples with no zero. {SMALL}",
    section="The algorithm in twenty lines",
)
def algorithm(study: Study) -> Finding:
    models = study.subjects("analysed")
    agrees, untrained = across(models, "agreement", "matchable"), models[0].at(0)
    main = [model.measure("frequencies")["main"] for model in models]
    only, without = (across(models, "frequencies", key) for key in ("only", "without"))
    *others, x = (at_site(models, "turned", *step) for step in STEPS.values())
    decoy = at_site(models, "turned", *DECOY)
    return Finding(
        f"The algorithm gives {spread(agrees)} of the model's answers to matchable queries. With only its "
        f"{spread([len(one) for one in main], number)} main frequencies the model solves {spread(only)}, and without "
        f"them {spread(without)}. Turning x gives the predicted answer on {spread(x)} of the prompts, and the worst "
        f"other step on {spread(np.min(others, 0))}.",
        f"It gives {spread(across([untrained], 'agreement', 'matchable'))} of the untrained model's answers. "
        f"Turning y multiplies {spread(decoy)}.",
        [
            generalise(models) and ((agrees >= 0.95) & (x >= 0.9) & (decoy < 0.1) & (np.array(others) >= 0.9)).all(),
            max(map(len, main)) <= 4 and ((only >= 0.95) & (without < 0.1)).all(),
        ],
        runs_of(models),
    )


@claim(
    "X2",
    "The coefficient that the model computes with is the slope, and not the scale factor.",
    paper="The slope's clock can be read and turned. The scale factor's cannot be turned at any site, even where "
    "it can be read.",
    criteria=[
        "the model generalises; at the query's y token a probe reads the slope on 90% of the prompts, and turning "
        "it multiplies 90% of the answers, while at no site does turning the scale factor multiply 10% of them, "
        "with one example or with four",
        "with four examples, no site's probe reads the scale factor on half of the prompts",
    ],
    departures="The probes are linear, onto the embeddings' own clocks, at three tokens of the residual stream. "
    f"{SMALL}",
    section="Where are the coefficients?",
)
def coefficients(study: Study) -> Finding:
    models = study.subjects("analysed")
    read, works = (best_site(models, test, "slope", token="query's y") for test in ("read", "turned"))
    scale = best_site(models, "read", "scale")
    scale_works = np.maximum(*(best_site(models, "turned", "scale", one_shot) for one_shot in (False, True)))
    untrained = (best_site([models[0].at(0)], test, "slope", token="query's y") for test in ("read", "turned"))
    return Finding(
        f"A probe reads the slope on {spread(read)} of the prompts, and turning it steers {spread(works)}. At its "
        f"best site the scale factor is read on {spread(scale)} with four examples and "
        f"{spread(best_site(models, 'read', 'scale', True))} with one, and turning it steers {spread(scale_works)}.",
        "In the untrained model the slope is read on {}, and steers {}.".format(*map(percent, untrained)),
        [generalise(models) and ((read >= 0.9) & (works >= 0.9) & (scale_works < 0.1)).all(), scale < 0.5],
        runs_of(models),
    )


@claim(
    "X6",
    "A model that memorises its tasks encodes them, and one that generalises does not.",
    paper="Han et al.'s decodability and task vectors find (a, b) before the phase transition. After it they find "
    "nothing, even for the same training tasks.",
    criteria=[
        "at each depth, the model with the fewest tasks fails on unseen ones and has a decodability of 0.9; the one "
        "with the most solves 75% and has under 0.4, on seen and unseen tasks alike",
        "a task vector switches half of the first model's answers to its own task's, and under 15% of the second's",
    ],
    departures="Four tasks are told apart, so chance is 0.25. Neighbours come from queries on other lines. "
    "By default one of the four has b = 0, so that its slope gives it away; the chapter also measures without it. "
    "Each figure is the best over the last token's states, and a task vector is added as a difference of two means. "
    f"{SMALL}",
    section="Is concept encoding at work here too?",
)
def concept_encoding(study: Study) -> Finding:
    lines = encoder_lines(study)
    few, many = ([run for line in lines.values() for run in line[pick(line)]] for pick in (min, max))

    controls = [final(few + many, f"id_tasks/shuffled_{test}").max() for test in ("decodability", "switched")]

    def highest(metric: str) -> np.ndarray:
        return np.maximum(final(many, f"id_tasks/{metric}"), final(many, f"ood_tasks/{metric}"))

    return Finding(
        " ".join(
            f"With {depth} blocks and {n} tasks, decodability is {spread(final(line[n], 'id_tasks/decodability'))}, "
            f"and {spread(final(line[n], 'id_tasks/switched'))} of the answers switch."
            for depth, line in lines.items()
            for n in (min(line), max(line))
        ),
        f"With shuffled labels, decodability is at most {percent(controls[0])}, and {percent(controls[1])} switch.",
        [
            ((final(few, UNSEEN) < THRESHOLD) & (final(few, "id_tasks/decodability") >= 0.9)).all()
            and ((final(many, UNSEEN) >= THRESHOLD) & (highest("decodability") < 0.4)).all(),
            (final(few, "id_tasks/switched") >= 0.5).all() and (highest("switched") < 0.15).all(),
        ],
        few + many,
    )

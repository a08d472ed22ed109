"""Claims about accuracy against shots."""

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.criteria import Measure
from ...core.book.phrases import percent, points, spread
from ..study import Study
from .common import SMALL, TAUGHT, across, after, generalise, runs_of, unseen

claim = claims_of("03_shot_scaling", taught=True)


@claim(
    "G2",
    "On unseen tasks, accuracy climbs with the number of examples.",
    topic="the climb of accuracy with examples",
    paper="With four blocks at p = 29: 7% after one example, 22% after 3, 53% after 5, 80% after 8, over 90% from 11.",
    departures=f"512 tasks, where that figure has 256. Queries that repeat an example are not scored. {TAUGHT} {SMALL}",
    section="Four blocks combine their examples",
)
def climbs(study: Study) -> Finding:
    deep = study.judged("deep")
    curves, last = unseen(deep, "accuracy"), deep[0].data.shots
    rises = np.diff([after(curves, shots) for shots in sorted({min(n, last) for n in (1, 3, 8, last)})], axis=0)
    seen_examples = across(deep, "new_queries", "8", "last_shot") if last >= 8 else np.nan
    return Finding(
        [Measure("the least rise in accuracy from 1 example to 3, to 8 and to the last", rises.min(0), points) > 0],
        [
            Measure("accuracy after 8 examples", after(curves, 8)) >= 0.75,
            Measure("accuracy after the last", curves[:, -1]) > 0.9,
        ],
        [generalise(deep)],
        f"Untrained: {spread([run.curve('ood_test/last_shot')[0] for run in runs_of(deep)])}. "
        f"Chance: {percent(1 / deep[0].p)}.",
        f"The inputs are unseen too. With seen inputs in the examples, accuracy after 8 is {spread(seen_examples)}.",
        runs_of(deep),
    )


@claim(
    "G6",
    "A two-block model does ratio matching; a four-block model moves on to regression.",
    topic="the shift from ratio matching to regression with depth",
    paper="At 1 and 2 shots both are right almost only where ratio matching is. Two blocks stay so at 13 and 31, "
    "and four are right on nearly every query by 13.",
    departures=f"Means over unseen tasks and inputs, where the paper draws one task. {TAUGHT} {SMALL}",
    section="Every query at once",
)
def algorithmic_shift(study: Study) -> Finding:
    deep, twin, unwalked = (study.judged(role) for role in ("deep", "twin", "unwalked"))
    four, two, untaught = (unseen(models, "unmatchable") for models in (deep, twin, unwalked))
    near_chance = 1 / deep[0].p + 0.1
    return Finding(
        [Measure("four blocks' accuracy on unmatchable queries after 13 examples", after(four, 13)) >= 0.75],
        [
            Measure("that of two blocks, after 13 or 31", np.maximum(after(two, 13), two[:, -1])) <= near_chance,
            Measure("four blocks' accuracy on unmatchable queries after 2", after(four, 2)) <= near_chance,
        ],
        [generalise(deep)],
        f"Four blocks with no walks: {spread(after(untaught, 13))} after 13. Chance: {percent(1 / deep[0].p)}.",
        "The two blocks had the same teaching.",
        runs_of(deep, twin),
        runs_of(unwalked),
    )


@claim(
    "G15",
    "With a long context, four blocks tolerate wrong labels, and two blocks do not.",
    topic="the deeper model's greater tolerance of wrong labels",
    paper="One wrong label does not hurt four blocks, which hold up to about 40% of them. It does hurt two blocks.",
    departures=f"Unseen tasks and inputs only. {TAUGHT} {SMALL}",
    section="Where it breaks: wrong labels",
)
def wrong_labels(study: Study) -> Finding:
    deep, twin = study.judged("deep"), study.judged("twin")
    clean = [across(models, "wrong_labels") for models in (deep, twin)]
    four, two = (values / values[:, :1].clip(min=1e-9) for values in clean)
    many, lead = int(0.4 * deep[0].data.shots), four[:, 1] - two[:, 1]
    return Finding(
        [Measure("four blocks' lead over two in the share of accuracy that one wrong label leaves", lead, points) > 0],
        [
            Measure("the share that it leaves to four blocks", four[:, 1]) >= 0.95,
            Measure("the share that 40% of wrong labels leave to them", four[:, many]) >= 0.75,
        ],
        [generalise(deep), generalise(twin)],
        f"With no wrong label, four blocks answer {spread(clean[0][:, 0])} and two {spread(clean[1][:, 0])}.",
        f"Two blocks keep {spread(two[:, 1])} with one, and {spread(two[:, many])} with 40%.",
        runs_of(deep, twin),
    )

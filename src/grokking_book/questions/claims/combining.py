"""A claim about how the four-block model combines its examples."""

from typing import Any

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.phrases import percent, spread
from ...core.book.study import Study
from ...modular.claims.common import SMALL, TAUGHT, across
from ...modular.subject import Subject

claim = claims_of("04_skill_decomposition", ours=True)


def _best(models: list[Subject], clock: str, test: str) -> np.ndarray:
    rows: list[list[dict[str, Any]]] = [model.measure("channels") for model in models]
    return np.array([[row[test] for row in own if row["clock"] == clock] for own in rows], dtype=float).max(1)


@claim(
    "X7",
    "The four-block model keeps a channel for each direction, and its examples vote among them.",
    paper="Turning the clock of the task's own channel steers the answer, and a written vote gives the model's "
    "answers, errors included. The rival solves from two examples.",
    criteria=[
        "the model solves 75% of the unmatchable queries, and at some site turning its task's channel multiplies half "
        "of its answers by the base",
        "the written vote gives its answer on 90% of those queries, and on half of those that it gets wrong",
        "unlike the rival, it gains ten points after two shots, and a tenth of its right answers survive a "
        "wrong label at any one example",
        "with two wrong labels, its accuracy is nearer to the vote's than to the rival's",
    ],
    departures="Channels are sought as linear clocks in the residual stream, and the best of eight sites counts. The "
    f"first criterion had already failed on a trial seed. With true labels the vote is never wrong, so it can "
    f"explain none of the model's errors. {TAUGHT} {SMALL}",
    section="How does it combine them?",
)
def voting(study: Study) -> Finding:
    """It reads only the role `deep`, so chapter 4's study can judge it too."""
    runs = study.seeded("deep", weights=True)
    models = [Subject("deep", run, study.given.device) for run in runs]
    model, vote, pair = (across(models, "rivals", "accuracy", name) for name in ("model", "vote", "pair"))
    agrees, errs = (across(models, "rivals", "agreement", name) for name in ("all", "errors"))
    steady, turned = across(models, "rivals", "relied_on", "model", 0), _best(models, "channel", "turned")
    by_shot = across(models, "shots", "ood_train", "unmatchable")
    return Finding(
        f"A probe reads the channel on {spread(_best(models, 'channel', 'read'))} of the prompts, and turning it "
        f"steers {spread(turned)} of the answers. The vote gives {spread(agrees)} of the model's answers, and "
        f"{spread(errs)} of its wrong ones. Accuracy is {spread(by_shot[:, 2])} at two shots and {spread(model[:, 0])} "
        f"at the last, and {spread(steady)} of the right answers rest on no one example. With two wrong labels the "
        f"model solves {spread(model[:, 2])}, the rival {percent(pair[0, 2])} and the vote {spread(vote[:, 2])}.",
        f"The same method reads the slope z/x on {spread(_best(models, 'slope', 'read'))} of the prompts, and steers "
        f"{spread(_best(models, 'slope', 'turned'))} of the answers.",
        [
            (model[:, 0] >= 0.75) & (turned >= 0.5),
            (agrees >= 0.9) & ~(errs < 0.5),  # a model with no errors has none to disagree on
            (model[:, 0] >= by_shot[:, 2] + 0.1) & (steady >= 0.1),
            abs(model - vote)[:, 2] < abs(model - pair)[:, 2],
        ],
        runs,
    )

"""Claims about the geometry of the representations."""

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.criteria import Measure
from ...core.book.phrases import decimals, spread
from ..circles import clearest, ring_size
from ..study import Study
from .common import SMALL, across, blocks, generalise, runs_of

claim = claims_of("05_circle_of_circles", departures=SMALL)
RING = 0.8


@claim(
    "G7",
    "One early head's output is a circle of circles, ordered by the logarithms of x and y.",
    topic="the circle of circles",
    paper="Log x sets the place on the big ring and log y on the small one. Models with fewer tasks show less "
    "structure.",
    departures=f"The head is the one that scores best in plain PCA, of those whose small rings stay apart. {SMALL}",
)
def circle_of_circles(study: Study) -> Finding:
    models, few = study.judged("circles"), study.judged("few_circles")
    heads, theirs = ([clearest(model.measure("circles")) for model in group] for group in (models, few))
    score, lesser = (np.array([head["score"] for head in group]) for group in (heads, theirs))
    untrained = clearest(models[0].at(0).measure("circles"))["score"]
    return Finding(
        [Measure("the head's circle score", score, decimals) >= RING],
        [
            Measure("the radius of its small rings, as a share of the big one's", list(map(ring_size, heads))) >= 0.05,
            Measure("the lead of its score over that of a model with few tasks", score - lesser, decimals) >= 0.2,
        ],
        [generalise(models)],
        f"Untrained, the score is {decimals(untrained)}.",
        f"The head is in layer {blocks(np.array([head['layer'] for head in heads]))}. Counting heads whose rings "
        f"overlap, the model with few tasks scores {spread(across(few, 'circles', 0, 'score'), decimals)}.",
        runs_of(models, few),
    )


@claim(
    "G8",
    "That head draws the same picture for any task or shot, while a second-layer head's changes.",
    topic="its independence of the task",
    paper="Layer 1, head 3 against layer 2, head 2. Components 3 and 4 pair circles half a turn apart.",
    departures=f"Six contexts, compared by a number and not by eye. {SMALL}",
)
def task_independence(study: Study) -> Finding:
    models = study.judged("circles")
    heads = [clearest(model.measure("circles")) for model in models]
    later = [min((row["stability"] for row in one.measure("circles") if row["layer"]), default=1) for one in models]
    even = sum(head["later"]["frequency"] % 2 == 0 for head in heads)
    return Finding(
        [
            Measure("the share of its variance that all contexts share", [one["stability"] for one in heads]) >= 0.9,
            Measure("that of the least stable later head", later) < 0.6,
        ],
        [Measure("the ring score of components 3 and 4", [one["later"]["score"] for one in heads], decimals) >= RING],
        [generalise(models)],
        "The later head is the control.",
        f"That ring has an even frequency, as the pairing needs, on {even} of {len(heads)} seeds.",
        runs_of(models),
    )


@claim(
    "G9",
    "The number embeddings lie on rings in the order of their logarithms, even and odd apart.",
    topic="the rings of embeddings",
    paper="Two rings, of even and of odd labels, with zero between. Only at depth 2.",
    section="The embeddings",
)
def embedding_rings(study: Study) -> Finding:
    models = study.judged("circles")
    ring, parity = across(models, "embedding", "ring", "score"), across(models, "embedding", "spectrum", -1)
    return Finding(
        [Measure("the ring score of the embeddings' first two components", ring, decimals) >= RING],
        [Measure("the share of the embeddings' variance in the logarithm's parity", parity) >= 0.1],
        [generalise(models)],
        f"Untrained, the ring score is {decimals(across([models[0].at(0)], 'embedding', 'ring', 'score'))}.",
        runs=runs_of(models),
    )

"""Claims about the geometry of the representations."""

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.phrases import decimals, number, spread
from ..circles import OVERLAP, clearest, ring_size
from ..study import Study
from .common import SMALL, across, generalise, runs_of

claim = claims_of("05_circle_of_circles", departures=SMALL)
RING = 0.8


@claim(
    "G7",
    "One early head's output is a circle of circles, ordered by the logarithms of x and y.",
    paper="Log x sets the place on the big ring and log y on the small one; models that fail o.o.d. "
    "show less structure.",
    criteria=[
        "the model generalises, and a first-layer head has a circle score of 0.8 in plain PCA",
        "its small rings are large enough to see: a twentieth of the big ring's radius",
        "the untrained model and the one trained on few tasks both score at least 0.2 less",
        "some head with that score has small rings that can be seen and yet stay apart, at under 0.3 of the big one",
    ],
    departures="The head and the base are found by a score. We added the last criterion after the judging seeds showed "
    f"that overlapping rings can pass the others. {SMALL}",
    section="Finding the head by a score",
)
def circle_of_circles(study: Study) -> Finding:
    models, few, plain = study.subjects("circles"), study.subjects("few_circles"), study.subjects("plain")
    score, layer = across(models, "circles", 0, "score"), across(models, "circles", 0, "layer")
    size = across(models, "circles", 0, "small", "radius") / across(models, "circles", 0, "big", "radius")
    controls = across([models[0].at(0), *few, *plain], "circles", 0, "score")
    clear = [clearest(model.measure("circles")) for model in models]
    clear_score, clear_size = np.array([(row["score"], ring_size(row)) for row in clear]).T
    return Finding(
        f"The best head scores {spread(score, decimals)}, and its small rings have {spread(size)} of the big one's "
        f"radius. The best whose rings stay apart scores {spread(clear_score, decimals)}, with rings of "
        f"{spread(clear_size)}.",
        "The best head scores {:.2f} untrained, {:.2f} with few tasks and {:.2f} with no curriculum (p = {}).".format(
            *controls, plain[0].p
        ),
        [
            generalise(models) and ((score >= RING) & (layer == 0)).all(),
            (size >= 0.05).all(),
            controls[:2].max() <= score.min() - 0.2,
            (clear_score >= RING) & (clear_size >= 0.05) & (clear_size < OVERLAP),
        ],
        runs_of(models),
        controls=runs_of(few, plain),
    )


@claim(
    "G8",
    "That head draws the same picture for any task or shot, while a second-layer head's changes.",
    paper="Layer 1, head 3 against layer 2, head 2. Components 3 and 4 pair circles half a turn apart.",
    criteria=[
        "the model generalises; the circle head keeps 90% of its variance across tasks and shots, "
        "and a later head under 60%",
        "components 3 and 4 form a ring of even frequency, which pairs the numbers half a turn apart",
    ],
    departures=f"Six contexts, compared by a number and not by eye. {SMALL}",
    section="Does the picture depend on the task?",
)
def task_independence(study: Study) -> Finding:
    models = study.subjects("circles")
    heads = [clearest(model.measure("circles")) for model in models]
    stable = np.array([head["stability"] for head in heads], dtype=float)
    later = np.array(
        [min((row["stability"] for row in model.measure("circles") if row["layer"]), default=1) for model in models]
    )
    ring, frequency = (np.array([head["later"][key] for head in heads]) for key in ("score", "frequency"))
    return Finding(
        f"The circle head keeps {spread(stable)} of its variance. Components 3 and 4 have a ring score of "
        f"{spread(ring, decimals)}, at frequency {' or '.join(map(number, np.unique(frequency)))}.",
        f"The least stable later head keeps {spread(later)}.",
        [generalise(models) and ((stable >= 0.9) & (later < 0.6)).all(), ((ring >= RING) & (frequency % 2 == 0)).all()],
        runs_of(models),
    )


@claim(
    "G9",
    "The number embeddings lie on rings in the order of their logarithms, even and odd apart.",
    paper="Two rings, of even and of odd labels, with zero between.",
    criteria=[
        "the model generalises, and plain PCA of its embeddings has a ring score of 0.8 in logarithm order",
        "the parity of the logarithm holds a tenth of the embeddings' variance",
    ],
    section="The embeddings",
)
def embedding_rings(study: Study) -> Finding:
    models = study.subjects("circles")
    ring, parity = across(models, "embedding", "ring", "score"), across(models, "embedding", "spectrum", -1)
    return Finding(
        f"The ring score is {spread(ring, decimals)}, and parity holds {spread(parity)} of the variance.",
        f"Untrained, the ring score is {decimals(across([models[0].at(0)], 'embedding', 'ring', 'score'))}.",
        [generalise(models) and (ring >= RING).all(), (parity >= 0.1).all()],
        runs_of(models),
    )

"""Claims about the circuits. Each is read at the split layer that the code finds for the run."""

import numpy as np

from ...core.book.claims import Finding, claims_of, final
from ...core.book.phrases import decimals, number, spread
from ..curves import leak, measured, milestones, split_layer
from ..experiments import Study
from .common import ORDER, SMALL, generalise

DEPARTURES = f"Fewer layers, so the split layer is found afresh. {SMALL}"
HIGH, LOW, GROWTH = 0.8, 0.25, 0.1
claim = claims_of("07_reasoning_circuits", departures=DEPARTURES)


def _score(values: np.ndarray) -> str:
    return spread(values, decimals)


@claim(
    "R5",
    "Composition runs in sequence: lower layers find the bridge, and upper layers take the second hop.",
    paper="At layer 5 of 8, the state at r1 holds the bridge, and the state at r2 holds r2 and ignores h and r1.",
    criteria=[
        "the model generalises, and in a middle layer that still decides the answer the bridge has MRR 0.8 at r1",
        "there, replacing h or r1 changes under a quarter of the answers by way of the state at r2",
        "and r2 has MRR 0.5 at its own position",
    ],
    section="Is the state used? Causal tracing",
)
def sequential(study: Study) -> Finding:
    runs = study.seeded("composition", weights=True)
    layers = np.array([split_layer(run) for run in runs])
    bridge, second, leaked = milestones(runs, "lens/bridge"), milestones(runs, "lens/r2"), leak(runs, ("h", "r1"), "r2")
    return Finding(
        f"The split is at layer {spread(layers, number)} of {runs[0].config.model.layers}. There the bridge has MRR "
        f"{_score(bridge[-1])}, and r2 has {_score(second[-1])}. By way of the state at r2, h and r1 change "
        f"{spread(leaked)} of the answers.",
        f"Untrained, the bridge has MRR {_score(bridge[0])}.",
        [generalise(runs) and (layers > 0).all() and (bridge[-1] >= HIGH).all(), leaked < LOW, second[-1] >= 0.5],
        runs,
    )


@claim(
    "R6",
    "What forms during grokking is the second hop: the bridge is there all along, but is not yet used.",
    paper="The causal strength of the state at r1 grows, as does r2's MRR; the bridge's MRR is high throughout.",
    criteria=[
        "the model generalises, and from fitting to the end the strength at r1 grows by 0.1, "
        "while the bridge has MRR 0.8 at both times",
        "the MRR of r2 grows by 0.1",
    ],
    section="What does grokking build?",
)
def formation(study: Study) -> Finding:
    runs = study.seeded("composition")
    strength, bridge, second = (milestones(runs, name) for name in ("strength/r1", "lens/bridge", "lens/r2"))
    return Finding(
        " ".join(
            f"{name} is {_score(values[1])} when training is fitted, and {_score(values[2])} at the end."
            for name, values in (("The strength at r1", strength), ("The bridge's MRR", bridge), ("That of r2", second))
        ),
        f"Untrained, the bridge has MRR {_score(bridge[0])}.",
        [
            generalise(runs) and (strength[2] >= strength[1] + GROWTH).all() and (bridge[1:] >= HIGH).all(),
            second[2] >= second[1] + GROWTH,
        ],
        runs,
    )


@claim(
    "R7",
    "On OOD queries the first hop works, and the second fails because the upper layers never stored the fact.",
    paper="The bridge and r2 are encoded at layer 5 for OOD queries too.",
    criteria=[
        "the model generalises, and on OOD queries the bridge and r2 keep 80% of the MRR that they have on ID ones, "
        "yet a planted ID bridge gives the right answer under 10% of the time if the second fact is OOD",
        "a planted OOD bridge gives it at least half of the time if the second fact is ID",
    ],
    departures=f"The planting is our addition. {DEPARTURES}",
    section="Why composition fails out of distribution",
)
def ood_failure(study: Study) -> Finding:
    runs = study.seeded("composition", weights=True)
    known, ood = (
        np.array([measured(runs, "lens", split, target) for target in ("bridge", "r2")])
        for split in ("id_test", "ood_test")
    )
    both, first, second = (measured(runs, "swap", "r1", split) for split in ("id_test", "first_ood", "second_ood"))
    return Finding(
        f"On OOD queries the bridge has MRR {_score(ood[0])}, and r2 has {_score(ood[1])}. A planted bridge gives "
        f"{spread(second)} of the answers with an OOD second fact, and {spread(first)} with an OOD first one.",
        f"On ID queries the bridge has MRR {_score(known[0])}, r2 has {_score(known[1])}, and a planted bridge "
        f"gives {spread(both)}.",
        [generalise(runs) and (ood >= HIGH * known).all() and (second < 0.1).all(), first >= 0.5],
        runs,
    )


@claim(
    "R11",
    "Comparison runs in parallel: both values are looked up at once, and then compared.",
    paper="At layer 5 the states at e1 and e2 hold the two values, each with MRR 1; the state at a holds the labels.",
    criteria=[
        "the model generalises, and in a middle layer that still decides the answer both values have MRR 0.8, "
        "and replacing e1 changes under a quarter of the answers by way of the state at e2",
        "the attribute's labels have Recall@3 of 0.8 at a, before the last block",
        "from fitting to the end, the first value's MRR and the strength at e1 both grow by 0.1",
    ],
    departures=f"{ORDER} {DEPARTURES}",
    section="Comparison needs no second copy",
)
def parallel(study: Study) -> Finding:
    runs = study.seeded("comparison", weights=True)
    layers, leaked = np.array([split_layer(run) for run in runs]), leak(runs, ["e1"], "e2")
    first, second, strength = (milestones(runs, name) for name in ("lens/v1", "lens/v2", "strength/e1"))
    labels = final(runs, f"lens/labels/{runs[0].config.model.layers - 1}")
    return Finding(
        f"The split is at layer {spread(layers, number)}. There the first value has MRR {_score(first[2])}, against "
        f"{_score(first[1])} when training is fitted, and the second has {_score(second[2])}. The strength at e1 is "
        f"{_score(strength[1])} then, and {_score(strength[2])} at the end. By way of the state at e2, e1 changes "
        f"{spread(leaked)} of the answers. The labels have a Recall@3 of {_score(labels)}.",
        f"Untrained, the first value has MRR {_score(first[0])}.",
        [
            generalise(runs) and (layers > 0).all() and min(*first[2], *second[2]) >= HIGH and (leaked < LOW).all(),
            labels >= HIGH,
            min(*(first[2] - first[1]), *(strength[2] - strength[1])) >= GROWTH,
        ],
        runs,
    )

"""Claims about the circuits. Each is read at the split layer that the code finds for the run."""

from collections.abc import Sequence

import numpy as np

from ...core.claims import Finding, claims_of, decimals, final, number, percent
from ...core.store import Run
from ..curves import at_split, fit_index, split_layer, world_of
from ..study import Study
from .common import ORDER, SMALL, generalise

DEPARTURES = f"Fewer layers, so the split layer is found afresh. {SMALL}"
HIGH, LOW, GROWTH = 0.8, 0.25, 0.1
claim = claims_of("07_reasoning_circuits", departures=DEPARTURES)


def _at_split(runs: Sequence[Run], metric: str) -> np.ndarray:
    """A metric at the split layer: [untrained, when fitted, at the end] for each run along the second axis."""
    return np.array([at_split(run, metric)[[0, fit_index(run), -1]] for run in runs]).T


def _leak(runs: Sequence[Run], words: Sequence[str], into: str) -> np.ndarray:
    """The most that replacing one of `words` matters, by way of the split layer's state at the word `into`."""
    found = []
    for run in runs:
        world, wiring = world_of(run), run.measurement("wiring")
        position = world.positions(world["train"].format)[into][-1]
        found.append(max(wiring[word]["states"][split_layer(run)][position] for word in words))
    return np.array(found)


def _stored(runs: Sequence[Run], measurement: str, outer: str, inner: str) -> np.ndarray:
    """An entry of a measurement at the split layer; NaN if the world has no such split."""
    rows = [run.measurement(measurement).get(outer, {}).get(inner) for run in runs]
    return np.array([row and row[split_layer(run)] for row, run in zip(rows, runs, strict=True)], dtype=float)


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
    bridge, second, leak = _at_split(runs, "lens/bridge"), _at_split(runs, "lens/r2"), _leak(runs, ("h", "r1"), "r2")
    return Finding(
        f"Split layer {number(layers)} of {runs[0].config.model.layers}. MRR of the bridge {decimals(bridge[-1])}, "
        f"and of r2 {decimals(second[-1])}. By way of r2, h and r1 change {percent(leak)}.",
        f"Untrained, the bridge has MRR {decimals(bridge[0])}.",
        [generalise(runs) and (layers > 0).all() and (bridge[-1] >= HIGH).all(), leak < LOW, second[-1] >= 0.5],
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
    section="Is the state used? Causal tracing",
)
def formation(study: Study) -> Finding:
    runs = study.seeded("composition")
    strength, bridge, second = (_at_split(runs, name) for name in ("strength/r1", "lens/bridge", "lens/r2"))
    return Finding(
        "; ".join(
            f"{name} goes from {decimals(values[1])} to {decimals(values[2])}"
            for name, values in (("Strength", strength), ("the bridge's MRR", bridge), ("r2's MRR", second))
        )
        + ".",
        f"Untrained, the bridge has MRR {decimals(bridge[0])}.",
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
        np.array([_stored(runs, "lens", split, target) for target in ("bridge", "r2")])
        for split in ("id_test", "ood_test")
    )
    both, first, second = (_stored(runs, "swap", "r1", split) for split in ("id_test", "first_ood", "second_ood"))
    return Finding(
        f"On OOD queries the bridge has MRR {decimals(ood[0])} and r2 {decimals(ood[1])}. A planted bridge gives "
        f"{percent(second)} with an OOD second fact, and {percent(first)} with an OOD first one.",
        f"On ID queries: MRR {decimals(known[0])} and {decimals(known[1])}; planted, {percent(both)}.",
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
    layers, leak = np.array([split_layer(run) for run in runs]), _leak(runs, ["e1"], "e2")
    first, second, strength = (_at_split(runs, name) for name in ("lens/v1", "lens/v2", "strength/e1"))
    labels = final(runs, f"lens/labels/{runs[0].config.model.layers - 1}")
    return Finding(
        f"Split layer {number(layers)}. By way of e2, e1 changes {percent(leak)}. The values have MRR "
        f"{decimals(first[2])} and {decimals(second[2])}; Recall@3 is {decimals(labels)}. "
        f"When fitted, the first had MRR "
        f"{decimals(first[1])}; the strength goes from {decimals(strength[1])} to {decimals(strength[2])}.",
        f"Untrained, the first value has MRR {decimals(first[0])}.",
        [
            generalise(runs) and (layers > 0).all() and min(*first[2], *second[2]) >= HIGH and (leak < LOW).all(),
            labels >= HIGH,
            min(*(first[2] - first[1]), *(strength[2] - strength[1])) >= GROWTH,
        ],
        runs,
    )

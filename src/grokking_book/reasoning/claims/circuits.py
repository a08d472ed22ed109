"""Claims about the circuits. Each is read at a layer that the code finds for the run."""

from functools import partial

import numpy as np

from ...core.book.claims import Finding, claims_of
from ...core.book.criteria import Measure
from ...core.book.phrases import decimals, number, spread
from ...core.store.run import Run
from ..curves import WHOLLY, by_layer, leak, measured, milestones, split_layer
from ..experiments import Study
from .common import ORDER, SMALL, generalise

DEPARTURES = (
    "Eight blocks, as in the paper. For its layer 5 we take each run's last layer at which the state at r1, or e1, "
    f"decides {WHOLLY:.0%} of the training answers. {SMALL}"
)
HIGH, LOW, GROWTH = 0.8, 0.25, 0.1
claim = claims_of("07_reasoning_circuits", departures=DEPARTURES)
_measured = partial(measured, level=WHOLLY)


def _split(runs: list[Run]) -> str:
    layers = spread([split_layer(run, WHOLLY) for run in runs], number)
    return f"We read layer {layers} of {runs[0].config.model.layers}."


def _grows(runs: list[Run], metric: str, name: str) -> Measure:
    _, fitted, last = milestones(runs, metric, WHOLLY)
    return Measure(f"the growth of {name}, from fitting to the end", last - fitted, decimals)


@claim(
    "R5",
    "Composition runs in sequence: lower layers find the bridge, and upper layers take the second hop.",
    topic="the sequential circuit of composition",
    paper="At layer 5 of 8, the state at r1 holds the bridge, and the state at r2 holds r2 and ignores h and r1.",
)
def sequential(study: Study) -> Finding:
    runs = study.judges("eight_blocks")
    return Finding(
        [
            Measure("the bridge's MRR at r1, on the ID test", _measured(runs, "lens", "id_test", "bridge"), decimals)
            >= HIGH
        ],
        [
            Measure(
                "the share of answers that h or r1 changes by way of the state at r2",
                leak(runs, ("h", "r1"), "r2", WHOLLY),
            )
            < LOW,
            Measure("the MRR of r2 at its own position", _measured(runs, "lens", "id_test", "r2"), decimals) >= 0.5,
        ],
        [generalise(runs)],
        f"Untrained, the bridge's MRR is {spread(milestones(runs, 'lens/bridge', WHOLLY)[0], decimals)}.",
        _split(runs),
        runs,
    )


@claim(
    "R6",
    "What forms during grokking is the second hop: the bridge is there all along, but is not yet used.",
    topic="the growth of its second hop",
    paper="The causal strength of the state at r1 grows, as does r2's MRR; the bridge's MRR is high throughout.",
    section="What does grokking build?",
)
def formation(study: Study) -> Finding:
    runs = study.judges("eight_blocks")
    bridge = milestones(runs, "lens/bridge", WHOLLY)
    return Finding(
        [_grows(runs, "strength/r1", "the causal strength at r1") >= GROWTH],
        [
            _grows(runs, "lens/r2", "the MRR of r2") >= GROWTH,
            Measure("the lower of the bridge's MRRs at those two times", bridge[1:].min(0), decimals) >= HIGH,
        ],
        [generalise(runs)],
        f"Untrained, the bridge's MRR is {spread(bridge[0], decimals)}.",
        _split(runs),
        runs,
    )


@claim(
    "R7",
    "On OOD queries the first hop works, and the second fails because the upper layers never stored the fact.",
    topic="the second hop as the cause of the OOD failure",
    paper="The bridge and r2 are encoded at layer 5 for OOD queries too.",
    departures=f"To test the second hop we patch in a bridge, which the paper does not. {DEPARTURES}",
    section="Why composition fails out of distribution",
)
def ood_failure(study: Study) -> Finding:
    runs = study.judges("eight_blocks")
    known, ood = (
        [_measured(runs, "lens", split, one) for one in ("bridge", "r2")] for split in ("id_test", "ood_test")
    )
    both, first, second = (_measured(runs, "swap", "r1", split) for split in ("id_test", "first_ood", "second_ood"))
    return Finding(
        [
            Measure("the bridge's MRR on OOD queries", ood[0], decimals) >= 0.5,
            Measure("accuracy with an ID bridge patched in, when the second fact is OOD", second) < 0.1,
        ],
        [Measure("the MRR of r2 on OOD queries, as a share of that on ID ones", ood[1] / known[1]) >= HIGH],
        [generalise(runs), Measure("accuracy with the same patch, when the second fact is ID", both) >= 0.5],
        f"On ID queries the bridge's MRR is {spread(known[0], decimals)}.",
        f"With an OOD bridge patched in and an ID second fact, accuracy is {spread(first)}. {_split(runs)}",
        runs,
    )


@claim(
    "R11",
    "Comparison runs in parallel: both values are looked up at once, and then compared.",
    topic="the parallel circuit of comparison",
    paper="At layer 5 the states at e1 and e2 hold the two values, the second whatever e1 is. The strength at e1 and "
    "the values' MRR grow. The state at a holds the labels.",
    departures=f"{ORDER} {DEPARTURES}",
    afterwards="The runs were lengthened after 9,000 steps had left the first value's MRR at 0.55 to 0.94, and rising.",
    section="Comparison needs no second copy",
)
def parallel(study: Study) -> Finding:
    runs = study.judges("eight_block_comparison")
    first, second = (_measured(runs, "lens", "id_test", value) for value in ("v1", "v2"))
    labels = [by_layer(run, "lens/labels")[-1, 1:-1].max() for run in runs]
    return Finding(
        [
            Measure("the first value's MRR at e1, on the ID test", first, decimals) >= HIGH,
            Measure("the share of answers that e1 changes by way of the state at e2", leak(runs, ["e1"], "e2", WHOLLY))
            < LOW,
        ],
        [
            Measure("the second value's MRR at e2", second, decimals) >= HIGH,
            _grows(runs, "strength/e1", "the causal strength at e1") >= GROWTH,
            _grows(runs, "lens/v1", "the first value's MRR") >= GROWTH,
        ],
        [generalise(runs)],
        f"Untrained, the first value's MRR is {spread(milestones(runs, 'lens/v1', WHOLLY)[0], decimals)}.",
        f"{_split(runs)} The labels' best Recall@3 at a is {spread(np.array(labels), decimals)}. "
        "It is not scored, since our atomic facts begin with the same word, and give that state another job.",
        runs,
    )

"""Claims about whether and when the two tasks are learned."""

from collections.abc import Sequence

import numpy as np

from ...core.book.claims import Finding, claims_of, final, until_the_end
from ...core.book.criteria import Measure
from ...core.book.phrases import factor, percent, spread, when
from ...core.store.run import Run
from ..curves import FITTED, baselines, delay, fit_index, ood_peak, reaches
from ..experiments import Study
from .common import NEAR_ZERO, ORDER, SMALL, generalise

DELAY = 5
claim = claims_of("06_implicit_reasoning", departures=SMALL)


def _delay(runs: Sequence[Run], split: str, name: str) -> Measure:
    fitted, learned = (until_the_end([reaches(run, one) for run in runs], runs) for one in ("train", split))
    return Measure(f"the {name} test's time to 95%, over training's", learned / fitted, factor)


@claim(
    "R1",
    "Composition is learned only by grokking, long after the training data is fitted.",
    topic="the grokking of composition",
    paper="The ID test is at 9% when training saturates, and near perfect about 50 times later.",
)
def composition_groks(study: Study) -> Finding:
    runs, adamw = study.judges("composition"), study.single("adamw")
    early = [run.curve("id_test")[fit_index(run)] for run in runs]
    return Finding(
        [_delay(runs, "id_test", "ID") >= DELAY],
        [Measure("its accuracy when training reaches 95%", early) < 0.25],
        [generalise(runs)],
        f"With AdamW, on one seed, that ratio is {factor(delay(adamw))}.",
        f"Training reaches 95% {when([reaches(run, 'train') for run in runs])}.",
        runs,
        [adamw],
    )


@claim(
    "R2",
    "Composition does not generalise to OOD facts.",
    topic="its failure out of distribution",
    paper="Near zero, even after 2 million steps.",
    section="Where it breaks: facts that were never used",
)
def no_ood_composition(study: Study) -> Finding:
    runs = study.judges("composition")
    return Finding(
        [Measure("the last accuracy on the OOD test", final(runs, "ood_test")) < NEAR_ZERO],
        [Measure("its peak once training is fitted", [ood_peak(run) for run in runs]) < NEAR_ZERO],
        [generalise(runs), Measure("accuracy on the OOD facts themselves", final(runs, "ood_atomic")) >= FITTED],
        f"The best constant answer scores {percent(baselines(runs[0], 'ood_test')[1])}.",
        f"Our runs last {runs[0].config.train.steps:,} steps, and say nothing of longer ones.",
        runs,
    )


@claim(
    "R10",
    "Comparison generalises to ID and to OOD facts.",
    topic="comparison's success out of distribution",
    paper="Training is fitted by 10,000 steps, and both tests reach about 100% at 350,000.",
    departures=f"{ORDER} {SMALL}",
    to_settle="Three runs in the paper's word order that learn the ID test, which may take a larger model.",
)
def comparison_groks(study: Study) -> Finding:
    runs, theirs = study.judges("comparison"), study.judges("entity_first")
    learned = Measure("the ID test's accuracy in the paper's word order", final(theirs, "id_test")) >= FITTED
    return Finding(
        [generalise(runs), Measure("that on the OOD test", final(runs, "ood_test")) >= FITTED],
        [
            _delay(runs, "ood_test", "OOD") >= DELAY,
            (Measure("the OOD test's accuracy in the paper's order", final(theirs, "ood_test")) >= FITTED).given(
                learned
            ),
        ],
        control=f"The best constant sign scores {percent(baselines(runs[0], 'ood_test')[1])}.",
        also=f"Training ends at {spread(np.append(final(runs, 'train'), final(theirs, 'train')))}.",
        runs=runs + theirs,
    )

"""Claims about whether and when the two tasks are learned."""

import numpy as np

from ...core.book.claims import Finding, claims_of, final
from ...core.book.phrases import factor, percent, spread, when
from ..curves import FITTED, baselines, delay, fit_index, ood_peak, reaches
from ..experiments import Study
from .common import ORDER, SMALL, generalise

DELAY = 5
NEAR_ZERO = 0.05
claim = claims_of("06_implicit_reasoning", departures=SMALL)


@claim(
    "R1",
    "Composition is learned only by grokking, long after the training data is fitted.",
    paper="The ID test is at 9% when training saturates, and near perfect about 50 times later.",
    criteria=[
        "the ID test reaches 95% at least five times later than training does",
        "it is below 25% when training gets there",
    ],
    section="How long is the wait?",
)
def composition_groks(study: Study) -> Finding:
    runs, adamw = study.seeded("composition"), study.single("adamw")
    delays = np.array([delay(run) for run in runs])
    early = np.array([run.curve("id_test")[fit_index(run)] for run in runs])
    return Finding(
        f"Training reaches 95% {when([reaches(run, 'train') for run in runs])}, with the ID test at "
        f"{spread(early)}. The delay, or how many times later the ID test gets there, is {factor(delays)}.",
        f"With AdamW the delay is {factor(delay(adamw))}, and the ID test ends at {spread(final([adamw], 'id_test'))}.",
        [delays >= DELAY, early < 0.25],
        runs,
        controls=[adamw],
    )


@claim(
    "R2",
    "Composition never generalises to OOD facts.",
    paper="Near zero, even after 2 million steps.",
    criteria=[
        "the ID test ends at 95%, and the OOD test below 5%",
        "the OOD test stays below 5% from the moment that training is fitted",
    ],
    section="Where it breaks: facts that were never used",
)
def no_ood_composition(study: Study) -> Finding:
    runs = study.seeded("composition")
    last, peak = final(runs, "ood_test"), np.array([ood_peak(run) for run in runs])
    return Finding(
        f"The OOD test ends at {spread(last)}, after a peak of {spread(peak)}.",
        f"Its atomic facts are at {spread(final(runs, 'ood_atomic'))} and the ID test at "
        f"{spread(final(runs, 'id_test'))}. "
        f"The best constant answer scores {percent(baselines(runs[0], 'ood_test')[1])}.",
        [generalise(runs) and (last < NEAR_ZERO).all(), peak < NEAR_ZERO],
        runs,
    )


@claim(
    "R10",
    "Comparison generalises to ID and to OOD facts.",
    paper="Training is fitted by 10,000 steps, and both tests reach about 100% at 350,000.",
    criteria=[
        "the ID and OOD tests both end at 95% or more",
        "the OOD test reaches 95% at least five times later than training does",
        "both tests end at 95% with atomic facts in the paper's word order too",
    ],
    departures=f"{ORDER} {SMALL}",
    section="Comparison reaches every fact",
)
def comparison_groks(study: Study) -> Finding:
    runs, theirs = study.seeded("comparison"), study.single("entity_first")
    control = [theirs.metrics[split] for split in ("id_test", "ood_test")]
    known, ood = final(runs, "id_test"), final(runs, "ood_test")
    delays = np.array([delay(run, "ood_test") for run in runs])
    return Finding(
        f"ID ends at {spread(known)} and OOD at {spread(ood)}. "
        f"The delay is {factor([delay(run) for run in runs])} for ID, and {factor(delays)} for OOD.",
        f"In the paper's word order: ID {percent(control[0])} and OOD {percent(control[1])}. "
        f"The best constant sign scores {percent(baselines(runs[0], 'ood_test')[1])}.",
        [(known >= FITTED).all() and (ood >= FITTED).all(), delays >= DELAY, min(control) >= FITTED],
        runs,
        controls=[theirs],
    )

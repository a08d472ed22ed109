"""Claims about changes to the model or the task."""

import numpy as np

from ...core.book.claims import Finding, final, until_the_end
from ...core.book.criteria import Measure
from ...core.book.phrases import factor, percent, points, spread
from ..curves import FITTED, UNDER_WAY, baselines, half_way, reaches, split_layer
from ..experiments import Study
from .common import ORDER, SMALL, generalise
from .grokking import claim


@claim(
    "R9",
    "Sharing blocks between the lower and upper layers gives OOD composition.",
    topic="OOD composition with shared blocks",
    paper="It appears at φ = 12.6, far later than ID generalisation, and reaches about 70% as we recall the figure.",
    departures="Two blocks used four times, where the paper uses four twice, in a world with few entities and many "
    f"relations, and with more weight decay. {SMALL}",
    afterwards="This setting was chosen after a sparser world with two passes had reached only 27%.",
    chapter="07_reasoning_circuits",
    section="The cure: share the blocks",
)
def sharing(study: Study) -> Finding:
    shared, unshared = study.judges("shared"), study.judges("unshared")
    ood, control = final(shared, "ood_test"), final(unshared, "ood_test")
    known, late = (np.array([half_way(run, split) for run in shared]) for split in ("id_test", "ood_test"))
    return Finding(
        [Measure("the lead on the OOD test over the best unshared model", ood - control.max(), points) >= 0.2],
        [
            Measure("the OOD test's time to half its last accuracy, over the ID test's", late / known, factor) > 1,
            Measure("its last accuracy", ood) >= 0.7,
        ],
        [generalise(shared)],
        f"Unshared, with as many layers: {spread(control)}, with the ID test at {spread(final(unshared, 'id_test'))}.",
        runs=shared,
        controls=unshared,
    )


@claim(
    "R14",
    "Two-token names delay composition, but do not prevent it.",
    topic="composition with names of two tokens",
    paper="So at φ = 12.6, where a probe also reads the bridge's second token at r1.",
    afterwards="The run was lengthened after it had fallen short.",
)
def two_tokens(study: Study) -> Finding:
    two, one = study.judges("names"), study.judges("one_token")
    late, early = (until_the_end([reaches(run, "id_test", UNDER_WAY) for run in runs], runs) for runs in (two, one))
    probes = [(run.measurement("name_probe"), split_layer(run)) for run in two]
    read, shuffled = ([probe[labels][layer] for probe, layer in probes] for labels in ("true", "shuffled"))
    return Finding(
        [generalise(two), Measure("its time to 75%, over that with one-token names", late / early.mean(), factor) > 1],
        [Measure("a probe of the bridge's second token at r1", read) >= 0.9],
        [
            Measure(
                "the ID test's lowest last accuracy with one-token names", final(one, "id_test").min().repeat(len(two))
            )
            >= FITTED
        ],
        f"With shuffled labels the probe reads {spread(shuffled)}.",
        runs=two + one,
    )


@claim(
    "R15",
    "A grokked model solves comparisons that need a search through its knowledge.",
    topic="comparisons that need a search",
    paper="It is near perfect, and recovers most of the values that it was never told. Prompted LLMs are near chance.",
    departures=f"The LLMs are not rerun. {ORDER} {SMALL}",
)
def complex_reasoning(study: Study) -> Finding:
    runs = study.judges("complex")
    return Finding(
        [Measure("accuracy on the hard queries", final(runs, "hard")) >= 2 / 3],
        [
            Measure("that accuracy", final(runs, "hard")) >= 0.95,
            Measure("accuracy on the values that it was never told", final(runs, "ood_atomic")) >= 0.5,
        ],
        [Measure("accuracy on the training set", final(runs, "train")) >= FITTED],
        f"The best constant sign: {percent(baselines(runs[0], 'hard')[1])}. "
        f"A guessed value: {percent(1 / runs[0].config.flat()['n_values'])}.",
        runs=runs,
    )

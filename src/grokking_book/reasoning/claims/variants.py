"""Claims about changes to the model or the task."""

import numpy as np

from ...core.book.claims import Finding, final
from ...core.book.phrases import percent, spread, when
from ..curves import UNDER_WAY, baselines, half_way, reaches, split_layer
from ..experiments import Study
from .common import ONE_SEED, ORDER, SMALL, generalise
from .grokking import claim


@claim(
    "R9",
    "Sharing blocks between the lower and upper layers gives OOD composition.",
    paper="It appears at φ = 12.6, far later than ID generalisation.",
    criteria=[
        "with shared blocks every seed learns the ID test, and its OOD ends 20 points above every unshared control",
        "OOD reaches half of its final accuracy after the ID test does, on every seed",
        "OOD ends at 70% or more on every seed",
    ],
    departures="Two blocks used four times, where the paper uses four twice, in a world with few entities and many "
    f"relations, and with more weight decay. {SMALL}",
    section="Does sharing blocks help?",
)
def sharing(study: Study) -> Finding:
    shared, unshared = study.seeded("shared"), study.seeded("unshared")
    sparse = [study.single(role) for role in ("sparse_shared", "sparse_unshared")]
    ood, control = final(shared, "ood_test"), final(unshared, "ood_test")
    known, late = (np.array([half_way(run, split) for run in shared]) for split in ("id_test", "ood_test"))
    return Finding(
        f"OOD ends at {spread(ood)}. It is half-way there {when(late)}, and the ID test {when(known)}.",
        f"Unshared, with as many layers: {spread(control)}, with the ID test at {spread(final(unshared, 'id_test'))}. "
        "In a sparser world with two passes, on one seed: {} shared and {} unshared.".format(
            *map(percent, final(sparse, "ood_test"))
        ),
        [generalise(shared) and ood.min() >= control.max() + 0.2, late > known, ood >= 0.7],
        shared,
        controls=[*unshared, *sparse],
    )


@claim(
    "R14",
    "Two-token names delay composition, but do not prevent it.",
    paper="So at φ = 12.6, where a probe also reads the bridge's second token at r1.",
    criteria=[
        "with two-token names the ID test ends at 95% or more, "
        "and reaches 75% later than with one-token names at the same φ",
        "a probe reads the bridge's second token at r1, in the split layer, at 90%",
    ],
    departures=ONE_SEED,
    section="Names of two tokens",
)
def two_tokens(study: Study) -> Finding:
    two, one = study.single("names", weights=True), study.single("one_token")
    late, early = (reaches(run, "id_test", UNDER_WAY) for run in (two, one))
    read, shuffled = (two.measurement("name_probe")[name][split_layer(two)] for name in ("true", "shuffled"))
    return Finding(
        f"The ID test ends at {percent(final([two], 'id_test'))}, and reaches 75% {when(late)}. "
        f"The probe reads {percent(read)}.",
        f"One-token names get there {when(early)}. With shuffled labels the probe reads {percent(shuffled)}.",
        [generalise([two]) and np.isfinite(late) and late > early, read >= 0.9],
        [two],
        controls=[one],
    )


@claim(
    "R15",
    "A grokked model solves comparisons that need a search through its knowledge.",
    paper="It is near perfect, and recovers most of the values that it was never told. Prompted LLMs are near chance.",
    criteria=[
        "it answers two thirds of the hard queries, which is twice chance",
        "it answers 95% of them",
        "it states half of the OOD values correctly",
    ],
    departures=f"The LLMs are not rerun. {ORDER} {ONE_SEED}",
    section="A problem that needs a search",
)
def complex_reasoning(study: Study) -> Finding:
    run = study.single("complex")
    hard, values = run.curve("hard"), run.curve("ood_atomic")
    return Finding(
        f"It answers {spread(hard[-1])} of the hard queries, and states {percent(values[-1])} of the OOD values.",
        f"The best constant sign: {percent(baselines(run, 'hard')[1])}. "
        f"A guessed value: {percent(1 / run.config.flat()['n_values'])}.",
        [hard[-1] >= 2 / 3, hard[-1] >= 0.95, values[-1] >= 0.5],
        [run],
    )

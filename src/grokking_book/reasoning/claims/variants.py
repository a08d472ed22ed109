"""Claims about changes to the model or the task."""

import numpy as np

from ...core.claims import Finding, final, percent, spread
from ...core.phrases import when
from ..curves import UNDER_WAY, baselines, reaches, split_layer
from ..study import Study
from .common import ONE_SEED, ORDER, generalise
from .grokking import claim


@claim(
    "R9",
    "Sharing blocks between the lower and upper layers gives OOD composition.",
    paper="It appears at φ = 12.6, far later than ID generalisation.",
    criteria=[
        "with shared blocks the ID test is learned, and OOD ends 20 points above the unshared control",
        "OOD reaches half of its final accuracy after the ID test does",
        "OOD ends at 70% or more",
    ],
    departures=f"Two blocks used twice, where the paper has four, at a higher φ and weight decay. {ONE_SEED}",
    section="Does sharing blocks help?",
)
def sharing(study: Study) -> Finding:
    shared, *controls = (study.single(role) for role in ("shared", "unshared", "helped"))
    ood, control, helped = final([shared, *controls], "ood_test")
    known, late = (reaches(shared, split, shared.curve(split)[-1] / 2) for split in ("id_test", "ood_test"))
    return Finding(
        f"OOD ends at {percent(ood)}. It is half-way there {when(late)}, and the ID test {when(known)}.",
        f"Unshared, at the same depth and setting: {percent(control)}. "
        f"Shared, with two levers that are not the paper's and earn no verdict: {percent(helped)}.",
        [generalise([shared]) and ood >= control + 0.2, late > known, ood >= 0.7],
        [shared],
        controls=controls,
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

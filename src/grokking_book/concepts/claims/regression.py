"""Claims about the transformer that is trained on sparse regressions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...core.book.claims import Finding, claims_of, final
from ...core.book.phrases import decimals, number, percent, spread
from ...core.store.run import Run
from .. import curves
from ..config import FAMILIES
from ..encoding import SHOTS
from ..experiments import Study

SMALL = "A small model, trained with Muon and weight decay, whose y tokens repeat their x."
ONE_SEED = f"One seed. {SMALL}"
claim = claims_of("08_concept_encoding", departures=SMALL)


def _apart(runs: Sequence[Run]) -> bool:
    """Without clusters, a claim about them has nothing to hold of."""
    return bool((final(runs, "decodability") >= curves.SEPARATE).all())


def _range(values: object) -> str:
    return spread(values, decimals)


def _in_stages(runs: Sequence[Run], seeds: Sequence[np.ndarray]) -> list[bool]:
    return [curves.in_stages(run, steps) for run, steps in zip(runs, seeds, strict=True)]


def _alone(runs: Sequence[Run]) -> str:
    return f"{sum(map(curves.stands_alone, runs)) or 'none'} of the runs"


def _lags(seeds: Sequence[np.ndarray]) -> str:
    lags = [curves.lag(steps) for steps in seeds]
    if not np.isfinite(lags).any():
        return "no seed gets there with every basis"
    return f"the ratio of a seed's last basis to its first is {spread(lags, lambda lag: number(lag, 1))}"


@claim(
    "C1",
    "Bases that are equally hard are learned at different times.",
    paper="One basis drops near epoch 10 and the others near 40. One of three replicates shows no such split.",
    criteria=[
        "on most seeds, the last basis beats ridge regression 1.5 times as late as the first",
        "on most seeds, the last separates 1.5 times as late as the first",
    ],
    section="One basis at a time?",
)
def staggered(study: Study) -> Finding:
    """The small task cannot judge this: with half the coordinates, ridge's late error is all but the noise."""
    runs, control = study.every_seed("regression"), study.single("dense")
    bare, adamw, same = map(study.seeded, ("paper_tokens", "small_adamw", "small"))
    learned, apart = ([when(run) for run in runs] for when in (curves.learned, curves.separated))
    variants = (
        f" Not judged: with y tokens that do not repeat their x, the bases beat ridge "
        f"{curves.when([*map(curves.learned, bare)])}, and one stands alone in {_alone(bare)}. With two coordinates "
        f"to a basis, one basis stands alone in {_alone(adamw)} with AdamW, and in {_alone(same)} with this model's "
        "optimiser."
    )
    return Finding(
        f"The bases beat ridge {curves.when(learned)}, and {_lags(learned)}. They separate {curves.when(apart)}, and "
        f"{_lags(apart)}.",
        f"With one dense basis, the labels separate {curves.when(curves.separated(control))}."
        + ("" if study.given.scale == "paper" else variants),  # at that scale, they are the main model itself
        [_apart(runs) and np.mean(_in_stages(runs, steps)) > 0.5 for steps in (learned, apart)],
        runs,
        controls=[control, *bare, *adamw, *same],
    )


@claim(
    "C2",
    "The error falls as the bases become decodable.",
    paper="At first none separates, then one, then all four, and each step comes with a drop in loss.",
    criteria=[
        "decodability rises from under 0.35 to over 0.6, with a correlation below −0.8 with the error",
        "it ends at 0.9 or more, with an error at 10 shots under half that of ridge regression",
        "on the way, one basis is at 0.8 while the others are under 0.6",
        "a model trained on one dense basis, with the same labels, stays under 0.35",
    ],
    section="Do knowing and solving arrive together?",
)
def coupled(study: Study) -> Finding:
    runs, control = study.every_seed("regression"), study.single("dense")
    start, end = np.array([run.curve("decodability")[[0, -1]] for run in runs]).T
    r, error = np.array([curves.with_error(run) for run in runs]), final(runs, f"error_at_{SHOTS}")
    ridge = curves.ridge_error(runs[0])[:, SHOTS].mean()
    alone, unsorted = all(map(curves.stands_alone, runs)), control.curve("decodability").max()
    passes = [run.reaches("decodability", curves.SEPARATE) for run in runs]
    return Finding(
        f"Decodability starts at {_range(start)}, passes 0.6 {curves.when(passes)}, and ends at {_range(end)}. Its "
        f"correlation with the error is {_range(r)}. The error at 10 shots ends at {_range(error)}, and ridge's is "
        f"{ridge:.2f}. One basis stands alone in {_alone(runs)}.",
        f"With one dense basis, decodability is at most {unsorted:.2f}. Shuffled labels: "
        f"{_range(final(runs, 'shuffled_decodability'))}.",
        [(start < 0.35) & (end > 0.6) & (r < -0.8), (end >= 0.9) & (error < ridge / 2), alone, unsorted < 0.35],
        runs,
        controls=[control],
    )


@claim(
    "C3",
    "Once a basis separates, the model regresses on its four coordinates and not on all sixteen.",
    paper="Its error against shots moves from lasso's curve to that of four-dimensional regression.",
    criteria=[
        "over 5 to 10 shots, every basis's error ends nearer to the solver that is told the basis than to lasso",
        "it is above lasso's early in training, and below it at the end",
    ],
    section="Which solver is the model like?",
)
def algorithm(study: Study) -> Finding:
    runs, control = study.seeded("regression", weights=True), study.single("dense", weights=True)
    early = curves.early_step(runs[0])
    before = curves.telling([run.measurement("errors", early) for run in runs])
    after = curves.telling([run.measurement("errors") for run in runs])
    lasso, told, best = (
        curves.telling(runs[0].measurement("oracles")[name]) for name in ("lasso", "told the basis", "Bayes-optimal")
    )
    return Finding(
        f"Over 5 to 10 shots the error is {_range(before.mean(1))} at step {early:,}, and {_range(after.mean(1))} at "
        f"the end. Lasso has {lasso.mean():.2f}, the Bayes-optimal solver {best.mean():.2f}, and the one that is told "
        f"the basis {told.mean():.2f}.",
        f"A model trained and tested on one dense basis: {curves.telling(control.measurement('errors')).mean():.2f}.",
        [after - told < lasso - after, (before > lasso) & (after < lasso)],
        runs,
        controls=[control],
    )


@claim(
    "C4",
    "The bases are clearly apart only from the middle layers on.",
    paper="From layer 5 of 12.",
    criteria=[
        "decodability is under 0.6 in layer 1, and reaches 0.8 in a later one",
        "the first layer at 0.8 lies between a third and two thirds of the depth",
        "every later layer is at 0.8 too",
    ],
    section="Where in the model?",
)
def layers(study: Study) -> Finding:
    runs, control = study.every_seed("regression"), study.single("dense")
    profile = np.array([curves.layer_curves(run)[:, -1] for run in runs])
    clear, depth = profile >= 0.8, profile.shape[1]
    first = clear.argmax(1) + 1
    return Finding(
        f"Decodability is {_range(profile[:, 0])} in layer 1, {_range(profile[:, depth // 2])} in layer "
        f"{depth // 2 + 1}, and {_range(profile[:, -1])} in layer {depth}.",
        f"With one dense basis, it is {_range(curves.layer_curves(control)[:, -1])} over the layers.",
        [
            (profile[:, 0] < 0.6) & clear.any(1),
            clear.any(1) & (3 * first >= depth) & (3 * first <= 2 * depth),
            clear.sum(1) == depth + 1 - first,
        ],
        runs,
        controls=[control],
    )


@claim(
    "C5",
    "The clusters are used: planting a basis's own mean state helps, and planting another's hurts.",
    paper="So at convergence. Earlier, a swap within the cluster of bases that have not separated changes little.",
    criteria=[
        "every other donor raises a basis's error, and on average by twice what a random vector does",
        "its own mean lowers the error, on average over the bases",
        "before the bases separate, donors change the error by under a tenth",
    ],
    departures="The donor's mean, less the mean of all bases, is added at every token of the most decodable layer. "
    "The chapter shows the other ways. Each mean is of 300 sequences and their mirror images, and the error is over 3 "
    f"to 7 shots. Intervals are 95%, over the test sequences. {SMALL}",
    section="Are the clusters used?",
)
def patching(study: Study) -> Finding:
    runs = study.seeded("regression", weights=True)
    step = curves.early_step(runs[0])

    def matrices(way: str, early: bool = False) -> np.ndarray:
        found = [run.measurement("steering", step if early else None) for run in runs]
        changes = np.array([one["changes"][way] for one in found])
        return changes / np.array([one["before"] for one in found])[..., None] if early else changes

    def effect(name: str, way: str = "add") -> str:
        means, halves = np.array([run.measurement("steering")[name][way] for run in runs]).T
        return f"{spread(means, partial(number, digits=3))} (± {halves.max():.3f} at most)"

    added, noise, before = (
        matrices("add"),
        matrices("random").mean((1, 2)),
        abs(matrices("add", early=True)).mean((1, 2)),
    )
    own = np.eye(added.shape[1], dtype=bool)
    wrong, right = added[:, ~own], added[:, own].mean(1)
    return Finding(
        f"Another basis's mean changes the error by {effect('other')}, and its own by {effect('own')}. Unpatched, the "
        f"error is {_range([np.mean(run.measurement('steering')['before']) for run in runs])}.",
        f"A random vector of the same length changes it by {effect('other', 'random')}, and a mean of donors with "
        f"shuffled labels by {effect('other', 'sham')}. At step {step:,}, a donor "
        f"changes the error by {spread(before)}.",
        [_apart(runs) and ((wrong.min(1) > 0) & (wrong.mean(1) >= 2 * noise)).all(), right < 0, before < 0.1],
        runs,
    )


@claim(
    "C6",
    "Six bases take far longer to separate than four.",
    paper="The first separates near epoch 100, the second near 200, and the rest not before about 300.",
    criteria=[
        "six bases reach a decodability of 0.6, and 1.5 times as late as four do",
        "the last of the six separates 1.5 times as late as the first",
    ],
    departures="A basis has two coordinates, where the paper's has four. We turned to this smaller task after six "
    f"bases of four had failed to separate. {SMALL}",
    section="Where it breaks: more bases, and bases that overlap",
)
def six_bases(study: Study) -> Finding:
    six, four, full = study.seeded("small_six"), study.seeded("small"), study.series("six_bases")[3]
    apart = [curves.separated(run) for run in six]
    late, usual, longest = (
        np.array([run.reaches("decodability", curves.SEPARATE) for run in runs]) for runs in (six, four, full)
    )
    return Finding(
        f"In {six[0].config.train.steps:,} steps, six bases pass 0.6 {curves.when(late)}, and end at "
        f"{_range(final(six, 'decodability'))}. Taken singly, they separate {curves.when(apart)}.",
        f"On the same schedule, four bases pass it {curves.when(usual)}. With four coordinates each, and "
        f"{full[0].config.train.steps:,} steps, six bases pass it {curves.when(longest)}.",
        [np.isfinite(late) & (late >= 1.5 * usual.mean()), _in_stages(six, apart)],
        six,
        controls=[*four, *full],
    )


@claim(
    "C7",
    "Bases that overlap share a cluster.",
    paper="The two groups separate near epoch 5, as the loss drops. The bases within a group stay mixed.",
    criteria=[
        "the two groups end at a decodability of 0.9 or more, while the eight bases stay under 0.6",
        "the groups' decodability has a correlation below −0.8 with the error",
    ],
    departures=ONE_SEED,
    section="Where it breaks: more bases, and bases that overlap",
)
def overlap(study: Study) -> Finding:
    run = study.single("overlapping")
    groups, single = run.metrics["halves_decodability"], run.metrics["decodability"]
    r = curves.with_error(run, "halves_decodability")
    return Finding(
        f"The groups end at a decodability of {groups:.2f}, whose correlation with the error is {r:.2f}. The bases end "
        f"at {single:.2f}, where knowing only the group would give {2 / curves.task_of(run).config.n_bases:.2f}.",
        f"The groups before training: {run.curve('halves_decodability')[0]:.2f}. Shuffled bases: "
        f"{run.metrics['shuffled_decodability']:.2f}.",
        [groups >= 0.9 and single < 0.6, r < -0.8],
        [run],
    )


@claim(
    "C8",
    "Different bases use different heads, while related families of functions share theirs.",
    paper="Pruning finds heads for single bases. Linear, sparse and leaky-ReLU regression share heads, and quadratic "
    "is not learned.",
    criteria=[
        "some head's removal adds 0.1 to one basis's error, and twice what it adds to any other's, "
        "while what each head's removal does to linear, sparse and leaky-ReLU regression correlates at 0.8",
        "every basis has a head of its own",
        "quadratic regression keeps over half of its error, and the other three do not",
    ],
    departures=f"{SMALL} The families have one seed, are scaled to the same mean square, and train with hints.",
    section="A head for each basis?",
)
def heads(study: Study) -> Finding:
    runs = study.seeded("regression", weights=True)
    control, mixed = (study.single(role, weights=True) for role in ("dense", "families"))
    served = np.array([curves.served(run) for run in runs])
    shared, kept = curves.shared_heads(mixed), curves.error_left(mixed)
    left = ", ".join(f"{name} {percent(share)}" for name, share in zip(FAMILIES, kept, strict=True))
    return Finding(
        f"Bases with a head of their own: {spread(served, number)}. The heads' effects on linear and leaky-ReLU "
        f"regression correlate at {shared[1]:.2f}, and those on sparse regression with either at "
        f"{_range(shared[[0, 2]])}. The error that training leaves: {left}.",
        f"With one dense basis, {curves.served(control)} of the labels have a head of their own.",
        [
            _apart(runs) and (served > 0).all() and (shared >= 0.8).all(),
            served == len(curves.task_of(runs[0]).names),
            kept[-1] > 0.5 >= kept[:-1].max(),
        ],
        [*runs, mixed],
        controls=[control],
    )

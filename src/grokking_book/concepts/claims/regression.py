"""Claims about the transformer that is trained on sparse regressions."""

from collections.abc import Sequence

import numpy as np

from ...core.analysis import correlation
from ...core.claims import Finding, claims_of, decimals, final, number, percent
from ...core.store import Run
from .. import curves
from ..encoding import SHOTS
from ..study import Study

HINTS = (
    "A small model, trained with Muon, whose y tokens repeat their x. It needs hints: for the first part of "
    "training, a fixed share of sequences has only positive weights. Every measurement is on the paper's "
    "distribution."
)
ONE_SEED = f"One seed. {HINTS}"
TELLING_SHOTS = slice(5, 11)  # enough to identify a basis, and too few to fit every coordinate
claim = claims_of("08_concept_encoding", departures=HINTS)


def _apart(runs: Sequence[Run]) -> bool:
    """Without clusters, a claim about them has nothing to hold of."""
    return bool((final(runs, "decodability") >= curves.SEPARATE).all())


def _together(run: Run, metric: str = "decodability") -> float:
    return float(correlation(run.curve(metric)[1:], run.curve("late_error")[1:]))


def _spread(steps: np.ndarray) -> float:
    """How many times later the last basis comes than the first; NaN if none does."""
    return float(steps.max() / steps.min()) if np.isfinite(steps.min()) else np.nan


def _span(steps: np.ndarray) -> str:
    return f"{number(steps.min())} to {number(steps.max())}"


@claim(
    "C1",
    "Bases that are equally hard are learned at different times.",
    paper="One basis drops near epoch 10 and the others near 40. One of three replicates shows no such split.",
    criteria=[
        "on most seeds, the last basis beats ridge regression 1.5 times as late as the first",
        "on most seeds, the last separates 1.5 times as late as the first",
    ],
    section="Can the basis be read off?",
)
def staggered(study: Study) -> Finding:
    runs, control = study.seeded("regression"), study.single("unhinted")
    learned, apart = ([when(run) for run in runs] for when in (curves.learned, curves.separated))
    return Finding(
        f"From the first basis to the last, they beat ridge at steps {'; '.join(map(_span, learned))}. They separate "
        f"at steps {'; '.join(map(_span, apart))}.",
        f"Without hints, {np.isfinite(curves.learned(control)).sum()} of the bases ever beat ridge.",
        [_apart(runs) and np.mean([_spread(steps) >= 1.5 for steps in seeds]) > 0.5 for seeds in (learned, apart)],
        runs,
        controls=[control],
    )


@claim(
    "C2",
    "The error falls as the bases become decodable.",
    paper="At first none separates, then one, then all four, and each step comes with a drop in loss.",
    criteria=[
        "decodability rises from under 0.35 to over 0.6, with a correlation below −0.8 with the error",
        "it ends at 0.9 or more, with an error at 10 shots under half that of ridge regression",
        "on the way, one basis is at 0.8 while the others are under 0.6",
        "a model with no hints also reaches 0.6",
    ],
    departures=f"{HINTS} The share of hints is constant while the clusters form, so no schedule sets their timing.",
    section="Can the basis be read off?",
)
def coupled(study: Study) -> Finding:
    runs, control = study.seeded("regression"), study.single("unhinted")
    start, end = np.array([run.curve("decodability")[[0, -1]] for run in runs]).T
    r, error = np.array([_together(run) for run in runs]), final(runs, f"error_at_{SHOTS}")
    ridge = curves.ridge_error(runs[0])[:, SHOTS].mean()
    ranked = [np.sort(curves.by_basis(run, "decodability"), 0) for run in runs]
    alone = [((one[-1] >= 0.8) & (one[-2] < 0.6)).any() for one in ranked]
    return Finding(
        f"Decodability goes from {decimals(start)} to {decimals(end)}, with a correlation of {decimals(r)}. It passes "
        f"0.6 at steps {number([run.reaches('decodability', curves.SEPARATE) for run in runs])}, and there are "
        f"{number(runs[0].curriculum_end)} steps with hints. The error at 10 shots is {decimals(error)}, and ridge's "
        f"{ridge:.2f}. One basis stands alone on {sum(alone)} of {len(runs)} seeds.",
        f"Without hints: decodability {control.metrics['decodability']:.2f}, and error "
        f"{control.metrics[f'error_at_{SHOTS}']:.2f}. Shuffled labels: "
        f"{decimals(final(runs, 'shuffled_decodability'))}.",
        [(start < 0.35) & (end > 0.6) & (r < -0.8), (end >= 0.9) & (error < ridge / 2), all(alone), _apart([control])],
        runs,
        controls=[control],
    )


def _early(run: Run) -> int:
    """The first stored step, or the untrained model if there is only the last."""
    return run.snapshots[0] if len(run.snapshots) > 1 else 0


@claim(
    "C3",
    "Once a basis separates, the model regresses on its four coordinates and not on all sixteen.",
    paper="Its error against shots moves from lasso's curve to that of four-dimensional regression.",
    criteria=[
        "over 5 to 10 shots, every basis's error ends nearer to the solver that is told the basis than to lasso",
        "it is above lasso's early in training, and below it at the end",
    ],
    section="The task",
)
def algorithm(study: Study) -> Finding:
    runs, control = study.seeded("regression", weights=True), study.single("unhinted", weights=True)

    def mean(errors: object) -> np.ndarray:
        return np.array(errors)[..., TELLING_SHOTS].mean(-1)

    before, after = (
        mean([run.measurement("errors", _early(run)) for run in runs]),
        mean([run.measurement("errors") for run in runs]),
    )
    lasso, told, best = (
        mean(runs[0].measurement("oracles")[name]) for name in ("lasso", "told the basis", "Bayes-optimal")
    )
    return Finding(
        f"Over 5 to 10 shots the error goes from {decimals(before.mean(1))} at step {_early(runs[0])} to "
        f"{decimals(after.mean(1))}. Lasso has {lasso.mean():.2f}, the Bayes-optimal solver {best.mean():.2f}, and "
        f"the one that is told the basis {told.mean():.2f}.",
        f"Without hints: {mean(control.measurement('errors')).mean():.2f}.",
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
    runs, control = study.seeded("regression"), study.single("unhinted")
    profile = np.array([curves.layer_curves(run)[:, -1] for run in runs])
    clear, depth = profile >= 0.8, profile.shape[1]
    first = clear.argmax(1) + 1
    return Finding(
        f"By layer: {'; '.join(map(decimals, profile))}.",
        f"Without hints: {decimals(curves.layer_curves(control)[:, -1])}.",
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
    f"The chapter shows the other ways. {HINTS}",
    section="Are the clusters used?",
)
def patching(study: Study) -> Finding:
    runs = study.seeded("regression", weights=True)

    def matrices(way: str, early: bool = False) -> np.ndarray:
        found = [run.measurement("patching", _early(run) if early else None) for run in runs]
        changes = np.array([one["changes"][way] for one in found])
        return changes / np.array([one["before"] for one in found])[..., None] if early else changes

    added, noise, before = (
        matrices("add"),
        matrices("random").mean((1, 2)),
        abs(matrices("add", early=True)).mean((1, 2)),
    )
    own = np.eye(added.shape[1], dtype=bool)
    wrong, right = added[:, ~own], added[:, own].mean(1)
    return Finding(
        f"Another basis's mean adds {decimals(wrong.mean(1))} to the error on average, and at least "
        f"{decimals(wrong.min(1))}. Its own adds {decimals(right)}.",
        f"A random vector of the same length adds {decimals(noise)}. At step {_early(runs[0])}, a donor changes the "
        f"error by {percent(before)}.",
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
    departures=ONE_SEED,
    section="Where it breaks: more bases, and bases that overlap",
)
def six_bases(study: Study) -> Finding:
    six, four = study.single("six"), study.seeded("regression")
    late, *usual = (run.reaches("decodability", curves.SEPARATE) for run in (six, *four))
    return Finding(
        f"Six bases pass 0.6 at step {number(late)}, and end at {six.metrics['decodability']:.2f}. One by one, they "
        f"separate at steps {number(np.sort(curves.separated(six)))}.",
        f"Four bases pass it at steps {number(usual)}.",
        [np.isfinite(late) and late >= 1.5 * np.mean(usual), _spread(curves.separated(six)) >= 1.5],
        [six],
        controls=four,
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
    r = _together(run, "halves_decodability")
    return Finding(
        f"The groups: {groups:.2f}, with a correlation of {r:.2f}. The bases: {single:.2f}, where knowing only the "
        f"group would give {2 / curves.task_of(run).config.n_bases:.2f}.",
        f"The groups before training: {run.curve('halves_decodability')[0]:.2f}. Shuffled bases: "
        f"{run.metrics['shuffled_decodability']:.2f}.",
        [groups >= 0.9 and single < 0.6, r < -0.8],
        [run],
    )


def _served(run: Run) -> int:
    """How many bases have a head whose loss costs them 0.1, and twice what it costs any other."""
    changes = np.reshape(run.measurement("pruning"), (-1, len(curves.task_of(run).names)))
    second, most = np.sort(changes, 1)[:, -2:].T
    return len(set(changes.argmax(1)[(most >= 0.1) & (most >= 2 * second)]))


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
    departures=f"The families have one seed, and are scaled to the same mean square. {HINTS}",
    section="A head for each basis?",
)
def heads(study: Study) -> Finding:
    runs = study.seeded("regression", weights=True)
    control, mixed = (study.single(role, weights=True) for role in ("unhinted", "families"))
    served, effects = np.array([_served(run) for run in runs]), np.reshape(mixed.measurement("pruning"), (-1, 4)).T
    shared = correlation(effects[[0, 0, 1]], effects[[1, 2, 2]])
    start, end = curves.by_basis(mixed, "late_error")[:, [0, -1]].T
    kept = end / start
    return Finding(
        f"Bases with a head of their own: {number(served)}. Correlations among the three families: "
        f"{decimals(shared)}. Error left in linear, sparse, leaky-ReLU and quadratic regression: {percent(kept)}.",
        f"Without hints, {_served(control)} bases have a head of their own.",
        [
            _apart(runs) and (served > 0).all() and (shared >= 0.8).all(),
            served == len(curves.task_of(runs[0]).names),
            kept[-1] > 0.5 >= kept[:-1].max(),
        ],
        [*runs, mixed],
        controls=[control],
    )

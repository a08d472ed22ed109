"""Claims about the transformer that is trained on sparse regressions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...core.book.claims import IN_VIEW, Finding, claims_of, final, until_the_end
from ...core.book.criteria import Criterion, Measure
from ...core.book.phrases import decimals, number, spread, when
from ...core.store.run import Run
from .. import curves
from ..encoding import SHOTS
from ..experiments import Study

SMALL = "A small model, trained with Muon and weight decay, whose y tokens repeat their x."
TWO = "A basis has two coordinates, where the paper's has four."
FIVE = f"Seeds 3 and 4 were added because only two of the first three part all four bases. {IN_VIEW}"
claim = claims_of("08_concept_encoding", departures=SMALL, afterwards=IN_VIEW)
_score = partial(spread, form=decimals)


def _all_apart(runs: Sequence[Run]) -> Criterion:
    """Without clusters, a claim about them has nothing to hold of."""
    least = [curves.by_basis(run, "decodability")[:, -1].min() for run in runs]
    return Measure("the last decodability of the least decodable basis", least, decimals) >= curves.SEPARATE


def in_stages(runs: Sequence[Run], steps: np.ndarray, event: str) -> Criterion:
    """From the step at which each basis does something, as [seeds, bases]."""
    first, last = (until_the_end(one, runs) for one in (steps.min(1), steps.max(1)))
    some = Measure(f"the number of bases that {event}", np.isfinite(steps).sum(1), number) >= 1
    return (Measure(f"the last basis's time to {event}, over the first's", last / first, decimals) >= 1.5).given(some)


@claim(
    "C1",
    "Bases that are equally hard are learned at different times.",
    topic="the learning of one basis before the others",
    paper="One basis's loss drops near epoch 10, and the others' near 40. One of three replicates shows no such split.",
    departures=f"A small model with AdamW and weight decay, whose y tokens repeat their x. {TWO} The plateau is the "
    "error a tenth of the way through the run.",
    afterwards="",
    to_settle="Longer runs, in which more seeds leave the plateau.",
    section="The plateau, and the drop",
)
def staggered(study: Study) -> Finding:
    runs, muon = study.judges("small_adamw"), study.judges("regression")
    ours, others = (np.array([curves.halved(run) for run in group]) for group in (runs, muon))
    return Finding(
        [in_stages(runs, ours, "halve the plateau's error")],
        control=f"With Muon and four coordinates, that ratio is {_score(in_stages(muon, others, '').values)}.",
        also=f"The first basis gets there {when(ours.min(1))} of {runs[0].config.train.steps:,}.",
        runs=runs,
        controls=muon,
    )


@claim(
    "C2",
    "The error falls as the bases become decodable.",
    topic="the fall of the error as the bases separate",
    paper="At first none separates and in the end all four, and each separation comes with a drop in loss.",
    section="The plateau, and the drop",
)
def coupled(study: Study) -> Finding:
    runs, control = study.judges("regression"), study.single("dense")
    best = [run.curve("decodability").max() for run in runs]
    return Finding(
        [
            Measure("the correlation of decodability with the error", list(map(curves.with_error, runs)), decimals)
            < -0.8
        ],
        [
            Measure("decodability at first", [run.curve("decodability")[0] for run in runs], decimals) < 0.35,
            _all_apart(runs),
        ],
        [Measure("the highest decodability", best, decimals) >= curves.SEPARATE],
        f"With one dense basis under the same labels, it is at most {control.curve('decodability').max():.2f}. With "
        f"shuffled labels it ends at {_score(final(runs, 'shuffled_decodability'))}.",
        runs=runs,
        controls=[control],
    )


@claim(
    "C3",
    "Once a basis separates, the model regresses on its four coordinates and not on all sixteen.",
    topic="the switch to regression within a basis",
    paper="Its error against shots moves from lasso's curve to that of four-dimensional regression.",
    departures=f"An error's place is 0% at the solver that is told the basis, and 100% at lasso. {SMALL}",
    afterwards=FIVE,
    section="Which solver is the model like?",
)
def algorithm(study: Study) -> Finding:
    runs = study.judges("regression")
    lasso, told, best = (
        np.array(runs[0].measurement("oracles")[name]) for name in ("lasso", "told the basis", "Bayes-optimal")
    )
    errors = curves.telling([run.measurement("errors") for run in runs])
    after = (errors - curves.telling(told)) / curves.telling(lasso - told)
    early = [curves.before_parting(run, f"error_at_{SHOTS}") for run in runs]
    before = (np.array(early) - told[:, SHOTS].mean()) / (lasso - told)[:, SHOTS].mean()
    return Finding(
        [Measure("the worst basis's place at the end, over 5 to 10 shots", after.max(1)) < 0.5],
        [
            Measure("the place at 10 shots, half way to the parting", before) > 0.5,
            Measure("the error before the parting, over lasso's", early / lasso[:, SHOTS].mean(), decimals) < 2,
        ],
        [_all_apart(runs)],
        "Over 5 to 10 shots, lasso's error is {:.2f}, the Bayes-optimal solver's {:.2f}, and that of the one that is "
        "told the basis {:.2f}.".format(*(curves.telling(one).mean() for one in (lasso, best, told))),
        f"The model's is {_score(errors.mean(1))}.",
        runs,
    )


@claim(
    "C4",
    "The bases are clearly apart only in later layers.",
    topic="separation only in later layers",
    paper="From layer 5 of 12 on.",
    departures=f"Five blocks, so we score the order of the layers and not their numbers. {SMALL}",
    afterwards=FIVE,
    section="Measuring a cluster",
)
def layers(study: Study) -> Finding:
    runs, control = study.judges("regression"), study.single("dense")
    profile = np.array([curves.layer_curves(run)[:, -1] for run in runs])
    first = (profile >= 0.8).argmax(1)
    onward = [row[layer:].min() for row, layer in zip(profile, first, strict=True)]
    return Finding(
        [
            Measure("decodability in layer 1", profile[:, 0], decimals) < curves.SEPARATE,
            Measure("that in the best layer", profile.max(1), decimals) >= 0.8,
        ],
        [Measure("the lowest from the first layer at 0.8 on", onward, decimals) >= 0.8],
        [_all_apart(runs)],
        f"With one dense basis, it is {_score(curves.layer_curves(control)[:, -1])} over the layers.",
        f"The first layer at 0.8 is {spread(np.where(profile.max(1) >= 0.8, first + 1, np.nan), number)}.",
        runs,
        [control],
    )


@claim(
    "C5",
    "The clusters are used: patching in a basis's own state helps, and patching in another's hurts.",
    topic="the causal use of the clusters",
    paper="So at convergence, with each basis's mean state.",
    departures="Most of our models hold a basis as a direction with either sign, whose mean is zero. So the point is "
    "tested by moving states from one basis's direction to another's, after the middle block. The details use the "
    f"paper's means, added at every token, and the error over 3 to 7 shots. {SMALL}",
    afterwards=FIVE,
    to_settle="Three seeds whose clusters have distinct means.",
    section="Are the clusters used?",
)
def patching(study: Study) -> Finding:
    runs = study.judges("regression")
    moved, unmoved, random, in_means = (
        [run.measurement("rerouting")[name] for run in runs] for name in ("moved", "unmoved", "random", "in_the_means")
    )
    own, other = ([run.measurement("steering")[donor]["add"][0] for run in runs] for donor in ("own", "other"))
    distinct = Measure("the share of the states' variance that lies between the bases' means", in_means) >= 0.1
    return Finding(
        [
            Measure(
                "the moved answers' correlation with the other basis's regression, less that with their own's",
                moved,
                decimals,
            )
            > 0
        ],
        [
            (Measure("the error that another basis's mean adds", other, decimals) > 0).given(distinct),
            (Measure("that which its own adds", own, decimals) < 0).given(distinct),
        ],
        [_all_apart(runs)],
        f"Unmoved, that difference is {_score(unmoved)}, and moved to a random direction {_score(random)}.",
        runs=runs,
    )


@claim(
    "C6",
    "Six bases take far longer to separate than four.",
    topic="the slowness of six bases",
    paper="The first separates near epoch 100, the second near 200, and the rest not before about 300.",
    departures=f"{TWO} What never separates counts as doing so at the run's end. {SMALL}",
    afterwards=f"This smaller task was chosen after six bases of four had not separated in 60,000 steps. {IN_VIEW}",
)
def six_bases(study: Study) -> Finding:
    six, four = study.judges("small_six"), study.judges("small")
    late, usual = ([run.reaches("decodability", curves.SEPARATE) for run in runs] for runs in (six, four))
    ratio = until_the_end(late, six) / until_the_end(usual, four).mean()
    return Finding(
        [Measure("six bases' time to a decodability of 0.6, over four's", ratio, decimals) >= 1.5],
        [in_stages(six, np.array([curves.separated(run) for run in six]), "separate")],
        [
            Measure("four bases' highest decodability", [run.curve("decodability").max() for run in four], decimals)
            >= curves.SEPARATE
        ],
        f"Four bases get there {when(usual)}.",
        f"Six do so {when(late)}.",
        six + four,
    )


@claim(
    "C7",
    "Bases that overlap share a cluster.",
    topic="shared clusters for overlapping bases",
    paper="The two groups separate near epoch 5, as the loss drops. The bases within a group stay mixed.",
    afterwards="",
)
def overlap(study: Study) -> Finding:
    runs = study.judges("overlapping")
    with_error = [curves.with_error(run, "halves_decodability") for run in runs]
    ridge = curves.ridge_error(runs[0])[:, SHOTS].mean()
    return Finding(
        [
            Measure("the two groups' decodability", final(runs, "halves_decodability"), decimals) >= 0.9,
            Measure("that of the eight bases", final(runs, "decodability"), decimals) < curves.SEPARATE,
        ],
        [Measure("the correlation of the groups' with the error", with_error, decimals) < -0.8],
        [
            Measure("the error at 10 shots, as a share of ridge regression's", final(runs, f"error_at_{SHOTS}") / ridge)
            < 1
        ],
        f"Knowing only the group would give the bases {2 / curves.task_of(runs[0]).config.n_bases:.2f}. "
        f"Shuffled labels give {_score(final(runs, 'shuffled_decodability'))}.",
        runs=runs,
    )


@claim(
    "C8",
    "Different bases use different heads, while related families of functions share theirs.",
    topic="heads for single bases",
    paper="Pruning finds heads for single bases. Linear, sparse and leaky-ReLU regression share heads, and quadratic "
    "is not learned.",
    departures="A basis has a head if removing it adds 0.1 to that basis's error, and twice what it adds to any "
    f"other's. {SMALL} The families are scaled to the same mean square, and train with hints.",
    afterwards=FIVE,
    to_settle="A model that learns linear and leaky-ReLU regression in all sixteen coordinates, on three seeds.",
    section="A head for each basis?",
)
def heads(study: Study) -> Finding:
    runs, mixed, control = study.judges("regression"), study.judges("families"), study.single("dense", weights=True)
    left = np.array([curves.error_left(run) for run in mixed])
    learned = (
        Measure("the most error that training leaves to linear, sparse or leaky-ReLU regression", left[:, :-1].max(1))
        <= 0.5
    )
    shared = [curves.shared_heads(run).min() for run in mixed]
    return Finding(
        [
            (
                Measure("the number of bases with a head of their own", list(map(curves.served, runs)), number) >= 1
            ).given(_all_apart(runs))
        ],
        [
            (
                Measure("the lowest correlation between those families' losses of each head", shared, decimals) >= 0.8
            ).given(learned),
            (Measure("the error that it leaves to quadratic regression", left[:, -1]) > 0.5).given(learned),
        ],
        control=f"With one dense basis, {curves.served(control)} of the labels have a head of their own.",
        runs=runs + mixed,
        controls=[control],
    )

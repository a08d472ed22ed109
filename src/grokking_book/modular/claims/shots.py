"""Claims about accuracy against shots."""

from ...core.book.claims import Finding, claims_of
from ...core.book.phrases import percent, spread
from ..study import Study
from .common import SMALL, TAUGHT, across, runs_of, unseen

claim = claims_of("03_shot_scaling", departures=SMALL)


@claim(
    "G2",
    "On unseen tasks, accuracy climbs with the number of examples.",
    paper="About 3% with no example, 22% with 3, 80% with 8 and over 90% from 11 (a deep model, p = 29).",
    criteria=[
        "at both depths, accuracy on unseen tasks and inputs rises from one shot to half-way to the last, "
        "and ends at three times chance or more",
        "the deep model reaches 75% by eight shots",
    ],
    departures=f"A smaller p, and queries that repeat an example are not scored. {TAUGHT} {SMALL}",
    section="Four blocks combine their examples",
)
def climbs(study: Study) -> Finding:
    shallow, deep = study.subjects("everyday"), study.subjects("deep")
    rises, told = True, []
    for subjects in (shallow, deep):
        curve, last = unseen(subjects, "accuracy"), subjects[0].data.shots
        low, middle, high = curve[:, 1], curve[:, last // 2], curve[:, last]
        rises &= bool(((low < middle) & (middle < high) & (high >= 3 / subjects[0].p)).all())
        told.append(f"{spread(low)} after one example and {spread(high)} after {last}")
    eight = unseen(deep, "accuracy")[:, :9][:, -1]
    untrained = [run.curve("ood_test/last_shot")[0] for run in runs_of(shallow)]
    return Finding(
        f"The shallow model (p = {shallow[0].p}) answers {told[0]}. The deep one (p = {deep[0].p}) answers "
        f"{told[1]}, with {spread(eight)} after {min(8, deep[0].data.shots)}.",
        f"The shallow model, untrained: {spread(untrained)}. Chance: {percent(1 / shallow[0].p)}.",
        [rises, (eight >= 0.75).all()],
        runs_of(shallow, deep),
    )


@claim(
    "G15",
    "With a long context a deep model tolerates a few wrong labels; a two-block model is more fragile.",
    paper="An appendix result that we could not check against the paper's text, so no figure is quoted.",
    criteria=[
        "with two wrong labels in the longest context, the deep model keeps a share of its clean accuracy that is "
        "five points larger than the shallow model's, from a clean accuracy of at least three times chance",
        "that share is three quarters or more",
    ],
    departures=f"Shorter contexts, and unseen tasks and inputs only. {TAUGHT} {SMALL}",
    section="Where it breaks: wrong labels",
)
def wrong_labels(study: Study) -> Finding:
    shallow, deep = study.subjects("twin"), study.subjects("deep")
    few, many = (across(subjects, "corruption", "by_count")[..., -1] for subjects in (shallow, deep))
    kept_shallow, kept_deep = (table[:, 2] / table[:, 0].clip(min=1e-9) for table in (few, many))
    return Finding(
        f"With two wrong labels, the deep model keeps {spread(kept_deep)} of its accuracy, "
        f"and the shallow one {spread(kept_shallow)}.",
        f"With no wrong label, the deep model answers {spread(many[:, 0])} and the shallow one {spread(few[:, 0])}.",
        [(kept_shallow <= kept_deep - 0.05) & (many[:, 0] >= 3 / deep[0].p), kept_deep >= 0.75],
        runs_of(shallow, deep),
    )

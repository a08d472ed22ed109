"""Claims about what makes grokking come sooner."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...core.book.claims import Finding, NotRun, final, runs_in, until_the_end
from ...core.book.criteria import Measure
from ...core.book.phrases import decimals, factor, in_turn, when
from ..curves import FITTED, UNDER_WAY, Trend, arrivals, delay
from ..experiments import Study
from .common import NEAR_ZERO, ORDER, SMALL
from .grokking import claim

POINTS = 3  # that make a trend


def _trend(study: Study, role: str, setting: str) -> Trend:
    if len(study.configs(f"{role} {setting}")) < POINTS:
        raise NotRun(f"A trend needs {POINTS} values of {setting}.")
    return study.series(f"{role} {setting}")


def _told(times: Mapping[float, np.ndarray], name: str, unit: str = "step") -> str:
    return in_turn(f"{when(seeds, unit)} with {name} {value:g}" for value, seeds in times.items())


def sooner(trend: Trend, name: str, level: float) -> Finding:
    """Whether the ID test reaches a level sooner as a setting rises."""
    arrived = arrivals(trend, "id_test", level)
    times = np.array([until_the_end(arrived[value], runs) for value, runs in trend.items()])  # [values, seeds]
    overall = f"the ID test's time to {level:.0%} at the least {name}, over that at the most"
    return Finding(
        [Measure(overall, times[0] / times[-1], decimals) >= 1.25],
        [Measure("the least such ratio from one value to the next", (times[:-1] / times[1:]).min(0), decimals) > 1],
        [Measure(f"the ID test's last accuracy at the most {name}", final(trend[max(trend)], "id_test")) >= level],
        f"Training reaches {FITTED:.0%} {_told(arrivals(trend, 'train', FITTED), name)}.",
        f"The ID test gets there {_told(arrived, name)}. A run that never does counts as doing so at its end.",
        runs_in(trend),
    )


def _no_ood(trend: Trend) -> Measure:
    return Measure(
        "the highest last accuracy on the OOD test", np.max([final(runs, "ood_test") for runs in trend.values()], 0)
    )


@claim(
    "R3",
    "More inferred facts for each atomic fact (φ) make composition grok sooner.",
    topic="its speeding by more inferred facts",
    paper="So from φ = 3.6 to 18, where the ID test is at 97% before training saturates.",
    departures=f"Our world cannot supply φ = 18, so the wait's vanishing there is untested. {SMALL}",
    section="What shortens the wait?",
)
def phi_composition(study: Study) -> Finding:
    trend = _trend(study, "composition", "phi")
    found, last = sooner(trend, "φ", UNDER_WAY), [delay(run) for run in trend[max(trend)]]
    return replace(found, also=f"{found.also} At the most φ it reaches 95% {factor(last)} times as late as training.")


@claim(
    "R4",
    "At a fixed φ, the amount of data hardly matters.",
    topic="its indifference to the size of the world",
    paper="More entities change neither the gap between training and test, in epochs, nor the OOD failure.",
    departures=f"One model size for every world, at our usual φ. The largest is only twice the smallest. {SMALL}",
    section="What shortens the wait?",
)
def data_size(study: Study) -> Finding:
    sizes, phis = _trend(study, "composition", "n_entities"), _trend(study, "composition", "phi")
    fitted, learned = (arrivals(sizes, split, UNDER_WAY, in_epochs=True) for split in ("train", "id_test"))
    arrive = np.array([final(runs, "id_test") for runs in sizes.values()]).min(0)
    with np.errstate(invalid="ignore"):  # runs that never arrive fail the precondition
        gaps = np.array([learned[size] - fitted[size] for size in sizes])
        widest = gaps.max(0) / gaps.min(0)
    return Finding(
        [
            Measure(
                "the widest gap in epochs from training's 75% to the ID test's, over the narrowest", widest, decimals
            )
            <= 1.5
        ],
        [_no_ood(sizes) < NEAR_ZERO],
        [Measure("the lowest last accuracy on the ID test", arrive) >= UNDER_WAY],
        f"The ID test gets there {_told(arrivals(phis, 'id_test', UNDER_WAY, in_epochs=True), 'φ', 'epoch')}.",
        f"By the number of entities, it does so {_told(learned, 'size', 'epoch')}.",
        runs_in(sizes),
        runs_in(phis),
    )


@claim(
    "R8",
    "More weight decay makes composition grok sooner.",
    topic="its speeding by weight decay",
    paper="Shown at φ = 9, in an appendix.",
    section="What shortens the wait?",
)
def weight_decay(study: Study) -> Finding:
    return sooner(_trend(study, "composition", "weight_decay"), "weight decay", UNDER_WAY)


@claim(
    "R12",
    "A higher φ also speeds up comparison.",
    topic="comparison's speeding by more inferred facts",
    paper="So from φ = 3.6 to 12.6.",
    departures=f"{ORDER} {SMALL}",
    section="What shortens the wait?",
)
def phi_comparison(study: Study) -> Finding:
    return sooner(_trend(study, "comparison", "phi"), "φ", FITTED)


@claim(
    "R13",
    "Larger models need fewer steps, and otherwise behave alike.",
    topic="quicker grokking in larger models",
    paper="Shown for composition, in an appendix.",
    departures=f"Only the width changes. {SMALL}",
    section="What shortens the wait?",
)
def model_size(study: Study) -> Finding:
    trend = _trend(study, "composition", "width")
    found = sooner(trend, "width", UNDER_WAY)
    return replace(found, details=[*found.details, _no_ood(trend) < NEAR_ZERO])

"""Claims about what makes grokking come sooner."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.book.claims import Finding, NotRun, final
from ...core.book.phrases import factor, in_turn, spread, when
from ...core.book.study import SEEDS
from ...core.store.run import Run
from ..curves import FITTED, UNDER_WAY, Trend, arrivals, delay
from ..experiments import Study
from .common import ORDER, SMALL
from .grokking import NEAR_ZERO, claim

POINTS = 3  # that make a trend
SOONER = (
    "the ID test reaches {:.0%} on every seed at three or more values of {}, and every seed at the largest value is a "
    "fifth sooner than every seed at the smallest of those"
)
EVERY_STEP = "each increase makes the median seed sooner"
AT_EACH_END = "the smallest and the largest value that get there each have three seeds"
Times = Mapping[float, np.ndarray]


def _trend(study: Study, role: str, setting: str) -> Trend:
    if len(study.configs(f"{role} {setting}")) < POINTS:
        raise NotRun(f"A trend needs {POINTS} values of {setting}.")
    return study.series(f"{role} {setting}")


def _runs(trend: Trend) -> list[Run]:
    return [run for runs in trend.values() for run in runs]


def _arrived(times: Times) -> list[np.ndarray]:
    """The points at which every seed gets there. A run that never does gives no time to compare."""
    return [seeds for seeds in times.values() if np.isfinite(seeds).all()]


def repeated(times: Times) -> bool:
    """Whether both ends of a trend have enough seeds. Without them it is at most partly reproduced."""
    arrived = _arrived(times)
    return bool(arrived) and min(len(arrived[0]), len(arrived[-1])) >= SEEDS


def _span(times: Times) -> float:
    """How many times later the slowest of those points is than the quickest, by their median seeds."""
    medians = [np.median(seeds) for seeds in _arrived(times)]
    return max(medians) / min(medians) if medians else np.nan


def _alike(times: Times) -> bool:
    return len(_arrived(times)) == len(times) and _span(times) <= 1.5


def _told(times: Times, name: str, unit: str = "step") -> str:
    return in_turn(
        f"{when(seeds, unit)} with {name.format(f'{value:g}')}{' (one seed)' * (len(seeds) == 1)}"
        for value, seeds in times.items()
    )


def hastens(times: Times) -> list[bool]:
    """Whether the times fall along a trend: overall, and at each step of it."""
    arrived, medians = _arrived(times), [np.median(seeds) for seeds in times.values()]
    overall = len(arrived) >= POINTS and times[max(times)].max() <= 0.8 * arrived[0].min()
    return [overall, all(before > after for before, after in pairwise(medians))]


def _sooner(trend: Trend, name: str, level: float, also: str = "", *held: Any) -> Finding:
    times = arrivals(trend, "id_test", level)
    return Finding(
        f"The ID test reaches {level:.0%} {_told(times, name)}. {also}".strip(),
        f"Training reaches {FITTED:.0%} {_told(arrivals(trend, 'train', FITTED), name)}.",
        [*hastens(times), repeated(times), *held],
        _runs(trend),
    )


@claim(
    "R3",
    "More inferred facts for each atomic fact (φ) make composition grok sooner.",
    paper="So from φ = 3.6 to 18, where the ID test is at 97% before training saturates.",
    criteria=[
        SOONER.format(UNDER_WAY, "φ"),
        EVERY_STEP,
        AT_EACH_END,
        "at the largest φ the delay is under 2 on every seed",
    ],
    departures=f"Our world cannot supply φ = 18. {SMALL}",
    section="More data, or better data?",
)
def phi_composition(study: Study) -> Finding:
    trend = _trend(study, "composition", "phi")
    last = np.array([delay(run) for run in trend[max(trend)]])
    return _sooner(trend, "φ = {}", UNDER_WAY, f"At the largest φ the delay is {factor(last)}.", last < 2)


@claim(
    "R4",
    "At a fixed φ, the amount of data hardly matters.",
    paper="More entities change neither the gap between training and test, in epochs, nor the OOD failure.",
    criteria=[
        "in every world the ID test reaches 75% and OOD ends below 5% on every seed, "
        "and the median seeds get there within a factor of 1.5 in epochs",
        "that factor is smaller than the one between the values of φ that get there",
        AT_EACH_END,
        "the median seeds' delays are within a factor of 1.5 too",
    ],
    departures=f"One model size for every world, at our usual φ. The largest is only twice the smallest. {SMALL}",
    section="More data, or better data?",
)
def data_size(study: Study) -> Finding:
    sizes, phis = _trend(study, "composition", "n_entities"), _trend(study, "composition", "phi")
    by_size, by_phi = (arrivals(trend, "id_test", UNDER_WAY, in_epochs=True) for trend in (sizes, phis))
    ood = final(_runs(sizes), "ood_test")
    delays = {size: np.array([delay(run) for run in runs]) for size, runs in sizes.items()}
    return Finding(
        f"The ID test reaches 75% {_told(by_size, '{} entities', 'epoch')}. The factor between them is "
        f"{factor(_span(by_size))}. OOD ends at {spread(ood)}. The delay is {factor(delays[min(delays)])} in the "
        f"smallest world and {factor(delays[max(delays)])} in the largest. Training passes 75% "
        f"{when(np.concatenate([*arrivals(sizes, 'train', UNDER_WAY, in_epochs=True).values()]), 'epoch')}.",
        f"It gets there {_told(by_phi, 'φ = {}', 'epoch')}. That factor is {factor(_span(by_phi))}.",
        [
            _alike(by_size) and (ood < NEAR_ZERO).all(),
            _span(by_size) < _span(by_phi),
            repeated(by_size),
            _alike(delays),
        ],
        _runs(sizes),
        controls=_runs(phis),
    )


@claim(
    "R8",
    "More weight decay makes composition grok sooner.",
    paper="Shown at φ = 9, in an appendix.",
    criteria=[SOONER.format(UNDER_WAY, "weight decay"), EVERY_STEP, AT_EACH_END],
    section="Why does the wait end?",
)
def weight_decay(study: Study) -> Finding:
    return _sooner(_trend(study, "composition", "weight_decay"), "weight decay {}", UNDER_WAY)


@claim(
    "R12",
    "A higher φ also speeds up comparison.",
    paper="So from φ = 3.6 to 12.6.",
    criteria=[SOONER.format(FITTED, "φ"), EVERY_STEP, AT_EACH_END],
    departures=f"{ORDER} {SMALL}",
    section="Why does the wait end?",
)
def phi_comparison(study: Study) -> Finding:
    return _sooner(_trend(study, "comparison", "phi"), "φ = {}", FITTED)


@claim(
    "R13",
    "Larger models need fewer steps, and otherwise behave alike.",
    paper="Shown for composition, in an appendix.",
    criteria=[SOONER.format(UNDER_WAY, "the width"), EVERY_STEP, AT_EACH_END, "OOD ends below 5% at every width"],
    departures=f"Only the width changes. {SMALL}",
    section="Why does the wait end?",
)
def model_size(study: Study) -> Finding:
    trend = _trend(study, "composition", "width")
    ood = final(_runs(trend), "ood_test")
    return _sooner(trend, "width {}", UNDER_WAY, f"OOD ends at {spread(ood)}.", ood < NEAR_ZERO)

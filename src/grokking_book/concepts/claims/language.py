"""Claims about pretrained language models. The first family of tasks gives each its point, and the second details."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.analysis import correlation
from ...core.book.claims import Finding, NotRun, claims_of
from ...core.book.criteria import Criterion, Measure
from ...core.book.phrases import decimals, in_turn, number, percent, points, spread
from ..language import summary
from ..language.experiment import Condition
from ..language.records import Record
from ..language.study import LanguageStudy
from ..language.summary import FAMILY_NAMES

PROMPTS = (
    "Sentences come from a grammar, not the Penn Treebank. A prompt has two examples where the paper has four, which "
    "would put decodability at its ceiling."
)
SMALL = f"One model of 362 million parameters, where the paper's have 2 to 70 billion. {PROMPTS}"
claim = claims_of(
    "09_concepts_in_language_models",
    departures=SMALL,
    to_settle="A model that can do the bitwise tasks, which takes over 1.7 billion parameters, and more prompts.",
)
Records = Sequence[Record]
Interval = partial(Measure, sampled=True)


def _name(records: Records) -> str:
    return f"({FAMILY_NAMES[records[0].settings['family']]})"


def _share(records: Records, by_task: Callable[[Record], np.ndarray]) -> np.ndarray:
    return summary.mean_share([by_task(one) for one in records], records[0].settings["n_prompts"])


def _lead(records: Records, others: Records) -> np.ndarray:
    """In exact match, on the same prompts."""
    return summary.mean_mark([one.marks() - other.marks() for one, other in zip(records, others, strict=True)])


def _room(records: Records) -> Criterion:
    """At the ceiling, decodability can neither rise nor tell tasks apart."""
    values = _share(records, lambda one: one.decodability()[:-1])
    return Interval(f"the decodability of the tasks but Null {_name(records)}", values, decimals) < 0.95


def _able(records: Records) -> Criterion:
    """A claim about accuracy needs a model that does the task."""
    lead = summary.mean_mark([one.marks() - summary.lazy(one) for one in records])
    return Interval(f"the lead in exact match over a lazy solver {_name(records)}", lead, points) > 0


def _told(study: LanguageStudy, value: Callable[[Record], Any], form: Any = decimals, of: Condition = "plain") -> str:
    """The range of a value over the models, in each family."""
    return in_turn(f"{spread(list(map(value, own)), form)} {_name(own)}" for own in study.records(of).values())


def _found(
    study: LanguageStudy, criteria: list[list[Criterion]], *others: Condition, main: int = 1, **words: Any
) -> Finding:
    """From each family's criteria. The first `main` of the first family's are the point."""
    used: tuple[Condition, ...] = ("plain", *others)
    records = [one for name in used for row in study.records(name, like=used[-1]).values() for one in row]
    every = [one for family in criteria for one in family]
    return Finding(every[:main], every[main:], records={one.key: one.settings["seed"] for one in records}, **words)


@claim(
    "C9",
    "A pretrained model's tasks grow more decodable with more shots, and some far more than others.",
    topic="the growth of decodability with shots",
    paper="Noun, pronoun, AND and OR separate. Adjective, preposition, XOR and XNOR overlap Null.",
    section="Decodability, by layer and by shots",
)
def shots(study: LanguageStudy) -> Finding:
    if len(counts := study.base.shots) < 2:
        raise NotRun("It needs two numbers of shots.")

    def criteria(family: str, own: Records) -> list[Criterion]:
        few, many = (_share(own, partial(Record.decodability, shots=count)) for count in (counts[0], counts[-1]))
        separate, text = ([0, 1], "noun and pronoun") if family == "pos" else ([0, 2], "AND and OR")
        lead = _share(own, lambda one: one.decodability()[separate]) - _share(own, lambda one: one.decodability()[4:6])
        return [
            Interval(f"the rise in decodability from the fewest shots to the most {_name(own)}", many - few, decimals)
            > 0,
            (Interval(f"the lead of {text} over the paper's overlapping pair", lead, decimals) > 0).given(_room(own)),
        ]

    shuffled = _told(study, lambda one: max(one.at(counts[-1])["shuffled"]))
    alone = _told(study, lambda one: np.mean(one.at(counts[-1])["answers_alone"]))
    return _found(
        study,
        [criteria(*family) for family in study.records().items()],
        control=f"At the most shots, shuffled labels give {shuffled}, and the answers alone {alone}.",
        also=f"There the models give {_told(study, lambda one: one.best(counts[-1]))}.",
    )


@claim(
    "C10",
    "Decodability peaks in the middle of the network.",
    topic="the peak of decodability inside the network",
    paper="At layer 15 of 32 for part of speech, and 13 for bitwise.",
    section="Decodability, by layer and by shots",
)
def peak(study: LanguageStudy) -> Finding:
    def above(own: Records, layer: int, name: str) -> Criterion:
        end = _share(own, lambda one: np.array(one.at()["decodability"][layer]))
        lead = _share(own, Record.decodability) - end
        return Interval(f"the peak's lead over the {name} block {_name(own)}", lead, decimals) > 0

    return _found(
        study,
        [[above(own, -1, "last"), above(own, 1, "first")] for own in study.records().values()],
        main=2,
        control="Other prompts choose the peak, so it has no lead by luck.",
        also=f"It lies at {_told(study, lambda one: one.peak() / one.layers, percent)} of the depth.",
    )


@claim(
    "C11",
    "Decodability predicts accuracy.",
    topic="its prediction of accuracy",
    paper="Over six models, R² is 0.42 to 0.84 for part of speech and 0.32 to 0.78 for bitwise.",
    departures=f"The intervals resample the six tasks. {SMALL}",
    section="Does it predict accuracy?",
)
def predicts(study: LanguageStudy) -> Finding:
    def criteria(own: Records) -> list[Criterion]:
        r, fair = np.mean([summary.fit(one) for one in own], 0), (_room(own), _able(own))
        return [
            (Interval(f"their correlation {_name(own)}", r, decimals) > 0).given(*fair),
            (Interval(f"the squared correlation {_name(own)}", r**2, decimals) >= 0.3).given(*fair),
        ]

    return _found(
        study,
        list(map(criteria, study.records().values())),
        control=f"More shots raise both. At equal shots, the correlation is {_told(study, summary.at_equal_shots)}.",
    )


@claim(
    "C12",
    "Planting a task's mean state helps, and planting Null's hurts, most for the tasks that separate.",
    topic="the effect of planted task vectors",
    paper="Up to +14 and −15 points on separable tasks, and about +2 and −6 on overlapping ones.",
    departures="The paper's text says both that the mean is added and that it replaces the state, and on balance the "
    f"second. {SMALL}",
    section="Is the representation used?",
)
def patching(study: LanguageStudy) -> Finding:
    def criteria(own: Records) -> list[Criterion]:
        (mine, less), (null, lesser) = (
            map(summary.mean_mark, zip(*(summary.patch_gains(one, f"replace {donor}") for one in own), strict=True))
            for donor in ("own", "Null")
        )
        wider = Interval(f"that gap less the overlapping tasks' {_name(own)}", mine - null - (less - lesser), points)
        return [
            (Interval(f"separable tasks' gain from their own mean {_name(own)}", mine, points) > 0).given(_able(own)),
            (Interval(f"their gain from Null's {_name(own)}", null, points) < 0).given(_able(own)),
            (wider > 0).given(_room(own), _able(own)),
        ]

    def added(donor: str) -> str:
        return _told(study, lambda one: summary.patch_gains(one, f"add {donor}")[0].mean(), points)

    return _found(
        study,
        list(map(criteria, study.records().values())),
        main=2,
        control="Null's mean is the control.",
        also=f"Adding their own gains {added('own')}, and adding Null's {added('Null')}.",
    )


@claim(
    "C13",
    "Over pretraining, decodability and accuracy rise together.",
    topic="the joint rise of decodability and accuracy over pretraining",
    paper="So, and gradually, over OLMo-7B's checkpoints from 1,000 to 500,000 steps.",
    departures="The book has no checkpoints of a language model's pretraining.",
    to_settle="Three checkpoints or more, as the chapter's parameter `checkpoints`.",
)
def pretraining(study: LanguageStudy) -> Finding:
    series, runs = next(iter(study.checkpoints().values()), []), study.seeded("bitwise")
    clearer = better = np.full(2, np.nan)
    if series:
        clearer = _share(series[-1:], Record.decodability) - _share(series[:1], Record.decodability)
        better = _lead(series[-1:], series[:1])
    decodable, right = (np.array([run.curve(name) for run in runs]) for name in ("decodability", "accuracy"))
    return Finding(
        [
            Interval("the rise in decodability", clearer, decimals) > 0,
            Interval("that in exact match", better, points) > 0,
        ],
        given=[Interval("the number of checkpoints", [len(series)] * 2, number) >= 3],
        control=f"An untrained three-block model has a decodability of {spread(decodable[:, 0], decimals)} on bits.",
        also="Trained on the bitwise tasks themselves, which is no pretraining, its decodability and accuracy have a "
        f"correlation of {spread(correlation(decodable, right), decimals)}.",
        controls=runs,
        records={one.key: one.settings["seed"] for one in series},
    )


@claim(
    "C14",
    "Tuning the first layers raises decodability, and beats tuning the last.",
    topic="the advantage of tuning early layers",
    paper="By 36 points for part of speech and 24 for bitwise, with decodability up from 0.68 to 0.95 and 0.43 to "
    "0.85.",
    departures="We tune GPT-2, of 124 million parameters, once, on 3,000 prompts where the paper has 10,000. "
    f"As in the paper, decodability is read below the last third. {PROMPTS}",
    section="Can we make it clearer?",
)
def tuning(study: LanguageStudy) -> Finding:
    def criteria(plain: Records, early: Records, late: Records) -> list[Criterion]:
        rise = _share(early, summary.lower_decodability) - _share(plain, summary.lower_decodability)
        lead = Interval(
            f"the first third's lead over the last in exact match {_name(plain)}", _lead(early, late), points
        )
        better = early if lead.values[0] > 0 else late  # a lead either way counts, if the leader does the task
        return [
            (lead > 0).given(_able(better)),
            (Interval(f"the rise in decodability {_name(plain)}", rise, decimals) > 0).given(_room(plain)),
        ]

    conditions: tuple[Condition, ...] = ("plain", "early", "late")
    late = _told(study, lambda one: one.accuracy().mean(), percent, "late")
    return _found(
        study,
        list(map(criteria, *(study.records(name, like="early").values() for name in conditions))),
        "early",
        "late",
        control=f"With the last third tuned, exact match is {late}.",
    )


@claim(
    "C15",
    "Naming the task in the prompt raises decodability and accuracy.",
    topic="the gain from naming the task",
    paper="Decodability goes to 0.97 and 0.90, and accuracy rises by 9 and 31 points. The differing text may explain "
    "the first.",
    departures=f"The model was tuned to follow instructions, but the name is a plain first line. {SMALL}",
    section="Can we make it clearer?",
)
def naming(study: LanguageStudy) -> Finding:
    def criteria(plain: Records, named: Records) -> list[Criterion]:
        rise = _share(named, Record.decodability) - _share(plain, Record.decodability)
        return [
            (Interval(f"the gain in exact match {_name(plain)}", _lead(named, plain), points) > 0).given(_able(named)),
            (Interval(f"the rise in decodability {_name(plain)}", rise, decimals) > 0).given(_room(plain)),
        ]

    return _found(
        study,
        list(map(criteria, study.records(like="named").values(), study.records("named").values())),
        "named",
        control="After only one block, which shows what the differing text alone gives, decodability is "
        f"{_told(study, lambda one: one.by_layer()[1], of='named')}.",
    )

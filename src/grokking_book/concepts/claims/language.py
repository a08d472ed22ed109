"""Claims about pretrained language models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.analysis import correlation
from ...core.book.claims import Finding, NotRun, claims_of
from ...core.book.phrases import decimals, number, percent, spread
from ..language import summary
from ..language.experiment import Condition
from ..language.records import Record
from ..language.study import LanguageStudy

SMALL = (
    "Models of 124 to 362 million parameters, where the paper's have 2 to 70 billion; 50 prompts a task, not 100; "
    "sentences from a grammar, not the Penn Treebank."
)
BITS = "Bitwise accuracy is the share of right bits, since exact match is near its floor in models this small."
MARGIN = 0.05  # about two standard errors of one model's decodability
FINE = partial(number, digits=3, otherwise="n/a")  # for figures that two decimals would round onto their threshold
claim = claims_of("09_concepts_in_language_models", departures=SMALL)


def each(
    study: LanguageStudy, value: Callable[[Record], Any], condition: Condition = "plain", like: Condition | None = None
) -> np.ndarray:
    """A value for every record, as [families, models, ...]."""
    return np.array([[value(record) for record in records] for records in study.records(condition, like).values()])


def told(study: LanguageStudy, values: Any, form: Callable[[Any], str] = decimals) -> str:
    """Values [families, models] in words: the range over the models in each family."""
    return " and ".join(
        f"{spread(row, form)} for {summary.FAMILY_NAMES[family]}"
        for family, row in zip(study.families, values, strict=True)
    )


def found(study: LanguageStudy, value: str, control: str, held: list[Any], *others: Condition) -> Finding:
    used: tuple[Condition, ...] = ("plain", *others)
    records = [one for name in used for row in study.records(name, like=used[-1]).values() for one in row]
    models = ", ".join(dict.fromkeys(map(summary.short_name, records)))
    seeds = {record.key: record.settings["seed"] for record in records}
    return Finding(f"{value} Measured on {models}.", control, held, records=seeds)


def _score(record: Record) -> float:
    return record.accuracy(bits=True).mean()


@claim(
    "C9",
    "A pretrained model's tasks grow more decodable with more shots, and some far more than others.",
    paper="Noun, pronoun, AND and OR separate. Adjective, preposition, XOR and XNOR overlap Null.",
    criteria=[
        "in each family, the models' mean decodability rises by 0.1 from the fewest shots to the most, "
        "and in at least one the paper's separable tasks are 0.1 more decodable than its overlapping ones",
        "decodability rises in every model",
        "on average, AND and OR are 0.1 more decodable than XOR and XNOR",
        "on average, noun and pronoun are 0.1 more decodable than adjective and preposition",
    ],
    section="Decodability, by layer and by shots",
)
def shots(study: LanguageStudy) -> Finding:
    if len(study.families) < 2 or len(study.base.shots) < 2:
        raise NotRun("It needs both families, and two numbers of shots.")
    fewest, most = (each(study, lambda one, i=i: one.best(one.shots[i])) for i in (0, -1))  # type: ignore[misc]
    easy, hard = np.transpose([summary.contrast(records) for records in study.records().values()])
    in_words, in_bits = np.subtract(easy, hard) >= 0.1
    return found(
        study,
        f"At the fewest shots, decodability is {told(study, fewest)}. At the most, it is {told(study, most)}. "
        f"At {study.base.main_shots} shots, AND and OR average {easy[1]:.2f} against {hard[1]:.2f} for XOR and XNOR, "
        f"and noun and pronoun {easy[0]:.2f} against {hard[0]:.2f} for adjective and preposition.",
        "At the most shots. Shuffled labels: "
        f"{told(study, each(study, lambda one: max(one.at(one.shots[-1])['shuffled'])))}. The answers alone: "
        f"{told(study, each(study, lambda one: np.mean(one.at(one.shots[-1])['answers_alone'])))}.",
        [((most - fewest).mean(1) >= 0.1) & (in_bits or in_words), most > fewest, in_bits, in_words],
    )


@claim(
    "C10",
    "Decodability peaks in the middle of the network.",
    paper="At layer 15 of 32 for part of speech, and 13 for bitwise.",
    criteria=[
        "in each family, the layer that separate prompts choose as the peak is on average "
        "0.05 above both the first block and the last",
        "in every model it lies between a quarter and three quarters of the depth",
    ],
    section="Decodability, by layer and by shots",
)
def peak(study: LanguageStudy) -> Finding:
    depth, best = each(study, lambda one: one.peak() / one.layers), each(study, Record.best)
    first, last = np.moveaxis(each(study, lambda one: one.by_layer()[[1, -1]]), -1, 0)
    return found(
        study,
        f"As a share of the depth, the peak lies at {told(study, depth, percent)}. Its height is {told(study, best)}.",
        f"The first block: {told(study, first)}. The last: {told(study, last)}.",
        [(best - np.maximum(first, last)).mean(1) >= MARGIN, abs(depth - 0.5) <= 0.25],
    )


@claim(
    "C11",
    "Decodability predicts accuracy.",
    paper="Over six models, R² is 0.42 to 0.84 for part of speech and 0.32 to 0.78 for bitwise.",
    criteria=[
        "accuracy rises with decodability in every model and family",
        "R² is at least 0.3 in each",
        "it is at least 0.3 in each with exact match as well",
    ],
    departures=f"{BITS} {SMALL}",
    section="Does it predict accuracy?",
)
def predicts(study: LanguageStudy) -> Finding:
    fits, exact = each(study, summary.fit), each(study, lambda one: summary.fit(one, bits=False))
    r, exact_r = (np.array([[one.r for one in row] for row in rows]) for rows in (fits, exact))
    return found(
        study,
        f"R² is {told(study, r**2, FINE)}. With exact match it is {told(study, exact_r**2, FINE)}."
        + " In some, accuracy falls as decodability rises." * bool((r < 0).any()),
        f"R² for the classifier that sees only the answers: {told(study, each(study, summary.fit_from_answers))}. "
        f"At equal numbers of shots, the correlation is {told(study, each(study, summary.at_equal_shots))}.",
        [r > 0, r >= 0.3**0.5, exact_r >= 0.3**0.5],
    )


@claim(
    "C12",
    "Planting a task's mean state helps, and planting Null's hurts, most for the tasks that separate.",
    paper="Up to +14 and −15 points on separable tasks, and about +2 and −6 on overlapping ones.",
    criteria=[
        "in each family, on the more decodable half of the tasks, replacing the state by the task's own mean raises "
        "accuracy and replacing it by Null's lowers it, with a gap of 5 points on average",
        "the gap is smaller on the other half",
    ],
    departures="The paper's text says both that the mean is added and that it replaces the state, and on balance the "
    f"second. The chapter shows both. {BITS} {SMALL}",
    section="Is the picture used?",
)
def patching(study: LanguageStudy) -> Finding:
    # [families, models, own or Null, separable or overlapping]
    gains = each(study, lambda one: summary.patch_gains(one, "replace"))
    own, null = np.moveaxis(gains.mean(1), 1, 0)
    return found(
        study,
        f"Points gained on separable tasks with their own vector: {told(study, gains[..., 0, 0], summary.signed)}. "
        f"With Null's: {told(study, gains[..., 1, 0], summary.signed)}.",
        f"On overlapping tasks, with their own: {told(study, gains[..., 0, 1], summary.signed)}. With Null's: "
        f"{told(study, gains[..., 1, 1], summary.signed)}.",
        [((own > 0) & (null < 0) & (own - null >= MARGIN))[:, 0], (own - null)[:, 0] > (own - null)[:, 1]],
    )


@claim(
    "C13",
    "Over pretraining, decodability and accuracy rise together, and gradually.",
    paper="So over OLMo-7B's checkpoints, from 1,000 to 500,000 steps.",
    criteria=[
        "both end 0.2 above their start, with a correlation of 0.8 over training",
        "no interval between evaluations holds half of the rise in accuracy",
    ],
    departures="A three-block model trained on the bitwise tasks themselves, not a language model trained on text. "
    "It reads each pair of bits as one token.",
    section="Over training",
)
def pretraining(study: LanguageStudy) -> Finding:
    runs = study.seeded("bitwise")
    decodable, right = (np.array([run.curve(name) for run in runs]) for name in ("decodability", "accuracy"))
    r, rise = correlation(decodable, right), right[:, -1] - right[:, 0]
    jump = summary.steepest(right)
    return Finding(
        f"Decodability starts at {spread(decodable[:, 0], decimals)} and ends at {spread(decodable[:, -1], decimals)}, "
        f"and accuracy ends at {spread(right[:, -1])}. Their correlation is {spread(r, decimals)}. The steepest of "
        f"{right.shape[1] - 1} intervals holds {spread(jump.clip(max=1))} of the rise in accuracy.",
        f"Shuffled labels: {spread([run.metrics['shuffled_decodability'] for run in runs], decimals)}.",
        [(rise >= 0.2) & (decodable[:, -1] - decodable[:, 0] >= 0.2) & (r >= 0.8), jump < 0.5],
        runs,
    )


@claim(
    "C14",
    "Tuning the first layers raises decodability, and beats tuning the last.",
    paper="By 36 points for part of speech and 24 for bitwise, with decodability up from 0.68 to 0.95 and 0.43 to "
    "0.85.",
    criteria=[
        "in each family, tuning the first third raises decodability by 0.05 on average, "
        "and gives a higher mean accuracy than tuning the last third",
        "both hold in every model",
    ],
    departures="Only the smallest model is tuned, on 3,000 prompts where the paper has 10,000. "
    f"As in the paper, decodability is read below the last third. {BITS} {SMALL}",
    section="Making the picture clearer",
)
def tuning(study: LanguageStudy) -> Finding:
    after = each(study, summary.lower_decodability, "early")
    before = each(study, summary.lower_decodability, like="early")
    early, late = each(study, _score, "early"), each(study, _score, "late")
    return found(
        study,
        f"With the first third tuned, decodability is {told(study, after, FINE)}. Accuracy is "
        f"{told(study, early, percent)}.",
        f"Untuned decodability: {told(study, before, FINE)}. Accuracy with the last third tuned: "
        f"{told(study, late, percent)}.",
        [
            ((after - before).mean(1) >= MARGIN) & ((early - late).mean(1) > 0),
            (after - before >= MARGIN) & (early > late),
        ],
        "early",
        "late",
    )


@claim(
    "C15",
    "Naming the task in the prompt raises decodability and accuracy.",
    paper="Decodability goes to 0.97 and 0.90, and accuracy rises by 9 and 31 points. The differing text may explain "
    "the first.",
    criteria=[
        "in each family, naming raises decodability by 0.05 on average, and raises mean accuracy",
        "both hold in every model",
    ],
    departures=f"The largest model is left out. {BITS} {SMALL}",
    section="Making the picture clearer",
)
def naming(study: LanguageStudy) -> Finding:
    named, plain = each(study, Record.best, "named"), each(study, Record.best, like="named")
    gain = each(study, _score, "named") - each(study, _score, like="named")
    return found(
        study,
        f"Decodability when named: {told(study, named)}. Points of accuracy gained: "
        f"{told(study, gain, summary.signed)}.",
        f"Unnamed: {told(study, plain)}. Named, but after only one block, which shows what the text alone gives: "
        f"{told(study, each(study, lambda one: one.by_layer()[1], 'named'))}.",
        [((named - plain).mean(1) >= MARGIN) & (gain.mean(1) > 0), (named - plain >= MARGIN) & (gain > 0)],
        "named",
    )

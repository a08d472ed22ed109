"""The judges of C9 to C15, on made-up records into which each effect can be put or not."""

from pathlib import Path

import numpy as np
import pytest

from grokking_book.concepts import LANGUAGE_CLAIMS, LanguageStudy, Record
from grokking_book.core import find_run

SEPARABLE = np.array([1, 1, 1, 0, 0, 0, 0])  # by task, in either family; Null is last
MIDDLE = np.array([0, 0.2, 0.6, 1, 0.6, 0.4, 0.2])  # the embedding, then six blocks
PROMPTS = 200
# The effects that make up each claim's point, and those that are its details.
EFFECTS = {
    "C9": ({"shots help"}, {"tasks differ"}),
    "C10": ({"a peak"}, set()),
    "C11": ({"accuracy follows"}, set()),
    "C12": ({"own helps", "Null hurts"}, set()),
    "C14": ({"early is better"}, {"early is clearer"}),
    "C15": ({"named is better"}, {"named is clearer"}),
}


def answers(accuracy):
    """Each task's share of right answers, with the tasks taking turns."""
    return np.where(np.arange(PROMPTS)[:, None] < PROMPTS * accuracy, "1", "0").ravel().tolist()


class MadeUp(LanguageStudy):
    """Every effect is there, but for one that is reversed."""

    def __init__(self, reverse=None, floor=0.4, skill=0.55, **given):
        super().__init__(train=False, n_prompts=PROMPTS, **given)
        self.reverse, self.floor, self.skill = reverse, floor, skill

    def size(self, effect, size):
        return -size if effect == self.reverse else size

    def runs(self, configs, weights=False):
        return [find_run(one) if hasattr(one, "train") else self.measured(one) for one in configs]

    def measured(self, experiment):
        by_shots, condition, changed = {}, experiment.condition, experiment.condition in ("early", "named")
        for shots, more in zip(experiment.shots, (-1, 0, 1), strict=False):
            clear = self.size("shots help", 0.1 * more) + self.size("tasks differ", 0.2 * SEPARABLE)
            clear += self.size("pretraining helps", 0.1 * int(experiment.revision or 0))
            decodable = self.floor + clear + self.size("a peak", 0.15 * MIDDLE[:, None])
            right = (
                self.skill + self.size("accuracy follows", clear) + self.size(f"{condition} is better", 0.1 * changed)
            )
            test = (decodable + self.size(f"{condition} is clearer", 0.1 * changed)).clip(0, 1)
            by_shots[str(shots)] = {
                "decodability": test,
                "donors": MIDDLE[:, None] + SEPARABLE,
                "shuffled": [0.14] * 7,
                "answers_alone": [0.14] * 7,
                "true": ["1"] * 7 * PROMPTS,
                "said": answers(right),
            }
            if shots == experiment.main_shots:
                gains = {"own": self.size("own helps", 0.1), "Null": -self.size("Null hurts", 0.1)}
                patched = {
                    f"{way} {donor}": answers(right + gain * SEPARABLE)
                    for way in ("add", "replace")
                    for donor, gain in gains.items()
                }
        values = {"experiment": experiment.to_dict(), "layers": 6, "shots": by_shots, "patched": patched}
        return Record(Path(experiment.key), values)


def verdict(name, *reverse, **options):
    return MadeUp(*reverse, **options).judge([LANGUAGE_CLAIMS[name]])[0].verdict


@pytest.mark.parametrize("name", EFFECTS)
def test_a_judge_tells_each_effect_from_its_reverse(name):
    point, details = EFFECTS[name]
    assert verdict(name) == "reproduced"
    assert {verdict(name, effect, family="pos") for effect in point} == {"not reproduced"}
    assert {verdict(name, effect, family="pos") for effect in details} <= {"partly"}


def test_a_measure_at_its_ceiling_and_a_model_that_cannot_do_the_task_settle_nothing():
    assert verdict("C11", family="pos", floor=0.9) == "inconclusive"
    assert {verdict("C12", family=family, skill=0) for family in ("pos", "bitwise")} == {"inconclusive"}


def test_pretraining_is_judged_only_on_three_checkpoints():
    given = {"model": "a/b", "family": "pos", "checkpoints": ["0", "1", "2"]}
    assert (verdict("C13"), verdict("C13", **given | {"checkpoints": ["0", "2"]})) == ("inconclusive",) * 2
    assert (verdict("C13", **given), verdict("C13", "pretraining helps", **given)) == ("reproduced", "not reproduced")


def test_the_donors_choose_the_layer_and_the_test_scores_it():
    test, donors = ([[value] * 7 for value in layers] for layers in ([0.1, 0.3, 0.5, 0.9], [1, 0.4, 0.8, 0.6]))
    record = Record(Path(), {"layers": 3, "shots": {"4": {"decodability": test, "donors": donors}}})
    assert (record.peak(), record.best(), record.best(up_to=1)) == (2, 0.5, pytest.approx(0.3))
    del record.at()["donors"]  # as in a record of the first release
    assert (record.peak(), record.best()) == (3, pytest.approx(0.9))

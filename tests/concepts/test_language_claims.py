"""The judges of C9 to C15, on made-up records into which each effect can be put or not."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from grokking_book.concepts import LANGUAGE_CLAIMS, LanguageStudy, Record

SEPARABLE = np.array([1, 1, 1, 0, 0, 0, 0])  # by task, in either family; Null is last
MIDDLE = np.array([0, 0.2, 0.6, 1, 0.6, 0.4, 0.2])  # the embedding, then six blocks
PROMPTS = 50
# The effects that make up each claim's point.
POINTS = {
    "C9": {"shots help", "tasks differ"},
    "C10": {"a peak"},
    "C11": {"accuracy follows"},
    "C12": {"own helps", "Null hurts"},
    "C13": {"decodability rises", "accuracy rises"},
    "C14": {"early is clearer", "early is better"},
    "C15": {"named is clearer", "named is better"},
}
EVERY_EFFECT = set().union(*POINTS.values())


def answers(accuracy):
    """Each task's share of right answers, with the tasks taking turns."""
    return np.where(np.arange(PROMPTS)[:, None] < PROMPTS * accuracy, "1", "0").ravel().tolist()


class MadeUp(LanguageStudy):
    def __init__(self, effects):
        super().__init__(train=False)
        self.effects, self.random = effects, np.random.RandomState(0)

    def size(self, effect, size):
        return size * (effect in self.effects)

    def runs(self, configs, weights=False):
        return [self.training(one) if hasattr(one, "train") else self.measured(one) for one in configs]

    def training(self, config):
        ramp = np.linspace(0, 0.6, 11)
        curves = {
            name: 0.2 + self.size(f"{name} rises", ramp) + self.random.normal(0, 0.01, 11)
            for name in ("decodability", "accuracy")
        }
        return SimpleNamespace(config=config, curve=curves.get, metrics={"shuffled_decodability": 0.14})

    def measured(self, experiment):
        by_shots, condition = {}, experiment.condition
        for index, shots in enumerate(experiment.shots):
            clear = self.size("shots help", 0.1 * index) + self.size("tasks differ", 0.2 * SEPARABLE)
            decodable = 0.15 + clear + self.size("a peak", 0.2 * MIDDLE[:, None]) + self.random.normal(0, 0.01, (7, 7))
            right = 0.3 + self.size("accuracy follows", clear) + self.random.normal(0, 0.02, 7)
            if condition in ("early", "named"):  # any gain passes, so a tie would be left to the noise
                right += 0.1 if f"{condition} is better" in self.effects else -0.05
            by_shots[str(shots)] = {
                "decodability": decodable + self.size(f"{condition} is clearer", 0.2),
                "shuffled": [0.14] * 7,
                "answers_alone": self.random.uniform(0.1, 0.2, 7),
                "true": ["1"] * 7 * PROMPTS,
                "said": answers(right),
            }
            if shots == experiment.main_shots:
                patched = {
                    "replace own": answers(right + self.size("own helps", 0.1 * SEPARABLE)),
                    "replace Null": answers(right - self.size("Null hurts", 0.1 * SEPARABLE)),
                }
        values = {"experiment": experiment.to_dict(), "layers": 6, "shots": by_shots, "patched": patched}
        return Record(Path(experiment.key), values)


def verdict(name, effects):
    return MadeUp(effects).judge([LANGUAGE_CLAIMS[name]])[0].verdict


@pytest.mark.parametrize("name", LANGUAGE_CLAIMS)
def test_a_judge_tells_the_effect_from_noise(name):
    assert (verdict(name, EVERY_EFFECT), verdict(name, set())) == ("reproduced", "not reproduced")


@pytest.mark.parametrize(("name", "absent"), [(name, one) for name, point in POINTS.items() for one in sorted(point)])
def test_a_claim_that_lacks_part_of_its_point_is_not_reproduced(name, absent):
    assert verdict(name, EVERY_EFFECT - {absent}) == "not reproduced"


def test_the_donors_choose_the_layer_and_the_test_scores_it():
    test, donors = ([[value] * 7 for value in layers] for layers in ([0.1, 0.3, 0.5, 0.9], [1, 0.4, 0.8, 0.6]))
    record = Record(Path(), {"layers": 3, "shots": {"4": {"decodability": test, "donors": donors}}})
    assert (record.peak(), record.best(), record.best(up_to=1)) == (2, 0.5, pytest.approx(0.3))
    del record.at()["donors"]  # as in a record of the first release
    assert (record.peak(), record.best()) == (3, pytest.approx(0.9))

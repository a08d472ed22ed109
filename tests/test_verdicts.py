"""What the cards say of the shipped runs, and of runs that have learned nothing."""

import json
from random import Random

import numpy as np
import pytest

from grokking_book import catalogue, concepts, modular, questions, reasoning
from grokking_book.core import Run
from grokking_book.core.task import RECORDED


@pytest.fixture(scope="module")
def results():
    return {result.id: result for result in catalogue.verdicts()}


def test_every_claim_is_judged_on_shipped_runs_without_training(results, runs_folder):
    theirs = [f"{paper}{n + 1}" for paper, count in zip("GRC", (16, 15, 15), strict=True) for n in range(count)]
    assert list(results) == [*theirs, "X1", "X2", "X3", "X4", "X5", "X6", "X8"]
    assert all(one.verdict != "not run" and one.value and one.control for one in results.values())
    assert [name for name, one in results.items() if not one.ours] == theirs
    assert not runs_folder.exists()


def test_no_verdict_rests_on_fewer_than_three_seeds_and_an_open_one_says_what_it_needs(results):
    for one in results.values():
        assert all(check.held is None or check.seeds is None or check.seeds >= 3 for check in one.criteria), one.id
        assert one.to_settle or one.verdict != "inconclusive", one.id


@pytest.mark.parametrize(
    ("name", "seeds", "control_seeds", "runs"),
    [
        ("R1", [10, 11, 12], [0], 4),
        ("R2", [10, 11, 12], [], 3),
        ("G7", [10, 11, 12], [], 6),
        ("C1", [10, 11, 12], [0, 1, 2, 3, 4], 8),
    ],
)
def test_a_controls_seeds_stand_apart_and_its_runs_can_still_be_retrained(results, name, seeds, control_seeds, runs):
    assert (results[name].seeds, results[name].control_seeds, len(results[name].runs)) == (seeds, control_seeds, runs)


def test_the_command_takes_ids_and_papers(call):
    [one] = json.loads(call("claims r2 --json")[1])
    assert (one["id"], one["why"][-1]) == ("R2", ".")
    assert one["criteria"][0].keys() >= {"text", "held", "value", "threshold", "seeds_held", "seeds"}
    assert {one["id"][0] for one in json.loads(call("claims wang --json")[1])} == {"R"}
    assert "Departures:" in call("claims R2")[1]
    assert call("claims R99")[0] == 2


def noise_for(value, random):
    """The same shape, with noise for every measured number."""
    if isinstance(value, dict):
        noisy = {name: one if name in RECORDED else noise_for(one, random) for name, one in value.items()}
        return noisy | {"main": list(range(1, 15))} if "main" in value else noisy  # noise has every frequency
    if isinstance(value, list):
        return [noise_for(one, random) for one in value]
    return random.uniform(-0.5, 1.5) if isinstance(value, float) else value


def failing(claim, study):
    """For each scored criterion, whether some seed misses it, whatever its preconditions."""
    with np.errstate(all="ignore"):
        found = claim.measure(study)
    return np.array([(~one.holds & ~np.isnan(one.values)).any() for one in (*found.point, *found.details)])


@pytest.mark.parametrize("paper", [modular, reasoning, concepts, questions], ids=lambda paper: paper.__name__)
def test_every_criterion_fails_on_untrained_models_or_on_noise(paper, monkeypatch):
    untrained = paper.Study(scale="quick", steps=1)
    for one in untrained.judge(paper.CLAIMS.values()):
        assert one.verdict == "inconclusive", one.id
        assert any(check.seeds_held == 0 for check in one.criteria if check.role != "detail"), one.id
    failed = {name: failing(claim, untrained) for name, claim in paper.CLAIMS.items()}

    random, shipped = Random(0), paper.Study(train=False)
    curve, measurement = Run.curve, Run.measurement
    monkeypatch.setattr(
        Run, "curve", lambda run, name: np.array(noise_for({name: curve(run, name).tolist()}, random)[name])
    )
    monkeypatch.setattr(Run, "measurement", lambda *asked: noise_for(measurement(*asked), random))
    for name, claim in paper.CLAIMS.items():
        for _ in range(20):
            if not failed[name].all():
                failed[name] |= failing(claim, shipped)
    assert {name: one.tolist() for name, one in failed.items() if not one.all()} == {}

"""What the cards say of the shipped runs."""

import pytest

from grokking_book import concepts, reasoning

PAPERS = {"R": reasoning, "C": concepts}


def judged(name):
    paper = PAPERS[name[0]]
    return paper.Study(train=False).judge([paper.CLAIMS[name]])[0]


@pytest.mark.parametrize(
    ("name", "seeds", "control_seeds", "runs"),
    [
        ("R1", [0, 1, 2], [0], 4),
        ("R2", [0, 1, 2], [], 3),
        ("C3", [0, 1, 2], [0], 4),
        ("C4", [0, 1, 2, 3, 4], [0], 6),
        ("C1", [0, 1, 2, 3, 4], [0, 1, 2], 15),
        ("C6", [0, 1, 2], [0, 1, 2, 3], 7),
    ],
)
def test_a_controls_seeds_stand_apart_and_its_runs_can_still_be_retrained(name, seeds, control_seeds, runs):
    result = judged(name)
    assert (result.seeds, result.control_seeds) == (seeds, control_seeds)
    assert len(result.runs) == runs

"""A config must go on training as it did when it was released, or stored runs would stand for something else.

If a change is meant to alter training, raise `TRAINING_VERSION` and record the table again.
"""

import platform
import shutil
from pathlib import Path

import pytest
import torch

from grokking_book import catalogue
from grokking_book.core import Run, get_run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="PyTorch draws other numbers elsewhere")

BRIEF = {"width": 16, "heads": 2, "depth": 2, "batch": 8, "steps": 30, "warmup": 3, "evaluations": 2, "eval_size": 12}
STAGES = [
    {"lines": 2, "skew": 1, "vertical": 0.5, "examples": 4, "gate": 0},
    {"lines": 2, "apart": True, "review": 0.3, "guesses": False, "gate": None, "deadline": 1},
]
CASES = {
    "a curriculum": ("modular-quick", {"curriculum": STAGES}),
    "balanced, with AdamW": ("modular-paper", {"p": 7, "n_tasks": 4, "examples": 4, "lr": 3e-3}),
    "dropout": ("composition", {"n_entities": 20, "dropout": 0.1}),
    "loops": ("composition-shared", {"n_entities": 20}),
    "comparison": ("comparison", {"n_entities": 30, "optimizer": "adamw"}),
    "complex": ("complex", {"n_entities": 60}),
    "hints": ("regression", {}),
    "bitwise": ("bitwise", {}),
}
# The last training loss, and the sum of the weights' sizes.
RECORDED = {
    "a curriculum": (1.96007, 363.42139),
    "balanced, with AdamW": (1.91558, 186.04901),
    "dropout": (3.4979, 190.72362),
    "loops": (3.64779, 188.49252),
    "comparison": (4.12456, 248.0392),
    "complex": (3.5233, 254.62241),
    "hints": (3.87592, 378.91391),
    "bitwise": (0.7887, 325.63568),
}


def trained(name):
    recipe, changes = CASES[name]
    return get_run(catalogue.recipe(recipe).config.set(**BRIEF, **changes, snapshots=[]), device="cpu")


def fingerprint(run):
    return run.metrics["loss"], torch.nn.utils.parameters_to_vector(run.model().parameters()).abs().sum().item()


@pytest.mark.parametrize("name", CASES)
def test_a_config_trains_as_it_did(name):
    assert fingerprint(trained(name)) == pytest.approx(RECORDED[name], rel=1e-4)


def test_a_run_that_the_release_left_unfinished_ends_as_it_would_have(runs_folder, capsys):
    name = "modular-d78525959466.partial"
    folder = shutil.copytree(Path(__file__).parent / "released" / name, runs_folder / name)
    run = get_run(Run.open(folder).config, device="cpu")
    assert "Resuming from step 20" in capsys.readouterr().err
    assert fingerprint(run) == pytest.approx((1.95682, 46.96387), rel=1e-4)

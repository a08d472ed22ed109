"""`released/` is a runs folder that version 0.1.0 wrote. The expected numbers are those that it gave."""

import shutil
from pathlib import Path

import pytest
import torch

from grokking_book.core import Run, find_run, store
from grokking_book.core.jobs import with_key

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(autouse=True)
def as_the_users_runs(runs_folder, tmp_path, monkeypatch):
    shutil.copytree(RELEASED, runs_folder)
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "nothing")


def test_a_run_opens_keeps_its_key_and_gives_the_same_outputs(runs_folder):
    run = find_run(Run.open(RELEASED / "modular-848f60da2333").config, weights=True)
    assert run.path == runs_folder / "modular-848f60da2333"
    assert (run.metrics["ood_test/loss"], run.curriculum_end, run.snapshots) == (1.91391, 25, [30])
    logits = run.model()(torch.tensor([[1, 2, 3, 2, 4]]))[0, -1, :3]
    assert logits.tolist() == pytest.approx([0.100955, 0.194316, 0.353850], abs=1e-5)
    assert run.task.evaluate(run.model(), final=True)["ood_test/loss"] == pytest.approx(1.91391, abs=1e-4)


def test_a_run_of_the_users_own_task_is_found_only_while_its_defaults_are_the_same(own_task, runs_folder):
    assert find_run(own_task(), weights=True).path == runs_folder / "copy-f03ab9bde9bb"
    assert find_run(own_task(noise=(float, 0.1))) is None
    assert find_run(own_task(symbols=4)) is None
    assert Run.open(runs_folder / "copy-f03ab9bde9bb").model().shape.inputs == 3


def test_a_record_opens_by_its_key():
    record = with_key("bitwise-7b94da04aa03")
    assert (record.config.model, record.config.condition, record.peak()) == ("openai-community/gpt2", "named", 8)
    assert record.accuracy().tolist() == pytest.approx([0.26, 0.1, 0.24, 0.12, 0.08, 0.02])

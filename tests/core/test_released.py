"""`released/` is a runs folder that version 0.1.0 wrote. The expected numbers are those that it gave."""

import shutil
import sys
from pathlib import Path

import platformdirs
import pytest
import torch

from grokking_book import lookup
from grokking_book.core import InputError, Run, TaskConfig, find_run, get_run, store
from grokking_book.core.store.jobs import with_key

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


@pytest.fixture
def file(runs_folder, monkeypatch):
    monkeypatch.setattr(TaskConfig, "kinds", dict(TaskConfig.kinds))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return runs_folder / "shift.py"


def test_runs_from_a_file_are_found_and_resumed_while_its_code_is_the_same(file, capsys):
    config = lookup.config_of(f"{file}:RUN")
    assert find_run(config).path.name == "shift-26ebcace2f5e"
    assert get_run(config.set(seed=1)).history["step"] == [0, 10, 20]
    assert "Resuming from step 10" in capsys.readouterr().err
    file.write_text(file.read_text(encoding="utf-8").replace("(size, 4)", "(size, 3)"), encoding="utf-8")
    assert find_run(lookup.config_of(f"{file}:RUN")) is None
    assert with_key("shift-26ebcace2f5e").model().shape.inputs == 5


def test_a_run_that_noted_no_code_is_found_only_while_its_weights_get_the_same_metrics(file, runs_folder):
    (runs_folder / "shift-26ebcace2f5e/task.json").unlink()
    assert find_run(lookup.config_of(f"{file}:RUN"))
    file.write_text(file.read_text(encoding="utf-8").replace("+ self.by", "- self.by"), encoding="utf-8")
    assert find_run(lookup.config_of(f"{file}:RUN")) is None


def test_a_run_whose_method_has_gone_opens_and_says_why_it_cannot_be_trained():
    run = with_key("modular-dddfa527361c")
    assert (run.key, find_run(run.config).path) == ("modular-dddfa527361c", run.path)
    assert run.task.evaluate(run.model(), True)["ood_test/loss"] == pytest.approx(run.metrics["ood_test/loss"], 1e-4)
    with pytest.raises(InputError, match="has `basis`"):
        get_run(run.config, fresh=True)


def test_runs_move_from_the_cache_folder_whole_and_replace_nothing(tmp_path, monkeypatch):
    old, new = shutil.copytree(RELEASED, tmp_path / "cache/runs"), tmp_path / "data/runs"
    (new / "copy-f03ab9bde9bb").mkdir(parents=True)
    monkeypatch.delenv("GROKKING_BOOK_RUNS")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: old.parent)
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: new.parent)
    assert with_key("modular-848f60da2333").path.parent == new
    assert with_key("bitwise-7b94da04aa03").peak() == 8
    assert not with_key("modular-d78525959466").finished
    assert [path.parent.name for path in old.glob("*/config.json")] == ["copy-f03ab9bde9bb"]

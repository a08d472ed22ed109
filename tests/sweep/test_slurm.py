"""The Slurm launcher, with no cluster. `test_launch.py` has the tests that need one."""

import itertools
import json
from types import SimpleNamespace

import pytest
import torch

from grokking_book import concepts
from grokking_book.core import get_run
from grokking_book.sweep import slurm, worker


def ended(tmp_path, log=None):
    """A job that says that it succeeded."""
    return SimpleNamespace(
        job_id="7", paths=SimpleNamespace(result_pickle=tmp_path), exception=lambda: None, stderr=lambda: log
    )


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(slurm, "time", SimpleNamespace(sleep=(taken := []).append))
    return taken


def test_a_job_of_an_hour_costs_the_scheduler_few_questions(tiny, pauses, monkeypatch, tmp_path):
    get_run(tiny)
    monkeypatch.setattr(slurm, "_queued", lambda _: {"7"} if sum(pauses) < 3600 else set())
    assert list(slurm._wait("7", {tiny: ended(tmp_path)})) == [(tiny, None)]
    assert pauses == sorted(pauses)
    assert (pauses[0], pauses[-1], len(pauses)) == (5, 120, 34)


def test_a_jobs_warnings_are_passed_on_and_its_progress_is_not(tiny, pauses, monkeypatch, tmp_path, capsys):
    get_run(tiny)
    log = capsys.readouterr().err + "Notice: Compiling failed.\ntask.py:9: UserWarning: overflow\n"
    monkeypatch.setattr(slurm, "_queued", lambda _: set())
    list(slurm._wait("7", {tiny: ended(tmp_path, log)}))
    *_, last = lines = capsys.readouterr().err.splitlines()
    assert ("Notice: Compiling failed." in lines, last) == (True, f"{tiny.key}  task.py:9: UserWarning: overflow")
    assert all(line.startswith("Notice") for line in lines[:-1])


@pytest.mark.parametrize("fault", ["absent", "unfinished", "without a snapshot", "truncated"])
def test_a_job_is_done_only_if_its_run_is_whole(tiny, pauses, monkeypatch, tmp_path, fault):
    if fault == "unfinished":
        get_run(tiny, callback=lambda row: True)
    elif fault != "absent":
        snapshot = get_run(tiny).path / "weights" / "30.safetensors"
        snapshot.write_bytes(b"") if fault == "truncated" else snapshot.unlink()
    monkeypatch.setattr(slurm, "_queued", lambda _: set())
    [(_, error)] = slurm._wait("7", {tiny: ended(tmp_path)})
    assert ("damaged" if fault == "truncated" else "without a whole result") in error


def test_a_silent_scheduler_and_a_slow_disk_fail_nothing(tiny, pauses, monkeypatch, tmp_path):
    looks = itertools.count()

    def queued(_):
        if (look := next(looks)) == 3:
            get_run(tiny)
        return None if look < 2 else set()

    monkeypatch.setattr(slurm, "_queued", queued)
    assert list(slurm._wait("7", {tiny: ended(tmp_path)})) == [(tiny, None)]


def test_a_job_is_queued_again_unless_its_whole_time_saved_nothing(tiny):
    def again(config, minutes, began=0):
        return bool(worker.Worker(config.to_dict(), "cpu", False, minutes=minutes, began=began).checkpoint())

    language, pre_empted, timed_out = concepts.Experiment(), 10**6, 1
    assert (again(language, pre_empted), again(language, timed_out)) == (True, False)
    get_run(tiny, callback=lambda row: row["step"] == 30)
    assert (again(tiny, timed_out), again(tiny, timed_out, began=30)) == (True, False)


def test_interrupting_the_wait_cancels_the_array_with_one_call(call, fake_slurm, monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(slurm, "_queued", interrupt)
    fake_slurm.with_name("sbatch").write_text("#!/bin/sh\necho Submitted batch job 7\n", encoding="utf-8")
    (tmp_path / "grid.yml").write_text("recipe: modular-quick\nseeds: [7, 8, 9]", encoding="utf-8")
    assert call("sweep grid.yml --slurm")[0] != 0
    assert fake_slurm.read_text(encoding="utf-8") == "scancel 7\n"


@pytest.mark.slow
@pytest.mark.usefixtures("fixed_threads")
def test_training_that_outlasts_its_time_limit_resumes_to_the_same_weights(
    call, fake_slurm, tiny, tiny_settings, monkeypatch, tmp_path
):
    settings = tiny_settings | {"steps": 1000, "snapshots": [30]}
    plan = {"recipe": "modular-quick", "set": settings, "slurm": {"time": 1, "cpus": torch.get_num_threads()}}
    (tmp_path / "grid.yml").write_text(json.dumps(plan), encoding="utf-8")
    monkeypatch.setenv("GROKKING_BOOK_CHECKPOINT_SECONDS", "0")
    monkeypatch.setenv("FAKE_SLURM_WARNINGS", "1")
    monkeypatch.setenv("FAKE_SLURM_WARN_AT", "step 700/")
    status, _, said = call("sweep grid.yml --slurm")
    assert status == 0, said
    assert fake_slurm.read_text(encoding="utf-8").count("scontrol requeue 7") == 1
    assert "Resuming from step" in fake_slurm.with_name("log").read_text(encoding="utf-8")
    there = get_run(tiny.set(steps=1000)).model()
    here = get_run(tiny.set(steps=1000), fresh=True, device="cpu").model()
    assert all(map(torch.equal, there.parameters(), here.parameters()))

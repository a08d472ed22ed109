import json
from types import SimpleNamespace

import IPython.display
import pytest
import torch

from grokking_book import display, lookup
from grokking_book.core import InputError, Run, find_run, get_run, start_from
from grokking_book.core.store import recorder


@pytest.fixture
def config(tiny):
    return tiny.set(steps=30, evaluations=3, snapshots=[])


def logged(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text(encoding="utf-8").splitlines()]


def test_each_evaluation_is_logged_shown_and_passed_to_the_callback(config, runs_folder, capsys):
    rows, folder = [], runs_folder / f"{config.key}.partial"

    def watch(row):
        rows.append(row)
        assert logged(folder) == rows
        assert lookup.open_run(config.key).metrics == row
        return 1  # as a logger might, which stops nothing

    run = get_run(config, callback=watch)
    assert [row["step"] for row in rows] == run.history["step"] == [0, 10, 20, 30]
    assert f"ood_test/last_shot {run.metrics['ood_test/last_shot']:.3f}" in capsys.readouterr().err


def test_a_stopped_run_can_be_used_and_then_resumes_exactly(config, call, tmp_path):
    stopped = get_run(config, callback=lambda row: row["step"] == 20)
    assert (stopped.finished, stopped.history["step"], find_run(config)) == (False, [0, 10, 20], None)
    weights = stopped.model().embed.weight
    assert "at step 20 of 30" in call("show --plot curves.svg", config.key)[1]
    assert "(unfinished)" in (tmp_path / "curves.svg").read_text(encoding="utf-8")
    assert call("predict", config.key, stdin=b"1 2")[0] == 0
    stopped.measurement("shots")
    resumed = get_run(config)
    assert not (resumed.path / "measurements").exists()
    whole = get_run(config.set(snapshots=[20]))
    assert resumed.history == whole.history
    assert torch.equal(weights, whole.model(20).embed.weight)


def test_evaluations_after_the_checkpoint_are_logged_once(config, runs_folder):
    with pytest.raises(ZeroDivisionError):
        get_run(config, callback=lambda row: 1 / (row["step"] - 20))
    folder = runs_folder / f"{config.key}.partial"
    with (folder / "metrics.jsonl").open("a") as file:
        file.write('{"step": 3')
    assert Run.open(folder).history["step"] == [0, 10, 20]
    assert [row["step"] for row in logged(get_run(config).path)] == [0, 10, 20, 30]


@pytest.mark.parametrize("live", [True, False])
def test_only_a_live_notebook_gets_a_chart_which_is_redrawn_in_place(config, monkeypatch, live):
    shown, updates = [], []
    handle = SimpleNamespace(update=updates.append)
    monkeypatch.setattr(IPython.display, "display", lambda image, **_: shown.append(image) or handle)
    monkeypatch.setattr(recorder, "in_live_notebook", lambda: live)
    get_run(config)
    assert (len(shown), bool(updates)) == (int(live), live)


def test_a_runs_curves_are_drawn_after_its_parents(config):
    parent = get_run(config)
    child = get_run(start_from(parent), callback=lambda row: row["step"] == 10)
    axes = display.learning_curves.__wrapped__(child).axes[1]
    curves = [line.get_xydata().T.tolist() for line in axes.lines if line.get_label() == child.key]
    name = "ood_test/last_shot"
    assert curves == [[[0, 10, 20, 30], parent.history[name]], [[30, 40], child.history[name]]]
    assert display.learning_curves({r"$\no$": child, "_b": parent}, "loss", log_steps=True).runs == (
        child.key,
        parent.key,
    )
    with pytest.raises(InputError, match="Did you mean 'loss'"):
        display.learning_curves(child, "los")

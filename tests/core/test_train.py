import json
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
import torch

from grokking_book import catalogue, modular
from grokking_book.core import DivergedError, InputError, get_run, train
from grokking_book.core.machine import cost
from grokking_book.core.machine.learner import Learner
from grokking_book.core.store import recorder
from grokking_book.core.store.files import read_tensors, write_tensors


def same_weights(one, other):
    return all(map(torch.equal, one.model().parameters(), other.model().parameters()))


def test_one_seed_gives_one_run_and_another_seed_another(tiny):
    first = get_run(tiny)
    assert first.history == get_run(tiny, fresh=True).history
    assert first.history["loss"] != get_run(tiny.set(seed=1)).history["loss"]


def test_evaluations_and_snapshots_do_not_change_training(tiny):
    run = get_run(tiny.set(evaluations=7, snapshots=[1, 13, 500]))
    assert run.snapshots == [1, 13, 60]
    assert same_weights(run, get_run(tiny))


@pytest.mark.parametrize("changes", [{}, {"optimizer": "adamw", "dropout": 0.1}])
def test_an_interrupted_run_resumes_exactly(tiny, changes, monkeypatch, capsys):
    config = tiny.set(steps=150, **changes)
    whole = get_run(config)
    weights = whole.model()
    reseed = train.reseed

    def interrupt(generator, config, number):
        if number == 110:
            raise KeyboardInterrupt
        reseed(generator, config, number)

    with monkeypatch.context() as patched:
        patched.setattr(recorder, "CHECKPOINT_SECONDS", 0)
        patched.setattr(recorder, "CHECKPOINT_SHARE", torch.inf)
        patched.setattr(train, "reseed", interrupt)
        with pytest.raises(KeyboardInterrupt):
            get_run(config, fresh=True)
    assert get_run(config).history == whole.history, "the earlier run must survive a failed retraining"
    resumed = get_run(config, fresh=True)
    assert "Resuming from step 110" in capsys.readouterr().err
    assert resumed.history == whole.history
    assert all(map(torch.equal, resumed.model().parameters(), weights.parameters()))


def test_slow_steps_are_saved_by_the_clock_and_a_stage_is_still_judged_on_all_its_steps(tiny, monkeypatch, capsys):
    config, step, scores, taken = tiny.set(steps=30, curriculum=[{"lines": 1}]), train.reseed, [], []

    def a_second_each(generator, config, number):
        taken.append(number)
        if len(taken) == 24:
            raise KeyboardInterrupt
        step(generator, config, number)

    monkeypatch.setattr(modular.ModularTask, "passed", lambda self, stage, score, progress: scores.append(score))
    whole = get_run(config)
    monkeypatch.setattr(train, "reseed", a_second_each)
    monkeypatch.setattr(recorder, "time", SimpleNamespace(**vars(time) | {"monotonic": lambda: len(taken)}))
    with pytest.raises(KeyboardInterrupt):
        get_run(config, fresh=True)
    assert get_run(config, fresh=True).history == whole.history
    assert "Resuming from step 20" in capsys.readouterr().err
    assert scores[2:] == scores[:2]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_training_works_with_gradients_off_and_leaves_them_off(tiny, mode):
    usual = get_run(tiny)
    with mode():
        assert get_run(tiny, fresh=True).history == usual.history
        assert not torch.is_grad_enabled()


@pytest.mark.parametrize(
    ("recipe", "changes", "message"),
    [
        ("modular", {"width": 4096, "depth": 32, "mlp_ratio": 4}, "103.1 GB.*width"),
        ("modular", {"batch": 65_536, "examples": 512}, "GB.*batch"),
        ("modular", {"eval_size": 10**6, "examples": 512}, "98.3 GB.*eval_size"),
        ("composition-paper", {"width": 3072, "depth": 64}, "GB.*width"),
    ],
)
def test_what_cannot_fit_in_memory_is_refused_with_its_size(recipe, changes, message, monkeypatch, runs_folder):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=16e9))
    monkeypatch.setattr(recorder.Recorder, "__init__", None)
    with pytest.raises(InputError, match=message):
        get_run(catalogue.RECIPES[recipe].config.set(**changes), device="cpu")
    assert not runs_folder.exists()


@pytest.mark.parametrize("name", ["composition", "comparison", "complex"])
@pytest.mark.parametrize("changes", [{}, {"name_sharing": 2, "end_token": True}])
def test_a_worlds_outline_gives_about_its_cost(name, changes):
    config = catalogue.RECIPES[name].config.set(**changes)
    task = config.task.build()
    rough = cost.model_flops(config, *cost.sizes(config)) + cost.optimizer_flops(config)
    batch = task.batch(config.train.batch, 0, torch.Generator())
    assert rough == pytest.approx(cost.batch_flops(config, task, batch), rel=0.2)


def test_divergence_stops_the_run_and_keeps_good_weights(tiny, runs_folder):
    with pytest.raises(DivergedError, match="lower lr"):
        get_run(tiny.set(lr=1e12))
    kept = list(runs_folder.rglob("*.safetensors"))
    assert kept
    assert all(value.isfinite().all() for path in kept for value in read_tensors(path)[0].values())


@pytest.mark.parametrize("length", [9, None])
def test_a_truncated_or_foreign_checkpoint_is_named_and_fresh_starts_over(tiny, runs_folder, length):
    folder = runs_folder / f"{tiny.key}.partial"
    write_tensors(folder / recorder.CHECKPOINT, {"other": torch.zeros(2)})
    (folder / recorder.CHECKPOINT).write_bytes((folder / recorder.CHECKPOINT).read_bytes()[:length])
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is missing, truncated"):
        get_run(tiny)
    assert get_run(tiny, fresh=True).metrics["step"] == 60


def test_a_stage_ends_at_its_gate_or_its_deadline(tiny):
    stages = [{"lines": 1, "gate": 0}, {"lines": 2, "gate": 1, "deadline": 0.5}]
    run = get_run(tiny.set(steps=200, curriculum=stages))
    assert (run.provenance["stage_ends"], run.curriculum_end) == ([25, 100], 100)


def test_headless_progress_is_a_few_lines_on_stderr(tiny, capsys):
    get_run(tiny.set(steps=500))
    printed = capsys.readouterr()
    assert not printed.out
    assert printed.err.startswith("Training")
    assert printed.err.count("left\n") == 10


@pytest.mark.parametrize("name", catalogue.RECIPES)
def test_a_step_stays_on_its_device_and_never_reads_a_value(name, take):
    """A meta tensor has no values, so anything that would make the host wait for a GPU fails here."""
    learner = Learner(catalogue.RECIPES[name].config, torch.device("meta"))
    for stage in range(learner.task.stages + 1):
        assert all(part.is_meta for part in learner.task.batch(4, stage, learner.generator) if part is not None)
    assert take(learner, 0, 0).recent[0].is_meta
    assert all(value.is_meta for value in learner.optimizer.momentum.values())


def test_a_step_in_bfloat16_is_close_to_one_in_float32(tiny, take):
    full, half = Learner(tiny, torch.device("cpu")), Learner(tiny, torch.device("cpu"))
    half.precision = torch.bfloat16
    exact, rounded = (float(take(one, 0, 0).recent[0][0]) for one in (full, half))
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.02)


@pytest.mark.slow
@pytest.mark.usefixtures("fixed_threads")
def test_modular_quick_learns_and_survives_a_kill(command, until, runs_folder):
    whole = json.loads(command("train", "modular-quick", "--fresh", "--json").stdout)
    assert whole["metrics"]["ood_train/last_shot"] > 3 / whole["config"]["task"]["p"]
    [final] = runs_folder.glob(f"*/weights/{whole['metrics']['step']}.safetensors")
    weights = final.read_bytes()
    process = command("train", "modular-quick", "--fresh", wait=False)
    until(lambda: any(read_tensors(path)[1]["step"] for path in runs_folder.glob(f"*/{recorder.CHECKPOINT}")))
    process.kill()
    process.communicate()
    again = command("train", "modular-quick", "--fresh", "--json")
    assert "Resuming" in again.stderr
    assert json.loads(again.stdout)["metrics"] == whole["metrics"]
    assert final.read_bytes() == weights


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_steps_or_evaluation_size():
    def peak(steps, eval_size):
        script = (
            "from grokking_book import core, modular;"
            f"core.get_run(modular.RECIPES['modular'].config.set(steps={steps}, eval_size={eval_size}, "
            "evaluations=1, batch=8));"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)

    assert peak(2000, 2560) < 1.2 * peak(200, 256)


@pytest.mark.slow
def test_the_model_compiles_whole_and_gives_the_same_outputs(tiny):
    learner = Learner(tiny, torch.device("cpu"))
    inputs, at = learner.task.batch(8, 0, learner.generator).inputs, learner.task.answers
    compiled = torch.compile(learner.model, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(inputs, at), learner.model(inputs, at))

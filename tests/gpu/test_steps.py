"""`make test-gpu`, rehearsed on the CPU."""

import json
import subprocess
import sys

import pytest
import steps
import typer

from grokking_book import cli


def python(code, **more):
    return steps.Part([sys.executable, "-S", "-c", code], **more)


@pytest.mark.parametrize("step", steps.STEPS[1:])
def test_the_commands_at_full_size_are_well_formed(step, tmp_path):
    commands = typer.main.get_command(cli.app).commands
    parts = steps.parts(step, "cuda", tmp_path, tiny=False)
    assert parts
    for part in parts.values():
        name, *words = part.command[len(steps.BOOK) :]
        given = commands[name].make_context(name, words).params
        assert name == "run" or steps.config_of(given.get("name") or given["names"][0]).train.steps > 1000


def test_a_step_goes_on_after_a_failure_keeps_its_time_and_repeats_only_what_is_left(tmp_path, monkeypatch):
    parts = {
        "good": python("print(7)", figures=json.loads),
        "bad": python("raise SystemExit('the reason')"),
        "endless": python("import time; time.sleep(1000)"),
        "late": python("pass"),
    }
    monkeypatch.setattr(steps, "parts", lambda *_: parts)

    def results():
        return json.loads((tmp_path / "bench.json").read_text(encoding="utf-8"))["parts"]

    assert not steps.take("bench", "cpu", tmp_path, 3, tiny=True)
    assert [one["state"] for one in results().values()] == ["passed", "failed", "out of time", "out of time"]
    assert "\nthe reason" in (tmp_path / "bench.log").read_text(encoding="utf-8")
    parts |= {"good": parts["bad"], "bad": parts["late"], "endless": parts["late"]}
    assert steps.take("bench", "cpu", tmp_path, 60, tiny=True)
    assert results()["good"]["figures"] == 7


@pytest.mark.slow
@pytest.mark.parametrize("step", steps.STEPS)
def test_a_step_at_a_tiny_size(step, tmp_path, monkeypatch):
    monkeypatch.setenv("GROKKING_BOOK_CHECKPOINT_SECONDS", "1")
    line = [sys.executable, steps.HERE, step, "--tiny", "--device", "cpu", "--out", tmp_path, "--seconds"]
    # `papers` trains until it is stopped, so it gets only as long as this machine needs for a checkpoint.
    for seconds in ("12", "60", "300") if step == "papers" else ("1800",):
        if (result := subprocess.run([*line, seconds], capture_output=True, encoding="utf-8")).returncode == 0:
            break
    assert result.returncode == 0, (
        result.stdout + result.stderr + (tmp_path / f"{step}.log").read_text(encoding="utf-8")[-3000:]
    )
    figures = [
        part["figures"]
        for part in json.loads((tmp_path / f"{step}.json").read_text(encoding="utf-8"))["parts"].values()
    ]
    if step == "tests":
        assert "3 passed" in (tmp_path / "tests.log").read_text(encoding="utf-8")
    elif step == "chapters":
        assert list(tmp_path.glob("chapters/*.html"))
    elif step == "bench":
        assert [one["compiled"] for one in figures] == [False, True]
    else:
        assert figures[0]["steps_a_second"] > 0
        assert figures[0]["finished"] == (step == "regression")


def test_the_gpu_tests_collect_without_the_sites_packages(root):
    code = "import sys, pytest; sys.modules['playwright'] = sys.modules['sphinx'] = None; sys.exit(pytest.main())"
    line = [sys.executable, "-c", code, "-m", "gpu", "--collect-only", "-q"]
    result = subprocess.run(line, cwd=root, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout
    assert all(name in result.stdout for name in ("test_device.py::", "test_on_a_gpu.py::"))

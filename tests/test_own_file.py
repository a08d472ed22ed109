"""A task in the user's own file, as a recipe."""

import csv
import json
import shutil
import sys

import pytest
import torch

from grokking_book import core, lookup
from grokking_book.sweep import read_sweep

TASK = """
import torch
from grokking_book import core

print("imported")

class Shift(core.TaskConfig):
    kind = "shift"
    by: int = 1

class ShiftTask(core.Task, config=Shift):
    def __init__(self, config):
        self.by, self.shape = config.by, core.Shape(5, 5, 4)

    def batch(self, size, stage, generator):
        tokens = torch.randint(5, (size, 4), generator=generator)
        return core.Batch(tokens, (tokens + self.by) % 5)

    def evaluate(self, model, final):
        tokens = torch.arange(4)[None]
        return {"by": self.by, "accuracy": (model(tokens).argmax(-1) == (tokens + self.by) % 5).float().mean()}

RUN = core.RunConfig(task=Shift()).set(width=16, depth=1, tied=False, steps=30, warmup=0, lr=0.02, evaluations=2)
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(core.TaskConfig, "kinds", dict(core.TaskConfig.kinds))
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(TASK, encoding="utf-8")
    return tmp_path / "mine.py"


def train(call, more=""):
    return json.loads(call(f"train mine.py:RUN --json {more}")[1])


def forget():
    """As in a new process."""
    del core.TaskConfig.kinds["shift"]


def test_it_trains_shows_and_predicts(call):
    assert train(call, "--set by=2")["metrics"]["by"] == 2
    assert train(call) == json.loads(call("show mine.py:RUN --json")[1])
    answers = json.loads(call("predict mine.py:RUN --json", stdin=b"0 3\n\n4")[1])
    assert [row["answer"] for row in answers] == [4, 0]
    assert "Line 1: '5'" in call("predict mine.py:RUN", stdin=b"5")[2]


def test_its_run_gives_metrics_and_weights_and_imports_nothing(call):
    made = train(call)
    weights = core.Run.open(made["path"]).model().state_dict()
    forget()
    run = lookup.open_run(made["key"])
    assert (run.key, run.metrics, run.main_metric) == (made["key"], made["metrics"], "accuracy")
    torch.testing.assert_close(run.model().state_dict(), weights, rtol=0, atol=0)
    assert json.loads(call("show --json", made["path"])[1]) == made
    assert call("predict", made["key"], stdin=b"2")[1].startswith("3 ")
    status, _, said = call("retrain", made["key"])
    assert (status, f".py:{made['key']}" in said) == (2, True)
    assert "shift" not in core.TaskConfig.kinds
    assert lookup.open_run(f"mine.py:{made['key']}").task.by == 1


def test_a_run_opens_after_its_task_has_gained_a_setting(call, file):
    made = train(call)
    file.write_text(TASK.replace("by: int = 1", "by: int = 1\n    noise: float = 0"), encoding="utf-8")
    assert train(call)["key"] != made["key"] == core.Run.open(made["path"]).key


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (TASK, "mine.py:RUM", "Did you mean 'RUN'"),
        (TASK, "mine.py:Shift", "not a RunConfig"),
        (TASK, "mine.py", "mine.py:NAME"),
        (TASK, "yours.py:RUN", "Cannot read yours.py"),
        ("", "mine.py:RUN", "has no RunConfig"),
        ("\ndef", "mine.py:RUN", "mine.py, line 2"),
        ("\n\n1 / 0", "mine.py:RUN", "line 3: ZeroDivisionError"),
        (TASK.replace('"shift"', '"modular"'), "mine.py:RUN", "book's own tasks"),
        (TASK.replace('"shift"', '"../up"'), "mine.py:RUN", "cannot name a folder"),
    ],
    ids=range(9),
)
def test_a_bad_file_or_name_is_refused(call, file, text, name, message):
    file.write_text(text, encoding="utf-8")
    status, _, said = call("train", name)
    assert (status, message in said) == (2, True), said
    assert core.TaskConfig.kinds["modular"].__name__ == "ModularConfig"


def test_a_sweep_finds_the_file_beside_it_and_its_workers_import_it(call, file, tmp_path):
    parent = train(call)["key"]
    (tmp_path / "work").mkdir()
    shutil.move(file, tmp_path / "work")
    (tmp_path / "work" / "grid.yml").write_text(
        f"recipe: mine.py:RUN\nfrom: {parent}\ngrid: {{by: [3]}}", encoding="utf-8"
    )
    assert call("sweep work/grid.yml --jobs 1")[0] == 0
    [row] = csv.DictReader((tmp_path / "grid.csv").read_text(encoding="utf-8").splitlines())
    [config] = read_sweep(tmp_path / "work" / "grid.yml").configs()
    assert (row["run"], row["parent"], row["by"]) == (config.key, parent, "3")


def test_another_modular_rule_is_listed_by_its_changes_and_a_chapter_asks_for_its_file(call, file):
    file.write_text(
        "from grokking_book import core, modular\n"
        "class Shift(modular.ModularConfig):\n    kind = 'shift'\n    c: int = 1\n"
        "    def rule(self, a, b, x, y): return a * x + b * y + self.c\n"
        "RUN = core.RunConfig(task=Shift(eval_size=1)).set(steps=1, batch=2)"
    )
    key = train(call)["key"]
    forget()
    [row] = json.loads(call("runs --json")[1])
    assert (row["recipe"], row["changes"]) == (str(file), {"c": 1, "eval_size": 1, "steps": 1, "batch": 2})
    assert f"mine.py:{key}" in call("run 3 --dry-run -p run", key)[2]
    assert call("run 3 --dry-run -p run", f"mine.py:{key}")[1].startswith("0 runs")


def test_a_comment_keeps_the_run_and_an_edit_of_the_rule_makes_another_beside_it(call, file):
    first = train(call)
    file.write_text(f"{TASK}\n# A comment.\nUNUSED = 1\n", encoding="utf-8")
    assert train(call) == first
    file.write_text(TASK.replace("tokens + self.by", "tokens - self.by"), encoding="utf-8")
    assert train(call, "--fresh")["key"] != first["key"]
    assert call("predict mine.py:RUN", stdin=b"2")[1].startswith("1 ")
    for command in ("retrain", "show"):
        assert call(command, f"mine.py:{first['key']}")[0] != 0
    file.write_text(TASK, encoding="utf-8")
    assert train(call) == first


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(tokens + self.by) % 5)\n", "(tokens + 2) % 5)\n"),  # the batches alone
        ("torch.arange(4)", "torch.arange(1, 5)"),  # the test's inputs
        ('"by": self.by', '"by": self.by + final'),  # the last evaluation
        ("    def batch", "    def loss(self, *given): return 2 * super().loss(*given)\n    def batch"),
    ],
    ids=range(4),
)
def test_any_edit_that_changes_what_the_task_does_changes_the_key(file, old, new):
    before = lookup.config_of(f"{file}:RUN").key
    file.write_text(TASK.replace(old, new), encoding="utf-8")
    assert lookup.config_of(f"{file}:RUN").key != before


def test_a_stopped_run_is_not_resumed_across_an_edit(call, file):
    core.get_run(lookup.config_of("mine.py:RUN"), callback=lambda row: row["step"] > 0)
    file.write_text(TASK.replace("tokens + self.by", "tokens - self.by"), encoding="utf-8")
    assert "Resuming" not in call("train mine.py:RUN")[2]


def test_each_file_gets_its_own_neighbour_as_it_is_now(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for folder, by in (("a", 1), ("b", 2), ("b", 3)):
        (tmp_path / folder / "lib").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "lib/rules.py").write_text(f"BY = {by}", encoding="utf-8")
        text = "from lib.rules import BY\n" + TASK.replace("= config.by,", "= BY,")
        (tmp_path / folder / "task.py").write_text(text, encoding="utf-8")
        assert core.get_run(lookup.config_of(f"{tmp_path / folder}/task.py:RUN")).metrics["by"] == by

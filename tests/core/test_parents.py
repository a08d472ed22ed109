import json
import shutil

import pytest
import torch

from grokking_book import catalogue, modular
from grokking_book.core import InputError, Run, RunConfig, TaskConfig, get_run, start_from
from grokking_book.core.machine.learner import Learner
from grokking_book.core.store import parents
from grokking_book.sweep import read_sweep

EASY = [{"lines": 1, "gate": 0}]


@pytest.fixture
def parent(tiny):
    return get_run(tiny.set(steps=30, curriculum=EASY, snapshots=[]))


def same(one, other):
    return all(map(torch.equal, one.parameters(), other.parameters()))


def test_a_run_starts_from_its_parents_weights_on_new_batches(parent, take):
    child = get_run(start_from(parent).set(steps=5))
    assert same(child.model(0), parent.model())
    assert not same(child.model(), parent.model())
    assert child.key != parent.config.set(steps=5).key
    assert child.row()["parent"] == Run.open(child.path).config.parent.key == parent.key
    ours, theirs = (Learner(run.config.set(steps=40), torch.device("cpu")) for run in (child, parent))
    assert torch.equal(take(ours, 0, 1).batch.inputs, take(theirs, 30, 1).batch.inputs)
    grandchild = get_run(start_from(child))
    assert grandchild.lineage() == [(run.key, run.history) for run in (parent, child, grandchild)]
    assert grandchild.config.earlier_steps == 35


def test_only_a_new_curriculum_is_gone_through(parent):
    again = get_run(start_from(parent).set(steps=2))
    assert (again.history["stage"][0], again.curriculum_end, again.missed_stage) == (1, 0, None)
    other = {"steps": 2, "curriculum": [{"lines": 2}]}
    config = start_from(parent, parent.config.set(**other))
    assert config.key == start_from(parent).set(**other).key
    assert get_run(config).history["stage"][0] == 0


@pytest.mark.parametrize(
    ("change", "message"), [({"heads": 4}, "heads is 2 there and 4 here"), ({"p": 11}, "inputs is 7 there and 11 here")]
)
def test_another_shape_is_refused_by_name(parent, change, message):
    with pytest.raises(InputError, match=message):
        start_from(parent, parent.config.set(**change))
    with pytest.raises(InputError, match=message):
        get_run(start_from(parent).set(**change))


def test_a_run_outlives_its_parent(parent):
    child = get_run(start_from(parent).set(steps=5))
    shutil.rmtree(parent.path)
    parents.KEPT.clear()  # as in a new process
    assert get_run(child.config, fresh=True).lineage() == [(parent.key, parent.history), (child.key, child.history)]
    with pytest.raises(InputError, match=f"--from {parent.key}"):
        get_run(child.config.set(seed=1))


def test_other_weights_under_the_same_key_make_another_run(parent):
    stopped = get_run(parent.config, fresh=True, callback=lambda row: row["step"] > 0)
    assert stopped.key == parent.key
    assert start_from(stopped).key != start_from(parent).key
    assert start_from(stopped).earlier_steps == 15


def test_the_command_continues_a_run_or_a_checkpoint(parent, call, authors_file):
    made = json.loads(call(f"train --from {parent.key} --set steps=2 --json")[1])
    assert (made["key"], made["parent"]) == (start_from(parent).set(steps=2).key, parent.key)
    status, _, said = call(f"train {parent.key} --from", authors_file)
    assert (status, "Cannot start from checkpoint" in said) == (2, True)
    assert "Train it first" in call("train --from modular-paper")[2]


BRIEF = {"steps": 1, "warmup": 0, "evaluations": 1, "snapshots": [], "width": 16, "heads": 2, "eval_size": 12}


@pytest.fixture
def nested(tiny):
    """Of the 49 tasks and inputs it trains on 20 and 29. A larger split only adds to them."""
    return get_run(tiny.set(**BRIEF, task_rule="random", n_tasks=20, alpha=0.6))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_tasks": 12}, r"8 of the 37 tasks .*\(n_tasks=20\)"),
        ({"alpha": 0.5}, r"5 of the 25 inputs .*\(alpha=0.6\)"),
        ({"data_seed": 1}, r"\(data_seed=0\)"),
    ],
)
def test_what_the_parent_trained_on_is_never_a_test(nested, change, message):
    with pytest.raises(InputError, match=f"{nested.key} trained on.*{message}"):
        start_from(nested, nested.config.set(**change))
    with pytest.raises(InputError, match=message):
        get_run(start_from(nested).set(**change))


def test_a_sweep_is_refused_before_any_of_it_trains(nested, tmp_path):
    file = tmp_path / "on.yml"
    file.write_text(f"recipe: {nested.key}\nfrom: {nested.key}\ngrid: {{n_tasks: [24, 16]}}", encoding="utf-8")
    with pytest.raises(InputError, match="4 of the 33 tasks"):
        read_sweep(file).configs()


@pytest.mark.parametrize("as_released", [False, True])
def test_every_ancestor_counts(nested, as_released):
    child = get_run(start_from(nested).set(n_tasks=24, alpha=0.7))
    if as_released:  # with no note of the ancestors' tasks
        curves = [{"key": nested.key, "history": nested.history}]
        (child.path / "start/curves.json").write_text(json.dumps(curves), encoding="utf-8")
    else:
        shutil.rmtree(nested.path)
    parents.KEPT.clear()
    with pytest.raises(InputError, match=f"{nested.key} trained on 8 of"):
        start_from(Run.open(child.path), child.config.set(n_tasks=12))


def test_a_parent_whose_rule_is_not_imported_still_counts(nested, monkeypatch):
    with monkeypatch.context() as declared:
        declared.setattr(TaskConfig, "kinds", dict(TaskConfig.kinds))

        class Shifted(modular.ModularConfig):
            kind = "shifted"

            def rule(self, a, b, x, y):
                return a * x + b * y + 1

        task = Shifted(**dict(nested.config.task) | {"curriculum": []})
        folder = get_run(RunConfig(task=task, model=nested.config.model, train=nested.config.train)).path
    assert start_from(Run.open(folder), nested.config).parent
    with pytest.raises(InputError, match="8 of the 37 tasks"):
        start_from(Run.open(folder), nested.config.set(n_tasks=12))


@pytest.mark.parametrize(
    ("recipe", "world", "allowed", "refused"),
    [
        ("composition", {"n_entities": 20, "phi": 2}, {"phi": 3}, {"ood_share": 0.3}),
        ("composition", {"n_entities": 20, "phi": 2}, {"identity": True}, {"test_share": 0.3}),
        ("comparison", {"n_entities": 30, "phi": 2}, {"phi": 1}, {"data_seed": 1}),
        ("complex", {"n_entities": 60, "phi": 2}, {"mixed_share": 0.2}, {"ood_share": 0.3}),
        ("regression", {}, {"data_seed": 1}, None),  # every batch is new
        ("bitwise", {}, {"data_seed": 1}, None),  # no setting moves a question to the other side
    ],
)
def test_each_task_continues_only_while_its_tests_are_unseen(recipe, world, allowed, refused):
    run = get_run(catalogue.recipe(recipe).config.set(**BRIEF, **world, batch=8))
    assert start_from(run, run.config.set(**allowed)).parent.key == run.key
    if refused:
        with pytest.raises(InputError, match=f"{next(iter(refused))}="):
            start_from(run, run.config.set(**refused))

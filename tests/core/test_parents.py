import json
import shutil

import pytest
import torch

from grokking_book.core import InputError, Run, get_run, start_from
from grokking_book.core.machine.learner import Learner
from grokking_book.core.store import parents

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

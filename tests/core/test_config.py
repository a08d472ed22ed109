import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grokking_book import catalogue, modular
from grokking_book.core import InputError, ModelConfig, RunConfig, TaskConfig, get_run
from grokking_book.yamlfile import parse_value

QUICK = modular.RECIPES["modular-quick"].config


def test_a_config_survives_json(tiny):
    assert RunConfig.parse(json.loads(json.dumps(tiny.to_dict()))) == tiny


def test_no_setting_has_two_homes(tiny):
    assert len(tiny.flat()) == 1 + sum(len(dict(part)) for part in (tiny.task, tiny.model, tiny.train))


def test_a_new_field_with_a_default_keeps_the_key(tiny, monkeypatch):
    class Later(modular.ModularConfig):
        __module__ = modular.ModularConfig.__module__
        noise: float = 0

    monkeypatch.setitem(TaskConfig.kinds, "modular", Later)
    later = RunConfig.parse(tiny.to_dict())
    assert later.key == tiny.key
    assert later.set(noise=0.1).key != tiny.key


def spellings(value):
    texts = [f"{value}", f" {value} ", f"+{value}", f"0{value}", f"{float(value)}"]
    typed = [parse_value(text) for text in (*texts, f"{value:e}")]
    return [*texts, *typed, float(value), np.float64(value), *[np.int64(value)] * isinstance(value, int)]


@given(
    st.one_of(
        st.tuples(st.just("p"), st.sampled_from([5, 7, 11, 31])),
        st.tuples(st.sampled_from(["steps", "seed", "data_seed", "clip", "lr"]), st.integers(1, 99_999)),
        st.tuples(st.sampled_from(["alpha", "weight_decay"]), st.integers(10, 90).map(lambda n: n / 100)),
    )
)
def test_every_spelling_of_a_value_gives_one_key(setting):
    name, value = setting
    assert {QUICK.set(**{name: spelt}).key for spelt in spellings(value)} == {QUICK.set(**{name: value}).key}


def test_a_modulus_in_any_spelling_keeps_the_share_of_tasks():
    assert {QUICK.set(p=spelt).task.n_tasks for spelt in spellings(31)} == {704}


def test_zero_has_no_sign():
    assert QUICK.set(clip=-0.0).key == QUICK.set(clip=0).key


def test_an_edited_default_of_the_users_own_task_is_another_run(own_task):
    assert [get_run(own_task(symbols)).metrics["symbols"] for symbols in (3, 4, 3)] == [3, 4, 3]
    assert own_task(3).set(symbols=4).key == own_task(4).key


def test_an_own_default_has_the_key_of_the_same_value_when_set(own_task):
    config = own_task(scale=(float, 1))
    assert RunConfig(task=type(config.task)()).key == RunConfig(task=config.task).key


def test_a_task_of_ones_own_cannot_take_its_parents_runs():
    class Squares(modular.ModularConfig):
        def build(self):
            raise NotImplementedError

    with pytest.raises(InputError, match="give Squares a line such as kind"):
        RunConfig.parse({"task": Squares()})


@pytest.mark.parametrize(
    ("recipe", "context", "change"),
    [
        ("modular-plain", {}, {"curriculum_decay": 5}),
        ("modular-quick", {}, {"reembed": True}),
        ("modular-quick", {"mlp": "none"}, {"mlp_ratio": 7}),
        ("modular-quick", {"mlp": "none"}, {"shrink_mlp_init": True}),
        ("modular-quick", {"positions": "learned"}, {"rotary_speed": 2}),
        ("modular-quick", {"heads": 8}, {"rotary_base": 50}),
        ("modular-quick", {"schedule": "cosine"}, {"cooldown": 0.9}),
        ("modular-quick", {"schedule": "constant"}, {"final_lr": 0.9}),
        ("modular-quick", {"final_lr": 1}, {"schedule": "cosine"}),
        ("modular-quick", {}, {"spacing": "log"}),
        ("modular-quick", {}, {"snapshots": [50]}),
        ("regression", {"hint": 0}, {"hint_until": 0.1}),
        ("regression", {}, {"tied": False}),
        ("bitwise", {}, {"curriculum_decay": 5}),
    ],
    ids=str,
)
def test_an_idle_setting_gets_a_notice_and_really_changes_nothing(recipe, context, change, capsys):
    small = {"width": 16, "heads": 2, "depth": 1, "batch": 4, "steps": 4, "evaluations": 1, "eval_size": 12}
    config = catalogue.RECIPES[recipe].config.set(**small | context)
    assert capsys.readouterr().err == ""
    changed = config.set(**change)
    assert capsys.readouterr().err.startswith(f"Notice: {next(iter(change))} has no effect, because")
    assert get_run(changed).history == get_run(config).history


def test_a_notice_is_given_once_and_only_where_the_setting_is_idle(capsys):
    QUICK.set(reembed=True, loops=2, curriculum_decay=5)
    assert capsys.readouterr().err == ""
    for _ in range(2):
        RunConfig(task=QUICK.task, model=ModelConfig(reembed=True))
    assert capsys.readouterr().err == "Notice: reembed has no effect, because loops=1 makes only one pass.\n"


def test_the_books_own_experiments_get_no_notice():
    code = "from grokking_book import catalogue; catalogue.shipped()"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""

import json

import pytest

from grokking_book import modular
from grokking_book.core import InputError, Run, RunConfig, TaskConfig, find_run, get_run, store


def test_a_config_survives_json(tiny):
    assert RunConfig.parse(json.loads(json.dumps(tiny.to_dict()))) == tiny


def test_a_new_field_with_a_default_keeps_the_key(tiny, monkeypatch):
    class Later(modular.ModularConfig):
        noise: float = 0

    monkeypatch.setitem(TaskConfig.kinds, "modular", Later)
    later = RunConfig.parse(tiny.to_dict())
    assert later.key == tiny.key
    assert later.set(noise=0.1).key != tiny.key


def test_no_setting_has_two_homes(tiny):
    assert len(tiny.flat()) == 1 + sum(len(dict(part)) for part in (tiny.task, tiny.model, tiny.train))


def test_a_shipped_run_comes_first_and_a_changed_one_is_not_found():
    config = modular.RECIPES["modular"].config
    assert store.SHIPPED in get_run(config).path.parents
    assert find_run(config.set(alpha=0.5)) is None


@pytest.mark.parametrize("name", ["config.json", "metrics.json", "weights/60.safetensors"])
def test_a_truncated_file_is_named(tiny, name):
    folder = get_run(tiny).path
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(InputError, match=f"{name} is missing, truncated"):
        Run.open(folder).model()
    assert get_run(tiny, fresh=True).model().config == tiny.model


def test_a_later_format_is_refused(tiny):
    path = get_run(tiny).path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        Run.open(path.parent)


def test_two_processes_that_want_one_run_train_it_once(command, tiny_settings):
    words = [word for item in (tiny_settings | {"steps": 600}).items() for word in ("--set", "{}={}".format(*item))]
    processes = [command("train", "modular-quick", "--json", *words, wait=False, OMP_NUM_THREADS="1") for _ in range(2)]
    (one, said), (other, also) = (process.communicate() for process in processes)
    assert json.loads(one) == json.loads(other)
    assert (said + also).count("Training ") == 1

import json
import shutil
from pathlib import Path

import pytest

from grokking_book import modular
from grokking_book.core import get_run, start_from, store
from grokking_book.core.store.jobs import Job
from grokking_book.core.store.locks import lock_of

RELEASED = Path(__file__).parent / "core" / "released"
RUN, OWN, RECORD = "modular-848f60da2333", "copy-f03ab9bde9bb", "bitwise-7b94da04aa03"


@pytest.fixture
def listed(call, runs_folder):
    shutil.copytree(RELEASED, runs_folder, ignore=shutil.ignore_patterns("shift*", "modular-d*"))
    shutil.copy(runs_folder / "pretrained" / f"{RECORD}.json", runs_folder / "pretrained" / f"{RECORD}-2.json")
    return lambda: {row["key"]: row for row in json.loads(call("runs --json")[1])}


def test_each_run_has_its_state_size_and_changes(listed, call, tiny, tiny_settings, runs_folder):
    get_run(tiny, callback=lambda row: True)
    del tiny_settings["heads"]  # as in the recipe
    (runs_folder / RUN / "metrics.json").write_text("{")
    rows = listed()
    states = {RUN: "damaged", OWN: "finished", RECORD: "finished", f"{RECORD}-2": "finished", tiny.key: "stopped"}
    assert {key: row["state"] for key, row in rows.items()} == states
    assert rows[OWN]["bytes"] == sum(path.stat().st_size for path in (RELEASED / OWN).rglob("*.*"))
    assert (rows[tiny.key]["recipe"], rows[tiny.key]["changes"]) == (
        "modular-quick",
        tiny_settings | {"snapshots": [30]},
    )
    assert "stopped at 0/60" in call("runs")[1]
    assert call("rm", *rows)[0] == 0
    assert listed() == {}


def test_a_run_that_is_training_stays_and_so_do_the_others(listed, call, tiny, runs_folder):
    get_run(tiny, callback=lambda row: True)
    with lock_of(runs_folder / tiny.key):
        status, _, said = call("rm", RUN, tiny.key)
        assert (status, "Another process" in said) == (2, True)
        assert (listed()[tiny.key]["state"], listed()[RUN]["state"]) == ("training", "finished")


def test_only_the_users_own_are_removed(listed, call, runs_folder, tmp_path):
    shipped = store.SHIPPED / modular.RECIPES["modular"].config.key
    shutil.copytree(shipped, runs_folder / shipped.name)
    elsewhere = shutil.copytree(RELEASED / RUN, tmp_path / "kept" / RUN)
    for name in (shipped, elsewhere, runs_folder, runs_folder / "pretrained", "modular-paper", "nothing", ""):
        assert call("rm", OWN, name)[0] == 2, name
    assert len(listed()) == 5
    assert call("rm modular", runs_folder / RUN, RECORD)[0] == 0
    assert list(listed()) == [OWN]
    assert "ships with the book" in call("rm modular")[2]
    assert shipped.exists()


def test_a_parents_copy_goes_with_its_last_child(call, tiny, runs_folder):
    parent = get_run(tiny.set(steps=2))
    first, second = (get_run(start_from(parent).set(seed=seed)) for seed in (0, 1))
    Job.of(first.config).hand_over()  # as for a sweep's workers
    call("rm", parent.key, first.key)
    assert len(list(runs_folder.glob(".parents/*"))) == 1
    call("rm", second.key)
    assert list(runs_folder.glob(".parents/*")) == []

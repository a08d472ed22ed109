import json
import os
import shutil
from pathlib import Path

import psutil
import pytest

from grokking_book import inventory, modular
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


def test_a_write_protected_run_stays_whole_and_so_do_the_others(listed, call, runs_folder, monkeypatch):
    before = listed()
    monkeypatch.setattr(
        os, "access", lambda path, mode: path != runs_folder / RUN / "weights"
    )  # root may write anywhere
    status, _, said = call("rm", OWN, RUN)
    assert (status, "write-protected" in said, listed()) == (2, True, before)


def test_a_run_that_was_only_partly_removed_is_listed_as_damaged(listed, call, monkeypatch):
    def unlink(path, unlink=os.unlink):
        if str(path).endswith("30.safetensors"):
            raise OSError(5, "Input/output error", str(path))
        unlink(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", unlink)
        status, out, _ = call("rm", OWN, RUN)
    assert (status, OWN in out, RUN in out, listed()[RUN]["state"]) == (1, True, False, "damaged")
    assert call("rm", RUN)[0] == 0


@pytest.mark.skipif(os.name == "nt", reason="a link needs a privilege there")
def test_only_the_link_goes_of_what_is_linked(listed, call, runs_folder, tmp_path):
    kept = shutil.move(runs_folder / OWN, tmp_path / "kept")
    for link in (runs_folder / OWN, runs_folder / RUN / "compared"):
        link.symlink_to(kept)
    assert call("rm", OWN, RUN)[0] == 0
    assert not {OWN, RUN} & listed().keys()
    assert len(list(kept.rglob("*"))) == len(list((RELEASED / OWN).rglob("*")))


def test_many_runs_need_few_open_files_and_a_few_looks_at_each(runs_folder, monkeypatch):
    keys, looks = [f"modular-{number:012x}" for number in range(200)], []
    for key in keys:
        (runs_folder / key).mkdir(parents=True)
        (runs_folder / key / "config.json").touch()
    monkeypatch.setattr(inventory, "user_runs", lambda: looks.append(1) or runs_folder)
    before = len(psutil.Process().open_files())
    assert max(len(psutil.Process().open_files()) for _ in inventory.remove(keys)) <= before + 1
    assert (inventory.entries(), len(looks) < 20 * len(keys)) == ([], True)


def test_a_parents_copy_goes_with_its_last_child(call, tiny, runs_folder):
    parent = get_run(tiny.set(steps=2))
    first, second = (get_run(start_from(parent).set(seed=seed)) for seed in (0, 1))
    Job.of(first.config).hand_over()  # as for a sweep's workers
    call("rm", parent.key, first.key)
    assert len(list(runs_folder.glob(".parents/*"))) == 1
    call("rm", second.key)
    assert list(runs_folder.glob(".parents/*")) == []

import errno
import json
import os
import random
import shutil
import sys
from unittest.mock import Mock

import pytest

from grokking_book import modular
from grokking_book.core import InputError, Run, find_run, get_run, store
from grokking_book.core.store.files import read_tensors, write_bytes, write_tensors
from grokking_book.core.store.jobs import Job, with_key
from grokking_book.core.store.run import snapshot_path


def test_a_shipped_run_comes_first_and_a_changed_one_is_not_found():
    config = modular.RECIPES["modular"].config
    assert store.SHIPPED in get_run(config).path.parents
    assert find_run(config.set(alpha=0.5)) is None


@pytest.fixture
def whole(tiny):
    """A run with a stored measurement, and a function that puts its files back as they were."""
    run = get_run(tiny)
    run.measurement("shots")
    files = {path: path.read_bytes() for path in run.path.rglob("*.*")}

    def restore():
        shutil.rmtree(run.path)
        for path, content in files.items():
            write_bytes(path, content)

    return run, restore


def contents(run):
    weights = [run.model(step).embed.weight.tolist() for step in (30, 60)]
    return run.config, run.history, run.row()["curriculum_end"], weights, run.measurement("shots")


DAMAGE = {
    "removed": None,
    "emptied": lambda content, pick: b"",
    "cut short": lambda content, pick: content[: pick.randrange(1, len(content) - 2)],
    "zeroed": lambda content, pick: bytes(len(content)),
    "noise": lambda content, pick: pick.randbytes(len(content)),
    "doubled": lambda content, pick: 2 * content,
    "a list": lambda content, pick: b"[]",
    "no entries": lambda content, pick: b"{}",
    "null": lambda content, pick: b"null",
    "nested": lambda content, pick: b"[" * 10_000,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_run_damaged_in_any_one_file_is_refused_by_name_or_repaired(whole, tiny, damage):
    (run, restore), pick = whole, random.Random(0)
    before, files = contents(run), sorted(run.path.rglob("*.*"))
    assert len(files) == 7
    for path in files:
        restore()
        if DAMAGE[damage]:
            path.write_bytes(DAMAGE[damage](path.read_bytes(), pick))
        else:
            path.unlink()
        try:
            outcome = contents(Job.of(tiny).get("weights"))
        except InputError as error:
            outcome = str(error)
        assert outcome == before or (path.name in outcome and "Upgrade" not in outcome)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("config.json", {"seed": 1}),
        ("config.json", {"seed": "one"}),
        ("config.json", {"format": "one"}),
        ("config.json", {"task": {"kind": []}}),
        ("metrics.json", {"step": [0, 30]}),
        ("metrics.json", {"loss": [1]}),
        ("metrics.json", {"loss": [1, 1, float("nan")]}),
        ("provenance.json", {"stage_ends": None}),
    ],
)
def test_an_edited_file_is_named_and_fresh_repairs_it(tiny, name, changes):
    run = get_run(tiny)
    (run.path / name).write_text(
        json.dumps(json.loads((run.path / name).read_text(encoding="utf-8")) | changes), encoding="utf-8"
    )
    with pytest.raises(InputError, match=name):
        find_run(tiny)
    assert get_run(tiny, fresh=True).history == find_run(tiny).history == run.history


def test_weights_that_are_cut_short_or_nan_do_not_pass_for_a_finished_run(tiny):
    run = get_run(tiny)
    path = snapshot_path(run.path, 30)
    write_tensors(path, {name: value * float("nan") for name, value in read_tensors(path)[0].items()})
    with pytest.raises(InputError, match=r"30\.safetensors.*NaN"):
        run.model(30)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"30\.safetensors is missing, truncated"):
        find_run(tiny)


def test_stray_files_are_ignored(tiny):
    folder = get_run(tiny).path
    for name in ("60 copy.safetensors", "7.safetensors", "._60.safetensors", ".DS_Store"):
        (folder / "weights" / name).write_text("stray")
    assert get_run(tiny, weights=True).snapshots == [30, 60]


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_retraining_that_dies_while_it_replaces_a_run_loses_neither(tiny, moves, monkeypatch, runs_folder, capsys):
    first, rename, done = get_run(tiny), os.rename, []

    def dying(path, target):
        if len(done) < moves:
            done.append(rename(path, target))
        if len(done) == moves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(os, "rename", dying)
        with pytest.raises(KeyboardInterrupt):
            get_run(tiny, fresh=True)
    assert [Run.open(folder).snapshots for folder in runs_folder.glob("modular-*")] == [[30, 60]] * 2
    capsys.readouterr()
    assert get_run(tiny, weights=True).history == first.history
    assert "Training" not in capsys.readouterr().err


def test_a_file_is_whole_when_it_is_synced(tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(os, "fsync", lambda file: sizes.append(os.fstat(file).st_size))
    write_bytes(tmp_path / "small", b"12345")
    assert sizes == [5]


def test_a_runs_folder_in_an_unknown_home_is_refused(tiny, monkeypatch):
    monkeypatch.setenv("GROKKING_BOOK_RUNS", "~no-such-user")
    with pytest.raises(InputError, match="~no-such-user"):
        get_run(tiny)


def test_a_later_format_is_refused(tiny):
    path = get_run(tiny).path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | {"format": 99}), encoding="utf-8")
    with pytest.raises(InputError, match="format 99"):
        Run.open(path.parent)


def test_two_processes_that_want_one_run_train_it_once(command, tiny_settings):
    words = [word for item in (tiny_settings | {"steps": 600}).items() for word in ("--set", "{}={}".format(*item))]
    processes = [command("train", "modular-quick", "--json", *words, wait=False, OMP_NUM_THREADS="1") for _ in range(2)]
    (one, said), (other, also) = (process.communicate() for process in processes)
    assert json.loads(one) == json.loads(other)
    assert (said + also).count("Training ") == 1


def test_one_flipped_bit_in_the_weights_is_refused(tiny):
    path = snapshot_path(get_run(tiny).path, 60)
    content = bytearray(path.read_bytes())
    content[-1] ^= 0x80
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"60\.safetensors.*checksum"):
        get_run(tiny).model()


@pytest.mark.skipif(os.name != "posix", reason="makes a link")
def test_retraining_keeps_the_users_own_files_also_through_a_link(tiny, tmp_path):
    folder = get_run(tiny).path
    (folder / "weights/notes.txt").write_text("what I found")
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    for _ in range(2):
        assert (get_run(tiny, fresh=True).path / "weights/notes.txt").read_text() == "what I found"
    assert Run.open(tmp_path / "elsewhere").snapshots == [30, 60]


def test_fresh_starts_over_unless_it_began_the_run_itself_in_this_precision(tiny, monkeypatch, capsys):
    def resumes(**options):
        get_run(tiny, callback=lambda row: row["step"] == 30, **options)
        capsys.readouterr()
        monkeypatch.setenv("GROKKING_BOOK_PRECISION", "bfloat16")
        assert get_run(tiny, fresh=True).provenance["precision"] == "bfloat16"
        return "Resuming" in capsys.readouterr().err

    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "bfloat16")
    assert not resumes()
    assert resumes(fresh=True)
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")
    assert not resumes(fresh=True)


def test_a_key_opens_the_retrained_run_and_a_config_the_shipped_one(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    Job.of(tiny).ship(own := get_run(tiny), "last")
    assert (with_key(tiny.key).path, find_run(tiny).path.parent) == (own.path, store.SHIPPED)


@pytest.mark.skipif(os.name != "posix", reason="uses flock")
@pytest.mark.parametrize("everywhere", [False, True])
def test_a_disk_without_locks_trains_and_a_marker_on_it_blocks_nothing(tiny, runs_folder, monkeypatch, everywhere):
    import fcntl

    def flock(file, how, usual=fcntl.flock):
        place = os.path.realpath(f"/dev/fd/{file if isinstance(file, int) else file.fileno()}")
        if everywhere or place.startswith(str(runs_folder)):
            raise OSError(errno.ENOLCK, "No locks available")
        usual(file, how)

    write_bytes(runs_folder / ".locks" / tiny.key, b"1\nanother-node\n")
    monkeypatch.setattr(fcntl, "flock", flock)
    assert get_run(tiny).finished


def test_a_full_disk_and_a_lack_of_memory_are_named(tiny, runs_folder, monkeypatch):
    def fail(error):
        return Mock(side_effect=error)

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fail(OSError(errno.ENOSPC, "No space left on device")))
        with pytest.raises(OSError, match="No space") as caught:
            get_run(tiny)
    assert caught.value.filename.startswith(str(runs_folder))
    monkeypatch.setattr(modular.ModularTask, "loss", fail(RuntimeError("DefaultCPUAllocator: can't allocate memory")))
    with pytest.raises(InputError, match="ran out of memory"):
        get_run(tiny)


def test_a_long_run_on_colabs_own_disk_is_warned_of_first(tiny, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "google.colab", Mock())
    get_run(tiny.set(steps=10**7), callback=lambda row: True)
    assert "Colab's disk goes with its runtime" in capsys.readouterr().err

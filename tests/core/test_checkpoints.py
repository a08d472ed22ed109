import shutil
import time
from types import SimpleNamespace

import pytest

from grokking_book.core import get_run, train
from grokking_book.core.store import recorder


@pytest.mark.parametrize(
    ("write_seconds", "least", "steps_saved"),
    [(0.01, "", range(0, 61, 2)), (1, "", range(0, 61, 14)), (0.01, "98", range(0, 61, 20))],
)
def test_checkpoints_are_spaced_by_their_cost_or_by_choice(tiny, monkeypatch, write_seconds, least, steps_saved):
    """On a pretend clock, by which a step takes just over five seconds."""
    clock, saved, step, write = [], [], train.reseed, recorder.write_tensors

    def slow_write(path, tensors, notes=None):
        if path.name == recorder.CHECKPOINT:
            clock.append(write_seconds)
            saved.append(notes["step"])
        write(path, tensors, notes)

    monkeypatch.setenv("GROKKING_BOOK_CHECKPOINT_SECONDS", least)
    monkeypatch.setattr(train, "reseed", lambda *given: clock.append(5.01) or step(*given))
    monkeypatch.setattr(recorder, "write_tensors", slow_write)
    monkeypatch.setattr(recorder, "time", SimpleNamespace(**vars(time) | {"monotonic": lambda: sum(clock)}))
    get_run(tiny)
    assert saved == list(steps_saved)
    assert len(saved) * write_seconds < 0.02 * sum(clock)


def test_a_run_resumes_from_what_a_lost_machine_left_on_a_drive(tiny, runs_folder, tmp_path, monkeypatch):
    """The copy is taken during training, so it has the lock's file. It also gets half of a later checkpoint."""
    drive = tmp_path / "drive"
    get_run(tiny, callback=lambda row: row["step"] == 30)
    whole = get_run(tiny, callback=lambda row: shutil.copytree(runs_folder, drive))  # at the last evaluation
    assert list(drive.glob(".locks/*"))
    (drive / f"{tiny.key}.partial" / f".{recorder.CHECKPOINT}.123").write_bytes(b"half")
    monkeypatch.setenv("GROKKING_BOOK_RUNS", str(drive))
    resumed = get_run(tiny)
    assert resumed.path.parent == drive
    assert resumed.history == whole.history
    assert not list(resumed.path.glob(".*"))

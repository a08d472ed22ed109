"""PyTorch's thread count follows the cores that other programs leave free."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from grokking_book.core import get_run
from grokking_book.core.machine import threads

CPU = torch.device("cpu")


@pytest.fixture
def machine(monkeypatch):
    """Four cores, with a clock that the test moves. `counts` lists each thread count that was set."""
    state = SimpleNamespace(now=0.0, others=0.0, counts=[4])

    def run_for(seconds, busy_cores):
        state.now += seconds
        state.others += seconds * busy_cores

    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    fake = SimpleNamespace(
        get_num_threads=lambda: state.counts[-1], set_num_threads=state.counts.append, device=torch.device
    )
    clock = SimpleNamespace(monotonic=lambda: state.now, sleep=lambda seconds: run_for(seconds, 3))
    monkeypatch.setattr(threads, "torch", fake)
    monkeypatch.setattr(threads, "time", clock)
    monkeypatch.setattr(threads, "own_cores", lambda: range(4))
    monkeypatch.setattr(threads.psutil, "cpu_count", lambda logical: 4)
    monkeypatch.setattr(threads, "others_seconds", lambda: state.others)
    state.run_for = run_for
    return state


def test_the_count_follows_the_load_and_is_put_back(machine):
    watcher = threads.Threads(CPU)
    for busy in (0.2, 1, 1.1, 9, 0, 2):
        machine.run_for(1, busy)
        watcher.adjust()
    watcher.close()
    assert machine.counts == [4, 3, 1, 4, 2, 4]


def test_a_moments_work_changes_nothing(machine):
    watcher = threads.Threads(CPU)
    for seconds, busy in ((0.1, 4), (0.9, 0)):
        machine.run_for(seconds, busy)
        watcher.adjust()
    assert machine.counts == [4]


@pytest.mark.parametrize("choice", ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "set_num_threads", "cuda"])
def test_a_count_that_the_user_chose_stands_and_so_does_any_on_a_gpu(machine, monkeypatch, choice):
    if choice.isupper():
        monkeypatch.setenv(choice, "4")
    machine.counts[0] = 3 if choice == "set_num_threads" else 4
    watcher = threads.Threads(torch.device("cuda") if choice == "cuda" else CPU)
    machine.run_for(5, 4)
    watcher.adjust()
    assert len(machine.counts) == 1


def test_workers_are_told_of_the_free_cores(machine):
    assert threads.free_threads() == 1
    assert machine.counts[-1] == 4


def test_training_gives_way_and_leaves_the_count_as_it_was(machine, tiny, monkeypatch):
    monkeypatch.setattr(threads, "WINDOW_SECONDS", 0)
    monkeypatch.setattr(threads.time, "monotonic", lambda: machine.run_for(1, 3) or machine.now)
    get_run(tiny)
    assert 1 in machine.counts
    assert machine.counts[-1] == 4


def test_another_programs_time_is_counted():
    before = threads.others_seconds()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.5: pass"], check=True)
    assert threads.others_seconds() - before > 0.3

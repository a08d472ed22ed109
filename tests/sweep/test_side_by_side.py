"""A chapter's missing runs, which go through the launcher that sweeps use."""

import shutil
from types import SimpleNamespace

import nbformat
import pytest
import torch

from grokking_book import concepts, core
from grokking_book.cli import chapters
from grokking_book.core import DivergedError, InputError
from grokking_book.core.machine import capacity, pool
from grokking_book.core.machine.progress import Progress
from grokking_book.core.store.files import write_json
from grokking_book.core.store.jobs import Job


@pytest.fixture
def machine(monkeypatch):
    """Four cores with a thread on each, and plenty of memory."""
    state = SimpleNamespace(threads=4, free=100e9)
    for module in (capacity, pool):
        monkeypatch.setattr(module, "cores", lambda: 4)
    monkeypatch.setattr(pool, "torch", SimpleNamespace(get_num_threads=lambda: state.threads))
    monkeypatch.setattr(pool, "free_threads", lambda: state.threads)
    monkeypatch.setattr(capacity, "free_bytes", lambda: state.free)
    return state


@pytest.fixture
def two_workers(machine, monkeypatch):
    """Returns the processes that are started."""
    machine.threads, started = 2, []

    class Noted(pool._Process):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            started.append(self.process)

    monkeypatch.setattr(pool, "_Process", Noted)
    return started


def plan(config, runs, device="cpu"):
    """How many of some runs would go to workers, and to how many."""
    shared, count = pool._shared([Job.of(config.set(seed=seed)) for seed in range(runs)], device)
    return (len(shared), count) if count > 1 else (0, 1)


@pytest.mark.parametrize(("runs", "expected"), [(8, (8, 4)), (3, (3, 3)), (1, (0, 1))])
def test_there_is_a_worker_for_each_run_while_the_threads_last(machine, tiny, runs, expected):
    assert plan(tiny, runs) == expected


def test_the_users_threads_and_jobs_and_the_memory_limit_the_workers(machine, tiny, monkeypatch, capsys):
    machine.threads = 1
    assert plan(tiny, 6) == (0, 1)
    monkeypatch.setenv("GROKKING_BOOK_JOBS", "3")
    assert plan(tiny, 6) == (6, 3)
    machine.free = 1.2e9
    assert plan(tiny, 6) == (6, 2)
    assert "memory for 2" in capsys.readouterr().err
    assert plan(tiny.set(width=1024, depth=4), 6) == (0, 1)
    machine.threads, machine.free = 4, 100e9
    monkeypatch.setenv("GROKKING_BOOK_JOBS", "1")
    assert plan(tiny, 6) == (0, 1)


def test_a_containers_limit_counts_as_the_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(capacity, "CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "max", tmp_path / "limit"])
    (tmp_path / "max").write_bytes(b"max\n")
    (tmp_path / "limit").write_bytes(b"1000\n")
    assert capacity.free_bytes() < 1000


def test_language_models_and_a_notebooks_task_stay_in_this_process(machine, own_task, monkeypatch):
    assert plan(concepts.Experiment(), 2) == plan(own_task(), 2) == (0, 1)
    monkeypatch.setenv("GROKKING_BOOK_JOBS", "2")
    assert (plan(concepts.Experiment(), 2), plan(own_task(), 2)) == ((2, 2), (0, 1))


def test_jobs_share_a_gpu_as_far_as_its_memory_allows(machine, tiny, monkeypatch):
    for module in (capacity, pool):
        monkeypatch.setattr(module, "choose_device", torch.device)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (4e9, 4e9))
    assert (capacity.job_count(None, "cuda"), plan(tiny, 2, device="cuda")) == (1, (0, 1))
    assert capacity.job_count(5, "cuda", [tiny] * 9) == 5
    monkeypatch.setenv("GROKKING_BOOK_JOBS", "9")
    assert plan(tiny, 9, device="cuda") == (9, 6)


@pytest.mark.parametrize("value", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_jobs_is_refused_before_the_chapter_starts(call, monkeypatch, value):
    monkeypatch.setenv("GROKKING_BOOK_JOBS", value)
    status, _, said = call("run 3")
    assert (status, f"GROKKING_BOOK_JOBS='{value}'" in said) == (2, True)


def test_the_command_passes_jobs_to_the_chapter(call, monkeypatch):
    monkeypatch.setattr(chapters, "rerun", lambda *_: [capacity.asked_jobs()])
    assert call("run 3 --jobs 5")[:2] == (0, "5\n")


def test_two_workers_make_four_fresh_runs_while_a_notebooks_task_trains_here(two_workers, tiny, own_task, capsys):
    configs = [Job.of(own_task()).config, *(tiny.set(seed=seed) for seed in range(4))]
    earlier = core.get_run(configs[1], device="cpu")
    write_json(earlier.path / "measurements/stale.json", 1)
    capsys.readouterr()
    runs, said = core.Study(fresh=True, device="cpu").runs(configs, weights=True), capsys.readouterr().err
    assert [(run.key, run.holds("last")) for run in runs] == [(config.key, True) for config in configs]
    assert [said.count(f"Training {config.key} on cpu") for config in configs] == [1] * 5
    assert "4 runs  100%  4 finished" in said
    assert [process.returncode for process in two_workers] == [0, 0]
    assert (runs[1].provenance["threads"], (earlier.path / "measurements/stale.json").exists()) == (1, False)
    assert runs[1].metrics == pytest.approx(earlier.metrics, abs=0.05)


def test_a_run_that_diverges_raises_the_usual_error_and_stops_the_others(two_workers, tiny):
    endless = tiny.set(steps=10**7)
    with pytest.raises(DivergedError, match="Try a lower lr"):
        core.Study(device="cpu").runs([endless, endless.set(lr=1e12)])
    assert [process.poll() is None for process in two_workers] == [False, False]


def test_what_cannot_be_made_is_refused_before_a_worker_starts(two_workers):
    bad = concepts.RECIPES["regression"].config.set(loops=2, reembed=True)
    with pytest.raises(InputError, match="reembed"):
        core.Study(device="cpu").runs([bad, bad.set(seed=1)])
    assert two_workers == []


def test_an_interrupt_stops_the_workers(two_workers, tiny, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pool, "time", SimpleNamespace(sleep=interrupt))
    with pytest.raises(KeyboardInterrupt):
        core.Study(device="cpu").runs(tiny.set(steps=10**7, seed=seed) for seed in (0, 1))
    assert [process.poll() is None for process in two_workers] == [False, False]


@pytest.mark.slow
def test_a_worker_that_is_killed_is_replaced(two_workers, tiny):
    def kill(config, message):
        if config.train.steps > 60:
            two_workers[0].kill()

    first, second = pool.run_locally([tiny.set(steps=10**7), tiny], 1, "cpu", False, listen=kill)
    assert (bool(first[1]), second, len(two_workers)) == (True, (tiny, None), 2)


def test_a_reader_who_is_watching_gets_one_bar(monkeypatch, capsys):
    monkeypatch.setattr("grokking_book.core.machine.progress.in_live_notebook", lambda: True)
    progress = Progress("2 runs", 0, 100, unit="%")
    progress.say("Training one")
    progress.update(100, "2 finished")
    progress.close()
    said = capsys.readouterr().err
    assert "Training one\n" in said
    assert "100%|" in said
    assert "left" not in said


@pytest.mark.slow
@pytest.mark.skipif(capacity.cores() < 2, reason="needs two cores")
def test_a_kernel_with_the_library_only_on_its_path_and_no_submitit_uses_workers(tiny, root, monkeypatch, tmp_path):
    """The workers are to find this copy of the library, and its `submitit`, which only this kernel's path has."""
    (site := tmp_path / "site").mkdir()
    (site / "submitit.py").write_text("raise ImportError", encoding="utf-8")
    shutil.copytree(root / "src" / "grokking_book", site / "grokking_book", ignore=shutil.ignore_patterns("shipped"))
    with (site / "grokking_book" / "__init__.py").open("a", encoding="utf-8") as file:
        file.write("import sys; print('φ from the copy', file=sys.stderr)\n")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("GROKKING_BOOK_JOBS", "2")
    code = (
        f"import sys; sys.path.insert(0, {str(site)!r})\n"
        "from grokking_book import core\n"
        f"config = core.RunConfig.parse({tiny.to_dict()!r})\n"
        "runs = core.Study(device='cpu').runs(config.set(seed=seed) for seed in (0, 1))"
    )
    notebook = chapters.read_source(chapters.find_chapter("1"))
    notebook.cells = [nbformat.v4.new_code_cell(code)]
    chapters.execute(notebook, {}, tmp_path / "out.ipynb")
    said = "".join(output.text for output in nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs)
    assert (said.count("φ from the copy"), said.count("Training modular-"), "failed" in said) == (3, 2, False)

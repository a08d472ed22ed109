import csv
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
import torch

from grokking_book.core import Run
from grokking_book.core.store.files import read_tensors


@pytest.fixture
def sweep_file(tmp_path, tiny_settings):
    def write(steps=60, **keys):
        (tmp_path / "grid.yml").write_text(
            json.dumps({"recipe": "modular-quick", "set": tiny_settings | {"steps": steps}, **keys}), encoding="utf-8"
        )
        return tmp_path / "grid.yml"

    return write


def is_worker(process):
    return "serve(" in process.cmdline()[-1] and not any("serve(" in one.cmdline()[-1] for one in process.children())


def test_a_failure_stops_no_other_run_and_finished_ones_are_skipped(command, sweep_file, tmp_path):
    path = sweep_file(grid={"lr": [1e12, 0.001, 0.002]})
    first = command("sweep", path)
    assert first.returncode == 1
    assert "NaN" in first.stderr
    rows = list(csv.DictReader((tmp_path / "grid.csv").read_text(encoding="utf-8").splitlines()))
    assert [(row["lr"], row["step"]) for row in rows] == [("0.001", "60"), ("0.002", "60")]
    assert float(rows[0]["ood_test/loss"]) == Run.open(tmp_path / "runs" / rows[0]["run"]).metrics["ood_test/loss"]
    second = command("sweep", sweep_file(grid={"lr": [0.001, 0.002]}))
    assert (second.returncode, second.stderr) == (0, "2 runs, 0 to train.\n")


def test_what_a_run_warns_of_is_said_once_and_a_missed_stage_is_in_the_table(call, sweep_file, tmp_path):
    status, _, said = call("sweep --jobs 1", sweep_file(steps=4, grid={"warmup": [9]}, seeds=[0, 1]))
    assert (status, said.count("Notice: warmup=9 is longer than the run")) == (0, 1)
    assert said.count("done. Warning: Curriculum stage 1 of 6") == said.count("Warning") == 2
    rows = csv.DictReader((tmp_path / "grid.csv").read_text(encoding="utf-8").splitlines())
    assert [row["missed_stage"].startswith("Curriculum stage 1 of 6") for row in rows] == [True, True]


@pytest.mark.parametrize("stop", ["kill"] if sys.platform == "win32" else ["interrupt", "kill"])
def test_jobs_limits_the_processes_and_none_outlives_the_sweep(command, sweep_file, until, runs_folder, stop):
    sweep = command("sweep", sweep_file(steps=10**7, seeds=[0, 1, 2]), "--jobs", 1, wait=False)
    try:
        until(lambda: list(runs_folder.glob("*/checkpoint.safetensors")))
        # On Windows a virtual environment's python.exe starts the real one, so only the innermost count.
        [worker] = [one for one in psutil.Process(sweep.pid).children(recursive=True) if is_worker(one)]
    finally:
        sweep.kill() if stop == "kill" else sweep.send_signal(signal.SIGINT)
    assert "Traceback" not in sweep.communicate()[1]
    assert sweep.returncode != 0
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, 30)


def test_slurm_without_slurm(command, sweep_file):
    result = command("sweep", sweep_file(), "--slurm", PATH="")
    assert (result.returncode, "sbatch" in result.stderr) == (2, True)


@pytest.mark.slurm
@pytest.mark.skipif(
    not os.environ.get("GROKKING_BOOK_SLURM_PARTITION"), reason="set GROKKING_BOOK_SLURM_PARTITION to opt in"
)
class TestOnSlurm:
    @property
    def asked(self):
        return {"partition": os.environ["GROKKING_BOOK_SLURM_PARTITION"], "time": 20}

    def test_an_array_runs_and_reports_its_failure(self, command, sweep_file, tmp_path):
        result = command("sweep", sweep_file(grid={"lr": [1e12, 0.001]}, slurm=self.asked), "--slurm")
        assert (result.returncode, "NaN" in result.stderr) == (1, True), result.stderr
        assert len((tmp_path / "grid.csv").read_text(encoding="utf-8").splitlines()) == 2

    def test_a_pre_empted_job_resumes_to_the_same_weights(self, command, sweep_file, until, runs_folder, tmp_path):
        path = sweep_file(steps=6000, slurm=self.asked)
        sweep = command("sweep", path, "--slurm", wait=False)
        array = next(line for line in sweep.stderr if "Submitted" in line).split()[3].rstrip(".")
        until(lambda: any(read_tensors(file)[1]["step"] for file in runs_folder.glob("*/checkpoint.safetensors")))
        subprocess.run(["scontrol", "requeue", array], check=True)  # what PreemptMode=REQUEUE does
        said = sweep.communicate()[1]  # Slurm holds a requeued job back for two minutes
        assert sweep.returncode == 0, said
        assert any("Resuming from step" in log.read_text(encoding="utf-8") for log in runs_folder.glob(".slurm/*.err"))
        assert command("sweep", path, GROKKING_BOOK_RUNS=str(tmp_path / "local")).returncode == 0
        there, here = (Run.open(next(folder.glob("modular-*"))).model() for folder in (runs_folder, tmp_path / "local"))
        assert all(map(torch.equal, there.parameters(), here.parameters()))

    def test_an_unknown_partition_is_refused(self, command, sweep_file):
        result = command("sweep", sweep_file(slurm={"partition": "no-such-partition"}), "--slurm")
        assert (result.returncode, "Slurm refused" in result.stderr) == (2, True)

import io
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pydantic
import pytest
import torch
from hypothesis import settings

from grokking_book import cli, core, errors, modular
from grokking_book.core.train import State

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and so would the commands that tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path, config):
    """`pytest -m gpu` opens only the files with such tests, since a GPU's machine may lack what the others import."""
    if config.option.markexpr != "gpu":
        return None
    files = collection_path.rglob("*.py") if collection_path.is_dir() else [collection_path]
    return not any(b"mark.gpu" in file.read_bytes() for file in files) or None


@pytest.fixture(autouse=True)
def runs_folder(tmp_path, monkeypatch):
    """No test sees or touches the user's runs."""
    monkeypatch.setenv("GROKKING_BOOK_RUNS", str(tmp_path / "runs"))
    monkeypatch.setenv("GROKKING_BOOK_JOBS", "")  # set, so that a command which changes it is undone
    errors.notice.cache_clear()
    return tmp_path / "runs"


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture
def fixed_threads(monkeypatch):
    """Weights agree bit for bit only at one thread count, which training would change with the machine's load."""
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))


@pytest.fixture
def tiny_settings():
    """Changes to modular-quick that make it train in under a second."""
    return {"width": 16, "heads": 2, "batch": 8, "examples": 5, "steps": 60, "evaluations": 2, "eval_size": 8}


@pytest.fixture
def tiny(tiny_settings):
    return modular.RECIPES["modular-quick"].config.set(**tiny_settings, snapshots=[30])


@pytest.fixture
def own_task(monkeypatch):
    """Declare a user's task of copying tokens, as each execution of a notebook's cell does, and give a tiny config."""
    monkeypatch.setattr(core.TaskConfig, "kinds", dict(core.TaskConfig.kinds))

    class CopyTask(core.Task):
        def __init__(self, config):
            self.shape = core.Shape(config.symbols, config.symbols, 4)

        def batch(self, size, stage, generator):
            return core.Batch(*[torch.randint(self.shape.inputs, (size, 4), generator=generator)] * 2)

        def evaluate(self, model, final):
            return {"symbols": self.shape.inputs}

    class Base(core.TaskConfig):
        kind = "copy"

        def build(self):
            return CopyTask(self)

    def declare(symbols=3, **more):
        fields = {"symbols": (int, symbols), **more}
        core.TaskConfig.kinds["copy"] = pydantic.create_model("Copy", __base__=Base, __module__=__name__, **fields)
        config = core.RunConfig(task=core.TaskConfig.kinds["copy"]())
        return config.set(width=8, depth=1, steps=5, evaluations=1, mlp="none")

    return declare


@pytest.fixture
def call(monkeypatch, capsys, tmp_path):
    """The command in this process, which saves importing PyTorch for each case."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def run(line, *more, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["grokking-book", *line.split(), *map(str, more)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = capsys.readouterr()
        return stop.value.code, printed.out, printed.err

    return run


@pytest.fixture
def command(tmp_path):
    """Run grokking-book as a user would, in a process of its own and an empty folder."""

    def run(*words, wait=True, stdin=None, **environment):
        line = [sys.executable, "-m", "grokking_book", *map(str, words)]
        options = {"cwd": tmp_path, "env": os.environ | environment, "encoding": "utf-8"}
        if wait:
            return subprocess.run(line, input=stdin, capture_output=True, **options)
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True, **options)

    return run


@pytest.fixture
def fake_slurm(root, tmp_path, monkeypatch):
    """Slurm's commands, as `sweep/fake_slurm.py` plays them. Returns the file that lists what they were asked."""
    if sys.platform == "win32":
        pytest.skip("Slurm's jobs are shell scripts, and its warnings are POSIX signals")
    (folder := tmp_path / "slurm").mkdir()
    for name in ("sbatch", "srun", "squeue", "scontrol", "scancel"):
        words = shlex.join([sys.executable, "-S", str(root / "tests/sweep/fake_slurm.py"), str(folder), name])
        (folder / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n', encoding="utf-8")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("grokking_book.sweep.slurm.FIRST_PAUSE", 0.3)
    monkeypatch.setattr("grokking_book.sweep.slurm.LONGEST_PAUSE", 0.3)
    return folder / "calls"


@pytest.fixture
def until():
    """Wait for something that another process is about to do."""

    def wait(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture
def authors_weights():
    """A random state dict in the format of He et al.: p = 11, width 16, two blocks."""
    shapes = {"transformer.wte.weight": (29, 16), "transformer.ln_f.weight": (16,), "transformer.ln_f.bias": (16,)}
    block = {f"ln_{n}.{part}": (16,) for n in (1, 2) for part in ("weight", "bias")}
    block |= {
        "attn.to_qkv.weight": (48, 16),
        "attn.o.weight": (16, 16),
        "mlp.c_fc.weight": (64, 16),
        "mlp.c_proj.weight": (16, 64),
    }
    shapes |= {f"transformer.h.{layer}.{name}": shape for layer in (0, 1) for name, shape in block.items()}
    generator = torch.Generator().manual_seed(0)
    weights = {name: 0.5 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    speeds = {f"transformer.h.{layer}.attn.rotary_emb.freqs": torch.tensor([1, 0.01]) for layer in (0, 1)}
    return weights | speeds | {"lm_head.weight": weights["transformer.wte.weight"]}


@pytest.fixture
def authors_file(authors_weights, tmp_path):
    torch.save(authors_weights, tmp_path / "theirs_p11_.pth")
    return tmp_path / "theirs_p11_.pth"


@pytest.fixture
def take():
    """Take one step of a learner's, as if it were at some step and stage. Returns the loop's `Step`."""

    def step(learner, number, stage):
        learner.state = State(number, stage)
        return next(iter(learner))

    return step

"""What `grokking-book run` and plain papermill make of typed values, and how a rerun ends."""

import json
import signal
import sys

import nbformat
import pytest

from grokking_book import concepts, notebook
from grokking_book.cli import chapters
from grokking_book.core import InputError
from grokking_book.core.book.experiments import listed
from grokking_book.errors import ChapterError

SOURCE = """\
# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% tags=["parameters"]
code: str = ""

# %%
exec(code)
"""


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A book whose one chapter, 1, runs the code that it is given."""
    (folder := tmp_path / "book").mkdir()
    (folder / "01_tiny.py").write_text(SOURCE, encoding="utf-8")
    monkeypatch.setattr(chapters, "BOOK", folder)


def in_a_notebook(injected="", **values):
    return notebook.parameters(values | {"__annotations__": values, "In": [f"# Parameters\n{injected}"]})


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("[1.9, 1.10]", ["1.9", "1.10"]),
        ("000500,001000", ["000500", "001000"]),
        ('["early", "late, tuned"]', ["early", "late, tuned"]),
        ("['a', 'b']", ["a", "b"]),
        ("[my model, C:\\models\\b]", ["my model", "C:\\models\\b"]),
        ("1 4", ["1", "4"]),
    ],
)
def test_a_list_that_comes_as_text(text, items):
    assert listed(text) == items


@pytest.mark.parametrize("words", ["-p model 000500 -p checkpoints [1.9,1.10]", "-f given.yml"])
def test_folders_that_look_like_numbers_keep_their_names(call, tmp_path, words):
    for name in ("500", "000500", "000500/1.1", "000500/1.9", "000500/1.10"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text('{"model_type": "gpt2"}', encoding="utf-8")
    (tmp_path / "given.yml").write_text("model: 000500\ncheckpoints: [1.9, 1.10]", encoding="utf-8")
    meant = concepts.LanguageStudy(model="000500", checkpoints=["1.9", "1.10"]).would_make()
    *lines, _ = call(f"run 9 --dry-run {words}")[1].splitlines()
    assert [line.split()[0] for line in lines] == [job.config.key for job in meant]


@pytest.mark.parametrize("given", [{"model": 1.1}, {"revision": 500}, {"checkpoints": ["a", 1.1]}, {"run": 500}])
def test_a_name_that_papermill_has_made_a_number_is_refused(given):
    with pytest.raises(InputError, match="quotes or, with papermill, give it with -r"):
        in_a_notebook(**given)


@pytest.mark.parametrize("word", ["None", "null"])
def test_none_is_the_default(call, tmp_path, word):
    (tmp_path / "given.yml").write_text(f"phis: {word}", encoding="utf-8")
    assert call(f"run 6 --dry-run -f given.yml -p steps {word} -p optimizer {word}")[1].startswith("0 runs")
    assert call(f"run 7 --dry-run -p run {word}")[1].startswith("0 runs")
    assert in_a_notebook(steps=word, model=None, checkpoints=None) == {"steps": None, "model": "", "checkpoints": None}


def test_papermills_own_parameters_pass_and_a_misspelt_one_does_not():
    assert in_a_notebook('PAPERMILL_INPUT_PATH = "in.ipynb"', seed=0) == {"seed": 0}
    with pytest.raises(InputError, match="Did you mean 'seed'"):
        in_a_notebook("sede = 1", seed=0)


def test_a_rerun_keeps_what_was_there_and_uses_its_own_python(book, call, tmp_path, monkeypatch):
    (other := tmp_path / "jupyter" / "kernels" / "python3").mkdir(parents=True)
    spec = {"argv": [sys.executable, "-c", "pass"], "display_name": "Another", "language": "python"}
    (other / "kernel.json").write_text(json.dumps(spec), encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    (out := tmp_path / "reruns").mkdir()
    (out / "01_tiny.ipynb").write_text("answers", encoding="utf-8")
    assert call("run 1 -p code", "print(111 * 1111)")[0] == 0
    status, _, said = call("run 1 -p code", "1 / 0")
    assert (status, "01_tiny.2.html" in said) == (1, True)
    files = {path.name.removeprefix("01_tiny."): path.read_text(encoding="utf-8") for path in out.iterdir()}
    assert (files.pop("1.ipynb"), "ZeroDivisionError" in files.pop("ipynb")) == ("answers", True)
    assert {name: "123321" in text for name, text in files.items()} == {"2.ipynb": True, "2.html": True}


def test_a_kernel_that_dies_gets_a_message(book, tmp_path):
    with pytest.raises(ChapterError, match="died"):
        chapters.rerun("1", {"code": "import os; os._exit(1)"}, tmp_path)
    assert nbformat.read(tmp_path / "01_tiny.ipynb", 4).cells


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_named(book, call):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, usual[1]))
    try:
        status, _, said = call("run 1 -p code", "print('x' * 600_000)")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (status, "too large" in said, "01_tiny.ipynb" in said) == (1, True, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_leaves_the_notebook_so_far_and_no_traceback(command, until, runs_folder, tmp_path):
    rerun = command("run", 1, "-p", "steps", 10**6, wait=False)
    try:
        until(lambda: list(runs_folder.glob("*/checkpoint.safetensors")))
    finally:
        rerun.send_signal(signal.SIGINT)
    assert "Traceback" not in rerun.communicate(timeout=60)[1]
    assert rerun.returncode != 0
    assert "Training modular-" in next((tmp_path / "reruns").glob("*.ipynb")).read_text(encoding="utf-8")

"""What differs on Windows, tried on whichever system this is."""

import ast
import importlib.util
import io
import os
import shlex
import subprocess
import sys
from pathlib import PureWindowsPath

import numpy as np
import pytest
import torch

from grokking_book import catalogue, lookup
from grokking_book.core import Run, get_run
from grokking_book.core.store import files
from grokking_book.display.sources import retrain_command


def uses_the_locale(call):
    """Whether a call reads or writes text in whatever encoding the system prefers."""
    name, named = ast.unparse(call.func), {word.arg for word in call.keywords}
    if "encoding" in named:
        return False
    if name == "open" or name.endswith(".open"):
        ours = name.partition(".")[0] in ("Run", "Record", "Image", "store", "kind") or name in (
            "self.open",
            "cls.open",
        )
        modes = [word.value for word in call.args if isinstance(word, ast.Constant)]
        return not ours and not {"rb", "wb", "ab"} & set(modes)
    return name.endswith((".read_text", ".write_text")) or (name.startswith("subprocess.") and "text" in named)


def unencoded(code):
    return [node.lineno for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call) and uses_the_locale(node)]


def test_all_text_names_its_encoding(root):
    bad = "open(a)\na.open('w')\na.read_text()\na.write_text(b)\nsubprocess.run(a, text=True)\n"
    assert unencoded(bad + "a.open('rb')\nopen(a, encoding='utf-8')") == [1, 2, 3, 4, 5]
    paths = [root / "make.py", *(root / "src").rglob("*.py")]
    assert [f"{path}:{line}" for path in paths for line in unencoded(path.read_bytes())] == []


def test_output_that_is_redirected_is_utf8_whatever_the_code_page(call, monkeypatch):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert call("--help")[0] == 0
    for stream in (sys.stdout, sys.stderr):
        stream.write("φ")
        assert stream.buffer.getvalue().endswith("φ".encode())


@pytest.mark.slow
def test_the_claims_can_be_sent_to_a_file_under_a_code_page(command):
    result = command("claims", "R3", PYTHONIOENCODING="cp1252")
    assert (result.returncode, "φ" in result.stdout) == (0, True)


def test_a_rename_waits_for_whoever_has_the_file_open(tiny, monkeypatch, tmp_path):
    refused = set()

    def once_refusing(rename):
        def attempt(source, target):
            if source not in refused:
                refused.add(source)
                raise PermissionError(13, "Access is denied")
            rename(source, target)

        return attempt

    monkeypatch.setattr(files, "PAUSES", (0,))
    monkeypatch.setattr(os, "replace", once_refusing(os.replace))
    monkeypatch.setattr(os, "rename", once_refusing(os.rename))
    get_run(tiny)
    assert get_run(tiny, fresh=True).path in refused
    monkeypatch.setattr(files, "PAUSES", ())
    with pytest.raises(PermissionError):
        files.write_bytes(tmp_path / "held", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_model_keeps_no_file_mapped_which_windows_could_not_then_replace(tiny):
    model = (run := get_run(tiny)).model()
    with open("/proc/self/maps", "rb") as maps:
        assert bytes(run.path) not in maps.read()
    assert model.embed.weight.isfinite().all()


def test_every_file_has_a_name_that_windows_and_macos_can_hold(root, tiny, tmp_path):
    listed = subprocess.run(["git", "ls-files", "-sz"], cwd=root, capture_output=True, encoding="utf-8", check=True)
    rows = [line.split("\t") for line in listed.stdout.split("\0") if line]
    names = [name for _, name in rows]
    assert not [name for about, name in rows if about.startswith("120000")], "symbolic links"
    assert len({name.lower() for name in names}) == len(names)
    assert max(map(len, names)) < 130  # which leaves half of the 260 characters for the checkout's folder
    names.append(Run(tmp_path, tiny, {}, {}).measurement_path('a:b|"c"?').name)
    assert [name for name in names if set(name) & set('<>:"\\|?*')] == []


def test_a_drive_letter_does_not_end_a_files_name():
    file, name = lookup.IN_FILE.fullmatch(r"C:\Users\Ada L\mine.py:RUN").groups()
    assert (PureWindowsPath(file).drive, PureWindowsPath(file).name, name) == ("C:", "mine.py", "RUN")


def test_a_printed_command_is_quoted_for_every_shell():
    names = ["a-0123", "Ada's task.py:b-4567", "$(date).py:c"]
    assert retrain_command(names).endswith("""a-0123 "Ada's task.py:b-4567" '$(date).py:c'""")
    assert shlex.split(retrain_command(names))[2:] == names


class WindowsRandomState(np.random.RandomState):
    """Its integers are C longs, which have 32 bits there. The values are the same."""

    def permutation(self, x):
        return super().permutation(x).astype(np.int32) if np.ndim(x) == 0 else super().permutation(x)

    def randint(self, low, high=None, size=None, dtype=None):
        return super().randint(low, high, size, dtype or (int if size is None else np.int32))


def one_of_each_kind():
    small = [name for name in catalogue.RECIPES if "paper" not in name]
    return list({catalogue.RECIPES[name].config.task.kind: name for name in reversed(small)}.values())


@pytest.mark.parametrize("name", one_of_each_kind())
def test_data_does_not_depend_on_the_size_of_numpys_integers(name, monkeypatch):
    def batches():
        task = config.build()
        drawn = [task.batch(8, stage, torch.Generator().manual_seed(0)) for stage in (0, task.stages)]
        kept = [value for value in vars(task).values() if isinstance(value, torch.Tensor)]
        return [(part.dtype, part.tolist()) for part in (*drawn[0], *drawn[1], *kept) if part is not None]

    config = catalogue.RECIPES[name].config.task.model_copy(update={"data_seed": 99})
    with monkeypatch.context() as patch:
        patch.setattr(np.random, "RandomState", WindowsRandomState)
        there = batches()
    for module in [module for path, module in sys.modules.items() if path.startswith("grokking_book.")]:
        for cached in vars(module).values():
            getattr(cached, "cache_clear", lambda: None)()
    assert there == batches()


@pytest.fixture
def make(root, tmp_path, monkeypatch):
    """make.py as Windows would run it in an empty folder, noting its commands and running none."""
    spec = importlib.util.spec_from_file_location("make", root / "make.py")
    module = importlib.util.module_from_spec(spec)
    module.__file__ = str(tmp_path / "make.py")  # from which it finds .venv
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        spec.loader.exec_module(module)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book").mkdir()
    for name in ("requirements.txt", "pyproject.toml", "_config.yml", "_toc.yml", "book/a.py", "book/a.ipynb"):
        (tmp_path / name).touch()
    module.lines = []

    def note(*command):
        module.VENV.mkdir(exist_ok=True)
        module.lines.append(" ".join(map(str, command)).replace(os.sep, "/"))

    module.run = note
    return module


def test_make_installs_when_it_must_and_finds_windows_programs(make, tmp_path):
    make.main("site")
    assert [sum(word in line for line in make.lines) for word in ("-m venv", "python.exe -m pip")] == [1, 2]
    assert any("/.venv/Scripts/jupyter-book.exe build" in line for line in make.lines)
    assert [path.name for path in (tmp_path / "_build/source/book").iterdir()] == ["a.ipynb"]
    make.lines.clear()
    make.main("notebooks", "1", "3")
    assert [line.partition("python.exe ")[2] for line in make.lines] == [
        "-m grokking_book.cli.chapters book 1 3",
        "book/_ext/generated.py",
    ]
    os.utime(make.READY, (1, 1))
    make.main("lint")
    assert any("pip install" in line for line in make.lines)


@pytest.mark.parametrize("words", [["--help"], ["tset"], ["site", "3"]])
def test_make_lists_its_targets_when_it_is_given_none_of_them(make, capsys, words):
    with pytest.raises(SystemExit, match="2"):
        make.main(*words)
    assert ("test-slow" in capsys.readouterr().err, make.lines) == (True, [])

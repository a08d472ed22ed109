"""Colab, simulated: an empty folder, a stand-in google.colab, a local git URL and Colab's library versions."""

import os
import re
import shutil
import site
import subprocess
import sys

import nbformat
import pytest
import yaml

from grokking_book.cli import address, chapters
from grokking_book.core import InputError

COLAB_HAS = ["numpy==2.1.3", "matplotlib==3.10.0", "ipython==7.34.0", "ipykernel==6.17.1", "ipywidgets==7.7.1"]
THOSE_NEED = ["backcall", "decorator", "ipython-genutils", "nest-asyncio", "pickleshare"]
COLAB_LACKS = ["jupytext", "papermill", "submitit", "nbval"]
GITHUB = "https://github.com/owner/name"
# Runs a notebook's cells, and then a last line, in a kernel that takes input as Colab's does.
DRIVER = """
import json, sys
from jupyter_client.manager import start_new_kernel
cells = [c["source"] for c in json.load(open(sys.argv[1]))["cells"] if c["cell_type"] == "code"]
manager, client = start_new_kernel()
try:
    for code in [sys.argv[2], *map("".join, cells), sys.argv[3]]:
        reply = client.execute_interactive(code, allow_stdin=True)["content"]
        assert reply["status"] == "ok", reply
finally:
    manager.shutdown_kernel(now=True)
"""
STAND_IN = f"""
import sys, types
sys.modules["google.colab"] = types.ModuleType("google.colab")
sys.modules.update(dict.fromkeys({COLAB_LACKS}))
"""
by_name = {"ids": lambda source: source.stem}


def setup_cell(notebook):
    return next(cell for cell in notebook.cells if cell.cell_type == "code").source


@pytest.fixture
def checkout(root, tmp_path):
    shutil.copytree(root / "book", tmp_path / "checkout" / "book", ignore=shutil.ignore_patterns(".*"))
    shutil.copy(root / "_config.yml", tmp_path / "checkout")
    address.stamp(tmp_path / "checkout", "")
    return tmp_path / "checkout"


def test_every_notebook_starts_with_the_same_cell_and_the_books_address(root):
    [cell] = {setup_cell(chapters.read_source(source)) for source in chapters.sources()}
    assert f'REPOSITORY = "{yaml.safe_load((root / "_config.yml").read_text())["repository"]["url"]}"' in cell
    assert "pip" not in cell


@pytest.mark.parametrize("source", chapters.sources(), **by_name)
def test_prose_has_no_markup_that_colab_lacks(source):
    prose = "\n".join(cell.source for cell in chapters.read_source(source).cells if cell.cell_type == "markdown")
    assert not re.search(r"\{[\w:-]+\}`|```\{|^:::|^\(\w+\)=", prose, re.MULTILINE)
    assert all(line.count("$") % 2 == 0 for line in prose.splitlines())


def test_a_stamp_changes_only_the_address_and_can_be_undone(checkout):
    before = {path: path.read_bytes() for path in checkout.rglob("*.*")}
    changed = address.stamp(checkout, f"{GITHUB}.git/")
    assert len(changed) == 2 * len(chapters.sources()) + 1
    config = yaml.safe_load((checkout / "_config.yml").read_text())
    assert (config["repository"]["url"], config["launch_buttons"]["colab_url"]) == (GITHUB, address.COLAB)
    for source in (checkout / "book").glob("*.py"):
        cell = setup_cell(nbformat.read(source.with_suffix(".ipynb"), 4))
        assert cell == setup_cell(chapters.read_source(source))
        assert f'REPOSITORY = "{GITHUB}"' in cell
    assert address.stamp(checkout) == []
    address.stamp(checkout, "")
    assert {path: path.read_bytes() for path in before} == before


def test_the_setting_alone_is_enough_and_only_github_gets_buttons(checkout):
    config = checkout / "_config.yml"
    config.write_text(config.read_text().replace('  url: ""', "  url: https://example.org/book.git"))
    address.stamp(checkout)
    assert "https://example.org/book.git" in (checkout / "book" / "index.ipynb").read_text()
    assert not yaml.safe_load(config.read_text())["launch_buttons"]["colab_url"]


@pytest.mark.parametrize("url", ['https://a/b"; import os #', "git@github.com:a/b", "https://me:secret@a/b", "--help"])
def test_a_bad_address_changes_nothing(checkout, url):
    with pytest.raises(InputError, match="not an address"):
        address.stamp(checkout, url)
    assert address.stamp(checkout, "") == []


def test_with_no_address_colab_is_told_what_to_set(checkout, tmp_path):
    code = STAND_IN + setup_cell(chapters.read_source(checkout / "book" / "index.py"))
    result = subprocess.run([sys.executable, "-I", "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert "set REPOSITORY" in result.stderr


@pytest.mark.slow
def test_a_stamped_site_has_a_button_on_each_notebook(root, checkout):
    address.stamp(checkout, GITHUB)
    (checkout / "_toc.yml").write_text("format: jb-book\nroot: book/03_shot_scaling.ipynb\n")
    for source in (checkout / "book").glob("*.py"):
        source.unlink()
    subprocess.run([f"{sys.prefix}/bin/jupyter-book", "build", "--quiet", checkout], check=True, capture_output=True)
    page = (checkout / "_build" / "html" / "book" / "03_shot_scaling.html").read_text()
    assert f"{address.COLAB}/github/owner/name/blob/main/book/03_shot_scaling.ipynb" in page


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """A Python with Colab's versions in front of this environment's other packages, and without the book."""
    folder = tmp_path_factory.mktemp("colab")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    line = [folder / "bin" / "pip", "install", "--quiet", "--no-compile", "--no-deps", *COLAB_HAS, *THOSE_NEED]
    subprocess.run(line, check=True, capture_output=True)
    (next(folder.glob("lib/*/site-packages")) / "rest.pth").write_text(site.getsitepackages()[0])
    return folder / "bin" / "python"


def run_cells(python, notebook, folder, last):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    line = [python, "-c", DRIVER, notebook, STAND_IN, last]
    result = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def slide(version):
    return f"""
import ipywidgets
assert ipywidgets.__version__.startswith("{version}")
asked = []
box = live(lambda **values: asked.append(values) or ask(**values), a=(0, 6), b=(0, 6))
box.children[0].value = 5
assert asked[-1] == {{"a": 5, "b": 3}}
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", chapters.sources(), **by_name)
def test_a_notebook_runs_in_an_empty_colab(source, colab, repository, tmp_path):
    last = f"""
import grokking_book, matplotlib, numpy
assert grokking_book.__file__.startswith({str(tmp_path)!r})
assert (numpy.__version__, matplotlib.__version__) == ("2.1.3", "3.10.0")
"""
    first = source.stem.startswith("01")
    shown = run_cells(colab, repository / "book" / f"{source.stem}.ipynb", tmp_path, last + slide("7.7") * first)
    assert not first or "5x + 3y" in shown


@pytest.mark.slow
def test_the_sliders_work_in_ipywidgets_8(tmp_path):
    notebook = nbformat.read(chapters.BOOK / "01_task_construction.ipynb", 4)
    next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())).source += "\nsteps = 5"
    nbformat.write(notebook, tmp_path / "one.ipynb")
    assert "5x + 3y" in run_cells(sys.executable, tmp_path / "one.ipynb", tmp_path, slide("8"))

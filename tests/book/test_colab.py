"""Colab, simulated: an empty folder, a stand-in google.colab, a local git URL and Colab's Python and packages."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml

from grokking_book.cli import address, chapters
from grokking_book.concepts.language.records import Record
from grokking_book.core import InputError

# From googlecolab/backend-info, for the GPU runtime of 19 August 2026: what the book imports, what that needs, and
# what PyTorch, transformers and peft use if they find it.
PYTHON = "python3.13"
PACKAGES = """
accelerate==1.14.0 annotated-doc==0.0.5 annotated-types==0.8.0 anyio==4.14.2 attrs==26.1.0 backcall==0.2.0
certifi==2026.7.22 cffi==2.1.1 click==8.4.2 contourpy==1.3.3 cycler==0.12.1 decorator==4.4.2 dill==0.3.8
entrypoints==0.4 filelock==3.32.3 fonttools==4.63.0 fsspec==2025.3.0 h11==0.16.0 hf-xet==1.6.0 httpcore==1.0.9
httpx==0.28.1 huggingface-hub==1.27.0 idna==3.18 ipykernel==6.17.1 ipython==7.34.0 ipython-genutils==0.2.0
ipywidgets==7.7.1 jinja2==3.1.6 joblib==1.5.3 jupyter-client==7.4.9 jupyter-core==5.9.1 kiwisolver==1.5.0
lazy-loader==0.5 librosa==0.11.0 markdown-it-py==4.2.0 markupsafe==3.0.3 matplotlib==3.10.0 matplotlib-inline==0.2.2
mdurl==0.1.2 mpmath==1.3.0 nest-asyncio==1.6.0 networkx==3.6.1 numpy==2.1.3 nvidia-ml-py==13.610.43 opt-einsum==3.4.0
optree==0.19.1 packaging==26.3 pandas==2.2.3 peft==0.20.0 pexpect==4.9.0 pickleshare==0.7.5 pillow==11.3.0
platformdirs==4.11.3 prompt-toolkit==3.0.53 protobuf==5.29.6 psutil==5.9.5 ptyprocess==0.7.0 pycparser==3.0
pydantic==2.13.4 pydantic-core==2.46.4 pygments==2.21.0 pyparsing==3.3.2 python-dateutil==2.9.0.post0 pytz==2025.2
pyyaml==6.0.3 pyzmq==26.2.1 regex==2025.11.3 rich==13.9.4 safetensors==0.8.0 scikit-learn==1.6.1 scipy==1.16.3
sentencepiece==0.2.2 setuptools==75.2.0 shellingham==1.5.4 six==1.17.0 soundfile==0.14.0 soxr==1.1.0 sympy==1.14.0
tabulate==0.9.0 threadpoolctl==3.6.0 timm==1.0.28 tokenizers==0.22.2 torch==2.11.0 torchao==0.10.0 torchaudio==2.11.0
torchcodec==0.11.0 torchvision==0.26.0 tornado==6.5.7 tqdm==4.67.3 traitlets==5.7.1 transformers==5.15.0 triton==3.6.0
typer==0.27.1 typing-extensions==4.16.0 typing-inspection==0.4.4 tzdata==2026.3 wcwidth==0.8.2
"""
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
        if reply["status"] != "ok":
            sys.exit(f"{reply['ename']}: {reply['evalue']}")
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
"""
STAND_IN = """
import importlib.machinery, importlib.util, sys
sys.modules["google.colab"] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("google.colab", None))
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
    assert (
        f'REPOSITORY = "{yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))["repository"]["url"]}"'
        in cell
    )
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
    config = yaml.safe_load((checkout / "_config.yml").read_text(encoding="utf-8"))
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
    config.write_text(
        config.read_text(encoding="utf-8").replace('  url: ""', "  url: https://example.org/book.git"), encoding="utf-8"
    )
    address.stamp(checkout)
    assert "https://example.org/book.git" in (checkout / "book" / "index.ipynb").read_text(encoding="utf-8")
    assert not yaml.safe_load(config.read_text(encoding="utf-8"))["launch_buttons"]["colab_url"]


@pytest.mark.parametrize("url", ['https://a/b"; import os #', "git@github.com:a/b", "https://me:secret@a/b", "--help"])
def test_a_bad_address_changes_nothing(checkout, url):
    with pytest.raises(InputError, match="not an address"):
        address.stamp(checkout, url)
    assert address.stamp(checkout, "") == []


def test_with_no_address_colab_is_told_what_to_set(checkout, tmp_path):
    code = f"{STAND_IN}exec({setup_cell(chapters.read_source(checkout / 'book' / 'index.py'))!r})"
    result = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert "set REPOSITORY" in result.stderr


@pytest.mark.slow
def test_a_stamped_site_has_a_button_on_each_notebook(root, checkout):
    address.stamp(checkout, GITHUB)
    (checkout / "_toc.yml").write_text("format: jb-book\nroot: book/03_shot_scaling.ipynb\n")
    for source in (checkout / "book").glob("*.py"):
        source.unlink()
    subprocess.run(
        [Path(sys.executable).with_stem("jupyter-book"), "build", "--quiet", checkout], check=True, capture_output=True
    )
    page = (checkout / "_build" / "html" / "book" / "03_shot_scaling.html").read_text(encoding="utf-8")
    assert f"{address.COLAB}/github/owner/name/blob/main/book/03_shot_scaling.ipynb" in page


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """Colab's Python and packages, and nothing else. To keep them between runs, set GROKKING_BOOK_COLAB to a folder."""
    if sys.platform != "linux":
        pytest.skip("Colab's packages are those of Linux")
    folder = Path(os.environ.get("GROKKING_BOOK_COLAB") or tmp_path_factory.mktemp("colab")).absolute()
    python = folder / "bin" / "python"
    if not python.exists():
        if not shutil.which(PYTHON) or subprocess.run([PYTHON, "-V"], capture_output=True).returncode:
            pytest.skip(f"Colab has {PYTHON}, and it is not on the path")
        subprocess.run([PYTHON, "-m", "venv", folder], check=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, "--no-deps", *PACKAGES.split()], check=True)
    if subprocess.run([python, "-c", "import torch"], capture_output=True).returncode:
        subprocess.run([*install, "torch"], check=True)  # a CUDA build needs its libraries, even on a CPU
    return python


def with_parameters(source, folder, **values):
    notebook = nbformat.read(source.with_suffix(".ipynb"), 4)
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    cell.source += "".join(f"\n{name} = {value!r}" for name, value in values.items())
    nbformat.write(notebook, folder / "changed.ipynb")
    return folder / "changed.ipynb"


def run_cells(python, notebook, folder, last):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    line = [python, "-c", DRIVER, notebook, STAND_IN, last]
    result = subprocess.run(line, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def slide(version):
    return f"""
import ipywidgets
assert ipywidgets.__version__.startswith("{version}")
from grokking_book.display import live
asked = []
box = live(lambda **values: asked.append(values) or "{{a}}x + {{b}}y".format(**values), a=(0, 6), b=(0, 6))
box.children[0].value = 5
assert asked[-1] == {{"a": 5, "b": 3}}
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", chapters.sources(), **by_name)
def test_a_notebook_runs_in_an_empty_colab(source, colab, repository, tmp_path):
    last = f"""
import grokking_book, torch
assert grokking_book.__file__.startswith({str(tmp_path)!r})
assert "torch==" + torch.__version__.partition("+")[0] in {PACKAGES.split()}
"""
    first = source.stem.startswith("01")
    shown = run_cells(colab, repository / "book" / f"{source.stem}.ipynb", tmp_path, last + slide("7.7") * first)
    assert not first or "5x + 3y" in shown


@pytest.mark.slow
def test_chapter_9_tunes_a_real_model_in_colab(colab, repository, tmp_path, runs_folder):
    small = {"scale": "quick", "family": "bitwise", "n_prompts": 6, "lora_steps": 2, "steps": 10}
    notebook = with_parameters(repository / "book" / chapters.find_chapter("9").name, tmp_path, **small)
    last = """
import peft.import_utils
try:
    peft.import_utils.is_torchao_available()
except ImportError:
    print("peft rejects torchao")
"""
    assert "peft rejects torchao" in run_cells(colab, notebook, tmp_path, last)
    records = [Record.open(path) for path in runs_folder.glob("pretrained/*.json")]
    assert sorted(len(record.values["losses"]) for record in records) == [0, 0, 2, 2]


@pytest.mark.slow
def test_the_sliders_work_in_ipywidgets_8(tmp_path):
    notebook = with_parameters(chapters.find_chapter("1"), tmp_path, steps=5)
    assert "5x + 3y" in run_cells(sys.executable, notebook, tmp_path, slide("8"))

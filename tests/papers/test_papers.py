import ast
import graphlib
import json
import os
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from grokking_book import modular, papers
from grokking_book.core.store import SHIPPED

PACKAGE = SHIPPED.parent


def test_a_paper_from_outside_is_trained_swept_and_judged(command, tmp_path):
    site = tmp_path / "site"
    (site / "tiny_paper-1.dist-info").mkdir(parents=True)
    (site / "tiny_paper-1.dist-info/METADATA").write_text("Name: tiny-paper\nVersion: 1\n")
    (site / "tiny_paper-1.dist-info/entry_points.txt").write_text("[grokking_book.papers]\ntiny = tiny_paper\n")
    shutil.copy(Path(__file__).with_name("tiny_paper.py"), site)
    path = {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
    (tmp_path / "lengths.yml").write_text("recipe: copy\ngrid: {length: [2, 3]}\nseeds: [0, 1, 2]")

    assert json.loads(command("train", "copy", "--json", **path).stdout)["metrics"]["accuracy"] >= 0.9
    assert "6 runs, 5 to train" in command("sweep", "lengths.yml", **path).stderr
    result = json.loads(command("claims", "T1", "--json", **path).stdout)[-1]
    assert (result["id"], result["source"], result["verdict"], len(result["runs"])) == (
        "T1",
        "Copying",
        "reproduced",
        6,
    )


def test_a_run_opens_with_nothing_but_core_imported():
    folder = SHIPPED / modular.RECIPES["modular"].config.key
    code = "import sys; from grokking_book import core; print(core.Run.open(sys.argv[1]).config.task.p)"
    assert subprocess.run([sys.executable, "-c", code, folder], capture_output=True, encoding="utf-8").stdout == "23\n"


@pytest.mark.parametrize("name", papers.BUILT_IN)
def test_every_paper_has_the_same_apparatus(name):
    parts = {path.stem for path in (PACKAGE / name).iterdir()}
    assert {"experiments", "claims", "figures"} <= parts
    assert name == "questions" or {"config", "task", "recipes"} <= parts


def imports():
    """For each module, the package's modules that it imports anywhere, other than its own parents."""
    files = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    known, found = {name.removesuffix(".__init__") for name in files}, {}
    for name, path in files.items():
        module, targets = name.removesuffix(".__init__"), set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                targets |= {one.name for one in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                targets |= {whole if (whole := f"{source}.{one.name}") in known else source for one in node.names}
        found[module] = {target for target in targets & known if not f"{module}.".startswith(f"{target}.")}
    return found


def test_imports_go_one_way():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) == graph.keys()
    reached = {target.split(".")[1] for module in graph if ".core" in module for target in graph[module]}
    assert reached == {"core", "errors", "papers"}


def test_the_top_of_core_imports_nothing_from_its_folders():
    graph = imports()
    top = {f"grokking_book.core.{path.stem}" for path in (PACKAGE / "core").glob("[!_]*.py")}
    assert {target for module in top for target in graph[module]} - top == {
        "grokking_book.errors",
        "grokking_book.papers",
    }

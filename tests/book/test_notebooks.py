import json
import re
import subprocess
import sys

import nbformat
import papermill
import pytest

from grokking_book import catalogue, inventory, modular, reasoning
from grokking_book.cli import chapters
from grokking_book.core import InputError, get_run
from grokking_book.errors import ChapterError

CHAPTERS = [source for source in chapters.sources() if source.stem[0].isdigit()][1:]  # from chapter 1
by_name = {"ids": lambda source: source.stem}


def problems(source, notebook):
    """Why a committed notebook cannot stand for its source."""

    def content(book):
        return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in book.cells]

    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    found = {
        "stale": content(notebook) != content(chapters.read_source(source)),
        "unexecuted": [cell.execution_count for cell in code] != list(range(1, len(code) + 1)),
        "failed": any(output.output_type == "error" for cell in code for output in cell.outputs),
    }
    return [name for name, true in found.items() if true]


def committed(source):
    return nbformat.read(source.with_suffix(".ipynb"), 4)


def shown(folder):
    [path] = folder.glob("*.ipynb")
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
    return "\n".join(output.get("text") or output["data"].get("text/plain", "") for output in outputs)


@pytest.mark.parametrize("source", chapters.sources(), **by_name)
def test_a_committed_notebook_is_its_source_executed(source):
    assert not problems(source, committed(source)), "run: make notebooks"


def test_stale_and_unexecuted_copies_are_caught():
    source, edited = CHAPTERS[0], committed(CHAPTERS[0])
    edited.cells[-1].source += " "
    assert problems(source, edited) == ["stale"]
    assert problems(source, chapters.read_source(source)) == ["unexecuted"]


def test_nbval_catches_a_changed_number(root, tmp_path):
    notebook = committed(chapters.find_chapter("2"))
    index = next(i for i, cell in enumerate(notebook.cells) if "Each model has" in cell.source)
    notebook.cells = notebook.cells[: index + 1]
    data = notebook.cells[index].outputs[-1].data
    data.update({kind: text.replace("6 blocks", "3 blocks") for kind, text in data.items()})
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    line = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    line.append(f"--nbval-sanitize-with={root}/tests/book/pictures.cfg")
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == 1
    assert "1 failed, 5 passed" in result.stdout
    assert "3 blocks" in result.stdout


@pytest.mark.parametrize(("given", "message"), [({"p": 12}, "must be a prime"), ({"sede": 1}, "Did you mean 'seed'")])
def test_plain_papermill_checks_its_parameters(tmp_path, given, message):
    with pytest.raises(papermill.PapermillExecutionError, match=message):
        papermill.execute_notebook(CHAPTERS[2].with_suffix(".ipynb"), tmp_path / "out.ipynb", given, progress_bar=False)


def test_a_chapter_has_three_names():
    assert {chapters.find_chapter(name).stem for name in ("3", "03", "03_shot_scaling")} == {"03_shot_scaling"}


def test_a_rerun_writes_a_notebook_and_a_page_with_its_own_numbers(command, tmp_path):
    (tmp_path / "params.yml").write_text("p: 5\nalpha: 5e-1\nsteps: 9999\n")
    result = command("run", 1, "-f", "params.yml", "-p", "steps", 20, "-p", "fresh", "false", "--out", "mine")
    assert result.returncode == 0, result.stderr
    assert "at $p = 5$" in shown(tmp_path / "mine")
    page = (tmp_path / "mine" / "01_task_construction.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("at most 90%", "You have changed a parameter", "Not yet."))
    assert not any(words in page for words in ("REPOSITORY", "<strong>Right."))


def test_plain_papermill_saves_every_figure_table_and_verdict(tmp_path):
    saved, source = tmp_path / "saved", chapters.find_chapter("2")
    papermill.execute_notebook(source.with_suffix(".ipynb"), None, {"save_to": str(saved)}, progress_bar=False)
    figures = [f"figure-2.{n}{ending}" for n in range(1, 5) for ending in (".pdf", ".png", ".csv", "-settings.json")]
    others = ["table-2.1.csv", "table-2.1-settings.json", "verdicts-2.json", "verdicts-2-settings.json"]
    assert {path.name for path in saved.iterdir()} == {*figures, *others}
    assert [one["id"] for one in json.loads((saved / "verdicts-2.json").read_bytes())] == ["G1", "G4", "G5", "G16"]
    assert json.loads((saved / "figure-2.1-settings.json").read_bytes())["parameters"]["scale"] == "book"


def test_a_failed_rerun_keeps_its_partial_notebook(tmp_path):
    notebook = chapters.read_source(CHAPTERS[0])
    notebook.cells = [nbformat.v4.new_code_cell("print(6 * 7)"), nbformat.v4.new_code_cell("1 / 0")]
    with pytest.raises(ChapterError, match="ZeroDivisionError"):
        chapters.execute(notebook, {}, tmp_path / "partial.ipynb")
    assert "42" in (tmp_path / "partial.ipynb").read_text(encoding="utf-8")


def test_a_rerun_that_diverges_keeps_its_notebook_and_leaves_the_book_alone(command, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in chapters.BOOK.rglob("*")}
    result = command("run", 7, "-p", "scale", "quick", "-p", "weight_decay", "1e30", "-p", "steps", 30)
    assert (result.returncode, "DivergedError" in result.stderr) == (1, True)
    assert [path.name for path in (tmp_path / "reruns").iterdir()] == ["07_reasoning_circuits.ipynb"]
    assert {path: path.stat().st_mtime_ns for path in chapters.BOOK.rglob("*")} == before


def test_the_guides_own_research_takes_under_forty_lines():
    cells = chapters.read_source(chapters.find_chapter("your_own_task")).cells
    seen = [cell.source for cell in cells if cell.cell_type == "code" and "remove" not in str(cell.metadata)]
    assert 20 < sum(len(code.splitlines()) for code in seen) < 40


def test_a_rerun_cannot_overwrite_the_book():
    with pytest.raises(InputError, match="overwrite"):
        chapters.rerun("3", {}, chapters.BOOK)


@pytest.mark.slow
@pytest.mark.parametrize("source", [chapters.find_chapter("0"), *CHAPTERS], **by_name)
def test_a_chapter_runs_from_nothing_at_quick_scale(source, tmp_path):
    _, jobs = chapters.would_make(source.stem, {"scale": "quick"})
    chapters.rerun(source.stem, {"scale": "quick"}, tmp_path / "out")
    assert re.search(r"Training \w+-\w{12} on", shown(tmp_path / "out"))
    assert {entry.key for entry in inventory.entries()} == {job.config.key for job in jobs}


@pytest.mark.slow
@pytest.mark.parametrize("source", [*CHAPTERS[1:5], CHAPTERS[9]], **by_name)
def test_a_chapter_works_at_another_modulus(source, tmp_path):
    chapters.rerun(source.stem, {"scale": "quick", "p": "17", "steps": "10"}, tmp_path / "out")
    assert "p = 17" in shown(tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("source", [*CHAPTERS[2:5], CHAPTERS[9]], **by_name)
def test_a_chapter_analyses_a_checkpoint_and_names_no_split(source, authors_file, tmp_path, runs_folder):
    chapters.rerun(source.stem, {"checkpoint": str(authors_file)}, tmp_path / "out")
    results = shown(tmp_path / "out").partition("— ○ not run")[0].rpartition("<b>")[0]
    assert "p = 11" in results
    assert "seen tasks" not in results
    assert not runs_folder.exists()


@pytest.mark.slow
def test_the_papers_own_recipe_takes_steps():
    run = get_run(modular.RECIPES["modular-paper"].config.set(steps=3, batch=16, evaluations=1, eval_size=4))
    assert run.history["id_train/loss"][-1] < run.history["id_train/loss"][0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["composition-paper", "comparison-paper", "complex-paper"])
def test_the_reasoning_papers_recipes_take_steps(name):
    """On the paper's own worlds. The model is narrowed, because tracing it at full width takes a CPU minutes."""
    config = reasoning.RECIPES[name].config.set(steps=3, batch=16, evaluations=1, eval_size=4, width=24)
    assert get_run(config).metrics["loss"] > 0


SQUARES = """
from grokking_book import core, modular

class Squares(modular.ModularConfig):
    kind = "squares"

    def rule(self, a, b, x, y):
        return a * x * x + b * y

small = modular.RECIPES["modular-plain"].config.set(steps=20, width=16, evaluations=2)
RUN = core.RunConfig(task=Squares(**dict(small.task)), model=small.model, train=small.train)
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", CHAPTERS[2:5], **by_name)
def test_a_chapter_shows_a_run_of_another_rule(source, tmp_path, runs_folder):
    (tmp_path / "mine.py").write_text(SQUARES, encoding="utf-8")
    chapters.rerun(source.stem, {"run": f"{tmp_path / 'mine.py'}:RUN"}, tmp_path / "out")
    assert "Your rule is not" in shown(tmp_path / "out")
    assert "retrain mine.py:squares-" in next((tmp_path / "out").glob("*.html")).read_text(encoding="utf-8")
    assert len(list(runs_folder.glob("*-*"))) == 1


def test_the_chapter_on_combining_refuses_another_rule_before_it_trains(tmp_path, runs_folder):
    (tmp_path / "mine.py").write_text(SQUARES, encoding="utf-8")
    with pytest.raises(InputError, match="has another rule"):
        chapters.rerun("10", {"run": f"{tmp_path / 'mine.py'}:RUN"}, tmp_path / "out")
    assert not list(runs_folder.glob("*-*"))


@pytest.mark.slow
@pytest.mark.parametrize(("chapter", "recipe"), [("7", "comparison"), ("8", "regression")])
def test_a_chapter_shows_the_readers_run_and_judges_nothing(chapter, recipe, tmp_path):
    run = get_run(catalogue.recipe(recipe).config.set(steps=20, width=16, depth=3, evaluations=2))
    _, page = chapters.rerun(chapter, {"run": run.key}, tmp_path / "out")
    assert run.key in page.read_text(encoding="utf-8")
    assert set(re.findall(r"— . (reproduced|partly|inconclusive|not reproduced|not run)", shown(tmp_path / "out"))) == {
        "not run"
    }

"""What makes a chapter a lesson. nbval shows that the committed outputs are what the cells give."""

import ast
import re

import nbformat
import pytest

from grokking_book.cli import chapters
from grokking_book.display.exercises import NOT_YET

LESSONS = [source for source in chapters.sources() if source.stem[0].isdigit()]


@pytest.fixture(params=LESSONS, ids=lambda source: source.stem)
def cells(request):
    return nbformat.read(request.param.with_suffix(".ipynb"), 4).cells


def tags(cell):
    return set(cell.metadata.get("tags", ()))


def said(cell):
    return "".join(output.get("data", {}).get("text/markdown", "") for output in cell.get("outputs", ()))


def prose(cells):
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def test_each_blank_fails_its_check_and_no_solution_shows_or_defines_anything(cells):
    """nbval runs the solutions with GROKKING_BOOK_CHECKING, under which a wrong one raises."""
    places = [index for index, cell in enumerate(cells) if "exercise" in tags(cell)]
    assert len(places) >= 2
    for blank, hint, solution in (cells[index : index + 3] for index in places):
        assert said(blank).startswith(NOT_YET)
        assert "<summary>Hint</summary>" in hint.source
        assert {"solution", "hide-cell"} <= tags(solution)
        assert not solution.outputs
        check = blank.source.splitlines()[-1].partition("(")[0]
        assert f"@{check}.solution\ndef solution(" in solution.source
        assert "nbval-ignore-output" not in tags(blank) | tags(solution)
    assert any('show("Figure' in "".join(cell.source.split()) for cell in cells[places[1] :])


def test_a_lesson_is_short_and_numbers_its_figures_in_order(cells):
    assert len(prose(cells).split()) <= 2400
    numbers = re.findall(r"\*\*Figure \d+\.(\d+)\.\*\*", "".join(map(said, cells)))
    assert numbers == [str(n + 1) for n in range(len(numbers))] != []


@pytest.mark.parametrize("source", chapters.sources(), ids=lambda source: source.stem)
def test_no_check_of_the_prose_can_stop_a_reader(source):
    for cell in chapters.read_source(source).cells:
        for line in ast.parse(cell.source).body if cell.cell_type == "code" else ():
            guarded = isinstance(line, ast.If) and ast.unparse(line.test) == "CHECKING"
            if not (guarded or isinstance(line, ast.FunctionDef)):
                assert not any(isinstance(node, ast.Assert) for node in ast.walk(line)), cell.source


def test_a_handout_has_every_exercise_and_no_solution(call, tmp_path):
    assert call("handout class")[0] == 0
    for source in LESSONS:
        theirs = [tags(cell) for cell in nbformat.read(tmp_path / "class" / f"{source.stem}.ipynb", 4).cells]
        ours = [tags(cell) for cell in chapters.read_source(source).cells]
        assert theirs == [own for own in ours if not own & {"solution", "prose-check"}]
    status, _, message = call("handout class")
    assert (status, "not empty" in message) == (2, True)


@pytest.mark.parametrize("source", chapters.sources(), ids=lambda source: source.stem)
def test_each_fold_says_what_it_holds(source):
    for cell in chapters.read_source(source).cells:
        assert "mystnb" in cell.metadata or not tags(cell) & {"hide-cell", "hide-input"}, cell.source


def test_a_lesson_shows_its_method_and_links_to_its_terms(cells):
    assert "**Before you start.**" in prose(cells)
    assert "$$" in prose(cells)
    assert "(glossary.md#" in prose(cells)
    assert "(bibliography.md" in prose(cells)
    assert any("code_of(" in cell.source or (cell.source.startswith("def ") and not tags(cell)) for cell in cells)


def test_a_lessons_sentences_are_for_a_person(cells):
    for cell in cells:
        lines = said(cell).splitlines() if "code_of(" not in cell.source else ()
        for line in (line for line in lines if not line.startswith("|")):
            assert not re.search(r"n/a|\bnan\b|never;|; never|(?<![\d.,])(\d[\d.]*%?), \1, \1(?![\d.])", line), line

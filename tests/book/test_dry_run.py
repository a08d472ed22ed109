"""`run --dry-run` follows each study's needs. The slow tests also compare it with what a quick chapter trains."""

import re

import pytest

from grokking_book import catalogue
from grokking_book.cli import chapters
from grokking_book.concepts.language.records import Measuring
from grokking_book.core import get_run

CHAPTERS = [source for source in chapters.sources() if source.stem[0].isdigit()]


@pytest.fixture(scope="module")
def shipped():
    return {config.key for config in catalogue.shipped()}


@pytest.mark.parametrize("source", [CHAPTERS[0], *CHAPTERS[2:]], ids=lambda source: source.stem)
def test_it_lists_the_runs_that_the_executed_chapter_names(source, shipped, monkeypatch):
    for kind in (chapters.Job, Measuring):
        monkeypatch.setattr(kind, "find", lambda *_: None)
    named = set(re.findall(r"\b[a-z]+-[0-9a-f]{12}\b", source.with_suffix(".ipynb").read_text(encoding="utf-8")))
    listed = {job.config.key for job in chapters.would_make(source.stem, {})[1]}
    assert named - listed == set(), "add these to the study's needs, or run: make notebooks"
    assert listed <= shipped


def test_it_trains_nothing_and_leaves_out_what_is_stored(call, runs_folder, tmp_path):
    line = "run 1 -p steps 2 -p fresh false --dry-run"
    status, out, _ = call(line)
    study, [job] = chapters.would_make("1", {"steps": "2", "fresh": "false"})
    assert (status, out.split()[0], "1 run to train: about" in out) == (0, study.config("live").key, True)
    assert list(tmp_path.iterdir()) == []
    get_run(job.config)
    assert call(line)[1].startswith("0 runs")


def test_a_checkpoint_needs_no_run_and_a_bad_value_is_refused(call, authors_file):
    assert call("run 5 --dry-run -p checkpoint", authors_file)[1].startswith("0 runs")
    assert call("run 5 --dry-run -p p 12")[0] == call("run index --dry-run")[0] == 2


@pytest.mark.parametrize(("chapter", "recipe"), [("3", "modular-paper"), ("7", "composition-paper")])
def test_the_readers_run_is_listed_in_place_of_the_books(chapter, recipe):
    _, jobs = chapters.would_make(chapter, {"run": recipe})
    assert [job.config.key for job in jobs] == [catalogue.RECIPES[recipe].config.key]


@pytest.mark.parametrize(
    ("chapter", "parameters", "setting", "trained"),
    [("2", {"depths": "[2, 3]"}, "depth", {3}), ("6", {"phis": "[3.6, 9]"}, "phi", {9})],
)
def test_a_parameter_of_one_series_leaves_the_other_shipped_runs_in_use(chapter, parameters, setting, trained):
    _, jobs = chapters.would_make(chapter, parameters)
    assert {job.config.flat()[setting] for job in jobs} == trained

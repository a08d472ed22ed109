import html.parser

import markdown_it
import pytest

from grokking_book import display, modular
from grokking_book.core import InputError, Run, get_run
from grokking_book.display import Picture, explorer, table
from grokking_book.display.sources import footer

TYPED = '<script>alert("x")</script> | *a* [b](c) $d$ `e` &amp;'


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self.attributes = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += [value for _, value in attributes]

    def handle_data(self, data):
        self.text.append(data)


def test_text_in_a_table_stays_text():
    page = Page(markdown_it.MarkdownIt().enable("table").render(table(["name"], [[TYPED]]).markdown))
    assert set(page.tags) == {"table", "thead", "tbody", "tr", "th", "td"}
    assert TYPED in page.text


def test_text_in_an_explorer_stays_text():
    page = Page(explorer(TYPED, {"first": Picture(b"", "one"), TYPED: Picture(b"", TYPED)})._repr_html_())
    assert "script" not in page.tags
    assert (page.text.count(TYPED), page.attributes.count(TYPED), page.attributes.count("display:none")) == (2, 3, 1)


def test_live_controls_recompute_in_a_live_kernel(monkeypatch):
    monkeypatch.setattr("grokking_book.core.machine.progress.in_live_notebook", lambda: True)
    asked = []
    widget = display.live(lambda a: asked.append(a), a=(0, 6))
    widget.children[0].value = 5
    assert asked[-1] == 5


def test_a_name_in_the_playground_stays_text(tiny):
    page = Page(display.playground({TYPED: get_run(tiny)})._repr_html_())
    assert page.tags.count("script") == 1
    assert not any(TYPED in text for text in page.text)


def test_the_playground_refuses_runs_that_it_cannot_compare(tiny):
    run = get_run(tiny)
    with pytest.raises(InputError, match="same p"):
        display.playground({})
    with pytest.raises(InputError, match="same number of runs"):
        display.playground({"one": run, "two": [run, run]})


def test_the_playground_embeds_every_seed_unless_it_has_files(tiny):
    seeds = {"model": [get_run(tiny)] * 2}
    for files, embedded in (("", [True, True]), ("weights", [True, False])):
        [model] = display.playground(seeds, files).data["models"]
        assert [bool(run["weights"]) for run in model["runs"]] == embedded


def test_a_picture_names_its_runs_and_the_command_makes_them_again(tiny, command):
    run = get_run(tiny)
    shown = display.picture("alt")(lambda panels: display.canvas()[0])({"a": [run, modular.Subject("b", run)]})
    page = Page(markdown_it.MarkdownIt().render(footer(shown.runs)))
    [line] = [text.strip() for text in page.text if text.startswith("grokking-book")]
    assert line == f"grokking-book retrain {tiny.key}"
    run.measurement("embedding")
    again = Run.open(command(*line.split()[1:]).stdout.strip())
    assert (again.config, again.measurement_path("embedding").exists()) == (tiny, False)
    assert command("retrain", "../runs").returncode == 2

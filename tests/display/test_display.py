import html.parser

import markdown_it

from grokking_book import display
from grokking_book.display import Picture, explorer, table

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
    monkeypatch.setattr("grokking_book.core.progress.in_live_notebook", lambda: True)
    asked = []
    widget = display.live(lambda a: asked.append(a), a=(0, 6))
    widget.children[0].value = 5
    assert asked[-1] == 5

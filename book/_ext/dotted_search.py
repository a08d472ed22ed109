"""A Sphinx extension for the search: "o.o.d." is one word, a chapter's code is left out, and a term has a home."""

import json
import re
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

DOTTED = r"\b[a-z](?:\.[a-z])+\b"


class DottedEnglish(SearchEnglish):
    """The pages are split here and the query in the browser, by the same rule."""

    js_splitter_code = (
        rf"var splitQuery = (query) => query.match(/{DOTTED}|[\p{{L}}\p{{N}}_]+/giu) ?? [];"
    )

    def split(self, input: str) -> list[str]:
        return re.findall(rf"{DOTTED}|\w+", input, re.IGNORECASE)


def leave_out_code(app: Sphinx) -> None:
    """Otherwise "lens", which the search shortens to "len", would find every chapter."""
    index = app.builder.index_page

    def index_prose(page: str, tree: nodes.document, title: str) -> None:
        if str(app.env.doc2path(page)).endswith(".ipynb"):
            tree = tree.deepcopy()
            for code in list(tree.findall(nodes.literal_block)):
                code.parent.remove(code)
        index(page, tree, title)

    app.builder.index_page = index_prose


def homes(app: Sphinx) -> str:
    """For search.js, the chapter that each entry of the glossary links to."""
    glossary = Path(app.srcdir, "book/glossary.md").read_text(encoding="utf-8")
    links = re.findall(r"^## (.+)\n[^#]*?\]\((\w+)\.ipynb", glossary, re.MULTILINE)
    return json.dumps({term: f"book/{page}" for term, page in links})


def setup(app: Sphinx) -> None:
    app.add_search_language(DottedEnglish)
    app.connect("builder-inited", leave_out_code)
    app.add_js_file(None, body=f"const HOMES = {homes(app)};")

"""A Sphinx extension for the front page: the weights that it loads on demand, and no MathJax."""

from pathlib import Path
from typing import Any

from docutils import nodes
from grokking_book import modular
from grokking_book.display.playground import write_weights
from sphinx.application import Sphinx


def write_further_weights(app: Sphinx, error: Exception | None) -> None:
    study = modular.Study("small_twin", "small", train=False)
    for role in () if error else study.roles:
        write_weights(study.seeded(role, weights=True), Path(app.outdir, "_static/weights"))


def drop_mathjax(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document
) -> None:
    """Sphinx gives a page these 1.2 MB if any page beneath it has maths, as some always do."""
    if page == app.config.root_doc and not tree.next_node(
        lambda node: isinstance(node, nodes.math | nodes.math_block)
    ):
        scripts = context["script_files"]
        scripts[:] = [one for one in scripts if "mathjax" not in str(one.filename)]


def setup(app: Sphinx) -> None:
    app.connect("build-finished", write_further_weights)
    app.connect("html-page-context", drop_mathjax, priority=600)  # after MathJax is added

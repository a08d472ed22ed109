"""The guide's pages that are written from the code: the settings and the reference.

`make notebooks` runs this file. The pages are committed, so that they can be read without building the site.
"""

import ast
import importlib
import inspect
from pathlib import Path

from grokking_book import concepts, core, modular, reasoning
from grokking_book.reasoning.config import WorldConfig

BOOK = Path(__file__).parents[1]
TABLES = {
    "A run": core.RunConfig,
    "Model": core.ModelConfig,
    "Training": core.TrainConfig,
    "Modular task": modular.ModularConfig,
    "Curriculum stage": modular.Stage,
    "Addition": modular.AdditionConfig,
    "Every reasoning task": WorldConfig,
    "Composition": reasoning.CompositionConfig,
    "Comparison and complex reasoning": reasoning.ComparisonConfig,
    "Complex reasoning": reasoning.ComplexConfig,
    "Regression task": concepts.RegressionConfig,
    "Bitwise task": concepts.BitwiseConfig,
    "Pretrained model": concepts.Experiment,
}
NOT_SET = {"parent", "behaviour"}  # the library fills these in
OTHER_MODULES = {"catalogue", "lens", "lookup", "sweep"}  # which no chapter imports
HEADER = "<!-- Written by book/_ext/generated.py. -->\n"


def settings() -> str:
    """A table for each class of settings, with the fields that it adds and describes."""
    parts = [
        "# Settings",
        "`config.set(...)`, `--set` and sweep files all take these names. "
        "[The library](library.md#settings) says how values are read.",
    ]
    for title, kind in TABLES.items():
        inherited = kind.__base__.model_fields
        rows = [
            f"| `{name}` | {field.description} |"
            for name, field in kind.model_fields.items()
            if field.description and name not in {*inherited, *NOT_SET}
        ]
        parts += [f"## {title}", "\n".join(["| Setting | Meaning |", "|---|---|", *rows])]
    return HEADER + "\n\n".join(parts) + "\n"


def public_modules() -> list[str]:
    """Those that the chapters import, or import from, and a few more."""
    found = {f"grokking_book.{name}" for name in OTHER_MODULES}
    for source in BOOK.glob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("grokking_book"):
                for one in node.names:
                    whole = f"{node.module}.{one.name}"
                    value = getattr(importlib.import_module(node.module), one.name, None)
                    found.add(
                        whole if value is None or inspect.ismodule(value) else node.module
                    )
    return sorted(name.removeprefix("grokking_book.") for name in found)


def reference() -> str:
    parts = [
        "# Reference",
        "The public interface, from its docstrings. Anything that is not on this page may change. "
        "[The library](library.md) shows how the parts fit.",
        # Documenting a pydantic field breaks any model that is defined later, so this imports them all first.
        "```{eval-rst}\n.. only:: never\n\n   .. automodule:: grokking_book.sweep\n      :no-index:\n```",
    ]
    for name in public_modules():
        heading = "###" if "." in name else "##"
        parts += [
            f"{heading} {name}",
            f"```{{eval-rst}}\n.. automodule:: grokking_book.{name}\n```",
        ]
    return HEADER + "\n\n".join(parts) + "\n"


PAGES = {BOOK / "guide/settings.md": settings, BOOK / "guide/reference.md": reference}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), encoding="utf-8", newline="\n")

"""Which papers the book has. Each is a module with a `PAPER`, and importing it declares its kinds of task."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

BUILT_IN = ("modular", "reasoning", "concepts", "questions")
GROUP = "grokking_book.papers"  # another package adds a paper with an entry point in this group


@cache
def modules() -> list[ModuleType]:
    """Every paper's module, imported on first use."""
    ours = [import_module(f"{__package__}.{name}") for name in BUILT_IN]
    return ours + [point.load() for point in entry_points(group=GROUP)]

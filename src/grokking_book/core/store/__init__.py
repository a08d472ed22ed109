"""Results on disk: where they lie, and how they are made, found and opened. Reading the library needs none of it."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

from .files import typed_path
from .old_formats import move_from_cache

SHIPPED = Path(__file__).parents[2] / "shipped"
# How much of a run is kept: its metrics, those and its measurements, its last weights too, or every snapshot too.
Keep = Literal["metrics", "measurements", "last", "weights"]


def user_runs() -> Path:
    """The folder that holds the user's own runs."""
    if chosen := os.environ.get("GROKKING_BOOK_RUNS"):
        return typed_path(chosen).absolute()
    folder = platformdirs.user_data_path("grokking-book") / "runs"
    move_from_cache(platformdirs.user_cache_path("grokking-book") / "runs", folder)
    return folder

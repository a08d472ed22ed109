"""What a user means by RUN: a recipe, a key as printed, a run's folder, or a checkpoint file."""

import re
from pathlib import Path

from .catalogue import RECIPES
from .core.config import JobConfig
from .core.files import typed_path
from .core.jobs import Stored, with_key
from .core.store import Run
from .errors import InputError, unknown


def look_up(name: str) -> JobConfig | Stored | Path:
    """The config or the stored result that a name stands for, or the path of what should be the authors' checkpoint."""
    if name in RECIPES:
        return RECIPES[name].config
    path = typed_path(name)
    if path.exists():
        return Run.open(path) if path.is_dir() else path
    if result := with_key(name):
        return result
    for recipe in RECIPES.values():  # the book prints the keys of some runs that do not ship
        if recipe.config.key == name:
            return recipe.config
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{name} does not exist. Give a recipe, a key, a run's folder or a checkpoint file.")
    if re.search(r"-[0-9a-f]*\d[0-9a-f]{4,}$|-[0-9a-f]{12}$", name):
        raise InputError(
            f"No finished run is called {name!r:.60}. Copy its key from under a figure, or from the scorecard."
        )
    raise unknown("recipe", name, RECIPES)


def config_of(name: str) -> JobConfig:
    """The config that makes what a name stands for."""
    found = look_up(name)
    if isinstance(found, Path):
        raise InputError(f"{name} is a file, which cannot be trained. Give a recipe, a key or a run's folder.")
    return found if isinstance(found, JobConfig) else found.config

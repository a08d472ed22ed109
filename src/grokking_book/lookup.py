"""What a user means by RUN: a recipe, FILE.py:NAME, a key as printed, a run's folder, or a checkpoint file."""

import os
import re
from pathlib import Path

from .catalogue import RECIPES
from .core.config import JobConfig, Recipe, RunConfig
from .core.model import Transformer
from .core.store import userfile
from .core.store.files import typed_path
from .core.store.jobs import Job, Stored, with_key
from .core.store.own import identified
from .core.store.run import Run
from .core.store.training import Training
from .errors import InputError, unknown
from .modular import load_checkpoint

__all__ = ["config_of", "open_run"]

IN_FILE = re.compile(r"(.+\.py):(.*)")


def look_up(name: str, folder: Path = Path()) -> JobConfig | Stored | Path:
    """The config or the stored result that a name stands for, or the path of what should be the authors' checkpoint.

    A relative path starts from `folder`.
    """
    if name in RECIPES:
        return RECIPES[name].config
    if match := IN_FILE.fullmatch(name):
        return _in_file(folder / typed_path(match[1]), match[2])
    path = folder / typed_path(name)
    if path.suffix == ".py" and path.is_file():
        raise InputError(f"Say which config in {name} is meant, as in {name}:NAME.")
    if name and os.path.exists(path):
        return Run.open(path) if path.is_dir() else path
    if result := with_key(name):
        return result
    for recipe in RECIPES.values():  # the book prints the keys of some runs that do not ship
        if recipe.config.key == name:
            return recipe.config
    if path.suffix or len(Path(name).parts) > 1:
        raise InputError(f"{name} does not exist. Give a recipe, a key, a run's folder or a checkpoint file.")
    if re.search(r"-[0-9a-f]*\d[0-9a-f]{4,}$|-[0-9a-f]{12}$", name):
        raise InputError(
            f"No finished run is called {name!r:.60}. Copy its key from under a figure, or from the scorecard."
        )
    raise unknown("recipe", name, RECIPES)


def _in_file(path: Path, name: str) -> JobConfig | Stored:
    """A config in the user's file or, for a key, that stored run with the file's task."""
    values = {name: one.config if isinstance(one, Recipe) else one for name, one in vars(userfile.load(path)).items()}
    configs = {name: value for name, value in values.items() if isinstance(value, RunConfig)}
    if name in configs:
        return identified(configs[name])
    if name in values:
        raise InputError(f"{name} in {path} is not a RunConfig. Add a line such as: RUN = RunConfig(task=MyConfig())")
    if result := with_key(name):
        return result
    if not configs:
        raise InputError(f"{path} has no RunConfig. Add a line such as: {name or 'RUN'} = RunConfig(task=MyConfig())")
    raise unknown(f"config in {path.name}:", name, configs)


def result_of(name: str, weights: bool = False, folder: Path = Path(), device: str = "auto") -> Stored | Path:
    """The result that a name stands for, made if it must be, or the path of what should be the authors' checkpoint."""
    found = look_up(name, folder)
    if isinstance(found, RunConfig) and not weights:
        job = Training(found)
        return job.find() or job.unfinished() or job.get(device=device)
    if isinstance(found, JobConfig):
        return Job.of(found).get("last" if weights else "metrics", device=device)
    if weights and isinstance(found, Run) and found.finished and not found.holds("last"):
        return Training(found.config).get("last", device=device)
    return found


def open_run(name: str, weights: bool = False) -> Run:
    """The run that a recipe, FILE.py:NAME, a key or a folder stands for, finished or not.

    A config that has no run is trained. With `weights`, so is one whose run lacks its last weights.
    """
    found = result_of(name, weights)
    if not isinstance(found, Run):
        raise InputError(
            f"{name} has no training run, only weights or measurements. Give a recipe, a key or a run's folder."
        )
    return found


def parent_of(name: str, folder: Path = Path()) -> Run | Transformer:
    """The run, or the authors' checkpoint, that a name stands for, to start from. Never trains."""
    found = look_up(name, folder)
    if isinstance(found, Path):
        return load_checkpoint(found)
    if isinstance(found, Run) and (found.holds("last") or not found.finished):
        return found
    config = found if isinstance(found, JobConfig) else found.config
    if not isinstance(config, RunConfig):
        raise InputError(f"{name} measures a pretrained model, so no run can start from it.")
    job = Training(config)
    if run := job.find("last") or job.unfinished():
        return run
    raise InputError(f"{name} has no stored weights to start from. Train it first: grokking-book train {name}")


def config_of(name: str, folder: Path = Path()) -> JobConfig:
    """The config that a recipe, FILE.py:NAME, a key or a folder stands for. A relative path starts from `folder`."""
    found = look_up(name, folder)
    if isinstance(found, Path):
        raise InputError(f"{name} is a file, which cannot be trained. Give a recipe, a key or a run's folder.")
    return found if isinstance(found, JobConfig) else found.config

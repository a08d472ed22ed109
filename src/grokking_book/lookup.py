"""What a user means by RUN: a recipe, FILE.py:NAME, a key as printed, a run's folder, or a checkpoint file."""

import os
import re
from pathlib import Path

from .catalogue import RECIPES
from .core.config import JobConfig, Recipe, RunConfig
from .core.machine.device import choose_device
from .core.machine.progress import duration
from .core.model import Transformer
from .core.store import userfile
from .core.store.files import typed_path
from .core.store.jobs import Stored, with_key
from .core.store.own import identified
from .core.store.run import Run
from .core.store.training import LONG_SECONDS, Training, get_run
from .errors import InputError, notice, unknown
from .modular import load_checkpoint

__all__ = ["config_of", "open_run"]

IN_FILE = re.compile(r"(.+\.py):(.*)")


def look_up(name: str, folder: Path = Path()) -> RunConfig | Stored | Path:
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


def _in_file(path: Path, name: str) -> RunConfig | Stored:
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


def find(name: str, weights: bool = False, folder: Path = Path()) -> RunConfig | Stored | Path:
    """As `look_up`, but a config that has a run, finished or not, gives that. Never trains.

    With `weights`, a finished run counts only if it has its last weights.
    """
    found = look_up(name, folder)
    if weights and isinstance(found, Run) and found.finished and not found.holds("last"):
        found = found.config
    if isinstance(found, RunConfig):
        job = Training(found)
        found = job.find("last" if weights else "metrics") or job.unfinished() or found
    if weights and isinstance(found, Run) and not found.finished:
        notice(f"{name} is unfinished, so these are its weights at step {found.weights_step}. `train` finishes it.")
    return found


def refuse_long(name: str, config: RunConfig, device: str = "auto") -> None:
    """Whoever asks to look at a run has not asked for hours of training."""
    if (seconds := Training(config).seconds(choose_device(device))) > LONG_SECONDS:
        raise InputError(
            f"{name} would have to be trained first, for about {duration(seconds)}. "
            f"To do that: grokking-book train {name}"
        )


def train_if_short(name: str, config: RunConfig) -> Run:
    """The run of a config for which `find` has found none."""
    refuse_long(name, config)
    return get_run(config, weights=True)


def open_run(name: str, weights: bool = False) -> Run:
    """The run that a recipe, FILE.py:NAME, a key or a folder stands for, finished or not.

    A config that has no run is trained, unless that would take over ten minutes. With `weights`, so is one whose run
    lacks its last weights. A stopped run is never trained on.
    """
    found = find(name, weights)
    if isinstance(found, RunConfig):
        return train_if_short(name, found)
    if not isinstance(found, Run):
        raise InputError(
            f"{name} has no training run, only weights or measurements. Give a recipe, a key or a run's folder."
        )
    return found


def parent_of(name: str, folder: Path = Path()) -> Run | Transformer:
    """The run, or the authors' checkpoint, that a name stands for, to start from. Never trains."""
    found = find(name, True, folder)
    if isinstance(found, Path):
        return load_checkpoint(found)
    if isinstance(found, RunConfig):
        raise InputError(f"{name} has no stored weights to start from. Train it first: grokking-book train {name}")
    if not isinstance(found, Run):
        raise InputError(f"{name} measures a pretrained model, so no run can start from it.")
    return found


def config_of(name: str, folder: Path = Path()) -> JobConfig:
    """The config that a recipe, FILE.py:NAME, a key or a folder stands for. A relative path starts from `folder`."""
    found = look_up(name, folder)
    if isinstance(found, Path):
        raise InputError(f"{name} is a file, which cannot be trained. Give a recipe, a key or a run's folder.")
    return found if isinstance(found, JobConfig) else found.config

"""All that reads what earlier releases stored in another way. Nothing else knows of those ways."""

import ast
import hashlib
import inspect
import os
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..config import TRAINING_VERSION, RunConfig, Shape, key_of
from ..machine.progress import say
from ..model import Transformer
from ..task import Task, isolated
from .files import discard
from .locks import is_held

LONGEST = 4096  # tokens, for a run that did not record how long its sequences were


@cache
def move_from_cache(old: Path, new: Path) -> None:
    """Move runs out of the cache folder, which cleaners empty. What cannot move safely now stays for the next time."""
    paths = [path for pattern in ("[!.]*-*", "pretrained/*", ".parents/*") for path in old.glob(pattern)]
    moved = 0
    for path in paths:
        target = new / path.relative_to(old)
        if target.exists() or is_held(path.with_name(path.name.removesuffix(".partial"))):
            continue
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{target.name}.{os.getpid()}")  # so that no half of a copy passes for a run
            if path.is_dir() and not path.is_symlink():
                shutil.copytree(path, draft, symlinks=True)
                draft.rename(target)
                discard(path)
            else:
                shutil.copy2(path, draft, follow_symlinks=False)
                draft.rename(target)
                path.unlink()
            moved += 1
    if moved:
        say(f"Your runs have moved from {old} to {new}.")


def shape_of(weights: dict[str, Tensor]) -> Shape:
    """The shape that some weights imply, for a run from before task.json."""
    vectors, embed = "embed.bias" in weights, weights["embed.weight"]
    context = len(weights["positions.weight"]) if "positions.weight" in weights else LONGEST
    return Shape(embed.shape[1 if vectors else 0], len(weights.get("unembed.weight", embed)), context, vectors)


def former_keys(config: RunConfig) -> list[str]:
    """The keys that a user's own task had before they covered its code, and before they covered its defaults."""
    if not config.behaviour:
        return []
    bare = config.model_copy(update={"behaviour": None})
    return [bare.key, key_of(config.task.kind, TRAINING_VERSION, bare.to_dict(exclude_defaults=True))]


def evaluates_as_stored(task: Task, model: Transformer, metrics: dict[str, Any], final: bool) -> bool:
    """Whether a task gives an old run's weights the metrics that they had, as it would not after most edits."""
    with isolated(0), torch.no_grad():
        found = task.evaluate(model, final=final)
    now, then = (np.array([values.get(name) for name in found], dtype=float) for values in (found, metrics))
    return np.allclose(now, then, rtol=1e-3, atol=1e-2, equal_nan=True)


def source_digest(task: type) -> str | None:
    """What such a run noted of its code: a digest of the task's file, and of the neighbours that it imports from."""
    home = sys.modules.get(task.__module__)
    if not (home and (file := _file(home))):
        return None
    modules, files = [home], [file]
    for module in modules:
        for value in list(vars(module).values()):
            defined = inspect.isclass(value) or inspect.isfunction(value)
            other = sys.modules.get(value.__module__) if defined else value
            path = _file(other) if isinstance(other, ModuleType) else None
            if other and path and path.parent == file.parent and path not in files:
                modules.append(other)
                files.append(path)
    texts = sorted(ast.unparse(ast.parse(path.read_bytes())) for path in files)
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


def _file(module: ModuleType) -> Path | None:
    name = vars(module).get("__file__")
    return Path(name).absolute() if isinstance(name, str) and name.endswith(".py") else None

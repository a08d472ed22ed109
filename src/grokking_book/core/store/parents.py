"""Start a run from another's weights.

What the new run needs of its parent is copied: to memory, to a hidden folder among the user's runs if other processes
are to train it, and then into the run itself. So the parent can be removed or retrained at any time.
"""

import hashlib
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from ...errors import InputError
from ..config import Parent, RunConfig
from ..machine.cost import sizes
from ..model import Transformer
from . import user_runs
from .files import read_json, read_tensors, write_json, write_tensors
from .run import CURVES, START, WEIGHTS, Run

FREE = {"dropout", "init_std", "embed_std", "shrink_mlp_init"}  # the model's settings that suit any weights
Start = tuple[dict[str, Tensor], list[dict[str, Any]]]  # a parent's weights, and the curves of its lineage
KEPT: dict[str, Start] = {}  # by digest


def start_from(parent: Run | Transformer, config: RunConfig | None = None) -> RunConfig:
    """The config that trains on from a run's last weights, or from any model's, for `config.train.steps` more steps.

    `config` is by default the parent's own. The optimiser and its schedule start again. The stages of a curriculum
    that the parent has been through are left out, unless `config` has another kind of task or another curriculum.
    """
    return with_parent(config or _own_config(parent), keep_parent(parent), parent)


def _own_config(parent: Run | Transformer) -> RunConfig:
    if not isinstance(parent, Run):
        raise InputError("A checkpoint does not say what to train on. Give a recipe too.")
    return parent.config


def keep_parent(parent: Run | Transformer) -> Parent:
    """Keep a copy of a parent's weights and curves, for when training starts."""
    run, model = (parent, parent.model()) if isinstance(parent, Run) else (None, parent)
    weights = {name: value.cpu().contiguous().clone() for name, value in model.state_dict().items()}
    key = run.key if run else "checkpoint"
    digest = hashlib.sha256(key.encode() + safetensors.torch.save(weights)).hexdigest()[:12]
    KEPT[digest] = weights, [{"key": key, "history": history} for key, history in run.lineage()] if run else []
    steps = run.config.earlier_steps + run.weights_step if run else 0
    return Parent(key=key, digest=digest, steps=steps, model=model.config, shape=model.shape)


def with_parent(config: RunConfig, kept: Parent, parent: Run | Transformer) -> RunConfig:
    """`start_from`, for a parent that has been kept already."""
    if isinstance(parent, Run) and _curriculum(parent.config) == _curriculum(config):
        kept = kept.model_copy(update={"stages": len(parent.provenance["stage_ends"])})
    child = config.model_copy(update={"parent": kept})
    check_fit(child)
    return child


def _curriculum(config: RunConfig) -> tuple[str, Any]:
    return config.task.kind, config.to_dict()["task"].get("curriculum")


def waiting_room(digest: str) -> Path:
    return user_runs() / ".parents" / digest


def check_fit(config: RunConfig) -> None:
    """Refuse, by name, whatever would give the parent's weights another shape or another meaning."""
    if not (parent := config.parent):
        return
    sized = ["inputs", "outputs", "vectors", *(["context"] if config.model.positions == "learned" else [])]
    shape, idle = sizes(config).shape, config.model.idle()
    pairs = {name: (value, getattr(config.model, name)) for name, value in parent.model if name not in {*FREE, *idle}}
    pairs |= {f"the task's {name}": (getattr(parent.shape, name), getattr(shape, name)) for name in sized}
    differences = [f"{name} is {old} there and {new} here" for name, (old, new) in pairs.items() if old != new]
    if differences:
        raise InputError(f"Cannot start from {parent.key}: {', '.join(differences)}. Make them the same.")


def find_start(config: RunConfig, parent: Parent) -> Start:
    """The weights and curves that a run starts from."""
    if parent.digest in KEPT:
        return KEPT[parent.digest]
    own = [user_runs() / name / START for name in (config.key, f"{config.key}.partial")]
    for folder in (waiting_room(parent.digest), *own):
        if (folder / WEIGHTS).exists():
            return read_tensors(folder / WEIGHTS)[0], read_json(folder / CURVES)
    raise InputError(f"The weights that {config.key} starts from are not here. Train it with --from {parent.key}.")


def write_start(config: RunConfig, folder: Path) -> None:
    """Give a folder its own copy of what a run starts from."""
    if config.parent and not (folder / WEIGHTS).exists():
        weights, curves = find_start(config, config.parent)
        write_json(folder / CURVES, curves)
        write_tensors(folder / WEIGHTS, weights)

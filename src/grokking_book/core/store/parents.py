"""Start a run from another's weights.

What the new run needs of its parent is copied: to memory, to a hidden folder among the user's runs if other processes
are to train it, and then into the run itself. So the parent can be removed or retrained at any time.
"""

import hashlib
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from ...errors import InputError
from ..config import Parent, RunConfig, TaskConfig, is_own
from ..model import Transformer
from ..task import Task, build
from . import user_runs
from .files import read_json, read_tensors, write_json, write_tensors
from .jobs import with_key
from .run import CURVES, START, WEIGHTS, Run

FREE = {"dropout", "init_std", "embed_std", "shrink_mlp_init"}  # the model's settings that suit any weights
Start = tuple[dict[str, Tensor], list[dict[str, Any]]]  # a parent's weights, and each ancestor's curves and task
KEPT: dict[str, Start] = {}  # by digest


def start_from(parent: Run | Transformer, config: RunConfig | None = None) -> RunConfig:
    """The config that trains on from a run's last weights, or from any model's, for `config.train.steps` more steps.

    `config` is by default the parent's own. The optimiser and its schedule start again. The stages of a curriculum
    that the parent has been through are left out, unless `config` has another kind of task or another curriculum.

    A config that holds out what the run or its ancestors trained on is refused. A bare model does not say what that is.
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
    KEPT[digest] = weights, _ancestors(run) if run else []
    steps = run.config.earlier_steps + run.weights_step if run else 0
    return Parent(key=key, digest=digest, steps=steps, model=model.config, shape=model.shape)


def _ancestors(run: Run) -> list[dict[str, Any]]:
    """Those of a run that continues this one, oldest first."""
    earlier = read_json(run.path / START / CURVES) if run.config.parent else []
    return [*earlier, {"key": run.key, "history": run.history, "task": run.config.to_dict()["task"]}]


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
    """Refuse, by name, whatever would give the parent's weights another shape or another meaning, or leak a test."""
    if not (parent := config.parent):
        return
    sized = ["inputs", "outputs", "vectors", *(["context"] if config.model.positions == "learned" else [])]
    task, idle = build(config.task), config.model.idle()
    pairs = {name: (value, getattr(config.model, name)) for name, value in parent.model if name not in {*FREE, *idle}}
    pairs |= {f"the task's {name}": (getattr(parent.shape, name), getattr(task.shape, name)) for name in sized}
    differences = [f"{name} is {old} there and {new} here" for name, (old, new) in pairs.items() if old != new]
    if differences:
        raise InputError(f"Cannot start from {parent.key}: {', '.join(differences)}. Make them the same.")
    for ancestor in find_start(config, parent)[1]:
        if task.trained_and_tested() and (earlier := _task_of(ancestor)) and earlier != config.task:
            _check_unseen(config, task, earlier, ancestor["key"])


def _task_of(ancestor: dict[str, Any]) -> TaskConfig | None:
    """An ancestor's task. If its code is not here, the library's task that it extends gives the same splits."""
    if "task" not in ancestor:  # an earlier release noted only the key
        run = with_key(ancestor["key"])
        return _task_of({"task": run.config.to_dict()["task"]}) if run else None
    settings, kinds = ancestor["task"], TaskConfig.kinds
    extended = (kind for kind in kinds.values() if not is_own(kind) and kind.model_fields.keys() <= settings.keys())
    kind = kinds.get(settings["kind"]) or next(extended, None)
    return kind.parse({name: settings[name] for name in kind.model_fields if name in settings}) if kind else None


def _check_unseen(config: RunConfig, task: Task, earlier: TaskConfig, key: str) -> None:
    ours, theirs = task.trained_and_tested(), build(earlier).trained_and_tested()
    for name in sorted(ours.keys() & theirs.keys()):
        tested, trained = ours[name][1], theirs[name][0]
        if seen := int(torch.isin(tested, trained).sum()):
            before = dict(earlier)
            changed = [f"{one}={before[one]}" for one, value in config.task if before.get(one, value) != value]
            raise InputError(
                f"{key} trained on {seen} of the {len(tested)} {name} that this run would test as unseen. "
                f"Keep its split ({', '.join(changed)}), or train from nothing."
            )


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

"""The user's own runs and records: what there is, and removing some."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .catalogue import RECIPES
from .concepts import Experiment, Record
from .concepts.language.records import FOLDER
from .core import store
from .core.config import ModelConfig, TrainConfig
from .core.store import user_runs
from .core.store.files import retrying, typed_path
from .core.store.locks import is_held, lock
from .core.store.parents import waiting_room
from .core.store.run import CHECKPOINT, START, Run, task_notes
from .errors import InputError
from .lookup import look_up

UNFINISHED, REPLACED = ".partial", ".replaced"
KEY = re.compile(r"([^.].*-[0-9a-f]{12})(-\d+)?")  # a record that takes over from another has a number


@dataclass(frozen=True)
class Entry:
    """A run's folder or a record's file among the user's. It may be unfinished or damaged."""

    path: Path

    @property
    def is_record(self) -> bool:
        return self.path.parent == user_runs() / FOLDER

    @property
    def key(self) -> str:
        return self.path.stem if self.is_record or self.path.suffix in (UNFINISHED, REPLACED) else self.path.name

    @property
    def job(self) -> Path:
        """The path whose lock is held while this is made."""
        return self.path.with_name(f"{KEY.sub(lambda match: match[1], self.key)}.json" if self.is_record else self.key)

    def in_progress(self) -> bool:
        return is_held(self.job)

    def size(self) -> int:
        total = 0
        for path in [self.path] if self.is_record else self.path.rglob("*"):
            with suppress(FileNotFoundError):  # a run in progress keeps replacing its files
                total += path.stat().st_size if path.is_file() else 0
        return total

    def describe(self) -> dict[str, Any]:
        """What `runs --json` prints."""
        training = self.path.suffix == UNFINISHED and self.in_progress()
        known: dict[str, Any] = {"key": self.key, "path": str(self.path), "state": "finished", "bytes": self.size()}
        known |= dict.fromkeys(("step", "steps", "parent", "recipe", "problem")) | {"changes": {}}
        try:
            known |= _of_record(Record.open(self.path)) if self.is_record else _of_run(Run.open(self.path))
        except InputError as error:
            known |= {"state": "damaged", "problem": str(error)}
        if self.path.suffix == UNFINISHED:
            known["state"] = "training" if training else "stopped"
        return known


def _of_run(run: Run) -> dict[str, Any]:
    """The recipe is the nearest of the book's. A user's own task has its file, and the library's defaults."""
    run.check_weights()
    config, notes = run.config, task_notes(run.path)
    alike = {name: one.config for name, one in RECIPES.items() if one.config.task.kind == config.task.kind}
    usual = {name: _settings(one.to_dict()) for name, one in alike.items()}
    defaults = {"seed": 0, **ModelConfig().model_dump(mode="json"), **TrainConfig().model_dump(mode="json")}
    settings = _settings(config.to_dict())
    defaults |= {name: settings.get(name) for name in (notes.unchanged if notes else ())}
    usual = usual or {(notes and notes.file) or config.task.kind: defaults}
    changes = {name: _changes(settings, theirs) for name, theirs in usual.items()}
    nearest = min(changes, key=lambda name: len(changes[name]))
    progress = {"step": run.metrics["step"], "steps": config.train.steps}
    return progress | {"parent": config.parent and config.parent.key, "recipe": nearest, "changes": changes[nearest]}


def _of_record(record: Record) -> dict[str, Any]:
    return {"recipe": FOLDER, "changes": _changes(record.settings, Experiment().to_dict())}


def _settings(values: dict[str, Any]) -> dict[str, Any]:
    task = {name: value for name, value in values["task"].items() if name != "kind"}
    return {"seed": values["seed"], **task, **values["model"], **values["train"]}


def _changes(settings: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in usual or usual[name] != value}


def entries() -> list[Entry]:
    """Everything that the library has stored among the user's runs, by key. Other files are no concern of ours."""
    folders = {path.parent for name in ("config.json", "provenance.json") for path in user_runs().glob(f"*/{name}")}
    paths = [*folders, *(user_runs() / FOLDER).glob("*.json")]
    return [Entry(path) for path in sorted(paths) if KEY.fullmatch(Entry(path).key)]


def _named(name: str, stored: Mapping[str | Path, list[Entry]]) -> list[Entry]:
    """The entry at a path, or every entry of a key or a config: finished, unfinished and measured again."""
    path = typed_path(name)
    if found := stored.get(name) or stored.get(path.resolve()):
        return found
    meant, is_path = look_up(name), name not in RECIPES and path.exists()
    if isinstance(meant, Path) or (is_path and not _is_shipped(path)):
        raise InputError(f"{name} is not among your runs, which are in {user_runs()}. Nothing was removed.")
    if not is_path and (found := stored.get(meant.key)):
        return found
    if (store.SHIPPED / meant.key).exists() or (isinstance(meant, Run | Record) and _is_shipped(meant.path)):
        raise InputError(f"{name} ships with the book, so it stays. `grokking-book runs` lists your own.")
    raise InputError(f"You have no run of {name}. `grokking-book runs` lists your own.")


def remove(names: Iterable[str]) -> Iterator[Path]:
    """Remove all of some runs, giving each path as it goes. If one is seen not to be removable, none is removed."""
    stored = defaultdict[str | Path, list[Entry]](list)
    for entry in entries():
        stored[entry.path.resolve()].append(entry)
        for name in {entry.key, entry.job.stem, entry.path.name}:
            stored[name].append(entry)
    chosen = list(dict.fromkeys(entry for name in names for entry in _named(name, stored)))
    for entry in chosen:
        _check_removable(entry)
    parents = _parents(chosen)
    for entry in chosen:
        with lock(entry.job):
            _delete(entry.path)
        yield entry.path
    if parents:
        for digest in parents - _parents(entries()):
            shutil.rmtree(waiting_room(digest), ignore_errors=True)


def _check_removable(entry: Entry) -> None:
    if _is_shipped(entry.job):
        raise InputError(f"{entry.key} ships with the book, so it stays.")
    if entry.in_progress():
        raise InputError(f"Another process is making {entry.key}. Stop it first. Nothing was removed.")
    inside = [] if _is_link(entry.path) else entry.path.rglob("*")
    for path in (entry.path.parent.resolve(), entry.path, *inside):
        if not path.is_symlink() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is write-protected. Make it writable first. Nothing was removed.")


def _is_shipped(path: Path) -> bool:
    return store.SHIPPED.resolve() in path.resolve().parents


def _is_link(path: Path) -> bool:
    """Unlike `is_symlink`, this counts Windows's junctions."""
    return path.resolve() != path.parent.resolve() / path.name


def _parents(some: Iterable[Entry]) -> set[str]:
    """The digests of the weights that some runs started from."""
    digests = set()
    for entry in some:
        with suppress(InputError):
            if (entry.path / START).exists() and (parent := Run.open(entry.path).config.parent):
                digests.add(parent.digest)
    return digests


def _delete(path: Path) -> None:
    """A run's provenance and checkpoint go first and its config last, so that half a run is listed, but never used."""
    if _is_link(path) or not path.is_dir():
        retrying(os.unlink, path)
        return
    order = {"provenance.json": 0, CHECKPOINT: 0, "config.json": 2}
    for part in sorted(path.iterdir(), key=lambda part: order.get(part.name, 1)):
        _delete(part)
    retrying(os.rmdir, path)

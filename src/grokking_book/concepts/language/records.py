"""Measuring a pretrained model as a job, and the record that it leaves."""

import importlib.metadata
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core import store
from ...core.machine.cost import rough_rate
from ...core.machine.device import keep_freed_memory, machine
from ...core.machine.progress import duration, say
from ...core.store import Keep, user_runs
from ...core.store.files import plain, read_json, reading, write_json
from ...core.store.jobs import Job
from ...errors import DamagedError, too_new
from .experiment import Experiment, middle
from .loading import count_parameters, hub_commit
from .measuring import VOTERS, best_block, measure
from .prompts import TASKS

FORMAT_VERSION = 1
FIELDS = {"experiment", "provenance", "commit", "layers", "shots", "patch_layer", "patched", "losses"}
FOLDER = "pretrained"
METHOD = 2  # noted in each new record; see `Record.checked`
TOKENS_AN_EXAMPLE = 22  # for estimates only, decoding included


@dataclass(frozen=True)
class Record:
    """A finished experiment. Arrays by task follow `tasks`, and leave Null out where it has no right answer."""

    path: Path
    values: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> "Record":
        values = read_json(Path(path))
        version = values.get("format") if isinstance(values, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise too_new(path, version, FORMAT_VERSION)
        if version != FORMAT_VERSION or not values.keys() >= FIELDS:
            raise DamagedError(path, "it is not a whole record")
        record = cls(Path(path), values)
        with reading(record.path):  # so that damage shows here, by name, and not later in a figure
            files = {"revision": None, "treebank": None}  # which may have moved
            own = {"tasks": None, "family": "pos"} if "tasks" in values else {}
            Experiment.model_validate(record.settings | files | own)
            record.row()
            for shots in record.shots:
                record.decodability(shots)
                record.accuracy(shots)
        return record

    @property
    def key(self) -> str:
        return self.path.stem

    @property
    def settings(self) -> dict[str, Any]:
        return self.values["experiment"]

    @property
    def config(self) -> Experiment:
        return Experiment.parse(self.settings)

    @property
    def checked(self) -> bool:
        """Whether it is known to be what this release would measure. If not it opens, but is never served."""
        if "method" in self.values:
            return True
        # Earlier releases tried no model first, and chose the layer on the test prompts.
        if not (self.values.get("checked") and "donors" in self.at()):
            return False
        # Later ones let too many neighbours vote among few prompts, and prompts with one query vote for each other.
        # They also read the numbers of a reader's tasks a token early.
        settings = self.settings
        from_file = settings.get("tasks") or (settings.get("treebank") and settings["family"] == "pos")
        return not from_file and settings["n_prompts"] > VOTERS

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.values.get("tasks") or TASKS[self.settings["family"]])

    @property
    def layers(self) -> int:
        return self.values["layers"]

    @property
    def shots(self) -> list[int]:
        return sorted(map(int, self.values["shots"]))

    def at(self, shots: int | None = None) -> dict[str, Any]:
        """What was measured at a number of shots; by default, the middle one."""
        return self.values["shots"][str(shots or middle(self.shots))]

    def by_layer(self, shots: int | None = None) -> np.ndarray:
        """Decodability [layers + 1], over all tasks. Entry 0 is the embedding."""
        return np.mean(self.at(shots)["decodability"], 1)

    def donors(self, shots: int | None = None) -> np.ndarray:
        """The decodability [layers + 1, tasks] that choices rest on. A record without donors has only the test's."""
        return np.array(self.at(shots).get("donors", self.at(shots)["decodability"]))

    def peak(self, shots: int | None = None, up_to: int | None = None) -> int:
        """The layer in which the donor prompts are most decodable."""
        return best_block(self.donors(shots)[: (up_to or self.layers) + 1])

    def best(self, shots: int | None = None, up_to: int | None = None) -> float:
        """The test prompts' decodability in that layer."""
        return float(self.by_layer(shots)[self.peak(shots, up_to)])

    def decodability(self, shots: int | None = None) -> np.ndarray:
        """Of each task and Null, at the peak layer."""
        return np.array(self.at(shots)["decodability"][self.peak(shots)])

    def accuracy(self, shots: int | None = None, patch: str | None = None, bits: bool = False) -> np.ndarray:
        """Of each task but Null: exact match or, with `bits` and a bitwise task, the share of bits that is right."""
        return self.marks(shots, patch, bits).mean(0)

    def marks(self, shots: int | None = None, patch: str | None = None, bits: bool = False) -> np.ndarray:
        """The same for each prompt, as [prompts, tasks]."""
        said: Sequence[str] = self.values["patched"][patch] if patch else self.at(shots)["said"]
        pairs = zip(said, self.at(shots)["true"], strict=True)
        if bits and self.settings["family"] == "bitwise":
            scores = [sum(map(str.__eq__, text, true)) / len(true) for text, true in pairs]
        else:
            scores = [text == true for text, true in pairs]
        return np.reshape(scores, (-1, len(self.tasks)))[:, :-1].astype(float)

    def holds(self, needs: Keep) -> bool:
        """A record is always kept whole."""
        return True

    def row(self) -> dict[str, Any]:
        """Its settings, its main results and its cost, for a table."""
        found = {"decodability": self.best(), "peak": self.peak(), "accuracy": self.accuracy().mean()}
        spent = {name: self.values["provenance"][name] for name in ("seconds", "core_seconds")}
        return {"run": self.key, **self.settings, "commit": self.values["commit"], **found, **spent}


def get_record(experiment: Experiment, *, fresh: bool = False, device: str = "auto") -> Record:
    """The record of an experiment, measured only if it must be. With `fresh`, no stored one counts."""
    return Measuring(experiment).get(fresh=fresh, device=device)


def estimate_seconds(experiment: Experiment, device: torch.device, parameters: float) -> float:
    """A rough time here for a model of that many parameters."""
    tasks = len(experiment.task_names)
    prompts, examples = tasks * experiment.n_prompts, experiment.main_shots + 1
    passes = 1.5 * prompts * (max(experiment.measured_shots) + 1)  # with the donors
    if experiment.condition == "plain":
        passes += prompts * examples / 2  # the patches
    if experiment.tuned:
        passes += 2 * (tasks - 1) * experiment.steps * examples
    return passes * TOKENS_AN_EXAMPLE * 1.2 * parameters / rough_rate(device)


class Measuring(Job[Experiment, Record], config=Experiment):
    @property
    def parameters(self) -> int | None:
        return count_parameters(self.config.model, self.config.revision)

    def caveat(self) -> str:
        return "" if self.parameters else ", if a model that cannot be reached has 100 million parameters"

    @staticmethod
    def path(root: Path, key: str) -> Path:
        return root / FOLDER / f"{key}.json"

    @staticmethod
    def open(path: Path) -> Record:
        return Record.open(path)

    def seconds(self, device: torch.device) -> float:
        return estimate_seconds(self.config, device, self.parameters or 1e8)

    def _last(self, root: Path) -> tuple[int, Path]:
        """The number and the path of the experiment's last record, or of its first if it has none."""
        first = self.path(root, self.config.key)
        later = {path.stem.rpartition("-")[2]: path for path in first.parent.glob(f"{first.stem}-*.json")}
        return max(((int(ending), path) for ending, path in later.items() if ending.isdecimal()), default=(1, first))

    def stored_in(self, root: Path) -> Record | None:
        _, path = self._last(root)
        record = self.open(path) if path.exists() else None
        return record if record and record.checked else None

    def find(self, needs: Keep = "metrics") -> Record | None:
        """The book's records stand for their commits. The user's lapse when the hub says that the branch has moved."""
        if shipped := self.stored_in(store.SHIPPED):
            return shipped
        record, experiment = self.stored_in(user_runs()), self.config
        if not record or (commit := record.values["commit"]) in (None, experiment.revision):
            return record
        return record if hub_commit(experiment.model, experiment.revision) in (None, commit) else None

    def get(self, needs: Keep = "metrics", *, fresh: bool = False, device: str = "auto") -> Record:
        record = super().get(needs, fresh=fresh, device=device)
        return self.open(self._last(user_runs())[1]) if record.path.is_relative_to(user_runs()) else record

    def make(self, path: Path, device: torch.device, fresh: bool) -> None:
        values, (number, last) = self._measured(device), self._last(user_runs())
        with suppress(DamagedError):  # if there is none, or none that is worth keeping
            old = self.open(last)
            if not old.checked or old.values["commit"] != values["commit"]:
                reason = "is of another commit" if old.checked else "is from an earlier release, and may be wrong"
                say(f"The record at {last} {reason}. It stays there, and is no longer used.")
                last = path.with_stem(f"{path.stem}-{number + 1}")
        write_json(last, values)

    def _measured(self, device: torch.device) -> dict[str, Any]:
        experiment = self.config
        say(
            f"Measuring {experiment.model} ({experiment.family}, {experiment.condition}) on {device}: about "
            f"{duration(self.seconds(device))}{self.caveat()}."
        )
        keep_freed_memory()
        start = time.perf_counter(), time.process_time()
        values = measure(experiment, device)
        spent = {"seconds": time.perf_counter() - start[0], "core_seconds": time.process_time() - start[1]}
        provenance = spent | machine(device) | {"transformers": importlib.metadata.version("transformers")}
        versions = {"format": FORMAT_VERSION, "method": METHOD}
        return plain({**versions, "experiment": experiment.to_dict(), "provenance": provenance, **values})

    def ship(self, result: Record, keep: Keep) -> None:
        write_json(self.path(store.SHIPPED, self.config.key), result.values)

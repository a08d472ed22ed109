"""Measuring a pretrained model as a job, and the record that it leaves."""

import importlib.metadata
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core import store
from ...core.machine.cost import rough_rate
from ...core.machine.device import keep_freed_memory, machine
from ...core.machine.progress import duration, say
from ...core.store import Keep
from ...core.store.files import plain, read_json, reading, write_json
from ...core.store.jobs import Job
from ...errors import DamagedError, too_new
from .experiment import Experiment, middle
from .measuring import best_block, measure
from .prompts import TASKS

FORMAT_VERSION = 1
FIELDS = {"experiment", "provenance", "commit", "layers", "shots", "patch_layer", "patched", "losses"}
FOLDER = "pretrained"
AGAIN = "-2"  # after the key of a record that takes over from an unsound one, which stays where it is
# The book's own models. A record of another that lacks "checked" may have misread it.
UNAFFECTED = ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M-Instruct", "openai-community/gpt2")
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
        """Whether it is known to be what this release would measure."""
        return self.values.get("checked", self.settings.get("model") in UNAFFECTED)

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
        said: Sequence[str] = self.values["patched"][patch] if patch else self.at(shots)["said"]
        pairs = zip(said, self.at(shots)["true"], strict=True)
        if bits and self.settings["family"] == "bitwise":
            scores = [sum(map(str.__eq__, text, true)) / len(true) for text, true in pairs]
        else:
            scores = [text == true for text, true in pairs]
        return np.reshape(scores, (-1, len(self.tasks))).mean(0)[:-1]

    def holds(self, needs: Keep) -> bool:
        """A record is always kept whole."""
        return True

    def row(self) -> dict[str, Any]:
        """Its settings, its main results and its cost, for a table."""
        found = {"decodability": self.best(), "peak": self.peak(), "accuracy": self.accuracy().mean()}
        spent = {name: self.values["provenance"][name] for name in ("seconds", "core_seconds")}
        return {"run": self.key, **self.settings, "commit": self.values["commit"], **found, **spent}


def find_record(experiment: Experiment) -> Record | None:
    """The stored record of an experiment, if there is one. Never downloads or measures."""
    return Measuring(experiment).find()


def get_record(experiment: Experiment, *, fresh: bool = False, device: str = "auto") -> Record:
    """The record of an experiment, measured only if it must be. With `fresh`, no stored one counts."""
    return Measuring(experiment).get(fresh=fresh, device=device)


def estimate_seconds(experiment: Experiment, device: torch.device, parameters: float = 1e8) -> float:
    """A rough time here for a model of that many parameters."""
    tasks = len(experiment.task_names)
    prompts, examples = tasks * experiment.n_prompts, experiment.main_shots + 1
    passes = 1.5 * prompts * (max(experiment.measured_shots) + 1)  # with the donors
    passes += (experiment.condition == "plain") * prompts * examples / 2  # the patches
    passes += experiment.tuned * 2 * (tasks - 1) * experiment.steps * examples
    return passes * TOKENS_AN_EXAMPLE * 1.2 * parameters / rough_rate(device)


class Measuring(Job[Experiment, Record], config=Experiment):
    caveat = ", for models of 100 million parameters"  # a model's size is not known until it is fetched

    @staticmethod
    def path(root: Path, key: str) -> Path:
        return root / FOLDER / f"{key}.json"

    @staticmethod
    def open(path: Path) -> Record:
        return Record.open(path)

    def seconds(self, device: torch.device) -> float:
        return estimate_seconds(self.config, device)

    def stored_in(self, root: Path) -> Record | None:
        paths = [self.path(root, self.config.key + ending) for ending in (AGAIN, "")]
        record = next((self.open(path) for path in paths if path.exists()), None)
        return record if record and record.checked else None

    def get(self, needs: Keep = "metrics", *, fresh: bool = False, device: str = "auto") -> Record:
        record = super().get(needs, fresh=fresh, device=device)
        again = record.path.with_stem(record.key + AGAIN)
        return self.open(again) if again.exists() else record

    def make(self, path: Path, device: torch.device, fresh: bool) -> None:
        again = path.with_stem(path.stem + AGAIN)
        if again.exists():
            path = again
        elif path.exists() and not fresh:
            say(f"An earlier release may have misread this model. Its record stays at {path}, and is no longer used.")
            path = again
        write_json(path, self._measured(device))

    def _measured(self, device: torch.device) -> dict[str, Any]:
        experiment = self.config
        say(
            f"Measuring {experiment.model} ({experiment.family}, {experiment.condition}) on {device}: about "
            f"{duration(self.seconds(device))} for every 100 million parameters."
        )
        keep_freed_memory()
        start = time.perf_counter(), time.process_time()
        values = measure(experiment, device)
        spent = {"seconds": time.perf_counter() - start[0], "core_seconds": time.process_time() - start[1]}
        provenance = spent | machine(device) | {"transformers": importlib.metadata.version("transformers")}
        whole = {"format": FORMAT_VERSION, "experiment": experiment.to_dict(), "provenance": provenance, **values}
        return plain(whole | {"checked": True})

    def ship(self, result: Record, keep: Keep) -> None:
        write_json(self.path(store.SHIPPED, result.key), result.values)

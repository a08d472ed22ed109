"""A model under analysis, whether it comes from a run or from the authors' checkpoint."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from ..core.machine.device import choose_device
from ..core.model import Transformer
from ..core.store.files import plain
from ..core.store.run import Run
from ..errors import InputError, unknown
from .authors import load_checkpoint
from .data import Data
from .measurements import measurements_for
from .task import ModularTask

CHECKPOINT_SEQUENCES = 128  # their models are about fifty times the size of ours


@dataclass
class Subject:
    name: str
    source: Run | Transformer
    device: str = "cpu"
    step: int | None = None  # of the run's snapshot; by default the last
    _measured: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of_checkpoint(cls, path: str | Path, device: str = "cpu") -> "Subject":
        return cls("checkpoint", load_checkpoint(path).to(choose_device(device)), device)

    @property
    def run(self) -> Run | None:
        return self.source if isinstance(self.source, Run) else None

    @cached_property
    def model(self) -> Transformer:
        return self.source.model(self.step, self.device) if isinstance(self.source, Run) else self.source

    def __post_init__(self) -> None:
        task = self.run.task if self.run else None
        if task and type(task) is not ModularTask and not (isinstance(task, ModularTask) and task.follows_the_rule()):
            raise InputError(
                f"This run's task ({type(task).__name__}) does not train on the rule of a ModularConfig, so Subject "
                "cannot measure it. For another rule, subclass ModularConfig with a `rule` method."
            )

    @cached_property
    def data(self) -> Data:
        if self.run:
            return cast(ModularTask, self.run.task).data()
        return Data.unsplit(self.model.shape.outputs, CHECKPOINT_SEQUENCES, self.model.shape.context // 3 + 1)

    @property
    def p(self) -> int:
        return self.data.p

    @property
    def label(self) -> str:
        return f"{self.name}: depth {(self.run.config.model if self.run else self.model.config).layers}, p = {self.p}"

    def measure(self, name: str) -> Any:
        """A named analysis, as JSON values: the run's stored result, else taken now."""
        stored = self.run and self.run.measurement_path(name, self.step).exists()  # which spares drawing the data
        if not stored and name not in (analyses := measurements_for(self.data)):
            raise unknown("measurement for this rule", name, analyses)
        if name not in self._measured:
            self._measured[name] = (
                self.run.measurement(name, self.step, self.device)
                if self.run
                else plain(analyses[name](self.model, self.data))
            )
        return self._measured[name]

    def at(self, step: int) -> "Subject":
        """The same run earlier in its training. Step 0 is the untrained model."""
        if not self.run:
            raise InputError("A checkpoint has no earlier steps.")
        return Subject(f"step {step}" if step else "untrained", self.run, self.device, step)

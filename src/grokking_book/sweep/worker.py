"""One run of a sweep, as a Slurm job, and what is heard of any run."""

import re
import time
from dataclasses import dataclass
from typing import Any

import psutil

from ..core.config import JobConfig
from ..core.machine import worker
from ..core.machine.progress import say
from ..errors import notice

WARNING_SECONDS = 20  # before its time limit, when Slurm is to signal a job. It may do so up to a minute sooner.
OUT_OF_TIME = "It reached its time limit with nothing saved to resume from. Raise `time` in the file's slurm section."
# A run's progress, and a missed stage, which the sweep reports itself.
ROUTINE = re.compile(r"(Training|Measuring|Resuming|Starting) .*\.$|\S+  step \d|Warning: .*[Cc]urriculum stage")


def relay(config: JobConfig, said: str) -> None:
    """Tell the user whatever else a run has said in another process."""
    for line in said.splitlines():
        if line.startswith("Notice: "):
            notice(line.removeprefix("Notice: "))
        elif line.strip() and not ROUTINE.match(line):
            say(f"{config.key}  {line}")


@dataclass
class Worker(worker.Worker):
    minutes: int = 60  # its time limit
    began: int | None = None  # the steps that were saved when Slurm last started it

    def __call__(self) -> None:
        self.began = self.job().saved_steps()
        super().__call__()

    def checkpoint(self) -> Any:
        """submitit calls this at pre-emption or the time limit. The same job, queued again, resumes.

        One that has used up its time and saved nothing would only do the same again, so it is not queued.
        """
        from submitit.helpers import DelayedSubmission

        spent = time.time() - psutil.Process().create_time()
        timed_out = spent + WARNING_SECONDS + 60 >= 0.9 * 60 * self.minutes  # a tenth, for Slurm to start the process
        if timed_out and (self.began is None or self.job().saved_steps() == self.began):
            say(OUT_OF_TIME)
            return None
        return DelayedSubmission(self)

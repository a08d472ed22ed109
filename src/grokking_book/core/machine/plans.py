"""What some jobs would cost here, in words: before they start, and for every --dry-run."""

from collections.abc import Sequence
from typing import Any

from ..config import JobConfig
from ..store.jobs import Job
from .device import choose_device
from .progress import duration


def cost(jobs: Sequence[Job[Any, Any]], device: str, at_once: int = 1) -> str:
    """The time that they take, as the end of a sentence."""
    seconds = [job.seconds(choose_device(device)) for job in jobs]
    time, caveat = max([sum(seconds) / at_once, *seconds]), "".join({job.caveat() for job in jobs})
    return (
        f"about {duration(time)} on {choose_device(device)}{f', {at_once} at a time' if at_once > 1 else ''}{caveat}."
    )


def total(jobs: Sequence[Job[Any, Any]], device: str) -> str:
    ending = cost(jobs, device) if jobs else "all that is needed is stored."
    return f"{len(jobs)} run{'s' * (len(jobs) != 1)} to train: {ending}"


def plan(jobs: Sequence[Job[Any, Any]], device: str, settings: Sequence[str]) -> list[str]:
    """A line for each job, with its time and with whichever of some settings it has."""
    labels = [label(job.config, settings) for job in jobs]
    width = max(map(len, labels), default=0)
    return [
        f"{job.config.key}  {text:{width}}  about {duration(job.seconds(choose_device(device)))}"
        for job, text in zip(jobs, labels, strict=True)
    ]


def label(config: JobConfig, settings: Sequence[str]) -> str:
    values = config.flat()
    return " ".join(f"{name}={values[name]}" for name in dict.fromkeys(settings) if name in values)

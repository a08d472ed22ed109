"""A slider over pictures drawn in advance. It is plain HTML, so it works with no kernel and no CDN."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .figure import Picture, file_for

ON_INPUT = (
    "const box = this.closest('.explorer'), frames = box.querySelectorAll('[data-frame]');"
    "frames.forEach((frame, index) => { frame.style.display = index == this.value ? '' : 'none'; });"
    "const label = frames[this.value].dataset.frame;"
    "box.querySelector('output').textContent = label; this.setAttribute('aria-valuetext', label);"
)
KEYS = 'onkeydown="event.stopPropagation()" data-lm-suppress-shortcuts'  # or JupyterLab would take the arrow keys


@dataclass(frozen=True)
class Explorer:
    name: str
    frames: dict[str, Picture]
    start: int
    formats = Picture.formats

    @property
    def runs(self) -> tuple[str, ...]:
        return tuple(key for frame in self.frames.values() for key in frame.runs)

    def _repr_html_(self) -> str:
        labels = [html.escape(label) for label in self.frames]
        frames = "".join(
            f'<div data-frame="{label}" style="{"" if index == self.start else "display:none"}">{frame.image()}</div>'
            for index, (label, frame) in enumerate(zip(labels, self.frames.values(), strict=True))
        )
        return (
            '<div class="explorer"><label '
            'style="display:flex;flex-wrap:wrap;gap:.7em;align-items:center;margin:.4em 0">'
            f'<b>{html.escape(self.name)}</b><input type="range" min="0" max="{len(labels) - 1}" value="{self.start}" '
            f'autocomplete="off" aria-valuetext="{labels[self.start]}" style="flex:0 1 18em" '
            f'oninput="{ON_INPUT}" {KEYS}>'
            f"<output>{labels[self.start]}</output></label>{frames}</div>"
        )

    def save(self, path: str | Path, dpi: int | None = None) -> list[Path]:
        """Save each frame as `Picture.save` does, with its label added to the name: shots.pdf gives shots-4.pdf."""
        target = file_for(path)
        endings = [re.sub(r"[^\w.]+", "-", label).strip("-.")[:40] for label in self.frames]
        if not all(endings) or len({ending.casefold() for ending in endings}) < len(endings):
            endings = [f"{number}-{ending}".rstrip("-") for number, ending in enumerate(endings, 1)]
        frames = zip(endings, self.frames.values(), strict=True)
        return [frame.save(target.with_stem(f"{target.stem}-{ending}"), dpi) for ending, frame in frames]

    def __repr__(self) -> str:
        return f"<Explorer over {self.name}: {', '.join(self.frames)}>"


def explorer(name: str, frames: Mapping[Any, Picture], start: int = -1) -> Explorer:
    """A slider called `name` with a stop for each key of `frames`, opening on frame number `start`."""
    if not frames:
        raise InputError("An explorer needs at least one frame.")
    return Explorer(name, {str(label): frame for label, frame in frames.items()}, start % len(frames))

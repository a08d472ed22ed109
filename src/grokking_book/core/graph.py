"""Replay a whole training step on a GPU with one call.

A small model's step is hundreds of operations, each of which the GPU finishes sooner than Python can ask for the
next. A CUDA graph records them once. Replaying it runs no Python, so whatever varies from step to step must lie on
the GPU: here, the learning rate and the state of the random generator.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[int, float | Tensor], Tensor]  # from a curriculum stage and a learning rate to [loss, score]
ORDINARY_STEPS = 2  # before each recording, since PyTorch sets much up on first use and that cannot be recorded


class Graph:
    """Takes a step in the usual way at the start of each curriculum stage, and replays it from then on."""

    def __init__(self, generator: torch.Generator, device: torch.device) -> None:
        self.generator, self.device = generator, device
        self.stream = torch.cuda.Stream(device)  # the default one cannot be recorded
        self.lr = torch.zeros((), device=device)
        self.stage, self.taken = -1, 0
        self.recording: torch.cuda.CUDAGraph | None = None

    def __call__(self, step: Step, stage: int, lr: float) -> Tensor:
        if stage != self.stage:
            torch.cuda.current_stream(self.device).synchronize()  # the last recording may still be playing
            self.stage, self.taken, self.recording = stage, 0, None
        self.taken += 1
        if self.taken <= ORDINARY_STEPS:
            return self._ordinary(step, lr)
        self.recording = self.recording or self._record(step)
        self.lr.fill_(lr)
        self.recording.replay()
        return self.report.clone()  # the next replay overwrites it

    def _ordinary(self, step: Step, lr: float) -> Tensor:
        usual = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(usual)
        with torch.cuda.stream(self.stream):
            report = step(self.stage, lr)
        usual.wait_stream(self.stream)
        return report

    def _record(self, step: Step) -> "torch.cuda.CUDAGraph":
        """Recording computes nothing, so it changes no weight."""
        recording = torch.cuda.CUDAGraph()
        recording.register_generator_state(self.generator)
        with (
            torch.cuda.device(self.device),
            torch.cuda.graph(recording, stream=self.stream, capture_error_mode="thread_local"),
        ):
            self.report = step(self.stage, self.lr)
        return recording

"""The task of the runs here whose kind is `shift`."""

import torch

from grokking_book import core


class Shift(core.TaskConfig):
    kind = "shift"
    by: int = 1


class ShiftTask(core.Task, config=Shift):
    def __init__(self, config):
        self.by, self.shape = config.by, core.Shape(5, 5, 4)

    def batch(self, size, stage, generator):
        tokens = torch.randint(5, (size, 4), generator=generator)
        return core.Batch(tokens, (tokens + self.by) % 5)

    def evaluate(self, model, final):
        tokens = torch.arange(4)[None]
        return {"test_loss": self.loss(model(tokens), core.Batch(tokens, (tokens + self.by) % 5))}


RUN = core.RunConfig(task=Shift()).set(width=8, depth=1, mlp="none", steps=20, warmup=0, lr=0.02, evaluations=2)

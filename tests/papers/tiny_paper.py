"""A paper from outside the package: can a small model copy the first of some tokens?"""

import torch

from grokking_book import core


class Copying(core.TaskConfig):
    kind = "copying"
    length: int = 3


class CopyingTask(core.Task, config=Copying):
    answers = slice(-1, None)

    def __init__(self, config):
        self.shape = core.Shape(inputs=4, outputs=4, context=config.length)

    def batch(self, size, stage, generator):
        tokens = torch.randint(4, (size, self.shape.context), generator=generator)
        return core.Batch(tokens, tokens[:, :1])

    def evaluate(self, model, final):
        batch = self.batch(200, 0, torch.Generator().manual_seed(1))
        return {"accuracy": self.score(model(batch.inputs, self.answers), batch).item()}


COPY = core.RunConfig(task=Copying()).set(width=16, depth=1, positions="learned", lr=1e-2, warmup=5, steps=80)


class Study(core.Study):
    title = "Copying"
    experiments = {  # noqa: RUF012
        "copier": core.Model(book=COPY, quick=COPY, paper=COPY.set(width=64)),
        "lengths": core.Series("copier", lambda base, given: {n: base.set(length=n) for n in (2, 3)}, seeds=3),
    }


claim = core.claims_of("copying", departures="None.")


@claim("T1", "It copies.", topic="copying", paper="It does.")
def copies(study):
    lengths = study.series("lengths")
    point = [core.Measure(f"accuracy at {n}", core.final(runs, "accuracy")) >= 0.9 for n, runs in lengths.items()]
    return core.Finding(point, control="Chance is 25%.", runs=[run for runs in lengths.values() for run in runs])


PAPER = core.Paper({"copy": core.Recipe("Copy the first token.", COPY)}, {Study: {"T1": copies}})

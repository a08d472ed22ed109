"""Han et al.'s two tests, decodability and task vectors, with a task (a, b) as the concept."""

import torch
from torch import Tensor

from ..core.activations import answers, read
from ..core.analysis import by_label, decodability, shuffled
from ..core.model import Transformer
from .arithmetic import examples, line_of, tokens
from .data import Data
from .quantities import stream_points

TASKS, PROMPTS = 4, 400


def task_prompts(data: Data, name: str) -> tuple[Tensor, Tensor, Tensor]:
    """Triples [B, N, 3] of a set's first few tasks, on familiar inputs; those tasks; and which one each prompt has."""
    inputs, tasks = data.sets[data.familiar][:PROMPTS, :, :2], data.tasks[name][:TASKS].unique(dim=0)
    labels = torch.arange(len(inputs)) % len(tasks)
    return examples(tasks[labels], inputs, data.p, data.rule), tasks, labels


def query_states(model: Transformer, triples: Tensor) -> Tensor:
    """[points, B, D]: the residual stream at the last token, after each attention and each MLP."""
    return read(model, tokens(triples), stream_points(model), at=-1)


def steered(model: Transformer, triples: Tensor, point: str, shifts: Tensor) -> Tensor:
    """The model's last answers when `shifts` [B, D] are added to the last token's state."""

    def add(stream: Tensor) -> Tensor:
        return torch.cat([stream[:, :-1], stream[:, -1:] + shifts[:, None].to(stream)], 1)

    return answers(model, tokens(triples), {point: add})


def task_encoding(model: Transformer, data: Data, name: str) -> dict[str, Tensor]:
    """At each point of the stream, for a set's first four tasks, each beside the same with shuffled labels.

    `decodability` takes its neighbours from queries on other lines, since on one line the answer gives the task away.
    `switched` is how often the model gives another task's answer, where that differs, once the difference of the
    two tasks' mean states is added. The means come from other prompts.
    """
    triples, tasks, labels = task_prompts(data, name)
    states, lines = query_states(model, triples), line_of(triples[:, -1, :2], data.p)
    half = len(triples) // 2
    test, own = triples[half:], labels[half:]
    other = (own + 1 + torch.arange(len(own)) // len(tasks) % max(1, len(tasks) - 1)) % len(tasks)
    wanted = examples(tasks[other], test[:, -1:, :2], data.p, data.rule)[:, 0, 2]

    def switched(named: Tensor) -> Tensor:
        vectors = by_label(states[:, :half].mT, named).mT  # [points, tasks, D]
        said = [
            steered(model, test, point, means[other] - means[own])
            for point, means in zip(stream_points(model), vectors, strict=True)
        ]
        return (torch.stack(said) == wanted)[:, wanted != test[:, -1, 2]].float().mean(1)

    return {
        "decodability": decodability(states, labels, groups=lines).float().mean(1),
        "shuffled_decodability": decodability(states, shuffled(labels), groups=lines).float().mean(1),
        "switched": switched(labels[:half]),
        "shuffled_switched": switched(shuffled(labels[:half])),
    }

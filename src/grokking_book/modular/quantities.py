"""Where a model holds each quantity of ratio matching as a clock, and what turning that clock does."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..core import activations
from ..core.config import stream
from ..core.model import Transformer
from .arithmetic import by_logarithm, examples, logarithms, tokens
from .circles import main_frequencies
from .data import Data

SHOTS = 4
FITTED, TESTED = 2048, 256  # prompts
PROMPTS = 3  # a stream of randomness, after those of `splits`


class Prompts(NamedTuple):
    """Prompts whose query is a multiple of exactly one example."""

    tokens: Tensor  # [B, T]
    positions: dict[str, Tensor]  # [B], by the token's name
    logs: dict[str, Tensor]  # [B], by quantity
    turned: dict[str, Tensor]  # [B], by quantity: the answer if the model uses it, and it is one step larger


def draw_prompts(tasks: Tensor, p: int, shots: int, count: int, random: np.random.RandomState) -> Prompts:
    """Up to `count` prompts. A second example, if there is one, lies one step round from the query's line."""
    power, log, steps = by_logarithm(p), logarithms(p), p - 1
    others = 2 + random.rand(count, steps - 2).argsort(1)
    offsets = torch.tensor(np.hstack([np.tile([0, 1], (count, 1)), others])[:, :shots])
    line, query, *sizes = torch.tensor(random.randint(steps, size=(shots + 2, count), dtype=np.int64))
    log_x = torch.stack([*sizes, query], 1)
    log_y = log_x + line[:, None] + torch.cat([offsets, offsets[:, :1]], 1)
    triples = examples(tasks[torch.arange(count) % len(tasks)], power[torch.stack([log_x, log_y], -1) % steps], p)
    slopes = log[triples[..., 2]] - log_x
    logs = {
        "x": query,
        "y": query + line,
        "line": line,
        "slope": slopes[:, 0],
        "scale": query - log_x[:, 0],
        "answer": slopes[:, 0] + query,
    }
    turned = {name: logs["answer"] + 1 for name in logs if name != "line"}
    if shots > 1:  # else there is no other line to turn to
        turned["line"] = slopes[:, 1] + query
    order = torch.tensor(random.rand(count, shots).argsort(1))
    shown = torch.cat([triples.gather(1, order[..., None].expand(-1, -1, 3)), triples[:, -1:]], 1)
    last = torch.full((count,), 3 * shots + 1)
    positions = {"example's z": 3 * order.argmin(1) + 2, "query's x": last - 1, "query's y": last}
    kept = triples[:, :2, 2].all(1)  # zero has no logarithm
    return Prompts(
        tokens(shown)[kept],
        {name: values[kept] for name, values in positions.items()},
        {name: values[kept] % steps for name, values in logs.items()},
        {name: power[values[kept] % steps] for name, values in turned.items()},
    )


class Clock(NamedTuple):
    """A quantity's place in some states: a linear map from a state to its hands, and one back."""

    hands: Tensor  # [p - 1, F] complex, for each logarithm
    centre: Tensor  # [D]
    reader: Tensor  # [D, F] complex
    writer: Tensor  # [F, D] complex

    @classmethod
    def fit(cls, states: Tensor, logs: Tensor, frequencies: list[int], p: int) -> "Clock":
        """From states [B, D] and their logarithms. At -1, the clock should show nothing."""
        turns = torch.outer(torch.arange(p - 1), torch.tensor(frequencies))
        hands = torch.exp(2j * torch.pi / (p - 1) * turns)
        wanted = (hands[logs] * (logs >= 0)[:, None]).to(torch.cdouble)  # [B, F]
        centred = (states - states.mean(0)).double()
        overlap = centred.T.to(wanted) @ wanted  # [D, F]
        # The reader: least squares from states to hands, with a little ridge.
        spread = centred.T @ centred
        spread += (1e-4 * spread.diag().mean() + 1e-9) * torch.eye(len(spread))
        reader = torch.linalg.solve(spread.to(wanted), overlap)
        # The writer: how the state moves with each hand. A real state holds each frequency
        # twice, turning both ways, but for the one that only hops between two points.
        copies = torch.tensor([1 if 2 * f == p - 1 else 2 for f in frequencies])
        writer = (overlap.conj() * copies).T / (logs >= 0).sum().clamp(min=1)
        return cls(hands, states.mean(0), reader.to(hands), writer.to(hands))

    def _shown(self, states: Tensor) -> Tensor:
        return (states - self.centre).to(self.reader) @ self.reader

    def read(self, states: Tensor) -> Tensor:
        """The logarithm that each state [B, D] shows."""
        return (self._shown(states) @ self.hands.conj().T).real.argmax(-1)

    def turn(self, states: Tensor, steps: int = 1) -> Tensor:
        """The states with these hands moved on, whatever they show, and all else as it was."""
        change = self._shown(states) * (self.hands[steps % len(self.hands)] - 1)
        return states + (change @ self.writer).real


def stream_points(model: Transformer) -> list[str]:
    """The residual stream after each attention and each MLP, in order."""
    return [name for name in model.activation_names() if name.endswith(("resid_mid", "resid_post"))]


def point_name(point: str) -> str:
    """A point of the residual stream in words, such as "after attention 1" for `blocks.0.resid_mid`."""
    _, layer, kind = point.split(".")
    return f"after {'attention' if kind == 'resid_mid' else 'MLP'} {int(layer) + 1}"


def states_at(model: Transformer, prompts: Prompts, point: str, token: str) -> Tensor:
    return activations.read(model, prompts.tokens, [point])[
        0, torch.arange(len(prompts.tokens)), prompts.positions[token]
    ]


def answers_with(model: Transformer, prompts: Prompts, point: str, token: str, states: Tensor) -> Tensor:
    """The model's answers when one token's state is replaced."""
    place = torch.arange(len(states), device=model.device), prompts.positions[token].to(model.device)
    return activations.answers(
        model, prompts.tokens, {point: lambda stream: stream.index_put(place, states.to(stream))}
    )


def probe_prompts(data: Data, shots: int = SHOTS) -> tuple[Prompts, Prompts]:
    """Prompts to fit clocks on, with the familiar set's tasks, and to test them on, with the hardest's."""
    shots = min(shots, data.shots, data.p - 1)
    fitted, tested = (
        draw_prompts(data.tasks[name], data.p, shots, count, stream(0, PROMPTS, count))
        for name, count in ((data.familiar, FITTED), (data.hardest, TESTED))
    )
    return fitted, tested


def dial(model: Transformer, data: Data, quantity: str, token: str, point: str) -> Tensor:
    """How often the answer moves by each number of steps, for each turn: [turn, move]."""
    (fitted, tested), steps = probe_prompts(data), data.p - 1
    known, states = (states_at(model, one, point, token) for one in (fitted, tested))
    clock = Clock.fit(known, fitted.logs[quantity], main_frequencies(model), data.p)
    turned = (clock.turn(states, k) for k in range(steps))
    answers = torch.stack([answers_with(model, tested, point, token, one) for one in turned])
    moves = (logarithms(data.p)[answers] - tested.logs["answer"]) % steps
    return (F.one_hot(moves, steps) * (answers > 0)[..., None]).float().mean(1)


def clock_sites(model: Transformer, data: Data, shots: int = SHOTS) -> list[dict[str, Any]]:
    """A row for each token and point of the residual stream, with three shares of the prompts for each quantity.

    `read`: a linear probe for the quantity's clock gives its value. `turned`: after that clock is turned one
    step, the model gives the answer that it should if it computes with the quantity. `changed`: its answer
    is any other than it was. The clocks have the embeddings' frequencies.
    """
    (fitted, tested), frequencies = probe_prompts(data, shots), main_frequencies(model)
    rows = []
    for token in tested.positions:
        for point in stream_points(model):
            known, states = (states_at(model, prompts, point, token) for prompts in (fitted, tested))
            before = answers_with(model, tested, point, token, states)
            read, turned, changed = {}, {}, {}
            for name, logs in tested.logs.items():
                clock = Clock.fit(known, fitted.logs[name], frequencies, data.p)
                answers = answers_with(model, tested, point, token, clock.turn(states))
                read[name] = (clock.read(states) == logs).float().mean()
                if name in tested.turned:
                    turned[name] = (answers == tested.turned[name]).float().mean()
                changed[name] = (answers != before).float().mean()
            rows.append({"token": token, "point": point, "read": read, "turned": turned, "changed": changed})
    return rows

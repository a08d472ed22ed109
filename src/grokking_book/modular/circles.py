"""Rings in the embeddings and circles of circles in the heads, found by a score."""

import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.analysis import collect, pca
from ..core.model import Transformer
from .arithmetic import by_logarithm, inverses, logarithms, primitive_roots, tokens
from .data import Data
from .skills import GRID_SHOTS, explained

CONTEXTS = 6  # tasks and shot counts over which a head's picture is compared
OVERLAP = 0.3  # from this share of the big ring's radius, the small rings merge into a cloud


class Ring(NamedTuple):
    score: float  # the share of the variance that one circle explains
    frequency: int  # its turns as the logarithm, to the smallest base, goes once round
    radius: float


def ring(points: Tensor) -> Ring:
    """How well points [..., p - 1, 2], in logarithm order, circle at one steady rate.

    Each circle may have its own centre, size and starting angle.
    """
    count = points.shape[-2]
    circles = torch.view_as_complex(points.contiguous()).reshape(-1, count)
    power = torch.fft.fft(circles).abs().square().sum(0)  # at each frequency
    power[0] = 0  # where the centres are does not matter
    total = power.sum().clamp(min=1e-20)
    if count % 2 == 0:
        power[count // 2] = 0  # hopping between two points is no circle
    best = int(power.argmax())
    radius = (power[best] / len(circles)).sqrt() / count
    return Ring(float(power[best] / total), min(best, count - best), float(radius))


def base_for(frequency: int, p: int) -> int:
    """The base whose logarithms come closest to counting round a ring of this frequency in order."""
    log, turns = logarithms(p), math.gcd(frequency, p - 1)
    return next(
        (base for base in primitive_roots(p) if frequency * int(log[base]) % (p - 1) == turns), primitive_roots(p)[0]
    )


def head_outputs(model: Transformer, grid: Tensor) -> Tensor:
    """[layers, heads, p², 2E]: what each head writes at a query's x and y tokens, side by side.

    The paper uses vectors of the residual stream, 2D long. A head can write in only E directions, so
    these are the same points in an orthonormal basis of those.
    """
    z = collect(model, tokens(grid), "z", at=slice(-2, None))  # [layers, p², 2, H, E]
    blocks: list[Tensor] = [
        model.get_parameter(f"blocks.{n % model.config.depth}.attention.out.weight") for n in range(len(z))
    ]
    projections = torch.stack(blocks).detach().cpu().unflatten(2, (model.config.heads, -1)).transpose(1, 2)
    return torch.einsum("lqthe,lhfe->lhqtf", z, torch.linalg.qr(projections).R).flatten(3)


def nested_rings(plane: Tensor, p: int) -> tuple[Ring, Ring]:
    """For points [p², 2]: the big ring that x draws, and the small ones that y draws."""
    order = by_logarithm(p)
    points = plane.reshape(p, p, 2)[order][:, order]  # [log x, log y, 2]
    centres = points.mean(1)
    return ring(centres), ring(points)


def circle_score(big: Ring, small: Ring) -> float:
    """Near 1 only if both rings are round, and the big one really is the bigger."""
    return min(big.score, small.score, big.radius / max(small.radius, 1e-20))


def head_circles(model: Transformer, data: Data, contexts: int = CONTEXTS) -> list[dict[str, Any]]:
    """A row for each head, best first.

    Its `score` is the `circle_score` of its output in plain PCA.
    `stability` is the share of its variance that stays put when the task and the shot count change.
    """
    shots = [GRID_SHOTS, *(min(data.shots, 1 + index % 4) for index in range(1, contexts))]
    outputs = torch.stack([head_outputs(model, data.grid(count, index)) for index, count in enumerate(shots)])
    outputs = outputs - outputs.mean(3, keepdim=True)
    stability = outputs.mean(0).square().sum((2, 3)) / outputs.square().sum((3, 4)).mean(0).clamp(min=1e-20)
    rows = []
    for layer in range(model.config.layers):
        for head in range(model.config.heads):
            points, variance = pca(outputs[0, layer, head], 4)
            big, small = nested_rings(points[:, :2], data.p)
            rows.append(
                {
                    "layer": layer,
                    "head": head,
                    "score": circle_score(big, small),
                    "big": big._asdict(),
                    "small": small._asdict(),
                    "later": nested_rings(points[:, 2:], data.p)[0]._asdict(),
                    "variance": variance,
                    "stability": stability[layer, head],
                }
            )
    return sorted(rows, key=lambda row: -row["score"])


def ring_size(row: dict[str, Any]) -> float:
    """The small rings' radius as a share of the big one's, from a row of `head_circles`."""
    return row["small"]["radius"] / max(row["big"]["radius"], 1e-20)


def clearest(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Of the rows of `head_circles`, the best whose small rings stay apart; else simply the best."""
    return next((row for row in rows if ring_size(row) < OVERLAP), rows[0])


def spectrum(vectors: Tensor) -> Tensor:
    """The share of the variance of vectors [N, D], in the order given, at each frequency from 1 to N // 2."""
    power = torch.fft.fft(vectors, dim=0).abs().square().sum(1)
    index = torch.arange(len(power))
    folded = torch.zeros(len(power) // 2 + 1).index_add(0, torch.minimum(index, len(power) - index), power)[1:]
    return folded / folded.sum()


def embedding_rings(model: Transformer, data: Data) -> dict[str, Any]:
    """The number embeddings' spectrum in logarithm order and in counting order, and their plain PCA's ring."""
    embedding, order = model.embed.weight.detach().cpu(), by_logarithm(data.p)
    return {
        "spectrum": spectrum(embedding[order]),
        "counting_spectrum": spectrum(embedding),
        "ring": ring(pca(embedding, 2)[0][order])._asdict(),
    }


def main_frequencies(model: Transformer) -> list[int]:
    """The frequencies, in logarithm order, that have a tenth of the strongest one's share of the embeddings."""
    shares = spectrum(model.embed.weight.detach().cpu()[by_logarithm(model.shape.outputs)])
    return [index + 1 for index, share in enumerate(shares) if share >= shares.max() / 10]


def clock_progress(embedding: Tensor) -> dict[str, float]:
    """How far the similarity of two non-zero numbers' embeddings [p, D] depends only on their `ratio`.

    That is the share of the variance of their cosines that it explains: 1 for clocks of any frequencies.
    Their `difference` is the control.
    """
    p, unit = len(embedding), F.normalize(embedding[1:] - embedding[1:].mean(0), dim=1)
    m, n = 1 + (1 - torch.eye(p - 1)).nonzero().T
    cosines = (unit @ unit.T)[m - 1, n - 1]
    return {
        "ratio": float(explained(cosines, m * inverses(p)[n] % p)[0]),
        "difference": float(explained(cosines, (m - n) % p)[0]),
    }

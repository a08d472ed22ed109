"""The regression problems, and how they are written as tokens."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.config import stream
from .config import FAMILIES, RegressionConfig

Y_FLAG = 3.0  # marks a y token that repeats its x; about as large as the rest of it
LEAK = 0.1


@dataclass(frozen=True)
class Problems:
    x: Tensor  # [B, examples, dimensions]
    y: Tensor  # [B, examples]
    basis: Tensor  # [B]

    def first(self, count: int) -> "Problems":
        return Problems(self.x[:count], self.y[:count], self.basis[:count])

    def after(self, count: int) -> "Problems":
        return Problems(self.x[count:], self.y[count:], self.basis[count:])

    def where(self, chosen: Tensor) -> "Problems":
        return Problems(self.x[chosen], self.y[chosen], self.basis[chosen])

    def cut(self, examples: int) -> "Problems":
        return Problems(self.x[:, :examples], self.y[:, :examples], self.basis)


def names(config: RegressionConfig) -> list[str]:
    return list(FAMILIES) if config.mixture == "families" else [f"B{n}" for n in range(1, config.n_bases + 1)]


def bases(config: RegressionConfig) -> Tensor:
    """[bases, dimensions]: the variance of each weight, which is 0 outside a basis."""
    if config.mixture == "disjoint":
        return torch.eye(config.n_bases).repeat_interleave(config.rank, 1)
    if config.mixture == "dense":  # the control: y is as large, but the label says nothing about it
        return torch.full((config.n_bases, config.dimensions), 1 / config.n_bases)
    masks = torch.zeros(config.n_bases, config.dimensions)
    if config.mixture == "families":
        masks[:], masks[FAMILIES.index("sparse"), config.rank :] = 1, 0
        return masks
    random, half = stream(config.data_seed, 0), config.dimensions // 2
    chosen: dict[tuple[int, ...], bool] = {}
    while len(chosen) < config.n_bases:  # the first half of the bases lie in the first half of the coordinates
        start = half * (2 * len(chosen) >= config.n_bases)
        chosen[tuple(sorted(start + random.permutation(half)[: config.rank]))] = True
    return masks.scatter(1, torch.tensor([*chosen]), 1)


def outputs(config: RegressionConfig, x: Tensor, weights: Tensor, basis: Tensor) -> Tensor:
    """y without its noise. The weights [B, dimensions] are zero outside the basis."""
    if config.mixture == "families":
        return _family_outputs(config, x, weights, basis)
    return (x * weights[:, None]).sum(-1)


def _family_outputs(config: RegressionConfig, x: Tensor, weights: Tensor, basis: Tensor) -> Tensor:
    # Every family is scaled to the sparse one's mean square.
    weights = weights * (config.rank / (weights != 0).sum(1, keepdim=True)).sqrt()
    linear, square = ((part * weights[:, None]).sum(-1) for part in (x, x**2 / 3**0.5))
    leaky = F.leaky_relu(linear, LEAK) * (2 / (1 + LEAK**2)) ** 0.5
    return torch.stack([linear, linear, leaky, square], -1).take_along_dim(basis[:, None, None], -1)[..., 0]


def held_out(config: RegressionConfig) -> Problems:
    """The test sequences, which always follow the paper's distribution."""
    count = config.eval_size * config.n_bases

    def normal(purpose: int, *shape: int) -> Tensor:
        draws = stream(config.data_seed, purpose).randn(count, *shape)
        return torch.from_numpy(draws).float()

    basis = torch.arange(count) % config.n_bases  # the bases take turns
    x = normal(1, config.examples, config.dimensions)
    weights = normal(2, config.dimensions) * bases(config)[basis].sqrt()
    noise = config.noise * normal(3, config.examples)
    return Problems(x, outputs(config, x, weights, basis) + noise, basis)


def tokens(x: Tensor, y: Tensor, repeat_x: bool) -> Tensor:
    """x and y in turn, as vectors [B, 2 examples, ...]. The prediction of y is read at its x."""
    y = y[..., None]
    if repeat_x:
        pair = F.pad(x, (0, 2)), torch.cat([x, y, torch.full_like(y, Y_FLAG)], -1)
    else:
        pair = x, F.pad(y, (0, x.shape[-1] - 1))
    return torch.stack(pair, 2).flatten(1, 2)

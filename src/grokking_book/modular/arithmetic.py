"""Arithmetic modulo a prime: inverses, logarithms, and lines through the origin."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..errors import InputError

Rule = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]  # from a, b, x and y to z, before the modulus


def linear(a: Tensor, b: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The paper's rule."""
    return a * x + b * y


def is_prime(n: int) -> bool:
    return n > 1 and all(n % divisor for divisor in range(2, math.isqrt(n) + 1))


def pairs(p: int) -> Tensor:
    """All p² pairs [p², 2], ordered by the first number and then the second."""
    return torch.cartesian_prod(torch.arange(p), torch.arange(p))


def inverses(p: int) -> Tensor:
    """Entry n is 1/n mod p; entry 0 is 0."""
    return torch.tensor([0] + [pow(n, -1, p) for n in range(1, p)])


def primitive_roots(p: int) -> list[int]:
    """The bases whose powers visit every non-zero number."""
    powers = {base: {pow(base, k, p) for k in range(p - 1)} for base in range(1, p)}
    return [base for base, visited in powers.items() if len(visited) == p - 1]


def logarithms(p: int, base: int | None = None) -> Tensor:
    """Entry n is the k with base^k = n mod p. Zero has no logarithm, and gets -1."""
    roots = primitive_roots(p)
    base = roots[0] if base is None else base
    if base not in roots:
        problem = f"base={base} does not reach every number mod {p}."
        raise InputError(f"{problem} Choose from {roots}.")
    powers = [pow(base, k, p) for k in range(p - 1)]
    table = torch.full((p,), -1)
    table[powers] = torch.arange(p - 1)
    return table


def by_logarithm(p: int) -> Tensor:
    """The non-zero numbers, in the order of their logarithms to the smallest base."""
    return logarithms(p).argsort()[1:]


def line_of(inputs: Tensor, p: int) -> Tensor:
    """The line through the origin of each input [..., 2]: y/x, or p where x = 0, or p + 1 for (0, 0)."""
    x, y = inputs.unbind(-1)
    return torch.where(x > 0, y * inverses(p).to(x.device)[x] % p, p + (y == 0).long())


def examples(tasks: Tensor, inputs: Tensor, p: int, rule: Rule = linear) -> Tensor:
    """The triples (x, y, z) [..., N, 3] of tasks (a, b) [..., 2] at inputs [..., N, 2]."""
    z = rule(*torch.broadcast_tensors(*tasks[..., None, :].unbind(-1), *inputs.unbind(-1)))[..., None] % p
    return torch.cat([inputs.expand(*z.shape[:-1], 2), z], -1)


def query_grid(task: Tensor, context: Tensor, p: int, rule: Rule = linear) -> Tensor:
    """Triples [p², k + 1, 3]: a task's examples at k inputs, then each query in turn."""
    contexts = context.expand(p * p, -1, -1)  # [p², k, 2], all the same
    queries = pairs(p)[:, None]  # [p², 1, 2], all different
    return examples(task, torch.cat([contexts, queries], 1), p, rule)


def tokens(triples: Tensor) -> Tensor:
    """What the model reads: x y z x y z ... x y. The last z is only ever a target."""
    return triples.flatten(-2)[..., :-1]

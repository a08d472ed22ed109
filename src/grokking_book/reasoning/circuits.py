"""The logit lens and causal tracing. S[i, w] is the residual stream after block i at word w; S[0] is the embedding."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.activations import answers
from ..core.analysis import lens_ranks, planted, probe, states
from ..core.model import Transformer
from . import comparison, composition
from .config import ComparisonConfig, CompositionConfig, WorldConfig
from .world import Facts, World, choose

ITEMS = 300  # queries behind each measurement, as in the paper
# What the lens looks for, and at which word.
TARGETS = {"bridge": "r1", "r2": "r2", "v1": "e1", "v2": "e2", "labels": "a"}
CHAIN_SPLITS = ("id_test", "first_ood", "second_ood", "ood_test")


def spans(world: World, facts: Facts) -> dict[str, slice]:
    """The positions of each slot of a prompt, with those of the fixed words that follow it."""
    starts = {word: at[0] for word, at in world.positions(facts.format).items() if not word.startswith("<")}
    ends = [*list(starts.values())[1:], world.prompts(facts[:1]).shape[1]]
    return dict(zip(starts, map(slice, starts.values(), ends), strict=True))


def answer_length(world: World, facts: Facts) -> int:
    """The tokens in an answer, without the one that closes it."""
    return world.spell(facts, facts.format.answer).shape[1]


def decode(model: Transformer, prompts: Tensor, length: int) -> Tensor:
    """The model's answers [B, length], taking the likeliest token each time."""
    for _ in range(length):
        prompts = torch.cat([prompts, answers(model, prompts)[:, None]], 1)
    return prompts[:, -length:]


def perturbed(world: World, facts: Facts, word: str) -> Facts:
    """The same queries with one word replaced, so that the answer is another."""
    if isinstance(world.config, CompositionConfig):
        return composition.perturbed(world.config, facts, word)
    assert isinstance(world.config, ComparisonConfig)
    return comparison.perturbed(world.config, facts, word)


@torch.no_grad()
def mean_reciprocal_rank(model: Transformer, stream: Tensor, targets: Tensor) -> Tensor:
    """For each layer of the states [layers + 1, B, D], the mean of 1 / rank of `targets` [B]."""
    ranks = lens_ranks(model, stream, targets[:, None])
    return (1 / ranks).mean((1, 2))


@torch.no_grad()
def lens(model: Transformer, world: World, facts: Facts) -> dict[str, Tensor]:
    """Each target's mean reciprocal rank in S[0] to S[layers]; for an attribute's three labels, Recall@3.

    The lens reads a state as the next token, so it looks for a first name. `name_probe` reads the last name.
    """
    stream, positions, found = states(model, world.prompts(facts)), world.positions(facts.format), {}
    for target, word in TARGETS.items():
        if word not in positions:
            continue
        at = stream[:, :, positions[word][-1]]
        if target == "labels":
            three = [world.spell(facts.replace(label=3 * facts.slots["a"] + sign), "label") for sign in range(3)]
            found[target] = (lens_ranks(model, at, torch.cat(three, 1)) <= 3).float().mean((1, 2))
        else:
            found[target] = mean_reciprocal_rank(model, at, world.spell(facts, target)[:, 0])
    return found


def trace(model: Transformer, prompts: Tensor, others: Tensor, at: slice, length: int = 1) -> Tensor:
    """For each layer, the share of answers of `length` tokens that change when its states at `at` are `others`'."""
    normal = decode(model, prompts, length)
    donors = states(model, others)  # [layers + 1, B, T, D]
    shares = []
    for layer in range(len(donors)):
        with planted(model, donors, layer, at):
            shares.append((decode(model, prompts, length) != normal).any(1).float().mean())
    return torch.stack(shares)


def strengths(model: Transformer, world: World, facts: Facts) -> dict[str, Tensor]:
    """The paper's map: replace a word, and copy the states at that word's own positions."""
    found = {}
    for word, at in spans(world, facts).items():
        others = perturbed(world, facts, word)
        found[word] = trace(model, world.prompts(facts), world.prompts(others), at, answer_length(world, facts))
    return found


def wiring(model: Transformer, world: World, facts: Facts) -> dict[str, Any]:
    """For each replaced word, the strength of every state [layer, position] and link [layer, from, to].

    A link is traced in two passes. The first plants one state and notes what that does to a state one
    block up. The second plants only that changed state.
    """
    prompts = world.prompts(facts)
    normal, layers, length = decode(model, prompts, answer_length(world, facts)), model.config.layers, prompts.shape[1]

    def changed() -> Tensor:
        return (decode(model, prompts, normal.shape[1]) != normal).any(1).float().mean()

    found = {}
    for word, span in spans(world, facts).items():
        donors = states(model, world.prompts(perturbed(world, facts, word)))
        nodes, links = np.zeros((layers + 1, length)), np.zeros((layers, length, length))
        for layer, source in product(range(layers + 1), range(span.start, length)):
            with planted(model, donors, layer, slice(source, source + 1)):
                disturbed, nodes[layer, source] = states(model, prompts), changed()
            if layer < layers:
                for target in range(source, length):
                    with planted(model, disturbed, layer + 1, slice(target, target + 1)):
                        links[layer, source, target] = changed()
        found[word] = {"states": nodes, "links": links}
    return found


def transplant(model: Transformer, hosts: Tensor, donors: Tensor, wanted: Tensor, at: slice) -> Tensor:
    """For each layer, how often the hosts give `wanted` [B, tokens] when their states at `at` are the donors'."""
    stream = states(model, donors)
    shares = []
    for layer in range(len(stream)):
        with planted(model, stream, layer, at):
            shares.append((decode(model, hosts, wanted.shape[1]) == wanted).all(1).float().mean())
    return torch.stack(shares)


def bridge_swap(model: Transformer, world: World, hosts: Facts, donors: Facts, word: str = "r1") -> Tensor:
    """For each layer, how often a host answers as its donor should, once given the donor's state at `word`.

    A donor's host is a chain with the same r2 and another answer, so only the first hop is transplanted.
    """
    same, other = (hosts.slots[slot] == donors.slots[slot][:, None] for slot in ("r2", "t"))
    allowed = same & ~other
    donors = donors[allowed.any(1)]
    if not len(donors):
        return torch.full((model.config.layers + 1,), torch.nan)
    hosts = hosts[choose(world.config, allowed[allowed.any(1)])]
    wanted = world.spell(donors, "t")
    return transplant(model, world.prompts(hosts), world.prompts(donors), wanted, spans(world, donors)[word])


def name_probe(model: Transformer, world: World, facts: Facts) -> dict[str, list[float]]:
    """For each layer, how well a probe reads an entity's last token at r1, on facts that it was not fitted to."""
    stream, labels = states(model, world.prompts(facts))[:, :, -1], world.spell(facts, "t")[:, -1]
    cut = 3 * len(facts) // 4
    return {
        name: [probe((at[:cut], labels[:cut]), (at[cut:], labels[cut:]), shuffle) for at in stream]
        for name, shuffle in (("true", False), ("shuffled", True))
    }


def stored_as(config: WorldConfig, name: str) -> str:
    """The name of a stored analysis. Where answers have two tokens, the plain one may hold a trace of the first."""
    two_tokens = isinstance(config, CompositionConfig) and config.name_sharing
    return f"name_{name}" if two_tokens and name.startswith(("strength", "wiring", "swap")) else name


def measurements(world: World) -> dict[str, Callable[[Transformer], Any]]:
    """The analyses that are stored with a run. Rename one when its meaning changes."""
    tests = {split: world.sample(split, ITEMS) for split in CHAIN_SPLITS if len(world.splits.get(split, ()))}
    hosts = world.sample("train", 10 * ITEMS)
    found: dict[str, Callable[[Transformer], Any]] = {
        "lens": lambda model: {split: lens(model, world, facts) for split, facts in tests.items()},
        "wiring": lambda model: wiring(model, world, hosts[:ITEMS]),
    }
    if isinstance(world.config, CompositionConfig):
        found["swap"] = lambda model: {
            word: {split: bridge_swap(model, world, hosts, donors, word) for split, donors in tests.items()}
            for word in ("r1", "h")
        }
        found["name_probe"] = lambda model: name_probe(model, world, world.sample("id_atomic", 10 * ITEMS))
    return {stored_as(world.config, name): analysis for name, analysis in found.items()}

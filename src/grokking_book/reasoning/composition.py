"""The world of the composition task: a random graph, and the two-hop chains through it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..core.config import stream
from .config import SPLIT, CompositionConfig
from .world import Facts, Format, World, choose, entity_names

ATOMIC, CHAIN, IDENTITY = Format("h r1", "t"), Format("h r1 r2", "t"), Format("h", "t")


def every_chain(config: CompositionConfig) -> tuple[Facts, np.ndarray, np.ndarray]:
    """All the two-hop chains, shuffled, and whether each one's first and second facts are OOD."""
    relations, tails, ood = config.graph()
    # One shuffle serves every phi, so a larger phi only adds chains.
    order = stream(config.data_seed, SPLIT).permutation(config.inferences())
    # A chain is a head, one of its arrows, and one of the arrows from where that lands.
    head, first, second = np.unravel_index(order, (*tails.shape, config.out_degree))
    bridge = tails[head, first]
    slots = {
        "h": head,
        "bridge": bridge,
        "r1": relations[head, first],
        "r2": relations[bridge, second],
        "t": tails[bridge, second],
    }
    return Facts(CHAIN, slots), ood[head, first], ood[bridge, second]


def split_chains(config: CompositionConfig, id_facts: int) -> dict[str, Facts]:
    """The chains to train on, phi for each ID fact, and those of each test."""
    chains, first_ood, second_ood = every_chain(config)
    known = chains[~first_ood & ~second_ood]
    held = round(config.test_share * len(known))
    return {
        "train": known[held : held + round(config.phi * id_facts)],
        "id_test": known[:held],
        "ood_test": chains[first_ood & second_ood],
        "first_ood": chains[first_ood & ~second_ood],
        "second_ood": chains[~first_ood & second_ood],
    }


@lru_cache(maxsize=8)
def build(config: CompositionConfig) -> World:
    relations, tails, ood = config.graph()
    head, first = np.indices(tails.shape).reshape(2, -1)
    atomic = Facts(ATOMIC, {"h": head, "r1": relations[head, first], "t": tails[head, first]})
    splits = {"id_atomic": atomic[~ood.ravel()], "ood_atomic": atomic[ood.ravel()]}
    splits |= split_chains(config, len(splits["id_atomic"]))
    trained = ["id_atomic", "ood_atomic", "train"]
    if config.identity:
        trained.append("identity")
        splits["identity"] = Facts(IDENTITY, dict.fromkeys(("h", "t"), np.arange(config.n_entities)))
    words: dict[str, Sequence[str]] = dict.fromkeys(("h", "bridge", "t"), entity_names(config))
    words |= dict.fromkeys(("r1", "r2"), tuple(f"r{relation}" for relation in range(config.n_relations)))
    return World(config, words, splits, trained)


def perturbed(config: CompositionConfig, chains: Facts, word: str) -> Facts:
    """Chains with `word` replaced so that they lead elsewhere or nowhere. A new relation is an ID one."""
    relations, tails, ood = config.graph()
    lead = np.full((config.n_entities + 1, config.n_relations), -1)  # -1 is nowhere, and so is its row
    known = np.zeros(lead.shape, dtype=bool)
    np.put_along_axis(lead[:-1], relations, tails, 1)
    np.put_along_axis(known[:-1], relations, ~ood, 1)
    slots = {name: column[:, None] for name, column in chains.slots.items()}
    slots[word] = np.arange(config.n_entities if word == "h" else config.n_relations)[None]
    allowed = lead[lead[slots["h"], slots["r1"]], slots["r2"]] != slots["t"]
    if word != "h":
        allowed &= known[slots["h" if word == "r1" else "bridge"], slots[word]]
    return chains.replace(**{word: choose(config, allowed)})

import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grokking_book import reasoning
from grokking_book.core import InputError
from grokking_book.reasoning import ComparisonConfig, ComplexConfig, CompositionConfig, circuits
from grokking_book.reasoning.comparison import deducible

common = {"phi": st.floats(0.2, 1), "test_share": st.floats(0.05, 0.3), "data_seed": st.integers(0, 999)}
graphs = st.builds(
    CompositionConfig,
    n_entities=st.integers(9, 30),
    n_relations=st.integers(6, 9),
    out_degree=st.integers(4, 6),
    ood_share=st.floats(0.1, 0.3),
    name_sharing=st.sampled_from([0, 2, 3]),
    **common,
)
sizes = {"n_entities": st.integers(15, 30), "n_attributes": st.integers(2, 3), "n_values": st.integers(2, 6)}
tables = st.builds(ComparisonConfig, ood_share=st.floats(0.2, 0.4), **sizes, **common)
searches = st.builds(ComplexConfig, ood_share=st.just(0.3), mixed_share=st.floats(0.1, 0.3), **sizes, **common)


def rows(facts, names):
    return list(zip(*(facts.slots[name].tolist() for name in names.split()), strict=True))


def stated(world, split, key, value):
    return dict(zip(rows(world[split], key), world[split].slots[value].tolist(), strict=True))


KINDS = {"train": (0, 0), "id_test": (0, 0), "first_ood": (1, 0), "second_ood": (0, 1), "ood_test": (1, 1)}


@given(graphs)
def test_every_chain_follows_from_two_facts_of_the_right_kinds(config):
    world = config.build().world
    known, ood = (stated(world, split, "h r1", "t") for split in ("id_atomic", "ood_atomic"))
    assert len(known | ood) == len(known) + len(ood) == config.n_entities * config.out_degree
    for split, (first, second) in KINDS.items():
        for h, r1, r2, bridge, t in rows(world[split], "h r1 r2 bridge t"):
            assert ((ood if first else known)[h, r1], (ood if second else known)[bridge, r2]) == (bridge, t)
    assert len(world["train"]) == round(config.phi * len(known))


@given(tables | searches)
def test_every_comparison_follows_from_two_values_of_the_right_kinds(config):
    world = config.build().world
    known, ood = (stated(world, split, "a e1", "v1") for split in ("id_atomic", "ood_atomic"))
    for split, (first, second) in (KINDS | {"hard": (1, 1)}).items():
        for a, e1, e2, label in rows(world[split], "a e1 e2 label") if split in world.splits else ():
            v1, v2 = (ood if first else known)[a, e1], (ood if second else known)[a, e2]
            assert label == 3 * a + (v1 >= v2) + (v1 > v2)


@given(graphs | tables | searches)
def test_no_test_prompt_is_trained_on(config):
    task = config.build()
    world = task.world
    prompts = {split: list(map(tuple, world.prompts(facts).tolist())) for split, facts in world.splits.items()}
    assert all(len(set(found)) == len(found) for found in prompts.values())
    for split in world.splits.keys() - set(world.trained):
        for prompt in prompts[split][:200]:
            assert not (task.inputs[:, : len(prompt)] == torch.tensor(prompt)).all(1).any()


@given(tables)
def test_a_test_pair_is_not_trained_in_the_other_order(config):
    world = config.build().world
    assert not set(rows(world["id_test"], "a e2 e1")) & set(rows(world["train"], "a e1 e2"))


def settled(edges, one, two):
    """Whether some (larger, smaller, strictly) edges fix the order of two entities, by a plain search."""

    def reach(start):
        found, queue = set(), [(start, False)]
        while queue:
            if (here := queue.pop()) not in found:
                found.add(here)
                queue += [(low, here[1] or strict) for high, low, strict in edges if high == here[0]]
        return found

    down, up = reach(one), reach(two)
    return (two, True) in down or (one, True) in up or ((two, False) in down and (one, False) in up)


def edges_of(triples):
    both = [edge for e1, e2, gap in triples for edge in ((e1, e2, gap), (e2, e1, -gap))]
    return {(high, low, gap > 0) for high, low, gap in both if gap >= 0}


def test_hard_queries_need_the_values_and_a_search():
    config = ComplexConfig(n_entities=40, n_attributes=2, n_values=4, ood_share=0.4, mixed_share=0.1, phi=0.5)
    world = config.build().world
    assert world.trained == ("id_atomic", "train", "mixed_train")
    assert len(set(np.bincount(world["hard"].slots["label"] % 3))) == 1
    assert len(world["hard"]) > 10
    for a, one, two in rows(world["hard"], "a e1 e2"):
        seen = [row for split in ("train", "mixed_train") for row in rows(world[split], "a e1 e2 v1 v2") if row[0] == a]
        compared = edges_of((e1, e2, v1 - v2) for _, e1, e2, v1, v2 in seen)
        values = [(e, v) for b, e, v in rows(world["id_atomic"], "a e1 v1") if b == a]
        ordered = edges_of((e1, e2, v1 - v2) for e1, v1 in values for e2, v2 in values)
        assert settled(compared | ordered, one, two)
        assert not settled(compared, one, two)


def test_two_entities_above_a_third_are_not_ordered():
    signs = np.full((3, 3), np.nan)
    signs[0, 2] = signs[1, 2] = 1
    assert (deducible(signs)[0, 1], deducible(signs)[2, 0]) == (False, True)


@pytest.mark.parametrize("recipe", ["composition", "comparison"])
def test_too_large_a_phi_is_refused_with_the_largest(recipe):
    config = reasoning.RECIPES[recipe].config
    with pytest.raises(InputError, match="phi=500") as refusal:
        config.set(phi=500)
    largest = float(re.search(r"at most ([\d.]+\d)", str(refusal.value))[1])
    assert config.set(phi=largest).task.phi == largest
    with pytest.raises(InputError):
        config.set(phi=largest + 0.02)


@given(graphs)
def test_names_are_distinct(config):
    world = config.build().world
    everyone = world["id_atomic"].replace(h=np.arange(config.n_entities))
    names = world.spell(everyone, "h")
    assert len(names.unique(dim=0)) == config.n_entities
    assert names.shape[1] == (2 if config.name_sharing else 1)


@pytest.mark.parametrize(
    ("recipe", "split", "pattern"),
    [
        ("composition", "id_atomic", r"e\d+ r\d+ → e\d+ </a>"),
        ("composition", "train", r"e\d+ r\d+ r\d+ → e\d+ </a>"),
        ("comparison", "id_atomic", r"e\d+ a\d+ → v\d+ </a>"),
        ("comparison", "train", r"(a\d+) <q> e\d+ <mask> e\d+ → \1[<=>] </a>"),
    ],
)
def test_the_papers_formats(recipe, split, pattern):
    order = {"attribute_first": False} if recipe == "comparison" else {}
    world = reasoning.RECIPES[recipe].config.set(end_token=True, **order).task.build().world
    assert all(re.fullmatch(pattern, line) for line in world.read(world[split][:20]))


@pytest.mark.parametrize("recipe", ["composition", "composition-shared", "composition-dense", "comparison", "complex"])
def test_the_books_test_splits_are_large_enough(recipe):
    world = reasoning.RECIPES[recipe].config.task.build().world
    assert min(len(facts) for split, facts in world.splits.items() if not split.endswith("atomic")) >= 300


@pytest.mark.parametrize("word", ["h", "r1", "r2"])
def test_a_perturbed_chain_ends_elsewhere(word):
    world = reasoning.RECIPES["composition"].config.task.build().world
    lead = stated(world, "id_atomic", "h r1", "t") | stated(world, "ood_atomic", "h r1", "t")
    changed = circuits.perturbed(world, world.sample("train", 300), word)
    assert all(lead[lead[h, r1], r2] != t for h, r1, r2, t in rows(changed, "h r1 r2 t"))


@pytest.mark.parametrize("word", ["a", "e1", "e2"])
def test_a_perturbed_comparison_has_another_label(word):
    world = reasoning.RECIPES["comparison"].config.task.build().world
    value = stated(world, "id_atomic", "a e1", "v1") | stated(world, "ood_atomic", "a e1", "v1")
    changed = circuits.perturbed(world, world.sample("train", 300), word)
    for a, e1, e2, label in rows(changed, "a e1 e2 label"):
        assert 3 * a + 1 + np.sign(value[a, e1] - value[a, e2]) != label

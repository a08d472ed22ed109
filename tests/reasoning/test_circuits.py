"""The analyses, on a model whose circuit is written by hand and so is known."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from grokking_book import reasoning
from grokking_book.core import ModelConfig, Transformer, get_run
from grokking_book.reasoning import circuits, curves

CONFIG = reasoning.CompositionConfig(
    n_entities=20, n_relations=6, out_degree=6, phi=2, ood_share=0.3, test_share=0.2, end_token=False
)
TASK = CONFIG.build()
WORLD, QUERIES = TASK.world, TASK.world.sample("train", 100)


class Hop(torch.nn.Module):
    """Replace the token at `position` by where it leads from the token before it. States are one-hot."""

    def __init__(self, position, splits):
        super().__init__()
        self.position, self.lead = position, torch.full((26, 26), 25)  # an unknown fact leads to no entity
        for split in splits:
            self.lead[tuple(WORLD.prompts(WORLD[split]).T)] = WORLD.answers(WORLD[split])[:, 0]

    def forward(self, x, turn, at, tap):
        x = tap("resid_pre", x).clone()
        if self.position is not None and self.position < x.shape[1]:
            before, here = x[:, self.position - 1].argmax(-1), x[:, self.position].argmax(-1)
            x[:, self.position] = F.one_hot(self.lead[before, here], 32).float()
        return tap("resid_post", x[:, at])


@pytest.fixture(scope="module")
def model():
    """Block 1 finds the bridge, block 2 waits, and block 3 takes a second hop that knows only ID facts."""
    model = Transformer(ModelConfig(width=32, depth=3), TASK.shape).requires_grad_(False)
    model.embed.weight.copy_(torch.eye(26, 32))
    model.blocks = torch.nn.ModuleList([Hop(1, ["id_atomic", "ood_atomic"]), Hop(None, []), Hop(2, ["id_atomic"])])
    return model


def test_accuracy(model):
    metrics = TASK.evaluate(model, final=True)
    assert {split: metrics[split] for split in WORLD.splits} == dict.fromkeys(WORLD.splits, 1) | dict.fromkeys(
        ("second_ood", "ood_test"), 0
    )


def test_tracing_finds_the_known_states(model):
    found = {word: values.tolist() for word, values in circuits.strengths(model, WORLD, QUERIES).items()}
    assert found == {"h": [1, 0, 0, 0], "r1": [1, 1, 1, 0], "r2": [1, 1, 1, 1]}


def test_tracing_a_run_with_itself_changes_nothing(model):
    prompts = WORLD.prompts(QUERIES)
    assert not circuits.trace(model, prompts, prompts, slice(None)).any()


def test_wiring_finds_the_known_links(model):
    wiring = circuits.wiring(model, WORLD, QUERIES)
    assert {word: np.argwhere(found["links"] > 0).tolist() for word, found in wiring.items()} == {
        "h": [[0, 0, 1], [1, 1, 1], [2, 1, 2]],
        "r1": [[0, 1, 1], [1, 1, 1], [2, 1, 2]],
        "r2": [[0, 2, 2], [1, 2, 2], [2, 2, 2]],
    }


def test_the_lens_reads_the_known_contents(model):
    found = circuits.lens(model, WORLD, QUERIES)
    assert (found["bridge"] == 1).tolist() == [False, True, True, True]
    assert (found["r2"] == 1).tolist() == [True, True, True, False]


def test_a_planted_bridge_works_unless_the_second_fact_is_ood(model):
    swap = TASK.measurements()["swap"](model)
    assert {split: shares[2].item() for split, shares in swap["r1"].items()} == {
        "id_test": 1,
        "first_ood": 1,
        "second_ood": 0,
        "ood_test": 0,
    }
    assert not swap["h"]["id_test"][1:].any()


NAMES = CONFIG.model_copy(update={"name_sharing": 2}).build()


class LastName(torch.nn.Module):
    """Always begin with token 0, and then give the head's last name. So only a second token can change."""

    def forward(self, x, turn, at, tap):
        x = tap("resid_pre", x).clone()
        x[:, 3], x[:, 4:] = F.one_hot(torch.tensor(0), 32), x[:, 1:2]
        return tap("resid_post", x[:, at])


def test_a_name_of_two_tokens_is_traced_whole():
    model = Transformer(ModelConfig(width=32, depth=1), NAMES.shape).requires_grad_(False)
    model.embed.weight.copy_(torch.eye(NAMES.shape.inputs, 32))
    model.blocks = torch.nn.ModuleList([LastName()])
    world, queries = NAMES.world, NAMES.world.sample("train", 100)
    prompts, others = world.prompts(queries), world.prompts(circuits.perturbed(world, queries, "h"))
    share = (prompts[:, 1] != others[:, 1]).float().mean().item()
    assert 0.5 < share < 1
    assert circuits.strengths(model, world, queries)["h"].tolist() == [share, 0]
    assert circuits.wiring(model, world, queries)["h"]["states"].tolist() == [[0, share, 0, 0], [0, 0, 0, 0]]
    wanted = F.pad(others[:, 1:2], (1, 0))
    assert circuits.transplant(model, prompts, others, wanted, slice(0, 2)).tolist() == pytest.approx([1, 1 - share])


def test_traces_of_whole_names_are_stored_under_names_of_their_own():
    brief = {"steps": 1, "warmup": 0, "evaluations": 1, "snapshots": [], "width": 16, "heads": 2, "n_entities": 20}
    run = get_run(reasoning.RECIPES["composition"].config.set(**brief, name_sharing=2))
    assert run.task.measurements().keys() == {"lens", "name_wiring", "name_swap", "name_probe"}
    assert not any(name.startswith("strength/") for name in run.history)
    assert curves.by_layer(run, "strength/h")[-1, 0] == run.metrics["name_strength/h/0"]

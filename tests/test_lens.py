import importlib.util

import pytest
import torch

from grokking_book import catalogue, core
from grokking_book.lens import to_transformer_lens

TOKENS = core.Shape(11, 11, 9)


def random_model(shape=TOKENS, **settings):
    """With no weight left at 0 or 1, so that each one matters."""
    torch.manual_seed(0)
    model = core.Transformer(core.ModelConfig(width=16, heads=2, **settings), shape).eval().requires_grad_(False)
    for weight in model.parameters():
        weight.add_(0.3 * torch.randn_like(weight))
    return model


def inputs_for(shape):
    random, size = torch.Generator().manual_seed(0), (3, shape.context)
    if shape.vectors:
        return torch.randn(*size, shape.inputs, generator=random)
    return torch.randint(shape.inputs, size, generator=random)


def assert_same(model, bridge):
    inputs = inputs_for(model.shape)
    for part in (inputs, inputs[:, :2]):
        theirs = bridge(part @ bridge.W_E if model.shape.vectors else part)
        torch.testing.assert_close(theirs, model(part), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"positions": "learned", "roles": 3},
        {"roles": 3, "rotary_speed": 2.5, "rotary_base": 30},
        {"rotary_speed": 0.4, "tied": False, "shape": core.Shape(11, 5, 9)},
        {"mlp": "gelu", "norm_bias": True, "dropout": 0.3},
        {"mlp": "swiglu", "mlp_ratio": 3, "loops": 3},
        {"mlp": "none"},
        {"reembed": True},  # which does nothing without loops
        {"shape": core.Shape(5, 1, 9, vectors=True)},
    ],
    ids=str,
)
def test_the_logits_are_the_same(settings):
    model = random_model(**settings)
    assert_same(model, to_transformer_lens(model))


@pytest.mark.parametrize("recipe", ["modular", "composition", "regression"])
def test_a_shipped_run_converts(recipe):
    run = core.find_run(catalogue.RECIPES[recipe].config, weights=True)
    assert_same(run.model(), to_transformer_lens(run))


def test_its_cache_holds_our_activations_and_its_weights_are_its_own():
    model, tokens = random_model(roles=3, rotary_speed=2), inputs_for(TOKENS)
    before, random = model(tokens), torch.get_rng_state()
    bridge = to_transformer_lens(model)
    assert torch.equal(random, torch.get_rng_state())
    ours, theirs = core.run_with_cache(model, tokens)[1], bridge.run_with_cache(tokens)[1]
    torch.testing.assert_close(theirs["blocks.1.attn.hook_pattern"], ours["blocks.1.pattern"])
    torch.testing.assert_close(theirs["hook_embed"] + theirs["hook_pos_embed"], ours["blocks.0.resid_pre"])
    for weight in bridge.parameters():
        weight.data.zero_()
    assert torch.equal(model(tokens), before)


def test_what_cannot_be_converted_is_refused_by_name(tiny, monkeypatch):
    with pytest.raises(core.InputError, match="reembed=true"):
        to_transformer_lens(random_model(loops=2, reembed=True))
    with pytest.raises(core.InputError, match="not a RunConfig"):
        to_transformer_lens(tiny)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(core.InputError, match="extra `lens`"):
        to_transformer_lens(random_model())

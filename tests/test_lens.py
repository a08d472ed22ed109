import copy
import importlib.util

import pytest
import torch

from grokking_book import catalogue, core
from grokking_book.lens import to_transformer_lens

TOKENS, VECTORS = core.Shape(11, 11, 9), core.Shape(5, 1, 9, vectors=True)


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
        {"shape": VECTORS},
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


KINDS = [{}, {"roles": 3, "mlp": "swiglu"}, {"mlp": "none", "positions": "learned"}, {"shape": VECTORS, "roles": 3}]
OURS = {  # our name for each of its hooks that has one
    **{f"hook_{name}": name for name in ("resid_pre", "attn_out", "resid_mid", "mlp_out", "resid_post")},
    **{f"attn.hook_{name}": name for name in ("v", "pattern", "z")},
    "mlp.hook_post": "mlp_post",
}


def bent(activation, hook=None):
    return activation.flip(1) if activation.is_floating_point() else activation * 0


def converted(settings):
    """A model and its inputs, and the bridge and its own."""
    model = random_model(**settings)
    inputs, bridge = inputs_for(model.shape), to_transformer_lens(model)
    return model, inputs, bridge, inputs @ bridge.W_E if model.shape.vectors else inputs


@pytest.mark.parametrize("settings", KINDS, ids=str)
def test_every_hook_is_live_or_refuses(settings):
    _, _, bridge, inputs = converted(settings)
    plain, cache = bridge.run_with_cache(inputs)
    for name in bridge.hook_dict:
        if name in cache:
            changed = bridge.run_with_hooks(inputs, fwd_hooks=[(name, bent)])
            assert not torch.allclose(changed, plain, atol=1e-3), name
        else:
            with pytest.raises(ValueError, match="set_use_"):
                bridge.run_with_hooks(inputs, fwd_hooks=[(name, bent)])
    for name in ("hook_attn_scores", "hook_rot_q", "hook_rot_k"):
        with pytest.raises(KeyError, match=name):
            bridge.run_with_hooks(inputs, fwd_hooks=[(f"blocks.0.attn.{name}", bent)])


@pytest.mark.parametrize("settings", KINDS, ids=str)
def test_a_hook_reads_and_changes_what_ours_does(settings):
    model, inputs, bridge, given = converted(settings)
    bridge = copy.deepcopy(bridge)  # whose hooks must be its own
    ours, theirs = core.run_with_cache(model, inputs)[1], bridge.run_with_cache(given)[1]
    unrotated = {"attn.hook_q": "q", "attn.hook_k": "k"} if model.turn is None else {}
    for hook, point in (OURS | unrotated).items():
        if (name := f"blocks.0.{point}") in ours:
            torch.testing.assert_close(theirs[f"blocks.0.{hook}"], ours[name], atol=1e-4, rtol=0)
            changed = bridge.run_with_hooks(given, fwd_hooks=[(f"blocks.0.{hook}", bent)])
            with core.hooks(model, {name: bent}):
                torch.testing.assert_close(changed, model(inputs), atol=1e-4, rtol=0)


def test_compatibility_mode_keeps_the_probabilities_and_the_hooks_or_refuses():
    model, tokens, bridge, _ = converted({"roles": 3, "rotary_speed": 2})
    bridge.enable_compatibility_mode()
    assert "blocks.0.attn.hook_attn_scores" not in bridge.hook_dict
    changed = bridge.run_with_hooks(tokens, fwd_hooks=[("blocks.0.hook_resid_mid", bent)])
    with core.hooks(model, {"blocks.0.resid_mid": bent}):
        torch.testing.assert_close(changed.softmax(-1), model(tokens).softmax(-1), atol=1e-4, rtol=0)
    with pytest.raises(RuntimeError, match="compatibility mode"):
        to_transformer_lens(random_model(VECTORS)).enable_compatibility_mode()


@pytest.mark.parametrize(
    ("settings", "loads"),
    [({}, True), ({"positions": "learned"}, True), ({"rotary_speed": 3}, False), ({"roles": 3}, False)],
    ids=str,
)
def test_saved_weights_give_the_same_logits_or_do_not_load(settings, loads):
    model, _, bridge, _ = converted(settings)
    from_config = type(bridge).boot_native(bridge.cfg).eval()
    if loads:
        from_config.load_state_dict(bridge.state_dict())
        assert_same(model, from_config)
    else:
        with pytest.raises(RuntimeError, match="rotary"):
            from_config.load_state_dict(bridge.state_dict())
    untrained = to_transformer_lens(core.Transformer(model.config, model.shape))
    untrained.load_state_dict(bridge.state_dict())
    assert_same(model, untrained)


def test_what_cannot_be_converted_is_refused_by_name(tiny, monkeypatch):
    with pytest.raises(core.InputError, match="reembed=true"):
        to_transformer_lens(random_model(loops=2, reembed=True))
    with pytest.raises(core.InputError, match="not a RunConfig"):
        to_transformer_lens(tiny)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(core.InputError, match="extra `lens`"):
        to_transformer_lens(random_model())

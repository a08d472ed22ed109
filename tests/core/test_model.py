import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grokking_book.core import InputError, ModelConfig, Shape, Transformer, hooks, patch, run_with_cache
from grokking_book.core.machine import prefixes

configs = st.builds(
    ModelConfig,
    width=st.just(16),
    depth=st.integers(1, 2),
    loops=st.integers(1, 2),
    heads=st.sampled_from([1, 2]),
    mlp=st.sampled_from(["relu", "gelu", "swiglu", "none"]),
    positions=st.sampled_from(["rotary", "learned"]),
    roles=st.sampled_from([0, 3]),
    tied=st.booleans(),
    norm_bias=st.booleans(),
    init_std=st.just(0.3),
    embed_std=st.just(0.3),
)


def build(config=None, vectors=False, length=11):
    torch.manual_seed(0)
    model = Transformer(config or ModelConfig(width=16, init_std=0.3), Shape(7, 7, length, vectors)).eval()
    return model, torch.randn(3, length, 7) if vectors else torch.randint(7, (3, length))


@given(
    configs,
    st.booleans(),
    st.sampled_from([slice(None), slice(1, None, 3), slice(-1, None)]),
    st.sampled_from([11, 140]),
)
def test_the_fast_path_equals_the_hooked_path(config, vectors, at, length):
    model, inputs = build(config, vectors, length)
    fast = model(inputs, at)
    with hooks(model, {"blocks.0.pattern": lambda pattern: None}):
        hooked = model(inputs)[:, at]
    torch.testing.assert_close(fast, hooked, atol=1e-4, rtol=1e-4)
    weights = list(model.parameters())
    gradients = [torch.autograd.grad(outputs.square().mean(), weights) for outputs in (fast, hooked)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@given(configs, st.sampled_from([slice(None), slice(1, None, 3), slice(-1, None)]), st.integers(2, prefixes.LONGEST))
def test_computing_each_prefix_once_changes_no_output_or_gradient(config, at, length):
    model, _ = build(config.model_copy(update={"positions": "learned", "roles": 0}), length=length)
    assert prefixes.suits(model)
    inputs = torch.randint(3, (20, length))
    found = prefixes.forward(model, inputs, at), model(inputs, at)
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
    weights, slopes = list(model.parameters()), torch.randn_like(found[0])
    gradients = [torch.autograd.grad((outputs * slopes).mean(), weights) for outputs in found]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_in_bfloat16_shared_prefixes_round_the_gradient_about_as_much_as_the_model_does():
    model, _ = build(ModelConfig(width=32, heads=2, positions="learned"), length=3)
    inputs = torch.randint(3, (256, 3), generator=torch.Generator().manual_seed(0))

    def gradient(forward, half):
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            outputs = forward(inputs, slice(-1, None))
        loss = outputs.float().log_softmax(-1)[:, 0].gather(1, inputs[:, :1]).mean()
        return torch.cat([one.flatten() for one in torch.autograd.grad(loss, list(model.parameters()))])

    exact = gradient(model, False)
    plain, shared = ((gradient(one, True) - exact).norm() for one in (model, lambda *x: prefixes.forward(model, *x)))
    assert shared < 3 * plain


@pytest.mark.parametrize("change", [{"dropout": 0.1}, {"positions": "rotary"}, {"roles": 3}, {"reembed": True}])
def test_prefixes_are_not_shared_by_a_model_that_they_would_change(change):
    model, _ = build(ModelConfig(**{"width": 16, "loops": 2, "positions": "learned"} | change), length=3)
    assert not prefixes.suits(model)


@given(configs, st.integers(1, 10))
def test_a_token_changes_no_earlier_output(config, position):
    model, inputs = build(config)
    changed = inputs.clone()
    changed[:, position] = (inputs[:, position] + 1) % 7
    torch.testing.assert_close(model(inputs)[:, :position], model(changed)[:, :position])
    assert not torch.allclose(model(inputs)[:, position], model(changed)[:, position])


@given(configs)
def test_patching_a_run_with_itself_changes_nothing(config):
    model, inputs = build(config)
    outputs, cache = run_with_cache(model, inputs)
    assert list(cache) == model.activation_names()
    with hooks(model, {name: patch(value) for name, value in cache.items()}):
        torch.testing.assert_close(model(inputs), outputs)


def test_patching_in_another_runs_stream_gives_its_output():
    model, inputs = build()
    outputs, cache = run_with_cache(model, inputs.flip(0))
    with hooks(model, {"blocks.0.resid_post": patch(cache["blocks.0.resid_post"][:1], np.s_[:1])}):
        patched = model(inputs)
    torch.testing.assert_close(patched[0], outputs[0])
    torch.testing.assert_close(patched[2], model(inputs)[2])


def test_rotary_attention_depends_on_distance_alone():
    model, inputs = build()
    _, cache = run_with_cache(model, torch.zeros_like(inputs))
    scores = torch.einsum("qe,ke->qk", cache["blocks.0.q"][0, :, 0], cache["blocks.0.k"][0, :, 0])
    torch.testing.assert_close(scores[1:, 1:], scores[:-1, :-1], atol=1e-4, rtol=1e-4)
    assert scores[0].std() > 0.01


def test_a_looped_model_is_a_deeper_one_with_shared_blocks():
    looped, inputs = build(ModelConfig(width=16, depth=2, loops=2, init_std=0.3))
    unrolled, _ = build(ModelConfig(width=16, depth=4))
    unrolled.embed, unrolled.blocks = looped.embed, torch.nn.ModuleList([*looped.blocks] * 2)
    torch.testing.assert_close(looped(inputs), unrolled(inputs))


def test_dropout_acts_only_in_training():
    model, inputs = build(ModelConfig(width=16, dropout=0.5))
    assert torch.equal(model(inputs), model(inputs))
    assert not torch.equal(model.train()(inputs), model(inputs))


def test_hooks_nest_and_leave_nothing_after_an_error():
    model, inputs = build()
    clean, name = model(inputs), "blocks.0.mlp_out"
    with hooks(model, {name: patch(1.0)}):
        with hooks(model, {name: lambda value: 3 * value}):
            assert (run_with_cache(model, inputs, [name])[1][name] == 3).all()
        with pytest.raises(ZeroDivisionError), hooks(model, {name: lambda value: 1 / 0}):
            model(inputs)
        assert (run_with_cache(model, inputs, [name])[1][name] == 1).all()
    assert torch.equal(model(inputs), clean)


def test_a_misspelt_activation_is_refused():
    model, inputs = build()
    with pytest.raises(InputError, match=r"Did you mean 'blocks\.0\.pattern'"):
        run_with_cache(model, inputs, ["blocks.0.patern"])


def test_a_cached_activation_is_changed_by_nothing_that_comes_later():
    model, inputs = build()
    output, same_tensor = "blocks.0.resid_post", "blocks.1.resid_pre"
    _, clean = run_with_cache(model, inputs)
    with hooks(model, {same_tensor: lambda stream: stream.mul_(2)}):
        _, doubled = run_with_cache(model, inputs)
    assert torch.equal(doubled[output], clean[output])
    assert torch.equal(doubled[same_tensor], 2 * clean[output])
    clean[same_tensor].zero_()
    assert torch.equal(doubled[output], clean[output])

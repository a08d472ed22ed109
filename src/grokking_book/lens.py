"""A trained model as a TransformerLens model (https://github.com/TransformerLensOrg/TransformerLens)."""

import importlib.util
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .core.model import Transformer
from .core.store.run import Run
from .errors import InputError

# TransformerLens lists these, but its attention never fires them, except to give the pattern as the scores.
FALSE_HOOKS = ("hook_attn_scores", "hook_rot_q", "hook_rot_k", "hook_hidden_states")


def to_transformer_lens(source: Run | Transformer) -> Any:
    """A `TransformerBridge` with the same outputs as a model, or as a run's last one. It needs the extra `lens`.

    Loops are unrolled and tied weights are copied. A model that reads vectors takes `vectors @ bridge.W_E`.
    """
    if not isinstance(source, Run | Transformer):
        raise InputError(f"Give a run or its model, not a {type(source).__name__}. get_run gives a config's run.")
    model = source.model() if isinstance(source, Run) else source
    if model.config.reembed and model.config.loops > 1:
        raise InputError("TransformerLens cannot express reembed=true: nothing comes between its blocks.")
    if not importlib.util.find_spec("transformer_lens"):
        raise InputError("This needs TransformerLens, from the extra `lens`. Run `pip install transformer-lens`.")
    from transformer_lens import TransformerBridgeConfig
    from transformer_lens.model_bridge.sources import build_bridge_from_module
    from transformer_lens.model_bridge.sources.native.model import NativeModel, NativeRotary

    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        weights = _weights(model)
        config = TransformerBridgeConfig(**_settings(model, weights))
        native = NativeModel(config)
        # Our linear layers have no biases, and our norms may have none.
        biases = {name: torch.zeros_like(one) for name, one in native.state_dict().items() if name.endswith(".bias")}
        native.load_state_dict(biases | weights)
        if model.turn is not None and (model.config.rotary_speed != 1 or native.rotary is None):
            # Its config has no setting for the rotations' speed, nor for having them beside a table of positions.
            # So their tables go in the state_dict, which a model made from the config alone then refuses.
            native.rotary = NativeRotary(config)
            cos, sin = model.turn[:, : config.d_head // 2].repeat_interleave(2, 1).unbind(-1)
            native.rotary.register_buffer("cos_cached", cos.clone())
            native.rotary.register_buffer("sin_cached", sin.clone())
            for block in native.layers:
                block.attn.rotary = native.rotary
        mend = partial(_mend_hooks, vectors=model.shape.vectors)
        bridge = build_bridge_from_module(
            native.to(model.device), config.architecture, tl_config=config, post_adapter_hook=mend
        )
    if not config.attn_only:
        for block in bridge.blocks:
            block.original_component.forward = partial(_through_block, block)
    return bridge.eval()


def _mend_hooks(adapter: Any, vectors: bool) -> None:
    """Leave the bridge only hooks that hold what their names say, and whose changes the model goes on with."""
    from transformer_lens.hook_points import HookPoint

    block = adapter.component_mapping["blocks"]
    _remove_hooks(block.submodules["attn"], *FALSE_HOOKS)
    block.submodules["attn"].hook_attn_scores = nn.Identity()  # it is still called
    if vectors:  # they arrive embedded, and their outputs are no logits, which compatibility mode would centre
        _remove_hooks(adapter.component_mapping["embed"], "hook_in", "hook_out")
        adapter.supports_compatibility_mode = False
    if not adapter.cfg.attn_only:  # its own is an alias of the MLP's input, and cannot change the stream
        block.hook_aliases = {name: target for name, target in block.hook_aliases.items() if name != "hook_resid_mid"}
        block.hook_resid_mid = HookPoint()


def _remove_hooks(component: Any, *names: str) -> None:
    for name in names:
        if component._hook_registry.pop(name, None):
            delattr(component, name)


def _through_block(block: Any, hidden_states: Tensor, **masks_and_positions: Any) -> tuple[Tensor]:
    x = block.hook_resid_mid(hidden_states + block.attn(block.ln1(hidden_states), **masks_and_positions)[0])
    return (x + block.mlp(block.ln2(x)),)


def _settings(model: Transformer, weights: dict[str, Tensor]) -> dict[str, Any]:
    config = model.config
    return {
        "architecture": "TransformerLensNative",
        "d_model": config.width,
        "d_head": config.width // config.heads,
        "d_mlp": config.mlp_ratio * config.width,
        "d_vocab": model.shape.inputs,
        "d_vocab_out": len(weights["head.weight"]),
        "n_heads": config.heads,
        "n_layers": config.layers,
        "n_ctx": model.shape.context,
        "act_fn": config.mlp if config.mlp in ("relu", "gelu") else "silu",
        "gated_mlp": config.mlp == "swiglu",
        "attn_only": config.mlp == "none",
        "eps": model.final_norm.eps,
        "positional_embedding_type": "standard" if "pos.weight" in weights else "rotary",
        "rotary_base": config.rotary_base,
        "rotary_adjacent_pairs": True,
        "device": str(model.device),
    }


def _positions(model: Transformer) -> list[Tensor]:
    """Each table [T, D] that is added to the embedding, whatever the input."""
    places, tables = torch.arange(model.shape.context, device=model.device), []
    if model.positions is not None:
        tables.append(model.positions(places))
    if model.roles is not None:
        tables.append(model.roles(places % model.config.roles))
    if isinstance(model.embed, nn.Linear):
        tables.append(model.embed.bias.expand(len(places), -1))
    return tables


def _weights(model: Transformer) -> dict[str, Tensor]:
    """Our weights under TransformerLens's names."""
    embedding = model.embed.weight.T if model.shape.vectors else model.embed.weight
    weights = {"tok_embed.weight": embedding, "head.weight": (model.unembed or model.embed).weight}
    weights |= model.final_norm.state_dict(prefix="ln_out.")
    if tables := _positions(model):
        weights["pos.weight"] = torch.stack(tables).sum(0)
    up, down = ("in", "out") if model.config.mlp == "swiglu" else ("fc_in", "fc_out")
    names = {"attention_norm": "ln1", "attention": "attn", "out": "o", "mlp_norm": "ln2", "up": up, "down": down}
    for layer in range(model.config.layers):
        for name, weight in model.blocks[layer % model.config.depth].state_dict().items():
            weights[".".join([f"layers.{layer}", *(names.get(part, part) for part in name.split("."))])] = weight
    return weights

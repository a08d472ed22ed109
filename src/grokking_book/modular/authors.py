"""Open a checkpoint saved by He et al.'s code (github.com/ablghtianyi/ICL_Modular_Arithmetic)."""

import re
import warnings
from pathlib import Path

import torch
from torch import Tensor

from ..core.config import ModelConfig, Shape
from ..core.model import Transformer
from ..core.store.files import typed_path
from ..errors import InputError
from .arithmetic import is_prime
from .config import MAX_P

EXTRA_TOKENS = 18  # rows of their embedding that are not numbers
CONTEXT = 95  # they train on 32 examples
BLOCK_NAMES = {
    "ln_1.weight": "attention_norm.weight",
    "ln_1.bias": "attention_norm.bias",
    "attn.o.weight": "attention.out.weight",
    "ln_2.weight": "mlp_norm.weight",
    "ln_2.bias": "mlp_norm.bias",
    "mlp.c_fc.weight": "mlp.up.weight",
    "mlp.c_proj.weight": "mlp.down.weight",
}


def load_checkpoint(path: str | Path) -> Transformer:
    """Their model as ours, with outputs for the p numbers only. No code in the file is run."""
    path = typed_path(path)
    if not path.is_file():
        raise InputError(f"checkpoint={str(path)!r} is not a file.")
    refusal = f"{path} is not a checkpoint in the format of He et al."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch.load has no one error for a bad file
        raise InputError(
            f"{refusal}: it is truncated, or holds more than tensors. Give a plain state dict (.pth)."
        ) from None
    if not isinstance(saved, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in saved.items()):
        raise InputError(f"{refusal}: it is not a plain state dict.")
    try:
        return _convert({re.sub(r"^(_orig_mod\.|module\.)+", "", name): value.float() for name, value in saved.items()})
    except KeyError as missing:
        raise InputError(f"{refusal}: it has no {missing}.") from None
    except (ValueError, RuntimeError, ZeroDivisionError) as reason:
        detail = reason if isinstance(reason, InputError) else "its tensors have the wrong shapes."
        raise InputError(f"{refusal}: {detail}") from None


def _convert(theirs: dict[str, Tensor]) -> Transformer:
    if not all(value.isfinite().all() for value in theirs.values()):
        raise InputError("some of its weights are NaN or infinite.")
    embedding = theirs.pop("transformer.wte.weight")
    rows, width = embedding.shape
    p = rows - EXTRA_TOKENS
    if not is_prime(p) or not 3 <= p <= MAX_P:
        raise InputError(f"its {rows} embedding rows are not {EXTRA_TOKENS} more than a prime from 3 to {MAX_P}.")
    half_head = len(theirs["transformer.h.0.attn.rotary_emb.freqs"])
    config = ModelConfig.parse(
        {
            "width": width,
            "depth": sum(name.endswith("to_qkv.weight") for name in theirs),
            "heads": width // (2 * half_head),
            "mlp_ratio": len(theirs["transformer.h.0.mlp.c_fc.weight"]) // width,
            "norm_bias": True,
            "tied": False,
        }
    )
    ours = {
        "embed.weight": embedding[:p],
        "unembed.weight": theirs.pop("lm_head.weight")[:p],
        "final_norm.weight": theirs.pop("transformer.ln_f.weight"),
        "final_norm.bias": theirs.pop("transformer.ln_f.bias"),
    }
    for layer in range(config.depth):
        source, target = f"transformer.h.{layer}.", f"blocks.{layer}."
        ours |= {target + new: theirs.pop(source + old) for old, new in BLOCK_NAMES.items()}
        for name, weight in zip("qkv", theirs.pop(source + "attn.to_qkv.weight").chunk(3), strict=True):
            ours[f"{target}attention.{name}.weight"] = weight
        speeds = config.rotary_base ** (-torch.arange(half_head) / half_head)
        if not torch.allclose(theirs.pop(source + "attn.rotary_emb.freqs"), speeds, rtol=1e-2):
            raise InputError(f"its rotary base is not {config.rotary_base:g}.")
    if theirs:
        raise InputError(f"it has weights that their model does not, such as {next(iter(theirs))!r}.")
    model = Transformer(config, Shape(inputs=p, outputs=p, context=CONTEXT))
    model.load_state_dict(ours)
    return model.eval().requires_grad_(False)

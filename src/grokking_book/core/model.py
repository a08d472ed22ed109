"""The one decoder behind every chapter.

A pre-LayerNorm causal transformer (Radford et al. 2019), with rotary positions (Su et al. 2021)
and SwiGLU (Shazeer 2020) as options. Shapes: B sequences, T tokens, D width, H heads of size E.
"""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import InputError
from .config import ModelConfig, Shape

Hook = Callable[[Tensor], Tensor | None]
Tap = Callable[[str, Tensor], Tensor]
EVERY_POSITION = slice(None)
PLAIN_LENGTHS = range(5, 129)  # at which plain attention is faster on a CPU than the fused kernel
ATTENTION_POINTS = ("resid_pre", "q", "k", "v", "attn_scores", "pattern", "z", "attn_out")
MLP_POINTS = ("resid_mid", "mlp_pre", "mlp_post", "mlp_out")


def untapped(name: str, activation: Tensor) -> Tensor:
    return activation


def lowered(x: Tensor) -> Tensor:
    """x in the precision of the matrix products. Autocast alone would convert it again for each product."""
    kind = x.device.type
    return x.to(torch.get_autocast_dtype(kind)) if kind != "meta" and torch.is_autocast_enabled(kind) else x


def together(x: Tensor, *layers: nn.Linear) -> list[Tensor]:
    """Each layer's output for x. One wide matrix product is faster than several narrow ones."""
    return list(F.linear(x, torch.cat([layer.weight for layer in layers])).chunk(len(layers), -1))


def rotate(x: Tensor, turn: Tensor) -> Tensor:
    """Read adjacent coordinates of x [B, T, D] as complex numbers, and turn each by its angle."""
    pairs = x.float().unflatten(-1, (-1, 2))
    if torch.compiler.is_compiling():  # the compiler has no complex numbers, so multiply them out
        (a, b), (cos, sin) = pairs.unbind(-1), turn.unbind(-1)
        turned = torch.stack([a * cos - b * sin, a * sin + b * cos], -1)
    else:
        turned = torch.view_as_real(torch.view_as_complex(pairs) * torch.view_as_complex(turn))
    return turned.flatten(-2).to(x.dtype)


def fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
    """PyTorch's kernel, causal unless given a mask. On a CPU it is fastest in float32."""
    if not q.is_cpu:
        return F.scaled_dot_product_attention(q, k, v, mask, dropout, is_causal=mask is None)
    with torch.autocast("cpu", enabled=False):
        mask = None if mask is None else mask.float()
        return F.scaled_dot_product_attention(q.float(), k.float(), v.float(), mask, dropout, is_causal=mask is None)


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, self.dropout = config.heads, config.dropout
        self.q, self.k, self.v, self.out = (nn.Linear(config.width, config.width, bias=False) for _ in range(4))

    def forward(self, x: Tensor, turn: Tensor | None, at: slice, tap: Tap) -> Tensor:
        if self.training and at == EVERY_POSITION:
            q, k, v = together(x, self.q, self.k, self.v)  # each [B, T, D]
        else:
            q, k, v = self.q(x[:, at].contiguous()), self.k(x), self.v(x)  # q: [B, len(at), D]
        if turn is not None:
            q, k = rotate(q, turn[at]), rotate(k, turn)
        q, k, v = (
            tap(name, part.unflatten(-1, (self.heads, -1))).transpose(1, 2)  # [B, T, H, E] to [B, H, T, E]
            for name, part in (("q", q), ("k", k), ("v", v))
        )
        length, dropout = x.shape[1], self.dropout if self.training else 0.0
        future = q.new_full((length, length), -torch.inf).triu(1)[at].clone()  # [len(at), T]; CUDA may refuse a view
        if tap is untapped and not (x.is_cpu and length in PLAIN_LENGTHS):
            z = fused_attention(q, k, v, None if at == EVERY_POSITION else future, dropout)
        else:
            scores = torch.baddbmm(future, q.flatten(0, 1), k.flatten(0, 1).mT, alpha=q.shape[-1] ** -0.5)
            scores = tap("attn_scores", scores.unflatten(0, (-1, self.heads)))  # [B, H, T, T]
            pattern = tap("pattern", scores.float().softmax(-1))  # on a CPU, far faster than in bfloat16
            z = F.dropout(pattern, dropout) @ v
        return self.out(tap("z", z.transpose(1, 2)).flatten(2))  # z: [B, T, H, E]


class MLP(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        hidden = config.mlp_ratio * config.width
        self.up = nn.Linear(config.width, hidden, bias=False)
        self.gate = nn.Linear(config.width, hidden, bias=False) if config.mlp == "swiglu" else None
        self.down = nn.Linear(hidden, config.width, bias=False)
        self.activation = {"relu": nn.ReLU, "gelu": nn.GELU, "swiglu": nn.SiLU}[config.mlp]()

    def forward(self, x: Tensor, tap: Tap) -> Tensor:
        if self.gate is None:
            neurons = self.activation(tap("mlp_pre", self.up(x)))  # [B, T, hidden]
        else:
            gate, up = together(x, self.gate, self.up) if self.training else (self.gate(x), self.up(x))
            neurons = self.activation(tap("mlp_pre", gate)) * up
        return self.down(tap("mlp_post", neurons))


class Block(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(config.width, bias=config.norm_bias)
        self.attention = Attention(config)
        self.mlp = None if config.mlp == "none" else MLP(config)
        if self.mlp is not None:
            self.mlp_norm = nn.LayerNorm(config.width, bias=config.norm_bias)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, turn: Tensor | None, at: slice, tap: Tap) -> Tensor:
        x = tap("resid_pre", x)  # [B, T, D]
        x = x[:, at] + self.dropout(tap("attn_out", self.attention(lowered(self.attention_norm(x)), turn, at, tap)))
        if self.mlp is not None:
            x = tap("resid_mid", x)
            x = x + self.dropout(tap("mlp_out", self.mlp(lowered(self.mlp_norm(x)), tap)))
        return tap("resid_post", x)


class Transformer(nn.Module):
    """Maps tokens [B, T], or vectors [B, T, inputs], to outputs [B, T, outputs]."""

    turn: Tensor | None

    def __init__(self, config: ModelConfig, shape: Shape) -> None:
        super().__init__()
        self.config, self.shape = config, shape
        self.active_hooks: tuple[tuple[str, Hook], ...] = ()
        width = config.width
        self.embed = nn.Linear(shape.inputs, width) if shape.vectors else nn.Embedding(shape.inputs, width)
        self.roles = nn.Embedding(config.roles, width) if config.roles else None
        self.positions = nn.Embedding(shape.context, width) if config.positions == "learned" else None
        self.dropout = nn.Dropout(config.dropout)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.depth))
        self.final_norm = nn.LayerNorm(width, bias=config.norm_bias)
        self.unembed = None if config.tied and not shape.vectors else nn.Linear(width, shape.outputs, bias=False)
        self.register_buffer("turn", self._turns() if config.positions == "rotary" else None, persistent=False)
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                std = config.init_std if name.startswith("blocks") else config.embed_std
                shrink = config.shrink_mlp_init and name.endswith("down.weight")
                nn.init.normal_(weight, std=std / (2 * config.layers) ** 0.5 if shrink else std)

    def _turns(self) -> Tensor:
        half = self.config.width // self.config.heads // 2
        speed = self.config.rotary_speed * self.config.rotary_base ** (-torch.arange(half) / half)
        angle = torch.arange(self.shape.context)[:, None] * speed.repeat(self.config.heads)
        return torch.stack([angle.cos(), angle.sin()], -1)  # [T, D/2, 2]

    @property
    def device(self) -> torch.device:
        return self.embed.weight.device

    def activation_names(self) -> list[str]:
        """What can be hooked. A looped block has a new layer number on each pass."""
        points = (*ATTENTION_POINTS, *(() if self.config.mlp == "none" else MLP_POINTS), "resid_post")
        return [f"blocks.{layer}.{point}" for layer in range(self.config.layers) for point in points]

    def _tap(self, layer: int, point: str, activation: Tensor) -> Tensor:
        for name, hook in self.active_hooks:
            if name == f"blocks.{layer}.{point}" and (replacement := hook(activation)) is not None:
                activation = replacement
        return activation

    def length_of(self, inputs: Tensor) -> int:
        if inputs.shape[1] > self.shape.context:
            raise InputError(f"{inputs.shape[1]} tokens are too many. This model reads at most {self.shape.context}.")
        return inputs.shape[1]

    def forward(self, inputs: Tensor, at: slice = EVERY_POSITION) -> Tensor:
        """The outputs at positions `at`. With no hooks, the last layer computes only those."""
        length = self.length_of(inputs)
        x = self.embed(inputs)  # [B, T, D]
        if self.roles is not None:
            x = x + self.roles(torch.arange(length, device=x.device) % self.config.roles)
        if self.positions is not None:
            x = x + self.positions.weight[:length]
        x = self.dropout(x)
        turn = None if self.turn is None else self.turn[:length]
        for layer in range(self.config.layers):
            block = self.blocks[layer % self.config.depth]
            if self.config.reembed and layer and block is self.blocks[0]:
                x = x + self.read_out(x).softmax(-1) @ self.embed.weight
            if self.active_hooks:
                x = block(x, turn, EVERY_POSITION, partial(self._tap, layer))
            else:
                x = block(x, turn, at if layer == self.config.layers - 1 else EVERY_POSITION, untapped)
        return self.read_out(x[:, at] if self.active_hooks else x)

    def read_out(self, x: Tensor) -> Tensor:
        """Outputs from a residual stream. On an earlier layer's stream this is the logit lens."""
        return F.linear(self.final_norm(x), self.embed.weight if self.unembed is None else self.unembed.weight)

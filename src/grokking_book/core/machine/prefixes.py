"""A faster forward pass for batches of very short sequences, many of which begin alike.

A causal model's state at a token depends only on the tokens so far. So each distinct prefix is computed once: 512
two-hop queries about 80 entities have 1,536 tokens, and about 1,000 prefixes. Shapes: N prefixes, else as in `model`.
"""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..model import Attention, Block, Transformer, together, untapped

LONGEST = 8  # beyond this, few sequences share a prefix and PyTorch's attention is the faster
ROWS = 32  # products get a multiple of this many, since oneDNN keeps memory for each shape that it meets


def suits(model: Transformer) -> bool:
    """Dropout tells equal prefixes apart. Their number varies, and GPUs want fixed shapes."""
    config, shape = model.config, model.shape
    plain = config.positions == "learned" and not (config.dropout or config.roles or config.reembed or shape.vectors)
    return plain and shape.context <= LONGEST and model.device.type == "cpu"


def _number(tokens: Tensor, vocabulary: int) -> tuple[Tensor, Tensor]:
    """The number of the prefix that ends at each token [B, T], shortest first, and where one of each ends [N]."""
    numbers, count, parent = torch.empty(tokens.shape, dtype=torch.long), 0, torch.tensor(0)
    for position, column in enumerate(tokens.T):
        distinct, parent = (parent * vocabulary + column).unique(return_inverse=True)
        numbers[:, position], count = count + parent, count + len(distinct)
    spare = -count % ROWS  # these come first, and all stand for the batch's first token
    numbers, places = numbers + spare, torch.arange(tokens.numel())
    return numbers, places.new_zeros(spare + count).scatter_reduce(0, numbers.flatten(), places, "amax")


def _attend(attention: Attention, x: Tensor, first: int, seen: Tensor, future: Tensor) -> Tensor:
    """For the prefixes from `first` on. Products over so few tokens are quickest written out."""
    q, k, v = (part.unflatten(-1, (attention.heads, -1)) for part in together(x, attention.q, attention.k, attention.v))
    k, v = (part.index_select(0, seen[:, first:].flatten()).unflatten(0, (len(seen), -1)) for part in (k, v))
    scores = (q[first:] * k).sum(-1, keepdim=True) * q.shape[-1] ** -0.5 + future[:, first:, None, None]  # [T, N, H, 1]
    return attention.out((scores.softmax(0) * v).sum(0).flatten(1))


def forward(model: Transformer, tokens: Tensor, at: slice) -> Tensor:
    """What `model(tokens, at)` gives."""
    assert model.positions is not None
    length, config = model.length_of(tokens), model.config
    numbers, ends = _number(tokens, model.shape.inputs)
    position, seen = ends % length, numbers[ends // length].T  # [N] and [T, N]
    future = torch.where(torch.arange(length)[:, None] > position, -torch.inf, 0.0)
    x, first = model.embed(tokens.flatten()[ends]) + model.positions(position), 0  # [N, D]
    for layer in range(config.layers):
        block = cast(Block, model.blocks[layer % config.depth])
        if layer == config.layers - 1:
            first = int(numbers[:, at].min()) // ROWS * ROWS
        x = x[first:] + _attend(block.attention, block.attention_norm(x), first, seen, future)
        if block.mlp is not None:
            x = x + block.mlp(block.mlp_norm(x), untapped)
    return F.embedding(numbers[:, at] - first, model.read_out(x))

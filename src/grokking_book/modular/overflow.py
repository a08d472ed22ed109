"""PyTorch's whole numbers wrap round in silence, which would turn a user's rule into another."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


class NoOverflow(TorchFunctionMode):
    """Inside the block, arithmetic that would wrap round in 64 bits is refused. It is tried in floating point too."""

    GROWING = frozenset({"add", "sub", "rsub", "mul", "pow", "rpow", "square", "prod", "matmul"})

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        wide = [one.double() if isinstance(one, Tensor) else one for one in args]
        result = function(*args, **kwargs or {})
        grows = function.__name__.strip("_").removeprefix("i") in self.GROWING and result.dtype == torch.long
        if grows and function(*wide, **kwargs or {}).abs().max() >= 2**63:
            raise ValueError("The rule overflows 64-bit numbers. Take each step modulo p, as in x * x % self.p.")
        return result

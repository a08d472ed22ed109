"""A stand-in for CUDA, whose tensors lie on the CPU with a tag, and obey CUDA's rules about mixing devices.

Unlike those of the `meta` device they have values, so analyses and whole chapters can run on it.
"""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from grokking_book.core.machine import cost, device

CUDA = torch.device("cuda", 0)
# These may take tensors from both devices. What they return lies with the first.
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "reshape_as", "expand_as"}


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.on_gpu = torch.device(device).type == "cuda"


def on_gpu(tensor):
    """The tag is on the storage, so that views and parameters share it."""
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [one for item in value if isinstance(item, Tensor | list | tuple) for one in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def destination(name, args, kwargs):
    """Whether a call asks for the GPU by name, or for the CPU; None if it does not say."""
    if name in ("cpu", "cuda"):
        return name == "cuda"
    for value in (kwargs.get("device"), *(args[1:2] if name in ("to", "type_as") else ())):
        if isinstance(value, str | torch.device):
            return is_cuda(value)
        if isinstance(value, Tensor):
            return on_gpu(value)
    return None


def must_match(name, args, kwargs):
    """The tensors of a call that must lie on one device."""
    if name in MAY_MIX:
        return args[:1] if isinstance(args[0], Tensor) else []
    if name in ("__getitem__", "__setitem__"):
        # An index may lie on the CPU whatever it indexes, and a plain slice may be filled from anywhere.
        indices = [one for one in tensors_in(args[1]) if one.ndim]
        return [args[0], *filter(on_gpu, indices), *(tensors_in(args[2:]) if indices else ())]
    return tensors_in([*args, *kwargs.values()])


class PretendGpu(TorchFunctionMode):
    calls = 0  # that ran on the GPU

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if name == "__get__":
            name = getattr(function.__self__, "__name__", name)
        if name == "_parse_to":
            return function(*args, **kwargs)
        there = destination(name, args, kwargs)
        if there is None:
            given = must_match(name, args, kwargs)
            there = any(map(on_gpu, given))
            if there and any(one.ndim and not on_gpu(one) for one in given):  # a lone number may stay on the CPU
                raise RuntimeError(f"{name} was given tensors on both cuda and the CPU")
        else:
            if name in ("cpu", "cuda"):
                function = Tensor.to
            moved = next((one for one in args[:1] if isinstance(one, Tensor)), None)
            if name in ("cpu", "cuda", "to", "type_as", "as_tensor") and moved is not None and on_gpu(moved) != there:
                args = (moved.clone(), *args[1:])
            args = ["cpu" if is_cuda(value) else value for value in args]
            kwargs = {key: "cpu" if is_cuda(value) else value for key, value in kwargs.items()}
        if kwargs.get("generator") is not None and getattr(kwargs["generator"], "on_gpu", False) != there:
            raise RuntimeError(f"{name} was given a generator on another device")
        if not there:
            return function(*args, **kwargs)
        if name in ("device", "is_cuda", "is_cpu"):
            return {"device": CUDA, "is_cuda": True, "is_cpu": False}[name]
        if name in ("numpy", "__array__"):
            raise TypeError("numpy cannot read a tensor on cuda")
        self.calls += 1
        result = function(*args, **kwargs)
        for tensor in tensors_in(result):
            tensor.untyped_storage().on_gpu = True
        return result


@contextmanager
def pretend_gpu():
    """Inside the block this machine has one CUDA GPU, which computes in float32."""
    answers = {
        "device_count": 1,
        "get_device_capability": (6, 0),
        "get_device_name": "Pretend",
        "get_device_properties": SimpleNamespace(total_memory=16e9, major=6),
        "current_device": 0,
        "get_rng_state": None,
        "set_rng_state": None,
    }
    with pytest.MonkeyPatch.context() as patch, PretendGpu() as gpu:
        for name, answer in answers.items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
        patch.setattr(torch.cuda, "default_generators", (torch.Generator(),))
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(cost, "_rough_peak", lambda *_: 1e12)
        try:
            yield gpu
        finally:
            device.cuda_fault.cache_clear()

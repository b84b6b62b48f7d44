"""What every operator asks of its arguments."""

import operator
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling


def given(*tensors: Tensor | None) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor is not None]


def _requires_grad_under_vmap(tensor: Tensor) -> bool:
    while torch._C._functorch.is_batchedtensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return bool(tensor.requires_grad)


def needs_gradient(*tensors: Tensor) -> bool:
    if not torch.is_grad_enabled():
        return False
    if not is_dynamo_compiling() and torch._C._are_functorch_transforms_active():
        return any(_requires_grad_under_vmap(each) for each in tensors)
    for each in tensors:  # noqa: SIM110  # A generator takes three times as long.
        if each.requires_grad:
            return True
    return False


def refuse_gradient(name: str) -> NoReturn:
    raise ValueError(f"an argument requires a gradient, which {name} lacks: use torch.no_grad()")


def number(name: str, value: Any) -> Any:
    """The dispatcher would raise a RuntimeError for what is not one."""
    if isinstance(value, (int, torch.SymInt)):
        return value
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    return operator.index(value)


def numbers(name: str, value: Any) -> list[int]:
    if type(value) is int:
        return [value]
    values = value if isinstance(value, (list, tuple)) else [value]
    return [number(name, each) for each in values]


def torch_dtype(name: str, dtype: Any, wanted: str) -> Any:
    dtype = getattr(torch, dtype, dtype) if isinstance(dtype, str) else dtype
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"{name} is {dtype}, and must be {wanted}")
    return dtype


def check_constant(name: str, value: object) -> None:
    """The dispatcher would take a tensor for a float, and drop its gradient."""
    if isinstance(value, Tensor) and value.requires_grad:
        raise TypeError(f"{name} must be a float, not a tensor that requires a gradient")


def check_arguments(instance: object, *arguments: object) -> None:
    """The dispatcher would raise a RuntimeError for a wrong type."""
    if instance is not None and not isinstance(instance, str):
        raise TypeError(f"instance must be a str or None, not {type(instance).__name__}")
    for argument in arguments:
        if not isinstance(argument, Tensor):
            raise TypeError(f"ck_device_ops.torch takes tensors, not {type(argument).__name__}")

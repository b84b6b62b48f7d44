"""What every operator asks of its arguments."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual


def given(*tensors: Tensor | None) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor is not None]


def needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(each.requires_grad for each in tensors)


def check_arguments(instance: object, *arguments: object) -> None:
    """The dispatcher would raise a RuntimeError for a wrong type, and silently drop a tangent."""
    if instance is not None and not isinstance(instance, str):
        raise TypeError(f"instance must be a str or None, not {type(instance).__name__}")
    for argument in arguments:
        if not isinstance(argument, Tensor):
            raise TypeError(f"ck_device_ops.torch takes tensors, not {type(argument).__name__}")
        if unpack_dual(argument).tangent is not None:
            raise ValueError("an argument has a tangent, and the operators lack forward mode")

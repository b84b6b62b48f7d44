"""Puts our functions in the place of PyTorch's, as a user would by hand."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.backends import cuda, cudnn
from torch.nn import functional

import ck_device_ops as ck

AnyFunction = Callable[..., Any]


def allows_tf32(input: Tensor, backend: Any) -> bool:
    """Asking the backend takes a microsecond, so the type comes first."""
    return input.dtype is torch.float32 and bool(backend.allow_tf32)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return ck.gemm(input, weight.T, bias=bias, tf32=allows_tf32(input, cuda.matmul))


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor) -> Tensor:
    return ck.gemm(mat1, mat2, bias=input, tf32=allows_tf32(mat1, cuda.matmul))


def conv(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    return ck.conv(
        input,
        weight,
        bias=bias,
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=groups,
        tf32=allows_tf32(input, cudnn),
    )


def conv_transpose(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return ck.conv_transpose(input, *args, **kwargs, tf32=allows_tf32(input, cudnn))


def pool(name: str, dims: int, input: Tensor, kernel_size: Any, *args: Any, **kwargs: Any) -> Any:
    window = [kernel_size] * dims if isinstance(kernel_size, int) else kernel_size
    return getattr(ck, name)(input, window, *args, **kwargs)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    if len(normalized_shape) != 1:
        raise ValueError("layer_norm takes only the last dimension")
    return ck.layer_norm(input, weight, bias, eps=eps)


# Where each is found, and its stand-in.
STAND_INS: list[tuple[Any, str, AnyFunction]] = [
    (functional, "linear", linear),
    (torch, "addmm", addmm),
    *((functional, f"conv{dims}d", conv) for dims in (1, 2, 3)),
    *((functional, f"conv_transpose{dims}d", conv_transpose) for dims in (1, 2, 3)),
    (functional, "scaled_dot_product_attention", ck.attention),
    (functional, "layer_norm", layer_norm),
    (functional, "group_norm", ck.group_norm),
    (functional, "batch_norm", ck.batch_norm),
    *(
        (functional, f"{name}{dims}d", partial(pool, name, dims))
        for name in ("max_pool", "avg_pool")
        for dims in (1, 2, 3)
    ),
]


class Swap:
    """Runs inference on our functions. A call that one refuses stays with PyTorch."""

    def __init__(self) -> None:
        # The last reason for each function.
        self.refusals: dict[str, str] = {}
        self.originals = [(owner, name, getattr(owner, name)) for owner, name, _ in STAND_INS]
        self.replacements = [
            (owner, name, self.either(name, ours, getattr(owner, name)))
            for owner, name, ours in STAND_INS
        ]

    def either(self, name: str, ours: AnyFunction, original: AnyFunction) -> AnyFunction:
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return ours(*args, **kwargs)
            except (TypeError, ValueError) as error:
                self.refusals[name] = str(error)
                return original(*args, **kwargs)

        return call

    def run(self, step: AnyFunction) -> Any:
        # `mock.patch` would add to the time.
        for replacement in self.replacements:
            setattr(*replacement)
        try:
            return step()
        finally:
            for original in self.originals:
                setattr(*original)

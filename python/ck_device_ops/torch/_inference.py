"""Operators that write to tensors that they are given, and have no gradient."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._checks import check_arguments, needs_gradient


def define(name: str, arguments: str, run: Callable[..., object]) -> Any:
    def discard_result(*inputs: object) -> None:
        run(*inputs)

    written = [each.split()[-1] for each in arguments.split(",") if "!" in each]
    schema = f"({arguments}, str? instance) -> ()"
    return torch.library.custom_op(
        f"ck_device_ops::{name}", discard_result, mutates_args=written, schema=schema
    )


def check(name: str, instance: object, *tensors: Tensor) -> None:
    check_arguments(instance, *tensors)
    if needs_gradient(*tensors):
        raise ValueError(
            f"an argument requires a gradient, which {name} lacks: use torch.no_grad()"
        )

"""Operators that write to tensors that they are given, and have no gradient."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from ._checks import check_arguments, needs_gradient, refuse_gradient
from ._operators import Operator


def define(name: str, arguments: str, run: Callable[..., object], *keywords: str) -> Any:
    def discard_result(*inputs: object, **named: object) -> None:
        run(*inputs, **named)

    written = [each.split()[-1] for each in arguments.split(",") if "!" in each]
    schema = f"({', '.join([arguments, 'str? instance', *keywords])}) -> ()"
    return Operator(name, discard_result, schema=schema, written=written)


def check(name: str, instance: object, *tensors: Tensor) -> None:
    check_arguments(instance, *tensors)
    if needs_gradient(*tensors):
        refuse_gradient(name)

"""Decorators that give a function the types of its PyTorch counterpart under autocast.

`inspect.unwrap` gives the function without them, which is what the plain functions are traced as.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


def _is_eligible(value: object) -> bool:
    """Autocast leaves float64 alone, and here 8-bit floats too."""
    return (
        isinstance(value, Tensor)
        and value.dtype in (torch.float32, torch.float16, torch.bfloat16)
        and not value.is_meta
        and torch.is_autocast_enabled(value.device.type)
    )


def _lowered(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_lowered(each) for each in value]
    return value.to(torch.get_autocast_dtype(value.device.type)) if _is_eligible(value) else value


def _widened(value: Any) -> Any:
    """PyTorch does so only on a GPU."""
    return value.float() if _is_eligible(value) and value.is_cuda else value


def _converting(convert: Callable[[Any], Any], *names: str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        code = function.__code__
        places = [i for i, name in enumerate(code.co_varnames[: code.co_argcount]) if name in names]

        @functools.wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            # As in PyTorch, a call with `out` keeps its types.
            if not torch._C._is_any_autocast_enabled() or named.get("out") is not None:
                return function(*arguments, **named)
            return function(
                *[convert(x) if i in places else x for i, x in enumerate(arguments)],
                **{name: convert(x) if name in names else x for name, x in named.items()},
            )

        return cast(Function, call)

    return decorate


# Each takes the names of the parameters to convert.
in_lower_precision = functools.partial(_converting, _lowered)
in_float32 = functools.partial(_converting, _widened)


def with_float32_result(function: Function) -> Function:
    """For a function that computes in float32 anyway, and whose `dtype` is that of its result."""

    @functools.wraps(function)
    def call(logits: Any, *arguments: Any, dtype: Any = None, **named: Any) -> Any:
        widens = dtype is None and torch._C._is_any_autocast_enabled() and _is_eligible(logits)
        return function(logits, *arguments, dtype=torch.float32 if widens else dtype, **named)

    return cast(Function, call)

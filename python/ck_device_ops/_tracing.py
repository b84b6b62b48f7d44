"""Sends a call through PyTorch's dispatcher, where `_core.is_intercepted` says that it must.

The binding reads and writes memory directly. A tracer would record only the allocation of the
result, and forward mode would drop the tangent. Each function asks for itself, since a decorator
would cost twice as much as the question.
"""

import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

Result = TypeVar("Result")


# The union lets mypy take the result's type from the caller, where the function is generic.
def dispatched(function: Callable[..., Result | object], arguments: dict[str, Any]) -> Result:
    """Calls the function of the same name in `ck_device_ops.torch`, without autocast."""
    fx = sys.modules["torch.fx"]
    values: list[Any] = []
    fx.node.map_aggregate(arguments, values.append)
    # `torch.fx` cannot follow that function's checks, and records the whole call instead.
    if tracer := next((each.tracer for each in values if isinstance(each, fx.Proxy)), None):
        return cast(Result, tracer.create_proxy("call_function", function, (), arguments))
    operators = importlib.import_module("ck_device_ops.torch")
    return cast(Result, inspect.unwrap(getattr(operators, function.__name__))(**arguments))

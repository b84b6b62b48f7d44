"""What stands in for one of PyTorch's operators.

A stand-in sees the first call of each signature. It refuses what PyTorch would refuse or compute
otherwise, and returns the function that runs all such calls. That function gets the operator's
arguments, less trailing ones that have their default.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

Run = Callable[..., Any]


class Slower(NamedTuple):
    """A call that only a race can give to us."""

    run: Run
    why: str


StandIn = Callable[..., Run | Slower]
AnyStandIn = TypeVar("AnyStandIn", bound=StandIn)

STAND_INS: dict[str, StandIn] = {}


def stands_in(*operators: str) -> Callable[[AnyStandIn], AnyStandIn]:
    def register(stand_in: AnyStandIn) -> AnyStandIn:
        STAND_INS.update(dict.fromkeys(operators, stand_in))
        return stand_in

    return register


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def unless_slower(run: Run, *kinds: tuple[object, str]) -> Run | Slower:
    """Each kind is whether the call is of it, and its name."""
    return next((Slower(run, f"we are slower {name}") for holds, name in kinds if holds), run)


def require_one_float_type(first: Tensor, *others: Tensor | None, with_f64: bool = False) -> None:
    types = torch.float16, torch.bfloat16, torch.float32, *[torch.float64] * with_f64
    require(first.dtype in types, f"it has the type {first.dtype}")
    require(all(x is None or x.dtype == first.dtype for x in others), "its types differ")


def rounds_to_tf32(x: Tensor, settings: Any) -> bool:
    return x.is_cuda and x.dtype is torch.float32 and settings.fp32_precision == "tf32"


def new_like(x: Any, is_needed: bool) -> Any:
    """A packed gradient, or None."""
    return x.new_empty(x.shape) if is_needed else None

"""What stands in for one of PyTorch's operators.

A stand-in sees the first call of each signature. It refuses what PyTorch would refuse or compute
otherwise, and returns the function that runs all such calls. That function gets the operator's
arguments, less trailing ones that have their default. Where it can, the switch rehearses it once
and then only repeats its launches, so it must leave all writing of results to the binding.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..._registry import instances

Run = Callable[..., Any]


class Offer(NamedTuple):
    """Such a function, with reservations."""

    run: Run
    # Only a race can give us the call then.
    why_slower: str | None = None
    # If so, the function itself runs in every call.
    pytorch_writes: bool = False


StandIn = Callable[..., Run | Offer]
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


def unless_slower(run: Run, *kinds: tuple[object, str]) -> Offer:
    """Each kind is whether the call is of it, and its name."""
    return Offer(run, next((f"we are slower {name}" for holds, name in kinds if holds), None))


def require_one_float_type(first: Tensor, *others: Tensor | None, with_f64: bool = False) -> None:
    types = torch.float16, torch.bfloat16, torch.float32, *[torch.float64] * with_f64
    require(first.dtype in types, f"it has the type {first.dtype}")
    require(all(x is None or x.dtype == first.dtype for x in others), "its types differ")


def rounds_to_tf32(x: Tensor, settings: Any) -> bool:
    return x.is_cuda and x.dtype is torch.float32 and settings.fp32_precision == "tf32"


@functools.cache
def _has_tf32() -> bool:
    return any("tf32" in name for name in instances())


def lacking_tf32(tf32: bool) -> tuple[bool, str]:
    """A kind of slower call, which the library would compute in float32."""
    return tf32 and not _has_tf32(), "in a build without TF32"


def new_like(x: Any, is_needed: bool) -> Any:
    """A packed gradient, or None."""
    return x.new_empty(x.shape) if is_needed else None

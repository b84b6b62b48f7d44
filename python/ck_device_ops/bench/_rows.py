"""What a row is, and the operands that rows are made of."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor

from .. import _core, build_info

# The emulator's times mean nothing, but it lets tests run the rows.
DEVICE = "cpu" if build_info().platform == "emu" else "cuda"
FLOAT8 = _core.packed_dtype_name("f8")

Function = Callable[[], Tensor | list[Tensor]]
# What the JSON file holds of a row. docs/performance.md lists the keys.
Result = dict[str, Any]


class MissingFunctionError(Exception):
    """The package has no function for this call yet."""


class NotInstalledError(Exception):
    """The row needs something that this installation lacks."""


@dataclass(frozen=True)
class Case:
    """Ways to compute one result from one copy of the operands. The fastest peer counts."""

    operands: list[Tensor]
    ours: Function
    peers: dict[str, Function]
    # The relative error allowed, if more than rounding explains.
    tolerance: float | None = None
    # Added to the result once the functions have run.
    facts: Result = field(default_factory=dict)
    # The right result, where the peers compute something else.
    expected: Tensor | None = None
    # Holds while ours runs. Entering it is not timed.
    around_ours: Callable[[], AbstractContextManager[object]] = nullcontext


@dataclass(frozen=True)
class Method:
    # The device's time under graph replay, the host's time alone, or both as in eager mode.
    clock: Literal["device", "host", "wall"] = "device"
    rounds: int = 15
    # Problems so small that these fit the cache are bound by latency.
    most_copies: int = 256


# For sections of hundreds of rows.
QUICK = Method(rounds=5)


@dataclass(frozen=True)
class Row:
    section: str
    name: str
    make: Callable[[], Case]
    # What a call does, and the unit of that much each second.
    work: tuple[float, str] | None = None
    method: Method = Method()
    # Whether PyTorch may round float32 to TF32. None leaves its defaults.
    tf32: bool | None = None
    # Of its model's time.
    share: float | None = None


@dataclass(frozen=True)
class Table:
    """Figures that are not times. The first line holds the headings."""

    section: str
    name: str
    lines: Callable[[], Iterator[list[str]]]


def enclosing_sections(section: str) -> list[str]:
    """The section "a/b" is a part of "a". The list ends with the section itself."""
    parts = section.split("/")
    return ["/".join(parts[: end + 1]) for end in range(len(parts))]


def normal(*shape: int, dtype: str) -> Tensor:
    values = torch.randn(shape, device=DEVICE)
    if dtype == "int8":
        values = (values * 32).clamp(-127, 127)
    if dtype == "bool":  # As a mask, it hides a sixth of the keys.
        values = values > -1
    return values.to(getattr(torch, dtype))


def lengths_of(shape: str) -> tuple[int, ...]:
    """From a name such as "4x16x128"."""
    return tuple(map(int, shape.split("x")))


def flops(count: int) -> tuple[float, str]:
    return count / 1e12, "TFLOP/s"

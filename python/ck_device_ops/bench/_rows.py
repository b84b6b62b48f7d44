"""What a row is, and the operands that rows are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import build_info

FLOAT8 = "float8_e4m3fnuz" if build_info().targets[0] == "gfx942" else "float8_e4m3fn"

Function = Callable[[], Tensor | list[Tensor]]


@dataclass(frozen=True)
class Case:
    """Ways to compute one result from one copy of the operands. The fastest peer counts."""

    operands: list[Tensor]
    ours: Function
    peers: dict[str, Function]
    # The relative error allowed, if more than rounding explains.
    tolerance: float | None = None


@dataclass(frozen=True)
class Row:
    section: str
    name: str
    make: Callable[[], Case]
    # What a call does, and the unit of that much each second.
    work: tuple[float, str] | None = None


@dataclass(frozen=True)
class Table:
    """Figures that are not times. The first line holds the headings."""

    section: str
    name: str
    lines: Callable[[], Iterator[list[str]]]


def normal(*shape: int, dtype: str) -> Tensor:
    values = torch.randn(shape, device="cuda")
    if dtype == "int8":
        values = (values * 32).clamp(-127, 127)
    return values.to(getattr(torch, dtype))


def lengths_of(shape: str) -> tuple[int, ...]:
    """From a name such as "4x16x128"."""
    return tuple(map(int, shape.split("x")))


def flops(count: int) -> tuple[float, str]:
    return count / 1e12, "TFLOP/s"

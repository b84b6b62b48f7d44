"""Matrix products. Everything is checked in binding/gemm.cpp, where it costs least."""

from collections.abc import Sequence
from typing import TypeVar

from . import _core

Array = TypeVar("Array")


def gemm(a: Array, b: Array, *, out: Array | None = None, instance: str | None = None) -> Array:
    """Returns `a @ b`. The arrays may have any strides.

    Args:
        a: [M, K] or [batch, M, K].
        b: [K, N] or [batch, K, N]. A batch that is missing or 1, in either, broadcasts.
        out: Receives the result, and decides its type. It must not overlap `a`, `b` or itself.
            By default a new array has the wider of their types, except that 8-bit integers give
            int32 and 8-bit floats give bfloat16.
        instance: One of `instances("gemm")`. By default the library chooses.

    Raises:
        TypeError: An argument is not an array, or no instance takes these types.
        ValueError: A shape, device or layout is wrong, or the named instance declines.
    """
    return _core.gemm(a, b, out, instance)


def grouped_gemm(
    a_list: Sequence[Array], b_list: Sequence[Array], *, instance: str | None = None
) -> list[Array]:
    """Returns `[a @ b for a, b in zip(a_list, b_list)]`, with many products to a launch.

    Args:
        a_list: Matrices of one type, and of any sizes and strides.
        b_list: As many matrices, also of one type.
        instance: One of `instances("grouped_gemm")`. By default the library chooses.

    The type of the results, and the errors, are those of `gemm`.
    """
    return _core.grouped_gemm(tuple(a_list), tuple(b_list), instance)

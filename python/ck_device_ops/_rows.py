"""Functions of the last dimension. Each takes any strides, and returns new, packed arrays.

`instance` names a kernel, and the errors are those of `gemm`.
"""

from typing import Any

from . import _core
from ._frameworks import type_name
from ._gemm import Array
from ._tracing import dispatched


def layer_norm(
    x: Array,
    gamma: Array | None,
    beta: Array | None,
    *,
    eps: float = 1e-5,
    residual: Array | None = None,
    quantize: Any = None,
    instance: str | None = None,
) -> Any:
    """Returns `y = (x - mean) / sqrt(variance + eps) * gamma + beta`, with the biased variance.

    Args:
        x: [..., columns].
        gamma: [columns] of any type, or None.
        beta: The same.
        eps: Added to the variance.
        residual: Of the shape and type of `x`. Their sum is rounded to that type, is normalised in
            the place of `x`, and is returned too.
        quantize: int8 or an 8-bit float. The unrounded `y` is quantised as by `quantize_rows`.
        instance: One of `instances("norm")`. By default the library chooses.

    Returns:
        `y`, or `(q, scale)` given `quantize`. Given `residual`, `(y, sum)` or `(q, scale, sum)`.
    """
    if _core.is_intercepted(x):
        return dispatched(layer_norm, locals())
    return _core.norm(True, x, gamma, beta, eps, residual, type_name(quantize), instance)


def rms_norm(
    x: Array,
    gamma: Array | None,
    *,
    eps: float = 1e-5,
    residual: Array | None = None,
    quantize: Any = None,
    instance: str | None = None,
) -> Any:
    """Returns `x / sqrt(mean(x * x) + eps) * gamma`, rounded once.

    `residual` and `quantize` are as for `layer_norm`.
    """
    if _core.is_intercepted(x):
        return dispatched(rms_norm, locals())
    return _core.norm(False, x, gamma, None, eps, residual, type_name(quantize), instance)


def softmax(x: Array, *, instance: str | None = None) -> Array:
    """Returns the softmax of each row. A row that is all -infinity gives zeros."""
    if _core.is_intercepted(x):
        return dispatched(softmax, locals())
    return _core.softmax(x, instance)


def quantize_rows(
    x: Array, smooth: Array | None = None, *, dtype: Any = "int8", instance: str | None = None
) -> tuple[Array, Array]:
    """Returns `(q, scale)`, such that `q * scale` is about `x * smooth`.

    `scale` is float32, with a last length of 1. It maps a row's largest magnitude to the largest
    value of `dtype`, which is int8 or an 8-bit float. It rounds to nearest even.
    """
    if _core.is_intercepted(x):
        return dispatched(quantize_rows, locals())
    return _core.quantize_rows(x, smooth, type_name(dtype), instance)

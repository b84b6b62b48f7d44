"""Functions of the last dimension. Each takes any strides, and returns new, packed arrays.

`instance` names a kernel, and the errors are those of `gemm`.
"""

import math
from collections.abc import Callable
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


def quantized_in_blocks(quantize: Callable[[Any], Any], x: Any, scale: Any) -> Any:
    """`quantize` takes a matrix, and returns q and scales [blocks, padded rows]."""
    if scale is not None:
        raise ValueError("a static scale takes no block")
    if not getattr(x, "shape", ()):
        raise ValueError("x must be an array with at least 1 dimension")
    *front, columns = x.shape
    rows = math.prod(front)
    q, scales = quantize(x.reshape(rows, columns))
    return q.reshape(x.shape), scales[:, :rows].T.reshape(*front, scales.shape[0])


def quantize_rows(
    x: Array,
    smooth: Array | None = None,
    *,
    dtype: Any = "int8",
    block: int | None = None,
    scale: Array | None = None,
    instance: str | None = None,
) -> tuple[Array, Array]:
    """Returns `(q, scale)`, such that `q * scale` is about `x * smooth`. It rounds to nearest even.

    Args:
        x: Floats of any rank.
        smooth: A factor for each column.
        dtype: int8 or an 8-bit float.
        block: So many columns, such as 128, share a scale. By default a whole row does. The scales
            of blocks have the strides that `scaled_gemm` reads in place.
        scale: A static scale of float32, for all rows or for each. Values beyond it saturate. By
            default the largest magnitude becomes the largest value of `dtype`.
        instance: One of `instances("quantize")`. By default the library chooses.
    """
    if _core.is_intercepted(x):
        return dispatched(quantize_rows, locals())
    name = type_name(dtype)
    if block is not None:
        q, scales = quantized_in_blocks(
            lambda rows: _core.quantize_blocks(rows, smooth, block, name, instance), x, scale
        )
        return q, scales
    if scale is not None:
        return _core.quantize_statically(x, smooth, scale, name, instance), scale
    return _core.quantize_rows(x, smooth, name, instance)

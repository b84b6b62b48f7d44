"""Pooling in one to three dimensions. Everything is checked in binding/pools.cpp."""

from typing import Any

from . import _core
from ._conv import PerDim
from ._gemm import Array
from ._tracing import dispatched


def max_pool(
    x: Array,
    kernel_size: PerDim,
    stride: PerDim | None = None,
    padding: PerDim = 0,
    dilation: PerDim = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    instance: str | None = None,
) -> Any:
    """Returns the maximum of each window, as PyTorch's max_pool1d to max_pool3d do.

    A window with a NaN gives NaN. The result is channels-last if `x` is.

    Args:
        x: [batch, channels, *image], with any strides. The batch may be missing.
        kernel_size: A length for each of the image's 1 to 3 dimensions. One int stands for all
            that follow the batch and the channels, so an image without a batch needs a tuple,
            unless it has one dimension.
        stride: From one window to the next. By default it is `kernel_size`.
        padding: On each side of the image, up to half of `kernel_size`. It never wins.
        dilation: From one element of a window to the next.
        ceil_mode: Keeps a last window that reaches past the padding, if it starts in the image.
        return_indices: Returns `(result, indices)`. An index is int64, and is the position of the
            first maximum or NaN in the flattened image of its sample and channel.
        instance: One of `instances("pool")`. By default the library chooses.

    The errors are those of `conv`.
    """
    if _core.is_intercepted(x):
        return dispatched(max_pool, locals())
    window = kernel_size, stride, padding, dilation
    return _core.max_pool(
        x, *window, bool(ceil_mode), "int64" if return_indices else None, instance
    )


def avg_pool(
    x: Array,
    kernel_size: PerDim,
    stride: PerDim | None = None,
    padding: PerDim = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    instance: str | None = None,
) -> Array:
    """Returns the average of each window, as PyTorch's avg_pool1d to avg_pool3d do.

    A sum is divided by `divisor_override`, or else by the count of the window's elements in the
    image and, given `count_include_pad`, in its padding. The other arguments are as for `max_pool`.
    """
    if _core.is_intercepted(x):
        return dispatched(avg_pool, locals())
    window = kernel_size, stride, padding, bool(ceil_mode)
    return _core.avg_pool(x, *window, bool(count_include_pad), divisor_override, instance)

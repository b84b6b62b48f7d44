"""The operators of pooling. Their lists have an entry for each dimension of the image."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._conv import PerDim
from . import _models
from ._checks import check_arguments, needs_gradient, number, numbers
from ._images import laid_out, new_images, per_dim, pooled_shape
from ._modelled import define
from ._operators import Operator, gradient_operator

_WINDOW = "Tensor x, SymInt[] kernel_size, SymInt[] stride, SymInt[] padding"
_MAX = f"({_WINDOW}, SymInt[] dilation, bool ceil_mode, str? instance)"


def _new_maxima(x: Tensor, *window: Any, dtype: torch.dtype | None = None) -> Tensor:
    return new_images(pooled_shape(x, *window), dtype or x.dtype, len(window[0]), x)


def _new_averages(x: Tensor, size: list[int], stride: Any, padding: Any, *modes: Any) -> Tensor:
    return _new_maxima(x, size, stride, padding, [1] * len(size), modes[0])


def _run_max_pool(index_type: str | None, *inputs: Any) -> Any:
    x, size, stride, padding, dilation, ceil_mode, instance = inputs
    return _core.max_pool(x, size, stride, padding, dilation, ceil_mode, index_type, instance)


def _maxima(x: Tensor, *window: Any) -> Tensor:
    """Our own indices decide between equal values, so the gradient goes where they point."""
    _, indices = _max_pool_with_indices(x.detach(), *window, None)
    return _models.picked(x, indices, len(window[0]))


def _new_image(dy: Tensor, x: Tensor, _: object, *window: Any) -> Tensor:
    return new_images(x.shape, dy.dtype, len(window[0]), dy, x)


def _gradients(dy: Tensor, x: Tensor, indices: Tensor | None, *settings: Any) -> Any:
    return [_pool_backward(laid_out(dy, len(settings[0]), x), x, indices, *settings)]


def _max_gradients(_: object, dy: Tensor, x: Tensor, *others: Any) -> Any:
    *window, indices = others
    return _gradients(dy, x, indices.int(), *window, True, None)


def _avg_gradients(_: object, dy: Tensor, x: Tensor, *settings: Any) -> Any:
    return _gradients(dy, x, None, *settings[:3], [1] * len(settings[0]), *settings[3:])


def _define_with_indices(name: str, index_type: str) -> Operator:
    dtype = getattr(torch, index_type)
    return define(
        f"{name} {_MAX} -> (Tensor, Tensor)",
        lambda *inputs: _run_max_pool(index_type, *inputs),
        _maxima,
        fake=lambda *inputs: (_new_maxima(*inputs), _new_maxima(*inputs, dtype=dtype)),
        gradients=_max_gradients,
        kept=[1],
    )


_pool_backward = gradient_operator(
    "pool_backward (Tensor dy, Tensor x, Tensor? indices,"
    " SymInt[] kernel_size, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool ceil_mode,"
    " bool count_include_pad, int? divisor_override) -> Tensor",
    _new_image,
    lambda dy, _x, *others: _core.pool_backward(dy, *others),
)
_max_pool = define(
    f"max_pool {_MAX} -> Tensor",
    lambda *inputs: _run_max_pool(None, *inputs),
    _maxima,
    fake=_new_maxima,
)
_max_pool_with_indices = _define_with_indices("max_pool_with_indices", "int64")
_max_pool_for_training = _define_with_indices("max_pool_for_training", "int32")
_avg_pool = define(
    f"avg_pool ({_WINDOW}, bool ceil_mode, bool count_include_pad, int? divisor_override,"
    " str? instance) -> Tensor",
    _core.avg_pool,
    _models.avg_pool,
    fake=_new_averages,
    gradients=_avg_gradients,
)


def _window(x: Tensor, kernel_size: PerDim, stride: Any, **others: PerDim) -> list[list[int]]:
    rank = len(kernel_size) if isinstance(kernel_size, (list, tuple)) else max(x.dim() - 2, 1)
    if stride is None or (isinstance(stride, (list, tuple)) and not stride):
        stride = kernel_size
    named = {"kernel_size": kernel_size, "stride": stride, **others}
    return [per_dim(numbers(name, value), rank) for name, value in named.items()]


def max_pool(
    x: Tensor,
    kernel_size: PerDim,
    stride: PerDim | None = None,
    padding: PerDim = 0,
    dilation: PerDim = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.max_pool`, with a gradient."""
    check_arguments(instance, x)
    window = _window(x, kernel_size, stride, padding=padding, dilation=dilation)
    if needs_gradient(x) and not return_indices:
        return _max_pool_for_training(x, *window, bool(ceil_mode), instance)[0]
    operator = _max_pool_with_indices if return_indices else _max_pool
    return operator(x, *window, bool(ceil_mode), instance)


def avg_pool(
    x: Tensor,
    kernel_size: PerDim,
    stride: PerDim | None = None,
    padding: PerDim = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.avg_pool`, with a gradient."""
    check_arguments(instance, x)
    window = _window(x, kernel_size, stride, padding=padding)
    divisor = None if divisor_override is None else number("divisor_override", divisor_override)
    return _avg_pool(x, *window, bool(ceil_mode), bool(count_include_pad), divisor, instance)

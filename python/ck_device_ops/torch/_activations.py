"""What follows a product in training: an activation, a gate, and the gradient of a bias."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _models
from ._modelled import define
from ._operators import gradient_operator, only_needed

_SETTINGS = "Tensor? included_bias, str? activation, bool gated"


def _new_activated(x: Tensor, bias: object, activation: object, gated: bool) -> Tensor:
    return x.new_empty((*x.shape[:-1], x.shape[-1] // 2)) if gated else torch.empty_like(x)


def _run(x: Tensor, bias: object, activation: str | None, gated: bool, _: object) -> Tensor:
    y = _new_activated(x, bias, activation, gated)
    _core.activate(x, activation, gated, y)
    return y


def _gradients(needs: Any, dy: Tensor, x: Tensor, bias: Tensor | None, *settings: Any) -> list[Any]:
    # The gradient of a sum is a broadcast, which only the slowest instances read.
    if x.is_contiguous():
        dy = dy.contiguous()
    elif dy.stride() != x.stride():
        channels = min(range(x.dim()), key=lambda d: (x.shape[d] == 1, x.stride(d)))
        dy = dy.movedim(channels, -1).contiguous().movedim(-1, channels)
    return only_needed(_activation_backward(x, dy, bias if needs[1] else None, *settings), needs)


_activation = define(
    f"activation (Tensor x, {_SETTINGS}, str? instance) -> Tensor",
    _run,
    _models.activation,
    fake=_new_activated,
    gradients=_gradients,
)
_activation_backward = gradient_operator(
    f"activation_backward (Tensor x, Tensor dy, {_SETTINGS}) -> (Tensor, Tensor)",
    lambda x, dy, bias, *_: [
        torch.empty_like(x),
        None if bias is None else dy.new_empty(bias.shape, dtype=bias.dtype),
    ],
    lambda x, dy, _, *others: _core.activation_backward(x, dy, *others),
)
_bias_gradient = gradient_operator(
    "bias_gradient (Tensor dy, SymInt[] shape, ScalarType dtype) -> Tensor",
    lambda dy, shape, dtype: dy.new_empty(shape, dtype=dtype),
    lambda dy, _shape, _dtype, dbias: _core.bias_gradient(dy, dbias),
)


def activated(x: Tensor, bias: Tensor | None, activation: str | None, gated: bool = False) -> Any:
    """`x` already includes the bias, detached. One pass then gives both their gradients."""
    if gated and bias is not None and bias.shape[-1:] != x.shape[-1:]:
        bias = bias.expand(*bias.shape[:-1], x.shape[-1])
    return _activation(x, bias, activation, gated, None)


def bias_gradient(dy: Tensor, shape: Any, dtype: torch.dtype) -> Any:
    if torch.is_grad_enabled() or dy.shape == shape:
        return dy.sum_to_size(shape)
    return _bias_gradient(dy, shape, dtype)

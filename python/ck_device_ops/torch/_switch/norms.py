"""The stand-ins for norms and softmax, and for their gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _core
from .._images import viewed
from .stand_ins import Run, new_like, require, require_one_float_type, stands_in

_NOT_RUNNING = None, None, 0.0


def _last_dims(x: Tensor, shape: list[int], *parameters: Tensor | None) -> list[int]:
    require_one_float_type(x, *parameters)
    require(shape and list(x.shape[-len(shape) :]) == shape, "its shapes differ")
    require(all(w is None or list(w.shape) == shape for w in parameters), "its shapes differ")
    return list(range(x.dim() - len(shape), x.dim()))


def _require_parameters(needs: Sequence[bool], *parameters: Tensor | None) -> None:
    pairs = zip(needs[1:], parameters, strict=True)
    require(all(w is not None for needed, w in pairs if needed), "a parameter is absent")


def _has_narrow_statistics(x: Tensor, *vectors: Tensor | None) -> bool:
    return not x.is_cuda and all(each is None or each.dtype == x.dtype for each in vectors)


@stands_in("native_layer_norm")
def _layer_norm(x: Tensor, shape: list[int], weight: Any, bias: Any, eps: float) -> Run:
    narrow = _has_narrow_statistics(x)
    settings = _last_dims(x, shape, weight, bias), True, eps, narrow, *_NOT_RUNNING, None
    return lambda x, _, weight, bias, __: _core.norm_with_statistics(x, weight, bias, *settings)


@stands_in("native_layer_norm_backward")
def _layer_norm_backward(dy: Tensor, x: Tensor, shape: list[int], *others: Any) -> Run:
    *_, weight, bias, needs = others
    _require_parameters(needs, weight, bias)
    settings = None, _last_dims(x, shape, weight, bias), True, 0.0

    def run(dy: Tensor, x: Tensor, _: object, mean: Tensor, inv_std: Tensor, *others: Any) -> Any:
        gradients = tuple(map(new_like, (x, *others[:2]), needs))
        _core.norm_backward(x, dy.contiguous(), others[0], mean, inv_std, *settings, *gradients)
        return gradients

    return run


@stands_in("_fused_rms_norm")
def _rms_norm(x: Tensor, shape: list[int], weight: Any, eps: float | None) -> Run:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    settings = None, _last_dims(x, shape, weight), False, eps, False, *_NOT_RUNNING, None
    return lambda x, _, weight, __: _core.norm_with_statistics(x, weight, *settings)[::2]


@stands_in("_fused_rms_norm_backward")
def _rms_norm_backward(dy: Tensor, x: Tensor, shape: list[int], *others: Any) -> Run:
    _, weight, needs = others
    _require_parameters(needs, weight)
    settings = None, _last_dims(x, shape, weight), False, 0.0

    def run(dy: Tensor, x: Tensor, _: object, inv_std: Tensor, weight: Any, __: object) -> Any:
        gradients = tuple(map(new_like, (x, weight), needs))
        _core.norm_backward(x, dy.contiguous(), weight, None, inv_std, *settings, *gradients, None)
        return gradients

    return run


def _grouped_shape(x: Tensor, sizes: Sequence[int], *parameters: Tensor | None) -> list[int]:
    batch, channels, pixels, groups = sizes
    require_one_float_type(x, *parameters)
    require(x.is_contiguous(), "it is not contiguous")
    is_whole = groups > 0 and channels % groups == 0 and x.numel() == batch * channels * pixels
    fits = all(w is None or (w.shape == (channels,) and w.is_contiguous()) for w in parameters)
    require(is_whole and fits, "its shapes differ")
    return [batch, groups, channels // groups, pixels]


@stands_in("native_group_norm")
def _group_norm(x: Tensor, weight: Any, bias: Any, *others: Any) -> Run:
    *sizes, eps = others
    shape = _grouped_shape(x, sizes, weight, bias)
    settings = [2, 3], True, eps, True, *_NOT_RUNNING, None

    def run(x: Tensor, weight: Any, bias: Any, *_: object) -> Any:
        parameters = viewed([*shape[1:3], 1], weight, bias)
        y, *statistics = _core.norm_with_statistics(x.view(shape), *parameters, *settings)
        return y.view(x.shape), *viewed(shape[:2], *statistics)

    return run


@stands_in("native_group_norm_backward")
def _group_norm_backward(dy: Tensor, x: Tensor, mean: Tensor, _: Tensor, *others: Any) -> Run:
    weight, *sizes, needs = others
    _require_parameters(needs, weight, weight)
    shape = _grouped_shape(x, sizes, weight)
    require(dy.shape == x.shape and mean.shape == tuple(shape[:2]), "its shapes differ")

    def run(dy: Tensor, x: Tensor, mean: Tensor, inv_std: Tensor, weight: Any, *_: object) -> Any:
        dx, *of_parameters = gradients = tuple(map(new_like, (x, weight, weight), needs))
        x_view, dy_view, dx_view = viewed(shape, x, dy.contiguous(), dx)
        gamma, *written = viewed([*shape[1:3], 1], weight, *of_parameters)
        statistics = viewed([*shape[:2], 1, 1], mean, inv_std)
        settings = None, [2, 3], True, 0.0
        _core.norm_backward(x_view, dy_view, gamma, *statistics, *settings, dx_view, *written)
        return gradients

    return run


class _Channels:
    """How a batch norm sees its input."""

    def __init__(self, x: Tensor, *vectors: Tensor | None) -> None:
        given = [each for each in vectors if each is not None]
        require_one_float_type(x)
        require(x.dim() > 1 and all(v.shape == x.shape[1:2] for v in given), "its shapes differ")
        types = {each.dtype for each in given}
        require(types <= {x.dtype} or types == {torch.float32}, "its types differ")
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
        plain = torch.contiguous_format
        self.layout = plain if x.is_contiguous() else layouts.get(x.dim(), plain)
        require(x.is_contiguous(memory_format=self.layout), "it is not contiguous")
        self.others = [0, *range(2, x.dim())]
        self.shape = [x.shape[1], *[1] * (x.dim() - 2)]


@stands_in("native_batch_norm")
def _batch_norm(x: Tensor, *others: Any) -> Run:
    *vectors, is_training, momentum, eps = others
    channels = _Channels(x, *vectors)
    require(not is_training or x.numel() > x.shape[1], "a channel has one value")
    narrow = _has_narrow_statistics(x, *vectors)

    def infer(x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *_: object) -> Any:
        y = _core.batch_norm(x, mean, variance, weight, bias, False, 0.0, eps, None)
        return y, mean.new_empty(0), mean.new_empty(0)

    def train(x: Tensor, *others: Any) -> Any:
        weight, bias, *running = viewed(channels.shape, *others[:4])
        settings = channels.others, True, eps, narrow, *running, momentum, torch.empty_like(x)
        y, mean, inv_std = _core.norm_with_statistics(x, weight, bias, *settings)
        return y, mean.view(-1), inv_std.view(-1)

    return train if is_training else infer


@stands_in("cudnn_batch_norm")
def _cudnn_batch_norm(x: Tensor, *others: Any) -> Run:
    run = _batch_norm(x, *others)
    return lambda x, *others: (*run(x, *others), x.new_empty(0, dtype=torch.uint8))


@stands_in("native_batch_norm_backward")
def _batch_norm_backward(dy: Tensor, x: Tensor, weight: Any, *others: Any) -> Run:
    *_, is_training, _, needs = others
    require(is_training, "its statistics are fixed")
    _require_parameters(needs, weight, weight)
    channels = _Channels(x, weight)

    def run(dy: Tensor, x: Tensor, weight: Any, *others: Any) -> Any:
        dx = torch.empty_like(x) if needs[0] else None
        of_parameters = [new_like(weight, needed) for needed in needs[1:]]
        *read, dgamma, dbeta = viewed(channels.shape, weight, *others[2:4], *of_parameters)
        dy = dy.contiguous(memory_format=channels.layout)
        _core.norm_backward(x, dy, *read, None, channels.others, True, 0.0, dx, dgamma, dbeta)
        return dx, *of_parameters

    return run


@stands_in("cudnn_batch_norm_backward")
def _cudnn_batch_norm_backward(x: Tensor, dy: Tensor, *others: Any) -> Run:
    *vectors, eps, _ = others
    run = _batch_norm_backward(dy, x, *vectors, True, eps, [True] * 3)
    return lambda x, dy, *others: run(dy, x, *others)


def _require_last(x: Tensor, dim: int) -> None:
    require(x.dim() > 0 and dim in (-1, x.dim() - 1), "its dimension is not the last")


@stands_in("_softmax")
def _softmax(x: Tensor, dim: int, widens: bool) -> Run:
    require_one_float_type(x)
    require(not widens, "its types differ")
    _require_last(x, dim)
    return lambda x, *_: _core.pytorch_softmax(x, None)


@stands_in("_softmax_backward_data")
def _softmax_backward(dy: Tensor, y: Tensor, dim: int, dtype: torch.dtype) -> Run:
    require_one_float_type(y, dy)
    require(dtype == y.dtype, "its types differ")
    _require_last(y, dim)

    def run(dy: Tensor, y: Tensor, *_: object) -> Tensor:
        dx = y.new_empty(y.shape)
        _core.softmax_backward(y, dy.contiguous(), dx)
        return dx

    return run

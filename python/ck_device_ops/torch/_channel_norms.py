"""The operators of group norm and batch norm."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _models
from ._autocast import in_float32
from ._checks import check_arguments, check_constant, given, needs_gradient, number
from ._images import laid_out, new_images, viewed
from ._modelled import define
from ._norm_gradients import norm_gradients

_AFFINE = "Tensor? weight, Tensor? bias, float eps"


def _new_like(x: Tensor, *_: object) -> Tensor:
    if x.dim() < 2:
        raise ValueError(f"x has the shape {tuple(x.shape)}, and must be [batch, channels, ...]")
    return new_images(x.shape, x.dtype, x.dim() - 2, x)


def _run_batch_norm(x: Tensor, mean: Tensor | None, variance: Tensor | None, *others: Any) -> Any:
    weight, bias, eps, instance = others
    return _core.batch_norm(x, mean, variance, weight, bias, mean is None, 0.0, eps, instance)


def _group_gradients(needs: Any, dy: Tensor, x: Tensor, groups: int, *others: Any) -> list[Any]:
    *vectors, eps = others
    rank, channels = x.dim() - 2, (groups, x.shape[1] // groups)
    shape = x.shape[0], *channels, *x.shape[2:]
    dx, *found = norm_gradients(
        (needs[0], *needs[2:4]),
        laid_out(dy, rank, x).view(shape),
        [x.view(shape), *viewed([*channels, *[1] * rank], *vectors)],
        range(2, x.dim() + 1),
        eps,
    )
    return [None if dx is None else dx.reshape(x.shape), None, *viewed(x.shape[1:2], *found)]


def _batch_gradients(
    needs: Any, dy: Tensor, x: Tensor, vectors: Sequence[Any], eps: float
) -> list[Any]:
    """Those of x, weight and bias, in their places. `vectors` has the last two, and statistics."""
    rank = x.dim() - 2
    vectors = viewed([x.shape[1], *[1] * rank], *vectors)
    dx, *found = norm_gradients(
        (needs[0], *needs[3:5]),
        laid_out(dy, rank, x),
        [x, *vectors[:2]],
        [0, *range(2, x.dim())],
        eps,
        statistics=vectors[2:],
    )
    return [dx, None, None, *viewed(x.shape[1:2], *found)]


def _plain_gradients(
    needs: Any, dy: Tensor, x: Tensor, mean: Any, variance: Any, *others: Any
) -> Any:
    weight, bias, eps = others
    if mean is None:
        return _batch_gradients(needs, dy, x, [weight, bias, None, None], eps)
    if needs[1] or needs[2]:
        return None
    # With fixed statistics, the gradient of x is that of y, scaled.
    found = [None] * 5
    if needs[3] or needs[4]:
        inv_std = (_models.wide(variance) + eps).rsqrt()
        found = _batch_gradients((False, *needs[1:]), dy, x, [weight, bias, mean, inv_std], eps)
    if needs[0]:
        dy = laid_out(dy, x.dim() - 2, x)
        found[0] = _batch_norm(dy, torch.zeros_like(mean), variance, weight, None, eps, None)
    return found


def _update_gradients(needs: Any, dy: Tensor, x: Tensor, *others: Any) -> list[Any]:
    _, _, weight, bias, eps, _, mean, inv_std = others
    return _batch_gradients(needs, dy, x, [weight, bias, mean, inv_std], eps)


def _new_update(x: Tensor, mean: Tensor, variance: Tensor, *_: object) -> tuple[Tensor, ...]:
    wide = torch.promote_types(x.dtype, torch.float32)
    types = mean.dtype, variance.dtype, wide, wide
    return _new_like(x), *(x.new_empty(x.shape[1], dtype=each) for each in types)


_group_norm = define(
    f"group_norm (Tensor x, int num_groups, {_AFFINE}, str? instance) -> Tensor",
    _core.group_norm,
    _models.group_norm,
    fake=_new_like,
    gradients=_group_gradients,
)
# Without statistics, it takes those of the batch.
_batch_norm = define(
    f"batch_norm (Tensor x, Tensor? mean, Tensor? variance, {_AFFINE}, str? instance) -> Tensor",
    _run_batch_norm,
    _models.batch_norm,
    fake=_new_like,
    gradients=_plain_gradients,
)
# It returns the new running statistics, because an operator that writes can have no gradient. The
# batch's mean and inverse deviation follow them.
_batch_norm_update = define(
    f"batch_norm_update (Tensor x, Tensor running_mean, Tensor running_var, {_AFFINE},"
    " float momentum, str? instance) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _core.batch_norm_update,
    lambda *inputs: _models.batch_norm(*inputs[:-1]),
    fake=_new_update,
    gradients=_update_gradients,
    unread=(1, 2),
    kept=(3, 4),
)


@in_float32("x", "weight", "bias")
def group_norm(
    x: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.group_norm`, with a gradient."""
    check_arguments(instance, x, *given(weight, bias))
    check_constant("eps", eps)
    return _group_norm(x, number("num_groups", num_groups), weight, bias, eps, instance)


def batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.batch_norm`, with a gradient. The update of the statistics has none."""
    running = given(running_mean, running_var)
    check_arguments(instance, x, *running, *given(weight, bias))
    check_constant("eps", eps)
    if not training and not running:
        raise ValueError("running_mean is None, which needs training=True")
    if not training or len(running) < 2:
        return _batch_norm(x, running_mean, running_var, weight, bias, eps, instance)
    if needs_gradient(*running):
        raise ValueError("training updates a running statistic that requires a gradient")
    if x.numel() == 0:  # An empty batch has no statistics.
        return _batch_norm(x, None, None, weight, bias, eps, instance)
    y, *updated, _, _ = _batch_norm_update(x, *running, weight, bias, eps, momentum, instance)
    for old, new in zip(running, updated, strict=True):
        old.copy_(new)
    return y

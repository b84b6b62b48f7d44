"""The operators of cross entropy."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._frameworks import type_name
from .._loss import Reduction
from ._autocast import with_float32_result
from ._checks import check_arguments, number, torch_dtype
from ._operators import Operator, gradient_operator

_SHARED = "Tensor logits, Tensor target, int ignore_index, str reduction, float label_smoothing"


def _run(*inputs: Any) -> tuple[Tensor, Tensor]:
    logits, target, ignored, reduction, smoothing, dtype, instance = inputs
    return _core.cross_entropy(
        logits, target, ignored, reduction, smoothing, type_name(dtype), instance
    )


def _new_results(logits: Tensor, target: Tensor, *settings: Any) -> tuple[Tensor, Tensor]:
    _, reduction, _, dtype, _ = settings
    loss = logits.new_empty(target.shape if reduction == "none" else (), dtype=dtype)
    wide = torch.promote_types(logits.dtype, torch.float32)
    return loss, logits.new_empty(2 * target.numel() + int(reduction == "mean"), dtype=wide)


def _save(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.save_for_backward(*inputs[:2], output[1])
    ctx.settings = inputs[2:5]
    ctx.mark_non_differentiable(output[1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, dloss: Tensor | None, _: object) -> tuple[Tensor | None, ...]:
    logits, target, statistics = ctx.saved_tensors
    dlogits = None if dloss is None else _gradient(logits, target, *ctx.settings, statistics, dloss)
    return dlogits, *[None] * 6


_cross_entropy = Operator(
    "cross_entropy",
    _run,
    schema=f"({_SHARED}, ScalarType? dtype, str? instance) -> (Tensor, Tensor)",
)
_cross_entropy.register_fake(_new_results)
_cross_entropy.register_autograd(_backward, setup_context=_save)
_gradient = gradient_operator(
    f"cross_entropy_backward ({_SHARED}, Tensor statistics, Tensor dloss) -> Tensor",
    lambda logits, *_: torch.empty_like(logits),
    _core.cross_entropy_backward,
)


@with_float32_result
def cross_entropy(
    logits: Tensor,
    target: Tensor,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    dtype: Any = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.cross_entropy`, with a gradient."""
    check_arguments(instance, logits, target)
    settings = number("ignore_index", ignore_index), reduction, label_smoothing
    dtype = None if dtype is None else torch_dtype("dtype", dtype, "a float type")
    return _cross_entropy(logits, target, *settings, dtype, instance)[0]

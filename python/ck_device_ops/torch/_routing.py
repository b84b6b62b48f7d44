"""The operators that route tokens to experts."""

from typing import Any

from torch import Tensor

from .. import _core
from . import _models
from ._checks import check_arguments, given
from ._modelled import define


def _new_sorted(
    ids: Tensor, weights: Tensor, experts: int, unit: int, *_: object
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    entries = ids.numel() + experts * (unit - 1)
    units = (entries + unit - 1) // unit
    return (
        ids.new_empty(entries),
        weights.new_empty(entries),
        ids.new_empty(units),
        ids.new_empty(1),
    )


_topk_softmax = define(
    "topk_softmax (Tensor logits, int k, str? instance) -> (Tensor, Tensor)",
    _core.topk_softmax,
    lambda *inputs: _models.topk_softmax(*inputs)[0],
    fake=_models.topk_softmax,
)
_moe_sorting = define(
    "moe_sorting (Tensor topk_ids, Tensor weights, int num_experts, int unit_size,"
    " Tensor? expert_mask, str? instance) -> (Tensor, Tensor, Tensor, Tensor)",
    lambda ids, weights, experts, unit, mask, instance: _core.moe_sorting(
        ids, weights, experts, unit, mask, None, instance
    ),
    None,
    fake=_new_sorted,
)


def topk_softmax(logits: Tensor, k: int, *, instance: str | None = None) -> Any:
    """`ck_device_ops.topk_softmax`, with a gradient."""
    check_arguments(instance, logits)
    return _topk_softmax(logits, k, instance)


def moe_sorting(
    topk_ids: Tensor,
    weights: Tensor,
    num_experts: int,
    unit_size: int,
    *,
    expert_mask: Tensor | None = None,
    moe_buf: Tensor | None = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.moe_sorting`. It has no gradient, and PyTorch zeroes `moe_buf`."""
    check_arguments(instance, topk_ids, weights, *given(expert_mask, moe_buf))
    results = _moe_sorting(topk_ids, weights, num_experts, unit_size, expert_mask, instance)
    if moe_buf is not None:
        moe_buf.zero_()
    return results

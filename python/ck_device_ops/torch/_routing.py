"""The operators that route tokens to experts."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _models
from ._checks import check_arguments, given
from ._inference import check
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
_moe_routing = define(
    "moe_routing (Tensor logits, int topk, str scoring, Tensor? bias, int groups, int top_groups,"
    " bool renormalize, float scale, str? instance) -> (Tensor, Tensor)",
    _core.moe_routing,
    None,
    fake=lambda logits, topk, *_: tuple(
        logits.new_empty((logits.shape[0], topk), dtype=each)
        for each in (torch.float32, torch.int32)
    ),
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


def moe_routing(
    logits: Tensor,
    topk: int,
    *,
    scoring: str = "softmax",
    bias: Tensor | None = None,
    groups: int = 1,
    top_groups: int = 1,
    renormalize: bool = False,
    scale: float = 1.0,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.moe_routing`. It has no gradient."""
    check("moe_routing", instance, logits, *given(bias))
    choice = topk, scoring, bias, groups, top_groups
    return _moe_routing(logits, *choice, bool(renormalize), scale, instance)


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

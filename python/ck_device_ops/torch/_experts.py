"""The operators of an MoE layer."""

from typing import Any

from torch import Tensor

from .. import _core
from .._quant import PackedWeights
from .._routing import needs_both_halves, projection_fields
from ._checks import given
from ._inference import check, define
from ._routing import moe_routing
from ._weight_only import FIELD_COUNT, schema_of_fields


def _run_experts(x: Tensor, ids: Tensor, weights: Tensor, *others: Any) -> None:
    w1, w2 = others[:FIELD_COUNT], others[FIELD_COUNT : 2 * FIELD_COUNT]
    _core.fused_experts(x, ids, weights, w1, w2, *others[2 * FIELD_COUNT :])


_fused_moe_op = define(
    "fused_moe",
    "Tensor x, Tensor logits, Tensor w1, Tensor w2, int topk, bool renormalize, Tensor? w1_scale,"
    " Tensor? w2_scale, Tensor(a!) out",
    _core.fused_moe,
)
_fused_experts_op = define(
    "fused_experts",
    f"Tensor x, Tensor ids, Tensor weights, {schema_of_fields('w1_')}, {schema_of_fields('w2_')},"
    " Tensor? w1_bias, Tensor? w2_bias, str activation, float limit, bool interleaved,"
    " Tensor(a!) out",
    _run_experts,
)


def fused_experts(
    x: Tensor,
    ids: Tensor,
    weights: Tensor,
    w1: Tensor | PackedWeights[Tensor],
    w2: Tensor | PackedWeights[Tensor],
    *,
    w1_bias: Tensor | None = None,
    w2_bias: Tensor | None = None,
    activation: str = "silu",
    limit: float = 7.0,
    interleaved: bool = False,
    w1_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.fused_experts`. It has no gradient."""
    first, second = projection_fields("w1", w1, w1_scale), projection_fields("w2", w2, w2_scale)
    optional = given(*first[:4], *second[:4], w1_bias, w2_bias, out)
    check("fused_experts", instance, x, ids, weights, *optional)
    out = x.new_empty(x.shape) if out is None else out
    settings = w1_bias, w2_bias, activation, limit, bool(interleaved)
    _fused_experts_op(x, ids, weights, *first, *second, *settings, out, instance)
    return out


def fused_moe(
    x: Tensor,
    logits: Tensor,
    w1: Tensor | PackedWeights[Tensor],
    w2: Tensor | PackedWeights[Tensor],
    topk: int,
    *,
    renormalize: bool = False,
    w1_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.fused_moe`. It has no gradient."""
    if needs_both_halves(w1, w2, w1_scale, w2_scale):
        weights, ids = moe_routing(logits, topk, renormalize=renormalize)
        scales: Any = {"w1_scale": w1_scale, "w2_scale": w2_scale}
        return fused_experts(x, ids, weights, w1, w2, **scales, out=out, instance=instance)
    check("fused_moe", instance, x, logits, w1, w2, *given(w1_scale, w2_scale, out))
    out = x.new_empty(x.shape) if out is None else out
    _fused_moe_op(x, logits, w1, w2, topk, renormalize, w1_scale, w2_scale, out, instance)
    return out

"""A mixture of experts: its routing, and a whole layer."""

from typing import Any

from . import _core
from ._gemm import Array
from ._quant import PackedWeights, fields_of
from ._tracing import dispatched


def topk_softmax(logits: Array, k: int, *, instance: str | None = None) -> tuple[Array, Array]:
    """Returns `(weights, ids)`: the `k` largest of each row's softmax, in descending order.

    The weights are float32 and are not renormalised. The ids are int32; of equals, the first wins.
    """
    if _core.is_intercepted(logits):
        return dispatched(topk_softmax, locals())
    return _core.topk_softmax(logits, k, instance)


def moe_routing(
    logits: Array,
    topk: int,
    *,
    scoring: str = "softmax",
    bias: Array | None = None,
    groups: int = 1,
    top_groups: int = 1,
    renormalize: bool = False,
    scale: float = 1.0,
    instance: str | None = None,
) -> tuple[Array, Array]:
    """Returns `(weights, ids)` of each token's best experts: float32 and int32 [tokens, topk].

    Args:
        logits: [tokens, experts], with up to 4096 experts.
        topk: The experts of a token. Of equals, the first wins.
        scoring: "softmax" or "sigmoid", which turns the logits into scores.
        bias: [experts]. It is added to the scores for the choice, and is no part of the weights.
        groups: The experts form up to 32 groups, each worth the sum of its two best.
        top_groups: Only the experts of so many best groups can be chosen.
        renormalize: Divides a token's weights by their sum.
        scale: Then multiplies them.
        instance: One of `instances("moe_routing")`. By default the library chooses.
    """
    if _core.is_intercepted(logits):
        return dispatched(moe_routing, locals())
    choice = topk, scoring, bias, groups, top_groups
    return _core.moe_routing(logits, *choice, bool(renormalize), scale, instance)


def moe_sorting(
    topk_ids: Array,
    weights: Array,
    num_experts: int,
    unit_size: int,
    *,
    expert_mask: Array | None = None,
    moe_buf: Array | None = None,
    instance: str | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Groups the (token, slot) pairs by expert, and pads each group to whole units.

    Args:
        topk_ids: int32 [tokens, topk]. A pair whose expert is out of range is skipped.
        weights: float32 [tokens, topk].
        num_experts: The count of experts.
        unit_size: The entries of a unit.
        expert_mask: int32 [num_experts]. Those marked 0 are dropped, and the others renumbered.
        moe_buf: A packed array to fill with zeros on the way.
        instance: One of `instances("moe_sorting")`. By default the library chooses.

    Returns:
        `(token_ids, weights, expert_ids, total)`. An id is `token + (slot << 24)`; padding is
        `tokens + (topk << 24)`, with the weight 0. There is an expert for each unit. `total` has
        one element, the count of entries. Beyond them all is padding, of the expert -1.
    """
    if _core.is_intercepted(topk_ids):
        return dispatched(moe_sorting, locals())
    return _core.moe_sorting(
        topk_ids, weights, num_experts, unit_size, expert_mask, moe_buf, instance
    )


def projection_fields(name: str, weights: Any, scale: Any) -> tuple[Any, ...]:
    """Those of `fields_of`. A plain array has only its data and scale, and an empty format."""
    if not isinstance(weights, PackedWeights):
        return weights, scale, None, None, "", 0, 0, None
    if scale is not None:
        raise ValueError(f"{name} has its own scales, and takes no {name}_scale")
    if weights.order is not None:
        raise ValueError(f"{name} reorders the activations, which fused_experts cannot")
    return fields_of(weights)


def needs_both_halves(w1: Any, w2: Any, *scales: Any) -> bool:
    """Whether only `fused_experts` takes w1, w2 and their scales."""
    is_packed = isinstance(w1, PackedWeights) or isinstance(w2, PackedWeights)
    return is_packed or any(getattr(each, "ndim", 0) == 3 for each in scales)


def fused_experts(
    x: Array,
    ids: Array,
    weights: Array,
    w1: Array | PackedWeights[Array],
    w2: Array | PackedWeights[Array],
    *,
    w1_bias: Array | None = None,
    w2_bias: Array | None = None,
    activation: str = "silu",
    limit: float = 7.0,
    interleaved: bool = False,
    w1_scale: Array | None = None,
    w2_scale: Array | None = None,
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """Returns the sum of `weight * down(activation(gate(x)) * up(x))` over each token's slots.

    Args:
        x: [tokens, hidden], of bfloat16 or float16.
        ids: [tokens, topk] of int32 or int64. A slot whose id is out of range is skipped.
        weights: [tokens, topk] of floats.
        w1: [experts, 2 * inner, hidden]: the gates, then the up projections. It has x's type, or is
            of 8 bits, or packed.
        w2: [experts, hidden, inner], of the same kind.
        w1_bias: [experts, 2 * inner].
        w2_bias: [experts, hidden]. It is added before the slot's weight applies.
        activation: "silu", "gelu", "fast_gelu", or "clamped" for gpt-oss's gate.
        limit: For "clamped": the bound of the gate and of the up projection.
        interleaved: The rows of w1 are a gate and its up projection in turn.
        w1_scale: For an array of 8 bits: a scalar, [experts], [experts, 2 * inner], or with three
            dimensions one for each block of 128 x 128.
        w2_scale: The same, with [experts, hidden].
        out: Receives the result, which is like x.
        instance: One of `instances("fused_experts")`. By default the library chooses.
    """
    if _core.is_intercepted(x):
        return dispatched(fused_experts, locals())
    first, second = projection_fields("w1", w1, w1_scale), projection_fields("w2", w2, w2_scale)
    settings = w1_bias, w2_bias, activation, limit, bool(interleaved)
    return _core.fused_experts(x, ids, weights, first, second, *settings, out, instance)


def fused_moe(
    x: Array,
    logits: Array,
    w1: Array | PackedWeights[Array],
    w2: Array | PackedWeights[Array],
    topk: int,
    *,
    renormalize: bool = False,
    w1_scale: Array | None = None,
    w2_scale: Array | None = None,
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """`moe_routing` with softmax scores, and then `fused_experts` with SiLU.

    `instance` is one of `instances("fused_moe")`. Given packed weights or blocks of scales, it is
    one of `instances("fused_experts")`.
    """
    if _core.is_intercepted(x):
        return dispatched(fused_moe, locals())
    if needs_both_halves(w1, w2, w1_scale, w2_scale):
        weights, ids = moe_routing(logits, topk, renormalize=renormalize)
        return fused_experts(
            x,
            ids,
            weights,
            w1,
            w2,
            w1_scale=w1_scale,
            w2_scale=w2_scale,
            out=out,
            instance=instance,
        )
    scales = w1_scale, w2_scale
    return _core.fused_moe(x, logits, w1, w2, topk, bool(renormalize), *scales, out, instance)

"""Routing for a mixture of experts."""

from . import _core
from ._gemm import Array


def topk_softmax(logits: Array, k: int, *, instance: str | None = None) -> tuple[Array, Array]:
    """Returns `(weights, ids)`: the `k` largest of each row's softmax, in descending order.

    The weights are float32 and are not renormalised. The ids are int32; of equals, the first wins.
    """
    return _core.topk_softmax(logits, k, instance)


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
        one element, the count of entries; what lies beyond them is not written.
    """
    return _core.moe_sorting(
        topk_ids, weights, num_experts, unit_size, expert_mask, moe_buf, instance
    )

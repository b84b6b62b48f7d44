"""The operators of attention."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._attention import NO_CACHE, Precision, cache_scales, check_sage_options, mask_of
from .._frameworks import torch_seed
from ._autocast import in_lower_precision
from ._checks import check_arguments, check_constant, given, needs_gradient, refuse_gradient
from ._inference import check, define
from ._operators import Operator, SavedInputs, gradient_operator

_ARRAYS = (
    "Tensor query, Tensor key, Tensor value, Tensor? query_starts, Tensor? key_starts,"
    " Tensor? key_lengths, float? scale, SymInt left, SymInt right, bool bottom_right"
)
_ONLY_OPERANDS = (
    "attention has a gradient only for query, key, value and sinks: detach the other arrays"
)
_SHARED = f"{_ARRAYS}, bool is_out_new"
_CACHE = (
    "Tensor? page_table, float key_scale, float value_scale, Tensor? key_scales,"
    " Tensor? value_scales"
)
_STEPS = (
    "Tensor? sinks, Tensor? attn_mask, Tensor? alibi_slopes, float? soft_cap, float dropout_p,"
    " SymInt? seed"
)
# The place of the sinks among the arguments of training.
_SINKS = 10
_TRAINED = f"{_ARRAYS}, {_STEPS}, Tensor? device_seed"


def _run(*inputs: Any) -> None:
    without_device_seed = *inputs[:-3], None, *inputs[-3:]
    _core.attention(*without_device_seed)


_attention_op = define(
    "attention",
    f"{_SHARED}, {_CACHE}, {_STEPS}, Tensor(a!)? lse, Tensor(b!) out",
    _run,
)
_sage_attention_op = define(
    "sage_attention", f"{_SHARED}, str precision, Tensor(a!) out", _core.sage_attention
)
_append_kv_op = define(
    "append_kv",
    "Tensor key, Tensor? value, Tensor(a!) key_cache, Tensor(b!)? value_cache,"
    f" Tensor cached_lengths, Tensor? query_starts, {_CACHE}, Tensor? cos, Tensor? sin,"
    " bool interleaved, Tensor? query, Tensor(c!)? rotated_query",
    _core.append_kv,
)


def _needs_no_broadcast(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """The usual case, which is quicker to see than to compute."""
    q, k, v = query.shape, key.shape, value.shape
    return len(q) == len(k) == len(v) == 4 and q[0] == k[0] == v[0] and q[1] >= k[1] == v[1]


def _broadcast(query: Tensor, key: Tensor, value: Tensor, *tables: Tensor | None) -> Tensor:
    """The queries with the batch and heads of the result, as the binding would see them."""
    rank = max(query.dim(), key.dim(), value.dim())
    if given(*tables) or query.dim() < 2:
        return query
    own = [1] * (rank - query.dim()) + list(query.shape[:-2])
    leading = list(own)
    for each in (key, value):
        for d in range(2 - each.dim(), 0):
            if leading[d] == 1:
                leading[d] = each.shape[d - 2]
    return query if rank <= 4 and leading == own else query.expand(*leading, -1, -1)


def _new_result(query: Tensor, value: Tensor) -> Tensor:
    """In the layout that the binding would choose."""
    if query.dim() == 4 and query.stride(1) < query.stride(2):
        batch, heads, tokens, _ = query.shape
        return query.new_empty((batch, tokens, heads, *value.shape[-1:])).transpose(1, 2)
    return query.new_empty((*query.shape[:-1], *value.shape[-1:]))


def _new_results(query: Tensor, key: Tensor, value: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return _new_result(query, value).detach(), query.new_empty(
        query.shape[:-1], dtype=torch.float32
    )


def _run_for_training(*inputs: Any) -> Any:
    arrays, steps = inputs[:_SINKS], inputs[_SINKS:-1]
    with_new_results = *arrays, True, *NO_CACHE, *steps, True, None, inputs[-1]
    return _core.attention(*with_new_results)


def _backward(ctx: Any, dout: Tensor | None, dlse: Tensor | None) -> tuple[Tensor | None, ...]:
    needs = ctx.needs_input_grad
    if any(needs[3:_SINKS]) or any(needs[_SINKS + 1 :]):
        raise RuntimeError(_ONLY_OPERANDS)
    inputs, (out, lse) = _saved.restore(ctx)
    dout = torch.zeros_like(out) if dout is None else dout
    gradients: list[Tensor | None] = [None] * (len(inputs) + 1)
    *gradients[:3], dsinks = _gradients(*inputs, out, lse, dout, dlse)
    gradients[_SINKS] = dsinks if needs[_SINKS] else None
    return tuple(gradients)


_attention_for_training = Operator(
    "attention_for_training",
    _run_for_training,
    schema=f"({_TRAINED}, str? instance) -> (Tensor, Tensor)",
)
_attention_for_training.register_fake(_new_results)
_saved = SavedInputs(_attention_for_training)
_attention_for_training.register_autograd(
    _backward, setup_context=lambda ctx, inputs, output: _saved.save(ctx, inputs, *output)
)
_gradients = gradient_operator(
    f"attention_backward ({_TRAINED}, Tensor out, Tensor lse, Tensor dout, Tensor? dlse)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    lambda *inputs: [
        None if each is None else torch.empty_like(each) for each in (*inputs[:3], inputs[_SINKS])
    ],
    _core.attention_backward,
)


def _broadcast_keys(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
    """Gives both the batch of the broadcast queries. Autograd then sums their gradients."""
    batch = query.shape[:-3]
    key, value = (
        x.squeeze(tuple(range(x.dim() - query.dim()))) if x.dim() > query.dim() else x
        for x in (key, value)
    )
    if (
        key.shape[:-2] == value.shape[:-2]
        and key.shape[:-3] == batch
        or min(key.dim(), value.dim()) < 2
    ):
        return key, value
    try:
        heads = torch.broadcast_shapes(key.shape[-3:-2], value.shape[-3:-2], [1] * bool(batch))
        return key.expand(*batch, *heads, -1, -1), value.expand(*batch, *heads, -1, -1)
    except RuntimeError:
        return key, value  # The binding says what is wrong with them.


@in_lower_precision("query", "key", "value", "attn_mask")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    window: tuple[int, int] | None = None,
    bottom_right: bool | None = None,
    query_starts: Tensor | None = None,
    key_starts: Tensor | None = None,
    key_lengths: Tensor | None = None,
    page_table: Tensor | None = None,
    key_scale: float | Tensor = 1.0,
    value_scale: float | Tensor = 1.0,
    sinks: Tensor | None = None,
    alibi_slopes: Tensor | None = None,
    soft_cap: float | None = None,
    seed: int | None = None,
    return_lse: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.attention`, with gradients for `query`, `key`, `value` and `sinks`.

    It has none given `page_table`, `out` or float8. `instance` applies to the forward pass only.
    """
    sequences = query_starts, key_starts, key_lengths
    scales = cache_scales(key_scale, value_scale)
    if isinstance(sinks, Tensor) and sinks.element_size() == 2 and sinks.dtype != query.dtype:
        sinks = sinks.float()  # Autocast has changed the queries' type.
    others = sinks, attn_mask, alibi_slopes
    optional = given(*sequences, page_table, *scales[2:], *others, out)
    check_arguments(instance, query, key, value, *optional)
    check_constant("scale", scale)
    check_constant("soft_cap", soft_cap)
    if optional and needs_gradient(*given(attn_mask, alibi_slopes, *scales[2:], out)):
        raise ValueError(_ONLY_OPERANDS)
    broadcasts = not _needs_no_broadcast(query, key, value)
    if broadcasts:
        query = _broadcast(query, key, value, query_starts, key_starts, page_table)
    mask = mask_of(causal or is_causal, window, bottom_right, key_lengths, page_table)
    if isinstance(seed, int) and not -(2**63) <= seed < 2**63:  # A schema's ints have a sign.
        seed = (seed + 2**63) % 2**64 - 2**63
    trains = needs_gradient(query, key, value, *given(sinks))
    is_scaled = scales[0] != 1 or scales[1] != 1 or len(given(*scales[2:])) > 0
    if page_table is not None or out is not None or is_scaled or key.element_size() == 1:
        if trains:
            refuse_gradient("attention given page_table, out, float8 or its scales")
    elif dropout_p or trains:
        if broadcasts and query_starts is None and key_starts is None:
            key, value = _broadcast_keys(query, key, value)
        device_seed = torch_seed(torch, query) if seed is None and dropout_p > 0 else None
        steps = *others, soft_cap, dropout_p, seed, device_seed
        results = _attention_for_training(
            query, key, value, *sequences, scale, *mask, *steps, instance
        )
        return results if return_lse else results[0]
    shared = query, key, value, *sequences, scale, *mask, out is None
    lse = query.new_empty(query.shape[:-1], dtype=torch.float32) if return_lse else None
    if lse is not None and query_starts is not None and out is not None:
        lse.fill_(-torch.inf)
    out = _new_result(query, value) if out is None else out
    _attention_op(
        *shared, page_table, *scales, *others, soft_cap, dropout_p, seed, lse, out, instance
    )
    return (out, lse) if return_lse else out


@in_lower_precision("query", "key", "value")
def sage_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    window: tuple[int, int] | None = None,
    bottom_right: bool | None = None,
    query_starts: Tensor | None = None,
    key_starts: Tensor | None = None,
    key_lengths: Tensor | None = None,
    precision: Precision = "int8",
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.sage_attention`. It has no gradient."""
    sequences = query_starts, key_starts, key_lengths
    check("sage_attention", instance, query, key, value, *given(*sequences, out))
    check_sage_options(attn_mask, dropout_p)
    query = _broadcast(query, key, value, query_starts, key_starts)
    mask = mask_of(causal or is_causal, window, bottom_right, key_lengths)
    shared = query, key, value, *sequences, scale, *mask, out is None
    out = _new_result(query, value) if out is None else out
    _sage_attention_op(*shared, precision, out, instance)
    return out


def append_kv(
    key: Tensor,
    value: Tensor | None,
    key_cache: Tensor,
    value_cache: Tensor | None,
    cached_lengths: Tensor,
    *,
    query_starts: Tensor | None = None,
    page_table: Tensor | None = None,
    key_scale: float | Tensor = 1.0,
    value_scale: float | Tensor = 1.0,
    cos: Tensor | None = None,
    sin: Tensor | None = None,
    interleaved: bool = False,
    query: Tensor | None = None,
    instance: str | None = None,
) -> Tensor | None:
    """`ck_device_ops.append_kv`. It has no gradient."""
    arrays = key, value, key_cache, value_cache, cached_lengths, query_starts, page_table
    scales = cache_scales(key_scale, value_scale)
    optional = given(value, value_cache, query_starts, page_table, *scales[2:], cos, sin, query)
    check("append_kv", instance, key, key_cache, cached_lengths, *optional)
    rotated = None if query is None else query.new_empty(query.shape)
    _append_kv_op(*arrays, *scales, cos, sin, interleaved, query, rotated, instance)
    return rotated

"""Attention. The arrays are checked in binding/attention.cpp."""

from numbers import Real
from typing import Any, Literal

from . import _core
from ._gemm import Array
from ._tracing import dispatched

Precision = Literal["int8", "f8", "int4"]


def mask_of(
    causal: bool, window: tuple[int, int] | None, bottom_right: bool | None, *cache: object
) -> tuple[int, int, bool]:
    """The left and right bounds, and whether the anchor is at the bottom right."""
    if window is not None and not (isinstance(window, (tuple, list)) and len(window) == 2):
        raise TypeError(f"window must be a pair (left, right), not {window!r}")
    left, right = (-1, -1) if window is None else window
    anchor = any(x is not None for x in cache) if bottom_right is None else bool(bottom_right)
    return left, 0 if causal else right, anchor


def _as_number_and_array(scale: Any) -> tuple[float, Any]:
    # Dynamo takes a symbolic float for a float, but cannot ask it for an attribute.
    if scale is None or isinstance(scale, (float, int, Real)) or not hasattr(scale, "shape"):
        return 1.0 if scale is None else scale, None
    return 1.0, scale


def cache_scales(key_scale: Any, value_scale: Any) -> tuple[float, float, Any, Any]:
    """The two as numbers, and then as arrays."""
    if type(key_scale) is float and type(value_scale) is float:
        return key_scale, value_scale, None, None
    (key, keys), (value, values) = map(_as_number_and_array, (key_scale, value_scale))
    return key, value, keys, values


# The binding's arguments for keys and values that are neither paged nor scaled.
NO_CACHE = None, *cache_scales(None, None)


def check_sage_options(attn_mask: object, dropout_p: float) -> None:
    if attn_mask is not None or dropout_p != 0:
        raise ValueError("sage_attention has no attn_mask and no dropout: use attention")


def attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    window: tuple[int, int] | None = None,
    bottom_right: bool | None = None,
    query_starts: Array | None = None,
    key_starts: Array | None = None,
    key_lengths: Array | None = None,
    page_table: Array | None = None,
    key_scale: float | Array = 1.0,
    value_scale: float | Array = 1.0,
    sinks: Array | None = None,
    alibi_slopes: Array | None = None,
    soft_cap: float | None = None,
    seed: int | None = None,
    return_lse: bool = False,
    out: Array | None = None,
    instance: str | None = None,
) -> Any:
    """Returns `softmax(scale * query @ key.mT + attn_mask) @ value`, without a gradient.

    It takes the arguments of PyTorch's `scaled_dot_product_attention`. The arrays may have any
    strides. A query that sees no key gives zeros. Starts, lengths and tables are int32, and only
    the device reads them: a sequence whose start, length or page is out of range gives NaN.

    Args:
        query: [batch, heads, tokens, size] in float16, bfloat16 or float32, with a size of up to
            576. The batch has any number of dimensions, and the heads may be missing too.
        key: [batch, key heads, keys, size]. The key heads divide the heads. Without starts or a
            page table, the batches and heads of all three arrays broadcast. With 16-bit queries,
            the keys and values may hold float8 e4m3.
        value: Like `key`, with a size of its own. For MLA, pass `key[..., :512]`: the cache is
            then read once.
        attn_mask: Broadcasts to [batch, heads, tokens, keys]. If boolean, it is true where a query
            sees a key. Otherwise it is added to the scores, and is float32 or of the queries' type.
            Given `key_starts` or `page_table`, keys count from a sequence's start, and the mask
            needs a column for each.
        dropout_p: The probability of dropping a weight, rounded to a multiple of 1/256.
        is_causal: PyTorch's name for `causal`.
        causal: A query sees no key after its own position.
        scale: By default, 1 over the square root of the size.
        enable_gqa: Has no effect: fewer key heads are always accepted.
        window: How many keys a query sees to the left and to the right of its position. -1 is all.
        bottom_right: The last query has the position of the last key, instead of the first that
            of the first. By default this holds only given `key_lengths` or `page_table`.
        query_starts: [sequences + 1], ascending. The queries and the result are then packed as
            [tokens, heads, size]. Outside every sequence a new result is 0, and `out` is not
            written.
        key_starts: The same for the keys and values.
        key_lengths: [sequences]: how many of its keys each uses.
        page_table: [sequences, pages]. Keys and values are then a cache of
            [pages, key heads, tokens of a page, size]. A negative page is absent.
        key_scale: Multiplies keys in float8. It is a positive number, or a float32 array with one
            for all key heads or for each.
        value_scale: The same for the values.
        sinks: [heads], in float32 or the queries' type: a logit for each head, which joins the
            softmax's denominator and `lse`.
        alibi_slopes: float32 [heads] or [sequences, heads]. A score loses its slope times the
            distance to the key. Without `causal` or `window`, positions are as for `bottom_right`.
        soft_cap: A scaled score `x` becomes `soft_cap * tanh(x / soft_cap)`, before any mask.
        seed: Fixes what is dropped. By default each call, and each replay of a graph, draws one
            from the framework's generator.
        return_lse: Returns `(result, lse)`, where `lse` is the natural log-sum-exp of each query's
            scores, in float32 and of the shape `result.shape[:-1]`.
        out: Receives the result. It must not overlap an input or itself.
        instance: One of `instances("fmha_fwd")`. By default the library chooses.

    The errors are those of `gemm`.
    """
    if _core.is_intercepted(query, key):
        return dispatched(attention, locals())
    mask = mask_of(causal or is_causal, window, bottom_right, key_lengths, page_table)
    shared = query, key, value, query_starts, key_starts, key_lengths, scale, *mask, out is None
    cache = page_table, *cache_scales(key_scale, value_scale)
    steps = sinks, attn_mask, alibi_slopes, soft_cap, dropout_p, seed, None
    arguments = *shared, *cache, *steps
    return _core.attention(*arguments, True if return_lse else None, out, instance)


def sage_attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    window: tuple[int, int] | None = None,
    bottom_right: bool | None = None,
    query_starts: Array | None = None,
    key_starts: Array | None = None,
    key_lengths: Array | None = None,
    precision: Precision = "int8",
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """Approximates `attention` in 8 bits, and takes its arguments, but no mask array or dropout.

    The inputs and the result have 16 bits. The call centres the keys, and quantizes the
    queries and keys to `precision`, and the values to an 8-bit float. `instance` is one of
    `instances("sageattn_fwd")`.
    """
    if _core.is_intercepted(query, key):
        return dispatched(sage_attention, locals())
    check_sage_options(attn_mask, dropout_p)
    mask = mask_of(causal or is_causal, window, bottom_right, key_lengths)
    shared = query, key, value, query_starts, key_starts, key_lengths, scale, *mask, out is None
    return _core.sage_attention(*shared, precision, out, instance)


def append_kv(
    key: Array,
    value: Array | None,
    key_cache: Array,
    value_cache: Array | None,
    cached_lengths: Array,
    *,
    query_starts: Array | None = None,
    page_table: Array | None = None,
    key_scale: float | Array = 1.0,
    value_scale: float | Array = 1.0,
    cos: Array | None = None,
    sin: Array | None = None,
    interleaved: bool = False,
    query: Array | None = None,
    instance: str | None = None,
) -> Array | None:
    """Writes new keys and values after those that a cache holds.

    A token that does not fit is not written, and `attention` gives NaN for a length that counts it.

    Args:
        key: [sequences, key heads, new tokens, size], in float16 or bfloat16.
        value: The same, with a size of its own. For MLA, it and `value_cache` are None.
        key_cache: [sequences, key heads, tokens, size], or pages as in `attention`. It has the
            keys' type, or float8 e4m3.
        value_cache: The same, with the values' size.
        cached_lengths: int32 [sequences]: the tokens that each holds. It is not changed.
        query_starts: As in `attention`. `key`, `value` and `query` are then packed as
            [tokens, heads, size].
        page_table: As in `attention`.
        key_scale: As in `attention`. A key is divided by it, and saturates in float8.
        value_scale: The same for the values.
        cos: [positions, pairs]. A new key is rotated as by `rope`, for its place in the cache.
            Past the last position it becomes NaN.
        sin: The same.
        interleaved: As in `rope`.
        query: [sequences, heads, new tokens, size], to be rotated in the same way.
        instance: One of `instances("append_kv")`. By default the library chooses.

    Returns:
        The rotated queries, or None without `query`.
    """
    if _core.is_intercepted(key):
        return dispatched(append_kv, locals())
    cache = key_cache, value_cache, cached_lengths, query_starts, page_table
    scales = cache_scales(key_scale, value_scale)
    return _core.append_kv(
        key, value, *cache, *scales, cos, sin, bool(interleaved), query, None, instance
    )

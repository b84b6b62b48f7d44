"""Functions that move elements. Each takes any strides, and returns a new, packed array."""

from collections.abc import Sequence

from . import _core
from ._gemm import Array
from ._tracing import dispatched


def permute(x: Array, dims: Sequence[int], *, instance: str | None = None) -> Array:
    """Returns a copy whose dimension `i` is dimension `dims[i]` of `x`."""
    if _core.is_intercepted(x):
        return dispatched(permute, locals())
    return _core.permute(x, tuple(dims), instance)


def rope(
    x: Array, cos: Array, sin: Array, *, interleaved: bool = False, instance: str | None = None
) -> Array:
    """Turns each pair of features `(a, b)` into `(a cos - b sin, b cos + a sin)`.

    Args:
        x: [..., features].
        cos: [..., pairs], whose leading dimensions broadcast to those of `x`. For an `x` of
            [batch, sequence, heads, features], it is [sequence, 1, pairs]. Features beyond twice
            the pairs are copied. Without `interleaved`, it may instead be as wide as `x` and hold
            those columns twice, as in transformers. Only its first half is then read.
        sin: The same.
        interleaved: Pair `p` is the features `2p` and `2p + 1`, instead of `p` and `p + pairs`.
        instance: One of `instances("rope")`. By default the library chooses.
    """
    if _core.is_intercepted(x):
        return dispatched(rope, locals())
    return _core.rope(x, cos, sin, bool(interleaved), False, instance)

"""Matrix products. Everything is checked in binding/gemm.cpp, where it costs least."""

from collections.abc import Sequence
from typing import Any, TypeVar, overload

from . import _core
from ._tracing import dispatched

Array = TypeVar("Array")


def gemm(
    a: Array,
    b: Array,
    *,
    bias: Array | None = None,
    activation: str | None = None,
    epilogue: str | None = None,
    ds: Sequence[Array] = (),
    gated: bool = False,
    tf32: bool = False,
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """Returns `epilogue(activation(a @ b + bias))`, rounded once. The arrays may have any strides.

    Args:
        a: [..., M, K], or a vector of K.
        b: [..., K, N], or a vector of K. Batch dimensions broadcast, as in `torch.matmul`.
        bias: Any array that broadcasts to the product.
        activation: "relu", "gelu", "fast_gelu", "silu", "sigmoid" or "tanh".
        epilogue: A C++ expression of `acc`, such as "gelu(acc + d0) * d1". The first call compiles
            it, and the kernel is kept on disk. It runs as code, so it must be text that you trust.
        ds: The arrays that it reads as `d0`, `d1` and so on. They broadcast too.
        gated: The first half of the columns is a gate: with `gate, up` the halves of
            `a @ b + bias`, the result is `activation(gate) * up`. It takes no `epilogue`.
        tf32: Rounds float32 operands to TF32, which is several times faster. Other types ignore it.
        out: Receives the result, and decides its type. It must not overlap an input or itself.
            By default a new array has the wider of their types, except that 8-bit integers give
            int32 and 8-bit floats give bfloat16.
        instance: One of `instances("gemm")`, `instances("fused_gemm")` or
            `instances("gated_gemm")`. By default the library chooses.

    Raises:
        TypeError: An argument is not an array, or no instance takes these types.
        ValueError: A shape, device or layout is wrong, the epilogue does not compile, or the named
            instance declines.
    """
    if _core.is_intercepted(a, b):
        return dispatched(gemm, locals())
    if not isinstance(ds, (list, tuple)):
        raise TypeError(f"ds must be a list of arrays, not {type(ds).__name__}")
    if bias is None and activation is None and epilogue is None and not ds and not gated:
        return _core.gemm(a, b, bool(tf32), out, instance)
    result: Array = _core.fused_gemm(
        a, b, bias, None, activation, epilogue, tuple(ds), bool(gated), bool(tf32), out, instance
    )
    return result


@overload
def grouped_gemm(
    a_list: Sequence[Array], b_list: Sequence[Array], *, instance: str | None = None
) -> list[Array]: ...
@overload
def grouped_gemm(
    a_list: Array, b_list: Array, *, offsets: Array, instance: str | None = None
) -> Array: ...
def grouped_gemm(
    a_list: Any, b_list: Any, *, offsets: Any = None, instance: str | None = None
) -> Any:
    """Returns `[a @ b for a, b in zip(a_list, b_list)]`, with many products to a launch.

    With `offsets` it takes two arrays and returns one, as `torch._grouped_mm` does:

        [M, K] and [G, K, N] give [M, N]: group g has its own rows;
        [G, M, K] and [K, N] give [M, N]: it has its own columns;
        [M, K] and [K, N] give [G, M, N]: it has its own part of K.

    Args:
        a_list: Matrices of one type, and of any sizes and strides.
        b_list: As many matrices, also of one type.
        offsets: [G] of int32 on the device: where each group ends. Rows or columns after the last
            group are zero. If the offsets descend or pass the end, the whole result is NaN. The
            two arrays must then be floats, and contiguous along their rows or their columns.
        instance: One of `instances("grouped_gemm")`. By default the library chooses.

    The type of the results, and the errors, are those of `gemm`.
    """
    if offsets is not None:
        if _core.is_intercepted(a_list, b_list):
            return dispatched(grouped_gemm, locals())
        return _core.ragged_gemm(a_list, b_list, offsets, instance)
    a_list, b_list = tuple(a_list), tuple(b_list)
    if _core.is_intercepted(*a_list, *b_list):
        return dispatched(grouped_gemm, locals())
    return _core.grouped_gemm(a_list, b_list, instance)

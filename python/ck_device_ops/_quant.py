"""Products of quantised operands, and the routines that prepare weights."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, cast

from . import _core
from ._after_import import after_import
from ._gemm import Array
from ._tracing import dispatched

Format = Literal["int4_interleaved", "int4", "int8", "f8", "mxfp4", "nvfp4"]


@dataclass(frozen=True)
class PackedWeights(Generic[Array]):
    """Narrow weights that stand for `(data - zeros) * scales * factor`.

    Those that were packed elsewhere can be wrapped as they are. For `fused_experts`, each array has
    a dimension of experts in front.

    Attributes:
        data: [N, bytes along K], or preshuffled with four dimensions. It holds int8, except in the
            format "f8".
        scales: [groups, N] of any float type but float64, or None for ones. uint8 holds E4M3 in the
            format "nvfp4", and otherwise E8M0.
        format: docs/quantization.md defines each.
        shape: (K, N).
        group_size: The weights along K that share a scale: a multiple of 16, or None for all.
        zeros: int8 [groups, N], for integer weights.
        factor: float32 [N] or [1].
        order: If the rows are stored in another order, the column of activations that each meets.
    """

    data: Array
    scales: Array | None
    format: Format
    shape: tuple[int, int]
    group_size: int | None
    zeros: Array | None = None
    factor: Array | None = None
    order: Array | None = None

    def to(self, device: Any, non_blocking: bool = False) -> "PackedWeights[Any]":
        """The same weights on another device of PyTorch."""
        arrays = {name: each for name, each in vars(self).items() if hasattr(each, "device")}
        moved = {name: x.to(device=device, non_blocking=non_blocking) for name, x in arrays.items()}
        return replace(self, **moved)


def _allow_loading() -> None:
    with contextlib.suppress(AttributeError):  # Before PyTorch 2.4, `torch.load` takes any class.
        sys.modules["torch"].serialization.add_safe_globals([PackedWeights])


after_import("torch", _allow_loading)


def fields_of(weights: PackedWeights[Any]) -> tuple[Any, ...]:
    """As the binding takes them: four arrays, the format, K as stored, N and the group size."""
    if not isinstance(weights, PackedWeights):
        raise TypeError(f"weights must be PackedWeights, not {type(weights).__name__}")
    if not (isinstance(weights.shape, (tuple, list)) and len(weights.shape) == 2):
        raise TypeError(f"weights.shape must be a pair (K, N), not {weights.shape!r}")
    k = weights.shape[0] if weights.order is None else weights.order.shape[0]
    arrays = weights.data, weights.scales, weights.zeros, weights.factor
    return *arrays, weights.format, k, weights.shape[1], weights.group_size


def in_order_of(weights: PackedWeights[Any], a: Any) -> Any:
    """The activations as the binding takes them: in the weights' order, with evenly spaced rows."""
    shape = tuple(getattr(a, "shape", ()))
    if weights.order is not None and shape:
        if shape[-1] != weights.shape[0]:
            raise ValueError(f"a has {shape[-1]} columns, and the weights {weights.shape[0]} rows")
        a = a[..., weights.order]
    if len(shape) > 2 and 0 not in shape:
        return a.reshape(-1, a.shape[-1]).reshape(a.shape)
    return a


def ceil_div(count: int, divisor: int) -> int:
    return (count + divisor - 1) // divisor


def shape_of(matrix: Any) -> tuple[int, int]:
    rows, columns = matrix.shape
    return rows, columns


def checked_packing(
    weights: Any, scales: Any, format: str, group_size: int | None, preshuffle: bool
) -> Any:
    """`PackedWeights.data`, unless the kernel had to saturate a value."""
    data = _core.pack_weights(weights, scales, format, group_size, preshuffle)
    if format.startswith("int4") and 0 not in weights.shape:
        least, most = int(weights.min()), int(weights.max())
        if least < -8 or most > 7:
            raise ValueError(
                f"weights holds values from {least} to {most}, and int4 only those from -8 to 7: "
                "subtract 8 from unsigned nibbles, or use the format 'int8'"
            )
    return data


def scaled_gemm(
    a: Array,
    b: Array,
    a_scale: Array | None,
    b_scale: Array | None,
    *,
    block: int = 128,
    bias: Array | None = None,
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """Returns `(a * a_scale) @ (b * b_scale) + bias`, in bfloat16 unless `out` has another type.

    Each dimension of a scale is 1 for all, or has an entry for each `block` elements, of which the
    last may be fewer. Along M and N it may also have one for each element.

    Args:
        a: [M, K], of int8 or of the 8-bit float of one of this build's targets.
        b: [K, N], of the same type. It is fastest with K contiguous, as in `weight.T`.
        a_scale: float32: a scalar, [M] or a matrix such as [M, 1] or [M, K / block]. None is 1.
        b_scale: float32: a scalar, [N] or a matrix such as [1, N] or [K / block, N / block].
        block: A multiple of 64.
        bias: [N], of bfloat16, float16 or float32.
        out: Receives the result. It has one of the same three types.
        instance: One of `instances("scaled_gemm")`. By default the library chooses.
    """
    if _core.is_intercepted(a, b):
        return dispatched(scaled_gemm, locals())
    return _core.scaled_gemm(a, b, a_scale, b_scale, block, bias, out, instance)


def mx_gemm(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    *,
    bias: Array | None = None,
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """`scaled_gemm` for MXFP8 and MXFP4, where 32 elements along K share a scale of E8M0.

    Args:
        a: [M, K] of float8_e4m3fn, or [M, K / 2] of uint8 or float4_e2m1fn_x2.
        b: [K, N] or [K / 2, N], of either kind. It is fastest with K contiguous.
        a_scale: [M, K / 32] of float8_e8m0fnu or uint8.
        b_scale: [K / 32, N] of the same.
        bias: As in `scaled_gemm`.
        out: As in `scaled_gemm`.
        instance: As in `scaled_gemm`.
    """
    if _core.is_intercepted(a, b):
        return dispatched(mx_gemm, locals())
    return _core.mx_gemm(a, b, a_scale, b_scale, bias, out, instance)


def weight_only_gemm(
    a: Array,
    weights: PackedWeights[Array],
    *,
    bias: Array | None = None,
    activation: str | None = None,
    epilogue: str | None = None,
    ds: Sequence[Array] = (),
    gated: bool = False,
    out: Array | None = None,
    instance: str | None = None,
) -> Array:
    """Returns `a @ weights + bias`, for [..., K] of float16 or bfloat16, by default in that type.

    `activation`, `epilogue`, up to three `ds` and `gated` are those of `gemm`. The other arguments
    are those of `scaled_gemm`.
    """
    if _core.is_intercepted(a):
        return dispatched(weight_only_gemm, locals())
    fields = fields_of(weights)
    steps = bias, activation, epilogue, tuple(ds), bool(gated)
    return _core.weight_only_gemm(
        cast(Array, in_order_of(weights, a)), fields, *steps, out, instance
    )


def quantize_weights(
    weights: Array,
    format: Format = "int4_interleaved",
    group_size: int | None = 128,
    *,
    preshuffle: bool = True,
) -> PackedWeights[Array]:
    """Rounds [K, N] floats to the nearest narrow value, and packs them.

    A group's largest magnitude becomes 7, 127 or the largest 8-bit float. "int4_interleaved" needs
    a K that is a multiple of 8. It, and preshuffling, only make `weight_only_gemm` faster.
    "f8" is the encoding of the weights' device.
    """
    if _core.is_intercepted(weights):
        return dispatched(quantize_weights, locals())
    data, scales = _core.quantize_weights(weights, format, group_size, bool(preshuffle))
    return PackedWeights(data, scales, format, shape_of(weights), group_size)


def pack_weights(
    weights: Array,
    scales: Array | None,
    format: Format = "int4_interleaved",
    group_size: int | None = 128,
    *,
    preshuffle: bool = True,
) -> PackedWeights[Array]:
    """Packs [K, N] weights that are quantised already.

    For int4, pass int8 from -8 to 7; the call waits for the device, to check them. The scales are
    None, or floats that broadcast to [K / group_size, N], and are kept without a copy.
    """
    if _core.is_intercepted(weights):
        return dispatched(pack_weights, locals())
    # They are only checked, so a parameter loses no gradient here.
    checked = cast(Any, scales).detach() if hasattr(scales, "requires_grad") else scales
    data = checked_packing(weights, checked, format, group_size, bool(preshuffle))
    return PackedWeights(data, scales, format, shape_of(weights), group_size)

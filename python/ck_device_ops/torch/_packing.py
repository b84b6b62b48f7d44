"""The operators that prepare the operands of weight-only and sparse GEMMs."""

import torch
from torch import Tensor

from .. import _core, _quant, _sparse
from .._quant import Format, PackedWeights, ceil_div, shape_of
from .._sparse import SparseMatrix
from ._checks import check_arguments, given
from ._inference import check
from ._operators import Operator

# The shapes of the results are those of docs/quantization.md.


def _new_data(weights: Tensor, format: str, preshuffle: bool, dtype: torch.dtype) -> Tensor:
    k, n = weights.shape
    size = ceil_div(k, 2) if format.startswith("int4") else k
    shape = (ceil_div(n, 16), ceil_div(size, 16), 16, 16) if preshuffle else (n, size)
    return weights.new_empty(shape, dtype=dtype)


def _new_quantized(
    weights: Tensor, format: str, group_size: int | None, preshuffle: bool
) -> tuple[Tensor, Tensor]:
    k, n = weights.shape
    groups = torch.sym_min(k, 1) if group_size is None else ceil_div(k, group_size)
    scales = weights.new_empty((groups, n), dtype=torch.float32)
    # Where the build has two encodings, "f8" is that of the current device. -1 leaves it as it is.
    switches = weights.is_cuda and len(_core.float8_names()) > 1
    with torch.cuda.device(weights.device if switches else -1):
        dtype = getattr(torch, _core.packed_dtype_name(format))
    return _new_data(weights, format, preshuffle, dtype), scales


def _new_packed(
    weights: Tensor, scales: Tensor | None, format: str, group_size: int | None, preshuffle: bool
) -> Tensor:
    return _new_data(weights, format, preshuffle, weights.dtype)


def _new_compressed(a: Tensor) -> tuple[Tensor, Tensor]:
    m, k = a.shape
    positions = a.new_empty((ceil_div(m, 16), ceil_div(k, 64), 32), dtype=torch.int32)
    return a.new_empty((m, 2 * ceil_div(k, 4))), positions


_SETTINGS = "str format, int? group_size, bool preshuffle"

_quantize_weights_op = Operator(
    "quantize_weights",
    _core.quantize_weights,
    schema=f"(Tensor weights, {_SETTINGS}) -> (Tensor, Tensor)",
)
_quantize_weights_op.register_fake(_new_quantized)

_pack_weights_op = Operator(
    "pack_weights",
    _quant.checked_packing,
    schema=f"(Tensor weights, Tensor? scales, {_SETTINGS}) -> Tensor",
)
_pack_weights_op.register_fake(_new_packed)

_compress_sparse_op = Operator(
    "compress_sparse", _sparse.checked_compression, schema="(Tensor a) -> (Tensor, Tensor)"
)
_compress_sparse_op.register_fake(_new_compressed)


def quantize_weights(
    weights: Tensor,
    format: Format = "int4_interleaved",
    group_size: int | None = 128,
    *,
    preshuffle: bool = True,
) -> PackedWeights[Tensor]:
    """`ck_device_ops.quantize_weights`. It has no gradient."""
    check("quantize_weights", None, weights)
    data, scales = _quantize_weights_op(weights, format, group_size, preshuffle)
    return PackedWeights(data, scales, format, shape_of(weights), group_size)


def pack_weights(
    weights: Tensor,
    scales: Tensor | None,
    format: Format = "int4_interleaved",
    group_size: int | None = 128,
    *,
    preshuffle: bool = True,
) -> PackedWeights[Tensor]:
    """`ck_device_ops.pack_weights`. It has no gradient."""
    check("pack_weights", None, weights)
    check_arguments(None, *given(scales))
    checked = None if scales is None else scales.detach()
    data = _pack_weights_op(weights, checked, format, group_size, preshuffle)
    return PackedWeights(data, scales, format, shape_of(weights), group_size)


def compress_sparse(a: Tensor) -> SparseMatrix[Tensor]:
    """`ck_device_ops.compress_sparse`. It has no gradient."""
    check("compress_sparse", None, a)
    values, positions = _compress_sparse_op(a)
    return SparseMatrix(values, positions, a.shape[1])

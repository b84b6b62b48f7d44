"""The operators of scaled and sparse GEMMs, and of the MoE layer."""

import torch
from torch import Tensor

from .. import _core, _quant, _sparse
from .._quant import PackedWeights
from .._sparse import SparseMatrix
from ._checks import given
from ._inference import check, define

_scaled_gemm_op = define(
    "scaled_gemm",
    "Tensor a, Tensor b, Tensor? a_scale, Tensor? b_scale, int block, Tensor? bias, Tensor(a!) out",
    _core.scaled_gemm,
)
_weight_only_gemm_op = define(
    "weight_only_gemm",
    "Tensor a, Tensor data, Tensor? scales, str format, SymInt k, SymInt n, int? group_size,"
    " Tensor? bias, Tensor(a!) out",
    _core.weight_only_gemm,
)
_sparse_gemm_op = define(
    "sparse_gemm",
    "Tensor a, Tensor? positions, SymInt? k, Tensor b, Tensor(a!) out",
    _core.sparse_gemm,
)
_fused_moe_op = define(
    "fused_moe",
    "Tensor x, Tensor logits, Tensor w1, Tensor w2, int topk, bool renormalize, Tensor? w1_scale,"
    " Tensor? w2_scale, Tensor(a!) out",
    _core.fused_moe,
)


def scaled_gemm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    *,
    block: int = 128,
    bias: Tensor | None = None,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.scaled_gemm`. It has no gradient."""
    check("scaled_gemm", instance, a, b, *given(a_scale, b_scale, bias, out))
    out = a.new_empty((*a.shape[:1], *b.shape[-1:]), dtype=torch.bfloat16) if out is None else out
    _scaled_gemm_op(a, b, a_scale, b_scale, block, bias, out, instance)
    return out


def weight_only_gemm(
    a: Tensor,
    weights: PackedWeights[Tensor],
    *,
    bias: Tensor | None = None,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.weight_only_gemm`. It has no gradient."""
    data, scales, *packing = _quant.fields_of(weights)
    check("weight_only_gemm", instance, a, data, *given(scales, bias, out))
    out = a.new_empty((*a.shape[:1], weights.shape[1])) if out is None else out
    _weight_only_gemm_op(a, data, scales, *packing, bias, out, instance)
    return out


def sparse_gemm(
    a: Tensor | SparseMatrix[Tensor],
    b: Tensor,
    *,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.sparse_gemm`. It has no gradient."""
    values, positions, columns = _sparse.fields_of(a)
    check("sparse_gemm", instance, values, b, *given(positions, out))
    out = b.new_empty((*values.shape[:1], *b.shape[-1:])) if out is None else out
    _sparse_gemm_op(values, positions, columns, b, out, instance)
    return out


def fused_moe(
    x: Tensor,
    logits: Tensor,
    w1: Tensor,
    w2: Tensor,
    topk: int,
    *,
    renormalize: bool = False,
    w1_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.fused_moe`. It has no gradient."""
    check("fused_moe", instance, x, logits, w1, w2, *given(w1_scale, w2_scale, out))
    out = x.new_empty(x.shape) if out is None else out
    _fused_moe_op(x, logits, w1, w2, topk, renormalize, w1_scale, w2_scale, out, instance)
    return out

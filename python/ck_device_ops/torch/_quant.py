"""The operators of scaled and sparse GEMMs."""

import torch
from torch import Tensor

from .. import _core, _sparse
from .._sparse import SparseMatrix
from ._checks import given
from ._inference import check, define

_scaled_gemm_op = define(
    "scaled_gemm",
    "Tensor a, Tensor b, Tensor? a_scale, Tensor? b_scale, int block, Tensor? bias, Tensor(a!) out",
    _core.scaled_gemm,
)
_mx_gemm_op = define(
    "mx_gemm",
    "Tensor a, Tensor b, Tensor a_scale, Tensor b_scale, Tensor? bias, Tensor(a!) out",
    _core.mx_gemm,
)
_sparse_gemm_op = define(
    "sparse_gemm",
    "Tensor a, Tensor? positions, SymInt? k, Tensor b, Tensor(a!) out",
    _core.sparse_gemm,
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


def mx_gemm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    *,
    bias: Tensor | None = None,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.mx_gemm`. It has no gradient."""
    check("mx_gemm", instance, a, b, a_scale, b_scale, *given(bias, out))
    out = a.new_empty((*a.shape[:1], *b.shape[-1:]), dtype=torch.bfloat16) if out is None else out
    _mx_gemm_op(a, b, a_scale, b_scale, bias, out, instance)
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

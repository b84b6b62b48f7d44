"""The stand-ins for matrix products."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.backends import cuda

from ... import _core
from .stand_ins import (
    Offer,
    Run,
    lacking_tf32,
    require,
    require_one_float_type,
    rounds_to_tf32,
    stands_in,
    unless_slower,
)


def _require_matrices(rank: int, a: Tensor, b: Tensor, *others: Tensor | None) -> None:
    require_one_float_type(a, b, *others, with_f64=True)
    require(a.dim() == b.dim() == rank and a.shape[:-2] == b.shape[:-2], "its shapes differ")
    require(a.numel() and b.numel(), "it is empty")


def _product(rank: int, a: Tensor, b: Tensor, *, out: Tensor | None = None) -> Offer:
    _require_matrices(rank, a, b, out)
    tf32 = rounds_to_tf32(a, cuda.matmul)
    return unless_slower(
        lambda a, b, out=None: _core.gemm(a, b, tf32, out, None),
        (a.dtype is torch.float64, "in float64"),
        lacking_tf32(tf32),
    )


def _biased_product(
    rank: int,
    bias: Tensor,
    a: Tensor,
    b: Tensor,
    *,
    beta: complex = 1,
    alpha: complex = 1,
    out: Tensor | None = None,
) -> Offer:
    _require_matrices(rank, a, b, bias, out)
    require(alpha == 1 and beta == 1, "its alpha or beta is not 1")
    tf32 = rounds_to_tf32(a, cuda.matmul)

    def run(bias: Tensor, a: Tensor, b: Tensor, out: Tensor | None = None, **_: object) -> Tensor:
        return _core.fused_gemm(a, b, bias, None, None, None, (), False, tf32, out, None)

    return unless_slower(run, (a.dtype is torch.float64, "in float64"), lacking_tf32(tf32))


stands_in("mm", "mm.out")(partial(_product, 2))
stands_in("bmm", "bmm.out")(partial(_product, 3))
stands_in("addmm", "addmm.out")(partial(_biased_product, 2))
stands_in("baddbmm", "baddbmm.out")(partial(_biased_product, 3))


def _is_in_chunks(x: Tensor) -> bool:
    """Whether its rows or its columns are contiguous, and start on lines of 16 bytes."""
    *outer, step = sorted(x.stride(), reverse=True)
    is_aligned = all(each * x.itemsize % 16 == 0 for each in outer) and x.data_ptr() % 16 == 0
    return step == 1 and 1 in x.stride()[-2:] and is_aligned and 0 not in outer


@stands_in("_grouped_mm")
def _grouped(
    a: Tensor,
    b: Tensor,
    offsets: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Run:
    require_one_float_type(a, b)
    require(offsets is not None and bias is None, "it has a bias, or no offsets")
    require(out_dtype in (None, a.dtype) and a.itemsize == 2, "its result does not have 16 bits")
    # PyTorch pads the rows of its result to the same.
    require(_is_in_chunks(a) and _is_in_chunks(b) and b.shape[-1] % 8 == 0, "it is not aligned")
    return lambda a, b, offsets, *_: _core.ragged_gemm(a, b, offsets, None)


@stands_in("_scaled_mm")
def _scaled(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    bias: Tensor | None = None,
    result_scale: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    fast_accumulation: bool = False,
) -> Offer:
    require(a.dtype == b.dtype and a.is_floating_point(), "its types differ, or are not floats")
    require(a.dim() == b.dim() == 2 and a.stride(1) == b.stride(0) == 1, "K is not contiguous")
    require(_is_in_chunks(a) and _is_in_chunks(b), "it is not aligned")
    require(b.numel() and b.shape[0] % 16 == b.shape[1] % 16 == 0, "N or K is ragged")
    require(out_dtype is torch.bfloat16 and result_scale is None, "its result is not bfloat16")
    require(bias is None or bias.dtype is torch.bfloat16, "its bias is not bfloat16")
    by_tensor = a_scale.numel() == b_scale.numel() == 1
    by_row = (a_scale.shape, b_scale.shape) == ((a.shape[0], 1), (1, b.shape[1]))
    is_packed = a_scale.is_contiguous() and b_scale.is_contiguous()
    require((by_tensor or by_row) and is_packed, "its scales are not those of tensors or of rows")

    def run(a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, bias: Any, *_: object) -> Any:
        return _core.scaled_gemm(a, b, a_scale, b_scale, 128, bias, None, None)

    return unless_slower(
        run, (by_tensor, "with one scale for a tensor"), (fast_accumulation, "than use_fast_accum")
    )

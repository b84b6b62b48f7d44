"""The operators of the GEMMs."""

from collections.abc import Sequence
from typing import Any, overload

import torch
from torch import Tensor

from .. import _core
from .._frameworks import Framework
from ._activations import activated, bias_gradient
from ._autocast import in_lower_precision
from ._checks import check_arguments, given, needs_gradient
from ._operators import Operator


def product_dtype(a: Tensor, b: Tensor) -> Any:
    name = _core.product_dtype_name(Framework.dtype_name(a.dtype), Framework.dtype_name(b.dtype))
    return getattr(torch, name)


def _new_product(a: Tensor, b: Tensor, *, gated: bool = False, **_: object) -> Tensor:
    """An array like that which `gemm` returns, for tensors that have no memory."""
    if a.dim() == 0 or b.dim() == 0 or a.shape[-1] != b.shape[-min(b.dim(), 2)]:
        raise ValueError(f"the shapes {tuple(a.shape)} and {tuple(b.shape)} cannot be multiplied")
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    columns = [b.shape[-1] // (2 if gated else 1)] if b.dim() > 1 else []
    return a.new_empty((*batch, *a.shape[-2:-1], *columns), dtype=product_dtype(a, b))


def _save_inputs(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
    ctx.save_for_backward(*inputs)
    ctx.tf32 = keyword_only_inputs.get("tf32", False)


def _save_with_bias(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
    _save_inputs(ctx, inputs[:2], keyword_only_inputs, output)
    ctx.bias = inputs[2].shape, inputs[2].dtype


def _is_transposed(matrix: Tensor) -> bool:
    return bool(matrix.stride(-2) == 1 and matrix.stride(-1) != 1)


def _product_like(
    operand: Tensor, multiply: Any, a: Tensor, b: Tensor, *more: Tensor, **options: Any
) -> Any:
    """The operand's gradient in its layout, so that autograd need not copy it."""
    if _is_transposed(operand):
        return multiply(b.mT, a.mT, *more, **options).mT
    return multiply(a, b, *more, **options)


def _as_type_of(grad: Tensor, operand: Tensor) -> Tensor:
    return operand if operand.dtype == grad.dtype else operand.to(grad.dtype)


def _summed_to(gradient: Tensor, matrices: Tensor, given: Tensor) -> Tensor:
    if gradient.shape == given.shape:
        return gradient
    return gradient.sum_to_size(matrices.shape).reshape(given.shape)


def _gemm_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
    given_a, given_b = a, b = ctx.saved_tensors
    # The gradient of a sum is a broadcast, which only the slowest instances read.
    grad = grad.contiguous()
    if b.dim() == 1:
        b, grad = b.unsqueeze(-1), grad.unsqueeze(-1)
    if a.dim() == 1:
        a, grad = a.unsqueeze(-2), grad.unsqueeze(-2)
    grad_a = grad_b = None
    if ctx.needs_input_grad[0]:
        grad_a = _product_like(a, _gemm_op, grad, _as_type_of(grad, b.mT), tf32=ctx.tf32)
        grad_a = _summed_to(grad_a, a, given_a)
    if ctx.needs_input_grad[1]:
        if b.dim() == 2 < a.dim():  # One product sums over the batch too.
            a, grad = a.flatten(end_dim=-2), grad.flatten(end_dim=-2)
        grad_b = _product_like(b, _gemm_op, _as_type_of(grad, a.mT), grad, tf32=ctx.tf32)
        grad_b = _summed_to(grad_b, b, given_b)
    return grad_a, grad_b


def _biased_gemm_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    grad = grad.contiguous()
    return *_gemm_backward(ctx, grad), bias_gradient(grad, *ctx.bias) if ctx.needs_input_grad[
        2
    ] else None


def _ragged_gemm_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
    """Each of the three forms has the other two as its gradients."""
    a, b, offsets = ctx.saved_tensors
    grad = grad.contiguous()
    needs_a, needs_b = ctx.needs_input_grad[:2]
    return (
        _product_like(a, _ragged_gemm_op, grad, b.mT.to(grad.dtype), offsets) if needs_a else None,
        _product_like(b, _ragged_gemm_op, a.mT.to(grad.dtype), grad, offsets) if needs_b else None,
        None,
    )


def _save_lists(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
    ctx.save_for_backward(*inputs[0], *inputs[1])


def _products_like(operands: Sequence[Tensor], a_list: list[Tensor], b_list: list[Tensor]) -> Any:
    if all(map(_is_transposed, operands)):
        return [c.mT for c in _grouped_gemm_op([b.mT for b in b_list], [a.mT for a in a_list])]
    return _grouped_gemm_op(a_list, b_list)


def _grouped_gemm_backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, Any]:
    count, saved = len(grads), ctx.saved_tensors
    grads = [grad.contiguous() for grad in grads]
    transposed = [tensor.mT.to(grads[0].dtype) for tensor in saved]
    needs_a, needs_b = map(any, ctx.needs_input_grad)
    return (
        _products_like(saved[:count], grads, transposed[count:]) if needs_a else [None] * count,
        _products_like(saved[count:], transposed[:count], grads) if needs_b else [None] * count,
    )


def _run_gemm(a: Tensor, b: Tensor, *, instance: str | None = None, tf32: bool = False) -> Tensor:
    return _core.gemm(a, b, tf32, None, instance)


def _run_biased_gemm(
    a: Tensor, b: Tensor, bias: Tensor, *, instance: str | None = None, tf32: bool = False
) -> Tensor:
    return _core.fused_gemm(a, b, bias, None, None, None, (), False, tf32, None, instance)


def _run_gemm_out(
    a: Tensor, b: Tensor, out: Tensor, *, instance: str | None = None, tf32: bool = False
) -> None:
    _core.gemm(a, b, tf32, out, instance)


def _run_fused_gemm(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    ds: Sequence[Tensor],
    activation: str | None,
    epilogue: str | None,
    instance: str | None,
    *,
    gated: bool = False,
    tf32: bool = False,
) -> Tensor:
    return _core.fused_gemm(
        a, b, bias, None, activation, epilogue, tuple(ds), gated, tf32, None, instance
    )


def _run_fused_gemm_out(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    ds: Sequence[Tensor],
    out: Tensor,
    activation: str | None,
    epilogue: str | None,
    instance: str | None,
    *,
    gated: bool = False,
    tf32: bool = False,
) -> None:
    _core.fused_gemm(a, b, bias, None, activation, epilogue, tuple(ds), gated, tf32, out, instance)


def _run_ragged_gemm(
    a: Tensor, b: Tensor, offsets: Tensor, *, instance: str | None = None
) -> Tensor:
    return _core.ragged_gemm(a, b, offsets, instance)


def _new_ragged_product(a: Tensor, b: Tensor, offsets: Tensor, **_: object) -> Tensor:
    if sorted([a.dim(), b.dim()]) not in ([2, 2], [2, 3]) or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"the shapes {tuple(a.shape)} and {tuple(b.shape)} cannot be multiplied")
    groups = offsets.shape if a.dim() == b.dim() else ()
    return a.new_empty((*groups, a.shape[-2], b.shape[-1]), dtype=product_dtype(a, b))


def _run_grouped_gemm(
    a_list: Sequence[Tensor], b_list: Sequence[Tensor], *, instance: str | None = None
) -> list[Tensor]:
    return _core.grouped_gemm(tuple(a_list), tuple(b_list), instance)


def _new_products(
    a_list: Sequence[Tensor], b_list: Sequence[Tensor], *, instance: str | None = None
) -> list[Tensor]:
    return [_new_product(a, b) for a, b in zip(a_list, b_list, strict=True)]


_gemm_op = Operator("gemm", _run_gemm)
_gemm_op.register_fake(_new_product)
_gemm_op.register_autograd(_gemm_backward, setup_context=_save_inputs)

_biased_gemm_op = Operator("biased_gemm", _run_biased_gemm)
_biased_gemm_op.register_fake(lambda a, b, bias, **_: _new_product(a, b))
_biased_gemm_op.register_autograd(_biased_gemm_backward, setup_context=_save_with_bias)

_gemm_out_op = Operator("gemm_out", _run_gemm_out, written=["out"])

_fused_gemm_op = Operator("fused_gemm", _run_fused_gemm)
_fused_gemm_op.register_fake(lambda a, b, *_, **keywords: _new_product(a, b, **keywords))

_fused_gemm_out_op = Operator("fused_gemm_out", _run_fused_gemm_out, written=["out"])

_grouped_gemm_op = Operator("grouped_gemm", _run_grouped_gemm)
_grouped_gemm_op.register_fake(_new_products)
_grouped_gemm_op.register_autograd(_grouped_gemm_backward, setup_context=_save_lists)

_ragged_gemm_op = Operator("ragged_gemm", _run_ragged_gemm)
_ragged_gemm_op.register_fake(_new_ragged_product)
_ragged_gemm_op.register_autograd(_ragged_gemm_backward, setup_context=_save_inputs)


def _in_steps(
    a: Tensor, b: Tensor, bias: Tensor | None, activation: str | None, gated: bool, **options: Any
) -> Any:
    """The product with its bias, and then the rest, whose gradient needs that product."""
    has_rest = activation is not None or gated
    if has_rest:
        options["instance"] = None
    if bias is None:
        y = _gemm_op(a, b, **options)
    elif a.itemsize == 1 or a.dtype != b.dtype:  # No GEMM of these types adds a bias.
        y = _gemm_op(a, b, **options)
        y, bias = (y + bias.expand_as(y)).to(y.dtype), None
    else:
        y = _biased_gemm_op(a, b, bias.detach() if has_rest else bias, **options)
    return activated(y, bias, activation, gated) if has_rest else y


@in_lower_precision("a", "b", "bias")
def gemm(
    a: Tensor,
    b: Tensor,
    *,
    bias: Tensor | None = None,
    activation: str | None = None,
    epilogue: str | None = None,
    ds: Sequence[Tensor] = (),
    gated: bool = False,
    tf32: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.gemm`, with a gradient unless `out` or `epilogue` is given.

    `instance` applies to the forward pass only. Where a gradient is needed, a second kernel
    applies the activation and the gate to the rounded product, and `instance` is then not used.
    """
    tensors = [a, b, *ds, *given(bias, out)]
    check_arguments(instance, *tensors)
    is_plain = bias is None and activation is None and epilogue is None and not ds and not gated
    if is_plain and out is None:
        return _gemm_op(a, b, instance=instance, tf32=tf32)
    with_gradient = needs_gradient(*tensors)
    if with_gradient and (out is not None or epilogue is not None):
        raise ValueError("an argument requires a gradient, which gemm lacks given out or epilogue")
    if gated and (b.dim() < 2 or b.shape[-1] % 2):
        raise ValueError(
            f"b has the shape {tuple(b.shape)}, and a gated product needs an even number of columns"
        )
    if is_plain and out is not None:
        _gemm_out_op(a, b, out, instance=instance, tf32=tf32)
        return out
    if with_gradient:
        if ds:
            raise ValueError("ds needs an epilogue that reads them")
        return _in_steps(a, b, bias, activation, gated, instance=instance, tf32=tf32)
    if out is None:
        return _fused_gemm_op(
            a, b, bias, list(ds), activation, epilogue, instance, gated=gated, tf32=tf32
        )
    _fused_gemm_out_op(
        a, b, bias, list(ds), out, activation, epilogue, instance, gated=gated, tf32=tf32
    )
    return out


@overload
def grouped_gemm(
    a_list: Sequence[Tensor], b_list: Sequence[Tensor], *, instance: str | None = None
) -> list[Tensor]: ...
@overload
def grouped_gemm(
    a_list: Tensor, b_list: Tensor, *, offsets: Tensor, instance: str | None = None
) -> Tensor: ...
@in_lower_precision("a_list", "b_list")
def grouped_gemm(
    a_list: Any, b_list: Any, *, offsets: Tensor | None = None, instance: str | None = None
) -> list[Tensor] | Tensor:
    """`ck_device_ops.grouped_gemm`, with a gradient.

    `instance` applies to the forward pass only.
    """
    if offsets is not None:
        check_arguments(instance, a_list, b_list, offsets)
        return _ragged_gemm_op(a_list, b_list, offsets, instance=instance)
    a_list, b_list = list(a_list), list(b_list)
    check_arguments(instance, *a_list, *b_list)
    if not a_list and not b_list:  # The dispatcher would find no device.
        return []
    return list(_grouped_gemm_op(a_list, b_list, instance=instance))

"""The operators of the last dimension."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._frameworks import Framework
from .._quant import ceil_div
from .._rows import quantized_in_blocks
from . import _models
from ._autocast import in_float32
from ._checks import check_arguments, check_constant, given, torch_dtype
from ._modelled import define, modelled_gradients
from ._norm_gradients import norm_gradients
from ._operators import gradient_operator

_NORM = "bool centred, Tensor x, Tensor? gamma, Tensor? beta, float eps"


def _new_quantized(x: Tensor, dtype: torch.dtype) -> list[Tensor]:
    return [x.new_empty(x.shape, dtype=dtype), x.new_empty((*x.shape[:-1], 1), dtype=torch.float32)]


def _new_quantized_norm(_: bool, x: Tensor, *others: Any) -> list[Tensor]:
    *_parameters, residual, dtype = others
    return _new_quantized(x, dtype) + ([] if residual is None else [x.new_empty(x.shape)])


def _run_quantized_norm(*inputs: Any) -> list[Tensor]:
    centred, x, gamma, beta, eps, residual, dtype, instance = inputs
    name = Framework.dtype_name(dtype)
    return list(_core.norm(centred, x, gamma, beta, eps, residual, name, instance))


def _norm_gradients(
    needs: Any, dy: Tensor, centred: bool, x: Tensor, *others: Any, addend: Tensor | None = None
) -> list[Tensor | None]:
    *parameters, eps = others
    # The gradient of a sum is a broadcast, which only the slowest instances read.
    addend = None if addend is None else addend.contiguous()
    inputs, dims = (x, *parameters), [x.dim() - 1]
    return norm_gradients(needs, dy.contiguous(), inputs, dims, eps, centred=centred, addend=addend)


def _save_sum(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.centred, _, gamma, beta, ctx.eps, *_ = inputs
    ctx.save_for_backward(output[1], gamma, beta)
    ctx.set_materialize_grads(False)


def _residual_norm_backward(ctx: Any, dy: Tensor | None, dsum: Tensor | None) -> tuple[Any, ...]:
    """x and the residual have the gradient of their sum, which is all that is saved of them."""
    inputs = ctx.centred, *ctx.saved_tensors, ctx.eps
    _, needs_x, needs_gamma, needs_beta, _, needs_residual, *_ = ctx.needs_input_grad
    needs = needs_x or needs_residual, needs_gamma, needs_beta
    if dy is None or torch.is_grad_enabled():
        _, *found, _ = modelled_gradients(
            _models.norm_and_input, (False, *needs), [dy, dsum], *inputs
        )
    else:
        found = _norm_gradients(needs, dy, *inputs, addend=dsum)
    return None, *found, None, found[0], None


def _softmax_backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
    (y,) = ctx.saved_tensors
    if torch.is_grad_enabled():
        return _models.softmax_backward(y, dy), None
    return _softmax_gradient(y, dy.contiguous()), None


_layer_norm = define(
    "layer_norm (Tensor x, Tensor? gamma, Tensor? beta, float eps, str? instance) -> Tensor",
    lambda x, gamma, beta, eps, name: _core.norm(True, x, gamma, beta, eps, None, None, name),
    _models.layer_norm,
    gradients=lambda needs, dy, *inputs: _norm_gradients(needs[:3], dy, True, *inputs),
)
_rms_norm = define(
    "rms_norm (Tensor x, Tensor? gamma, float eps, str? instance) -> Tensor",
    lambda x, gamma, eps, name: _core.norm(False, x, gamma, None, eps, None, None, name),
    _models.rms_norm,
    gradients=lambda needs, dy, x, gamma, eps: _norm_gradients(
        needs[:3], dy, False, x, gamma, None, eps
    ),
)
_residual_norm = define(
    f"residual_norm ({_NORM}, Tensor residual, str? instance) -> (Tensor, Tensor)",
    lambda centred, x, gamma, beta, eps, residual, name: _core.norm(
        centred, x, gamma, beta, eps, residual, None, name
    ),
    None,
    fake=lambda _, x, *others: (x.new_empty(x.shape), x.new_empty(x.shape)),
)
_residual_norm.register_autograd(_residual_norm_backward, setup_context=_save_sum)
_quantized_norm = define(
    f"quantized_norm ({_NORM}, Tensor? residual, ScalarType dtype, str? instance) -> Tensor[]",
    _run_quantized_norm,
    None,
    fake=_new_quantized_norm,
)
_softmax = define(
    "softmax (Tensor x, str? instance) -> Tensor",
    _core.softmax,
    None,
    fake=lambda x: x.new_empty(x.shape),
)
_softmax.register_autograd(
    _softmax_backward, lambda ctx, inputs, output: ctx.save_for_backward(output)
)
_softmax_gradient = gradient_operator(
    "softmax_backward (Tensor y, Tensor dy) -> Tensor",
    lambda y, dy: dy.new_empty(dy.shape),
    _core.softmax_backward,
)
_quantize_rows = define(
    "quantize_rows (Tensor x, Tensor? smooth, ScalarType dtype, str? instance) -> (Tensor, Tensor)",
    lambda x, smooth, dtype, name: _core.quantize_rows(
        x, smooth, Framework.dtype_name(dtype), name
    ),
    None,
    fake=lambda x, smooth, dtype: tuple(_new_quantized(x, dtype)),
)
_quantize_statically = define(
    "quantize_statically (Tensor x, Tensor? smooth, Tensor scale, ScalarType dtype, str? instance)"
    " -> Tensor",
    lambda x, smooth, scale, dtype, name: _core.quantize_statically(
        x, smooth, scale, Framework.dtype_name(dtype), name
    ),
    None,
    fake=lambda x, smooth, scale, dtype: x.new_empty(x.shape, dtype=dtype),
)
_quantize_blocks = define(
    "quantize_blocks (Tensor x, Tensor? smooth, int block, ScalarType dtype, str? instance)"
    " -> (Tensor, Tensor)",
    lambda x, smooth, block, dtype, name: _core.quantize_blocks(
        x, smooth, block, Framework.dtype_name(dtype), name
    ),
    None,
    fake=lambda x, smooth, block, dtype: (
        x.new_empty(x.shape, dtype=dtype),
        x.new_empty(
            (ceil_div(x.shape[1], block), 4 * ceil_div(x.shape[0], 4)), dtype=torch.float32
        ),
    ),
)


def _quantized_type(name: str, dtype: Any) -> Any:
    return torch_dtype(name, dtype, "int8 or an 8-bit float")


def _fused_norm(inputs: tuple[Any, ...], quantize: Any, instance: str | None) -> Any:
    if quantize is None:
        centred, x, *parameters, residual = inputs
        if x.dtype != residual.dtype:  # As under autocast, where x comes from a GEMM.
            x, residual = (each.to(torch.result_type(x, residual)) for each in (x, residual))
        return _residual_norm(centred, x, *parameters, residual, instance)
    return tuple(_quantized_norm(*inputs, _quantized_type("quantize", quantize), instance))


@in_float32("x", "gamma", "beta", "residual")
def layer_norm(
    x: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    *,
    eps: float = 1e-5,
    residual: Tensor | None = None,
    quantize: Any = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.layer_norm`, with a gradient unless `quantize` is given."""
    check_arguments(instance, x, *given(gamma, beta, residual))
    check_constant("eps", eps)
    if residual is None and quantize is None:
        return _layer_norm(x, gamma, beta, eps, instance)
    return _fused_norm((True, x, gamma, beta, eps, residual), quantize, instance)


def rms_norm(
    x: Tensor,
    gamma: Tensor | None,
    *,
    eps: float = 1e-5,
    residual: Tensor | None = None,
    quantize: Any = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.rms_norm`, with a gradient unless `quantize` is given."""
    check_arguments(instance, x, *given(gamma, residual))
    check_constant("eps", eps)
    if residual is None and quantize is None:
        return _rms_norm(x, gamma, eps, instance)
    return _fused_norm((False, x, gamma, None, eps, residual), quantize, instance)


@in_float32("x")
def softmax(x: Tensor, *, instance: str | None = None) -> Any:
    """`ck_device_ops.softmax`, with a gradient."""
    check_arguments(instance, x)
    return _softmax(x, instance)


def quantize_rows(
    x: Tensor,
    smooth: Tensor | None = None,
    *,
    dtype: Any = "int8",
    block: int | None = None,
    scale: Tensor | None = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.quantize_rows`. It has no gradient."""
    check_arguments(instance, x, *given(smooth, scale))
    dtype = _quantized_type("dtype", dtype)
    if block is not None:
        return quantized_in_blocks(
            lambda rows: _quantize_blocks(rows, smooth, block, dtype, instance), x, scale
        )
    if scale is not None:
        return _quantize_statically(x, smooth, scale, dtype, instance), scale
    return _quantize_rows(x, smooth, dtype, instance)

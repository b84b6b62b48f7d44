"""The operator of GEMMs with narrow weights, and the gradient of its activations."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .. import _core, _quant
from .._quant import PackedWeights
from ._activations import activated, bias_gradient
from ._autocast import in_lower_precision
from ._checks import check_arguments, given, needs_gradient, refuse_gradient
from ._gemm import gemm
from ._inference import define
from ._operators import Operator, gradient_operator

_FIELDS = (
    "Tensor {0}data, Tensor? {0}scales, Tensor? {0}zeros, Tensor? {0}factor, str {0}format,"
    " SymInt {0}k, SymInt {0}n, int? {0}group_size"
)
FIELD_COUNT = len(_FIELDS.split(","))


def schema_of_fields(prefix: str = "") -> str:
    """Of `_quant.fields_of`."""
    return _FIELDS.format(prefix)


def _run_into(a: Tensor, *others: Any) -> None:
    bias, activation, epilogue, ds, *last = others[FIELD_COUNT:]
    _core.weight_only_gemm(a, others[:FIELD_COUNT], bias, activation, epilogue, tuple(ds), *last)


def _run_linear(a: Tensor, bias: Tensor | None, *others: Any) -> Tensor:
    return _core.weight_only_gemm(a, others[:-1], bias, None, None, (), False, None, others[-1])


def _save(ctx: Any, inputs: Any, output: Any) -> None:
    bias = inputs[1]
    ctx.save_for_backward(*inputs[2:6])
    ctx.packing = inputs[6:-1]
    ctx.bias = None if bias is None else (bias.shape, bias.dtype)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    grad = grad.contiguous()
    needs_a, needs_bias = ctx.needs_input_grad[:2]
    return (
        gemm(grad, _unpacked(*ctx.saved_tensors, *ctx.packing, grad.dtype)) if needs_a else None,
        bias_gradient(grad, *ctx.bias) if needs_bias else None,
        *[None] * (FIELD_COUNT + 1),
    )


_weight_only_gemm_op = define(
    "weight_only_gemm",
    f"Tensor a, {schema_of_fields()}, Tensor? bias, str? activation, str? epilogue, Tensor[] ds,"
    " bool gated, Tensor(a!) out",
    _run_into,
)
_linear = Operator(
    "weight_only_linear",
    _run_linear,
    schema=f"(Tensor a, Tensor? bias, {schema_of_fields()}, str? instance) -> Tensor",
)
_linear.register_fake(lambda a, *others: a.new_empty((*a.shape[:-1], others[-3])))
_linear.register_autograd(_backward, setup_context=_save)
_unpacked = gradient_operator(
    f"unpack_weights ({schema_of_fields()}, ScalarType dtype) -> Tensor",
    lambda data, *others: data.new_empty((others[-3], others[-4]), dtype=others[-1]),
    lambda *inputs: _core.unpack_weights(inputs[:FIELD_COUNT], inputs[-1]),
)


@in_lower_precision("a")
def weight_only_gemm(
    a: Tensor,
    weights: PackedWeights[Tensor],
    *,
    bias: Tensor | None = None,
    activation: str | None = None,
    epilogue: str | None = None,
    ds: Sequence[Tensor] = (),
    gated: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Any:
    """`ck_device_ops.weight_only_gemm`.

    `a` and `bias` have gradients, unless `out` or `epilogue` is given.
    """
    fields = _quant.fields_of(weights)
    constants, variables = given(*fields[:4]), [a, *ds, *given(bias, out)]
    check_arguments(instance, *variables, *constants)
    a = _quant.in_order_of(weights, a)
    if needs_gradient(*variables, *constants):
        if out is not None or epilogue is not None or ds or needs_gradient(*constants):
            refuse_gradient("weight_only_gemm")
        if activation is None and not gated:
            return _linear(a, bias, *fields, instance)
        y = _linear(a, None if bias is None else bias.detach(), *fields, instance)
        return activated(y, bias, activation, gated)
    if out is None:
        out = a.new_empty((*a.shape[:-1], weights.shape[1] // (2 if gated else 1)))
    steps = bias, activation, epilogue, list(ds), bool(gated)
    _weight_only_gemm_op(a, *fields, *steps, out, instance)
    return out

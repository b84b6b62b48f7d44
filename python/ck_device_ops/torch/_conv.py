"""A convolution's three passes, and its transpose. The gradients of each are two of the passes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from .. import _core
from .._conv import PerDim
from ._activations import activated, bias_gradient
from ._autocast import in_lower_precision
from ._checks import check_arguments, given, needs_gradient, number, numbers
from ._gemm import product_dtype
from ._images import laid_out, new_images, per_dim, pooled_shape
from ._inference import check, define
from ._operators import Operator, gradient_operator

# A padding of None is "same".
_SETTINGS = "int[] stride, int[]? padding, int[] dilation, int groups"
_KEYWORDS = "*, bool tf32=False"


class _Pass(NamedTuple):
    """Runs an operator on some operands, with the settings of the pass that is differentiated."""

    settings: Sequence[Any]
    tf32: bool

    def __call__(self, operator: Any, *operands: object) -> Tensor:
        return operator(*operands, *self.settings, None, tf32=self.tf32)


def _shape(name: str, shape: Sequence[int]) -> list[int]:
    if not isinstance(shape, (list, tuple)):
        raise TypeError(f"{name} must be a tuple of ints, not {type(shape).__name__}")
    return numbers(name, shape)


def _settings(stride: PerDim, padding: PerDim | str, dilation: PerDim, groups: int) -> list[Any]:
    if isinstance(padding, str):
        if padding not in ("same", "valid"):
            raise ValueError(f"padding is {padding!r}, and not same, valid or numbers")
        pads = None if padding == "same" else [0]
    else:
        pads = numbers("padding", padding)
    return [
        numbers("stride", stride),
        pads,
        numbers("dilation", dilation),
        number("groups", groups),
    ]


def _new_result(a: Tensor, b: Tensor, shape: Sequence[int], rank: int) -> Tensor:
    return new_images(shape, product_dtype(a, b), rank, a, b)


def _rank(x: Tensor, w: Tensor) -> int:
    rank: int = w.dim() - 2
    if rank not in (1, 2, 3) or x.dim() - rank not in (1, 2):
        raise ValueError(f"the shapes {tuple(x.shape)} and {tuple(w.shape)} cannot be convolved")
    return rank


def _convolved_shape(x: Tensor, w: Tensor, *settings: Any) -> list[int]:
    rank = _rank(x, w)
    if settings[1] is None:
        shape = list(x.shape)
    else:
        stride, padding, dilation = (per_dim(each, rank) for each in settings[:3])
        shape = pooled_shape(x, w.shape[2:], stride, padding, dilation)
    shape[-rank - 1] = w.shape[0]
    return shape


def _new_y(x: Tensor, w: Tensor, bias: object, activation: object, *settings: Any) -> Tensor:
    return _new_result(x, w, _convolved_shape(x, w, *settings), w.dim() - 2)


def _new_transposed(
    x: Tensor, w: Tensor, bias: object, activation: object, *settings: Any
) -> Tensor:
    rank, shape = _rank(x, w), list(x.shape)
    extra, stride, padding, dilation = (per_dim(each, rank) for each in settings[:4])
    shape[-rank - 1] = w.shape[1] * settings[4]
    for d in range(-rank, 0):
        reach = (w.shape[d] - 1) * dilation[d]
        shape[d] = (shape[d] - 1) * stride[d] - 2 * padding[d] + reach + extra[d] + 1
    return _new_result(x, w, shape, rank)


def _define(
    name: str,
    arguments: str,
    fake: Callable[..., Tensor],
    gradients: Callable[..., list[Tensor | None]],
) -> tuple[Any, Any]:
    """Returns the operator, and its form that writes to `out`."""

    binding = getattr(_core, name)

    def run(*inputs: Any, tf32: bool = False, out: Tensor | None = None) -> Tensor:
        *first, padding, dilation, groups, instance = inputs
        padding = "same" if padding is None else padding
        return binding(*first, padding, dilation, groups, tf32, out, instance)

    def save(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.settings = inputs[-5:-1], keyword_only_inputs["tf32"]
        ctx.is_activated = "activation" in arguments and inputs[3] is not None

    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.is_activated:
            raise RuntimeError(f"a fused activation has no gradient: apply it after {name}")
        a, b = (
            each if each.dtype == grad.dtype else each.to(grad.dtype) for each in ctx.saved_tensors
        )
        grads = gradients(ctx.needs_input_grad, grad, a, b, _Pass(*ctx.settings))
        return *grads, *[None] * (len(ctx.needs_input_grad) - len(grads))

    functional = Operator(
        name,
        run,
        schema=f"({arguments}, {_SETTINGS}, str? instance, {_KEYWORDS}) -> Tensor",
    )
    functional.register_fake(lambda *inputs, **_: fake(*inputs))
    functional.register_autograd(backward, setup_context=save)
    return functional, define(
        f"{name}_out",
        f"{arguments}, {_SETTINGS}, Tensor(a!) out",
        lambda *inputs, **keywords: run(*inputs[:-2], inputs[-1], out=inputs[-2], **keywords),
        _KEYWORDS,
    )


def _bias_gradient(dy: Tensor, rank: int) -> Tensor:
    return bias_gradient(dy, (dy.shape[-rank - 1], *[1] * rank), dy.dtype).flatten()


def _run_like_weights(dy: Tensor, x: Tensor, w: Tensor, *others: Any) -> None:
    stride, padding, dilation, groups, tf32, dw = others
    padding = "same" if padding is None else padding
    _core.conv_backward_weight(dy, x, w.shape, stride, padding, dilation, groups, tf32, dw, None)


_like_weights = gradient_operator(
    f"conv_weight_gradient (Tensor dy, Tensor x, Tensor w, {_SETTINGS}, bool tf32) -> Tensor",
    lambda dy, x, w, *_: torch.empty_like(w),
    _run_like_weights,
)


def _weight_gradient(dy: Tensor, x: Tensor, w: Tensor, run: _Pass) -> Any:
    """In the layout of the weights, so that autograd need not copy it."""
    if torch.is_grad_enabled():
        return run(_backward_weight, dy, x, w.shape)
    return _like_weights(dy, x, w, *run.settings, run.tf32)


def _conv_gradients(
    needs: Any, dy: Tensor, x: Tensor, w: Tensor, run: _Pass
) -> list[Tensor | None]:
    rank = w.dim() - 2
    # The gradient of a sum is a broadcast, which only the slowest instances read.
    dy = laid_out(dy, rank, x, w)
    return [
        run(_backward_data, dy, w, x.shape) if needs[0] else None,
        _weight_gradient(dy, x, w, run) if needs[1] else None,
        _bias_gradient(dy, rank) if needs[2] else None,
    ]


def _transpose_gradients(
    needs: Any, dy: Tensor, x: Tensor, w: Tensor, run: _Pass
) -> list[Tensor | None]:
    rank = w.dim() - 2
    dy = laid_out(dy, rank, x, w)
    # An output padding of a stride or more makes room for positions that x lacks.
    shape = _convolved_shape(dy, w, *run.settings)
    pads = [each for d in range(1, rank + 1) for each in (0, shape[-d] - x.shape[-d])]

    def padded(tensor: Tensor, sign: int) -> Tensor:
        return pad(tensor, [sign * each for each in pads]) if any(pads) else tensor

    return [
        padded(run(_forward, dy, w, None, None), -1) if needs[0] else None,
        _weight_gradient(padded(x, 1), dy, w, run) if needs[1] else None,
        _bias_gradient(dy, rank) if needs[2] else None,
    ]


def _data_gradients(
    needs: Any, x: Tensor, dy: Tensor, w: Tensor, run: _Pass
) -> list[Tensor | None]:
    x = laid_out(x, w.dim() - 2, dy, w)
    return [
        run(_forward, x, w, None, None) if needs[0] else None,
        run(_backward_weight, dy, x, w.shape) if needs[1] else None,
    ]


def _weight_gradients(
    needs: Any, w: Tensor, dy: Tensor, x: Tensor, run: _Pass
) -> list[Tensor | None]:
    w = laid_out(w, w.dim() - 2, dy, x)
    return [
        run(_forward, x, w, None, None) if needs[0] else None,
        run(_backward_data, dy, w, x.shape) if needs[1] else None,
    ]


_forward, _forward_out = _define(
    "conv", "Tensor x, Tensor w, Tensor? bias, str? activation", _new_y, _conv_gradients
)
_transposed, _transposed_out = _define(
    "conv_transpose",
    "Tensor x, Tensor w, Tensor? bias, str? activation, int[] output_padding",
    _new_transposed,
    _transpose_gradients,
)
_backward_data, _backward_data_out = _define(
    "conv_backward_data",
    "Tensor dy, Tensor w, SymInt[] x_shape",
    lambda dy, w, shape, *_: _new_result(dy, w, shape, w.dim() - 2),
    _data_gradients,
)
_backward_weight, _backward_weight_out = _define(
    "conv_backward_weight",
    "Tensor dy, Tensor x, SymInt[] w_shape",
    lambda dy, x, shape, *_: _new_result(dy, x, shape, len(shape) - 2),
    _weight_gradients,
)


def _call(
    functional: Any,
    writing: Any,
    inputs: list[Any],
    tf32: bool,
    out: Tensor | None,
    instance: str | None,
) -> Tensor:
    if out is None:
        result: Tensor = functional(*inputs, instance, tf32=tf32)
        return result
    tensors = [each for each in inputs if isinstance(each, Tensor)]
    check("a convolution with out", instance, *tensors, out)
    writing(*inputs, out, instance, tf32=tf32)
    return out


def _call_with_steps(
    functional: Any,
    writing: Any,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    activation: str | None,
    settings: list[Any],
    *options: Any,
) -> Any:
    if activation is not None and not isinstance(activation, str):
        raise TypeError(f"activation must be a str or None, not {type(activation).__name__}")
    if activation is None or options[1] is not None or not needs_gradient(x, w, *given(bias)):
        return _call(functional, writing, [x, w, bias, activation, *settings], *options)
    detached = None if bias is None else bias.detach()
    y = _call(functional, writing, [x, w, detached, None, *settings], *options)
    return activated(y, None if bias is None else bias.view(-1, *[1] * (w.dim() - 2)), activation)


@in_lower_precision("x", "w", "bias")
def conv(
    x: Tensor,
    w: Tensor,
    *,
    bias: Tensor | None = None,
    stride: PerDim = 1,
    padding: PerDim | str = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    activation: str | None = None,
    tf32: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.conv`, with a gradient unless `out` is given.

    `instance` applies to the forward pass only. Where a gradient is needed, a second kernel
    applies the activation to the rounded result.
    """
    check_arguments(instance, x, w, *given(bias))
    settings = _settings(stride, padding, dilation, groups)
    return _call_with_steps(
        _forward, _forward_out, x, w, bias, activation, settings, tf32, out, instance
    )


@in_lower_precision("x", "w", "bias")
def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    stride: PerDim = 1,
    padding: PerDim = 0,
    output_padding: PerDim = 0,
    groups: int = 1,
    dilation: PerDim = 1,
    *,
    activation: str | None = None,
    tf32: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.conv_transpose`, with a gradient as `conv` has one."""
    check_arguments(instance, x, w, *given(bias))
    settings = _settings(stride, numbers("padding", padding), dilation, groups)
    settings.insert(0, numbers("output_padding", output_padding))
    return _call_with_steps(
        _transposed, _transposed_out, x, w, bias, activation, settings, tf32, out, instance
    )


@in_lower_precision("dy", "w")
def conv_backward_data(
    dy: Tensor,
    w: Tensor,
    x_shape: Sequence[int],
    *,
    stride: PerDim = 1,
    padding: PerDim | str = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    tf32: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.conv_backward_data`, with a gradient unless `out` is given."""
    check_arguments(instance, dy, w)
    inputs = [dy, w, _shape("x_shape", x_shape), *_settings(stride, padding, dilation, groups)]
    return _call(_backward_data, _backward_data_out, inputs, tf32, out, instance)


@in_lower_precision("dy", "x")
def conv_backward_weight(
    dy: Tensor,
    x: Tensor,
    w_shape: Sequence[int],
    *,
    stride: PerDim = 1,
    padding: PerDim | str = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    tf32: bool = False,
    out: Tensor | None = None,
    instance: str | None = None,
) -> Tensor:
    """`ck_device_ops.conv_backward_weight`, with a gradient unless `out` is given."""
    check_arguments(instance, dy, x)
    inputs = [dy, x, _shape("w_shape", w_shape), *_settings(stride, padding, dilation, groups)]
    return _call(_backward_weight, _backward_weight_out, inputs, tf32, out, instance)

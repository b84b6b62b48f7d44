"""The operators that move elements."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .. import _core
from . import _models
from ._checks import check_arguments
from ._modelled import define, modelled_gradients

_ROPE = "(Tensor x, Tensor cos, Tensor sin, bool interleaved, str? instance) -> Tensor"


def _permute_backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None, None]:
    return _permute(dy, ctx.inverse, None), None, None


def _save_inverse(ctx: Any, inputs: Any, output: Tensor) -> None:
    dims = [each % output.dim() for each in inputs[1]]
    ctx.inverse = [dims.index(each) for each in range(len(dims))]


def _save_tables(ctx: Any, inputs: Any, output: Tensor) -> None:
    x, cos, sin, ctx.interleaved, _ = inputs
    ctx.save_for_backward(x if cos.requires_grad or sin.requires_grad else None, cos, sin)


def _rope_backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    """Tables that are learned are left to the model."""
    x, *tables = ctx.saved_tensors
    if x is not None:
        return *modelled_gradients(
            _models.rope, ctx.needs_input_grad, [dy], x, *tables, ctx.interleaved
        ), None
    dy = dy if dy.stride(-1) == 1 else dy.contiguous()
    return _inverse_rope(dy, *tables, ctx.interleaved, None), None, None, None, None


_permute = define(
    "permute (Tensor x, int[] dims, str? instance) -> Tensor",
    lambda x, dims, instance: _core.permute(x, tuple(dims), instance),
    None,
    fake=_models.permute,
)
_permute.register_autograd(_permute_backward, setup_context=_save_inverse)
_rope = define(
    f"rope {_ROPE}",
    lambda x, cos, sin, interleaved, name: _core.rope(x, cos, sin, interleaved, False, name),
    None,
    fake=_models.rope,
)
_rope.register_autograd(_rope_backward, setup_context=_save_tables)
_inverse_rope = define(
    f"inverse_rope {_ROPE}",
    lambda x, cos, sin, interleaved, name: _core.rope(x, cos, sin, interleaved, True, name),
    lambda x, cos, sin, interleaved: _models.rope(x, cos, -sin, interleaved),
)


def permute(x: Tensor, dims: Sequence[int], *, instance: str | None = None) -> Any:
    """`ck_device_ops.permute`, with a gradient."""
    check_arguments(instance, x)
    return _permute(x, list(dims), instance)


def rope(
    x: Tensor, cos: Tensor, sin: Tensor, *, interleaved: bool = False, instance: str | None = None
) -> Any:
    """`ck_device_ops.rope`, with a gradient."""
    check_arguments(instance, x, cos, sin)
    return _rope(x, cos, sin, interleaved, instance)

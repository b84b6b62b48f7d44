"""The operators that the backend puts into Inductor's graphs. They are routed as PyTorch's are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._inductor import ir, lowering
from torch._inductor.select_algorithm import extern_kernels
from torch._inductor.virtualized import V
from torch.backends import cuda
from torch.nn import functional

from ... import _core
from .convolutions import convolution
from .routing import DISPATCH_KEY, routed
from .stand_ins import STAND_INS, Run, StandIn, require_one_float_type, rounds_to_tf32

aten = torch.ops.aten
_library = torch.library.Library("ck_device_ops", "FRAGMENT")

ACTIVATIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "fast_gelu": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}


def _add_lowering(operator: Any, function_name: str, layouts: Any) -> None:
    """The generated code calls that function. The dispatcher would take longer than the launch."""
    fall_back = lowering.fallback_handler(operator)

    def lower(*args: Any, **kwargs: Any) -> Any:
        if layouts is not None:
            args, kwargs = layouts(V.graph.current_node, *args, **kwargs)
        earlier = len(V.graph.operations)
        results = fall_back(*args, **kwargs)
        for each in V.graph.operations[earlier:]:
            if getattr(each, "op_overload", None) is operator:
                each.python_kernel_name = f"extern_kernels.{function_name}"
        return results

    lowering.add_needs_realized_inputs(operator)
    lowering.register_lowering(operator, type_promotion_kind=None)(lower)


def _define(name: str, schema: str, ours: StandIn, pytorch: Run, layouts: Any = None) -> Any:
    def left_to_pytorch(_keys: object, *args: Any, **kwargs: Any) -> Any:
        with torch._C._DisableAutocast():  # The graph has fixed the types.
            return pytorch(*args, **kwargs)

    _library.define(f"routed_{name}{schema}", tags=torch.Tag.flexible_layout)
    kernel = routed(name, ours, left_to_pytorch)
    _library.impl(f"routed_{name}", kernel, DISPATCH_KEY, with_keyset=True)
    operator = getattr(torch.ops.ck_device_ops, f"routed_{name}").default
    torch.library.register_fake(operator, pytorch, lib=_library)
    setattr(extern_kernels, f"ck_{name}", partial(kernel, None))
    _add_lowering(operator, f"ck_{name}", layouts)
    return operator


def _channels_last(_node: object, *args: Any, **kwargs: Any) -> tuple[list[Any], Any]:
    """Inductor does the same for its own convolutions, and restores strides where they matter."""
    layouts = {
        4: ir.ExternKernel.require_channels_last,
        5: ir.ExternKernel.require_channels_last_3d,
    }

    def laid_out(x: Any) -> Any:
        rank = len(x.get_size()) if isinstance(x, ir.IRNode) else None
        if rank not in layouts:
            return x
        x.realize()  # Otherwise it would be computed once more, for a copy.
        return layouts[rank](x)

    return [laid_out(each) for each in args], kwargs


def _product(a: Tensor, b: Tensor, *others: Any) -> Run:
    bias, residual, up, activation, gated = others
    require_one_float_type(a, b, bias, residual, up)
    tf32 = rounds_to_tf32(a, cuda.matmul)

    def run(a: Tensor, b: Tensor, bias: Any, residual: Any, up: Any, *_: object) -> Tensor:
        epilogue, ds = (None, ()) if up is None else ("acc * d0", (up,))
        steps = bias, residual, activation, epilogue, ds, gated
        return _core.fused_gemm(a, b, *steps, tf32, None, None)

    return run


def _product_in_steps(a: Tensor, b: Tensor, *others: Any) -> Tensor:
    bias, residual, up, activation, gated = others
    y = torch.mm(a, b) if bias is None else torch.addmm(bias, a, b)
    y = y if residual is None else y + residual
    y, up = y.chunk(2, 1) if gated else (y, up)
    y = ACTIVATIONS[activation](y)
    return (y if up is None else y * up).contiguous()


def _convolution_in_steps(*args: Any, activation: str | None = None) -> Tensor:
    *arguments, residual = args
    y = aten.convolution.default(*arguments)
    return ACTIVATIONS[activation](y if residual is None else y.add_(residual))


def _like(name: str, layouts: Any) -> tuple[Any, Any]:
    original = getattr(aten, name).default
    schema = str(original._schema).removeprefix(f"aten::{name}")
    return original, _define(name, schema, STAND_INS[name], original, layouts)


# activation(a @ b + bias + residual) * up. If gated, up is the second half of the sum's columns.
folded_product = _define(
    "folded_mm",
    "(Tensor a, Tensor b, Tensor? bias, Tensor? residual, Tensor? up, str? activation, bool gated)"
    " -> Tensor",
    _product,
    _product_in_steps,
)
folded_convolution = _define(
    "folded_convolution",
    "(Tensor x, Tensor w, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation,"
    " bool transposed, SymInt[] output_padding, SymInt groups, Tensor? residual, *,"
    " str? activation=None) -> Tensor",
    convolution,
    _convolution_in_steps,
    _channels_last,
)
# By PyTorch's operator. Norms and softmax are absent: Inductor fuses them with their neighbours.
COUNTERPARTS = dict(
    [
        _like("convolution_backward", _channels_last),
        *(
            _like(name, lowering.constrain_to_fx_strides)
            for name in STAND_INS
            if name in ("bmm", "baddbmm", "_grouped_mm", "_scaled_mm") or "attention" in name
        ),
    ]
)

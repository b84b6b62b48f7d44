"""Folds element-wise steps into the GEMM or the convolution before them.

A step is folded only where that saves a kernel. Before a norm, for one, Inductor adds a residual
for nothing.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from . import compiled_operators as ours
from .graphs import (
    ANY_EPSILON,
    RESHAPES,
    Builder,
    applied,
    has_same_strides,
    has_shape,
    must_be_stored,
    only_user,
    other_operand,
    value,
)

aten = torch.ops.aten
_convert = torch.ops.prims.convert_element_type.default
# Those that read their operands from memory.
_READERS = {
    *(aten.mm.default, aten.addmm.default, aten.convolution.default),
    *(ours.folded_product, ours.folded_convolution),
    *(aten.avg_pool2d.default, torch.ops.prims._low_memory_max_pool_with_offsets.default),
    *ours.COUNTERPARTS,
    *ours.COUNTERPARTS.values(),
}


def _spelled_gelu(x: Tensor) -> Tensor:
    """The approximation as models wrote it before PyTorch had it."""
    return (
        0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * torch.pow(x, 3.0))))
    )


def _batch_norm(x: Tensor, *vectors: Tensor) -> Tensor:
    return aten._native_batch_norm_legit_no_training(x, *vectors, 0.1, ANY_EPSILON)[0]


_SPELLINGS = [*(each for each in ours.ACTIVATIONS.items() if each[0]), ("fast_gelu", _spelled_gelu)]


@dataclass(frozen=True)
class _Steps:
    """What is folded, up to the node `last`."""

    last: Node
    # Those to which the GEMM's result was reshaped, as nodes or numbers.
    lengths: Sequence[Any] | None = None
    bias: Node | None = None
    residual: Node | None = None
    batch_norm: dict[str, Any] | None = None
    activation: str | None = None
    up: Node | None = None
    gated: bool = False


def _activated(steps: _Steps) -> _Steps | None:
    for name, function in _SPELLINGS:
        if match := applied(function, steps.last):
            return replace(steps, last=match.output_node(), activation=name)
    return None


def _gated_by_halves(steps: _Steps) -> _Steps | None:
    x, split = value(steps.last), only_user(steps.last, aten.split.Tensor)
    if split is None or (*split.args, 0)[2] not in (-1, x.dim() - 1) or steps.residual:
        return None
    halves = {user.args[1]: user for user in split.users if user.target is operator.getitem}
    if not len(split.users) == len(halves) == len(split.meta["val"]) == 2:
        return None
    gate = _activated(replace(steps, last=halves[0]))
    product = gate and other_operand(gate.last, aten.mul.Tensor)
    if not (gate and product and product[1] is halves[1] and len(halves[1].users) == 1):
        return None
    is_even = has_shape(halves[0], value(halves[1]).shape)
    return replace(gate, last=product[0], gated=True) if is_even else None


def _product_steps(node: Node) -> Iterator[_Steps]:
    """Each holds one more step than the one before."""
    steps = _Steps(node, bias=node.args[0] if node.target is aten.addmm.default else None)
    yield steps
    columns = value(node).shape[1:]
    while user := only_user(steps.last, *RESHAPES):
        if not has_shape(user, (*value(user).shape[:-1], *columns)):
            return
        steps = replace(steps, last=user, lengths=user.args[1])
    shape = value(steps.last).shape
    while steps.residual is None and (added := other_operand(steps.last, aten.add.Tensor)):
        if steps.bias is None and has_shape(added[1], columns):
            steps = replace(steps, last=added[0], bias=added[1])
        elif has_shape(added[1], shape) and value(added[1]).is_contiguous():
            steps = replace(steps, last=added[0], residual=added[1])
        else:
            return
        yield steps
    if gated := _gated_by_halves(steps):
        yield gated
    elif activated := _activated(steps):
        yield activated
        product = other_operand(activated.last, aten.mul.Tensor)
        if product and has_shape(product[1], shape) and value(product[1]).is_contiguous():
            yield replace(activated, last=product[0], up=product[1])


def _convolution_steps(node: Node) -> Iterator[_Steps]:
    steps = _Steps(node, bias=node.args[2])
    yield steps
    # A transposed convolution's weights have the result's channels elsewhere.
    for dtype in () if node.args[6] else {value(node).dtype, torch.float32}:
        match = applied(_batch_norm, node, *[(1, dtype)] * 4)
        if match and all(has_shape(match.kwargs[key], value(node).shape[1:2]) for key in "1234"):
            steps = replace(steps, last=match.output_node(), batch_norm=match.kwargs)
            yield steps
            break
    # The kernels of transposed and of grouped convolutions take no residual.
    added = not node.args[6] and node.args[8] == 1 and other_operand(steps.last, aten.add.Tensor)
    if added and has_shape(added[1], value(node).shape) and has_same_strides(added[0], node):
        steps = replace(steps, last=added[0], residual=added[1])
        yield steps
    if activated := _activated(steps):
        yield activated


def _most_that_pay(candidates: Iterator[_Steps]) -> _Steps:
    plain, *others = candidates
    # Other operands can give a step's result other strides, which later views may rely on.
    layout = value(plain.last)
    others = [x for x in others if value(x.last).is_contiguous() == layout.is_contiguous()]
    return next((x for x in reversed(others) if must_be_stored(x.last, _READERS)), plain)


def fold_product(node: Node) -> None:
    steps = _most_that_pay(_product_steps(node))
    build = Builder(steps.last)
    a, b = node.args[-2:]
    matrix = [build.length(a, 0), build.length(b, 1)]
    residual, up = (
        x and build(aten.reshape.default, x, matrix) for x in (steps.residual, steps.up)
    )
    others = steps.bias, residual, up, steps.activation, steps.gated
    result = build(ours.folded_product, a, b, *others)
    if steps.lengths is not None:
        result = build(aten.reshape.default, result, [*steps.lengths[:-1], build.length(result, 1)])
    build.finish(result)


def _scaled_parameters(build: Builder, w: Node, bias: Node | None, norm: Any) -> tuple[Node, Node]:
    """The weights and the bias that also apply the batch norm."""
    gamma, beta, mean, variance = (build(_convert, norm[key], torch.float32) for key in "1234")
    inv_std = build(aten.rsqrt.default, build(aten.add.Tensor, variance, norm["eps"]))
    scale = build(aten.mul.Tensor, gamma, inv_std)
    mean = mean if bias is None else build(aten.sub.Tensor, mean, bias)
    shift = build(aten.sub.Tensor, beta, build(aten.mul.Tensor, mean, scale))
    by_filter = build(aten.reshape.default, scale, [-1, *[1] * (value(w).dim() - 1)])
    scaled, dtype = build(aten.mul.Tensor, w, by_filter), value(w).dtype
    return build(_convert, scaled, dtype), build(_convert, shift, dtype)


def fold_convolution(node: Node) -> None:
    steps = _most_that_pay(_convolution_steps(node))
    build = Builder(steps.last)
    x, w, bias, *settings = node.args
    if steps.batch_norm:
        w, bias = _scaled_parameters(build, w, bias, steps.batch_norm)
    arguments = x, w, bias, *settings, steps.residual
    build.finish(build(ours.folded_convolution, *arguments, activation=steps.activation))

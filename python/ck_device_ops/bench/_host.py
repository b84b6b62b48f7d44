"""The section "host": how long a small call keeps Python busy, once it is warm."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch.nn import functional

import ck_device_ops as ck
import ck_device_ops.torch as ops

from ._gemm import gemm_row
from ._rows import DEVICE, FLOAT8, Case, Function, Method, Row, normal

HOST = Method("host")
half = partial(normal, dtype="float16")

# By name: our call, and PyTorch's.
Pairs = dict[str, tuple[Function, Function]]


def products() -> Pairs:
    x, w, bias, batch = half(16, 256), half(256, 256), half(256), half(4, 32, 32)
    b, one = w.T, torch.ones((), device=DEVICE)
    x8, b8 = normal(16, 256, dtype=FLOAT8), normal(256, 256, dtype=FLOAT8).T
    return {
        "linear": (lambda: ck.gemm(x, w.T), lambda: functional.linear(x, w)),
        "linear-bias": (lambda: ck.gemm(x, w.T, bias=bias), lambda: functional.linear(x, w, bias)),
        "bmm": (lambda: ck.gemm(batch, batch), lambda: torch.bmm(batch, batch)),
        "4-groups": (
            lambda: ck.grouped_gemm([x] * 4, [b] * 4),
            lambda: [torch.mm(x, b) for _ in range(4)],
        ),
        "scaled_gemm": (
            lambda: ck.scaled_gemm(x8, b8, one, one),
            lambda: torch._scaled_mm(x8, b8, one, one, out_dtype=torch.bfloat16),
        ),
    }


def convolutions() -> Pairs:
    x, w = half(1, 8, 8, 32).movedim(-1, 1), half(32, 3, 3, 32).movedim(-1, 1)
    dy, bias = half(1, 6, 6, 32).movedim(-1, 1), half(32)
    geometry = [1, 1], [0, 0], [1, 1], False, [0, 0], 1
    backward = partial(torch.ops.aten.convolution_backward.default, dy, x, w, None, *geometry)
    return {
        "conv2d": (lambda: ck.conv(x, w), lambda: functional.conv2d(x, w)),
        "conv2d-bias": (lambda: ck.conv(x, w, bias=bias), lambda: functional.conv2d(x, w, bias)),
        "conv2d-backward-data": (
            lambda: ck.conv_backward_data(dy, w, x.shape),
            lambda: backward([True, False, False])[0],
        ),
        "conv2d-backward-weight": (
            lambda: ck.conv_backward_weight(dy, x, w.shape),
            lambda: backward([False, True, False])[1],
        ),
    }


def image_functions() -> Pairs:
    x, w = half(2, 8, 8, 32).movedim(-1, 1), half(32, 2, 2, 32).movedim(-1, 1)
    vectors = _, _, weight, bias = list(half(4, 32).abs())
    return {
        "conv_transpose2d": (
            lambda: ck.conv_transpose(x, w, bias, 2),
            lambda: functional.conv_transpose2d(x, w, bias, 2),
        ),
        "group_norm": (
            lambda: ck.group_norm(x, 4, weight, bias),
            lambda: functional.group_norm(x, 4, weight, bias),
        ),
        "batch_norm": (
            lambda: ck.batch_norm(x, *vectors),
            lambda: functional.batch_norm(x, *vectors),
        ),
        "max_pool2d": (lambda: ck.max_pool(x, 2), lambda: functional.max_pool2d(x, 2)),
        "avg_pool2d": (lambda: ck.avg_pool(x, 2), lambda: functional.avg_pool2d(x, 2)),
    }


def attentions() -> Pairs:
    q, k, v = half(3, 1, 2, 64, 64)
    mask, sdpa = normal(1, 1, 64, 64, dtype="bool"), functional.scaled_dot_product_attention
    return {
        "attention-plain": (lambda: ck.attention(q, k, v), lambda: sdpa(q, k, v)),
        "attention-causal": (
            lambda: ck.attention(q, k, v, is_causal=True),
            lambda: sdpa(q, k, v, is_causal=True),
        ),
        "attention-mask": (lambda: ck.attention(q, k, v, mask), lambda: sdpa(q, k, v, mask)),
    }


def row_functions() -> Pairs:
    x, (gamma, beta), (cos, sin) = half(16, 256), half(2, 256), half(2, 16, 128)

    def rope() -> torch.Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    return {
        "layer_norm-16x256": (
            lambda: ck.layer_norm(x, gamma, beta),
            lambda: functional.layer_norm(x, [256], gamma, beta),
        ),
        "rms_norm-16x256": (
            lambda: ck.rms_norm(x, gamma),
            lambda: functional.rms_norm(x, [256], gamma, 1e-5),
        ),
        "softmax-16x256": (lambda: ck.softmax(x), lambda: x.softmax(-1)),
        "permute-16x256": (lambda: ck.permute(x, (1, 0)), lambda: x.permute(1, 0).contiguous()),
        "rope-16x256": (lambda: ck.rope(x, cos, sin), rope),
        "topk_softmax-16x256": (
            lambda: ck.topk_softmax(x, 2)[0],
            lambda: x.softmax(-1, dtype=torch.float32).topk(2)[0],
        ),
    }


def operators() -> Pairs:
    """Those of `ck_device_ops.torch`, on inputs that need a gradient."""
    x, w, gamma, q, image, filters = (
        half(*shape).requires_grad_()
        for shape in ((16, 256), (256, 256), (256,), (1, 2, 64, 64), (1, 8, 8, 32), (32, 3, 3, 32))
    )
    image, filters, target = (
        image.movedim(-1, 1),
        filters.movedim(-1, 1),
        torch.arange(16, device=DEVICE),
    )
    return {
        "operator-linear": (lambda: ops.gemm(x, w.T), lambda: functional.linear(x, w)),
        "operator-linear-bias": (
            lambda: ops.gemm(x, w.T, bias=gamma),
            lambda: functional.linear(x, w, gamma),
        ),
        "operator-conv2d": (
            lambda: ops.conv(image, filters),
            lambda: functional.conv2d(image, filters),
        ),
        "operator-attention": (
            lambda: ops.attention(q, q, q),
            lambda: functional.scaled_dot_product_attention(q, q, q),
        ),
        "operator-layer_norm": (
            lambda: ops.layer_norm(x, gamma, gamma),
            lambda: functional.layer_norm(x, [256], gamma, gamma),
        ),
        "operator-rms_norm": (
            lambda: ops.rms_norm(x, gamma),
            lambda: functional.rms_norm(x, [256], gamma, 1e-5),
        ),
        "operator-softmax": (lambda: ops.softmax(x), lambda: x.softmax(-1)),
        "operator-cross_entropy": (
            lambda: ops.cross_entropy(x, target),
            lambda: functional.cross_entropy(x, target),
        ),
    }


# Naming the rows must not touch the device, so the names are listed apart from the operands.
NAMES = {
    products: "linear linear-bias bmm 4-groups scaled_gemm",
    convolutions: "conv2d conv2d-bias conv2d-backward-data conv2d-backward-weight",
    image_functions: "conv_transpose2d group_norm batch_norm max_pool2d avg_pool2d",
    attentions: "attention-plain attention-causal attention-mask",
    row_functions: "layer_norm-16x256 rms_norm-16x256 softmax-16x256 permute-16x256 rope-16x256"
    " topk_softmax-16x256",
    operators: "operator-linear operator-linear-bias operator-conv2d operator-attention"
    " operator-layer_norm operator-rms_norm operator-softmax operator-cross_entropy",
}


def host_case(make_pairs: Callable[[], Pairs], name: str) -> Case:
    ours, peer = make_pairs()[name]
    return Case([], ours, {"PyTorch": peer}, tolerance=0.01)


ROWS = [
    replace(gemm_row("host", "64x64x64"), method=HOST),
    replace(gemm_row("host", "16x256x256", "float16"), method=HOST),
    *(
        Row("host", name, partial(host_case, make_pairs, name), method=HOST)
        for make_pairs, names in NAMES.items()
        for name in names.split()
    ),
]

"""The section "training": backward passes, alone and with their forward passes."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import sdpa_kernel

import ck_device_ops.torch as ops

from ._attention import ACCURACY_SHAPE, BACKENDS, FLASH, exact, operands, sdpa
from ._counterparts import attention_backward
from ._measure import workspace_bytes
from ._rows import DEVICE, QUICK, Case, Function, Row, Table, flops, lengths_of, normal

half = partial(normal, dtype="bfloat16")


def both_passes(function: Callable[..., Tensor], dy: Tensor, *inputs: Tensor) -> list[Tensor]:
    leaves = [x.detach().requires_grad_() for x in inputs]
    return list(torch.autograd.grad(function(*leaves), leaves, dy))


def training_case(ours: Any, peers: dict[str, Any], dy: Tensor, *inputs: Tensor) -> Case:
    passes: dict[str, Function] = {
        name: partial(both_passes, each, dy, *inputs) for name, each in peers.items()
    }
    case = Case([dy, *inputs], partial(both_passes, ours, dy, *inputs), passes, tolerance=0.02)
    if DEVICE == "cuda":
        case.facts["peer_workspace_bytes"] = min(map(workspace_bytes, passes.values()))
    return case


def backward_case(shape: str, causal: bool) -> Case:
    """The peers' operators are called directly, since a graph cannot hold half of autograd."""
    (q, k, v), dout, aten = operands(shape), half(*lengths_of(shape)), torch.ops.aten
    out, lse, *lengths, seed, offset, _ = aten._scaled_dot_product_flash_attention(
        q, k, v, 0, causal
    )
    given = dout, q, k, v, out
    peers: dict[str, Function] = {
        FLASH: lambda: aten._scaled_dot_product_flash_attention_backward(
            *given, lse, *lengths, 0, causal, seed, offset
        )[0]
    }
    if "cuDNN" in BACKENDS:
        _, sums, *sizes, first, second, _ = aten._scaled_dot_product_cudnn_attention(
            q, k, v, None, True, 0, causal
        )
        peers["cuDNN"] = lambda: aten._scaled_dot_product_cudnn_attention_backward(
            *given, sums, first, second, None, *sizes, 0, causal
        )[0]
    return Case(list(given), partial(attention_backward, *given, lse, causal), peers, 0.02)


def backward_row(shape: str, causal: bool = False) -> Row:
    batch, heads, tokens, size = lengths_of(shape)
    work = flops((5 if causal else 10) * batch * heads * tokens**2 * size)
    name = shape + "-causal" * causal
    return Row(
        "training/attention-backward", name, partial(backward_case, shape, causal), work, QUICK
    )


def attention_case(shape: str, key_heads: int, causal: bool) -> Case:
    """As in a model, each token's heads lie together."""
    batch, heads, tokens, size = lengths_of(shape)
    dy, *inputs = (
        half(batch, tokens, count, size).transpose(1, 2)
        for count in (heads, heads, key_heads, key_heads)
    )

    def peer(*inputs: Tensor) -> Tensor:
        with sdpa_kernel(next(iter(BACKENDS.values()))):
            return functional.scaled_dot_product_attention(
                *inputs, is_causal=causal, enable_gqa=True
            )

    return training_case(
        partial(ops.attention, is_causal=causal), {next(iter(BACKENDS)): peer}, dy, *inputs
    )


def attention_row(shape: str, key_heads: int, causal: bool = False) -> Row:
    name = f"{shape}-on-{key_heads}" + "-causal" * causal
    return Row(
        "training/attention", name, partial(attention_case, shape, key_heads, causal), method=QUICK
    )


def norm_case(name: str, shape: str) -> Case:
    rows, columns = lengths_of(shape)
    vectors = half(2 if name == "layer_norm" else 1, columns)

    def peer(x: Tensor, *vectors: Tensor) -> Tensor:
        return getattr(functional, name)(x, [columns], *vectors, 1e-5)

    return training_case(getattr(ops, name), {"PyTorch": peer}, *half(2, rows, columns), *vectors)


def loss_case(shape: str) -> Case:
    rows, classes = lengths_of(shape)
    target = torch.randint(classes, [rows], device=DEVICE)
    ours, peer = (partial(each.cross_entropy, target=target) for each in (ops, functional))
    return training_case(ours, {"PyTorch": peer}, half(1)[0].abs() + rows, half(rows, classes))


def errors() -> Iterator[list[str]]:
    yield ["Problem", *(f"Our {name} error over {FLASH}'s" for name in ("query", "key", "value"))]
    for dtype, causal in itertools.product(("bfloat16", "float16"), (False, True)):
        arrays = [
            normal(*lengths_of(ACCURACY_SHAPE), dtype=dtype),
            *operands(ACCURACY_SHAPE, dtype),
        ]
        expected = both_passes(partial(exact, causal=causal), *(x.double() for x in arrays))
        ours, theirs = (
            [
                float((x - y).norm())
                for x, y in zip(
                    both_passes(partial(run, causal=causal), *arrays), expected, strict=True
                )
            ]
            for run in (ops.attention, partial(sdpa, FLASH))
        )
        name = f"{ACCURACY_SHAPE}{'-causal' if causal else ''}-{dtype}"
        yield [name, *(f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))]


ROWS = [
    backward_row("4x16x4096x128"),
    backward_row("4x16x4096x128", causal=True),
    backward_row("1x16x16384x128"),
    backward_row("4x32x4096x64"),
    attention_row("32x12x512x64", 12),
    attention_row("64x12x197x64", 12),
    attention_row("8x12x1024x64", 12, causal=True),
    attention_row("1x32x2048x128", 8, causal=True),
    *(
        Row("training/rows", f"{name}-{shape}", partial(norm_case, name, shape), method=QUICK)
        for name in ("layer_norm", "rms_norm")
        for shape in ("16384x4096", "65536x768")
    ),
    *(
        Row("training/rows", f"cross_entropy-{shape}", partial(loss_case, shape), method=QUICK)
        for shape in ("8192x128256", "8192x50257")
    ),
]
TABLES = [Table("training/accuracy", "errors", errors)]

"""The rows of scaled and sparse GEMMs, and of an MoE layer."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .. import (
    PackedWeights,
    compress_sparse,
    from_gptq,
    from_mxfp4,
    from_nvfp4,
    fused_experts,
    fused_moe,
    moe_routing,
    scaled_gemm,
    sparse_gemm,
    weight_only_gemm,
)
from ._rows import DEVICE, FLOAT8, Case, Row, flops, normal

BLOCK = 128
E2M1 = [sign * each for sign in (1, -1) for each in (0, 0.5, 1, 1.5, 2, 3, 4, 6)]
# The experts, those of a token, and the hidden and inner widths.
LAYERS = {"8-large": (8, 2, 4096, 14336), "128-small": (128, 8, 2048, 768)}
CLAMPED_LAYER = 32, 4, 2880


def scales(*shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE) + 0.5


def scaled_case(m: int, n: int, k: int, mode: str) -> Case:
    a, b = normal(m, k, dtype=FLOAT8), normal(n, k, dtype=FLOAT8).mT
    both = (scales(m, 1), scales(1, n)) if mode == "row-column" else (scales(), scales())
    if mode == "blocks":
        both = scales(k // BLOCK, m).mT, scales(n // BLOCK, k // BLOCK).mT
    peer = partial(torch._scaled_mm, a, b, *both, out_dtype=torch.bfloat16)
    return Case([a, b], partial(scaled_gemm, a, b, *both), {"_scaled_mm": peer})


def codes(least: int, bound: int, *shape: int) -> Tensor:
    return torch.randint(least, bound, shape, dtype=torch.uint8, device=DEVICE)


def paired(nibbles: Tensor) -> Tensor:
    return nibbles[..., ::2] | nibbles[..., 1::2] << 4


def narrow_weights(format: str, *shape: int) -> tuple[PackedWeights[Tensor], Tensor]:
    """Random weights [..., N, K], loaded as a checkpoint's are, and the same in bfloat16."""
    *front, k = shape
    q = codes(0, 16, *shape)
    if format == "int4":
        zeros, steps = codes(0, 16, k // BLOCK, *front), scales(k // BLOCK, *front).bfloat16()
        words = (paired(each).view(torch.int32) for each in (q, zeros))
        packed = from_gptq(next(words).mT, next(words), steps, v2=True)
        values, steps = q.unflatten(-1, (-1, BLOCK)).bfloat16() - zeros.mT[..., None], steps.mT
    else:
        values = torch.tensor(E2M1, dtype=torch.bfloat16, device=DEVICE)[q.int()]
        if format == "mxfp4":
            stored = codes(118, 122, *front, k // 32)
            packed = from_mxfp4(paired(q).unflatten(-1, (-1, 16)), stored)
            steps = (stored.float() - 127).exp2().bfloat16()
        else:
            stored = scales(*front, k // 16).to(torch.float8_e4m3fn)
            packed, steps = (
                from_nvfp4(paired(q), stored, stored.new_ones((), dtype=torch.float32)),
                stored.bfloat16(),
            )
    return packed, (values.view(*steps.shape, -1) * steps[..., None]).view(shape)


def narrow_case(format: str, m: int, n: int, k: int) -> Case:
    a, (packed, wide) = normal(m, k, dtype="bfloat16"), narrow_weights(format, n, k)
    peer = partial(torch.matmul, a, wide.mT)
    return Case([packed.data], partial(weight_only_gemm, a, packed), {"matmul": peer})


def sparse_case(m: int, n: int, k: int) -> Case:
    """The peer multiplies the same matrix, zeros and all."""
    runs, b = normal(m, k // 4, 4, dtype="float16"), normal(n, k, dtype="float16").mT
    a = runs.scatter(-1, runs.abs().argsort()[..., :2], 0).view(m, k)
    peer = partial(torch.matmul, a, b)
    return Case([a, b], partial(sparse_gemm, compress_sparse(a), b), {"matmul": peer})


def layer_in_pytorch(x: Tensor, logits: Tensor, w1: Tensor, w2: Tensor, top: int) -> Tensor:
    weights, ids = logits.softmax(-1).topk(top)
    experts, order = ids.flatten().sort()
    ends = torch.searchsorted(experts, torch.arange(len(w1), device=x.device), right=True).int()
    gate, up = torch._grouped_mm(x[order // top], w1.mT, offs=ends).chunk(2, -1)
    y = torch._grouped_mm(functional.silu(gate) * up, w2.mT, offs=ends)
    pairs = torch.empty_like(y).index_copy_(0, order, y).view(len(x), top, -1)
    return torch.bmm(weights.to(x.dtype).unsqueeze(1), pairs).squeeze(1)


def moe_case(layer: str, tokens: int, dtype: str) -> Case:
    """The peer has the same weights, in bfloat16."""
    experts, top, hidden, inner = LAYERS[layer]
    x, logits = normal(tokens, hidden, dtype="bfloat16"), normal(tokens, experts, dtype="float32")
    w1, w2 = (
        (normal(experts, *shape, dtype="bfloat16") / 32).to(getattr(torch, dtype))
        for shape in ((2 * inner, hidden), (hidden, inner))
    )
    peer = partial(layer_in_pytorch, x, logits, w1.bfloat16(), w2.bfloat16(), top)
    ours = partial(fused_moe, x, logits, w1, w2, top)
    return Case([w1, w2], ours, {"_grouped_mm": peer}, 0.1 if dtype == FLOAT8 else None)


def clamped_moe_case(tokens: int) -> Case:
    """gpt-oss-20b's layer in MXFP4. The peer is the same layer of ours, in bfloat16."""
    experts, top, width = CLAMPED_LAYER
    x, logits = normal(tokens, width, dtype="bfloat16"), normal(tokens, experts, dtype="bfloat16")
    b1, b2 = (normal(experts, rows, dtype="bfloat16") for rows in (2 * width, width))
    (q1, w1), (q2, w2) = (narrow_weights("mxfp4", *b.shape, width) for b in (b1, b2))

    def layer(*matrices: Any) -> Any:
        weights, ids = moe_routing(logits, top, renormalize=True)
        gate: Any = {"activation": "clamped", "interleaved": True}
        return fused_experts(x, ids, weights, *matrices, w1_bias=b1, w2_bias=b2, **gate)

    return Case([q1.data, q2.data], partial(layer, q1, q2), {"bfloat16": partial(layer, w1, w2)})


ROWS = [
    *(
        Row(
            "quant/f8",
            f"{m}x{n}x{k}-{mode}",
            partial(scaled_case, m, n, k, mode),
            flops(2 * m * n * k),
        )
        for mode, shapes in (
            *(
                (each, [(3840, 4096, 4096), (8192, 8192, 8192)])
                for each in ("tensor", "row-column")
            ),
            ("blocks", [(m, 14336, 4096) for m in (64, 512, 2048, 8192)]),
            ("blocks", [(m, 4096, 7168) for m in (64, 512, 2048, 8192)]),
        )
        for m, n, k in shapes
    ),
    *(
        Row(f"quant/{name}", f"{m}x14336x4096-{name}", partial(narrow_case, name, m, 14336, 4096))
        for name in ("int4", "mxfp4", "nvfp4")
        for m in (1, 16, 32, 64, 128, 256, 512, 2048)
    ),
    Row(
        "quant/sparse",
        "8192x8192x8192-sparse",
        partial(sparse_case, 8192, 8192, 8192),
        flops(2 * 8192**3),
    ),
    *(
        Row("quant/moe", f"moe-{layer}-{tokens}-{dtype}", partial(moe_case, layer, tokens, dtype))
        for layer, dtype in (
            ("8-large", "bfloat16"),
            ("128-small", "bfloat16"),
            ("128-small", FLOAT8),
        )
        for tokens in (1, 64, 512, 2048, 8192)
    ),
    *(
        Row("quant/mxfp4-moe", f"moe-clamped-{tokens}-mxfp4", partial(clamped_moe_case, tokens))
        for tokens in (1, 4, 16, 64)
    ),
]

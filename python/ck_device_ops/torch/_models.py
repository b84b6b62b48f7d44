"""Each function in PyTorch's own terms, which gives the shapes of its results, and its gradient."""

from collections.abc import Sequence

import torch
from torch import Tensor


def _wide(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def rms_norm(x: Tensor, gamma: Tensor | None, eps: float) -> Tensor:
    y = _wide(x) * (_wide(x).square().mean(-1, keepdim=True) + eps).rsqrt()
    return (y if gamma is None else y * _wide(gamma)).to(x.dtype).contiguous()


def layer_norm(x: Tensor, gamma: Tensor | None, beta: Tensor | None, eps: float) -> Tensor:
    centred = _wide(x) - _wide(x).mean(-1, keepdim=True)
    # Again, because the mean of data with a large offset was rounded.
    y = rms_norm(centred - centred.mean(-1, keepdim=True), gamma, eps)
    return (y if beta is None else y + _wide(beta)).to(x.dtype)


def softmax(x: Tensor) -> Tensor:
    is_masked = _wide(x).isneginf().all(-1, keepdim=True)
    return _wide(x).masked_fill(is_masked, 0).softmax(-1).masked_fill(is_masked, 0).to(x.dtype)


def topk_softmax(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    ids = logits.float().argsort(dim=-1, descending=True, stable=True).narrow(-1, 0, k).contiguous()
    return softmax(logits.float()).gather(-1, ids), ids.int()


def permute(x: Tensor, dims: Sequence[int]) -> Tensor:
    return x.permute(dims).clone(memory_format=torch.contiguous_format)


def rope(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool) -> Tensor:
    pairs, side = cos.shape[-1], -1 if interleaved else -2
    turned = _wide(x)[..., : 2 * pairs].unflatten(-1, (pairs, 2) if interleaved else (2, pairs))
    (a, b), cos, sin = turned.unbind(side), _wide(cos), _wide(sin)
    turned = torch.stack([a * cos - b * sin, b * cos + a * sin], side).flatten(-2)
    return torch.cat([turned.to(x.dtype), x[..., 2 * pairs :]], -1).contiguous()


# These have no gradient, so only their shapes matter.


def quantize_rows(x: Tensor, smooth: Tensor | None, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return x.new_empty(x.shape, dtype=dtype), x.new_empty((*x.shape[:-1], 1), dtype=torch.float32)


def moe_sorting(
    ids: Tensor, weights: Tensor, experts: int, unit: int, *_: object
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    entries = ids.numel() + experts * (unit - 1)
    units = (entries + unit - 1) // unit
    return (
        ids.new_empty(entries),
        weights.new_empty(entries),
        ids.new_empty(units),
        ids.new_empty(1),
    )

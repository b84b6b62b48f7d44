"""Each function in PyTorch's own terms, which gives its higher derivatives."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ._images import pooled_shape


def wide(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def rms_norm(x: Tensor, gamma: Tensor | None, eps: float) -> Tensor:
    y = wide(x) * (wide(x).square().mean(-1, keepdim=True) + eps).rsqrt()
    return (y if gamma is None else y * wide(gamma)).to(x.dtype).contiguous()


def layer_norm(x: Tensor, gamma: Tensor | None, beta: Tensor | None, eps: float) -> Tensor:
    centred = wide(x) - wide(x).mean(-1, keepdim=True)
    # Again, because the mean of data with a large offset was rounded.
    y = rms_norm(centred - centred.mean(-1, keepdim=True), gamma, eps)
    return (y if beta is None else y + wide(beta)).to(x.dtype)


def norm_and_input(
    centred: bool, x: Tensor, gamma: Tensor | None, beta: Tensor | None, eps: float
) -> tuple[Tensor, Tensor]:
    return layer_norm(x, gamma, beta, eps) if centred else rms_norm(x, gamma, eps), x


def softmax(x: Tensor) -> Tensor:
    is_masked = wide(x).isneginf().all(-1, keepdim=True)
    return wide(x).masked_fill(is_masked, 0).softmax(-1).masked_fill(is_masked, 0).to(x.dtype)


def softmax_backward(y: Tensor, dy: Tensor) -> Tensor:
    terms = wide(y) * dy
    return (terms - y * terms.sum(-1, keepdim=True)).to(y.dtype)


def activation(x: Tensor, included_bias: Tensor | None, name: str | None, gated: bool) -> Tensor:
    if included_bias is not None:
        x = x + (included_bias - included_bias.detach()).to(x.dtype)
    y, up = x.unflatten(-1, (2, x.shape[-1] // 2)).unbind(-2) if gated else (x, 1)
    if name == "fast_gelu":
        return functional.gelu(y, approximate="tanh") * up
    return (y if name is None else getattr(functional, name)(y)) * up


def topk_softmax(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    ids = logits.float().argsort(dim=-1, descending=True, stable=True).narrow(-1, 0, k).contiguous()
    return softmax(logits.float()).gather(-1, ids), ids.int()


def permute(x: Tensor, dims: Sequence[int]) -> Tensor:
    return x.permute(dims).clone(memory_format=torch.contiguous_format)


def rope(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool) -> Tensor:
    cos, sin = (t[..., : x.shape[-1] // 2] for t in (cos, sin))  # They may be as wide as x.
    pairs, side = cos.shape[-1], -1 if interleaved else -2
    turned = wide(x)[..., : 2 * pairs].unflatten(-1, (pairs, 2) if interleaved else (2, pairs))
    (a, b), cos, sin = turned.unbind(side), wide(cos), wide(sin)
    turned = torch.stack([a * cos - b * sin, b * cos + a * sin], side).flatten(-2)
    return torch.cat([turned.to(x.dtype), x[..., 2 * pairs :]], -1).contiguous()


def _per_channel(vector: Tensor, x: Tensor) -> Tensor:
    return wide(vector).reshape(x.shape[1], *[1] * (x.dim() - 2))


def _affine(y: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    y = y if weight is None else y * _per_channel(weight, y)
    return y if bias is None else y + _per_channel(bias, y)


def group_norm(
    x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    rows = wide(x).unflatten(1, (groups, x.shape[1] // groups)).flatten(2)
    return _affine(layer_norm(rows, None, None, eps).reshape(x.shape), weight, bias).to(x.dtype)


def batch_norm(
    x: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Tensor:
    """Without statistics, it takes those of the batch."""
    if mean is None or variance is None:
        y = torch.batch_norm(wide(x), None, None, None, None, True, 0.0, eps, False)
    else:
        y = (wide(x) - _per_channel(mean, x)) * (_per_channel(variance, x) + eps).rsqrt()
    return _affine(y, weight, bias).to(x.dtype)


def picked(x: Tensor, indices: Tensor, rank: int) -> Tensor:
    """The maxima of a pool, given its indices. A window that is all padding has the index -1."""
    values = wide(x).flatten(-rank).gather(-1, indices.flatten(-rank).clamp(min=0))
    return values.reshape(indices.shape).masked_fill(indices < 0, -torch.inf).to(x.dtype)


def avg_pool(
    x: Tensor,
    kernel_size: list[int],
    stride: list[int],
    padding: list[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    rank = len(kernel_size)
    shape = pooled_shape(x, kernel_size, stride, padding, [1] * rank, ceil_mode)

    def sums(image: Tensor, pad_value: float) -> Tensor:
        """PyTorch's own pools lack a divisor in one dimension, and small images in three."""
        image = functional.pad(image, [n for n in padding[::-1] for _ in range(2)], value=pad_value)
        if ceil_mode:
            image = functional.pad(image, [each for n in stride[::-1] for each in (0, n - 1)])
        for d in range(-rank, 0):
            image = image.unfold(d, kernel_size[d], stride[d]).sum(-1).narrow(d, 0, shape[d])
        return image

    counts = divisor or sums(wide(x).new_ones(x.shape[-rank:]), float(count_include_pad))
    return (sums(wide(x), 0.0) / counts).to(x.dtype)

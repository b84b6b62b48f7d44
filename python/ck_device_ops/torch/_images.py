"""The shapes and strides of results of [batch, channels, *image], as the binding decides them.

`rank` counts the image's dimensions, and the batch may be missing.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


def _is_channels_last(tensor: Tensor, rank: int) -> bool:
    channel = tensor.dim() - rank - 1
    return bool(
        tensor.shape[channel] > 1
        and tensor.stride(channel) == 1
        and any(length > 1 for length in tensor.shape[channel + 1 :])
    )


def laid_out(tensor: Tensor, rank: int, *operands: Tensor) -> Tensor:
    """With the strides of a result of these operands."""
    if not any(_is_channels_last(each, rank) for each in operands):
        return tensor.contiguous()
    return tensor.movedim(-rank - 1, -1).contiguous().movedim(-1, -rank - 1)


def new_images(shape: Sequence[int], dtype: torch.dtype, rank: int, *operands: Tensor) -> Tensor:
    if not any(_is_channels_last(each, rank) for each in operands):
        return operands[0].new_empty(shape, dtype=dtype)
    *batch, channels = shape[:-rank]
    packed = operands[0].new_empty((*batch, *shape[-rank:], channels), dtype=dtype)
    # Autograd forbids changing a view in place.
    return packed.movedim(-1, -rank - 1).detach()


def viewed(shape: Sequence[int], *vectors: Tensor | None) -> list[Tensor | None]:
    return [None if each is None else each.view(shape) for each in vectors]


def per_dim(values: list[int], rank: int) -> list[int]:
    return values * rank if len(values) == 1 else values


def pooled_shape(
    x: Tensor,
    window: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool = False,
) -> list[int]:
    """That of `x`, with the count of a window's positions in the place of each side."""
    shape = list(x.shape)
    for d in range(-len(window), 0):
        spare = shape[d] + 2 * padding[d] - (window[d] - 1) * dilation[d] - 1
        last = (spare + stride[d] - 1 if ceil_mode else spare) // stride[d]
        shape[d] = last if ceil_mode and last * stride[d] >= shape[d] + padding[d] else last + 1
    return shape

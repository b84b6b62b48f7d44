"""Our function for each of PyTorch's operators, under the operator's names for its arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.backends import cuda, cudnn

import ck_device_ops as ck
import ck_device_ops.torch

from ._rows import MissingFunctionError

operators = torch.ops.ck_device_ops


def product(self: Tensor, mat2: Tensor) -> Tensor:
    return ck.gemm(self, mat2, tf32=cuda.matmul.allow_tf32)


def addmm(self: Tensor, mat1: Tensor, mat2: Tensor) -> Tensor:
    return ck.gemm(mat1, mat2, bias=self, tf32=cuda.matmul.allow_tf32)


def baddbmm(self: Tensor, batch1: Tensor, batch2: Tensor) -> Tensor:
    return ck.gemm(batch1, batch2, bias=self, tf32=cuda.matmul.allow_tf32)


def convolution(
    input: Tensor, weight: Tensor, transposed: bool, output_padding: list[int], **others: Any
) -> Tensor:
    others["tf32"] = cudnn.allow_tf32
    if transposed:
        return ck.conv_transpose(input, weight, output_padding=output_padding, **others)
    return ck.conv(input, weight, **others)


def convolution_backward(
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    bias_sizes: list[int] | None,
    output_mask: list[bool],
    transposed: bool,
    output_padding: list[int],
    **others: Any,
) -> list[Tensor]:
    """The bias's gradient is PyTorch's sum on both sides."""
    if transposed:
        raise MissingFunctionError("no function for the gradients of a transposed convolution")
    geometry = others | {"tf32": cudnn.allow_tf32}
    gradients: list[Callable[[], Tensor]] = [
        lambda: ck.conv_backward_data(grad_output, weight, input.shape, **geometry),
        lambda: ck.conv_backward_weight(grad_output, input, weight.shape, **geometry),
        lambda: grad_output.sum([0, *range(2, input.dim())]),
    ]
    return [gradient() for gradient, wanted in zip(gradients, output_mask, strict=True) if wanted]


def attention(
    attn_bias: Tensor | None = None, compute_log_sumexp: bool = False, **others: Any
) -> Tensor:
    result = ck.attention(**{"attn_mask": attn_bias, **others}, return_lse=compute_log_sumexp)
    return result[0] if compute_log_sumexp else result


def attention_backward(
    grad_out: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    out: Tensor,
    logsumexp: Tensor,
    is_causal: bool,
    attn_bias: Tensor | None = None,
    scale: float | None = None,
    **_: object,
) -> Tensor:
    """Returns the gradient of the queries, as the comparison takes an operator's first result."""
    shared = query, key, value, None, None, None, scale, -1, 0 if is_causal else -1, False
    steps = None, attn_bias, None, None, 0.0, None, None
    lse = logsumexp.reshape(out.shape[:-1])
    return operators.attention_backward(*shared, *steps, out, lse, grad_out, None)[0]


def layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor,
    bias: Tensor,
    output_mask: list[bool],
    **_: object,
) -> Tensor:
    settings = [input.dim() - 1], True, 0.0, output_mask
    return operators.norm_backward(input, grad_out, weight, bias, mean, rstd, None, *settings)[0]


def batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Tensor,
    save_mean: Tensor,
    save_invstd: Tensor,
    output_mask: list[bool],
    **_: object,
) -> Tensor:
    vectors = (
        x.view(-1, *[1] * (input.dim() - 2)) for x in (weight, weight, save_mean, save_invstd)
    )
    settings = [0, *range(2, input.dim())], True, 0.0, output_mask
    return operators.norm_backward(input, grad_out, *vectors, None, *settings)[0]


def layer_norm(
    input: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Tensor:
    return ck.layer_norm(input.flatten(-len(normalized_shape)), weight, bias, eps=eps)


def rms_norm(
    input: Tensor, normalized_shape: list[int], weight: Tensor | None, eps: float
) -> Tensor:
    return ck.rms_norm(input.flatten(-len(normalized_shape)), weight, eps=eps)


def group_norm(input: Tensor, cudnn_enabled: bool = True, **others: Any) -> Tensor:
    return ck.group_norm(input, **others)


def native_group_norm(input: Tensor, N: int, C: int, HxW: int, group: int, **others: Any) -> Tensor:
    return ck.group_norm(input, group, **others)


def batch_norm(input: Tensor, cudnn_enabled: bool = True, **others: Any) -> Tensor:
    return ck.batch_norm(input, **others)


def vendor_batch_norm(exponential_average_factor: float, epsilon: float, **others: Any) -> Tensor:
    return batch_norm(momentum=exponential_average_factor, eps=epsilon, **others)


def pool(function: Callable[..., Tensor], self: Tensor, **others: Any) -> Tensor:
    """It leaves out the indices, which the operator finds whether or not they are wanted."""
    return function(self, **others)


def softmax(self: Tensor, dim: int, half_to_float: bool = False) -> Tensor:
    if half_to_float:
        raise MissingFunctionError("no function for a softmax that changes the type")
    return ck.softmax(self.transpose(dim, -1)).transpose(dim, -1)


def permute(self: Tensor, dims: list[int]) -> Tensor:
    return ck.permute(self, dims)


COUNTERPARTS: dict[str, Callable[..., Tensor | list[Tensor]]] = {
    "mm": product,
    "bmm": product,
    "addmm": addmm,
    "baddbmm": baddbmm,
    "convolution": convolution,
    "convolution_backward": convolution_backward,
    "scaled_dot_product_attention": attention,
    "_scaled_dot_product_cudnn_attention": attention,
    "_scaled_dot_product_efficient_attention": attention,
    "_scaled_dot_product_flash_attention": attention,
    "_scaled_dot_product_flash_attention_for_cpu": attention,
    "_scaled_dot_product_cudnn_attention_backward": attention_backward,
    "native_layer_norm": layer_norm,
    "native_layer_norm_backward": layer_norm_backward,
    "native_batch_norm_backward": batch_norm_backward,
    "rms_norm": rms_norm,
    "_fused_rms_norm": rms_norm,
    "group_norm": group_norm,
    "native_group_norm": native_group_norm,
    "batch_norm": batch_norm,
    "native_batch_norm": batch_norm,
    "cudnn_batch_norm": vendor_batch_norm,
    "miopen_batch_norm": vendor_batch_norm,
    **{f"avg_pool{dims}d": partial(pool, ck.avg_pool) for dims in (1, 2, 3)},
    **{f"max_pool{dims}d": partial(pool, ck.max_pool) for dims in (1, 2, 3)},
    **{f"max_pool{dims}d_with_indices": partial(pool, ck.max_pool) for dims in (2, 3)},
    "_softmax": softmax,
    "_safe_softmax": softmax,
    "permute_copy": permute,
}


def run_counterpart(operator: str, arguments: dict[str, Any]) -> Tensor | list[Tensor]:
    try:
        return COUNTERPARTS[operator](**arguments)
    except TypeError as error:  # A type or an argument that our function does not take.
        raise MissingFunctionError(str(error)) from error

"""The package's functions as PyTorch custom operators, with gradients.

Importing this module registers them in `torch.ops.ck_device_ops`, and lets `torch.compile` trace
the functions of `ck_device_ops` as those of this module. Under any other tracer, those functions
import it and call it themselves. `enable()` routes PyTorch's own operators to the same kernels.
"""

import inspect

import torch

import ck_device_ops

from . import _version  # noqa: F401
from ._attention import append_kv, attention, sage_attention
from ._channel_norms import batch_norm, group_norm
from ._conv import conv, conv_backward_data, conv_backward_weight, conv_transpose
from ._experts import fused_experts, fused_moe
from ._gemm import gemm, grouped_gemm
from ._loss import cross_entropy
from ._maps import permute, rope
from ._packing import compress_sparse, pack_weights, quantize_weights
from ._pools import avg_pool, max_pool
from ._quant import mx_gemm, scaled_gemm, sparse_gemm
from ._routing import moe_routing, moe_sorting, topk_softmax
from ._rows import layer_norm, quantize_rows, rms_norm, softmax
from ._switch import disable, enable, enabled, report
from ._transformers import register_with_transformers
from ._weight_only import weight_only_gemm

__all__ = [
    "append_kv",
    "attention",
    "avg_pool",
    "batch_norm",
    "compress_sparse",
    "conv",
    "conv_backward_data",
    "conv_backward_weight",
    "conv_transpose",
    "cross_entropy",
    "disable",
    "enable",
    "enabled",
    "fused_experts",
    "fused_moe",
    "gemm",
    "group_norm",
    "grouped_gemm",
    "layer_norm",
    "max_pool",
    "moe_routing",
    "moe_sorting",
    "mx_gemm",
    "pack_weights",
    "permute",
    "quantize_rows",
    "quantize_weights",
    "report",
    "rms_norm",
    "rope",
    "sage_attention",
    "scaled_gemm",
    "softmax",
    "sparse_gemm",
    "topk_softmax",
    "weight_only_gemm",
]

for _name in sorted(set(__all__) & set(ck_device_ops.__all__)):
    torch.compiler.substitute_in_graph(getattr(ck_device_ops, _name))(
        inspect.unwrap(globals()[_name])
    )

register_with_transformers()

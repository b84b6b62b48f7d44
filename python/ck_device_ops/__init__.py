"""Precompiled GPU kernels for PyTorch, CuPy and NumPy arrays.

The functions copy nothing, return the kind of array that they were given, and enqueue their work on
the framework's current stream. `ck_device_ops.torch` adds gradients and `torch.compile`.
"""

from . import _hip_runtime  # noqa: F401
from ._attention import append_kv, attention, sage_attention
from ._channel_norms import batch_norm, group_norm
from ._checkpoints import from_awq, from_compressed_tensors, from_gptq, from_mxfp4, from_nvfp4
from ._conv import conv, conv_backward_data, conv_backward_weight, conv_transpose
from ._fnuz import to_fnuz
from ._gemm import gemm, grouped_gemm
from ._loss import cross_entropy
from ._maps import permute, rope
from ._pools import avg_pool, max_pool
from ._quant import (
    PackedWeights,
    mx_gemm,
    pack_weights,
    quantize_weights,
    scaled_gemm,
    weight_only_gemm,
)
from ._registry import BuildInfo, build_info, instances
from ._routing import fused_experts, fused_moe, moe_routing, moe_sorting, topk_softmax
from ._rows import layer_norm, quantize_rows, rms_norm, softmax
from ._sparse import SparseMatrix, compress_sparse, sparse_gemm
from ._tuning import Winner, set_batch_invariant, set_tuning_file, tune

__all__ = [
    "BuildInfo",
    "PackedWeights",
    "SparseMatrix",
    "Winner",
    "append_kv",
    "attention",
    "avg_pool",
    "batch_norm",
    "build_info",
    "compress_sparse",
    "conv",
    "conv_backward_data",
    "conv_backward_weight",
    "conv_transpose",
    "cross_entropy",
    "from_awq",
    "from_compressed_tensors",
    "from_gptq",
    "from_mxfp4",
    "from_nvfp4",
    "fused_experts",
    "fused_moe",
    "gemm",
    "group_norm",
    "grouped_gemm",
    "instances",
    "layer_norm",
    "max_pool",
    "moe_routing",
    "moe_sorting",
    "mx_gemm",
    "pack_weights",
    "permute",
    "quantize_rows",
    "quantize_weights",
    "rms_norm",
    "rope",
    "sage_attention",
    "scaled_gemm",
    "set_batch_invariant",
    "set_tuning_file",
    "softmax",
    "sparse_gemm",
    "to_fnuz",
    "topk_softmax",
    "tune",
    "weight_only_gemm",
]
__version__ = build_info().version

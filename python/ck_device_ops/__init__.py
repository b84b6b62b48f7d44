"""Precompiled GPU kernels for PyTorch, CuPy and NumPy arrays.

The functions copy nothing, return the kind of array that they were given, and enqueue their work on
the framework's current stream. `ck_device_ops.torch` adds gradients and `torch.compile`.
"""

from ._attention import append_kv, attention, sage_attention
from ._gemm import gemm, grouped_gemm
from ._maps import permute, rope
from ._registry import BuildInfo, build_info, instances
from ._routing import moe_sorting, topk_softmax
from ._rows import layer_norm, quantize_rows, rms_norm, softmax
from ._tuning import Winner, set_tuning_file, tune

__all__ = [
    "BuildInfo",
    "Winner",
    "append_kv",
    "attention",
    "build_info",
    "gemm",
    "grouped_gemm",
    "instances",
    "layer_norm",
    "moe_sorting",
    "permute",
    "quantize_rows",
    "rms_norm",
    "rope",
    "sage_attention",
    "set_tuning_file",
    "softmax",
    "topk_softmax",
    "tune",
]
__version__ = build_info().version

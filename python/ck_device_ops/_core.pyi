from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

_Array = TypeVar("_Array")
_PerDim: TypeAlias = int | Sequence[int]

class Plan:
    instance: str
    is_general: bool
    workspace_bytes: int

class Replay:
    def __init__(self, steps: list[tuple[Plan, list[int]]], device: int, /) -> None: ...
    def run(self, tensors: tuple[object, ...], stream: int, /) -> None: ...

def build_info() -> tuple[str, str, str]: ...
def cache_bytes() -> int: ...
def instances() -> list[tuple[str, str]]: ...
def set_batch_invariant(is_invariant: bool, /) -> None: ...
def is_batch_invariant() -> bool: ...
def set_tuning_file(path: str, /) -> None: ...
def tuning_file() -> bytes: ...
def start_tuning() -> None: ...
def stop_tuning() -> list[tuple[str, str, float]]: ...
def is_tuning() -> bool: ...
def without_tuning(function: Callable[[], object], /) -> None: ...
def rehearse(function: Callable[[], Any], /) -> tuple[Any, list[tuple[Plan, list[int]]]]: ...
def is_intercepted(*operands: object) -> bool: ...
def route(arguments: tuple[object, ...], /) -> int: ...
def signature(args: tuple[object, ...], kwargs: dict[str, object], /) -> tuple[Hashable, ...]: ...
def gemm(
    a: _Array, b: _Array, tf32: bool, out: _Array | None, instance: str | None, /
) -> _Array: ...
def fused_gemm(
    a: _Array,
    b: _Array,
    bias: _Array | None,
    residual: _Array | None,
    activation: str | None,
    epilogue: str | None,
    ds: tuple[_Array, ...],
    gated: bool,
    tf32: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def grouped_gemm(
    a_list: tuple[Any, ...], b_list: tuple[Any, ...], instance: str | None, /
) -> list[Any]: ...
def ragged_gemm(a: _Array, b: _Array, offsets: _Array, instance: str | None, /) -> _Array: ...
def product_dtype_name(a: str, b: str, /) -> str: ...
def conv(
    x: _Array,
    w: _Array,
    bias: _Array | None,
    activation: str | None,
    stride: _PerDim,
    padding: _PerDim | str,
    dilation: _PerDim,
    groups: int,
    tf32: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def residual_conv(
    x: _Array,
    w: _Array,
    bias: _Array | None,
    residual: _Array | None,
    activation: str | None,
    stride: _PerDim,
    padding: _PerDim,
    dilation: _PerDim,
    groups: int,
    tf32: bool,
    out: _Array | None,
    /,
) -> _Array: ...
def conv_transpose(
    x: _Array,
    w: _Array,
    bias: _Array | None,
    activation: str | None,
    output_padding: _PerDim,
    stride: _PerDim,
    padding: _PerDim,
    dilation: _PerDim,
    groups: int,
    tf32: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def conv_backward_data(
    dy: _Array,
    w: _Array,
    x_shape: Sequence[int],
    stride: _PerDim,
    padding: _PerDim | str,
    dilation: _PerDim,
    groups: int,
    tf32: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def conv_backward_weight(
    dy: _Array,
    x: _Array,
    w_shape: Sequence[int],
    stride: _PerDim,
    padding: _PerDim | str,
    dilation: _PerDim,
    groups: int,
    tf32: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def norm(
    centred: bool,
    x: _Array,
    gamma: _Array | None,
    beta: _Array | None,
    eps: float,
    residual: _Array | None,
    quantize: str | None,
    instance: str | None,
    /,
) -> Any: ...
def group_norm(
    x: _Array,
    num_groups: int,
    weight: _Array | None,
    bias: _Array | None,
    eps: float,
    instance: str | None,
    /,
) -> _Array: ...
def batch_norm(
    x: _Array,
    running_mean: _Array | None,
    running_var: _Array | None,
    weight: _Array | None,
    bias: _Array | None,
    training: bool,
    momentum: float,
    eps: float,
    instance: str | None,
    /,
) -> _Array: ...
def max_pool(
    x: object,
    kernel_size: _PerDim,
    stride: _PerDim | None,
    padding: _PerDim,
    dilation: _PerDim,
    ceil_mode: bool,
    index_type: str | None,
    instance: str | None,
    /,
) -> Any: ...
def avg_pool(
    x: _Array,
    kernel_size: _PerDim,
    stride: _PerDim | None,
    padding: _PerDim,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
    instance: str | None,
    /,
) -> _Array: ...
def softmax(x: _Array, instance: str | None, /) -> _Array: ...
def pytorch_softmax(x: _Array, instance: str | None, /) -> _Array: ...
def topk_softmax(logits: _Array, k: int, instance: str | None, /) -> tuple[_Array, _Array]: ...
def quantize_rows(
    x: _Array, smooth: _Array | None, dtype: str | None, instance: str | None, /
) -> tuple[_Array, _Array]: ...
def quantize_statically(
    x: _Array, smooth: _Array | None, scale: _Array, dtype: str | None, instance: str | None, /
) -> _Array: ...
def quantize_blocks(
    x: _Array, smooth: _Array | None, block: int, dtype: str | None, instance: str | None, /
) -> tuple[_Array, _Array]: ...
def moe_routing(
    logits: _Array,
    topk: int,
    scoring: str,
    bias: _Array | None,
    groups: int,
    top_groups: int,
    renormalize: bool,
    scale: float,
    instance: str | None,
    /,
) -> tuple[_Array, _Array]: ...
def fused_experts(
    x: _Array,
    ids: _Array,
    weights: _Array,
    w1: tuple[Any, ...],
    w2: tuple[Any, ...],
    w1_bias: _Array | None,
    w2_bias: _Array | None,
    activation: str,
    limit: float,
    interleaved: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def permute(x: _Array, dims: tuple[int, ...], instance: str | None, /) -> _Array: ...
def rope(
    x: _Array, cos: _Array, sin: _Array, interleaved: bool, inverse: bool, instance: str | None, /
) -> _Array: ...
def moe_sorting(
    topk_ids: _Array,
    weights: _Array,
    num_experts: int,
    unit_size: int,
    expert_mask: _Array | None,
    moe_buf: _Array | None,
    instance: str | None,
    /,
) -> tuple[_Array, _Array, _Array, _Array]: ...
def attention(
    query: _Array,
    key: _Array,
    value: _Array,
    query_starts: _Array | None,
    key_starts: _Array | None,
    key_lengths: _Array | None,
    scale: float | None,
    left: int,
    right: int,
    bottom_right: bool,
    is_out_new: bool,
    page_table: _Array | None,
    key_scale: float,
    value_scale: float,
    key_scales: _Array | None,
    value_scales: _Array | None,
    sinks: _Array | None,
    attn_mask: _Array | None,
    alibi_slopes: _Array | None,
    soft_cap: float | None,
    dropout_p: float,
    seed: int | None,
    device_seed: _Array | None,
    lse: _Array | Literal[True] | None,
    out: _Array | None,
    instance: str | None,
    /,
) -> Any: ...
def sage_attention(
    query: _Array,
    key: _Array,
    value: _Array,
    query_starts: _Array | None,
    key_starts: _Array | None,
    key_lengths: _Array | None,
    scale: float | None,
    left: int,
    right: int,
    bottom_right: bool,
    is_out_new: bool,
    precision: str,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def append_kv(
    key: _Array,
    value: _Array | None,
    key_cache: _Array,
    value_cache: _Array | None,
    cached_lengths: _Array,
    query_starts: _Array | None,
    page_table: _Array | None,
    key_scale: float,
    value_scale: float,
    key_scales: _Array | None,
    value_scales: _Array | None,
    cos: _Array | None,
    sin: _Array | None,
    interleaved: bool,
    query: _Array | None,
    rotated_query: _Array | None,
    instance: str | None,
    /,
) -> _Array | None: ...
def scaled_gemm(
    a: _Array,
    b: _Array,
    a_scale: _Array | None,
    b_scale: _Array | None,
    block: int,
    bias: _Array | None,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def mx_gemm(
    a: _Array,
    b: _Array,
    a_scale: _Array,
    b_scale: _Array,
    bias: _Array | None,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def unpack_weights(fields: tuple[Any, ...], out: Any, /) -> None: ...
def weight_only_gemm(
    a: _Array,
    fields: tuple[Any, ...],
    bias: _Array | None,
    activation: str | None,
    epilogue: str | None,
    ds: tuple[_Array, ...],
    gated: bool,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def packed_dtype_name(format: str, /) -> str: ...
def float8_names() -> list[str]: ...
def quantize_weights(
    weights: _Array, format: str, group_size: int | None, preshuffle: bool, /
) -> tuple[_Array, _Array]: ...
def pack_weights(
    weights: _Array, scales: _Array | None, format: str, group_size: int | None, preshuffle: bool, /
) -> _Array: ...
def compress_sparse(a: _Array, /) -> tuple[_Array, _Array, Any]: ...
def sparse_gemm(
    a: _Array,
    positions: _Array | None,
    columns: int | None,
    b: _Array,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def fused_moe(
    x: _Array,
    logits: _Array,
    w1: Any,
    w2: Any,
    topk: int,
    renormalize: bool,
    w1_scale: _Array | None,
    w2_scale: _Array | None,
    out: _Array | None,
    instance: str | None,
    /,
) -> _Array: ...
def cross_entropy(
    logits: _Array,
    target: _Array,
    ignore_index: int,
    reduction: str,
    label_smoothing: float,
    dtype: str | None,
    instance: str | None,
    /,
) -> tuple[_Array, _Array]: ...

# Only `ck_device_ops.torch` calls these, with the arguments of its operators.
def activate(*arguments: object) -> None: ...
def activation_backward(*arguments: object) -> None: ...
def attention_backward(*arguments: object) -> None: ...
def batch_norm_update(*arguments: object) -> tuple[Any, ...]: ...
def bias_gradient(*arguments: object) -> None: ...
def cross_entropy_backward(*arguments: object) -> None: ...
def norm_backward(*arguments: object) -> None: ...
def norm_with_statistics(*arguments: object) -> tuple[Any, Any, Any]: ...
def pool_backward(*arguments: object) -> None: ...
def softmax_backward(*arguments: object) -> None: ...

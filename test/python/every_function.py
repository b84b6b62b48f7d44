"""A small call of each function, for the tests of what all have in common."""

import numpy as np

import ck_device_ops as ck
from support import random, small_integers


def as_tuple(results):
    return tuple(results) if isinstance(results, (list, tuple)) else (results,)


def _packed(weights):
    return weights.data, weights.scales


def _compressed(matrix):
    return matrix.values, matrix.positions


def _written(function, *arrays):
    function(*arrays[:-1], out=arrays[-1])
    return arrays[-1]


def _append_kv(ops, key, key_cache, value_cache, lengths):
    ops.append_kv(key, key, key_cache, value_cache, lengths)
    return key_cache, value_cache


def calls(ops=ck, b=2, m=3, n=5, k=8):
    """By name, a function that takes and returns only arrays, and the values and types of those."""

    def operand(dtype):
        return lambda *shape: (small_integers(*shape), dtype)

    single, half, byte = operand("float32"), operand("float16"), operand("int8")
    pruned = small_integers(m, k) * (np.arange(k) % 4 < 2), "float16"
    ids, lengths = (random.integers(0, 4, (m, b)), "int32"), (np.ones(b), "int32")
    heads = half(b, 2, m, k), half(b, 2, n, k), half(b, 2, n, k)
    x, w, dy = single(b, k, 4), single(n, k, 2), single(b, n, 3)
    variance = np.abs(small_integers(k)), "float32"
    return {
        "gemm": (ops.gemm, single(b, m, k), single(k, n)),
        "gemm with out": (
            lambda *arrays: _written(ops.gemm, *arrays),
            *(single(m, k), single(k, n), single(m, n)),
        ),
        "gemm with steps": (
            lambda x, w, bias: ops.gemm(x, w, bias=bias, activation="relu"),
            *(single(m, k), single(k, n), single(n)),
        ),
        "grouped_gemm": (lambda x, w: ops.grouped_gemm([x], [w]), single(m, k), single(k, n)),
        "conv": (ops.conv, x, w),
        "conv with out": (lambda *arrays: _written(ops.conv, *arrays), x, w, dy),
        "conv_backward_data": (lambda dy, w: ops.conv_backward_data(dy, w, (b, k, 4)), dy, w),
        "conv_backward_weight": (lambda dy, x: ops.conv_backward_weight(dy, x, (n, k, 2)), dy, x),
        "conv_transpose": (lambda *arrays: ops.conv_transpose(*arrays, 2), dy, w, single(k)),
        "group_norm": (lambda x, *others: ops.group_norm(x, 2, *others), x, single(k), single(k)),
        "batch_norm": (ops.batch_norm, x, single(k), variance, single(k)),
        "batch_norm in training": (
            lambda *arrays: ops.batch_norm(*arrays, training=True),
            *(x, single(k), variance, single(k), single(k)),
        ),
        "max_pool": (lambda x: ops.max_pool(x, 2), x),
        "max_pool with indices": (lambda x: ops.max_pool(x, 3, 1, 1, return_indices=True), x),
        "avg_pool": (lambda x: ops.avg_pool(x, 3, 2, ceil_mode=True), x),
        "layer_norm with a residual": (
            lambda x, gamma, residual: ops.layer_norm(x, gamma, None, residual=residual),
            *(single(m, k), single(k), single(m, k)),
        ),
        "rms_norm, quantized": (
            lambda x, residual: ops.rms_norm(x, None, residual=residual, quantize="int8"),
            *(single(m, k), single(m, k)),
        ),
        "layer_norm": (ops.layer_norm, single(b, m, k), single(k), single(k)),
        "rms_norm": (ops.rms_norm, single(b, m, k), single(k)),
        "softmax": (ops.softmax, single(b, m, k)),
        "cross_entropy": (
            ops.cross_entropy,
            single(m, k),
            (random.integers(0, k or 1, m), "int32"),
        ),
        "quantize_rows": (ops.quantize_rows, single(b, m, k), single(k)),
        "permute": (lambda x: ops.permute(x, (2, 0, 1)), single(b, m, k)),
        "rope": (ops.rope, single(b, m, k), single(m, k // 4), single(m, k // 4)),
        "topk_softmax": (lambda x: ops.topk_softmax(x, min(b, k)), single(m, k)),
        "moe_sorting": (lambda ids, x: ops.moe_sorting(ids, x, n, 4), ids, single(m, b)),
        "attention": (lambda *arrays: ops.attention(*arrays, return_lse=True), *heads),
        "sage_attention": (ops.sage_attention, *heads),
        "append_kv": (
            lambda *arrays: _append_kv(ops, *arrays),
            *(half(b, 2, m, k), half(b, 2, 6, k), half(b, 2, 6, k), lengths),
        ),
        "scaled_gemm": (
            lambda *arrays: _written(ops.scaled_gemm, *arrays),
            *(byte(m, k), byte(k, n), single(m), single(n), single(m, n)),
        ),
        "quantize_weights": (lambda w: _packed(ops.quantize_weights(w, "int4")), half(k, n)),
        "quantize_weights by column": (
            lambda w: _packed(ops.quantize_weights(w, "int8", None, preshuffle=False)),
            half(k, n),
        ),
        "pack_weights": (lambda w: ops.pack_weights(w, None, "int4").data, byte(k, n)),
        "weight_only_gemm": (
            lambda x, w: ops.weight_only_gemm(x, ops.quantize_weights(w, "int4")),
            *(half(m, k), half(k, n)),
        ),
        "compress_sparse": (lambda x: _compressed(ops.compress_sparse(x)), pruned),
        "sparse_gemm": (ops.sparse_gemm, pruned, half(k, n)),
        "sparse_gemm, compressed": (
            lambda x, w: ops.sparse_gemm(ops.compress_sparse(x), w),
            *(pruned, half(k, n)),
        ),
        "moe_routing": (lambda x: ops.moe_routing(x, 2, scoring="sigmoid"), single(m, 4)),
        "fused_experts": (
            ops.fused_experts,
            *(half(m, k), (random.integers(0, 4, (m, 2)), "int32"), single(m, 2)),
            *(half(4, 2 * n, k), half(4, k, n)),
        ),
        "fused_moe": (
            lambda *arrays: ops.fused_moe(*arrays, 2),
            *(half(m, k), single(m, 4), half(4, 2 * n, k), half(4, k, n)),
        ),
    }

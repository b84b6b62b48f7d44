"""The rows of attention, and its errors against float64."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import get_args

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .. import attention, sage_attention
from .._attention import Precision
from ._rows import Case, Function, Row, Table, flops, lengths_of, normal

FLASH = "FlashAttention-2"
BACKENDS = {"cuDNN": SDPBackend.CUDNN_ATTENTION} if torch.version.hip is None else {}
BACKENDS[FLASH] = SDPBackend.FLASH_ATTENTION
# Sequences, heads, key heads, keys and head size.
DECODE = 16, 32, 8, 8192, 128
ACCURACY_SHAPE = "1x4x4096x128"
# The deviation of the offset that each channel of the keys gets, where they have one.
KEY_OFFSET = 20


def sdpa(backend: str, query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> Tensor:
    with sdpa_kernel(BACKENDS[backend]):
        return functional.scaled_dot_product_attention(query, key, value, is_causal=causal)


def peers(query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> dict[str, Function]:
    return {name: partial(sdpa, name, query, key, value, causal) for name in BACKENDS}


def operands(shape: str, dtype: str = "bfloat16") -> list[Tensor]:
    return [normal(*lengths_of(shape), dtype=dtype) for _ in range(3)]


def prefill_case(shape: str, causal: bool, precision: Precision | None) -> Case:
    q, k, v = operands(shape)
    if precision is None:
        return Case([q, k, v], partial(attention, q, k, v, causal=causal), peers(q, k, v, causal))
    ours = partial(sage_attention, q, k, v, causal=causal, precision=precision)
    return Case([q, k, v], ours, peers(q, k, v, causal), tolerance=0.1)


def prefill_row(shape: str, causal: bool = False, precision: Precision | None = None) -> Row:
    batch, heads, tokens, size = lengths_of(shape)
    return Row(
        "attention/sage" if precision else "attention/prefill",
        f"{shape}{'-causal' if causal else ''}-{f'sage-{precision}' if precision else 'bfloat16'}",
        partial(prefill_case, shape, causal, precision),
        flops((2 if causal else 4) * batch * heads * tokens**2 * size),
    )


def decode_case(page: int) -> Case:
    """PyTorch has no pages, so it gets the keys in order, and a group's heads as its queries."""
    batch, heads, key_heads, keys, size = DECODE
    q = normal(batch, heads, 1, size, dtype="bfloat16")
    k, v = (normal(batch * keys // page, page, key_heads, size, dtype="bfloat16") for _ in range(2))
    table = torch.randperm(len(k), device=q.device).view(batch, -1)
    ours = partial(
        attention,
        q,
        k.transpose(1, 2),
        v.transpose(1, 2),
        page_table=table.int(),
        key_lengths=table.new_full([batch], keys, dtype=torch.int32),
    )
    gathered_k, gathered_v = (cache[table].flatten(1, 2).transpose(1, 2) for cache in (k, v))
    return Case([k, v], ours, peers(q.view(batch, key_heads, -1, size), gathered_k, gathered_v))


def decode_row(page: int) -> Row:
    batch, heads, key_heads, keys, size = DECODE
    moved = 2 * 2 * batch * (key_heads * keys + heads) * size
    name = f"{batch}x{heads}-on-{key_heads}x{keys}x{size}-pages-of-{page}"
    return Row("attention/decode", name, partial(decode_case, page), work=(moved / 1e9, "GB/s"))


def exact(query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> Tensor:
    scores = query.double() @ key.double().mT / query.shape[-1] ** 0.5
    if causal:
        scores.masked_fill_(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    return scores.softmax(-1) @ value.double()


def errors() -> Iterator[list[str]]:
    yield ["Problem", "Our maximum error", f"{FLASH}'s", "Our RMS error", f"{FLASH}'s"]
    for dtype, causal in itertools.product(("bfloat16", "float16"), (False, True)):
        q, k, v = operands(ACCURACY_SHAPE, dtype)
        expected = exact(q, k, v, causal)
        results = attention(q, k, v, causal=causal), sdpa(FLASH, q, k, v, causal)
        both = [result.double() - expected for result in results]
        figures = [*(e.abs().max() for e in both), *(e.square().mean().sqrt() for e in both)]
        name = f"{ACCURACY_SHAPE}{'-causal' if causal else ''}-{dtype}"
        yield [name, *(f"{float(figure):.2e}" for figure in figures)]


def similarities() -> Iterator[list[str]]:
    yield ["Cosine similarity of sage_attention", *get_args(Precision)]
    q, k, v = operands(ACCURACY_SHAPE)
    offset = KEY_OFFSET * normal(k.shape[1], 1, k.shape[3], dtype="bfloat16")
    for suffix, keys in (("", k), (", keys with an offset for each channel", k + offset)):
        expected = exact(q, keys, v).flatten()
        results = (sage_attention(q, keys, v, precision=each) for each in get_args(Precision))
        figures = (functional.cosine_similarity(y.double().flatten(), expected, 0) for y in results)
        yield [f"{ACCURACY_SHAPE}-bfloat16{suffix}", *(f"{float(x):.5f}" for x in figures)]


ROWS = [
    prefill_row("4x16x4096x128"),
    prefill_row("4x16x4096x128", causal=True),
    prefill_row("1x16x16384x128"),
    prefill_row("4x32x4096x64"),
    decode_row(16),
    decode_row(256),
    prefill_row("1x16x16384x128", precision="int8"),
    prefill_row("1x16x16384x128", precision="f8"),
    prefill_row("1x16x16384x64", precision="int8"),
    prefill_row("1x16x16384x64", precision="f8"),
]
TABLES = [
    Table("attention/accuracy", "errors", errors),
    Table("attention/accuracy", "sage-similarities", similarities),
]

"""The section "serving": paged decoding, MLA, mixed batches and fp8 caches."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from .. import attention
from ._attention import exact
from ._rows import DEVICE, FLOAT8, QUICK, Case, Function, Row, Table, flops, normal

HEADS, KEY_HEADS, SIZE, PAGE = 32, 8, 128, 16
MLA_SIZE, MLA_VALUE_SIZE, MLA_PAGE = 576, 512, 64
EVERY = slice(None)


def integers(values: list[int]) -> Tensor:
    return torch.tensor(values, device=DEVICE, dtype=torch.int32)


@dataclass(frozen=True)
class Cache:
    """Shuffled pages, with room for the longest sequence in each row of the table."""

    storage: Tensor
    keys: Tensor
    values: Tensor
    table: Tensor
    lengths: Tensor

    @staticmethod
    def of(lengths: list[int], dtype: str, *, is_mla: bool = False) -> "Cache":
        page = MLA_PAGE if is_mla else PAGE
        count = len(lengths) * -(-max(lengths) // page)
        if is_mla:
            storage = keys = normal(count, 1, page, MLA_SIZE, dtype=dtype)
            values = keys[..., :MLA_VALUE_SIZE]
        else:
            storage = normal(2, count, page, KEY_HEADS, SIZE, dtype=dtype)
            keys, values = storage.transpose(2, 3)
        table = torch.randperm(count, device=DEVICE).int().view(len(lengths), -1)
        return Cache(storage, keys, values, table, integers(lengths))

    def attend(
        self, query: Tensor, sequences: slice = EVERY, starts: Tensor | None = None
    ) -> Tensor:
        result: Tensor = attention(
            query,
            self.keys,
            self.values,
            causal=True,
            query_starts=starts,
            page_table=self.table[sequences],
            key_lengths=self.lengths[sequences],
        )
        return result

    def decoded_in_float32(self, query: Tensor) -> Tensor:
        def decode(q: Tensor, pages: Tensor) -> Tensor:
            k, v = (
                x.view(torch.uint8)[pages].view(x.dtype).transpose(0, 1).flatten(1, 2).float()
                for x in (self.keys, self.values)
            )
            scores = q.view(len(k), -1, q.shape[-1]).float() @ k.mT / q.shape[-1] ** 0.5
            return (scores.softmax(-1) @ v).view(len(q), 1, -1)

        return torch.stack(list(map(decode, query, self.table)))


def streaming(storage: Tensor) -> dict[str, Function]:
    """A sum reads as many bytes, and so does a copy of half of them together with its writes."""
    words = storage.flatten().view(torch.float32)
    return {"sum": words.sum, "copy": words[: len(words) // 2].clone}


def decode_case(batch: int, heads: int, keys: int, dtype: str, is_mla: bool) -> Case:
    cache = Cache.of([keys] * batch, dtype, is_mla=is_mla)
    query = normal(batch, heads, 1, cache.keys.shape[-1], dtype="bfloat16")
    ours, expected = partial(cache.attend, query), cache.decoded_in_float32(query)
    return Case([cache.storage], ours, streaming(cache.storage), expected=expected.bfloat16())


def decode_row(batch: int, keys: int, dtype: str) -> Row:
    moved = 2 * batch * keys * KEY_HEADS * SIZE * getattr(torch, dtype).itemsize
    make = partial(decode_case, batch, HEADS, keys, dtype, False)
    return Row("serving/decode", f"{batch}x{keys}-{dtype}", make, (moved / 1e9, "GB/s"), QUICK)


def mla_row(heads: int, batch: int = 64, keys: int = 8192) -> Row:
    make = partial(decode_case, batch, heads, keys, "bfloat16", True)
    work = flops(2 * batch * heads * keys * (MLA_SIZE + MLA_VALUE_SIZE))
    return Row("serving/mla", f"{batch}x{keys}-{heads}-heads", make, work, QUICK)


def mixed_case(prompts: list[int], decodes: int, longest: int) -> Case:
    """The peer is our own two calls."""
    cached = [longest * (i + 1) // decodes for i in range(decodes)]
    cache = Cache.of(prompts + cached, "bfloat16")
    starts = integers([0, *itertools.accumulate(prompts + [1] * decodes)])
    query = normal(sum(prompts) + decodes, HEADS, SIZE, dtype="bfloat16")
    count, tokens = len(prompts), sum(prompts)

    def two_calls() -> list[Tensor]:
        prefilled = cache.attend(query[:tokens], slice(count), starts[: count + 1])
        return [prefilled, cache.attend(query[tokens:, :, None], slice(count, None))[:, :, 0]]

    ours = partial(cache.attend, query, starts=starts)
    return Case([cache.storage], ours, {"two calls": two_calls}, expected=torch.cat(two_calls()))


def mixed_row(prompts: list[int], decodes: int, longest: int) -> Row:
    name = f"prompts-of-{'-'.join(map(str, prompts))}-and-{decodes}-decodes-up-to-{longest}"
    return Row("serving/mixed", name, partial(mixed_case, prompts, decodes, longest), method=QUICK)


def prefill_case(tokens: int, keys: int) -> Case:
    """The peer is our own call on the same cache in bf16."""
    narrow = Cache.of([keys], FLOAT8)
    storage = narrow.storage.bfloat16()
    wide_keys, wide_values = storage.transpose(2, 3)
    wide = Cache(storage, wide_keys, wide_values, narrow.table, narrow.lengths)
    query = normal(1, HEADS, tokens, SIZE, dtype="bfloat16")
    peers: dict[str, Function] = {"bf16": partial(wide.attend, query)}
    return Case([narrow.storage], partial(narrow.attend, query), peers)


def prefill_row(tokens: int, keys: int) -> Row:
    make = partial(prefill_case, tokens, keys)
    return Row("serving/fp8-prefill", f"{tokens}-tokens-of-{keys}", make, method=QUICK)


def errors() -> Iterator[list[str]]:
    """Both caches hold the same values."""
    yield ["Queries", "Keys", "RMS error with fp8", "With bf16"]
    keys = 131072
    narrow = [normal(1, 1, keys, SIZE, dtype=FLOAT8) for _ in range(2)]
    wide = [each.bfloat16() for each in narrow]
    for tokens in 1, 1024:
        query = normal(1, 4, tokens, SIZE, dtype="bfloat16")
        expected = exact(query, wide[0], wide[1])
        both = (attention(query, k, v).double() - expected for k, v in (narrow, wide))
        yield [str(tokens), str(keys), *(f"{float(e.square().mean().sqrt()):.2e}" for e in both)]


ROWS = [
    *(
        decode_row(batch, keys, dtype)
        for dtype in ("bfloat16", FLOAT8)
        for batch, keys in ((1, 32768), (1, 131072), (8, 8192), (32, 4096), (128, 2048))
    ),
    mla_row(16),
    mla_row(128),
    mixed_row([2048], 63, 8192),
    mixed_row([4096, 3000, 500], 32, 4096),
    mixed_row([512], 127, 2048),
    prefill_row(4096, 4096),
    prefill_row(2048, 32768),
]
TABLES = [Table("serving/accuracy", "errors", errors)]

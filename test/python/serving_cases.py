"""Caches in float8, MLA, sinks and batch invariance. `ArrayCases` supplies the arrays."""

import itertools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ck_device_ops as ck
from attention_cases import band, reference
from quant_cases import FLOAT8 as OWN_FLOAT8
from support import EMULATED, random

FLOAT8 = "float8_e4m3fn"


def in_order(cache, pages, length):
    """A sequence's [heads, tokens, size]."""
    return np.concatenate(cache[pages], 1)[:, :length]


class ServingCases:
    def test_a_packed_batch_fills_and_reads_a_float8_cache(self):
        starts, cached, table = [0, 37, 38, 41], [0, 0, 0], random.permutation(9).reshape(3, 3)
        q, k, v = self.heads((41, 4, 32), (41, 2, 32), (41, 2, 32))
        caches = [self.poison(9, 2, 16, 32, dtype=FLOAT8) for _ in range(2)]
        factors = np.float32([0.02, 0.05])[:, None, None], 0.25
        shared = {
            "query_starts": self.integers(starts),
            "page_table": self.integers(table),
            "key_scale": self.array(factors[0].ravel(), "float32"),
            "value_scale": factors[1],
        }
        ck.append_kv(k, v, *caches, self.integers(cached), **shared)
        lengths = self.integers(np.diff(starts))
        result = self.values(ck.attention(q, *caches, key_lengths=lengths, causal=True, **shared))
        for pages, (begin, end) in zip(table, itertools.pairwise(starts), strict=True):
            q_, k_, v_ = (self.values(x)[begin:end].swapaxes(0, 1) for x in (q, k, v))
            stored = [
                in_order(self.values(cache), pages, end - begin) * factor
                for cache, factor in zip(caches, factors, strict=True)
            ]
            assert_allclose(stored, [k_, v_], rtol=2**-4, atol=1e-3)
            expected, _ = reference(q_, *stored, band(end - begin, end - begin, right=0))
            assert_allclose(result[begin:end].swapaxes(0, 1), expected, rtol=2e-3, atol=2e-3)

    def test_bad_cache_scales_are_refused(self):
        q, cache = self.normal(1, 1, 8, dtype="float16"), self.normal(1, 4, 8, dtype=FLOAT8)
        for bad in 0, -1.0, np.nan, np.float32(np.inf):
            with self.assertRaisesRegex(ValueError, "value_scale is .*positive"):
                ck.attention(q, cache, cache, value_scale=bad)
        with self.assertRaisesRegex(ValueError, "key_scale is for a cache in f8"):
            ck.attention(q, q, q, key_scale=2)
        with self.assertRaisesRegex(TypeError, "key_scale must be a float"):
            ck.attention(q, cache, cache, key_scale="2")

    def test_mla_appends_and_decodes(self):
        q, new, cache = self.heads((2, 5, 1, 576), (2, 1, 1, 576), (2, 1, 70, 576))
        before = self.values(cache)
        ck.append_kv(new, None, cache, None, self.integers([69, 69]))
        before[:, :, 69:] = self.values(new)
        assert_array_equal(self.values(cache), before)
        self.check_attention((q, cache, cache[..., :512]), {})

    def test_head_dimensions_above_256(self):
        for size, dtype in (264, "float16"), (512, "float16"), (301, "float32"):
            arrays = self.heads((2, 9, size), (1, 40, size), (1, 40, size), dtype=dtype)
            self.check_attention(arrays, {"causal": True}, bias=band(9, 40, right=0))

    def test_sinks(self):
        arrays, sinks = self.qkv(), self.array(np.float32([-1, 0, 2, 5]), "float32")
        expected, lse = reference(*map(self.values, arrays))
        total = np.logaddexp(lse, self.values(sinks)[:, None])
        result, found = ck.attention(*arrays, sinks=sinks, return_lse=True)
        self.assert_like(result, arrays[0], expected * np.exp(lse - total)[..., None], 2e-3)
        assert_allclose(self.values(found), total, atol=1e-3)

    def test_an_outlying_key_spoils_only_its_own_block_in_sage_attention(self):
        q, k, v = (random.standard_normal((1, 2, 80, 64), np.float32) for _ in range(3))
        k[:, :, 70] *= 1000
        arrays = [self.array(x, "float16") for x in (q, k, v)]
        expected = reference(*map(self.values, arrays), band(80, 80, right=0))[0][:, :, :64]
        error = self.values(ck.sage_attention(*arrays, causal=True))[:, :, :64] - expected
        self.assertLess(np.linalg.norm(error) / np.linalg.norm(expected), 0.05)

    def make_batch_invariant(self):
        ck.set_batch_invariant(True)
        self.addCleanup(ck.set_batch_invariant, False)

    def assert_rows_ignore_the_batch(self, function, *batched):
        whole = self.values(function(*batched))
        for rows in slice(1), slice(3, 4), slice(1, 8), slice(2, len(whole) // 3), slice(5, None):
            assert_array_equal(self.values(function(*(x[rows] for x in batched))), whole[rows])

    def test_rows_of_a_gemm_are_batch_invariant(self):
        self.make_batch_invariant()
        m, n, k = (40, 24, 2048) if EMULATED else (700, 1024, 8192)
        for dtype in "float16", "float32":
            x, w, bias, residual = self.heads((m, k), (n, k), (n,), (m, n), dtype=dtype)
            for name, function in {
                "plain": lambda x, _, w=w: ck.gemm(x, w.T),
                "bias": lambda x, _, w=w, b=bias: ck.gemm(x, w.T, bias=b, activation="gelu"),
                "residual": lambda x, r, w=w, b=bias: ck.gemm(
                    x, w.T, bias=b, ds=[r], epilogue="acc + d0"
                ),
                "gated": lambda x, _, w=w: ck.gemm(x, w.T, activation="silu", gated=True),
            }.items():
                with self.subTest(name, dtype=dtype):
                    self.assert_rows_ignore_the_batch(function, x, residual)

    def test_rows_of_a_quantized_gemm_are_batch_invariant(self):
        self.make_batch_invariant()
        m, n, k = (40, 24, 2048) if EMULATED else (700, 1024, 8192)
        weights = ck.quantize_weights(self.normal(k, n), "int4_interleaved", 128)
        x = self.normal(m, k, dtype="float16")
        self.assert_rows_ignore_the_batch(lambda x: ck.weight_only_gemm(x, weights), x)
        self.assert_rows_ignore_the_batch(
            lambda x, d: ck.weight_only_gemm(x, weights, ds=[d], epilogue="acc + d0"),
            x,
            self.normal(m, n, dtype="float16"),
        )
        x, w = self.heads((m, k), (n, k), dtype=OWN_FLOAT8)
        for blocks in 1, k // 128:
            self.assert_rows_ignore_the_batch(
                lambda x, scale: ck.scaled_gemm(x, w.T, scale, None), x, self.normal(m, blocks)
            )

    def test_norms_and_softmax_are_batch_invariant(self):
        self.make_batch_invariant()
        for width, dtype in itertools.product((49, 768, 5001, 70000), ("float16", "float32")):
            x, gamma = self.heads((30 if width > 1000 else 600, width), (width,), dtype=dtype)
            with self.subTest(width=width, dtype=dtype):
                self.assert_rows_ignore_the_batch(ck.softmax, x)
                self.assert_rows_ignore_the_batch(lambda x, g=gamma: ck.rms_norm(x, g), x)
                self.assert_rows_ignore_the_batch(lambda x, g=gamma: ck.layer_norm(x, g, g), x)

    def test_a_sequence_of_attention_is_batch_invariant(self):
        """Packed with others over a paged cache, it has the bits that it has alone without one."""
        self.make_batch_invariant()
        starts, lengths = [0, 1, 41, 44, 45], [1500, 90, 700, 3]
        table = random.permutation(4 * 48).reshape(4, 48)
        q, *caches = self.heads((45, 4, 64), *[(table.size, 2, 32, 64)] * 2)
        together = ck.attention(
            q,
            *caches,
            causal=True,
            query_starts=self.integers(starts),
            key_lengths=self.integers(lengths),
            page_table=self.integers(table),
        )
        for i, (begin, end) in enumerate(itertools.pairwise(starts)):
            k, v = (
                self.array(in_order(self.values(cache), table[i], lengths[i]), "float16")
                for cache in caches
            )
            alone = ck.attention(q[begin:end].swapaxes(0, 1), k, v, causal=True, bottom_right=True)
            assert_array_equal(self.values(alone).swapaxes(0, 1), self.values(together)[begin:end])

    def test_views_are_batch_invariant(self):
        self.make_batch_invariant()
        for x in (
            self.normal(12, 3, 4096, dtype="float16")[:, 1:],
            self.normal(12, 3, 2, 9000, dtype="float16")[:, :2].swapaxes(1, 2),
            self.normal(12, 20001, dtype="float16")[:, :20000],
            self.normal(1000, 12).T,
        ):
            self.assert_rows_ignore_the_batch(ck.softmax, x)
            self.assert_rows_ignore_the_batch(lambda x: ck.rms_norm(x, None), x)

    def test_the_padding_of_a_page_table_is_batch_invariant(self):
        self.make_batch_invariant()
        q, cache = self.heads((1, 4, 1, 64), (40, 1, 16, 64))
        tight, padded = (
            ck.attention(q, cache, cache, page_table=self.integers([[*range(40), *[-1] * padding]]))
            for padding in (0, 216)
        )
        assert_array_equal(self.values(tight), self.values(padded))

    def test_batch_invariant_decoding_names_its_limit(self):
        self.make_batch_invariant()
        x = self.normal(4097, 1, 1, 8, dtype="float16")
        with self.assertRaisesRegex(ValueError, "at most 4096 sequences"):
            ck.attention(x, x, x)

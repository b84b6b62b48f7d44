"""Scaled and sparse GEMMs, and the MoE layer."""

import dataclasses
import itertools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ck_device_ops as ck
from ck_device_ops import _core
from support import random, small_integers

ENCODINGS = {
    "float8_e4m3fnuz" if target in ("gfx90a", "gfx942") else "float8_e4m3fn"
    for target in ck.build_info().targets
}
# That of the device.
FLOAT8 = _core.packed_dtype_name("f8")


def powers_of_two(*shape):
    return np.asarray(2.0 ** random.integers(-2, 3, shape), np.float32)


def spread(scale, shape, block):
    for axis, length in enumerate(shape):
        if scale.shape[axis] not in (1, length):
            scale = scale.repeat(block, axis).take(range(length), axis)
    return scale


class QuantCases:
    def test_the_shapes_of_scales_choose_the_mode(self):
        m, n, k = 70, 130, 150
        a, b = self.operand(m, k, dtype="int8"), self.operand(n, k, dtype="int8").T
        for of_a, of_b in (
            ((1, 1), (1, 1)),
            ((m, 1), (1, n)),
            ((m, 3), (3, 3)),
            ((2, 3), (1, n)),
            ((1, 1), (3, n)),
        ):
            scales = powers_of_two(*of_a), powers_of_two(*of_b)
            out = self.poison(m, n)
            ck.scaled_gemm(a, b, *(self.array(x, "float32") for x in scales), block=64, out=out)
            left = self.values(a) * spread(scales[0], (m, k), 64)
            assert_array_equal(
                self.values(out), left @ (self.values(b) * spread(scales[1], (k, n), 64))
            )

    def test_scaled_gemm_in_float8(self):
        a, b = self.operand(5, 8, dtype=FLOAT8), self.operand(8, 7, dtype=FLOAT8)
        rows, bias = powers_of_two(5), self.operand(7)
        two = self.array(np.asarray(2.0), "float32")
        result = ck.scaled_gemm(a, b, self.array(rows, "float32"), two, bias=bias)
        self.assertEqual(result.dtype, self.operand(1, dtype="bfloat16").dtype)
        expected = 2 * rows[:, None] * (self.values(a) @ self.values(b)) + self.values(bias)
        assert_array_equal(self.values(result), expected)

    def test_to_fnuz_keeps_every_product_in_float8(self):
        bits = self.array(np.arange(-128, 128).reshape(16, 16), "int8")
        weights = bits.view(self.operand(1, dtype="float8_e4m3fn").dtype).T
        before = self.values(weights)
        for scale in (np.asarray(0.3, np.float32), powers_of_two(1, 16)):
            halves, doubled = ck.to_fnuz(weights, self.array(scale, "float32"))
            self.assertEqual(halves.dtype, self.operand(1, dtype="float8_e4m3fnuz").dtype)
            self.assertIs(type(doubled), type(weights))
            assert_array_equal(self.values(halves) * self.values(doubled), before * scale)
        assert_array_equal(self.values(weights), before)
        with self.assertRaisesRegex(TypeError, "must be float8_e4m3fn, not float8_e4m3fnuz"):
            ck.to_fnuz(halves, doubled)

    def test_packed_weights_keep_their_values(self):
        a, narrow = self.operand(3, 72, dtype="float16"), random.integers(-8, 8, (72, 21))
        scales = powers_of_two(3, 21)
        expected = self.values(a) @ (narrow * spread(scales, narrow.shape, 32))
        for name, preshuffle in itertools.product(
            ("int4", "int4_interleaved", "int8"), (False, True)
        ):
            arrays = self.array(narrow, "int8"), self.array(scales, "float32")
            packed = ck.pack_weights(*arrays, name, 32, preshuffle=preshuffle)
            assert_array_equal(
                self.values(ck.weight_only_gemm(a, packed, out=self.poison(3, 21))), expected
            )

    def test_weights_keep_their_encoding_in_float8(self):
        a = self.operand(3, 64, dtype="float16")
        for dtype in ENCODINGS:
            weights = self.operand(64, 5, dtype=dtype)
            packed = ck.pack_weights(weights, None, "f8")
            self.assertEqual(packed.data.dtype, weights.dtype)
            assert_array_equal(
                self.values(ck.weight_only_gemm(a, packed, out=self.poison(3, 5))),
                self.values(a) @ self.values(weights),
            )
        packed = ck.quantize_weights(self.operand(64, 5), "f8")
        self.assertIn(FLOAT8, ENCODINGS)
        self.assertEqual(packed.data.dtype, self.operand(1, dtype=FLOAT8).dtype)

    def test_quantized_weights_are_within_half_a_step(self):
        weights = random.standard_normal((64, 9)).astype(np.float32)
        identity = self.array(np.eye(64), "float16")
        for name, largest, group in (("int4_interleaved", 7, 32), ("int8", 127, None)):
            packed = ck.quantize_weights(self.array(weights, "float32"), name, group)
            steps = np.abs(weights).reshape(-1, group or 64, 9).max(1) / largest
            assert_allclose(self.values(packed.scales), steps, rtol=1e-6)
            restored = self.values(ck.weight_only_gemm(identity, packed, out=self.poison(64, 9)))
            self.assertLess((np.abs(restored - weights) / spread(steps, (64, 9), 32)).max(), 0.5001)

    def test_sparse_gemm(self):
        dense = small_integers(19, 11, 4)
        np.put_along_axis(dense, random.random(dense.shape).argsort()[..., :2], 0, -1)
        dense = dense.reshape(19, 44)[:, :41].copy()
        a, b = self.array(dense, "float16"), self.operand(41, 9, dtype="float16")
        self.assert_product(ck.sparse_gemm(a, b), a, b)
        self.assert_product(ck.sparse_gemm(ck.compress_sparse(a), b), a, b)
        dense[17, 8:12] = 1
        with self.assertRaisesRegex(ValueError, r"a\[17, 8:12\] has more than two"):
            ck.compress_sparse(self.array(dense, "float16"))

    def test_sparse_gemm_of_a_dense_matrix(self):
        ones = self.array(np.ones((256, 256)), "float16")
        self.assertTrue((self.values(ck.sparse_gemm(ones, ones)) == 256).all())

    def check_layer(self, dtype, tolerance, **scales):
        x, logits = self.operand(9, 32, dtype="float16"), random.standard_normal((9, 4))
        w1, w2 = self.operand(4, 32, 32, dtype=dtype), self.operand(4, 32, 16, dtype=dtype)
        arrays = {name: self.array(scale, "float32") for name, scale in scales.items()}
        result = ck.fused_moe(
            x, self.array(logits, "float32"), w1, w2, 2, renormalize=True, **arrays
        )

        both = np.einsum("th,eih->tei", self.values(x), self.values(w1)) * scales.get("w1_scale", 1)
        gate, up = np.split(both, 2, -1)
        each = np.einsum("tei,ehi->teh", gate / (1 + np.exp(-gate)) * up, self.values(w2))
        weights = np.exp(logits) * (logits >= np.sort(logits)[:, -2:-1])
        weights *= scales.get("w2_scale", 1) / weights.sum(1, keepdims=True)
        expected = np.einsum("te,teh->th", weights, each)
        error = np.linalg.norm(self.values(result) - expected) / np.linalg.norm(expected)
        self.assertLess(error, tolerance)

    def test_fused_moe(self):
        self.check_layer("float16", 1e-3)

    def test_fused_moe_in_float8(self):
        self.check_layer(FLOAT8, 0.05, w1_scale=powers_of_two(4, 32) / 4, w2_scale=powers_of_two(4))

    def test_bad_quantized_operands(self):
        a, narrow = self.operand(4, 64, dtype="float16"), self.operand(64, 64, dtype="int8")
        packed, wide = ck.pack_weights(narrow, None), self.operand(256, 256, dtype="int8")
        w = self.operand(2, 64, 64, dtype="float16")
        for call, error, message in (
            (
                lambda: ck.scaled_gemm(
                    narrow, narrow, self.operand(5), None, out=self.poison(64, 64)
                ),
                ValueError,
                "a_scale is",
            ),
            (
                lambda: ck.scaled_gemm(
                    wide.T, wide, None, self.operand(2), out=self.poison(256, 256)
                ),
                ValueError,
                "b_scale is",
            ),
            (lambda: ck.scaled_gemm(narrow, narrow, 1.0, None), TypeError, "a_scale"),
            (lambda: ck.quantize_weights(a.T, group_size=40), ValueError, "multiple of 16"),
            (lambda: ck.quantize_weights(a.T, "int3"), ValueError, "'int3', and not"),
            (lambda: ck.pack_weights(a.T, None), TypeError, "must have int8"),
            (lambda: ck.weight_only_gemm(a, narrow), TypeError, "must be PackedWeights"),
            (lambda: ck.weight_only_gemm(a.T, packed), ValueError, "weights have 64 rows"),
            (
                lambda: ck.weight_only_gemm(a, dataclasses.replace(packed, format="int8")),
                ValueError,
                "in the format int8",
            ),
            (lambda: ck.sparse_gemm(a, a), ValueError, "b has 4 rows"),
            (lambda: ck.fused_moe(a, self.operand(4, 2), w, w, 1), ValueError, r"2 \* inner"),
        ):
            with self.subTest(message), self.assertRaisesRegex(error, message):
                call()

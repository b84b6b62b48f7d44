"""The functions outside the GEMMs, against NumPy in float64. `ArrayCases` supplies the arrays."""

import functools
import itertools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ck_device_ops as ck
from support import random

TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class SweepCases:
    def normal(self, *shape, dtype="float32"):
        return self.array(random.standard_normal(shape, np.float32), dtype)

    def assert_like(self, result, array, expected, tolerance=1e-5):
        self.assertIs(type(result), type(array))
        self.assertEqual((result.dtype, tuple(result.shape)), (array.dtype, expected.shape))
        assert_allclose(self.values(result), expected, rtol=tolerance, atol=tolerance)

    def test_norms_and_softmax(self):
        for (dtype, tolerance), shape in itertools.product(
            TOLERANCES.items(), ((3, 5, 72), (7, 1001), (1,), (0, 8))
        ):
            with self.subTest(dtype=dtype, shape=shape):
                arrays = (
                    self.normal(*shape, dtype=dtype),
                    self.normal(shape[-1], dtype=dtype),
                    self.normal(shape[-1]),
                )
                x, gamma, beta = map(self.values, arrays)
                standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.1)
                rms = x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1)
                for result, expected in (
                    (ck.layer_norm(*arrays, eps=0.1), standard * gamma + beta),
                    (ck.layer_norm(arrays[0], None, None, eps=0.1), standard),
                    (ck.rms_norm(*arrays[:2], eps=0.1), rms * gamma),
                    (ck.softmax(arrays[0]), softmax(x)),
                ):
                    self.assert_like(result, arrays[0], expected, tolerance)

    def test_cross_entropy(self):
        logits, classes = self.normal(5, 1001), np.array([0, 1000, -100, 7, 7])
        logs = np.log(softmax(self.values(logits)))
        losses = (classes >= 0) * -(0.9 * logs[range(5), classes] + 0.1 * logs.mean(-1))
        reduced = {"none": losses, "sum": losses.sum(), "mean": losses.sum() / 4}
        for (reduction, expected), dtype in itertools.product(reduced.items(), ("int32", "int64")):
            target = self.array(classes, dtype)
            loss = ck.cross_entropy(logits, target, reduction=reduction, label_smoothing=0.1)
            self.assert_like(loss, logits, expected)

    def test_norms_with_a_residual_and_quantization(self):
        for dtype, shape in itertools.product(TOLERANCES, ((2, 3, 64), (5, 1001), (0, 8))):
            x, residual = self.normal(*shape, dtype=dtype), self.normal(2, *shape, dtype=dtype)[1]
            gamma, beta = self.normal(2, shape[-1])
            total = self.values(self.array(self.values(x) + self.values(residual), dtype))
            for is_layer, adds in itertools.product((True, False), repeat=2):
                rows = total if adds else self.values(x)
                rows = rows - is_layer * rows.mean(-1, keepdims=True)
                y = rows / np.sqrt((rows * rows).mean(-1, keepdims=True) + 1e-5)
                y = y * self.values(gamma) + is_layer * self.values(beta)
                norm = functools.partial(
                    *((ck.layer_norm, x, gamma, beta) if is_layer else (ck.rms_norm, x, gamma)),
                    residual=residual if adds else None,
                )
                with self.subTest(dtype=dtype, shape=shape, is_layer=is_layer, adds=adds):
                    q, scale, *sums = norm(quantize="int8")
                    step = np.abs(y).max(-1, keepdims=True) / 127
                    self.assert_like(scale, gamma, step)
                    self.assertEqual(q.dtype, self.operand(1, dtype="int8").dtype)
                    assert_allclose(self.values(q), y / step, atol=0.501)
                    self.assertEqual(len(sums), adds)
                    if adds:
                        result, alone = norm()
                        self.assert_like(result, x, y, TOLERANCES[dtype])
                        self.assert_like(alone, x, total, 0)
                        self.assert_like(sums[0], x, total, 0)

    def test_a_norm_quantizes_to_float8(self):
        x, like = self.normal(3, 64), self.operand(1, dtype="float8_e4m3fn")
        q, scale = ck.rms_norm(x, None, quantize=like.dtype)
        self.assertEqual((q.dtype, np.abs(self.values(q)).max()), (like.dtype, 448))
        y = self.values(ck.rms_norm(x, None))
        assert_allclose(self.values(q) * self.values(scale), y, rtol=2**-4, atol=1e-4)

    def test_rows_of_a_view(self):
        for x in (self.normal(16, 40).T, self.normal(9, 50)[:, 1:41], self.normal(9, 64)[::2, ::2]):
            self.assert_like(ck.softmax(x), x, softmax(self.values(x)))

    def test_permute(self):
        for dtype, dims in itertools.product(
            ("float16", "int8", "int32"), ((1, 0), (2, 0, 1), (5, 3, 1, 4, 0, -4))
        ):
            x = self.operand(*(16, 24, 8, 2, 3, 2)[: len(dims)], dtype=dtype)
            self.assert_like(ck.permute(x, dims), x, self.values(x).transpose(dims), 0)

    def test_rope(self):
        arrays = self.normal(2, 5, 3, 20), self.normal(5, 1, 8), self.normal(5, 1, 8)
        x, cos, sin = map(self.values, arrays)
        for interleaved, a, b in (
            (False, np.s_[..., :8], np.s_[..., 8:16]),
            (True, np.s_[..., :16:2], np.s_[..., 1:16:2]),
        ):
            y = x.copy()
            y[a], y[b] = x[a] * cos - x[b] * sin, x[b] * cos + x[a] * sin
            self.assert_like(ck.rope(*arrays, interleaved=interleaved), arrays[0], y)

    def test_rope_with_tables_as_wide_as_x(self):
        for features in (2, 6, 32):
            x, tables = self.normal(2, 3, 5, features), random.random((2, 5, features // 2))
            arrays = x, *self.array(np.tile(tables, 2), "float32")
            values, cos, sin = map(self.values, arrays)
            a, b = np.split(values, 2, -1)
            self.assert_like(ck.rope(*arrays), x, values * cos + np.concat([-b, a], -1) * sin)

    def test_quantize_rows(self):
        arrays = self.normal(2, 7, 40, dtype="float16"), self.normal(40)
        x = (self.values(arrays[0]) * self.values(arrays[1])).astype(np.float32)
        q, scale = ck.quantize_rows(*arrays, dtype=self.operand(1, dtype="int8").dtype)
        expected = np.abs(x).max(-1, keepdims=True) / np.float32(127)
        assert_array_equal(self.values(scale), expected)
        assert_array_equal(self.values(q), np.rint(x / expected))
        q, _ = ck.quantize_rows(self.array(np.array([[127, 0.99, -0.99, 1.99]]), "float32"))
        assert_array_equal(self.values(q), [[127, 1, -1, 2]])

    def test_routing(self):
        logits, buffer = self.normal(37, 12), self.poison(37, 5)
        weights, ids = ck.topk_softmax(logits, 3)
        order = np.argsort(-self.values(logits))[:, :3]
        assert_array_equal(self.values(ids), order)
        self.assert_like(
            weights, logits, np.take_along_axis(softmax(self.values(logits)), order, 1)
        )

        tokens, shares, experts = [], [], []
        for expert in range(12):
            token, slot = np.nonzero(order == expert)
            padding = -len(token) % 4
            tokens += [*(token + (slot << 24)), *[37 + (3 << 24)] * padding]
            shares += [*self.values(weights)[token, slot], *[0] * padding]
            experts += [expert] * ((len(token) + padding) // 4)
        results = ck.moe_sorting(ids, weights, 12, 4, moe_buf=buffer)
        for result, expected in zip(results, (tokens, shares, experts, [len(tokens)]), strict=True):
            assert_array_equal(self.values(result[: len(expected)]), expected)
        assert_array_equal(self.values(buffer), 0)

    def test_bad_arguments_outside_the_gemms(self):
        x, ids = self.normal(4, 8), self.operand(4, 8, dtype="int32")
        for call, kind, message in (
            (lambda: ck.rms_norm(x, x[0, :7]), ValueError, r"gamma has the shape \(7,\)"),
            (lambda: ck.rms_norm(x, None, eps=-1), ValueError, "eps is -1"),
            (lambda: ck.rms_norm(x, None, eps="1"), TypeError, "eps must be a float"),
            (lambda: ck.softmax(ids), TypeError, "must hold floats"),
            (lambda: ck.softmax(x, instance="norm_general"), ValueError, "it computes norm"),
            (lambda: ck.topk_softmax(x, 9), ValueError, "k is 9, and must be from 0 to 8"),
            (lambda: ck.topk_softmax(x, 2.0), TypeError, "k must be an int"),
            (lambda: ck.permute(x, (0, 0)), ValueError, "each of 2 dimensions once"),
            (lambda: ck.permute(x, (0, 2)), ValueError, "a dimension is 2"),
            (lambda: ck.rope(x, x[:, :6], x[:, :6]), ValueError, "a column for each rotated pair"),
            (lambda: ck.rope(*[x[:, :7]] * 3), ValueError, "x has 7 features"),
            (lambda: ck.rope(x, x, x, interleaved=True), ValueError, "pass its first half"),
            (lambda: ck.rope(x, x, x[:, :2]), ValueError, "cos has 4 pairs and sin 2"),
            (lambda: ck.rms_norm(x, None, residual=x[0]), ValueError, "residual has the shape"),
            (lambda: ck.rms_norm(x, None, residual=ids), TypeError, "must have float32"),
            (lambda: ck.rms_norm(x, None, quantize=True), TypeError, "quantize is True, and must"),
            (lambda: ck.quantize_rows(x, dtype="float16"), TypeError, "int8 or an 8-bit float"),
            (lambda: ck.moe_sorting(x, x, 4, 4), TypeError, "topk_ids has the type float32"),
            (lambda: ck.moe_sorting(ids, x, 4, 0), ValueError, "unit_size is 0"),
            (lambda: ck.moe_sorting(ids, x, 1 << 20, 1 << 20), ValueError, "more than int32"),
        ):
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()

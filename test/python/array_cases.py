"""The tests that every framework's arrays must pass."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_array_equal

import ck_device_ops as ck
from attention_cases import AttentionCases
from channel_norm_cases import ChannelNormCases
from conv_cases import ConvCases
from fusion_cases import FusionCases
from matmul_cases import MatmulCases
from pool_cases import PoolCases
from quant_cases import QuantCases
from refusal_cases import RefusalCases
from result_cases import ResultCases
from serving_cases import ServingCases
from support import import_or_skip, small_integers
from sweep_cases import SweepCases


class ArrayCases(
    AttentionCases,
    ChannelNormCases,
    ConvCases,
    FusionCases,
    MatmulCases,
    PoolCases,
    QuantCases,
    RefusalCases,
    ResultCases,
    ServingCases,
    SweepCases,
):
    """A subclass defines `array(values, dtype)`, `values(array)` and `strided(array, ...)`."""

    def operand(self, *shape, dtype="float32"):
        return self.array(small_integers(*shape), dtype)

    def poison(self, *shape, dtype="float32"):
        return self.array(np.full(shape, np.nan, np.float32), dtype)

    def assert_product(self, result, a, b, dtype=None):
        self.assertIs(type(result), type(a))
        self.assertEqual(result.dtype, self.operand(1, dtype=dtype).dtype if dtype else a.dtype)
        assert_array_equal(self.values(result), self.values(a) @ self.values(b), strict=True)

    def check(self, a, b, dtype=None, **options):
        self.assert_product(ck.gemm(a, b, **options), a, b, dtype)

    def check_types(self, *triples):
        for a, b, result in triples:
            with self.subTest(a=a, b=b):
                self.check(self.operand(24, 32, dtype=a), self.operand(40, 32, dtype=b).T, result)

    def test_types(self):
        self.check_types(
            ("float64", "float64", "float64"),
            ("float32", "float32", "float32"),
            ("float16", "float16", "float16"),
            ("int8", "int8", "int32"),
            ("float16", "int8", "float16"),
        )

    def test_bfloat16(self):
        self.check_types(("bfloat16", "bfloat16", "bfloat16"), ("bfloat16", "int8", "bfloat16"))

    def test_float8(self):
        names = ("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz")
        self.check_types(*((name, name, "bfloat16") for name in names))
        self.check_types(("float8_e4m3fn", "float16", "float16"))

    def test_float32_keeps_every_bit(self):
        a = self.array(small_integers(128, 128) + np.float32(1 + 2**-20), "float32")
        self.check(a, self.array(np.eye(128), "float32").T)

    def test_sizes(self):
        for m, n, k in ((1, 1, 1), (19, 23, 37), (130, 72, 136), (0, 8, 8), (8, 0, 8), (8, 8, 0)):
            with self.subTest(m=m, n=n, k=k):
                self.check(self.operand(m, k, dtype="float16"), self.operand(k, n, dtype="float16"))

    def test_strided_views(self):
        x = self.operand(48, 48, dtype="float16")
        broadcast = self.strided(x, (16, 16), (0, 1))
        views = [x[:16, :16], x.T[:16, :16], x[1:17, 3:19], x[::3, 1::3], broadcast, broadcast.T]
        for i, a in enumerate(views):
            for j, b in enumerate(views):
                with self.subTest(a=i, b=j):
                    self.check(a, b)

    def test_batches_broadcast(self):
        for a_batch in ((), (1,), (3,)):
            for b_batch in ((), (1,), (3,)):
                for m in (1, 5):
                    with self.subTest(a=a_batch, b=b_batch, m=m):
                        self.check(self.operand(*a_batch, m, 8), self.operand(*b_batch, 8, 4))
        self.check(self.operand(0, 5, 8), self.operand(1, 8, 4))
        self.check(self.operand(1, 5, 8), self.operand(0, 8, 4))

    def test_batches_with_gaps_share_b(self):
        b = self.operand(8, 4)
        self.check(self.operand(3, 7, 8)[:, :5], b)
        self.check(self.operand(3, 7, 8)[:, 2:3], b)
        self.check(self.operand(3, 5, 8), b, out=self.poison(3, 7, 4)[:, :5])

    def test_out_is_returned_and_its_gaps_are_kept(self):
        a, b, whole = self.operand(5, 8), self.operand(8, 6), self.poison(12, 12)
        out = whole.T[1:6, ::2]
        self.assertIs(ck.gemm(a, b, out=out), out)
        self.assert_product(out, a, b)
        self.assertEqual(np.isnan(self.values(whole)).sum(), 144 - 30)

    def test_out_decides_the_type(self):
        a, b = self.operand(5, 16, dtype="int8"), self.operand(16, 6, dtype="int8")
        self.check(a, b, out=self.operand(5, 6, dtype="int8"))

    def test_no_terms_overwrite_out_with_zeros(self):
        self.check(self.operand(5, 0), self.operand(0, 6), out=self.poison(5, 6))

    def test_out_may_share_an_allocation_with_an_input(self):
        x, b = self.operand(16, 16), self.operand(8, 8)
        for a, out in ((x[:8, :8], x[8:, :8]), (x[:, :8], x[:, 8:]), (x[:, ::2], x[:, 1::2])):
            self.check(a, b, out=out)

    def test_overlaps_are_refused(self):
        x, y = self.operand(16, 16), self.operand(8, 8)
        for a, b, out, message in (
            (x[:8, :8], y, x[:8, :8], "out may overlap a"),
            (x[:8, :8], y, x[7:15, 7:15], "out may overlap a"),
            (y, x[:8, :8], x.T[:8, 4:12], "out may overlap b"),
            (y, y, self.strided(x, (8, 8), (0, 1)), "elements of out may overlap"),
            (y, y, self.strided(x, (8, 8), (7, 1)), "elements of out may overlap"),
        ):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                ck.gemm(a, b, out=out)

    def test_wrong_shapes(self):
        for a, b, message in (
            ((4, 5), (6, 7), r"a has the shape \(4, 5\) and b has \(6, 7\): the inner"),
            ((5,), (4, 4), r"a has the shape \(5,\) and b has \(4, 4\): the inner"),
            ((2, 4, 4), (3, 4, 4), "do not broadcast"),
        ):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                ck.gemm(self.operand(*a), self.operand(*b))
        with self.assertRaisesRegex(ValueError, r"out has the shape \(4, 5\), and .* \(4, 4\)"):
            ck.gemm(self.operand(4, 4), self.operand(4, 4), out=self.operand(4, 5))

    def test_wrong_types(self):
        x = self.operand(4, 4)
        for b, options, message in (
            ([[1.0]], {}, "b must be .* array, not list"),
            (None, {}, "not NoneType"),
            (self.operand(4, 4, dtype="int64"), {}, "b has the type int64"),
            (self.operand(4, 4, dtype="float16"), {}, "takes float32 with float16 and gives"),
            (x, {"out": self.operand(4, 4, dtype="int8")}, "takes float32 and gives int8"),
            (x, {"instance": 3}, "instance must be a str"),
        ):
            with self.subTest(message), self.assertRaisesRegex(TypeError, message):
                ck.gemm(x, b, **options)

    def test_each_instance_computes_or_says_why_not(self):
        # The long K and its odd length make instances ask for a workspace.
        a, b = self.operand(16, 1029, dtype="float16"), self.operand(24, 1029, dtype="float16").T
        declined = 0
        for name in ck.instances():
            with self.subTest(name):
                try:
                    self.check(a, b, instance=name)
                except ValueError as error:
                    self.assertRegex(str(error), r"declines: \w+")
                    declined += 1
        self.assertTrue(0 < declined < len(ck.instances()))
        with self.assertRaisesRegex(ValueError, "no instance is named 'best'"):
            ck.gemm(a, b, instance="best")

    def test_grouped_gemm(self):
        sizes = [(32, 16, 24), (0, 16, 8), (8, 8, 0), (5, 3, 7)] * 9
        a_list = [self.operand(m, k, dtype="float16") for m, _, k in sizes]
        b_list = [self.operand(n, k, dtype="float16").T for _, n, k in sizes]
        for result, a, b in zip(ck.grouped_gemm(a_list, b_list), a_list, b_list, strict=True):
            self.assert_product(result, a, b)
        self.assertEqual(ck.grouped_gemm([], []), [])

    def test_wrong_groups(self):
        x, half = self.operand(4, 4), self.operand(4, 4, dtype="float16")
        for a_list, b_list, kind, message in (
            ([x, x], [x], ValueError, "a_list has 2 arrays, and b_list has 1"),
            ([x, x], [x, x[:3]], ValueError, r"a_list\[1\] has the shape .* b_list\[1\] has"),
            ([x[None]], [x], ValueError, "each needs 2 dimensions"),
            ([x, half], [x, half], TypeError, "types of group 1"),
            ([x, x], [x, 1], TypeError, r"b_list\[1\] must be"),
        ):
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                ck.grouped_gemm(a_list, b_list)

    def test_new_threads(self):
        a, b = self.operand(64, 64, dtype="float16"), self.operand(64, 64, dtype="float16").T
        outs = [self.poison(64, 64, dtype="float16") for _ in range(8)]
        with ThreadPoolExecutor(4) as pool:
            for result in pool.map(lambda out: ck.gemm(a, b, out=out), outs):
                self.assert_product(result, a, b)

    def tuning_file(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "tuning.json"
        ck.set_tuning_file(path)
        self.addCleanup(ck.set_tuning_file, None)
        return path

    def test_tune_stores_each_problem_once(self):
        path = self.tuning_file()
        a, b = self.operand(16, 64, dtype="float16"), self.operand(24, 64, dtype="float16").T

        def model():
            self.check(a, b)
            self.assert_product(ck.grouped_gemm([a], [b])[0], a, b)
            self.check(a, b)

        first, grouped = ck.tune(model)
        self.assertIn("-m 16 -n 24 -k 64", first.problem)
        self.assertIn(first.instance, ck.instances("gemm"))
        self.assertIn(grouped.instance, ck.instances("grouped_gemm"))
        self.assertGreater(first.microseconds, 0)
        stored = path.read_text()
        self.assertIn(first.instance, stored)
        self.assertEqual([winner.instance for winner in ck.tune(ck.gemm, a, b)], [first.instance])
        self.assertEqual(ck.tune(ck.gemm, a, b, instance=first.instance), [])
        self.assertEqual(path.read_text(), stored)

    def test_tune_ends_with_its_function(self):
        path, x = self.tuning_file(), self.operand(4, 4)
        with self.assertRaisesRegex(RuntimeError, "already running"):
            ck.tune(ck.tune, ck.gemm, x, x)
        self.check(x, x)
        self.assertFalse(path.exists() and "gemm" in path.read_text())

    def test_tune_needs_a_sound_file(self):
        x = self.operand(4, 4)
        with (
            mock.patch.dict("os.environ", CK_TUNING_FILE=""),
            self.assertRaisesRegex(ValueError, "there is no tuning file"),
        ):
            ck.tune(ck.gemm, x, x)
        path = self.tuning_file()
        path.write_text("{")
        for call in (lambda: ck.tune(ck.gemm, x, x), lambda: ck.gemm(x, x)):
            with self.assertRaisesRegex(RuntimeError, path.name):
                call()
        self.assertEqual(path.read_text(), "{")
        path.unlink()
        ck.set_tuning_file(path)
        self.check(x, x)


class NumPyLikeCases(ArrayCases):
    """For `self.xp`, which is NumPy or CuPy."""

    def array(self, values, dtype):
        if dtype.startswith(("bfloat", "float8")):
            import_or_skip("ml_dtypes")
        return self.xp.asarray(np.asarray(values).astype(dtype))

    def strided(self, array, shape, strides):
        steps = [stride * array.itemsize for stride in strides]
        return self.xp.lib.stride_tricks.as_strided(array, shape, steps)

    def dirty_memory(self):
        def dirty(shape, dtype):
            array = self.xp.ndarray(shape, dtype)
            array.fill(99)
            return array

        return mock.patch.object(self.xp, "empty", dirty)

    def test_negative_strides(self):
        a, b = self.operand(3, 16, 24, dtype="float16"), self.operand(24, 8, dtype="float16")
        self.check(a[::-1, ::-1], b[:, ::-1])
        self.check(a[0, ::-1], b[::-1])
        self.check_passes(
            self.operand(2, 4, 7)[::-1, ::-1], self.operand(4, 2, 3)[..., ::-1], groups=2
        )
        self.check(a[:, :, ::-1], b, out=self.poison(3, 16, 8, dtype="float16")[::-1, ::-1, ::-1])
        with self.assertRaisesRegex(ValueError, "out may overlap a"):
            ck.gemm(a[0], b, out=a[0, ::-1, 7::-1])
        mirrored = a[::-1, ::-1, ::-1]
        results = (ck.max_pool(x, (3, 2), return_indices=True) for x in (mirrored, mirrored.copy()))
        assert_array_equal(*([self.values(each) for each in pair] for pair in results))

"""CuPy's arrays, streams and graphs."""

import unittest

import numpy as np

import array_cases
import ck_device_ops as ck
from support import EMULATED, import_or_skip


@unittest.skipIf(EMULATED, "CuPy needs a GPU, and this build is for the emulator")
class CuPyTest(array_cases.NumPyLikeCases, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.xp = import_or_skip("cupy")
        if not cls.xp.cuda.is_available():
            raise unittest.SkipTest("CuPy finds no GPU")

    def values(self, array):
        return array.get().astype(np.float64)

    # CuPy has no such types.
    test_float8 = test_fused_moe_in_float8 = test_scaled_gemm_in_float8 = None

    def test_graph_on_the_current_stream(self):
        a, b = self.operand(16, 1029, dtype="float16"), self.operand(24, 1029, dtype="float16").T
        other = self.operand(16, 1029, dtype="float16")
        with self.xp.cuda.Stream() as stream:
            ck.gemm(a, b)  # Fills the stream's pool, which cannot grow during a capture.
            stream.begin_capture()
            result = ck.gemm(a, b)
            graph = stream.end_capture()
            a[...] = other
            graph.launch(stream)
            stream.synchronize()
        self.assert_product(result, a, b)

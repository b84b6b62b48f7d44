"""CuPy's arrays, streams and graphs."""

import gc
import time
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

    def array(self, values, dtype):
        if dtype.startswith("float8"):
            self.skipTest("CuPy has no float8")
        return super().array(values, dtype)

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

    def test_a_graph_owns_its_workspace(self):
        # An unaligned GEMM, which takes a workspace.
        a, out = self.operand(512, 1029, dtype="float16"), self.poison(512, 512, dtype="float16")
        b, pool = self.operand(512, 1029, dtype="float16").T, self.xp.get_default_memory_pool()
        self.xp.cuda.Device().synchronize()
        gc.collect()  # The arrays of other tests must not leave the pool meanwhile.

        def used_after_a_call():
            ck.gemm(a, b, out=out)
            return pool.used_bytes()

        with self.xp.cuda.Stream() as stream:
            before = used_after_a_call()
            stream.begin_capture()
            ck.gemm(a, b, out=out)
            graph = stream.end_capture()
            self.assertGreater(used_after_a_call(), before)
            out.fill(np.nan)
            graph.launch(stream)
            stream.synchronize()
            self.assert_product(out, a, b)
            del graph
            # The driver reports the graph's end from a thread of its own.
            deadline = time.monotonic() + 10
            while used_after_a_call() > before and time.monotonic() < deadline:
                stream.synchronize()
            self.assertLessEqual(pool.used_bytes(), before)

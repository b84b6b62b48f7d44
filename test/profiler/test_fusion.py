"""Fused GEMMs and the cache of compiled kernels, through the ckProfiler that CK_PROFILER names."""

import os
import stat
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from test_command_line import Case, needs_device, run
from test_tune import InFolder

SIZES = "-m 37 -n 45 -k 50"
COMPILED = f"gemm {SIZES} --instance any --epilogue gelu(acc+d0)*d1"


class BadInput(Case):
    def test_is_named(self):
        for command, message in {
            f"gemm {SIZES} --steps rellu": "--steps rellu: 'rellu' is none of add,",
            f"gemm {SIZES} --steps add:d7": "one of d0 to d4",
            f"gemm {SIZES} --steps add,add,add,add,add": "up to 4 Ds",
            f"gemm {SIZES} --ds f17:n": "--ds f17:n",
            f"gemm {SIZES} --gate add": "reads no D",
            f"gemm {SIZES} --gate silu,relu": "expected one step",
            f"gemm {SIZES} --ds k": "the shape 'k'",
            f"gemm {SIZES} --steps relu --peer": "no such epilogue",
            f"gemm {SIZES} --steps relu --dtype bf8": "no fused instance",
            f"gemm {SIZES} --compile-for gfx942": "needs --epilogue",
            f"{COMPILED} --compile-for gfx1": "was built for",
            "gemm_bilinear 1 0 1 1 0 0 8 8 8 -1 -1 -1 -1 x 1": "alpha x",
        }.items():
            self.assert_rejected(command, message)


@needs_device
class Operations(InFolder):
    def test_steps_and_ds(self):
        steps = "--steps Scale:0.25,add:d1:2,multiply:d0,clip:-1:6 --ds f32:m,nm"
        self.assertIn("D1: f16", self.output(f"gemm {SIZES} --batch 2 {steps} --row-means"))

    def test_a_gate(self):
        output = self.output(f"gemm {SIZES} --layout tt --steps add --ds n --gate silu")
        self.assertRegex(output, r"(?s)B: f16\D+50\D+90.*gated_gemm_f16.*verified")

    def test_means_are_of_the_stored_integers(self):
        self.assertIn("verified", self.output(f"gemm {SIZES} --dtype i8 --row-means"))

    def test_a_compile_error_shows_the_text(self):
        result = run(f"gemm {SIZES} --epilogue acc+$(date)")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"(?s)--epilogue.*does not compile.*acc\+\$\(date\)")

    def test_a_log_is_tuned_without_its_text(self):
        with mock.patch.dict(os.environ, CK_LOG_PROBLEMS="model.log"):
            self.output(f"gemm {SIZES} --steps add,relu --ds n --instance auto")
            self.output(f"gemm {SIZES} --epilogue acc*12345 --instance auto")
        self.assertNotIn("12345", Path("model.log").read_text())
        self.assertEqual(run("tune model.log -o tuned.json").returncode, 0)
        self.assertIn("--ds f16:n --steps add:d0,relu", Path("tuned.json").read_text())


@needs_device
class Cache(InFolder):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, CK_CACHE_DIR="a cache"))
        self.folder = Path("a cache/kernels")

    def entries(self):
        return {path: path.stat().st_ino for path in self.folder.iterdir()}

    def test_is_private_shared_and_repaired(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.output, [COMPILED] * 2))
        self.assertEqual(stat.S_IMODE(self.folder.stat().st_mode), 0o700)
        before = self.entries()
        self.output(COMPILED)
        self.assertEqual(self.entries(), before)

        entry = min(before)
        damaged = entry.read_bytes()[:-100] + b"?" * 100
        entry.write_bytes(damaged)
        self.output(COMPILED)
        self.assertNotEqual(entry.read_bytes(), damaged)
        self.assertEqual(self.entries().keys(), before.keys())

    def test_a_folder_that_others_can_write_is_not_used(self):
        self.folder.mkdir(parents=True)
        self.folder.chmod(0o777)
        result = run(COMPILED)
        self.assertEqual(result.returncode, 0)
        self.assertIn("compiling without a cache", result.stderr)
        self.assertEqual(self.entries(), {})


if __name__ == "__main__":
    unittest.main()

"""What needs no array and no GPU."""

import unittest
from importlib import resources

import ck_device_ops as ck
from support import run_python


class PackageTest(unittest.TestCase):
    def test_instances(self):
        names = ck.instances()
        self.assertEqual(len(set(names)), len(names))
        self.assertLess(set(ck.instances("gemm")), set(names))
        self.assertFalse(set(ck.instances("gemm")) & set(ck.instances("grouped_gemm")))
        with self.assertRaisesRegex(ValueError, "no operation 'matmul', only .*gemm"):
            ck.instances("matmul")

    def test_build_info(self):
        self.assertRegex(ck.__version__, r"^\d+\.\d+\.\d+$")
        for target in ck.build_info().targets:
            self.assertRegex(target, "^sm_" if ck.build_info().platform == "nvidia" else "^gfx")

    def test_is_typed_and_documented(self):
        for file in ("py.typed", "_core.pyi"):
            self.assertTrue((resources.files(ck) / file).is_file(), file)
        self.assertEqual([name for name in ck.__all__ if not getattr(ck, name).__doc__], [])

    def test_imports_no_framework(self):
        code = "import sys, ck_device_ops; print({'torch', 'cupy', 'numpy'} & set(sys.modules))"
        result = run_python("-c", code)
        self.assertEqual((result.stdout, result.stderr), ("set()\n", ""))

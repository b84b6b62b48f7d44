"""A client for script/check_packages: one GEMM from the package that pip installed."""

import sys

import numpy as np

import ck_device_ops as ck

assert ck.__file__.startswith(sys.prefix), ck.__file__
random = np.random.default_rng(0)
a, b = (random.integers(-3, 4, shape).astype(np.float16) for shape in ((50, 70), (70, 30)))
np.testing.assert_array_equal(ck.gemm(a, b), a @ b)
print(f"{ck.build_info()}: correct")

"""What this machine can run, and operands whose products are exact in every type."""

import importlib
import subprocess
import sys
import unittest

import numpy as np

import ck_device_ops as ck

EMULATED = ck.build_info().platform == "emu"
random = np.random.default_rng(0)


def import_or_skip(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"{name} is not installed") from None


def small_integers(*shape):
    return random.integers(-2, 3, shape).astype(np.float32)


def run_python(*arguments, **options):
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)

"""Comparing a computation under the switch with PyTorch's own."""

import importlib
import unittest
from unittest import mock

from torch_support import DEVICE, torch, with_gradients

ops = importlib.import_module("ck_device_ops.torch")
routing = importlib.import_module("ck_device_ops.torch._switch.routing")
functional = torch.nn.functional
TOLERANCES = {torch.float64: 1e-12, torch.float32: 3e-3, torch.float16: 5e-3, torch.bfloat16: 3e-2}


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, device=DEVICE).to(dtype)


def layout(x):
    return x.dtype, x.shape, [s for s, n in zip(x.stride(), x.shape, strict=True) if n > 1]


def taken():
    return {each.operator for each in ops.report() if each.taken}


def reasons():
    return {each.operator: each.reason for each in ops.report() if not each.taken}


class SwitchCase(unittest.TestCase):
    """We take every call that we can run, whatever its speed."""

    def setUp(self):
        torch.manual_seed(0)
        self.why_slower = self.enterContext(
            mock.patch.object(routing, "_why_slower", return_value=None)
        )
        self.addCleanup(ops.disable)
        self.addCleanup(ops.report, reset=True)
        ops.report(reset=True)

    def assert_alike(self, results, expected, tolerance=None):
        for i, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
            self.assertEqual(layout(ours), layout(theirs), i)
            error = (ours.double() - theirs.double()).norm() / (theirs.double().norm() + 1e-30)
            self.assertLess(float(error.detach()), tolerance or TOLERANCES[ours.dtype], i)

    def assert_taken(self, function, inputs, tolerance=None):
        """Both passes are ours, and give PyTorch's values, types and strides."""
        expected = with_gradients(function(*inputs), inputs)
        ops.report(reset=True)
        with ops.enabled():
            results = with_gradients(function(*inputs), inputs)
        self.assertEqual(reasons(), {})
        self.assertTrue(taken())
        self.assert_alike(results, expected, tolerance)

        # Either side's backward pass can follow the other's forward pass.
        with ops.enabled():
            y = function(*inputs)
        self.assert_alike(with_gradients(y, inputs), expected, tolerance)
        y = function(*inputs)
        with ops.enabled():
            self.assert_alike(with_gradients(y, inputs), expected, tolerance)

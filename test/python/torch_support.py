"""Importing this skips the importer unless PyTorch has a device for this build."""

import unittest

from support import EMULATED, import_or_skip

torch = import_or_skip("torch")
if not EMULATED and not torch.cuda.is_available():
    raise unittest.SkipTest("PyTorch finds no GPU")

DEVICE = "cpu" if EMULATED else "cuda"
needs_gpu = unittest.skipIf(EMULATED, "it needs a GPU, and this build is for the emulator")


def tensor(values, dtype="float32"):
    return torch.as_tensor(values).to(getattr(torch, dtype)).to(DEVICE)


def leaves(*shapes, dtype=torch.float32):
    return [torch.randn(each, device=DEVICE).to(dtype).requires_grad_() for each in shapes]


def with_gradients(y, inputs):
    weights = torch.arange(y.numel(), device=DEVICE).reshape(y.shape).sin().to(y.dtype)
    return [y, *torch.autograd.grad(y, inputs, weights)]

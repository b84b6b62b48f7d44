"""Compares the package with PyTorch on a GPU: `python -m ck_device_ops.bench`."""

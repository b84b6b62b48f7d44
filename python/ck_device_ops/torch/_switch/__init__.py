"""Routes PyTorch's own operators to our kernels, below autograd and autocast."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from . import attention, convolutions, norms, products  # noqa: F401
from .routing import DISPATCH_KEY, report, routed
from .stand_ins import STAND_INS

__all__ = ["disable", "enable", "enabled", "report"]

_lock = threading.Lock()
# Holds the overrides while the switch is on.
_library: Any = None


def _has_kernel(name: str) -> bool:
    """An operator that PyTorch composes of others here has no backward kernel either."""
    has = partial(torch._C._dispatch_has_kernel_for_dispatch_key, f"aten::{name}")
    return bool(has(DISPATCH_KEY) or has("CompositeExplicitAutograd"))


def _overriding_library() -> Any:
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns of an override, even one that is allowed.
        for name, stand_in in STAND_INS.items():
            if _has_kernel(name):
                original = torch.library.get_kernel(f"aten::{name}", DISPATCH_KEY).call_boxed
                kernel = routed(name, stand_in, original)
                library.impl(name, kernel, DISPATCH_KEY, with_keyset=True, allow_override=True)
    return library


def enable() -> None:
    """Sends matrix products, convolutions, attention, norms and softmax to our kernels.

    It holds for all threads, forward and backward. A call that we cannot run, or would run slower,
    stays with PyTorch, and `report` says why.
    """
    global _library
    if torch.__version__ < "2.9":
        raise RuntimeError(f"enable needs PyTorch 2.9 or later, not {torch.__version__}")
    with _lock:
        if _library is None:
            _library = _overriding_library()


def disable() -> None:
    """Gives the operators back to PyTorch. No other thread may be inside one meanwhile."""
    global _library
    with _lock:
        if _library is not None:
            _library._destroy()
            _library = None


@contextmanager
def enabled() -> Iterator[None]:
    """`enable` for the length of a block. The switch then goes back to where it was."""
    restore = disable if _library is None else enable
    enable()
    try:
        yield
    finally:
        restore()


def _backend(*arguments: Any, **settings: Any) -> Any:
    from .backend import compile_graph  # Inductor takes seconds to import.

    return compile_graph(*arguments, **settings)


torch._dynamo.register_backend(_backend, name="ck_device_ops")

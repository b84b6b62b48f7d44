"""The loss of a classifier or a language model. The arrays are checked in binding/loss.cpp."""

from typing import Any, Literal

from . import _core
from ._frameworks import type_name
from ._gemm import Array
from ._tracing import dispatched

Reduction = Literal["mean", "sum", "none"]


def cross_entropy(
    logits: Array,
    target: Array,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    dtype: Any = None,
    instance: str | None = None,
) -> Array:
    """Returns the cross entropy of logits and class indices, as PyTorch's function does.

    Args:
        logits: [classes], or [batch, classes, ...].
        target: int64 or int32, of that shape without the classes. One out of range gives NaN.
        ignore_index: A target that has no loss and no gradient, and does not count in a mean.
        reduction: "mean" or "sum" for one number, or "none" for a loss for each target.
        label_smoothing: From 0 to 1: the share of each target that is spread over all classes.
        dtype: That of the loss; by default that of the logits. The arithmetic is at least float32.
        instance: One of `instances("cross_entropy")`. By default the library chooses.

    The errors are those of `gemm`.
    """
    if _core.is_intercepted(logits):
        return dispatched(cross_entropy, locals())
    settings = ignore_index, reduction, label_smoothing, type_name(dtype)
    return _core.cross_entropy(logits, target, *settings, instance)[0]

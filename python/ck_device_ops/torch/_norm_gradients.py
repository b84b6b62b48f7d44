"""The operator that all norms have as their gradient."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _core
from ._operators import gradient_operator, only_needed


def _new_gradients(
    x: Tensor, dy: Tensor, gamma: Any, beta: Any, *others: Any
) -> list[Tensor | None]:
    needs_x, *needs = others[-1]
    return [
        torch.empty_like(dy, dtype=x.dtype) if needs_x else None,
        *(
            dy.new_empty(each.shape, dtype=each.dtype) if needed else None
            for each, needed in zip((gamma, beta), needs, strict=True)
        ),
    ]


def _run(x: Tensor, dy: Tensor, gamma: Any, _beta: object, *others: Any) -> None:
    *settings, _needs, dx, dgamma, dbeta = others
    _core.norm_backward(x, dy, gamma, *settings, dx, dgamma, dbeta)


_norm_backward = gradient_operator(
    "norm_backward (Tensor x, Tensor dy, Tensor? gamma, Tensor? beta, Tensor? mean,"
    " Tensor? inv_std, Tensor? addend, int[] dims, bool centred, float eps, bool[] needs)"
    " -> (Tensor, Tensor, Tensor)",
    _new_gradients,
    _run,
)


def norm_gradients(
    needs: Sequence[bool],
    dy: Tensor,
    inputs: Sequence[Tensor | None],
    dims: Sequence[int],
    eps: float,
    *,
    centred: bool = True,
    statistics: Sequence[Tensor | None] = (None, None),
    addend: Tensor | None = None,
) -> list[Any]:
    """Those of the inputs x, gamma and beta, where the last two broadcast to x.

    Without the mean and the inverse deviation in `statistics`, the kernels find them again.
    """
    x, gamma, beta = inputs
    arguments = x, dy, gamma, beta, *statistics, addend, list(dims), centred, eps, list(needs)
    return only_needed(_norm_backward(*arguments), needs)

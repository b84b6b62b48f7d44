"""Reduces a stand-in's function to what a warm call needs: its allocations and its launches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import _core
from ..._frameworks import EMULATED
from .stand_ins import Offer, Run

# Each plan with the addresses that it would have run on.
Steps = list[tuple[_core.Plan, list[int]]]
# It takes the arguments and the keyword arguments.
Prepared = Callable[[Sequence[Any], dict[str, Any]], Any]


def _zero(_device: int = 0) -> int:
    return 0


current_device = _zero if EMULATED else torch._C._cuda_getDevice
_current_stream = _zero if EMULATED else torch._C._cuda_getCurrentRawStream


def _allocator(shape: Sequence[int], strides: Sequence[int], like: Any) -> Callable[[], Any]:
    # Inductor's own functions, which pass the dispatcher by.
    guards = torch._C._dynamo.guards
    if like.is_cpu or like.device.index == current_device():
        empty = guards._empty_strided_cpu if like.is_cpu else guards._empty_strided_cuda
        return partial(empty, tuple(shape), tuple(strides), like.dtype)
    return partial(torch.empty_strided, shape, strides, dtype=like.dtype, device=like.device)


def _maker(result: Any) -> Callable[[], Any]:
    if isinstance(result, Tensor):
        return _allocator(result.shape, result.stride(), result)
    return lambda: result


def _replay(operands: list[Any], result: Any, steps: Steps) -> Prepared | None:
    """None unless each address belongs to exactly one operand or result.

    It belongs to none if the function has made a copy, and to several if an operand is repeated or
    is the result too. The next call may have other tensors in those places.
    """
    is_tuple = isinstance(result, tuple)
    results = result if is_tuple else (result,)
    owners = {0: [-1]}
    for index, x in enumerate((*operands, *results)):
        if isinstance(x, Tensor) and x.data_ptr():
            owners.setdefault(x.data_ptr(), []).append(index)
    if any(len(owners.get(each, ())) != 1 for _, addresses in steps for each in addresses):
        return None

    first = operands[0]
    device = first.device.index or 0
    indexed = [(plan, [owners[each][0] for each in addresses]) for plan, addresses in steps]
    launch = _core.Replay(indexed, device).run
    makers = [_maker(each) for each in results]
    size = max((plan.workspace_bytes for plan, _ in steps), default=0)
    like = first.new_empty(0, dtype=torch.uint8)
    new_workspace = _allocator([size], [1], like) if size else _maker(None)

    def run(args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        results = [make() for make in makers]
        launch((*args, *kwargs.values(), *results, new_workspace()), _current_stream(device))
        return tuple(results) if is_tuple else results[0]

    return run


def _in_full(run: Run, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    # Autograd has recorded the call already, and the binding refuses what it might miss.
    had_grad = torch.is_grad_enabled()
    torch._C._set_grad_enabled(False)
    try:
        return run(*args, **kwargs)
    finally:
        torch._C._set_grad_enabled(had_grad)


def prepared(offer: Offer, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Prepared, Steps]:
    """What runs the calls of this signature. It launches nothing, but raises what a call would."""
    result, steps = _core.rehearse(lambda: offer.run(*args, **kwargs))
    may_replay = not (offer.pytorch_writes or _core.is_tuning())
    replay = _replay([*args, *kwargs.values()], result, steps) if may_replay else None
    return replay or partial(_in_full, offer.run), steps

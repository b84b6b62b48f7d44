"""Decides once for each signature who runs an operator's calls, and counts them."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ... import _core, _tuning
from ..._frameworks import EMULATED, Framework
from ..._registry import build_info
from . import races, replays
from .stand_ins import Offer, Run, StandIn, require

DISPATCH_KEY = "CPU" if EMULATED else "CUDA"
# Beyond these, decisions are made again, and new calls are counted without their arguments.
MOST_SIGNATURES = 50000
_PLAIN = Tensor, torch.nn.Parameter


@dataclass
class Calls:
    """The calls of an operator with the same arguments. `reason` says why PyTorch ran them."""

    operator: str
    arguments: str
    reason: str | None
    count: int = 0

    @property
    def taken(self) -> bool:
        return self.reason is None


class Report(list[Calls]):
    """A list that prints as a table."""

    def __str__(self) -> str:
        lines = []
        for title, taken in ("Taken", True), ("Left to PyTorch", False):
            rows = sorted((x for x in self if x.taken == taken), key=lambda x: -x.count)
            lines.append(f"{title}: {sum(x.count for x in rows)} calls")
            for x in rows:
                why = "" if taken else f": {x.reason}"
                lines.append(f"{x.count:8}  {x.operator}({x.arguments}){why}")
        return "\n".join(lines)

    __repr__ = __str__


class _Decision(NamedTuple):
    run: replays.Prepared | None
    calls: Calls


_decisions: dict[Hashable, _Decision] = {}
_counted: dict[tuple[str, str, str | None], Calls] = {}
_tuning.listeners.append(_decisions.clear)


def report(*, reset: bool = False) -> Report:
    """Tells which calls we took, which we left to PyTorch, and why. `reset` starts a new count."""
    found = Report(replace(each) for each in list(_counted.values()) if each.count)
    if reset:
        _decisions.clear()
        _counted.clear()
    return found


def _calls(operator: str, arguments: str, reason: str | None) -> Calls:
    key = operator, arguments, reason
    if key not in _counted and len(_counted) >= MOST_SIGNATURES:
        key = operator, "...", reason and "there are too many to tell apart"
    return _counted.setdefault(key, Calls(*key))


def _precisions(first: Tensor) -> tuple[str, str] | None:
    if type(first) in _PLAIN and first.dtype is torch.float32:
        precision = torch._C._get_fp32_precision_getter  # Far faster than `torch.backends`.
        return precision("cuda", "matmul"), precision("cuda", "conv")
    return None


def _text(x: object) -> str:
    if not isinstance(x, Tensor):
        return str(x)
    if type(x) not in _PLAIN:
        return type(x).__name__
    strides = "" if x.is_contiguous() else f" by {list(x.stride())}"
    misaligned = " misaligned" * bool(x.data_ptr() % 16)
    return f"{Framework.dtype_name(x.dtype)}{list(x.shape)}{strides}{misaligned}"


def _require_plain(x: Tensor) -> None:
    require(type(x) in _PLAIN, "it has a subclass of Tensor")
    require(not any(getattr(x, "names", ())), "it has named dimensions")


def is_timed(device: torch.device) -> bool:
    """Whether we know which calls are faster there. The emulator takes all that it can run."""
    if EMULATED:
        return bool(device.type == "cpu")
    has_kernels = device.type == "cuda" and "sm_90a" in build_info().targets
    return has_kernels and torch.cuda.get_device_capability(device) == (9, 0)


def _why_slower(offer: Offer, steps: replays.Steps, device: torch.device) -> str | None:
    if not is_timed(device):
        return "we have not been timed on this GPU: ck_device_ops.tune decides"
    if EMULATED:
        return None
    general = (f"only the general kernel {x.instance} takes it" for x, _ in steps if x.is_general)
    return offer.why_slower or next(general, None)


@torch.no_grad()  # type: ignore[misc]
def _decide(name: str, stand_in: StandIn, pytorch: Run, args: Any, kwargs: Any) -> _Decision:
    text = ", ".join([*map(_text, args), *(f"{key}={_text(x)}" for key, x in kwargs.items())])
    try:
        for x in *args, *kwargs.values():
            if isinstance(x, Tensor):
                _require_plain(x)
        require(args[0].numel(), "it is empty")
        offer = stand_in(*args, **kwargs)
        offer = offer if isinstance(offer, Offer) else Offer(offer)
        run, steps = replays.prepared(offer, args, kwargs)
    except (TypeError, ValueError) as error:
        return _Decision(None, _calls(name, text, str(error)))

    device = args[0].device
    call = f"{name}({text})" + "".join(f" {each}" for each in _precisions(args[0]) or ())
    times = races.stored(device, call)
    if times is None and _core.is_tuning():
        times = races.race(device, call, offer, pytorch, args, kwargs)
    why = _why_slower(offer, steps, device) if times is None else times.why_slower()
    if _core.is_batch_invariant():  # PyTorch's kernels are not.
        why = None
    return _Decision(None if why else run, _calls(name, text, why))


def routed(name: str, stand_in: StandIn, pytorch: Run) -> Callable[..., Any]:
    """The operator's kernel. Like `pytorch`, it takes the dispatch keys and then the arguments."""
    # The vendor's library decides a convolution's layout.
    uses_library = torch._C._get_mkldnn_enabled if EMULATED else torch._C._get_cudnn_enabled
    current_device, signature_of = replays.current_device, _core.signature

    def kernel(keys: object, *args: Any, **kwargs: Any) -> Any:
        settings = _precisions(args[0]), uses_library(), current_device()
        signature = name, settings, signature_of(args, kwargs)
        decision = _decisions.get(signature)
        if decision is None:
            if len(_decisions) >= MOST_SIGNATURES:
                _decisions.clear()
            peer = functools.partial(pytorch, keys)
            decision = _decisions[signature] = _decide(name, stand_in, peer, args, kwargs)
        run, calls = decision
        if run is not None:
            try:
                result = run(args, kwargs)
                calls.count += 1
                return result
            except (TypeError, ValueError) as error:  # Such as an `out` that overlaps.
                calls = _calls(name, calls.arguments, str(error))
        calls.count += 1
        return pytorch(keys, *args, **kwargs)

    # Dynamo would compile this function when a compiled one calls the operator eagerly.
    skip = torch._dynamo.types.FrameAction.SKIP
    strategy = torch._dynamo.types.FrameExecStrategy(skip, skip)
    torch._C._dynamo.eval_frame.set_code_exec_strategy(kernel.__code__, strategy)
    return kernel

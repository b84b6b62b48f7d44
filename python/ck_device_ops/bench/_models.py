"""Whole models, under the switch and compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import ck_device_ops.torch as ops

from ..torch._switch.stand_ins import STAND_INS
from ._clocks import Reading, synchronize, timed_alone
from ._measure import relative_error
from ._networks import Size
from ._rows import DEVICE, Case, Method, Result, Row
from ._settings import torch_settings
from ._workloads import WORKLOADS, Workload

# Rounding errors add up over the layers.
TOLERANCE = 0.05
WALL = Method("wall", rounds=5)


def calls_taken() -> int:
    return sum(each.count for each in ops.report() if each.taken)


class RoutedTimes(TorchDispatchMode):  # type: ignore[misc]
    """Times each operator that the switch routes, and notes whether we took it."""

    def __init__(self) -> None:
        super().__init__()
        self.readings: list[tuple[bool, Reading]] = []

    def __torch_dispatch__(
        self, operator: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        call = partial(operator, *args, **kwargs or {})
        if operator.name().removeprefix("aten::") not in STAND_INS:
            return call()
        before, results = calls_taken(), []
        reading = timed_alone(lambda: results.append(call()))
        self.readings.append((calls_taken() > before, reading))
        return results[0]


def peak_bytes(step: Callable[[], Any]) -> int:
    """With the weights and the input."""
    torch.cuda.reset_peak_memory_stats()
    step()
    return int(torch.cuda.max_memory_allocated())


def switch_facts(step: Callable[[], Any]) -> Result:
    ops.report(reset=True)
    with ops.enabled():
        step()
        with RoutedTimes() as timed:
            step()
        memory = peak_bytes(step) if DEVICE == "cuda" else None
    synchronize()
    times = [(is_ours, read()) for is_ours, read in timed.readings]
    facts: Result = {
        "share_taken": sum(time for is_ours, time in times if is_ours) / sum(t for _, t in times),
        "left_to_pytorch": {x.operator: x.reason for x in ops.report() if not x.taken},
    }
    if memory is not None:
        facts |= {"peak_bytes": memory, "peer_peak_bytes": peak_bytes(step)}
    return facts


def switch_case(workload: Workload, size: Size) -> Case:
    step, tolerance = workload.prepare(size), TOLERANCE
    if workload.trained:  # Some gradients are ill-conditioned, so PyTorch's own error is the scale.
        with torch_settings(tf32=False, cudnn_benchmark=False):
            in_float32 = step(autocast=False)
        tolerance = max(tolerance, 2 * relative_error(step(), in_float32))
    facts = switch_facts(step) | {"tolerance": tolerance}
    return Case([], step, {"PyTorch": step}, tolerance, facts, around_ours=ops.enabled)


def compiled_case(workload: Workload, size: Size) -> Case:
    torch.compiler.reset()
    step = workload.prepare(size)
    ours, peer = (torch.compile(step, backend=name) for name in ("ck_device_ops", "inductor"))
    return Case([], ours, {"torch.compile": peer}, TOLERANCE)


ROWS = [
    Row(section, each.name, partial(make, each, Size()), method=WALL, tf32=each.tf32)
    for section, make in (("models", switch_case), ("compiled", compiled_case))
    for each in WORKLOADS
    if section == "models" or not each.trained
]

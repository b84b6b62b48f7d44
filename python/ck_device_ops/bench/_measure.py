"""Checks and times one row. Contenders take turns, so that all meet the same clock speeds."""

import math
import statistics

import torch
from torch import Tensor

from .._core import cache_bytes
from ._clocks import TURNS, Reading, synchronize
from ._rows import DEVICE, Case, Function, Method, Result, Row
from ._settings import torch_settings


class MismatchError(RuntimeError):
    pass


def flatten(result: Tensor | list[Tensor]) -> Tensor:
    parts = result if isinstance(result, list) else [result]
    return torch.cat([part.flatten() for part in parts])


def relative_error(result: Tensor | list[Tensor], expected: Tensor | list[Tensor]) -> float:
    exact = flatten(expected).detach().double()
    return float((flatten(result).detach().double() - exact).norm() / exact.norm())


def check(case: Case) -> float:
    """Returns the largest relative error against a peer."""
    with case.around_ours():
        ours = flatten(case.ours())
    rounding = 0 if not ours.is_floating_point() else max(torch.finfo(ours.dtype).eps * 2, 1e-5)
    if case.expected is None:
        errors = {name: relative_error(ours, peer()) for name, peer in case.peers.items()}
    else:
        errors = {"PyTorch": relative_error(ours, case.expected)}
    for name, error in errors.items():
        if not error <= (case.tolerance or rounding):
            raise MismatchError(f"the relative error against {name} is {error:.3g}")
    return max(errors.values())


def operand_bytes(case: Case) -> int:
    """A broadcast element counts once."""
    return sum(
        x.itemsize * math.prod(n for n, stride in zip(x.shape, x.stride(), strict=True) if stride)
        for x in case.operands
    )


def workspace_bytes(function: Function) -> int:
    """The most memory that a call holds beyond its operands and its result."""
    torch.cuda.reset_peak_memory_stats()
    _result = function()
    return int(torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated())


def copies_beyond_cache(case: Case) -> int:
    return math.ceil(2 * cache_bytes() / operand_bytes(case))


def median_microseconds(cases: list[Case], method: Method) -> dict[str, float]:
    make_turn = TURNS[method.clock]
    turns = {name: make_turn([case.peers[name] for case in cases]) for name in cases[0].peers}
    with cases[0].around_ours():
        our_turn = make_turn([case.ours for case in cases])
    readings: dict[str, list[Reading]] = {name: [] for name in (*turns, "ours")}
    for _ in range(method.rounds):
        for name, turn in turns.items():
            readings[name].append(turn())
        with cases[0].around_ours():
            readings["ours"].append(our_turn())
    synchronize()
    return {
        name: round(statistics.median(read() for read in each), 3)
        for name, each in readings.items()
    }


def measure(row: Row) -> Result:
    # The check runs each peer first, so cuDNN has searched before a graph captures it.
    with torch_settings(tf32=row.tf32, cudnn_benchmark=True):
        case = row.make()
        result: Result = {"relative_error": check(case), "operand_bytes": operand_bytes(case)}
        copies = 1
        if DEVICE == "cuda" and row.method.clock == "device":
            result["workspace_bytes"] = workspace_bytes(case.ours)
            copies = min(copies_beyond_cache(case), row.method.most_copies)
        medians = median_microseconds([case, *(row.make() for _ in range(copies - 1))], row.method)

    peer = min(case.peers, key=medians.__getitem__)
    result |= {"peer": peer, "peer_us": medians[peer], "ours_us": medians["ours"]}
    result["ratio"] = medians[peer] / medians["ours"]
    if row.work:
        work, result["rate_unit"] = row.work
        result["rates"] = {name: work * 1e6 / median for name, median in medians.items()}
    return result | case.facts

"""Checks and times one row. Contenders take turns, so that all meet the same clock speeds."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from ._rows import Case, Function, Row

ROUNDS = 15
# Each turn on the device lasts about this long.
TURN_MICROSECONDS = 2000
# Too few to fill the queue of launches, which would make the host wait for the device.
HOST_CALLS = 200
# Problems so small that these fit the cache are bound by latency.
MOST_COPIES = 256

# Runs one turn, and returns a way to read its microseconds per call once the device is idle.
Turn = Callable[[], Callable[[], float]]


@dataclass(frozen=True)
class Timing:
    ours: float
    peer: float
    peer_name: str
    # Of every contender.
    medians: dict[str, float]

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    def rates(self, work: float, unit: str) -> str:
        each = (f"{name} {work * 1e6 / median:.0f}" for name, median in self.medians.items())
        return f"{', '.join(each)} {unit}"


class MismatchError(RuntimeError):
    pass


def flatten(result: Tensor | list[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in result]) if isinstance(result, list) else result


def check(case: Case) -> None:
    ours = flatten(case.ours())
    tolerance = 0 if not ours.is_floating_point() else max(torch.finfo(ours.dtype).eps * 2, 1e-5)
    for name, peer in case.peers.items():
        expected = flatten(peer()).flatten().double()
        error = float((ours.flatten().double() - expected).norm() / expected.norm())
        if not error <= (case.tolerance or tolerance):
            raise MismatchError(f"the relative error against {name} is {error:.3g}")


def timed_on_device(work: Callable[[], object], calls: int) -> Callable[[], float]:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    stop.record()
    return lambda: float(start.elapsed_time(stop)) * 1000 / calls


def device_turn(copies: list[Function]) -> Turn:
    """Replays a graph, so that the cost of launching stays out."""

    def capture(passes: int) -> Turn:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for function in copies * passes:
                function()
        graph.replay()
        return partial(timed_on_device, graph.replay, len(copies) * passes)

    one_pass = capture(1)
    rough = one_pass()
    torch.cuda.synchronize()
    passes = math.ceil(TURN_MICROSECONDS / (max(rough(), 1) * len(copies)))
    return one_pass if passes == 1 else capture(passes)


def host_turn(copies: list[Function]) -> Turn:
    function = copies[0]

    def turn() -> Callable[[], float]:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(HOST_CALLS):
            function()
        seconds = time.perf_counter() - start
        return lambda: seconds * 1e6 / HOST_CALLS

    return turn


def copies_beyond_cache(case: Case) -> int:
    cache = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
    copies: int = math.ceil(2 * cache / sum(operand.nbytes for operand in case.operands))
    return min(copies, MOST_COPIES)


def measure(row: Row) -> Timing:
    """Median microseconds of a call: on the host for the section "host", else on the device."""
    cases = [row.make()]
    check(cases[0])
    make_turn = host_turn
    if row.section != "host":
        make_turn = device_turn
        cases += [row.make() for _ in range(copies_beyond_cache(cases[0]) - 1)]

    turns = {name: make_turn([case.peers[name] for case in cases]) for name in cases[0].peers}
    turns["ours"] = make_turn([case.ours for case in cases])
    readings: dict[str, list[Callable[[], float]]] = {name: [] for name in turns}
    for _ in range(ROUNDS):
        for name, turn in turns.items():
            readings[name].append(turn())
    torch.cuda.synchronize()

    medians = {name: statistics.median(read() for read in readings[name]) for name in turns}
    peer = min(cases[0].peers, key=medians.__getitem__)
    return Timing(medians["ours"], medians[peer], peer, medians)

"""The ways to time a function, given one for each copy of its operands."""

import math
import time
from collections.abc import Callable
from functools import partial

import torch

from ._rows import DEVICE, Function

# About how long a turn lasts.
DEVICE_TURN_MICROSECONDS = 2000
WALL_TURN_MICROSECONDS = 20000
# Too few to fill the queue of launches, which would make the host wait for the device.
HOST_CALLS = 200
# The device stays busy for this long, while the host enqueues a call.
HEAD_START_CYCLES = 400_000

# Gives the microseconds per call, once the device is idle.
Reading = Callable[[], float]
Turn = Callable[[], Reading]

synchronize = torch.get_device_module(DEVICE).synchronize


def timed_on_device(work: Callable[[], object], calls: int) -> Reading:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    stop.record()
    return lambda: float(start.elapsed_time(stop)) * 1000 / calls


def timed_on_host(function: Callable[[], object], calls: int, *, wait: bool) -> Reading:
    synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        function()
    if wait:
        synchronize()
    seconds = time.perf_counter() - start
    return lambda: seconds * 1e6 / calls


def timed_alone(work: Callable[[], object]) -> Reading:
    """One call's time on the device, without the host's."""
    if DEVICE != "cuda":
        return timed_on_host(work, 1, wait=False)
    torch.cuda._sleep(HEAD_START_CYCLES)
    return timed_on_device(work, 1)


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
    synchronize()
    passes = math.ceil(DEVICE_TURN_MICROSECONDS / (max(rough(), 1) * len(copies)))
    return one_pass if passes == 1 else capture(passes)


def host_turn(copies: list[Function]) -> Turn:
    return partial(timed_on_host, copies[0], HOST_CALLS, wait=False)


def wall_turn(copies: list[Function]) -> Turn:
    rough = timed_on_host(copies[0], 1, wait=True)
    calls = math.ceil(WALL_TURN_MICROSECONDS / rough())
    return partial(timed_on_host, copies[0], calls, wait=True)


TURNS = {
    "device": device_turn if DEVICE == "cuda" else wall_turn,
    "host": host_turn,
    "wall": wall_turn,
}

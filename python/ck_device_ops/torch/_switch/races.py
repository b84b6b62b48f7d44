"""Times a call both ways, and keeps the times in a file beside the tuning file.

That file has a JSON object on each line. Processes only append to it, so none loses another's.
"""

import functools
import json
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ... import _core, _tuning
from ..._frameworks import EMULATED
from . import replays
from .stand_ins import Offer, Run

ROUNDS, CALLS = (1, 1) if EMULATED else (3, 10)


class Times(NamedTuple):
    ours_us: float
    pytorch_us: float

    def why_slower(self) -> str | None:
        if self.ours_us <= self.pytorch_us:
            return None
        return f"it won the race, in {self.pytorch_us:.1f} µs against {self.ours_us:.1f}"


def _file() -> str:
    tuning_file = os.fsdecode(_core.tuning_file())
    return tuning_file and tuning_file + ".pytorch"


def _device_name(device: torch.device) -> str:
    return "emulator" if EMULATED else str(torch.cuda.get_device_name(device))


@functools.cache
def _read(file: str) -> dict[tuple[str, str], Times]:
    found: dict[tuple[str, str], Times] = {}
    if not file or not Path(file).exists():
        return found
    lines = Path(file).read_text("utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                entry = json.loads(line)
                times = Times(*(float(entry[key]) for key in Times._fields))
                found[entry["device"], entry["call"]] = times
        except (KeyError, TypeError, ValueError) as error:
            raise RuntimeError(f"line {number} of {file} is damaged: delete it") from error
    return found


_tuning.listeners.append(_read.cache_clear)


def stored(device: torch.device, call: str) -> Times | None:
    known = _read(_file())
    return known.get((_device_name(device), call)) if known else None


def _microseconds(device: torch.device, function: Run) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize(device)
    start = time.perf_counter()
    for _ in range(CALLS):
        function()
    synchronize(device)
    return (time.perf_counter() - start) * 1e6 / CALLS


def race(
    device: torch.device, call: str, offer: Offer, pytorch: Run, args: Any, kwargs: dict[str, Any]
) -> Times:
    # A batch norm writes to its running statistics.
    args = [x.clone() if isinstance(x, Tensor) and x.dim() == 1 else x for x in args]
    for each in offer.run, pytorch:
        each(*args, **kwargs)  # We tune our instance, and cuDNN searches for its own.
    rounds: list[list[float]] = []

    def take_turns() -> None:
        ours = functools.partial(replays.prepared(offer, args, kwargs)[0], args, kwargs)
        contenders = ours, functools.partial(pytorch, *args, **kwargs)
        rounds.extend([_microseconds(device, f) for f in contenders] for _ in range(ROUNDS))

    _core.without_tuning(take_turns)
    times = Times(*(round(min(each), 2) for each in zip(*rounds, strict=True)))

    name = _device_name(device)
    _read(_file())[name, call] = times
    with Path(_file()).open("a") as file:
        # The first newline ends a last line that an editor left open.
        file.write("\n" + json.dumps({"device": name, "call": call, **times._asdict()}))
    return times

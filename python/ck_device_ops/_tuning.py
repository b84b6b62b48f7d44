"""Overriding the cost model's choices: by measured ones, or for batch invariance."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec

from . import _core

P = ParamSpec("P")

# Those who have decided something by these settings, and must decide again when they change.
listeners: list[Callable[[], None]] = []


@dataclass(frozen=True)
class Winner:
    """A problem as ckProfiler's arguments, the instance that ran it fastest, and its time."""

    problem: str
    instance: str
    microseconds: float


def _announce_change() -> None:
    for listener in listeners:
        listener()


def set_tuning_file(path: str | os.PathLike[str] | None) -> None:
    """Names the file whose winners all threads prefer, and to which `tune` adds.

    It need not exist. None restores the default: the file that CK_TUNING_FILE names, if any.
    Each call has the file read again.
    """
    _core.set_tuning_file("" if path is None else str(Path(path).absolute()))
    _announce_change()


def set_batch_invariant(is_invariant: bool) -> None:
    """Gives a row of a GEMM, a norm or a softmax, and a sequence of attention, the same bits
    whatever else is in the batch. It holds for all threads, and no tuning file counts meanwhile.
    """
    _core.set_batch_invariant(bool(is_invariant))
    _announce_change()


def tune(function: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> list[Winner]:
    """Calls `function(*args, **kwargs)` once, and tunes each operation that runs meanwhile.

    The function may be one of this package, as in `tune(gemm, a, b)`, or a whole model. For each
    problem that the tuning file lacks, every instance that accepts it is timed, and the fastest
    whose results are right is stored. Operations that name their instance are left alone. After
    `ck_device_ops.torch.enable()`, each call also races PyTorch's kernel.

    Returns:
        The winner of each distinct problem, in the order in which they first ran.

    Raises:
        ValueError: Neither `set_tuning_file` nor CK_TUNING_FILE has named a file.
        RuntimeError: The file is damaged or cannot be written, or `tune` is already running.
    """
    _core.start_tuning()
    _announce_change()
    try:
        function(*args, **kwargs)
    finally:
        winners = _core.stop_tuning()
        _announce_change()
    return list({winner[0]: Winner(*winner) for winner in winners}.values())

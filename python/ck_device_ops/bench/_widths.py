"""The section "rows": norms and softmax at many widths, against the streaming ceiling."""

import math
from dataclasses import replace
from functools import partial

import torch

from ._call import Call, replay_case
from ._call_builders import CHANNELS_LAST, group_norm, norm, softmax
from ._rows import QUICK, Case, Row

# 64 MiB of bfloat16.
LEAST_ELEMENTS = 2**25
GROUPS = 32
POWERS_OF_TWO = [2**power for power in range(6, 19)]
OTHER_EVEN = [48, 96, 200, 768, 1280, 5120, 12288, 49152, 151936]
ODD = [49, 197, 1023, 4097, 16383, 50257, 262143]


def calls_of(width: int, elements: int = LEAST_ELEMENTS) -> dict[str, Call]:
    """The width of a group norm is that of a group: its channels times the pixels."""
    count, channels = math.ceil(elements / width), math.gcd(width, 8)
    images = math.ceil(count / GROUPS), GROUPS * channels, width // channels
    return {
        "layer-norm": norm("layer", (count, width)),
        "rms-norm": norm("rms", (count, width)),
        "softmax": softmax((count, width)),
        "group-norm": group_norm(images, GROUPS, "bfloat16"),
        "group-norm-channels-last": group_norm(images, GROUPS, "bfloat16", CHANNELS_LAST),
    }


def against_streaming(call: Call) -> Case:
    """The ceiling is the faster of a copy and a negation of the input."""
    case = replay_case(call)
    x = case.operands[0]
    peers = {"copy": x.clone, "negation": partial(torch.neg, x)}
    return replace(case, peers=peers, expected=case.peers[call.operator]())


def rows() -> list[Row]:
    found = (
        Row(f"rows/{part}", f"{part}-of-{width}", partial(against_streaming, call), method=QUICK)
        for width in sorted([*POWERS_OF_TWO, *OTHER_EVEN, *ODD])
        for part, call in calls_of(width).items()
    )
    return sorted(found, key=lambda row: row.section)

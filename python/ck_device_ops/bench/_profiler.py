"""The section "instances": our best instance against its peer, through `ckProfiler --peer`."""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ._gemm import BF16_SHAPES
from ._rows import Result, lengths_of

LARGE: list[tuple[int, ...]] = [(3840, 4096, 4096), (8192, 8192, 8192)]
OUTPUT_TYPES = {"f8": "bf16", "bf8": "bf16", "i8": "i32"}
ROW_COMMANDS = {"layer-norm": "norm", "rms-norm": "norm --kind rms", "softmax": "softmax"}


@dataclass(frozen=True)
class Command:
    section: str
    name: str
    arguments: list[str]


def gemm(part: str, shape: tuple[int, ...], dtype: str = "bf16", layout: str = "tn") -> Command:
    m, n, k = shape
    arguments = f"gemm --dtype {dtype} --layout {layout} -m {m} -n {n} -k {k}".split()
    if dtype in OUTPUT_TYPES:
        arguments += ["--dtype-c", OUTPUT_TYPES[dtype]]
    return Command(f"instances/{part}", f"{m}x{n}x{k}-{dtype}-{layout}", arguments)


def bandwidth_row(section: str, name: str, shape: str, command: str) -> Command:
    arguments = [*command.split(), "--dtype", "bf16", "--length", shape.replace("x", ",")]
    return Command(section, f"{name}-{shape}", arguments)


def bandwidth_rows() -> list[Command]:
    """Their peer is the streaming ceiling."""
    matrix_commands = ROW_COMMANDS | {"transpose": "elementwise --order 1,0"}
    vectors = "gamma=bf16:1x32x16x1/beta=bf16:1x32x16x1"
    others = [
        ("add-rms-int8", "16384x4096", "norm --kind rms --residual --quantize i8"),
        ("reduce-rows", "16384x4096", "reduce --reduce 1"),
        ("reduce-columns", "16384x4096", "reduce --reduce 0"),
        ("reduce-all", "16384x4096", "reduce --reduce 0,1"),
        ("add", "16384x4096", "elementwise --function add"),
        ("gelu", "16384x4096", "elementwise --function fast_gelu"),
        ("max-pool", "128x64x112x112", "pool --wsize 3"),
        ("average-pool", "128x64x112x112", "pool --function average --pad1 0 --pad2 0"),
        ("group-norm", "32x64x64x32x16", "groupnorm"),
        ("group-norm-nchw", "32x32x16x4096", f"norm --reduce 2,3 --fields {vectors}"),
        ("batch-norm", "128x56x56x256", "bnorm_fwd"),
        ("batch-norm-inference", "128x56x56x256", "bnorm_infer"),
        ("softmax", "4x16777216", "softmax"),
    ]
    odd = [("layer-norm", "16384x4095"), ("softmax", "1024x50257"), ("transpose", "16383x4097")]
    return [
        *(
            bandwidth_row("instances/matrices", name, shape, command)
            for name, command in matrix_commands.items()
            for shape in ("16384x4096", "65536x768", "2048x32768")
        ),
        *(bandwidth_row("instances/bandwidth", *row) for row in others),
        *(
            bandwidth_row("instances/odd", name, shape, matrix_commands[name])
            for name, shape in odd
        ),
    ]


def standard_rows() -> list[Command]:
    even = ",".join(str(round(1 + group * 1023 / 15)) for group in range(16))
    skewed = ",".join(str(round(1024 ** (group / 15))) for group in range(16))
    batched = "batched_gemm --dtype bf16 -m 512 -n 512 -k 512 --batch 64"
    grouped = "grouped_gemm --dtype bf16 -n 4096 -k 4096 -m"
    return [
        *(gemm("bf16", lengths_of(shape)) for shape in BF16_SHAPES.split()),
        *(gemm("layouts", LARGE[0], layout=layout) for layout in ("tt", "nt", "nn")),
        gemm("layouts", LARGE[0], "f16"),
        gemm("unaligned", (4095, 4097, 4099)),
        *(gemm("8-bit", shape, dtype) for dtype in ("f8", "i8") for shape in LARGE),
        *(gemm("wide", shape, dtype) for dtype in ("f32", "f64") for shape in LARGE),
        Command("instances/batched", "64-batches-512x512x512", batched.split()),
        Command("instances/grouped", "16-groups-even-4096x4096", [*grouped.split(), even]),
        Command("instances/grouped", "16-groups-skewed-4096x4096", [*grouped.split(), skewed]),
        *bandwidth_rows(),
    ]


def extra_row(text: str) -> Command:
    match = re.fullmatch(r"(\d+)x(\d+)x(\d+)(?:-(\w+))?(?:-([tn]{2}))?", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not MxNxK[-TYPE[-LAYOUT]]")
    shape = (int(match[1]), int(match[2]), int(match[3]))
    return gemm("shapes", shape, match[4] or "bf16", match[5] or "tn")


def measure(profiler: Path, row: Command, verify: str) -> Result:
    """Raises RuntimeError unless every instance passed."""
    command = [str(profiler.resolve()), *row.arguments, "--peer", "--json", "--verify", verify]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(run.stdout) if run.stdout else {}
    if run.returncode != 0:
        trials = report.get("instances", []) + report.get("peers", [])
        wrong = [f"{trial['name']}: {trial['mismatch']}" for trial in trials if "mismatch" in trial]
        raise RuntimeError(run.stderr.strip() or next(iter(wrong), f"exit code {run.returncode}"))
    ours, peer = report["best"], report["best_peer"]
    rate, unit = (ours["tflops"], "TFLOP/s") if ours["tflops"] else (ours["gb_per_s"], "GB/s")
    return {
        "device": report["device"],
        "instance": ours["name"],
        "peer": peer["name"],
        "peer_us": peer["ms"] * 1000,
        "ours_us": ours["ms"] * 1000,
        "ratio": report["ratio"],
        "rates": {"ours": rate},
        "rate_unit": unit,
    }

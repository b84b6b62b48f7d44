#!/usr/bin/env python3
"""Checks the machine code of every AMD kernel for what the emulator cannot see."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from amd_targets import family_of
from code_objects import Kernel, read_kernels


@dataclass(frozen=True)
class Instructions:
    """Those of a family, as regular expressions."""

    # By operand type. 8-bit floats that are absent are widened to bf16.
    multiply: dict[str, str]
    # What the compiler makes of fences with the scope "agent". Where one L2 cache serves the whole
    # device, a release only waits for the stores.
    release: str
    acquire: str
    # What every atomic must carry.
    atomic_scope: str = ""


def mfma(sums: str, small_depth: int, operands: str) -> str:
    return rf"v_mfma_{sums}_(16x16x{small_depth}|32x32x{small_depth // 2})_?{operands}"


CDNA = {
    "f64": mfma("f64", 4, "f64"),
    "f32": mfma("f32", 4, "f32"),
    "f16": mfma("f32", 16, "f16"),
    "bf16": mfma("f32", 16, "bf16"),
}
RDNA = {
    "f64": r"v_fma_f64",
    "f32": r"v_(dual_)?fmac?_f32",
    "f16": r"v_wmma_f32_16x16x16_f16",
    "bf16": r"v_wmma_f32_16x16x16_bf16",
    "i8": r"v_wmma_i32_16x16x16_iu8",
}
BY_FAMILY = {
    "gfx908": Instructions(
        CDNA | {"f64": RDNA["f64"], "bf16": mfma("f32", 8, "bf16"), "i8": mfma("i32", 16, "i8")},
        release=r"s_waitcnt vmcnt\(0\)",
        acquire=r"buffer_wbinvl1_vol",
    ),
    "gfx90a": Instructions(
        CDNA | {"i8": mfma("i32", 16, "i8")},
        release=r"s_waitcnt vmcnt\(0\)",
        acquire=r"buffer_wbinvl1_vol",
    ),
    "gfx942": Instructions(
        CDNA
        | {
            "i8": mfma("i32", 32, "i8"),
            "f8_fnuz": mfma("f32", 32, "fp8_fp8"),
            "bf8_fnuz": mfma("f32", 32, "bf8_bf8"),
        },
        release=r"buffer_wbl2 .*sc1",
        acquire=r"buffer_inv .*sc1",
    ),
    "gfx950": Instructions(
        CDNA
        | {
            "f16": mfma("f32", 32, "f16"),
            "bf16": mfma("f32", 32, "bf16"),
            "i8": mfma("i32", 64, "i8"),
            "f8_ocp": mfma("f32", 32, "fp8_fp8"),
            "bf8_ocp": mfma("f32", 32, "bf8_bf8"),
        },
        release=r"buffer_wbl2 .*sc1",
        acquire=r"buffer_inv .*sc1",
    ),
    "gfx11": Instructions(RDNA, release=r"s_waitcnt_vscnt null, 0x0$", acquire=r"buffer_gl1_inv"),
    "gfx12": Instructions(
        RDNA
        | {"f8_ocp": r"v_wmma_f32_16x16x16_fp8_fp8", "bf8_ocp": r"v_wmma_f32_16x16x16_bf8_bf8"},
        release=r"s_wait_storecnt(_dscnt)? 0x0$",
        acquire=r"global_inv scope:SCOPE_(DEV|SYS)",
        atomic_scope=r"scope:SCOPE_(DEV|SYS)",
    ),
}

HAVE_SMFMAC = ("gfx942", "gfx950")

# In the order of ck_tile::DataType.
WIDE_TYPES = ("f64", "f32", "tf32", "f16", "bf16", "i32")
DATA_TYPES = (*WIDE_TYPES, "i8", "f8_ocp", "bf8_ocp", "f8_fnuz", "bf8_fnuz", "i4", "e2m1", "e8m0")

# These have many arguments, and may keep scalars in the lanes of one vector register.
RICH_IN_SCALARS = re.compile(
    r"::(RowKernel|MapKernel|Topk|MoeSorting|ListedSteps|FusedGroups|Attention"
    r"|CommonEpilogue|GatedGemm|ExpertGemm|ImplicitGemm|DirectConv)"
)
SCALARS_IN_LANES = 64
# On gfx908 half of a wave's registers are AGPRs, and the compiler spills to those first.
VECTORS_IN_AGPRS = 16

ATOMIC = re.compile(r"(global|flat|buffer)_atomic_")
WRITE = re.compile(r"(global|flat|buffer)_(store|atomic)_")
# An integer addition whose result is used.
COUNTER = re.compile(r"\w+_atomic_(add|sub|inc)(_u32)? .*(glc|sc0|TH_ATOMIC_RETURN)")


def expected_multiply(kernel: Kernel) -> str | None:
    """The instruction that the types in a GEMM's name call for."""
    types = re.search(r"GemmTypes\{(.*?)\}", kernel.name)
    if types is None:
        return None
    # A symbol leaves out trailing fields that are zero.
    codes = [*map(int, re.findall(r"\d+", types[1])), 0, 0, 0, 0]
    a, compute = DATA_TYPES[codes[0]], DATA_TYPES[codes[3]]
    family = family_of(kernel.target).name
    multiply = BY_FAMILY[family].multiply
    if re.search(r"::SparseGemm<.*Access\)1", kernel.name) and family in HAVE_SMFMAC:
        return rf"v_smfmac_f32_16x16x32_{compute}"
    if "f8" in compute and (a in WIDE_TYPES or compute not in multiply):
        return multiply["bf16"]
    return multiply["f32" if compute == "tf32" else compute]


def counts_before_release(code: list[str], release: str) -> bool:
    """Whether some path leads from a global write to a counter without passing a release."""
    labels = {line[:-1]: at for at, line in enumerate(code) if line.endswith(":")}
    pending = [
        at + 1 for at, line in enumerate(code) if WRITE.match(line) and not COUNTER.match(line)
    ]
    visited = set()
    while pending:
        at = pending.pop()
        if at in visited or at == len(code) or re.match(release, code[at]):
            continue
        visited.add(at)
        if COUNTER.match(code[at]):
            return True
        if branch := re.match(r"s_c?branch\w* (L\d+)", code[at]):
            pending.append(labels[branch[1]])
        if not code[at].startswith(("s_branch", "s_endpgm", "s_setpc")):
            pending.append(at + 1)
    return False


def loads_lane_by_lane(code: list[str]) -> bool:
    """Whether a buffer load is repeated for each value that the lanes have of its descriptor."""
    return any(
        load.startswith("buffer_load") and re.match(r"s_xor_b\d+ exec", after)
        for load, after in pairwise(code)
    )


def has(kernel: Kernel, instruction: str | re.Pattern[str]) -> bool:
    return any(map(re.compile(instruction).match, kernel.code))


def faults(kernel: Kernel) -> Iterator[str]:
    family = family_of(kernel.target)
    target = BY_FAMILY[family.name]
    if (multiply := expected_multiply(kernel)) and not has(kernel, multiply):
        yield f"lacks the instruction {multiply}"
    uses_agprs = family.name == "gfx908" and "::RowKernel" in kernel.name
    if kernel.spilled_vgprs > (VECTORS_IN_AGPRS if uses_agprs else 0):
        yield f"spills {kernel.spilled_vgprs} vector registers"
    if kernel.spilled_sgprs > (SCALARS_IN_LANES if RICH_IN_SCALARS.search(kernel.name) else 0):
        yield f"spills {kernel.spilled_sgprs} scalar registers"
    if kernel.scratch_bytes:
        yield f"uses {kernel.scratch_bytes} bytes of scratch"
    if kernel.reads_dispatch_packet:
        yield "reads the dispatch packet, which lies in host memory"
    if loads_lane_by_lane(kernel.code):
        yield "loads through a descriptor in vector registers"
    if kernel.lds_bytes > family.lds_bytes:
        yield f"needs {kernel.lds_bytes} bytes of LDS, of {family.lds_bytes}"
    if not all(re.search(target.atomic_scope, line) for line in filter(ATOMIC.match, kernel.code)):
        yield "has an atomic without device scope"
    if has(kernel, COUNTER):
        if counts_before_release(kernel.code, target.release):
            yield "arrives at a counter without a device-scope release"
        if not has(kernel, target.acquire):
            yield "arrives at a counter without a device-scope acquire"
    elif re.search(r"::Gemm<.*Reduction\)[1-9]", kernel.name):
        yield "adds partial sums itself, but has no counter"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "binary", type=Path, help="a library, object file or cache entry with HIP kernels"
    )
    binary = parser.parse_args().binary
    if not binary.is_file():
        parser.error(f"{binary} is not a file")

    audited: Counter[str] = Counter()
    faulty: Counter[str] = Counter()
    for kernel in read_kernels(binary):
        audited[kernel.target] += 1
        if found := list(faults(kernel)):
            faulty[kernel.target] += 1
            print(f"{kernel.target}: {kernel.short_name}", *found, sep="\n  ")
    for target, count in sorted(audited.items()):
        print(f"{target}: {faulty[target]} of {count} kernels are faulty")
    if not audited:
        print(f"{binary} holds no AMD kernel")
    return 1 if faulty or not audited else 0


if __name__ == "__main__":
    sys.exit(main())

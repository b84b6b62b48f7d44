#!/usr/bin/env python3
"""Runs clang-tidy on configured build folders: host code once, and device code for each vendor.

clang-tidy cannot use their compile commands as they are. It does not understand nvcc's, and of
HIP's it checks only the host pass.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from amd_targets import FAMILIES

ROOT = Path(__file__).resolve().parent.parent
# The system's headers, not those that came with clang. Warnings are left to the real compilers.
COMMON_FLAGS = [
    "-std=c++20",
    "-w",
    "--sysroot=/",
    "--gcc-toolchain=/usr",
    "--target=x86_64-linux-gnu",
]
Job = tuple[Path, list[str]]


def preprocessor_flags(command: list[str]) -> Iterator[str]:
    words = iter(command)
    for word in words:
        if word == "-isystem":
            word += next(words)
        if word.startswith(("-I", "-D", "-isystem")) and word != "-isystem/usr/include":
            yield word.replace("-isystem=", "-isystem")


def hip_flags(target: str) -> list[str]:
    # HIP's headers use this macro, which clang 22 no longer defines.
    wave_size = f"-D__AMDGCN_WAVEFRONT_SIZE={64 if target.startswith('gfx9') else 32}"
    return ["-xhip", "--cuda-device-only", "-nogpulib", f"--offload-arch={target}", wave_size]


def cuda_flags(nvcc: str, stubs: Path) -> list[str]:
    cuda = Path(nvcc).resolve().parent.parent
    # clang includes this header, which CUDA 13 no longer has.
    (stubs / "texture_fetch_functions.h").touch()
    return [
        *("-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90a", "-Wno-unknown-cuda-version"),
        *(f"--cuda-path={cuda}", f"-isystem{cuda}/include/cccl", f"-isystem{stubs}"),
    ]


def jobs_of(builds: list[Path], stubs: Path) -> Iterator[Job]:
    seen = set()
    for build in map(Path.resolve, builds):
        entries = json.loads((build / "compile_commands.json").read_text())
        commands = {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}
        generated = {s: s.relative_to(build) for s in commands if s.is_relative_to(build)}
        # CMake itself writes the sources of unity builds.
        targets = [path for path in generated.values() if "Unity" not in path.parts]
        subprocess.run(["ninja", "-C", build, *targets], check=True)
        for source, command in commands.items():
            if command[0].endswith("nvcc"):
                language = cuda_flags(command[0], stubs)
            elif "hip" in command:
                language = hip_flags("gfx942")
            else:
                language = ["-xc++"]
            if (key := (generated.get(source, source), language[0])) not in seen:
                seen.add(key)
                yield source, [*language, *preprocessor_flags(command)]
    # Only this header's code differs between AMD's families.
    for family in FAMILIES:
        flags = [*hip_flags(family.processors[0]), "-nogpuinc", f"-I{ROOT}/include"]
        yield ROOT / "include/ck_tile/arch/arch.hpp", flags


def passes(job: Job) -> bool:
    source, flags = job
    tidy = ["clang-tidy-22", f"--config-file={ROOT}/.clang-tidy"]
    command = [*tidy, "--quiet", str(source), "--", *COMMON_FLAGS, *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(shlex.join(command), result.stdout, result.stderr, sep="\n", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path)
    parser.add_argument("--only", default="", help="check only the files whose path holds this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as stubs:
        jobs = [j for j in jobs_of(arguments.builds, Path(stubs)) if arguments.only in str(j[0])]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            failed = list(pool.map(passes, jobs)).count(False)
    print(f"clang-tidy: {failed} of {len(jobs)} runs found a fault")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

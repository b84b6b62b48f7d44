#!/usr/bin/env python3
"""Prints the figures of a folder that script/build_report built. It fails on a missed goal."""

import argparse
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fingerprints import Fingerprint, amd_fingerprints, nvidia_fingerprints

LOADS = 11


class Figure(NamedTuple):
    what: str
    value: float
    goal: int
    unit: str = ""
    note: str = ""
    at_least: bool = False

    def is_met(self) -> bool:
        return self.value >= self.goal if self.at_least else self.value <= self.goal

    def __str__(self) -> str:
        value = f"{self.value:.1f}" if isinstance(self.value, float) else self.value
        goal = f"{'>=' if self.at_least else '<='} {self.goal} {self.unit}"
        verdict = "met" if self.is_met() else "MISSED"
        return f"{self.what:41}{value:>7} {self.unit:5}{goal:12}{verdict:8}{self.note}".rstrip()


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    source: str


def read_usage(log: Path) -> Iterator[Usage]:
    for line in log.read_text().splitlines():
        user, system, kibibytes, command = line.split(",", 3)
        source = command.partition(" -c ")[2].partition(" -o ")[0]
        yield Usage(float(user) + float(system), int(kibibytes) * 1024 / 1e6, Path(source).name)


def cost_figures(usage: Path) -> Iterator[Figure]:
    [build] = read_usage(usage / "build")
    files = list(read_usage(usage / "library_files"))
    slowest = max(files, key=lambda file: file.seconds)
    largest = max(files, key=lambda file: file.megabytes)
    yield Figure("build, CPU time", build.seconds / 60, 60, "min", f"{len(files)} files")
    yield Figure("slowest file, CPU time", slowest.seconds, 90, "s", slowest.source)
    yield Figure("largest file, peak memory", largest.megabytes, 2000, "MB", largest.source)


def load_figure(program: Path) -> Figure:
    """From the start of a client's process to its end."""
    milliseconds = []
    for _ in range(LOADS):
        start = time.perf_counter()
        listed = int(subprocess.check_output([program]))
        milliseconds.append(1000 * (time.perf_counter() - start))
    note = f"{listed} instances; median of {LOADS} runs, the first {milliseconds[0]:.0f} ms"
    return Figure("load and list one factory", statistics.median(milliseconds), 100, "ms", note)


def names_by_code(kernels: Iterable[Fingerprint]) -> dict[str, list[list[str]]]:
    """For each target, the names of the kernels that have each distinct code."""
    targets: dict[str, dict[bytes, list[str]]] = defaultdict(lambda: defaultdict(list))
    for kernel in kernels:
        targets[kernel.target][kernel.digest].append(kernel.name)
    return {target: list(codes.values()) for target, codes in sorted(targets.items())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build.resolve()
    if not (build / "usage/complete").exists():
        parser.error(f"script/build_report has not built {build}")
    option = r"^(CK_PLATFORM|GPU_TARGETS|CK_INSTANCES|CK_OPS|DTYPES):\w+=(.+)"
    options = dict(re.findall(option, (build / "CMakeCache.txt").read_text(), re.MULTILINE))
    library = build / "lib/libck_device_ops.so"
    read = amd_fingerprints if options["CK_PLATFORM"] == "amd" else nvidia_fingerprints
    codes = names_by_code(read(library))
    if not codes:
        sys.exit(f"{library} holds no kernel")

    figures = []
    for target, groups in codes.items():
        repeats = sum(len(names) - 1 for names in groups)
        figures += [
            Figure(f"distinct kernels, {target}", len(groups), 2000, at_least=True),
            Figure("kernels that repeat another's code", repeats, 0),
        ]
    figures += [
        *cost_figures(build / "usage"),
        Figure(library.name, library.stat().st_size / 1e6, 60, "MB"),
        load_figure(build / "bin/list_factory"),
    ]
    print(*(f"{name}={value}" for name, value in options.items()))
    print(*figures, sep="\n")

    twins = [
        "\n  ".join([target, *names])
        for target, groups in codes.items()
        for names in groups
        if len(names) > 1
    ]
    if twins:
        listing = build / "same_code.txt"
        with listing.open("w") as file:
            subprocess.run(
                ["c++filt", "--no-params"],
                input="\n".join(twins) + "\n",
                stdout=file,
                text=True,
                check=True,
            )
        print(f"The kernels with the same code are listed in {listing}")
    return 0 if all(figure.is_met() for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Digests of the machine code of a library's kernels, which are equal where the code is."""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from code_objects import read_kernels

PADDING = ("s_nop 0", "s_code_end", "...")


class Fingerprint(NamedTuple):
    target: str
    digest: bytes
    name: str


def without_position(code: list[str]) -> str:
    """Leaves out what depends on a kernel's place in its file."""
    labels: dict[str, str] = {}
    end = len(code)
    while code[end - 1] in PADDING:
        end -= 1
    text = "\n".join(code[:end])
    text = re.sub(r"\bL\d+\b", lambda label: labels.setdefault(label[0], f"L{len(labels)}"), text)
    distance = r"(s_getpc_b64.*\n(?:s_(?:sext|wait|delay).*\n)*)s_add.*\n((?:s_wait.*\n)?)s_add.*"
    return re.sub(distance, r"\1\2", text)


def amd_fingerprints(library: Path) -> Iterator[Fingerprint]:
    for kernel in read_kernels(library):
        digest = hashlib.sha256(without_position(kernel.code).encode()).digest()
        yield Fingerprint(kernel.target, digest, kernel.name)


def nvidia_fingerprints(library: Path) -> Iterator[Fingerprint]:
    """A cubin has a section for each kernel, so nothing needs disassembling."""
    with tempfile.TemporaryDirectory() as folder:
        extract: list[str | Path] = ["cuobjdump", "--extract-elf", "all", library.resolve()]
        subprocess.run(extract, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        for cubin in sorted(Path(folder).iterdir()):
            contents = cubin.read_bytes()
            sections = subprocess.run(
                ["readelf", "--sections", "--wide", cubin],
                capture_output=True,
                text=True,
                check=True,
            ).stdout
            for name, start, size in re.findall(
                r"\] \.text\.(\S+) +\w+ +\w+ (\w+) (\w+)", sections
            ):
                code = contents[int(start, 16) : int(start, 16) + int(size, 16)]
                yield Fingerprint(cubin.suffixes[-2][1:], hashlib.sha256(code).digest(), name)

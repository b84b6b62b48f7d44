"""The families of AMD processors, from the table that the build reads."""

from dataclasses import dataclass
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "cmake/amd_targets.txt"


@dataclass(frozen=True)
class Family:
    name: str
    lds_bytes: int
    processors: list[str]


FAMILIES = [
    Family(name, int(lds_kib) * 1024, processors)
    for name, _, lds_kib, _, _, *processors in (
        line.split() for line in TABLE.read_text().splitlines() if line.startswith("gfx")
    )
]


def family_of(target: str) -> Family:
    """The target may have suffixes, as gfx942:xnack- has."""
    for family in FAMILIES:
        if target.partition(":")[0] in family.processors:
            return family
    raise SystemExit(f"{target} is not a target of this library")

"""What this build of the library holds."""

from dataclasses import dataclass

from . import _core


@dataclass(frozen=True)
class BuildInfo:
    """The library's version, its platform ("amd", "nvidia" or "emu") and its GPU targets."""

    version: str
    platform: str
    targets: tuple[str, ...]


def build_info() -> BuildInfo:
    """Says what the package was built for. Needs no GPU."""
    version, platform, targets = _core.build_info()
    return BuildInfo(version, platform, tuple(targets.split(",")))


def instances(operation: str | None = None) -> list[str]:
    """Returns the names of all instances, or of those of one operation. Needs no GPU.

    Raises:
        ValueError: This build has no such operation.
    """
    listed = _core.instances()
    operations = sorted({its_operation for _, its_operation in listed})
    if operation is not None and operation not in operations:
        raise ValueError(f"this build has no operation {operation!r}, only {', '.join(operations)}")
    return [name for name, its_operation in listed if operation in (None, its_operation)]

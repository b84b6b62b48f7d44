"""Gives pip the version, such as 0.2.0+amd, so that no wheel passes for another platform's."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def dynamic_metadata(settings: object, project: object) -> dict[str, str]:
    [release] = re.findall(r"project\(\w+ VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    command = ["bash", "-c", "source script/common.sh && chosen_preset"]
    preset = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if preset.returncode != 0:
        raise SystemExit(preset.returncode)  # The script has said why.
    return {"version": f"{release}+{preset.stdout.strip()}"}

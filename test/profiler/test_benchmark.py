"""Runs script/benchmark on a stand-in for ckProfiler whose ratio is M / 1024."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "script" / "benchmark"
STAND_IN = """
import json, sys
m = int(sys.argv[sys.argv.index("-m") + 1].split(",")[-1])
if m == 13:
    sys.exit("ckProfiler: unlucky")
best, peer = {"name": "ours", "ms": 1, "tflops": 9}, {"name": "theirs", "ms": m / 1024}
json.dump(
    {"device": "Card", "best": best, "best_peer": peer, "ratio": m / 1024, "argv": sys.argv[1:]},
    sys.stdout,
)
"""


class Benchmark(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="with space ")
        self.addCleanup(folder.cleanup)
        self.saved = Path(folder.name, "raw.json")
        self.profiler = Path(folder.name, "ckProfiler")
        self.profiler.write_text(f"#!{sys.executable}{STAND_IN}")
        self.profiler.chmod(0o700)

    def run_script(self, *arguments):
        command = [sys.executable, SCRIPT, *arguments, "--profiler", self.profiler]
        return subprocess.run(
            [*command, "--json", self.saved], capture_output=True, text=True, check=False
        )

    def test_table_and_summary(self):
        result = self.run_script("512x*", "2048x2048x2048-BF16-tn", "*-even-*")
        self.assertEqual(result.returncode, 0, result.stderr)
        row = "| 512x4096x4096-bf16-tn | 500.0 | 1000.0 | 9 TFLOP/s | 0.500 | `ours` | theirs |"
        self.assertIn(row, result.stdout)
        self.assertIn("On Card.", result.stdout)
        self.assertIn("| bf16 | 2 | 1.000 | 0.500 | 512x4096x4096-bf16-tn |", result.stdout)
        arguments = json.loads(self.saved.read_text())["16-groups-even-4096x4096"]["argv"]
        rows = arguments[arguments.index("-m") + 1].split(",")
        self.assertEqual((len(rows), rows[0], rows[-1]), (16, "1", "1024"))

    def test_a_failed_row_does_not_stop_the_rest(self):
        result = self.run_script("--shape", "13x8x8", "1024x8x8-i8-nn")
        self.assertEqual(result.returncode, 1)
        self.assertIn("| failed | ckProfiler: unlucky |", result.stdout)
        saved = json.loads(self.saved.read_text())
        self.assertEqual(list(saved), ["13x8x8-bf16-tn", "1024x8x8-i8-nn"])
        self.assertEqual(
            " ".join(saved["1024x8x8-i8-nn"]["argv"]),
            "gemm --dtype i8 --layout nn -m 1024 -n 8 -k 8 --dtype-c i32 --peer --json --verify on",
        )

    def test_bad_input_is_named(self):
        for arguments in (["nonesuch"], ["--shape", "12x34"]):
            result = self.run_script(*arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(repr(arguments[-1]), result.stderr)


if __name__ == "__main__":
    unittest.main()

"""The benchmark's rows, recorder and driver, on tiny problems. No test reads a time."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from unittest import mock

from torch_support import DEVICE, torch

# isort: split
from ck_device_ops.bench import _call_builders as build
from ck_device_ops.bench import _calls, _cliffs, _driver, _host, _measure, _models, _widths, record
from ck_device_ops.bench._call import replay_row
from ck_device_ops.bench._counterparts import run_counterpart
from ck_device_ops.bench._networks import Network, Size
from ck_device_ops.bench._operand import Operand
from ck_device_ops.bench._report import report
from ck_device_ops.bench._rows import Case, Method, Row
from ck_device_ops.bench._workloads import Workload

nn, functional = torch.nn, torch.nn.functional

# Its ratio is M / 1024, and it names its arguments as the instance.
PROFILER = """
import json, sys
m = int(sys.argv[sys.argv.index("-m") + 1].split(",")[-1])
if m == 13:
    sys.exit("ckProfiler: un|lucky")
best = {"name": " ".join(sys.argv[1:]), "ms": 1, "tflops": 9}
peer = {"name": "theirs", "ms": m / 1024}
json.dump({"device": "Card", "best": best, "best_peer": peer, "ratio": m / 1024}, sys.stdout)
"""


def tiny_network(size):
    # The maximum comes first: after a rounding, it could pick other elements for each side.
    pools = nn.MaxPool2d(3, 1, 1), nn.AvgPool2d(3, 1, 1)
    images = nn.Conv2d(8, 8, 4), nn.BatchNorm2d(8), nn.ConvTranspose2d(8, 8, 2), nn.GroupNorm(2, 8)
    module = nn.Sequential(*pools, *images, nn.Flatten(2), nn.LayerNorm(16), nn.Linear(16, 16))

    def forward(x):
        y = module(x)[None]
        return functional.scaled_dot_product_attention(y, y, y)

    return Network(module, torch.randn(2, 8, 6, 6), forward)


INFERENCE = Workload("inference", tiny_network, torch.bfloat16)
TRAINING = Workload("training", tiny_network, channels_last=True, trained=True)


class WithFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space ")))
        self.json = self.folder / "results.json"
        self.printed = self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.enterContext(mock.patch("ck_device_ops.bench._clocks.WALL_TURN_MICROSECONDS", 1))
        torch.manual_seed(0)

    def run_rows(self, rows, resume=False):
        rows = [replace(row, method=replace(row.method, rounds=1)) for row in rows]
        return report(_driver.run_rows(rows, Namespace(json=self.json, resume=resume)))

    def saved(self):
        return json.loads(self.json.read_text())


class Rows(unittest.TestCase):
    def test_an_operand_survives_as_text(self):
        x = torch.empty(2, 4, 6, 8)
        views = {
            "float32:2x4x6x8": x,
            "float32:2x4x8x6:transposed": x.mT,
            "float32:2x8x4x6:channels-last": x.movedim(-1, 1),
            "float32:6x5:8,1+3": x[0, 0, :, 3:],
            "float32:3x8:0,1": x[0, 0, 0].expand(3, 8),
            "float32:": x[0, 0, 0, 0],
        }
        for text, view in views.items():
            self.assertEqual(str(Operand.of(view)), text)
            self.assertEqual(Operand.of(Operand.parse(text).random_tensor()), Operand.of(view))

    def test_each_kind_of_call_agrees_with_its_peer(self):
        sliced = build.Storage(padding=8, offset=1)
        calls = [
            build.gemm((5, 8, 16), a=sliced),
            build.gemm((5, 8, 16), "float32", bias=True),
            build.gemm((2, 5, 8, 16)),
            build.gemm((2, 5, 8, 16), bias=True),
            *build.Convolution((1, 4, 7), 8, stride=2, groups=2, bias=True).calls(),
            *(build.attention((1, 2, 9, 32), mask=mask) for mask in ("causal", "padding", "bias")),
            build.attention((1, 2, 9, 32), storage=sliced, keys=5, key_heads=1),
            *(build.norm(kind, (3, 20), x=sliced) for kind in ("layer", "rms")),
            build.group_norm((2, 6, 5), 3, "float16"),
            *(
                build.batch_norm((2, 3, 4, 5), mode, "bfloat16", build.CHANNELS_LAST)
                for mode in (False, True)
            ),
            *(
                build.pool(kind, (2, 3, *[6] * dims), 3, 2, "float32")
                for kind in ("max", "avg")
                for dims in (1, 2, 3)
            ),
            build.softmax((3, 49)),
            build.permute((3, 4, 5), (2, 0, 1), "int8"),
        ]
        for call in calls:
            with self.subTest(str(call)):
                _measure.check(replay_row("", call).make())

    def test_rows_of_any_width_are_checked_against_pytorch(self):
        for width in (48, 49):
            for part, call in _widths.calls_of(width, elements=3000).items():
                with self.subTest(part, width=width):
                    case = _widths.against_streaming(call)
                    self.assertGreaterEqual(case.operands[0].numel(), 3000)
                    _measure.check(case)

    def test_copies_fill_twice_the_cache(self):
        case = Case([torch.empty(1 << 20)], list, {})
        self.assertGreater(_measure.cache_bytes(), 0)
        with mock.patch.object(_measure, "cache_bytes", return_value=260 << 20):
            self.assertEqual(_measure.copies_beyond_cache(case), 130)

    def test_cudnns_batch_norm_has_a_counterpart(self):
        x, vectors = torch.randn(4, 3, device=DEVICE), torch.rand(4, 3, device=DEVICE)
        named = dict(zip(("running_mean", "running_var", "weight", "bias"), vectors, strict=True))
        expected = functional.batch_norm(x, *vectors, eps=0.5)
        named |= {"input": x, "training": False, "exponential_average_factor": 1.0, "epsilon": 0.5}
        torch.testing.assert_close(run_counterpart("cudnn_batch_norm", named), expected)

    def test_the_seed_decides_the_cliffs(self):
        self.assertEqual(_cliffs.random_calls(1), _cliffs.random_calls(1))
        self.assertNotEqual(_cliffs.random_calls(1), _cliffs.random_calls(2))

    def test_host_rows_agree_with_their_peers(self):
        for row in _host.ROWS:
            with self.subTest(row.name):
                _measure.check(row.make())

    def test_a_model_runs_under_the_switch_and_without_it(self):
        torch.manual_seed(0)
        for workload in (INFERENCE, TRAINING):
            case = _models.switch_case(workload, Size())
            _measure.check(case)
            self.assertTrue(0 < case.facts["share_taken"] <= 1)
            before = _models.calls_taken()
            case.peers["PyTorch"]()
            self.assertEqual(_models.calls_taken(), before)
            _measure.median_microseconds([case], Method("wall", rounds=1))
            self.assertGreater(_models.calls_taken(), before)

    def test_a_compiled_model_agrees_with_inductor(self):
        torch.manual_seed(0)
        before = _models.calls_taken()
        _measure.check(_models.compiled_case(INFERENCE, Size()))
        self.assertGreater(_models.calls_taken(), before)


class Driver(WithFolder):
    def test_recorded_calls_are_replayed_or_missing(self):
        recording = self.folder / "calls.jsonl"
        with mock.patch.object(record, "KEPT_SHARE", 2):
            for workload in (TRAINING, INFERENCE, TRAINING):
                record.save(recording, workload.name, record.record(workload, Size()))
        rows = _calls.rows(recording)
        self.assertAlmostEqual(sum(row.share for row in rows), 2, places=2)
        self.assertTrue(self.run_rows(rows), self.printed.getvalue())
        # The order follows the times, and a transposed convolution's gradients are missing.
        plain = (row for row in self.saved().values() if "transposed=True" not in row["name"])
        results = {row["name"].split()[0]: row for row in plain}
        for operator in ("addmm", "mm", "convolution", "convolution_backward", "native_layer_norm"):
            self.assertIn("ratio", results[operator])
        norms = [name for name in results if name.endswith(("batch_norm", "group_norm"))]
        self.assertGreaterEqual(len(norms), 2)
        for operator in (*norms, "avg_pool2d", "max_pool2d_with_indices"):
            self.assertIn("ratio", results[operator])
        self.assertIn("ratio", results["native_layer_norm_backward"])
        self.assertIn("missing", results["native_group_norm_backward"])
        self.assertRegex(self.printed.getvalue(), r"\| calls/training \|.* \d+% \|")

    def test_the_recorder_keeps_the_longest_calls(self):
        recorder = record.Recorder()
        for name, count, microseconds in (("c", 1, 4), ("a", 10, 7), ("b", 1, 26)):
            call = json.dumps({"operator": name})
            recorder.counts[call], recorder.microseconds[call] = count, microseconds
        kept = [(call["operator"], call["share"]) for call in recorder.main_calls()]
        self.assertEqual(kept, [("a", 0.7), ("b", 0.26)])

    def test_a_missing_recording_is_named(self):
        self.assertTrue(self.run_rows(_calls.rows(self.folder / "none")))
        self.assertIn("no calls are recorded", self.printed.getvalue())

    def test_a_wrong_result_fails_only_its_row(self):
        x = torch.ones(4, device=DEVICE)
        wrong = Row("s", "wrong", lambda: Case([x], x.neg, {"peer": x.abs}))
        right = Row("s", "right", lambda: Case([x], x.abs, {"peer": x.abs}), method=Method("wall"))
        self.assertFalse(self.run_rows([wrong, right]))
        self.assertIn("relative error", self.saved()["s/wrong"]["failed"])
        self.assertIn("ratio", self.saved()["s/right"])

        before = self.saved()
        self.run_rows([right], resume=True)
        self.assertEqual(self.saved(), before)

    def test_cliffs_are_printed_worst_first(self):
        times = {"peer": "", "peer_us": 1, "ours_us": 1}
        report({"section": f"cliffs/{x}", "name": "", "ratio": x, **times} for x in (2, 1, 3))
        self.assertRegex(self.printed.getvalue(), r"(?s)^[^/]*/1[^/]*/2[^/]*/3")


class Profiler(WithFolder):
    def run_driver(self, *arguments):
        profiler = self.folder / "ckProfiler"
        profiler.write_text(f"#!{sys.executable}{PROFILER}")
        profiler.chmod(0o700)
        return _driver.main([*arguments, "--profiler", str(profiler), "--json", str(self.json)])

    def test_table_and_summary(self):
        self.assertEqual(self.run_driver("512x*-tn", "2048x2048x2048-BF16-tn"), 0)
        printed = self.printed.getvalue()
        self.assertIn("| 500.0 | 1000.0 | 0.500 | `theirs` | ours 9 TFLOP/s;", printed)
        self.assertIn("| instances/bf16 | 1.000 | 0.500 | 512x4096x4096-bf16-tn |", printed)

    def test_runs_add_to_one_file(self):
        self.run_driver("instances/grouped")
        self.run_driver("instances/unaligned")
        self.assertEqual([row["device"] for row in self.saved().values()], ["Card"] * 3)

    def test_a_failed_row_does_not_stop_the_rest(self):
        self.assertEqual(self.run_driver("--profiler-shape", "13x8x8", "1024x8x8-i8-nn"), 1)
        self.assertIn(r"| failed | RuntimeError: ckProfiler: un\|lucky |", self.printed.getvalue())
        self.assertEqual(
            self.saved()["instances/shapes/1024x8x8-i8-nn"]["instance"],
            "gemm --dtype i8 --layout nn -m 1024 -n 8 -k 8 --dtype-c i32 --peer --json --verify on",
        )

    def test_bad_input_is_named(self):
        for arguments in (["nonesuch"], ["--shape", "12x34"], ["--profiler-shape", "12x34"]):
            with contextlib.redirect_stderr(io.StringIO()) as errors, self.assertRaises(SystemExit):
                self.run_driver(*arguments)
            self.assertIn(repr(arguments[-1]), errors.getvalue())

"""Turning the switch on and off, its report, and the races of `tune`."""

import contextlib
import importlib
import tempfile
import threading
from pathlib import Path
from unittest import mock

import ck_device_ops as ck
from support import run_python
from switch_support import SwitchCase, functional, normal, ops, reasons, routing, taken
from torch_support import DEVICE, leaves, torch, with_gradients

races = importlib.import_module("ck_device_ops.torch._switch.races")
why_slower = routing._why_slower


class Switch(SwitchCase):
    def count(self):
        before = sum(each.count for each in ops.report())
        normal(2, 3) @ normal(3, 4)
        return sum(each.count for each in ops.report()) - before

    def test_disable_restores_the_dispatcher(self):
        before = torch._C._dispatch_dump("aten::mm")
        ops.enable()
        ops.enable()
        self.assertEqual(self.count(), 1)
        ops.disable()
        ops.disable()
        self.assertEqual(self.count(), 0)
        self.assertEqual(torch._C._dispatch_dump("aten::mm"), before)

    def test_a_block_restores_what_it_found(self):
        with contextlib.suppress(KeyError), ops.enabled():
            with ops.enabled():
                pass
            self.assertEqual(self.count(), 1)
            raise KeyError
        self.assertEqual(self.count(), 0)

    def test_it_prints_nothing(self):
        program = "import torch, ck_device_ops.torch as ck; ck.enable(); ck.disable(); ck.enable()"
        done = run_python("-W", "error::UserWarning", "-c", program)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "", ""))

    def test_it_holds_in_other_threads(self):
        with ops.enabled():
            thread = threading.Thread(target=self.count)
            thread.start()
            thread.join()
        self.assertEqual(taken(), {"mm"})

    def test_it_works_under_modes_and_transforms(self):
        x, w = leaves((2, 5, 8), (8, 8))

        def inferred():
            with torch.inference_mode():
                return functional.linear(x, w)

        def autocast():
            with torch.autocast(DEVICE, torch.bfloat16):
                return with_gradients(functional.linear(x, w), [w])[1]

        def counted():
            with importlib.import_module("torch.utils.flop_counter").FlopCounterMode(display=False):
                return functional.linear(x, w)

        for run in (
            inferred,
            autocast,
            counted,
            lambda: torch.vmap(torch.func.grad(lambda x: (x @ w).square().sum()))(x),
            lambda: torch.func.jvp(lambda x: x @ w, (x,), (x,))[1],
        ):
            expected = run()
            ops.report(reset=True)
            with ops.enabled():
                self.assert_alike([run()], [expected], 2e-2)
            self.assertTrue(taken())
            self.assertTrue(torch.is_grad_enabled())

    def test_a_warm_call_is_not_planned_again(self):
        x, w = normal(3, 8), normal(8)
        with ops.enabled():
            functional.layer_norm(x, [8], w)
            with mock.patch.object(ck._core, "norm_with_statistics", side_effect=AssertionError):
                y = functional.layer_norm(x.flip(0), [8], -w)
        self.assert_alike([y], [functional.layer_norm(x.flip(0), [8], -w)])

    def test_operands_that_were_one_tensor_may_differ_in_a_later_call(self):
        a, b = normal(4, 4), normal(4, 4)
        pairs = (a, a), (a, b), (b, a), (a._neg_view(), b)
        with ops.enabled():
            results = [x @ y for x, y in pairs]
        self.assert_alike(results, [x @ y for x, y in pairs])

    def test_dynamo_does_not_compile_the_switch(self):
        counters, frames = torch._dynamo.utils.counters, []
        for context in contextlib.nullcontext(), ops.enabled():
            torch._dynamo.reset()
            counters.clear()
            with context:
                torch.compile(torch.nn.GRU(4, 4, device=DEVICE), backend="eager")(normal(2, 4))
            frames.append(counters["frames"]["total"])
        self.assertEqual(frames[1], frames[0])


class Report(SwitchCase):
    def test_it_counts_each_call_and_gives_the_reason(self):
        a = normal(4, 4)
        with ops.enabled():
            for _ in range(3):
                a @ a.T
            torch.addmm(a, a, a, beta=2)
        self.assertEqual(
            str(ops.report(reset=True)).splitlines(),
            [
                "Taken: 3 calls",
                "       3  mm(float32[4, 4], float32[4, 4] by [1, 4])",
                "Left to PyTorch: 1 calls",
                "       1  addmm(float32[4, 4], float32[4, 4], float32[4, 4], beta=2):"
                " its alpha or beta is not 1",
            ],
        )
        self.assertEqual(ops.report(), [])

    def test_endless_shapes_keep_their_count_in_bounded_memory(self):
        with mock.patch.object(routing, "MOST_SIGNATURES", 4), ops.enabled():
            for rows in range(1, 12):
                normal(rows, 3).softmax(-1)
            self.assertLessEqual(len(routing._decisions), 4)
        self.assertEqual([each.count for each in ops.report()], [1, 1, 1, 1, 7])

    def test_slower_calls_and_untimed_devices_stay_with_pytorch(self):
        self.why_slower.side_effect = why_slower
        a = normal(256, 256, dtype=torch.float64)
        with mock.patch.object(routing, "EMULATED", False), ops.enabled():
            for is_timed, reason in (True, "slower in float64"), (False, "not been timed"):
                ops.report(reset=True)
                with mock.patch.object(routing, "is_timed", return_value=is_timed):
                    a @ a
                self.assertIn(reason, reasons()["mm"])


class Races(SwitchCase):
    def setUp(self):
        super().setUp()
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "tuning.json"
        self.times = self.file.with_name("tuning.json.pytorch")
        ck.set_tuning_file(self.file)
        self.addCleanup(ck.set_tuning_file, None)
        self.x = normal(4, 8)

    def tune(self, ours, theirs, *arguments):
        turns = [ours, theirs] * races.ROUNDS
        with mock.patch.object(races, "_microseconds", side_effect=turns), ops.enabled():
            return ck.tune(*arguments)

    def run_again(self):
        ck.set_tuning_file(self.file)  # Forgets all that the files do not hold.
        ops.report(reset=True)
        with ops.enabled():
            self.x.softmax(-1)

    def test_a_lost_race_is_stored(self):
        self.run_again()
        self.assertEqual(len(self.tune(9.0, 5.0, self.x.softmax, -1)), 1)
        self.run_again()
        self.assertEqual(reasons(), {"_softmax": "it won the race, in 5.0 µs against 9.0"})
        self.file = self.file.with_name("other.json")
        self.run_again()
        self.assertEqual(taken(), {"_softmax"})

    def test_a_won_race_overrules_the_default(self):
        self.why_slower.return_value = "we are slower"
        self.tune(5.0, 9.0, self.x.softmax, -1)
        self.run_again()
        self.assertEqual(taken(), {"_softmax"})

    def test_a_race_updates_running_statistics_once(self):
        norm = torch.nn.BatchNorm1d(8, device=DEVICE)
        with ops.enabled():
            ck.tune(norm, self.x)
        torch.testing.assert_close(norm.running_mean, 0.1 * self.x.mean(0))
        self.assertIn("batch_norm", self.times.read_text())

    def test_an_edited_file_is_read_and_a_damaged_one_is_named(self):
        self.tune(9.0, 5.0, self.x.softmax, -1)
        self.times.write_bytes(b"\xef\xbb\xbf" + self.times.read_bytes() + b"\r\n\r\n")
        self.run_again()
        self.assertIn("race", reasons()["_softmax"])
        self.times.write_text('{"device": 1}')
        with self.assertRaisesRegex(RuntimeError, "line 1 of .*tuning.json.pytorch is damaged"):
            self.run_again()

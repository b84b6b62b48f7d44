"""Runs the ckProfiler that CK_PROFILER names, as its users and CK's scripts do."""

import json
import os
import re
import subprocess
import unittest

SIZES = "-m 19 -n 23 -k 37"


def run(command):
    words = [os.environ["CK_PROFILER"], *command.split()]
    return subprocess.run(words, capture_output=True, text=True, check=False)


NO_GPU = "no usable GPU" in run("gemm -m 1 -n 1 -k 1").stderr
needs_device = unittest.skipIf(NO_GPU, "there is no usable GPU")


class Case(unittest.TestCase):
    def output(self, command):
        result = run(command)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")
        return result.stdout

    def report(self, command):
        return json.loads(self.output(f"{command} --json"))

    def summary(self, command):
        """The one line that CK's result parser reads, in tokens."""
        output = self.output(command)
        self.assertRegex(output, r"\nverified: (\d+) of \1 ")
        (line,) = (line for line in output.splitlines() if "Best Perf" in line)
        return line.split()

    def assert_rejected(self, command, message):
        with self.subTest(command):
            result = run(command)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertEqual(result.stderr.count("\n"), 1, result.stderr)
            self.assertIn(message, result.stderr)


@needs_device
class Limits(Case):
    def test_a_deeply_nested_epilogue_is_refused(self):
        result = run(f"gemm {SIZES} --verify off --epilogue {'(' * 300}acc{')' * 300}")
        self.assertEqual(result.returncode, 1)
        self.assertIn("nested more than 256 deep", result.stdout + result.stderr)


class WithoutDevice(Case):
    def test_lists_operations_in_order_and_each_has_help(self):
        names = [line.split(":")[0].removeprefix("\t") for line in self.output("").splitlines()]
        self.assertEqual(names, sorted(names))
        self.assertIn("gemm", names)
        for name in names:
            text = self.output(f"{name} --help")
            self.assertIn("--dtype", text)
            if "--dtype-b" in text and "gemm" in name:
                self.assertIn("type layout verify init log time M N K", text)

    def test_lists_instances(self):
        instances = self.report("list")
        for operation in {"gemm", "softmax", *(entry["operation"] for entry in instances)}:
            name = re.sub(r"^(fused|gated)_(?!moe|experts)", "", operation)
            self.assertIn(f"\t{name}: ", self.output(""))
        self.assertEqual(
            self.output("list").splitlines(),
            ["{operation}\t{target}\t{name}".format(**entry) for entry in instances],
        )

    def test_lists_by_name_and_with_the_automatic_instances(self):
        kernels = self.report("list")
        self.assertEqual(self.report(f"list {kernels[1]['name']}"), [kernels[1]])
        everything = self.report("list --automatic")
        self.assertEqual(everything[: len(kernels)], kernels)
        self.assertEqual(len(everything) - len(kernels), sum(each["general"] for each in kernels))
        self.assert_rejected("list norm_auto nonesuch", "no instance has the name 'nonesuch'")

    def test_version(self):
        version, platform, targets = os.environ["CK_BUILD"].split()
        self.assertEqual(
            self.output("--version"), f"ckProfiler {version} ({platform}: {targets})\n"
        )

    def test_bad_input_is_named(self):
        for command, message in {
            "gem": "cannot find operation: gem",
            "gemm -m 4 -n 4": "-k: this argument is required",
            "gemm -m -4 -n 4 -k 4": "-m -4",
            "gemm -m 4 -n four -k 4": "-n four",
            "gemm -m 4 -n 4 -k 4.5": "-k 4.5",
            "gemm -m 4,5 -n 4 -k 4": "-m 4,5",
            "gemm -m 99999999999999999999 -n 4 -k 4": "-m 9999",
            f"gemm {SIZES} --stride-c 22": "--stride-c 22",
            f"gemm {SIZES} --dtype f17": "--dtype f17",
            f"gemm {SIZES} --dtype f64 --dtype-b i8": "no instance for f64 x i8",
            f"gemm {SIZES} --layout tx": "--layout tx",
            f"gemm {SIZES} --repeat 0": "--repeat 0",
            f"gemm {SIZES} --instance nonesuch": "--instance nonesuch",
            f"gemm {SIZES} --colour": "--colour",
            f"gemm {SIZES} --batch-stride-a 0": "needs --batch",
            f"gemm {SIZES} --batch 2 --preshuffle": "--preshuffle",
            f"batched_gemm {SIZES}": "--batch",
            "gemm 1 1 1 1 0 1 4 4 4": "usage: ckProfiler gemm type layout",
            "gemm 1 1 1 1 0 1 4 4 4 -1 -1 -1 5": "[warm iters]",
            "gemm_splitk 2 1 1 1 0 1 4 4 4 -1 -1 -1 1": "type 2",
            "gemm 9 1 1 1 0 1 4 4 4 -1 -1 -1": "type 9",
            "gemm 1 4 1 1 0 1 4 4 4 -1 -1 -1": "layout 4",
            "gemm 1 1 2 1 0 1 4 4 4 -1 -1 -1": "verify 2",
            "gemm 1 1 1 1 0 1 4 -4 4 -1 -1 -1": "N -4",
            "gemm 1 1 1 1 0 1 4 4 4 x -1 -1": "StrideA x",
            "gemm 1 1 1 1 0 1 4 4 4 -1 -1 0": "StrideC 0",
            "gemm 1 1 1 1 0 1 4 4 4 -1 -1 -1 -m 5": "-m repeats",
            "batched_gemm 1 1 1 1 0 1 4 4 4 -1 -1 -1 -1 -1 15 2": "BatchStrideC 15",
            "grouped_gemm -m 1,2,3 -n 4,5 -k 4": "-n 4,5",
            "grouped_gemm -m 1,,3 -n 4 -k 4": "-m 1,,3",
            "selftest --instance nonesuch": "--instance nonesuch: matches no instance",
            "selftest --seed -1": "--seed -1",
        }.items():
            self.assert_rejected(command, message)

    @unittest.skipUnless(NO_GPU, "there is a device")
    def test_points_to_the_emulator(self):
        self.assert_rejected(f"gemm {SIZES}", "emu preset")
        self.assert_rejected("selftest", "emu preset")


@needs_device
class Selftest(Case):
    def runs(self, flags):
        result = run(f"selftest --verbose {flags}")
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stderr.splitlines()

    def test_reports_the_build_the_device_and_the_counts(self):
        total = len(self.report("list"))
        self.assertRegex(
            self.output("selftest --instance POOL_GENERAL --seed 3"),
            re.escape(self.output("--version"))
            + rf"device: .+\nseed: 3\ninstances: 1 of the library's {total}, and 0 automatic ones\n"
            + r"\npool +1 passed +0 failed +20 runs .*\n\nPASSED: 1 passed, 0 failed; 20 runs",
        )

    def test_the_seed_and_not_the_filter_decides_the_problems(self):
        for pattern in ("pool_f16*", "gemm_f32_t*"):
            together = self.runs(f"--instance {pattern} --seed 5")
            name = together[-1].split(":")[0]
            alone = self.runs(f"--instance {name} --seed 5")
            self.assertEqual(alone, [line for line in together if line.startswith(f"{name}:")])
            self.assertLess(len(alone), len(together))
            self.assertNotEqual(alone, self.runs(f"--instance {name} --seed 6"))

    def test_crowded_adds_a_run(self):
        usual = self.runs("--instance compress_sparse_general")
        self.assertEqual(self.runs("--instance compress_sparse_general --crowded")[:-1], usual)


@needs_device
class Positional(Case):
    def test_strides_of_minus_one_are_packed(self):
        for command in (
            "gemm 1 2 1 1 0 0 19 23 37 -1 -1 -1",
            "gemm_streamk 1 2 1 1 0 0 19 23 37 0 0 0",
        ):
            self.assertEqual(self.summary(command)[23:30:3], ["19", "23", "23"])

    def test_sweeps(self):
        def swept(command, setting):
            return sorted(
                {trial["settings"][setting] for trial in self.report(command)["instances"]}
            )

        head = "1 1 1 1 0 0 3 4 70 -1 -1 -1"
        self.assertEqual(swept(f"gemm_universal {head} 0", "split_k"), [1, 2, 4, 8, 16, 19, 32, 38])
        self.assertEqual(swept(f"gemm_universal_streamk {head} -1 -1", "stream_k"), [0, 1, 2, 3, 4])
        self.assertEqual(swept(f"gemm_streamk {head} 7", "stream_k_blocks"), [7])
        self.assertEqual(swept(f"gemm {head}", "split_k"), [0])

    def test_instances_by_position(self):
        command = "gemm_universal 1 1 1 1 0 0 19 23 37 -1 -1 -1 1"
        trials = self.report(command)["instances"]
        names = [trial["name"] for trial in trials if "refusal" not in trial]
        self.assertEqual(
            self.output(f"{command} --list-instances").splitlines(),
            [f"[{i}] {name}" for i, name in enumerate(names)],
        )
        for instance, expected in {len(names) - 1: names[-1:], "auto": names[:1]}.items():
            chosen = self.report(f"{command} --instance {instance}")["instances"]
            self.assertEqual([trial["name"] for trial in chosen], expected)
        self.assertEqual(len(self.report(f"{command} --instance -1")["instances"]), len(trials))
        self.assert_rejected(f"{command} --instance {len(names)}", f"--instance {len(names)}")
        self.assert_rejected(f"{command} --list-instances --peer", "--peer")
        # Elsewhere, a number is part of a name.
        self.assertIn("64", self.report(f"gemm {SIZES} --instance 64")["best"]["name"])

    def test_a_batch_may_leave_out_kbatch(self):
        for rest, splits in {"": "1:", "1 2 0": "1:", "3": "3:", "3 1 2 0": "3:"}.items():
            command = f"gemm_universal_batched 0 1 1 1 0 0 3 4 70 -1 -1 -1 -1 -1 -1 2 {rest}"
            self.assertEqual(self.summary(command)[33:36], ["KBatch", "=", splits])

    def test_log_prints_tensors(self):
        output = self.output("gemm 0 0 0 0 1 0 1 2 3 -1 -1 -1")
        self.assertIn("A: 1,1,1\n", output)
        self.assertIn("C: 3,3\n", output)
        self.assertNotIn("verified", output)


@needs_device
class Named(Case):
    def test_every_type_combination(self):
        encodings = [f"{name}_{kind}" for name in ("f8", "bf8") for kind in ("ocp", "fnuz")]
        combinations = [
            *((f"--dtype {t}", f"{t} {t} {t}") for t in ["f64", "f32", "bf16", "i8", *encodings]),
            *((f"--dtype {t} --dtype-c bf16", f"{t} {t} bf16") for t in encodings),
            *((f"--dtype-b {t}", f"f16 {t} f16") for t in ("f8_ocp", "f8_fnuz", "i8")),
            *((f"--dtype {t} --dtype-b f16", f"{t} f16 f16") for t in ("f8_ocp", "f8_fnuz")),
            ("--dtype tf32", "f32 f32 f32"),
            ("--dtype i8 --dtype-c i32", "i8 i8 i32"),
            ("--dtype bf16 --dtype-b i8", "bf16 i8 bf16"),
            ("--compute f8", "f16 f16 f16"),
        ]
        for index, (flags, types) in enumerate(combinations):
            with self.subTest(flags):
                report = self.report(f"gemm {SIZES} {flags} --layout {index % 4}")
                self.assertTrue(report["verified"] and report["passed"])
                self.assertEqual([t["type"] for t in report["tensors"].values()], types.split())

    def test_layouts_in_any_letter_case(self):
        for layout, strides in {
            "TT": [[37, 1], [23, 1]],
            "Tn": [[37, 1], [1, 37]],
            "nt": [[1, 19], [23, 1]],
            "nn": [[1, 19], [1, 37]],
        }.items():
            tensors = self.report(f"GEMM -M 19 -N 23 -K 37 --DTYPE BF16 --layout {layout}")[
                "tensors"
            ]
            self.assertEqual([tensors["A"]["strides"], tensors["B"]["strides"]], strides)

    def test_other_flags(self):
        for flags in (
            f"{SIZES} --preshuffle",
            f"{SIZES} --stride-a 0 --stride-b 41 --stride-c 24 --init uniform",
            f"{SIZES} --batch 2 --stride-c 46 --batch-stride-c 23",
            "-m 19 -n 23 -k 300 --split-k 3 --rotate 1 --warmup 0 --repeat 2",
            "-m 19 -n 23 -k 300 --stream-k 1 --stream-k-blocks 3",
            "-m 0 -n 23 -k 37",
            "-m 19 -n 23 -k 0",
        ):
            self.assertEqual(self.summary(f"gemm {flags}")[34], "TFlops,")

    def test_one_entry_serves_every_group(self):
        tensors = self.report("grouped_gemm -m 3,5 -n 8 -k 16")["tensors"]
        self.assertEqual([tensors["C0"]["lengths"], tensors["C1"]["lengths"]], [[3, 8], [5, 8]])

    def test_best_is_the_fastest(self):
        report = self.report(f"gemm {SIZES}")
        automatic, *kernels = report["instances"]
        self.assertEqual(automatic["name"], "gemm_f16_auto")
        fastest = min(trial["ms"] for trial in kernels if "refusal" not in trial)
        self.assertEqual(report["best"]["ms"], fastest)
        self.assertEqual("times are emulated" in self.output(f"gemm {SIZES}"), report["emulated"])

    def test_instance_patterns(self):
        names = [trial["name"] for trial in self.report(f"gemm {SIZES}")["instances"]]
        for pattern, expected in {
            names[0][1:].upper(): [name for name in names if names[0][1:] in name],
            f"*{names[0][1:]}": [name for name in names if name.endswith(names[0][1:])],
        }.items():
            trials = self.report(f"gemm {SIZES} --instance {pattern}")["instances"]
            self.assertEqual([trial["name"] for trial in trials], expected)

    def test_too_large_for_memory(self):
        self.assert_rejected("gemm -m 2000000000 -n 2000000000 -k 2000000000", "-m 2000000000")
        self.assert_rejected("gemm 1 1 0 1 0 1 9999 4 4 2000000000 -1 -1", "StrideA 2000000000")

    def test_peer(self):
        plain = "gemm -m 256 -n 384 -k 512 --peer"
        if "has no peer" in run(plain).stderr:
            self.assert_rejected(plain, "--peer")
            return
        for command in (
            plain,
            "gemm 0 2 1 1 0 1 67 45 131 -1 -1 -1 --peer",
            "batched_gemm -m 64 -n 32 -k 128 --batch 3 --peer",
            "grouped_gemm_tile_loop -m 8,0,72 -n 32 -k 128 --peer",
        ):
            report = self.report(command)
            self.assertAlmostEqual(
                report["ratio"], report["best_peer"]["ms"] / report["best"]["ms"]
            )
        self.assert_rejected(f"gemm {SIZES} --dtype-b i8 --peer --json", "--peer")


if __name__ == "__main__":
    unittest.main()

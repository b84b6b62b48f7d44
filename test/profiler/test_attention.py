"""The attention operations, through the ckProfiler that CK_PROFILER names."""

import unittest

from test_command_line import Case, needs_device

SIZES = "--batch 2 --heads 4 --key-heads 2 --queries 9 --keys 40 --head-size 32"


class BadInput(Case):
    def test_is_named(self):
        for command, message in {
            "fmha_fwd": "--queries: this argument is required",
            "fmha_fwd --queries 4 --heads 4 --key-heads 3": "not a multiple of the 3 key heads",
            "fmha_fwd --queries 4 --head-size 577": "577",
            "fmha_fwd --queries 4 --dropout 1": "dropout",
            "sageattn_fwd --queries 4 --precision int3": "--precision int3",
            "append_kv --queries 4 --rotary 7": "expected an even number",
            "batched_gemm_gemm 0 0 1 1 0 0": "type 0",
        }.items():
            self.assert_rejected(command, message)


@needs_device
class Runs(Case):
    def test_every_flag_verifies(self):
        for command in (
            "fmha_fwd --causal --top-left --lse --dtype bf16 --layout bhsd",
            "fmha_fwd --window 7,2 --group --value-size 16 --splits 2",
            "fmha_fwd --page-size 16 --bias --alibi --soft-cap 9 --dropout 0.25",
            "fmha_fwd --transpose-value",
            "fmha_bwd --window 7,2 --group --value-size 16 --query-splits 2",
            "fmha_bwd --causal --bias --alibi --soft-cap 9 --dropout 0.25 --dtype bf16",
            "sageattn_fwd --causal --precision f8",
            "sageattn_fwd --group --precision int4 --scale-mode per_block",
            "append_kv --page-size 8 --rotary 16 --interleaved",
        ):
            with self.subTest(command):
                report = self.report(f"{command} {SIZES} --time off")
                self.assertTrue(report["passed"] and report["verified"])

    def test_strides_stand_in_ck_order(self):
        def strides(command):
            report = self.report(command)
            self.assertTrue(report["passed"] and report["verified"])
            return {name: tensor["strides"] for name, tensor in report["tensors"].items()}

        self.assertEqual(
            strides("batched_gemm_gemm 1 1 1 1 0 0 5 6 7 8 2 11 12 13 14 110 120 130 140"),
            {"a": [110, 11, 1], "b0": [120, 12, 1], "b1": [130, 1, 13], "out": [140, 14, 1]},
        )
        given = strides(
            "batched_gemm_add_relu_gemm_add 1 0 1 1 0 0 5 6 7 8 2 "
            "11 12 13 14 15 16 110 120 130 140 150 160"
        )
        for stride, name in enumerate(("a", "b0", "d0", "b1", "d1", "out"), 11):
            self.assertEqual(given[name], [10 * stride, stride, 1])


if __name__ == "__main__":
    unittest.main()

"""Scaled and sparse GEMMs and the MoE layer, through the ckProfiler that CK_PROFILER names."""

import unittest

from test_command_line import Case, needs_device

SIZES = "-m 19 -n 40 -k 200"


class BadInput(Case):
    def test_is_named(self):
        for command, message in {
            f"scaled_gemm {SIZES} --block 1,1,48": "multiple of 32",
            f"scaled_gemm {SIZES} --block 128": "expected M,N,K",
            f"scaled_gemm {SIZES} --dtype f8 --weights int4": "b holds i8",
            "gemm_ab_scale 7 1 1 1 1 0 0 4 4 4 -1 -1 -1": "scaleTile 1",
            "fused_moe --tokens 1 --hidden 8 --inner 8 --experts 2 --topk 3": "topk is 3",
        }.items():
            self.assert_rejected(command, message)


@needs_device
class Runs(Case):
    def test_every_flag_verifies(self):
        for command in (
            *(
                f"scaled_gemm {SIZES} --dtype f8 --quant {quant}"
                for quant in ("a_grouped", "b_grouped", "row_col", "tensor", "ab_grouped")
            ),
            f"scaled_gemm {SIZES} --dtype i8 --layout nt --bias --dtype-c f32",
            f"scaled_gemm {SIZES} --dtype bf16 --preshuffle",
            f"scaled_gemm {SIZES} --weights f8 --quant row_col",
            "pack_weights -n 40 -k 200 --weights int4 --group-size 64 --preshuffle",
            f"sparse_gemm {SIZES}",
            f"sparse_gemm {SIZES} --dense --layout tt",
            "compress_sparse -m 19 -k 200",
            "fused_moe --tokens 9 --hidden 32 --inner 16 --experts 4 --topk 2 --f8",
        ):
            with self.subTest(command):
                report = self.report(f"{command} --time off")
                self.assertTrue(report["passed"] and report["verified"])


if __name__ == "__main__":
    unittest.main()

"""Scaled and sparse GEMMs and the MoE layer, through the ckProfiler that CK_PROFILER names."""

import unittest

from test_command_line import Case, needs_device

SIZES = "-m 19 -n 40 -k 200"


class BadInput(Case):
    def test_is_named(self):
        for command, message in {
            f"scaled_gemm {SIZES} --block 1,1,40": "multiple of 16",
            f"scaled_gemm {SIZES} --block 128": "expected M,N,K",
            f"scaled_gemm {SIZES} --weights e2m1 --zeros": "only for weights of integers",
            "gemm_ab_scale 7 1 2 1 1 0 0 4 4 4 -1 -1 -1": "scaleTile 2",
            "gemm_ab_scale 7 1 1 1 1 0 0 4 4 4 -1 -1 -1 1 1": "got 15 positional",
            "gemm_b_scale 1 1 1 1 1 0 0 4 4 4 -1 -1 -1 1": "type 1: expected 8 (f16 x i4 -> f16)",
            "gemm_b_scale 8 1 1 1 1 0 0 4 4 4 -1 -1 -1 x": "KBatch x",
            "gemm_mx 3 1 1 1 0 0 4 4 32": "type 3",
            "gemm_mx 0 0 1 1 0 0 4 4 32": "layout 0",
            "gemm_mx 0 3 1 1 0 0 4 4 32": "layout 3",
            "gemm_mx 0 1 1 1 0 0 4 4 40": "K 40",
            "gemm_mx 0 1 1 1 0 0 4 4 32 33 -1 -1": "StrideA 33",
            "gemm_universal 8 0 1 1 0 0 4 4 4 -1 -1 -1 1": "layout 0",
            "gemm_universal 8 1 1 1 0 0 4 4 4 -1 5 -1 1": "StrideB 5",
            "gemm_universal 9 1 1 1 0 0 4 4 4 -1 -1 -1 1 --steps relu": "--steps relu",
            "gemm_universal 10 1 1 1 0 0 4 4 4 -1 -1 -1 1": "type 10",
            "gemm_multiply_multiply_weight_preshuffle 0 0 1 1 0 0 4 4 4 4 4 0 x 4": "StrideD1 x",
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
            f"gemm_ab_scale {SIZES}",
            f"gemm_b_scale {SIZES}",
            f"gemm_blockscale_wp {SIZES} --scale-tile 1",
            f"gemm_universal_preshuffle {SIZES} --dtype-c f16",
            "gemm_b_scale -m 5 -n 7 -k 9",
            f"batched_gemm_b_scale {SIZES} --batch 2",
            "gemm_mx -m 35 -n 40 -k 288 --layout preshuffled",
            f"sparse_gemm {SIZES}",
            f"sparse_gemm {SIZES} --dense --layout tt",
            "compress_sparse -m 19 -k 200",
            "fused_moe --tokens 9 --hidden 32 --inner 16 --experts 4 --topk 2 --f8",
        ):
            with self.subTest(command):
                report = self.report(f"{command} --time off")
                self.assertTrue(report["passed"] and report["verified"])

    def test_cks_codes_shape_the_operands(self):
        for operation, tile, expected in (
            ("gemm_ab_scale 7", 0, {"a_scale": ([1, 2], [2, 1]), "b_scale": ([2, 1], [1, 1])}),
            ("gemm_ab_scale 7", 1, {"a_scale": ([19, 2], [2, 1])}),
            ("gemm_blockscale_wp 7", 1, {"a_scale": ([19, 2], [1, 19])}),
            ("gemm_b_scale 8", 0, {"b_scale": ([4, 40], [40, 1])}),
            ("gemm_b_scale 8", 1, {"b": ([100, 40], [1, 128]), "b_scale": ([2, 40], [40, 1])}),
        ):
            tensors = self.report(f"{operation} 1 {tile} 1 2 0 0 19 40 200 -1 256 -1 1")["tensors"]
            for name, shape in expected.items():
                self.assertEqual((tensors[name]["lengths"], tensors[name]["strides"]), shape)

    def test_a_d_with_a_stride_is_a_matrix(self):
        for strides, scales in ("-1 -1", set()), ("0 21", {"b_scale"}), ("45 0", {"a_scale"}):
            report = self.report(
                f"gemm_multiply_multiply_weight_preshuffle 0 0 1 2 0 0 19 40 128 -1 -1 {strides} -1"
            )
            self.assertTrue(report["passed"] and report["verified"])
            self.assertEqual(report["tensors"].keys() & {"a_scale", "b_scale"}, scales)


if __name__ == "__main__":
    unittest.main()

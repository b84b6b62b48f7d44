"""The operations outside the GEMMs, through the ckProfiler that CK_PROFILER names."""

import unittest
from pathlib import Path

from test_command_line import Case, needs_device
from test_tune import InFolder

CONVOLUTION = "2 2 2 4 8 3 3 7 7 2 2 1 1 1 1 1 1"


class BadInput(Case):
    def test_is_named(self):
        for command, message in {
            "norm --kind rms": "--length: this argument is required",
            "norm --length 4 -8": "--length 4,-8",
            "norm --length 4 8 --reduce 2": "--reduce 2",
            "norm --length 4 8 --smooth": "smooth only with them",
            "norm --length 4 8 --quantize f16": "must hold i8 or an 8-bit float",
            "norm --length 4000000000 4000000000": "overflows",
            "norm --fields x=f16:4/colour=1": "in 'colour=1', expected one of the fields kind, x,",
            "norm --fields x=f17:4": "expected one of bf16",
            "norm --fields x=f16:4.5": "whole numbers",
            "softmax --length 4 8 --stride 4 1": "the elements of y would overlap",
            "softmax --length 4 8 --alpha nan": "--alpha nan",
            "softmax --length 4 --fields x=f16:4:-1": "x has a negative stride",
            "layernorm_fwd 2 1 1 0 0 --length 4 8": "type 2",
            "groupnorm --length 1 2 3": "expected 5 lengths",
            "topk --length 4 8 -k 9": "k is 9",
            "max_pool2d_fwd --wsize 40": "must fit the padded image",
            "max_pool2d_fwd --wsize 2 2 2": "--wsize 2,2,2",
            "transpose 1 1 1 0 0 2 3": "expected 5 lengths",
            "permute_scale 1 1 1 0 0 2 3 0 0 0 1": "name each dimension once",
            "conv_tensor_rearrange 1 1 1 1 0 0 0 2 1 1": "4 + 6 S more numbers",
            "reduce -D 4,8 -R 1 -I 1 1 0": "a sum or product has no indices",
        }.items():
            self.assert_rejected(command, message)

    def test_no_arguments_give_help(self):
        self.assertIn("type verify init log time", self.output("layernorm_fwd"))


@needs_device
class Runs(Case):
    def test_every_operation_has_flags(self):
        for command in (
            "norm --length 3 40 --kind rms --residual --quantize f8 --smooth",
            "norm_backward --length 3,40",
            "norm_backward --length 3 40 --kind rms --parameters",
            "softmax_backward --length 3 40",
            "activation_backward --length 3 40 --function silu --gated",
            "cross_entropy --length 3 41 --label-smoothing 0.1",
            "cross_entropy_backward --length 3 41 2",
            "quantize --length 3 40 --dtype bf16",
            "topk --length 3 40 -k 4 --softmax",
            "elementwise --length 3 40 --function normalize --order 1 0",
            "rope --length 1 3 2 16 --interleaved",
            "dropout --length 99",
            "mask --length 9 16 --fields left=2/bottom_right=1",
            "pool --length 2 8 9 --function average",
            "pool_backward --length 2 8 9",
            "im2col --length 1 3 5 5",
            "col2im --length 1 3 5 5",
            "scatter_add --length 50 7",
            "moe_sorting --length 20 4 --experts 9 --unit 4",
        ):
            with self.subTest(command):
                report = self.report(f"{command} --time off")
                self.assertTrue(report["passed"] and report["verified"])

    def test_a_bandwidth_line_has_no_tflops(self):
        self.assertRegex(
            self.output("norm --length 2 8"), r"\nPerf: +\S+ ms, \S+ GB/s, norm_auto\n"
        )

    def test_layouts(self):
        tensors = self.report(f"conv_tensor_rearrange 1 1 0 1 0 0 0 {CONVOLUTION}")["tensors"]
        self.assertEqual(tensors["image"]["strides"], [8, 784, 1, 112, 16])
        self.assertEqual(tensors["columns"]["strides"], [72, 2304, 1, 576, 144, 24, 8])
        tensors = self.report("permute_scale 0 0 1 0 0 4 8 3 0 1 2 2 0 1")["tensors"]
        self.assertEqual(tensors["y"]["strides"], [8, 1, 32])

    def test_the_peer_is_the_ceiling(self):
        report = self.report("quantize --length 64 4096 --instance general --peer")
        self.assertRegex(report["best_peer"]["name"], "^streaming ceiling")
        self.assertGreater(report["ratio"], 0)


@needs_device
class Tuning(InFolder):
    def test_a_log_and_a_table_name_the_same_problem(self):
        problem = "softmax --fields x=bf16:4x100/reduce_dims=1/y=bf16:4x100"
        self.assertEqual(self.tuned(f"ckProfiler {problem}\n"), [problem])
        self.assertEqual(self.tuned('op,length,dtype\nsoftmax,"4,100",bf16\n'), [problem])
        self.assertIn('"instance": "softmax_', Path("Tuned.json").read_text())


if __name__ == "__main__":
    unittest.main()

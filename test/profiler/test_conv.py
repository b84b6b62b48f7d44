"""Convolutions and contractions, through the ckProfiler that CK_PROFILER names."""

import re
import unittest

from test_ck_operations import CONV, PLANAR
from test_command_line import Case, needs_device
from test_tune import InFolder

SIZES = "--groups 2 --batch 3 -k 16 -c 8 --image 7,6 --filter 3,2"
PASSES = "conv_fwd", "conv_bwd_data", "conv_bwd_weight"


class BadInput(Case):
    def test_is_named(self):
        for command, message in {
            "conv_fwd -k 4 -c 4": "--image: this argument is required",
            "conv_fwd -k 4 -c 4 --image 2 2 2 2": "expected 1 to 3 lengths",
            f"conv_fwd {SIZES} --stride 0": "--stride 0",
            f"conv_fwd {SIZES} --pad 1 1 1": "expected 2 entries",
            f"conv_fwd {SIZES} --dilation 4": "must fit the padded image",
            f"conv_fwd {SIZES} --layout nhwc": "--layout nhwc",
            f"conv_fwd {SIZES} --steps rellu": "--steps rellu",
            f"conv_fwd 4 1 1 1 0 0 {CONV[2]}": "type 4: expected 0 (f32)",
            f"conv_fwd 1 1 1 1 0 0 {CONV[2]} -k 4": "-k 4",
            f"conv_fwd 1 1 1 1 0 0 {CONV[2]} --dtype f32": "repeats the positional argument",
            "conv_bwd_data 1 1 1 1 0 0 2 1 1": "4 + 6 S more numbers",
            f"grouped_conv_fwd 1 1 2 1 1 0 0 {CONV[2]}": "indexType 2",
            f"grouped_conv_fwd 1 4 0 1 1 0 0 {CONV[2]}": "layout 4",
            f"grouped_conv_fwd 9 1 0 1 1 0 0 {CONV[2]}": "type 9",
            f"grouped_conv_fwd_bias_clamp 3 1 0 1 1 0 0 {CONV[2]}": "type 3",
            f"grouped_conv_bwd_data 4 1 1 1 0 0 {CONV[2]} 1": "type 4",
            f"grouped_conv_bwd_data 1 1 1 1 0 0 {CONV[2]} x": "splitK x",
            f"grouped_conv_bwd_data 1 1 1 1 0 0 {CONV[2]} 1 1": "4 + 6 S more numbers",
            f"grouped_conv_bwd_weight 1 5 1 1 0 0 {CONV[2]} 1": "layout 5",
            f"grouped_conv_bwd_weight 1 2 1 1 0 0 {CONV[2]}": "4 + 6 S more numbers",
            "grouped_conv_bwd_weight 1 2 1": "RIGHT_PADS splitK",
            f"conv_fwd_bias_relu 1 1 0 1 1 1 0 0 {PLANAR}": "weiLayout 0",
            f"conv_fwd_bias_relu 1 1 1 1 1 1 0 0 {PLANAR} 1": "expected 15 numbers",
            "contraction -m 2 -n 2 -k 1 1 1 1 1 1 1": "at most 6 lengths",
            "contraction_scale 0 4 2 0 1 1 0 0 1 2 3 4 5 6 7": "compute 4",
            "contraction_scale 0 0 2 0 1 1 0 0 1": "MS NS KS [STRIDES]: this argument is required",
            "contraction_scale 0 0 2 0 1 1 0 0 1 2 3 4": "expected 6 lengths, and no strides or 12",
            "contraction_scale 0 0 1 0 1 1 0 0 1 2 3 4 4 1 4 1 1 1": "of c would overlap",
        }.items():
            self.assert_rejected(command, message)


@needs_device
class Runs(Case):
    def tensors(self, command, key):
        report = self.report(command)
        return {name: tensor[key] for name, tensor in report["tensors"].items()}

    def test_flags_describe_what_positions_do(self):
        window = "--stride 2 1 --dilation 1 2 --pad 1 0 --right-pad 1"
        by_position = self.report(f"grouped_conv_fwd 1 1 1 0 1 0 0 {CONV[2]}")["tensors"]
        self.assertEqual(by_position["y"]["lengths"], [2, 3, 16, 4, 5])
        for name in PASSES:
            report = self.report(f"{name} {SIZES} {window} --time off")
            self.assertTrue(report["passed"] and report["verified"])
            self.assertEqual(report["flop"], 2 * (2 * 3 * 16 * 8) * (4 * 5) * (3 * 2))
            tensors = {name[-1]: tensor for name, tensor in report["tensors"].items()}
            self.assertEqual(tensors, by_position)

    def test_layout_codes(self):
        gkyxc, gkcyx = [768, 48, 1, 16, 8], [768, 48, 6, 2, 1]
        for forward, weight, x, w in (
            (0, 1, [1008, 336, 1, 48, 8], gkyxc),
            (1, 2, [8, 672, 1, 96, 16], gkyxc),
            (2, 3, [336, 672, 42, 6, 1], gkyxc),
            (3, 4, [336, 672, 42, 6, 1], gkcyx),
            ("gnchw", 0, [1008, 336, 42, 6, 1], gkcyx),
        ):
            strides = self.tensors(f"grouped_conv_fwd 1 {forward} 0 0 1 0 0 {CONV[2]}", "strides")
            self.assertEqual((strides["x"], strides["w"]), (x, w))
            command = f"grouped_conv_bwd_weight 1 {weight} 0 1 0 0 {CONV[2]} 1"
            strides = self.tensors(command, "strides")
            self.assertEqual((strides["x"], strides["dw"]), (x, w))
            command = f"grouped_conv_bwd_data 1 {forward} 0 1 0 0 {CONV[2]} 1"
            strides = self.tensors(command, "strides")
            self.assertEqual((strides["dx"], strides["w"]), (x, w))

    def test_codes_for_tf32(self):
        for command in (
            f"grouped_conv_fwd 8 1 0 1 1 0 0 {CONV[2]}",
            f"grouped_conv_bwd_data 3 1 1 1 0 0 {CONV[2]} 1",
            f"grouped_conv_bwd_weight 6 2 1 1 0 0 {CONV[2]} 1",
        ):
            self.assertIn("a_compute=tf32", self.report(f"{command} --explain")[0]["problem"])

    def test_bias_clamp_ends_at_256(self):
        for channels, y in {200: 201, 300: 256}.items():
            command = f"grouped_conv_fwd_bias_clamp 0 1 0 1 0 1 0 1 1 1 1 {channels} 1 1 1 1 0 0"
            self.assertIn(f"\ny: {y}\n", self.output(command))

    def test_bias_bnorm_clamp_normalizes_and_ends_at_2048(self):
        # Every D is 1, so the result is channels / sqrt(1 + 1e-4) + 1.
        for channels, y in {200: r"200\.99", 3000: "2048\n"}.items():
            sizes = f"1 1 1 1 {channels} 1 1 1 1 0 0"
            output = self.output(f"grouped_conv_fwd_bias_bnorm_clamp 0 1 0 1 0 1 0 {sizes}")
            self.assertRegex(output, f"\ny: {y}")

    def test_backward_data_takes_i8_by_flag_and_sizes_as_one_word(self):
        self.assertEqual(
            self.tensors(f"grouped_conv_bwd_data {SIZES} --dtype i8", "type")["dx"], "i8"
        )
        command = f"grouped_conv_bwd_data 1 1 1 1 0 0 {CONV[2].replace(' ', ',')}"
        self.assertNotIn("SplitK", self.output(command))
        self.assertIn("SplitK 4", self.output(f"{command} 4"))

    def test_splits_are_swept(self):
        for word in "-1", "all":
            command = f"grouped_conv_bwd_weight 1 2 1 1 0 0 {CONV[1]} {word} --instance general"
            splits = re.findall(r"^Perf: .*, SplitK (\d+)$", self.output(command), re.MULTILINE)
            self.assertEqual(set(map(int, splits)), {2**power for power in range(8)})

    def test_epilogues(self):
        fusion = "--steps multiply,add,relu,add,add --ds f32:n,m,nm,1 --time off"
        lengths = self.tensors(f"conv_fwd {SIZES} {fusion}", "lengths")
        self.assertEqual(
            [lengths[f"d{i}"] for i in range(4)],
            [[2, 1, 16, 1, 1], [1, 3, 1, 5, 5], [2, 3, 16, 5, 5], [1] * 5],
        )
        lengths = self.tensors(f"contraction --batch 2 -m 3 -n 4 5 -k 6 {fusion}", "lengths")
        self.assertEqual([lengths["d0"], lengths["d1"]], [[1, 1, 4, 5], [2, 3, 1, 1]])

    def test_contraction_layouts(self):
        for layout, (a, b) in enumerate(
            (a, b)
            for a in ([126, 42, 7, 1], [3, 1, 42, 6])
            for b in ([210, 42, 7, 1], [5, 1, 140, 20])
        ):
            report = self.report(f"contraction_scale 0 0 2 {layout} 1 2 0 0 -1.5 2 3 4 5 6 7")
            self.assertEqual([report["tensors"][name]["strides"] for name in "ab"], [a, b])
            self.assertEqual(report["flop"], 2 * 6 * 20 * 42)

    def test_contraction_strides_and_summary(self):
        strides = "200 50 8 1 5 1 140 20 90 30 6 1 0 0 5 1"
        command = f"contraction_bilinear 1 1 2 1 1 2 0 0 2 0.5 2 3 4 5 6 7 {strides}"
        self.assertIn(
            "Best Perf for datatype = f64 ALayout = RowMajor BLayout = ColumnMajor "
            "CDELayout = RowMajor M = 2,3 N = 4,5 K = 6,7 StridesA = 200,50,8,1 "
            "StridesB = 5,1,140,20 StridesE = 90,30,6,1 : 0 ms,",
            " ".join(self.summary(command)),
        )
        self.assertEqual(self.tensors(command, "strides")["d0"], [0, 0, 5, 1])


@needs_device
class Tuning(InFolder):
    def test_a_stored_problem_reads_back_as_itself(self):
        commands = [
            *(f"{name} {SIZES} --pad 1" for name in PASSES),
            f"grouped_conv_bwd_weight {SIZES} --split-k 2 --compute f8",
            f"conv_fwd_bias_relu_add {SIZES}",
            "contraction_bilinear -m 2,3 -n 4 -k 5,6 --alpha 0.3 --beta -2",
        ]
        problems = self.tuned("".join(f"ckProfiler {each}\n" for each in commands))
        self.assertEqual(len(problems), len(commands))
        self.assertEqual({each.split()[0] for each in problems}, {*PASSES, "contraction"})
        self.assertEqual(self.tuned("".join(f"ckProfiler {each}\n" for each in problems)), problems)

    def test_a_table_of_layers(self):
        (problem,) = self.tuned('op,batch,c,k,image,filter\nconv_fwd,2,8,16,"7,6",3\n')
        self.assertIn("y=f16:1x2x16x5x4", problem)


if __name__ == "__main__":
    unittest.main()

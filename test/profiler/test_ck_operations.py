"""Each of CK's operations, with CK's arguments, and the closing line that its scripts read."""

import re
import unittest
from dataclasses import dataclass
from itertools import cycle

from test_command_line import Case, needs_device

# The closing lines. CK's result parser splits them at spaces, and counts tokens.
NUMBER = r"\d[\d.e+-]*"
RATES = rf"(?P<ms>{NUMBER}) ms, (?P<tflops>{NUMBER}) TFlops, {NUMBER} GB/s"
BANDWIDTH = rf"{NUMBER} ms, {NUMBER} GB/s"
NAME = r"(?P<name>\w+)"
SHORT = f"Best Perf: {RATES}, {NAME}"
BLOCK = (
    f"Best configuration parameters:\nname: {NAME}\navg_time: (?P<ms>{NUMBER})\n"
    f"tflops: (?P<tflops>{NUMBER})\nGB/s: {NUMBER}"
)
PLAIN = f"best perf = {BANDWIDTH}, {NAME}"
CONTRACTION = (
    r"Best Perf for datatype = \w+ ALayout =  \w+ BLayout =  \w+ CDELayout =  RowMajor "
    rf"M = \S+ N = \S+ K = \S+ StridesA = \S+ StridesB = \S+ StridesE = \S+ : {RATES}, {NAME}"
)


def long(hints="", output="C", stride_b=176):
    return (
        r"Best Perf for datatype = (?P<type>\w+) ALayout =  (?P<a>\w+) BLayout =  (?P<b>\w+) "
        f"M = 19 N = 24 K = 144 StrideA = 160 StrideB = {stride_b} Stride{output} = 24{hints} : "
        f"{RATES}, {NAME}"
    )


@dataclass
class Form:
    arguments: str  # With {t} for the type's code, and {l} for the layout's.
    types: str  # Each code, and the types of the first tensors.
    layouts: str
    ending: str
    flop: int = 0


VILT = "1 2 0 1"
FLOP = 2 * 19 * 24 * 144
GROUPS = "19,0,5 24,8,9 144,8,0 160,-1,-1 176,-1,-1 -1,-1,-1"
KBATCH = " KBatch = 2"
UNSPLIT = " KBatch = 1"
# CK's CONV, by the count of spatial dimensions.
CONV = {
    1: "1 2 2 4 3 3 9 2 1 1 0",
    2: "2 2 3 16 8 3 2 7 6 2 1 1 2 1 0 1 1",
    3: "3 2 1 8 4 2 1 3 3 4 5 1 2 1 1 1 1 0 0 1 1 0 1",
}
CONV_FLOP = {1: 2 * 48 * 4 * 3, 2: 2 * 768 * 20 * 6, 3: 2 * 64 * 30 * 6}
PLANAR = "2 16 8 3 3 7 6 2 1 1 1 1 1 1 1"
POOL = {
    2: "--length 2 8 7 6 --wsize 3 2 --wstride 2 1 --wdilation 1 2 --pad1 1 0 --pad2 1 1",
    3: "--length 1 8 3 4 5 --wsize 2 3 2 --wstride 1 2 1 --wdilation 1 1 2 --pad1 0 1 1 "
    "--pad2 1 1 0",
}
BNORM = "-D 2,3,5,16 -R 0,1,2 -v 1 -o 0"
LONG_BNORM = "--inOutLengths 2,16,3,5 --reduceDims 0,2,3 --verify 1 --dumpout 0"

GEMM_TYPES = "0:f32 1:f16 2:bf16 3:i8"
WITH_I8 = "0:f16,i8,f16 1:bf16,i8,bf16"
BNORM_TYPES = "0:f16 1:f32 5:bf16 6:f64"
POOL_TYPES = "0:f16 1:f32 3:i8 5:bf16"
CONTRACTION_TYPES = "0+0:f32 0+2:f32 0+3:f32 1+1:f64 1+0:f64 2+0:f16 3+0:bf16"


def gemm(rest, types="1:f16", layouts="0123", ending=SHORT, batch=1):
    arguments = f"{{t}} {{l}} {VILT} 19 24 144 160 176 {rest}"
    return Form(arguments, types, layouts, ending, batch * FLOP)


def scaled(tile, rest, types, ending, layouts="1"):
    return Form(f"{{t}} {{l}} {tile} {VILT} 19 24 144 160 176 {rest}", types, layouts, ending, FLOP)


def grouped(rest, types, layouts, ending=SHORT):
    return Form(f"{{t}} {{l}} {VILT} {GROUPS} {rest}", types, layouts, ending, FLOP)


def conv(head, rank, types, layouts, rest="", ending=BLOCK):
    return Form(f"{head} {VILT} {CONV[rank]} {rest}", types, layouts, ending, CONV_FLOP[rank])


def sweep(rest, types, ending=PLAIN):
    return Form(f"{{t}} {VILT} {rest}", types, "0", ending)


def two_gemms(strides):
    arguments = f"{{t}} {{l}} {VILT} 5 6 7 8 2 {strides}"
    return Form(arguments, "1:f16", "01", SHORT, 2 * 2 * 5 * 6 * (7 + 8))


def contraction(rank, rest, flop):
    arguments = f"{{t}} {rank} {{l}} {VILT} {rest}"
    return Form(arguments, CONTRACTION_TYPES, "0123", CONTRACTION, flop)


OPERATIONS = {
    "gemm": gemm("-1 1 2", f"{GEMM_TYPES} 4:f8", ending=long()),
    "gemm_splitk": gemm(
        "-1 2 1 2", "0:f32 1:f16 4:f8,f16,f16 5:f16,f8,f16 6:f16", ending=long(KBATCH)
    ),
    "gemm_universal": gemm(
        "-1 2 1 2 1", "1:f16 2:bf16 4:f8,f16,f16 5:f16,f8,f16 7:f8,f8,bf16", ending=long(KBATCH)
    ),
    "gemm_universal_reduce": gemm("-1 2", "1:f16 2:bf16 5:bf16,i8,bf16", "0", long(KBATCH)),
    "gemm_streamk": gemm("0 4294967295 ignored", "0:f32 1:f16", ending=long()),
    "gemm_universal_streamk": gemm(
        "-1 2 3 1 2 0", layouts="01", ending=long(" Grid_size = 3 Stream-K selection strategy = 2")
    ),
    "gemm_multiply_multiply": gemm(
        "0 0 -1 2 1 2 0",
        "7:f8,f8,bf16,f32 8:i8,i8,bf16,f32 9:i8,i8,f16,f16 10:f8,f8,f16,f32",
        "1",
        long(KBATCH, "E"),
    ),
    "gemm_ab_scale": scaled(0, "-1 1 2 0", "7:f8,f8,bf16", long("", "E")),
    "gemm_fastgelu": gemm("-1"),
    "gemm_add": gemm("0 -1", WITH_I8, "0"),
    "gemm_add_relu": gemm("-1 -1", WITH_I8, "0"),
    "gemm_add_silu": gemm("50 47", WITH_I8, "0"),
    "gemm_add_fastgelu": gemm("0 -1", "1:f16 4:f16,i8,f16 5:bf16,i8,bf16"),
    "gemm_bilinear": gemm("-1 -1 -.5 -2", "1:f16 3:i8"),
    "gemm_add_add_fastgelu": gemm("0 -1 -1"),
    "gemm_add_multiply": gemm("0 -1 -1"),
    "gemm_multiply_add": gemm("-1 0 -1", "0:f16 1:f16,f8,f16,f32,f32", "01"),
    "gemm_add_relu_add_layernorm": gemm("0 -1 -1", ending=f"Best Perf: {BANDWIDTH}, {NAME}"),
    "gemm_reduce": gemm("-1 1", "1:f16,f16,f16,f32,f32"),
    "gemm_bias_add_reduce": gemm("-1 -1"),
    "batched_gemm": gemm("-1 -1 0 -1 2", GEMM_TYPES, batch=2),
    "batched_gemm_multi_d": gemm("-1 -1 -1 -1 2", "0:f16 1:i8", batch=2),
    "batched_gemm_reduce": gemm("-1 2", batch=2),
    "batched_gemm_gemm": two_gemms(""),
    "batched_gemm_add_relu_gemm_add": two_gemms("-1 " * 12),
    "grouped_gemm": grouped("2 1 2", "1:f16 4:f8,f16 5:f16,f8", "0123", f"{SHORT},{KBATCH}"),
    "grouped_gemm_fastgelu": grouped("", "1:f16", "0123"),
    "grouped_gemm_fixed_nk": grouped(
        "2 1 2", "0:bf16,i8 1:f16 2:f16,f8 3:f16,i8", "01", f"{SHORT},{KBATCH}"
    ),
    "grouped_gemm_two_stage": grouped("", "0:f16 1:bf16,i8 2:bf16", "01", f"{SHORT}, KBatch = 1"),
    "grouped_gemm_tile_loop": grouped("1 2", "0:f16", "01"),
    "grouped_gemm_multiply_tile_loop": grouped("1 2", "0:bf16,i8,bf16,bf16", "0"),
    "contraction_bilinear": contraction(6, "2 .5 2 1 2 1 1 3 1 2 2 1 3 1 2 2 1 1 1 3", 2 * 12**3),
    "contraction_scale": contraction(2, "-1.5 2 3 4 5 6 7", 2 * 6 * 20 * 42),
    "conv_fwd": conv("{t} {l}", 1, GEMM_TYPES, "1"),
    "conv_bwd_data": conv("{t} {l}", 3, GEMM_TYPES, "1"),
    "grouped_conv_fwd": conv(
        "{t} {l} 1", 2, f"{GEMM_TYPES} 4:f8,f8,f8 5:bf8,bf8,f8 6:f8,bf8,f8 7:bf8,f8,f8", "012"
    ),
    "grouped_conv_fwd_outelementop": conv(
        "{t} {l} 1", 3, "0:f8,f8,f8 1:bf8,bf8,f8 2:f8,bf8,f8 3:bf8,f8,f8", "01"
    ),
    "grouped_conv_bwd_data": conv("{t} {l}", 2, "0:f32 1:f16 2:bf16", "01"),
    "grouped_conv_bwd_weight": conv(
        "{t} {l}",
        3,
        "0:f32 1:f16 2:bf16,bf16,f32 3:f16 4:i8 5:bf16,bf16,bf16",
        "123",
        "2",
        f"{BLOCK}, SplitK 2",
    ),
    "conv_tensor_rearrange": Form(
        f"{{t}} {{l}} {VILT} {{l}} {CONV[2]}",
        GEMM_TYPES,
        "01",
        f"Best configuration parameters:\nname: {NAME}\navg_time: {NUMBER}\nGB/s: {NUMBER}",
    ),
    "conv_fwd_bias_relu": Form(f"{{t}} 1 1 1 {VILT} {PLANAR}", "1:f16", "1", SHORT, 2 * 256 * 216),
    "conv_fwd_bias_relu_add": Form(f"{{t}} 1 1 1 {VILT} {PLANAR}", "1:f16", "1", SHORT),
    "layernorm_fwd": sweep("--length 3 2 5 8", "0:f16 1:f32"),
    "layernorm_bwd_data": sweep("--length 9 40", "0:f16 1:f32"),
    "layernorm_bwd_gamma_beta": sweep("--length 9 40", "0:f16 1:f32"),
    "groupnorm": sweep("--length 2 3 5 4 10", "0:f16 1:f32"),
    "groupnorm_bwd_data": sweep("--length 2 3 5 4 8", "1:f32"),
    "groupnorm_bwd_gamma_beta": sweep("--length 2 3 5 4 8", "1:f32"),
    "softmax": sweep(
        "--length 2 3 8 --stride 32 8 1 --reduce 1 2 --alpha 2 --beta 1",
        "0:f32 1:f16",
        rf"Best Perf for datatype = (f32_f32|f16_f16), length = 2,3,8, .*, {BANDWIDTH}, {NAME}",
    ),
    "max_pool2d_fwd": sweep(f"1 {POOL[2]}", "0:f32 1:bf16 2:f16 3:i8 4:f8"),
    "pool3d_fwd": Form(f"{{t}} {VILT} 1 {{l}} {POOL[3]}", f"{POOL_TYPES} 7:f8", "01", PLAIN),
    "max_pool3d_bwd": sweep(POOL[3], "0:f16 1:f32 5:bf16"),
    "avg_pool3d_bwd": sweep(POOL[3], "0:f16 1:f32 5:bf16"),
    "max_pool2d_bwd": sweep(POOL[2], POOL_TYPES),
    "avg_pool2d_bwd": sweep(POOL[2], f"{POOL_TYPES} 7:f8"),
    "transpose": sweep(
        "2 8 2 3 4", "0:f32 1:f16", f" N = 2 C = 8 D = 2 H = 3 W = 4 : {RATES}, {NAME}"
    ),
    "permute_scale": sweep("4 8 3 0 1 2 2 0 1", "0:f32 1:f16", f"Best perf = {BANDWIDTH}, {NAME}"),
    "bnorm_fwd": Form(f"{BNORM} {{t}} {{l}} {{l}} 3 1", BNORM_TYPES, "01", PLAIN),
    "bnorm_bwd": Form(f"{LONG_BNORM} {{t}} {{l}} 2 1", BNORM_TYPES, "01", PLAIN),
    "bnorm_infer": Form(f"{BNORM} {{t}} {{l}} 1", BNORM_TYPES, "0123", PLAIN),
    # Here {l} is the reduction, and {t} flags.
    "reduce": Form(
        "-D 4,5,6 -R 0,2 -O {l} -N 0 -S 2,0.5 -v 1 -o 0 {t} 3 1",
        "-C+6:f32 --half+-C+1:f16 --bf16+-I+1:bf16 --int8+-I+1+-W+3:i8 --double:f64 --int8+-C+2:i8",
        "023457",
        f"Best Perf: {BANDWIDTH}",
    ),
}

TO_EITHER = "0:f8,f8,f16 1:f8,f8,bf16"
BATCHED = long(KBATCH).replace("M = 19", "B = 2 M = 19").replace(" : ", ": ")
# The operations, codes and arguments that CK added after October 2024.
LATER = {
    "gemm_universal": gemm("-1 2 1 2 1", "8:f16,i4,f16 9:bf16,i4,bf16", "13", long(UNSPLIT)),
    "gemm_universal_batched": gemm("-1 -1 -1 -1 2 2 1 2 0", "0:bf16 1:f8,f8,bf16", "1", BATCHED, 2),
    "gemm_universal_preshuffle": gemm("-1 1 1 2 0", TO_EITHER, "1", long(UNSPLIT, "C", 144)),
    "gemm_ab_scale": scaled(1, "-1 1 1 2 0", "7:f8,f8,bf16", long("", "E"), "012"),
    "gemm_blockscale_wp": scaled(1, "-1 1 2 0", "7:f8,f8,bf16,f32,f32", long("", "E", 144)),
    "gemm_b_scale": scaled(1, "-1 1", "8:f16,i4,f16,f16", long(UNSPLIT)),
    "batched_gemm_b_scale": Form(
        f"{{t}} {{l}} 1 {VILT} 19 24 144 160 176 -1 3 1 1 2 0",
        "8:f16,i4,f16,f16",
        "1",
        long(UNSPLIT),
        3 * FLOP,
    ),
    "gemm_mx": Form(
        f"{{t}} {{l}} {VILT} 19 24 160 160 176 -1 1 1 2 0",
        "0:e2m1,e2m1,f16,e8m0,e8m0 1:f8,f8,f16 2:f8,f8,bf16",
        "1",
        long(UNSPLIT).replace("K = 144", "K = 160"),
        2 * 19 * 24 * 160,
    ),
    # For a preshuffled B, layout 0 is what 1 is elsewhere.
    "gemm_multiply_multiply_weight_preshuffle": Form(
        f"{{t}} 0 {VILT} 19 24 144 160 176 0 0 -1 1 1 2 0",
        "0:f8,f8,f16,f32,f32 1:f8,f8,bf16,f32,f32",
        "1",
        long(UNSPLIT, "E", 144),
        FLOP,
    ),
    "grouped_conv_fwd": conv("{t} {l} 0", 2, "8:f32", "13"),
    "grouped_conv_fwd_bias_clamp": conv("{t} {l} 0", 2, "0:f32 1:f16 2:bf16,bf16,bf16,bf16", "1"),
    "grouped_conv_fwd_bias_bnorm_clamp": conv("{t} {l} 0", 2, "0:f32 1:f16 2:bf16 8:f32", "1"),
    "grouped_conv_bwd_data": conv("{t} {l}", 3, "1:f16 3:f32", "0123", "2", f"{BLOCK}, SplitK 2"),
    "grouped_conv_bwd_weight": conv("{t} {l}", 2, "6:f32", "24", "2", f"{BLOCK}, SplitK 2"),
}


def runs_of(form):
    """Each type and each layout at least once."""
    types = [entry.split(":") for entry in form.types.split()]
    count = max(len(types), len(form.layouts))
    for _, (code, tensors), layout in zip(range(count), cycle(types), cycle(form.layouts)):
        yield form.arguments.format(t=code.replace("+", " "), l=layout), tensors.split(","), layout


class Listed(Case):
    def test_all_are(self):
        listed = re.findall(r"^\t(\w+): .", self.output(""), re.MULTILINE)
        self.assertEqual(len(OPERATIONS), 61)
        self.assertLessEqual({*OPERATIONS, *LATER}, set(listed))


@needs_device
class Runs(Case):
    def check(self, command, form, types, layout):
        output = self.output(command)
        tensors = re.findall(r"^[\w ]+: (\w+?)(?:_ocp|_fnuz)?, lengths", output, re.MULTILINE)
        self.assertEqual(tensors[: len(types)], types)
        prefix = "ckProfiler " if command.startswith("grouped_conv_fwd") else ""
        self.assertRegex(output, rf"\n{prefix}found \d+ instances\n")

        ending = re.search(rf"\nverified: (\d+) of \1 .*\n{form.ending}\n\Z", output)
        self.assertIsNotNone(ending, output)
        self.assertNotRegex(output[: ending.start()], "Best Perf|tflops:")
        fields = ending.groupdict()
        if "name" in fields:
            rates = RATES if "tflops" in fields else f"(?:{RATES}|{BANDWIDTH})"
            self.assertRegex(output, rf"\nPerf: +{rates}, {fields['name']}\b")
        if form.flop and "tflops" in fields:
            flop = float(fields["tflops"]) * float(fields["ms"]) * 1e9
            self.assertAlmostEqual(flop / form.flop, 1, 4)
        if "type" in fields:
            spelling = {"i8": "int8", "f8": "fp8"}.get(tensors[2], tensors[2])
            orders = [("RowMajor", "ColumnMajor")[bit] for bit in divmod(int(layout), 2)]
            self.assertEqual([fields["type"], fields["a"], fields["b"]], [spelling, *orders])

    def test_each_verifies_and_ends_as_ck_does(self):
        for operation, form in (*OPERATIONS.items(), *LATER.items()):
            for arguments, types, layout in runs_of(form):
                with self.subTest(f"{operation} {arguments}"):
                    self.check(f"{operation} {arguments}", form, types, layout)

    def test_tokens_stand_where_the_result_parser_reads_them(self):
        def tokens(operation):
            return self.summary(f"{operation} {next(runs_of(OPERATIONS[operation]))[0]}")

        gemm_tokens = tokens("gemm")
        self.assertEqual(
            gemm_tokens[5:30:3],
            ["f32", "RowMajor", "RowMajor", "19", "24", "144", "160", "176", "24"],
        )
        self.assertEqual(gemm_tokens[36], "GB/s,")
        self.assertEqual(len(gemm_tokens), 38)
        for operation, (position, unit) in {
            "gemm": (33, "TFlops,"),
            "gemm_splitk": (36, "TFlops,"),
            "conv_fwd_bias_relu": (4, "TFlops,"),
            "batched_gemm": (4, "TFlops,"),
            "grouped_gemm": (4, "TFlops,"),
            "gemm_bilinear": (4, "TFlops,"),
            "reduce": (4, "GB/s"),
        }.items():
            rate, after = tokens(operation)[position : position + 2]
            self.assertEqual((float(rate) > 0, after), (True, unit), operation)


if __name__ == "__main__":
    unittest.main()

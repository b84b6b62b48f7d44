"""Mistakes are refused at once, and in Python's terms."""

import dataclasses
import re

import numpy as np

import ck_device_ops as ck
from every_function import calls
from quant_cases import ENCODINGS, FLOAT8

FOREIGN_FLOAT8 = "float8_e4m3fn" if FLOAT8.endswith("fnuz") else "float8_e4m3fnuz"
CPP_TERMS = re.compile(r"\b(b?f(8_\w+|16|32|64)|i8|i32|gate|down|epsilon|this build has no)\b")


class RefusalCases:
    def assert_refused(self, *cases):
        for call, kind, message in cases:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()

    def check_wrong_types(self, *dtypes):
        for name, (function, *operands) in calls().items():
            for dtype in dtypes:
                for wrong in (*([i] for i in range(len(operands))), (0, 1)):
                    arrays = [
                        self.array(values, dtype if i in wrong else right)
                        for i, (values, right) in enumerate(operands)
                    ]
                    with self.subTest(name, dtype=dtype, wrong=wrong):
                        try:
                            function(*arrays)
                        except TypeError as error:
                            self.assertNotRegex(str(error), CPP_TERMS)

    def test_wrong_types_are_named_as_in_python(self):
        self.check_wrong_types("float64", "float16", "int32", "int8")

    def test_wrong_types_in_float8(self):
        self.check_wrong_types(FLOAT8, FOREIGN_FLOAT8, "float8_e5m2")
        a = self.operand(4, 4, dtype="float8_e5m2" if len(ENCODINGS) > 1 else FOREIGN_FLOAT8)
        built = " or ".join(sorted(ENCODINGS, reverse=True))
        self.assert_refused(
            (lambda: ck.scaled_gemm(a, a, None, None), TypeError, f"quantize it to {FLOAT8},"),
            (lambda: ck.gemm(a, a, activation="relu"), TypeError, f"8-bit float is {built},"),
        )

    def test_messages_name_the_arguments(self):
        x, half = self.operand(4, 8), self.operand(4, 8, dtype="float16")
        w1, w2 = self.operand(8, 6, 8, dtype="float16"), self.operand(8, 8, 3, dtype="float16")
        other = next(name for name in ck.instances("gemm") if name.startswith("gemm_bf16_any"))
        self.assert_refused(
            (lambda: ck.gemm(x, half.T), TypeError, "a and b differ, and b must have float32: con"),
            (lambda: ck.gemm(half, half.T, instance=other), ValueError, "bfloat16, not float16"),
            (lambda: ck.attention(half, half, half, x), ValueError, "^attn_mask "),
            (lambda: ck.fused_moe(half, x, w1[..., 1:], w2, 1), ValueError, r"w1 .* \(8, 6, 7\)"),
            (lambda: ck.fused_moe(half, x, w1, w2[:, 1:], 1), ValueError, "^w2 is"),
            (lambda: ck.fused_moe(half, x, x.reshape(8, 2, 2), w2, 1), ValueError, "^w1 has"),
        )

    def test_pack_weights_checks_its_values_and_scales(self):
        def pack(value=0, scales=None, format="int4", group_size=32):
            values = np.zeros((64, 3))
            values[63, 2] = value
            return ck.pack_weights(self.array(values, "int8"), scales, format, group_size)

        self.assert_refused(
            (lambda: pack(8), ValueError, "from 0 to 8, and int4 only those from -8 to 7"),
            (lambda: pack(-9, format="int4_interleaved"), ValueError, "from -9 to 0"),
            (lambda: pack(scales=self.operand(3, 2)), ValueError, r"\(3, 2\), .* to \(2, 3\)"),
            (lambda: pack(scales=self.operand(2, 3, dtype="int8")), TypeError, "scales has"),
            (lambda: pack(scales=[1.0]), TypeError, "scales must be a PyTorch"),
            (lambda: pack(group_size=0), ValueError, "group_size is 0"),
            (lambda: pack(group_size=40), ValueError, "multiple of 16 .* or None"),
            (lambda: pack(group_size=32.0), TypeError, "group_size must be an int"),
        )
        for shape in ((2, 3), (1, 3), (2, 1), (3,)):
            scales = self.operand(*shape)
            self.assertIs(pack(100, scales, "int8").scales, scales)

    def test_operands_that_were_built_by_hand(self):
        a = self.array(np.eye(64), "float16")
        packed, sparse = ck.quantize_weights(a, group_size=32), ck.compress_sparse(a)

        def weights(**fields):
            return lambda: ck.weight_only_gemm(a, dataclasses.replace(packed, **fields))

        def matrix(**fields):
            return lambda: ck.sparse_gemm(dataclasses.replace(sparse, **fields), a)

        self.assert_refused(
            (weights(shape=(64,)), TypeError, "weights.shape must be a pair"),
            (weights(shape=(64, -1)), ValueError, r"weights.shape\[1\] is -1"),
            (weights(shape=(64, 32), scales=None), ValueError, r"weights.data has .* \(64, 32\)"),
            (weights(data=packed.data.swapaxes(2, 3)), ValueError, "weights.data is not contig"),
            (weights(data=a), TypeError, "weights.data has the type float16"),
            (weights(group_size=64), ValueError, r"weights.scales has the shape \(2, 64\)"),
            (weights(group_size=40), ValueError, "group_size is 40"),
            (matrix(values=a), ValueError, "a.values is"),
            (matrix(positions=None), TypeError, "a.positions must be"),
            (matrix(positions=sparse.positions[1:]), ValueError, "a.positions is"),
            (matrix(positions=a), TypeError, "a.positions has the type float16"),
            (matrix(columns=None), TypeError, "a.columns must be an int"),
            (matrix(columns=32), ValueError, "a has 32 columns"),
        )

"""Each loader against a dequantizer that follows the format's description, element by element."""

import io
import unittest

import numpy as np

import ck_device_ops as ck
from support import import_or_skip, random, run_python
from torch_support import DEVICE, torch

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
ops = import_or_skip("ck_device_ops.torch")


def words(*shape):
    return torch.from_numpy(random.integers(-(2**31), 2**31, shape).astype(np.int32))


def codes(least, bound, *shape):
    return torch.from_numpy(random.integers(least, bound, shape).astype(np.uint8))


def steps(*shape, dtype=torch.float16):
    """Times any weight they are exact in 16 bits."""
    return torch.from_numpy(2.0 ** random.integers(-3, 3, shape)).to(dtype)


def values(tensor):
    return tensor.detach().double().cpu().numpy()


def nibble(stored, place):
    return stored.astype(np.int64) >> 4 * place & 15


def gptq(qweight, qzeros, scales, g_idx, v2):
    k, n = np.indices((8 * len(qweight), qweight.shape[1]))
    group = g_idx.numpy()[k]
    zero = (nibble(qzeros.numpy()[group, n // 8], n % 8) + (not v2)) % 16
    return (nibble(qweight.numpy()[k // 8, n], k % 8) - zero) * values(scales)[group, n]


def fp4(pairs):
    n, k = np.indices((len(pairs), 2 * pairs.shape[1]))
    return E2M1[nibble(pairs.numpy()[n, k // 2], k % 2)]


def mxfp4(blocks, scales):
    return (fp4(blocks.flatten(1)) * 2 ** (values(scales).repeat(32, 1) - 127)).T


def awq_layer(k, n, group):
    return words(k, n // 8), words(k // group, n // 8), steps(k // group, n)


def awq(qweight, qzeros, scales):
    k, n = np.indices((len(qweight), scales.shape[1]))
    place = np.argsort([0, 2, 4, 6, 1, 3, 5, 7])[n % 8]
    group = k // (len(qweight) // len(scales))
    zero = nibble(qzeros.numpy()[group, n // 8], place)
    return (nibble(qweight.numpy()[k, n // 8], place) - zero) * values(scales)[group, n]


class Loaders(unittest.TestCase):
    def assert_weights(self, weights, expected):
        self.assertEqual(weights.shape, expected.shape)
        for dtype, rows in (torch.float16, slice(None)), (torch.bfloat16, slice(5, None, 17)):
            a = torch.eye(len(expected), dtype=dtype, device=DEVICE)[rows]
            found = ck.weight_only_gemm(a, weights.to(DEVICE))
            rounded = torch.from_numpy(expected[rows]).to(dtype)
            np.testing.assert_array_equal(values(found), values(rounded))

    def test_gptq(self):
        in_turn = torch.arange(160, dtype=torch.int32) // 64
        uneven = torch.from_numpy(random.integers(0, 3, 160))
        for g_idx in None, in_turn, in_turn[torch.randperm(160)], uneven:
            for v2 in False, True:
                layer = words(20, 24), words(3, 3), steps(3, 24)
                expected = gptq(*layer, in_turn if g_idx is None else g_idx, v2)
                self.assert_weights(ck.from_gptq(*layer, g_idx, v2=v2), expected)

    def test_symmetric_gptq_keeps_no_zero_points(self):
        layer = words(16, 8), torch.full((1, 1), 0x77777777, dtype=torch.int32), steps(1, 8)
        weights = ck.from_gptq(*layer)
        self.assertIsNone(weights.zeros)
        self.assert_weights(weights, gptq(*layer, torch.zeros(128, dtype=torch.int32), False))

    def test_awq(self):
        for layer in awq_layer(96, 40, 32), awq_layer(256, 8, 128), awq_layer(21, 8, 21):
            self.assert_weights(ck.from_awq(*layer), awq(*layer))

    def test_a_group_size_is_not_guessed(self):
        layer = awq_layer(192, 8, 96)
        with self.assertRaisesRegex(ValueError, "groups of 96 and of 128: pass group_size"):
            ck.from_awq(*layer)
        self.assert_weights(ck.from_awq(*layer, group_size=96), awq(*layer))
        weight = torch.zeros(96, 192, dtype=torch.int8)
        blocks = ck.from_compressed_tensors(weight=weight, weight_scale=torch.ones(1, 2))
        self.assertEqual(blocks.group_size, 128)
        with self.assertRaisesRegex(ValueError, "^weight_scale has the shape"):
            ck.from_compressed_tensors(weight=weight, weight_scale=torch.ones(3))

    def test_loaders_take_numpy_arrays(self):
        layer = awq_layer(96, 40, 32)
        found, expected = ck.from_awq(*(x.numpy() for x in layer)), ck.from_awq(*layer)
        for name in "data", "scales", "zeros":
            np.testing.assert_array_equal(getattr(found, name), getattr(expected, name).numpy())

    def test_packed_compressed_tensors(self):
        n, k = np.indices((19, 96))
        for bits in 4, 8:
            each, half = 32 // bits, 2 ** (bits - 1)
            packed, zeros, scale = words(19, 96 // each), words(-(-19 // each), 3), steps(19, 3)
            q = (packed.numpy()[n, k // each] >> bits * (k % each)).astype(int) % (2 * half)
            zero = (zeros.numpy()[n // each, k // 32] >> bits * (n % each)).astype(int) % (2 * half)
            for given, offset in (None, half), (zeros, zero):
                weights = ck.from_compressed_tensors(packed, scale, torch.tensor([19, 96]), given)
                self.assert_weights(weights, ((q - offset) * values(scale)[n, k // 32]).T)

    def test_plain_compressed_tensors(self):
        n, k = np.indices((150, 160))
        for dtype in torch.int8, torch.float8_e4m3fn:
            weight = torch.randint(-100, 100, (150, 160)).to(dtype)
            for shape, place in [((1,), 0), ((150, 1), (n, 0)), ((2, 2), (n // 128, k // 128))]:
                scale = steps(*shape, dtype=torch.float32)
                weights = ck.from_compressed_tensors(weight=weight, weight_scale=scale)
                self.assert_weights(weights, (values(weight) * values(scale)[place]).T)

    def test_mxfp4(self):
        blocks, scales = codes(0, 256, 21, 5, 16), codes(120, 132, 21, 5)
        self.assert_weights(ck.from_mxfp4(blocks, scales), mxfp4(blocks, scales))
        self.assert_weights(
            ck.from_compressed_tensors(blocks.flatten(1), scales), mxfp4(blocks, scales)
        )

    def test_nvfp4(self):
        pairs, scales = codes(0, 256, 21, 40), codes(30, 127, 21, 5).view(torch.float8_e4m3fn)
        expected = (fp4(pairs) * values(scales).repeat(16, 1)).T
        for factor in torch.tensor(0.25), steps(21, dtype=torch.float32):
            self.assert_weights(ck.from_nvfp4(pairs, scales, factor), expected * values(factor))
        divided = ck.from_compressed_tensors(pairs, scales, weight_global_scale=torch.tensor([8.0]))
        self.assert_weights(divided, expected / 8)

    def test_a_contradiction_names_its_tensor(self):
        qweight, qzeros, scales = words(16, 8), words(2, 1), steps(2, 8)
        blocks = codes(0, 256, 4, 2, 16)
        for load, message in (
            (lambda: ck.from_gptq(qweight, qzeros[:1], scales), "^qzeros has the shape"),
            (lambda: ck.from_gptq(qweight, qzeros, scales[:, 1:]), "^scales has the shape"),
            (lambda: ck.from_gptq(qweight.long(), qzeros, scales), "^qweight has the type"),
            (lambda: ck.from_gptq(qweight, qzeros, scales, torch.full([128], 2)), r"^g_idx\[0\]"),
            (lambda: ck.from_gptq(qweight, qzeros, scales, torch.full([128], -1)), r"^g_idx\[0\]"),
            (lambda: ck.from_gptq(words(24, 8), qzeros, scales), "pass g_idx"),
            (lambda: ck.from_awq(qweight, qzeros, scales), "^scales has the shape"),
            (lambda: ck.from_awq(words(64, 1), words(3, 1), steps(3, 8)), "^scales has 3 groups"),
            (lambda: ck.from_mxfp4(blocks, codes(0, 9, 4, 3)), "^scales has the shape"),
            (lambda: ck.from_nvfp4(blocks[:, 0], blocks[:, :, 0], torch.ones(3)), "^tensor_scale"),
            (lambda: ck.from_compressed_tensors(qweight, scales), "^weight_shape must be"),
            (lambda: ck.from_compressed_tensors(qweight, scales, words(2)), "^weight_shape is"),
        ):
            with self.subTest(message), self.assertRaisesRegex((TypeError, ValueError), message):
                load()

    def test_weights_survive_saving(self):
        layer, file = awq_layer(64, 16, 32), io.BytesIO()
        torch.save({"layer": ck.from_awq(*layer).to(DEVICE)}, file)
        file.seek(0)
        self.assert_weights(torch.load(file, map_location="cpu")["layer"], awq(*layer))

    def test_saving_works_if_torch_is_imported_last(self):
        code = "import ck_device_ops, torch; print(torch.serialization.get_safe_globals())"
        self.assertIn("PackedWeights", run_python("-c", code).stdout)


class Products(unittest.TestCase):
    def setUp(self):
        layer = awq_layer(64, 24, 32)
        self.packed, self.wide = (
            ck.from_awq(*layer).to(DEVICE),
            torch.tensor(awq(*layer)).to(DEVICE),
        )

    def assert_near(self, found, expected):
        error = (found.double() - expected).abs().max() / expected.abs().max()
        self.assertLess(error.item(), 0.004)

    def test_activations_of_any_rank_with_steps(self):
        whole = torch.randn(3, 5, 64, device=DEVICE).half() / 16
        bias = torch.randn(24, device=DEVICE).half()
        for a in whole, whole[:, 1:3], whole[0, 0]:
            y = a.double() @ self.wide + bias
            gate, up = y.chunk(2, -1)
            residual = torch.randn_like(y).half()
            for options, expected in (
                ({}, y),
                ({"activation": "relu"}, y.relu()),
                ({"activation": "silu", "gated": True}, gate * gate.sigmoid() * up),
                ({"epilogue": "acc + d0", "ds": [residual]}, y + residual),
            ):
                self.assert_near(
                    ck.weight_only_gemm(a, self.packed, bias=bias, **options), expected
                )

    def test_gradients_of_the_activations_and_the_bias(self):
        def ours(a, bias, activation):
            return ops.weight_only_gemm(a, self.packed, bias=bias, activation=activation)

        for function in ours, torch.compile(ours, backend="aot_eager", fullgraph=True):
            for activation in None, "tanh":
                leaves = [torch.randn(x, device=DEVICE).half() / 256 for x in [(2, 5, 64), 24]]
                a, bias = exact = [each.double().requires_grad_() for each in leaves]
                y = (a @ self.wide + bias).tanh() if activation else a @ self.wide + bias
                dy = torch.randn_like(y).half()
                leaves = [each.requires_grad_() for each in leaves]
                found = torch.autograd.grad(function(*leaves, activation), leaves, dy)
                for pair in zip(found, torch.autograd.grad(y, exact, dy.double()), strict=True):
                    self.assert_near(*pair)

    def test_mx_on_both_sides(self):
        def operand(rows, is_fp4):
            stored = (
                codes(0, 256, rows, 48) if is_fp4 else torch.randn(rows, 96).to(torch.float8_e4m3fn)
            )
            scales = codes(122, 130, rows, 3)
            wide = (fp4(stored) if is_fp4 else values(stored)) * 2 ** (values(scales) - 127).repeat(
                32, 1
            )
            return (
                stored.to(DEVICE),
                scales.to(DEVICE).view(torch.float8_e8m0fnu),
                torch.tensor(wide),
            )

        for kinds in (False, False), (True, True), (False, True), (True, False):
            (a, a_scale, left), (b, b_scale, right) = map(operand, (7, 21), kinds)
            for module in ck, ops:
                self.assert_near(module.mx_gemm(a, b.T, a_scale, b_scale.T).cpu(), left @ right.T)

    def test_rows_quantised_in_blocks(self):
        x, smooth = torch.randn(2, 3, 300, device=DEVICE), torch.rand(300, device=DEVICE)
        largest = torch.stack([part.abs().amax(-1) for part in (x * smooth).split(128, -1)], -1)
        for module in ck, ops:
            q, scale = module.quantize_rows(x, smooth, block=128)
            torch.testing.assert_close(scale, largest / 127)
            self.assertEqual(scale.stride(), (3, 1, 8))
            errors = q - x * smooth / scale.repeat_interleave(128, -1)[..., :300]
            self.assertLess(errors.abs().max().item(), 0.5001)

    def test_a_static_scale_saturates(self):
        x = torch.tensor([[1.0, -2.6, 400, -400]], device=DEVICE)
        for module in ck, ops:
            q, _ = module.quantize_rows(x, scale=x.new_tensor(0.5))
            self.assertEqual(q.tolist(), [[2, -5, 127, -128]])

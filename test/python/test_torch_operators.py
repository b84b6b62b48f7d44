"""ck_device_ops.torch: gradients, and tracing."""

import functools
import importlib
import unittest

import ck_device_ops as ck
from conv_cases import random_layers
from support import small_integers
from torch_support import DEVICE, tensor, torch

ops = importlib.import_module("ck_device_ops.torch")


def leaf(*shape, dtype="float32"):
    return tensor(small_integers(*shape), dtype).requires_grad_()


def compiled(function, **options):
    return torch.compile(function, backend="aot_eager", fullgraph=True, **options)


def products(a_list, b_list):
    return list(map(torch.matmul, a_list, b_list))


class OperatorTest(unittest.TestCase):
    def assert_same(self, ours, theirs, inputs):
        """Compares two results, or lists of them, and their gradients."""
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
        parts = theirs if isinstance(theirs, list) else [theirs]
        weights = [tensor(small_integers(*part.shape)).to(part.dtype) for part in parts]
        gradients = (torch.autograd.grad(result, inputs, weights) for result in (ours, theirs))
        torch.testing.assert_close(*gradients, rtol=0, atol=0)

    def test_gradient(self):
        for a_batch in ((), (1,), (3,)):
            for b_batch in ((), (1,), (3,)):
                with self.subTest(a=a_batch, b=b_batch):
                    a, b = leaf(*a_batch, 5, 8), leaf(*b_batch, 8, 6)
                    self.assert_same(ops.gemm(a, b), a @ b, [a, b])

    def test_gradient_of_vectors_and_batches(self):
        for shapes in (
            [(8,), (8,)],
            [(8,), (2, 8, 6)],
            [(2, 3, 5, 8), (8,)],
            [(2, 3, 5, 8), (8, 6)],
            [(2, 1, 5, 8), (3, 8, 6)],
        ):
            with self.subTest(shapes=shapes):
                a, b = (leaf(*shape) for shape in shapes)
                self.assert_same(ops.gemm(a, b), a @ b, [a, b])
                self.assert_same(compiled(ops.gemm)(a, b), a @ b, [a, b])

    def test_tf32_reaches_the_gradients(self):
        a = (leaf(8, 8).detach() * 0 + 1 + 2**-20).requires_grad_()
        eye = torch.eye(8, device=DEVICE)
        for y in (ops.gemm(a, eye, tf32=True), ops.conv(a, eye[..., None], tf32=True)):
            for result in (y, *torch.autograd.grad(y, a, a)):
                torch.testing.assert_close(result, torch.ones_like(a), rtol=0, atol=0)

    def test_gate_has_a_gradient_and_compiles(self):
        inputs = a, b, bias = leaf(2, 5, 8), leaf(8, 6), leaf(6)
        gate, up = (a @ b + bias).chunk(2, -1)
        layer = functools.partial(ck.gemm, activation="relu", gated=True)
        ours = ops.gemm(a, b, bias=bias, activation="relu", gated=True)
        self.assert_same(ours, gate.relu() * up, inputs)
        with torch.no_grad():
            doubled = compiled(lambda: 2 * layer(a, b, bias=bias))()
        torch.testing.assert_close(doubled, 2 * ours)

    def test_offsets_have_both_gradients(self):
        ends = [3, 3, 7]
        offsets = tensor(ends, "int32")
        masks = (
            torch.stack([torch.arange(8, device=DEVICE) < end for end in [0, *ends]])
            .float()
            .diff(dim=0)
        )
        for formula, shapes in (
            ("gm,mk,gkn->mn", [(8, 4), (3, 4, 6)]),
            ("gn,gmk,kn->mn", [(3, 5, 4), (4, 8)]),
            ("gk,mk,kn->gmn", [(5, 8), (8, 6)]),
        ):
            a, b = (leaf(*shape) for shape in shapes)
            for run in (ops.grouped_gemm, compiled(ops.grouped_gemm)):
                self.assert_same(
                    run(a, b, offsets=offsets), torch.einsum(formula, masks, a, b), [a, b]
                )
            report = torch.library.opcheck(torch.ops.ck_device_ops.ragged_gemm, (a, b, offsets))
            self.assertEqual(set(report.values()), {"SUCCESS"})

    def test_bias_and_activation_have_a_gradient_and_compile(self):
        inputs = a, b, bias = leaf(5, 8), leaf(8, 6), leaf(6)
        expected = (a @ b + bias).relu()
        self.assert_same(ops.gemm(a, b, bias=bias, activation="relu"), expected, inputs)
        fused = compiled(lambda a, b, bias: ck.gemm(a, b, bias=bias, activation="relu"))
        torch.testing.assert_close(fused(*(each.detach() for each in inputs)), expected)
        with torch.no_grad():
            out = ops.gemm(a, b, bias=bias, activation="relu", out=torch.empty_like(expected))
        torch.testing.assert_close(out, expected)
        with self.assertRaisesRegex(ValueError, "requires a gradient"):
            ops.gemm(a, b, epilogue="acc")

    def test_gradient_with_quantised_weights(self):
        a, b = leaf(16, 32, dtype="bfloat16"), tensor(small_integers(32, 24), "int8")
        self.assert_same(ops.gemm(a, b), a @ b.bfloat16(), [a])

    def test_second_derivative(self):
        inputs = leaf(2, 2, 3, dtype="float64"), leaf(3, 2, dtype="float64")
        self.assertTrue(torch.autograd.gradgradcheck(ops.gemm, inputs))

    def test_forward_mode_is_refused_and_not_zero(self):
        a = leaf(4, 4).detach()
        for function in (
            lambda x: ops.gemm(a, x),
            lambda x: ops.gemm(a, a, bias=x[0]),
            lambda x: ops.grouped_gemm([x], [a])[0],
            lambda x: ops.conv(x[..., None], a[..., None]),
            lambda x: ops.rms_norm(a, x[0]),
            lambda x: ops.attention(*[x[None, None].half()] * 3),
        ):
            with self.assertRaisesRegex(ValueError, "lack forward mode"):
                torch.func.jvp(function, (a,), (a,))
        _, tangent = torch.func.jvp(lambda x: x * ops.gemm(a, a), (a,), (a,))
        torch.testing.assert_close(tangent, a * (a @ a))

    def test_grouped_gradient(self):
        a_list, b_list = [leaf(5, 8), leaf(0, 3)], [leaf(8, 6), leaf(3, 4)]
        inputs = a_list + b_list
        self.assert_same(ops.grouped_gemm(a_list, b_list), products(a_list, b_list), inputs)
        b_list = [b.detach() for b in b_list]
        self.assert_same(ops.grouped_gemm(a_list, b_list), products(a_list, b_list), a_list)
        self.assertEqual(ops.grouped_gemm([], []), [])

    def test_registrations(self):
        a, b, registered = leaf(2, 5, 8), leaf(6, 8).T.detach(), torch.ops.ck_device_ops
        bytes_ = tensor(small_integers(16, 16), "int8")
        for operator, arguments in (
            (registered.gemm, (a, b)),
            (registered.gemm, (bytes_, bytes_)),
            (registered.gemm_out, (a.detach(), b, leaf(2, 5, 6).detach())),
            (registered.grouped_gemm, ([leaf(5, 8), leaf(3, 8)], [b, b])),
        ):
            with self.subTest(operator=str(operator)):
                report = torch.library.opcheck(operator, arguments)
                self.assertEqual(set(report.values()), {"SUCCESS"})

    def test_compile(self):
        for module in (ops, ck):
            model = compiled(lambda a, b, gemm=module.gemm: gemm(a, b).relu(), dynamic=True)
            grouped = compiled(lambda a, b, run=module.grouped_gemm: run([a, b.T], [b, a.T]))
            for m in (5, 7):
                with self.subTest(module=module.__name__, m=m):
                    a, b = leaf(m, 8), leaf(8, 6)
                    self.assert_same(model(a, b), (a @ b).relu(), [a, b])
            self.assert_same(grouped(a, b), products([a, b.T], [b, a.T]), [a, b])

    def test_compile_with_out(self):
        a, b, out = (leaf(8, 8).detach() for _ in range(3))
        doubled = compiled(lambda: ck.gemm(a, b, out=out) * 2)()
        torch.testing.assert_close([out, doubled], [a @ b, 2 * a @ b])

    def test_errors_keep_their_class(self):
        a = leaf(4, 4)
        for b, options, kind, message in (
            (leaf(5, 4), {}, ValueError, "inner lengths differ"),
            (a, {"instance": "best"}, ValueError, "no instance is named"),
            (a, {"out": leaf(4, 4).detach()}, ValueError, "requires a gradient"),
            (a.half(), {}, TypeError, "float32 with float16"),
            (a, {"instance": 3}, TypeError, "must be a str or None"),
            ([[1]], {}, TypeError, "takes tensors, not list"),
        ):
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                ops.gemm(a, b, **options)


class ConvOperatorTest(unittest.TestCase):
    def assert_same(self, ours, x, w, bias, after=lambda y: y, **settings):
        """Compares the result and its gradients with PyTorch's, in float64."""
        inputs = x, w, bias
        function = getattr(torch.nn.functional, f"conv{w.dim() - 2}d")
        theirs = after(function(*(each.double() for each in inputs), **settings)).to(x.dtype)
        dy = tensor(small_integers(*theirs.shape)).to(x.dtype)
        results = ([y, *torch.autograd.grad(y, inputs, dy)] for y in (ours, theirs))
        torch.testing.assert_close(*results, rtol=0, atol=1e-6)

    @staticmethod
    def leaves(x_shape, w_shape, dtype="float32", channels_last=True):
        x, w = (leaf(*shape, dtype=dtype) for shape in (x_shape, w_shape))
        if channels_last:
            x, w = (each.movedim(1, -1).contiguous().movedim(-1, 1).detach() for each in (x, w))
        return x.requires_grad_(), w.requires_grad_(), leaf(w_shape[0], dtype=dtype)

    def test_random_convolutions(self):
        for i, layer in enumerate(random_layers(2, 18)):
            with self.subTest(layer):
                dtype = ("float16", "bfloat16", "float32")[i % 3]
                x, w, bias = self.leaves(layer.x, layer.w, dtype, i % 4 > 0)
                y = ops.conv(x, w, bias=bias, **layer.settings)
                self.assert_same(y, x, w, bias, **layer.settings)

    def test_named_padding_activation_and_no_batch(self):
        x, w, bias = self.leaves((1, 4, 5, 6), (6, 4, 5, 3))
        for padding in ("same", "valid"):
            y = ops.conv(x[0], w, bias=bias, padding=padding, activation="relu")
            self.assert_same(y[None], x, w, bias, torch.relu, padding=padding)
        self.assert_same(ops.conv(x, w, bias=bias).relu_(), x, w, bias, torch.relu)

    def test_second_derivatives(self):
        x, w, _ = self.leaves((1, 4, 5), (2, 2, 2), "float64")
        function = functools.partial(ops.conv, stride=2, padding=1, groups=2)
        self.assertTrue(torch.autograd.gradgradcheck(function, (x, w), fast_mode=True))

    def test_compile(self):
        def layer(x, w, bias):
            return ck.conv(x, w, bias=bias, stride=(2, 1), padding=1, activation="relu")

        def gradients(x, w, out):
            y = ck.conv(x, w, padding="same")
            return ck.conv_backward_data(y, w, x.shape, padding=1), ck.conv_backward_weight(
                y, x, w.shape, padding=1, out=out
            )

        model, backward = compiled(layer, dynamic=True), compiled(gradients, dynamic=True)
        for size in (5, 7):
            x, w, bias = self.leaves((2, 4, size, 6), (8, 4, 3, 3))
            self.assert_same(model(x, w, bias), x, w, bias, torch.relu, stride=(2, 1), padding=1)
            with torch.no_grad():
                results = (each(x, w, torch.empty_like(w)) for each in (backward, gradients))
                torch.testing.assert_close(*results, rtol=0, atol=0, check_stride=True)

    def test_registrations(self):
        registered, rest = torch.ops.ck_device_ops, ([2], [1], [1], 1, None)
        for channels_last in (False, True):
            x, w, bias = self.leaves((2, 4, 5, 6), (8, 4, 3, 3), channels_last=channels_last)
            dy = leaf(2, 8, 3, 3)
            for operator, arguments in (
                (registered.conv, (x, w, bias, None)),
                (registered.conv_backward_data, (dy, w, x.shape)),
                (registered.conv_backward_weight, (dy, x, w.shape)),
            ):
                with self.subTest(operator=str(operator), channels_last=channels_last):
                    report = torch.library.opcheck(operator, (*arguments, *rest))
                    self.assertEqual(set(report.values()), {"SUCCESS"})

    def test_errors_keep_their_class(self):
        x, w, _ = self.leaves((2, 4, 5), (4, 4, 1))
        for options, kind, message in (
            ({"groups": 2}, ValueError, "the channels of x"),
            ({"stride": 1.5}, TypeError, "stride must be an int"),
            ({"padding": "full"}, ValueError, "'full', and not same"),
            ({"activation": "rellu"}, ValueError, "'rellu'"),
            ({"out": torch.empty_like(x)}, ValueError, "requires a gradient"),
            ({"bias": 1.0}, TypeError, "takes tensors, not float"),
        ):
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                ops.conv(x, w, **options)


class SweepOperatorTest(unittest.TestCase):
    @staticmethod
    def calls(module, dtype):
        """Functions with a gradient, and their inputs."""
        x, gamma, beta, cos, sin = (
            torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=True)
            for shape in ((2, 3, 6), 6, 6, (3, 2), (3, 2))
        )
        return (
            (lambda *inputs: module.layer_norm(*inputs), (x, gamma, beta)),
            (lambda x: module.layer_norm(x, None, beta.detach(), eps=0.1), (x,)),
            (lambda *inputs: module.rms_norm(*inputs), (x, gamma)),
            (lambda x: module.softmax(x), (x,)),
            (lambda x: module.permute(x, (2, 0, 1)), (x,)),
            (lambda *inputs: module.rope(*inputs), (x, cos, sin)),
            (lambda *inputs: module.rope(*inputs, interleaved=True), (x, cos, sin)),
        )

    def test_gradients_match_finite_differences(self):
        for function, inputs in self.calls(ops, torch.float64):
            self.assertTrue(torch.autograd.gradcheck(function, inputs, fast_mode=True))

    def test_gradient_of_topk_softmax(self):
        logits = torch.randn(5, 9, device=DEVICE, requires_grad=True)
        results = ops.topk_softmax(logits, 3)[0], logits.softmax(-1).topk(3).values
        torch.testing.assert_close(*(torch.autograd.grad(y.log().sum(), logits) for y in results))

    def test_compile(self):
        calls = self.calls(ck, torch.float32)

        def everything():
            x = calls[0][1][0].detach()[0]
            weights, ids = ck.topk_softmax(x, 2)
            others = *ck.quantize_rows(x), ck.moe_sorting(ids, weights, 6, 4)[3]
            return [function(*inputs) for function, inputs in calls], others

        results = compiled(everything)()
        with torch.no_grad():
            torch.testing.assert_close(results, everything())
        sum(y.square().sum() for y in results[0]).backward()
        self.assertTrue(all(x.grad.isfinite().all() for _, inputs in calls for x in inputs))

    def test_shapes_without_memory(self):
        x, ids, registered = leaf(8, 4).detach().T, leaf(4, 8).int(), torch.ops.ck_device_ops
        for operator, arguments in (
            (registered.layer_norm, (x, None, None, 1e-5)),
            (registered.rms_norm, (x, x[0], 1e-5)),
            (registered.softmax, (x,)),
            (registered.topk_softmax, (x, 3)),
            (registered.permute, (x, [1, 0])),
            (registered.rope, (x, x[:, :2], x[:, :2], True)),
            (registered.quantize_rows, (x, None, torch.int8)),
            (registered.moe_sorting, (ids, x, 3, 4, None)),
        ):
            with self.subTest(operator=str(operator)):
                tests = ("test_schema", "test_faketensor")
                report = torch.library.opcheck(operator, (*arguments, None), test_utils=tests)
                self.assertEqual(set(report.values()), {"SUCCESS"})


class AttentionOperatorTest(unittest.TestCase):
    @staticmethod
    def operands(tokens):
        """Queries whose heads are adjacent, keys, and values."""
        q, k, v = torch.randn(3, 2, tokens, 2, 16, device=DEVICE, dtype=torch.float16)
        return q.transpose(1, 2), k.transpose(1, 2).contiguous(), v.transpose(1, 2).contiguous()

    @staticmethod
    def everything(module, q, k, v):
        lengths = torch.arange(1, 3, device=DEVICE, dtype=torch.int32)
        caches, table = (k.clone(), v.clone()), 2 - lengths[:, None]
        rope = {"cos": k[0, 0, :, :4], "sin": v[0, 0, :, :4], "query": q[:, :, :1]}
        rotated = module.append_kv(v[:, :, :1], k[:, :, :1], *caches, lengths, **rope)
        return (
            module.attention(q, k, v, is_causal=True),
            *module.attention(k, q, v, k[0, 0, :, 0] > 0, 0.5, seed=3, return_lse=True),
            module.attention(rotated, *caches, page_table=table, key_lengths=lengths + 1),
            module.attention(q, k, v, window=(2, 1), scale=0.5, out=torch.empty_like(k)),
            module.sage_attention(q, k, v, precision="f8"),
            *caches,
        )

    def test_operators_and_their_traces_match_the_functions(self):
        model = compiled(lambda *inputs: self.everything(ck, *inputs), dynamic=True)
        for tokens in (5, 7):
            inputs = self.operands(tokens)
            expected = self.everything(ck, *inputs)
            for results in (self.everything(ops, *inputs), model(*inputs)):
                torch.testing.assert_close(results, expected, rtol=0, atol=0, check_stride=True)

    def test_registrations(self):
        (q, k, v), registered = self.operands(5), torch.ops.ck_device_ops
        shared = q, k, v, None, None, None, None, -1, 0, False, False
        out, lse = torch.zeros_like(q), torch.zeros(2, 2, 5, device=DEVICE)
        cache = k, v, torch.ones(2, device=DEVICE, dtype=torch.int32), None
        unpaged = None, 1.0, 1.0, None, None
        for operator, arguments in (
            (registered.attention, (*shared, *unpaged, *[None] * 4, 0.0, None, lse, out)),
            (registered.sage_attention, (*shared, "int8", out)),
            (registered.append_kv, (q, q, *cache, *unpaged, None, None, False, None, None)),
        ):
            with self.subTest(operator=str(operator)):
                report = torch.library.opcheck(operator, (*arguments, None))
                self.assertEqual(set(report.values()), {"SUCCESS"})

    def test_sage_attention_has_no_gradient(self):
        q, k, v = self.operands(5)
        k.requires_grad_()
        with self.assertRaisesRegex(ValueError, "gradient, which sage_attention lacks"):
            ops.sage_attention(q, k, v)
        with torch.no_grad():
            self.assertFalse(ops.sage_attention(q, k, v).requires_grad)
        with self.assertRaisesRegex(Exception, "gradient, which sage_attention lacks"):
            compiled(lambda: ck.sage_attention(q, k, v))()


class QuantTest(unittest.TestCase):
    def test_operators_and_their_traces_match_the_functions(self):
        narrow = tensor(small_integers(32, 32), "int8")
        packed = ck.pack_weights(narrow, tensor(small_integers(1, 32)))
        sparse = ck.compress_sparse(torch.eye(32, device=DEVICE, dtype=torch.float16))
        w1, w2 = (tensor(small_integers(2, 32, size), "float16") / 8 for size in (32, 16))

        def everything(module, x):
            return (
                module.scaled_gemm(x.to(torch.int8), narrow, x[:, 0].float(), None),
                module.weight_only_gemm(x, packed),
                module.sparse_gemm(sparse, x.T),
                module.fused_moe(x, x[:, :2], w1, w2, 2),
            )

        model = compiled(lambda x: everything(ck, x), dynamic=True)
        for rows in (5, 7):
            x = tensor(small_integers(rows, 32), "float16")
            for results in (everything(ops, x), model(x)):
                torch.testing.assert_close(results, everything(ck, x), rtol=0, atol=0)

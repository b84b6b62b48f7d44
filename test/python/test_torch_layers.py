"""The functions that take PyTorch's arguments give its results and gradients, in float64."""

import importlib
import unittest

import ck_device_ops as ck
from channel_norm_cases import random_batches
from conv_cases import random_transposed_layers
from pool_cases import random_pools
from torch_support import DEVICE, torch

ops = importlib.import_module("ck_device_ops.torch")
functional = torch.nn.functional


def leaf(*shape, dtype=torch.float32, channels_last=False):
    x = torch.randn(shape, dtype=dtype, device=DEVICE)
    if channels_last:
        x = x.movedim(1, -1).contiguous().movedim(-1, 1)
    return x.requires_grad_()


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=True)


class LayerTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def assert_same(self, ours, theirs, *inputs, tolerance=1e-4, **options):
        """Compares the results and their gradients. An input may be None."""
        exact = [
            None if x is None else x.detach().double().contiguous().requires_grad_() for x in inputs
        ]
        y, expected = ours(*inputs, **options), theirs(*exact, **options)
        dy = torch.randn_like(y)

        def with_gradients(result, arrays):
            grads = torch.autograd.grad(result, [x for x in arrays if x is not None], dy.to(result))
            return [each.double() for each in (result, *grads)]

        results = with_gradients(y, inputs), with_gradients(expected, exact)
        torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)

    def test_group_norm(self):
        for i, (shape, groups) in enumerate(random_batches(3, 16)):
            x = leaf(*shape, channels_last=i % 2)
            weight, bias = leaf(shape[1]) if i % 4 else None, leaf(shape[1]) if i % 4 > 1 else None
            with self.subTest(shape=shape, groups=groups):
                ours, theirs = (
                    lambda x, *others, run=each.group_norm, n=groups: run(x, n, *others, 0.1)
                    for each in (ops, functional)
                )
                self.assert_same(ours, theirs, x, weight, bias)

    def test_batch_norm(self):
        def with_statistics(module, running):
            def batch_norm(x, weight, bias, **options):
                if module is functional and weight is None:  # On CUDA, its bias needs a weight.
                    weight = x.new_ones(x.shape[1])
                return module.batch_norm(x, *running, weight, bias, **options)

            return batch_norm

        for i, (shape, _) in enumerate(random_batches(4, 16)):
            dtype = torch.bfloat16 if i % 5 == 0 else torch.float32
            x = leaf(*shape, dtype=dtype, channels_last=i % 2)
            weight, bias = leaf(shape[1]) if i % 4 else None, leaf(shape[1]) if i % 3 else None
            running = [leaf(shape[1]).detach().abs() for _ in range(2)]
            exact = [each.double() for each in running]
            for training, tracks in ((True, True), (False, True), (True, False)):
                with self.subTest(shape=shape, training=training, tracks=tracks):
                    ours = with_statistics(ops, running if tracks else [None] * 2)
                    theirs = with_statistics(functional, exact if tracks else [None] * 2)
                    options = {"training": training, "momentum": 0.3, "eps": 0.1}
                    tolerance = 1e-4 if dtype == torch.float32 else 2e-2
                    self.assert_same(ours, theirs, x, weight, bias, tolerance=tolerance, **options)
                    torch.testing.assert_close(running, [each.float() for each in exact])

    def test_pools(self):
        for i, (shape, window, dilation, options) in enumerate(random_pools(3, 40)):
            x, rank = leaf(*shape, channels_last=i % 2), len(dilation)
            x = x if i % 5 else x[0]
            if rank == 1:
                del options["divisor_override"]  # PyTorch lacks it there.
            with self.subTest(window, shape=x.shape, dilation=dilation, **options):
                maximum, average = (getattr(functional, f"{k}_pool{rank}d") for k in ("max", "avg"))
                self.assert_same(ops.avg_pool, average, x, **window, **options)
                self.assert_same(ops.max_pool, maximum, x, **window, dilation=dilation)
                tied, window = (
                    x.detach().round(),
                    window | {"dilation": dilation, "return_indices": True},
                )
                torch.testing.assert_close(ck.max_pool(tied, **window), maximum(tied, **window))

    def test_pools_that_pytorch_lacks_have_a_gradient(self):
        for function, shape in (
            (lambda x: ops.avg_pool(x, 3, 2, 1, True, False), (1, 2, 2, 1, 4)),
            (lambda x: ops.avg_pool(x, 3, 2, 1, divisor_override=2), (2, 6)),
        ):
            x = leaf(*shape, dtype=torch.float64)
            self.assertTrue(torch.autograd.gradcheck(function, x, fast_mode=True))
        x = leaf(1, 2)
        y, _ = ops.max_pool(x, 2, 1, 1, 3, return_indices=True)  # Its window is all padding.
        self.assertEqual(torch.autograd.grad(y.sum(), x)[0].tolist(), [[0, 0]])

    def test_conv_transpose(self):
        for i, layer in enumerate(random_transposed_layers(2, 18)):
            x, w = (leaf(*shape, channels_last=i % 3) for shape in layer[:2])
            bias = leaf(layer.w[1] * layer.settings["groups"]) if i % 2 else None
            theirs = getattr(functional, f"conv_transpose{w.dim() - 2}d")
            with self.subTest(layer):
                self.assert_same(
                    ops.conv_transpose, theirs, x if i % 4 else x[0], w, bias, **layer.settings
                )

    def test_residual_norms(self):
        def both(norm):
            return lambda x, residual, *others: torch.stack(norm(x, *others, residual=residual))

        def unfused(norm):
            return lambda x, residual, *others: torch.stack(
                [norm(x + residual, [9], *others, 1e-5), x + residual]
            )

        x, residual, gamma, beta = leaf(4, 9), leaf(4, 9), leaf(9), leaf(9)
        self.assert_same(
            both(ops.layer_norm), unfused(functional.layer_norm), x, residual, gamma, beta
        )
        self.assert_same(both(ops.rms_norm), unfused(functional.rms_norm), x, residual, gamma)
        _, total = ops.rms_norm(x.detach(), gamma, residual=residual)
        grads = torch.autograd.grad(total.sum(), [residual, gamma], allow_unused=True)
        self.assertEqual((grads[0].unique().tolist(), grads[1]), ([1], None))

    def test_rope_takes_the_tables_of_transformers(self):
        def rotated(rope):
            def run(x, angles):
                angles = torch.cat([angles, angles], -1)
                return rope(x, angles.cos(), angles.sin())

            return run

        def theirs(x, cos, sin):
            return x * cos + torch.cat([-x[..., 4:], x[..., :4]], -1) * sin

        self.assert_same(rotated(ops.rope), rotated(theirs), leaf(2, 3, 5, 8), leaf(2, 1, 5, 4))

    def test_attention_broadcasts_as_pytorch_does(self):
        for q, k in (((2, 3, 2), (2, 1, 2)), ((1, 1), (3, 2)), ((), (2, 2)), ((2,), (1, 1, 2))):
            inputs = [leaf(*each, 5, 8, dtype=torch.float16).detach() for each in (q, k, k)]
            expected = functional.scaled_dot_product_attention(*(x.double() for x in inputs))
            plain = ck.attention(*inputs, return_lse=True)
            with self.subTest(q=q, k=k):
                torch.testing.assert_close(plain[0], expected.half(), rtol=2e-3, atol=2e-3)
                for run in (ops.attention, compiled(lambda *x, **named: ck.attention(*x, **named))):
                    results = run(*inputs, return_lse=True)
                    torch.testing.assert_close(results, plain, rtol=0, atol=0, check_stride=True)

    @staticmethod
    def network(module, x, w, scale, mean, variance):
        y = module.conv_transpose(x, w, scale, 2, 1, 1, activation="tanh")
        y = module.batch_norm(y, mean, variance, scale, None, True)
        y = module.avg_pool(module.max_pool(y, 3, 2, 1, ceil_mode=True), 2, 1, 1, True, False)
        return module.group_norm(y, 2, scale, scale)

    def test_a_compiled_network_trains_and_updates_its_statistics(self):
        model = compiled(lambda *inputs: self.network(ck, *inputs))
        for side in (4, 5):
            inputs = leaf(2, 3, side, 6, channels_last=True), leaf(3, 4, 3, 3), leaf(4)
            results = []
            for run in (model, lambda *inputs: self.network(ops, *inputs)):
                running = [torch.ones(4, device=DEVICE) for _ in range(2)]
                y = run(*inputs, *running) * run(*inputs, *running).sin()
                results.append([y, *running, *torch.autograd.grad(y.sum(), inputs)])
            torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
            self.assertFalse((running[0] == 1).any())

    def test_second_derivatives(self):
        inputs = [leaf(*each, dtype=torch.float64) for each in ((2, 1, 3), (1, 2, 3), (2,))]

        def function(*inputs):
            return self.network(ops, *inputs, None, None)

        self.assertTrue(torch.autograd.gradgradcheck(function, inputs, fast_mode=True))

    def test_shapes_and_strides_without_memory(self):
        registered, window = torch.ops.ck_device_ops, ([3, 2], [2, 2], [1, 0])
        for last in (False, True):
            x, w, vector = leaf(2, 4, 6, 5, channels_last=last), leaf(4, 3, 2, 2), leaf(4)
            statistics, row = [vector.detach().abs() for _ in range(2)], leaf(5)
            for operator, arguments in (
                (registered.group_norm, (x, 2, vector, None, 0.1)),
                (registered.batch_norm, (x, *statistics, None, vector, 0.1)),
                (registered.batch_norm_update, (x, *statistics, vector, None, 0.1, 0.1)),
                (registered.max_pool, (x, *window, [1, 2], True)),
                (registered.max_pool_with_indices, (x, *window, [1, 1], False)),
                (registered.avg_pool, (x, *window, True, False, None)),
                (registered.conv_transpose, (x, w, None, None, [1], [2], [1], [1], 2)),
                (registered.residual_norm, (True, x, row, row, 0.1, x)),
                (registered.quantized_norm, (False, x, row, None, 0.1, x, torch.int8)),
                (registered.quantized_norm, (True, x, None, None, 0.1, None, torch.int8)),
            ):
                with self.subTest(operator=str(operator), channels_last=last):
                    tests = "test_schema", "test_faketensor", "test_autograd_registration"
                    report = torch.library.opcheck(operator, (*arguments, None), test_utils=tests)
                    self.assertEqual(set(report.values()), {"SUCCESS"})

    def test_a_missing_gradient_is_an_error(self):
        x, (mean, variance) = leaf(4, 3), torch.ones(2, 3, device=DEVICE)
        with self.assertRaisesRegex(RuntimeError, "no autograd formula"):
            ops.rms_norm(x, None, residual=x, quantize="int8")[2].sum().backward()
        update = torch.ops.ck_device_ops.batch_norm_update
        self.assertFalse(update(x, mean, variance, None, None, 0.1, 0.1, None)[1].requires_grad)
        with self.assertRaisesRegex(ValueError, "statistic that requires a gradient"):
            ops.batch_norm(x, leaf(3), variance, training=True)

    def test_errors_keep_their_class(self):
        x, w, vector = leaf(2, 4, 5), leaf(4, 4, 1), leaf(4).detach()
        for call, kind, message in (
            (lambda: ops.group_norm(x, 3), ValueError, "do not divide into 3 groups"),
            (lambda: ops.group_norm(x, 2.0), TypeError, "num_groups must be an int"),
            (lambda: ops.batch_norm(x, None, None), ValueError, "needs training=True"),
            (lambda: ops.batch_norm(x, None, vector), ValueError, "both be arrays"),
            (lambda: ops.batch_norm(x, vector, None, training=True), ValueError, "both be arrays"),
            (lambda: ops.max_pool(x, 2, padding=2), ValueError, "at most half"),
            (lambda: ops.max_pool(x, 2, 1.5), TypeError, "stride must be an int"),
            (lambda: ops.avg_pool(x, 2, divisor_override=0.5), TypeError, "must be an int"),
            (lambda: ops.conv_transpose(x, w, padding="valid"), TypeError, "must be an int"),
            (lambda: ops.rms_norm(x, None, quantize=True), TypeError, "quantize is True"),
            (lambda: ops.rms_norm(x, None, residual=w), ValueError, "residual has the shape"),
        ):
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()

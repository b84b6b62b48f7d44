"""Training runs on our kernels, and under PyTorch's transforms as its own operators do."""

import importlib
import itertools
import runpy
import unittest
from pathlib import Path

import ck_device_ops as ck
from torch_support import DEVICE, leaves, torch, with_gradients

ops = importlib.import_module("ck_device_ops.torch")
functional = torch.nn.functional
checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
TorchDispatchMode = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
ACTIVATIONS = {
    None: lambda x: x,
    "fast_gelu": lambda x: functional.gelu(x, approximate="tanh"),
    **{name: getattr(functional, name) for name in ("relu", "gelu", "silu", "sigmoid", "tanh")},
}


def layers():
    """By name: our function, PyTorch's, and the shapes of the inputs."""
    target, (cos, sin) = (
        torch.tensor([2, -100, 7], device=DEVICE),
        torch.randn(2, 3, 4, device=DEVICE),
    )
    rows, image, heads = [(3, 8), 8, 8], (2, 4, 6, 6), [(1, 2, 5, 8)] * 3

    def rope(x):
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    def both(call, name, theirs=None):
        return (
            lambda *x: call(getattr(ops, name), *x),
            lambda *x: call(getattr(functional, theirs or name), *x),
        )

    return {
        "linear": (
            lambda x, w, b: ops.gemm(x, w.T, bias=b),
            functional.linear,
            [(3, 8), (8, 8), 8],
        ),
        "gate": (
            lambda x, w, b: ops.gemm(x, w, bias=b, activation="sigmoid", gated=True),
            lambda x, w, b: functional.glu(torch.addmm(b, x, w).roll(4, -1)),
            [(3, 8), (8, 8), 8],
        ),
        "conv": (
            lambda x, w, b: ops.conv(x, w, bias=b, activation="tanh"),
            lambda *x: functional.conv2d(*x).tanh(),
            [image, (4, 4, 1, 1), 4],
        ),
        "attention": (
            *both(lambda f, *x: f(*x, is_causal=True), "attention", "scaled_dot_product_attention"),
            heads,
        ),
        "layer_norm": (ops.layer_norm, lambda x, *p: functional.layer_norm(x, [8], *p), rows),
        "rms_norm": (ops.rms_norm, lambda x, w: functional.rms_norm(x, [8], w, 1e-5), rows[:2]),
        "residual": (
            lambda x, r: torch.stack(ops.rms_norm(x, None, residual=r)),
            lambda x, r: torch.stack([functional.rms_norm(x + r, [8], None, 1e-5), x + r]),
            [(3, 8)] * 2,
        ),
        "group_norm": (*both(lambda f, x, *p: f(x, 2, *p), "group_norm"), [image, 4, 4]),
        "batch_norm": (
            *both(lambda f, x, *p: f(x, None, None, *p, True), "batch_norm"),
            [image, 4, 4],
        ),
        "running batch_norm": (
            *both(
                lambda f, x, *p: f(x, p[0].new_ones(4), p[0].new_ones(4), *p, True), "batch_norm"
            ),
            [image, 4, 4],
        ),
        "softmax": (ops.softmax, lambda x: x.softmax(-1), rows[:1]),
        "rope": (lambda x: ops.rope(x, cos, sin), lambda x: rope(x).to(x.dtype), rows[:1]),
        "permute": (lambda x: ops.permute(x, (-1, 0, 1, 2)), lambda x: x.movedim(-1, 0), [image]),
        "max_pool": (*both(lambda f, x: f(x, 3, 2, 1), "max_pool", "max_pool2d"), [image]),
        "avg_pool": (
            *both(lambda f, x: f(x, 3, 2, 1, True, False), "avg_pool", "avg_pool2d"),
            [image],
        ),
        "cross_entropy": (*both(lambda f, x: f(x, target), "cross_entropy"), rows[:1]),
    }


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        self.calls.append((operator, arguments, keywords or {}))
        return operator(*arguments, **keywords or {})


class TransformTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def for_each_layer(self, check, dtype=torch.float32):
        for name, (ours, theirs, shapes) in layers().items():
            with self.subTest(name):
                check(ours, theirs, leaves(*shapes, dtype=dtype))

    def test_gradients_are_those_of_pytorch(self):
        def check(ours, theirs, inputs):
            exact = [x.detach().double().requires_grad_() for x in inputs]
            expected = [x.float() for x in with_gradients(theirs(*exact), exact)]
            torch.testing.assert_close(
                with_gradients(ours(*inputs), inputs), expected, rtol=1e-4, atol=1e-4
            )
            found = torch.autograd.grad(ours(*inputs).sum(), inputs)
            expected = [x.float() for x in torch.autograd.grad(theirs(*exact).sum(), exact)]
            torch.testing.assert_close(list(found), expected, rtol=1e-4, atol=1e-4)

        self.for_each_layer(check)

    def test_backward_passes_run_only_our_kernels_and_pass_opcheck(self):
        def check(ours, _, inputs):
            with Recorder() as forward:
                y = ours(*inputs)
            with Recorder() as backward:
                torch.autograd.grad(y, inputs, y)
            for operator, *_ in backward.calls:
                self.assertTrue(operator.namespace == "ck_device_ops" or operator.is_view, operator)
            for operator, arguments, keywords in forward.calls + backward.calls:
                if operator.namespace != "ck_device_ops":
                    continue
                is_forward = any(operator is each[0] for each in forward.calls)
                arguments = [
                    x.detach().requires_grad_(is_forward and x.requires_grad)
                    if torch.is_tensor(x)
                    else x
                    for x in arguments
                ]
                self.assertEqual(
                    set(torch.library.opcheck(operator, arguments, keywords).values()), {"SUCCESS"}
                )

        self.for_each_layer(check)

    def test_autocast_gives_the_types_of_pytorch(self):
        def check(ours, theirs, inputs):
            with torch.autocast(DEVICE, torch.bfloat16):
                results = ours(*inputs), theirs(*inputs)
            torch.testing.assert_close(
                *(with_gradients(y, inputs) for y in results), rtol=0.1, atol=0.15
            )

        for dtype in (torch.float32, torch.bfloat16):
            self.for_each_layer(check, dtype)

    def test_plain_functions_ignore_autocast_also_when_compiled(self):
        x = torch.randn(8, 8, device=DEVICE)
        compiled = torch.compile(
            lambda module: module.gemm(x, x), backend="aot_eager", fullgraph=True
        )
        with torch.autocast(DEVICE, torch.bfloat16):
            results = ck.gemm(x, x), compiled(ck), compiled(ops), ops.gemm(x, x, out=x.clone())
        self.assertEqual([y.dtype.itemsize for y in results], [4, 4, 2, 4])

    def test_checkpoints_hooks_and_compilers_change_no_bit(self):
        def check(ours, _, inputs):
            def hooked(*inputs):
                with torch.autograd.graph.saved_tensors_hooks(torch.clone, torch.clone):
                    return ours(*inputs)

            torch.compiler.reset()
            expected = with_gradients(ours(*inputs), inputs)
            for run in (
                hooked,
                lambda *x: checkpoint(ours, *x, use_reentrant=False),
                torch.compile(ours, backend="aot_eager", fullgraph=True),
            ):
                torch.testing.assert_close(
                    with_gradients(run(*inputs), inputs), expected, rtol=0, atol=0
                )

        self.for_each_layer(check)

    def test_a_checkpoint_repeats_the_dropout(self):
        def run(x):
            return ops.attention(x, x, x, dropout_p=0.5).square()

        (x,), results = leaves((1, 2, 9, 8), dtype=torch.float16), []
        for is_reentrant in (None, False, True):
            torch.manual_seed(1)
            y = run(x) if is_reentrant is None else checkpoint(run, x, use_reentrant=is_reentrant)
            y.sum().backward()
            results.append([y, x.grad])
            x.grad = None
        torch.testing.assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)

    def test_vmap(self):
        def check(ours, _, inputs):
            stacked = leaves(*((2, *x.shape) for x in inputs))
            looped = torch.stack([ours(*sample) for sample in zip(*stacked, strict=True)])
            results = torch.vmap(ours)(*stacked), looped
            torch.testing.assert_close(*(with_gradients(y, stacked) for y in results))

        self.for_each_layer(check)

    def test_batched_gradients(self):
        def check(ours, _, inputs):
            y = ours(*inputs)
            grads = torch.randn(2, *y.shape, device=DEVICE)
            looped = [torch.autograd.grad(y, inputs, each, retain_graph=True) for each in grads]
            found = torch.autograd.grad(y, inputs, grads, is_grads_batched=True)
            torch.testing.assert_close(
                list(found), list(map(torch.stack, zip(*looped, strict=True)))
            )

        self.for_each_layer(check)

    def test_second_derivatives(self):
        for name, (ours, _, shapes) in layers().items():
            if name not in ("attention", "cross_entropy"):
                with self.subTest(name):
                    inputs = leaves(*shapes, dtype=torch.float64)
                    self.assertTrue(torch.autograd.gradgradcheck(ours, inputs, fast_mode=True))


class GradientTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_activations_gates_and_biases_of_any_shape(self):
        shapes = itertools.cycle([(12,), (), (5, 1), (2, 5, 12), (1, 12)])
        for (name, function), gated in itertools.product(ACTIVATIONS.items(), (False, True)):
            inputs = a, b, bias = leaves((2, 5, 8), (8, 12), next(shapes))
            y, up = (a @ b + bias).chunk(2, -1) if gated else (a @ b + bias, 1)
            results = ops.gemm(a, b, bias=bias, activation=name, gated=gated), function(y) * up
            with self.subTest(name, gated=gated, bias=bias.shape):
                torch.testing.assert_close(
                    *(with_gradients(y, inputs) for y in results), rtol=1e-4, atol=1e-4
                )

    def test_a_saturated_activation_passes_an_overflow_on(self):
        (x,) = leaves((1, 1))
        for name, is_stopped in (("tanh", False), ("sigmoid", False), ("relu", True)):
            y = ops.gemm(x, torch.zeros_like(x), bias=x.detach() * 0 - 100, activation=name)
            (dx,) = torch.autograd.grad(y, x, torch.full_like(y, torch.inf))
            self.assertEqual(bool(dx.isfinite()), is_stopped)

    def test_flags_and_mixed_types_are_converted(self):
        x, w, bias = leaves((3, 16), (16, 8), 8)
        torch.testing.assert_close(ops.gemm(x, w, tf32=0), x @ w)
        y = ops.gemm(x.bfloat16(), (4 * w).to(torch.int8), bias=bias, activation="relu")
        torch.testing.assert_close(torch.autograd.grad(y.sum(), bias)[0], (y > 0).sum(0).float())
        _, total = ops.rms_norm(x.bfloat16(), None, residual=x)
        torch.testing.assert_close(total, x.bfloat16() + x)

    def test_a_weight_has_a_gradient_of_its_layout(self):
        x, w, experts, image, filters = leaves(
            (4, 8), (6, 8), (2, 6, 8), (2, 4, 5, 5), (4, 4, 3, 3)
        )
        ends = torch.tensor([1, 4], device=DEVICE, dtype=torch.int32)
        last = [
            t.detach().contiguous(memory_format=torch.channels_last).requires_grad_()
            for t in (image, filters)
        ]
        for y, weight in (
            (ops.gemm(x, w.T), w),
            (ops.gemm(x[:, :6], w), w),
            (ops.grouped_gemm([x], [w.T])[0], w),
            (ops.grouped_gemm(x, experts.mT, offsets=ends), experts),
            *(
                (run(a, b), b)
                for run in (ops.conv, ops.conv_transpose)
                for a in (image, last[0])
                for b in (filters, last[1])
            ),
        ):
            self.assertEqual(torch.autograd.grad(y.sum(), weight)[0].stride(), weight.stride())

    def test_a_norm_is_accurate_whatever_the_offset(self):
        x, gamma = leaves((40, 64), 64)
        x.data += 1e4
        exact = [t.detach().double().requires_grad_() for t in (x, gamma)]
        expected = with_gradients(functional.layer_norm(exact[0], [64], exact[1]), exact)
        found = with_gradients(ops.layer_norm(x, gamma, None), [x, gamma])
        torch.testing.assert_close(found[1], expected[1].float(), rtol=1e-4, atol=1e-4)

    def test_cross_entropy(self):
        shapes = itertools.cycle([(33,), (6, 50), (2, 7, 3, 4), (5, 1024), (0, 4)])
        for reduction, smoothing, ignored in itertools.product(
            ("mean", "sum", "none"), (0, 0.2), (-100, 3)
        ):
            (x,) = leaves(next(shapes))
            dim = min(x.dim() - 1, 1)
            target = torch.randint(x.shape[dim], x.shape[:dim] + x.shape[dim + 1 :], device=DEVICE)
            target.view(-1)[1::3] = ignored
            options = {
                "reduction": reduction,
                "label_smoothing": smoothing,
                "ignore_index": ignored,
            }
            results = (each.cross_entropy(x, target, **options) for each in (ops, functional))
            with self.subTest(shape=x.shape, **options):
                torch.testing.assert_close(
                    *(with_gradients(y, [x]) for y in results), equal_nan=True
                )

    def test_a_target_out_of_range_gives_nan(self):
        (x,) = leaves((5, 8), dtype=torch.float16)
        target = torch.tensor([1, 8, -1, 2**32 + 1, 2**32 - 100], device=DEVICE)
        losses = ops.cross_entropy(x, target, reduction="none")
        for result in (losses, torch.autograd.grad(losses.sum(), x)[0][:, 0]):
            self.assertEqual(result.isnan().tolist(), [False] + [True] * 4)
        self.assertTrue(ops.cross_entropy(x, target).isnan())

    def test_cross_entropy_keeps_no_probabilities(self):
        (x,), saved = leaves((4, 100)), []
        with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
            ops.cross_entropy(x, torch.arange(4, device=DEVICE))
        self.assertEqual([t.data_ptr() for t in saved if t.numel() >= 100], [x.data_ptr()])

    def test_the_example_trains_as_pytorch_does(self):
        example = runpy.run_path(
            str(Path(__file__).parents[2] / "python/examples/train_transformer.py")
        )
        shape = example["Shape"](layers=1, width=32, heads=2, tokens=16, batch=2, vocabulary=24)
        (ours, weights), (_, again), (theirs, _) = (
            example["train"](shape, 4, uses_ours, DEVICE) for uses_ours in (True, True, False)
        )
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0.02)
        torch.testing.assert_close(weights, again, rtol=0, atol=0)

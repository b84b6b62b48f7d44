"""The backend of `torch.compile`: what it folds, and that the results are PyTorch's."""

import importlib
import math
from unittest import mock

from switch_support import SwitchCase, functional, normal, ops, taken
from torch_support import DEVICE, leaves, needs_gpu, torch, with_gradients

backend = importlib.import_module("ck_device_ops.torch._switch.backend")
inductor = importlib.import_module("torch._inductor.config")
nn = torch.nn


def spelled_gelu(x):
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * x.pow(3.0))))


def gated(y, activation):
    gate, up = y.chunk(2, -1)
    return up * activation(gate)


def batch_norm(channels):
    norm = nn.BatchNorm2d(channels, eps=0.1)
    for vector in norm.weight, norm.bias, norm.running_mean, norm.running_var:
        nn.init.uniform_(vector, 0.5, 2)
    return norm


class Backend(SwitchCase):
    def setUp(self):
        super().setUp()
        torch._dynamo.reset()
        self.enterContext(inductor.patch(force_disable_caches=False, fx_graph_cache=False))
        self.enterContext(torch._functorch.config.patch(enable_autograd_cache=False))
        self.folds = []
        rewrite = backend._Pass.__call__

        def record(own, graph):
            rewrite(own, graph)
            self.folds += filter(None, map(self.steps_of, graph.nodes))

        self.enterContext(mock.patch.object(backend._Pass, "__call__", record))

    @staticmethod
    def steps_of(node):
        if "folded_mm" in str(node.target):
            _, _, *tensors, activation, is_gated = node.args
            named = zip(("bias", "residual", "up", "gated"), (*tensors, is_gated), strict=True)
            return " ".join(["mm", *(name for name, x in named if x), activation or ""]).strip()
        if "folded_convolution" in str(node.target):
            addends = " bias" * bool(node.args[2]) + " residual" * bool(node.args[-1])
            return f"conv{addends} {node.kwargs['activation'] or ''}".strip()
        return None

    def assert_folds(self, function, inputs, folds):
        self.folds.clear()
        with torch.no_grad():
            results = torch.compile(function, backend="ck_device_ops", fullgraph=True)(*inputs)
            self.assert_alike(results, function(*inputs), 1e-2)
        self.assertEqual(sorted(self.folds), sorted(folds))

    def test_steps_after_a_product(self):
        def run(x, w, bias):
            def linear(i, bias=None):
                return functional.linear(x, w[i], bias)

            shared = linear(8)
            return [
                functional.gelu(linear(0, bias)),
                functional.gelu(linear(1), approximate="tanh"),
                spelled_gelu(linear(2, bias)),
                (linear(3) + bias + x).relu(),
                functional.silu(linear(4)) * linear(5),
                gated(linear(6, bias), functional.silu),
                functional.layer_norm(linear(7, bias) + x, [16]),
                shared.relu() + shared,
            ]

        folds = ["mm bias gelu", "mm fast_gelu", "mm bias fast_gelu", "mm bias residual relu"]
        folds += ["mm up silu", "mm", "mm bias gated silu", "mm bias", "mm"]
        for dtype in torch.float16, torch.float32:
            with self.subTest(dtype=dtype):
                weights = [normal(16, 16, dtype=dtype) / 4 for _ in range(9)]
                inputs = normal(2, 5, 16, dtype=dtype), weights, normal(16, dtype=dtype)
                self.assert_folds(run, inputs, folds)
        self.assertEqual(taken(), {"folded_mm"})

    def test_a_residual_of_another_layout_is_not_folded(self):
        def run(x, w, residual):
            return [(residual + functional.conv2d(x, w)).as_strided((4, 5), (7, 1)) * 2]

        x = normal(2, 8, 4, 4).contiguous(memory_format=torch.channels_last)
        self.assert_folds(run, [x, normal(8, 8, 1, 1), normal(2, 8, 4, 4).mT], ["conv"])

    def test_a_batch_norm_after_a_convolution(self):
        layers = [nn.Conv2d(8, 16, 3), batch_norm(16), nn.ReLU(), nn.Conv2d(16, 8, 1, bias=False)]
        layers += [batch_norm(8), nn.ConvTranspose2d(8, 8, 2), batch_norm(8)]
        model = nn.Sequential(*layers).to(DEVICE, torch.float16).eval()

        def run(x):
            y = model(x)
            return [y, y.view(2, -1).as_strided((3, 4), (5, 7))]

        folds = ["conv bias relu", "conv bias", "conv bias"]
        self.assert_folds(run, [normal(2, 8, 6, 5, dtype=torch.float16)], folds)
        self.assertEqual(taken(), {"folded_convolution"})

    def test_residual_blocks_run_channels_last_and_without_the_dispatcher(self):
        first, second, third = (nn.Conv2d(8, 8, side, padding=side // 2) for side in (3, 3, 1))
        norm = batch_norm(8)
        nn.Sequential(first, second, third, norm).to(DEVICE, torch.float16).eval()

        def run(x):
            x = functional.max_pool2d(first(x).relu(), 2)
            return [third((norm(second(x)) + x).relu()) + x.flip(0)]

        x = normal(2, 8, 6, 10, dtype=torch.float16)
        self.assert_folds(
            run, [x], ["conv bias relu", "conv bias residual relu", "conv bias residual"]
        )
        self.assertTrue(
            all("] by [" in each.arguments.split("float16")[1] for each in ops.report())
        )
        with torch.no_grad(), torch.profiler.profile() as profile:
            torch.compile(run, backend="ck_device_ops", fullgraph=True)(x)
        self.assertFalse([each.name for each in profile.events() if "routed" in each.name])

    def test_training_with_dynamic_shapes(self):
        def run(x, filters, w):
            tokens = functional.conv2d(x, filters, padding=1).relu().flatten(2).mT
            q = functional.silu(tokens @ w).unflatten(-1, (2, 16)).transpose(1, 2)
            return functional.scaled_dot_product_attention(q, q, q, is_causal=True)

        compiled = torch.compile(run, backend="ck_device_ops", fullgraph=True)
        for batch, side in (2, 5), (3, 7):
            inputs = leaves((batch, 8, side, 4), (16, 8, 3, 3), (16, 32), dtype=torch.float16)
            inputs[1].data /= 32
            torch._dynamo.mark_dynamic(inputs[0], [0, 2])
            with torch._dynamo.config.patch(error_on_recompile=True):
                results = with_gradients(compiled(*inputs), inputs)
            self.assert_alike(results, with_gradients(run(*inputs), inputs), 2e-2)
        self.assertLessEqual({"folded_mm", "folded_convolution", "convolution_backward"}, taken())
        self.assertEqual(sum("attention" in name for name in taken()), 2)

    def test_a_fold_with_dynamic_shapes_and_the_user_s_own_pass(self):
        graphs, (w, bias) = [], (normal(16, 16), normal(16))

        def run(x):
            return (functional.linear(x, w, bias) + x).relu()

        options = {"post_grad_custom_pre_pass": graphs.append}
        compiled = torch.compile(run, backend="ck_device_ops", dynamic=True, options=options)
        for x in normal(2, 5, 16), normal(3, 7, 16):
            self.assert_alike([compiled(x)], [run(x)])
        self.assertEqual((len(graphs), self.folds), (1, ["mm bias residual relu"]))

    def test_a_call_that_is_left_at_run_time_takes_its_steps(self):
        self.why_slower.return_value = "we are slower"

        def run(x, w):
            return [gated(x @ w, functional.gelu), (x @ w.T + x).relu()]

        self.assert_folds(
            run, [normal(5, 16), normal(16, 16)], ["mm gated gelu", "mm residual relu"]
        )
        self.assertEqual([each.taken for each in ops.report()], [False, False])

    def test_autocast_does_not_reach_a_call_that_is_left(self):
        self.why_slower.return_value = "we are slower"
        x, w, dy = *leaves((8, 8)), normal(8, 8), normal(8, 8)
        y = torch.compile(lambda x: x.sin() @ w, backend="ck_device_ops")(x)
        with torch.autocast(DEVICE):
            (dx,) = torch.autograd.grad(y, x, dy)
        torch.testing.assert_close(dx, dy @ w.T * x.cos())

    def test_a_near_miss_of_an_activation_is_not_folded(self):
        def run(x, w):
            y = x @ w
            inner = torch.add(y, 0.044715 * y.pow(3.0), alpha=5)
            return [0.5 * y * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * inner))]

        self.assert_folds(run, [normal(5, 8), normal(8, 8)], ["mm"])

    @needs_gpu
    def test_graphs_replay(self):
        model = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 8)).to(DEVICE).half()
        compiled = torch.compile(model, backend="ck_device_ops", mode="reduce-overhead")
        with torch.no_grad():
            for _ in range(5):
                x = normal(32, 64, dtype=torch.float16)
                self.assert_alike([compiled(x)], [model(x)])
        self.assertLess(sum(each.count for each in ops.report()), 10)

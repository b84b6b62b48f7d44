"""Under the switch, each of PyTorch's operators gives what it gives without."""

import contextlib
import importlib
import itertools
from functools import partial

from switch_support import SwitchCase, functional, layout, normal, ops, reasons, taken
from torch_support import DEVICE, EMULATED, leaves, needs_gpu, torch, with_gradients

attention = importlib.import_module("torch.nn.attention")
STAND_INS = importlib.import_module("ck_device_ops.torch._switch.stand_ins").STAND_INS
python_dispatch = importlib.import_module("torch.utils._python_dispatch")
pytree = importlib.import_module("torch.utils._pytree")
aten = torch.ops.aten
TYPES = torch.float32, torch.float16


class Products(SwitchCase):
    def test_each_form(self):
        forms = {
            "linear": (functional.linear, [(2, 5, 24), (17, 24), (17,)]),
            "transposed": (lambda a, b: a.T @ b.T, [(9, 5), (7, 9)]),
            "batched": (torch.matmul, [(2, 3, 5, 8), (3, 8, 7)]),
            "matrix added": (torch.addmm, [(5, 7), (5, 8), (8, 7)]),
            "scalar added": (torch.baddbmm, [(), (3, 5, 8), (3, 8, 7)]),
        }
        for (name, (function, shapes)), dtype in itertools.product(forms.items(), TYPES):
            with self.subTest(name, dtype=dtype):
                self.assert_taken(function, leaves(*shapes, dtype=dtype))

    def test_out_is_written_where_it_lies(self):
        a, b, whole = normal(5, 8), normal(8, 7), torch.zeros(7, 10, device=DEVICE)
        with ops.enabled():
            out = torch.mm(a, b, out=whole.T[::2])
        self.assertEqual(taken(), {"mm.out"})
        self.assertEqual(out.data_ptr(), whole.data_ptr())
        torch.testing.assert_close(whole.T[::2], a @ b)
        self.assertFalse(whole.T[1::2].any())

    def test_out_may_be_the_addend_in_a_later_call(self):
        c, a, b = normal(4, 4), normal(4, 4), normal(4, 4)
        expected = c + a @ b
        with ops.enabled():
            torch.addmm(c, a, b, out=torch.empty_like(c))
            torch.addmm(c, a, b, out=c)
        torch.testing.assert_close(c, expected)
        self.assertIn("overlap", reasons()["addmm.out"])

    @needs_gpu
    def test_tf32_follows_the_settings(self):
        a, settings = torch.full((64, 64), 1 + 2**-15, device=DEVICE), torch.backends.cuda.matmul
        self.addCleanup(setattr, settings, "allow_tf32", False)
        with ops.enabled():
            for settings.allow_tf32 in False, True, False:
                self.assertEqual(bool((a @ a)[0, 0] == 64), settings.allow_tf32)
        self.assertEqual(reasons(), {})

    def test_groups(self):
        offsets = torch.tensor([8, 8, 24], dtype=torch.int32, device=DEVICE)
        a, b = leaves((24, 16), (3, 32, 16), dtype=torch.bfloat16)
        self.assert_taken(lambda a, b: torch._grouped_mm(a, b.mT, offsets), [a, b])

    @needs_gpu
    def test_scales(self):
        a, b = (normal(rows, 64, dtype=torch.float8_e4m3fn) for rows in (20, 48))
        for scales in (normal(20, 1), normal(1, 48)), (normal(), normal()):
            for bias in None, normal(48, dtype=torch.bfloat16):
                run = partial(torch._scaled_mm, a, b.T, *scales, bias, out_dtype=torch.bfloat16)
                with ops.enabled():
                    result = run()
                self.assert_alike([result], [run()])
        self.assertEqual((taken(), reasons()), ({"_scaled_mm"}, {}))


class Convolutions(SwitchCase):
    def test_each_kind_in_each_layout(self):
        kinds = {
            "1-D": (partial(functional.conv1d, stride=2), [(2, 8, 9), (16, 8, 3), (16,)]),
            "2-D": (partial(functional.conv2d, padding=1), [(2, 8, 5, 6), (16, 8, 3, 3), (16,)]),
            "no batch": (functional.conv2d, [(8, 5, 6), (16, 8, 1, 1)]),
            "depthwise": (partial(functional.conv2d, groups=8), [(2, 8, 5, 6), (8, 1, 3, 3)]),
            "3-D": (partial(functional.conv3d, dilation=2), [(1, 8, 4, 5, 3), (8, 8, 2, 2, 2)]),
            "transposed": (
                partial(functional.conv_transpose2d, stride=2, output_padding=1, groups=2),
                [(2, 8, 3, 4), (8, 4, 3, 3), (8,)],
            ),
        }
        cases = itertools.product(kinds.items(), TYPES, (None, 0, 1))
        for (name, (function, shapes)), dtype, channels_last in cases:
            inputs = leaves(*shapes, dtype=dtype)
            if channels_last is not None:
                if name in ("1-D", "no batch") and channels_last == 1:
                    continue
                x = inputs[channels_last].detach()
                inputs[channels_last] = (
                    x.movedim(1, -1).contiguous().movedim(-1, 1).requires_grad_()
                )
            with self.subTest(name, dtype=dtype, channels_last=channels_last):
                self.assert_taken(function, inputs)


def attention_backends():
    names = [] if EMULATED else ["CUDNN_ATTENTION", "EFFICIENT_ATTENTION"]
    return [getattr(attention.SDPBackend, name) for name in ("FLASH_ATTENTION", *names)]


class Attention(SwitchCase):
    def test_each_backend(self):
        mask = normal(2, 1, 37, 37) > -1
        mask[0, 0, 3] = False
        options = {"plain": {}, "causal": {"is_causal": True, "scale": 0.2}}
        options |= {"mask": {"attn_mask": mask}, "GQA": {"enable_gqa": True}}
        cases = itertools.product(attention_backends(), options.items(), (False, True))
        for backend, (name, settings), by_token in cases:
            lacking = {"FLASH_ATTENTION": "mask", "EFFICIENT_ATTENTION": "GQA"}
            if not EMULATED and lacking.get(backend.name) == name:
                continue
            heads = (4, 2, 2) if name == "GQA" else (2, 2, 2)
            shapes = [(2, 37, count, 32) if by_token else (2, count, 37, 32) for count in heads]

            def run(*inputs, by_token=by_token, settings=settings):
                inputs = [x.transpose(1, 2) if by_token else x for x in inputs]
                return functional.scaled_dot_product_attention(*inputs, **settings)

            with (
                self.subTest(name, backend=backend, by_token=by_token),
                attention.sdpa_kernel(backend),
            ):
                self.assert_taken(run, leaves(*shapes, dtype=torch.float16))

    def test_dropout_keeps_its_random_numbers(self):
        q, results = normal(1, 2, 16, 32, dtype=torch.float16), []
        for context in contextlib.nullcontext(), ops.enabled():
            torch.manual_seed(1)
            with context:
                results.append(functional.scaled_dot_product_attention(q, q, q, dropout_p=0.5))
        self.assert_alike(results[1:], results[:1])


class Norms(SwitchCase):
    def test_each_kind(self):
        def batch_norm(x, *vectors):
            return functional.batch_norm(x, None, None, *vectors, training=True)

        image = [(3, 8, 4, 5), (8,), (8,)]
        kinds = {
            "layer": (lambda x, *w: functional.layer_norm(x, [24], *w), [(2, 3, 24), (24,), (24,)]),
            "bare layer": (lambda x: functional.layer_norm(x, [3, 24]), [(2, 3, 24)]),
            "group": (lambda x, *w: functional.group_norm(x, 2, *w), image),
            "batch": (batch_norm, image),
            "channels last": (
                lambda x, *w: batch_norm(x.contiguous(memory_format=torch.channels_last), *w),
                image,
            ),
            "softmax": (partial(torch.softmax, dim=-1), [(2, 3, 17)]),
        }
        if not EMULATED:  # On a CPU, PyTorch composes it of other operators.
            kinds["RMS"] = lambda x, w: functional.rms_norm(x / 1000, [24], w), [(2, 3, 24), (24,)]
        for (name, (function, shapes)), dtype in itertools.product(kinds.items(), TYPES):
            with self.subTest(name, dtype=dtype):
                self.assert_taken(function, leaves(*shapes, dtype=dtype))

    def test_an_rms_norm_trains_where_pytorch_composes_it(self):
        inputs = leaves((3, 8), (8,))
        expected = with_gradients(functional.rms_norm(inputs[0], [8], inputs[1]), inputs)
        with ops.enabled():
            results = with_gradients(functional.rms_norm(inputs[0], [8], inputs[1]), inputs)
        self.assert_alike(results, expected)

    def test_running_statistics_follow_pytorch(self):
        for dtype in torch.float32, torch.float16, torch.bfloat16:
            x, found = (normal(4, 8, 3, 3, dtype=dtype) + 1).requires_grad_(), []
            for context in contextlib.nullcontext(), ops.enabled():
                norm = torch.nn.BatchNorm2d(8, device=DEVICE)
                with context:
                    found.append(with_gradients(norm(x), [x, norm.weight]))
                    found[-1] += [norm.running_mean, norm.running_var]
                    found[-1] += with_gradients(norm.eval()(x), [x, norm.weight])
            self.assert_alike(found[1], found[0], 3e-2)
        self.assertIn("native_batch_norm", taken())

    def test_a_second_derivative(self):
        inputs, found = leaves((3, 8), (8,), (8,), (8, 8)), []
        for context in contextlib.nullcontext(), ops.enabled():
            with context:
                y = (functional.layer_norm(inputs[0], [8], *inputs[1:3]) @ inputs[3]).softmax(-1)
                (dx,) = torch.autograd.grad(y[:, 0].sum(), inputs[0], create_graph=True)
                found.append(with_gradients(dx, inputs))
        self.assert_alike(found[1], found[0])


class OperatorsOfGpus(SwitchCase):
    """A CPU lacks these, so autograd runs on meta tensors, and each call goes to its stand-in."""

    def assert_stands_in(self, function, reference, inputs):
        real = {}

        class Mirror(python_dispatch.TorchDispatchMode):
            def __torch_dispatch__(self, operator, _, args=(), kwargs=None):
                metas = operator(*args, **kwargs or {})
                args = pytree.tree_map_only(torch.Tensor, lambda x: real.get(x, x), args)
                stand_in = STAND_INS.get(operator.name().removeprefix("aten::"))
                run = operator if stand_in is None else stand_in(*args, **kwargs or {})
                results = pytree.tree_leaves(getattr(run, "run", run)(*args, **kwargs or {}))
                real.update(zip(pytree.tree_leaves(metas), results, strict=True))
                real.pop(None, None)
                return metas

        y = reference(*inputs)
        expected = [y, *torch.autograd.grad(y, inputs, y)]
        metas = [x.detach().to("meta").requires_grad_() for x in inputs]
        real.update(zip(metas, (x.detach() for x in inputs), strict=True))
        with Mirror():
            y = function(*metas)[0]
            results = [y, *torch.autograd.grad(y, metas, y)]
        for meta, theirs in zip(results, expected, strict=True):
            self.assertEqual(layout(real[meta]), layout(meta))
            torch.testing.assert_close(real[meta], theirs, atol=2e-2, rtol=2e-2)

    def test_attention(self):
        inputs = [x.transpose(1, 2) for x in leaves(*[(2, 5, 3, 16)] * 3, dtype=torch.float16)]
        reference = partial(functional.scaled_dot_product_attention, is_causal=True, scale=0.3)
        for name, others in ("flash", ()), ("cudnn", (None, True)), ("efficient", (None, True)):
            operator = getattr(aten, f"_scaled_dot_product_{name}_attention")
            with self.subTest(name):
                self.assert_stands_in(
                    lambda *x, run=operator, others=others: run(*x, *others, 0.0, True, scale=0.3),
                    reference,
                    inputs,
                )


class Marked(torch.Tensor):
    pass


class UnusualCalls(SwitchCase):
    def outcome(self, call):
        try:
            return call()
        except (RuntimeError, IndexError, ValueError) as error:
            return type(error), str(error)

    def test_results_and_errors_are_pytorch_s(self):
        a, x, w = normal(4, 4), normal(2, 4, 5, 5), normal(4, 4, 3, 3)
        infinite = torch.tensor([[-torch.inf] * 2, [torch.inf, 0], [-torch.inf, 0]], device=DEVICE)
        calls = {
            "no rows": lambda: a[:0] @ a,
            "no depth": lambda: torch.addmm(a, a[:, :0], a[:0]),
            "no columns": lambda: a @ a[:, :0],
            "alpha": lambda: torch.addmm(a, a, a, alpha=2),
            "beta of 0": lambda: torch.addmm(a * torch.nan, a, a, beta=0),
            "complex": lambda: (a * 1j).conj() @ (a * 1j),
            "integers": lambda: a.int() @ a.int(),
            "bytes": lambda: a.to(torch.int8) @ a.to(torch.int8),
            "two types": lambda: a @ a.half(),
            "a bias of another type": lambda: torch.addmm(a[0].half(), a, a),
            "a bias too large": lambda: torch.addmm(a[None], a, a),
            "a vector": lambda: torch.mm(a[0], a),
            "inner lengths": lambda: a @ a[:3],
            "batches": lambda: torch.bmm(a[None], a.expand(2, 4, 4)),
            "broadcast": lambda: a[0].expand(4, 4) @ a,
            "negated": lambda: torch._neg_view(a) @ a,
            "a subclass": lambda: a.as_subclass(Marked) @ a,
            "sparse": lambda: a.to_sparse() @ a,
            "another device": lambda: torch.mm(a, a.cpu()),
            "out to resize": lambda: torch.mm(a, a, out=a.new_empty(0)),
            "out of another type": lambda: torch.mm(a.half(), a.half(), out=torch.empty_like(a)),
            "no images": lambda: functional.conv2d(x[:0], w),
            "channels": lambda: functional.conv2d(x, w[:, :3]),
            "a large filter": lambda: functional.conv2d(x[..., :2], w),
            "a stride of 0": lambda: functional.conv2d(x, w, stride=0),
            "filters of another type": lambda: functional.conv2d(x, w.half()),
            "a norm's shape": lambda: functional.layer_norm(a, [3]),
            "a norm's weight": lambda: functional.layer_norm(a, [4], a[0, :1]),
            "a norm of nothing": lambda: functional.layer_norm(a[:, :0], [0]),
            "groups": lambda: functional.group_norm(x, 3),
            "no statistics": lambda: functional.batch_norm(x, None, None),
            "a scalar's softmax": lambda: a[0, 0].softmax(0),
            "a softmax of columns": lambda: a.softmax(0),
            "a softmax's dimension": lambda: a.softmax(2),
            "a softmax of infinities": lambda: infinite.softmax(-1),
            "a softmax of integers": lambda: a.int().softmax(-1),
        }
        for name, call in calls.items():
            with self.subTest(name):
                expected = self.outcome(call)
                with ops.enabled():
                    found = self.outcome(call)
                self.assertIs(type(found), type(expected))
                if isinstance(expected, tuple):
                    self.assertEqual(found, expected)
                else:
                    self.assertEqual(layout(found), layout(expected))
                    torch.testing.assert_close(found, expected, equal_nan=True)

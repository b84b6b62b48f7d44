"""PyTorch's tracers, modes and transforms see every call, and no derivative is dropped."""

import functools
import importlib
import unittest
import warnings

import ck_device_ops as ck
from every_function import as_tuple, calls
from support import run_python, small_integers
from torch_support import DEVICE, tensor, torch

ops = importlib.import_module("ck_device_ops.torch")
checkpointing = importlib.import_module("torch.utils.checkpoint")
flop_counter = importlib.import_module("torch.utils.flop_counter")
make_fx = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx
forward_ad = torch.autograd.forward_ad


def tensors(operands):
    return [tensor(*operand) for operand in operands]


def clones(inputs):
    return [each.detach().clone() for each in inputs]


def assert_same(ours, theirs):
    torch.testing.assert_close(as_tuple(ours), as_tuple(theirs), rtol=0, atol=0)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def recorded(function, inputs):
    """The calls that `function` makes to our operators."""
    seen = []

    class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "ck_device_ops":
                seen.append((operator, args))
            return operator(*args, **(kwargs or {}))

    with Recorder():
        function(*inputs)
    return seen


class TracingTest(unittest.TestCase):
    def check_tracer(self, trace):
        """The trace must give the right values for other inputs."""
        self.enterContext(warnings.catch_warnings(action="ignore"))
        others = calls()
        for name, (function, *operands) in calls().items():
            with self.subTest(name):
                traced = trace(
                    lambda *inputs, function=function: as_tuple(function(*inputs)),
                    tuple(tensors(operands)),
                )
                inputs = tensors(others[name][1:])
                assert_same(traced(*clones(inputs)), function(*inputs))

    def test_jit_trace(self):
        self.check_tracer(functools.partial(torch.jit.trace, check_trace=False))

    def test_make_fx(self):
        for mode in ("real", "fake", "symbolic"):
            for early in (False, True):
                tracer = functools.partial(make_fx, tracing_mode=mode, pre_dispatch=early)
                with self.subTest(mode=mode, pre_dispatch=early):
                    self.check_tracer(lambda run, inputs, tracer=tracer: tracer(run)(*inputs))

    def test_export(self):
        self.check_tracer(lambda run, inputs: torch.export.export(Module(run), inputs).module())

    def test_compile(self):
        def trace(function, _):
            torch.compiler.reset()
            return torch.compile(function, backend="aot_eager", fullgraph=True)

        self.check_tracer(trace)

    def test_symbolic_trace(self):
        def model(x, w):
            y = ck.weight_only_gemm(ck.gemm(x, w, activation="relu") + 1, ck.quantize_weights(w))
            return ck.grouped_gemm([y], [w])

        inputs = [tensor(small_integers(8, 8), "float16") for _ in range(2)]
        assert_same(torch.fx.symbolic_trace(model)(*inputs), model(*inputs))

    def test_the_operators_need_no_import(self):
        program = f"""
import torch, ck_device_ops as ck
x = torch.ones(2, 2, device="{DEVICE}")
print(torch.jit.trace(lambda x: ck.gemm(x, x) + 1, x)(2 * x).sum().item())"""
        result = run_python("-c", program)
        self.assertEqual(result.stdout, "36.0\n", result.stderr)

    def test_a_mode_sees_each_call_and_changes_no_result(self):
        for name, (function, *operands) in calls().items():
            with self.subTest(name):
                inputs = tensors(operands)
                self.assertTrue(recorded(function, clones(inputs)))
                with flop_counter.FlopCounterMode(display=False):
                    results = function(*clones(inputs))
                assert_same(results, function(*inputs))

    def test_a_default_device_does_not_cost_the_dispatcher(self):
        x = tensor(small_integers(4, 4)).requires_grad_()
        with torch.device(DEVICE), self.assertRaisesRegex(ValueError, "use ck_device_ops.torch"):
            ck.gemm(x, x)

    def test_vmap(self):
        others = calls()
        for name, (function, *operands) in calls().items():
            with self.subTest(name):
                samples = tensors(operands), tensors(others[name][1:])
                results = torch.vmap(function)(*map(torch.stack, zip(*samples, strict=True)))
                for i, inputs in enumerate(samples):
                    assert_same([each[i] for each in as_tuple(results)], function(*inputs))

    def test_vmap_refuses_what_has_no_right_value(self):
        x = tensor(small_integers(2, 8, 8), "float16")
        with self.assertRaisesRegex(ValueError, "writes to out, which vmap must map over"):
            torch.vmap(lambda y: ck.gemm(y, y, out=torch.empty_like(x[0])))(x)
        with self.assertRaisesRegex(ValueError, "needs randomness='different'"):
            torch.vmap(
                lambda y, out: ck.attention(y, y, y, dropout_p=0.5, out=out), randomness="same"
            )(x, torch.empty_like(x))

    def test_dropout_under_vmap_follows_its_randomness(self):
        x = tensor(small_integers(8, 8), "float16").expand(2, 8, 8) / 4
        for randomness in "same", "different":
            run = torch.vmap(lambda y: ck.attention(y, y, y, dropout_p=0.5), randomness=randomness)
            self.assertEqual(torch.equal(*run(x)), randomness == "same")

    def test_functionalize_gives_the_value_or_raises(self):
        for name, (function, *operands) in calls().items():
            inputs, functional = tensors(operands), torch.func.functionalize(function)
            with self.subTest(name):
                if any(each._schema.is_mutable for each, _ in recorded(function, clones(inputs))):
                    self.assertRaisesRegex(RuntimeError, "ck_device_ops::", functional, *inputs)
                else:
                    assert_same(functional(*clones(inputs)), function(*inputs))

    def test_selective_checkpointing_keeps_what_an_operator_writes(self):
        weights = ck.quantize_weights(tensor(small_integers(8, 8), "float16"))
        x, gain = (tensor(small_integers(8, 8), "float16") for _ in range(2))

        def model(gain):
            return (ck.weight_only_gemm(x, weights) * ops.gemm(x, gain)).sum()

        def saves_ours(context, operator, *args, **kwargs):
            return operator.namespace == "ck_device_ops"

        contexts = functools.partial(checkpointing.create_selective_checkpoint_contexts, saves_ours)
        gain.requires_grad_()
        loss = checkpointing.checkpoint(model, gain, use_reentrant=False, context_fn=contexts)
        assert_same(*(torch.autograd.grad(each, gain) for each in (loss, model(gain))))


def varied(arguments, change):
    """Yields the arguments with each tensor of floats changed in turn, also inside a list."""
    for i, argument in enumerate(arguments):
        if isinstance(argument, list):
            options = varied(argument, change)
        else:
            is_float = isinstance(argument, torch.Tensor) and argument.is_floating_point()
            options = [change(argument.detach().clone())] if is_float else []
        for option in options:
            yield [*arguments[:i], option, *arguments[i + 1 :]]


def dual(x):
    return forward_ad.make_dual(x, torch.ones_like(x))


class DerivativeTest(unittest.TestCase):
    @staticmethod
    def entries():
        """Each plain function, each of `ck_device_ops.torch`, and each operator."""
        for module in (ck, ops):
            for name, (function, *operands) in calls(module).items():
                yield f"{module.__name__}: {name}", function, tensors(operands)
        for function, *operands in calls().values():
            for operator, arguments in recorded(function, tensors(operands)):
                yield str(operator), operator, arguments

    def test_a_tangent_is_refused(self):
        for name, function, inputs in self.entries():
            for mode in (torch.enable_grad, torch.no_grad):
                with self.subTest(name, mode=mode.__name__), mode(), forward_ad.dual_level():
                    for arguments in varied(inputs, dual):
                        with self.assertRaisesRegex(ValueError, "lack forward mode"):
                            function(*arguments)

    def test_jvp_over_an_operator_is_refused(self):
        x, registered = tensor(small_integers(4, 4)), torch.ops.ck_device_ops
        for function in (
            lambda y: registered.gemm(y, x) + y,
            lambda y: registered.gemm_out(y, x, torch.empty_like(y)) or y,
            lambda y: torch.vmap(registered.softmax, (0, None))(y, None),
        ):
            with self.assertRaisesRegex(ValueError, "lack forward mode"):
                torch.func.jvp(function, (x,), (x,))

    def test_a_gradient_arrives_or_is_refused(self):
        for name, function, inputs in self.entries():
            for arguments in varied(inputs, torch.Tensor.requires_grad_):
                with self.subTest(name):
                    try:
                        results = as_tuple(function(*arguments))
                    except ValueError as error:
                        self.assertIn("requires a gradient", str(error))
                        continue
                    # These two also return statistics, which have no gradient.
                    if name.endswith(("cross_entropy.default", "batch_norm_update.default")):
                        results = results[:1]
                    floats = [each for each in results if each.is_floating_point()]
                    self.assertTrue(all(each.requires_grad for each in floats))

    def test_a_fused_activation_has_no_wrong_gradient(self):
        x, w = (tensor(small_integers(2, 2, 3)).requires_grad_() for _ in range(2))
        y = torch.ops.ck_device_ops.conv(x, w, None, "relu", [1], [0], [1], 1, None)
        with self.assertRaisesRegex(RuntimeError, "fused activation has no gradient"):
            y.sum().backward()

    @staticmethod
    def model(x, gamma):
        y = ops.rms_norm(ops.layer_norm(x, gamma, gamma), x[0] * gamma)
        y = ops.rope(ops.permute(ops.softmax(y), (1, 0)), gamma[:2], gamma[:2])
        return y.square().sum() + ops.topk_softmax(y, 2)[0].sum()

    def test_backward_under_hooks(self):
        inputs = torch.randn(4, 6, device=DEVICE), torch.randn(6, device=DEVICE)

        def gradients(model):
            leaves = [each.requires_grad_() for each in clones(inputs)]
            model(*leaves).backward()
            return [each.grad for each in leaves]

        expected = gradients(self.model)
        graph = torch.autograd.graph
        for hooks in (graph.save_on_cpu(), graph.saved_tensors_hooks(torch.clone, torch.clone)):
            with hooks:
                torch.testing.assert_close(gradients(self.model), expected)
                for reentrant in (False, True):
                    model = functools.partial(
                        checkpointing.checkpoint, self.model, use_reentrant=reentrant
                    )
                    torch.testing.assert_close(gradients(model), expected)

    def test_second_derivatives_of_inputs_that_depend_on_each_other(self):
        def function(x):
            return ops.rope(ops.softmax(ops.layer_norm(x, x[0], x[0])), x[:, :1], x[:, :1])

        x = torch.randn(2, 4, device=DEVICE, dtype=torch.float64, requires_grad=True)
        with torch.autograd.graph.save_on_cpu():
            self.assertTrue(torch.autograd.gradcheck(function, x, check_batched_grad=True))
            self.assertTrue(torch.autograd.gradgradcheck(function, x, fast_mode=True))

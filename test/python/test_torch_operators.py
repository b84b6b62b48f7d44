"""ck_device_ops.torch: gradients, and tracing."""

import importlib
import unittest

import ck_device_ops as ck
from support import small_integers
from torch_support import tensor, torch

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

    def test_gradient_with_quantised_weights(self):
        a, b = leaf(16, 32, dtype="bfloat16"), tensor(small_integers(32, 24), "int8")
        self.assert_same(ops.gemm(a, b), a @ b.bfloat16(), [a])

    def test_second_derivative(self):
        inputs = leaf(2, 2, 3, dtype="float64"), leaf(3, 2, dtype="float64")
        self.assertTrue(torch.autograd.gradgradcheck(ops.gemm, inputs))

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

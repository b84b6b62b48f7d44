"""Attention's gradients, against those of a model in float64."""

import importlib
import itertools
import random
import unittest

from torch_support import DEVICE, tensor, torch

ops = importlib.import_module("ck_device_ops.torch")
# Of the largest gradient's magnitude.
TOLERANCES = {torch.float16: 3e-3, torch.bfloat16: 2e-2, torch.float32: 1e-5}


def leaves(*shapes, dtype=torch.float16):
    return [torch.randn(each, device=DEVICE).to(dtype).requires_grad_() for each in shapes]


def model(
    q,
    k,
    v,
    attn_mask=None,
    *,
    window=(-1, -1),
    soft_cap=None,
    alibi_slopes=None,
    kept=1,
    scale=None,
):
    """Returns the result and the log-sum-exp. The last query is at the last key."""
    k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.mT * (q.shape[-1] ** -0.5 if scale is None else scale)
    if soft_cap:
        scores = soft_cap * (scores / soft_cap).tanh()
    queries, keys = (torch.arange(-x.shape[-2], 0, device=DEVICE) for x in (q, k))
    ahead = keys - queries[:, None]
    if alibi_slopes is not None:
        scores = scores - alibi_slopes[:, None, None] * ahead.abs()
    shown = ((ahead >= -window[0]) | (window[0] < 0)) & ((ahead <= window[1]) | (window[1] < 0))
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        shown = shown & attn_mask
    elif attn_mask is not None:
        scores = scores + attn_mask
    sees = shown.any(-1, keepdim=True)
    scores = scores.masked_fill(~shown & sees, -torch.inf)
    return (scores.softmax(-1) * sees * kept) @ v, scores.logsumexp(-1)


class AttentionGradientTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def assert_gradients(self, ours, theirs, inputs):
        exact = [x.detach().double().requires_grad_() for x in inputs]
        y, expected = ours(*inputs), theirs(*exact)
        dy = torch.randn_like(y)
        found = torch.autograd.grad(y, inputs, dy)
        for gradient, wanted in zip(
            found, torch.autograd.grad(expected, exact, dy.double()), strict=True
        ):
            allowed = TOLERANCES[inputs[0].dtype] * max(float(wanted.abs().max()), 1)
            torch.testing.assert_close(gradient.double(), wanted, rtol=0, atol=allowed)
        return found

    def test_sinks(self):
        def with_sinks(q, k, v, sinks, **options):
            out, lse = model(q, k, v, **options)
            return out * (lse - sinks[:, None]).sigmoid()[..., None]

        mask = torch.randn(9, 21, device=DEVICE)
        for dtype, options in itertools.product(TOLERANCES, ({}, {"attn_mask": mask})):
            inputs = leaves((2, 4, 9, 16), (2, 2, 21, 16), (2, 2, 21, 16), (4,), dtype=dtype)
            self.assert_gradients(
                lambda *x, options=options: ops.attention(*x[:3], sinks=x[3], **options),
                lambda *x, options=options: with_sinks(*x, **options),
                inputs,
            )

    def test_sinks_keep_their_type_under_autocast(self):
        q, sinks = leaves((1, 2, 5, 16), (2,))
        with torch.autocast(DEVICE, torch.bfloat16):
            found = ops.attention(q, q, q, sinks=sinks)
        expected = ops.attention(*[q.bfloat16()] * 3, sinks=sinks.float())
        torch.testing.assert_close(found, expected, rtol=0, atol=0)

    @torch.no_grad()
    def test_scales_compile_as_tensors_and_as_symbolic_floats(self):
        def attend(q, cache, factor):
            return ops.attention(q, cache, cache, key_scale=factor, scale=0.3)

        q, cache = leaves((1, 2, 5, 16), (1, 2, 7, 16))
        cache = cache.to(torch.float8_e4m3fn)
        compiled = torch.compile(attend, backend="aot_eager", fullgraph=True, dynamic=True)
        for factor in 0.1, 0.2, torch.tensor([0.5, 2], device=DEVICE):
            torch.testing.assert_close(compiled(q, cache, factor), attend(q, cache, factor))

    def test_random_problems(self):
        draw = random.Random(0)
        for i in range(18):
            queries, keys, group = draw.randint(1, 150), draw.randint(1, 150), draw.choice([1, 2])
            size, value_size = draw.choice([(64, 64), (128, 128), (40, 24), (13, 5), (256, 256)])
            shapes = (2, 2 * group, queries, size), (2, 2, keys, size), (2, 2, keys, value_size)
            options = {
                "window": draw.choice([(-1, -1), (-1, 0), (20, 0), (9, 30)]),
                "attn_mask": draw.choice(
                    [
                        None,
                        None,
                        torch.rand(2, 1, 1, keys, device=DEVICE) > 0.3,
                        torch.randn(queries, keys, device=DEVICE),
                    ]
                ),
                "soft_cap": draw.choice([None, None, 2.0]),
                "alibi_slopes": draw.choice([None, None, torch.rand(2 * group, device=DEVICE) / 8]),
                "scale": draw.choice([None, 0.05]),
            }
            with self.subTest(i=i, shapes=shapes):
                self.assert_gradients(
                    lambda *x, options=options: ops.attention(*x, bottom_right=True, **options),
                    lambda *x, options=options: model(*x, **options)[0],
                    leaves(*shapes, dtype=list(TOLERANCES)[i % 3]),
                )

    def test_dropout_drops_the_same_in_both_passes(self):
        inputs = q, k, _ = leaves((2, 2, 70, 16), (2, 1, 40, 16), (2, 1, 40, 16))
        eye = torch.eye(40, device=DEVICE, dtype=q.dtype).expand(2, 1, 40, 40)
        for options in ({"seed": 5}, {}):

            def run(*inputs, options=options):
                torch.manual_seed(1)
                return ops.attention(*inputs, dropout_p=0.25, **options)

            with torch.no_grad():
                kept = run(q * 0, k, eye).double() * 40
            self.assertAlmostEqual(float((kept == 0).double().mean()), 0.25, delta=0.02)
            self.assert_gradients(run, lambda *x, kept=kept: model(*x, kept=kept)[0], inputs)

    def test_packed_sequences_and_their_margins(self):
        starts, key_starts = [2, 40, 40, 90], [1, 70, 75, 100]

        def theirs(q, k, v):
            parts = [
                model(
                    q[a:b].transpose(0, 1),
                    *(x[c:d].transpose(0, 1) for x in (k, v)),
                    window=(-1, 0),
                )[0].transpose(0, 1)
                for (a, b), (c, d) in zip(
                    *map(itertools.pairwise, (starts, key_starts)), strict=True
                )
            ]
            return torch.cat([q[:2] * 0, *parts, q[90:] * 0])

        where = {"query_starts": tensor(starts, "int32"), "key_starts": tensor(key_starts, "int32")}
        dq, dk, _ = self.assert_gradients(
            lambda *x: ops.attention(*x, causal=True, bottom_right=True, **where),
            theirs,
            leaves((93, 4, 32), (104, 2, 32), (104, 2, 32)),
        )
        for unused in (dq[:2], dq[40:65], dq[90:], dk[:1], dk[70:75], dk[100:]):
            self.assertFalse(unused.any())

    def test_what_is_hidden_has_no_gradient_and_no_effect(self):
        mask = torch.ones(30, 50, dtype=torch.bool, device=DEVICE)
        mask[7], mask[:, :10] = False, False
        for options, unseen in (
            ({"attn_mask": mask}, slice(10)),
            ({"causal": True}, slice(30, None)),
            ({"window": (5, 0), "bottom_right": True}, slice(15)),
            ({"key_lengths": tensor([33], "int32")}, slice(33, None)),
        ):
            inputs = leaves((1, 2, 30, 64), (1, 2, 50, 64), (1, 2, 50, 64))
            results = []
            for filling in (1, torch.nan, torch.inf):
                for each in inputs[1:]:
                    each.data[:, :, unseen] = filling
                results.append(torch.autograd.grad(ops.attention(*inputs, **options).sum(), inputs))
            with self.subTest(list(options)):
                torch.testing.assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)
                self.assertFalse(any(each[:, :, unseen].any() for each in results[0][1:]))
                self.assertEqual(results[0][0][:, :, 7].any(), "attn_mask" not in options)

    def test_a_row_of_the_lowest_float_is_uniform(self):
        mask = torch.zeros(20, 24, device=DEVICE)
        mask[3], mask[:, 5] = (torch.finfo(mask.dtype).min,) * 2
        inputs = leaves((1, 1, 20, 16), (1, 1, 24, 16), (1, 1, 24, 16))
        self.assert_gradients(
            lambda *x: ops.attention(*x, mask), lambda *x: model(*x, mask)[0], inputs
        )

    def test_the_log_sum_exp_has_a_gradient(self):
        def joined(out, lse):
            return torch.cat([out, lse[..., None].to(out.dtype)], -1)

        inputs = leaves(*[(2, 2, 20, 16)] * 3)
        self.assert_gradients(
            lambda *x: joined(*ops.attention(*x, return_lse=True)),
            lambda *x: joined(*model(*x)),
            inputs,
        )

    def test_batches_broadcast(self):
        sdpa = torch.nn.functional.scaled_dot_product_attention
        for batches in (
            ((2, 3, 2), (2, 1, 2), (1, 2)),
            ((1, 1), (3, 2), (3, 1)),
            ((), (), ()),
            ((2,), (), (2,)),
            ((4,), (1,), (4,)),
        ):
            with self.subTest(batches):
                self.assert_gradients(
                    ops.attention, sdpa, leaves(*((*each, 5, 8) for each in batches))
                )

    def test_keys_may_have_more_leading_ones_than_the_queries(self):
        self.assert_gradients(
            ops.attention,
            lambda q, k, v: model(q, k, v[0])[0],
            leaves((4, 5, 8), (1, 5, 8), (1, 4, 5, 8)),
        )

    def test_vmap_draws_a_dropout_for_each_sample(self):
        (q,) = leaves((1, 1, 8, 8))
        run = torch.vmap(
            lambda zero: ops.attention(q, q, q, dropout_p=0.5) + zero, randomness="different"
        )
        for mode in (torch.enable_grad, torch.no_grad):
            with mode():
                self.assertFalse(torch.equal(*run(torch.zeros(2, device=DEVICE))))

    def test_a_gradient_that_is_not_computed_is_an_error(self):
        q, k, v, mask = leaves(*[(1, 1, 8, 8)] * 4)
        for options in (
            {"attn_mask": mask},
            {"alibi_slopes": mask[0, 0, 0, :1].float()},
            {"out": mask.detach()},
            {"page_table": tensor([[0]], "int32")},
        ):
            with self.subTest(list(options)), self.assertRaisesRegex(ValueError, "gradient"):
                ops.attention(q, k, v, **options)
        with self.assertRaisesRegex(TypeError, "scale must be a float, not a tensor"):
            ops.attention(*[q.detach()] * 3, scale=mask.sum())
        (dq,) = torch.autograd.grad(ops.attention(q, k, v).sum(), q, create_graph=True)
        with self.assertRaisesRegex(RuntimeError, "no autograd formula"):
            dq.sum().backward()

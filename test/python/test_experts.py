"""Both halves of an MoE layer, against the modules of transformers and against dense weights."""

import copy
import importlib
import unittest
from unittest import mock

import ck_device_ops as ck
from support import import_or_skip
from test_checkpoints import awq, awq_layer, codes, mxfp4, steps
from torch_support import DEVICE, torch

ops = import_or_skip("ck_device_ops.torch")
EXPERTS, HIDDEN, INNER = 8, 96, 32


def normal(*shape):
    return torch.randn(shape, device=DEVICE).half()


def only_our_experts():
    default = "transformers.integrations.moe.grouped_mm_experts_forward"
    return mock.patch(default, side_effect=AssertionError("our kernels did not run"))


class LayerCase(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.enterContext(torch.no_grad())

    def assert_near(self, found, expected, tolerance=0.003):
        error = (found.double() - expected).abs().max() / expected.abs().max()
        self.assertLess(error.item(), tolerance)


class NarrowWeights(LayerCase):
    def assert_layer(self, narrow, wide, tolerance=0.003, **scales):
        """Some ids are out of range, one of them only in its high word."""
        x, weights = normal(11, wide[0].shape[2]) / 64, normal(11, 3)
        ids = torch.randint(-1, len(wide[0]) + 1, (11, 3), device=DEVICE)
        ids[0, 0] = 2**32
        expected = torch.zeros_like(x, dtype=torch.float64)
        for expert, (w1, w2) in enumerate(zip(*(w.to(DEVICE) for w in wide), strict=True)):
            gate, up = (x.double() @ w1.T).chunk(2, -1)
            share = weights.double().where(ids == expert, 0).sum(-1, keepdim=True)
            expected += share * (gate * gate.sigmoid() * up) @ w2.T
        narrow = [each.to(DEVICE) for each in narrow]
        for module in ck, ops:
            found = module.fused_experts(x, ids, weights, *narrow, **scales)
            self.assert_near(found, expected, tolerance)

    def assert_format(self, make, load, dequantize):
        layers = [
            [make(k, n) for _ in range(3)]
            for k, n in ((HIDDEN, 2 * INNER * 2), (2 * INNER, HIDDEN))
        ]
        narrow = [load(*map(torch.stack, zip(*each, strict=True))) for each in layers]
        wide = [torch.stack([torch.tensor(dequantize(*x)).T for x in each]) for each in layers]
        self.assert_layer(narrow, wide)

    def test_int4_with_zero_points(self):
        self.assert_format(lambda k, n: awq_layer(k, n, 32), ck.from_awq, awq)

    def test_one_matrix_may_have_a_single_group(self):
        self.assert_format(lambda k, n: awq_layer(k, n, 32 if k == HIDDEN else k), ck.from_awq, awq)

    def test_mxfp4(self):
        def make(k, n):
            return codes(0, 256, n, k // 32, 16), codes(124, 129, n, k // 32)

        self.assert_format(make, ck.from_mxfp4, mxfp4)

    def test_blocks_of_scales(self):
        narrow = [torch.randn(2, n, k).to(torch.float8_e4m3fn) for n, k in ((288, 160), (160, 144))]
        scales = [steps(2, rows, 2, dtype=torch.float32) for rows in (3, 2)]
        wide = [
            w.double() * torch.kron(s, torch.ones(128, 128))[:, : w.shape[1], : w.shape[2]]
            for w, s in zip(narrow, scales, strict=True)
        ]
        self.assert_layer(
            narrow, wide, w1_scale=scales[0].to(DEVICE), w2_scale=scales[1].to(DEVICE)
        )


class Transformers(LayerCase):
    def block(self, model, name, **settings):
        """In float64 with eager experts, and in float16 with ours."""
        transformers = import_or_skip("transformers")
        source = importlib.import_module(f"transformers.models.{model}.modeling_{model}")
        config = transformers.AutoConfig.for_model(
            model,
            hidden_size=HIDDEN,
            num_experts_per_tok=3,
            experts_implementation="eager",
            **settings,
        )
        block = getattr(source, name)(config).to(DEVICE)
        for each in [*block.parameters(), *block.buffers()]:
            each.copy_(normal(*each.shape) / 8)
        ours = copy.deepcopy(block.experts).half()
        ours.config._experts_implementation = "ck_device_ops"
        return block.double(), ours

    def assert_block(self, block, experts, router, **routing):
        x = normal(13, HIDDEN)
        logits, weights, ids = router(x.double())
        found = ck.moe_routing(logits.float(), 3, **routing)
        dense = [
            torch.zeros_like(logits).double().scatter(1, i.long(), w.double())
            for w, i in (found, (weights, ids))
        ]
        self.assert_near(*dense, 1e-5)
        with only_our_experts():
            result = experts(x, ids, weights.half())
        self.assert_near(result, block.experts(x.double(), ids, weights))

    def test_deepseek_v3(self):
        block, experts = self.block(
            "deepseek_v3",
            "DeepseekV3MoE",
            n_routed_experts=16,
            n_group=4,
            topk_group=2,
            moe_intermediate_size=INNER,
        )
        routing = {"scoring": "sigmoid", "groups": 4, "top_groups": 2, "scale": 2.5}
        bias = block.gate.e_score_correction_bias.float()
        self.assert_block(block, experts, block.gate, bias=bias, renormalize=True, **routing)

    def test_qwen3(self):
        for renormalize in False, True:
            block, experts = self.block(
                "qwen3_moe",
                "Qwen3MoeSparseMoeBlock",
                num_experts=EXPERTS,
                moe_intermediate_size=INNER,
                norm_topk_prob=renormalize,
            )
            self.assert_block(block, experts, block.gate, renormalize=renormalize)

    def test_mixtral(self):
        for activation in "silu", "gelu", "gelu_pytorch_tanh":
            block, experts = self.block(
                "mixtral",
                "MixtralSparseMoeBlock",
                num_local_experts=EXPERTS,
                intermediate_size=INNER,
                hidden_act=activation,
            )
            self.assert_block(block, experts, block.gate, renormalize=True)

    def test_gpt_oss(self):
        block, experts = self.block(
            "gpt_oss", "GptOssMLP", num_local_experts=EXPERTS, intermediate_size=INNER
        )
        block.experts.limit = experts.limit = 1.0
        self.assert_block(block, experts, block.router, renormalize=True)

    def test_gpt_oss_compiles(self):
        """It has one layer, so that no rounding of the experts can change a token's route."""
        transformers = import_or_skip("transformers")
        sizes = {"hidden_size": HIDDEN, "intermediate_size": INNER, "vocab_size": 64}
        sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
        sizes |= {"num_hidden_layers": 1, "num_local_experts": EXPERTS, "num_experts_per_tok": 3}
        eager, ours = (
            transformers.AutoModel.from_config(
                transformers.GptOssConfig(**sizes), experts_implementation=name
            ).to(DEVICE, torch.float16)
            for name in ("eager", "ck_device_ops")
        )
        for each in eager.parameters():
            each.copy_(normal(*each.shape) / 4)
        ours.load_state_dict(eager.state_dict())
        tokens = torch.randint(64, (2, 7), device=DEVICE)
        compiled = torch.compile(ours, backend="aot_eager", fullgraph=True)
        with only_our_experts():
            uncompiled = ours(tokens)[0]  # It also transposes the weights.
            result = compiled(tokens)[0]
        self.assertTrue(torch.equal(result, uncompiled))
        self.assert_near(result, eager(tokens)[0])

"""Models of transformers give PyTorch's outputs and gradients on our kernels."""

import contextlib
import copy
import itertools

from support import import_or_skip, run_python
from switch_support import SwitchCase, normal, ops, taken
from torch_support import DEVICE, torch, with_gradients

transformers = import_or_skip("transformers")
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def padded_batch(vocabulary, tokens=12):
    mask = torch.ones(2, tokens, dtype=torch.long, device=DEVICE)
    mask[1, :4] = 0
    return {
        "input_ids": torch.randint(5, vocabulary, mask.shape, device=DEVICE),
        "attention_mask": mask,
    }


def outputs_and_gradients(model, batch):
    y = model(**batch).last_hidden_state
    y = y[batch["attention_mask"].bool()] if "attention_mask" in batch else y
    weights = [w for name, w in model.named_parameters() if "pooler" not in name]
    y, *gradients = with_gradients(y, weights)
    return [y, torch.cat([each.flatten() for each in gradients])]


class Pretrained(SwitchCase):
    def load(self, name, **cut):
        try:
            model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **cut)
        except OSError as error:
            self.skipTest(f"{name} cannot be downloaded: {error}")
        return copy.deepcopy(model).to(DEVICE)  # A mapped file's weights may be misaligned.

    def assert_same_under_switch(self, model, batch, tolerance=None):
        found = []
        for context in contextlib.nullcontext(), ops.enabled():
            with context:
                found.append(outputs_and_gradients(model, batch))
        self.assert_alike(found[1], found[0], tolerance)

    def test_text_models(self):
        for name, cut in {
            "sentence-transformers/all-MiniLM-L6-v2": {"num_hidden_layers": 2},
            "distilbert/distilgpt2": {"n_layer": 1},
        }.items():
            with self.subTest(name):
                ops.report(reset=True)
                self.assert_same_under_switch(self.load(name, **cut), padded_batch(1000, 8))
                self.assertLessEqual({"addmm", "mm", "native_layer_norm_backward"}, taken())
                self.assertEqual(sum("attention" in each for each in taken()), 2)

    def test_a_resnet_in_training(self):
        model = self.load("microsoft/resnet-50").train()
        model.encoder.stages = model.encoder.stages[:1]
        model.encoder.stages[0].layers = model.encoder.stages[0].layers[:1]
        self.assert_same_under_switch(model, {"pixel_values": normal(2, 3, 24, 24)}, 3e-2)
        self.assertLessEqual({"convolution", "convolution_backward"}, taken())
        self.assertEqual(sum("batch_norm" in each for each in taken()), 2)


class AttentionImplementation(SwitchCase):
    SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 64}
    SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}

    def pair(self, kind, factory=transformers.AutoModel, **settings):
        for implementation in "eager", "ck_device_ops":
            torch.manual_seed(0)
            config = transformers.AutoConfig.for_model(kind, **self.SIZES, **settings)
            yield factory.from_config(config, attn_implementation=implementation).to(DEVICE).eval()

    def test_padding_windows_soft_caps_and_sinks(self):
        windowed = {"head_dim": 8, "sliding_window": 3}
        kinds = {
            "llama": {},
            "bert": {},
            "bloom": {},  # It has an attention of its own, and adds the mask to its scores.
            "gemma2": windowed | {"attn_logit_softcapping": 0.2},
            "gpt_oss": windowed | {"num_local_experts": 2, "num_experts_per_tok": 1},
        }
        for (kind, settings), is_padded in itertools.product(kinds.items(), (True, False)):
            with self.subTest(kind, is_padded=is_padded):
                batch = padded_batch(64)
                batch = batch if is_padded else {"input_ids": batch["input_ids"]}
                eager, ours = (outputs_and_gradients(x, batch) for x in self.pair(kind, **settings))
                self.assert_alike(ours, eager, 1e-4)

    def test_a_causal_model_needs_no_mask_and_compiles(self):
        eager, ours = self.pair("llama")
        tokens, masks = padded_batch(64)["input_ids"], []
        ours.layers[0].register_forward_pre_hook(
            lambda _, __, named: masks.append(named["attention_mask"]), with_kwargs=True
        )
        with torch.no_grad():
            ours(tokens)
            self.assertEqual(masks, [None])
            compiled = torch.compile(ours, backend="eager", fullgraph=True)
            self.assert_alike([compiled(tokens)[0]], [eager(tokens)[0]], 1e-4)

    def test_generating_with_a_cache(self):
        models, batch = (
            list(self.pair("llama", transformers.AutoModelForCausalLM)),
            padded_batch(64),
        )
        settings = {"max_new_tokens": 3, "min_new_tokens": 3, "do_sample": False, "pad_token_id": 0}
        for prompt in batch, {key: x[:1] for key, x in batch.items()}:
            eager, ours = (model.generate(**prompt, **settings) for model in models)
            self.assertTrue(torch.equal(eager, ours))

    def test_it_is_registered_in_either_order_of_imports(self):
        ours, theirs = "import ck_device_ops.torch", "from transformers import AttentionInterface"
        check = "assert 'ck_device_ops' in AttentionInterface()"
        for imports in (ours, theirs), (theirs, ours):
            done = run_python("-c", "; ".join(["import torch", *imports, check]))
            self.assertEqual(done.returncode, 0, done.stderr)

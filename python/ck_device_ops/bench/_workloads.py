"""The models of the sections "calls" and "models": a network, its type, and a step to run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import _networks as networks
from ._networks import Network, Size
from ._rows import DEVICE

# Larger gradients would take gigabytes to compare.
LARGEST_CHECKED_WEIGHT = 2**24


def calibrate_batch_norms(network: Network, x: Tensor) -> None:
    """As initialised, they let activations leave float16's range, and amplify rounding errors."""
    kinds = nn.BatchNorm2d, nn.BatchNorm3d
    norms = [each for each in network.module.modules() if isinstance(each, kinds)]
    for norm in norms:
        nn.init.ones_(norm.bias)
        norm.train().momentum = 1.0
    if norms:
        infer(network, x)
    network.module.eval()


def infer(network: Network, x: Tensor) -> Tensor:
    with torch.no_grad():
        return network.forward(x)


def training_step(network: Network, x: Tensor) -> Callable[..., list[Tensor]]:
    """A forward and a backward pass, which return the gradients of the weights."""
    result = infer(network, x).flatten(end_dim=-2)
    labels = torch.randint(result.shape[1], result.shape[:1], device=DEVICE)
    target = labels if network.classifies else torch.randn_like(result)
    loss_name = "cross_entropy" if network.classifies else "mse_loss"
    weights = [w for w in network.module.parameters() if w.numel() <= LARGEST_CHECKED_WEIGHT]

    def step(autocast: bool = True) -> list[Tensor]:
        network.module.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=autocast):
            loss = getattr(functional, loss_name)(network.forward(x).flatten(end_dim=-2), target)
        loss.backward()
        return [weight.grad for weight in weights if weight.grad is not None]

    return step


@dataclass(frozen=True)
class Workload:
    name: str
    make: Callable[[Size], Network]
    # Of the weights. Training runs under autocast to bfloat16.
    dtype: torch.dtype = torch.float32
    channels_last: bool = False
    trained: bool = False
    tf32: bool | None = None

    def prepare(self, size: Size) -> Callable[..., Tensor | list[Tensor]]:
        """Builds the network on the device, and returns a function that runs one step."""
        with torch.device(DEVICE):
            network = self.make(size)
        network.module.to(DEVICE, self.dtype).eval()
        x = network.input.to(self.dtype) if network.input.is_floating_point() else network.input
        if self.channels_last:
            network.module.to(memory_format=torch.channels_last)
            x = x.to(memory_format=torch.channels_last)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=self.trained):
            calibrate_batch_norms(network, x)
            network.module.train(self.trained)
            return training_step(network, x) if self.trained else partial(infer, network, x)


def channels_last_f16(name: str, **options: Any) -> Workload:
    make = partial(networks.image_classifier, name=name, **options)
    return Workload(f"{name}-f16-channels-last", make, torch.float16, channels_last=True)


resnet50 = partial(networks.image_classifier, name="resnet50")

WORKLOADS = [
    Workload("bert-bf16", networks.bert, torch.bfloat16),
    Workload("bert-bf16-padded", partial(networks.bert, padded=True), torch.bfloat16),
    Workload("bert-bf16-1x128", partial(networks.bert, batch=1, tokens=128), torch.bfloat16),
    Workload("bert-tf32", networks.bert, tf32=True),
    Workload("bert-training", networks.bert, trained=True),
    Workload("vit-bf16", networks.vit, torch.bfloat16),
    Workload("vit-training", networks.vit, trained=True),
    Workload("gpt2-bf16", networks.gpt2, torch.bfloat16),
    Workload("gpt2-training", networks.gpt2, trained=True),
    Workload("llama-prefill", partial(networks.llama_prompt, logits_to_keep=1), torch.bfloat16),
    Workload("llama-decoding-1", partial(networks.llama_decoding, batch=1), torch.bfloat16),
    Workload("llama-decoding-16", partial(networks.llama_decoding, batch=16), torch.bfloat16),
    Workload("llama-training", partial(networks.llama_prompt, logits_to_keep=0), trained=True),
    Workload("resnet50-f32", resnet50),
    Workload("resnet50-f16", resnet50, torch.float16),
    channels_last_f16("resnet50"),
    Workload("resnet50-training", resnet50, trained=True),
    Workload("resnet50-training-channels-last", resnet50, channels_last=True, trained=True),
    # Its default scale would hide the blocks from the check.
    channels_last_f16("convnext_tiny", layer_scale=0.5),
    channels_last_f16("mobilenet_v2"),
    channels_last_f16("regnet_y_3_2gf"),
    Workload("wav2vec2-f16", networks.wav2vec2, torch.float16),
    Workload("r3d18-f16", networks.r3d18, torch.float16),
]

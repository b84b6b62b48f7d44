"""Trains a small Llama-like model on our operators and on PyTorch's, and compares the two.

The text is made up: each token follows from the two before it, with some noise. Both runs are under
autocast to bfloat16. It fails unless the losses agree, and a second run of ours repeats every bit.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

import ck_device_ops.torch as ck

STEPS = 200
# Of the mean loss over ten steps.
TOLERANCE = 0.03
EPS = 1e-5


class Shape(NamedTuple):
    layers: int = 4
    width: int = 256
    heads: int = 4
    tokens: int = 256
    batch: int = 16
    vocabulary: int = 512


def weight(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(rows, columns) * 0.5 / columns**0.5)


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        self.attention_norm, self.mlp_norm = (nn.Parameter(torch.ones(width)) for _ in range(2))
        # Two query heads share each key and value head.
        self.qkv, self.out = weight(2 * width, width), weight(width, width)
        self.gate_up, self.down = weight(8 * width, width), weight(width, 4 * width)

    def split(self, qkv: Tensor) -> tuple[Tensor, ...]:
        heads = qkv.unflatten(-1, (2 * self.heads, -1)).transpose(1, 2)
        return tuple(heads.split([self.heads, self.heads // 2, self.heads // 2], 1))

    def ours(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        q, k, v = self.split(ck.gemm(ck.rms_norm(x, self.attention_norm), self.qkv.T))
        heads = ck.attention(ck.rope(q, cos, sin), ck.rope(k, cos, sin), v, is_causal=True)
        attended = ck.gemm(heads.transpose(1, 2).flatten(2), self.out.T)
        normed, x = ck.rms_norm(attended, self.mlp_norm, residual=x)
        inner = ck.gemm(normed, self.gate_up.T, activation="silu", gated=True)
        return x + ck.gemm(inner, self.down.T)

    def pytorch(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        def rope(heads: Tensor) -> Tensor:
            a, b = heads.chunk(2, -1)
            return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

        normed = functional.rms_norm(x, x.shape[-1:], self.attention_norm, EPS)
        q, k, v = self.split(functional.linear(normed, self.qkv))
        heads = functional.scaled_dot_product_attention(
            rope(q), rope(k), v, is_causal=True, enable_gqa=True
        )
        x = x + functional.linear(heads.transpose(1, 2).flatten(2), self.out)
        normed = functional.rms_norm(x, x.shape[-1:], self.mlp_norm, EPS)
        gate, up = functional.linear(normed, self.gate_up).chunk(2, -1)
        return x + functional.linear(functional.silu(gate) * up, self.down)


class Model(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.embedding = nn.Embedding(shape.vocabulary, shape.width)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.gamma, self.beta = (
            nn.Parameter(torch.ones(shape.width)),
            nn.Parameter(torch.zeros(shape.width)),
        )
        self.head = weight(shape.vocabulary, shape.width)
        pairs = shape.width // shape.heads // 2
        angles = torch.arange(shape.tokens)[:, None] * 1e4 ** -(torch.arange(pairs) / pairs)
        self.register_buffer("tables", torch.stack([angles.cos(), angles.sin()]))

    def forward(self, tokens: Tensor, uses_ours: bool) -> Tensor:
        x, target = self.embedding(tokens[:, :-1]), tokens[:, 1:].flatten()
        for layer in self.layers:
            x = (layer.ours if uses_ours else layer.pytorch)(x, *self.tables)
        x = x.flatten(0, 1)
        if uses_ours:
            return ck.cross_entropy(
                ck.gemm(ck.layer_norm(x, self.gamma, self.beta), self.head.T), target
            )
        normed = functional.layer_norm(x, x.shape[-1:], self.gamma, self.beta)
        return functional.cross_entropy(functional.linear(normed, self.head), target)


def batches(shape: Shape, steps: int) -> Iterator[Tensor]:
    """A token is a fixed function of the one before it or of the one before that."""
    successors = torch.stack([torch.randperm(shape.vocabulary) for _ in range(2)])
    tokens = torch.randint(shape.vocabulary, (steps, shape.batch, shape.tokens + 1))
    for t in range(2, shape.tokens + 1):
        back = torch.randint(2, tokens.shape[:2])
        earlier = torch.where(back == 0, tokens[..., t - 1], tokens[..., t - 2])
        is_noise = torch.rand(tokens.shape[:2]) < 0.1
        tokens[..., t] = torch.where(is_noise, tokens[..., t], successors[back, earlier])
    yield from tokens


def train(shape: Shape, steps: int, uses_ours: bool, device: str) -> tuple[Tensor, list[Tensor]]:
    """Returns each step's loss, and the last weights."""
    torch.manual_seed(0)
    model = Model(shape).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    losses = []
    for tokens in batches(shape, steps):
        with torch.autocast(device, torch.bfloat16):
            loss = model(tokens.to(device), uses_ours)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses), list(model.parameters())


def main() -> int:
    (ours, weights), (_, again), (theirs, _) = (
        train(Shape(), STEPS, uses_ours, "cuda") for uses_ours in (True, True, False)
    )
    ours, theirs = (losses.view(-1, 10).mean(1) for losses in (ours, theirs))
    print("steps  ours    PyTorch")
    for i, (own, other) in enumerate(zip(ours.tolist(), theirs.tolist(), strict=True)):
        print(f"{10 * i + 10:5}  {own:.4f}  {other:.4f}")
    gap = float((ours / theirs - 1).abs().max())
    repeats = all(map(torch.equal, weights, again))
    print(f"The losses differ by at most {gap:.2%}.")
    print(f"Two runs give {'the same' if repeats else 'different'} weights.")
    return 0 if gap < TOLERANCE and repeats else 1


if __name__ == "__main__":
    sys.exit(main())

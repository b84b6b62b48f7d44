"""One decoder layer of Llama-3-8B with random weights, on ck_device_ops and on PyTorch.

It checks both against float32, and times them and `torch.compile` under graph replay.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

import ck_device_ops as ck

HEADS, KEY_HEADS, HEAD_SIZE, HIDDEN, INNER = 32, 8, 128, 4096, 14336
EPSILON = 1e-5
ROPE_BASE = 500_000


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


class Layer(torch.nn.Module):
    """For `batch` sequences that each hold `cached` tokens, and get `new` more."""

    def __init__(self, batch: int, cached: int, new: int) -> None:
        super().__init__()
        self.batch, self.cached = batch, cached

        def weight(outputs: int, inputs: int) -> torch.nn.Buffer:
            return torch.nn.Buffer(normal(outputs, inputs) / inputs**0.5)

        self.qkv = weight((HEADS + 2 * KEY_HEADS) * HEAD_SIZE, HIDDEN)
        self.out = weight(HIDDEN, HIDDEN)
        self.gate, self.up = weight(INNER, HIDDEN), weight(INNER, HIDDEN)
        self.down = weight(HIDDEN, INNER)
        self.gammas = torch.nn.Buffer(1 + normal(2, HIDDEN) / 10)

        self.keys = torch.nn.Buffer(normal(batch, KEY_HEADS, cached + new, HEAD_SIZE))
        self.values = torch.nn.Buffer(normal(*self.keys.shape))
        self.lengths = torch.full([batch], cached, device="cuda", dtype=torch.int32)
        frequencies = ROPE_BASE ** (torch.arange(0, HEAD_SIZE, 2, device="cuda") / -HEAD_SIZE)
        angles = torch.arange(cached + new, device="cuda")[:, None] * frequencies
        self.cos = torch.nn.Buffer(angles.cos().bfloat16())
        self.sin = torch.nn.Buffer(angles.sin().bfloat16())

    def split_heads(self, qkv: Tensor) -> tuple[Tensor, ...]:
        """Views of [batch, heads, tokens, size]."""
        heads = qkv.view(self.batch, -1, HEADS + 2 * KEY_HEADS, HEAD_SIZE).transpose(1, 2)
        return heads.split_with_sizes([HEADS, KEY_HEADS, KEY_HEADS], dim=1)

    def ours(self, x: Tensor) -> Tensor:
        """`x` is [tokens, HIDDEN]. Residuals and the gate are epilogues of the GEMMs."""
        q, k, v = self.split_heads(ck.gemm(ck.rms_norm(x, self.gammas[0], eps=EPSILON), self.qkv.T))
        cache = self.keys, self.values
        rotated = ck.append_kv(k, v, *cache, self.lengths, cos=self.cos, sin=self.sin, query=q)
        mixed = torch.empty_like(x)
        by_head = mixed.view(self.batch, -1, HEADS, HEAD_SIZE).transpose(1, 2)
        ck.attention(rotated, *cache, causal=True, bottom_right=True, out=by_head)
        x = ck.gemm(mixed, self.out.T, bias=x)

        h = ck.rms_norm(x, self.gammas[1], eps=EPSILON)
        h = ck.gemm(h, self.up.T, epilogue="acc * silu(d0)", ds=[ck.gemm(h, self.gate.T)])
        result: Tensor = ck.gemm(h, self.down.T, bias=x)
        return result

    def rotate(self, x: Tensor) -> Tensor:
        a, b = x.chunk(2, dim=-1)
        cos, sin = self.cos[self.cached :], self.sin[self.cached :]
        return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.split_heads(linear(rms_norm(x, [HIDDEN], self.gammas[0], EPSILON), self.qkv))
        self.keys[:, :, self.cached :] = self.rotate(k)
        self.values[:, :, self.cached :] = v
        mixed = scaled_dot_product_attention(
            self.rotate(q), self.keys, self.values, is_causal=self.cached == 0, enable_gqa=True
        )
        x = x + linear(mixed.transpose(1, 2).reshape_as(x), self.out)

        h = rms_norm(x, [HIDDEN], self.gammas[1], EPSILON)
        return x + linear(silu(linear(h, self.gate)) * linear(h, self.up), self.down)


def median_microseconds(calls: dict[str, Callable[[], Tensor]]) -> dict[str, float]:
    """The calls take turns, so that all meet the same clock speeds."""
    repeats = 5
    graphs = {name: torch.cuda.CUDAGraph() for name in calls}
    for name, call in calls.items():
        with torch.cuda.graph(graphs[name]):
            for _ in range(repeats):
                call()
    times: dict[str, list[float]] = {name: [] for name in calls}
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    for _ in range(25):
        for name, graph in graphs.items():
            start.record()
            graph.replay()
            stop.record()
            stop.synchronize()
            times[name].append(start.elapsed_time(stop) * 1000 / repeats)
    return {name: statistics.median(each) for name, each in times.items()}


@torch.no_grad()
def compare(title: str, batch: int, cached: int, new: int) -> bool:
    """Returns whether our result is about as accurate as PyTorch's."""
    layer = Layer(batch, cached, new)
    x = normal(batch * new, HIDDEN)
    exact = layer.float()(x.float())
    layer.bfloat16()
    # The others fill these too, and ours must do so itself.
    layer.keys[:, :, cached:] = layer.values[:, :, cached:] = torch.nan

    contenders = {
        "ours": layer.ours,
        "eager": layer,
        "torch.compile": torch.compile(layer, dynamic=False),
    }
    errors = {name: float((f(x) - exact).norm() / exact.norm()) for name, f in contenders.items()}
    times = median_microseconds({name: partial(f, x) for name, f in contenders.items()})
    print(title)
    for name, time in times.items():
        speed = times["eager"] / time
        print(f"  {name:14}{time:8.1f} us, {speed:.3f} x eager, relative error {errors[name]:.4f}")
    return errors["ours"] <= 1.5 * errors["eager"]


if __name__ == "__main__":
    torch.manual_seed(0)
    print(f"On {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}.")
    matches = [
        compare("A prefill of 4096 tokens", batch=1, cached=0, new=4096),
        compare("Decoding 16 sequences of 4096 cached tokens", batch=16, cached=4096, new=1),
    ]
    sys.exit(0 if all(matches) else "Our result does not match PyTorch's.")

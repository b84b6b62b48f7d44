"""The stand-ins for the kernels among which `scaled_dot_product_attention` chooses.

Each returns what PyTorch's does, so that either backward pass can follow either forward pass.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ... import _core
from ..._attention import NO_CACHE, mask_of
from .stand_ins import Offer, Run, require, require_one_float_type, stands_in, unless_slower


class _Attention:
    def __init__(
        self,
        operands: tuple[Tensor, Tensor, Tensor, Tensor | None],
        dropout: float,
        is_causal: bool,
        scale: float | None,
    ) -> None:
        query, key, value, bias = operands
        require_one_float_type(query, key, value, bias)
        require(dropout == 0, "we would drop other weights")
        require(query.dim() == key.dim() == 4 and key.numel(), "its shapes differ")
        require(query.shape[0] == key.shape[0], "its batches differ")
        require(key.shape[:3] == value.shape[:3], "its keys and values differ")
        self.lengths = query.shape[2], key.shape[2]
        # As the binding takes them, from `query_starts` to `bottom_right`.
        self._mask = None, None, None, scale, *mask_of(is_causal, None, None)
        self._has_bias = bias is not None
        self._slower = [
            (query.itemsize == 4, "in float32"),
            (max(query.shape[3], value.shape[-1]) > 256, "with head dimensions above 256"),
            (bias is not None and query.shape[3] <= 64, "with a mask and small heads"),
        ]

    def unless_slower(self, run: Run, adjusts_lse: bool = False) -> Offer:
        return unless_slower(run, *self._slower)._replace(pytorch_writes=adjusts_lse)

    def unless_slower_backward(self, run: Run) -> Offer:
        return unless_slower(run, *self._slower, (self._has_bias, "at the gradients with a mask"))

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, bias: Any, lse: Any, out: Any = None
    ) -> tuple[Tensor, Any]:
        """`lse` is None, True for a new array, or the array that receives it."""
        options = *self._mask, True, *NO_CACHE, None, bias, None, None, 0.0, None, None
        results = _core.attention(query, key, value, *options, lse, out, None)
        out, lse = (results, None) if lse is None else results
        if lse is not None and bias is not None:
            # For a query that sees no key, PyTorch's backward pass would turn -inf into NaN.
            lse.nan_to_num_(math.nan, math.inf, 0)
        return out, lse

    def backward(
        self,
        dout: Tensor,
        operands: tuple[Tensor, ...],
        bias: Tensor | None,
        results: tuple[Tensor, Tensor],
        new_gradient: Callable[[Tensor], Tensor] = torch.empty_like,
    ) -> tuple[Tensor, ...]:
        gradients = tuple(map(new_gradient, operands))
        steps = None, bias, None, None, 0.0, None, None
        _core.attention_backward(
            *operands, *self._mask, *steps, *results, dout, None, *gradients, None
        )
        return gradients


def _by_token(like: Tensor, size: int | None = None) -> Tensor:
    """A new array that keeps each token's heads together."""
    batch, heads, tokens, own = like.shape
    return like.new_empty((batch, tokens, heads, size or own)).transpose(1, 2)


def _require_usual_layout(query: Tensor, value: Tensor) -> None:
    """Then the binding lays its result out as PyTorch does."""
    batch, heads, tokens, _ = (
        stride if length > 1 else None
        for stride, length in zip(query.stride(), query.shape, strict=True)
    )
    inner = [each for each in (heads, tokens) if each is not None]
    is_usual = 0 not in inner and (batch is None or batch > max(inner, default=0))
    require(is_usual and query.stride(3) == 1, "its batch is not the outermost dimension")
    require(query.shape[3] == value.shape[3], "its values have a size of their own")


def _flash(
    operands: tuple[Tensor, Tensor, Tensor], dropout: float, is_causal: bool, scale: float | None
) -> _Attention:
    ours = _Attention((*operands, None), dropout, is_causal, scale)
    require(not is_causal or len(set(ours.lengths)) == 1, "its mask is aligned to the last key")
    _require_usual_layout(operands[0], operands[2])
    return ours


@stands_in("_scaled_dot_product_flash_attention")
def _flash_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    is_causal: bool = False,
    returns_weights: bool = False,
    *,
    scale: float | None = None,
) -> Offer:
    require(not returns_weights, "it returns the weights")
    ours = _flash((query, key, value), dropout, is_causal, scale)

    def run(query: Tensor, key: Tensor, value: Tensor, *_: object, **__: object) -> Any:
        unused = (query.new_empty(shape, dtype=torch.uint64) for shape in (2, ()))
        results = ours.forward(query, key, value, None, True)
        return *results, None, None, *ours.lengths, *unused, query.new_empty(0)

    return ours.unless_slower(run)


@stands_in("_scaled_dot_product_flash_attention_backward")
def _flash_backward(_dout: Tensor, *inputs: Any, scale: float | None = None) -> Offer:
    dropout, is_causal = inputs[9:11]
    ours = _flash(inputs[:3], dropout, is_causal, scale)
    return ours.unless_slower_backward(
        lambda dout, *inputs, **_: ours.backward(dout, inputs[:3], None, inputs[3:5])
    )


@stands_in("_scaled_dot_product_cudnn_attention")
def _cudnn_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    needs_lse: bool,
    dropout: float = 0.0,
    is_causal: bool = False,
    returns_weights: bool = False,
    *,
    scale: float | None = None,
) -> Offer:
    require(not returns_weights, "it returns the weights")
    ours = _Attention((query, key, value, bias), dropout, is_causal, scale)
    _require_usual_layout(query, value)

    def run(query: Tensor, key: Tensor, value: Tensor, bias: Any, *_: object, **__: object) -> Any:
        out, lse = ours.forward(query, key, value, bias, needs_lse or None)
        unused = (query.new_empty((), dtype=torch.int64) for _ in range(2))
        return out, lse[..., None] if needs_lse else None, None, None, *ours.lengths, *unused, None

    return ours.unless_slower(run, needs_lse and bias is not None)


@stands_in("_scaled_dot_product_cudnn_attention_backward")
def _cudnn_backward(_dout: Tensor, *inputs: Any, scale: float | None = None) -> Offer:
    query, key, value, *_, bias, starts, _, _, _, dropout, is_causal = inputs
    require(starts is None, "its sequences are packed")
    ours = _Attention((query, key, value, bias), dropout, is_causal, scale)

    def run(dout: Tensor, *inputs: Any, **_: object) -> Any:
        out, lse = inputs[3:5]
        return ours.backward(dout, inputs[:3], inputs[7], (out, lse.view(out.shape[:-1])))

    return ours.unless_slower_backward(run)


@stands_in("_scaled_dot_product_efficient_attention")
def _efficient_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    needs_lse: bool,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Offer:
    require(torch.version.hip is None, "ROCm has other layouts")
    ours = _Attention((query, key, value, bias), dropout, is_causal, scale)
    batch, heads, tokens, _ = query.shape
    padded = batch, heads, math.ceil(tokens / 32) * 32 * needs_lse

    def run(query: Tensor, key: Tensor, value: Tensor, bias: Any, *_: object, **__: object) -> Any:
        out, lse = (
            _by_token(query, value.shape[3]),
            query.new_full(padded, math.inf, dtype=torch.float32),
        )
        ours.forward(query, key, value, bias, lse[..., :tokens] if needs_lse else None, out)
        return out, lse, *(torch.empty((), dtype=torch.int64, device="cpu") for _ in range(2))

    return ours.unless_slower(run, needs_lse)


@stands_in("_scaled_dot_product_efficient_attention_backward")
def _efficient_backward(_dout: Tensor, *inputs: Any, scale: float | None = None) -> Offer:
    dropout, needs, is_causal = (*inputs, False)[8:11]
    require(torch.version.hip is None, "ROCm has other layouts")
    require(inputs[3] is None or not needs[3], "its mask needs a gradient")
    ours = _Attention(inputs[:4], dropout, is_causal, scale)

    def run(dout: Tensor, *inputs: Any, **_: object) -> Any:
        results = inputs[4], inputs[5][..., : dout.shape[2]]
        return *ours.backward(dout, inputs[:3], inputs[3], results, _by_token), None

    return ours.unless_slower_backward(run)


@stands_in("_scaled_dot_product_flash_attention_for_cpu")
def _cpu_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Offer:
    ours = _Attention((query, key, value, attn_mask), dropout, is_causal, scale)
    _require_usual_layout(query, value)
    batch, heads, tokens, _ = query.shape

    def run(query: Tensor, key: Tensor, value: Tensor, *_: object, **named: Any) -> Any:
        lse = query.new_empty((batch, tokens, heads), dtype=torch.float32).transpose(1, 2)
        return ours.forward(query, key, value, named.get("attn_mask"), lse)

    return Offer(run, pytorch_writes=attn_mask is not None)


@stands_in("_scaled_dot_product_flash_attention_for_cpu_backward")
def _cpu_backward(
    _dout: Tensor, *inputs: Any, attn_mask: Tensor | None = None, scale: float | None = None
) -> Run:
    dropout, is_causal = inputs[5:]
    ours = _Attention((*inputs[:3], attn_mask), dropout, is_causal, scale)
    return lambda dout, *inputs, attn_mask=None, **_: ours.backward(
        dout, inputs[:3], attn_mask, inputs[3:5], _by_token
    )

"""The stand-ins for convolutions, transposed or not, and for their gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.backends import cudnn

from ... import _core
from .stand_ins import (
    Offer,
    lacking_tf32,
    require,
    require_one_float_type,
    rounds_to_tf32,
    stands_in,
    unless_slower,
)


class Convolution:
    """The layout and the precision that PyTorch would choose for these operands."""

    def __init__(self, x: Tensor, w: Tensor, bias: Tensor | None, *settings: Any) -> None:
        require_one_float_type(x, w, bias)
        require(x.dim() == w.dim() and w.numel(), "its shapes differ")
        require(w.dim() > 3 or w.is_contiguous(), "its weights are not contiguous")
        try:
            backend = torch._C._select_conv_backend(x, w, bias, *settings)
        except RuntimeError as error:
            raise ValueError("PyTorch refuses it") from error
        stride, padding, dilation, self.is_transposed, self.output_padding, groups = settings
        self.layout = torch._C._conv_determine_backend_memory_format(x, w, backend)
        self.tf32 = backend.name.startswith("Cudnn") and rounds_to_tf32(x, cudnn.conv)
        # As the binding takes them, up to `out`.
        self.settings = stride, padding, dilation, groups, self.tf32
        self.is_dense = groups == 1 or w.shape[1] > 1
        self.has_few_channels = groups == 1 and min(w.shape[:2]) < 8
        self.slower = [
            lacking_tf32(self.tf32),
            (self.is_dense and x.dtype.itemsize == 4 and not self.tf32, "in float32 without TF32"),
            (self.has_few_channels and w.shape[-1] < 5, "with few channels and a small filter"),
        ]
        self._type = {"dtype": x.dtype, "device": x.device, "memory_format": self.layout}

    def empty(self, shape: Sequence[int]) -> Tensor:
        return torch.empty(shape, **self._type)

    def forward(
        self, x: Tensor, w: Tensor, bias: Any, activation: Any, out: Any, residual: Any = None
    ) -> Tensor:
        """A transposed convolution takes no residual."""
        if self.is_transposed:
            steps = bias, activation, self.output_padding
            return _core.conv_transpose(x, w, *steps, *self.settings, out, None)
        return _core.residual_conv(x, w, bias, residual, activation, *self.settings, out)

    def data_gradient(self, dy: Tensor, x: Tensor, w: Tensor) -> Tensor:
        if self.is_transposed:
            return _core.conv(dy, w, None, None, *self.settings, self.empty(x.shape), None)
        return _core.conv_backward_data(dy, w, x.shape, *self.settings, self.empty(x.shape), None)

    def weight_gradient(self, dy: Tensor, x: Tensor, w: Tensor) -> Tensor:
        images = (x, dy) if self.is_transposed else (dy, x)
        dw = self.empty(w.shape)
        return _core.conv_backward_weight(*images, w.shape, *self.settings, dw, None)


def _bias_gradient(dy: Tensor) -> Tensor:
    gradient = dy.new_empty(dy.shape[1])
    _core.bias_gradient(dy, gradient.view(-1, *[1] * (dy.dim() - 2)))
    return gradient


@stands_in("convolution")
def convolution(
    x: Tensor, w: Tensor, bias: Tensor | None, *settings: Any, activation: str | None = None
) -> Offer:
    """In a compiled graph, a residual or None follows the operator's six settings."""
    chosen = Convolution(x, w, bias, *settings[:6])
    shape = _core.rehearse(lambda: chosen.forward(x, w, bias, activation, None))[0].shape

    def run(x: Tensor, w: Tensor, bias: Tensor | None, *settings: Any, **_: object) -> Tensor:
        return chosen.forward(x, w, bias, activation, chosen.empty(shape), *settings[6:])

    return unless_slower(run, *chosen.slower)


@stands_in("convolution_backward")
def _backward(dy: Tensor, x: Tensor, w: Tensor, _bias_sizes: object, *others: Any) -> Offer:
    *settings, (needs_x, needs_w, needs_bias) = others
    require_one_float_type(x, dy)
    require(dy.dim() == x.dim() and (needs_x or needs_w), "it has no product")
    chosen = Convolution(x, w, None, *settings)

    def run(dy: Tensor, x: Tensor, w: Tensor, *_: object) -> tuple[Tensor | None, ...]:
        dy = dy.contiguous(memory_format=chosen.layout)
        return (
            chosen.data_gradient(dy, x, w) if needs_x else None,
            chosen.weight_gradient(dy, x, w) if needs_w else None,
            _bias_gradient(dy) if needs_bias else None,
        )

    return unless_slower(
        run,
        *chosen.slower,
        (chosen.tf32 and chosen.is_dense and needs_w, "at a weight gradient in TF32"),
        (chosen.has_few_channels, "at the gradients of few channels"),
        (chosen.is_dense and dy.numel() < 4096 * dy.shape[1], "at the gradients of few pixels"),
    )

"""`experts_implementation="ck_device_ops"` for Hugging Face's transformers."""

import sys
from typing import Any

import torch
from torch import Tensor

from ._checks import needs_gradient
from ._experts import fused_experts

MODULE = "transformers.integrations.moe"
# By the class of a module's `act_fn`.
_ACTIVATIONS = {
    "SiLU": "silu",
    "SiLUActivation": "silu",
    "GELUActivation": "gelu",
    "GELUTanh": "fast_gelu",
    "NewGELUActivation": "fast_gelu",
}


def _gate_of(module: Any) -> dict[str, Any] | None:
    """The arguments of `fused_experts` that match the module's gate, if there are such."""
    apply_gate = getattr(type(module), "_apply_gate", None)
    if type(module).__name__ == "GptOssExperts":
        clamped = {"activation": "clamped", "limit": module.limit, "interleaved": True}
        return clamped if module.alpha == 1.702 else None
    if module.has_gate and apply_gate is sys.modules[MODULE]._default_apply_gate:
        activation = _ACTIVATIONS.get(type(module.act_fn).__name__)
        return {"activation": activation} if activation else None
    return None


def _rows_of(weight: Tensor, is_transposed: bool) -> Tensor:
    """[experts, outputs, inputs]. Only the general kernel reads transposed weights."""
    if not is_transposed:
        return weight
    if weight.stride(1) != 1:
        with torch.inference_mode(weight.is_inference()):
            weight.data = weight.data.mT.contiguous().mT
    return weight.mT


def experts(module: Any, x: Tensor, ids: Tensor, weights: Tensor) -> Any:
    """Leaves training, float32 and unknown gates to the default of transformers."""
    gate, parameters = _gate_of(module), list(module.parameters())
    is_half = x.dtype in (torch.float16, torch.bfloat16)
    needs_layout = (
        module.is_transposed and torch.compiler.is_compiling() and module.down_proj.stride(1) != 1
    )
    if (
        gate is None
        or not is_half
        or needs_layout
        or any(each.dtype != x.dtype for each in parameters)
        or needs_gradient(x, weights, *parameters)
    ):
        return sys.modules[MODULE].grouped_mm_experts_forward(module, x, ids, weights)
    if module.has_bias:
        gate |= {"w1_bias": module.gate_up_proj_bias, "w2_bias": module.down_proj_bias}
    w1, w2 = (_rows_of(w, module.is_transposed) for w in (module.gate_up_proj, module.down_proj))
    return fused_experts(x, ids, weights, w1, w2, **gate)

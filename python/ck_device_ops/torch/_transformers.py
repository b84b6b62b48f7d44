"""`attn_implementation="ck_device_ops"` for Hugging Face's transformers."""

import importlib.util
import sys
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ._attention import attention

_NAME = "ck_device_ops"
_MASKS = "transformers.masking_utils"
_REGISTRY = "transformers.modeling_utils"


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    *,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    position_bias: Tensor | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """A mask holds padding, windows and causality. Without one, only causality is left."""
    is_causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    is_causal = bool(is_causal and attention_mask is None and query.shape[2] > 1)
    mask = attention_mask
    if position_bias is not None and mask is not None and mask.dtype is torch.bool:
        mask = position_bias.where(mask, -torch.inf)
    elif position_bias is not None:
        mask = position_bias if mask is None else position_bias + mask
    out = attention(
        query,
        key,
        value,
        mask,
        dropout,
        is_causal,
        scale=scaling,
        soft_cap=softcap,
        return_lse=s_aux is not None,
    )
    if s_aux is not None:  # A sink joins the softmax's denominator.
        out, lse = out
        out = (out * (lse - s_aux[:, None]).sigmoid()[..., None]).to(out.dtype)
    return out.transpose(1, 2).contiguous(), None


def _register() -> None:
    if not importlib.util.find_spec(_MASKS):  # Before version 4.53, padding would be ignored.
        return
    masks = importlib.import_module(_MASKS)
    sys.modules[_REGISTRY].AttentionInterface.register(_NAME, _attention)
    masks.AttentionMaskInterface.register(_NAME, masks.sdpa_mask)


class _AfterImport:
    """Registers once the user imports a model. Importing transformers here would take seconds."""

    def find_spec(self, name: str, path: Any, target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == _REGISTRY else None
        if spec is None:
            return None
        run_module = spec.loader.exec_module

        def run_and_register(module: ModuleType) -> None:
            run_module(module)
            _register()

        spec.loader.exec_module = run_and_register
        return spec


def register_with_transformers() -> None:
    if _REGISTRY in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _AfterImport())

"""`attn_implementation="ck_device_ops"` for Hugging Face's transformers."""

import importlib.util
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .._after_import import after_import
from . import _transformers_experts
from ._attention import attention

_NAME = "ck_device_ops"
_MASKS = "transformers.masking_utils"
_REGISTRY = "transformers.modeling_utils"
# Of `_takes_boolean_masks`, by the class of a model's configuration.
_verdicts: dict[type, bool] = {}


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
        sinks=s_aux,
    )
    return out.transpose(1, 2).contiguous(), None


def _subclasses(base: type) -> Iterator[Any]:
    for each in base.__subclasses__():
        yield each
        yield from _subclasses(each)


@torch.compiler.assume_constant_result  # type: ignore[misc]
def _takes_boolean_masks(config_class: type) -> bool:
    """Other models add the mask to their scores themselves, and rely on it for causality."""
    if config_class not in _verdicts:
        models = _subclasses(sys.modules[_REGISTRY].PreTrainedModel)
        flags = [each._supports_sdpa for each in models if each.config_class is config_class]
        _verdicts[config_class] = bool(flags) and all(flags)
    return _verdicts[config_class]


def _mask(*arguments: Any, config: object = None, **named: Any) -> Any:
    masks = sys.modules[_MASKS]
    make = masks.sdpa_mask if _takes_boolean_masks(type(config)) else masks.eager_mask
    return make(*arguments, config=config, **named)


def _register() -> None:
    if not importlib.util.find_spec(_MASKS):  # Before version 4.53, padding would be ignored.
        return
    masks = importlib.import_module(_MASKS)
    sys.modules[_REGISTRY].AttentionInterface.register(_NAME, _attention)
    masks.AttentionMaskInterface.register(_NAME, _mask)
    moe = sys.modules.get(_transformers_experts.MODULE)
    if moe and hasattr(moe, "ExpertsInterface"):  # Since version 5.
        moe.ExpertsInterface.register(_NAME, _transformers_experts.experts)


def register_with_transformers() -> None:
    after_import(_REGISTRY, _register)

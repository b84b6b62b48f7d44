"""The backend of `torch.compile`: Inductor, with a pass that brings our kernels in."""

from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.fx import Graph, GraphModule, Node, map_arg

from ..._frameworks import EMULATED
from .compiled_operators import COUNTERPARTS
from .convolutions import Convolution
from .folding import fold_convolution, fold_product
from .graphs import value
from .routing import is_timed

aten = torch.ops.aten


def _is_ours(node: Node) -> bool:
    """Inductor keeps a call that would go back to PyTorch, where it would run unfused."""
    x = value(node.args[0])
    if not (is_timed(x.device) and x.is_floating_point() and x.dtype is not torch.float64):
        return False
    if node.target is not aten.convolution.default:
        return not (node.target is aten.addmm.default and node.kwargs)
    try:
        with x.fake_mode:
            slower = Convolution(*map_arg(node.args, value)).slower
    except ValueError:
        return False
    return EMULATED or not any(holds for holds, _ in slower)


def _retarget(node: Node) -> None:
    with node.graph.inserting_before(node):
        ours = node.graph.call_function(COUNTERPARTS[node.target], node.args, node.kwargs)
    node.replace_all_uses_with(ours, propagate_meta=True)
    node.graph.erase_node(node)


_REWRITES = {
    aten.mm.default: fold_product,
    aten.addmm.default: fold_product,
    aten.convolution.default: fold_convolution,
    **dict.fromkeys(COUNTERPARTS, _retarget),
}


class _Pass(CustomGraphPass):  # type: ignore[misc]
    """Inductor has room for one pass, so this one also runs the user's."""

    def __init__(self, users: Any) -> None:
        self._users = users

    def __call__(self, graph: Graph) -> None:
        if self._users is not None:
            self._users(graph)
        for node in list(graph.nodes):
            if node.target in _REWRITES and node.users and _is_ours(node):
                _REWRITES[node.target](node)
        graph.eliminate_dead_code()

    def uuid(self) -> Any:
        """Keys Inductor's cache. None turns that off."""
        users = "" if self._users is None else getattr(self._users, "uuid", lambda: None)()
        sources = tuple(sorted(map(str, Path(__file__).parent.glob("*.py"))))
        return None if users is None else (get_hash_for_files(sources), EMULATED, users)


def compile_graph(
    module: GraphModule, inputs: list[Any], mode: str | None = None, options: Any = None
) -> Any:
    patches = dict(list_mode_options(mode or "default"))
    patches |= {key.replace("-", "_"): each for key, each in (options or {}).items()}
    users = patches.get("post_grad_custom_pre_pass", config.post_grad_custom_pre_pass)
    # Inductor's padding would come between a GEMM and its steps, and leave gaps in a result.
    patches = {"shape_padding": False} | patches | {"post_grad_custom_pre_pass": _Pass(users)}
    return compile_fx(module, inputs, config_patches=patches)

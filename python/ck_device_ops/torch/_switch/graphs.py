"""Reading and extending the graphs that Inductor has decomposed."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._inductor.pattern_matcher import Match, fwd_only, fx_to_pattern
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.fx import Node, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

aten = torch.ops.aten
RESHAPES = aten.reshape.default, aten.view.default
# Stands for any epsilon in a pattern.
ANY_EPSILON = 0.113377
# No pattern has a longer path from its input to its result.
_LONGEST_PATTERN = 10


def value(node: Node) -> Tensor:
    return node.meta["val"]


def has_shape(node: object, shape: Any) -> bool:
    if not (isinstance(node, Node) and isinstance(node.meta.get("val"), Tensor)):
        return False
    return bool(statically_known_true(sym_eq(tuple(value(node).shape), tuple(shape))))


def has_same_strides(one: Node, other: Node) -> bool:
    """Of two nodes with one shape. The stride of a length of 1 does not count."""
    dims = zip(value(one).shape, value(one).stride(), value(other).stride(), strict=True)
    return all(statically_known_true(n == 1) or statically_known_true(a == b) for n, a, b in dims)


def only_user(node: Node, *targets: object) -> Node | None:
    if len(node.users) != 1:
        return None
    (user,) = node.users
    return user if user.target in targets and not user.kwargs else None


def other_operand(node: Node, *targets: object) -> tuple[Node, Node] | None:
    """Its only user, if that is one of these binary operators, and the other tensor of its type."""
    user = only_user(node, *targets)
    if user is None:
        return None
    other = user.args[user.args[0] is node]
    if other is node or not isinstance(other, Node):
        return None
    theirs = other.meta.get("val")
    is_alike = isinstance(theirs, Tensor) and theirs.dtype == value(node).dtype
    return (user, other) if is_alike and theirs.device == value(node).device else None


@functools.cache
def _pattern(function: Callable[..., Tensor], device: Any, *operands: tuple[int, Any]) -> Any:
    with torch._guards.tracing(None), unset_fake_temporarily(), FakeTensorMode():
        examples = [torch.empty([2] * rank, dtype=dtype, device=device) for rank, dtype in operands]
        graph = fwd_only(lambda *operands: function(*operands), examples)
    names = [str(i) for i in range(len(operands))]
    return fx_to_pattern(graph, argnames=names, scalar_workaround={"eps": ANY_EPSILON})


def applied(function: Callable[..., Tensor], node: Node, *others: tuple[int, Any]) -> Any:
    """The match of `function`, if it is all that uses the node, and otherwise None.

    `others` has the rank and the type of each further operand. The match names them from "1" on.
    """
    x = value(node)
    pattern, last = _pattern(function, x.device, (x.dim(), x.dtype), *others), node
    for _ in range(_LONGEST_PATTERN):
        if not last.users:
            break
        last = next(iter(last.users))
        match = pattern.match(last)
        if isinstance(match, Match) and match.kwargs["0"] is node:
            # The matcher passes over keywords that the pattern lacks, such as `alpha`.
            is_exact = not any(each.kwargs for each in match.nodes)
            return match if is_exact and set(node.users) <= set(match.nodes) else None
    return None


def must_be_stored(node: Node, readers: set[Any]) -> bool:
    """Whether Inductor would need a kernel only to write it, for one of the readers or the user."""
    return any(
        user.op == "output"
        or user.target in readers
        or (getattr(user.target, "is_view", False) and must_be_stored(user, readers))
        for user in node.users
    )


class Builder:
    """Inserts nodes before one, and then replaces it."""

    def __init__(self, replaced: Node) -> None:
        self._replaced = replaced

    def __call__(self, target: Any, *args: Any, **kwargs: Any) -> Node:
        graph = self._replaced.graph
        with graph.inserting_before(self._replaced):
            node = graph.call_function(target, args, kwargs)
        with value(self._replaced).fake_mode, torch._dispatch.python.enable_python_dispatcher():
            node.meta["val"] = target(*map_arg(args, value), **kwargs)
        return node

    def length(self, node: Node, dim: int) -> Node | int:
        length = value(node).shape[dim]
        return length if isinstance(length, int) else self(aten.sym_size.int, node, dim)

    def finish(self, result: Node) -> None:
        self._replaced.replace_all_uses_with(result)

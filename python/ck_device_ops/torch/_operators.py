"""Custom operators that work under `vmap`, and raise where a derivative would be dropped."""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._library.autograd import make_autograd_impl
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.checkpoint import SAC_IGNORED_OPS

from .. import _core
from ._checks import refuse_gradient

_library = torch.library.Library("ck_device_ops", "FRAGMENT")
# As binding/interception.cpp numbers them.
_DIRECT, _WITH_GRADIENT, _DISPATCHER = range(3)


def _refuse_tangents(name: str, arguments: Sequence[object]) -> None:
    for each in tree_leaves(arguments):
        if isinstance(each, Tensor) and forward_ad.unpack_dual(each).tangent is not None:
            raise ValueError(
                f"an argument of {name} has a tangent, and the operators lack forward mode"
            )


def _any_requires_grad(arguments: Sequence[object]) -> bool:
    flat = (x for each in arguments for x in (each if isinstance(each, list) else (each,)))
    return any(isinstance(x, Tensor) and x.requires_grad for x in flat)


def _run_each_sample(
    overload: Any, info: Any, dims: Sequence[Any], *arguments: Any, **keywords: object
) -> tuple[Any, int | None]:
    """The rule for `torch.vmap`. PyTorch's own loop takes no lists, and no operator that writes."""
    draws = all(each.name != "device_seed" for each in overload._schema.arguments)
    for parameter, argument, dim in zip(overload._schema.arguments, arguments, dims, strict=False):
        if parameter.is_write and argument is not None and dim is None:
            raise ValueError(f"{overload} writes to {parameter.name}, which vmap must map over too")
        if draws and parameter.name == "dropout_p" and argument and info.randomness != "different":
            raise ValueError("dropout under vmap needs randomness='different'")

    def sample(i: int) -> Any:
        return tree_map(lambda x, dim: x if dim is None else x.select(dim, i), arguments, dims)

    results = [overload(*sample(i), **keywords) for i in range(info.batch_size)]
    if overload._schema.is_mutable:
        return None, None
    if not results:
        raise ValueError(f"vmap cannot map {overload} over a dimension of length 0")
    return tree_map(lambda *parts: torch.stack(parts), *results), 0


def _register(
    name: str, run: Callable[..., Any], schema: str | None, written: Sequence[str]
) -> Any:
    operator = torch.library.custom_op(
        f"ck_device_ops::{name}", run, mutates_args=written, schema=schema
    )
    overload = getattr(torch.ops.ck_device_ops, name).default
    run_with_autograd = make_autograd_impl(overload, operator)

    def check_and_run(keys: object, *arguments: object, **keywords: object) -> Any:
        if forward_ad._current_level >= 0:
            _refuse_tangents(name, arguments)
        if written and torch.is_grad_enabled() and _any_requires_grad(arguments):
            refuse_gradient(name)
        return run_with_autograd(keys, *arguments, **keywords)

    # These take precedence over the operator's own kernel for all of autograd.
    for key in ("AutogradCPU", "AutogradCUDA"):
        _library.impl(name, check_and_run, key, with_keyset=True)
    operator.register_vmap(functools.partial(_run_each_sample, overload))
    if written:
        # Selective checkpointing would save its result, which is None, and then skip the write.
        SAC_IGNORED_OPS.add(overload)
    return operator


class Operator:
    """A `torch.library.custom_op` in our namespace. One that writes to arguments has no gradient.

    The dispatcher takes longer than a launch, so a call that nothing watches goes around it.
    """

    def __init__(
        self,
        name: str,
        run: Callable[..., Any],
        *,
        schema: str | None = None,
        written: Sequence[str] = (),
    ) -> None:
        self._name, self._run = name, run
        self._registered = _register(name, run, schema, written)
        self._overload = getattr(torch.ops.ck_device_ops, name).default
        self.schema = self._overload._schema
        self._has_keywords = any(each.kwarg_only for each in self.schema.arguments)
        self._apply: Callable[..., Any] | None = None
        self.register_fake = self._registered.register_fake

    def register_autograd(
        self, backward: Callable[..., Any], setup_context: Callable[..., None]
    ) -> None:
        """`backward` returns a tuple. Its `needs_input_grad` may have an entry too many."""
        self._registered.register_autograd(backward, setup_context=setup_context)
        run = self._run

        def forward(ctx: Any, *inputs: Any) -> Any:
            output = run(*inputs)
            setup_context(ctx, inputs, output)
            return output

        def forward_with_keywords(ctx: Any, *arguments: Any) -> Any:
            inputs, keywords = arguments[:-1], arguments[-1]
            output = run(*inputs, **keywords)
            setup_context(ctx, inputs, keywords, output)
            return output

        methods: dict[str, Callable[..., Any]] = {
            "forward": forward_with_keywords if self._has_keywords else forward,
            "backward": lambda *grads: (*backward(*grads), None),
        }
        function: Any = type(
            self._name,
            (torch.autograd.Function,),
            {name: staticmethod(each) for name, each in methods.items()},
        )
        # `Function.apply` would look for transforms again.
        self._apply = super(torch.autograd.Function, function).apply  # type: ignore[misc]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        route = _DISPATCHER if is_dynamo_compiling() else _core.route(arguments)
        try:
            if route == _DIRECT:
                return self._run(*arguments, **keywords)
            if route == _WITH_GRADIENT and self._apply is not None:
                if self._has_keywords:
                    return self._apply(*arguments, keywords)
                return self._apply(*arguments)
        except (TypeError, ValueError):
            pass  # The dispatcher converts flags, meta tensors and lazy views, and repeats errors.
        return self._overload(*arguments, **keywords)


class SavedInputs:
    """Keeps an operator's arguments, but for the last, from one pass to the other."""

    def __init__(self, operator: Operator, unread: Collection[int] = ()) -> None:
        types = [str(each.type) for each in operator.schema.arguments[:-1]]
        self._places = [i for i, each in enumerate(types) if "Tensor" in each and i not in unread]
        self._others = [i for i, each in enumerate(types) if "Tensor" not in each]
        self._count = len(types)

    def save(self, ctx: Any, inputs: Sequence[Any], *results: Tensor) -> None:
        at = inputs.__getitem__
        ctx.others = tuple(map(at, self._others))
        ctx.save_for_backward(*map(at, self._places), *results)
        ctx.set_materialize_grads(False)

    def restore(self, ctx: Any) -> tuple[list[Any], Sequence[Tensor]]:
        """The arguments, with None for the unread ones, and the results."""
        saved = ctx.saved_tensors
        known = dict(zip([*self._others, *self._places], [*ctx.others, *saved], strict=False))
        return [known.get(i) for i in range(self._count)], saved[len(self._places) :]


def gradient_operator(
    signature: str, new_results: Callable[..., Any], run: Callable[..., None]
) -> Operator:
    """An operator without a gradient of its own.

    Args:
        signature: Its name and its schema.
        new_results: Takes the arguments, and allocates the result or a tuple of them. One that is
            None is returned empty: `is_grads_batched` takes no lists and no optional results.
        run: Takes the arguments and then those, and writes to them.
    """

    def returned(like: Tensor, results: Any) -> Any:
        if isinstance(results, Tensor):
            return results
        return tuple([like.new_empty(0) if each is None else each for each in results])

    def allocate_and_run(*inputs: Any) -> Any:
        results = new_results(*inputs)
        run(*inputs, *([results] if isinstance(results, Tensor) else results))
        return returned(inputs[0], results)

    name, schema = signature.split(" ", 1)
    operator = Operator(name, allocate_and_run, schema=schema)
    operator.register_fake(lambda *inputs: returned(inputs[0], new_results(*inputs)))
    return operator


def only_needed(gradients: Sequence[Tensor], needs: Sequence[bool]) -> list[Tensor | None]:
    return [each if needed else None for each, needed in zip(gradients, needs, strict=False)]

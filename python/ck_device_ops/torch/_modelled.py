"""Operators that have a model in PyTorch, which gives their shapes and higher derivatives."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from ._operators import Operator, SavedInputs


def modelled_gradients(
    model: Callable[..., Any], needs: Sequence[bool], grads: Sequence[Tensor | None], *inputs: Any
) -> list[Tensor | None]:
    """One for each input, from those of the model's results. They can be differentiated again."""
    is_differentiated_again = torch.is_grad_enabled()
    # `torch.func.vjp` would refuse to run under saved-tensor hooks.
    with torch.inference_mode(False), torch.enable_grad():
        # Its own view keeps each input's gradient apart, if one derives from another.
        views = [x.view_as(x) if isinstance(x, Tensor) else x for x in inputs]
        results = model(*views)
    results = results if isinstance(results, tuple) else (results,)
    used = [i for i, each in enumerate(results) if grads[i] is not None and each.requires_grad]
    wanted = [i for i, x in enumerate(inputs) if isinstance(x, Tensor) and needs[i]]
    found = {}
    if used:
        gradients = torch.autograd.grad(
            [results[i] for i in used],
            [views[i] for i in wanted],
            [grads[i] for i in used],
            create_graph=is_differentiated_again,
            allow_unused=True,
        )
        found = dict(zip(wanted, gradients, strict=True))
    return [found.get(i) for i in range(len(inputs))]


def define(
    signature: str,
    run: Callable[..., Any],
    model: Callable[..., Any] | None,
    *,
    fake: Callable[..., Any] | None = None,
    gradients: Callable[..., Sequence[Tensor | None] | None] | None = None,
    unread: Collection[int] = (),
    kept: Sequence[int] = (),
) -> Operator:
    """An operator whose last argument is the instance, and whose first result has a gradient.

    Args:
        signature: Its name and its schema.
        run: Takes all the arguments.
        model: Takes the others, and returns the first result. Without one, backward raises.
        fake: Takes them too, and gives the results' shapes and strides. By default it is `model`.
        gradients: Runs our kernels for a first derivative. It takes which inputs need a gradient,
            that of the result, the model's arguments and the kept results. It returns those of the
            first inputs, or None to leave them to the model.
        unread: The places of tensors that are not saved, and that those two get as None.
        kept: The places of the results that are saved.
    """
    name, schema = signature.split(" ", 1)
    operator = Operator(name, run, schema=schema)
    shapes: Any = fake or model
    operator.register_fake(lambda *inputs: shapes(*inputs[:-1]))
    if model is None:
        return operator

    saved = SavedInputs(operator, unread)

    def save(ctx: Any, inputs: Any, output: Any) -> None:
        if isinstance(output, Tensor):
            saved.save(ctx, inputs)
        else:
            saved.save(ctx, inputs, *[output[i] for i in kept])
            ctx.mark_non_differentiable(*output[1:])

    def backward(ctx: Any, grad: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
        (inputs, results), needs = saved.restore(ctx), ctx.needs_input_grad
        found = None
        if gradients and grad is not None and not torch.is_grad_enabled():
            found = gradients(needs, grad, *inputs, *results)
        if found is None:
            found = modelled_gradients(model, needs, [grad], *inputs)
        return *found, *[None] * (len(inputs) + 1 - len(found))

    operator.register_autograd(backward, setup_context=save)
    return operator

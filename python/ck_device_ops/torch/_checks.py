from torch import Tensor


def given(*tensors: Tensor | None) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor is not None]


def check_types(instance: object, *arguments: object) -> None:
    """The dispatcher would raise a RuntimeError."""
    if instance is not None and not isinstance(instance, str):
        raise TypeError(f"instance must be a str or None, not {type(instance).__name__}")
    for argument in arguments:
        if not isinstance(argument, Tensor):
            raise TypeError(f"ck_device_ops.torch takes tensors, not {type(argument).__name__}")

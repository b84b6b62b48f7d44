"""What the binding needs from each array library. None is imported before the caller has done so.

These methods run in every call, so they take the cheapest way. `name` is the argument's.
"""

import functools
import sys
from abc import ABC, abstractmethod
from typing import Any

from ._registry import build_info

EMULATED = build_info().platform == "emu"


class Framework(ABC):
    # Whether memory that is freed during a capture stays reserved for the graph's replays.
    graphs_keep_memory = False

    def __init__(self, module: Any) -> None:
        self.module = module

    @staticmethod
    def dtype_name(dtype: Any) -> str:
        return str(dtype).removeprefix("torch.")

    def dtype(self, name: str) -> Any:
        return self.module.dtype(name)

    @abstractmethod
    def to_dlpack(self, array: Any, name: str) -> object:
        """A capsule, with no copy and no synchronisation. Its type is not read."""

    @abstractmethod
    def prepare_write(self, array: Any, name: str) -> None:
        """Announces that the caller's array will be overwritten."""

    def empty(self, like: Any, dtype: Any, shape: list[int]) -> Any:
        return self.module.empty(shape, dtype)

    def empty_permuted(self, like: Any, dtype: Any, shape: list[int], strides: list[int]) -> Any:
        """The strides, in elements, leave no gaps."""
        order = sorted(range(len(shape)), key=lambda dim: -strides[dim])
        packed = self.empty(like, dtype, [shape[dim] for dim in order])
        return packed.transpose([order.index(dim) for dim in range(len(shape))])

    def fill(self, array: Any, value: float) -> None:
        array.fill(value)

    def contiguous(self, array: Any) -> Any:
        return self.module.ascontiguousarray(array)

    def indices(self, like: Any, values: list[int]) -> Any:
        return self.module.asarray(values, "int32")

    def to_int64(self, array: Any) -> Any:
        return array.astype("int64")

    def as_bytes(self, mask: Any) -> Any:
        """The same memory as int8, if the mask is boolean. Otherwise None."""
        return mask.view(self.module.int8) if self.dtype_name(mask.dtype) == "bool" else None

    def random_seed(self, like: Any) -> Any:
        return self.module.random.randint(0, 2**31 - 1, 2, "int32")

    @abstractmethod
    def stream(self, device: int) -> int:
        """The handle of the current stream."""


def type_name(dtype: Any) -> str | None:
    """That of a caller's type, which may be a name already, or None."""
    if dtype is None:
        return None
    return dtype.__name__ if isinstance(dtype, type) else Framework.dtype_name(dtype)


def as_unsigned(array: Any, name: str) -> Any:
    """The same memory in a type that DLPack exports, which those of ml_dtypes are not."""
    if any(step % array.itemsize for step in array.strides):
        raise ValueError(f"the strides of {name} are not whole elements")
    return array.view(f"u{array.itemsize}")


class NumPy(Framework):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        # Only versioned capsules can hold read-only arrays, such as broadcasts.
        if module.lib.NumpyVersion(module.__version__) < "2.1.0":
            raise TypeError(f"arrays need NumPy 2.1 or later, and this is {module.__version__}")

    def to_dlpack(self, array: Any, name: str) -> object:
        if hasattr(array, "mask"):
            raise TypeError(f"{name} is a masked array")
        return as_unsigned(array, name).__dlpack__(max_version=(1, 0))

    def prepare_write(self, array: Any, name: str) -> None:
        if not array.flags.writeable:
            raise ValueError(f"{name} is read-only")

    def stream(self, device: int) -> int:
        return 0


class CuPy(Framework):
    def to_dlpack(self, array: Any, name: str) -> object:
        return as_unsigned(array, name).__dlpack__(stream=-1)

    def prepare_write(self, array: Any, name: str) -> None:
        """CuPy has no read-only arrays."""

    def stream(self, device: int) -> int:
        return int(self.module.cuda.get_current_stream(device).ptr)


def torch_seed(torch: Any, like: Any) -> Any:
    """A pass with a gradient and one without must draw alike, since checkpointing runs both."""
    return torch.randint(2**31, (2,), dtype=torch.int32, device=like.device)


class PyTorch(Framework):
    """binding/torch_shortcut.cpp stands in for `to_dlpack` and `empty` where it can."""

    graphs_keep_memory = True

    def dtype(self, name: str) -> Any:
        return getattr(self.module, name)

    def to_dlpack(self, array: Any, name: str) -> object:
        if array.requires_grad and self.module.is_grad_enabled():
            raise ValueError(
                f"{name} requires a gradient: use ck_device_ops.torch, or torch.no_grad()"
            )
        if array.is_neg():
            raise ValueError(f"{name} is a negated view: pass {name}.resolve_neg()")
        try:
            if array.itemsize == 1 and array.is_floating_point():
                array = array.view(self.module.uint8)  # PyTorch 2.9 exports no 8-bit floats.
            return self.module.utils.dlpack.to_dlpack(array)  # Much faster than `__dlpack__`.
        except (BufferError, RuntimeError) as error:
            raise ValueError(f"{name} is not a dense tensor in memory: {error}") from error

    def prepare_write(self, array: Any, name: str) -> None:
        # Lets autograd notice that a tensor which it saved has changed.
        self.module.autograd.graph.increment_version(array)

    def empty(self, like: Any, dtype: Any, shape: list[int]) -> Any:
        return like.new_empty(shape, dtype=dtype)

    def empty_permuted(self, like: Any, dtype: Any, shape: list[int], strides: list[int]) -> Any:
        return like.new_empty_strided(shape, strides, dtype=dtype)

    def fill(self, array: Any, value: float) -> None:
        array.fill_(value)

    def contiguous(self, array: Any) -> Any:
        # A dimension of length 1 may have any stride, which a view in another type refuses.
        return array.contiguous().view(-1).view(array.shape)

    def indices(self, like: Any, values: list[int]) -> Any:
        return like.new_tensor(values, dtype=self.module.int32)

    def to_int64(self, array: Any) -> Any:
        return array.long()

    def random_seed(self, like: Any) -> Any:
        return torch_seed(self.module, like)

    def stream(self, device: int) -> int:
        # `cuda.current_stream` takes microseconds.
        return 0 if EMULATED else self.module._C._cuda_getCurrentRawStream(device)


FRAMEWORKS = (("torch", "Tensor", PyTorch), ("cupy", "ndarray", CuPy), ("numpy", "ndarray", NumPy))


@functools.cache
def shared(framework: type[Framework], module: Any) -> Framework:
    return framework(module)


def describe(array_class: Any, name: str) -> Framework:
    """The same object for all array classes of one library."""
    for module_name, class_name, framework in FRAMEWORKS:
        base = getattr(sys.modules.get(module_name), class_name, None)
        if base is None or not issubclass(array_class, base):
            continue
        if framework is PyTorch and array_class.__torch_dispatch__ is not base.__torch_dispatch__:
            raise TypeError(
                f"{name} is a {array_class.__name__}, whose memory cannot be read directly: "
                "use ck_device_ops.torch"
            )
        return shared(framework, sys.modules[module_name])
    raise TypeError(f"{name} must be a PyTorch, CuPy or NumPy array, not {array_class.__name__}")

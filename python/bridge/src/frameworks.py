"""What differs from one framework to the next. Of them, only NumPy is imported before its arrays are met.

A type of element goes by NumPy's name for it, and a stream by the driver's handle.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

Shape = tuple[int, ...]
CUDA, CUDA_MANAGED = 2, 13


class NumPy:
    """Arrays on the host. The other frameworks override what is not so for them."""

    def check(self, array: Any, is_output: bool) -> None:
        if np.ma.isMaskedArray(array):
            raise TypeError("its mask would be ignored: fill it first")
        if is_output and not array.flags.writeable:
            raise ValueError("it is read-only")

    def gpu(self, array: Any) -> int | None:
        return None

    def to_bytes(self, array: Any) -> tuple[Any, str, Shape]:
        packed = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        if packed.dtype.hasobject:
            raise TypeError("it holds objects, not numbers")
        return packed.reshape(-1).view(np.uint8), packed.dtype.name, packed.shape

    def from_bytes(self, like: Any, data: Any, dtype: str, shape: Shape) -> Any:
        return data.view(dtype).reshape(shape)

    def wrote(self, array: Any) -> None:
        """Hears that an array on a GPU was written behind the framework's back."""


class PyTorch(NumPy):
    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def quick(self) -> tuple[object, object, dict[str, Any]]:
        """For quick.rs. The function is what torch.compile's own code allocates with, in half of torch.empty's time."""
        torch = self.torch
        return torch.Tensor.__dlpack_c_exchange_api__, torch._C._dynamo.guards._empty_strided_cuda, vars(torch)

    def check(self, array: Any, is_output: bool) -> None:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise ValueError("it requires a gradient, which would be lost: detach it, or see torch_op")
        if array.is_neg():
            raise ValueError("it is negated lazily: call its resolve_neg()")

    def gpu(self, array: Any) -> int | None:
        if array.layout is not self.torch.strided or array.is_nested:
            raise TypeError("it is sparse or nested: make it dense")
        if not array.is_cuda and not array.is_cpu:
            raise ValueError(f"it is on {array.device}, which is neither the host nor an NVIDIA GPU")
        return array.get_device() if array.is_cuda else None

    def to_bytes(self, array: Any) -> tuple[Any, str, Shape]:
        flat = array.detach().contiguous().as_strided((array.numel(),), (1,))
        return flat.view(self.torch.uint8).numpy(), str(array.dtype).removeprefix("torch."), array.shape

    def from_bytes(self, like: Any, data: Any, dtype: str, shape: Shape) -> Any:
        if data.size == 0:
            return self.empty(like, dtype, shape)
        return self.torch.from_numpy(data).view(getattr(self.torch, dtype)).reshape(shape)

    def stream(self, gpu: int) -> tuple[int, object] | None:
        """The current stream, and what keeps it alive."""
        return self.torch.cuda.current_stream(gpu).cuda_stream, None

    def capsule(self, array: Any, stream: int) -> object:
        return self.torch.utils.dlpack.to_dlpack(array)

    def empty(self, like: Any, dtype: str, shape: Shape) -> Any:
        return like.new_empty(shape, dtype=getattr(self.torch, dtype))

    def wrote(self, array: Any) -> None:
        self.torch.autograd.graph.increment_version(array)


class CuPy(NumPy):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def check(self, array: Any, is_output: bool) -> None:
        pass

    def gpu(self, array: Any) -> int | None:
        return int(array.device.id)

    def stream(self, gpu: int) -> tuple[int, object] | None:
        stream = self.cupy.cuda.get_current_stream(gpu)
        return stream.ptr, stream

    def capsule(self, array: Any, stream: int) -> object:
        with array.device:
            return array.__dlpack__(stream=-1, max_version=(1, 0))

    def empty(self, like: Any, dtype: str, shape: Shape) -> Any:
        return self.cupy.empty(shape, dtype)


class Jax(NumPy):
    """JAX does not tell its stream. DLPack orders ours against it, in both directions."""

    def __init__(self, jax: Any) -> None:
        self.jax = jax

    def exact_types(self) -> Any:
        """Outside this, JAX narrows 64-bit types."""
        return (self.jax if hasattr(self.jax, "enable_x64") else self.jax.experimental).enable_x64(True)

    def check(self, array: Any, is_output: bool) -> None:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError("it is being traced: call this outside jax.jit and jax.grad")
        if is_output:
            raise ValueError("it is read-only, as all of JAX's arrays are")

    def gpu(self, array: Any) -> int | None:
        kind, number = array.__dlpack_device__()
        return int(number) if kind in (CUDA, CUDA_MANAGED) else None

    def from_bytes(self, like: Any, data: Any, dtype: str, shape: Shape) -> Any:
        with self.exact_types():
            return self.jax.device_put(super().from_bytes(like, data, dtype, shape), like.device)

    def stream(self, gpu: int) -> tuple[int, object] | None:
        return None

    def capsule(self, array: Any, stream: int) -> object:
        # DLPack calls the default stream 1.
        return array.__dlpack__(stream=stream or 1)

    def empty(self, like: Any, dtype: str, shape: Shape) -> Any:
        with self.exact_types():
            return self.jax.numpy.empty(shape, dtype, device=like.device)

    def deliver(self, array: Any, order: Callable[[int], None]) -> Any:
        """`array`, such that JAX's later work on it waits for ours."""
        with self.exact_types():
            return self.jax.dlpack.from_dlpack(Unfinished(array, order))


class Unfinished:
    """An array that our stream is still writing. The stream that takes it through DLPack waits for that."""

    def __init__(self, array: Any, order: Callable[[int], None]) -> None:
        self.array, self.order = array, order

    def __dlpack_device__(self) -> object:
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: object) -> object:
        self.order(stream or 1)
        return self.array.__dlpack__(stream=stream, **options)


def framework(array: object) -> NumPy:
    if isinstance(array, np.ndarray | np.generic):
        return NumPy()
    for name, kind, make in (("torch", "Tensor", PyTorch), ("cupy", "ndarray", CuPy), ("jax", "Array", Jax)):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], kind)):
            return make(sys.modules[name])
    raise TypeError(f"expected an array of NumPy, PyTorch, CuPy or JAX, not {type(array).__name__}")


def room(size: int) -> Any:
    return np.empty(size, np.uint8)


# Its one thread starts when it is first needed, and Python waits for it before it exits.
later = ThreadPoolExecutor(1, "warpsmith").submit

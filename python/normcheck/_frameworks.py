"""What differs between frameworks: wrapping our memory, writing to it, and differentiating.

Each framework is imported only when a subject asks for it.
"""

import contextlib
import ctypes
import importlib
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ._tables import DTYPES

# Takes the tensors that are differentiated by, and gives y, and the sum if there is a residual.
Differentiable = Callable[[dict[str, Any]], list[Any]]
# Takes the gradients of those, and gives one for each tensor.
Pullback = Callable[[list[Any]], dict[str, Any]]


@dataclass(frozen=True)
class Memory:
    """One tensor of a call. Strides count elements."""

    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def bytes(self) -> int:
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        return (last + 1) * DTYPES[self.dtype].size if math.prod(self.shape) else 0

    def on_host(self) -> Any:
        return (ctypes.c_char * self.bytes).from_address(self.address)

    def on_gpu(self) -> Any:
        interface = {"data": (self.address, False), "shape": (self.bytes,), "typestr": "|u1"}
        return SimpleNamespace(
            __cuda_array_interface__={**interface, "version": 2, "strides": None}
        )


class Framework:
    """NumPy, which the others vary."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.numpy: Any = importlib.import_module("numpy")

    @staticmethod
    def guard_allocations(core: str) -> None:
        """Routes GPU allocations through the core. It must come before the first of them."""

    def dtype(self, name: str) -> Any:
        long_name = DTYPES[name].long_name
        if hasattr(self.numpy, long_name):
            return self.numpy.dtype(long_name)
        try:
            return self.numpy.dtype(getattr(importlib.import_module("ml_dtypes"), long_name))
        except ImportError:
            raise NotImplementedError(f"{name} arrays need the package ml_dtypes") from None

    def wrap(self, memory: Memory) -> Any:
        strides = [stride * DTYPES[memory.dtype].size for stride in memory.strides]
        data = memory.on_host() if memory.bytes else None
        return self.numpy.ndarray(
            memory.shape, self.dtype(memory.dtype), data, strides=strides if data else None
        )

    def store(self, memory: Memory, value: Any) -> None:
        self.wrap(memory)[...] = value.reshape(memory.shape)

    def copy(self, value: Any) -> Any:
        return value.copy()

    def running(self, stream: int | None, training: bool) -> Any:
        """The context of a call."""
        return self.numpy.errstate(all="ignore")

    def evaluate(self, function: Differentiable, leaves: dict[str, Any]) -> list[Any]:
        return function(leaves)

    def pullback(self, function: Differentiable, leaves: dict[str, Any]) -> Pullback:
        raise NotImplementedError("it has no backward")


class CuPy(Framework):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.cupy: Any = importlib.import_module("cupy")

    @staticmethod
    def guard_allocations(core: str) -> None:
        cuda = importlib.import_module("cupy").cuda
        library = ctypes.CDLL(core)
        library.normcheck_malloc.restype = ctypes.c_void_p

        def take(size: int, device: int) -> int:
            address: int | None = library.normcheck_malloc(ctypes.c_size_t(size), device, None)
            if size and not address:
                raise MemoryError(f"no GPU memory for {size:,} bytes")
            return address or 0

        def give_back(address: int, device: int) -> None:
            library.normcheck_free(ctypes.c_void_p(address), ctypes.c_size_t(0), device, None)

        cuda.set_allocator(cuda.PythonFunctionAllocator(take, give_back).malloc)

    def wrap(self, memory: Memory) -> Any:
        cuda = self.cupy.cuda
        pointer = cuda.MemoryPointer(cuda.UnownedMemory(memory.address, memory.bytes, None, 0), 0)
        strides = [stride * DTYPES[memory.dtype].size for stride in memory.strides]
        return self.cupy.ndarray(memory.shape, self.dtype(memory.dtype), pointer, strides)

    def running(self, stream: int | None, training: bool) -> Any:
        return self.cupy.cuda.ExternalStream(stream) if stream else contextlib.nullcontext()


class Torch(Framework):
    def __init__(self, device: str) -> None:
        self.device = device
        self.torch: Any = importlib.import_module("torch")
        if device == "cuda" and not self.torch.cuda.is_available():
            raise NotImplementedError("this PyTorch has no CUDA")
        if "torch._dynamo" in sys.modules:  # past its limit, torch.compile quietly runs eagerly
            config = sys.modules["torch._dynamo"].config
            config.cache_size_limit = config.accumulated_cache_size_limit = 100_000

    @staticmethod
    def guard_allocations(core: str) -> None:
        cuda = importlib.import_module("torch").cuda
        if cuda.is_available():
            allocator = cuda.memory.CUDAPluggableAllocator(
                core, "normcheck_malloc", "normcheck_free"
            )
            cuda.memory.change_current_allocator(allocator)

    def wrap(self, memory: Memory) -> Any:
        torch, dtype = self.torch, getattr(self.torch, DTYPES[memory.dtype].long_name)
        if not memory.bytes:
            return torch.empty_strided(
                memory.shape, memory.strides, dtype=dtype, device=self.device
            )
        if self.device == "cpu":
            flat = torch.frombuffer(memory.on_host(), dtype=dtype)
        else:
            flat = torch.as_tensor(memory.on_gpu(), device="cuda").view(dtype)
        return flat.as_strided(memory.shape, memory.strides).detach()

    def store(self, memory: Memory, value: Any) -> None:
        self.wrap(memory).copy_(value.detach().reshape(memory.shape))

    def copy(self, value: Any) -> Any:
        return value.clone()

    def running(self, stream: int | None, training: bool) -> Any:
        stack = contextlib.ExitStack()
        stack.enter_context(self.torch.set_grad_enabled(training))
        if stream:
            stack.enter_context(self.torch.cuda.stream(self.torch.cuda.ExternalStream(stream)))
        return stack

    def evaluate(self, function: Differentiable, leaves: dict[str, Any]) -> list[Any]:
        return function({name: leaf.requires_grad_() for name, leaf in leaves.items()})

    def pullback(self, function: Differentiable, leaves: dict[str, Any]) -> Pullback:
        outputs = self.evaluate(function, leaves)
        if not outputs[0].requires_grad:
            raise NotImplementedError("autograd cannot differentiate its result")

        def pull(gradients: list[Any]) -> dict[str, Any]:
            pairs = [
                (o, g) for o, g in zip(outputs, gradients) if g is not None and o.requires_grad
            ]
            ends, given = zip(*pairs)
            found = self.torch.autograd.grad(
                ends, list(leaves.values()), given, retain_graph=True, allow_unused=True
            )
            return dict(zip(leaves, found))

        return pull


class Jax(Framework):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.jax: Any = importlib.import_module("jax")
        try:
            self.place = self.jax.devices(device)[0]
        except RuntimeError:
            raise NotImplementedError(f"this JAX has no {device}") from None

    def wrap(self, memory: Memory) -> Any:
        jax = self.jax
        if memory.dtype == "f64" and not jax.config.jax_enable_x64:
            jax.config.update("jax_enable_x64", True)
        if self.device == "cpu" or not memory.bytes:
            return jax.device_put(super().wrap(memory), self.place)
        source = memory.on_gpu()
        size, native = (
            DTYPES[memory.dtype].size,
            hasattr(self.numpy, DTYPES[memory.dtype].long_name),
        )
        typestr = self.dtype(memory.dtype).str if native else f"<u{size}"
        source.__cuda_array_interface__.update(shape=memory.shape, typestr=typestr)
        array = jax.numpy.asarray(source)
        return array if native else array.view(self.dtype(memory.dtype))

    def store(self, memory: Memory, value: Any) -> None:
        """By way of the host, as a reshape or a cast on the device is one more compilation."""
        dense = self.numpy.ascontiguousarray(value, self.dtype(memory.dtype))
        if self.device == "cpu":
            ctypes.memmove(memory.address, dense.ctypes.data, memory.bytes)
        elif memory.bytes:
            to, source = ctypes.c_void_p(memory.address), ctypes.c_void_p(dense.ctypes.data)
            if ctypes.CDLL("libcuda.so.1").cuMemcpyHtoD_v2(
                to, source, ctypes.c_size_t(memory.bytes)
            ):
                raise RuntimeError("its result could not be copied")

    def running(self, stream: int | None, training: bool) -> Any:
        return self.jax.default_device(self.place)

    def pullback(self, function: Differentiable, leaves: dict[str, Any]) -> Pullback:
        outputs, pull = self.jax.vjp(function, leaves)
        zeros = self.jax.numpy.zeros_like
        return lambda gradients: pull(
            [zeros(o) if g is None else g.astype(o.dtype) for o, g in zip(outputs, gradients)]
        )[0]


FRAMEWORKS: dict[str, type[Framework]] = {
    "torch": Torch,
    "jax": Jax,
    "cupy": CuPy,
    "numpy": Framework,
}


def prepare_environment() -> None:
    """Several workers share the machine, so none may take all of its cores or its GPU."""
    os.environ.setdefault("OMP_NUM_THREADS", "2")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

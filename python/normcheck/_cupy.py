"""CuPy as a framework."""

import contextlib
import ctypes
import importlib
from typing import Any

from ._numpy import Framework, Memory
from ._tables import DTYPES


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

    def seed(self, seed: int) -> None:
        self.cupy.random.seed(seed)

    def running(self, stream: int | None, training: bool) -> Any:
        return self.cupy.cuda.ExternalStream(stream) if stream else contextlib.nullcontext()

"""NumPy as a framework: wrapping our memory and writing to it. The others vary this."""

import ctypes
import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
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
    lead: int = 0  # the bytes of its storage that come before it

    @property
    def bytes(self) -> int:
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))
        return (last + 1) * DTYPES[self.dtype].size if math.prod(self.shape) else 0

    def storage(self) -> "Memory":
        """All that it is a view of, as one axis."""
        count = (self.lead + self.bytes) // DTYPES[self.dtype].size
        return Memory(self.address - self.lead, self.dtype, (count,), (1,))

    def holds_small_floats(self) -> bool:
        return DTYPES[self.dtype].size == 1 and self.dtype not in ("int8", "bool")

    def as_bytes(self) -> "Memory":
        return replace(self, dtype="int8")

    def on_host(self) -> Any:
        return (ctypes.c_char * self.bytes).from_address(self.address)

    def on_gpu(self) -> Any:
        interface = {"data": (self.address, False), "shape": (self.bytes,), "typestr": "|u1"}
        return SimpleNamespace(
            __cuda_array_interface__={**interface, "version": 2, "strides": None}
        )


class Framework:
    traits = 0  # of a subject that it differentiates

    def __init__(self, device: str) -> None:
        self.device = device
        self.numpy: Any = importlib.import_module("numpy")

    @staticmethod
    def guard_allocations(core: str) -> None:
        """Routes GPU allocations through the core. It must come before the first of them."""

    def dtype(self, name: str) -> Any:
        long_name = "uint8" if name == "e2m1" else DTYPES[name].long_name  # no array packs those
        if long_name == "bool" or hasattr(self.numpy, long_name):
            return self.numpy.dtype(long_name)
        try:
            return self.numpy.dtype(getattr(importlib.import_module("ml_dtypes"), long_name))
        except ImportError:
            raise NotImplementedError(f"{name} arrays need the package ml_dtypes") from None

    def begin_call(self, dtypes: set[str]) -> None:
        """Comes before any of the call's tensors is wrapped."""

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

    def seed(self, seed: int) -> None:
        self.numpy.random.seed(seed % 2**32)

    def running(self, stream: int | None, training: bool) -> Any:
        """The context of a call."""
        return self.numpy.errstate(all="ignore")

    def evaluate(self, function: Differentiable, leaves: dict[str, Any]) -> list[Any]:
        return function(leaves)

    def wait_for(self, value: Any) -> None:
        """Until a result that is being timed has been computed, if no stream orders that."""

    def other_values(self, value: Any) -> Any:
        return 3 * value + 1

    def pullback(
        self, function: Differentiable, leaves: dict[str, Any], again: bool, create_graph: bool
    ) -> Pullback:
        """With `again`, it may be called more than once."""
        raise NotImplementedError("it has no backward")

    def double_backward(
        self,
        function: Differentiable,
        leaves: dict[str, Any],
        gradients: list[Any],
        tangents: dict[str, Any],
    ) -> tuple[Any, dict[str, Any]]:
        """The gradients of the sum of tangents times gradients: by dy, and by each leaf."""
        raise NotImplementedError("it has no backward")

    def forward_mode(
        self, function: Differentiable, leaves: dict[str, Any], tangents: dict[str, Any], times: int
    ) -> Any:
        """The derivative of y along the tangents, taken so many times."""

        def y_of(moved: dict[str, Any]) -> Any:
            return function(moved)[0]

        def derivative(of: Callable[..., Any]) -> Callable[..., Any]:
            return lambda moved: self.jvp(of, (moved,), (tangents,))[1]

        for _ in range(times):
            y_of = derivative(y_of)
        return y_of(leaves)

    def jvp(self, function: Callable[..., Any], primals: Any, tangents: Any) -> Any:
        raise NotImplementedError("it has no forward mode")

    def from_doubles(self, address: int | None, like: Any) -> Any:
        """Dense values on the host, or with no address zeros, as a tensor like another."""
        if not address:
            return self.numpy.zeros(like.shape, like.dtype)
        doubles = (ctypes.c_double * math.prod(like.shape)).from_address(address)
        return self.numpy.array(doubles, like.dtype).reshape(like.shape)

    def to_doubles(self, value: Any, address: int) -> None:
        dense = self.numpy.ascontiguousarray(value, "float64")
        ctypes.memmove(address, dense.ctypes.data, dense.nbytes)

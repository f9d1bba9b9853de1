"""JAX as a framework."""

import ctypes
import importlib
from collections.abc import Callable
from typing import Any

from . import _abi
from ._missing_tools import MissingTool
from ._numpy import Differentiable, Framework, Memory, Pullback
from ._tables import DTYPES


class Jax(Framework):
    traits = _abi.HAS_SECOND_ORDER

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.jax: Any = importlib.import_module("jax")
        self.always_wide: bool | None = None
        try:
            self.place = self.jax.devices(device)[0]
        except RuntimeError as error:
            if "to initialize" in str(error):  # and not "Unknown backend"
                raise MissingTool(f"JAX cannot start: {' '.join(str(error).split())}") from None
            raise NotImplementedError(f"this JAX has no {device}") from None

    def begin_call(self, dtypes: set[str]) -> None:
        """Or an f32 case would be computed one way after an f64 one, and another on replay."""
        if self.always_wide is None:  # by now the subject has had its own say
            self.always_wide = bool(self.jax.config.jax_enable_x64)
        self.jax.config.update("jax_enable_x64", self.always_wide or "f64" in dtypes)

    def wrap(self, memory: Memory) -> Any:
        jax = self.jax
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

    def pullback(
        self, function: Differentiable, leaves: dict[str, Any], again: bool, create_graph: bool
    ) -> Pullback:
        outputs, pull = self.jax.vjp(function, leaves)
        zeros = self.jax.numpy.zeros_like
        return lambda gradients: pull(
            [zeros(o) if g is None else g.astype(o.dtype) for o, g in zip(outputs, gradients)]
        )[0]

    def wait_for(self, value: Any) -> None:
        self.jax.block_until_ready(value)

    def double_backward(
        self,
        function: Differentiable,
        leaves: dict[str, Any],
        gradients: list[Any],
        tangents: dict[str, Any],
    ) -> tuple[Any, dict[str, Any]]:
        def backward(dy: Any, moved: dict[str, Any]) -> dict[str, Any]:
            return self.pullback(function, moved, False, False)([dy, *gradients[1:]])

        dy, by_leaf = self.jax.vjp(backward, gradients[0], leaves)[1](tangents)
        return dy, by_leaf

    def jvp(self, function: Callable[..., Any], primals: Any, tangents: Any) -> Any:
        return self.jax.jvp(function, primals, tangents)

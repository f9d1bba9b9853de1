"""PyTorch as a framework."""

import contextlib
import ctypes
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

from . import _abi
from ._errors import NoGradient
from ._gpu_trouble import torch_gpu_trouble
from ._missing_tools import MissingTool
from ._numpy import Differentiable, Framework, Memory, Pullback
from ._tables import DTYPES


class Torch(Framework):
    traits = _abi.BUILDS_GRAPHS | _abi.HAS_SECOND_ORDER

    def __init__(self, device: str) -> None:
        self.device = device
        self.torch: Any = importlib.import_module("torch")
        if device == "cuda" and not self.torch.cuda.is_available():
            if trouble := torch_gpu_trouble(self.torch):
                raise MissingTool(trouble)
            raise NotImplementedError("this PyTorch has no CUDA")
        self.compiler_is_set_up = False

    def set_up_compiler(self) -> None:
        """A subject may first call torch.compile on import, in its setup, or in any call."""
        if self.compiler_is_set_up or "torch._dynamo" not in sys.modules:
            return
        self.compiler_is_set_up = True
        config = sys.modules["torch._dynamo"].config  # past its limits, it quietly runs eagerly
        config.cache_size_limit = config.accumulated_cache_size_limit = 100_000
        if os.environ.get("NORMCHECK_UNGUARDED"):  # `bench` runs one backward many times
            functorch: Any = importlib.import_module("torch._functorch.config")
            if hasattr(functorch, "donated_buffer"):
                functorch.donated_buffer = False

    @staticmethod
    def guard_allocations(core: str) -> None:
        cuda = importlib.import_module("torch").cuda
        if cuda.is_available():
            allocator = cuda.memory.CUDAPluggableAllocator(
                core, "normcheck_malloc", "normcheck_free"
            )
            cuda.memory.change_current_allocator(allocator)

    def dtype(self, name: str) -> Any:
        """Codes that an older PyTorch has no dtype for are plain bytes."""
        return getattr(self.torch, DTYPES[name].long_name, self.torch.uint8)

    def seed(self, seed: int) -> None:
        self.torch.manual_seed(seed)

    def wrap(self, memory: Memory) -> Any:
        torch, dtype = self.torch, self.dtype(memory.dtype)
        if not memory.bytes:
            return torch.empty_strided(
                memory.shape, memory.strides, dtype=dtype, device=self.device
            )
        if self.device == "cpu":
            flat = torch.frombuffer(memory.storage().on_host(), dtype=dtype)
        else:
            flat = torch.as_tensor(memory.storage().on_gpu(), device="cuda").view(dtype)
        offset = memory.lead // DTYPES[memory.dtype].size
        return flat.as_strided(memory.shape, memory.strides, offset).detach()

    def store(self, memory: Memory, value: Any) -> None:
        self.wrap(memory).copy_(value.detach().reshape(memory.shape))

    def copy(self, value: Any) -> Any:
        return value.clone()

    def running(self, stream: int | None, training: bool) -> Any:
        self.set_up_compiler()
        stack = contextlib.ExitStack()
        stack.enter_context(self.torch.set_grad_enabled(training))
        if stream:
            stack.enter_context(self.torch.cuda.stream(self.torch.cuda.ExternalStream(stream)))
        return stack

    def evaluate(self, function: Differentiable, leaves: dict[str, Any]) -> list[Any]:
        return function({name: leaf.requires_grad_() for name, leaf in leaves.items()})

    def other_values(self, value: Any) -> Any:
        return 3 * value.detach() + 1

    def gradients(
        self, outputs: list[Any], by: list[Any], given: list[Any], **options: bool
    ) -> list[Any]:
        """An output that is off the tape gives nothing."""
        pairs = [(o, g) for o, g in zip(outputs, given) if g is not None and o.requires_grad]
        if not pairs:
            return [None] * len(by)
        ends, weights = zip(*pairs)
        return list(self.torch.autograd.grad(ends, by, weights, allow_unused=True, **options))

    def pullback(
        self, function: Differentiable, leaves: dict[str, Any], again: bool, create_graph: bool
    ) -> Pullback:
        outputs = self.evaluate(function, leaves)
        if not outputs[0].requires_grad:
            raise NoGradient("its y is off the autograd tape, so nothing before it gets a gradient")
        # A compiled backward reuses its saved tensors' memory, and so refuses to keep its graph.
        options = {"retain_graph": again or create_graph, "create_graph": create_graph}

        def pull(given: list[Any]) -> dict[str, Any]:
            return dict(zip(leaves, self.gradients(outputs, [*leaves.values()], given, **options)))

        return pull

    def double_backward(
        self,
        function: Differentiable,
        leaves: dict[str, Any],
        gradients: list[Any],
        tangents: dict[str, Any],
    ) -> tuple[Any, dict[str, Any]]:
        dy = gradients[0].requires_grad_()
        first = self.pullback(function, leaves, again=True, create_graph=True)(gradients)
        # Asking by leaf would prune the node that `once_differentiable` leaves to refuse this.
        pairs = [(first[name], tangents[name]) for name in leaves if first[name].requires_grad]
        if not pairs:
            raise NotImplementedError("its gradients are off the autograd tape")
        self.torch.autograd.backward(*zip(*pairs))
        return dy.grad, {name: leaf.grad for name, leaf in leaves.items()}

    def jvp(self, function: Callable[..., Any], primals: Any, tangents: Any) -> Any:
        return self.torch.func.jvp(function, primals, tangents)

    def forward_mode(
        self, function: Differentiable, leaves: dict[str, Any], tangents: dict[str, Any], times: int
    ) -> Any:
        """Dual tensors cannot nest, but also reach a function that torch.func cannot transform."""
        if times > 1:
            return super().forward_mode(function, leaves, tangents, times)
        dual = importlib.import_module("torch.autograd.forward_ad")
        with dual.dual_level():
            duals = {name: dual.make_dual(leaf, tangents[name]) for name, leaf in leaves.items()}
            tangent = dual.unpack_dual(function(duals)[0]).tangent
        if tangent is None:
            raise NotImplementedError("its y carries no tangent")
        return tangent

    def from_doubles(self, address: int | None, like: Any) -> Any:
        if not address:
            return self.torch.zeros_like(like)
        doubles = (ctypes.c_double * like.numel()).from_address(address)
        flat = self.torch.frombuffer(doubles, dtype=self.torch.float64)
        return flat.reshape(like.shape).to(like, copy=True)

    def to_doubles(self, value: Any, address: int) -> None:
        dense = value.detach().to("cpu", self.torch.float64).contiguous()
        ctypes.memmove(address, dense.data_ptr(), 8 * dense.numel())

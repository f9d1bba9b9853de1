"""Calls a module class, a module or a function with normcheck's tensors."""

import contextlib
import dis
import functools
import math
import sys
from collections.abc import Iterator
from typing import Any

from .._errors import WrongResult
from .._missing_tools import stop_if_tool_is_missing
from .arguments import Argument, call_arguments, call_with, constructor_arguments
from .binding import Binding
from .layout import Layout, Shape
from .places import AFFINE, RUNNING, Place, require_one_norm, sort_places
from .vocabulary import spatial_axes_named

# A history comes back to the module of an earlier call, where stale state would show.
MODULES_KEPT = 8


def is_torch_kind(thing: Any, path: str) -> bool:
    """Whether it is of that class, or a subclass of it. Without PyTorch loaded, nothing is."""
    if "torch" not in sys.modules:
        return False
    base: Any = functools.reduce(getattr, path.split("."), sys.modules["torch"])
    return isinstance(thing, base) or (isinstance(thing, type) and issubclass(thing, base))


def is_module(thing: Any) -> bool:
    return is_torch_kind(thing, "nn.Module")


def name_of(thing: Any) -> str:
    for inner in ("func", "_orig_mod"):  # of a partial, and of a compiled module
        thing = getattr(thing, inner, thing)
    own = getattr(thing, "original_name", None) or getattr(thing, "__name__", None)
    return str(own or type(thing).__name__)


def is_refusal(error: Exception) -> bool:
    """Whether a `raise` or an `assert` turned the call away, and no operation broke on it."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if not trace or type(error) not in (ValueError, AssertionError, RuntimeError, TypeError):
        return False
    return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


class Built:
    """A module of one size."""

    def __init__(self, module: Any, used: set[str], binding: Binding) -> None:
        self.module, self.used = module, used
        self.places: dict[str, list[Place]] = sort_places(module, binding.op, binding.roles)
        owned = ((owner, role) for owner in module.modules() for role in ("eps", "momentum"))
        self.left_open = [
            (owner, role) for owner, role in owned if vars(owner).get(role, 0) is None
        ]

    @contextlib.contextmanager
    def given(self, settings: dict[str, Any]) -> Iterator[None]:
        """For one call, fills in those that it has as None. PyTorch's own read them each time."""
        for owner, role in self.left_open:
            setattr(owner, role, settings.get(role))
        try:
            yield
        finally:
            for owner, role in self.left_open:
                setattr(owner, role, None)


class Runner:
    def __init__(self, thing: Any, binding: Binding) -> None:
        self.thing, self.binding = thing, binding
        self.modules: dict[tuple[Any, ...], Built] = {}
        self.arguments: list[Argument] | None = None

    def settings(self, size: Shape, groups: int, eps: float, momentum: float) -> dict[str, Any]:
        """By role, those that are not built in."""
        binding = self.binding
        values: dict[str, Any] = {
            "size": size if binding.size_as_tuple or len(size) > 1 else size[0],
            "group_size": math.prod(size),
            "groups": groups,
        }
        values |= {"eps": eps} if binding.eps is None else {}
        return values | ({"momentum": momentum} if binding.momentum is None else {})

    def build(self, settings: dict[str, Any]) -> Built:
        binding, module = self.binding, self.thing
        used: set[str] = set()
        if isinstance(module, type):
            arguments = constructor_arguments(module, binding)
            module = call_with(module, [], arguments, settings, binding, used)
        if getattr(module, "has_uninitialized_params", None):  # a lazy module takes its size
            spatial = [2] * (spatial_axes_named(name_of(module)) or 1)
            module(sys.modules["torch"].zeros(2, settings["size"], *spatial))
            used.add("size")
        # Without its GPU it is only looked at, and its setup says why it cannot run.
        lacks_gpu = binding.device == "cuda" and not sys.modules["torch"].cuda.is_available()
        if binding.device and not lacks_gpu:
            module = module.to(binding.device)
        built = Built(module, used, binding)
        if binding.task_tensors is None:
            size = settings["group_size"] if "size" in used else None
            require_one_norm(built.places, size)
        return built

    def module_for(self, settings: dict[str, Any]) -> Built:
        key = tuple(settings.items()) if isinstance(self.thing, type) else ()
        built = self.modules.pop(key, None) or self.build(settings)
        self.modules[key] = built
        if len(self.modules) > MODULES_KEPT:
            del self.modules[next(iter(self.modules))]
        return built

    def load(self, built: Built, tensors: dict[str, Any]) -> None:
        for role in (role for role in (*AFFINE, *RUNNING) if tensors.get(role) is not None):
            for place in built.places.get(role, ()):
                if self.binding.task_tensors is None:
                    place.replace(tensors[role])
                elif place.tensor.numel() == tensors[role].numel():
                    # As a checkpoint is loaded: a generated kernel may have kept the address.
                    place.tensor.copy_(tensors[role].reshape(place.tensor.shape))

    def arguments_of(self, target: Any) -> list[Argument]:
        if self.arguments is None:
            holds_parameters = is_module(target)
            function = getattr(target, "forward", target)
            if is_torch_kind(target, "jit.ScriptModule"):  # its forward has no signature
                return []
            found = call_arguments(function, name_of(self.thing), holds_parameters, self.binding)
            by_position = is_torch_kind(target, "autograd.Function")
            self.arguments = [
                Argument(a.name, a.role, a.default, a.by_position or by_position) for a in found
            ]
        return self.arguments

    def operands(self, layout: Layout, tensors: dict[str, Any]) -> dict[str, Any]:
        values = {}
        for role, tensor in tensors.items():
            if tensor is not None and role in ("gate", "residual"):
                tensor = layout.enter(tensor)
            elif tensor is not None and role in AFFINE:
                tensor = tensor if tensor.shape == layout.size else tensor.reshape(layout.size)
            elif tensor is not None and role in ("mod_scale", "mod_shift"):
                between = 0 if self.binding.flat_modulation else len(layout.inner) - 2
                tensor = tensor.reshape(-1, *[1] * between, math.prod(layout.size))
            values[role] = tensor
        return values

    def run(
        self,
        x: Any,
        axis: int,
        groups: int,
        eps: float,
        momentum: float,
        training: bool,
        **tensors: Any,
    ) -> dict[str, Any]:
        layout = Layout.of(self.binding, tuple(x.shape), axis)
        settings = self.settings(layout.size, groups, eps, momentum)
        inner, target, built = layout.enter(x), self.thing, None
        if is_module(target):
            built = self.module_for(settings)
            self.load(built, tensors)
            target = built.module.train(training)
        values = settings | self.operands(layout, tensors)
        values["training"] = training or tensors.get("running_mean") is None
        values["return_sum"] = tensors.get("residual") is not None
        if not built:
            values["axis"] = 1 if layout.moves_channels else -1
        function = target.apply if is_torch_kind(target, "autograd.Function") else target
        arguments = self.arguments_of(target)
        with built.given(settings) if built else contextlib.nullcontext():
            result = call_with(function, [inner], arguments, values, self.binding, set())
        return self.outputs(result, layout, inner, values, built)

    def outputs(
        self, result: Any, layout: Layout, x: Any, values: dict[str, Any], built: Built | None
    ) -> dict[str, Any]:
        y, *others = result if isinstance(result, (tuple, list)) else [result]
        outputs = {"y": layout.leave("y", y, x)}
        if values.get("residual") is not None:
            gives_sum = others and getattr(others[0], "shape", None) == x.shape
            outputs["sum"] = layout.leave(
                "sum", others[0] if gives_sum else x + values["residual"], x
            )
        for role in (role for role in RUNNING if built and values.get(role) is not None):
            assert built
            places = built.places.get(role)
            outputs[role] = places[0].tensor if places else values[role]
        return outputs

    def __call__(self, **call: Any) -> dict[str, Any]:
        try:
            return self.run(**call)
        except (NotImplementedError, WrongResult):
            raise
        except Exception as error:
            stop_if_tool_is_missing(error)
            if not is_refusal(error):
                raise
            # Sizes are left out, so that like refusals are counted together.
            reason = str(error).partition(", got ")[0].partition("\n")[0] or "an assertion fails"
            raise NotImplementedError(f"it refuses: {reason}") from None

"""Trial calls of a thing under a binding: whether it runs, and what it seems to compute."""

import contextlib
import math
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._missing_tools import stop_if_tool_is_missing
from .arguments import Argument
from .arrays import Arrays
from .binding import Binding
from .layout import Layout, Shape
from .places import AFFINE, RUNNING
from .runner import Built, Runner, is_module

# No two axes are equal and none is 1, even with the positions split in three, so that nothing
# broadcasts by accident.
SAMPLES, POSITIONS, GROUPS, WIDTH = 2, 105, 4, 64
LARGE_ROW = 1 << 16  # beside which there is one position
EPS, MOMENTUM = 1e-5, 0.1

# Data this large dwarfs any eps. One formula is told from another to within this, even in bf16.
SCALE, CLOSE = 8.0, 0.03


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def plain_formula(op: str, x: Any, groups: int) -> Any:
    """With no eps, gamma or beta. x is (samples, positions, *row) or (samples, channels, ...)."""
    if op == "batch_norm":
        return plain_formula("group_norm", x.swapaxes(0, 1), 1).swapaxes(0, 1)
    grouped = x.reshape(x.shape[0], groups if op == "group_norm" else x.shape[1], -1)
    if op not in ("rms_norm", "l2_norm"):
        grouped = grouped - grouped.mean(-1)[..., None]
    squares = (grouped**2).sum(-1) if op == "l2_norm" else (grouped**2).mean(-1)
    return (grouped / squares[..., None] ** 0.5).reshape(x.shape)


@dataclass
class Probe:
    thing: Any
    binding: Binding
    width: int = WIDTH  # unless the binding fixes it

    def __post_init__(self) -> None:
        self.runner = Runner(self.thing, self.binding)
        self.size = self.binding.size or (self.width,)
        self.groups = self.binding.groups or math.gcd(GROUPS, self.size[0])
        self.error: Exception | None = None  # of the latest call that did not run

    @property
    def arrays(self) -> Arrays:
        return Arrays(self.binding.framework, self.binding.device)

    def shape(self) -> Shape:
        positions = POSITIONS if math.prod(self.size) <= LARGE_ROW else 1
        if self.binding.by_rows:
            return (SAMPLES, positions, *self.size)
        is_matrix = max(self.binding.ranks) == 2 and self.binding.op != "batch_norm"
        return (SAMPLES, *self.size) if is_matrix else (SAMPLES, *self.size, positions)

    def built(self) -> Built:
        layout = Layout.of(self.binding, self.shape(), 2)
        settings = self.runner.settings(layout.size, self.groups, EPS, MOMENTUM)
        return self.runner.module_for(settings)

    def arguments(self) -> list[Argument]:
        target = self.built().module if is_module(self.thing) else self.thing
        return [a for a in self.runner.arguments_of(target) if a.name not in self.binding.args]

    def tensor_roles(self) -> set[str]:
        """Those for which it has a place or an argument."""
        if self.binding.task_tensors is not None:
            return set(self.binding.task_tensors)
        roles = {argument.role for argument in self.arguments() if argument.role}
        return roles | (self.built().places.keys() if is_module(self.thing) else set())

    def x(self, seed: int = 1) -> Any:
        return SCALE * (self.arrays.normal(self.shape(), seed) + 1)

    def neutral_values(self) -> dict[str, Any]:
        """For each tensor but x. They leave the bare norm, or nearly."""
        binding, full, roles = self.binding, self.arrays.full, self.tensor_roles()
        gamma = 0 if "zero_centered_gamma" in binding.conventions else 1
        usual = {"gamma": gamma, "beta": 0, "running_mean": 0, "running_var": 1}
        values = {role: full(self.size, value) for role, value in usual.items() if role in roles}
        for role in roles & {"mod_scale", "mod_shift"}:
            values[role] = full((SAMPLES, 1, *self.size), 0)
        if "residual" in roles:
            values["residual"] = full(self.shape(), 0)
        return values | ({"gate": full(self.shape(), 1)} if "gate" in roles else {})

    def call(self, dtype: str = "", **changes: Any) -> dict[str, Any]:
        """Arguments for the runner. A change replaces a scalar, or a tensor by values or None."""
        dtype = dtype or self.binding.dtypes[0]
        wide = "f64" if dtype == "f64" else "f32"
        in_wide = (*RUNNING, *(AFFINE if "f32_params" in self.binding.conventions else ()))
        call: dict[str, Any] = {"axis": 2, "groups": self.groups, "eps": EPS, "momentum": MOMENTUM}
        call["training"] = "inference" not in self.binding.always
        for role, value in ({"x": self.x()} | self.neutral_values() | changes).items():
            is_tensor = hasattr(value, "shape")
            own = wide if role in in_wide else dtype
            call[role] = self.arrays.given(value, own) if is_tensor else value
        return call

    def attempt(self, call: dict[str, Any], differentiate: bool = False) -> Any:
        """Its y on the host, or None if the call does not run."""
        torch = sys.modules["torch"] if self.binding.framework == "torch" else None
        grad_mode = torch.set_grad_enabled(differentiate) if torch else contextlib.nullcontext()
        try:
            with quietly(), grad_mode:
                if torch and differentiate:
                    given = (call.get(role) for role in ("x", *AFFINE))
                    for leaf in (leaf for leaf in given if leaf is not None):
                        leaf.requires_grad_()
                y = self.runner.run(**call)["y"]
                if torch and differentiate and y.requires_grad:
                    y.backward(call["x"].detach())
                self.has_dtype_of_x = y.dtype == call["x"].dtype
                self.is_on_tape = bool(getattr(y, "requires_grad", False))
                return self.arrays.on_host(y)
        except Exception as error:
            stop_if_tool_is_missing(error)
            self.error = error
            return None

    def y(self, dtype: str = "", **changes: Any) -> Any:
        try:
            return self.attempt(self.call(dtype, **changes))
        except Exception as error:  # it cannot be built, or the framework lacks the dtype
            stop_if_tool_is_missing(error)
            self.error = error
            return None

    def runs(self, dtype: str = "", **changes: Any) -> bool:
        return self.y(dtype, **changes) is not None

    def keeps_dtype(self, dtype: str) -> bool:
        return self.runs(dtype) and bool(self.has_dtype_of_x)

    def computes_plain_op(self) -> bool:
        y = self.y()
        want = plain_formula(self.binding.op, self.x(), self.groups)
        return y is not None and bool(abs(y - want).max() <= CLOSE * abs(want).max())

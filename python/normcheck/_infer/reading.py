"""What a thing is judged as, in words."""

from typing import Any

from .._tables import FUSIONS
from .binding import ANY_ROW_AXES, Binding
from .places import AFFINE
from .probe import Probe
from .runner import is_module


def axes_of(binding: Binding) -> str:
    if not binding.by_rows:
        groups = f" in {binding.groups} groups" * bool(binding.groups)
        return f"with channels{groups} on {'the last axis' if binding.moves_channels else 'axis 1'}"
    count = len(binding.size) or binding.row_axes
    if count == ANY_ROW_AXES:
        return "over any last axes"
    if count > 1:
        return f"over the last {count} axes"
    return "over axis 1" if binding.moves_channels else "over the last axis"


def affine_of(thing: Any, binding: Binding) -> str:
    probe = Probe(thing, binding)
    names = {argument.role: argument.name for argument in probe.arguments()}
    if is_module(thing):
        names |= {role: places[0].path for role, places in probe.built().places.items()}
    parts = []
    for role in (role for role in AFFINE if role in probe.tensor_roles()):
        one = "1 + " * (role == "gamma" and "zero_centered_gamma" in binding.conventions)
        parts.append(f"{role} is {one}{names[role]}" if role in names else f"it lacks its {role}")
    return ", ".join(parts) or "no gamma"


def eps_of(binding: Binding) -> str:
    floor = " as a floor under the norm" * ("eps_as_floor" in binding.conventions)
    if binding.eps is None:
        return f"any eps{floor}"
    return f"eps {binding.eps:g}{floor}" if binding.eps else "no eps"


def modes_of(binding: Binding) -> str:
    modes = "training and evaluation" if "inference" in binding.accepts else "training"
    modes = "evaluation" if "inference" in binding.always else modes
    running = " with running statistics" * binding.has("running_stats")
    return f"{modes}{running}, {'forward and backward' if binding.backward else 'forward only'}"


def reading_of(thing: Any, binding: Binding) -> str:
    fusions = [f for f in (*binding.always, *binding.accepts) if f in FUSIONS or f == "residual"]
    fused = f", fused with {' and '.join(fusions)}" if fusions else ""
    return (
        f"{binding.op} {axes_of(binding)}{fused}; {affine_of(thing, binding)}; {eps_of(binding)}; "
        f"{', '.join(binding.dtypes)} on {binding.device}; {modes_of(binding)}"
    )

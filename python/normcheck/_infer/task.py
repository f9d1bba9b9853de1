"""A KernelBench task as the claim that a generated kernel is held to."""

import contextlib
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from .._errors import Unclear, describe_exception
from .._tables import DTYPES, OPS
from . import claims, measure
from .arguments import constructor_arguments, constructor_parameters
from .binding import Binding
from .hints import Hints
from .infer import DEFAULT_MOMENTUM, claimed_op
from .layout import Shape, swapped
from .places import AFFINE, RUNNING, require_one_norm
from .probe import Probe
from .vocabulary import op_named

# The roles that change with the shape of x. A task's other arguments are passed as they are.
VARYING = ("size", "groups")


@dataclass
class Task:
    shape: Shape  # of its x
    dtype: str
    init: list[Any]  # the constructor's arguments


def read_task(file: ModuleType) -> Task:
    torch = sys.modules["torch"]
    with torch.device("meta"):  # an input can be gigabytes
        inputs = file.get_inputs()
    if len(inputs) != 1 or not torch.is_tensor(inputs[0]):
        raise Unclear(f"its task has {len(inputs)} inputs, and a norm has one; write an adapter")
    dtypes = {f"torch.{dtype.long_name}": name for name, dtype in DTYPES.items() if dtype.for_x}
    if str(inputs[0].dtype) not in dtypes:
        raise Unclear(f"its task's input is {inputs[0].dtype}, which no norm takes")
    return Task(tuple(inputs[0].shape), dtypes[str(inputs[0].dtype)], list(file.get_init_inputs()))


def for_constructor(binding: Binding, cls: type, roles: list[str | None], task: Task) -> Binding:
    """KernelBench passes the arguments by position, whatever the class calls them."""
    names = [parameter.name for parameter in constructor_parameters(cls)]
    if len(names) < len(task.init):
        raise Unclear(f"{cls.__name__} does not name the {len(task.init)} arguments of its task")
    given = list(zip(names, roles, task.init))
    others = {p.name: p.default for p in constructor_parameters(cls)[len(task.init) :]}
    sized = {a.name for a in constructor_arguments(cls, binding) if a.role in VARYING}
    return replace(
        binding,
        roles={name: role for name, role, _ in given if role in VARYING},
        args={name: value for name, role, value in given if role not in VARYING}
        | {name: default for name, default in others.items() if name in sized},
    )


def readings(model: type, op: str, task: Task) -> Iterator[tuple[Binding, list[str | None]]]:
    """Each way in which the task's x could be normalized by this op, the likeliest first."""
    rank = len(task.shape)
    first = Binding(op, ranks=(rank,), backward=False, eps=1.0, momentum=DEFAULT_MOMENTUM)
    roles = [argument.role for argument in constructor_arguments(model, first)]
    size = dict(zip(roles, task.init)).get("size")
    first = for_constructor(
        replace(first, size_as_tuple=isinstance(size, (tuple, list))), model, roles, task
    )
    usual = [replace(first, row_axes=n) for n in range(1, rank if first.by_rows else 2)]
    moved = [replace(first, channel_axis=1 if first.by_rows else -1)] * (rank > 2)
    for binding in usual + moved:
        if size is None or math.prod(size_at(binding, task)) == math.prod(as_shape(size)):
            yield binding, roles


def as_shape(size: Any) -> Shape:
    return tuple(size) if isinstance(size, (tuple, list)) else (size,)


def own_shape(binding: Binding, task: Task) -> Shape:
    """The task's shape as normcheck lays it out."""
    return swapped(task.shape) if binding.moves_channels else task.shape


def size_at(binding: Binding, task: Task) -> Shape:
    shape = own_shape(binding, task)
    return shape[-binding.row_axes :] if binding.by_rows else shape[1:2]


def read_model(model: type, task: Task, hints: Hints) -> tuple[Probe, list[str | None]]:
    """The task's own Model is right by definition, so here results may choose."""
    for op in [hints.op] if hints.op else OPS:
        for binding, roles in readings(model, op, task):
            probe = Probe(model, binding)
            with contextlib.suppress(Exception):
                probe = with_fixed_settings(probe, roles, task)
                if probe.computes_plain_op():
                    return probe, roles
    named = hints.op or f"any of {', '.join(OPS)}"
    raise Unclear(f"its task's Model does not compute {named}, or computes more; write an adapter")


def with_fixed_settings(probe: Probe, roles: list[str | None], task: Task) -> Probe:
    binding, given = probe.binding, roles[: len(task.init)]
    if "size" not in given and probe.built().places:
        binding = replace(binding, size=size_at(binding, task))
    if binding.op == "group_norm" and "groups" not in given:
        binding = replace(binding, groups=claims.setting_in(probe.built().module, "groups"))
    return replace(probe, binding=binding)


def read_kernel_alone(
    kernel: type, name: str, task: Task, hints: Hints
) -> tuple[Probe, list[str | None]]:
    """With no task file, the claim is the file's name, or a norm that the kernel holds."""
    try:
        op = hints.op or op_named(name) or claimed_op(kernel, hints)
    except Unclear:
        raise Unclear("nothing says which norm it is; add --task FILE, or --op") from None
    found = list(readings(kernel, op, task))
    if hints.channel_axis:
        moves = Binding(op, channel_axis=hints.channel_axis).moves_channels
        found = [f for f in found if f[0].moves_channels == moves and f[0].row_axes == 1]
    if len(found) != 1:
        raise Unclear("nothing says which axes it normalizes; add --task FILE, or --channel-axis")
    binding, roles = found[0]
    device = "cuda" if sys.modules["torch"].cuda.is_available() else "cpu"
    binding = replace(binding, device=device, dtypes=(task.dtype,))
    return with_fixed_settings(Probe(kernel, binding), roles, task), roles


def with_scalars(probe: Probe, hints: Hints) -> Binding:
    module = probe.built().module
    eps, is_floor = claims.setting_in(module, "eps"), False
    eps = hints.eps if eps is None else eps
    if eps is None:
        found = measure.built_in_eps(probe)
        if found is None:
            raise Unclear("nothing tells its eps; add --eps")
        eps, is_floor = found
    elif probe.binding.op == "l2_norm" and eps:
        is_floor = measure.eps_is_floor(replace(probe, binding=replace(probe.binding, eps=eps)))
    runs = "running_mean" in probe.built().places
    momentum = (claims.setting_in(module, "momentum") or DEFAULT_MOMENTUM) if runs else None
    conventions = ("eps_as_floor",) * is_floor
    return replace(probe.binding, eps=float(eps), momentum=momentum, conventions=conventions)


def bind_to_task(
    kernel: type, model: type | None, name: str, task: Task, hints: Hints
) -> tuple[Binding, str]:
    """Also returns the task's own call, as a case id."""
    try:
        probe, roles = (
            read_model(model, task, hints)
            if model
            else read_kernel_alone(kernel, name, task, hints)
        )
        places = probe.built().places
    except Unclear:
        raise
    except Exception as error:
        raise Unclear(f"it cannot be built: {describe_exception(error)}") from None
    require_one_norm(places, None)
    binding = for_constructor(with_scalars(probe, hints), kernel, roles, task)
    runs = "running_mean" in places
    has_rms_beta = binding.op == "rms_norm" and "beta" in places
    binding = replace(
        binding,
        dtypes=(task.dtype,),
        task_tensors=tuple(role for role in (*AFFINE, *RUNNING) if role in places),
        accepts=("inference",) * (runs or binding.op != "batch_norm")
        + tuple(sorted(hints.accepts)),
        always=("running_stats",) * runs + ("rms_beta",) * has_rms_beta,
    )
    shape = own_shape(binding, task)
    call = f"{binding.op}/{task.dtype}/{'x'.join(map(str, shape))}"
    if binding.op == "group_norm":
        call += f"/groups={binding.groups or dict(zip(roles, task.init))['groups']}"
    return binding, call + f"/axis={len(shape) - binding.row_axes}" * (binding.row_axes > 1)

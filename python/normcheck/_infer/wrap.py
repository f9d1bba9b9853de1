"""Declares a module or a function as a subject."""

import dataclasses
import inspect
import math
from typing import Any

from .._names import names_of, unknown
from .._subject import Subject, subject
from .._tables import OPS
from .binding import Binding
from .places import AFFINE, RUNNING
from .probe import Probe
from .runner import Runner, name_of

SCALARS = ["axis", "groups", "eps", "momentum", "training"]


def tensors_given(thing: Any, binding: Binding) -> list[str]:
    operands = {
        "residual": ["residual"],
        "gate_after": ["gate"],
        "gate_before": ["gate"],
        "running_stats": RUNNING,
    }
    places = Probe(thing, binding).tensor_roles()
    own = [role for role in (*AFFINE, "mod_scale", "mod_shift") if role in places]
    return own + [name for flag, names in operands.items() if binding.has(flag) for name in names]


def subject_for(thing: Any, binding: Binding, name: str) -> Subject:
    runner = Runner(thing, binding)
    names = ["x", *SCALARS, *tensors_given(thing, binding)]
    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    vars(runner)["__signature__"] = inspect.Signature(keywords)
    size = math.prod(binding.size) if binding.size else None
    declared = subject(
        name=name,
        op=binding.op,
        framework=binding.framework,
        device=binding.device,
        dtypes=binding.dtypes,
        accepts=binding.accepts,
        always=binding.always,
        conventions=binding.conventions,
        eps=binding.eps or 0,
        cols=size if binding.by_rows else None,
        channels=None if binding.by_rows else size,
        groups=binding.groups or None,
        cols_multiple=binding.cols_multiple,
        backward=None if binding.backward else False,
        guard=binding.guard,
    )(runner)
    declared.has_no_eps = binding.eps == 0
    declared.momentum = binding.momentum
    declared.is_wrapped = True
    return declared


def wrap(thing: Any, *, op: str, name: str | None = None, **fields: Any) -> Subject:
    """Declares a module class, a module or a function as a subject, with nothing inferred.

    `normcheck run file.py:Name` prints the call of this that pins what it has inferred.
    """
    known = {field.name: field for field in dataclasses.fields(Binding)}
    for key, value in fields.items():
        if key not in known:
            raise TypeError(unknown("argument", key, list(known)))
        if isinstance(value, list):
            fields[key] = tuple(value)
        elif isinstance(known[key].default, tuple) and not isinstance(value, tuple):
            fields[key] = (value,)
    (op,) = names_of("op", op, OPS)
    return subject_for(thing, Binding(op, **fields), name or name_of(thing))

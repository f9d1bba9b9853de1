"""The arguments of a constructor or a call: which are a norm's own, and what to pass for each."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._errors import Unclear
from .binding import Binding
from .vocabulary import SETTING_NAMES, TENSOR_NAMES, first_match, named_in

Parameter = inspect.Parameter
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

# An integer default within this is the number of an axis, and no size.
MOST_AXIS = 3


@dataclass(frozen=True)
class Argument:
    name: str
    role: str | None
    default: Any
    by_position: bool = False

    @property
    def is_required(self) -> bool:
        return self.default is Parameter.empty


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        raise Unclear(
            "it has no signature; call it from a function that names its arguments"
        ) from None


def constructor_parameters(cls: type) -> list[Parameter]:
    """With those of its bases, as far as it passes **kwargs on."""
    found: dict[str, Parameter] = {}
    for base in (base for base in cls.__mro__ if "__init__" in vars(base)):
        if base is object or base.__name__ == "Module":
            break
        own = parameters_of(vars(base)["__init__"])[1:]
        takes_all = not any(p.default is p.empty for p in found.values())
        for p in (p for p in own if p.kind not in VARIADIC):
            if takes_all or first_match(p.name, SETTING_NAMES) in ("eps", "momentum"):
                found.setdefault(p.name, p)
        if not any(p.kind == p.VAR_KEYWORD for p in own):
            break
    return list(found.values())


def is_axis(p: Parameter) -> bool:
    return p.name in ("dim", "axis") and type(p.default) is int and abs(p.default) <= MOST_AXIS


def with_roles(parameters: list[Parameter], roles: dict[str, str | None]) -> list[Argument]:
    return [
        Argument(p.name, roles[p.name], p.default, p.kind == p.POSITIONAL_ONLY) for p in parameters
    ]


def setting_role(p: Parameter, binding: Binding) -> str | None:
    role = "axis" if is_axis(p) else first_match(p.name, SETTING_NAMES)
    if role == "groups" and binding.op != "group_norm":
        return None
    if role == "group_size" and (p.default is not p.empty or not binding.by_rows):
        return None
    return None if role == "size" and isinstance(p.default, (bool, str)) else role


def constructor_arguments(cls: type, binding: Binding) -> list[Argument]:
    parameters = constructor_parameters(cls)
    roles = {p.name: binding.roles.get(p.name) or setting_role(p, binding) for p in parameters}
    sizes = [name for name, role in roles.items() if role == "size" and name not in binding.roles]
    for name in sizes[0 if "size" in binding.roles.values() else 1 :]:
        roles[name] = None
    unknown = [p.name for p in parameters if p.default is p.empty and not roles[p.name]]
    if unknown and not {"size", "config"} & set(roles.values()):
        roles[unknown[0]] = "size"  # the first thing that a norm is told
    return with_roles(parameters, roles)


def call_arguments(function: Any, name: str, is_module: bool, binding: Binding) -> list[Argument]:
    """Those after x."""
    parameters = [p for p in parameters_of(function) if p.kind not in VARIADIC]
    if (
        getattr(function, "__name__", "") == "forward"
        and parameters
        and parameters[0].name == "ctx"
    ):
        parameters.pop(0)
    parameters = parameters[1:]
    roles = {}
    for p in parameters:
        tensor = None if isinstance(p.default, (int, float)) else first_match(p.name, TENSOR_NAMES)
        is_axis_of_call = p.name == "dim" and p.default is p.empty
        roles[p.name] = tensor or ("axis" if is_axis_of_call else setting_role(p, binding))
    has_other_gamma = any(role == "gamma" and key != "scale" for key, role in roles.items())
    is_adaptive = named_in(name, {"yes": r"\bada|modulat"})
    if "scale" in roles and (is_module or has_other_gamma or is_adaptive):
        roles["scale"] = "mod_scale" if roles["scale"] else None
        roles |= {"shift": "mod_shift"} if roles.get("shift") else {}
    roles |= {key: role for key, role in binding.roles.items() if key in roles}
    taken = [role for key, role in roles.items() if role and key not in binding.args]
    for role in (role for role in taken if taken.count(role) > 1):
        both = " and ".join(f"'{key}'" for key in roles if roles[key] == role)
        raise Unclear(f"{both} could each be its {role}; add --role NAME=ROLE or --arg NAME=VALUE")
    return with_roles(parameters, roles)


class Config:
    """Stands for a model's configuration, and answers with the norm's own settings."""

    def __init__(self, values: dict[str, Any], binding: Binding, used: set[str]) -> None:
        self._values, self._binding, self._used = values, binding, used

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._binding.args:
            return self._binding.args[name]
        role = self._binding.roles.get(name) or first_match(name, SETTING_NAMES)
        if role not in ("size", "groups", "eps", "momentum") or role not in self._values:
            raise AttributeError(f"it reads config.{name}; add --arg {name}=VALUE")
        self._used.add(role)
        return self._values[role]


def call_with(
    function: Callable[..., Any],
    first: list[Any],
    arguments: list[Argument],
    values: dict[str, Any],
    binding: Binding,
    used: set[str],
) -> Any:
    """`values` is by role. The roles that reach the function are added to `used`."""
    positional, named = list(first), {}
    for argument in arguments:
        if argument.name in binding.args:
            value = binding.args[argument.name]
        elif argument.role == "config":
            value = Config(values, binding, used)
        elif argument.role in values:
            value = values[argument.role]
            used.add(argument.role)
        elif not argument.is_required:
            value = argument.default
            if not argument.by_position:
                continue
        else:
            name = argument.name
            raise Unclear(f"it needs '{name}'; add --arg {name}=VALUE, or --role {name}=ROLE")
        if argument.by_position:
            positional.append(value)
        else:
            named[argument.name] = value
    return function(*positional, **named)

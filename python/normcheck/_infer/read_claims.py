"""A first binding, from what a thing claims. It is built, but never called."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._errors import Unclear, describe_exception
from .._missing_tools import stop_if_tool_is_missing
from . import claims
from .arguments import constructor_parameters
from .binding import Binding
from .find_calls import plus
from .hints import Hints
from .places import RUNNING
from .probe import WIDTH, Probe, quietly
from .runner import is_module, name_of
from .vocabulary import words_of


@contextlib.contextmanager
def empty_is_nan() -> Iterator[None]:
    """So that a gamma that is left uninitialized is not taken for one that starts at zero."""
    torch = sys.modules["torch"]
    before = torch.are_deterministic_algorithms_enabled()
    torch._C._set_deterministic_algorithms(True)  # the public one imports the compiler
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(before)


def buildable(thing: Any, binding: Binding) -> Probe:
    """Its size may have to be a tuple, or large enough for a built-in number of groups."""
    errors = []
    for width, as_tuple in ((WIDTH, False), (WIDTH, True), (768, False), (4096, False)):
        probe = Probe(thing, replace(binding, size_as_tuple=as_tuple), width)
        try:
            with quietly(), empty_is_nan():
                probe.built()
            return probe
        except Unclear:
            raise
        except Exception as error:
            stop_if_tool_is_missing(error)
            errors.append(error)
    if "--arg" in str(errors[0]):
        raise Unclear(str(errors[0]))
    raise Unclear(
        f"it cannot be built: {describe_exception(errors[0])}; add --arg NAME=VALUE for what it "
        "needs, or point at an instance"
    )


def starts_at_zero(module: Any, binding: Binding) -> bool:
    """Training moves gamma, and a ResNet zeroes some, so a new module of its class is asked."""
    with contextlib.suppress(Unclear):
        plain = Binding(binding.op, roles=binding.roles, args=binding.args)
        fresh = buildable(type(module), plain).built()
        module = fresh.module if "gamma" in fresh.places else module
    places = Probe(module, replace(binding, device="")).built().places
    return "gamma" in places and not places["gamma"][0].tensor.any()


def with_built_in_settings(probe: Probe, hints: Hints) -> Binding:
    """What a module is not told, it has fixed."""
    binding, built = probe.binding, probe.built()
    module = built.module
    told = built.used | {argument.role for argument in probe.arguments()}
    if "size" not in built.used:
        sized = built.places.get("gamma") or built.places.get("running_mean")
        binding = replace(binding, size=claims.size_in(module, sized[0].tensor if sized else None))
    if binding.op == "group_norm" and "groups" not in told:
        binding = replace(binding, groups=claims.setting_in(module, "groups") or hints.groups)
    return binding


def require_groups(probe: Probe, binding: Binding) -> None:
    told = {argument.role for argument in probe.arguments()}
    told |= probe.built().used if is_module(probe.thing) else set()
    if binding.op == "group_norm" and not binding.groups and "groups" not in told:
        raise Unclear("nothing tells its number of groups; add --groups N")


def with_fusions(probe: Probe, module: Any, binding: Binding) -> Binding:
    """A gate is taken to come after the norm, until a probe says otherwise."""
    flags = {"residual": "residual", "gate": "gate_after", "mod_scale": "modulate"}
    if binding.op == "rms_norm":
        flags["beta"] = "rms_beta"
        binding = plus(
            binding,
            "always",
            *["rms_beta"] * (module is not None and "beta" in probe.built().places),
        )
    for argument in (a for a in probe.arguments() if a.role in flags):
        field = "always" if argument.is_required else "accepts"
        binding = plus(binding, field, flags[str(argument.role)])
    activation, conventions = claims.activation_of(probe.thing, module)
    if binding.has("gate_after"):  # an activation that it names is its gate's
        is_sigmoid = claims.gate_is_sigmoid(probe.thing, module)
        return plus(binding, "conventions", *["sigmoid_gate"] * is_sigmoid)
    if activation:
        binding = plus(plus(binding, "always", activation), "conventions", *conventions)
    return binding


def with_modes(probe: Probe, module: Any, binding: Binding) -> Binding:
    roles = probe.tensor_roles()
    if not set(RUNNING) <= roles:
        return binding if binding.op == "batch_norm" else plus(binding, "accepts", "inference")
    is_optional = any(a.role == "running_mean" and not a.is_required for a in probe.arguments())
    binding = plus(binding, "accepts" if is_optional else "always", "running_stats")
    can_train = module is not None or "training" in roles or "momentum" in roles
    if not can_train or "frozen" in words_of(name_of(probe.thing)):
        return plus(binding, "always", "inference")
    has_modes = module is not None or "training" in roles
    return plus(binding, "accepts", *["inference"] * has_modes)


def require_known_names(probe: Probe, hints: Hints) -> None:
    """A misspelt --arg would otherwise leave the default to be judged."""
    arguments = probe.runner.arguments_of(
        probe.built().module if is_module(probe.thing) else probe.thing
    )
    known = {argument.name for argument in arguments}
    if is_module(probe.thing):
        known |= {place.path for places in probe.built().places.values() for place in places}
        if isinstance(probe.thing, type):
            known |= {parameter.name for parameter in constructor_parameters(probe.thing)}
    for name in sorted((hints.args.keys() | hints.roles.keys()) - known):
        if not known & {"config", "cfg"}:
            listed = ", ".join(sorted(known)) or "none"
            raise Unclear(f"it has no '{name}' for --arg or --role; it has {listed}")


def read_claims(thing: Any, op: str, hints: Hints) -> tuple[Binding, Any]:
    """Also returns the module, or one of that class; None for a function."""
    binding = Binding(op, claims.framework_of(thing), args=hints.args, roles=hints.roles)
    if binding.by_rows and hints.axis is not None and hints.axis < -1:
        binding = replace(binding, row_axes=-hints.axis)
    module, is_zero_centred = None, False
    if is_module(thing):
        probe = buildable(thing, replace(binding, device=""))
        module = probe.built().module
        binding = with_built_in_settings(probe, hints)
        is_zero_centred = starts_at_zero(module, binding)
    else:
        probe = Probe(thing, binding)
        names = {a.name for a in probe.arguments() if a.role == "size"}
        binding = replace(binding, size_as_tuple=any("shape" in name for name in names))
        has_groups = any(a.role == "groups" for a in probe.arguments())
        binding = replace(binding, groups=hints.groups * (op == "group_norm" and not has_groups))
    require_known_names(probe, hints)
    require_groups(probe, binding)
    if "gamma" in probe.tensor_roles() and (
        is_zero_centred or claims.says_one_is_added(thing, module)
    ):
        binding = plus(binding, "conventions", "zero_centered_gamma")
    return with_modes(probe, module, with_fusions(probe, module, binding)), module

"""Works out how to judge a module or a function.

What it claims is the specification. Probes settle only what no claim covers, so a thing that does
not do what it says is judged by what it says, and fails.
"""

import contextlib
import sys
from dataclasses import replace
from typing import Any

from .._errors import Unclear
from .._gpu_trouble import torch_gpu_trouble
from .._tables import OPS
from . import claims, measure
from .binding import Binding
from .find_calls import plus, with_calls
from .find_layout import NeedsGpu, devices_of_parameters, find_layout, with_widths
from .hints import Hints
from .probe import Probe
from .read_claims import buildable, read_claims
from .runner import is_module, name_of

DEFAULT_MOMENTUM = 0.1


def behaves_as(thing: Any, op: str, hints: Hints) -> bool:
    try:
        binding, module = read_claims(thing, op, hints)
        return find_layout(thing, module, binding, hints).computes_plain_op()
    except (Unclear, NeedsGpu):
        return False


def op_inside(thing: Any, hints: Hints) -> str | None:
    """That of the one norm that a module holds."""
    if not is_module(thing):
        return None
    lenient = Binding("group_norm", device="", args=hints.args, roles=hints.roles, task_tensors=())
    with contextlib.suppress(Unclear):
        inside = claims.norms_inside(buildable(thing, lenient).built().module)
        return claims.op_by_name(inside[0]) if len(inside) == 1 else None
    return None


def claimed_op(thing: Any, hints: Hints) -> str:
    op = hints.op or claims.op_by_name(thing) or op_inside(thing, hints)
    if not op:
        guess = next((op for op in OPS if behaves_as(thing, op, hints)), None)
        seen = f"it behaves like {guess}; if that is meant, add --op {guess}" if guess else None
        unseen = f"it behaves like none; if it is meant to, add --op with one of {', '.join(OPS)}"
        raise Unclear(f"nothing says which norm {name_of(thing)} is, and {seen or unseen}")
    if op == "layer_norm" and not hints.op and claims.docstring_says_rms(thing):
        with contextlib.suppress(Unclear):
            has_beta = read_claims(thing, "rms_norm", hints)[0].has("rms_beta")
            return "rms_norm" if not has_beta and behaves_as(thing, "rms_norm", hints) else op
    return op


def is_told(probe: Probe, module: Any, role: str) -> bool:
    if any(argument.role == role for argument in probe.arguments()):
        return True
    return module is not None and (role in probe.built().used or claims.leaves_open(module, role))


def with_stated_scalars(thing: Any, module: Any, binding: Binding, hints: Hints) -> Binding:
    """A built-in eps that nothing states is left open, to be measured."""
    probe = Probe(thing, binding)
    arguments = probe.runner.arguments_of(thing if module is None else module)
    stated = {a.role: hints.args[a.name] for a in arguments if a.name in hints.args}
    for role in ("eps", "momentum") if module is not None else ():
        stated.setdefault(role, claims.setting_in(module, role))
    if not is_told(probe, module, "eps"):
        eps = stated.get("eps")
        binding = replace(binding, eps=hints.eps if eps is None else float(eps))
    if binding.has("running_stats") and not is_told(probe, module, "momentum"):
        momentum = stated.get("momentum")
        binding = replace(binding, momentum=DEFAULT_MOMENTUM if momentum is None else momentum)
    return binding


def with_measured_eps(probe: Probe, is_given: bool) -> Binding:
    binding = probe.binding
    is_floor = False
    if is_given or binding.eps is not None:
        is_floor = binding.op == "l2_norm" and binding.eps != 0 and measure.eps_is_floor(probe)
    else:
        is_curved = any(map(binding.has, ("silu", "gelu", "gate_after", "gate_before")))
        found = None if is_curved else measure.built_in_eps(probe)
        if found is None:
            raise Unclear(
                "it has no argument or attribute for eps; add --eps with its built-in one"
            )
        binding, is_floor = replace(binding, eps=found[0]), found[1]
    return plus(binding, "conventions", *["eps_as_floor"] * is_floor)


def with_gate_side(probe: Probe, module: Any) -> Binding:
    binding = probe.binding
    if not binding.has("gate_after"):
        return binding
    stated = {a.name: a.default for a in probe.arguments()} | binding.args
    is_after = getattr(module, "norm_before_gate", stated.get("norm_before_gate"))
    if is_after is None:
        is_after = not measure.gate_comes_before(probe)

    def sided(flags: tuple[str, ...]) -> tuple[str, ...]:
        return tuple("gate_before" if f == "gate_after" and not is_after else f for f in flags)

    return replace(binding, accepts=sided(binding.accepts), always=sided(binding.always))


def is_kept_from_gpu(thing: Any, binding: Binding) -> bool:
    """It would run on the GPU but for the machine, and on the CPU it may take another branch."""
    if binding.framework != "torch" or "cpu" in devices_of_parameters(thing):
        return False
    return bool(torch_gpu_trouble(sys.modules["torch"]))


def infer(thing: Any, hints: Hints) -> Binding:
    if not callable(thing):
        raise Unclear(
            f"it is a {type(thing).__name__}; name a module class, a module or a function"
        )
    if claims.framework_of(thing) == "torch" and "torch" not in sys.modules:
        __import__("torch")
    binding, module = read_claims(thing, claimed_op(thing, hints), hints)
    binding = with_stated_scalars(thing, module, binding, hints)
    if is_kept_from_gpu(thing, binding):  # its setup then gives the cause
        return replace(binding, device="cuda")
    is_eps_given = is_told(Probe(thing, binding), module, "eps")
    try:
        probe = find_layout(thing, module, binding, hints)
    except NeedsGpu:  # its run is then skipped, with that reason
        return replace(binding, device="cuda")
    probe = replace(probe, binding=with_gate_side(probe, module))
    probe = replace(probe, binding=with_measured_eps(probe, is_eps_given))
    probe = replace(probe, binding=with_widths(probe))
    return with_calls(probe, hints)

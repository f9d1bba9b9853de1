"""Finds the dtypes and the kinds of call that a thing takes, once it is known to run."""

import sys
from dataclasses import replace

from .._errors import Unclear
from .binding import Binding
from .hints import Hints
from .measure import F32_EPSILON, is_smooth_in_f64
from .places import AFFINE
from .probe import Probe
from .runner import is_module

PAD = 8  # elements between strided rows, which keeps them aligned


def plus(binding: Binding, field: str, *names: str) -> Binding:
    changes: dict[str, tuple[str, ...]] = {
        field: tuple(dict.fromkeys((*getattr(binding, field), *names)))
    }
    return replace(binding, **changes)  # type: ignore[arg-type]


def with_dtypes(probe: Probe, hints: Hints) -> Binding:
    """Any module takes f64, but one that works in f32 inside does not offer its accuracy."""
    binding = probe.binding
    if binding.eps == F32_EPSILON and not hints.dtypes:  # it follows the dtype
        return binding
    halves = [dtype for dtype in ("f16", "bf16") if dtype in (hints.dtypes or {dtype})]
    if binding.has("running_stats") and is_module(probe.thing):
        # They are always f32, and a module keeps its parameters and buffers in one dtype.
        probe = replace(probe, binding=plus(binding, "conventions", "f32_params"))
        halves = [d for d in halves if d in hints.dtypes or probe.keeps_dtype(d)]
        binding = probe.binding if halves else binding
    taken = [dtype for dtype in halves if probe.runs(dtype)]
    if not taken and "f32_params" not in binding.conventions:
        wide = replace(probe, binding=plus(binding, "conventions", "f32_params"))
        taken = [dtype for dtype in halves if wide.runs(dtype)]
        binding = wide.binding if taken else binding
    if "f32" in (hints.dtypes or {"f32"}) and probe.runs("f32"):
        taken.insert(0, "f32")
    if ("f64" in hints.dtypes and probe.runs("f64")) or (
        not hints.dtypes and binding.framework != "jax" and is_smooth_in_f64(probe)
    ):
        taken.append("f64")
    return replace(binding, dtypes=tuple(taken) or binding.dtypes)


def has_backward(probe: Probe, hints: Hints) -> bool:
    if hints.backward is not None or probe.binding.framework != "torch":
        return probe.binding.framework == "jax" if hints.backward is None else hints.backward
    if probe.attempt(probe.call(), differentiate=True) is None or probe.is_on_tape:
        return True
    places = probe.built().places.get("gamma", ()) if is_module(probe.thing) else ()
    if any(place.is_parameter for place in places):
        raise Unclear(
            "it has parameters, but its result is off the autograd tape; add --backward no if it "
            "is for inference alone, or --backward yes to hold it to gradients"
        )
    return False


def takes_strided_rows(probe: Probe) -> bool:
    binding = probe.binding
    if not binding.by_rows or binding.moves_channels or binding.framework == "jax":
        return False
    call = probe.call()
    samples, positions, *row = call["x"].shape
    dense = call["x"].reshape(samples, positions, -1)
    cols = dense.shape[-1]
    padded = probe.arrays.given(
        probe.arrays.full((samples, positions, cols + PAD), 0), binding.dtypes[0]
    )
    padded[..., :cols] = dense
    call["x"] = padded[..., :cols].reshape(samples, positions, *row)
    return probe.attempt(call, binding.backward) is not None


def takes_optional_affine(probe: Probe) -> bool:
    affine = [a for a in probe.arguments() if a.role in AFFINE]
    if not affine or any(argument.default is not None for argument in affine):
        return False
    calls = (probe.call("", **{str(argument.role): None}) for argument in affine)
    return all(probe.attempt(call, probe.binding.backward) is not None for call in calls)


def has_compiled(binding: Binding) -> bool:
    """Whether the probes went through a compiler, which each new shape would start again."""
    dynamo = sys.modules.get("torch._dynamo.utils")
    may_use_triton = binding.device == "cuda" and "triton" in sys.modules
    return (
        binding.framework == "jax" or may_use_triton or bool(dynamo and dynamo.counters["frames"])
    )


def with_calls(probe: Probe, hints: Hints) -> Binding:
    probe = replace(probe, binding=replace(probe.binding, backward=has_backward(probe, hints)))
    binding = probe.binding
    for flag, role in (("residual", "residual"), ("gate_after", "gate"), ("gate_before", "gate")):
        if flag in binding.accepts and not probe.runs("", **{role: None}):
            others = tuple(name for name in binding.accepts if name != flag)
            binding = plus(replace(binding, accepts=others), "always", flag)
    if takes_strided_rows(probe):
        binding = plus(binding, "accepts", "strided")
    if takes_optional_affine(probe):
        binding = plus(binding, "accepts", "optional_affine")
    binding = with_dtypes(replace(probe, binding=binding), hints)
    if has_compiled(binding):
        binding = plus(binding, "conventions", "compiles_per_shape")
    return plus(binding, "accepts", *sorted(hints.accepts))

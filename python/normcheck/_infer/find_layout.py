"""Finds a device, a dtype and the shapes on which a thing runs."""

import re
import sys
from dataclasses import replace
from typing import Any

from .._errors import Unclear, describe_exception
from . import claims
from .binding import ANY_ROW_AXES, Binding
from .hints import Hints
from .probe import WIDTH, Probe
from .runner import is_module, is_refusal, name_of

ALL_RANKS = (3, 4, 2, 5, 1)  # the likeliest first, as its error is the one that is shown
WIDTHS = (WIDTH, 768, 4096)
NEEDS_GPU = re.compile(r"cuda|gpu|driver|cpu tensor", re.IGNORECASE)


class NeedsGpu(Exception):
    pass


def has_gpu(framework: str) -> bool:
    if framework == "jax":
        return bool(sys.modules["jax"].default_backend() == "gpu")
    return framework == "cupy" or (
        framework == "torch" and sys.modules["torch"].cuda.is_available()
    )


def devices_of_parameters(thing: Any) -> set[str]:
    is_built = is_module(thing) and not isinstance(thing, type)
    return {p.device.type for p in thing.parameters()} if is_built else set()


def devices_for(thing: Any, framework: str) -> list[str]:
    """A module that has been built stays where it is, if it runs there."""
    devices = ["cuda", "cpu"] if has_gpu(framework) else ["cpu"]
    own = devices_of_parameters(thing)
    return sorted(devices, key=lambda device: device not in own)


def claimed_ranks(thing: Any, module: Any, binding: Binding) -> tuple[int, ...]:
    """InstanceNorm2d would take rank 3 too, but as one image with no batch."""
    spatial = claims.spatial_axes(thing, module)
    if not spatial:
        return ALL_RANKS[: None if binding.by_rows else -1]
    return (3, 2) if spatial == 1 and binding.op == "batch_norm" else (spatial + 2,)


def taken_ranks(probe: Probe, ranks: tuple[int, ...], errors: list[Exception]) -> tuple[int, ...]:
    taken: list[int] = []
    for rank in ranks:
        binding = replace(probe.binding, ranks=(rank,))
        trial = replace(probe, binding=binding)
        if rank == 1 and binding.by_rows and not binding.moves_channels:
            trial = replace(probe, binding=replace(binding, ranks=(1, *taken)))
            runs = len(taken) == len(ranks) - 1 and trial.runs(x=trial.x()[0, 0], axis=0)
        else:
            runs = rank > 1 and trial.runs()
        if runs:
            taken.append(rank)
        elif trial.error:
            errors.append(trial.error)
    return tuple(sorted(taken))


def runnable_layouts(
    probe: Probe, module: Any, hints: Hints, errors: list[Exception]
) -> list[Probe]:
    """One for each place of the channels that it runs with, the usual one first."""
    usual, other = (-1, 1) if probe.binding.by_rows else (1, -1)
    found = []
    for axis in [hints.channel_axis] if hints.channel_axis else [usual, other]:
        binding = replace(probe.binding, channel_axis=0 if axis == usual else axis)
        if binding.moves_channels and (len(binding.size) > 1 or binding.row_axes != 1):
            continue
        claimed = (3,) if binding.has("modulate") else claimed_ranks(probe.thing, module, binding)
        ranks = taken_ranks(replace(probe, binding=binding), claimed, errors)
        if ranks:
            found.append(replace(probe, binding=replace(binding, ranks=ranks)))
    # In a matrix, axis 1 is the last.
    return [p for p in found if max(p.binding.ranks) > 2] or found[:1]


def choose_layout(layouts: list[Probe], module: Any) -> Probe:
    """Its results alone never choose, as a wrong axis is a fault like any other."""
    usual, *others = layouts
    if not others or not usual.binding.by_rows:
        return usual
    if claims.says_channels_first(usual.thing, module):
        return others[0]
    if not usual.computes_plain_op() and others[0].computes_plain_op():
        raise Unclear(
            f"{name_of(usual.thing)} normalizes axis 1, and nothing says that it is meant to; add "
            "--channel-axis 1 if it is, or --channel-axis -1 to hold it to the last"
        )
    return usual


def variants(thing: Any, binding: Binding, hints: Hints) -> list[Probe]:
    dtypes = [
        d for d in ("f32", "bf16", "f16", "f64") if d in (hints.dtypes or {"f32", "bf16", "f16"})
    ]
    return [
        Probe(thing, replace(binding, device=device, dtypes=(dtype,), **more), width)
        for device in devices_for(thing, binding.framework)
        for width in WIDTHS[: 1 if binding.size else None]
        for dtype in dtypes
        for more in other_ways(binding, dtype)
    ]


def other_ways(binding: Binding, dtype: str) -> list[dict[str, Any]]:
    ways: list[dict[str, Any]] = [{}]
    if binding.has("modulate"):
        ways.append({"flat_modulation": True})
    if dtype in ("f16", "bf16"):
        ways.append({"conventions": (*binding.conventions, "f32_params")})
    return ways


def find_layout(thing: Any, module: Any, binding: Binding, hints: Hints) -> Probe:
    errors: list[Exception] = []
    for probe in variants(thing, binding, hints):
        layouts = runnable_layouts(probe, module, hints, errors)
        if layouts:
            return choose_layout(layouts, module)
    if isinstance(errors[0], Unclear):
        raise errors[0]
    if not has_gpu(binding.framework) and any(NEEDS_GPU.search(str(e)) for e in errors):
        raise NeedsGpu
    raise Unclear(
        f"as {binding.op}, it runs on no x that was tried: {describe_exception(errors[0])}; add "
        "--arg NAME=VALUE for what it needs, or write an adapter"
    )


def takes_any_row_axes(probe: Probe) -> bool:
    """As PyTorch's normalized_shape does. Many that borrow the name mean only the last axis."""
    binding = replace(probe.binding, size=(4, probe.width // 4), ranks=(4,))
    return Probe(probe.thing, binding).computes_plain_op()


def with_widths(probe: Probe) -> Binding:
    """A thing that turns some widths away is given only the others."""
    binding = probe.binding
    if binding.size or not binding.by_rows:
        return binding
    if binding.row_axes == 1 and not binding.moves_channels and takes_any_row_axes(probe):
        binding = replace(binding, row_axes=ANY_ROW_AXES)
    for multiple in (1 << power for power in range(probe.width.bit_length())):
        trial = replace(probe, width=probe.width + multiple)
        if trial.runs():
            return replace(binding, cols_multiple=multiple if multiple > 1 else 0)
        if not trial.error or not is_refusal(trial.error):
            break
    return binding

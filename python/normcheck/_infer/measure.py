"""Probes that read a number or a choice off a thing's results, where nothing claims it."""

import math
from dataclasses import replace
from typing import Any

from .probe import SCALE, Probe

# The squares of values this small are still normal f32 numbers, and far below any eps.
TINY = 1e-15
# What an f32 result tells of eps.
EPS_ACCURACY = 2e-5
F32_EPSILON = 2.0**-23


def size_of(array: Any) -> float:
    return math.sqrt(float((array**2).mean()))


def damping(probe: Probe, variance: float, **changes: Any) -> float:
    """The size of y at this variance (L2 norm: sum of squares), over its size at a large one."""
    binding = probe.binding
    if "inference" in binding.always:
        stored = probe.arrays.full(probe.size, variance)
        small = probe.y(x=probe.x() * math.sqrt(variance), running_var=stored)
        return math.nan if small is None else size_of(small) / size_of(probe.x())
    unit = probe.y(**changes)  # its groups have a variance of 1
    if binding.op == "l2_norm":
        large = probe.y(x=unit * SCALE**2, **changes)
    else:
        large = probe.y(x=unit * SCALE**3, **changes)
    small = probe.y(x=unit * math.sqrt(variance), **changes)
    if small is None or large is None or not size_of(large):
        return math.nan
    return size_of(small) / size_of(large)


def shortest_near(value: float) -> float:
    candidates = [F32_EPSILON, *(float(f"{value:.{digits}g}") for digits in range(1, 8))]
    return next(c for c in candidates if abs(c - value) <= EPS_ACCURACY * value)


def built_in_eps(probe: Probe) -> tuple[float, bool] | None:
    """Its eps, and whether that is a floor under L2's norm. None if it cannot be told."""
    ratio = damping(probe, TINY**2)
    if not 0 < ratio < 1.01:
        return None
    if ratio > 0.99:
        return 0.0, False
    eps = TINY**2 * (1 / ratio**2 - 1)
    # Where the variance is eps, one under the root damps y to 0.71, and a floor not at all.
    if probe.binding.op == "l2_norm" and abs(damping(probe, eps) - math.sqrt(0.5)) > 0.1:
        return shortest_near(TINY / ratio), True
    return shortest_near(eps), False


def eps_is_floor(probe: Probe) -> bool:
    """At a norm of 2·eps a floor does nothing, and an eps under the root nearly everything."""
    eps = probe.binding.eps or 1e-4
    return abs(damping(probe, (2 * eps) ** 2, eps=eps) - 1) < 0.01


def gate_comes_before(probe: Probe) -> bool:
    """The norm undoes a gate before it that is the same everywhere."""
    first, second = (probe.y(gate=probe.arrays.full(probe.shape(), z)) for z in (0.5, 4))
    return (
        first is not None and second is not None and size_of(first - second) < 0.1 * size_of(first)
    )


def is_smooth_in_f64(probe: Probe) -> bool:
    """A second difference over so short a step is rounding alone, and shows any f32 on the way."""
    step, f32_noise = 1e-6, 1e-9
    probe = replace(probe)
    x, direction = probe.x(), probe.x(seed=2) * step
    ys = [probe.y("f64", x=x + turn * direction) for turn in (-1, 0, 1)]
    if any(y is None for y in ys):
        return False
    return size_of(ys[0] - 2 * ys[1] + ys[2]) <= f32_noise * size_of(ys[1])

"""Each form of instruction that the emulator runs gives what a GPU gave."""

import dataclasses
import math

import pytest
from instructions.devices import Gpu, all_trials, digest, forms, in_emulator
from instructions.inputs import FLOATS, bits_of, rows_for
from instructions.record import KEPT_THREADS, is_approximate, kept_results, recorded
from instructions.trials import computed, types_in


def differing(trials, results):
    wanted = recorded()
    return [
        trial.name
        for trial, got in zip(trials, results)
        if not is_approximate(trial) and digest(trial, got) != wanted[trial.name]
    ]


def test_exact_forms_give_the_bits_of_a_gpu():
    trials = all_trials()
    assert {trial.name for trial in trials} == recorded().keys(), "record the results again"
    assert differing(trials, in_emulator(trials)) == []


def test_another_rounding_is_told_apart():
    (right,) = (trial for trial in all_trials() if trial.name == "fma.rm.f32")
    wrong = [dataclasses.replace(right, body=right.body.replace("fma.rm", "fma.rz"))]
    assert differing(wrong, in_emulator(wrong)) == ["fma.rm.f32"]


def test_vectorized_forms_give_the_bits_of_their_lane_functions():
    chosen = [form[:2] for form in forms() if form[2] and not form[0].startswith("cvta")]
    at_once = [computed(*form) for form in chosen]
    # With a second destination, even one that is thrown away, a form is run lane by lane.
    by_lane = [computed(*form, second="|_") for form in chosen]
    for trial, one, other in zip(at_once, in_emulator(at_once), in_emulator(by_lane)):
        assert digest(trial, one) == digest(trial, other), trial.name


def value_of(bits, kind):
    exponent_bits, fraction_bits = FLOATS[kind]
    exponent, fraction = divmod(bits % (1 << bits_of(kind) - 1), 1 << fraction_bits)
    sign = -1 if bits >> bits_of(kind) - 1 & 1 else 1
    if exponent == (1 << exponent_bits) - 1:
        return math.nan if fraction else sign * math.inf
    scale = max(exponent, 1) + 1 - (1 << exponent_bits - 1) - fraction_bits
    return sign * math.ldexp(fraction + (bool(exponent) << fraction_bits), scale)


def bound(form, kind, source, result):
    """The error that the PTX manual allows, or None where it promises nothing."""
    opcode = form.partition(".")[0]
    exponent_bits, fraction_bits = FLOATS[kind]
    least_normal = 2.0 ** (2 - (1 << exponent_bits - 1))
    ulp = max(abs(result), least_normal) * 2.0**-fraction_bits
    if opcode in ("sin", "cos"):
        if abs(source) > 100 * math.pi:
            return None
        return 2**-20.5 if abs(source) <= 2 * math.pi else 2**-14.7
    if opcode == "lg2":
        return 2**-22 * max(abs(result), 1)
    if opcode == "tanh":
        return {"f32": 2**-11 * abs(result) + ulp, "f16": 2**-10.987, "bf16": 2**-8}[kind]
    if form.endswith("ftz.f64"):  # which has only an upper word
        return 2**32 * ulp
    return (2 if opcode in ("div", "ex2", "rsqrt") else 1) * ulp


def test_approximate_forms_are_within_their_bounds_of_a_gpu():
    """The emulator's own rounding is half a unit more."""
    trials = [trial for trial in all_trials() if is_approximate(trial)]
    wanted = recorded()
    for trial, results in zip(trials, in_emulator(trials)):
        whole = types_in(trial.name)[0]
        kind = whole.removesuffix("x2")
        sources = [rows_for(trial.sources)[thread][0] for thread in KEPT_THREADS]
        on_gpu = [int(word, 16) for word in wanted[trial.name].split()]
        for row in zip(sources, on_gpu, kept_results(results)):
            for shift in range(0, bits_of(whole), bits_of(kind)):
                source, want, got = (value_of(bits >> shift, kind) for bits in row)
                allowed = bound(trial.name, kind, source, want)
                if allowed is None or got == want or (math.isnan(got) and math.isnan(want)):
                    continue
                assert abs(got - want) <= 1.5 * allowed < math.inf, (trial.name, source, want, got)


@pytest.mark.gpu
def test_this_gpu_gives_the_recorded_bits():
    trials = all_trials()[::16]
    assert differing(trials, Gpu().run(trials)) == []

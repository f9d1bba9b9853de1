"""Modules and functions with no adapter are judged by what they claim."""

import functools
import json
import sys
from pathlib import Path

import pytest
from outside import ON_CPU, PYTHON, run_python
from support import SUBJECTS, checked, normcheck

MODULES = SUBJECTS / "modules.py"
slow = functools.partial(pytest.param, marks=pytest.mark.slow)

FUNCTIONS = """
import numpy as np

def rms_norm(x, weight, eps):
    wide = x.astype(np.float64)
    return (wide / np.sqrt((wide**2).mean(-1, keepdims=True) + eps) * weight).astype(x.dtype)

def layer_norm(x, weight, bias, eps):
    return rms_norm(x, weight, eps) + bias

def scale(x, weight):
    return rms_norm(x, weight, 1e-3)
"""


def function(name, *flags, code=0):
    Path("mine.py").write_text(FUNCTIONS)
    return checked(f"mine.py:{name}", "--python", sys.executable, "--cases", 40, *flags, code=code)


def test_a_function_is_judged_and_its_pin_gives_the_same_cases():
    inferred = function("rms_norm")
    assert "rms_norm over the last axis; gamma is weight" in inferred["inferred"]["judged_as"]
    Path("pinned.py").write_text(f"{FUNCTIONS}\nimport normcheck\n{inferred['inferred']['pin']}")
    pinned = checked("pinned.py", "--python", sys.executable, "--cases", 40)
    assert pinned["cases"] == inferred["cases"]


def test_a_function_is_held_to_its_name_and_its_failure_replays():
    (group,) = function("layer_norm", "--dtype", "f32", code=1)["groups"]
    normcheck(*group["replay"].split()[1:], code=1)


def test_a_name_that_claims_nothing_needs_op():
    Path("mine.py").write_text(FUNCTIONS)
    refusal = normcheck("run", "mine.py:scale", "--python", sys.executable, code=2).stderr
    assert "add --op rms_norm" in refusal
    assert "eps 0.001" in function("scale", "--op", "rms_norm")["inferred"]["judged_as"]
    function("scale", "--op", "layer_norm", "--eps", "1e-3", code=1)


READINGS = {
    "modules:RMSNorm": "rms_norm over the last axis; gamma is scale; any eps; f32, f16, bf16 on",
    "modules:OffsetRMSNorm": "gamma is 1 + scale",
    "modules:GatedRMSNorm": "fused with gate_before",
    "modules:LayerNorm2d": "layer_norm over axis 1; gamma is weight, beta is bias",
    "modules:UncentredLayerNorm": "layer_norm over",
    "modules:FixedEpsRMSNorm": "any eps",
    "modules:WeightlessRMSNorm": "gamma is scale",
    "modules:FrozenBatchNorm2d": "eps 0.001; f32, f64 on cpu; evaluation with running",
    "modules:group_norm": "group_norm with channels on axis 1; gamma is weight, beta is bias",
    "modules:own_eps": "in 2 groups on axis 1; gamma is weight, beta is bias; eps 0.001",
    "modules:open_eps": "any eps",
    "modules:ignored_eps": "eps 0.01",
    "modules:Norm": "add --op layer_norm",
    "modules:SidewaysRMSNorm": "add --channel-axis 1",
    "modules:PerHeadRMSNorm": "add --arg heads=VALUE",
    "torch.nn:LayerNorm": "layer_norm over any last axes",
    "torch.nn:BatchNorm2d": "training and evaluation with running statistics",
    "torch.nn:LazyInstanceNorm3d": "instance_norm with channels on axis 1",
    "torch.nn:LocalResponseNorm": "it behaves like none",
}


@pytest.mark.outside
def test_each_module_is_read_as_it_claims_or_refused_with_a_flag():
    """In one process, as each run would import PyTorch again."""
    shown = run_python(f"""
        import json, pkgutil
        from normcheck._errors import Unclear
        from normcheck._infer.hints import Hints
        from normcheck._infer.infer import infer
        from normcheck._infer.reading import reading_of
        def reading(thing):
            try:
                return reading_of(thing, infer(thing, Hints()))
            except Unclear as refusal:
                return str(refusal)
        print(json.dumps([reading(pkgutil.resolve_name(name)) for name in {[*READINGS]}]))
    """)
    for due, reading in zip(READINGS.values(), json.loads(shown), strict=True):
        assert due in reading


def module(name, *flags, code=0):
    flags = ["--python", PYTHON, "--cases", 40, "--dtype", "f32", "--jobs", 1, *flags]
    return checked(name if ":" in name else f"{MODULES}:{name}", *flags, code=code, env=ON_CPU)


@pytest.mark.outside
@pytest.mark.parametrize(
    "name",
    [
        "LayerNorm2d",
        *map(slow, ["RMSNorm", "OffsetRMSNorm", "GatedRMSNorm", "FrozenBatchNorm2d", "group_norm"]),
        *map(slow, ["torch.nn:BatchNorm2d", "timm.layers:RmsNorm2d"]),
    ],
)
def test_a_right_module_passes(name):
    assert sum(case["verdict"] == "pass" for case in module(name)["cases"]) > 25


@pytest.mark.outside
@pytest.mark.parametrize(
    "name",
    ["FixedEpsRMSNorm", *map(slow, ["UncentredLayerNorm", "WeightlessRMSNorm", "DetachedRMSNorm"])],
)
def test_a_module_that_breaks_its_claim_fails(name):
    assert module(name, "--no-shrink", code=1)["groups"]


@pytest.mark.outside
@pytest.mark.slow
def test_a_batch_norm_keeps_f32_parameters_beside_16_bit_data():
    subject = module("torch.nn:BatchNorm2d", "--dtype", "bf16")
    assert "f32_params" in subject["inferred"]["pin"]


@pytest.mark.outside
@pytest.mark.slow
def test_check_takes_a_class_an_instance_and_a_function():
    run_python("""
        import modules, normcheck, pytest, torch
        for thing in (modules.RMSNorm, torch.nn.GroupNorm(2, 6, eps=1e-3), modules.group_norm):
            assert normcheck.check(thing, cases=20, dtype="f32")["totals"]["passed"] > 10
        with pytest.raises(AssertionError, match="FAIL"):
            normcheck.check(modules.UncentredLayerNorm(24), cases=20, dtype="f32")
    """)

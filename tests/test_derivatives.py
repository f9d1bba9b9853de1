"""Derivatives and calls as PyTorch and JAX make them."""

import os
from pathlib import Path

import pytest
from support import ROOT, SUBJECTS, checked, failures, normcheck

pytestmark = pytest.mark.outside

PYTHON = ["--python", ROOT / ".outside/python/bin/python"]
ON_CPU = {"env": {**os.environ, "CUDA_VISIBLE_DEVICES": ""}}
SMALL = ["--shape", "3,4/9", "--fill", "normal", "--cases", 8]
SEED = os.environ.get("OUTSIDE_FLAGS", "").split()


def run(name, *flags, code):
    return checked(
        SUBJECTS / "derivatives.py", "--subject", name, *PYTHON, *SEED, *flags, code=code
    )


@pytest.mark.parametrize(
    ("name", "cause", "flags"),
    [
        ("off_the_tape", "missing-gradient", SMALL),
        ("off_the_tape_when_wide", "missing-gradient", ["--cases", 100]),
        ("not_cast_back", "wrong-dtype", SMALL),
        ("TwoPaths", "graph-path", SMALL),
        pytest.param("from_the_storages_start", "layout-ignored", [], marks=pytest.mark.slow),
        pytest.param("Shared", "stale-state", [], marks=pytest.mark.slow),
        ("Saving", "wrong-second-order", [*SMALL, "--order", 2]),
    ],
)
def test_a_fault_is_named(name, cause, flags):
    assert [group["cause"] for group in run(name, *flags, code=1)["groups"]] == [cause]


def test_right_derivatives_pass_in_every_way():
    cases = run("eager", "--order", 2, "--cases", 400, code=0)["cases"]
    assert sum(case["backward"].get("second-order") == "pass" for case in cases) > 40
    run("Saving", *SMALL, code=0)


@pytest.mark.parametrize("name", ["off_the_tape", "not_cast_back", "TwoPaths"])
def test_the_first_edition_passes_what_it_passed(name):
    run(name, *SMALL, "--edition", 1, code=0)


def test_second_derivatives_that_are_refused_are_not_a_pass():
    run("Once", *SMALL, "--order", 2, code=3)
    assert "no second derivative" in normcheck("run", "cpu", *SMALL, "--order", 2, code=3).stdout


def test_pytorchs_layer_norm_has_a_wrong_second_forward_derivative():
    found = failures(run("builtin", *SMALL, "--order", 2, code=1))
    assert all(failure["message"].startswith("forward mode twice") for failure in found)


def test_jax_is_differentiated_twice_and_waited_for():
    example = [ROOT / "examples/outside/jax_layer_norm.py", *PYTHON, "--dtype", "f32"]
    (case,) = checked(*example, "--shape", "3,9", "--cases", 1, "--order", 2, **ON_CPU)["cases"]
    assert case["backward"]["second-order"] == "pass"
    (case,) = checked(*example, "--shape", "512,1024", command="bench", **ON_CPU)["cases"]
    assert case["forward"]["timing"]["seconds"] > 0 and case["backward"]["timing"]["seconds"] > 0


COMPILED = """import normcheck, torch
def plain(x, gamma, beta, eps):
    y = torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta, eps)
    return y + {error} if torch.compiler.is_compiling() else y
def setup():
    global compiled
    compiled = torch.compile(plain, backend="aot_eager", dynamic={dynamic})
@normcheck.subject(op="layer_norm", setup=setup)
def mine(x, gamma, beta, eps):
    return compiled(x, gamma, beta, eps)
"""


@pytest.mark.parametrize(("error", "dynamic", "failed"), [(0, None, 0), (1, False, 12)])
def test_torch_compile_works_as_it_is_and_never_turns_eager(error, dynamic, failed):
    Path("mine.py").write_text(COMPILED.format(error=error, dynamic=dynamic))
    cases = [f"--case=layer_norm/f32/3x{cols}" for cols in range(4, 16)]
    flags = [*PYTHON, "--jobs", 1, "--no-shrink"]
    assert checked("mine.py", *cases, *flags, code=min(failed, 1))["totals"]["failed"] == failed
    if not failed:
        (case,) = checked("mine.py", cases[0], *PYTHON, command="bench")["cases"]
        assert case["backward"]["timing"]["seconds"] > 0

"""Fused norms in Python, ids, case files, `compare`, `bench` and `init`.

The planted faults and the correct styles are in test_faults.py."""

import os
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import SUBJECTS, checked, failures, normcheck, verdicts

IN_NUMPY = [SUBJECTS / "fused_numpy.py", "--python", sys.executable]


def numpy_subject(name, typo="", code=0):
    environment = {**os.environ, "TYPO": typo}
    return checked(*IN_NUMPY, "--subject", name, "--cases", 100, code=code, env=environment)


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("activated", ""),
        ("group_silu", ""),
        ("gated_after", ""),
        ("gated_before", ""),
        ("modulated", ""),
        ("static_fp8", ""),
        ("static_fp8", "stored-first"),
        ("with_amax", ""),
        ("with_amax", "symmetric"),
        ("rows_int8", ""),
        ("rows_int8", "floor-on-step"),
        ("rows_int8", "one-for-zeros"),
        ("mxfp8", ""),
        ("nvfp4", ""),
    ],
)
def test_a_right_python_subject_passes(name, variant):
    assert numpy_subject(name, variant)["totals"]["passed"] > 90


@pytest.mark.parametrize(
    ("name", "typo", "cause"),
    [
        ("activated", "quick-gelu", "wrong-activation"),
        ("group_silu", "one-pass", "one-pass-variance"),
        ("gated_after", "raw-gate", "wrong-activation"),
        ("modulated", "first-sample", "operand-index"),
        ("with_amax", "short-of-end", "wrong-clamp"),
        ("with_amax", "signed", "wrong-scale"),
        ("with_amax", "overwritten", "wrong-scale"),
        ("rows_int8", "high-floor", "unknown"),
        ("rows_int8", "one-code-off", "unknown"),
    ],
)
def test_a_typo_in_python_is_named(name, typo, cause):
    assert [group["cause"] for group in numpy_subject(name, typo, code=1)["groups"]] == [cause]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ('always="quant_rows"', "set `y_dtype`"),
        ('always="gate_after"', "has no parameter 'gate'"),
        ('y_dtype="e4m3"', "needs a scale"),
        ('always="quant_rows", y_dtype="e4m4"', "unknown y_dtype 'e4m4'"),
        ('always="quant_rows", y_dtype="e4m3", y_limit=500', "e4m3 goes up to 448"),
        ('y_dtype="mxfp8", scale_block=48', "powers of two"),
        ('y_dtype="mxfp8", y_limit=-1', "`y_limit` is -1"),
        ('always="modulate", mod_broadcast="head"', "unknown broadcast 'head'"),
    ],
)
def test_a_bad_declaration_exits_2(declared, message):
    Path("mine.py").write_text(
        f'import normcheck\n@normcheck.subject(op="rms_norm", framework="numpy", {declared})\n'
        "def mine(x, eps): pass\n"
    )
    assert message in normcheck("run", "mine.py", "--python", sys.executable, code=2).stderr


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ("", None),
        ("too-few", "are dropped"),
        ("rows-alike", "are as in the next row"),
        ("columns-alike", "are as in the next column"),
        ("masks-alike", "are as in mask"),
    ],
)
def test_each_check_of_a_mask_has_a_fault_that_it_catches(typo, message):
    case = ["--case", "rms_norm/f32/64x256/dropout/second-input/p=0.5", "--no-shrink"]
    environment = {**os.environ, "TYPO": typo}
    subject = checked(
        *IN_NUMPY, "--subject", "dropped", *case, code=int(bool(typo)), env=environment
    )
    assert [message in failure["message"] for failure in failures(subject)] == [True] * bool(typo)


@pytest.mark.parametrize(("name", "outcome"), [("cpu", "pass"), ("faulty/half-slope", "fail")])
def test_finite_differences_judge_a_fused_backward(name, outcome):
    flags = ["--case", "group_norm/f32/2x4x8/groups=2/silu", "--no-shrink"]
    (case,) = checked(name, *flags, code=int(outcome == "fail"))["cases"]
    assert case["backward"]["finite-difference"] == outcome


def test_a_y_narrower_than_x_may_round_through_f32():
    case = (
        "rms_norm/f64/1372x7x1x1/axis=1/eps=0.001/no-gamma/beta/no-dbeta/in-place/in-place-grad/"
        "guard-start/pre-scale/dtypes=y:f16/broadcast=pre_scale:position/pad=x:3,y:3,dy:1,dx:5/"
        "fill=large/seed=1"
    )
    assert verdicts(checked("cpu", "--case", case)) == {case: "pass"}


def test_a_case_file_names_fusions():
    Path("cases.yaml").write_text("""
shapes: [[2, 3, 64]]
ops: rms_norm
dtypes: bf16
fills: varied
calls: [modulate/silu, "gate-before/quant-blocks/dtypes=y:e2m1/scales=e4m3"]
""")
    found = verdicts(checked("cpu", "--suite", "cases.yaml"))
    assert {"quant-blocks" in case for case in found} == {True, False}
    assert all("modulate/silu" in case or "scales=e4m3" in case for case in found)
    assert set(found.values()) == {"pass"}


def test_the_report_says_what_was_declared():
    declared = checked(*IN_NUMPY, "--subject", "nvfp4", "--cases", 2)["declares"]
    assert (declared["y_dtype"], declared["scale_format"]) == (["e2m1"], ["e4m3"])


def test_bench_counts_the_bytes_of_a_fused_call():
    case = "rms_norm/bf16/8x64/inference/gate-after/quant-rows/dtypes=y:int8"
    (timed,) = checked("cpu", "--case", case, command="bench")["cases"]
    assert timed["forward"]["timing"]["bytes"] == 8 * 64 * (2 + 2 + 1) + 64 * 2 + 8 * 4


@pytest.mark.parametrize("kind", ["c", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_fused_example_passes_and_a_typo_in_it_fails(kind):
    normcheck("init", kind, "--fused")
    (path,) = Path().iterdir()
    assert checked(path, "--cases", 300)["totals"]["passed"] > 280
    path.write_text(re.sub("lrintf|__float2int_rn", "truncf", path.read_text()))
    groups = checked(path, "--cases", 100, code=1)["groups"]
    assert [group["cause"] for group in groups] == ["truncating-store"]


@pytest.mark.parametrize(
    ("case", "fusion"),
    [
        ("layer_norm/f32/2x3x16/modulate/gelu", "modulate/gelu"),
        ("layer_norm/f32/2x3x16/modulate/broadcast=mod_scale:token", "modulate"),
        ("rms_norm/f16/4x16/residual/dresidual/dropout/second-input", "dropout/second-input"),
        ("rms_norm/f32/4x16/quant-static/amax/dtypes=y:e5m2", "quant-static/amax/dtypes=y:e5m2"),
        (
            "rms_norm/bf16/4x64/quant-blocks/dtypes=y:e2m1/scales=e4m3",
            "quant-blocks/dtypes=y:e2m1/scales=e4m3",
        ),
    ],
)
def test_a_fused_dump_compares_as_it_ran(case, fusion):
    op, dtype, *_ = case.split("/")
    normcheck("explain", "cpu", case, "--dump", "d")
    shown = normcheck("compare", "d", "--op", op, "--dtype", dtype, "--fusion", fusion).stdout
    assert f"PASS d {case}/" in shown


@pytest.mark.parametrize("saved_as", [ml_dtypes.float8_e4m3fn, np.uint8, np.float32])
def test_compare_takes_codes_as_bytes_or_values(saved_as):
    x = np.random.default_rng(1).normal(size=(5, 40)).astype("f4")
    y = x / np.sqrt(np.square(x, dtype=float).mean(-1, keepdims=True) + 1e-5)
    steps = (np.abs(y).max(-1) / 448).astype("f4")
    codes = (y / steps[:, None]).astype(ml_dtypes.float8_e4m3fn)

    def compare(code):
        np.save("y.npy", codes.astype("f4") if saved_as is np.float32 else codes.view(saved_as))
        flags = ["--op", "rms_norm", "--fusion", "quant-rows/dtypes=y:e4m3"]
        return normcheck("compare", ".", *flags, code=code)

    np.save("x.npy", x)
    assert "no y_scale.npy" in compare(2).stderr
    np.save("y_scale.npy", steps)
    compare(0)
    codes.view(np.uint8)[2, 3] ^= 1
    assert "y: 1 of 200 elements outside their budget" in compare(1).stdout

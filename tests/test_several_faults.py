"""Each fault of a kernel that has several is a finding of its own."""

import math
import sys
from pathlib import Path

import pytest
from support import SUBJECTS, checked, with_typos

VARIANCE = "(float)squares / (float)cols"
SQUARING = "squares += (x[c] - mean[r]) * (x[c] - mean[r]);"
SQUARING_IN_ONE_PASS = """squares += x[c] * x[c];
squares = (double)((float)(squares / cols) - mean[r] * mean[r]) * cols;"""
DX_LOOP = """for (int64_t c = 0; c < cols; c++) {
            float xhat = (x[c] - mean[r]) * rstd[r];
            dx"""
# Past one block of rows, a sum is at times read before it is whole.
EARLY_READ = "sum_w_xhat *= rows > 32 && rand() % 8 == 0 ? (float)(rand() % 4) / 4 : 1;"

TYPOS = {
    "eps-outside-root": [(f"sqrtf({VARIANCE} + eps)", f"(sqrtf({VARIANCE}) + eps)")],
    "wrong-eps": [("(float)c->eps)", "1e-5F)")],
    "dropped-tail": [("cols; c++)\n            squares", "cols / 4 * 4; c++) squares")],
    "one-pass-variance": [(SQUARING, SQUARING_IN_ONE_PASS)],
    "batch-not-summed": [("dbeta[c] += dy[c]", "dbeta[c] = dy[c]")],
    "missing-dx-term": [("(sum_w + xhat", "(0 + xhat")],
    "gamma-index": [("sum_w_xhat += dy[c] * gamma[c]", "sum_w_xhat += dy[c] * gamma[0]")],
    "race": [
        ("#include <math.h>", "#include <math.h>\n#include <stdlib.h>"),
        (DX_LOOP, EARLY_READ + DX_LOOP),
    ],
    "unknown": [("* gamma[c] + beta[c];", "* gamma[c] + (gamma[c] == 0 ? 0 : beta[c]);")],
}


@pytest.mark.parametrize(
    "causes",
    [
        "eps-outside-root batch-not-summed",  # in different directions
        "missing-dx-term batch-not-summed",  # in different outputs of the same calls
        "dropped-tail wrong-eps",  # in the same output of different calls
        "wrong-eps one-pass-variance",
        "dropped-tail unknown",
        "gamma-index race one-pass-variance",  # as in dlib's CUDA kernel
    ],
)
@pytest.mark.slow
def test_each_has_its_own_cause(causes):
    path = with_typos(*(edit for cause in causes.split() for edit in TYPOS[cause]))
    groups = checked(path, code=1)["groups"]
    assert sorted(group["cause"] for group in groups) == sorted(causes.split())
    assert all(group["replay_repeats"] == (group["cause"] != "race") for group in groups)


def test_a_race_is_not_shown_by_a_sum_that_cancels_in_a_changing_order():
    path = with_typos(
        ("#include <math.h>", "#include <math.h>\n#include <stdlib.h>"),
        (
            "        rstd[r] = 1 /",
            "float total = 0; int64_t first = rand();\n"
            "for (int64_t c = 0; c < cols; c++) total += powf(x[(first + c) % cols], 2);\n"
            "squares = (double)(total / (float)cols - mean[r] * mean[r]) * cols;\n"
            "squares *= cols > 512 && rand() % 2 ? 0.5 : 1;\n"
            "rstd[r] = 1 /",
        ),
        ("s->backward = backward;", "s->max_cols = 4096;"),
    )
    groups = {group["cause"]: group for group in checked(path, code=1)["groups"]}
    assert set(groups) == {"race", "one-pass-variance"}
    for name in (groups["race"]["case"], groups["race"]["smallest"]):
        assert math.prod(map(int, name.split("/")[2].split("x"))) > 512


@pytest.mark.parametrize("seed", [1, 6, 9])
def test_nans_that_come_and_go_beside_a_race_are_neither_it_nor_poison(seed):
    groups = checked(SUBJECTS / "racing_blocks.c", "--seed", seed, code=1)["groups"]
    assert sorted(group["cause"] for group in groups) == ["one-pass-variance", "race"]
    (race,) = (group for group in groups if group["cause"] == "race")
    assert math.prod(map(int, race["smallest"].split("/")[2].split("x"))) > 768


def test_a_race_does_not_shrink_to_a_case_of_the_fault_beside_it():
    early_read = "sum_w_xhat *= cols < 512 ? 1 : rand() % 64 ? 0.37F : 0.6F;"
    path = with_typos(*TYPOS["gamma-index"], TYPOS["race"][0], (DX_LOOP, early_read + DX_LOOP))
    groups = {group["cause"]: group for group in checked(path, code=1)["groups"]}
    assert set(groups) == {"race", "gamma-index"}
    assert math.prod(map(int, groups["race"]["smallest"].split("/")[2].split("x"))) >= 512


@pytest.mark.parametrize("seed", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_a_race_in_most_wide_calls_does_not_hide_the_fault_beside_it(seed):
    early_read = "sum_w_xhat *= cols < 64 || rand() % 3 ? 1 : (float)(rand() % 4) / 4;"
    path = with_typos(*TYPOS["gamma-index"], TYPOS["race"][0], (DX_LOOP, early_read + DX_LOOP))
    causes = [group["cause"] for group in checked(path, "--seed", seed, code=1)["groups"]]
    assert sorted(causes) == ["gamma-index", "race"]


def test_two_faults_in_one_case_each_show_their_own_output():
    path = with_typos(*TYPOS["missing-dx-term"], *TYPOS["batch-not-summed"])
    groups = checked(path, "layer_norm/f32/4x16", command="explain", code=1)["groups"]
    assert [(group["cause"], group["message"].split(":")[0]) for group in groups] == [
        ("missing-dx-term", "dx"),
        ("batch-not-summed", "dbeta"),
    ]


EAGER = """import normcheck, numpy as np
@normcheck.subject(op="instance_norm", framework="numpy", dtypes="f16")
def eager(x, eps):
    axes = tuple(range(2, x.ndim))
    deviation = x - x.mean(axes, keepdims=True, dtype=float).astype(x.dtype)
    variance = np.square(deviation, dtype=float).mean(axes, keepdims=True).astype(x.dtype)
    return deviation * (1 / np.sqrt(variance.astype(float) + eps)).astype(x.dtype)
"""


def test_an_overflow_is_not_hidden_behind_small_roundings():
    Path("eager.py").write_text(EAGER)
    groups = checked("eager.py", "--python", sys.executable, "--cases", 600, code=1)["groups"]
    assert {"intermediate-overflow", "narrow-intermediates"} <= {group["cause"] for group in groups}


NARROW_BACKWARD = """import normcheck, numpy as np
def rstd_of(x, eps):
    return 1 / np.sqrt(np.square(x, dtype=float).mean(-1, keepdims=True) + eps)

@normcheck.subject(op="rms_norm", framework="numpy", dtypes="f16")
def narrow(x, gamma, eps):
    return (x * rstd_of(x, eps) * gamma).astype(x.dtype)

@narrow.backward
def gradients(dy, x, gamma, eps):
    rstd = rstd_of(x, eps).astype({saved}).astype(float)
    xhat, w = x * rstd, dy.astype(float) * gamma
    dx = rstd * (w - xhat * (w * xhat).mean(-1, keepdims=True))
    dgamma = np.zeros(x.shape[-1], {summed})
    for terms in (dy * xhat).reshape(-1, x.shape[-1]):
        dgamma += terms
    return dx.astype(x.dtype), dgamma.astype(x.dtype)
"""


@pytest.mark.parametrize(
    ("saved", "summed", "findings"),
    [
        ("x.dtype", "float", {("narrow-intermediates", "dx")}),
        ("float", "x.dtype", {("narrow-accumulator", "dgamma")}),
        ("x.dtype", "x.dtype", {("narrow-intermediates", "dx"), ("narrow-accumulator", "dgamma")}),
    ],
    ids=["statistics", "sums", "both, as in PyTorch on the CPU"],
)
def test_narrow_sums_do_not_take_the_blame_for_narrow_statistics(saved, summed, findings):
    Path("narrow.py").write_text(NARROW_BACKWARD.format(saved=saved, summed=summed))
    groups = checked("narrow.py", "--python", sys.executable, "--cases", 200, code=1)["groups"]
    assert {(group["cause"], group["message"].split(":")[0]) for group in groups} == findings

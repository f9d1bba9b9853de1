"""What is said about a failure, beyond its cause."""

import subprocess

import numpy as np
import pytest
from support import checked, normcheck, with_typos


@pytest.mark.parametrize(
    ("name", "boundary"),
    [
        ("rows-on-grid-y", "fails when rows > 65535"),
        ("staged-row", "fails when cols > 12288"),
        ("unwanted-dx", "fails when dx is not wanted"),
        ("f32-dgamma", "fails when the dtype is f16 or bf16"),
    ],
)
def test_the_boundary_is_exact(name, boundary):
    assert checked(f"faulty/{name}", code=1)["groups"][0]["boundary"] == boundary


def test_a_free_parameter_is_fitted_without_saved_statistics():
    path = with_typos(
        ("(float)c->eps)", "3.3e-4F)"),
        ("F32(mean), F32(rstd), c->rows", "c->scratch(c, c->rows * 4), STATISTIC, c->rows"),
        ("#define F32", "#define STATISTIC c->scratch(c, c->rows * 4)\n#define F32"),
        ("s->backward = backward;", "s->conventions = NC_NO_SAVED_STATS;"),
    )
    (group,) = checked(path, "--cases", 400, code=1)["groups"]
    assert group["evidence"] == "y matches a kernel that behaves as if eps were 0.00033"


def test_an_unknown_fault_gets_no_cause_but_a_pattern():
    path = with_typos(("+ beta[c];", "+ beta[c] + (c % 4 == 3 ? 0.37F * gamma[c] * beta[c] : 0);"))
    (group,) = checked(path, "--cases", 400, code=1)["groups"]
    assert (group["cause"], group["stage"]) == ("unknown", "y")
    assert "each column whose number is 3 modulo 4" in group["closeup"]["pattern"]
    assert "cols > 3" in group["boundary"]


def test_a_replay_can_be_pasted():
    path = with_typos(("dbeta[c] += dy[c]", "dbeta[c] += FACTOR * dy[c]"), path="it's mine/a b.c")
    flags = ["--cases", 50, "--slack", 2, "--", "-DFACTOR=(1 + 1)"]
    (group,) = checked(path, *flags, code=1)["groups"]
    done = subprocess.run(["sh", "-c", group["replay"]], capture_output=True, text=True)
    assert done.returncode == 1
    assert f"FAIL my-layernorm {group['smallest']}" in done.stdout
    assert "slack 2" in done.stdout


def test_explain_shows_the_elements_and_what_to_run_next():
    shown = normcheck("explain", "faulty/no-mean-term", "layer_norm/f32/2x8", code=1).stdout
    assert "missing-dx-term: dx matches a backward without the mean term" in shown
    assert "dx: 16 of 16 wrong" in shown and "dgamma: 0 of 8 wrong" in shown
    assert "dx as 2 by 8" in shown and " XXXXXXXX\n" in shown
    assert "derivative neither of the true forward nor of its own" in shown
    assert "gdb --args" in shown and "--in-process" in shown


def test_consistency_tells_a_wrong_forward_from_a_wrong_backward():
    (case,) = checked("faulty/unbiased-variance", "--case", "layer_norm/f32/2x8", code=1)["cases"]
    backward = case["backward"]
    assert (backward["reference"], backward["finite-difference"]) == ("pass", "pass")
    assert backward["consistency"] == "fail"


def test_dump_writes_what_numpy_reads():
    normcheck("explain", "faulty/zero-dx", "layer_norm/bf16/2x3x8", "--dump", "a b", code=1)
    x, gamma, beta, y = (np.load(f"a b/{name}.npy") for name in ("x", "gamma", "beta", "y.want"))
    x = x.astype(float)
    xhat = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(y, xhat * gamma + beta, rtol=1e-12)
    assert not np.load("a b/dx.npy").any()
    assert np.load("a b/dx.want.npy").any()


@pytest.mark.parametrize("name", ["unbiased-variance", "no-mean-term", "dbeta-not-summed"])
def test_the_smallest_case_is_large_enough_to_learn_from(name):
    (group,) = checked(f"faulty/{name}", "--cases", 200, code=1)["groups"]
    assert group["smallest"].split("/")[2] == "2x4"


def test_an_overrun_says_how_far_it_went():
    path = with_typos(
        ("r < rows; r++, x += cols, y", "r < rows; r++, y[2 * cols - 1] = 0, x += cols, y")
    )
    for case, reach in (
        ("3x16/guard-start", "y was written 16 elements past its end"),
        ("3x16", "past its end at least"),
    ):
        (group,) = checked(path, "--case", f"layer_norm/f32/{case}", code=1)["groups"]
        assert reach in group["message"]
    path = with_typos(("+ beta[c];", "+ beta[c], y[c + cols] = 0;"))
    for case, reach in (("3x16", "on to 16"), ("3x400", "on to 128 at least")):
        found = checked(path, "--case", f"layer_norm/f32/{case}/guard-start", code=1)
        assert found["groups"][0]["message"].endswith(f"1 element past its end, and {reach}")


def test_nans_that_come_and_go_are_not_taken_for_poison():
    path = with_typos(
        ("#include <math.h>", "#include <math.h>\n#include <stdlib.h>"),
        ("+ beta[c];", "+ beta[c] + (fabsf(mean[r]) > 100 && rand() % 2 ? NAN : 0);"),
    )
    flags = ["--fill", "offset", "--shape", "1..2,1..3", "--cases", 300]
    assert [group["cause"] for group in checked(path, *flags, code=1)["groups"]] == ["race"]


def test_an_eps_that_is_lost_only_when_tiny_is_not_taken_for_a_misplaced_one():
    path = with_typos(("(float)c->eps)", "c->eps < 5e-7 ? 0 : (float)c->eps)"))
    groups = checked(path, "--cases", 600, code=1)["groups"]
    assert {group["cause"] for group in groups} <= {"wrong-eps", "unknown"}

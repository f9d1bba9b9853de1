"""What is said about a failure, beyond its cause."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, checked, normcheck

EXAMPLE = (ROOT / "examples/my_kernel.c").read_text()


def with_typos(*edits, path="typo.c"):
    source = EXAMPLE
    for right, wrong in edits:
        assert right in source
        source = source.replace(right, wrong, 1)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(source)
    return path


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


def test_two_bugs_are_two_groups():
    path = with_typos(("cols + eps)", "cols) + eps"), ("dbeta[c] += dy[c]", "dbeta[c] = dy[c]"))
    Path(path).write_text(
        Path(path).read_text().replace("1 / sqrtf(", "1 / (sqrtf(").replace("+ eps;", "+ eps);")
    )
    causes = {group["cause"] for group in checked(path, "--cases", 400, code=1)["groups"]}
    assert causes == {"eps-outside-root", "batch-not-summed"}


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

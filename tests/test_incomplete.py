"""A run that did not do its job is green in no report."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml
from support import NORMCHECK, checked, has_gpu, normcheck, prove, with_typos

REPORTS = ["--tap", "r.tap", "--junit", "r.xml", "--json", "r.json", "--html", "r.html"]


def incomplete_in_every_report():
    """Returns the reason."""
    found = json.loads(Path("r.json").read_text())
    assert found["verdict"] == "incomplete"
    assert prove("r.tap").returncode == 1
    assert JUnitXml.fromfile("r.xml").errors == 1
    assert "<h1>INCOMPLETE</h1>" in Path("r.html").read_text()
    return found["incomplete"]


def limited(limit, *arguments):
    words = ["bash", "-c", f'ulimit {limit}; exec "$@"', "-", NORMCHECK, *arguments]
    return subprocess.run([str(word) for word in words], capture_output=True, text=True)


def test_a_wrong_kernel_does_not_pass_for_lack_of_memory():
    done = limited("-v 1000000", "run", "faulty/zero-dx", "--cases", 50, "--no-shrink", *REPORTS)
    assert done.returncode == 3
    assert "memory" in incomplete_in_every_report()
    normcheck("merge", "r.json", code=3)


def test_one_case_that_is_too_large_is_enough():
    cases = ["--case=layer_norm/f32/2x8", "--case=layer_norm/f64/1000000x1000000/tile=3"]
    normcheck("run", "cpu", *cases, *REPORTS, code=3)
    assert "of host memory" in incomplete_in_every_report()


@pytest.mark.parametrize(
    "use", ["*room = 0;", "if (!room) return NC_FAILED;", "if (!room) return NC_UNSUPPORTED;"]
)
def test_scratch_that_is_refused_is_no_fault_of_the_subject(use):
    asks = f"volatile char *room = c->scratch(c, 8000000000); {use}\n    layernorm(F32(x)"
    path = with_typos(("    layernorm(F32(x)", asks))
    done = limited("-v 6000000", "run", path, "--case=layer_norm/f32/2x8", *REPORTS)
    assert done.returncode == 3
    assert "no host memory for 8" in incomplete_in_every_report()


def test_a_python_subject_that_runs_out_of_memory_has_not_failed():
    Path("mine.py").write_text(
        'import normcheck, numpy as np\n@normcheck.subject(op="rms_norm", framework="numpy")\n'
        "def mine(x, eps):\n    return np.ones(1 << 55)\n"
    )
    normcheck("run", "mine.py", "--python", sys.executable, "--cases", 2, *REPORTS, code=3)
    assert "MemoryError" in incomplete_in_every_report()


@pytest.mark.skipif(has_gpu(), reason="it needs a machine with no GPU")
def test_no_device():
    normcheck("run", "cuda", *REPORTS, code=3)
    assert "cuda did not run" in incomplete_in_every_report()


def test_no_conclusive_case():
    normcheck(
        "run",
        "style/one-pass",
        "--case=layer_norm/f32/2x8/inference/eps=1e-12/fill=constant",
        *REPORTS,
        code=3,
    )
    assert "was conclusive" in incomplete_in_every_report()


@pytest.mark.parametrize("mistake", [["broken.c"], ["--bogus"], ["--suite", "none.yaml"]])
def test_a_mistake_leaves_no_earlier_report(mistake):
    Path("broken.c").write_text("{")
    normcheck("run", "cpu", "--cases", 3, *REPORTS)
    done = normcheck("run", *mistake, *REPORTS, code=2)
    assert incomplete_in_every_report() in done.stderr
    assert json.loads(Path("r.json").read_text())["exit_code"] == 2


def test_a_run_that_is_killed_leaves_no_earlier_report(hostile):
    normcheck("run", "cpu", "--cases", 3, *REPORTS)
    words = [NORMCHECK, "run", hostile, "--subject=floods-for-ever", "--case=rms_norm/f32/2x13"]
    with subprocess.Popen([*words, *REPORTS]) as process:
        while "<h1>PASS" in Path("r.html").read_text():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert incomplete_in_every_report() == "the run has not finished"


def test_a_report_that_cannot_be_written_shows_in_the_others():
    normcheck("run", "cpu", "--cases", 3, "--json", "r.json", "--tap", "/dev/full", code=3)
    assert "/dev/full" in json.loads(Path("r.json").read_text())["incomplete"]


def test_a_report_that_does_not_fit_leaves_no_earlier_one():
    Path("r.tap").write_text("old")
    flags = ["--shape", "2,8", "--cases", 30000, "--tap", "r.tap", "--in-process"]
    assert limited("-f 2000", "run", "cpu", *flags).returncode == 3
    assert list(Path().iterdir()) == []


def test_require_cudnn_is_not_met_by_another_subject():
    normcheck("run", "cpu", "cpu", "--cases", 3, "--json", "r.json")
    found = json.loads(Path("r.json").read_text())
    found["cudnn"], found["subjects"][0]["declares"]["device"] = "9.14.0", "cuda"
    for uses_cudnn, code in ((False, 3), (True, 0)):
        found["subjects"][0]["uses_cudnn"] = uses_cudnn
        Path("r.json").write_text(json.dumps(found))
        normcheck("merge", "r.json", "--require", "cudnn", code=code)


DECLINES = {
    "most": ("    layernorm", "c->cols % 128", "declare the sizes that it takes"),
    "backward": ("    layernorm_backward(F32", "1", "declined every backward"),
}


@pytest.mark.parametrize(("places", "condition", "message"), DECLINES.values(), ids=DECLINES)
def test_a_subject_that_declines_too_much(places, condition, message):
    calls = [call for call in ("    layernorm(F32", "    layernorm_backward(F32") if places in call]
    path = with_typos(*((call, f"if ({condition}) return NC_UNSUPPORTED;{call}") for call in calls))
    run = ["run", path, "--shape", "2,100..200", "--cases", 101]
    normcheck(*run, *REPORTS, code=3)
    assert (
        message in incomplete_in_every_report()
        and "--allow-declines" in incomplete_in_every_report()
    )
    normcheck("merge", "r.json", code=3)
    for accepting in ("--allow-declines", "--edition=1"):
        normcheck(*run, accepting)


@pytest.mark.parametrize("refusal", ["return NC_FAILED;", "__builtin_abort();"])
def test_refusing_eps_0_aloud_is_no_fault(refusal):
    path = with_typos(("    layernorm(F32", f"if (c->eps == 0) {refusal}\n    layernorm(F32"))
    subject = checked(path, "--shape", "2,8", "--eps", "0,1e-5", "--cases", 60, "--max-crashes", 1)
    assert any("it refuses eps 0" in gap for gap in subject["unchecked"])


def test_compare_passes_over_no_gradient():
    normcheck("explain", "cpu", "layer_norm/f32/4x8", "--dump", "d")
    dx = np.load("d/dx.npy")
    Path("d/dx.npy").rename("d/dx.pt")
    assert "dx.pt was not read" in normcheck("compare", "d", "--op=layer_norm", code=3).stdout
    for factor, code in ((1, 0), (2, 1)):
        np.save("d/x.grad.npy", factor * dx)
        normcheck("compare", "d", "--op=layer_norm", code=code)

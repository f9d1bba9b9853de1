"""CUDA kernels with no GPU. The planted faults and styles are emulated in test_faults.py."""

import functools
import json
import math
import re
from pathlib import Path

import pytest
from support import NORMCHECK, ROOT, SUBJECTS, checked, has_gpu, normcheck, report

pytestmark = pytest.mark.emulated
EXAMPLE = ROOT / "examples/my_kernel.cu"
SMALL = "rms_norm/f32/2x8/no-gamma"
FILES = [SUBJECTS / "synchronization.cu", SUBJECTS / "emulated_features.cu"]


def subjects_of(path):
    return re.findall(r'\(r, "([^"]+)"', path.read_text())


@functools.cache
def results_of(path):
    cases = ["--case", SMALL, "--case", f"{SMALL}/stream"]
    found = report(path, "--emulate", *cases, "--no-shrink", code=1)
    return {subject["name"]: subject for subject in found["subjects"]}


def marked_lines(path, mark):
    lines = enumerate(path.read_text().splitlines(), 1)
    return [n for n, line in lines if n > 4 and mark in line.partition("//")[2].split()]


@pytest.mark.parametrize(
    ("path", "name"),
    [pytest.param(path, name, id=name) for path in FILES for name in subjects_of(path)],
)
def test_each_idiom_gets_its_verdict_and_its_lines(path, name):
    subject = results_of(path)[name]
    verdict, _, mark = name.partition("/")
    if verdict in ("right", "unchecked"):
        assert not subject["groups"]
        assert bool(subject["totals"]["passed"]) == (verdict == "right")
        assert bool(subject["cut_short"]) == (verdict == "unchecked")
        assert "-" in mark or verdict == "right" or mark in subject["cut_short"]
        return
    (group,) = subject["groups"]
    assert group["cause"] == verdict
    for line in marked_lines(path, mark):
        assert f"{path.name}:{line}" in group["message"]


def test_a_race_has_both_threads_and_a_replay_that_repeats():
    Path("racy.cu").write_text(
        EXAMPLE.read_text().replace("atomicAdd(&dbeta[c], dy[c])", "dbeta[c] += dy[c]")
    )
    (group,) = checked("racy.cu", "--emulate", "--cases", 20, code=1)["groups"]
    access = r"thread 0 of block (\d) \w+ it at racy.cu:48"
    assert re.findall(access, group["message"]) == ["0", "1"]
    assert "element 0 of dbeta" in group["message"]
    assert group["replay_repeats"] and group["replay"].endswith("--emulate")


def test_a_kernel_can_print():
    flags = [f"{SMALL}", "--subject", "right/printf", "--emulate", "--in-process", "--repeat", 1]
    assert "thread 2 of 8, 0.50%\n" in normcheck("explain", FILES[1], *flags).stderr


def test_the_example_passes_a_suite_that_meets_the_launch_limits():
    subject = checked(EXAMPLE, "--emulate")
    assert subject["totals"]["passed"] > 1500 and subject["emulated"]["cases_left_out"] > 100
    passed = [case["id"].split("/") for case in subject["cases"] if case["verdict"] == "pass"]
    shapes = [list(map(int, id[2].split("x"))) for id in passed if "axis" not in "".join(id)]
    assert any(math.prod(shape[:-1]) > 65535 for shape in shapes)
    assert any(4 * shape[-1] > 48 << 10 for shape in shapes)


def test_the_cuda_subject_passes_on_cases_of_a_gpus_suite():
    def planned(*flags):
        return set(normcheck("list", "cuda", "--cases", 300, *flags).stdout.splitlines()[1:])

    subject = checked("cuda", "--emulate", "--cases", 300)
    assert sum(row["totals"]["passed"] > 0 for row in subject["table"]) == 24
    assert {case["id"] for case in subject["cases"]} == planned("--emulate") < planned()


def test_cub_and_cooperative_groups_run_on_a_chosen_architecture():
    flags = ["-arch=sm_90", "--use_fast_math"]
    source = ROOT / "examples/outside/cub_rms_norm.cu"
    found = checked(source, "--emulate", "--cases", 100, "--fill", "varied", "--", "-w", *flags)
    assert found["emulated"]["sm"] == 90 and found["totals"]["passed"] > 40


def test_a_race_inside_cub_has_the_users_lines():
    source = (ROOT / "examples/outside/cub_rms_norm.cu").read_text()
    once = "squares = Reduce(storage).Sum(squares);"
    twice = f"float threads = Reduce(storage).Sum(1.0F);\n{once} squares *= threads / THREADS;"
    Path("twice.cu").write_text(source.replace(once, twice))
    (group,) = checked("twice.cu", "--emulate", "--case", "rms_norm/bf16/2x8", code=1)["groups"]
    lines = re.findall(r"[\w.]+:\d+", group["message"])
    # nvcc interleaves the two calls, and its line table does not say which one a read belongs to.
    assert len(lines) == 2 and set(lines) <= {"twice.cu:22", "twice.cu:23"}


def test_the_cuda_subject_passes_on_each_tuned_path():
    subject = checked("cuda", "--emulate", "--suite", ROOT / "tests/tuned_paths.yaml")
    assert subject["totals"]["passed"] > 1000


def test_a_debug_build_runs():
    assert checked(EXAMPLE, "--emulate", "--cases", 20, "--", "-w", "-G")["totals"]["passed"] > 5


def test_every_report_says_emulated_and_so_does_a_merge():
    formats = [f"--{kind}={kind}" for kind in ("tap", "junit", "json", "html")]
    shown = normcheck("run", "cuda", "--emulate", "--cases", 10, *formats).stdout
    for text in (shown, *(Path(flag.partition("=")[2]).read_text() for flag in formats)):
        assert "emulated sm_80" in text
    assert "emulated for sm_80; and" in normcheck("merge", "json").stdout
    assert "count as a GPU" in normcheck("merge", "json", "--require", "cuda", code=3).stdout
    assert json.loads(Path("json").read_text())["driver"] == "none"


def test_emulation_is_no_gpu():
    normcheck("run", "cuda", "--emulate", "--cases", 10, "--require", "cuda", code=3)
    assert "too large" in normcheck("run", "cuda", "--emulate", "--suite", "huge", code=3).stdout
    normcheck("bench", "cuda", "--emulate", code=2)


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_with_no_gpu_the_flag_is_named():
    assert "--emulate" in normcheck("run", "cuda", code=3).stdout


def test_what_cannot_be_emulated_is_not_checked():
    library = NORMCHECK.parent / "subjects/cuda.so"
    assert "cannot be emulated" in normcheck("run", library, "--emulate", code=3).stdout
    call = "return cudaGraphDebugDotPrint(nullptr, nullptr, 0) ? NC_FAILED : NC_OK;"
    Path("odd.cu").write_text(EXAMPLE.read_text().replace("return NC_OK;", call))
    assert "lacks cudaGraphDebugDotPrint" in normcheck("run", "odd.cu", "--emulate", code=3).stdout


def test_a_call_that_takes_too_long_is_left_out():
    flags = ["--subject", "timeout/odd-bound", "--case", "rms_norm/f32/1x65536/no-gamma"]
    assert "too long to emulate" in normcheck("run", FILES[0], "--emulate", *flags, code=3).stdout


@pytest.mark.gpu
def test_a_race_on_the_gpu_gets_its_lines():
    (group,) = checked("faulty/cuda-racy-dgamma", "--cases", 100, code=1)["groups"]
    assert group["emulated"].count("execution.cu:10") == 2


@pytest.mark.gpu
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_right_idioms_pass_on_the_gpu_too(path):
    right = [f"--subject={name}" for name in subjects_of(path) if name.startswith("right/")]
    normcheck("run", path, *right, "--case", SMALL, "--", "-arch=sm_80")

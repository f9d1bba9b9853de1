"""From a source file or a library to subjects."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import NORMCHECK, ROOT, SUBJECTS, checked, compile_library, has_gpu, normcheck, report

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")


@pytest.mark.parametrize("name", ["my kernel.c", "mine.cpp"])
def test_init_writes_a_kernel_that_passes(name):
    normcheck("init", name)
    assert checked(name, "--cases", 200)["totals"]["passed"] > 190
    assert "exists" in normcheck("init", name, code=2).stderr


@needs_nvcc
def test_the_cuda_example_compiles_and_loads():
    normcheck("init", "cuda")
    assert "NC_STREAMS" in normcheck("list", "my_kernel.cu").stdout
    normcheck("run", "my_kernel.cu", "--cases", 50, code=0 if has_gpu() else 3)


def test_the_tutorial_does_what_it_says():
    """Each `$` line is run, and must print the lines that stand under it, up to any `...`."""
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = "".join(re.findall(r"```console\n(.*?)```", page, re.S))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", blocks, re.M)
    assert len(steps) >= 4
    for command, shown in steps:
        line = f'PATH="{NORMCHECK.parent}:$PATH"; {command}'
        printed = subprocess.run(["bash", "-c", line], capture_output=True, text=True).stdout
        for expected in filter(None, shown.splitlines()):
            assert expected.split("...")[0].strip() in printed, command


def test_a_compiler_error_is_shown_as_it_is():
    Path("bad.c").write_text("int main(void) { return undeclared; }\n")
    assert re.search(r"bad.c:1:\d+: error", normcheck("run", "bad.c", code=2).stderr)


def test_more_sources_and_flags_follow_two_dashes():
    Path("more.c").write_text("double own_eps(void) { return 0.25; }\n")
    flag = "-DDECLARE=double own_eps(void); s->eps = own_eps()"
    subject = checked(SUBJECTS / "declared.c", "--cases", 9, "--", "more.c", flag)
    assert all("/eps=0.25/" in case["id"] for case in subject["cases"])


@pytest.mark.parametrize(
    ("flag", "remedy"),
    [
        ("-DABI=99", "built for ABI 99"),
        ("-Dnormcheck_describe=other", "no entry point"),
        ("-DDECLARE=s->forward = 0", "set `forward`, `backward` or both"),
        ("-DDECLARE=s->accepts = NC_F32_PARAMS", "NC_F32_PARAMS is in `accepts`; move it to"),
        ("-DDECLARE=s->conventions = NC_STRIDED", "move it to `accepts` or `always`"),
        ("-DDECLARE=s->always = NC_BIT(63)", "unknown bit 63"),
        ("-DDECLARE=s->ops = 0", "such as NC_LAYER_NORM"),
        ('-DDECLARE=add(r, "declared", plain)', "two subjects are named"),
        ("-DDECLARE=__builtin_trap()", "crashed"),
    ],
)
def test_a_wrong_declaration_exits_2(flag, remedy):
    library = compile_library("declared.c", "declared.so", flag)
    assert remedy in normcheck("run", library, code=2).stderr


def test_subject_picks_within_a_library(hostile):
    picks = ["--subject", "wobbles", "--subject", "floods"]
    found = report(hostile, *picks, "--shape", "2,8", "--cases", 2)["subjects"]
    assert [subject["name"] for subject in found] == ["floods", "wobbles"]


def test_what_is_not_declared_is_named_and_never_called():
    library = compile_library("declared.c", "declared.so", "-DDECLARE=s->cols_multiple = 8")
    cases = ["--case", "rms_norm/f32/2x8", "--case", "rms_norm/f32/2x9"]
    done = normcheck("run", library, *cases)
    assert "only widths in multiples of 8" in done.stdout
    assert re.search("not declared: backward, layer_norm.*other widths.*NC_STRIDED", done.stdout)


def test_fast_math_in_a_subject_does_not_reach_the_oracle():
    library = compile_library("declared.c", "declared.so", "-ffast-math")
    assert checked(library, "--cases", 200)["totals"]["passed"] == 200

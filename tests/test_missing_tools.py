"""A framework that finds nothing to compile with is the machine's trouble, and not the kernel's."""

import os
import sys
from pathlib import Path

import pytest
from mounts import run_with_mounts
from outside import ON_CPU, PYTHON
from support import NORMCHECK, ROOT, normcheck, report

ADAPTER = """
import normcheck, os

@normcheck.subject(op="rms_norm", framework="numpy")
def norm(x, eps):
    raise RuntimeError(os.environ["SAYS"])
"""

COMPILED = """
import normcheck, torch

@torch.compile
def rms_norm(x, eps):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)

@normcheck.subject(op="rms_norm")
def declared(x, eps):
    return rms_norm(x, eps)
"""


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("Failed to find C compiler. Please specify via CC environment variable.", "name it in CC"),
        ("Command '['gcc', '/tmp/a/cuda_utils.c', '-O3']' returned non-zero", "python3-dev"),
        ("C++ compile error" + " -Ifolder" * 99 + "Python.h: No such file", "python3-dev"),
        ("Command '['nvcc', 'my_norm.cu']' returned non-zero exit status 1.", None),
    ],
    ids=["no compiler", "Triton's launcher", "deep in the output", "the kernel's own build"],
)
def test_only_a_missing_tool_is_no_failure(text, remedy):
    Path("mine.py").write_text(ADAPTER)
    flags = ("--python", sys.executable, "--cases=5", "--no-shrink")
    found = report("mine.py", *flags, code=3 if remedy else 1, env={**os.environ, "SAYS": text})
    assert bool(found["totals"]["failed"]) == (remedy is None)
    assert remedy is None or remedy in found["incomplete"]


@pytest.mark.outside
@pytest.mark.parametrize(
    ("subject", "code"),
    [("mine.py", 3), pytest.param("mine.py:rms_norm", 2, marks=pytest.mark.slow)],
)
def test_torch_compile_with_no_compiler(subject, code):
    Path("mine.py").write_text(COMPILED)
    lacking = {"CXX": "no-such-c++", "TORCHINDUCTOR_CACHE_DIR": str(Path("cache").resolve())}
    flags = ("--python", PYTHON, "--cases=5", "--jobs=1")
    done = normcheck("run", subject, *flags, code=code, env=ON_CPU | lacking)
    assert "torch.compile finds no C++ compiler" in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(("mount", "code"), [("noexec", 2), ("exec", 0)])
def test_a_temporary_folder_where_nothing_may_run_is_named(mount, code):
    Path("tmp").mkdir()
    words = ["env", "TMPDIR=tmp", NORMCHECK, "run", ROOT / "examples/my_kernel.c", "--cases=2"]
    done = run_with_mounts(f"mount -t tmpfs -o {mount} none tmp", *words)
    assert done.returncode == code, done.stderr
    assert ("set TMPDIR" in done.stderr) == (mount == "noexec")

"""Python subjects on a GPU. They run under the python3 on PATH, which must have the frameworks."""

import functools
import subprocess

import pytest
from findings import assert_all_known, run_snippet, snippets
from support import ROOT, SUBJECTS, checked, failures, report

pytestmark = pytest.mark.gpu
OUTSIDE = ROOT / "examples/outside"


@functools.cache
def has_frameworks():
    find = (
        "import importlib.util as u; assert all(map(u.find_spec, 'torch triton jax cupy'.split()))"
    )
    return subprocess.run(["python3", "-c", find], capture_output=True).returncode == 0


@pytest.fixture(autouse=True)
def frameworks():
    if not has_frameworks():
        pytest.skip("python3 lacks one of torch, triton, jax and cupy")


@pytest.mark.parametrize("name", ["triton-right", "in_cupy", "in_torch"])
def test_a_right_subject_passes_in_guarded_memory(name):
    subject = checked(SUBJECTS / "on_gpu.py", "--subject", name, "--cases", 150, "--jobs", 1)
    assert subject["totals"]["passed"] > 140
    assert subject["declares"]["caveat"] is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("triton-one-too-many", "a tensor that it allocated (400 bytes) was written 1 byte past"),
        ("triton-far-too-many", "touched memory outside its tensors"),
        ("triton-one-too-few", "1 of 100 elements were never written"),
    ],
)
def test_faults_in_its_own_output_are_caught(name, message):
    flags = ["--subject", name, "--case", "rms_norm/f32/1x100", "--no-shrink"]
    (failure,) = failures(checked(SUBJECTS / "on_gpu.py", *flags, code=1))
    assert failure["check"] == "memory"
    assert message in failure["message"]


@pytest.mark.parametrize("name", ["triton_rms_norm", "jax_layer_norm", "llama_rms_norm"])
def test_an_example_passes(name):
    subject = checked(OUTSIDE / f"{name}.py", "--cases", 100, "--jobs", 2, "--require", "backward")
    assert subject["declares"]["device"] == "cuda"


def test_pytorch_fails_only_as_documented():
    found = report(OUTSIDE / "pytorch_ops.py", "--cases", 300, "--no-shrink", code=1)
    assert {"torch-cuda-layer-sums", "torch-cuda-batch-sums"} <= assert_all_known(found)


@pytest.mark.parametrize("snippet", snippets("cuda"))
def test_a_finding_holds_without_normcheck(snippet):
    run_snippet(snippet, python="python3")

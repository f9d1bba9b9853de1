"""Python subjects on a GPU. They run under the python3 on PATH, which must have the frameworks."""

import functools
import subprocess

import pytest
from findings import assert_all_known, run_snippet, snippets
from outside import run_python
from support import ROOT, SUBJECTS, checked, failures, report

pytestmark = pytest.mark.gpu
OUTSIDE = ROOT / "examples/outside"
FEW_COMPILATIONS = ["--cases", 100, "--no-shrink", "--jobs", 2]


@functools.cache
def folder_of(package):
    find = (
        f"import importlib.util as u; print(*u.find_spec({package!r}).submodule_search_locations)"
    )
    return subprocess.run(["python3", "-c", find], capture_output=True, text=True).stdout.strip()


def need(*packages):
    for package in packages:
        if not folder_of(package):
            pytest.skip(f"python3 lacks {package}")


@pytest.fixture(autouse=True)
def frameworks():
    need("torch", "triton", "jax", "cupy")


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
    if "sglang" in snippet[1]:
        need("sglang")
    run_snippet(snippet, python="python3")


@pytest.mark.parametrize(
    ("example", "package"),
    [
        ("fla", "fla"),
        ("flash_attn", "flash_attn"),
        ("liger", "liger_kernel"),
        ("mamba", "mamba_ssm"),
    ],
)
def test_a_library_of_fused_norms_passes(example, package):
    need(package)
    found = report(OUTSIDE / f"{example}_norms.py", *FEW_COMPILATIONS, "--require", "backward")
    assert all(subject["totals"]["passed"] > 50 for subject in found["subjects"])


def test_sglang_fails_only_as_documented():
    need("sglang")
    found = report(OUTSIDE / "sglang_norms.py", *FEW_COMPILATIONS, code=1)
    assert "sglang-cuda-variance" in assert_all_known(found)


def test_flashinfer_passes():
    need("flashinfer")
    headers = f"-I{folder_of('flashinfer')}/data/include"
    found = report(OUTSIDE / "flashinfer_norms.cu", "--cases", 1000, "--", "-std=c++17", headers)
    assert all(subject["totals"]["passed"] > 500 for subject in found["subjects"])


def test_watch_on_the_gpu():
    scenes = """
        import torch, watched
        torch.set_default_device("cuda")
        torch.backends.cudnn.deterministic = True
        watched.right_layers_pass_and_the_step_keeps_its_bits()
        watched.a_fault_is_found_in_its_layer_and_saved()
        watched.a_gate_is_followed()
        watched.a_gradient_penalty_is_no_fault()
    """
    run_python(scenes, on_gpu=True)

"""A framework that cannot use the GPU that is there. The stand-in driver plays the GPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from outside import PYTHON
from support import NORMCHECK, normcheck, report, stand_in

# What PyTorch's CUDA builds raise, from c10/cuda/CUDAFunctions.cpp and ATen's CUDAHooks.cpp.
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040)."
MISMATCH = "Unexpected error from cudaGetDeviceCount(). Error 803: system has unsupported display"
STUB = "Unexpected error from cudaGetDeviceCount(). Error 34: CUDA driver is a stub library"
NO_DRIVER = "Found no NVIDIA driver on your system."

# The tests' PyTorch is built for the CPU, so it is made to answer as a CUDA build does.
ON_TORCH = """
import normcheck, os, torch

def refuse():
    raise RuntimeError(os.environ["SAYS"])

torch.backends.cuda.is_built = lambda: True
torch.cuda.init = torch.cuda._lazy_init = refuse

def rms_norm(x, eps):
    return x if x.is_cuda else torch.nn.functional.rms_norm(x, x.shape[-1:], eps=eps)

class RMSNorm(torch.nn.RMSNorm):
    pass

@normcheck.subject(op="rms_norm", device="cuda", guard=False)
def declared(x, eps):
    return rms_norm(x, eps)
"""

NEEDS_GPU = """
import torch

class RMSNorm(torch.nn.RMSNorm):
    def forward(self, x):
        assert x.is_cuda, "x must be a CUDA tensor"
        return super().forward(x)
"""

ON_JAX = """
import normcheck
from jax.extend import backend

def refuse():
    raise RuntimeError("the plugin needs a newer driver")

backend.register_backend_factory("plugin", refuse, fail_quietly=False)

@normcheck.subject(op="rms_norm", framework="jax", device="cuda")
def declared(x, eps):
    return x
"""

UNDER_PYTEST = """
import normcheck

@normcheck.subject(op="rms_norm", framework="cupy", device="cuda", guard=False)
def norm(x, eps):
    return x

def test_norm():
    normcheck.check(norm, cases=2)
"""

FEW = ("--python", PYTHON, "--cases=2", "--jobs=1", "--dtype=f32")
ON_PATH = {"PYTHONPATH": str(NORMCHECK.parent / "python")}


@pytest.mark.outside
@pytest.mark.parametrize(
    ("source", "subject", "cause"),
    [
        (ON_TORCH, "mine.py:RMSNorm", "the driver is older than this PyTorch's CUDA"),
        (ON_JAX, "mine.py", "the plugin needs a newer driver"),
        pytest.param(ON_TORCH, "mine.py", "older than this PyTorch's", marks=pytest.mark.slow),
    ],
    ids=["inferred", "jax", "declared"],
)
def test_a_gpu_that_cannot_be_started_is_trouble(source, subject, cause):
    Path("mine.py").write_text(source)
    found = report(subject, *FEW, code=3, env=stand_in(SAYS=OLD_DRIVER))
    assert found["subjects"][0]["in_trouble"]
    assert cause in found["incomplete"]


@pytest.mark.outside
@pytest.mark.slow
@pytest.mark.parametrize(
    "variables", [{"SAYS": NO_DRIVER}, {"SAYS": OLD_DRIVER, "CUDA_VISIBLE_DEVICES": ""}]
)
def test_with_no_gpu_in_sight_a_function_is_checked_on_the_cpu(variables):
    Path("mine.py").write_text(ON_TORCH)
    assert report("mine.py:rms_norm", *FEW, env=stand_in(**variables))["totals"]["passed"] == 2


@pytest.mark.outside
def test_a_module_that_needs_a_gpu_is_skipped_without_one():
    Path("mine.py").write_text(NEEDS_GPU)
    (subject,) = report("mine.py:RMSNorm", *FEW, code=3, env=stand_in(STAND_IN_GPUS="0"))[
        "subjects"
    ]
    assert "CUDA_ERROR_NO_DEVICE" in subject["skipped"]
    assert not subject["in_trouble"]


@pytest.mark.parametrize(
    ("says", "is_trouble"),
    [(OLD_DRIVER, True), (MISMATCH, True), (STUB, False), (NO_DRIVER, False)],
)
def test_a_machine_with_no_gpu_is_in_no_trouble(says, is_trouble):
    code = (
        "from unittest.mock import Mock\n"
        "from normcheck._gpu_trouble import torch_gpu_trouble\n"
        f"cuda = Mock(is_available=lambda: False, init=Mock(side_effect=RuntimeError({says!r})))\n"
        "print(torch_gpu_trouble(Mock(cuda=cuda)), end='')"
    )
    said = subprocess.check_output([sys.executable, "-c", code], env=ON_PATH, text=True)
    assert bool(said) == is_trouble


@pytest.mark.parametrize(
    ("machine", "outcome"),
    [({"STAND_IN_GPUS": "0"}, "1 skipped"), ({"STAND_IN_INIT_ERROR": "803"}, "1 failed")],
)
def test_under_pytest_only_the_lack_of_a_gpu_is_a_skip(machine, outcome):
    Path("test_mine.py").write_text(UNDER_PYTEST)
    words = [sys.executable, "-m", "pytest", "-q", "test_mine.py"]
    done = subprocess.run(words, capture_output=True, text=True, env=stand_in(**machine, **ON_PATH))
    assert outcome in done.stdout
    assert ("Incomplete" in done.stdout) == (outcome == "1 failed")


@pytest.mark.outside
@pytest.mark.parametrize("gpus", [0, 1])
def test_doctor_says_that_pytorch_cannot_use_the_gpu(gpus):
    shown = normcheck("doctor", "--python", PYTHON, env=stand_in(STAND_IN_GPUS=str(gpus))).stdout
    assert ("built for the CPU alone, and cannot use" in " ".join(shown.split())) == bool(gpus)

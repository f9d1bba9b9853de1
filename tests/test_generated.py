"""KernelBench files are held to their task."""

from pathlib import Path

import pytest
from outside import ON_CPU, PYTHON
from support import report

pytestmark = pytest.mark.outside

TASK = """
import torch

class Model(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.ln = torch.nn.LayerNorm(shape)

    def forward(self, x):
        return self.ln(x)

def get_inputs():
    return [torch.randn(4, 8, 16)]

def get_init_inputs():
    return [(8, 16)]
"""
KERNEL = """
import torch
from torch.nn.functional import layer_norm
{setup}

class ModelNew(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(shape))
        self.bias = torch.nn.Parameter(torch.zeros(shape))

    def forward(self, x):
        right = layer_norm(x, self.weight.shape, self.weight, self.bias)
        return {result}
"""
FAILED_BUILD = """
from torch.utils.cpp_extension import load_inline
try:
    kernel = load_inline("mine", "", extra_cflags=["-no-such-flag"])
except Exception:
    kernel = None
"""


def judged(kernels, code):
    Path("kernels").mkdir()
    Path("kernels/40_LayerNorm.py").write_text(TASK)
    for name, (setup, result) in kernels.items():
        Path(f"kernels/{name}_p40.py").write_text(KERNEL.format(setup=setup, result=result))
    flags = ["--python", PYTHON, "--cases", 30, "--jobs", 1, "--no-shrink"]
    environment = {**ON_CPU, "TORCH_EXTENSIONS_DIR": str(Path("extensions").resolve())}
    subjects = report("kernels", *flags, code=code, env=environment)["subjects"]
    return {Path(subject["name"]).stem.removesuffix("_p40"): subject for subject in subjects}


def shapes_of(subject):
    return subject["inferred"]["own_shape"], subject["inferred"]["other_shapes"]


def test_a_broken_file_costs_its_row_and_other_shapes_are_told_apart():
    tail = "right if x.shape[-1] % 4 == 0 else 0 * right"
    found = judged({"broken": ("def (", "right"), "tail": ("", tail)}, code=1)
    assert "SyntaxError" in found["broken"]["skipped"]
    assert shapes_of(found["tail"]) == ("right", "wrong")


@pytest.mark.slow
def test_parameters_are_not_the_initial_ones():
    found = judged({"bare": ("", "layer_norm(x, self.weight.shape)"), "good": ("", "right")}, 1)
    assert shapes_of(found["bare"]) == ("wrong", "wrong")
    assert shapes_of(found["good"]) == ("right", "right")


@pytest.mark.slow
def test_a_fallback_to_pytorch_is_no_pass():
    (subject,) = judged({"fallback": (FAILED_BUILD, "right")}, code=3).values()
    assert "its build failed" in subject["inferred"]["fallback"]

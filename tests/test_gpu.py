"""What only a GPU can show. The planted GPU faults and styles are in test_faults.py."""

import subprocess

import pytest
from support import NORMCHECK, checked, normcheck, report

pytestmark = pytest.mark.gpu


def test_cuda_passes_every_op_and_dtype():
    subject = checked("cuda")
    assert sum(row["totals"]["passed"] > 0 for row in subject["table"]) == 20


def test_cudnn_passes_every_op_and_dtype_that_it_has():
    found = report("cudnn")
    assert sum(row["totals"]["passed"] > 0 for row in found["subjects"][0]["table"]) == 12
    assert "none" not in (found["card"], found["driver"], found["cudnn"])


def test_the_example_passes():
    normcheck("init", "cuda")
    assert checked("my_kernel.cu")["totals"]["passed"] > 1900


def test_huge_passes_cuda():
    assert checked("cuda", "--suite", "huge")["totals"]["passed"] == 10


@pytest.mark.parametrize("name", ["faulty/cuda-int32-offset", "faulty/cuda-uint32-offset"])
def test_huge_catches_narrow_offsets(name):
    (group,) = checked(name, "--suite", "huge", code=1)["groups"]
    assert group["cause"] == "index-overflow"


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_cuda_is_clean_under_compute_sanitizer(tool):
    sanitizer = ["compute-sanitizer", "--error-exitcode", "9", "--tool", tool]
    run = [NORMCHECK, "run", "cuda", "--in-process", "--repeat", "1", "--cases", "150"]
    done = subprocess.run([*sanitizer, *run], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout

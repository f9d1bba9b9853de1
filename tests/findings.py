"""The faults that docs/findings.md confirms, and the cases that each covers."""

import math
import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT


def finding_for(subject, device, name, failure):
    """The heading in docs/findings.md that accounts for a failure, or None."""
    op, dtype, shape, *parts = name.split("/")
    dims = [int(size) for size in shape.split("x")]
    wrong, message = set(failure["wrong"]), failure["message"]
    last, half = "channels-last" in name, dtype in ("f16", "bf16")
    sums = wrong and wrong <= {"dgamma", "dbeta"}
    torch = subject.startswith(op)
    known = {
        "dlib-variance": subject == "dlib"
        and (wrong & {"y", "rstd"} or failure["check"] == "consistency"),
        "dlib-dx": subject == "dlib" and wrong == {"dx"},
        "sglang-cuda-variance": subject == "sglang_group_norm_silu" and wrong == {"y"},
        "sglang-cuda-grid": subject == "sglang_group_norm_silu"
        and dims[0] > 65535
        and "invalid argument" in message,
        "onednn-rms": subject == "onednn" and op == "rms_norm" and wrong == {"dx"},
        "torch-group-no-gamma": torch
        and op == "group_norm"
        and "no-gamma" in parts
        and "RuntimeError" in message,
        "torch-group-graph": torch and op == "group_norm" and half and "create_graph" in message,
        "torch-f16-rstd": torch
        and dtype == "f16"
        and {"eps=1e-12", "values=x:some-zero"} <= set(parts)
        and "got nan" in message,
    }
    if torch and device == "host":
        known |= {
            "torch-cpu-layer-sums": op == "layer_norm" and half and sums,
            "torch-cpu-group-crash": op == "group_norm"
            and last
            and "no-dx" in parts
            and "signal 11" in message,
            "torch-cpu-group-variance": op == "group_norm"
            and last
            and (wrong or failure["check"] == "consistency"),
            "torch-cpu-instance-layout": op == "instance_norm" and last and dims[0] == 1 and wrong,
            "torch-cpu-batch-long-sum": op == "batch_norm"
            and last
            and math.prod(dims) // dims[1] > 2**20
            and "y" in wrong,
            "torch-cpu-batch-overflow": op in ("batch_norm", "instance_norm")
            and last
            and dtype == "f16"
            and "dx" in wrong
            and re.search("got (-?inf|nan)", message),
            "torch-cpu-batch-sums": op in ("batch_norm", "instance_norm")
            and last
            and half
            and wrong == {"dbeta"},
        }
    elif torch:
        axis = int(re.findall(r"/axis=(\d)", name + f"/axis={len(dims) - 1}")[0])
        tall = op in ("layer_norm", "rms_norm") and math.prod(dims[:axis]) > 65536
        several = math.prod(dims[axis:]) != dims[-1] or (
            axis < len(dims) - 1 and "invalid gradient" in message
        )
        batch = op in ("batch_norm", "instance_norm")
        known |= {
            "torch-cuda-rms-graph": op == "rms_norm" and half and "create_graph" in message,
            "torch-cuda-group-grid": op == "group_norm"
            and int(re.findall(r"/groups=(\d+)", name + "/groups=1")[0]) > 65535
            and "invalid argument" in message,
            "torch-cuda-group-overflow": op == "group_norm"
            and dtype == "f16"
            and math.prod(dims[2:]) == 1
            and wrong == {"dx"}
            and "got nan" in message,
            "torch-cuda-layer-scratch": tall and several and "y" not in wrong,
            "torch-cuda-layer-no-dgamma": tall
            and ("no-dgamma" in parts or "no-gamma" in parts)
            and "invalid gradient" in message,
            "torch-cuda-layer-sums": tall and half and sums,
            "torch-cuda-batch-no-gamma": batch
            and "no-gamma" in parts
            and ("RuntimeError" in message or (wrong == {"dbeta"} and failure["got"] == 0)),
            "torch-cuda-batch-mean": op == "batch_norm" and dtype == "f16" and last and wrong,
            "torch-cuda-batch-unaligned": batch and "unaligned" in name and "MISALIGNED" in message,
            "torch-cuda-batch-sums": batch
            and half
            and wrong
            and wrong <= {"dx", "dgamma", "dbeta"},
        }
    return next((heading for heading, holds in known.items() if holds), None)


def assert_all_known(report):
    """Returns the findings that were met."""
    met = set()
    for subject in report["subjects"]:
        for case in subject["cases"]:
            for failure in filter(None, (case[d].get("failure") for d in ("forward", "backward"))):
                heading = finding_for(
                    subject["name"], subject["declares"]["device"], case["id"], failure
                )
                assert heading, f"{subject['name']} {case['id']}: {failure['message']}"
                met.add(heading)
    return met


def snippets(device):
    page = (ROOT / "docs/findings.md").read_text()
    found = re.findall(r"^```(python|cpp)\n(?:#|//) ([\w-]+)\n(.*?)^```", page, re.S | re.M)
    return [
        pytest.param((kind, code), id=name)
        for kind, name, code in found
        if ("cuda" in name) == (device == "cuda")
    ]


def run_snippet(snippet, python=None, flags=()):
    """Each asserts that its library is wrong, so it exits 0 while the fault is there."""
    kind, code = snippet
    if kind == "cpp":
        Path("snippet.cpp").write_text(code)
        subprocess.run(["c++", "snippet.cpp", *flags, "-o", "snippet"], check=True)
    done = subprocess.run(
        ["./snippet"] if kind == "cpp" else [python, "-c", code], capture_output=True, text=True
    )
    assert done.returncode == (-11 if "SIGSEGV" in code else 0), done.stdout + done.stderr

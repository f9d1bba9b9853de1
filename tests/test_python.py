"""Python subjects, with NumPy. The others are in test_outside.py and test_gpu_python.py."""

import ctypes
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import NORMCHECK, ROOT, checked, failures, normcheck, verdicts

PYTHON = ["--python", sys.executable]
HEAD = """import normcheck, numpy as np
def rms(x, eps):
    return (x / np.sqrt(np.square(x, dtype=float).mean(-1, keepdims=True) + eps)).astype(x.dtype)
"""


def write(body, declared="", parameters="x, eps"):
    decorator = f'@normcheck.subject(op="rms_norm", framework="numpy", {declared})'
    Path("mine.py").write_text(f"{HEAD}{decorator}\ndef mine({parameters}):\n    {body}\n")
    return "mine.py"


def test_the_example_passes_both_ways():
    subject = checked(
        ROOT / "examples/numpy_rms_norm.py", *PYTHON, "--cases", 300, "--require", "backward"
    )
    assert subject["name"] == "rms_norm"
    assert "not guarded" in subject["declares"]["caveat"]


def test_tensors_arrive_as_they_lie():
    body = "assert x.strides == (26, 2) and x.ctypes.data % 16; return rms(x, eps)"
    path = write(body, 'dtypes=["half"], accepts=["strided", "unaligned"]')
    normcheck("run", path, *PYTHON, "--case", "rms_norm/f16/3x8/no-gamma/pad=x:5/unaligned=x")


@pytest.mark.parametrize(
    ("body", "parameters", "message"),
    [
        (
            "return 1 / 0",
            "x, eps",
            "ZeroDivisionError: division by zero (Traceback: mine.py:6 in mine)",
        ),
        ("raise SystemExit(0)", "x, eps", "SystemExit"),
        ("return rms(x.astype(float), eps)", "x, eps", "its y is float64, where float32 is due"),
        ("return None", "x, eps", "it gave NoneType for y"),
        ("return rms(x, eps).T", "x, eps", "its y has shape (8, 3), where (3, 8) is due"),
        ("y = rms(x, eps); x += 1; return y", "x, eps", "x is an input, but was changed"),
        ("y[1:] = rms(x, eps)[1:]", "x, y, eps", "8 of 24 elements were never written"),
    ],
)
def test_a_mistake_fails_its_case(body, parameters, message):
    case = ["--case", "rms_norm/f32/3x8/no-gamma"]
    (failure,) = failures(checked(write(body, "", parameters), *PYTHON, *case, code=1))
    assert message in failure["message"]


def test_not_implemented_skips():
    path = write('if x.shape[-1] % 2: raise NotImplementedError("odd")\n    return rms(x, eps)')
    found = verdicts(checked(path, *PYTHON, "--shape", "2,7/8", "--cases", 2, "--fill", "normal"))
    assert list(found.values()) == ["skip", "pass"]


@pytest.mark.parametrize(
    ("declared", "parameters", "message"),
    [
        ("", "x, gama, eps", "unknown parameter 'gama'; did you mean 'gamma'?"),
        ("", "x", "as in eps=1e-6"),
        ('accepts=["deterministic"]', "x, eps", "move it to conventions"),
        ('dtypes=["int8"]', "x, eps", "unknown dtype 'int8'"),
        ("cols=[]", "x, eps", "list sizes from 1 up"),
        ("", "x, eps, (", "SyntaxError"),
    ],
)
def test_a_bad_declaration_exits_2(declared, parameters, message):
    assert message in normcheck("run", write("pass", declared, parameters), *PYTHON, code=2).stderr


def test_a_missing_interpreter_or_subject_exits_2():
    Path("none.py").write_text("print('hello')\n")
    assert "it has no subject" in normcheck("run", "none.py", *PYTHON, code=2).stderr
    assert "--python" in normcheck("run", "none.py", "--python", "nowhere", code=2).stderr


def test_check_gives_pytest_the_short_report():
    write("return rms(x, 1e-5)")
    Path("test_it.py").write_text("""
import normcheck
from mine import mine, rms

def test_wrong():
    normcheck.check(mine, cases=100)

def test_right_and_local():
    @normcheck.subject(op="rms_norm", framework="numpy")
    def local(x, eps):
        return rms(x, eps)

    assert normcheck.check(local, shape=(4, 8), cases=5)["totals"]["passed"] == 5
""")
    environment = {**os.environ, "PYTHONPATH": str(NORMCHECK.parent / "python")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], capture_output=True, text=True, env=environment
    )
    assert "1 failed, 1 passed" in done.stdout
    assert "wrong-eps: y matches a kernel that behaves as if eps were 1e-5" in done.stdout


def test_the_ctypes_mirror_is_the_header(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    abi, tables = (importlib.import_module(f"normcheck.{name}") for name in ("_abi", "_tables"))
    header = (ROOT / "harness/include/normcheck.h").read_text()
    flags = re.findall(r"^#define NC_(\w+) NC_BIT\((\d+)\)", header, re.MULTILINE)
    assert {name.lower(): 1 << int(bit) for name, bit in flags} == (
        tables.CALL_FLAGS | tables.CONVENTIONS
    )
    sizes = f"offsetof(nc_call, because) == {abi.Call.because.offset}"
    sizes += f" && sizeof(nc_subject) == {ctypes.sizeof(abi.Declaration)}"
    source = f'{header}_Static_assert({sizes}, "");'
    subprocess.run(["cc", "-fsyntax-only", "-x", "c", "-"], input=source, text=True, check=True)


L2 = """import normcheck, numpy as np
@normcheck.subject(op="l2_norm", framework="numpy", dtypes=["f32", "f16"], conventions={})
def l2(x, eps):
    norm = np.sqrt(np.square(x, dtype=float).sum(-1, keepdims=True))
    return (x / np.maximum(norm, eps)).astype(x.dtype)
"""


def test_an_l2_norm_with_a_floor_is_told_its_convention():
    Path("l2.py").write_text(L2.format([]))
    (group,) = checked("l2.py", *PYTHON, "--cases", 200, code=1)["groups"]
    assert "NC_EPS_AS_FLOOR declares" in group["evidence"]
    Path("l2.py").write_text(L2.format(["eps_as_floor"]))
    assert checked("l2.py", *PYTHON, "--cases", 200)["totals"]["passed"] > 190


@pytest.mark.parametrize(("held_as", "code"), [("np.float32", 0), ("x.dtype", 1)])
def test_an_f32_residual_arrives_in_f32(held_as, code):
    body = (
        f"total = (x + skip).astype({held_as}); "
        "return rms(total, eps).astype(x.dtype), total.astype(skip.dtype)"
    )
    path = write(body, 'dtypes="f16", always="f32_residual"', "x, skip, eps")
    groups = checked(path, *PYTHON, "--cases", 200, code=code)["groups"]
    assert [group["cause"] for group in groups] == ["narrowed-tensor"] * code


def test_a_parameter_with_a_default_is_not_taken_for_an_alias():
    path = write("return rms(x, eps) * scale", "", "x, eps, scale=1.0")
    assert checked(path, *PYTHON, "--cases", 20)["totals"]["passed"] == 20


def test_a_list_of_sizes_is_all_that_it_gets():
    path = write("assert x.shape[-1] in (96, 768); return rms(x, eps)", "cols=(768, 96)")
    assert checked(path, *PYTHON, "--cases", 200)["totals"]["passed"] > 190


def test_the_notes_of_a_call_are_mirrored(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    abi = importlib.import_module("normcheck._abi")
    same = [
        f"{name} == {value}"
        for name, value in vars(abi).items()
        if type(value) is int and name not in ("OK", "UNSUPPORTED", "FAILED")
    ]
    same += [
        f"offsetof(FrameworkCall, {name}) == {getattr(abi.FrameworkCall, name).offset}"
        for name, _ in abi.FrameworkCall._fields_
    ]
    same += [f"sizeof(Derivatives) == {ctypes.sizeof(abi.Derivatives)}"]
    source = '#include "worker/framework_call.h"\n#include "model/subject.h"\n'
    source += f'_Static_assert({" && ".join(same)}, "");'
    command = ["cc", "-fsyntax-only", f"-I{ROOT}/harness", "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)

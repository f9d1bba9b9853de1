"""The GPU filter: on the stand-in driver, which runs its steps on the host, and on a GPU."""

import math
import re
from pathlib import Path

import pytest
from support import builtins, checked, compile_library, normcheck, stand_in, without_times

# The smallest tensors that it takes, in rows that are more than one leaf of a sum, with a rest.
CASE = "--case=layer_norm/f32/1026x4100/fill=varied"
TENSOR_BYTES = 1026 * 4100 * 4


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("filter") / "subjects.so"
    return compile_library("one_wrong_element.c", path, "-O3")


def take_log():
    """The steps that have run since the last look, and the most bytes fetched at once."""
    lines = [line.split() for line in Path("log").read_text().splitlines()]
    Path("log").unlink()
    fetched = max(int(amount) for what, amount in lines if what == "download")
    return {what for what, _ in lines} - {"download"}, fetched


def check(*arguments, **options):
    return without_times(checked(*arguments, "--no-shrink", **options))


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("name", "code", "stays_on_gpu"),
    [
        ("right", 0, True),
        ("dbeta-varies-harmlessly", 0, True),
        ("y-varies-harmlessly", 0, False),
        *((name, 1, False) for name in "y y-on-a-repeat rstd x-written dx dgamma".split()),  # noqa: SIM905
    ],
)
def test_the_report_is_the_same_without_the_filter(library, name, code, stays_on_gpu):
    arguments = (library, f"--subject={name}", CASE)
    filtered = check(*arguments, code=code, env=stand_in())
    steps, fetched = take_log()
    assert "draw_inputs" in steps
    assert (fetched < TENSOR_BYTES) == stays_on_gpu
    assert filtered == check(*arguments, "--no-gpu-filter", code=code, env=stand_in())
    assert take_log() == (set(), TENSOR_BYTES)


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ("other-x", "x in row 0"),
        ("other-dy", "dy in row 0"),
        ("wide-statistics", "mean in row 0"),
        ("wide-y", "the error of y in row 0"),
        ("y-never-wrong", "the error of y in row 0"),
        ("y-not-kept", "y in row 0"),
        ("wide-dx", "the error of dx in row 0"),
        ("last-dx-unscored", "the error of dx in row 1,025"),
        ("wide-dgamma", "a sum down column"),
        ("wide-differences", "a sum down column"),
        ("part-dropped", "a sum down column"),
    ],
)
def test_a_fault_in_the_filter_is_caught_and_not_blamed_on_the_kernel(library, fault, place):
    environment = stand_in(STAND_IN_FILTER_FAULT=fault)
    done = normcheck("run", library, "--subject=right", CASE, code=3, env=environment)
    said = " ".join((done.stdout + done.stderr).split())
    assert f"disagree on {place}" in said
    assert "--no-gpu-filter" in said


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("case", "variables"),
    [("--case=layer_norm/f32/512x4100", {}), (CASE, {"STAND_IN_LOADS_NO_IMAGE": "1"})],
    ids=["a small case", "a GPU that it was not built for"],
)
def test_the_cpu_does_it_all_for(library, case, variables):
    normcheck("run", library, "--subject=right", case, env=stand_in(**variables))
    assert take_log()[0] == set()


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["f64", "f32", "f16", "bf16"])
def test_reports_on_a_gpu_are_the_same_without_the_filter(dtype):
    fills = ["normal", "varied", "offset", "plateau", "tiny", "constant", "tail", "impulse", "vast"]
    calls = [f"layer_norm/{dtype}/2056x4100/fill={fill}" for fill in fills]
    calls += [f"rms_norm/{dtype}/65544x136", f"l2_norm/{dtype}/136x65000/fill=varied"]
    calls += [
        f"layer_norm/{dtype}/8x2048x768/{word}" for word in ("no-gamma", "no-dx", "inference")
    ]
    arguments = ["cuda", *(f"--case={call}" for call in calls)]
    assert check(*arguments) == check(*arguments, "--no-gpu-filter")


@pytest.mark.gpu
def test_quick_is_reported_the_same_without_the_filter():
    assert check("cuda") == check("cuda", "--no-gpu-filter")


def large_row_cases(subject):
    """Those of `quick` that the filter could take, and two that it does."""
    ids = re.findall(
        r"^ *(\w+_norm/\S+)", normcheck("list", subject, "--cases").stdout, re.MULTILINE
    )

    def is_large(case):
        op, dtype, shape = case.split("/")[:3]
        size = math.prod(map(int, shape.split("x"))) * int(dtype[-2:]) // 8
        return (
            op in ("layer_norm", "rms_norm", "l2_norm") and size >= 1 << 24 and "tile=" not in case
        )

    more = ["layer_norm/f32/1026x4100/fill=varied", "layer_norm/bf16/8200x1032/fill=tail"]
    return [*filter(is_large, ids), *more]


@pytest.mark.gpu
@pytest.mark.parametrize("name", builtins("faulty/cuda-"))
def test_a_planted_fault_is_reported_the_same_without_the_filter(name):
    arguments = [name, *(f"--case={case}" for case in large_row_cases(name))]
    unfiltered = check(*arguments, "--no-gpu-filter", code=None)
    if check(*arguments, code=None) != unfiltered:
        assert check(*arguments, "--no-gpu-filter", code=None) != unfiltered, "it is no race"

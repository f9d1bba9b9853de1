"""The built-in subjects that call cuDNN."""

import os
from pathlib import Path

import pytest
from support import checked, report, without_times

pytestmark = pytest.mark.gpu

MOST_SKIPPED = 0.05  # a subject that skips more declares calls that cuDNN does not take


def assert_covers(subject, ops_times_dtypes):
    assert sum(row["totals"]["passed"] > 0 for row in subject["table"]) == ops_times_dtypes
    assert subject["totals"]["skipped"] < MOST_SKIPPED * subject["totals"]["passed"]


def test_cudnn_passes_every_op_and_dtype_that_it_has():
    found = report("cudnn")
    assert_covers(found["subjects"][0], 12)
    assert "none" not in (found["card"], found["driver"], found["cudnn"])


@pytest.mark.parametrize("phase", ["", "-inference"])
@pytest.mark.parametrize("calls", ["batchnorm", "normalization"])
def test_the_older_calls_pass_in_every_dtype_and_both_layouts(calls, phase):
    subject = checked(f"cudnn/{calls}{phase}")
    assert_covers(subject, 4)
    passed = [case["id"] for case in subject["cases"] if case["verdict"] == "pass"]
    for dtype in ("f64", "f32", "f16", "bf16"):
        layouts = {"channels-last" in name for name in passed if f"/{dtype}/" in name}
        assert layouts == {False, True}


def test_the_backends_batch_norm_takes_what_it_declares():
    assert_covers(checked("cudnn/backend-batch", "--cases", 100), 3)


def test_batch_norm_can_do_a_layer_group_or_instance_norm():
    assert_covers(checked("cudnn/as-batchnorm"), 12)


def test_a_hit_in_the_kernel_cache_is_stale_state():
    shapes = ["--shape", "3,768", "--shape", "5,768", "--fill", "normal"]
    flags = ["--op", "layer_norm", "--dtype", "f32", "--jobs", 1, *shapes]
    subject = checked("cudnn/kernel-cache", *flags, code=1)
    assert "stale-state" in str(subject["groups"])


def kept_files():
    """A plan that is built again gets a new file."""
    return {path: path.stat().st_ino for path in Path("plans").iterdir()}


def with_kept_plans(*arguments):
    variables = os.environ | {"NORMCHECK_CUDNN_PLANS": "plans"}
    return without_times(checked("cudnn", *arguments, env=variables))


def test_kept_plans_are_used_and_give_the_same_report():
    first = with_kept_plans("--cases", 100)
    kept = kept_files()
    assert kept
    assert with_kept_plans("--cases", 100) == first
    assert kept_files() == kept


def test_a_damaged_plan_is_built_again():
    case = "--case=layer_norm/f32/5x768"
    first = with_kept_plans(case)
    sizes = {path: path.stat().st_size for path in kept_files()}
    for path, size in sizes.items():
        os.truncate(path, size // 2)
    assert with_kept_plans(case) == first
    assert [path.stat().st_size > size // 2 for path, size in sizes.items()] == [True, True]

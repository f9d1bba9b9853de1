"""The values and sizes that the second edition chooses."""

import re

import numpy as np
import pytest
from support import checked, normcheck, with_typos


def ids(*arguments):
    return normcheck("list", *arguments, "--cases").stdout.splitlines()[1:]


def shape_of(name):
    return [int(size) for size in name.split("/")[2].split("x")]


def dumped(case, *names):
    normcheck("explain", "cpu", case, "--dump", "d")
    return [np.load(f"d/{name}.npy") for name in names]


def test_a_serial_sum_is_spared_a_long_group_of_few_distinct_values():
    checked("style/serial", "--case", "layer_norm/bf16/1x1x65536/fill=offset/seed=8", code=1)
    for seed in range(1, 11):
        drawn = ids(
            "style/serial", "--op", "rms_norm,layer_norm", "--dtype", "bf16", "--seed", seed
        )
        assert max(shape_of(name)[-1] for name in drawn if "fill=offset" in name) <= 16385


@pytest.mark.parametrize("seed", [1, 2])
def test_quick_meets_each_models_width_in_each_dtype(seed):
    drawn = [name for name in ids("faulty/zero-dx", "--seed", seed) if "fill=varied" in name]
    met = {(name.split("/")[1], shape_of(name)[-1]) for name in drawn}
    widths = [64, 72, 128, 768, 896, 1152, 2304, 2880, 3584, 4544, 5120, 5376, 7168, 12288, 16384]
    assert {(dtype, width) for dtype in ("f32", "f16", "bf16") for width in widths} <= met


def test_each_input_gets_zeros_and_a_nan():
    drawn = " ".join(ids("style/atomics"))
    inputs = "x residual gamma beta running_mean running_var dy dsum"
    assert all(f"{name}:{kind}" in drawn for name in inputs.split() for kind in ("zero", "nan"))
    assert "/eps=0/" in drawn and "/momentum=0/" in drawn and "fill=range" not in drawn


def test_the_first_edition_has_none_of_them():
    assert not re.search("values=|history=|forward-only", " ".join(ids("cpu", "--edition", 1)))


def test_a_nan_stays_in_its_row():
    x, y = dumped("layer_norm/f32/4x6/values=x:nan", "x", "y")
    assert np.isnan(x).sum() == 1
    assert (np.isnan(y) == np.isnan(x).any(-1, keepdims=True)).all()


def test_a_residual_with_a_pattern_really_rounds():
    for values, is_exact in (("", True), ("/values=residual:normal", False)):
        x, residual, total = dumped(f"rms_norm/f16/4x64/residual{values}", "x", "residual", "sum")
        assert (x.astype(float) + residual == total).all() == is_exact


def test_the_top_of_the_range_is_there_on_request():
    flags = ["--fill", "range", "--cases", 150, "--op", "layer_norm,rms_norm"]
    assert checked("cpu", *flags)["totals"]["passed"] > 100
    groups = checked("style/serial", *flags, code=1)["groups"]
    assert {group["cause"] for group in groups} == {"intermediate-overflow"}


def test_a_list_of_sizes_gets_a_whole_suite_of_those():
    drawn = ids("faulty/shared-blocks")
    met = {(shape_of(name)[1], re.findall(r"groups=(\d+)", name)[0]) for name in drawn}
    assert len(drawn) >= 2000
    assert len({channels for channels, _ in met}) == 24
    assert {groups for _, groups in met} == {"16", "32"} and len(met) == 48
    assert {shape_of(name)[-1] for name in ids("faulty/last-block", "--axis", -1)} == {7168}


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("NC_SIZES(s->cols, 768, -1);", "`cols` has the size -1"),
        ("NC_SIZES(s->cols, 768); s->max_cols = 8;", "leave out `cols_multiple` and `max_cols`"),
        ("NC_SIZES(s->groups, 32);", "for group norm alone"),
        (f"NC_SIZES(s->cols, {', '.join(map(str, range(1, 130)))});", "over 128 sizes"),
    ],
)
def test_a_bad_list_is_refused(declaration, message):
    path = with_typos(("s->forward = forward;", f"s->forward = forward; {declaration}"))
    assert message in normcheck("run", path, code=2).stderr

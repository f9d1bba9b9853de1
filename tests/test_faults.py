"""Every planted fault is caught and named, and every correct style passes."""

import math
import subprocess

import pytest
from planted import NEED_SIZE, RARE, SUGGESTED, cause_of, has_fusions, kind_of
from support import SUBJECTS, builtins, checked, failures


def on_their_devices(names):
    def marks(name):
        return [pytest.mark.gpu] if "cuda" in name else [pytest.mark.slow] * (kind_of(name) in RARE)

    return [pytest.param(name, marks=marks(name)) for name in names]


QUICK = [name for name in builtins("faulty/") if "int32" not in name]


@pytest.mark.parametrize("name", on_their_devices(QUICK))
def test_quick_names_the_fault(name):
    fewer = [] if kind_of(name) in RARE else ["--cases", 100 if has_fusions(name) else 250]
    subject = checked(name, *fewer, code=1)
    group, *others = subject["groups"]
    if kind_of(name) not in RARE:
        assert subject.get("passes_with", {}).get("flags") == SUGGESTED.get(kind_of(name))
    assert not others, "\n".join(map(str, (group, *others)))
    assert group["cause"] == cause_of(name)
    assert group["replay_repeats"] == (group["cause"] != "race")
    if kind_of(name) not in NEED_SIZE:
        assert math.prod(map(int, group["smallest"].split("/")[2].split("x"))) <= 64
    replay = subprocess.run(["bash", "-c", group["replay"] + " --no-shrink"], capture_output=True)
    assert replay.returncode == 1


# What makes a small suite meet the faults that only a few cases of the whole one show.
WHERE_TO_LOOK = {
    "f16-squares": ["--cases", 250],
    "one-layout": ["--cases", 150],
    "one-pass-variance": ["--cases", 150],
    "overflowing-gate": ["--case", "rms_norm/f16/3x5x128/gate-after/values=gate:outlier"],
    "rows-on-grid-y": ["--case", "layer_norm/f32/65537x2/forward-only", "--no-shrink"],
    "scratch-by-last-axis": ["--case", "layer_norm/f32/65537x2x1/axis=1", "--no-shrink"],
    "staged-row": ["--case", "layer_norm/f32/2x12300"],
    "vectors-by-shape": ["--cases", 120],
    "zero-blocks": ["--case", "layer_norm/f32/600x4"],
}
ON_CUDA = [name for name in QUICK if "cuda" in name]


def causes_when_emulated(name, *flags):
    return [group["cause"] for group in checked(name, "--emulate", *flags, code=1)["groups"]]


@pytest.mark.emulated
@pytest.mark.parametrize("name", ON_CUDA)
def test_the_emulator_names_the_fault(name):
    flags = WHERE_TO_LOOK.get(kind_of(name), ["--cases", 50])
    assert causes_when_emulated(name, *flags) == [cause_of(name)]


@pytest.mark.slow
@pytest.mark.emulated
@pytest.mark.parametrize("name", [name for name in ON_CUDA if kind_of(name) in RARE])
def test_the_emulated_suite_meets_the_rare_fault(name):
    assert causes_when_emulated(name) == [cause_of(name)]


@pytest.mark.emulated
@pytest.mark.parametrize("name", builtins("style/cuda"))
def test_a_correct_style_passes_in_the_emulator(name):
    assert checked(name, "--emulate", "--cases", 100)["totals"]["passed"] > 40


@pytest.mark.parametrize("op", ["layer_norm", "rms_norm"])
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_small_suite_finds_narrow_partial_sums_past_65536_rows(op, dtype):
    flags = ["--op", op, "--dtype", dtype, "--cases", 40, "--no-shrink"]
    assert checked("faulty/narrow-partials", *flags, code=1)["totals"]["failed"] >= 1


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_race_that_does_small_harm_is_not_taken_for_rounding(seed):
    flags = ["--dtype", "bf16", "--op", "layer_norm", "--shape", "B=1..16,H=1024", "--cases", 200]
    groups = checked("faulty/reused-slot", *flags, "--seed", seed, code=1)["groups"]
    assert [group["cause"] for group in groups] == ["race"]


def test_rounding_in_a_changing_order_is_not_taken_for_a_race():
    groups = checked(SUBJECTS / "unordered_sums.c", "--cases", 300, code=1)["groups"]
    assert [group["cause"] for group in groups] == ["narrow-accumulator"]


@pytest.mark.parametrize("name", on_their_devices(builtins("style/")))
def test_a_correct_style_passes(name):
    totals = checked(name, "--cases", 400)["totals"]
    # A one-pass variance is inconclusive on the fills whose mean dwarfs their spread.
    assert totals["passed"] > (4 if name == "style/one-pass" else 10) * totals["skipped"]


# Faults in kernels that share nothing with the built-in ones.
OTHER_STYLES = {
    "blocked/default-eps": "wrong-eps",
    "blocked/lost-rest": "dropped-tail",
    "blocked/whole-blocks": "padding-counted",
    "blocked/no-bias": "missing-dx-term",
    "blocked/local-channel": "gamma-index",
    "blocked/tile-slot": "stats-index",
    "blocked/bf16-total": "narrow-accumulator",
    "blocked/shift-store": "truncating-store",
    "blocked/dy-pitch": "layout-ignored",
    "blocked/half-cleared": "uninitialized-read",
    "lanes/eps-in-sum": "wrong-eps",
    "lanes/whole-packs": "dropped-tail",
    "lanes/unmasked-pack": "padding-counted",
    "lanes/gamma-by-lane": "gamma-index",
    "lanes/tile-row": "stats-index",
    "lanes/dense-dy": "layout-ignored",
    "lanes/unset-flag": "missing-dx-term",
    "lanes/typed-sum": "narrow-accumulator",
    "lanes/shift-only": "truncating-store",
    "lanes/half-cleared": "uninitialized-read",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in OTHER_STYLES))
        for name in ("blocked", "lanes", *OTHER_STYLES)
    ],
)
def test_causes_hold_in_other_styles(name):
    source = SUBJECTS / ("blocked_faults.c" if name.startswith("blocked") else "lane_faults.c")
    fewer = ["--cases", 200 if name in OTHER_STYLES else 800]
    subject = checked(source, "--subject", name, *fewer, code=int(name in OTHER_STYLES))
    causes = [group["cause"] for group in subject["groups"]]
    assert causes == ([OTHER_STYLES[name]] if name in OTHER_STYLES else [])


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("style/atomics", "layer_norm/f32/127x117x5x7/axis=1/tile=15/fill=tail"),
        ("style/cascade", "layer_norm/f32/200x700/no-beta/fill=tail"),
        ("style/serial", "layer_norm/f32/4x336/values=x:margins/fill=varied/seed=45"),
    ],
)
def test_roundings_that_lean_one_way_are_paid_for(name, case):
    assert checked(name, "--case", case)["totals"]["worst_score"] > 0.1


def test_wrong_codes_are_not_taken_for_rounding():
    groups = checked("faulty/one-code-off", "--seed", 2, "--no-shrink", code=1)["groups"]
    assert [group["cause"] for group in groups] == ["unknown"]


def test_a_nan_code_in_a_large_case_is_not_taken_for_poison():
    case = "rms_norm/f32/4105x1030/quant-static/dtypes=y:e4m3/tile=31/values=y_scale:small"
    subject = checked("faulty/overflowing-fp8", "--case", case, "--no-shrink", code=1)
    assert [failure["check"] for failure in failures(subject)] == ["reference"]


def test_the_statistics_of_an_empty_batch_may_be_left_unwritten_on_every_call():
    (case,) = checked("cpu", "--case", "batch_norm/f32/0x8x5/silu")["cases"]
    assert case["verdict"] == "pass"

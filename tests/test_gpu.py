"""What only a GPU can show. The planted GPU faults and styles are in test_faults.py."""

import subprocess
from pathlib import Path

import pytest
from support import NORMCHECK, ROOT, checked, failures, normcheck, report

pytestmark = pytest.mark.gpu


def test_cuda_passes_every_op_and_dtype():
    subject = checked("cuda")
    assert sum(row["totals"]["passed"] > 0 for row in subject["table"]) == 24


def test_full_differences_of_a_forward_on_the_device():
    flags = ["--case", "layer_norm/f32/2x3x768", "--fd", "full", "--no-shrink"]
    (case,) = checked("cuda", *flags)["cases"]
    assert case["backward"]["consistency"] == "pass"


def test_cuda_passes_on_each_tuned_path():
    assert checked("cuda", "--suite", ROOT / "tests/tuned_paths.yaml")["totals"]["passed"] > 1000


def test_cuda_passes_in_clusters_and_past_them():
    shapes = ["--shape=2,C=32/40/320,S=1000/4096/12296/70000", "--shape=B=9/33/130,32,3136"]
    shapes += ["--op=group_norm,instance_norm,batch_norm", "--groups=4", "--dtype=f32,bf16"]
    assert checked("cuda", *shapes, "--cases=300")["totals"]["passed"] > 250


def test_cuda_passes_two_passes_with_the_channels_last_in_the_cache_and_past_it():
    cases = [
        f"--case=batch_norm/{dtype}/{batch}x{channels}x9000/channels-last{options}/fill=varied"
        for dtype in ("f32", "bf16")
        for batch, channels in ((3, 128), (3, 136), (8, 256))
        for options in ("", "/silu", "/no-gamma/no-beta")
    ]
    assert checked("cuda", *cases)["totals"]["passed"] == len(cases)


def test_the_example_passes():
    normcheck("init", "cuda")
    assert checked("my_kernel.cu")["totals"]["passed"] > 1900


def test_huge_passes_cuda():
    assert checked("cuda", "--suite", "huge")["totals"]["passed"] == 12


@pytest.mark.parametrize("name", ["faulty/cuda-int32-offset", "faulty/cuda-uint32-offset"])
def test_huge_catches_narrow_offsets(name):
    (group,) = checked(name, "--suite", "huge", code=1)["groups"]
    assert group["cause"] == "index-overflow"


# The ids take each tuned kernel through several rows or planes for each block.
SANITIZED = """
- {draw: pairs, count: 100, max_width: 2048, max_drawn: 16384}
- layer_norm/f16/300x8200
- layer_norm/bf16/2500x768
- rms_norm/f32/1400x1032
- layer_norm/f32/140x8200
- group_norm/bf16/3x8x1032/groups=2
- instance_norm/f32/3x4x1032/running
- batch_norm/f16/5x4x136/running
- batch_norm/f32/3x128x136/running
- group_norm/bf16/64x16x136/groups=2
- group_norm/bf16/3x328x77/groups=4/channels-last
- batch_norm/f32/5x24x400/channels-last/running
- batch_norm/bf16/40x2x3136/silu
- batch_norm/bf16/3x16x9000/channels-last
- batch_norm/f32/3x128x9000/channels-last
- group_norm/f32/1x8x40000/groups=1/channels-last/silu
- layer_norm/bf16/2x700x1032/modulate
- rms_norm/f32/9000x40/gate-after
- rms_norm/f16/700x1032/residual/dsum/quant-rows/dtypes=y:e4m3
"""


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_cuda_is_clean_under_compute_sanitizer(tool):
    sanitizer = ["compute-sanitizer", "--error-exitcode", "9", "--tool", tool]
    run = [NORMCHECK, "run", "cuda", "--in-process", "--repeat", "1", "--suite", "cases.yaml"]
    Path("cases.yaml").write_text(SANITIZED)
    done = subprocess.run([*sanitizer, *run], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


# Each side of every size at which `cuda` changes its path, its packs or its teams.
WIDTHS = sorted(
    {
        edge + step
        for team in (1, 2, 3, 4, 8, 16, 32)
        for edge in (384 * team, 512 * team)
        for step in (-8, 0, 8)
    }
)
THRESHOLDS = {
    "widths": ("layer_norm,rms_norm", "3,H=8/513/" + "/".join(map(str, WIDTHS))),
    "rows": ("layer_norm,rms_norm", "R=1/5/17/133/2113/9000,H=64/1032"),
    "planes": ("group_norm,instance_norm,batch_norm", "2,4,S=120/128/136/65536/65544"),
    "members": ("batch_norm", "B=1/33/1024/1025,2,128"),
    "teams": ("batch_norm", "B=1/2/7/8/9,C=127/128/131,S=128/1032"),
    "teams-of-groups": ("group_norm", "B=63/64/128,C=2/6/16/18,S=136"),
}


@pytest.mark.parametrize(("ops", "sweep"), THRESHOLDS.values(), ids=THRESHOLDS)
def test_cuda_passes_on_both_sides_of_each_threshold(ops, sweep):
    subject = checked(
        "cuda",
        "--op",
        ops,
        "--dtype",
        "f32,f16,bf16",
        "--shape",
        sweep,
        "--fill",
        "varied",
        "--cases",
        300,
    )
    assert subject["shapes_left_out"] == 0


def test_one_element_shows_in_a_tensor_that_is_compared_on_the_device():
    cases = [f"--case=rms_norm/f32/8193x1028/seed={seed}" for seed in (1, 2)]
    found = report(ROOT / "tests/subjects/large.cu", *cases, "--jobs=1", "--no-shrink", code=1)
    failures = {
        subject["name"]: [c["forward"].get("failure", {}).get("message") for c in subject["cases"]]
        for subject in found["subjects"]
    }
    assert failures["right"] == [None, None]
    for name in ("x-on-first", "x-on-third"):
        assert "x is an input, but was changed at" in failures[name][0]
    assert "on a repeat, y: 1 of" in failures["y-on-third"][0]


@pytest.mark.parametrize("options", ["in-place/in-place-grad", "residual/dsum", "unaligned"])
def test_cuda_passes_tensors_that_are_compared_on_the_device(options):
    cases = [f"--case=layer_norm/f32/4099x1028/{options}/seed={seed}" for seed in (1, 2)]
    assert checked("cuda", *cases, "--jobs=1")["totals"]["passed"] == 2


def test_bench_times_on_the_device():
    flags = ["--op", "rms_norm", "--dtype", "bf16", "--shape", "8192,4096"]
    (case,) = checked("cuda", *flags, command="bench")["cases"]
    assert case["forward"]["timing"]["bytes"] == 2 * 8192 * 4096 * 2 + 4096 * 2 + 8192 * 4


def test_a_device_that_is_not_there_is_incomplete():
    normcheck("run", "cuda", "--cases", 5, "--device", 0, "--require", "cuda")
    assert normcheck("run", "cuda", "--cases", 5, "--device", 99, code=None).returncode in (2, 3)


def test_the_races_that_a_wrong_stream_loses_are_reported_with_it():
    cases = [
        f"--case=rms_norm/f32/4x{width}{option}/seed=1"
        for width in range(30, 38)
        for option in ("", "/stream")
    ]
    subject = checked(ROOT / "tests/subjects/streams.cu", *cases, code=1)
    seen = ["stream is busy" in failure["message"] for failure in failures(subject)]
    assert len(seen) == 8 and any(seen) and not all(seen)
    assert [group["cause"] for group in subject["groups"]] == ["wrong-stream"]

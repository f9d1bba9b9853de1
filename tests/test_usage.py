"""Mistakes exit 2 with their remedy, and flags choose the cases that they say."""

import os
import pty
import subprocess
from pathlib import Path

import pytest
from support import NORMCHECK, checked, has_gpu, normcheck, report, verdicts


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("rnu", "try `normcheck run`"),
        ("run --sede 3", "did you mean --seed?"),
        ("run --see 3", "unknown flag --see"),
        ("run --seed", "write --seed N"),
        ("run --seed -1", "a whole number from 0 up"),
        ("run --op layer", "use one of layer_norm, rms_norm"),
        ("run --dtype int8", "use one of f64, f32, f16, bf16"),
        ("run --fill ones", "use one of normal, varied"),
        ("run --shape 4,,2", "such as 4,2,2,4"),
        ("run --shape 1,1,1,1,1,1,1,1,1", "merge some of them"),
        ("run --shape 9999999,9999999", "use smaller sizes"),
        ("run --shape 4,0", "only an outer size may be 0"),
        ("run --shape 4,8 --axis 2", "use 0 to 1"),
        ("run --shape 4,8 --op instance_norm", "try a shape such as 2,4,8"),
        ("run --shape 2,12,3 --groups 5", "does not divide 12 channels; try 4 or 6"),
        ("run --op rms_norm --groups 2", "add --op group_norm"),
        ("run --eps -1", "give a number that is 0 or more"),
        ("run --shape 8..4", "write it upwards"),
        ("run --shape B,4", "give it sizes once"),
        ("run --time soon", "such as 90s, 10m"),
        ("run --shard 0/4", "I runs from 1 to N"),
        ("run --shard auto", "give one as I/N"),
        ("run --shard 1/2 --seed random", "the same number"),
        ("run --suite quik", "or quick, full"),
        ("run --baseline none.json", "--update-baseline makes a new baseline"),
        ("merge", "merge shard*.json"),
        ("compare .", "--op rms_norm"),
        ("run --slack nan", "give a number above 0"),
        ("run --jobs 0", "from 1 to"),
        ("run --case layer_norm/f32/4x8 --dtype f16", "leave out the flags"),
        ("run faulty/zero-d", "did you mean faulty/zero-dx?"),
        ("run missing.cu", "give a .c, .cpp, .cu"),
        ("run cpu --subject gpu", "use one of cpu"),
        ("run --tap kernel.cu", "would write over a kernel"),
        ("run --tap - --json -", "give each its own file"),
        ("run --junit no/such/folder.xml", "a folder that exists"),
        ("explain cpu", "a subject and a case id"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy(line, remedy):
    done = normcheck(*line.split(), code=2)
    assert remedy in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    "command", ["", "run", "explain", "compare", "bench", "merge", "list", "init"]
)
def test_help_has_examples(command):
    assert "Examples:\n  normcheck " in normcheck(*command.split(), "--help").stdout


def test_the_default_run_checks_what_can_run_here_and_names_the_rest():
    found = {s["name"]: s for s in report("--cases", 400 if not has_gpu() else 40)["subjects"]}
    assert list(found) == ["cpu", "cuda", "cudnn"]
    assert len(found["cpu"]["table"]) == 24 or has_gpu()
    assert has_gpu() or (found["cuda"]["skipped"] and found["cudnn"]["skipped"])


def test_quick_has_the_essential_shapes_and_passes_cpu():
    subject = checked("cpu")
    assert subject["totals"]["passed"] >= 1000
    shapes = {name.split("/")[2] for name in verdicts(subject)}
    assert {"4x2x2x4", "2x3x4x5", "2x3x768"} <= shapes


def test_a_named_subject_with_no_device_is_incomplete():
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "cuda did not run" in normcheck("run", "cuda", code=3, env=hidden).stdout


def test_a_run_with_nothing_conclusive_is_incomplete():
    done = normcheck("run", "cpu", "--case", "layer_norm/f32/4x8", "--atol", 1000, code=3)
    assert "conclusive" in done.stdout


def test_flags_narrow_the_cases():
    flags = "--op layer_norm --dtype bf16 --shape 4,2,2,4 --axis 1 --eps 1e-3 --fill tiny --cases 7"
    names = verdicts(checked("cpu", *flags.split()))
    assert len(names) == 7
    for name in names:
        assert name.startswith("layer_norm/bf16/4x2x2x4/axis=1/eps=0.001/")
        assert "/fill=tiny/" in name


def test_results_follow_the_seed_and_not_the_jobs():
    one, three = (checked("cpu", "--cases", 150, "--jobs", n)["cases"] for n in (1, 3))
    assert one == three == checked("cpu", "--cases", 150, "--in-process")["cases"]
    drawn = report("cpu", "--cases", 20, "--seed", "random")
    again = checked("cpu", "--cases", 20, "--seed", drawn["seed"])
    assert drawn["subjects"][0]["cases"] == again["cases"]


def test_tolerance_flags_change_the_verdict():
    case = ["--case", "layer_norm/f32/4x768", "--no-shrink"]
    normcheck("run", "faulty/unbiased-variance", *case, code=1)
    normcheck("run", "faulty/unbiased-variance", *case, "--atol", 1e-2, "--rtol", 1e-2)
    normcheck("run", "faulty/unbiased-variance", *case, "--slack", 1000)
    normcheck("run", "cpu", *case, "--fd", "full")
    (result,) = checked("cpu", *case, "--fd-step", 0.3, "--fd-atol", 1e-9, code=1)["cases"]
    assert result["backward"]["finite-difference"] == "fail"
    assert result["backward"]["reference"] == "pass"


def test_fail_fast_stops_and_says_so():
    subject = checked("faulty/zero-dx", "--fail-fast", code=1)
    assert subject["totals"]["failed"] == 1
    assert subject["totals"]["not_run"] > 1000


def on_a_terminal(**environment):
    ours, theirs = pty.openpty()
    words = [NORMCHECK, "run", "cpu", "--cases", "50"]
    with subprocess.Popen(words, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            os.close(ours)
    return shown


def test_a_terminal_gets_colour_and_a_progress_bar():
    assert b"\033[32mPASS" in on_a_terminal(TERM="xterm")
    plain = on_a_terminal(TERM="xterm", NO_COLOR="1")
    assert b"\033" not in plain
    assert b"/50  cpu" in plain
    assert "\r" not in normcheck("run", "cpu", "--cases", 5).stderr


def test_the_program_needs_neither_cuda_nor_the_cxx_runtime():
    needed = subprocess.run(["ldd", NORMCHECK], capture_output=True, text=True).stdout
    assert "libc.so" in needed
    assert "stdc++" not in needed and "cud" not in needed.replace(str(Path(NORMCHECK)), "")


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("cpu", "layer_norm/f32/1030x1024/residual/in-place/fill=varied"),
        ("cpu", "batch_norm/f16/6x9x20000/running"),
        ("style/atomics", "group_norm/f32/40x6x5000/groups=3"),
        ("faulty/dbeta-not-summed", "layer_norm/f32/1030x1024"),
        ("faulty/dx-over-dy", "layer_norm/f32/1030x1024"),
        ("faulty/flattened-rows", "layer_norm/f32/2x515x1024"),
        ("faulty/early-unlock", "layer_norm/f32/1030x1024"),
    ],
)
def test_a_large_case_does_not_depend_on_the_threads(name, case):
    flags = [name, "--case", case, "--no-shrink", "--jobs"]
    one, five = (checked(*flags, jobs, code=int("faulty" in name))["cases"] for jobs in (1, 5))
    assert one == five


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("cpu", "layer_norm/f64/3x300/residual"),
        ("cpu", "batch_norm/f32/5x3x40"),
        ("faulty/zero-dx", "layer_norm/f32/3x300"),
    ],
)
def test_full_differences_do_not_depend_on_the_threads(name, case):
    flags = [name, "--case", case, "--fd", "full", "--no-shrink", "--jobs"]
    one, five = (checked(*flags, jobs, code=int("faulty" in name))["cases"] for jobs in (1, 5))
    assert one == five
    assert one[0]["backward"]["consistency"] == ("fail" if "faulty" in name else "pass")

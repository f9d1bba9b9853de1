"""Whatever a subject does costs its own case, and the reports stay whole."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from junitparser import JUnitXml
from support import NORMCHECK, checked, failures, normcheck, prove, verdicts, wait_until

CASES = [word for cols in (12, 13, 14) for word in ("--case", f"rms_norm/f32/4x{cols}")]
REPORTS = ["--tap", "out.tap", "--junit", "out.xml"]


@pytest.mark.parametrize(
    ("name", "check", "cause", "message"),
    [
        ("segfaults", "status", "crash", "through a null pointer"),
        ("aborts", "status", "crash", "it last printed: giving up"),
        ("exits", "status", "crash", "ended the process with exit(0)"),
        ("hangs", "status", "timeout", "timed out"),
        ("floods-for-ever", "status", "timeout", "timed out"),
        ("refuses", "status", "reported-failure", "returned NC_FAILED: ]]>"),
        ("writes-past-y", "memory", "overrun", "y was written 1 element past its end"),
        ("writes-before-rstd", "memory", "overrun", "rstd was written 1 element before its"),
        ("reads-past-gamma", "memory", "overrun", "gamma was read 4 elements past its end"),
        ("writes-past-scratch", "memory", "overrun", "(100 bytes) was written 1 byte past"),
        ("changes-x", "memory", "input-modified", "x is an input, but was changed at [0,1]"),
        ("gives-nan", "reference", "unknown", "got nan"),
        ("wobbles-but-promised-not-to", "repeat", "nondeterministic", "y differs between calls"),
    ],
)
def test_harm_costs_one_case(hostile, name, check, cause, message):
    limit = ["--timeout", 1, "--no-shrink"] if cause == "timeout" else []
    subject = checked(hostile, "--subject", name, *CASES, *REPORTS, *limit, "--jobs", 1, code=1)
    assert list(verdicts(subject).values()) == ["pass", "fail", "pass"]
    (failure,) = failures(subject)
    assert failure["check"] == check
    assert message in failure["message"]
    assert [group["cause"] for group in subject["groups"]] == [cause]
    assert "Tests: 3 Failed: 1" in prove("out.tap").stdout
    assert JUnitXml.fromfile("out.xml").failures == 1


def batchable(widths):
    return [f"--case=rms_norm/f32/4x{cols}/seed={seed}" for seed, cols in enumerate(widths)]


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("name", ["segfaults", "exits", "hangs", "refuses", "changes-x"])
def test_harm_in_a_batch_costs_only_its_own_case(hostile, name, jobs):
    harmed = {0, 9, 10, 42, 149}  # with one job, the first and the last of a batch among them
    cases = batchable(13 if at in harmed else 12 for at in range(150))
    flags = ["--subject", name, "--jobs", jobs, "--no-shrink"]
    limit = ["--timeout", 1] if name == "hangs" else []
    found = verdicts(checked(hostile, *flags, *limit, *cases, code=1))
    assert len(found) == 150
    assert found == {case: "fail" if "/4x13/" in case + "/" else "pass" for case in found}


def test_fail_fast_stops_within_a_batch(hostile):
    flags = ["--subject=changes-x", "--jobs=1", "--fail-fast", "--no-shrink"]
    cases = batchable(13 if at == 5 else 12 for at in range(100))
    totals = checked(hostile, *flags, *cases, code=1)["totals"]
    assert (totals["passed"], totals["failed"], totals["not_run"]) == (5, 1, 94)


def test_a_crash_is_shrunk_with_few_more_crashes(hostile):
    case = "--case=rms_norm/f32/3x5x204/eps=1e-12/unaligned/fill=large/seed=1"
    (group,) = checked(hostile, "--subject=loads-packs", case, code=1)["groups"]
    assert Path("crashes").read_text().split()[:3] == ["15x204", "15x204", "1x4"]  # once afresh
    assert group["smallest"] == "rms_norm/f32/1x4/unaligned=x/fill=normal/seed=1"


@pytest.mark.parametrize("mode", [[], ["--in-process"]])
def test_what_a_subject_prints_stays_out_of_the_tap(hostile, mode):
    done = normcheck("run", hostile, "--subject", "floods", *CASES, "--tap", "-", *mode)
    assert done.stdout.startswith("TAP version 13\n1..3\n")
    assert "Bail out" not in done.stdout


def test_rounding_may_vary_unless_it_is_promised_not_to(hostile):
    assert checked(hostile, "--subject", "wobbles", *CASES)["totals"]["passed"] == 3


def test_exit_in_process_is_not_a_pass(hostile):
    done = normcheck("run", hostile, "--subject", "exits", *CASES, "--in-process", code=1)
    assert "calling exit()" in done.stderr


def test_a_subject_is_given_up_after_max_crashes(hostile):
    flags = ["--shape", "2,13", "--cases", 9, "--max-crashes", 3]
    totals = checked(hostile, "--subject", "segfaults", *flags, code=1)["totals"]
    assert (totals["failed"], totals["not_run"]) == (3, 6)


def test_setup_can_decline_or_fail(hostile):
    assert checked(hostile, "--subject", "cannot-run-here", *CASES, code=3)["skipped"]
    subject = checked(hostile, "--subject", "setup-fails", *CASES, code=1)
    assert "setup returned NC_FAILED" in failures(subject)[0]["message"]


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_partial_reports_and_no_process(hostile, stop):
    words = [NORMCHECK, "run", hostile, "--subject", "hangs", "--jobs", "1", "--json", "out.json"]
    with subprocess.Popen([*words, *CASES, *REPORTS], stdout=subprocess.DEVNULL) as process:
        wait_until(Path("hanging").exists)
        process.send_signal(stop)
        assert process.wait(60) == 3
    wait_until(lambda: all(map(is_gone, Path("hanging").read_text().split())))
    totals = json.loads(Path("out.json").read_text())["totals"]
    assert (totals["passed"], totals["not_run"]) == (1, 2)
    read = prove("out.tap")
    assert read.returncode == 1 and "Parse errors" not in read.stdout
    assert JUnitXml.fromfile("out.xml").errors == 1

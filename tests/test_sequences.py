"""Failures that need earlier calls, and replays that can be trusted."""

import subprocess

import pytest
from support import checked, normcheck, with_typos


def replayed(group):
    return subprocess.run(["bash", "-c", group["replay"]], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "first", "then"),
    [
        ("first-width", "1x8", "1x16"),
        ("plan-by-elements", "2x6", "3x4"),
        ("cached-gamma", "2x8/seed=2", "2x8"),
        ("cached-rows", "3x768", "5x768"),
    ],
)
def test_a_case_that_passes_alone_fails_after_another(name, first, then):
    alone = ["explain", f"faulty/{name}", f"layer_norm/bf16/{then}"]
    normcheck(*alone)
    (group,) = checked(*alone[1:], f"--after=layer_norm/bf16/{first}", command="explain", code=1)[
        "groups"
    ]
    assert (group["cause"], group["replay_repeats"]) == ("stale-state", True)
    assert first.split("/")[0] in group["sequence"] and replayed(group).returncode == 1


def test_a_counter_is_given_the_number_of_calls_that_wraps_it():
    (group,) = checked("faulty/wrapping-stamp", "--cases", 300, code=1)["groups"]
    assert group["sequence"].endswith("whose forward is called 256 times")
    assert "--repeat=256" in group["replay"] and replayed(group).returncode == 1


def test_a_sequence_that_no_history_has_is_found_in_the_workers_past():
    path = with_typos(
        ("    for (int64_t r = 0; r < rows; r++, x", "static int seen;\n"
         "seen |= (cols == 11) | (cols == 17) << 1;\neps += seen == 3 && cols == 40;\n"
         "    for (int64_t r = 0; r < rows; r++, x"),
    )  # fmt: skip
    cases = [f"--case=layer_norm/f32/2x{cols}" for cols in range(5, 41)]
    (group,) = checked(path, *cases, "--jobs", 1, code=1)["groups"]
    assert [step.split("/")[2] for step in group["sequence"].split("; then ")] == [
        "2x11",
        "2x17",
        "2x40",
    ]
    assert replayed(group).returncode == 1


def test_a_replay_that_was_not_tried_says_so():
    run = ["run", "faulty/first-width", "--cases", 100]
    assert "may not repeat" in normcheck(*run, "--no-shrink", code=1).stdout
    assert "may not repeat" not in normcheck(*run, code=1).stdout
    assert (
        "a race may not repeat"
        in normcheck("run", "faulty/racy-dgamma", "--cases", 100, code=1).stdout
    )


def test_an_earlier_call_must_be_one_that_the_subject_takes():
    done = normcheck(
        "explain", "faulty/zero-dx", "layer_norm/f32/2x8", "--after=rms_norm/f32/2x8", code=3
    )
    assert "--after: it has no rms_norm" in done.stdout

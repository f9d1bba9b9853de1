"""`bench` times what passes, and nothing else. No test here depends on a speed."""

from pathlib import Path

from support import normcheck, report

CALL = ["--op", "layer_norm", "--dtype", "f32", "--shape", "8,64"]


def test_only_what_passes_is_timed():
    right, wrong = report("cpu", "faulty/zero-dx", *CALL, command="bench", code=1)["subjects"]
    (case,) = right["cases"]
    timing = case["backward"]["timing"]
    assert 0 < timing["lower_quartile"] <= timing["seconds"] <= timing["upper_quartile"]
    assert timing["bytes"] == 4 * (3 * 8 * 64 + 3 * 64 + 2 * 8)
    assert "timing" not in wrong["cases"][0]["forward"]


def test_subjects_are_lined_up():
    shown = normcheck("bench", "cpu", "style/serial", *CALL, "--html", "r.html").stdout
    assert shown.count("layer_norm/f32/8x64 ") == 2
    assert "the geometric mean of its 2 ratios" in shown
    assert Path("r.html").read_text().count('<svg class="bar"') == 4

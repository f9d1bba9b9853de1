"""What users built or stored with an earlier release. The samples must never be changed."""

import json

from support import ROOT, checked, compile_library, normcheck, report

SAMPLES = ROOT / "tests/samples"


def test_a_subject_built_against_the_first_header_runs():
    declare = "-DDECLARE=s->accepts = NC_UNALIGNED; s->eps = 1e-6; s->max_cols = 64"
    library = compile_library("declared.c", "old.so", declare, include=SAMPLES / "abi-1")
    subject = checked(library, "--cases", 100)
    assert subject["totals"]["passed"] == 100
    assert (subject["declares"]["accepts"], subject["declares"]["max_cols"]) == (
        ["NC_UNALIGNED"],
        64,
    )


def test_a_version_1_case_file_opens():
    subject = checked("cpu", "--suite", SAMPLES / "case-file/version-1.yaml")
    names = [case["id"] for case in subject["cases"]]
    assert len(names) == 30
    assert "layer_norm/bf16/4x2x2x4/axis=1/fill=offset/seed=7" in names
    assert sum("/eps=1e-6/" in name and "/in-place/" in name for name in names) >= 20


def test_a_version_1_baseline_opens():
    flags = ["--case", "layer_norm/f32/2x8", "--baseline", SAMPLES / "baseline/version-1.json"]
    assert "(1 known, 0 new)" in normcheck("run", "faulty/zero-dx", *flags).stdout


def test_a_version_1_report_opens_whole():
    path = SAMPLES / "report/version-1.json"
    (stored,) = json.loads(path.read_text())["subjects"]
    (read,) = report(path, command="merge", code=1)["subjects"]
    for key in ("name", "cases", "totals", "table"):
        assert read[key] == stored[key]
    for key in ("cause", "evidence", "case", "smallest", "replay", "closeup"):
        assert read["groups"][0][key] == stored["groups"][0][key]

"""Baselines, the conditions of a gate, and shards."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from junitparser import JUnitXml
from support import NORMCHECK, ROOT, checked, has_gpu, normcheck, prove, report, verdicts

EXAMPLE = (ROOT / "examples/my_kernel.c").read_text()
WRONG_DBETA = ("dbeta[c] += dy[c]", "dbeta[c] = dy[c]")
GATE = ["mine.c", "--shape", "1..3,8", "--cases", 12, "--baseline", "known.json"]
ON_PATH = {"PATH": f"{NORMCHECK.parent}:{os.environ['PATH']}"}


def write_kernel(*edits):
    source = EXAMPLE
    for right, wrong in edits:
        source = source.replace(right, wrong)
    Path("mine.c").write_text(source)


def test_a_baseline_gates_on_new_failures_and_tells_of_fixed_ones():
    write_kernel(WRONG_DBETA)
    normcheck("run", *GATE, "--update-baseline")
    done = normcheck("run", *GATE, "--fail-fast", "--tap", "r.tap", "--junit", "r.xml")
    assert "KNOWN my-layernorm" in done.stdout and "(8 known, 0 new)" in done.stdout
    assert prove("r.tap").returncode == 0 and Path("r.tap").read_text().count("# TODO") == 8
    assert JUnitXml.fromfile("r.xml").failures == 0

    write_kernel(WRONG_DBETA, ("dy[c] * xhat;", "dy[c] * xhat * (rows == 3 ? 2 : 1);"))
    assert "(4 known, 4 new)" in normcheck("run", *GATE, code=1).stdout

    write_kernel()
    assert "8 known failures are now fixed" in normcheck("run", *GATE).stdout
    normcheck("run", *GATE, "--update-baseline")
    assert json.loads(Path("known.json").read_text())["subjects"] == {"my-layernorm": {}}


def test_an_update_keeps_what_did_not_run():
    for name in ("faulty/zero-dx", "faulty/no-mean-term"):
        normcheck(
            "run", name, "--case", "layer_norm/f32/2x8", "--baseline", "b.json", "--update-baseline"
        )
    assert len(json.loads(Path("b.json").read_text())["subjects"]) == 2


def test_a_known_race_stays_known_in_other_cases():
    flags = ["faulty/racy-dgamma", "--shape", "4,8", "--cases", 40, "--baseline", "b.json"]
    normcheck("run", *flags, "--update-baseline")
    assert checked(*flags, "--seed", 2)["totals"]["known"] > 20


def test_known_crashes_do_not_cut_the_run_short():
    flags = ["faulty/zero-blocks", "--shape", "600,2", "--cases", 15, "--baseline", "b.json"]
    normcheck("run", *flags, "--max-crashes", 99, "--update-baseline")
    assert checked(*flags)["totals"]["known"] == 15


def test_a_damaged_baseline_is_never_written_over():
    Path("b.json").write_text("{")
    done = normcheck("run", "cpu", "--baseline", "b.json", "--update-baseline", code=2)
    assert "b.json: line 1" in done.stderr
    assert Path("b.json").read_text() == "{"


def test_a_gate_can_ask_for_more():
    run = ["run", "cpu", "--shape", "4,16", "--fill", "normal", "--cases", 10]
    normcheck(*run, "--min-checked", 10, "--require", "backward")
    assert "only 10 cases" in normcheck(*run, "--min-checked", 11, "--tap", "r.tap", code=3).stdout
    assert prove("r.tap").returncode == 1
    normcheck(*run, "--require", "cuda", code=3)
    normcheck("run", "cpu", "--case", "rms_norm/f32/2x8/inference", "--require", "backward", code=3)
    normcheck("run", "--cases", 4, "--require", "cuda", code=0 if has_gpu() else 3)


def test_junit_stays_small_and_keeps_every_group():
    flags = ["--shape", "2,3", "--cases", 30000, "--no-shrink", "--junit", "r.xml"]
    normcheck("run", "faulty/zero-dx", "faulty/dbeta-not-summed", *flags, code=1)
    assert Path("r.xml").stat().st_size < 30e6
    for suite, cause in zip(JUnitXml.fromfile("r.xml"), ("missing-dx-term", "batch-not-summed")):
        assert any(cause in (case.result[0].text or "") for case in suite if case.result)
    assert "more cases failed" in Path("r.xml").read_text()


def test_github_gets_a_summary(hostile):
    Path("summary.md").write_text("earlier\n")
    flags = ["--subject", "refuses", "--case", "rms_norm/f32/2x13"]
    normcheck(
        "run", hostile, *flags, code=1, env={**os.environ, "GITHUB_STEP_SUMMARY": "summary.md"}
    )
    lines = Path("summary.md").read_text().splitlines()
    assert lines[:2] == ["earlier", "### normcheck: FAIL"]
    assert {line[:4] for line in lines if "<script>" in line} == {"    "}


RUN = ["faulty/dropped-tail", "cpu", "--cases", "120"]


def by_subject(found):
    return {
        s["name"]: {c["id"]: (c["verdict"], c["score"]) for c in s["cases"]}
        for s in found["subjects"]
    }


def test_shards_under_mpirun_merge_to_the_whole_run():
    if not shutil.which("mpirun"):
        pytest.skip("no mpirun")
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    local = {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_oob_tcp_if_include": "lo"}
    recipe = [ROOT / "examples/ci/mpirun.sh", "3", *RUN]
    assert subprocess.run(recipe, env={**os.environ, **ON_PATH, **allowed, **local}).returncode == 1
    merged = json.loads(Path("all.json").read_text())
    assert len(list(Path().glob("shard*.json"))) == 3
    assert by_subject(merged) == by_subject(report(*RUN, code=1))
    assert [group["cause"] for group in merged["subjects"][0]["groups"]] == ["dropped-tail"]


@pytest.mark.parametrize(
    "variables",
    [
        "CI_NODE_INDEX=2 CI_NODE_TOTAL=3",
        "PMI_RANK=1 PMI_SIZE=3",
        "SLURM_PROCID=1 SLURM_NTASKS=3",
        "SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_ARRAY_TASK_ID=5 "
        "SLURM_ARRAY_TASK_MIN=4 SLURM_ARRAY_TASK_COUNT=3",
    ],
)
def test_auto_takes_the_schedulers_rank(variables):
    environment = {**os.environ, **dict(pair.split("=") for pair in variables.split())}
    automatic = checked("cpu", "--cases", 30, "--shard", "auto", env=environment)
    assert verdicts(automatic) == verdicts(checked("cpu", "--cases", 30, "--shard", "2/3"))


def shard(number, *flags):
    normcheck(
        "run",
        "cpu",
        "--shape",
        "4,8",
        "--cases",
        30,
        "--shard",
        f"{number}/3",
        "--json",
        "{shard}.json",
        *flags,
    )


def test_merge_notices_a_missing_shard():
    shard(1), shard(3)
    assert (
        "shard 2 of 3 is missing"
        in normcheck("merge", "1.json", "3.json", "--json", "all.json", code=3).stdout
    )
    normcheck("merge", "all.json", code=3)
    assert "the same shard" in normcheck("merge", "1.json", "1.json", code=2).stderr


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--seed 2", "the seed"),
        ("--slack 2", "the tolerances"),
        ("--op rms_norm", "the cases"),
        ("style/tree", "the subjects"),
    ],
)
def test_merge_refuses_another_run(flags, reason):
    shard(1), shard(2, *flags.split())
    assert f"they differ in {reason}" in normcheck("merge", "1.json", "2.json", code=2).stderr


def test_a_report_comes_through_merge_whole():
    whole = report("faulty/gamma-by-sample", "--shape", "1..4,3..5", code=1)
    Path("one.json").write_text(json.dumps(whole, indent=2))
    assert report("one.json", command="merge", code=1)["subjects"] == whole["subjects"]


def test_the_ctest_recipe_runs():
    write_kernel(WRONG_DBETA)
    configure = [
        "cmake",
        "-S",
        ROOT / "examples/ci",
        "-B",
        "b",
        f"-DADAPTER={Path('mine.c').resolve()}",
    ]
    subprocess.run(configure, check=True, env={**os.environ, **ON_PATH})
    tested = subprocess.run(
        ["ctest", "--test-dir", "b", "--output-on-failure"], capture_output=True, text=True
    )
    assert tested.returncode and "batch-not-summed" in tested.stdout

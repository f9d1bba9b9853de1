"""Each report, through the program that reads it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from junitparser import Failure, JUnitXml, Skipped
from mounts import run_with_mounts
from support import NORMCHECK, checked, normcheck, prove, report, verdicts

ALL = ["--tap", "r.tap", "--junit", "r.xml", "--html", "r.html"]


COMPLETE = "the run is complete"


def junit_verdicts():
    kinds = {Failure: "fail", Skipped: "skip"}
    cases = (
        case for suite in JUnitXml.fromfile("r.xml") for case in suite if case.name != COMPLETE
    )
    return {case.name: kinds[type(case.result[0])] if case.result else "pass" for case in cases}


def tap_verdicts():
    points = re.findall(r"^(not )?ok \d+ - .* (\w+/\w+/\S+)( # SKIP.*)?$", read("r.tap"), re.M)
    return {name: "fail" if bad else "skip" if skip else "pass" for bad, name, skip in points}


def read(name):
    return Path(name).read_text()


def rendered():
    """The page's document as Chromium holds it after loading."""
    if not shutil.which("chromium"):
        pytest.skip("no chromium")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    words = ["chromium", *flags, "--dump-dom", Path("r.html").resolve().as_uri()]
    return subprocess.run(words, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.parametrize(
    ("flags", "code", "verdict"),
    [
        ("cpu --cases 40", 0, "pass"),
        ("faulty/dropped-tail --cases 40", 1, "fail"),
        ("faulty/zero-dx --case rms_norm/f32/2x8", 3, "skip"),
    ],
)
def test_all_reports_agree(flags, code, verdict):
    subject = checked(*flags.split(), *ALL, code=code)
    assert verdict in verdicts(subject).values()
    assert verdicts(subject) == junit_verdicts() == tap_verdicts()
    proved = prove("r.tap")
    assert "Parse errors" not in proved.stdout
    assert proved.returncode == (code != 0)


def test_each_report_records_what_it_ran_on():
    done = normcheck("run", "cpu", "--cases", 3, "--seed", 77, *ALL, "--json", "r.json")
    (suite,) = JUnitXml.fromfile("r.xml")
    properties = {entry.name: entry.value for entry in suite.properties()}
    for key in ("version", "seed", "card", "driver", "cudnn"):
        value = json.loads(read("r.json"))[key]
        assert properties[key] == value
        assert f"# {key}: {value}\n" in read("r.tap")
    assert "seed 77, card none" in done.stdout and "seed 77, card none" in read("r.html")


def test_a_tap_failure_has_its_keys_on_one_line_each():
    normcheck("run", "faulty/unbiased-variance", "--case", "layer_norm/f32/4x8", *ALL, code=1)
    block = dict(re.findall(r'^  (\w+): "(.*)"$', read("r.tap"), re.M))
    assert (block["check"], block["tensor"]) == ("reference", "rstd")
    assert block["cause"] == "unbiased-variance"
    assert float(block["got"]) / float(block["want"]) == pytest.approx((7 / 8) ** 0.5, rel=1e-4)
    assert block["index"] and block["budget"] and block["smallest"] in block["replay"]


@pytest.mark.parametrize(("name", "verdict"), [("refuses", "fail"), ("declines", "skip")])
def test_hostile_text_stays_text(hostile, name, verdict):
    nasty = b" ]]> # SKIP <script>alert(1)</script>\nok 9 \033[31m\"\\' \xff\xc0 $(touch x) %s%n"
    picked = (name.encode() + nasty).decode(errors="surrogateescape")
    cases = ["--case", "rms_norm/f32/2x8", "--case", "rms_norm/f32/2x13"]
    subject = checked(hostile, "--subject", picked, *cases, *ALL, code=int(verdict == "fail"))
    assert list(verdicts(subject).values()) == ["pass", verdict]
    assert verdicts(subject) == junit_verdicts()
    proved = prove("r.tap")
    assert "Tests=2" in proved.stdout and "Parse errors" not in proved.stdout
    assert proved.returncode == (verdict == "fail")
    assert not any("\033" in read(name) for name in ("r.tap", "r.xml", "r.html"))
    page = rendered()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    for group in subject["groups"]:
        assert subprocess.run(["bash", "-c", group["replay"]], capture_output=True).returncode == 1
        assert not Path("x").exists()


def test_the_page_stands_alone_with_the_verdict_first():
    found = report("faulty/dropped-tail", "cpu", "--cases", 200, *ALL, code=1)
    page = rendered()
    assert re.search(r"<body><header[^>]*><h1>FAIL</h1>", page)
    assert re.findall(r'<svg class="(\w+)"', page) == [
        "heat",
        "grid",
        "headroom",
        "grid",
        "headroom",
    ]
    assert not re.search(r'src=|url\(|href="[^#]', page)
    cells = set(re.findall(r"<title>(rows .*?: \d+ passed, (\d+) failed)", page))
    assert sum(int(failed) for _, failed in cells) == found["totals"]["failed"]


def test_a_full_disk_is_never_exit_0():
    done = normcheck("run", "cpu", "--cases", 3, "--junit", "/dev/full", code=3)
    assert "No space left" in done.stderr


def test_a_report_reaches_a_file_that_is_mounted_by_itself():
    Path("outside.json").write_text("longer than the report " * 100_000)
    Path("r.json").touch()
    words = [NORMCHECK, "run", "cpu", "--cases=20", "--json=r.json"]
    done = run_with_mounts("mount --bind outside.json r.json", *words)
    assert done.returncode == 0, done.stderr
    assert json.loads(Path("outside.json").read_text())["totals"]["passed"] == 20
    assert not list(Path().glob(".normcheck-*"))


def test_a_mounted_baseline_is_left_as_it_was_on_a_full_disk():
    normcheck("run", "cpu", "--cases=1", "--baseline=b.json", "--update-baseline")
    Path("small").mkdir()
    mounts = "mount -t tmpfs -o size=4k none small && cp b.json small"
    update = '"$0" run faulty/dropped-tail --cases=500 --baseline=b.json --update-baseline'
    words = ["sh", "-c", f"{update}; echo $?; cat b.json", NORMCHECK]
    done = run_with_mounts(f"{mounts} && mount --bind small/b.json b.json", *words)
    assert "No space left" in done.stdout + done.stderr
    assert done.stdout.endswith("3\n" + Path("b.json").read_text())

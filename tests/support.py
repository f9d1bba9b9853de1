"""Runs normcheck as a user would, and reads what it writes."""

import functools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NORMCHECK = Path(os.environ.get("NORMCHECK", ROOT / "build/normcheck"))
SUBJECTS = ROOT / "tests/subjects"


def normcheck(*arguments, code=0, **options):
    """Runs the program, and checks its exit code unless that is None."""
    words = [str(word) for word in (NORMCHECK, *arguments)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=900, **options)
    assert code in (None, done.returncode), done.stdout[-4000:] + done.stderr[-4000:]
    return done


def report(*arguments, code=0, command="run", **options):
    """The JSON report of a run."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        normcheck(command, "--json", path, *arguments, code=code, **options)
        return json.loads(path.read_text())


def checked(*arguments, **options):
    """The report's part on the run's one subject."""
    (subject,) = report(*arguments, **options)["subjects"]
    return subject


def without_times(report):
    if isinstance(report, dict):
        return {key: without_times(part) for key, part in report.items() if key != "seconds"}
    return [without_times(part) for part in report] if isinstance(report, list) else report


def verdicts(subject):
    return {case["id"]: case["verdict"] for case in subject["cases"]}


def failures(subject):
    sides = (case[side] for case in subject["cases"] for side in ("forward", "backward"))
    return [side["failure"] for side in sides if "failure" in side]


def compile_library(source, library, *flags, include=ROOT / "harness/include"):
    command = ["cc", "-shared", "-fPIC", "-O1", f"-I{include}", SUBJECTS / source, "-o", library]
    subprocess.run([*command, *flags, "-lm"], check=True)
    return library


def builtins(prefix):
    lines = normcheck("list").stdout.splitlines()
    names = (line.split()[0] for line in lines if line.startswith("  "))
    return [name for name in names if name.startswith(prefix) and "*" not in name]


@functools.cache
def has_gpu():
    return "GPU 0" in normcheck("doctor").stdout


def prove(tap):
    return subprocess.run(["prove", "--exec", "cat", tap], capture_output=True, text=True)


def with_typos(*edits, path="typo.c"):
    """The example kernel, with the first of each right text replaced by the wrong one."""
    source = (ROOT / "examples/my_kernel.c").read_text()
    for right, wrong in edits:
        assert right in source
        source = source.replace(right, wrong, 1)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(source)
    return path


def stand_in(**variables):
    """An environment in which the driver is that of tests/driver."""
    folder = str(NORMCHECK.parent / "driver")
    return {**os.environ, "LD_LIBRARY_PATH": folder, "STAND_IN_LOG": "log", **variables}


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return Path(name).resolve()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)

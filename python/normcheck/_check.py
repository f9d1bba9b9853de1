"""Runs the program on a subject, from a test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._subject import Subject

# Set in a worker, which imports the very file that may be calling `check`.
IN_WORKER = "NORMCHECK_IN_WORKER"


class Incomplete(RuntimeError):
    """Nothing failed, but the check is incomplete."""


def program() -> Path:
    """Inside the package, or where a build or `make install` has it, or on PATH."""
    here = Path(__file__).resolve().parent
    for place in ("core/normcheck", "../../normcheck", "../../../../bin/normcheck"):
        if (here / place).is_file():
            return (here / place).resolve()
    found = shutil.which("normcheck")
    if not found:
        raise FileNotFoundError("the normcheck program is missing; run `pip install .` again")
    return Path(found)


def file_of(subject: Subject, folder: Path) -> Path:
    """A file that declares the subject when it is imported."""
    module = sys.modules.get(getattr(subject.function, "__module__", ""))
    path = getattr(module, "__file__", None)
    if path and any(value is subject for value in vars(module).values()):
        return Path(path)
    try:
        import cloudpickle
    except ImportError:
        raise TypeError(
            f"a worker cannot import {subject.name}; declare it at the top level of a file, "
            "or install cloudpickle"
        ) from None
    script = folder / "subject.py"
    script.write_text(f"import pickle\nsubject = pickle.loads({cloudpickle.dumps(subject)!r})\n")
    return script


def as_flags(options: dict[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        items = list(value) if isinstance(value, (list, tuple)) else [value]
        if name in ("shape", "case") and not all(isinstance(item, int) for item in items):
            flags += [f"{flag}={item}" for item in items]
        elif value is True:
            flags.append(flag)
        elif value is not False and value is not None:
            flags.append(f"{flag}={','.join(map(str, items))}")
    return flags


def check(subject: Subject, *flags: str, **options: Any) -> dict[str, Any]:
    """Runs `normcheck run` on the subject, and returns its JSON report.

    Options are its flags: `check(fused, cases=200, shape=(4, 768))`. A failure raises
    AssertionError with the console report. Under pytest, a subject that cannot run here is a skip.
    """
    __tracebackhide__ = True
    if not isinstance(subject, Subject):
        raise TypeError("check takes a function that is decorated with @normcheck.subject(...)")
    if os.environ.get(IN_WORKER):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(options.pop("json", None) or Path(folder, "report.json"))
        words = [str(program()), "run", str(file_of(subject, Path(folder))), f"--json={path}"]
        words += [
            f"--subject={subject.name}",
            f"--python={sys.executable}",
            *flags,
            *as_flags(options),
        ]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        done = subprocess.run(
            words, capture_output=True, text=True, errors="replace", env=environment
        )
        if done.returncode == 1:
            raise AssertionError(done.stdout)
        if done.returncode not in (0, 3) or not path.exists():
            raise ValueError(done.stderr.strip())
        report: dict[str, Any] = json.loads(path.read_text())
    unavailable = done.returncode and report["subjects"] and report["subjects"][0]["skipped"]
    if unavailable and "PYTEST_CURRENT_TEST" in os.environ and "--require" not in " ".join(words):
        sys.modules["pytest"].skip(f"{subject.name}: {unavailable}")
    if done.returncode:
        raise Incomplete(done.stdout + done.stderr)
    return report

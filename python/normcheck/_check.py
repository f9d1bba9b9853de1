"""Runs the program on a subject, from a test."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._infer.named import PICKLED
from ._infer.runner import name_of
from ._subject import Subject

# Set in a worker, which imports the very file that may be calling `check`.
IN_WORKER = "NORMCHECK_IN_WORKER"


class Incomplete(RuntimeError):
    """Nothing failed, but the check is incomplete."""


def is_compiled(path: Path) -> bool:
    """The package's own command has the same name, and would start itself without end."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def program() -> Path:
    """Inside the package; where a build, `pip install -e` or `make install` has it; or on PATH."""
    here = Path(__file__).resolve().parent
    places = ["core", "../..", "../../build", "../../../../bin"]
    for folder in (*(here / place for place in places), *map(Path, os.get_exec_path())):
        if is_compiled(folder / "normcheck"):
            return (folder / "normcheck").resolve()
    raise FileNotFoundError("the normcheck program is missing; run `pip install .` again")


def pickled(thing: Any, name: str, folder: Path) -> Path:
    try:
        import cloudpickle
    except ImportError:
        raise TypeError(
            f"a worker cannot import {name}; define it at the top level of a file, "
            "or install cloudpickle"
        ) from None
    (folder / "subject.pickle").write_bytes(cloudpickle.dumps(thing))
    script = folder / "subject.py"
    script.write_text(
        "import pathlib, pickle\n"
        f'{PICKLED} = pickle.loads(pathlib.Path(__file__).with_suffix(".pickle").read_bytes())\n'
    )
    return script


def words_for(thing: Any, folder: Path) -> list[str]:
    """What names it on the command line."""
    is_declared = isinstance(thing, Subject)
    module = sys.modules.get(getattr(thing.function if is_declared else thing, "__module__", ""))
    path = getattr(module, "__file__", None)
    names = [name for name, value in vars(module).items() if value is thing] if path else []
    if is_declared:
        file = path if names else pickled(thing, thing.name, folder)
        return [str(file), f"--subject={thing.name}"]
    # An instance is pickled even so, as it may have changed since its file was imported.
    if not names or getattr(thing, "__name__", None) not in names:
        return [f"{pickled(thing, name_of(thing), folder)}:{PICKLED}"]
    assert module
    return [f"{module.__name__ if module.__package__ else path}:{thing.__name__}"]


def as_flags(options: dict[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        items = list(value) if isinstance(value, (list, tuple)) else [value]
        if isinstance(value, dict):
            flags += [
                f"{flag}={key}={item if name == 'role' else repr(item)}"
                for key, item in value.items()
            ]
        elif name == "backward" and isinstance(value, bool):
            flags.append(f"{flag}={'yes' if value else 'no'}")
        elif name in ("shape", "case") and not all(isinstance(item, int) for item in items):
            flags += [f"{flag}={item}" for item in items]
        elif value is True:
            flags.append(flag)
        elif value is not False and value is not None:
            flags.append(f"{flag}={','.join(map(str, items))}")
    return flags


def check(subject: Any, *flags: str, **options: Any) -> dict[str, Any]:
    """Runs `normcheck run` on a module class, a module, a function or a declared subject, and
    returns its JSON report.

    Options are its flags: `check(fused, cases=200, shape=(4, 768))`. A failure raises
    AssertionError with the console report. Under pytest, a subject that has no device is a skip.
    """
    __tracebackhide__ = True
    if not callable(subject):
        raise TypeError("check takes a module class, a module or a function")
    if os.environ.get(IN_WORKER):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(options.pop("json", None) or Path(folder, "report.json"))
        words = [str(program()), "run", *words_for(subject, Path(folder)), f"--json={path}"]
        words += [f"--python={sys.executable}", *flags, *as_flags(options)]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        done = subprocess.run(
            words, capture_output=True, text=True, errors="replace", env=environment
        )
        if done.returncode == 1:
            raise AssertionError(done.stdout)
        if done.returncode not in (0, 3) or not path.exists():
            raise ValueError(done.stderr.strip())
        report: dict[str, Any] = json.loads(path.read_text())
    if done.returncode == 0:
        return report
    may_skip = "PYTEST_CURRENT_TEST" in os.environ and "--require" not in " ".join(words)
    if may_skip and report["subjects"]:
        checked = report["subjects"][0]
        if checked["skipped"] and not checked["in_trouble"]:
            sys.modules["pytest"].skip(f"{checked['name']}: {checked['skipped']}")
    raise Incomplete(done.stdout + done.stderr)

"""What the benchmarks share: running normcheck, and printing a table."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NORMCHECK = Path(os.environ.get("NORMCHECK", ROOT / "build/normcheck"))
CORES = len(os.sched_getaffinity(0))

Report = dict[str, Any]


def output(*arguments: object) -> str:
    words = [str(word) for word in (NORMCHECK, *arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def report(*arguments: object, command: str = "run") -> Report:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        words = [str(word) for word in (NORMCHECK, command, "--json", path, *arguments)]
        done = subprocess.run(words, capture_output=True, text=True)
        if not path.exists():
            raise SystemExit(f"{' '.join(words)}\n{done.stderr}")
        found: Report = json.loads(path.read_text())
        return found


def fails(*arguments: object) -> bool:
    """Whether a run fails its gate, found out as quickly as can be."""
    found = report("--fail-fast", "--no-shrink", *arguments)
    if found["verdict"] == "incomplete" and found["subjects"][0]["skipped"]:
        raise SystemExit(found["incomplete"])
    return bool(found["verdict"] != "pass")


def builtins(prefix: str, device: str) -> list[str]:
    rows = (line.split() for line in output("list").splitlines() if line.startswith("  "))
    return [row[0] for row in rows if row[0].startswith(prefix) and row[1] == device]


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, so that it can go into the docs as it is."""
    for row in (heads, ["---"] * len(heads), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)

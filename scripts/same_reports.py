#!/usr/bin/env python3
"""Compares this build's reports with a release's, for every built-in subject that it had.

The suite is `quick` in the first edition. Timings are left out, and so is what the release could
not know of. Races, and shrinking, which stops by the clock, can differ between any two runs.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runs import NORMCHECK


def report_of(program: Path, subject: str, flags: list[str], path: Path) -> Any:
    if not path.exists():
        subprocess.run([program, "run", subject, *flags, "--json", path], capture_output=True)
    return json.loads(path.read_text().replace(str(program), "normcheck"))


def differences(old: Any, new: Any, place: str = "") -> Iterator[str]:
    """Keys that only the new report has are no difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - {"seconds"}:
            yield from differences(old[key], new.get(key), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (one, other) in enumerate(zip(old, new)):
            yield from differences(one, other, f"{place}[{index}]")
    elif old != new:
        yield f"{place}: {str(old)[:200]} became {str(new)[:200]}"


def forget_later_features(old: Any, new: Any) -> None:
    """A built-in may now declare more than it did, and be told that the first edition lacks it."""
    for before, after in zip(old["subjects"], new["subjects"]):
        after["unchecked"] = [gap for gap in after["unchecked"] if "not in edition 1" not in gap]
        for key in ("ops", "accepts"):
            after["declares"][key] = after["declares"][key][: len(before["declares"][key])]


def subjects_of(program: Path, device: str) -> list[str]:
    listing = subprocess.run([program, "list"], capture_output=True, text=True, check=True).stdout
    return re.findall(rf"^  (\S+) +{device} ", listing, re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="its normcheck program")
    parser.add_argument("--device", choices=["host", "cuda"], default="host")
    parser.add_argument("--only", default="", help="a pattern that the subjects' names match")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the release's reports")
    options, flags = parser.parse_known_args()
    subjects = subjects_of(options.release, options.device)
    subjects = [name for name in subjects if re.search(options.only, name)]
    same = 0
    with tempfile.TemporaryDirectory() as folder:
        for subject in subjects:
            file = subject.replace("/", "-") + ".json"
            old = report_of(options.release, subject, flags, Path(options.keep or folder, file))
            new = report_of(
                NORMCHECK, subject, [*flags, "--edition=1"], Path(folder, f"new-{file}")
            )
            forget_later_features(old, new)
            found = list(differences(old, new))
            same += not found
            if found:
                print(f"{subject}: {len(found):,} differences", *found[:4], sep="\n  ", flush=True)
    print(f"{same} of {len(subjects)} reports are the same")


if __name__ == "__main__":
    main()

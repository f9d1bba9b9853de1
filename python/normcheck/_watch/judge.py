"""Runs `normcheck compare` on a call's files."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from typing import Any

from .._check import program
from .call import Call

NARROW = "narrow_intermediates"


@dataclass
class Verdict:
    flags: list[str]  # those that it was judged with
    judged: list[str] = field(default_factory=list)  # the directions that were conclusive
    wrong: list[str] = field(default_factory=list)  # a line for each failed direction
    causes: list[str] = field(default_factory=list)
    is_narrow: bool = False
    problem: str = ""  # why there is none


def compare(call: Call, flags: list[str]) -> Verdict:
    path = call.folder / "report.json"
    words = [str(program()), "compare", str(call.folder), "--brief", f"--json={path}", *flags]
    quiet = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", env=quiet)
    if not path.exists():
        return Verdict(flags, problem=done.stderr.strip().replace(f"{call.folder}/", ""))
    (subject,) = json.loads(path.read_text())["subjects"]
    path.unlink()
    return verdict_of(subject, flags)


def verdict_of(subject: dict[str, Any], flags: list[str]) -> Verdict:
    (case,) = subject["cases"]
    verdict = Verdict(flags, causes=[group["cause"] for group in subject["groups"]])
    for direction in ("forward", "backward"):
        if case[direction].get("reference") in ("pass", "fail"):
            verdict.judged.append(direction)
        if "failure" in case[direction]:
            verdict.wrong.append(f"{direction}: {case[direction]['failure']['message']}")
        if case[direction] and direction not in verdict.judged:
            verdict.problem = f"its {direction} was inconclusive"
    return verdict


def first_that_passes(call: Call, readings: list[list[str]]) -> Verdict:
    """Or else the first."""
    first = compare(call, readings[0])
    others = (compare(call, flags) for flags in readings[1:] if first.wrong)
    return next((verdict for verdict in others if not verdict.wrong), first)


def judge(call: Call, has_16_bits: bool, gate_is_open: bool) -> Verdict:
    """`gate_is_open`: nothing says on which side of the norm its gate is."""
    readings = [call.flags]
    if gate_is_open:
        readings.append([flag.replace("gate-after", "gate-before") for flag in call.flags])
    strict = first_that_passes(call, readings)
    if not strict.wrong or not has_16_bits:
        return strict
    narrow = first_that_passes(call, [[*flags, f"--conventions={NARROW}"] for flags in readings])
    narrow.is_narrow = not narrow.wrong
    # The wider budget shows what is wrong beyond rounding, but may blur its cause.
    has_named_fault = set(strict.causes) - {"unknown", "narrow-intermediates"}
    return strict if narrow.wrong and has_named_fault else narrow

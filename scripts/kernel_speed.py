"""The `cuda` kernels beside their peers, for performance.py."""

import math
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from runs import ROOT, output, print_table, report

PEERS = ROOT / "scripts/kernel_peers"
ONCE = ("--no-shrink", "--repeat=1")
SIDES = ("forward", "backward")


def call_of(case_id: str) -> str:
    """Without what only chooses the data or the guards."""
    unwanted = ("seed=", "fill=", "groups=", "tile=", "guard-start", "unguarded")
    return "/".join(word for word in case_id.split("/") if not word.startswith(unwanted))


def timings_of(subject: dict[str, Any]) -> dict[tuple[str, str], dict[str, float]]:
    return {
        (call_of(case["id"]), side): timing
        for case in subject["cases"]
        for side in SIDES
        if (timing := case[side].get("timing"))
    }


def beside_fastest(*arguments: object) -> None:
    """Prints `cuda` beside the fastest of the peers that the arguments name, call by call."""
    found = report(*arguments, "cuda", *ONCE, command="bench")
    timings = {subject["name"]: timings_of(subject) for subject in found["subjects"]}
    ours = timings.pop("cuda")
    ratios = []

    def cells(call: str, side: str) -> list[str]:
        if (call, side) not in ours:
            return ["", "", ""]
        own = ours[call, side]
        speed = own["bytes"] / own["seconds"]
        mine = f"{speed / 1e9:.0f}, {speed / own['copy_bytes_per_second']:.0%}"
        theirs = [
            (t[call, side]["seconds"], name) for name, t in timings.items() if (call, side) in t
        ]
        if not theirs:
            return [mine, "", "none"]
        seconds, name = min(theirs)
        ratios.append(seconds / own["seconds"])
        return [mine, f"{ratios[-1]:.2f}", name]

    calls = sorted({call for call, _ in ours})
    rows = [[call, *cells(call, "forward"), *cells(call, "backward")] for call in calls]
    print(f"\n{found['card']}, cuDNN {found['cudnn']}\n")
    print_table(["call", "forward", "ratio", "peer", "backward", "ratio", "peer"], rows)
    mean = math.prod(ratios) ** (1 / len(ratios))
    print(f"\n{len(ratios)} ratios: geometric mean {mean:.3f}, least {min(ratios):.3f}")
    for subject in found["subjects"]:
        counts = f"{len(timings_of(subject))} timings, {subject['totals']['failed']} cases failed"
        print(f"{subject['name']}: {counts}", file=sys.stderr)


def beside_pytorch(name: str, python: str, others: Sequence[object]) -> None:
    """`bench` has one worker, so a run on all cores first fills the compiler's cache."""
    arguments = [f"--suite={PEERS / name}.yaml", f"--python={python}", f"{PEERS / name}.py"]
    os.environ["NORMCHECK_UNGUARDED"] = "1"  # as under `bench`, or the cache would not fit
    subjects = re.findall(r"^  (\w+) +cuda ", output("list", *arguments[1:]), re.MULTILINE)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: report(*arguments, f"--subject={name}", *ONCE), subjects))
    beside_fastest(*arguments, *others)


def time_kernels(part: str, python: str, more_peers: Sequence[Path]) -> None:
    if part == "row-kernels":
        beside_fastest("--op=layer_norm,rms_norm", "cudnn", *more_peers)
    elif part == "channel-kernels":
        beside_pytorch("channels", python, ["cudnn", *more_peers])
    else:
        beside_pytorch("fused", python, more_peers)

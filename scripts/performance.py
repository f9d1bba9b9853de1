#!/usr/bin/env python3
"""Measures what docs/performance.md states, with the peers in the same run."""

import argparse
import math
import os
import subprocess
import sys
import time
from typing import Any

from runs import NORMCHECK, ROOT, print_table, report

LAYER_NORM = ["--op", "layer_norm", "--dtype", "f32"]


def cost_of(*arguments: object) -> tuple[float, float]:
    """The seconds of a whole run, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    process = subprocess.Popen([NORMCHECK, "run", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"normcheck run {arguments} did not pass")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def plain_cases(shape: str, count: int, dtype: str = "f32") -> list[str]:
    return [f"--case=layer_norm/{dtype}/{shape.replace(',', 'x')}/seed={n}" for n in range(count)]


def against_peers(python: str, gpu: bool) -> None:
    def row(peer: str, shape: str, label: str, seconds: float) -> list[str]:
        words = [python, str(ROOT / "scripts/peers.py"), peer, shape, "cuda" if gpu else "cpu"]
        if (peer, shape) not in peers:
            peers[peer, shape] = float(
                subprocess.run(words, capture_output=True, check=True).stdout
            )
        theirs = peers[peer, shape]
        return [
            f"({shape})",
            label,
            f"{seconds * 1e3:.4g}",
            peer,
            f"{theirs * 1e3:.4g}",
            f"{theirs / seconds:.1f}",
        ]

    peers: dict[tuple[str, str], float] = {}
    if gpu:
        rows = [
            row(
                "script",
                "8,2048,4096",
                "`cuda`",
                cost_of("cuda", *plain_cases("8,2048,4096", 24))[0] / 24,
            )
        ]
    else:
        rows = [
            row(
                "script",
                "4,2,8",
                "`cpu`",
                cost_of("cpu", *LAYER_NORM, "--shape=4,2,8", "--cases=50000")[0] / 50000,
            ),
            row(
                "script",
                "4,1024,4096",
                "`cpu`",
                cost_of("cpu", *plain_cases("4,1024,4096", 12))[0] / 12,
            ),
        ]
        for dtype in ("f64", "f32", "bf16"):
            seconds = min(
                cost_of("cpu", "--fd=full", *plain_cases("2,3,768", 1, dtype))[0] for _ in range(3)
            )
            rows.append(row("gradcheck", "2,3,768", f"`cpu --fd full`, {dtype}", seconds))
    print_table(["shape", "normcheck", "ms a case", "peer", "ms a case", "times as fast"], rows)


def scaling() -> None:
    rows = [("`quick`", *cost_of("cpu"))]
    for count in (100_000, 1_000_000):
        rows.append((f"{count:,} cases of (2,8)", *cost_of("cpu", "--shape=2,8", "--cases", count)))
    for size in (2442, 7325, 24415):
        label = (
            f"two cases of {size * 4096:.0e} elements; {size * 4096 * 16 / 1e6:,.0f} MB of tensors"
        )
        rows.append(
            (label, *cost_of("cpu", "--jobs=1", "--repeat=2", *plain_cases(f"{size},4096", 2)))
        )
    print_table(["run", "seconds", "peak MB"], ([a, f"{b:.1f}", f"{c:,.0f}"] for a, b, c in rows))


def speeds(subject: dict[str, Any]) -> dict[tuple[str, str], float]:
    """GB/s by call and direction."""
    return {
        ("/".join(case["id"].split("/")[:3]), side): timing["bytes"] / timing["seconds"] / 1e9
        for case in subject["cases"]
        for side in ("forward", "backward")
        if (timing := case[side].get("timing"))
    }


def kernels(python: str) -> None:
    eager = [f"{ROOT}/scripts/eager.py", f"--suite={ROOT}/scripts/eager.yaml", f"--python={python}"]
    for ops, peer in (
        ("layer_norm,rms_norm", ["cudnn"]),
        ("group_norm,instance_norm,batch_norm", eager),
    ):
        found = report(*peer, "cuda", "--op", ops, "--no-shrink", "--repeat=1", command="bench")
        theirs, ours = (speeds(subject) for subject in found["subjects"])
        ratios = [ours[key] / theirs[key] for key in theirs]
        rows = (
            [
                call,
                *(
                    f"{ours[call, side]:.0f} / {theirs.get((call, side), math.nan):.0f}"
                    for side in ("forward", "backward")
                ),
            ]
            for call in sorted({call for call, _ in ours})
        )
        name = found["subjects"][0]["name"]
        print(f"\n{found['card']}, cuDNN {found['cudnn']}; GB/s as cuda / {name}\n")
        print_table(["call", "forward", "backward"], rows)
        mean = math.prod(ratios) ** (1 / len(ratios))
        print(f"\n{len(ratios)} ratios: geometric mean {mean:.3f}, least {min(ratios):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["peers", "scaling", "gpu-peers", "kernels"])
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    options = parser.parse_args()
    for part in options.parts:
        if part.endswith("peers"):
            against_peers(options.python, part == "gpu-peers")
        elif part == "scaling":
            scaling()
        else:
            kernels(options.python)


if __name__ == "__main__":
    main()

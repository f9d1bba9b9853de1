#!/usr/bin/env python3
"""Measures what docs/performance.md states, with the peers in the same run."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from kernel_speed import time_kernels
from runs import NORMCHECK, ROOT, builtins, print_table, report

PARTS = ["peers", "scaling", "fusions", "causes", "release", "gpu-peers", "gpu-release"]
PARTS += ["row-kernels", "channel-kernels", "fused-kernels"]
LAYER_NORM = ["--op", "layer_norm", "--dtype", "f32"]


def cost_of(*arguments: object, program: Path = NORMCHECK) -> tuple[float, float]:
    """The seconds of a whole run, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    process = subprocess.Popen([program, "run", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status and "faulty/" not in str(arguments[0]):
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


def fusions() -> None:
    """Each fusion beside the plain call, in turns. Noise only ever adds, so the least is kept."""
    calls = [
        "silu",
        "gelu",
        "gate-before",
        "modulate",
        "residual/dropout",
        "quant-static/amax/dtypes=y:e4m3",
        "quant-blocks/dtypes=y:e2m1/scales=e4m3",
        "residual/dropout/second-input/second-output",
    ]
    counts = {"4x2x32": 2000, "4x64x1024": 24, "4x512x4096": 2}

    def seconds(shape: str, call: str) -> float:
        cases = (f"--case=layer_norm/bf16/{shape}{call}/seed={n}" for n in range(counts[shape]))
        return cost_of("cpu", *cases)[0]

    def ratio(shape: str, call: str) -> str:
        turns = [(seconds(shape, f"/{call}"), seconds(shape, "")) for _ in range(3)]
        fused, plain = map(min, zip(*turns))
        return f"{fused / plain:.1f}"

    rows = ([f"`{call}`", *(ratio(shape, call) for shape in counts)] for call in calls)
    print_table(["call", *counts], rows)


def causes() -> None:
    """The time that `explain` takes on the first case of `quick` that each planted fault fails."""
    times = {}
    for name in builtins("faulty/", "host"):
        (subject,) = report(name, "--fail-fast", "--no-shrink")["subjects"]
        failed = [case["id"] for case in subject["cases"] if case["verdict"] == "fail"]
        if failed:
            started = time.perf_counter()
            report(name, failed[0], command="explain")
            times[name] = time.perf_counter() - started
    print(f"{len(times)} faults, with a median of {statistics.median(times.values()):.2f} s")
    slowest = sorted(times, key=times.__getitem__, reverse=True)[:10]
    print_table(["fault", "seconds"], ([name, f"{times[name]:.2f}"] for name in slowest))


def beside_release(release: Path, gpu: bool) -> None:
    """The same command for both programs, in turns. Noise only ever adds, so the least is kept."""
    runs: dict[str, list[object]] = {
        "`quick`": ["cpu"],
        "`quick`, first edition": ["cpu"],
        "`quick`, the example": [ROOT / "examples/my_kernel.c"],
        "50,000 cases of (4,2,8)": ["cpu", *LAYER_NORM, "--shape=4,2,8", "--cases=50000"],
        "4 cases of (4,1024,4096)": ["cpu", *plain_cases("4,1024,4096", 4)],
        "`--fd full`, 8 cases of (2,3,768)": ["cpu", "--fd=full", *plain_cases("2,3,768", 8)],
        "`quick` with a fault": ["faulty/dropped-tail", "--no-shrink"],
    }
    if gpu:
        runs = {
            "`quick`": ["cuda"],
            "`quick`, first edition": ["cuda"],
            "24 cases of (8,2048,4096)": ["cuda", *plain_cases("8,2048,4096", 24)],
        }
    rows = []
    for label, arguments in runs.items():
        edition = ["--edition=1"] if "first edition" in label else []
        turns = [
            (cost_of(*arguments, *edition), cost_of(*arguments, program=release))
            for _ in range(3 if gpu else 5)
        ]
        ours, theirs = (min(costs) for costs in zip(*turns))
        figures = [f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{ours[0] / theirs[0]:.2f}"]
        rows.append([label, *figures, f"{ours[1]:.0f}", f"{theirs[1]:.0f}"])
    print_table(["run", "seconds", "release", "ratio", "peak MB", "release"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--release", type=Path, help="the normcheck program of an earlier one")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--peer", type=Path, action="append", default=[], help="one more to time")
    options = parser.parse_args()
    for part in options.parts:
        if part.endswith("peers"):
            against_peers(options.python, part == "gpu-peers")
        elif part.endswith("release"):
            release = options.release or parser.error(f"{part} needs --release")
            beside_release(release, part == "gpu-release")
        elif part == "scaling":
            scaling()
        elif part == "causes":
            causes()
        elif part == "fusions":
            fusions()
        else:
            time_kernels(part, options.python, options.peer)


if __name__ == "__main__":
    main()

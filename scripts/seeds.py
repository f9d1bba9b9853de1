#!/usr/bin/env python3
"""On many seeds: is every planted fault caught, and does every correct style pass?"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor

from runs import CORES, builtins, fails, output, report


def caught(name: str, seed: int, device: str) -> bool:
    """A GPU takes seconds to work up to the large cases, so the suite's two ends go first."""
    if device == "cuda":
        cases = output("list", name, "--seed", seed, "--cases").splitlines()[1:]
        ends = [*cases[:150:5], *cases[:-120:-1]]
        if fails(name, "--jobs", 1, *(f"--case={case}" for case in ends)):
            return True
    return fails(name, "--seed", seed)


def check_faults(device: str, seeds: range) -> bool:
    names = [name for name in builtins("faulty/", device) if "int32" not in name]
    pairs = [(name, seed) for name in names for seed in seeds]
    with ThreadPoolExecutor(min(CORES, 8)) as pool:
        found = list(pool.map(lambda pair: caught(pair[0], pair[1], device), pairs))
    for (name, seed), is_caught in zip(pairs, found, strict=True):
        if not is_caught:
            print(f"MISSED {name} --seed {seed}")
    print(f"{sum(found)} of {len(pairs)} caught: {len(names)} faults on {len(seeds)} seeds")
    return all(found)


def check_styles(device: str, seeds: range) -> bool:
    names = builtins("style/", device)
    runs = [report(*names, "--seed", seed) for seed in seeds]
    for group in (g for run in runs for subject in run["subjects"] for g in subject["groups"]):
        print("FALSE ALARM", group["replay"])
    passed, failed, skipped = (
        sum(run["totals"][key] for run in runs) for key in ("passed", "failed", "skipped")
    )
    print(f"{len(names)} styles: {passed:,} passed, {failed:,} failed, {skipped:,} inconclusive")
    return not failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["faults", "styles"])
    parser.add_argument("--device", choices=["host", "cuda"], default="host")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    check = check_faults if options.what == "faults" else check_styles
    sys.exit(not check(options.device, range(1, options.seeds + 1)))


if __name__ == "__main__":
    main()

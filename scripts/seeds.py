#!/usr/bin/env python3
"""On many seeds: is every planted fault caught and named, and does every correct style pass?"""

import argparse
import runpy
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from runs import CORES, ROOT, builtins, fails, output, report

PLANTED = runpy.run_path(str(ROOT / "tests/planted.py"))


def caught(name: str, seed: int, device: str) -> bool:
    """A GPU takes seconds to work up to the large cases, so the suite's two ends go first."""
    if device == "cuda":
        cases = output("list", name, "--seed", seed, "--cases").splitlines()[1:]
        ends = [*cases[:150:5], *cases[:-120:-1]]
        if fails(name, "--jobs", 1, *(f"--case={case}" for case in ends)):
            return True
    return fails(name, "--seed", seed)


def check_faults(names: list[str], device: str, seeds: range) -> bool:
    pairs = [(name, seed) for name in names for seed in seeds]
    with ThreadPoolExecutor(min(CORES, 8)) as pool:
        found = list(pool.map(lambda pair: caught(pair[0], pair[1], device), pairs))
    for (name, seed), is_caught in zip(pairs, found, strict=True):
        if not is_caught:
            print(f"MISSED {name} --seed {seed}")
    print(f"{sum(found)} of {len(pairs)} caught: {len(names)} faults on {len(seeds)} seeds")
    return all(found)


def how_named(name: str, seed: int) -> str:
    groups = report(name, "--seed", seed)["subjects"][0]["groups"]
    causes = {group["cause"] for group in groups}
    if not causes:
        verdict = "missed"
    elif causes - {PLANTED["cause_of"](name), "unknown"}:
        verdict = "wrong"
    else:
        verdict = "unknown" if causes == {"unknown"} else "right"
    if verdict != "right" or len(groups) > 1:
        print(verdict, name, "--seed", seed, *(group["cause"] for group in groups), flush=True)
    return verdict


def check_causes(names: list[str], seeds: range) -> bool:
    with ThreadPoolExecutor(min(CORES, 8)) as pool:
        runs = [pool.submit(how_named, name, seed) for seed in seeds for name in names]
    counts = Counter(run.result() for run in runs)
    print(f"{len(names)} faults on {len(seeds)} seeds: {dict(counts)}")
    return not counts["missed"] and not counts["wrong"]


def check_styles(names: list[str], seeds: range) -> bool:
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
    parser.add_argument("what", choices=["faults", "causes", "styles"])
    parser.add_argument("--fused", action="store_true", help="only the subjects with fusions")
    parser.add_argument("--device", choices=["host", "cuda"], default="host")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(1, options.seeds + 1)
    names = builtins("style/" if options.what == "styles" else "faulty/", options.device)
    names = [name for name in names if "int32" not in name]  # which only `huge` reaches
    if options.fused:
        names = [name for name in names if PLANTED["has_fusions"](name)]
    if options.what == "faults":
        sys.exit(not check_faults(names, options.device, seeds))
    check = check_causes if options.what == "causes" else check_styles
    sys.exit(not check(names, seeds))


if __name__ == "__main__":
    main()

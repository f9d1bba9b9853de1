#!/usr/bin/env python3
"""Faults caught and false alarms: normcheck's checks beside the usual atol and rtol rules."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from runs import CORES, builtins, print_table, report

Rule = dict[str, tuple[float, float]]  # atol and rtol for each dtype

RULES: dict[str, Rule] = {
    "`assert_close`": {"f32": (1e-5, 1.3e-6), "f16": (1e-5, 1e-3), "bf16": (1e-5, 1.6e-2)},
    "KernelBench": {"f32": (1e-4, 1e-4), "f16": (1e-2, 1e-2), "bf16": (1e-2, 1e-2)},
    "Liger-Kernel": {"f32": (1e-4, 1e-6), "bf16": (0.2, 2e-2)},
}

# What such tests run on: standard normal data, the default eps and a few round shapes.
THEIR_DATA = ["--fill", "normal", "--eps", "1e-5", "--cases", "80"]
THEIR_DATA += ["--shape", "4,8,16", "--shape", "2,16,768", "--shape", "2,32,4096"]

OUR_DATA = ["--cases", "700"]  # for each dtype, and so about as many as `quick` has

# They compare these with a reference, and notice a crash. They have no guards and no repeats.
COMPARED = {"y", "sum", "dx", "dgamma", "dbeta", "running_mean", "running_var"}


def rule_objects(case: dict[str, Any]) -> bool:
    for side in (case["forward"], case["backward"]):
        failure = side.get("failure", {"check": "", "wrong": []})
        if failure["check"] == "status" or COMPARED.intersection(failure["wrong"]):
            return True
    return False


def under_rule(name: str, rule: Rule, data: list[str]) -> tuple[int, int]:
    """How many cases fail, and how many ran."""
    failed = ran = 0
    for dtype, (atol, rtol) in rule.items():
        flags = ["--dtype", dtype, "--atol", atol, "--rtol", rtol, "--repeat", 1, "--no-shrink"]
        cases = report(name, *(data or OUR_DATA), *flags, "--jobs", 1)["subjects"][0]["cases"]
        failed += sum(map(rule_objects, cases))
        ran += sum(case["verdict"] != "not-run" for case in cases)
        if failed and name.startswith("faulty/"):
            break
    return failed, ran


def under_normcheck(name: str) -> tuple[int, int]:
    early = ["--fail-fast"] if name.startswith("faulty/") else []
    totals = report(name, "--no-shrink", "--jobs", 1, *early)["totals"]
    return totals["failed"], totals["failed"] + totals["passed"] + totals["skipped"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["host", "cuda"], default="host")
    device = parser.parse_args().device
    faulty = [name for name in builtins("faulty/", device) if "int32" not in name]
    correct = ["cpu" if device == "host" else "cuda", *builtins("style/", device)]

    def row(label: str, rule: Rule | None, data: list[str]) -> list[str]:
        def judge(name: str) -> tuple[int, int]:
            return under_rule(name, rule, data) if rule else under_normcheck(name)

        with ThreadPoolExecutor(CORES if device == "host" else 1) as pool:
            caught = sum(failed > 0 for failed, _ in pool.map(judge, faulty))
            alarms = list(pool.map(judge, correct))
        return [
            label,
            "theirs" if data else "ours",
            f"{caught} of {len(faulty)}",
            f"{sum(failed > 0 for failed, _ in alarms)} of {len(correct)}",
            f"{sum(failed for failed, _ in alarms):,} of {sum(ran for _, ran in alarms):,}",
        ]

    rows = [row("normcheck", None, [])]
    rows += [row(label, rule, data) for label, rule in RULES.items() for data in (THEIR_DATA, [])]
    heads = ["rule", "cases", "faults caught", "correct kernels failed", "false alarms"]
    print_table(heads, rows)


if __name__ == "__main__":
    main()

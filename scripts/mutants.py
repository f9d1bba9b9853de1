#!/usr/bin/env python3
"""Makes single-token typos in a built-in subject, runs `quick` on each, and lists the survivors.

It fails if a survivor has no entry in survivors.txt to say why it computes the same thing.
"""

import argparse
import hashlib
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from runs import CORES, NORMCHECK, ROOT, fails, print_table
from typos import Typo, typos_of

KERNELS = ROOT / "kernels"
OTHER_CUDA_OBJECTS = [
    str(path)
    for path in (ROOT / "build/obj/kernels/cuda").glob("*.cu.o")
    if path.name != "rows.cu.o"
]


@dataclass(frozen=True)
class Plan:
    mutated: list[str]
    sources: list[str]
    compiler: list[str]
    ops: str


PLANS = {
    "cpu": Plan(
        ["cpu/cpu.c", "cpu/total.h", "common/call_view.h", "common/group_io.h"],
        ["cpu/cpu.c"],
        ["cc", "-fPIC"],
        "layer_norm,group_norm",
    ),
    "cuda": Plan(
        ["cuda/rows.cu"],
        ["cuda/rows.cu"],
        ["nvcc", "-std=c++17", "-Xcompiler=-fPIC", "-arch=native", *OTHER_CUDA_OBJECTS],
        "layer_norm,rms_norm",
    ),
}


@dataclass(frozen=True)
class Mutant:
    file: str
    typo: Typo

    @property
    def name(self) -> str:
        return f"{self.file}: {self.typo.shown_in((KERNELS / self.file).read_text())}"


def build(plan: Plan, mutant: Mutant, work: Path) -> Path | None:
    """The mutant's library, which is kept in `work`; None if it does not compile."""
    source = mutant.typo.applied_to((KERNELS / mutant.file).read_text())
    library = work / f"{hashlib.sha256(source.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copytree(KERNELS, Path(folder, "kernels")))
            (copy / mutant.file).write_text(source)
            flags = ["-O2", "-shared", f"-I{copy}", f"-I{ROOT}/harness/include", "-lm"]
            sources = [str(copy / name) for name in plan.sources]
            subprocess.run([*plan.compiler, *sources, *flags, "-o", library], capture_output=True)
        library.touch()
    return library if library.stat().st_size else None


def fate(plan: Plan, library: Path) -> str:
    # A typo that declines every call must not pass as a skip.
    flags = ["--require=forward", "--require=backward", "--timeout=3"]
    if plan.compiler[0] == "cc":
        flags.append("--jobs=1")
    if fails(library, "--op", plan.ops, *flags):
        return "killed"
    if plan.compiler[0] == "cc":
        return "killed in another op" if fails(library, *flags) else "survived"
    # A race whose losing order never happens on this card changes no value.
    racecheck = ["compute-sanitizer", "--error-exitcode=9", "--tool=racecheck", str(NORMCHECK)]
    racecheck += ["run", str(library), "--in-process", "--repeat=1"]
    racecheck += ["--case=layer_norm/f16/300x8200"]
    raced = subprocess.run(racecheck, capture_output=True).returncode == 9
    return "killed by racecheck" if raced else "survived"


def explained() -> set[str]:
    lines = (ROOT / "scripts/survivors.txt").read_text().splitlines()
    return {line.strip() for line in lines if line.startswith("    ")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=PLANS)
    parser.add_argument("--sample", type=int, help="this many typos, and every dropped barrier")
    parser.add_argument("--again", type=Path, help="only those that this file names")
    parser.add_argument("--work", type=Path, default=ROOT / "build/mutants")
    parser.add_argument("--build-only", action="store_true", help="only compile them, into --work")
    options = parser.parse_args()
    plan = PLANS[options.subject]
    options.work.mkdir(parents=True, exist_ok=True)
    mutants = [Mutant(f, t) for f in plan.mutated for t in typos_of((KERNELS / f).read_text())]
    if options.sample:
        barriers = [mutant for mutant in mutants if "[__sync" in mutant.name]
        mutants = list(dict.fromkeys(barriers + random.Random(1).sample(mutants, options.sample)))
    if options.again:
        listed = options.again.read_text()
        mutants = [mutant for mutant in mutants if mutant.name in listed]
    with ThreadPoolExecutor(CORES) as pool:
        libraries = pool.map(lambda mutant: build(plan, mutant, options.work), mutants)
        built = {mutant: lib for mutant, lib in zip(mutants, libraries, strict=True) if lib}
    print(f"{len(built)} of {len(mutants)} typos compile", flush=True)
    if options.build_only:
        return
    with ThreadPoolExecutor(min(CORES, 4)) as pool:
        fates, survivors = [], []
        for mutant, end in zip(built, pool.map(lambda lib: fate(plan, lib), built.values())):
            fates.append(end)
            if end == "survived":
                survivors.append(mutant.name)
                print("explained  " if mutant.name in explained() else "UNEXPLAINED", mutant.name)
    print_table(["fate", "mutants"], Counter(fates).most_common())
    sys.exit(not explained().issuperset(survivors))


if __name__ == "__main__":
    main()

"""Writes results.tsv anew from a GPU of sm_90 or later: `python -m instructions.record` in tests/.

A line has a trial's name and a digest of its results. For an approximate instruction it has some of
the results themselves, in hexadecimal.
"""

import struct
from pathlib import Path

from instructions.devices import Gpu, all_trials, digest
from instructions.inputs import SLOTS, THREADS

RESULTS = Path(__file__).with_name("results.tsv")
KEPT_THREADS = sorted({*range(34), *range(0, THREADS, 13)})  # every edge, and some of the rest


def is_approximate(trial):
    return ".approx" in trial.name or ".full" in trial.name


def kept_results(results):
    return [struct.unpack_from("<Q", results, 8 * SLOTS * thread)[0] for thread in KEPT_THREADS]


def line_for(trial, results):
    if is_approximate(trial):
        return f"{trial.name}\t{' '.join(f'{bits:x}' for bits in kept_results(results))}\n"
    return f"{trial.name}\t{digest(trial, results)}\n"


def recorded():
    lines = RESULTS.read_text().splitlines()
    return dict(line.split("\t") for line in lines if not line.startswith("#"))


if __name__ == "__main__":
    gpu, trials = Gpu(), all_trials()
    lines = map(line_for, trials, gpu.run(trials))
    RESULTS.write_text(f"# {gpu.name()}\n" + "".join(lines))

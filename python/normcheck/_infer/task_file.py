"""Finds the KernelBench task that a generated kernel was written for."""

import re
from pathlib import Path

from .._errors import Unclear

# What tells a task's file from its kernel's, where the rest of the name is the same.
AFFIXES = re.compile(
    r"(^|_)(ref|reference|task|problem|model|new|kernel|generated|solution)(?=_|$)"
)


def is_task(path: Path) -> bool:
    text = path.read_bytes() if path.is_file() else b""
    return b"class Model(" in text and b"get_inputs" in text and b"ModelNew" not in text


def problem_number(path: Path) -> str | None:
    """As in 40_LayerNorm.py, l1_p40.py and level_1_problem_40_sample_0_kernel.py."""
    found = re.search(r"(?:problem|task|\bp|_p)_?(\d+)", path.stem) or re.match(r"(\d+)", path.stem)
    return found[1].lstrip("0") if found else None


def are_paired(kernel: Path, task: Path) -> bool:
    if problem_number(kernel) and problem_number(task):
        return problem_number(kernel) == problem_number(task)
    stem = AFFIXES.sub("", task.stem.lower()).strip("_")
    return bool(stem) and f"_{stem}_" in f"_{kernel.stem.lower()}_"


def find_task(kernel: Path, given: str | None) -> Path | None:
    """`given` is a file or a folder. With none, the kernel's own folder is looked through."""
    place = Path(given) if given else kernel.parent
    if place.is_file():
        return place
    if not place.is_dir():
        raise Unclear(f"--task {given} is not there; give the task's file, or a folder of them")
    tasks = [path for path in sorted(place.glob("*.py")) if is_task(path)]
    paired = [task for task in tasks if are_paired(kernel, task)]
    if len(paired) > 1:
        raise Unclear(
            f"{paired[0].name} and {paired[1].name} could each be its task; add --task FILE"
        )
    is_sole = len(tasks) == 1 and not (problem_number(kernel) and problem_number(tasks[0]))
    if given and not paired and not is_sole:
        raise Unclear(f"no task in {given} has its number or its name; add --task FILE")
    return paired[0] if paired else tasks[0] if is_sole else None

"""A KernelBench file as a subject."""

import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import Unclear, describe_exception
from .._gpu_trouble import torch_gpu_trouble
from .._importing import import_file
from .._missing_tools import MissingTool
from .._subject import Inferred, Subject
from .binding import fields_in
from .extensions import Extensions
from .fallback import Fallback
from .find_calls import has_compiled, plus
from .find_layout import NEEDS_GPU
from .hints import Hints
from .reading import reading_of
from .task import Task, bind_to_task, read_task
from .task_file import find_task
from .wrap import subject_for, wrap

NAME = "ModelNew"

# Past this many elements, the host's trial call takes only the first samples.
MOST_ON_HOST = 1 << 26


def is_generated(source: bytes) -> bool:
    return b"class ModelNew" in source and b"normcheck" not in source


def call_as_task_does(kernel: Any, task: Task, device: str) -> Exception | None:
    torch = sys.modules["torch"]
    samples, sample = task.shape[0], math.prod(task.shape[1:])
    if device == "cpu":
        samples = min(samples, max(MOST_ON_HOST // max(sample, 1), 2))
    dtype = {"f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}.get(task.dtype)
    try:
        with torch.no_grad():
            module = kernel(*task.init).to(device)
            module(torch.rand(samples, *task.shape[1:], device=device, dtype=dtype))
    except Exception as error:
        return error
    return None


def claim_for(path: Path, file: Any, hints: Hints) -> tuple[Any, str]:
    """The module that has the task's inputs and Model, and where that is from."""
    has_own_task = hasattr(file, "Model") and hasattr(file, "get_inputs")
    task_path = None if has_own_task and not hints.task else find_task(path, hints.task)
    holder = import_file(task_path) if task_path else file
    if not hasattr(holder, "get_inputs") or not hasattr(holder, "get_init_inputs"):
        raise Unclear(
            f"{(task_path or path).name} has no get_inputs and get_init_inputs; add --task FILE"
        )
    return holder, (task_path or path).name


def judged_first(path: Path, source: bytes, hints: Hints) -> Subject:
    fallback = Fallback(path, source, Extensions(source, is_first_process=True))
    if trouble := torch_gpu_trouble(sys.modules["torch"]):
        raise MissingTool(trouble)
    has_gpu = sys.modules["torch"].cuda.is_available()
    device = "cuda" if has_gpu else "cpu"
    try:
        with fallback.watching():
            file = import_file(path)
    except Exception:
        if fallback.extensions.failure:
            raise Unclear(f"its build failed: {fallback.extensions.failure}") from None
        raise
    kernel = getattr(file, NAME)
    holder, origin = claim_for(path, file, hints)
    task = read_task(holder)
    binding, call = bind_to_task(kernel, getattr(holder, "Model", None), path.stem, task, hints)
    # Its own allocator has no CUDA graphs.
    binding = replace(binding, device=device, guard=b"CUDAGraph" not in source)
    reading = reading_of(kernel, binding)  # before a call that may fault the device
    with fallback.watching():
        error = call_as_task_does(kernel, task, device)
    if error and not has_gpu and (NEEDS_GPU.search(str(error)) or b"__global__" in source):
        raise Unclear(f"it needs a GPU: {describe_exception(error)}")
    if has_compiled(binding) and (fallback.launches or b"compile(" in source):
        binding = plus(binding, "conventions", "compiles_per_shape")
    subject = subject_for(kernel, binding, NAME)
    shape = "x".join(map(str, task.shape))
    subject.inferred = Inferred(
        f"{reading}; its task is {origin}, at {shape}",
        binding.declaration(NAME),
        call,
        "" if error else fallback.reason(has_gpu),
    )
    return subject


def generated_subject(path: Path, declaration: str, hints: Hints) -> Subject:
    source = path.read_bytes()
    if not declaration:
        return judged_first(path, source, hints)
    Extensions(source, is_first_process=False)
    return wrap(getattr(import_file(path), NAME), **fields_in(declaration))

"""Tells whether a generated kernel runs its own code, or quietly runs PyTorch's."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from .extensions import Extensions, telling_line

HAS_KERNEL = re.compile(rb"__global__|triton\.jit|load_inline\(")
# Launches through these cannot be seen.
OTHER_LAUNCHERS = re.compile(rb"(import|from) +(cupy|pycuda|numba|ctypes|cuda\.|tilelang|cutlass)")


class Fallback:
    def __init__(self, path: Path, source: bytes, extensions: Extensions) -> None:
        self.path, self.source, self.extensions = str(path), source, extensions
        self.caught = ""  # the first exception that passed through the file's own code
        self.launches = 0

    def in_own_code(self, frame: FrameType, event: str, value: Any) -> Any:
        is_error = event == "exception" and not issubclass(value[0], (StopIteration, GeneratorExit))
        if is_error and not self.caught:
            self.caught = f"{value[0].__name__} at line {frame.f_lineno} ({telling_line(value[1])})"
        return self.in_own_code

    def in_triton(self, _: FrameType, event: str, value: Any) -> Any:
        self.launches += event == "return" and value is not None
        return self.in_triton

    def on_call(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if code.co_name == "run" and code.co_filename.endswith("triton/runtime/jit.py"):
            return self.in_triton
        return self.in_own_code if code.co_filename == self.path else None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self.on_call)
        try:
            yield
        finally:
            sys.settrace(before)

    def reason(self, has_gpu: bool) -> str:
        """After a forward that returned. It is empty if there was no fallback."""
        if self.extensions.calls or self.launches:
            return ""
        if self.extensions.failure:
            return f"its build failed ({self.extensions.failure}), and it fell back to PyTorch"
        if self.caught:
            return f"it caught {self.caught}, and fell back to PyTorch"
        if not HAS_KERNEL.search(self.source) or (has_gpu and OTHER_LAUNCHERS.search(self.source)):
            return ""
        where = "at the task's shape" if has_gpu else "without a GPU"
        return f"it has a kernel, but {where} it runs PyTorch in its place"

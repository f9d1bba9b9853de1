"""How a call of a Python subject can go wrong, beyond an exception of its own."""

import traceback
from pathlib import Path

from . import _abi
from ._missing_tools import missing_tool


class Unclear(Exception):
    """A thing with no adapter cannot be judged as it is. The message says what to add."""


class WrongResult(Exception):
    """What a function returned is not what the call asks for."""


class WrongDtype(WrongResult):
    pass


class NoGradient(WrongResult):
    pass


def complaint_of(error: BaseException) -> int:
    """PyTorch's CPU allocator and XLA raise plain runtime errors when memory runs out."""
    if isinstance(error, WrongDtype):
        return _abi.WRONG_DTYPE
    if isinstance(error, NoGradient):
        return _abi.NO_GRADIENT
    if missing_tool(error):
        return _abi.MISSING_TOOL
    texts = ("can't allocate memory", "RESOURCE_EXHAUSTED", "CUDA error: out of memory")
    is_named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    if is_named or any(text in str(error) for text in texts):
        return _abi.OUT_OF_MEMORY
    return _abi.NO_COMPLAINT


def describe_exception(error: BaseException) -> str:
    """One line: the exception, and the frames of its traceback that are not ours."""
    if remedy := missing_tool(error):
        return remedy
    ours = (str(Path(__file__).parent), "<frozen ")
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    places = [f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames]
    places = places if len(places) <= 4 else [*places[:2], "...", *places[-2:]]
    text = " ".join(str(error).split())[:220]
    if isinstance(error, (WrongResult, Unclear)):
        return " ".join(str(error).split())
    return f"{type(error).__name__}: {text}" + (
        f" (Traceback: {' > '.join(places)})" if places else ""
    )

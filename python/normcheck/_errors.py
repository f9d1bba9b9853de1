"""How a call of a Python subject can go wrong, beyond an exception of its own."""

from . import _abi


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
    texts = ("can't allocate memory", "RESOURCE_EXHAUSTED", "CUDA error: out of memory")
    is_named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    if is_named or any(text in str(error) for text in texts):
        return _abi.OUT_OF_MEMORY
    return _abi.NO_COMPLAINT
